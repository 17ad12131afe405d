//! How large a history is, measured once for each message.

use std::io;

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub(super) struct HistorySize {
    messages: usize,
    bytes: usize,
}

impl HistorySize {
    /// Whether `history` takes more than `limit` bytes as JSON. It may only have grown since the last call.
    pub(super) fn is_over(&mut self, history: &[Value], limit: usize) -> bool {
        self.bytes += json_size(history.get(self.messages..).unwrap_or_default());
        if self.bytes > limit {
            // Reasoning and media can leave the history by themselves, so the sum may be too high.
            self.bytes = json_size(history);
        }
        self.messages = history.len();
        self.bytes > limit
    }
}

pub(super) fn json_size(value: impl Serialize) -> usize {
    let mut count = ByteCount(0);
    serde_json::to_writer(&mut count, &value).expect("counting cannot fail");
    count.0
}

struct ByteCount(usize);

impl io::Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
