//! Asks whether a tool would take a call, without running the tool.

use std::cell::OnceCell;

use futures_util::FutureExt;
use serde_json::{Value, json};

use super::{exact, keys};
use crate::json;
use crate::schema::validator::{self, Validator};
use crate::schema::{self, KEYS, Sampler, walk};
use crate::{Context, Definition, Registry, Returns, Timeout, Tool};

const STAND_IN: &str = "stand_in";
const WRAPPER: &str = "arguments";

/// The readers of a tool before and after a change.
pub(super) struct Readers<'a> {
    pub(super) old: Reader<'a>,
    pub(super) new: Reader<'a>,
}

pub(super) struct Reader<'a> {
    tool: &'a Definition,
    stand_in: OnceCell<Option<StandIn>>,
    validator: OnceCell<Option<Validator>>,
}

/// A registry with a tool that reads the same arguments and does nothing.
struct StandIn {
    registry: Registry,
    /// Whether it takes them under [`WRAPPER`]. A union is only repaired like a flattened enum below the root.
    is_wrapped: bool,
}

impl<'a> Reader<'a> {
    pub(super) fn new(tool: &'a Definition) -> Self {
        Self { tool, stand_in: OnceCell::new(), validator: OnceCell::new() }
    }

    /// Whether this crate reads the tool's calls, and so repairs them.
    pub(super) fn is_ours(&self) -> bool {
        self.tool.result_kind() != Returns::Foreign
    }

    /// Whether the call would reach the tool. Another program is taken to follow its schema.
    pub(super) fn takes(&self, call: &Value) -> bool {
        if let Some(StandIn { registry, is_wrapped }) = self.stand_in.get_or_init(|| self.stand_in()) {
            let call = if *is_wrapped { &json!({WRAPPER: call}) } else { call };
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

    fn stand_in(&self) -> Option<StandIn> {
        if !self.is_ours() {
            return None;
        }
        let mut parameters = exact::parameters(self.tool).unwrap_or_else(|| self.tool.parameters().clone());
        let mut limits = self.tool.limits().unwrap_or_default();
        let is_wrapped = exact::is_flattened_enum(&parameters);
        if is_wrapped {
            let definitions = json::take(&mut parameters, "$defs").unwrap_or(json!({}));
            parameters = json!({"properties": {WRAPPER: parameters}, "$defs": definitions});
            limits.max_input = limits.max_input.saturating_add(WRAPPER.len() + r#"{"":}"#.len());
            limits.max_depth = limits.max_depth.saturating_add(1);
        }
        let tool = Tool::dynamic(STAND_IN, "Does nothing.", parameters, |_, _| async { Ok(()) });
        let builder = Registry::builder().timeout(Timeout::NONE).ignore_keys(limits.ignored_keys);
        let registry =
            builder.max_input(limits.max_input).max_depth(limits.max_depth).tool(tool).build().ok()?;
        Some(StandIn { registry, is_wrapped })
    }

    /// `root`, with one sure value in the place of each string that a type [`parses`](Self::parses), and of each such key.
    pub(super) fn sure_values(&self, root: &Value) -> Value {
        let mut root = root.clone();
        walk::rewrite(&mut root, &mut |inner| {
            if schema::has_type(inner, "string") && self.parses(&inner["format"]) {
                inner["enum"] = json!([Sampler::new(inner).samples(inner).first()]);
            }
            if inner.get(KEYS).is_some() {
                inner["propertyNames"] =
                    keys::sample(inner).map_or(json!(false), |key| json!({"const": key}));
            }
        });
        root
    }
}
