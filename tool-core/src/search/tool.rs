//! The tool that lets a model find other tools.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Ranker, summary};
use crate::{Context, Definition, Tool, ToolError, View};

/// A `search_tools` tool, which ranks the caller's view by words.
///
/// An agent whose view has it lists no other tool until a search has found it.
///
/// ```
/// let builder = tool_core::Registry::builder().tool(tool_core::search::search_tools());
/// ```
pub fn search_tools() -> Tool {
    tool(|view, query, k| async move { Ok(matches(view.search(&query, k))) })
}

/// As [`search_tools`], with your own ranker.
pub fn search_tools_with(ranker: impl Ranker) -> Tool {
    let ranker = Arc::new(ranker);
    tool(move |view, query, k| {
        let ranker = Arc::clone(&ranker);
        async move { view.search_with(&*ranker, &query, k).await.map(matches) }
    })
}

fn tool<Fut>(search: impl Fn(View, String, usize) -> Fut + Send + Sync + 'static) -> Tool
where
    Fut: Future<Output = Result<Value, ToolError>> + Send + 'static,
{
    let parameters = json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "minLength": 1, "maxLength": 1000, "description": "What you need to do, in a few words."},
            "limit": {"type": "integer", "minimum": 1, "maximum": 20, "default": 5, "description": "How many tools to find."},
        },
        "required": ["query"],
        "additionalProperties": false,
    });
    let description =
        "Finds more tools for a task. The tools that it finds can be called from your next turn on.";
    let handler = move |arguments: Value, context: Context| {
        let view = context.get::<View>().expect("the dispatcher supplies the view");
        let view = view.searchable().filter(|tool| !tool.options().finds_tools);
        search(
            view,
            arguments["query"].as_str().unwrap_or_default().to_owned(),
            // `2.0` is a valid integer too.
            arguments["limit"].as_f64().unwrap_or(5.0) as usize,
        )
    };
    Tool::dynamic("search_tools", description, parameters, handler)
        .requires::<View>()
        .read_only()
        .closed_world()
        .finds_tools()
}

fn matches(tools: Vec<&Definition>) -> Value {
    tools.into_iter().map(|tool| json!({"name": tool.name(), "description": summary(tool)})).collect()
}
