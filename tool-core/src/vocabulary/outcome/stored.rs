//! The form in which an outcome is saved.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Envelope, Outcome, Report};
use crate::{Annotations, Block, Content, ToolError, json};

/// An outcome as stores and saved batches hold it.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    version: u32,
    json: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user_message: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<Vec<Block>>,
    /// One for each block, unless none has any.
    #[serde(default, skip_serializing_if = "are_all_empty")]
    annotations: Vec<Annotations>,
    #[serde(default, skip_serializing_if = "serde_json::Map::is_empty")]
    meta: serde_json::Map<String, Value>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    structured: Option<Value>,
    /// Set for a struct whose JSON looks like another envelope.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_struct: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    edited_arguments: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_in_doubt: bool,
}

fn are_all_empty(annotations: &[Annotations]) -> bool {
    annotations.iter().all(Annotations::is_empty)
}

impl From<Outcome> for Stored {
    fn from(Outcome { json, error, content, envelope, report }: Outcome) -> Self {
        let has_content = content.is_some();
        let mut content = content.unwrap_or_default();
        let meta = error.as_ref().map_or(content.get_meta(), ToolError::get_meta).clone();
        let structured = content.structured.take();
        let (blocks, annotations) = content.into_parts();
        Self {
            edited_arguments: report.edited_arguments,
            is_in_doubt: report.is_in_doubt,
            version: 1,
            is_struct: envelope == Envelope::Beside && Envelope::apparent(&json) != envelope,
            json,
            content: has_content.then_some(blocks),
            annotations,
            meta,
            structured,
            user_message: error.and_then(|error| error.get_user_message().map(str::to_owned)),
        }
    }
}

impl TryFrom<Stored> for Outcome {
    type Error = String;

    fn try_from(stored: Stored) -> Result<Self, String> {
        let Stored { version, json, user_message, content, annotations, meta, structured, .. } = stored;
        let report = Report {
            edited_arguments: stored.edited_arguments,
            is_in_doubt: stored.is_in_doubt,
            ..Report::default()
        };
        if version != 1 {
            return Err(format!("this outcome has version {version}, which a later release wrote"));
        }
        let member = |name| json::members(&json).find(|member| member.name == name).map(|member| member.text);
        if member("ok") == Some("true") {
            let envelope = if stored.is_struct { Envelope::Beside } else { Envelope::apparent(&json) };
            let mut content = content.map(|blocks| Box::new(Content::from_parts(blocks, annotations)));
            if let Some(content) = &mut content {
                (content.meta, content.structured) = (meta, structured);
            }
            return Ok(Self { json, content, envelope, error: None, report });
        }
        let error: ToolError =
            serde_json::from_str(member("error").unwrap_or_default()).map_err(|error| error.to_string())?;
        let error = match user_message {
            Some(text) => error.user_message(text),
            None => error,
        };
        let error = meta.into_iter().fold(error, |error, (key, value)| error.meta(key, value));
        Ok(Self { report, ..error.into() })
    }
}
