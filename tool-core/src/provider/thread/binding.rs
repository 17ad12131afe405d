//! Claude binds each thinking block to the system prompt, tools and messages before it, and refuses the block once
//! those have changed. This notices such a change, and takes the thinking out.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Thread;
use crate::json;
use crate::provider::wire::for_each_block;
use crate::provider::{Provider, Server};

/// Digests of what one request held.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    /// Of what comes before the messages.
    prefix: String,
    /// How many messages `messages` is of.
    pub(super) length: usize,
    messages: String,
}

impl Fingerprint {
    /// The same, carried on to the end of `history`.
    fn extended(mut self, history: &[Value]) -> Self {
        for message in history.iter().skip(self.length) {
            self.messages = digest(&self.messages, &without_cache_markers(message));
        }
        Self { length: history.len(), ..self }
    }
}

/// Key order does not count, as a database may change it.
fn digest(earlier: &str, value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("a request is made of JSON values");
    let own = json::digest(&text).unwrap_or_default();
    data_encoding::HEXLOWER.encode(&Sha256::new().chain_update(earlier).chain_update(own).finalize()[..16])
}

/// The digest of what the model reads before the messages, in a request with `fields`.
pub(super) fn prefix_digest(fields: &Value) -> String {
    let before_messages = ["/model", "/modelId", "/system", "/tools", "/toolConfig/tools", "/mcp_servers"];
    digest("", &before_messages.map(|field| fields.pointer(field)))
}

/// Hosts move cache markers from step to step, and they are no part of what the model reads.
fn without_cache_markers(message: &Value) -> Value {
    let mut message = message.clone();
    for_each_block(&mut message, &mut |block| drop(json::take(block, "cache_control")));
    if let Some(Value::Array(blocks)) = message.get_mut("content") {
        blocks.retain(|block| block.get("cachePoint").is_none());
    }
    message
}

impl Thread {
    /// Other servers with the same API check nothing, and may demand their reasoning back.
    pub(super) fn binds_thinking(&self) -> bool {
        matches!(self.provider, Provider::Anthropic | Provider::Bedrock)
            && self.options.target.server == Server::Official
    }

    /// Takes out the thinking if a request with this [prefix](prefix_digest) and the history is not what it is bound to.
    pub(super) fn rebind(&mut self, prefix: String, has_search: bool) {
        let mut may_have_changed = std::mem::take(&mut self.is_binding_unchecked);
        let holds = match &self.state.bound {
            Some(bound) => {
                let messages = |history| Fingerprint::default().extended(history).messages;
                bound.prefix == prefix
                    && (!may_have_changed
                        || self
                            .history
                            .get(..bound.length)
                            .is_some_and(|history| messages(history) == bound.messages))
            }
            // The history was handed over. Its tools are taken to be these, unless searches may have changed them.
            None => !has_search,
        };
        if !holds && self.provider.wire().drop_reasoning(&mut self.history) {
            may_have_changed = true;
        }
        let start = self.state.sent.take().filter(|_| !may_have_changed).unwrap_or_default();
        let sent = Fingerprint { prefix, ..start.extended(&self.history) };
        if !holds || self.state.bound.is_none() {
            self.state.bound = Some(sent.clone());
        }
        self.state.sent = Some(sent);
    }

    /// Records that the thinking in `turn` is bound to the last request.
    pub(super) fn bind(&mut self, turn: &mut Vec<Value>) {
        let Some(sent) = &self.state.sent else { return };
        // Something has come between the request and its answer.
        if sent.length != self.history.len() {
            self.provider.wire().drop_reasoning(turn);
        }
        self.state.bound = Some(sent.clone());
    }
}
