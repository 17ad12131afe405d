//! Makes a tool from what the macros generated.

use std::sync::Arc;

use super::defaults::DefaultSource;
use super::generated::{Spec, ToolOption};
use super::handler::{Decider, Handler};
use super::{Definition, Tool};
use crate::codec::write::{ResultType, foreign};
use crate::codec::{Fill, Rules};
use crate::schema;
use crate::schema::derive::{docs, parameters, returns};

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
            ToolOption::ConfirmWith(path) => {
                options.confirm_with = Some((*path).to_owned());
                self.handler.decider = Some(Decider::Generated);
                return self;
            }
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

    let in_fields = described.has_field_defaults;
    let has_defaults = in_fields || spec.parameters.iter().any(|parameter| parameter.default().is_some());
    let handler = Handler {
        body: Arc::new(spec.start),
        rules: Arc::new(rules.unwrap_or_else(super::no_rules)),
        layout: Arc::new(described.layout),
        defaults: has_defaults.then(|| Arc::new(DefaultSource::Function { spec, in_fields })),
        decider: None,
        wrapping: None,
    };
    let result_kind = returns.kind;
    let (returns, envelope) = returns::describe(returns);
    problems.extend(foreign::unconverted(&returns));
    Tool {
        definition: Definition {
            returns,
            result_kind,
            problems,
            ..Definition::new(spec.name, docs.description, schema::publish(&described.schema))
        },
        source: format!("{}::{}", spec.module, spec.source),
        handler,
        envelope,
        needs: spec.needs.to_vec(),
        receiver: None,
        layers: Vec::new(),
    }
}
