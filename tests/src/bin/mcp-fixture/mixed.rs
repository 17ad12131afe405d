//! An rmcp server with tools and a prompt of its own, which also serves a registry.

use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListPromptsResult, ListToolsResult, PaginatedRequestParams,
    Prompt, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_router};
use tool_core::mcp::Server;

type Request = RequestContext<RoleServer>;

#[derive(Clone)]
pub struct Mixed(pub Server);

#[tool_router]
impl Mixed {
    /// Is written with rmcp.
    #[tool]
    async fn own_tool(&self) -> String {
        "from rmcp".to_owned()
    }
}

impl ServerHandler for Mixed {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build(),
        )
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0.get_tool(name).or_else(|| Self::tool_router().get(name).cloned())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items([Self::tool_router().list_all(), self.0.tools(&request)].concat()))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        request: Request,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.0.has_tool(&call.name) {
            return self.0.call_tool(call, request).await;
        }
        Self::tool_router().call(ToolCallContext::new(self, call, request)).await
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<ListPromptsResult, ErrorData> {
        Ok(ListPromptsResult::with_all_items(vec![Prompt::new("own_prompt", Some("Greets."), None)]))
    }
}
