//! Results that are not JSON: text, images, audio and resources.

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Annotations, Audience};

/// A result that reaches the model as native blocks, with its text unescaped.
///
/// Text over the tool's output limit keeps its head and tail, and says how much was left out.
///
/// ```
/// use tool_core::{Block, Content, Context, Registry, agent_tool, tools};
///
/// /// Takes a screenshot.
/// #[agent_tool(read_only)]
/// async fn take_screenshot() -> Content {
///     Content::text("The login page:").and(Block::image("image/png", b"\x89PNG"))
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().tools(tools![take_screenshot]).build()?;
/// let outcome = registry.call("take_screenshot", "{}", &Context::new()).await;
/// assert_eq!(outcome.content().unwrap().blocks().len(), 2);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content {
    blocks: Vec<Block>,
    /// One for each block.
    annotations: Vec<Annotations>,
    pub(crate) meta: Map<String, Value>,
    pub(crate) structured: Option<Value>,
}

/// One part of a [`Content`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Plain text.
    Text {
        /// The text.
        text: String,
    },
    /// A picture.
    Image(Media),
    /// A sound.
    Audio(Media),
    /// A document's text.
    TextResource {
        /// Where it is from.
        uri: String,
        /// Such as `text/markdown`.
        mime_type: String,
        /// The text.
        text: String,
    },
    /// A document's bytes, such as a PDF.
    BinaryResource {
        /// Where it is from.
        uri: String,
        /// The bytes.
        #[serde(flatten)]
        media: Media,
    },
    /// Where a document can be fetched.
    ResourceLink(Link),
}

/// A document that a result points to, and does not hold.
///
/// ```
/// use tool_core::{Block, Content, Link};
///
/// let report = Link::new("file:///sales.csv", "sales.csv").mime_type("text/csv");
/// let content = Content::text("The report is ready.").and(Block::ResourceLink(report));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// Where it is.
    pub uri: String,
    /// Its name, for programs.
    pub name: String,
    /// Its name, for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Such as `text/csv`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    /// Its number of bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

impl Link {
    /// A link that says no more than where the document is, and its name.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self { uri: uri.into(), name: name.into(), ..Self::default() }
    }

    /// Says what the document holds.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: Some(description.into()), ..self }
    }

    /// Sets the document's type.
    #[must_use]
    pub fn mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { mime_type: Some(mime_type.into()), ..self }
    }
}

/// The link as a model reads it, which is its JSON: no model API has a block for one.
impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde_json::json!(Block::ResourceLink(self.clone())).fmt(f)
    }
}

/// Bytes of a known type, held in base64 as every protocol wants them.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Media {
    /// Such as `image/png`.
    pub mime_type: String,
    /// The bytes, in base64.
    pub base64: String,
}

impl Media {
    /// Encodes `bytes`.
    pub fn new(mime_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::from_base64(mime_type, BASE64.encode(bytes.as_ref()))
    }

    /// For bytes that are encoded already.
    pub fn from_base64(mime_type: impl Into<String>, base64: impl Into<String>) -> Self {
        Self { mime_type: mime_type.into(), base64: base64.into() }
    }

    /// The number of bytes.
    pub fn size(&self) -> usize {
        self.base64.trim_end_matches('=').len() * 3 / 4
    }
}

impl std::fmt::Debug for Media {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} of {} bytes", self.mime_type, self.size())
    }
}

