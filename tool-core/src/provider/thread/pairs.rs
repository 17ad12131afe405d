//! Gives each call in a history one result straight after it, and each result its call.

use std::collections::VecDeque;

use foldhash::HashSet;
use serde_json::Value;

use crate::provider::Provider;
use crate::provider::wire::{Layout, document_name, list_mut};
use crate::{Outcome, ToolCall, ToolError};

/// Reads messages in order, and writes them in pairs.
pub(super) struct Pairs<'a> {
    provider: Provider,
    layout: &'static Layout,
    /// The ids that no further call may have.
    ids: &'a mut HashSet<String>,
    rules: Rules,
    paired: Vec<Value>,
    /// The calls of the last turn that have no result yet.
    open: VecDeque<Open>,
    /// Where the last turn's results start in `paired`.
    results_at: Option<usize>,
    /// Messages that came between a call and its result.
    held: Vec<Value>,
    /// The calls for which the host has announced further results.
    running: HashSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// Whether an id may not come again even in a later turn.
    pub(super) ids_are_global: bool,
    /// Whether a result's call may be stored on the server.
    pub(super) has_server_state: bool,
}

struct Open {
    /// What its result has, before any change of id.
    key: String,
    call: ToolCall,
}

impl<'a> Pairs<'a> {
    pub(super) fn new(provider: Provider, ids: &'a mut HashSet<String>, rules: Rules) -> Self {
        Self {
            provider,
            layout: provider.wire().layout(),
            ids,
            rules,
            paired: Vec::new(),
            open: VecDeque::new(),
            results_at: None,
            held: Vec::new(),
            running: HashSet::default(),
        }
    }

    pub(super) fn pair(mut self, messages: Vec<Value>) -> Vec<Value> {
        for message in messages {
            if self.layout.is_from_model(&message) {
                self.add_from_model(message);
            } else if self.layout.results.any(&message) {
                self.add_results(message);
            } else if self.open.is_empty() || message["role"].is_null() && message["type"].is_string() {
                self.paired.push(message);
            } else {
                self.held.push(message);
            }
        }
        self.close_turn();
        self.paired
    }

    fn add_from_model(&mut self, mut message: Value) {
        // On Responses, one turn is several items.
        let goes_on = self.layout.calls.list.is_none() && self.results_at.is_none() && self.held.is_empty();
        if !goes_on {
            self.close_turn();
        }
        for call in self.layout.calls.all_mut(&mut message) {
            self.layout.mend_function(call);
            let key = self.layout.calls.key(call).to_owned();
            self.layout.mend_id(call, self.ids, &key);
            self.open.push_back(Open { key, call: self.layout.read_call(call).call });
        }
        self.paired.push(message);
    }

    fn add_results(&mut self, mut message: Value) {
        let results = &self.layout.results;
        let is_left = results.retain(&mut message, |result| {
            let key = results.key(result).to_owned();
            if result["status"] == "running" {
                self.running.insert(key.clone());
            }
            let position = self.open.iter().position(|open| open.key == key);
            let Some(Open { call, .. }) = position.and_then(|position| self.open.remove(position)) else {
                return self.rules.has_server_state || self.running.contains(&key);
            };
            if let Some(id) = call.id.filter(|id| *id != key) {
                results.set_id(result, &id);
                rename_documents(result, &id);
            }
            true
        });
        if !is_left {
            return;
        }
        if results.any(&message) {
            self.results_at.get_or_insert(self.paired.len());
            self.paired.push(message);
        } else {
            self.held.push(message);
        }
        if self.open.is_empty() {
            self.paired.append(&mut self.held);
        }
    }

    /// Tells the model of each open call that its result is lost.
    fn close_turn(&mut self) {
        if !self.open.is_empty() {
            let unknown =
                Outcome::from(ToolError::outcome_unknown("The result is no longer in the conversation"));
            let mut missing = self.provider.results_of(self.open.iter().map(|open| (&open.call, &unknown)));
            let given = self.layout.results.list.zip(self.results_at);
            match given.and_then(|(list, at)| {
                list_mut(&mut self.paired[at], list).zip(list_mut(&mut missing[0], list))
            }) {
                Some((blocks, missing)) => {
                    let end = blocks.iter().take_while(|block| (self.layout.results.is_one)(block)).count();
                    blocks.splice(end..end, std::mem::take(missing));
                }
                None => self.paired.append(&mut missing),
            }
        }
        self.open.clear();
        self.results_at = None;
        self.paired.append(&mut self.held);
        if !self.rules.ids_are_global {
            self.ids.clear();
        }
    }
}

/// On Bedrock, the names of documents come from their call's id, and must differ as the ids do.
fn rename_documents(result: &mut Value, id: &str) {
    let Some(Value::Array(blocks)) = result.pointer_mut("/toolResult/content") else { return };
    for (number, name) in
        blocks.iter_mut().filter_map(|block| block.pointer_mut("/document/name")).enumerate()
    {
        *name = document_name(id, number).into();
    }
}
