//! Tools that are known only at run time.

use std::panic::Location;
use std::sync::Arc;

use serde_json::{Value, json};

use super::defaults::DefaultSource;
use super::handler::{Body, Handler};
use super::{Definition, Need, Tool, Work};
use crate::codec::write::{Envelope, Output, ResultType};
use crate::codec::{Layout, Place, Rules, Slot};
use crate::schema::derive::returns;
use crate::schema::{self, validator};
use crate::vocabulary::enforced::{Enforced, RESULT};
use crate::vocabulary::result_schema::ResultSchema;
use crate::{Context, Returns, ToolError};

impl Tool {
    /// A tool whose schema is data. Calls are validated against `parameters` as given, and repaired as any
    /// other tool's are.
    ///
    /// `handler` gives a `Value`, which goes under `result`, or [`Content`](crate::Content), or both as
    /// [`Structured`](crate::Structured). Any other type that a tool can return works too.
    ///
    /// ```
    /// use serde_json::{Value, json};
    /// use tool_core::{Context, Registry, Tool};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
    /// let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    /// let tool = Tool::dynamic("get_time_zone", "Finds a city's time zone.", parameters, |args: Value, _: Context| async move {
    ///     Ok(json!(format!("Europe/{}", args["city"].as_str().unwrap_or_default())))
    /// });
    /// let registry = Registry::builder().tool(tool.read_only().timeout("5s")).build()?;
    ///
    /// let outcome = registry.call("get_time_zone", r#"{"city": "Oslo"}"#, &Context::new()).await;
    /// assert_eq!(outcome.json(), r#"{"ok":true,"result":"Europe/Oslo"}"#);
    /// # Ok(()) }
    /// ```
    #[track_caller]
    pub fn dynamic<T, F, Fut>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        handler: F,
    ) -> Self
    where
        T: Output,
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    {
        Self::from_definition(Definition::new(name, description, parameters), handler)
    }

    /// As [`dynamic`](Self::dynamic), with the options and the output schema of a definition that
    /// [`Definition::from_mcp`] read.
    ///
    /// ```
    /// use serde_json::json;
    /// use tool_core::{Content, Definition, Tool};
    ///
    /// let listed = json!({"name": "ping", "description": "Pings.", "inputSchema": {}, "annotations": {"readOnlyHint": true}});
    /// let tool = Tool::from_definition(Definition::from_mcp(&listed), |_, _| async { Ok(Content::text("pong")) });
    /// assert!(tool.origin("imported from `network`").definition().options().read_only);
    /// ```
    #[track_caller]
    pub fn from_definition<T, F, Fut>(definition: Definition, handler: F) -> Self
    where
        T: Output,
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        let body: Arc<Body> = Arc::new(move |mut request, env| {
            let mut all = Slot::<Value>(None);
            request.read(&mut [&mut all], ResultType::of::<T>()).then(|| {
                // The handler may act before it gives its future, so it is only called inside the attempt.
                let handler = Arc::clone(&handler);
                Work::Async(Box::pin(async move {
                    handler(all.take(), env.context.clone()).await?.reply(env.form())
                }))
            })
        });
        Self::with_body(definition, body, ResultType::of::<T>())
    }

    /// It is not generic, so that it is compiled once for all handlers.
    #[track_caller]
    fn with_body(mut definition: Definition, body: Arc<Body>, result: ResultType) -> Self {
        let has_output_schema =
            definition.result_kind == Returns::Foreign && definition.returns().is_object();
        let stated = has_output_schema.then(|| definition.returns().clone());
        definition.enforced = Some(Enforced::default());
        let envelope = definition.describe_result(result);
        let rules = compile(&mut definition.parameters).unwrap_or_else(|problems| {
            definition.problems.extend(problems);
            super::no_rules()
        });
        let has_defaults = schema::walk::any(&definition.parameters, |inner| !inner["default"].is_null());
        let tool = Self {
            source: format!("the dynamic tool at {}", Location::caller()),
            handler: Handler {
                body,
                rules: Arc::new(rules),
                layout: Arc::new(Layout { places: vec![Place::Flattened], ..Layout::default() }),
                defaults: has_defaults
                    .then(|| Arc::new(DefaultSource::Schema(definition.parameters.clone()))),
                spec: None,
                retrials: Arc::default(),
                decider: None,
                wrapping: None,
            },
            definition,
            envelope,
            needs: vec![Need::context::<Context>("context")],
            receiver: None,
            layers: Vec::new(),
        };
        if let Some(stated) = stated { tool.returns(stated) } else { tool }
    }

    /// Describes the tool's value, which then goes under `result`. Results are not checked against `schema`,
    /// and one that is invalid, past the [limits](schema::check_limits) or that refers outside its `$defs` counts as `{}`.
    pub fn returns(mut self, mut schema: Value) -> Self {
        if schema::check_limits(&schema).is_err() {
            crate::json::discard(std::mem::replace(&mut schema, json!({})));
        }
        if self.definition.returns_content() {
            self.definition.problems.push("`Content` takes no result schema; return `Structured`".to_owned());
        }
        self.definition.returns = ResultSchema::of_success(returns::of_schema(schema));
        self.definition.forget_unpublished(RESULT);
        self.envelope = Envelope::UnderResult;
        self
    }

    /// Marks the tool as another program's, so that the lint asks no more of it than MCP can state.
    pub fn imported(mut self) -> Self {
        self.definition.is_imported = true;
        self
    }

    /// Says where the tool comes from, for the messages of [`build()`](crate::RegistryBuilder::build).
    pub fn origin(mut self, origin: impl Into<String>) -> Self {
        self.source = origin.into();
        self
    }
}

fn compile(parameters: &mut Value) -> Result<Rules, Vec<String>> {
    let invalid = |problem: &str| format!("its `parameters` schema is invalid: {problem}");
    if let Err(excess) = schema::check_limits(parameters) {
        // No later pass may meet it.
        crate::json::discard(std::mem::replace(parameters, json!({"type": "object", "properties": {}})));
        return Err(vec![invalid(&excess.to_string())]);
    }
    if !parameters.is_object() || parameters.get("type").is_some_and(|kind| kind != "object") {
        return Err(vec![invalid(r#"its root must be `"type": "object"`"#)]);
    }
    // Several providers refuse an object that does not say so, or that has no `properties`.
    schema::merge(parameters, json!({"type": "object", "properties": {}}));
    match validator::compile(parameters) {
        Ok(_) => Rules::compile(parameters).map_err(|found| found.iter().map(|one| invalid(one)).collect()),
        Err(missing @ validator::SchemaError::NeedsValidator) => Err(vec![missing.to_string()]),
        Err(problem) => Err(vec![invalid(&problem.to_string())]),
    }
}