impl Block {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }

    /// A picture.
    pub fn image(mime_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::Image(Media::new(mime_type, bytes))
    }

    /// A sound.
    pub fn audio(mime_type: impl Into<String>, bytes: impl AsRef<[u8]>) -> Self {
        Self::Audio(Media::new(mime_type, bytes))
    }

    /// A document's text.
    pub fn text_resource(
        uri: impl Into<String>,
        mime_type: impl Into<String>,
        text: impl Into<String>,
    ) -> Self {
        Self::TextResource { uri: uri.into(), mime_type: mime_type.into(), text: text.into() }
    }

    /// A document's bytes.
    pub fn binary_resource(
        uri: impl Into<String>,
        mime_type: impl Into<String>,
        bytes: impl AsRef<[u8]>,
    ) -> Self {
        Self::BinaryResource { uri: uri.into(), media: Media::new(mime_type, bytes) }
    }

    /// The bytes, unless it is text.
    pub fn media(&self) -> Option<&Media> {
        match self {
            Self::Image(media) | Self::Audio(media) | Self::BinaryResource { media, .. } => Some(media),
            Self::Text { .. } | Self::TextResource { .. } | Self::ResourceLink(_) => None,
        }
    }

    /// A `ui://` resource is a page for the host to show, unless its audience says otherwise.
    pub(crate) fn is_for_model(&self, annotations: &Annotations) -> bool {
        if annotations.audience.is_empty() {
            !matches!(self, Self::TextResource { uri, .. } | Self::BinaryResource { uri, .. } if uri.starts_with("ui://"))
        } else {
            annotations.audience.contains(&Audience::Assistant)
        }
    }
}

impl Content {
    /// One block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Block::text(text).into()
    }

    /// Adds a block.
    #[must_use]
    pub fn and(self, block: Block) -> Self {
        self.and_annotated(block, Annotations::new())
    }

    /// Adds a block, and says who it is for or how much it matters.
    #[must_use]
    pub fn and_annotated(mut self, block: Block, annotations: Annotations) -> Self {
        self.blocks.push(block);
        self.annotations.push(annotations);
        self
    }

    /// Sets `key` in the result's `_meta`, which the host or the MCP client gets, and no model.
    #[must_use]
    pub fn meta(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.meta.insert(key.into(), value.into());
        self
    }

    /// The result's `_meta`.
    pub fn get_meta(&self) -> &Map<String, Value> {
        &self.meta
    }

    /// Sets the `structuredContent` that the host or the MCP client gets, with no envelope and no schema. No model
    /// API gets it, so say in a block what the model should know. [`Structured`](crate::Structured) has a typed value.
    #[must_use]
    pub fn structured(self, value: impl Into<Value>) -> Self {
        Self { structured: Some(value.into()), ..self }
    }

    /// The result's `structuredContent`.
    pub fn get_structured(&self) -> Option<&Value> {
        self.structured.as_ref()
    }

    /// The blocks, in order.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The blocks, each with its annotations.
    pub fn annotated(&self) -> impl Iterator<Item = (&Block, &Annotations)> {
        self.blocks.iter().zip(&self.annotations)
    }

    /// The blocks that a model gets: all but those for the person alone, and `ui://` resources.
    pub fn blocks_for_model(&self) -> impl Iterator<Item = &Block> {
        self.annotated()
            .filter(|(block, annotations)| block.is_for_model(annotations))
            .map(|(block, _)| block)
    }

    pub(crate) fn blocks_for_model_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let annotated = self.blocks.iter_mut().zip(&self.annotations);
        annotated.filter(|(block, annotations)| block.is_for_model(annotations)).map(|(block, _)| block)
    }

    pub(crate) fn prepend(&mut self, block: Block) {
        self.blocks.insert(0, block);
        self.annotations.insert(0, Annotations::new());
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Block) -> bool) {
        let mut blocks = self.blocks.iter();
        self.annotations.retain(|_| blocks.next().is_some_and(&keep));
        self.blocks.retain(keep);
    }

    /// The blocks and their annotations. A block that has none among them gets empty ones.
    pub(crate) fn from_parts(blocks: Vec<Block>, mut annotations: Vec<Annotations>) -> Self {
        annotations.resize_with(blocks.len(), Annotations::new);
        Self { blocks, annotations, ..Self::default() }
    }

    pub(crate) fn into_parts(self) -> (Vec<Block>, Vec<Annotations>) {
        (self.blocks, self.annotations)
    }
}

impl From<Block> for Content {
    fn from(block: Block) -> Self {
        Self::default().and(block)
    }
}

impl FromIterator<Block> for Content {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Self {
        blocks.into_iter().fold(Self::default(), Self::and)
    }
}
