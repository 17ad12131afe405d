//! Our content blocks, as MCP's.

use rmcp::model::{ContentBlock, Icon, MetaObject, Resource, ResourceContents, Role};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Annotations, Audience, Block};

pub(super) fn to_mcp(block: &Block, annotations: &Annotations) -> ContentBlock {
    let resource = |mut contents: ResourceContents| {
        if let ResourceContents::TextResourceContents { meta, .. }
        | ResourceContents::BlobResourceContents { meta, .. } = &mut contents
        {
            *meta = meta_object(&annotations.resource_meta);
        }
        ContentBlock::resource(contents)
    };
    let mut converted = match block.clone() {
        Block::Text { text } => ContentBlock::text(text),
        Block::Image(media) => ContentBlock::image(media.base64, media.mime_type),
        Block::Audio(media) => ContentBlock::audio(media.base64, media.mime_type),
        Block::TextResource { uri, mime_type, text } => {
            resource(ResourceContents::text(text, uri).with_mime_type(mime_type))
        }
        Block::BinaryResource { uri, media } => {
            resource(ResourceContents::blob(media.base64, uri).with_mime_type(media.mime_type))
        }
        Block::ResourceLink(link) => {
            let mut linked = Resource::new(link.uri, link.name);
            linked.title = link.title;
            linked.description = link.description;
            linked.mime_type = link.mime_type;
            linked.size = link.size;
            let icons = annotations.icons.iter().filter_map(|icon| Icon::deserialize(icon).ok());
            linked.icons = Some(icons.collect::<Vec<_>>()).filter(|icons| !icons.is_empty());
            ContentBlock::ResourceLink(linked)
        }
    };
    if let Some(labels) = crate::mcp::results::labels(&mut converted) {
        *labels.annotations = to_mcp_annotations(annotations);
        *labels.meta = meta_object(&annotations.meta);
    }
    converted
}

fn to_mcp_annotations(own: &Annotations) -> Option<rmcp::model::Annotations> {
    let role = |audience: &Audience| match audience {
        Audience::User => Role::User,
        Audience::Assistant => Role::Assistant,
    };
    let mut converted = rmcp::model::Annotations::default();
    converted.audience = (!own.audience.is_empty()).then(|| own.audience.iter().map(role).collect());
    converted.priority = own.priority.as_ref().and_then(|priority| Some(priority.as_f64()? as f32));
    converted.last_modified = own.last_modified.clone();
    (converted != rmcp::model::Annotations::default()).then_some(converted)
}

pub(super) fn meta_object(meta: &Map<String, Value>) -> Option<MetaObject> {
    (!meta.is_empty()).then(|| MetaObject(meta.clone()))
}
