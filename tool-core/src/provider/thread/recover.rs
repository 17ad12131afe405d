//! What to leave out of a request that the provider has refused.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Thread;
use crate::json::text::{clip, quoted};
use crate::provider::wire::{MALFORMED_CALL, for_each_block};
use crate::provider::{Provider, ProviderError, ProviderErrorKind};

/// How often in a row the model may write a call that the provider cannot pass on.
const MOST_MALFORMED: u32 = 2;

/// Something in a request that only some models take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Feature {
    AllowedTools,
    /// Deferred tools, and tools that the history declares.
    LoadingLater,
    /// Output schemas and examples.
    Extras,
    ForcedChoice,
    /// A user's message straight after results.
    TextAfterResults,
    ResultStatus,
    /// An id that an earlier turn has used.
    RepeatedIds,
    /// The name `max_tokens` for the output limit, on Chat Completions.
    MaxTokens,
}

#[derive(Clone, Copy)]
enum Remedy {
    Avoid(Feature),
    DropReasoning,
    DropContainer,
    /// Gemini 3 demands this setting where its own tools join functions, and earlier models refuse it.
    IncludeServerCalls,
    DropNewMedia,
    DropAllMedia,
}

const MEDIA_WORDS: &[&str] =
    &["image", "audio", "pdf", "document", "media", "multimodal", "vision", "content[].type", "mime"];

/// The remedies in the order in which they are tried, each with words of the refusals that it may help with.
///
/// No provider has codes for these. The words only choose what to try: the next request shows whether it helped.
const REMEDIES: &[(Remedy, &[&str])] = &[
    (
        Remedy::Avoid(Feature::AllowedTools),
        &["allowed_tools", "tool_choice", "allowed_function_names", "validated"],
    ),
    (
        Remedy::Avoid(Feature::LoadingLater),
        &["defer_loading", "deferred", "tool_reference", "tool reference", "additional_tools"],
    ),
    (
        Remedy::Avoid(Feature::Extras),
        &["output_schema", "response_json_schema", "responsejsonschema", "input_examples"],
    ),
    (Remedy::Avoid(Feature::ForcedChoice), &["tool_choice", "toolchoice", "tool choice"]),
    (Remedy::Avoid(Feature::TextAfterResults), &["after role 'tool'", "same turn", "alternate"]),
    (Remedy::Avoid(Feature::ResultStatus), &["status"]),
    (Remedy::Avoid(Feature::RepeatedIds), &["duplicate", "unique"]),
    (Remedy::Avoid(Feature::MaxTokens), &["max_completion_tokens"]),
    (Remedy::DropReasoning, &["thinking", "reasoning", "bound to a different", "encrypted"]),
    (Remedy::DropContainer, &["container"]),
    (Remedy::IncludeServerCalls, &["include_server_side_tool_invocations"]),
    (Remedy::DropNewMedia, MEDIA_WORDS),
    (Remedy::DropAllMedia, MEDIA_WORDS),
];

impl Thread {
    /// Takes out what may have made the provider answer the last request with `error`, such as media, and says
    /// whether sending again is worthwhile.
    ///
    /// Each `true` uses up a remedy, so a loop on it ends. With `false`, the remedies that were tried since the last
    /// turn are undone, so an error with another cause costs the conversation nothing.
    pub fn recover(&mut self, error: &ProviderError) -> bool {
        if error.code().is_some_and(|code| MALFORMED_CALL.contains(&code)) {
            return self.ask_for_call_again(error);
        }
        let before = self.before_remedies.take();
        let remedies = remedies_for(error);
        let before = before.or_else(|| (!remedies.is_empty()).then(|| Box::new(self.clone())));
        let Some(before) = before else { return false };
        let is_mended = remedies.into_iter().any(|remedy| self.try_remedy(remedy));
        if is_mended {
            self.index = None;
            self.before_remedies = Some(before);
        } else {
            *self = *before;
        }
        is_mended
    }

