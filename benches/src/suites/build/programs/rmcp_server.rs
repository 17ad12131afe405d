use rmcp::ServiceExt;

#[rmcp::tool_handler]
impl rmcp::ServerHandler for Bills {}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Bills.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
