//! All of a server's tools, for a review.

use rmcp::model::{PaginatedRequestParams, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use rmcp::{ErrorData, ServerHandler};

use super::Server;
use crate::Definition;

impl Server {
    /// The registry's definitions, and then those of the [hosted handler's](Self::with) tools. So a diff shows only
    /// true changes at each step of a move from rmcp. It fails if the handler cannot list its tools.
    ///
    /// ```
    /// use tool_core::{Registry, mcp::Server};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// assert!(Server::new(Registry::builder().build()?).definitions().await?.is_empty());
    /// # Ok(()) }
    /// ```
    pub async fn definitions(&self) -> Result<Vec<Definition>, ErrorData> {
        // A handler only answers a request that has a peer, so one is made that nobody speaks through.
        let (_client, transport) = tokio::io::duplex(1);
        let running = serve_directly(self.clone(), transport, None);
        let (mut definitions, mut cursor) = (self.registry().definitions(), None);
        loop {
            let page = PaginatedRequestParams::default().with_cursor(cursor);
            let request = RequestContext::new(RequestId::Number(0), running.peer().clone());
            let listed = self.list_tools(Some(page), request).await?;
            let hosted = listed.tools.iter().filter(|tool| !self.has_tool(&tool.name));
            definitions.extend(hosted.map(|tool| Definition::from_mcp(&serde_json::json!(tool))));
            cursor = listed.next_cursor;
            if cursor.is_none() {
                return Ok(definitions);
            }
        }
    }
}
