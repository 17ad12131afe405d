//! Refuses a call whose arguments lost digits when rmcp parsed them.

use rmcp::model::CallToolRequestParams;
use serde_json::Value;

use crate::{Outcome, ToolCall, View, schema};

/// The refusal of `call`, if its arguments hold what may have been an integer of over 64 bits. The float that is
/// left of it would be repaired to another integer.
pub(super) async fn refusal(view: &View, call: &CallToolRequestParams) -> Option<Outcome> {
    let tool = view.registry().definition(&call.name).filter(|tool| view.offers(tool.name()))?;
    let arguments = Value::Object(call.arguments.clone()?);
    if !schema::has_rounded_integer(&arguments, tool.parameters()) {
        return None;
    }
    let mut rounded = ToolCall::new(tool.name(), arguments.to_string());
    (rounded.rounded, rounded.incomplete) = (true, true);
    Some(view.run(&rounded).await)
}
