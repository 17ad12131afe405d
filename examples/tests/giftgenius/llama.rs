//! The shop's tools on a real llama.cpp.

#[path = "../../../tests/interop/llama/server.rs"]
mod server;

use giftgenius::Database;
use tool_core::Context;

#[tokio::test]
#[ignore = "needs llama.cpp"]
async fn llama_builds_a_grammar_from_the_shops_tools() {
    let registry = giftgenius::builder(Database::open(":memory:").unwrap()).build().unwrap();
    let view = registry.view(&Context::new().scopes(["orders:write"]));
    assert_eq!(view.definitions().count(), giftgenius::tools().definitions().len());
    server::Llama::start().assert_grammars_build(&view).await;
}
