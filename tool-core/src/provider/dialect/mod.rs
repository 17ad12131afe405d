//! Rewrites a schema into what one provider takes.
//!
//! A dialect may only ask for more than the schema does, or move a constraint into the description. The
//! dispatcher checks the original either way.

mod budget;
mod keywords;
mod portable;
mod strict;

use serde_json::{Value, json};

pub(super) use budget::Budget;

use super::Provider;
use crate::schema::{self, walk};

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub(super) provider: Provider,
    pub(super) is_strict: bool,
}

type Aliases = Vec<(String, String)>;

impl Dialect {
    /// The converted schema and its renamed arguments, or why it cannot be strict.
    pub(super) fn convert(self, original: &Value) -> Result<(Value, Aliases), String> {
        let mut schema = portable::portable(original);
        if self.is_strict {
            strict::check(&schema, self.provider)?;
        }
        walk::rewrite(&mut schema, &mut |inner| {
            match self.provider {
                Provider::Gemini => for_gemini(inner),
                Provider::OpenAiChat | Provider::OpenAiResponses if schema::has_type(inner, "object") => {
                    schema::absorb(inner, json!({"properties": {}}));
                }
                _ => {}
            }
            keywords::move_unsupported(inner, self);
            if self.is_strict {
                strict::rewrite(inner, self.provider);
            }
            if self.is_strict || self.provider == Provider::Gemini {
                isolate_reference(inner);
            }
        });
        match self.provider {
            Provider::Gemini => loosen_cycles(&mut schema),
            Provider::OpenAiChat | Provider::OpenAiResponses if self.is_strict => {
                budget::check_openai(&schema)?
            }
            _ => {}
        }
        let aliases = if self.is_claude() { rename_arguments(&mut schema) } else { Vec::new() };
        Ok((schema::publish(&schema), aliases))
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
        let converted = Dialect { provider, is_strict: true }.convert(parameters);
        Some((
            provider,
            converted
                .and_then(|(schema, _)| Budget::of_request(provider).take(Budget::of_schema(&schema)))
                .err()?,
        ))
    })
}

/// Gives each type of a list its own branch, and a map the one form that Gemini knows.
fn for_gemini(schema: &mut Value) {
    if let Some((pattern, values)) =
        schema["patternProperties"].as_object().and_then(|patterns| patterns.iter().next())
    {
        let (note, values) = (format!("Keys match {pattern}."), values.clone());
        schema["additionalProperties"] =
            if schema["patternProperties"].as_object().is_some_and(|all| all.len() == 1) {
                values
            } else {
                json!({})
            };
        schema::take(schema, "patternProperties");
        schema::add_to_description(schema, &note);
    }
    portable::split_types(schema);
}

/// Some providers take nothing beside a `$ref`.
fn isolate_reference(schema: &mut Value) {
    if schema.as_object().is_some_and(|keywords| keywords.len() > 1)
        && let Some(reference) = schema::take(schema, "$ref")
    {
        schema["anyOf"] = json!([{"$ref": reference}]);
    }
}

/// Gemini only follows a cycle through properties that are not required.
fn loosen_cycles(root: &mut Value) {
    for definition in walk::children_mut(root).into_iter().filter(|child| child.keyword == "$defs") {
        walk::rewrite(definition.schema, &mut |schema| {
            let recurs =
                |name: &&str| walk::any(&schema["properties"][name], |inner| inner.get("$ref").is_some());
            let looping: Vec<String> =
                schema::strings(&schema["required"]).filter(recurs).map(str::to_owned).collect();
            for name in &looping {
                schema::add_to_description(&mut schema["properties"][name], "Required.");
            }
            if let Some(Value::Array(required)) = schema.get_mut("required") {
                required.retain(|name| !looping.iter().any(|looping| name == looping));
            }
        });
    }
}

/// Anthropic refuses a whole request over one argument named like `filter[id]`.
fn rename_arguments(root: &mut Value) -> Aliases {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut aliases = Aliases::new();
    for (name, _) in schema::properties(root)
        .filter(|(name, _)| !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed))
    {
        let stem: String = name.chars().take(56).map(|c| if is_allowed(c) { c } else { '_' }).collect();
        let candidates = std::iter::once(stem.clone())
            .chain((aliases.len() + 2..).map(|number| format!("{stem}_{number}")));
        let is_free = |alias: &String| {
            !alias.is_empty()
                && root["properties"].get(alias).is_none()
                && aliases.iter().all(|(taken, _)| taken != alias)
        };
        let alias = candidates.into_iter().find(is_free);
        aliases.extend(alias.map(|alias| (alias, name.clone())));
    }
    if aliases.is_empty() {
        return aliases;
    }
    let sent = |name: &str| {
        aliases.iter().find(|(_, real)| real == name).map_or(name, |(alias, _)| alias).to_owned()
    };
    root["required"] = schema::strings(&root["required"]).map(sent).collect();
    root["properties"] =
        schema::properties(root).map(|(name, property)| (sent(name), property.clone())).collect();
    for (alias, name) in &aliases {
        schema::add_to_description(&mut root["properties"][alias], &format!("Also called {}.", json!(name)));
    }
    aliases
}

/// Undoes [`rename_arguments`] in a call. A name that comes in both spellings stays twice, and is refused.
pub(super) fn with_real_names(arguments: &str, aliases: &[(String, String)]) -> String {
    let Ok(Value::Object(members)) = serde_json::from_str(arguments) else { return arguments.to_owned() };
    let members = members.iter().map(|(sent, value)| {
        let name = aliases.iter().find(|(alias, _)| alias == sent).map_or(sent, |(_, name)| name);
        format!("{}:{value}", json!(name))
    });
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}
