//! One request, and the reading of its response.

use std::io;

use reqwest::{Request, Response};
use tokio::time::timeout;

use super::{Client, error, retry};
use crate::provider::{Delta, Export, ProviderError, ProviderErrorKind, SendError, Turn};

/// The most bytes of a response that is not streamed.
const LARGEST_RESPONSE: usize = 64 << 20;
/// The most that is read of a response with an error status.
const LARGEST_ERROR: usize = 1 << 20;

type Attempted<T> = Result<T, SendError<io::Error>>;

impl Client {
    pub(super) async fn attempt(
        &self,
        export: &Export,
        post: Request,
        on_delta: impl FnMut(Delta),
    ) -> Attempted<Turn> {
        let is_streamed = self.0.settings.is_streamed;
        let head = self.0.http.execute(post);
        let mut response = if is_streamed {
            self.unless_silent(head).await?
        } else {
            // A whole response starts only when the model has finished.
            head.await.map_err(|error| SendError::Transport(error::broken(&self.0.address, error)))?
        };

        let mut body = Vec::new();
        if !response.status().is_success() {
            // The status says enough if the body breaks off.
            let _ = self.read_up_to(&mut response, &mut body, LARGEST_ERROR).await;
            let wait = retry::asked_wait(response.headers());
            return Err(ProviderError::from_http(response.status().as_u16(), wait, &body).into());
        }
        // Some servers answer whole though a stream was asked for, and not all name the type of what they send.
        while body.is_empty()
            && let Some(chunk) = self.unless_silent(response.chunk()).await?
        {
            body.extend_from_slice(chunk.trim_ascii_start());
        }
        let is_document = matches!(body.first(), Some(b'{' | b'[' | b'<'));
        if is_streamed && !is_document {
            self.read_stream(export, response, &body, on_delta).await
        } else {
            let turn = self.read_whole(export, response, body).await?;
            turn.deltas().for_each(on_delta);
            Ok(turn)
        }
    }

    /// `start` is what has been read of `response` already.
    async fn read_stream(
        &self,
        export: &Export,
        mut response: Response,
        start: &[u8],
        mut on_delta: impl FnMut(Delta),
    ) -> Attempted<Turn> {
        let mut reader = export.stream();
        reader.push(start)?.into_iter().for_each(&mut on_delta);
        loop {
            match self.unless_silent(response.chunk()).await {
                Ok(Some(chunk)) => reader.push(&chunk)?.into_iter().for_each(&mut on_delta),
                Ok(None) => return Ok(reader.finish()?),
                // A connection that fails after the turn's last event has lost nothing.
                Err(error) => return reader.finish().or(Err(error)),
            }
        }
    }

    async fn read_whole(
        &self,
        export: &Export,
        mut response: Response,
        mut body: Vec<u8>,
    ) -> Attempted<Turn> {
        self.read_up_to(&mut response, &mut body, LARGEST_RESPONSE).await?;
        if body.len() > LARGEST_RESPONSE {
            let problem = format!("the response is larger than {} MiB", LARGEST_RESPONSE >> 20);
            return Err(ProviderError::of_kind(ProviderErrorKind::Unreadable, problem).into());
        }
        let Ok(json) = serde_json::from_slice::<&serde_json::value::RawValue>(&body) else {
            // The error quotes only the start, which could end inside a secret.
            let text = String::from_utf8_lossy(&body).into_owned();
            let text = self.0.secrets.iter().fold(text, |text, secret| text.replace(secret, "[key]"));
            return Err(ProviderError::unreadable(export.provider(), &text).into());
        };
        Ok(export.read_text(json.get())?)
    }

    /// Adds to `body` until the response ends, or until it is longer than `limit`.
    async fn read_up_to(&self, response: &mut Response, body: &mut Vec<u8>, limit: usize) -> Attempted<()> {
        while body.len() <= limit
            && let Some(chunk) = self.unless_silent(response.chunk()).await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(())
    }

    async fn unless_silent<T>(&self, next: impl Future<Output = reqwest::Result<T>>) -> Attempted<T> {
        let (address, limit) = (&self.0.address, self.0.settings.silence_timeout);
        match timeout(limit, next).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) => Err(SendError::Transport(error::broken(address, error))),
            Err(_) => Err(SendError::Transport(error::timed_out(address, "send anything", limit))),
        }
    }
}
