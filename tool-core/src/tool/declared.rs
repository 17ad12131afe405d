//! Makes a tool from what the macros generated.

use std::sync::Arc;

use serde_json::Value;

use super::generated::{Binding, Env, Spec};
use super::{Definition, Tool};
use crate::Context;
use crate::codec::write::{Envelope, Form, Returns};
use crate::codec::{Arguments, Fill, Rules};
use crate::json;
use crate::schema;
use crate::schema::derive::{docs, parameters, returns};

impl Tool {
    pub(crate) fn declared(spec: &'static Spec) -> Self {
        // The function's types are named once, where it is called. So a call that stops at reading its
        // arguments is the way to see them.
        let mut tool = None;
        let binding = Binding {
            states: Vec::new(),
            form: Form { envelope: Envelope::Omitted, max_bytes: 0, max_media: 0 },
        };
        let mut probe = |slots: &mut [&mut dyn Fill], returns| tool = Some(describe(spec, slots, returns));
        (spec.start)(
            &mut Arguments::probing(&mut probe),
            Env { binding: &binding, context: &Context::new(), is_asking: false },
        );
        tool.expect("generated code reads its arguments first")
    }
}

fn describe(spec: &'static Spec, slots: &mut [&mut dyn Fill], returns: Returns) -> Tool {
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
        match evaluate() {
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
    let (returns, envelope) = returns::describe(returns);
    Tool {
        definition: Definition {
            name: spec.name.to_owned(),
            description,
            parameters: schema::publish(&described.schema),
            returns,
            options: options.unwrap_or_default(),
            mcp: schema::Keywords::new(),
        },
        source: format!("{}::{}", spec.module, spec.source),
        body: Arc::new(spec.start),
        rules: rules.map(Arc::new),
        layout: described.layout,
        envelope,
        needs: spec.needs,
        receiver: None,
        confirm_with: None,
        problems,
    }
}
