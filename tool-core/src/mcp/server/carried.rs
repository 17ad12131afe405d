//! Carries results and lists past rmcp as text.
//!
//! A response has no extensions, and a session may replay it later. So its text travels inside it, as one string in
//! a stand-in. The transport [takes](take) that out, lets rmcp write the small message that is left, and
//! [fills](fill) the text in where the stand-ins are.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use memchr::memmem::Finder;
use rmcp::model::{ContentBlock, JsonObject, JsonRpcMessage, ServerJsonRpcMessage, ServerResult, Tool};
use serde::Serialize;
use serde_json::Value;

use super::hosted::Request;

/// Tells a stand-in from all else. It is random and never sent, so no client and no tool can imitate one.
static MARK: LazyLock<String> = LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(())));

/// Each stand-in as rmcp writes it once the text has been taken out.
static GAPS: LazyLock<[Gap; 3]> = LazyLock::new(|| {
    [
        Gap::new(&structured_stand_in(String::new()), Form::Json),
        Gap::new(&tools_stand_in(String::new()), Form::Json),
        Gap::new(&quoted_stand_in(), Form::Quoted),
    ]
});

struct Gap {
    finder: Finder<'static>,
    form: Form,
}

/// How the text is written into a gap.
enum Form {
    Json,
    Quoted,
}

impl Gap {
    fn new(stand_in: &impl Serialize, form: Form) -> Self {
        let written = serde_json::to_vec(stand_in).expect("a stand-in is JSON");
        Self { finder: Finder::new(&written).into_owned(), form }
    }
}

/// Stands for the structured content `json`.
pub(super) fn structured(json: String, request: &Request) -> Value {
    structured_stand_in(unless_set_aside(json, request))
}

/// Stands for a text block that repeats the result's [structured] content.
pub(super) fn same_as_text() -> ContentBlock {
    ContentBlock::text(quoted_stand_in())
}

/// Stands for the tools in `entries`, which are joined by commas. It must come first in its list.
pub(super) fn tools(entries: String, request: &Request) -> Tool {
    tools_stand_in(unless_set_aside(entries, request))
}

/// A bare string would not do: for an older client, rmcp turns all but an object into a text block.
fn structured_stand_in(json: String) -> Value {
    JsonObject::from_iter([(MARK.clone(), json.into())]).into()
}

fn quoted_stand_in() -> String {
    [&MARK, " quoted"].concat()
}

fn tools_stand_in(entries: String) -> Tool {
    Tool::new(MARK.as_str(), entries, Arc::default())
}

/// Over HTTP with no session, nothing of ours sees the response before rmcp writes it. So the text goes ahead.
#[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
fn unless_set_aside(text: String, request: &Request) -> String {
    #[cfg(feature = "mcp-http")]
    if let Some(aside) = super::extension::<super::http::Aside>(&request.extensions) {
        aside.put(text);
        return String::new();
    }
    text
}

/// `message` as JSON on one line, with the text that it carries.
pub(super) fn write(mut message: ServerJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    let text = take(&mut message);
    let mut written = Vec::with_capacity(512);
    serde_json::to_writer(&mut written, &message)?;
    Ok(text.and_then(|text| fill(&written, &text)).unwrap_or(written))
}

/// Takes the text out of `message`, if it carries any.
pub(super) fn take(message: &mut ServerJsonRpcMessage) -> Option<String> {
    let JsonRpcMessage::Response(response) = message else { return None };
    match &mut response.result {
        ServerResult::CallToolResult(called) => {
            match called.structured_content.as_mut()?.get_mut(MARK.as_str())? {
                Value::String(json) => Some(std::mem::take(json)),
                _ => None,
            }
        }
        ServerResult::ListToolsResult(listed) => {
            let stand_in = listed.tools.first_mut().filter(|tool| tool.name == *MARK)?;
            Some(stand_in.description.replace("".into())?.into_owned())
        }
        _ => None,
    }
}

/// `written`, which is one message or event, with `text` in place of its stand-ins. `None` if it has none.
pub(super) fn fill(written: &[u8], text: &str) -> Option<Vec<u8>> {
    let mut gaps: Vec<_> = GAPS.iter().filter_map(|gap| Some((gap.finder.find(written)?, gap))).collect();
    if gaps.is_empty() {
        return None;
    }
    gaps.sort_unstable_by_key(|(start, _)| *start);
    // With room for the usual share of escapes.
    let mut filled = Vec::with_capacity(written.len() + gaps.len() * (text.len() + text.len() / 4));
    let mut copied = 0;
    for (start, gap) in gaps {
        filled.extend_from_slice(&written[copied..start]);
        copied = start + gap.finder.needle().len();
        match gap.form {
            Form::Json => push_as_one_line(&mut filled, text),
            Form::Quoted => push_quoted(&mut filled, text),
        }
    }
    filled.extend_from_slice(&written[copied..]);
    Some(filled)
}

fn push_quoted(out: &mut Vec<u8>, text: &str) {
    let mut json = jiter::JsonWriter::new(out);
    json.write_str(text).expect("there is memory for the text");
    json.finish();
}

/// In JSON a line break is only white space, but it would end a line or an event.
fn push_as_one_line(out: &mut Vec<u8>, json: &str) {
    let start = out.len();
    out.extend_from_slice(json.as_bytes());
    for line_break in memchr::memchr2_iter(b'\n', b'\r', json.as_bytes()) {
        out[start + line_break] = b' ';
    }
}