    /// Undoes the remedies that [`recover`](Self::recover) has tried since the last turn. Call it when you stop sending
    /// for another reason, such as a broken connection, since nothing has then shown that they were needed.
    pub fn undo_remedies(&mut self) {
        if let Some(before) = self.before_remedies.take() {
            *self = *before;
        }
    }

    fn ask_for_call_again(&mut self, error: &ProviderError) -> bool {
        if self.state.malformed == MOST_MALFORMED {
            self.state.malformed = 0;
            return false;
        }
        self.state.malformed += 1;
        // Most malformed calls are chance, and the same request will do. Groq says what is wrong with the arguments.
        if let Some(message) = error.message().filter(|_| error.code() == Some("tool_use_failed")) {
            let reason = quoted(&clip(message, 1000));
            self.prompt(&format!(
                "Your last tool call was refused and did not run. The server said: {reason}"
            ));
        }
        true
    }

    /// Says whether it changed anything.
    fn try_remedy(&mut self, remedy: Remedy) -> bool {
        match remedy {
            Remedy::Avoid(feature) => {
                let is_in_use = match feature {
                    Feature::TextAfterResults => {
                        matches!(self.provider, Provider::OpenAiChat | Provider::Bedrock)
                    }
                    Feature::ResultStatus => self.provider == Provider::Bedrock,
                    Feature::RepeatedIds => matches!(self.provider, Provider::OpenAiChat | Provider::Gemini),
                    _ => self.state.used.contains(&feature),
                };
                is_in_use && self.state.lacks.insert(feature)
            }
            Remedy::DropReasoning => self.provider.wire().drop_reasoning(&mut self.history),
            Remedy::DropContainer => {
                self.settings.get("container").is_some_and(Value::is_string)
                    && self.settings.shift_remove("container").is_some()
            }
            Remedy::IncludeServerCalls => {
                self.provider == Provider::Gemini
                    && self
                        .settings
                        .entry("toolConfig")
                        .or_insert_with(|| json!({}))
                        .as_object_mut()
                        .is_some_and(|config| {
                            config.insert("includeServerSideToolInvocations".to_owned(), true.into())
                                != Some(true.into())
                        })
            }
            Remedy::DropNewMedia => self.drop_media_from(self.state.accepted),
            Remedy::DropAllMedia => self.drop_media_from(0),
        }
    }

    fn drop_media_from(&mut self, start: usize) -> bool {
        let (wire, mut had_any) = (self.provider.wire(), false);
        for message in self.history.iter_mut().skip(start) {
            for_each_block(message, &mut |block| had_any |= wire.drop_media(block));
        }
        had_any
    }
}

fn remedies_for(error: &ProviderError) -> Vec<Remedy> {
    let is_bad_request = error.kind() == ProviderErrorKind::Refused
        && matches!(error.status(), None | Some(400 | 413 | 415 | 422));
    // llama.cpp refuses an image with 500, and OpenRouter with 404. Some errors have lost their status on the way.
    let may_be_one = matches!(error.kind(), ProviderErrorKind::Refused | ProviderErrorKind::Overloaded)
        && matches!(error.status(), None | Some(404 | 500));
    if !is_bad_request && !may_be_one {
        return Vec::new();
    }
    let message = error.message().unwrap_or_default().to_lowercase();
    let named = REMEDIES.iter().filter(|(_, words)| words.iter().any(|word| has_word(&message, word)));
    let mut remedies: Vec<Remedy> = named.map(|(remedy, _)| *remedy).collect();
    // Servers refuse media in too many wordings to list, such as "invalid message format".
    if is_bad_request {
        remedies.extend([Remedy::DropNewMedia, Remedy::DropAllMedia]);
    }
    remedies
}

/// Whether `text` has `word` or its plural, and not only inside another, as "media" is in "immediately".
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        let after = &text[start + word.len()..];
        !text[..start].ends_with(char::is_alphabetic)
            && !after.strip_prefix('s').unwrap_or(after).starts_with(char::is_alphabetic)
    })
}
