//! The forms in which conversations have been saved.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Conversation;
use super::conversation::Run;
use super::size::HistorySize;
use super::turn::OpenTurn;
use crate::Batch;
use crate::provider::{Thread, Usage};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum Version {
    #[serde(rename = "1")]
    One,
    #[serde(rename = "2")]
    Two,
}

/// The fields of every version.
#[derive(Deserialize)]
pub(super) struct Saved {
    /// Read only to refuse a later one.
    #[serde(rename = "version")]
    _version: Version,
    #[serde(flatten)]
    thread: Thread,
    step: usize,
    #[serde(default)]
    run: Run,
    #[serde(default)]
    requests: u64,
    #[serde(default)]
    is_left_unanswered: bool,
    #[serde(default)]
    usage: Usage,
    turn: Option<OpenTurn>,
    /// Version 1's form of `turn`.
    paused: Option<Paused>,
}

#[derive(Deserialize)]
struct Paused {
    turn: Vec<Value>,
    batch: Batch,
    said: Vec<Value>,
}

impl From<Saved> for Conversation {
    fn from(saved: Saved) -> Self {
        let Saved { thread, step, run, requests, is_left_unanswered, usage, turn, paused, .. } = saved;
        let turn = turn.or(paused.map(|paused| OpenTurn::of_batch(paused.turn, &paused.batch, paused.said)));
        Self {
            version: Version::Two,
            thread,
            step,
            run,
            requests,
            is_left_unanswered,
            usage,
            turn,
            size: HistorySize::default(),
        }
    }
}
