//! Makes a history shorter, at places where every provider accepts a cut.

use std::ops::Range;

use super::Conversation;
use super::size::json_size;
use crate::provider::Provider;
use crate::provider::messages::{Author, Message};

impl Conversation {
    /// Takes out the oldest messages until the history is at most `max_bytes` of JSON, and says whether it now is.
    ///
    /// Whole exchanges go first: a user's message with all that followed it. Then the oldest steps of the last
    /// exchange go, each with its results. System and developer messages, the user's last message, the latest step and
    /// a paused turn always stay.
    ///
    /// ```
    /// use serde_json::json;
    /// use tool_core::agent::Conversation;
    /// use tool_core::provider::Provider;
    ///
    /// let messages = json!([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]);
    /// let mut conversation = Conversation::new(Provider::Anthropic, json!({"messages": messages}))?;
    /// conversation.say("Bye");
    /// assert!(conversation.trim_to(50));
    /// assert_eq!(conversation.history(), [json!({"role": "user", "content": "Bye"})]);
    /// # Ok::<(), tool_core::provider::ProviderError>(())
    /// ```
    pub fn trim_to(&mut self, max_bytes: usize) -> bool {
        // Each message is followed by a comma or the closing bracket.
        let sizes: Vec<usize> = self.history().iter().map(|message| json_size(message) + 1).collect();
        let mut bytes = 1 + sizes.iter().sum::<usize>().max(1);
        let outline = Outline::of(self);
        let mut unwanted = Vec::new();
        for part in outline.older_exchanges().chain(outline.older_steps(self.provider())) {
            if bytes <= max_bytes {
                break;
            }
            for position in outline.removable(part) {
                bytes -= sizes[position];
                unwanted.push(position);
            }
        }
        self.remove(&unwanted);
        bytes <= max_bytes
    }

    /// Keeps the last `exchanges`, and at least one. Each is a user's message with all that followed it. System and
    /// developer messages and a paused turn always stay.
    pub fn keep_last(&mut self, exchanges: usize) {
        let outline = Outline::of(self);
        let older = outline.older_exchanges().rev().skip(exchanges.saturating_sub(1)).rev();
        let unwanted: Vec<usize> = older.flat_map(|exchange| outline.removable(exchange)).collect();
        self.remove(&unwanted);
    }

    /// `positions` are in rising order.
    fn remove(&mut self, positions: &[usize]) {
        if positions.is_empty() {
            return;
        }
        let mut all = 0..;
        self.history_mut().retain(|_| all.next().is_some_and(|own| positions.binary_search(&own).is_err()));
    }
}

/// Where a history can be cut.
struct Outline {
    messages: Vec<Message>,
    /// The start of each exchange. The first is 0, whatever is there.
    exchanges: Vec<usize>,
    /// The start of each step of the last exchange: a turn of the model, with its results.
    steps: Vec<usize>,
}

impl Outline {
    fn of(conversation: &Conversation) -> Self {
        let messages = conversation.thread.read_history();
        let (mut exchanges, mut steps) = (vec![0], Vec::new());
        let mut previous = None;
        // The position of the last result of any call so far.
        let mut last_result = 0;
        for (position, message) in messages.iter().enumerate() {
            if message.author == Author::System {
                continue;
            }
            let is_new_author =
                previous.replace(message.author).is_some_and(|author| author != message.author);
            if is_new_author && position > last_result {
                if message.author == Author::User {
                    exchanges.push(position);
                    steps.clear();
                } else if message.author == Author::Model {
                    steps.push(position);
                }
            }
            let outputs = message.calls.iter().filter_map(|call| call.output.as_ref());
            last_result = outputs.map(|output| output.position).fold(last_result, usize::max);
        }
        Self { messages, exchanges, steps }
    }

    fn older_exchanges(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
        self.exchanges.windows(2).map(|pair| pair[0]..pair[1])
    }

    fn older_steps(&self, provider: Provider) -> impl Iterator<Item = Range<usize>> {
        // Claude thinks at the start of a run, and wants that block back for as long as the run goes on.
        let is_claude = matches!(provider, Provider::Anthropic | Provider::Bedrock);
        let keeps_first =
            is_claude && self.steps.first().is_some_and(|&first| self.messages[first].has_reasoning);
        let last_words = self.messages.iter().rposition(Message::is_from_user);
        let steps = self.steps.windows(2).map(|pair| pair[0]..pair[1]).skip(keeps_first.into());
        steps.filter(move |step| last_words.is_none_or(|position| !step.contains(&position)))
    }

    fn removable(&self, part: Range<usize>) -> impl Iterator<Item = usize> {
        part.filter(|&position| self.messages[position].author != Author::System)
    }
}
