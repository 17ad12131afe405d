//! What a result says about one of its blocks.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// Who a block is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Audience {
    /// The person.
    User,
    /// The model.
    Assistant,
}

/// What the host is told about one block. No model reads it.
///
/// ```
/// use tool_core::{Annotations, Audience, Block, Content};
///
/// let for_the_person = Annotations::new().audience([Audience::User]).priority(0.2);
/// let content = Content::text("Sales rose.").and_annotated(Block::image("image/png", b"\x89PNG"), for_the_person);
/// assert_eq!(content.blocks().len(), 2);
/// assert_eq!(content.blocks_for_model().count(), 1);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Annotations {
    /// Who the block is for. Empty means everyone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audience: Vec<Audience>,
    /// How much it matters, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<serde_json::Number>,
    /// When it last changed, in ISO 8601.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_modified: Option<String>,
    /// MCP's `_meta` of the block.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub meta: Map<String, Value>,
    /// MCP's `_meta` of the resource inside the block.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub resource_meta: Map<String, Value>,
    /// MCP's icons of the document that the block links to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub icons: Vec<Value>,
}

impl Annotations {
    /// Annotations that say nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says who the block is for. One that is only for the person is sent to no model.
    #[must_use]
    pub fn audience(self, audience: impl IntoIterator<Item = Audience>) -> Self {
        Self { audience: audience.into_iter().collect(), ..self }
    }

    /// Says how much the block matters. It is held between 0 and 1.
    #[must_use]
    pub fn priority(self, priority: f64) -> Self {
        Self { priority: serde_json::Number::from_f64(priority.clamp(0.0, 1.0)), ..self }
    }

    /// Whether they say nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
