//! Results that are not JSON: text, images, audio and resources.

use data_encoding::BASE64;
use serde::{Deserialize, Serialize};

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
pub struct Content(pub(crate) Vec<Block>);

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
            Self::Text { .. } | Self::TextResource { .. } => None,
        }
    }

    pub(crate) fn text_mut(&mut self) -> Option<&mut String> {
        if let Self::Text { text } | Self::TextResource { text, .. } = self { Some(text) } else { None }
    }
}

impl Content {
    /// One block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Block::text(text).into()
    }

    /// Adds a block.
    #[must_use]
    pub fn and(mut self, block: Block) -> Self {
        self.0.push(block);
        self
    }

    /// The blocks, in order.
    pub fn blocks(&self) -> &[Block] {
        &self.0
    }
}

impl From<Block> for Content {
    fn from(block: Block) -> Self {
        Self(vec![block])
    }
}

impl FromIterator<Block> for Content {
    fn from_iter<I: IntoIterator<Item = Block>>(blocks: I) -> Self {
        Self(blocks.into_iter().collect())
    }
}
