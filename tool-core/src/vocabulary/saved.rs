//! A definition as snapshots hold it. Only this file knows how that form spells a definition's facts.
//!
//! Version 1 has no `version`, and holds the whole ok/error union under `returns`. A definition of which no more is
//! known, such as another program's tool, is still written that way.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::definition::{Definition, Options, Returns};
use super::enforced::{Enforced, Limits, Unpublished};
use super::result_schema::ResultSchema;
use crate::json;
use crate::schema::Keywords;
use crate::schema::derive::returns::OwnResult;

const VERSION: u32 = 2;

/// Stands for `Options::finds_tools`.
const SEARCH_TAG: &str = "tool-core:search";
/// Under `mcp`, `false` here stands for `Options::additive` as another server's hint.
const DESTRUCTIVE_HINT: &str = "destructiveHint";
/// The `type` of each kind of block, in the schema of a `Content` result.
pub(crate) const BLOCK_TYPES: [&str; 5] = ["text", "image", "audio", "text_resource", "binary_resource"];

#[derive(Serialize, Deserialize)]
pub(super) struct Saved {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<u32>,
    name: String,
    #[serde(default)]
    description: String,
    parameters: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    returns: Value,
    /// Stands for `returns`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    result: Option<OwnResult>,
    #[serde(default, skip_serializing_if = "Unpublished::is_empty")]
    exact: Unpublished,
    #[serde(flatten)]
    options: Options,
    #[serde(default, skip_serializing_if = "Keywords::is_empty")]
    mcp: Keywords,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    imported: bool,
    #[serde(default, skip_serializing_if = "are_default", serialize_with = "write_changed")]
    registry: Limits,
}

fn are_default(limits: &Limits) -> bool {
    *limits == Limits::default()
}

/// Writes only the limits that differ from the defaults.
fn write_changed<S: serde::Serializer>(limits: &Limits, serializer: S) -> Result<S::Ok, S::Error> {
    let (limits, defaults) = (json!(limits), json!(Limits::default()));
    let members = json::entries(&limits);
    let changed: Vec<_> = members.filter(|(name, value)| defaults[name] != **value).collect();
    serializer.collect_map(changed)
}

/// The `version` of a form that this release cannot read.
pub(super) struct UnknownVersion(u32);

impl std::fmt::Display for UnknownVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "it has version {}, and this tool-core reads up to version {VERSION}", self.0)
    }
}

impl From<Definition> for Saved {
    fn from(definition: Definition) -> Self {
        let Definition { name, description, parameters, returns, mut options, mut mcp, enforced, .. } =
            definition;
        if std::mem::take(&mut options.finds_tools) {
            options.tags.insert(0, SEARCH_TAG.to_owned());
        }
        if definition.additive_is_hint && std::mem::take(&mut options.additive) {
            mcp.insert(DESTRUCTIVE_HINT.to_owned(), false.into());
        }
        let returns = returns.into_whole();
        let imported = definition.is_imported;
        let version = enforced.is_some().then_some(VERSION);
        let result = if enforced.is_some() { OwnResult::of(&returns) } else { None };
        let returns = if result.is_some() { Value::Null } else { returns };
        let Enforced { unpublished: exact, registry, .. } = enforced.unwrap_or_default();
        Self {
            version,
            name,
            description,
            parameters,
            returns,
            result,
            exact,
            options,
            mcp,
            imported,
            registry,
        }
    }
}

impl TryFrom<Saved> for Definition {
    type Error = UnknownVersion;

    fn try_from(saved: Saved) -> Result<Self, UnknownVersion> {
        let Saved { name, description, parameters, mut returns, mut options, mut mcp, .. } = saved;
        let enforced = match saved.version {
            None | Some(1) => None,
            Some(VERSION) => {
                Some(Enforced { unpublished: saved.exact, registry: saved.registry, ..Enforced::default() })
            }
            Some(other) => return Err(UnknownVersion(other)),
        };
        if let Some(result) = saved.result.filter(|_| returns.is_null()) {
            returns = result.into_union();
        }
        options.finds_tools |= options.tags.extract_if(.., |tag| tag == SEARCH_TAG).count() > 0;
        let is_hinted = mcp.shift_remove(DESTRUCTIVE_HINT) == Some(false.into());
        let additive_is_hint = is_hinted && !options.additive;
        options.additive |= is_hinted;
        let result_kind = kind_of(&returns);
        Ok(Self {
            enforced,
            returns: ResultSchema::Whole(returns),
            result_kind,
            options,
            additive_is_hint,
            mcp,
            is_imported: saved.imported,
            ..Self::new(name, description, parameters)
        })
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
