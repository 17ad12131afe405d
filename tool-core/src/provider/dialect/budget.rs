//! The size limits of strict mode.

use serde_json::Value;

use crate::json::{self, items};
use crate::provider::Provider;
use crate::schema::{self, walk};

/// Strict tools, optional parameters and union-typed parameters: what one request may hold, or one tool uses.
#[derive(Clone, Copy, Debug)]
pub(in crate::provider) struct Budget([usize; 3]);

const CLAUDE: [(usize, &str); 3] =
    [(20, "strict tools"), (24, "optional parameters"), (16, "union-typed parameters")];

impl Budget {
    pub(in crate::provider) fn of_request(provider: Provider) -> Self {
        Self(if matches!(provider, Provider::Anthropic | Provider::Bedrock) {
            CLAUDE.map(|(most, _)| most)
        } else {
            [usize::MAX; 3]
        })
    }

    pub(in crate::provider) fn of_schema(root: &Value) -> Self {
        let (mut optional, mut unions) = (0, 0);
        walk::visit(root, &mut |schema| {
            optional += schema::properties(schema).count().saturating_sub(items(&schema["required"]).len());
            unions += usize::from(schema["type"].is_array() || schema.get("anyOf").is_some());
        });
        Self([1, optional, unions])
    }

    /// Takes `cost` out of this budget, or says what has run out.
    pub(in crate::provider) fn take(&mut self, cost: Self) -> Result<(), String> {
        if let Some((most, what)) = (0..3).find(|kind| cost.0[*kind] > self.0[*kind]).map(|kind| CLAUDE[kind])
        {
            return Err(format!("a request takes at most {most} {what}"));
        }
        self.0 = std::array::from_fn(|kind| self.0[kind] - cost.0[kind]);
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
