//! Makes a tool from what the macros generated.

use std::sync::Arc;

use serde_json::Value;

use super::defaults::{DefaultSource, FunctionDefaults};
use super::generated::{Spec, ToolOption};
use super::handler::{Decider, Handler};
use super::{Definition, Tool};
use crate::codec::write::{Envelope, ResultType, foreign};
use crate::codec::{Fill, Rules, Trace, Types};
use crate::schema;
use crate::schema::derive::{docs, parameters, returns};
use crate::vocabulary::enforced::{Enforced, LiveTypes, RESULT, Unpublished};
use crate::vocabulary::result_schema::ResultSchema;

impl Tool {
    pub(crate) fn declared(spec: &'static Spec) -> Self {
        let tool = spec.describe(|slots, returns| describe(spec, slots, returns));
        spec.options.iter().fold(tool, Self::with_option)
    }

    /// A computed value that is wrong becomes a problem, and leaves the other options as they are.
    fn with_option(mut self, option: &ToolOption) -> Self {
        let Definition { description, options, problems, .. } = &mut self.definition;
        let computed = match option {
            ToolOption::Description(given) => given.value("description").map(|text| *description = text),
            ToolOption::Retries(given) => given.value("retries").map(|retries| options.retries = retries),
            ToolOption::MaxOutput(given) => given.value("max_output").map(|bytes| options.max_output = bytes),
            ToolOption::Meta(given) => given.value("meta").map(|meta| options.meta = meta),
            ToolOption::Icons(given) => match given.value("icons") {
                Ok(icons) => return self.icons(icons),
                Err(problem) => Err(problem),
            },
            ToolOption::ConfirmWith(path) => {
                options.confirm_with = Some((*path).to_owned());
                self.handler.decider = Some(Decider::Generated);
                return self;
            }
            ToolOption::Ask { argument, question } => return self.ask_argument(argument, *question),
            ToolOption::Title(title) => return self.title(*title),
            ToolOption::ReadOnly => return self.read_only(),
            ToolOption::Idempotent => return self.idempotent(),
            ToolOption::Destructive => return self.destructive(),
            ToolOption::Additive => return self.additive(),
            ToolOption::ClosedWorld => return self.closed_world(),
            ToolOption::Tags(tags) => return self.tags(tags.iter().copied()),
            ToolOption::Scopes(scopes) => return self.scopes(scopes.iter().copied()),
            ToolOption::Confirm(question) => return self.confirm(*question),
            ToolOption::RateLimit(limit) => return self.rate_limit(*limit),
            ToolOption::CallerRateLimit(limit) => return self.caller_rate_limit(*limit),
            ToolOption::IdempotencyKey(argument) => return self.idempotency_key(*argument),
            ToolOption::EndsTurn => return self.ends_turn(),
            ToolOption::Timeout(timeout) => return self.timeout(*timeout),
            ToolOption::Allow(rules) => return self.allow(rules.iter().copied()),
        };
        problems.extend(computed.err());
        self
    }
}

impl Spec {
    /// Compiles `exact`, a schema of this function's arguments, to rules that can ask its types about aliases.
    pub(super) fn rules(&'static self, exact: &Value) -> Result<Rules, Vec<String>> {
        let mut rules = Rules::compile(exact)?;
        let read = move |slot: usize, text: &str| self.describe(|slots, _| Trace::of(slots[slot], text));
        rules.types = Some(Types(Box::new(read)));
        Ok(rules)
    }

    /// The rules for the arguments other than those that are `hidden`.
    pub(super) fn rules_without(&'static self, hidden: &[&str]) -> Result<Rules, Vec<String>> {
        let mut exact = self.describe(|slots, _| parameters::of_types(self.parameters, slots));
        let hide = |object: &mut Value| {
            if let Some(Value::Object(properties)) = object.get_mut("properties") {
                properties.retain(|name, _| !hidden.contains(&name.as_str()));
            }
            if let Some(Value::Array(required)) = object.get_mut("required") {
                required.retain(|name| !hidden.iter().any(|hidden| name == hidden));
            }
        };
        hide(&mut exact);
        exact.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten().for_each(hide);
        self.rules(&exact)
    }
}

impl Definition {
    /// Says that the tool gives a `result`, and returns where in an outcome that goes.
    pub(super) fn describe_result(&mut self, result: ResultType) -> Envelope {
        let returns::Described { exact_success, success, envelope } = returns::describe(result);
        self.enforced.get_or_insert_default().unpublished.note(RESULT, &exact_success, &success);
        self.problems.extend(foreign::unconverted(&success));
        self.returns = ResultSchema::of_success(success);
        self.result_kind = result.kind;
        envelope
    }
}

fn describe(spec: &'static Spec, slots: &mut [&mut dyn Fill], returns: ResultType) -> Tool {
    let mut problems = Vec::new();
    let docs = docs::of_function(spec.docs);
    let described = parameters::describe(spec.parameters, slots, &docs.arguments, &mut problems);
    let idents = spec
        .parameters
        .iter()
        .map(|parameter| parameter.ident)
        .chain(spec.needs.iter().map(|need| need.ident));
    let names = schema::properties(&described.merged).map(|(name, _)| name.as_str());
    parameters::check_documented(
        &docs.arguments,
        names.chain(idents.map(|ident| ident as &str)),
        &mut problems,
    );
    let rules = spec
        .rules(described.union.as_ref().unwrap_or(&described.merged))
        .map_err(|found| problems.extend(found))
        .ok();
    // A union has no list of properties to check a value against.
    let of_merged = described.union.as_ref().and_then(|_| spec.rules(&described.merged).ok());
    if let Some(rules) = of_merged.as_ref().or(rules.as_ref()) {
        parameters::check_values(&described, rules, slots, &mut problems);
    }

    let has_defaults =
        described.has_field_defaults || spec.parameters.iter().any(|parameter| parameter.default().is_some());
    let defaults =
        has_defaults.then(|| DefaultSource::Function(Box::new(FunctionDefaults::new(spec, &described))));
    let handler = Handler {
        body: Arc::new(spec.start),
        rules: Arc::new(rules.unwrap_or_else(super::no_rules)),
        layout: Arc::new(described.layout),
        defaults: defaults.map(Arc::new),
        spec: Some(spec),
        retrials: described.retrials.into(),
        decider: None,
        wrapping: None,
    };
    let published = schema::publish(&described.merged);
    let enforced = Enforced {
        unpublished: Unpublished::of_arguments(&described.merged, described.union.as_ref(), &published),
        types: LiveTypes(Some(spec)),
        ..Enforced::default()
    };
    let mut definition = Definition {
        enforced: Some(enforced),
        problems,
        ..Definition::new(spec.name, docs.description, published)
    };
    let envelope = definition.describe_result(returns);
    Tool {
        definition,
        source: format!("{}::{}", spec.module, spec.source),
        handler,
        envelope,
        needs: spec.needs.to_vec(),
        receiver: None,
        layers: Vec::new(),
    }
}
