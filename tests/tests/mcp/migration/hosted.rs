//! Step 1: the rmcp server as it was, inside a `Server`.

use std::sync::Mutex;

use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, prompt, prompt_handler, prompt_router, tool, tool_handler,
    tool_router,
};
use tool_core::Registry;
use tool_core::mcp::Server;

use super::Gift;

#[derive(Default)]
pub struct Shop {
    basket: Mutex<Vec<u32>>,
}

#[tool_router(router = catalog_router)]
impl Shop {
    /// Gives a gift's price.
    #[tool(annotations(read_only_hint = true))]
    async fn get_price(&self, Parameters(gift): Parameters<Gift>) -> String {
        format!("{} cents", gift.id * 100)
    }
}

#[tool_router(router = basket_router)]
impl Shop {
    /// Puts a gift in the basket.
    #[tool]
    async fn add_to_basket(&self, Parameters(gift): Parameters<Gift>) -> String {
        let mut basket = self.basket.lock().unwrap();
        basket.push(gift.id);
        format!("{} in the basket", basket.len())
    }
}

#[prompt_router]
impl Shop {
    /// Asks for a gift idea.
    #[prompt]
    async fn suggest_gift(&self) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(Role::User, "Suggest a gift.")]
    }
}

#[tool_handler(router = (Self::catalog_router() + Self::basket_router()))]
#[prompt_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder().enable_prompts().enable_resources().enable_tools().build(),
        )
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let text = format!("{:?}", self.basket.lock().unwrap());
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, read.uri)]).into())
    }
}

pub fn server() -> Server {
    Server::new(Registry::builder().build().unwrap()).with_each_session(Shop::default)
}
