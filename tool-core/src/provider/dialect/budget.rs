//! The size limits of strict mode.

use serde_json::Value;

use crate::json::{self, items};
use crate::provider::Provider;
use crate::schema::{self, walk};

/// What one request may hold in strict mode, or what one tool uses of that.
#[derive(Clone, Copy, Debug)]
pub(in crate::provider) struct Budget {
    tools: usize,
    optional_parameters: usize,
    union_parameters: usize,
}

impl Budget {
    const CLAUDE: Self = Self { tools: 20, optional_parameters: 24, union_parameters: 16 };
    const UNLIMITED: Self =
        Self { tools: usize::MAX, optional_parameters: usize::MAX, union_parameters: usize::MAX };

    pub(in crate::provider) fn of_request(provider: Provider) -> Self {
        if matches!(provider, Provider::Anthropic | Provider::Bedrock) {
            Self::CLAUDE
        } else {
            Self::UNLIMITED
        }
    }

    pub(in crate::provider) fn of_schema(root: &Value) -> Self {
        let (mut optional, mut unions) = (0, 0);
        walk::visit(root, &mut |schema| {
            optional += schema::properties(schema).count().saturating_sub(items(&schema["required"]).len());
            unions += usize::from(schema["type"].is_array() || schema.get("anyOf").is_some());
        });
        Self { tools: 1, optional_parameters: optional, union_parameters: unions }
    }

    /// Takes `cost` out of this budget, or says what has run out.
    pub(in crate::provider) fn take(&mut self, cost: Self) -> Result<(), String> {
        let left = |count: fn(Self) -> usize, what: &str| {
            let refusal = || format!("a request takes at most {} {what}", count(Self::CLAUDE));
            count(*self).checked_sub(count(cost)).ok_or_else(refusal)
        };
        *self = Self {
            tools: left(|budget| budget.tools, "strict tools")?,
            optional_parameters: left(|budget| budget.optional_parameters, "optional parameters")?,
            union_parameters: left(|budget| budget.union_parameters, "union-typed parameters")?,
        };
        Ok(())
    }
}

/// OpenAI's limits hold for each schema alone.
pub(super) fn check_openai(root: &Value) -> Result<(), String> {
    let (mut properties, mut values, mut characters, mut longest_enum) = (0, 0, 0, 0);
    walk::visit(root, &mut |schema| {
        let (listed, length) =
            (items(&schema["enum"]).len(), json::strings(&schema["enum"]).map(str::len).sum::<usize>());
        properties += schema::properties(schema).count();
        values += listed;
        characters += length + schema::properties(schema).map(|(name, _)| name.len()).sum::<usize>();
        longest_enum = longest_enum.max(if listed > 250 { length } else { 0 });
    });
    let limits = [
        (properties, 5000, "properties"),
        (depth(root), 10, "levels"),
        (values, 1000, "enum values"),
        (characters, 120_000, "characters of names and enum values"),
        (longest_enum, 15_000, "characters in one long enum"),
    ];
    limits
        .into_iter()
        .find(|(used, most, _)| used > most)
        .map_or(Ok(()), |(_, most, what)| Err(format!("it has more than {most} {what}")))
}

fn depth(schema: &Value) -> usize {
    let own = usize::from(schema::has_type(schema, "object") || schema::has_type(schema, "array"));
    own + walk::children(schema).into_iter().map(|child| depth(child.schema)).max().unwrap_or(0)
}
