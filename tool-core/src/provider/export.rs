//! A set of tools in one provider's form.

use std::borrow::Borrow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde_json::Value;

use super::dialect::{ArgumentMapping, Budget, Dialect};
use super::{Ending, Provider, ProviderError, Target, ToolChoice, Turn, usage};
use crate::json::text::code;
use crate::{Definition, View};

/// Tools as one provider takes them. The same tools always give the same bytes, so prompt caches hold.
#[derive(Clone, Debug)]
pub struct Export {
    provider: Provider,
    is_strict: bool,
    target: Target,
    tools: Vec<Arc<Exported>>,
    not_strict: Vec<NotStrict>,
}

/// A tool that went out non-strict though strict mode was asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotStrict {
    /// The tool's name.
    pub tool: String,
    /// Why.
    pub reason: String,
}

#[derive(Debug)]
struct Exported {
    name: String,
    json: Value,
    /// What it takes of a request's budget for strict tools.
    cost: Budget,
    mapping: ArgumentMapping,
}

/// One tool converted for one provider, in each mode when that is first needed.
#[derive(Default)]
struct Conversions {
    plain: OnceLock<Arc<Exported>>,
    strict: OnceLock<Result<Arc<Exported>, String>>,
}

/// A registry's conversions, by the tool's name and then by provider.
struct Cache(HashMap<String, [Conversions; Provider::ALL.len()]>);

impl View {
    /// The tools on offer, for `provider`. Each tool is converted once per registry.
    pub fn export(&self, provider: Provider) -> Export {
        self.export_as(provider, false)
    }

    /// As [`export`](Self::export), in the provider's strict mode for each tool that can be strict.
    pub fn export_strict(&self, provider: Provider) -> Export {
        self.export_as(provider, true)
    }

    fn export_as(&self, provider: Provider, is_strict: bool) -> Export {
        let registry = self.registry();
        let Cache(by_name) = registry.cached(|| {
            Cache(registry.iter().map(|tool| (tool.name().to_owned(), Default::default())).collect())
        });
        let tools = self.definitions().map(|tool| (tool, &by_name[tool.name()][provider as usize]));
        Export::assemble(provider, is_strict, tools)
    }
}

impl Export {
    /// Exports definitions that are in no registry.
    pub fn new(
        provider: Provider,
        definitions: impl IntoIterator<Item: Borrow<Definition>>,
        strict: bool,
    ) -> Self {
        let tools: Vec<_> = definitions.into_iter().map(|tool| (tool, Conversions::default())).collect();
        Self::assemble(provider, strict, tools.iter().map(|(tool, conversions)| (tool.borrow(), conversions)))
    }

    fn assemble<'a>(
        provider: Provider,
        is_strict: bool,
        tools: impl Iterator<Item = (&'a Definition, &'a Conversions)>,
    ) -> Self {
        let mut export = Self {
            provider,
            is_strict,
            target: Target::default(),
            tools: Vec::new(),
            not_strict: Vec::new(),
        };
        let mut left = Budget::of_request(provider);
        for (tool, conversions) in tools {
            // Gemini's strict mode is a setting of the request, and takes the same schemas.
            if is_strict && provider != Provider::Gemini {
                let converted =
                    conversions.strict.get_or_init(|| convert(tool, Dialect { provider, is_strict })).clone();
                match converted.and_then(|strict| left.take(strict.cost).map(|()| strict)) {
                    Ok(strict) => {
                        export.tools.push(strict);
                        continue;
                    }
                    Err(reason) => export.not_strict.push(NotStrict { tool: tool.name().to_owned(), reason }),
                }
            }
            let plain = conversions.plain.get_or_init(|| {
                convert(tool, Dialect { provider, is_strict: false })
                    .expect("only strict mode refuses a schema")
            });
            export.tools.push(Arc::clone(plain));
        }
        let most = match provider {
            Provider::OpenAiChat | Provider::OpenAiResponses => 128,
            Provider::Gemini => 512,
            Provider::Anthropic | Provider::Bedrock => usize::MAX,
        };
        if export.tools.len() > most {
            tracing::warn!(
                ?provider,
                tools = export.tools.len(),
                most,
                "more tools than this provider takes; narrow the view, or use `search_tools`"
            );
        }
        export
    }

    /// Says what receives the requests, so that the schemas and results are in a form that it takes.
    #[must_use]
    pub fn target(self, target: impl Into<Target>) -> Self {
        Self { target: target.into(), ..self }
    }

    /// What receives the requests.
    pub fn get_target(&self) -> Target {
        self.target
    }

    /// The request's `tools` array.
    pub fn tools(&self) -> Vec<Value> {
        self.provider.wire().list(self.tools.iter().map(|tool| tool.json.clone()).collect())
    }

    /// Whose form the tools are in.
    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The tools' names, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|tool| tool.name.as_str())
    }

    /// The tools that could not be strict, with the reasons.
    pub fn not_strict(&self) -> &[NotStrict] {
        &self.not_strict
    }

    /// Adds the tools to `request`, after any others that it has, and sets the tool choice.
    pub fn apply(&self, request: &mut Value, choice: &ToolChoice) -> Result<(), ProviderError> {
        let refuse = |why: String| Err(ProviderError::new(why));
        match choice {
            _ if !request.is_object() => refuse("a request must be a JSON object".to_owned()),
            ToolChoice::Tool(name) if !self.tools.iter().any(|tool| tool.name == *name) => {
                refuse(format!("the chosen tool {} is not on offer", code(name)))
            }
            ToolChoice::Required if self.tools.is_empty() => {
                refuse("a tool is required, but none is on offer".to_owned())
            }
            _ => self.provider.wire().apply(request, self.tools(), choice, self.is_strict),
        }
    }

    /// Reads the assistant's turn and its calls from a whole response.
    pub fn read(&self, response: &Value) -> Result<Turn, ProviderError> {
        if let Some(error) = ProviderError::reported_in(response) {
            return Err(error);
        }
        let unreadable = || ProviderError::unreadable(self.provider, &response.to_string());
        let mut turn = self.provider.wire().read(response).ok_or_else(unreadable)?;
        turn.usage = usage::usage(self.provider, response);
        turn.id = usage::response_id(self.provider, response);
        turn.stop_reason = usage::stop_reason(self.provider, response);
        for call in &mut turn.calls {
            call.incomplete |= !matches!(turn.ending, Ending::Complete | Ending::Paused);
            let tool = self.tools.iter().find(|tool| tool.name == call.name);
            if let Some(arguments) = tool.and_then(|tool| tool.mapping.restore(&call.arguments)) {
                call.arguments = arguments;
            }
        }
        Ok(turn)
    }
}

fn convert(tool: &Definition, dialect: Dialect) -> Result<Arc<Exported>, String> {
    let (parameters, mapping) = dialect.convert(tool.parameters())?;
    let cost = Budget::of_schema(&parameters);
    let json = dialect.provider.wire().tool(tool, parameters, dialect.is_strict);
    Ok(Arc::new(Exported { name: tool.name().to_owned(), json, cost, mapping }))
}
