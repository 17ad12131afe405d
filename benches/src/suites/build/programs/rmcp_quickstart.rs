use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{CallToolRequestParams, CallToolResponse, RequestId};
use rmcp::service::{RequestContext, serve_directly};

impl rmcp::ServerHandler for Bills {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let router = Bills::tool_router();
    for tool in router.list_all() {
        println!("{}", serde_json::to_string_pretty(&tool)?);
    }
    // A call needs a peer, which only a running service has.
    let (transport, _client) = tokio::io::duplex(64);
    let service = serve_directly(Bills, transport, None);
    for arguments in [r#"{"cents": 9000, "people": 4}"#, r#"{"cents": 9000}"#] {
        let call = CallToolRequestParams::new("split_bill").with_arguments(serde_json::from_str(arguments)?);
        let request = RequestContext::new(RequestId::Number(1), service.peer().clone());
        match router.call(ToolCallContext::new(&Bills, call, request)).await {
            Ok(CallToolResponse::Complete(result)) => println!("{}", serde_json::to_string(&result)?),
            Ok(_) => println!("no result"),
            Err(error) => println!("{error}"),
        }
    }
    Ok(())
}
