//! Ways to rank tools for a query.

use super::Index;
use crate::{Definition, ToolError, View};

/// Ranks tools for a query, such as by [words](WordRanker) or by [embeddings](super::Semantic).
///
/// ```
/// use tool_core::search::{Ranker, search_tools_with};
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

/// The ranking of [`View::search`], for a [`Ranker`] of your own to build on or fall back to.
///
/// It indexes the tools that it is given for each query. `View::search` keeps one index for the registry.
///
/// ```
/// # use tool_core::{Context, Registry, agent_tool, tools};
/// use tool_core::search::WordRanker;
///
/// /// Gives the forecast for a city.
/// #[agent_tool(read_only)]
/// async fn get_weather() {}
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let view = Registry::builder().tools(tools![get_weather]).build()?.view(&Context::new());
/// assert_eq!(view.search_with(&WordRanker, "will it rain?", 5).await?[0].name(), "get_weather");
/// # Ok(()) }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct WordRanker;

impl Ranker for WordRanker {
    async fn rank<'a>(
        &self,
        query: &str,
        tools: &[&'a Definition],
    ) -> Result<Vec<&'a Definition>, ToolError> {
        let positions = Index::new(tools.iter().copied()).search(query, tools.len(), |_| true);
        Ok(positions.into_iter().map(|position| tools[position]).collect())
    }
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
