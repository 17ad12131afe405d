//! The settings that every API has, each in its own place.

use serde_json::{Value, json};

use super::recover::Feature;
use super::{SendOptions, Thread};
use crate::json::take;
use crate::provider::{Provider, Server};

/// Anthropic refuses a request without an output limit.
const ANTHROPIC_MAX_OUTPUT_TOKENS: u32 = 4096;

/// Chat Completions' first name for the output limit, and the one that OpenAI has replaced it with.
const MAX_TOKENS: &str = "max_tokens";
const MAX_COMPLETION_TOKENS: &str = "max_completion_tokens";

impl Thread {
    /// Starts with no messages. Anthropic demands an output limit, which starts at 4,096 tokens there.
    ///
    /// ```
    /// use tool_core::provider::{Provider, Thread};
    ///
    /// let mut thread = Thread::for_model(Provider::Bedrock, "my-model");
    /// thread.set_system_prompt("Be brief.");
    /// thread.set_max_output_tokens(500);
    /// assert_eq!(thread.settings()["inferenceConfig"]["maxTokens"], 500);
    /// ```
    pub fn for_model(provider: Provider, model: &str) -> Self {
        let mut thread = Self::new(provider, json!({})).expect("an empty object is a request");
        thread.set_model(model);
        if provider == Provider::Anthropic {
            thread.set_max_output_tokens(ANTHROPIC_MAX_OUTPUT_TOKENS);
        }
        thread
    }

    /// Names the model of the requests to come.
    pub fn set_model(&mut self, model: &str) {
        let field = if self.provider == Provider::Bedrock { "modelId" } else { "model" };
        self.settings_mut().retain(|name, _| name != "model" && name != "modelId");
        self.settings_mut().insert(field.to_owned(), model.into());
    }

    /// Replaces the system prompt. Blank text removes it. On Chat Completions it is the first message of the history.
    pub fn set_system_prompt(&mut self, text: &str) {
        let is_blank = text.trim().is_empty();
        let (field, prompt) = match self.provider {
            Provider::OpenAiChat => return self.set_system_message((!is_blank).then_some(text)),
            Provider::OpenAiResponses => ("instructions", json!(text)),
            Provider::Anthropic => ("system", json!(text)),
            Provider::Gemini => ("systemInstruction", json!({"parts": [{"text": text}]})),
            Provider::Bedrock => ("system", json!([{"text": text}])),
        };
        // Gemini also takes its fields in snake case.
        self.settings_mut().retain(|name, _| name != field && name != "system_instruction");
        if !is_blank {
            self.settings_mut().insert(field.to_owned(), prompt);
        }
    }

    fn set_system_message(&mut self, text: Option<&str>) {
        let first_role = self.history.first().and_then(|first| first["role"].as_str());
        let old_role = first_role.filter(|role| matches!(*role, "system" | "developer"));
        let old = ..usize::from(old_role.is_some());
        let new = text.map(|text| json!({"role": old_role.unwrap_or("system"), "content": text}));
        // After an edit, the next request checks the whole history.
        if self.history[old] != *new.as_slice() {
            self.history_mut().splice(old, new);
        }
    }

    /// Sets the most tokens that the model may write in one response.
    pub fn set_max_output_tokens(&mut self, tokens: u32) {
        let provider = self.provider;
        let mut settings = Value::Object(std::mem::take(self.settings_mut()));
        match provider {
            Provider::OpenAiChat => {
                take(&mut settings, MAX_TOKENS);
                take(&mut settings, MAX_COMPLETION_TOKENS);
                self.set_options(SendOptions { chat_output_limit: Some(tokens), ..self.options });
            }
            Provider::OpenAiResponses => settings["max_output_tokens"] = tokens.into(),
            Provider::Anthropic => settings["max_tokens"] = tokens.into(),
            Provider::Gemini => {
                let snake_case = take(&mut settings, "generation_config");
                let config = &mut settings["generationConfig"];
                *config = snake_case.unwrap_or_else(|| config.take());
                take(config, "max_output_tokens");
                set_member(config, "maxOutputTokens", tokens);
            }
            Provider::Bedrock => set_member(&mut settings["inferenceConfig"], "maxTokens", tokens),
        }
        self.settings = settings.as_object_mut().map(std::mem::take).unwrap_or_default();
    }

    /// The settings of the next request, with Chat Completions' output limit under the name that the server takes.
    ///
    /// OpenAI's reasoning models refuse the first name, and Ollama ignores the second without a word.
    pub(super) fn settings_to_send(&mut self) -> Value {
        let mut settings = Value::Object(self.settings.clone());
        if let Some(tokens) = self.options.chat_output_limit
            && !self.has_setting(MAX_TOKENS)
            && !self.has_setting(MAX_COMPLETION_TOKENS)
        {
            if self.options.target.server == Server::Official
                || self.state.lacks.contains(&Feature::MaxTokens)
            {
                settings[MAX_COMPLETION_TOKENS] = tokens.into();
            } else {
                settings[MAX_TOKENS] = tokens.into();
                self.state.used.insert(Feature::MaxTokens);
            }
        }
        settings
    }
}

fn set_member(object: &mut Value, name: &str, tokens: u32) {
    if !object.is_object() {
        *object = json!({});
    }
    object[name] = tokens.into();
}
