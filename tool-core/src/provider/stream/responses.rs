//! OpenAI Responses. Its last event holds the whole response, so most of the others are only shown.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::merge::Object;
use super::template::Template;
use super::{
    Assembled, Assembler, Delta, Event, ProviderError, WrittenArguments, call_start, failure, parse,
    reported, show,
};
use crate::json::items;

#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow, default, rename = "type")]
    kind: Cow<'a, str>,
    output_index: Option<u64>,
    item_id: Option<&'a RawValue>,
    item: Option<Value>,
    /// Not text in every kind of event.
    delta: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Responses {
    /// What has come of each call's arguments.
    arguments: Vec<String>,
    by_output_index: HashMap<u64, usize>,
    by_item_id: HashMap<String, usize>,
    by_call_id: HashMap<String, usize>,
    finished: Vec<Finished>,
    response: Option<Value>,
    template: Option<Template<Destination>>,
}

/// What a piece of text is a part of.
#[derive(Clone, Copy)]
enum Destination {
    Text,
    Reasoning,
    /// Those of the call at this position.
    Arguments(usize),
}

struct Finished {
    output_index: Option<u64>,
    item: Value,
}

impl Assembler for Responses {
    fn take(&mut self, event: Event<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        if let Some(template) = &self.template
            && let Some(piece) = template.piece_of(event.data)
        {
            self.add_piece(template.destination, piece, deltas);
            return Ok(());
        }
        self.template = None;
        let fields: Fields<'_> = parse(event.data)?;
        let kind = if fields.kind.is_empty() { event.name } else { &fields.kind };
        let text = |json: Option<&RawValue>| json.map_or(Ok(String::new()), |json| parse(json.get()));
        let kind = kind.strip_prefix("response.").unwrap_or(kind);
        let destination = match kind {
            "output_text.delta" | "refusal.delta" => Some(Destination::Text),
            "reasoning_text.delta" | "reasoning_summary_text.delta" => Some(Destination::Reasoning),
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                self.call_of(&fields).map(Destination::Arguments)
            }
            _ => None,
        };
        if let (Some(destination), Some(piece)) = (destination, fields.delta) {
            self.add_piece(destination, parse(piece.get())?, deltas);
            // A template sees only the data, so that must say what kind of event it is.
            self.template =
                (!fields.kind.is_empty()).then(|| Template::new(event.data, piece.get(), destination));
        }
        match kind {
            "function_call_arguments.done" => {
                if let Some(index) = self.call_of(&fields) {
                    self.complete_arguments(index, &text(fields.arguments)?, deltas);
                }
            }
            "output_item.added" => {
                if let Some(item) = fields.item.filter(is_call) {
                    self.start_call(fields.output_index, &item, deltas);
                }
            }
            "output_item.done" => {
                if let Some(item) = fields.item {
                    self.finish_item(fields.output_index, item, deltas);
                }
            }
            status @ ("completed" | "incomplete" | "failed") => {
                let mut response: Object = parse(fields.response.map_or("{}", RawValue::get))?;
                if status != "completed" || response.get("status").is_none_or(Value::is_null) {
                    response.insert("status".into(), status.into());
                }
                let response = Value::Object(response);
                if let Some(error) = ProviderError::reported_in(&response) {
                    return Err(error);
                }
                self.response = Some(response);
            }
            "error" => return Err(failure(event.data)),
            _ if fields.kind.is_empty() => return reported(event.data).map_or(Ok(()), Err),
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Option<Assembled> {
        let mut response = self.response?;
        if items(&response["output"]).is_empty() {
            self.finished.sort_by_key(|finished| finished.output_index);
            response["output"] = self.finished.into_iter().map(|finished| finished.item).collect();
        }
        // A call whose item lacks the arguments that were streamed must not run without them.
        for item in response["output"].as_array_mut()? {
            if item["type"] == "function_call"
                && (item["arguments"].is_null() || item["arguments"] == "")
                && let Some(&index) = item["call_id"].as_str().and_then(|id| self.by_call_id.get(id))
            {
                item["arguments"] = std::mem::take(&mut self.arguments[index]).into();
            }
        }
        Some(Assembled { response, arguments: WrittenArguments::default() })
    }
}

impl Responses {
    fn start_call(&mut self, output_index: Option<u64>, item: &Value, deltas: &mut Vec<Delta>) -> usize {
        let index = self.arguments.len();
        self.arguments.push(String::new());
        self.by_output_index.extend(output_index.map(|output_index| (output_index, index)));
        self.by_item_id.extend(item["id"].as_str().map(|id| (id.to_owned(), index)));
        self.by_call_id.extend(item["call_id"].as_str().map(|id| (id.to_owned(), index)));
        deltas.push(call_start(index, &item["call_id"], &item["name"]));
        index
    }

    /// The position of the call that an event is about.
    fn call_of(&self, fields: &Fields<'_>) -> Option<usize> {
        if let Some(output_index) = fields.output_index {
            return self.by_output_index.get(&output_index).copied();
        }
        // llama.cpp gives no index, and its `item_id` is the call's id.
        let id: String = serde_json::from_str(fields.item_id?.get()).ok()?;
        self.by_item_id.get(&id).or(self.by_call_id.get(&id)).copied()
    }

    fn add_piece(&mut self, destination: Destination, text: String, deltas: &mut Vec<Delta>) {
        match destination {
            Destination::Text => show(deltas, Delta::Text { text }),
            Destination::Reasoning => show(deltas, Delta::Reasoning { text }),
            Destination::Arguments(index) => {
                self.arguments[index].push_str(&text);
                show(deltas, Delta::CallArguments { index, text });
            }
        }
    }

    /// Shows what has not come of `whole`, as a server may send arguments only at their end.
    fn complete_arguments(&mut self, index: usize, whole: &str, deltas: &mut Vec<Delta>) {
        if let Some(rest) = whole.strip_prefix(&self.arguments[index]) {
            self.add_piece(Destination::Arguments(index), rest.to_owned(), deltas);
        }
    }

    fn finish_item(&mut self, output_index: Option<u64>, item: Value, deltas: &mut Vec<Delta>) {
        if is_call(&item) {
            let started = match output_index {
                Some(output_index) => self.by_output_index.get(&output_index),
                None => item["call_id"].as_str().and_then(|id| self.by_call_id.get(id)),
            };
            let index = started.copied().unwrap_or_else(|| self.start_call(output_index, &item, deltas));
            let whole = item["arguments"].as_str().or(item["input"].as_str());
            self.complete_arguments(index, whole.unwrap_or_default(), deltas);
        }
        self.finished.push(Finished { output_index, item });
    }
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call" || item["type"] == "custom_tool_call"
}
