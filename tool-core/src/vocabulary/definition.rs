//! What a tool tells the world about itself.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::enforced::{Enforced, PARAMETERS};
use super::result_schema::ResultSchema;
use super::saved::Saved;
use crate::schema::Keywords;
use crate::{RateLimit, Timeout};

/// A tool's name, description and schemas, and the options that are set on it.
///
/// It serialises to the JSON that snapshots hold, with the same bytes on every run.
///
/// ```
/// use tool_core::{agent_tool, tools};
///
/// /// Tells how long the service has run, in seconds.
/// #[agent_tool(read_only)]
/// async fn get_uptime() -> u64 {
///     42
/// }
///
/// let definitions = tools![get_uptime].definitions();
/// assert_eq!(definitions[0].name(), "get_uptime");
/// assert_eq!(definitions[0].parameters()["properties"], serde_json::json!({}));
/// assert!(definitions[0].options().read_only);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Saved", into = "Saved")]
pub struct Definition {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) parameters: Value,
    pub(crate) returns: ResultSchema,
    pub(crate) result_kind: Returns,
    pub(crate) options: Options,
    /// `options.additive` is only another server's hint, which is not passed on to clients.
    pub(crate) additive_is_hint: bool,
    pub(crate) mcp: Keywords,
    pub(crate) is_imported: bool,
    /// `None` if that is not known.
    pub(crate) enforced: Option<Enforced>,
    pub(crate) problems: Vec<String>,
}

/// What a definition's [`returns`](Definition::returns) schema describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Returns {
    /// This crate's ok/error union, around a JSON value.
    Json,
    /// The same union, around [`Content`](crate::Content).
    Content,
    /// Whatever another program's tool says of its result, which may be nothing.
    Foreign,
}

impl Definition {
    /// A definition with no options, that says nothing of its result.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            returns: ResultSchema::Whole(Value::Null),
            result_kind: Returns::Foreign,
            options: Options::default(),
            additive_is_hint: false,
            mcp: Keywords::new(),
            is_imported: false,
            enforced: None,
            problems: Vec::new(),
        }
    }

    /// The same definition, with another schema for its arguments.
    pub fn with_parameters(mut self, parameters: Value) -> Self {
        self.forget_unpublished(PARAMETERS);
        Self { parameters, ..self }
    }

    /// The name that a model calls.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether every provider accepts the name.
    pub fn has_portable_name(&self) -> bool {
        super::rules::is_portable_name(&self.name)
    }

    /// What the model reads to choose the tool.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of the arguments.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }

    /// The JSON Schema of the ok/error union.
    pub fn returns(&self) -> &Value {
        self.returns.whole()
    }

    /// The success half of [`returns`](Self::returns), or `None` if nothing is known of the result.
    pub fn success_schema(&self) -> Option<Value> {
        if self.result_kind == Returns::Foreign {
            return (!self.returns().is_null()).then(|| self.returns().clone());
        }
        Some(self.returns.success())
    }

    /// What [`returns`](Self::returns) describes.
    pub fn result_kind(&self) -> Returns {
        self.result_kind
    }

    /// Whether the tool returns [`Content`](crate::Content).
    pub fn returns_content(&self) -> bool {
        self.result_kind == Returns::Content
    }

    /// The effect and guards.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// What its MCP form says that no option can, such as its `icons`.
    pub fn mcp(&self) -> &serde_json::Map<String, Value> {
        &self.mcp
    }

    /// Whether another program designed the tool, and this one only [passes its calls on](crate::Tool::imported).
    pub fn is_imported(&self) -> bool {
        self.is_imported
    }

    /// Why the tool that this describes would fail `build()`. If there is any, the rest may be incomplete.
    ///
    /// They are not serialised.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The strongest thing that a call can do.
    pub fn effect(&self) -> Effect {
        match self.options {
            Options { destructive: true, .. } => Effect::Destructive,
            Options { read_only: true, .. } => Effect::ReadOnly,
            Options { idempotent: true, .. } => Effect::Idempotent,
            _ => Effect::Mutating,
        }
    }
}

/// What calling a tool does to the world, mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing.
    ReadOnly,
    /// It changes something, and a repeat changes nothing more.
    Idempotent,
    /// It changes something. This is the default.
    Mutating,
    /// It deletes or overwrites something.
    Destructive,
}

/// The options of [`agent_tool`](crate::agent_tool), as a definition shows them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Options {
    /// A name for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// It changes nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub read_only: bool,
    /// A repeat changes nothing more.
    #[serde(skip_serializing_if = "is_default")]
    pub idempotent: bool,
    /// It deletes or overwrites something.
    #[serde(skip_serializing_if = "is_default")]
    pub destructive: bool,
    /// It writes, but deletes and overwrites nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub additive: bool,
    /// It touches nothing outside the application.
    #[serde(skip_serializing_if = "is_default")]
    pub closed_world: bool,
    /// Labels for views.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What a caller must hold, all of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<String>,
    /// The question that a person must approve before each call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm: Option<String>,
    /// The function that decides, per call, whether to ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm_with: Option<String>,
    /// The arguments that the person fills in, which the schema leaves out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asks: Vec<String>,
    /// The limit for all callers together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rate_limit: Option<RateLimit>,
    /// The limit for each principal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller_rate_limit: Option<RateLimit>,
    /// The argument that holds the idempotency key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    /// How many further attempts follow a retryable failure.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: u32,
    /// The agent loop stops once it succeeds.
    #[serde(skip_serializing_if = "is_default")]
    pub ends_turn: bool,
    /// It searches the other tools, so an agent lists those only once they are found.
    #[serde(skip_serializing_if = "is_default")]
    pub finds_tools: bool,
    /// Its argument is the model's typed answer, so the agent loop asks for it in place of plain text.
    #[serde(skip_serializing_if = "is_default")]
    pub final_answer: bool,
    /// The host runs it, and provides its result.
    #[serde(skip_serializing_if = "is_default")]
    pub external: bool,
    /// The deadline of one attempt, if not the registry's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Timeout>,
    /// The output limit in bytes, if not the registry's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output: Option<usize>,
    /// MCP's `_meta`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
    /// The lint rules that do not apply to this tool.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Options {
    /// Whether a call may need approval, or arguments from the person.
    pub fn may_ask(&self) -> bool {
        self.confirm.is_some() || self.confirm_with.is_some() || !self.asks.is_empty()
    }

    /// Whether a call may have to wait for an approval, or for the host's result.
    pub fn may_pause(&self) -> bool {
        self.may_ask() || self.external
    }

    /// Whether running a call twice does no harm.
    pub fn is_repeatable(&self) -> bool {
        self.read_only || self.idempotent
    }
}
