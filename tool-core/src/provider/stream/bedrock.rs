//! Bedrock `ConverseStream`.

use std::collections::BTreeMap;

use data_encoding::BASE64;
use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::object_of;
use super::merge::{Object, merge};
use super::{
    Assembled, Assembler, Delta, Event, ProviderError, WrittenArguments, call_start, malformed, parse, show,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockStart {
    #[serde(default)]
    content_block_index: u64,
    start: Object,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BlockDelta {
    #[serde(default)]
    content_block_index: u64,
    delta: Piece,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece {
    text: Option<String>,
    tool_use: Option<InputPiece>,
    reasoning_content: Option<ReasoningPiece>,
    citation: Option<Value>,
    tool_result: Option<Value>,
    image: Option<Value>,
}

#[derive(Deserialize)]
struct InputPiece {
    #[serde(default)]
    input: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReasoningPiece {
    text: Option<String>,
    signature: Option<String>,
    redacted_content: Option<String>,
}

#[derive(Default)]
pub(super) struct Bedrock {
    blocks: BTreeMap<u64, Block>,
    call_count: usize,
    /// The fields of `messageStop` and of `metadata`, which close the stream in either order.
    stop: Option<Object>,
    metadata: Option<Object>,
}

/// All that came under one index. Text and reasoning have no start event that would say which to expect.
#[derive(Default)]
struct Block {
    reasoning: Option<String>,
    signature: Option<String>,
    redacted: Option<String>,
    text: Option<String>,
    citations: Vec<Value>,
    /// A `toolUse`, `toolResult` or `image`, under that key.
    started: Object,
    /// Its position among the calls, if it is one. A server's own tool is not.
    call: Option<usize>,
    input: String,
}

impl Assembler for Bedrock {
    fn take(&mut self, event: Event<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        match event.name {
            "contentBlockStart" => {
                let BlockStart { content_block_index, start } = parse(event.data)?;
                let block = self.blocks.entry(content_block_index).or_default();
                if !block.started.is_empty() {
                    return Err(malformed("a block starts twice"));
                }
                if let Some(used) = start.get("toolUse").filter(|used| used["type"] != "server_tool_use") {
                    deltas.push(call_start(self.call_count, &used["toolUseId"], &used["name"]));
                    block.call = Some(self.call_count);
                    self.call_count += 1;
                }
                block.started = start;
            }
            "contentBlockDelta" => {
                let BlockDelta { content_block_index, delta } = parse(event.data)?;
                self.blocks.entry(content_block_index).or_default().add(delta, deltas)?;
            }
            "messageStop" => self.stop = Some(parse(event.data)?),
            "metadata" => self.metadata = Some(parse(event.data)?),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Option<Assembled> {
        let mut response = self.stop?;
        response.extend(self.metadata?);
        let (mut content, mut arguments) = (Vec::new(), WrittenArguments::default());
        for block in self.blocks.into_values() {
            block.write(&mut content, &mut arguments);
        }
        let mut output = json!({"message": {"role": "assistant"}});
        output["message"]["content"] = content.into();
        response.insert("output".into(), output);
        Some(Assembled { response: response.into(), arguments })
    }
}

impl Block {
    fn add(&mut self, piece: Piece, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        if let Some(ReasoningPiece { text, signature, redacted_content }) = piece.reasoning_content {
            extend(&mut self.signature, signature.as_deref());
            extend(&mut self.redacted, redacted_content.as_deref());
            extend(&mut self.reasoning, text.as_deref());
            show(deltas, Delta::Reasoning { text: text.unwrap_or_default() });
        }
        if let Some(text) = piece.text {
            extend(&mut self.text, Some(&text));
            show(deltas, Delta::Text { text });
        }
        if let Some(InputPiece { input: text }) = piece.tool_use {
            if !self.started.contains_key("toolUse") {
                return Err(malformed("arguments belong to no call"));
            }
            self.input.push_str(&text);
            if let Some(index) = self.call {
                show(deltas, Delta::CallArguments { index, text });
            }
        }
        self.citations.extend(piece.citation);
        let result = piece.tool_result.map(|content| ("toolResult".into(), json!({"content": content})));
        let image = piece.image.map(|image| ("image".into(), image));
        if result.is_some() || image.is_some() {
            merge(&mut self.started, result.into_iter().chain(image).collect(), &["bytes"]);
        }
        Ok(())
    }

    fn write(mut self, content: &mut Vec<Value>, arguments: &mut WrittenArguments) {
        if self.reasoning.is_some() || self.signature.is_some() {
            let mut reasoning = json!({"text": self.reasoning.unwrap_or_default()});
            if let Some(signature) = self.signature {
                reasoning["signature"] = signature.into();
            }
            content.push(json!({"reasoningContent": {"reasoningText": reasoning}}));
        }
        if let Some(redacted) = self.redacted {
            content.push(json!({"reasoningContent": {"redactedContent": joined_base64(&redacted)}}));
        }
        if self.citations.is_empty() {
            content.extend(self.text.map(|text| Value::from_iter([("text", text)])));
        } else {
            let cited = Vec::from_iter(self.text.map(|text| json!({"text": text})));
            content.push(json!({"citationsContent": {"content": cited, "citations": self.citations}}));
        }
        if let Some(Value::Object(used)) = self.started.get_mut("toolUse") {
            let input = if self.call.is_some() { arguments.add(self.input) } else { object_of(&self.input) };
            used.insert("input".into(), input);
        }
        let image = self.started.get_mut("image");
        if let Some(Value::String(bytes)) = image.and_then(|image| image.pointer_mut("/source/bytes")) {
            *bytes = joined_base64(bytes);
        }
        if !self.started.is_empty() {
            content.push(self.started.into());
        }
    }
}

fn extend(whole: &mut Option<String>, piece: Option<&str>) {
    if let Some(piece) = piece {
        whole.get_or_insert_default().push_str(piece);
    }
}

/// Each piece is encoded by itself, which leaves padding inside their concatenation.
fn joined_base64(pieces: &str) -> String {
    BASE64.decode(pieces.as_bytes()).map_or_else(|_| pieces.to_owned(), |bytes| BASE64.encode(&bytes))
}
