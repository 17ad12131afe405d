//! Step 3: both routers have moved, and the basket is in the session.

use std::sync::Mutex;

use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, prompt, prompt_handler, prompt_router};
use tool_core::mcp::Server;
use tool_core::{Content, Context, Registry, Session, agent_tool, toolset};

use super::Gift;

struct Shop;

#[derive(Default)]
struct Basket(Mutex<Vec<u32>>);

struct Gifts;

#[toolset(parts(basket))]
impl Gifts {
    /// Gives a gift's price.
    #[agent_tool(read_only)]
    async fn get_price(&self, #[arg(flatten)] gift: Gift) -> Content {
        Content::text(format!("{} cents", gift.id * 100))
    }
}

#[toolset(part = basket)]
impl Gifts {
    /// Puts a gift in the basket.
    #[agent_tool]
    async fn add_to_basket(&self, #[arg(flatten)] gift: Gift, #[context] session: &Session) -> Content {
        let basket = session.state::<Basket>();
        let mut basket = basket.0.lock().unwrap();
        basket.push(gift.id);
        Content::text(format!("{} in the basket", basket.len()))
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

#[prompt_handler]
impl ServerHandler for Shop {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_prompts().enable_resources().build())
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let session = request.extensions.get::<Context>().and_then(Context::session);
        let session = session.ok_or_else(|| ErrorData::invalid_request("a basket needs a session", None))?;
        let text = format!("{:?}", session.state::<Basket>().0.lock().unwrap());
        Ok(ReadResourceResult::new(vec![ResourceContents::text(text, read.uri)]).into())
    }
}

pub fn server() -> Server {
    Server::new(Registry::builder().toolset(Gifts).build().unwrap()).with(Shop)
}
