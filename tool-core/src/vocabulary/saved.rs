//! A definition as snapshots hold it. Only this file knows how that form spells a definition's facts.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::{Definition, Options, Returns};
use crate::json;
use crate::schema::Keywords;

/// Stands for `Options::finds_tools`.
const SEARCH_TAG: &str = "tool-core:search";
/// Under `mcp`, `false` here stands for `Options::additive` as another server's hint.
const DESTRUCTIVE_HINT: &str = "destructiveHint";
/// The `type` of each kind of block, in the schema of a `Content` result.
pub(crate) const BLOCK_TYPES: [&str; 5] = ["text", "image", "audio", "text_resource", "binary_resource"];

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    name: String,
    #[serde(default)]
    description: String,
    parameters: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    returns: Value,
    #[serde(flatten)]
    options: Options,
    #[serde(default, skip_serializing_if = "Keywords::is_empty")]
    mcp: Keywords,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    imported: bool,
}

impl From<Definition> for Saved {
    fn from(definition: Definition) -> Self {
        let Definition { name, description, parameters, returns, mut options, mut mcp, .. } = definition;
        if std::mem::take(&mut options.finds_tools) {
            options.tags.insert(0, SEARCH_TAG.to_owned());
        }
        if definition.additive_is_hint && std::mem::take(&mut options.additive) {
            mcp.insert(DESTRUCTIVE_HINT.to_owned(), false.into());
        }
        Self { name, description, parameters, returns, options, mcp, imported: definition.is_imported }
    }
}

impl From<Saved> for Definition {
    fn from(Saved { name, description, parameters, returns, mut options, mut mcp, imported }: Saved) -> Self {
        options.finds_tools |= options.tags.extract_if(.., |tag| tag == SEARCH_TAG).count() > 0;
        let is_hinted = mcp.shift_remove(DESTRUCTIVE_HINT) == Some(false.into());
        let additive_is_hint = is_hinted && !options.additive;
        options.additive |= is_hinted;
        let result_kind = kind_of(&returns);
        Self {
            returns,
            result_kind,
            options,
            additive_is_hint,
            mcp,
            is_imported: imported,
            ..Self::new(name, description, parameters)
        }
    }
}

fn kind_of(returns: &Value) -> Returns {
    match json::items(&returns["oneOf"]) {
        [success, failure] if failure["properties"]["ok"]["const"] == false => {
            let block = &success["properties"]["result"]["items"]["properties"];
            let is_content =
                json::strings(&block["type"]["enum"]).eq(BLOCK_TYPES) && block["bytes"].is_object();
            if is_content { Returns::Content } else { Returns::Json }
        }
        _ => Returns::Foreign,
    }
}
