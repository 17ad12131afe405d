//! An rmcp handler whose tools take their time.

use std::time::Duration;

use rmcp::model::ServerRequest;
use rmcp::{Peer, RoleServer, ServerHandler, tool, tool_handler, tool_router};

pub struct Slow;

#[tool_router]
impl Slow {
    /// Takes longer than the five seconds that rmcp waits at the end of input.
    #[tool]
    async fn nap(&self) -> String {
        tokio::time::sleep(Duration::from_secs(7)).await;
        "rested".to_owned()
    }

    /// Pings the client twice, and says how many answers came.
    #[tool]
    async fn ping_twice(&self, peer: Peer<RoleServer>) -> String {
        let mut answers = 0;
        for _ in 0..2 {
            answers +=
                u8::from(peer.send_request(ServerRequest::PingRequest(Default::default())).await.is_ok());
        }
        answers.to_string()
    }
}

#[tool_handler]
impl ServerHandler for Slow {}
