//! The shop's tools on rmcp's own macros. It takes the same arguments as `shop serve`.

use std::sync::Arc;

use axum::serve::ListenerExt;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::{Json, Parameters};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use tool_core_benches::process::run_server;
use tool_core_benches::workloads::catalog::shop_name;
use tool_core_benches::workloads::shop::{self, Category, Found, Line, Quote};

// These repeat the docs and limits, so that `tools/list` says as much as tool-core's does.
#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words from the product's name.
    #[schemars(length(min = 2, max = 200))]
    query: String,
    /// Where to look.
    category: Category,
    /// The highest price, in dollars.
    #[schemars(range(min = 0, max = 10000))]
    max_price: f64,
    /// How many to return.
    #[schemars(range(min = 1, max = 20))]
    limit: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    /// Who orders.
    #[schemars(length(min = 1, max = 64))]
    customer: String,
    /// What they order.
    #[schemars(length(min = 1, max = 100000))]
    lines: Vec<Line>,
}

/// The router is built once and shared. By default the macro would build it again for each request.
#[derive(Clone)]
struct Shop(Arc<ToolRouter<Self>>);

#[tool_router]
impl Shop {
    /// Finds products by name.
    #[tool(annotations(read_only_hint = true))]
    async fn search_products(&self, Parameters(search): Parameters<Search>) -> Json<Found> {
        Json(shop::search_products(search.query, search.category, search.max_price, search.limit).await)
    }

    /// Prices an order.
    #[tool(annotations(read_only_hint = true))]
    async fn quote_order(&self, Parameters(order): Parameters<Order>) -> Json<Quote> {
        Json(shop::quote_order(order.customer, order.lines).await)
    }
}

#[tool_handler(router = self.0)]
impl ServerHandler for Shop {}

fn main() -> anyhow::Result<()> {
    let mut router = Shop::tool_router();
    for n in 2..std::env::var("BENCH_TOOLS").map_or(Ok(2), |count| count.parse())? {
        let mut route = router.map[shop_name(n % 2).as_str()].clone();
        route.attr.name = shop_name(n).into();
        router.add_route(route);
    }
    run_server(serve(Shop(Arc::new(router))))
}

async fn serve(shop: Shop) -> anyhow::Result<()> {
    let has = |flag: &str| std::env::args().any(|argument| argument == flag);
    if !has("--http") {
        shop.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?;
        return Ok(());
    }
    // The settings of tool-core's server.
    let origins = ["localhost", "127.0.0.1", "[::1]"]
        .into_iter()
        .flat_map(|host| ["http", "https"].map(|scheme| format!("{scheme}://{host}:*")));
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins(origins)
        .with_json_response(true)
        .with_legacy_session_mode(!has("--stateless"));
    let sessions = Arc::<LocalSessionManager>::default();
    let service = StreamableHttpService::new(move || Ok(shop.clone()), sessions, config);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    eprintln!("Serving MCP at http://{}/mcp", listener.local_addr()?);
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    // Spawned, as tool-core's is.
    let serving = axum::serve(listener, axum::Router::new().route_service("/mcp", service)).into_future();
    Ok(tokio::spawn(serving).await??)
}
