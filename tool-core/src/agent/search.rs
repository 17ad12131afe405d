//! The tool that lets a model find other tools.

use std::ptr;
use std::sync::Arc;

use serde_json::{Value, json};

use super::guidance::summary;
use crate::json;
use crate::{Context, Definition, Outcome, Tool, ToolError, View};

/// Ranks tools for a query some other way, such as by embeddings.
///
/// ```
/// use tool_core::agent::{Ranker, search_tools_with};
/// use tool_core::{Definition, Registry, ToolError};
///
/// struct ByName;
///
/// impl Ranker for ByName {
///     async fn rank<'a>(&self, query: &str, tools: &[&'a Definition]) -> Result<Vec<&'a Definition>, ToolError> {
///         Ok(tools.iter().copied().filter(|tool| tool.name().contains(query)).collect())
///     }
/// }
///
/// let builder = Registry::builder().tool(search_tools_with(ByName));
/// ```
pub trait Ranker: Send + Sync + 'static {
    /// The matches among `tools`, best first.
    fn rank<'a>(
        &self,
        query: &str,
        tools: &[&'a Definition],
    ) -> impl Future<Output = Result<Vec<&'a Definition>, ToolError>> + Send;
}

impl View {
    /// The `k` best tools on offer by `ranker`, best first.
    pub async fn search_with(
        &self,
        ranker: &impl Ranker,
        query: &str,
        k: usize,
    ) -> Result<Vec<&Definition>, ToolError> {
        let mut ranked = ranker.rank(query, &self.definitions().collect::<Vec<_>>()).await?;
        ranked.truncate(k);
        Ok(ranked)
    }
}

/// A `search_tools` tool, which ranks the caller's view by words.
///
/// An [`Agent`](super::Agent) whose view has it lists no other tool until a search has found it.
///
/// ```
/// let builder = tool_core::Registry::builder().tool(tool_core::agent::search_tools());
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
        let view = searchable(&context).filter(|tool| !is_search(tool));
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

pub(super) fn is_search(tool: &Definition) -> bool {
    tool.options().finds_tools
}

/// The whole of an agent's view, and the part of it that one step lists.
struct Narrowing {
    whole: View,
    listed: View,
}

fn searchable(context: &Context) -> View {
    let view = context.get::<View>().expect("the dispatcher supplies the view");
    // A tool may pass its context on to another view, whose search must not reach the agent's tools.
    let is_ours = |narrowing: &&Narrowing| {
        narrowing.listed.definitions().map(ptr::from_ref).eq(view.definitions().map(ptr::from_ref))
    };
    let mut whole =
        context.get::<Narrowing>().filter(is_ours).map_or(view, |narrowing| &narrowing.whole).clone();
    whole.context = view.context.clone();
    whole
}

/// If `view` has the search tool: only that, control tools and the wanted ones, with all of `view` searchable.
pub(super) fn narrowed(view: View, is_wanted: impl Fn(&str) -> bool) -> View {
    if !view.definitions().any(is_search) {
        return view;
    }
    let mut listed =
        view.clone().filter(|tool| is_search(tool) || tool.options().ends_turn || is_wanted(tool.name()));
    listed.context = view.context.clone().with(Narrowing { whole: view, listed: listed.clone() });
    listed
}

/// The names that a successful search found.
pub(super) fn found(outcome: &Outcome) -> Vec<String> {
    json::items(&outcome.to_value()["result"])
        .iter()
        .filter_map(|tool| tool["name"].as_str())
        .map(str::to_owned)
        .collect()
}
