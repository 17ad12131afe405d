//! What an agent has said and done so far.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::provider::{Provider, ProviderError, Thread};
use crate::{Batch, PendingApproval};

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
    #[serde(flatten)]
    pub(super) thread: Thread,
    /// The number of the next step. It outlasts a failed run, so that a step's forced tool is not forced again.
    pub(super) step: usize,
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
    pub fn new(provider: Provider, request: Value) -> Result<Self, ProviderError> {
        Ok(Self { version: Version::One, thread: Thread::new(provider, request)?, step: 0, paused: None })
    }

    /// Adds a message from the user. Blank text is left out, as some providers would refuse every later request.
    pub fn say(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        match &mut self.paused {
            Some(paused) => paused.said.push(self.thread.provider().user_message(text)),
            None => {
                self.thread.say(text);
                self.step = 0;
            }
        }
    }

    /// The messages so far, in the provider's form. Each call has its result, so a paused turn is not yet here.
    pub fn history(&self) -> &[Value] {
        self.thread.history()
    }

    /// The history, to trim or add to. Keep each call together with its result.
    pub fn history_mut(&mut self) -> &mut Vec<Value> {
        self.thread.history_mut()
    }

    /// The approval that it is paused for.
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.paused.as_ref()?.batch.pending()
    }

    /// The provider's side of it: the settings, and what kind of server answers.
    pub fn thread_mut(&mut self) -> &mut Thread {
        &mut self.thread
    }
}
