//! The rules for content blocks that Anthropic and Bedrock share.

use serde_json::Value;

use super::{Reasons, is_blank, list_mut};
use crate::provider::Ending;

pub(super) fn ending(reason: &Value, has_calls: bool, refused: &'static [&'static str]) -> Ending {
    Reasons { complete: &["tool_use", "end_turn"], refused }.stated_ending(reason, has_calls)
}

pub(super) fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking"
        || block["type"] == "redacted_thinking"
        || block.get("reasoningContent").is_some()
}

/// Keeps the blocks of `message` that `keep` accepts. Claude refuses two runs of thinking that have come together,
/// so the later one goes too.
pub(super) fn retain_blocks(message: &mut Value, mut keep: impl FnMut(&Value) -> bool) {
    let Some(blocks) = list_mut(message, "content") else { return };
    let (mut follows_thinking, mut follows_gap) = (false, false);
    blocks.retain(|block| {
        let is_kept = keep(block) && !(is_thinking(block) && follows_thinking && follows_gap);
        if is_kept {
            follows_thinking = is_thinking(block);
        }
        follows_gap = !is_kept;
        is_kept
    });
}

/// Takes out blank text, thinking that nothing follows, and messages with nothing in them.
pub(super) fn tidy(messages: &mut Vec<Value>) {
    messages.retain_mut(|message| {
        retain_blocks(message, |block| !is_blank(&block["text"]));
        let Some(blocks) = list_mut(message, "content") else { return !is_blank(&message["content"]) };
        while blocks.pop_if(|block| is_thinking(block)).is_some() {}
        !blocks.is_empty()
    });
}

pub(super) fn drop_reasoning(history: &mut Vec<Value>) -> bool {
    let mut had_any = false;
    for blocks in history.iter_mut().filter_map(|message| list_mut(message, "content")) {
        had_any |= blocks.iter().any(is_thinking);
        blocks.retain(|block| !is_thinking(block));
    }
    tidy(history);
    had_any
}
