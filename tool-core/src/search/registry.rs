//! Finding tools by what they do.

use super::Index;
use crate::{Definition, Registry, View};

impl Registry {
    /// The `k` tools that best match `query`, best first, whatever their scopes. For a model, use
    /// [`View::search`].
    ///
    /// The query is a question, some keywords or a tool's name. It is compared with names, titles, tags,
    /// descriptions and parameters. Tools that match nothing are left out, and ties keep the registry's order.
    /// The first search builds the index.
    ///
    /// ```
    /// # use tool_core::{Registry, agent_tool, tools};
    /// /// Gives the forecast for a city.
    /// #[agent_tool(read_only)]
    /// async fn get_weather() {}
    ///
    /// /// Recommends movies.
    /// #[agent_tool(read_only)]
    /// async fn suggest_movies() {}
    ///
    /// let registry = Registry::builder().tools(tools![get_weather, suggest_movies]).build()?;
    /// assert_eq!(registry.search("any chance it'll rain?", 5)[0].name(), "get_weather");
    /// assert!(registry.search("xylophone", 5).is_empty());
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    pub fn search(&self, query: &str, k: usize) -> Vec<&Definition> {
        self.search_among(query, k, |_| true)
    }

    fn search_among(&self, query: &str, k: usize, keep: impl Fn(&Definition) -> bool) -> Vec<&Definition> {
        let tools: Vec<&Definition> = self.iter().collect();
        let index = self.cached(|| Index::new(self.iter()));
        index.search(query, k, |at| keep(tools[at])).into_iter().map(|at| tools[at]).collect()
    }
}

impl View {
    /// As [`Registry::search`], among the tools on offer. The others take up none of the `k` places.
    ///
    /// ```
    /// # use tool_core::{Context, Effect, Registry, agent_tool, tools};
    /// # /// Reads a note.
    /// # #[agent_tool(read_only)] async fn read_note() {}
    /// # /// Writes a note.
    /// # #[agent_tool] async fn write_note() {}
    /// let registry = Registry::builder().tools(tools![read_note, write_note]).build()?;
    /// let view = registry.view(&Context::new()).effects([Effect::ReadOnly]);
    /// assert_eq!(view.search("write a note", 1)[0].name(), "read_note");
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    pub fn search(&self, query: &str, k: usize) -> Vec<&Definition> {
        self.registry().search_among(query, k, |tool| self.offers(tool.name()))
    }
}
