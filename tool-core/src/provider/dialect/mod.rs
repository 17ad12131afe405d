//! Rewrites a schema into what one provider takes.
//!
//! A dialect may only ask for more than the schema does, or move a constraint into the description. The
//! dispatcher checks the original either way.

mod arguments;
mod budget;
mod gemini;
mod keywords;
mod llama;
mod ollama;
mod pattern;
mod portable;
mod strict;

use serde_json::{Value, json};

pub(super) use arguments::ArgumentMapping;
pub(super) use budget::Budget;
pub(super) use ollama::lift_description;

use super::{Provider, Server};
use crate::json;
use crate::schema::{self, walk};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    pub(super) provider: Provider,
    pub(super) server: Server,
    pub(super) is_strict: bool,
}

impl Dialect {
    /// The dialect of the provider's own API.
    pub(super) fn new(provider: Provider, is_strict: bool) -> Self {
        Self { provider, server: Server::Official, is_strict }
    }

    /// The converted schema and how to restore its arguments, or why it cannot be strict.
    pub(super) fn convert(self, original: &Value) -> Result<(Value, ArgumentMapping), String> {
        let mut schema = portable::portable(original);
        let mut mapping = ArgumentMapping::default();
        if self.is_strict {
            strict::check(&schema, self)?;
            mapping.optional_in = self.is_openai().then(|| schema.clone());
        }
        let is_gemini = self.provider == Provider::Gemini;
        walk::rewrite(&mut schema, &mut |inner| {
            // Anthropic's strict mode refuses an `enum` beside a list of types.
            if is_gemini || self.is_claude() && self.is_strict && inner.get("enum").is_some() {
                portable::split_types(inner);
            }
            if self.is_openai() && schema::has_type(inner, "object") {
                schema::merge(inner, json!({"properties": {}}));
            }
            keywords::move_unsupported(inner, self);
            if self.may_be_llama() {
                llama::fit_grammar(inner, self.server);
            }
            if self.is_strict {
                strict::rewrite(inner, self);
            }
        });
        if self.server == Server::Ollama {
            ollama::spell_out(&mut schema);
        }
        if is_gemini {
            gemini::loosen_cycles(&mut schema);
        }
        if is_gemini || self.is_strict {
            walk::rewrite(&mut schema, &mut isolate_reference);
        }
        if self.is_openai() && self.is_strict {
            budget::check_openai(&schema)?;
        }
        if self.is_claude() {
            mapping.aliases = arguments::rename(&mut schema);
        }
        Ok((schema::publish(&schema), mapping))
    }

    fn may_be_llama(self) -> bool {
        self.is_openai() || self.provider == Provider::Anthropic
    }

    fn is_openai(self) -> bool {
        matches!(self.provider, Provider::OpenAiChat | Provider::OpenAiResponses)
    }

    /// Bedrock passes schemas on to Anthropic's models, among others.
    fn is_claude(self) -> bool {
        matches!(self.provider, Provider::Anthropic | Provider::Bedrock)
    }
}

/// Why a tool with these parameters cannot be strict, for each provider where it cannot.
#[cfg(feature = "review")]
pub(crate) fn why_not_strict(parameters: &Value) -> impl Iterator<Item = (Provider, String)> {
    [Provider::OpenAiResponses, Provider::Anthropic].into_iter().filter_map(|provider| {
        let converted = Dialect::new(provider, true).convert(parameters);
        Some((
            provider,
            converted
                .and_then(|(schema, _)| Budget::of_request(provider).take(Budget::of_schema(&schema)))
                .err()?,
        ))
    })
}

/// Some providers take nothing beside a `$ref`.
fn isolate_reference(schema: &mut Value) {
    if schema.as_object().is_some_and(|keywords| keywords.len() > 1)
        && let Some(reference) = json::take(schema, "$ref")
    {
        schema["anyOf"] = json!([{"$ref": reference}]);
    }
}
