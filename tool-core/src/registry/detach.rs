//! Runs a keyed call on a task of its own, so that it outlives its caller.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tracing::instrument::{Instrument, WithSubscriber};

use super::dispatch::{Request, contained};
use super::{Entry, Registry};
use crate::{Outcome, ToolError};

impl Registry {
    /// Waits until no keyed call is running. Call it before the process exits, or such a call's key may answer
    /// `OUTCOME_UNKNOWN` from then on.
    pub async fn finish_running(&self) {
        // The count is the number of receivers, and each task holds one.
        self.0.running.closed().await;
    }

    pub(super) fn detach<'a>(&'a self, entry: &'a Entry, request: Request<'a>) -> BoxFuture<'a, Outcome> {
        let waiting = async move {
            // Until the tool starts, the task gives up when its caller does.
            let gone = request.context.child_token();
            let _on_leaving = gone.clone().drop_guard();
            let (registry, running) = (self.clone(), self.0.running.subscribe());
            let (name, arguments) = (request.name.to_owned(), request.arguments.to_owned());
            let (context, resumed) = (request.context.detached(gone), request.resumed.cloned());
            let call = async move {
                let request = Request {
                    name: &name,
                    arguments: &arguments,
                    context: &context,
                    in_view: None,
                    resumed: resumed.as_ref(),
                };
                let outcome = registry.dispatch(request).await;
                drop(running);
                outcome
            };
            let task = tokio::spawn(call.in_current_span().with_current_subscriber());
            match request.context.race(task, None).await {
                Ok(joined) => joined.map_err(ToolError::internal),
                Err(why) => {
                    let error = why.harmless();
                    let message = format!(
                        "{} If it had started, it runs on: call again with the same key to get its result.",
                        error.message()
                    );
                    Err(error.with_message(message))
                }
            }
        };
        contained(waiting)
            .map(move |result| result.unwrap_or_else(|error| self.failure(Some(entry), error)))
            .boxed()
    }
}
