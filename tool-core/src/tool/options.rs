//! The options of `#[agent_tool]`, as builder methods.

use std::fmt::Display;
use std::sync::Arc;

use serde_json::Value;

use super::handler::Decider;
use super::{Need, Tool};
use crate::{Confirm, Context, Options, RateLimit, Timeout};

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

    /// Says that the tool writes, but deletes and overwrites nothing.
    pub fn additive(mut self) -> Self {
        self.definition.options.additive = true;
        self.definition.additive_is_hint = false;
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

    /// Adds scopes. A caller needs them all.
    pub fn scopes(mut self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        add_new(&mut self.definition.options.scopes, scopes);
        self
    }

    /// Makes every call need approval. `{name}` in `question` stands for that argument.
    pub fn confirm(mut self, question: impl Into<String>) -> Self {
        self.definition.options.confirm = Some(question.into());
        self
    }

    /// Decides for each call, from its validated arguments, whether to allow it, ask about it or refuse it.
    /// An integer of over 64 bits, which a `Value` would round, comes as a string of its digits.
    pub fn confirm_with<F, Fut>(mut self, decide: F) -> Self
    where
        F: Fn(Value, Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Confirm> + Send + 'static,
    {
        self.definition.options.confirm_with = Some("(closure)".to_owned());
        self.handler.decider =
            Some(Decider::Given(Arc::new(move |arguments, context| Box::pin(decide(arguments, context)))));
        self
    }

    /// Limits the calls of all callers together, as in `"10/hour"`.
    pub fn rate_limit(mut self, limit: impl TryInto<RateLimit, Error: Display>) -> Self {
        self.definition.options.rate_limit = self.accept(limit);
        self
    }

    /// Limits the calls of each principal.
    pub fn caller_rate_limit(mut self, limit: impl TryInto<RateLimit, Error: Display>) -> Self {
        self.definition.options.caller_rate_limit = self.accept(limit);
        self
    }

    /// Makes the required string `argument` the idempotency key.
    pub fn idempotency_key(mut self, argument: impl Into<String>) -> Self {
        self.definition.options.idempotency_key = Some(argument.into());
        self
    }

    /// Sets how many further attempts follow a retryable failure.
    pub fn retries(mut self, retries: u32) -> Self {
        self.definition.options.retries = retries;
        self
    }

    /// Makes the agent loop stop once the tool succeeds.
    pub fn ends_turn(mut self) -> Self {
        self.definition.options.ends_turn = true;
        self
    }

    /// Marks a tool that searches the others. An agent lists those only once it has found them.
    pub fn finds_tools(mut self) -> Self {
        self.definition.options.finds_tools = true;
        self
    }

    /// Edits the options directly, which can also remove one: `.edit_options(|options| options.rate_limit = None)`.
    pub fn edit_options(mut self, edit: impl FnOnce(&mut Options)) -> Self {
        edit(&mut self.definition.options);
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

    /// Sets the icons that an MCP client shows, as in `json!([{"src": "https://example.com/cart.png"}])`.
    pub fn icons(mut self, icons: Value) -> Self {
        if icons.as_array().is_some_and(|icons| icons.iter().all(is_icon)) {
            self.definition.mcp.insert("icons".to_owned(), icons);
        } else {
            let problem = "its `icons` must be a list of objects, each with a `src`, and at most a `mimeType`, \
                           a list of `sizes` and a `theme` of \"light\" or \"dark\"";
            self.definition.problems.push(problem.to_owned());
        }
        self
    }

    /// Exempts the tool from these lint rules.
    pub fn allow(mut self, rules: impl IntoIterator<Item: Into<String>>) -> Self {
        add_new(&mut self.definition.options.allow, rules);
        self
    }

    /// Refuses a call whose context has no `T`, as a `#[context]` parameter does. With `T` as
    /// [`View`](crate::View), the registry puts the caller's view in the context.
    pub fn requires<T: std::any::Any>(mut self) -> Self {
        self.needs.push(Need::context::<T>("context"));
        self
    }

    /// Converts an option's value, or keeps the reason for `build()`.
    fn accept<T>(&mut self, value: impl TryInto<T, Error: Display>) -> Option<T> {
        value.try_into().map_err(|problem| self.definition.problems.push(problem.to_string())).ok()
    }
}

fn is_icon(icon: &Value) -> bool {
    let is_known = |(field, value): (&String, &Value)| match field.as_str() {
        "src" | "mimeType" => value.is_string(),
        "sizes" => value.as_array().is_some_and(|sizes| sizes.iter().all(Value::is_string)),
        "theme" => value == "light" || value == "dark",
        _ => false,
    };
    icon.as_object().is_some_and(|fields| fields.contains_key("src") && fields.iter().all(is_known))
}

fn add_new(list: &mut Vec<String>, items: impl IntoIterator<Item: Into<String>>) {
    for item in items.into_iter().map(Into::into) {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}
