use tool_core::{Context, Registry, mcp::Import};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut words = std::env::args().skip(1);
    let mut server = std::process::Command::new(words.next().ok_or("usage: client COMMAND [ARGUMENT]...")?);
    server.args(words);

    let imported = Import::command("shop", server).connect().await?;
    let registry = Registry::builder().tools(imported.tools).build()?;
    for tool in registry.definitions() {
        println!("{}: {}", tool.name(), tool.description());
    }
    println!("{}", registry.call("shop_find_gifts", r#"{"budget": 10}"#, &Context::new()).await.json());
    imported.connection.close().await;
    Ok(())
}
