//! rmcp's results, blocks and errors, as ours.

use rmcp::model::{CallToolResult, ContentBlock, ErrorCode, ErrorData, MetaObject, ResourceContents, Role};
use serde::Deserialize;
use serde_json::Value;

use crate::{Annotations, Audience, Block, Content, IntoContent, Link, Media, ToolError, codes};

/// An `isError` result is an error. Structured content is kept, and a model gets it as a text block, unless one
/// repeats it already.
impl IntoContent for CallToolResult {
    fn into_content(self) -> Result<Content, ToolError> {
        let mut content = self.content.into_content()?;
        if let Some(structured) = self.structured_content {
            let is_repeat = |text| serde_json::from_str::<Value>(text).is_ok_and(|own| own == structured);
            // An error has it as its details.
            if self.is_error != Some(true) && !texts(&content).any(is_repeat) {
                content = content.and(Block::text(structured.to_string()));
            }
            content = content.structured(structured);
        }
        // Keys under this prefix speak of one exchange, such as which server answered, and not of the result.
        let meta = self.meta.unwrap_or_default().0.into_iter();
        let meta = meta.filter(|(key, _)| !key.starts_with("io.modelcontextprotocol/"));
        if self.is_error == Some(true) {
            return Err(meta.fold(reported(&content), |error, (key, value)| error.meta(key, value)));
        }
        Ok(meta.fold(content, |content, (key, value)| content.meta(key, value)))
    }
}

impl IntoContent for ContentBlock {
    fn into_content(self) -> Result<Content, ToolError> {
        vec![self].into_content()
    }
}

impl IntoContent for Vec<ContentBlock> {
    fn into_content(self) -> Result<Content, ToolError> {
        Ok(self.into_iter().fold(Content::default(), |content, mut block| {
            let annotations = take_annotations(&mut block);
            content.and_annotated(from_mcp(block), annotations)
        }))
    }
}

/// An internal error is masked. Any other is a `TOOL_ERROR` with its message, and its data as `details`.
impl From<ErrorData> for ToolError {
    fn from(error: ErrorData) -> Self {
        if error.code == ErrorCode::INTERNAL_ERROR {
            return Self::internal(error);
        }
        let shown = Self::new(codes::TOOL_ERROR, error.message);
        match error.data {
            Some(data) => shown.details(data),
            None => shown,
        }
    }
}

fn texts(content: &Content) -> impl Iterator<Item = &str> {
    content.blocks_for_model().filter_map(|block| match block {
        Block::Text { text } | Block::TextResource { text, .. } => Some(text.as_str()),
        _ => None,
    })
}

/// The text of an `isError` result is written for the model. One of our own keeps its code.
fn reported(content: &Content) -> ToolError {
    let text = texts(content).collect::<Vec<_>>().join("\n");
    let ours = serde_json::from_str::<Value>(&text)
        .ok()
        .and_then(|result| ToolError::deserialize(result.get("error")?).ok());
    if let Some(error) = ours {
        return error;
    }
    let error = ToolError::new(codes::TOOL_ERROR, as_message(content, "The tool failed."));
    match content.get_structured() {
        Some(structured) => error.details(structured),
        None => error,
    }
}

/// `content` as the message of an error. `if_silent` stands for its text if it has none.
pub(super) fn as_message(content: &Content, if_silent: &str) -> String {
    let mut text = texts(content).collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        text.push_str(if_silent);
    }
    // An error is text alone, so the model is told what else came with it.
    for block in content.blocks_for_model() {
        if let Block::ResourceLink(link) = block {
            text.push_str(&format!("\n{link}"));
        } else if let Some(media) = block.media() {
            text.push_str(&format!("\n[Left out: {media:?}]"));
        }
    }
    text
}

fn from_mcp(block: ContentBlock) -> Block {
    // A kind from a later version reaches the model as its JSON.
    let as_text = |other: serde_json::Value| Block::text(other.to_string());
    match block {
        ContentBlock::Text(block) => Block::text(block.text),
        ContentBlock::Image(block) => Block::Image(Media::from_base64(block.mime_type, block.data)),
        ContentBlock::Audio(block) => Block::Audio(Media::from_base64(block.mime_type, block.data)),
        ContentBlock::Resource(block) => match block.resource {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
                Block::text_resource(uri, mime_type.unwrap_or_else(|| "text/plain".to_owned()), text)
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => Block::BinaryResource {
                uri,
                media: Media::from_base64(
                    mime_type.unwrap_or_else(|| "application/octet-stream".to_owned()),
                    blob,
                ),
            },
            other => as_text(serde_json::json!(other)),
        },
        ContentBlock::ResourceLink(linked) => {
            let mut link = Link::new(linked.uri, linked.name);
            link.title = linked.title;
            link.description = linked.description;
            link.mime_type = linked.mime_type;
            link.size = linked.size;
            Block::ResourceLink(link)
        }
        other => as_text(serde_json::json!(other)),
    }
}

/// The fields that every kind of block has.
pub(super) struct Labels<'a> {
    pub(super) annotations: &'a mut Option<rmcp::model::Annotations>,
    pub(super) meta: &'a mut Option<MetaObject>,
}

pub(super) fn labels(block: &mut ContentBlock) -> Option<Labels<'_>> {
    let (annotations, meta) = match block {
        ContentBlock::Text(block) => (&mut block.annotations, &mut block.meta),
        ContentBlock::Image(block) => (&mut block.annotations, &mut block.meta),
        ContentBlock::Audio(block) => (&mut block.annotations, &mut block.meta),
        ContentBlock::Resource(block) => (&mut block.annotations, &mut block.meta),
        ContentBlock::ResourceLink(block) => (&mut block.annotations, &mut block.meta),
        _ => return None,
    };
    Some(Labels { annotations, meta })
}

fn take_annotations(block: &mut ContentBlock) -> Annotations {
    let mut own = Annotations::new();
    let Some(labels) = labels(block) else { return own };
    own.meta = labels.meta.take().unwrap_or_default().0;
    if let Some(given) = labels.annotations.take() {
        own = own.audience(given.audience.into_iter().flatten().map(|role| match role {
            Role::User => Audience::User,
            Role::Assistant => Audience::Assistant,
        }));
        // Through its text, an `f32` of 0.1 stays 0.1.
        if let Some(priority) = given.priority.and_then(|priority| priority.to_string().parse().ok()) {
            own = own.priority(priority);
        }
        own.last_modified = given.last_modified;
    }
    if let ContentBlock::Resource(embedded) = block
        && let ResourceContents::TextResourceContents { meta, .. }
        | ResourceContents::BlobResourceContents { meta, .. } = &mut embedded.resource
    {
        own.resource_meta = meta.take().unwrap_or_default().0;
    }
    if let ContentBlock::ResourceLink(linked) = block {
        own.icons = linked.icons.iter().flatten().map(|icon| serde_json::json!(icon)).collect();
    }
    own
}
