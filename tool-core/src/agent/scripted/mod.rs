//! A model for tests and demonstrations, which says what it is told to.

mod response;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{error, fmt};

use serde::Serialize;
use serde_json::Value;

use self::response::Response;
use super::transcript::{Entry, entries};
use crate::ToolCall;
use crate::json::items;
use crate::provider::transport::unwritable;
use crate::provider::{
    BoxedTransport, Delta, Ending, Export, ProviderError, SendError, Target, Transport, Turn, Usage,
};

type Script = dyn FnMut(&[Entry]) -> Option<Reply> + Send;

/// A model that follows a script, on any provider. Pass `&model` where a run takes its transport.
///
/// Each reply is written as the provider's own response and read like a real one, so the history is the true one.
///
/// ```
/// use serde_json::json;
/// use tool_core::agent::{Agent, Conversation, Reply, ScriptedModel};
/// use tool_core::provider::Provider;
/// # use tool_core::{Context, Registry, agent_tool, tools};
/// # /// Doubles a number.
/// # #[agent_tool(read_only)] async fn double(n: u32) -> u32 { n * 2 }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::new(Registry::builder().tools(tools![double]).build()?.view(&Context::new()));
/// let model = ScriptedModel::new([Reply::call("double", json!({"n": 21})), Reply::text("It is 42.")]);
/// let mut conversation = Conversation::for_model(Provider::Anthropic, "scripted");
/// conversation.say("Double 21.");
/// agent.run(&mut conversation, &model).await?;
///
/// let last = &model.requests()[1];
/// assert_eq!(last.tools, ["double"]);
/// assert_eq!(last.transcript[1].result().unwrap().text, r#"{"ok":true,"result":42}"#);
/// # Ok(()) }
/// ```
pub struct ScriptedModel {
    state: Mutex<State>,
    pace: Duration,
}

struct State {
    script: Box<Script>,
    /// `None` once the model is boxed, since nobody can ask for them then.
    requests: Option<Vec<ScriptedRequest>>,
    request_count: usize,
    /// The number in the last id that it gave a call.
    last_id: u64,
}

/// What a [`ScriptedModel`] was sent.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScriptedRequest {
    /// The history as the model sees it, in which the agent's reminders are messages of the user.
    pub transcript: Vec<Entry>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The whole request, in the provider's form.
    pub body: Value,
}

/// One response of a [`ScriptedModel`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Reply {
    response: Response,
    failure: Option<Failure>,
}

#[derive(Clone, Debug)]
enum Failure {
    Transport(String),
    Provider(ProviderError),
}

/// Why a [`ScriptedModel`] gave no response.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScriptError {
    /// It was asked again after its last reply.
    RanOut {
        /// How many requests it has had, with this one.
        requests: usize,
    },
    /// The script has a [`Reply::failure`] here, with this message.
    Failed(String),
}

impl Reply {
    /// An answer in text.
    pub fn text(text: impl Into<String>) -> Self {
        let response = Response {
            text: text.into(),
            calls: Vec::new(),
            ending: Ending::Complete,
            usage: Usage::default(),
        };
        Self { response, failure: None }
    }

    /// One call.
    pub fn call(tool: impl Into<String>, arguments: Value) -> Self {
        Self::text("").and_call(tool, arguments)
    }

    /// Several calls, which may have their own ids, or arguments that are no JSON.
    pub fn calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        let mut reply = Self::text("");
        reply.response.calls.extend(calls);
        reply
    }

    /// No response, as when a connection breaks. The run fails with [`ScriptError::Failed`].
    pub fn failure(message: impl Into<String>) -> Self {
        Self { failure: Some(Failure::Transport(message.into())), ..Self::text("") }
    }

    /// An error from the provider, such as one made by [`ProviderError::from_http`].
    pub fn provider_error(error: ProviderError) -> Self {
        Self { failure: Some(Failure::Provider(error)), ..Self::text("") }
    }

    /// Adds a call, after the text and any other calls.
    pub fn and_call(mut self, tool: impl Into<String>, arguments: Value) -> Self {
        self.response.calls.push(ToolCall::new(tool, arguments.to_string()));
        self
    }

    /// Sets the tokens that it reports, as far as the provider has each count. The default is none.
    pub fn usage(mut self, usage: Usage) -> Self {
        self.response.usage = usage;
        self
    }

    /// Ends it at the limit of output tokens. Its calls do not run.
    pub fn cut_off(mut self) -> Self {
        self.response.ending = Ending::CutOff;
        self
    }

    /// Ends it as a refusal. Its calls do not run.
    pub fn refused(mut self) -> Self {
        self.response.ending = Ending::Refused;
        self
    }
}

