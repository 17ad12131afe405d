//! A set of tools in one provider's form.

mod apply;
mod extra;
mod read;

use std::borrow::Borrow;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde_json::Value;

use super::dialect::{ArgumentMapping, Budget, Dialect, lift_description};
use super::stream::StreamReader;
use super::{Provider, Server, Target};
use crate::{Definition, Registry, View};
use apply::Listing;
use extra::{Extra, extra};

/// Tools as one provider takes them. The same tools always give the same bytes, so prompt caches hold.
#[derive(Clone, Debug)]
pub struct Export {
    provider: Provider,
    is_strict: bool,
    target: Target,
    tools: Vec<Arc<Exported>>,
    not_strict: Vec<NotStrict>,
    /// Where the tools are from, to recognise its others in a request that is used again.
    registry: Option<Registry>,
    pub(super) listing: Listing,
    /// Makes the ids that we give to calls differ from those of the conversation's other turns.
    pub(super) turn_number: u64,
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
    extra: Option<Extra>,
    /// What it takes of a request's budget for strict tools.
    cost: Budget,
    mapping: ArgumentMapping,
    /// What it was made from, to convert it again for another server.
    definition: Definition,
    dialect: Dialect,
    for_ollama: OnceLock<Arc<Exported>>,
    for_llama_cpp: OnceLock<Arc<Exported>>,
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
        Export { registry: Some(registry.clone()), ..Export::assemble(provider, is_strict, tools) }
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
            registry: None,
            listing: Listing::default(),
            turn_number: 0,
        };
        let mut left = Budget::of_request(provider);
        for (tool, conversions) in tools {
            // Gemini's strict mode is a setting of the request, and takes the same schemas.
            if is_strict && provider != Provider::Gemini {
                let converted = conversions
                    .strict
                    .get_or_init(|| convert(tool, Dialect::new(provider, is_strict)))
                    .clone();
                match converted.and_then(|strict| left.take(strict.cost).map(|()| strict)) {
                    Ok(strict) => {
                        export.tools.push(strict);
                        continue;
                    }
                    Err(reason) => export.not_strict.push(NotStrict { tool: tool.name().to_owned(), reason }),
                }
            }
            let plain = conversions.plain.get_or_init(|| {
                convert(tool, Dialect::new(provider, false)).expect("only strict mode refuses a schema")
            });
            export.tools.push(Arc::clone(plain));
        }
        let most = provider.most_tools();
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
        let target = target.into();
        let tools = self.tools.iter().map(|tool| tool.for_server(target.server)).collect();
        // On Ollama these end the list of tools that are not strict, and for any other server they are not in it.
        let could_be_strict = self.tools.iter().filter(|tool| tool.dialect.is_strict).map(|tool| &tool.name);
        let mut not_strict = self.not_strict;
        if self.target.server == Server::Ollama {
            not_strict.truncate(not_strict.len() - could_be_strict.clone().count());
        }
        if target.server == Server::Ollama {
            let reason = "Ollama has no strict mode";
            not_strict.extend(
                could_be_strict.map(|name| NotStrict { tool: name.clone(), reason: reason.to_owned() }),
            );
        }
        Self { target, tools, not_strict, ..self }
    }

    /// Whose form the tools are in.
    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// What receives the requests.
    pub fn get_target(&self) -> Target {
        self.target
    }

    /// The tools that could not be strict, with the reasons.
    pub fn not_strict(&self) -> &[NotStrict] {
        &self.not_strict
    }

    /// A reader for a streamed response, which ends in the turn that [`read`](Self::read) gives.
    pub fn stream(&self) -> StreamReader {
        StreamReader::new(self.clone())
    }
}

impl Provider {
    /// How many tools one request may list.
    pub(super) fn most_tools(self) -> usize {
        match self {
            Self::OpenAiChat | Self::OpenAiResponses => 128,
            Self::Gemini => 512,
            Self::Anthropic | Self::Bedrock => usize::MAX,
        }
    }
}

impl Exported {
    fn for_server(self: &Arc<Self>, server: Server) -> Arc<Self> {
        let dialect = Dialect { server, ..self.dialect };
        let again = || {
            convert(&self.definition, dialect)
                .expect("no server's strict mode refuses more than the provider's")
        };
        match server {
            _ if dialect == self.dialect => Arc::clone(self),
            Server::Ollama => Arc::clone(self.for_ollama.get_or_init(again)),
            Server::LlamaCpp => Arc::clone(self.for_llama_cpp.get_or_init(again)),
            Server::Official | Server::Compatible if self.dialect.server == Server::Official => {
                Arc::clone(self)
            }
            Server::Official | Server::Compatible => again(),
        }
    }
}

fn convert(tool: &Definition, asked: Dialect) -> Result<Arc<Exported>, String> {
    let is_ollama = asked.server == Server::Ollama;
    let dialect = Dialect { is_strict: asked.is_strict && !is_ollama, ..asked };
    let (parameters, mapping) = dialect.convert(tool.parameters())?;
    let cost = Budget::of_schema(&parameters);
    let extra = extra(tool, &parameters, dialect);
    let mut json = dialect.provider.wire().tool(tool, parameters, dialect.is_strict);
    if is_ollama {
        lift_description(&mut json);
    }
    Ok(Arc::new(Exported {
        name: tool.name().to_owned(),
        json,
        extra,
        cost,
        mapping,
        definition: tool.clone(),
        dialect: asked,
        for_ollama: OnceLock::new(),
        for_llama_cpp: OnceLock::new(),
    }))
}
