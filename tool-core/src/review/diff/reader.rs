//! Asks whether a tool would take a call, without running the tool.

use std::cell::OnceCell;

use futures_util::FutureExt;
use serde_json::{Value, json};

use crate::schema::validator::{self, Validator};
use crate::schema::{self, Sampler, walk};
use crate::{Context, Definition, Registry, Returns, Timeout, Tool};

const STAND_IN: &str = "stand_in";

/// The readers of a tool before and after a change.
pub(super) struct Readers<'a> {
    pub(super) old: Reader<'a>,
    pub(super) new: Reader<'a>,
}

pub(super) struct Reader<'a> {
    tool: &'a Definition,
    registry: OnceCell<Option<Registry>>,
    validator: OnceCell<Option<Validator>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(tool: &'a Definition) -> Self {
        Self { tool, registry: OnceCell::new(), validator: OnceCell::new() }
    }

    /// Whether this crate reads the tool's calls, and so repairs them.
    pub(super) fn is_ours(&self) -> bool {
        self.tool.result_kind() != Returns::Foreign
    }

    /// Whether the call would reach the tool. Another program is taken to follow its schema.
    pub(super) fn takes(&self, call: &Value) -> bool {
        if let Some(registry) = self.registry.get_or_init(|| self.stand_in()) {
            // With no deadline and no guard, the call never waits, and needs no runtime.
            let outcome = registry.call(STAND_IN, &call.to_string(), &Context::new()).now_or_never();
            return outcome.is_some_and(|outcome| outcome.error().is_none());
        }
        let validator = self.validator.get_or_init(|| validator::compile(self.tool.parameters()).ok());
        validator.as_ref().is_some_and(|validator| validator.is_valid(call))
    }

    /// Whether only a Rust type's own parser checks `format`, as for an IP address.
    pub(super) fn parses(&self, format: &Value) -> bool {
        self.is_ours()
            && format.is_string()
            && !walk::any(self.tool.parameters(), |inner| inner["format"] == *format)
    }

    /// A registry with a tool that reads the same arguments and does nothing.
    fn stand_in(&self) -> Option<Registry> {
        if !self.is_ours() {
            return None;
        }
        let parameters = self.tool.exact_parameters().unwrap_or_else(|| self.tool.parameters().clone());
        let tool = Tool::dynamic(STAND_IN, "Does nothing.", parameters, |_, _| async { Ok(()) });
        let limits = self.tool.limits().unwrap_or_default();
        let builder = Registry::builder().timeout(Timeout::NONE).ignore_keys(limits.ignored_keys);
        builder.max_input(limits.max_input).max_depth(limits.max_depth).tool(tool).build().ok()
    }

    /// `root`, with one sure value in the place of each string that a type [`parses`](Self::parses).
    pub(super) fn sure_values(&self, root: &Value) -> Value {
        let mut root = root.clone();
        walk::rewrite(&mut root, &mut |inner| {
            if schema::has_type(inner, "string") && self.parses(&inner["format"]) {
                inner["enum"] = json!([Sampler::new(inner).samples(inner).first()]);
            }
        });
        root
    }
}
