//! What an agent has said and done so far.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json;
use crate::provider::{Provider, ProviderError};
use crate::{Batch, PendingApproval};

/// Leaves room under the 128 tools that OpenAI takes in one request.
const MOST_FOUND: usize = 64;

/// A request body and its growing history. It can be saved as JSON at any stop, and go on in another process.
///
/// ```
/// use serde_json::json;
/// use tool_core::agent::Conversation;
/// use tool_core::provider::Provider;
///
/// let mut conversation = Conversation::new(Provider::OpenAiChat, json!({"model": "my-model"}))?;
/// conversation.say("Hello");
/// assert_eq!(conversation.history(), [json!({"role": "user", "content": "Hello"})]);
/// # Ok::<(), tool_core::provider::ProviderError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conversation {
    version: Version,
    pub(super) provider: Provider,
    /// The request, without its history and our tools.
    settings: Map<String, Value>,
    pub(super) history: Vec<Value>,
    /// The number of the next step. It outlasts a failed run, so that a step's forced tool is not forced again.
    pub(super) step: usize,
    /// The tools that searches have brought in, the latest first.
    pub(super) found: Vec<String>,
    pub(super) paused: Option<Paused>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Version {
    #[serde(rename = "1")]
    One,
}

/// A turn whose calls wait for an approval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Paused {
    /// Kept out of the history until its results can follow it.
    pub(super) turn: Vec<Value>,
    pub(super) batch: Batch,
    /// What the user said meanwhile. No provider takes it between calls and their results.
    pub(super) said: Vec<Value>,
}

impl Conversation {
    /// Starts from `request`: the provider's own JSON body, with the model, the system prompt and any history.
    pub fn new(provider: Provider, mut request: Value) -> Result<Self, ProviderError> {
        let field = provider.history_field();
        let history = match json::take(&mut request, field) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(history)) => history,
            Some(Value::String(text)) => vec![provider.user_message(&text)],
            Some(_) => return Err(ProviderError::new(format!("the request's `{field}` must be an array"))),
        };
        let Value::Object(settings) = request else {
            return Err(ProviderError::new("a request must be a JSON object"));
        };
        Ok(Self {
            version: Version::One,
            provider,
            settings,
            history,
            step: 0,
            found: Vec::new(),
            paused: None,
        })
    }

    /// Adds a message from the user. Blank text is left out, as some providers would refuse every later request.
    pub fn say(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        let message = self.provider.user_message(text);
        match &mut self.paused {
            Some(paused) => paused.said.push(message),
            None => {
                self.history.push(message);
                self.step = 0;
            }
        }
    }

    /// The messages so far, in the provider's form. Each call has its result, so a paused turn is not yet here.
    pub fn history(&self) -> &[Value] {
        &self.history
    }

    /// The history, to trim or add to. Keep each call together with its result.
    pub fn history_mut(&mut self) -> &mut Vec<Value> {
        &mut self.history
    }

    /// The approval that it is paused for.
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.paused.as_ref()?.batch.pending()
    }

    pub(super) fn remember(&mut self, found: Vec<String>) {
        self.found.retain(|name| !found.contains(name));
        self.found.splice(..0, found);
        self.found.truncate(MOST_FOUND);
    }

    pub(super) fn request(&self) -> Value {
        let mut history = self.history.clone();
        if self.provider == Provider::Bedrock {
            history.dedup_by(join_user_messages);
        }
        let mut request = Value::Object(self.settings.clone());
        request[self.provider.history_field()] = history.into();
        request
    }
}

/// Bedrock wants roles to alternate, but the user may speak twice, or straight after some results.
fn join_user_messages(later: &mut Value, earlier: &mut Value) -> bool {
    let both = later["role"] == "user" && earlier["role"] == "user";
    match (earlier.get_mut("content"), later.get_mut("content")) {
        (Some(Value::Array(earlier)), Some(Value::Array(later))) if both => {
            earlier.append(later);
            true
        }
        _ => false,
    }
}
