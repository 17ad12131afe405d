//! What an agent has said and done so far.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::provider::{Provider, ProviderError};
use crate::{Batch, PendingApproval, schema};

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
    settings: schema::Keywords,
    pub(super) history: Vec<Value>,
    /// The tools that searches have brought in.
    pub(super) found: BTreeSet<String>,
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
    pub(super) step: usize,
    pub(super) batch: Batch,
    /// What the user said meanwhile. No provider takes it between calls and their results.
    pub(super) said: Vec<Value>,
}

impl Conversation {
    /// Starts from `request`: the provider's own JSON body, with the model, the system prompt and any history.
    pub fn new(provider: Provider, mut request: Value) -> Result<Self, ProviderError> {
        let field = provider.history_field();
        let history = match schema::take(&mut request, field) {
            None => Vec::new(),
            Some(Value::Array(history)) => history,
            Some(Value::String(text)) => vec![provider.user_message(&text)],
            Some(_) => return Err(ProviderError(format!("the request's `{field}` must be an array"))),
        };
        let Value::Object(settings) = request else {
            return Err(ProviderError("a request must be a JSON object".to_owned()));
        };
        Ok(Self { version: Version::One, provider, settings, history, found: BTreeSet::new(), paused: None })
    }

    /// Adds a message from the user.
    pub fn say(&mut self, text: &str) {
        let message = self.provider.user_message(text);
        self.paused.as_mut().map_or(&mut self.history, |paused| &mut paused.said).push(message);
    }

    /// The messages so far, in the provider's form, with the results of the tools that ran.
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

    pub(super) fn request(&self) -> Value {
        let mut request = Value::Object(self.settings.clone());
        request[self.provider.history_field()] = self.history.clone().into();
        request
    }
}
