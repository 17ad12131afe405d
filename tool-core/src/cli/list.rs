//! `list`: the tools, for people and for programs.

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use super::output::{CommandError, print, print_json};
use crate::json;
use crate::json::text::{clip, code, counted, estimated_tokens, printable};
use crate::provider::{Export, Provider};
use crate::search::summary;
use crate::{Definition, Effect, schema};

#[derive(Debug, Args)]
#[group(skip)]
pub struct List {
    /// [default: a table]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Use the provider's strict mode
    #[arg(long, requires = "format")]
    strict: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Format {
    Json,
    Markdown,
    Mcp,
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Bedrock,
}

impl List {
    pub(super) fn run(self, tools: &[Definition]) -> Result<(), CommandError> {
        let provider = match self.format {
            Some(Format::OpenaiChat) => Provider::OpenAiChat,
            Some(Format::OpenaiResponses) => Provider::OpenAiResponses,
            Some(Format::Anthropic) => Provider::Anthropic,
            Some(Format::Gemini) => Provider::Gemini,
            Some(Format::Bedrock) => Provider::Bedrock,
            _ if self.strict => {
                return Err(CommandError::Usage("--strict needs a provider's format".to_owned()));
            }
            None => return print(table(tools)),
            Some(Format::Json) => return print_json(&tools),
            Some(Format::Markdown) => {
                return print(tools.iter().map(markdown).collect::<Vec<_>>().join("\n").trim_end());
            }
            Some(Format::Mcp) => {
                return print_json(&tools.iter().map(Definition::to_mcp).collect::<Value>());
            }
        };
        let export = Export::new(provider, tools, self.strict);
        for loose in export.not_strict() {
            eprintln!("{} is not strict: {}", code(&loose.tool), loose.reason);
        }
        print_json(&export.tools())
    }
}

fn effect(tool: &Definition) -> &'static str {
    match tool.effect() {
        Effect::ReadOnly => "read-only",
        Effect::Idempotent => "idempotent",
        Effect::Mutating => "mutating",
        Effect::Destructive => "destructive",
    }
}

/// What the tool adds to each request.
fn tokens(tool: &Definition) -> usize {
    estimated_tokens(
        &json!({"name": tool.name(), "description": tool.description(), "parameters": tool.parameters()})
            .to_string(),
    )
}

pub(super) fn table<'a>(tools: impl IntoIterator<Item = &'a Definition> + Clone) -> String {
    let width = tools.clone().into_iter().map(|tool| tool.name().len()).fold(4, usize::max);
    let mut text = format!("{:width$}  {:11}  {:>7}  DESCRIPTION\n", "NAME", "EFFECT", "~TOKENS");
    let (mut count, mut total) = (0, 0);
    for tool in tools {
        let (name, size) = (printable(tool.name()), tokens(tool));
        let summary = clip(&summary(tool), 70).into_owned();
        text.push_str(&format!("{name:width$}  {:11}  {size:>7}  {summary}\n", effect(tool)));
        (count, total) = (count + 1, total + size);
    }
    format!("{text}{}, about {total} tokens", counted(count, "tool"))
}

fn markdown(tool: &Definition) -> String {
    let mut text = format!("## {}\n\n", code(tool.name()));
    for paragraph in tool.description().split("\n\n") {
        text.push_str(&format!("{}\n\n", escaped(paragraph)));
    }
    let mut options = json!(tool.options());
    for shown_elsewhere in ["read_only", "meta", "allow"] {
        json::take(&mut options, shown_elsewhere);
    }
    let options = options
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| format!(", {}", code(&format!("{name} = {value}"))));
    text.push_str(&format!("Effect: {}{}\n", effect(tool), options.collect::<String>()));
    if schema::properties(tool.parameters()).next().is_some() {
        text.push_str("\n| Argument | Required | Schema | Description |\n|---|---|---|---|\n");
    }
    for (name, property) in schema::properties(tool.parameters()) {
        let mut property = property.clone();
        let description = json::take(&mut property, "description").unwrap_or_default();
        let required = if schema::is_required(tool.parameters(), name) { "yes" } else { "no" };
        let [name, property] = [name, &property.to_string()].map(|cell| code(cell).replace('|', "\\|"));
        text.push_str(&format!(
            "| {name} | {required} | {property} | {} |\n",
            escaped(description.as_str().unwrap_or_default())
        ));
    }
    text
}

/// `text` on one line, with nothing in it that Markdown would read as markup.
fn escaped(text: &str) -> String {
    let line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let mut escaped = String::with_capacity(line.len());
    let mut starts_block = true;
    for c in line.chars() {
        if "\\`*_[]<>|#&~!$".contains(c) || starts_block && c.is_ascii_punctuation() {
            escaped.push('\\');
        }
        starts_block &= c.is_ascii_digit();
        escaped.push(c);
    }
    escaped
}