impl ScriptedModel {
    /// Gives `replies` in order, and then fails with [`ScriptError::RanOut`].
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies = Vec::from_iter(replies).into_iter();
        Self::of_script(Box::new(move |_| replies.next()))
    }

    /// Replies to the transcript so far, so that one model can serve any conversation at any point.
    pub fn from_fn(mut reply: impl FnMut(&[Entry]) -> Reply + Send + 'static) -> Self {
        Self::of_script(Box::new(move |transcript| Some(reply(transcript))))
    }

    fn of_script(script: Box<Script>) -> Self {
        let state = State { script, requests: Some(Vec::new()), request_count: 0, last_id: 0 };
        Self { state: Mutex::new(state), pace: Duration::ZERO }
    }

    /// Waits this long before each word and each piece of a call. By default it does not wait.
    #[must_use]
    pub fn pace(self, pace: Duration) -> Self {
        Self { pace, ..self }
    }

    /// Every request so far, in order. For a server, turn the model into a [`BoxedTransport`], which keeps none.
    pub fn requests(&self) -> Vec<ScriptedRequest> {
        self.state().requests.clone().unwrap_or_default()
    }

    /// A failed assertion in a script must not hide the requests.
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn respond(&self, export: &Export, body: Value) -> Result<Turn, SendError<ScriptError>> {
        let provider = export.provider();
        let transcript = entries(provider.read_history(items(&body[provider.history_field()])), 0);
        let mut state = self.state();
        // The history may have calls from before a restart.
        state.last_id = transcript.iter().filter_map(id_number).fold(state.last_id, u64::max);
        let reply = (state.script)(&transcript);
        state.request_count += 1;
        if let Some(requests) = &mut state.requests {
            requests.push(ScriptedRequest { transcript, tools: export.offered(), body });
        }
        let Some(Reply { mut response, failure }) = reply else {
            return Err(SendError::Transport(ScriptError::RanOut { requests: state.request_count }));
        };
        match failure {
            Some(Failure::Transport(message)) => {
                return Err(SendError::Transport(ScriptError::Failed(message)));
            }
            Some(Failure::Provider(error)) => return Err(error.into()),
            None => {}
        }
        for call in response.calls.iter_mut().filter(|call| call.id.is_none()) {
            state.last_id += 1;
            call.id = Some(format!("{ID_PREFIX}{}", state.last_id));
        }
        Ok(export.read(&response.write(provider))?)
    }
}

const ID_PREFIX: &str = "call_";

fn id_number(entry: &Entry) -> Option<u64> {
    let Entry::Call { call_id, .. } = entry else { return None };
    call_id.strip_prefix(ID_PREFIX)?.parse::<u32>().ok().map(u64::from)
}

fn word_by_word(delta: Delta) -> Vec<Delta> {
    let Delta::Text { text } = &delta else { return vec![delta] };
    text.split_inclusive(char::is_whitespace).map(|word| Delta::Text { text: word.to_owned() }).collect()
}

impl Transport for &ScriptedModel {
    type Error = ScriptError;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        mut on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<ScriptError>> {
        let body = serde_json::to_value(request).map_err(unwritable)?;
        let turn = self.respond(export, body)?;
        let deltas: Vec<Delta> = turn.deltas().flat_map(word_by_word).collect();
        for delta in deltas {
            if !self.pace.is_zero() {
                tokio::time::sleep(self.pace).await;
            }
            on_delta(delta);
        }
        Ok(turn)
    }
}

impl From<ScriptedModel> for BoxedTransport {
    fn from(model: ScriptedModel) -> Self {
        model.state().requests = None;
        let model = Arc::new(model);
        Self::new(Target::default(), move |export, request, on_delta| {
            let model = Arc::clone(&model);
            async move { (&*model).send(&export, &request, on_delta).await }
        })
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel").field("pace", &self.pace).finish_non_exhaustive()
    }
}

impl fmt::Display for ScriptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RanOut { requests } => write!(f, "the script has no reply for request {requests}"),
            Self::Failed(message) => write!(f, "the script fails here: {message}"),
        }
    }
}

impl error::Error for ScriptError {}
