//! What each provider demands of the order of a history. This shares no code with the crate's own reading of one.

use serde_json::Value;
use tool_core::json::items;
use tool_core::provider::Provider;

/// The ids at `pointer` in `message` itself and in each of its blocks.
fn ids<'a>(message: &'a Value, pointers: &[&str]) -> Vec<&'a Value> {
    let blocks = ["content", "parts"].into_iter().flat_map(|list| items(&message[list]));
    let places = blocks.chain([message]);
    places.filter_map(|place| pointers.iter().find_map(|pointer| place.pointer(pointer))).collect()
}

fn calls(message: &Value) -> Vec<&Value> {
    let mut calls = ids(message, &["/toolUse/toolUseId", "/functionCall/id"]);
    let uses = items(&message["content"]).iter().filter(|block| block["type"] == "tool_use");
    calls.extend(uses.chain(items(&message["tool_calls"])).map(|call| &call["id"]));
    calls.extend((message["type"] == "function_call").then(|| &message["call_id"]));
    calls
}

fn results(message: &Value) -> Vec<&Value> {
    let pointers = ["/tool_call_id", "/tool_use_id", "/toolResult/toolUseId", "/functionResponse/id"];
    let mut results = ids(message, &pointers);
    results.extend((message["type"] == "function_call_output").then(|| &message["call_id"]));
    results
}

/// Fails unless the user speaks first, ids are unique, each call's result comes straight after its turn, and a
/// reasoning item of Responses is followed by the model's output.
pub fn check(provider: Provider, history: &[Value]) -> Result<(), String> {
    let is_system = |message: &&Value| message["role"] == "system" || message["role"] == "developer";
    if history.iter().find(|message| !is_system(message)).is_some_and(|first| first["role"] != "user") {
        return Err("the user does not speak first".to_owned());
    }
    let is_item_by_item = matches!(provider, Provider::OpenAiChat | Provider::OpenAiResponses);
    let (mut seen, mut open) = (Vec::new(), Vec::new());
    for (position, message) in history.iter().enumerate() {
        let (calls, results) = (calls(message), results(message));
        for id in &results {
            let place =
                open.iter().position(|call| call == id).ok_or(format!("the result {id} has no call"))?;
            open.remove(place);
        }
        let goes_on = provider == Provider::OpenAiResponses && !calls.is_empty();
        if !(open.is_empty() || goes_on || (is_item_by_item && !results.is_empty())) {
            return Err(format!("{open:?} have no result at message {position}"));
        }
        if let Some(id) = calls.iter().find(|id| seen.contains(*id)) {
            return Err(format!("the id {id} comes twice"));
        }
        seen.extend(&calls);
        open.extend(calls);
        let is_output = |next: &Value| next["type"] == "function_call" || next["role"] == "assistant";
        if message["type"] == "reasoning" && !history.get(position + 1).is_some_and(is_output) {
            return Err(format!("nothing follows the reasoning at message {position}"));
        }
    }
    if open.is_empty() { Ok(()) } else { Err(format!("{open:?} have no result")) }
}
