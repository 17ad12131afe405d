//! Makes a tool from what the macros generated.

use std::sync::Arc;

use serde_json::Value;

use super::defaults::DefaultSource;
use super::generated::Spec;
use super::handler::{Decider, Handler};
use super::{Definition, Tool};
use crate::Options;
use crate::codec::write::ResultType;
use crate::codec::{Fill, Rules};
use crate::json;
use crate::schema;
use crate::schema::derive::{docs, parameters, returns};

impl Tool {
    pub(crate) fn declared(spec: &'static Spec) -> Self {
        spec.describe(|slots, returns| describe(spec, slots, returns))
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
    let names = schema::properties(&described.schema).map(|(name, _)| name.as_str());
    parameters::check_documented(
        &docs.arguments,
        names.chain(idents.map(|ident| ident as &str)),
        &mut problems,
    );
    let rules = Rules::compile(&described.schema).map_err(|found| problems.extend(found)).ok();
    if let Some(rules) = &rules {
        parameters::check_values(&described, rules, slots, &mut problems);
    }

    let mut options: Value = serde_json::from_str(spec.options).expect("the macro writes JSON");
    for (option, evaluate) in spec.computed {
        match evaluate().and_then(|text| serde_json::from_str(&text)) {
            Ok(value) => options[option] = value,
            Err(error) => problems.push(format!("its `{option}` is not JSON: {error}")),
        }
    }
    let description = match json::take(&mut options, "description") {
        Some(Value::String(description)) => description,
        Some(other) => {
            problems.push(format!("its `description` must be a string, got {other}"));
            docs.description
        }
        None => docs.description,
    };
    let options = serde_json::from_value(options)
        .map_err(|error| problems.push(format!("an option is wrong: {error}")));
    let options: Options = options.unwrap_or_default();
    let in_fields = described.has_field_defaults;
    let has_defaults = in_fields || spec.parameters.iter().any(|parameter| parameter.default().is_some());
    let handler = Handler {
        body: Arc::new(spec.start),
        rules: Arc::new(rules.unwrap_or_else(super::no_rules)),
        layout: Arc::new(described.layout),
        defaults: has_defaults.then(|| Arc::new(DefaultSource::Function { spec, in_fields })),
        decider: options.confirm_with.is_some().then_some(Decider::Generated),
    };
    let result_kind = returns.kind;
    let (returns, envelope) = returns::describe(returns);
    Tool {
        definition: Definition {
            returns,
            result_kind,
            options,
            problems,
            ..Definition::new(spec.name, description, schema::publish(&described.schema))
        },
        source: format!("{}::{}", spec.module, spec.source),
        handler,
        envelope,
        needs: spec.needs.to_vec(),
        receiver: None,
    }
}
