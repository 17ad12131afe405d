//! Checks each message once as it enters the history, and keeps what later steps need to know of it.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::Thread;
use super::listing::{loaded_by, loaded_name};
use super::pairs::{Pairs, Rules};
use super::recover::Feature;
use crate::json::{items, take};
use crate::provider::Provider;
use crate::provider::wire::{for_each_block, has_side_over, is_server_call};

/// Once a request has more images than this, Claude refuses any with a side over [`LONGEST_SIDE_AMONG_MANY`] pixels.
const MANY_IMAGES: usize = 20;
const LONGEST_SIDE_AMONG_MANY: usize = 2000;

/// What is known of a history that has been checked.
#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    ids: HashSet<String>,
    /// The tools that the history loads, each with the reference or declaration that does it.
    pub(super) loaded: HashMap<String, Value>,
    pub(super) has_calls: bool,
    /// The ids of the calls that the provider runs itself, and has given no result for.
    pub(super) open_server_calls: HashSet<String>,
    /// Counted on Anthropic and Bedrock only.
    images: usize,
}

impl Thread {
    /// The index, after a check of the whole history if that has been edited or loaded since the last one.
    pub(super) fn index(&mut self) -> &Index {
        let index = self.index.take().unwrap_or_else(|| self.check_all());
        self.index.insert(index)
    }

    fn check_all(&mut self) -> Index {
        let mut index = Index::default();
        let history = std::mem::take(&mut self.history);
        self.history = self.check(history, &mut index);
        index.drop_large_images(self.provider, &mut self.history);
        if !self.has_server_state() {
            let wire = self.provider.wire();
            wire.mend_start(&mut self.history);
            if wire.needs_user_first()
                && self.history.first().is_some_and(|first| wire.layout().is_from_model(first))
            {
                let opening = self.new_prompt("(There is no earlier message.)");
                self.history.insert(0, opening);
            }
        }
        self.is_binding_unchecked = true;
        index
    }

    /// Adds whole turns with their results, or messages from the user.
    pub(super) fn append(&mut self, mut messages: Vec<Value>) {
        if let Some(mut index) = self.index.take() {
            let had_few_images = index.images <= MANY_IMAGES;
            messages = self.check(messages, &mut index);
            // Otherwise the stricter limit now holds for the earlier images too, and all are checked again.
            if !had_few_images || index.images <= MANY_IMAGES {
                index.drop_large_images(self.provider, &mut messages);
                self.index = Some(index);
            }
        }
        self.history.extend(messages);
    }

    fn check(&self, mut messages: Vec<Value>, index: &mut Index) -> Vec<Value> {
        let wire = self.provider.wire();
        let has_server_state = self.has_server_state();
        // The other APIs match a result with the turn before it, and some of their models number each turn's calls anew.
        let has_global_ids =
            matches!(self.provider, Provider::Anthropic | Provider::Bedrock | Provider::OpenAiResponses);
        let ids_are_global =
            has_global_ids && !has_server_state || self.state.lacks.contains(&Feature::RepeatedIds);
        wire.tidy(&mut messages);
        let mut messages =
            Pairs::new(self.provider, &mut index.ids, Rules { ids_are_global, has_server_state })
                .pair(messages);
        wire.tidy(&mut messages);

        for message in &mut messages {
            index.has_calls |= wire.layout().calls.any(message);
            for block in items(&message["content"]) {
                if is_server_call(block) {
                    index.open_server_calls.extend(block["id"].as_str().map(str::to_owned));
                } else if let Some(id) = block["tool_use_id"].as_str() {
                    index.open_server_calls.remove(id);
                }
            }
            index.loaded.extend(
                loaded_by(message).filter_map(|tool| Some((loaded_name(tool)?.to_owned(), tool.clone()))),
            );
            for_each_block(message, &mut |block| {
                if self.options.target.is_text_only {
                    wire.drop_media(block);
                }
                if self.state.lacks.contains(&Feature::ResultStatus)
                    && let Some(result) = block.get_mut("toolResult")
                {
                    take(result, "status");
                }
                index.images += usize::from(image_for_claude(block).is_some());
            });
        }
        messages
    }
}

impl Index {
    fn drop_large_images(&mut self, provider: Provider, messages: &mut [Value]) {
        if self.images <= MANY_IMAGES {
            return;
        }
        for message in messages {
            for_each_block(message, &mut |block| {
                if image_for_claude(block).is_some_and(|image| has_side_over(image, LONGEST_SIDE_AMONG_MANY))
                {
                    provider.wire().drop_media(block);
                    self.images -= 1;
                }
            });
        }
    }
}

/// The base64 of `block`, if it is an image in the form of Anthropic or Bedrock.
fn image_for_claude(block: &Value) -> Option<&str> {
    let anthropic = block["source"]["data"].as_str().filter(|_| block["type"] == "image");
    anthropic.or(block["image"]["source"]["bytes"].as_str())
}
