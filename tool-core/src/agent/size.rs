//! How large a history is, measured once for each message.

use std::io;

use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub(super) struct HistorySize {
    messages: usize,
    bytes: usize,
}

impl HistorySize {
    /// Whether `history` takes more than `limit` bytes as JSON. It may only have grown since the last call.
    pub(super) fn is_over(&mut self, history: &[Value], limit: usize) -> bool {
        self.add(history.get(self.messages..).unwrap_or_default());
        if self.bytes > limit {
            // Reasoning and media can leave the history by themselves, so the sum may be too high.
            *self = Self::default();
            self.add(history);
        }
        self.messages = history.len();
        self.bytes > limit
    }

    fn add(&mut self, messages: &[Value]) {
        serde_json::to_writer(self, messages).expect("counting cannot fail");
    }
}

pub(super) fn json_size(message: &Value) -> usize {
    let mut size = HistorySize::default();
    serde_json::to_writer(&mut size, message).expect("counting cannot fail");
    size.bytes
}

impl io::Write for HistorySize {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
