//! The options of `#[agent_tool]`, as builder methods.

use std::fmt::Display;

use serde_json::Value;

use super::{Timeout, Tool};

impl Tool {
    /// Renames the tool.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.definition.name = name.into();
        self
    }

    /// Replaces the description.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.definition.description = description.into();
        self
    }

    /// Adds a name for people.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.definition.options.title = Some(title.into());
        self
    }

    /// Says that the tool changes nothing.
    pub fn read_only(mut self) -> Self {
        self.definition.options.read_only = true;
        self
    }

    /// Says that repeating a call changes nothing more.
    pub fn idempotent(mut self) -> Self {
        self.definition.options.idempotent = true;
        self
    }

    /// Says that the tool deletes or overwrites something.
    pub fn destructive(mut self) -> Self {
        self.definition.options.destructive = true;
        self
    }

    /// Says that the tool touches nothing outside the application.
    pub fn closed_world(mut self) -> Self {
        self.definition.options.closed_world = true;
        self
    }

    /// Adds labels for views.
    pub fn tags(mut self, tags: impl IntoIterator<Item: Into<String>>) -> Self {
        add_new(&mut self.definition.options.tags, tags);
        self
    }

    /// Sets the deadline of one attempt: a `Duration`, or text such as `"5s"` or `"none"`.
    pub fn timeout(mut self, timeout: impl TryInto<Timeout, Error: Display>) -> Self {
        self.definition.options.timeout = self.accept(timeout);
        self
    }

    /// Sets the output limit, in bytes.
    pub fn max_output(mut self, bytes: usize) -> Self {
        self.definition.options.max_output = Some(bytes);
        self
    }

    /// Sets MCP's `_meta`, a JSON object.
    pub fn meta(mut self, meta: Value) -> Self {
        self.definition.options.meta = Some(meta);
        self
    }

    /// Exempts the tool from these lint rules.
    pub fn allow(mut self, rules: impl IntoIterator<Item: Into<String>>) -> Self {
        add_new(&mut self.definition.options.allow, rules);
        self
    }

    /// Converts an option's value, or keeps the reason for `build()`.
    fn accept<T>(&mut self, value: impl TryInto<T, Error: Display>) -> Option<T> {
        value.try_into().map_err(|problem| self.problems.push(problem.to_string())).ok()
    }
}

fn add_new(list: &mut Vec<String>, items: impl IntoIterator<Item: Into<String>>) {
    for item in items.into_iter().map(Into::into) {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
