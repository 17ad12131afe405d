//! Messages under the user's role: the user's own, and the prompts that the library writes.

use serde_json::Value;

use super::Thread;

impl Thread {
    /// Adds a message from the user, and says whether it did. Blank text is left out, as some providers would refuse
    /// every later request.
    pub fn say(&mut self, text: &str) -> bool {
        let has_text = !text.trim().is_empty();
        if has_text {
            self.add_from_user(self.provider.user_message(text));
        }
        has_text
    }

    pub(crate) fn add_from_user(&mut self, message: Value) {
        self.before_remedies = None;
        self.prompts.retain(|prompt| *prompt != message);
        self.add_words(message);
    }

    /// Tells the model something that the user did not say.
    pub(crate) fn prompt(&mut self, text: &str) {
        let message = self.new_prompt(text);
        self.add_words(message);
    }

    /// A message that is known from now on as a prompt. If the user has said the very same, it counts as theirs.
    pub(super) fn new_prompt(&mut self, text: &str) -> Value {
        let message = self.provider.user_message(text);
        if !self.prompts.contains(&message) && !self.history.contains(&message) {
            self.prompts.retain(|prompt| self.history.contains(prompt));
            self.prompts.push(message.clone());
        }
        message
    }

    fn add_words(&mut self, message: Value) {
        // After these words, a call that the provider runs itself can get no result. Without the index, the next
        // request checks the whole history, which takes such a call out.
        self.index.take_if(|index| !index.open_server_calls.is_empty());
        self.append(vec![message]);
    }
}
