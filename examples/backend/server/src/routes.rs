//! The chat over HTTP.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequestParts};
use axum::http::{StatusCode, header, request::Parts};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Json, Router};
use futures_util::StreamExt;

use crate::chat::{Chat, Command, Refusal};

const LARGEST_BODY: usize = 64 << 10;

/// Only our own script runs, it cannot turn text into markup, and no other site can frame the approval buttons.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

type ChatsByToken = Arc<HashMap<String, Arc<Chat>>>;

pub(crate) fn router(chats_by_token: HashMap<String, Arc<Chat>>) -> Router {
    Router::new()
        .route("/", file("text/html; charset=utf-8", include_str!("../page/index.html")))
        .route("/chat.js", file("text/javascript; charset=utf-8", include_str!("../page/chat.js")))
        .route("/chat.css", file("text/css; charset=utf-8", include_str!("../page/chat.css")))
        .route("/events", get(events))
        .route("/commands", post(command))
        .layer(DefaultBodyLimit::max(LARGEST_BODY))
        .with_state(Arc::new(chats_by_token))
}

fn file(content_type: &'static str, text: &'static str) -> MethodRouter<ChatsByToken> {
    let headers =
        [(header::CONTENT_TYPE, content_type), (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY)];
    get((headers, text))
}

/// The chat of whoever's bearer token a request has. No request can name another's.
///
/// A browser never adds this header by itself, as it would a cookie, so another site cannot post in a user's name.
struct OwnChat(Arc<Chat>);

impl FromRequestParts<ChatsByToken> for OwnChat {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(request: &mut Parts, chats: &ChatsByToken) -> Result<Self, Self::Rejection> {
        let header = request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let chat = header.and_then(|header| chats.get(header.strip_prefix("Bearer ")?));
        chat.cloned().map(Self).ok_or((StatusCode::UNAUTHORIZED, "Open a link that the server printed."))
    }
}

async fn events(OwnChat(chat): OwnChat) -> impl IntoResponse {
    let events = chat.feed.follow().map(|update| Ok::<_, Infallible>(Event::default().data(update)));
    Sse::new(events).keep_alive(KeepAlive::default())
}

async fn command(OwnChat(chat): OwnChat, Json(command): Json<Command>) -> Result<StatusCode, Refusal> {
    chat.command(command).await?;
    Ok(StatusCode::ACCEPTED)
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, message) = match self {
            Self::BlankMessage => (StatusCode::UNPROCESSABLE_ENTITY, "The message is blank.".to_owned()),
            Self::NothingFailed => (StatusCode::CONFLICT, "There is nothing to try again.".to_owned()),
            Self::Answer(error) => (StatusCode::CONFLICT, format!("The answer was not taken: {error}.")),
            Self::NotSaved => (StatusCode::SERVICE_UNAVAILABLE, "That was not saved. Try again.".to_owned()),
        };
        (status, message).into_response()
    }
}
