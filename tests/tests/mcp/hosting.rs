//! An rmcp handler beside the registry, and tools that change.

#![allow(deprecated, reason = "the older versions have logging and `resources/subscribe`")]

use std::sync::atomic::{AtomicU32, Ordering};

use rmcp::model::*;
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, prompt, prompt_handler, prompt_router, tool, tool_handler,
    tool_router,
};
use serde_json::json;
use tool_core::mcp::Server;
use tool_core::{Registry, Tool, agent_tool, tools};

use crate::client::{Client, NEWEST, OLDER};
use crate::sdk::{call, from_json, tool_names, ways};
use crate::servers::{server, soon, start};

type Request = RequestContext<RoleServer>;

const NOTES: &str = "test://notes";

#[derive(Default)]
struct Library {
    visits: AtomicU32,
}

#[tool_router]
impl Library {
    /// Counts its own calls.
    #[tool]
    async fn visit(&self) -> String {
        (self.visits.fetch_add(1, Ordering::Relaxed) + 1).to_string()
    }

    /// Has moved to the registry.
    #[tool]
    async fn purge(&self) -> String {
        "unguarded".to_owned()
    }
}

#[prompt_router]
impl Library {
    /// Greets.
    #[prompt]
    async fn greet(&self) -> Vec<PromptMessage> {
        vec![PromptMessage::new_text(Role::User, "Hello")]
    }
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for Library {
    fn get_info(&self) -> ServerConfig {
        let offered = json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}, "completions": {}, "logging": {}});
        ServerConfig::new(from_json(offered))
            .with_server_info(Implementation::new("library", "2.0.0"))
            .with_instructions("Whisper.")
    }

    async fn read_resource(
        &self,
        read: ReadResourceRequestParams,
        _: Request,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Ok(ReadResourceResult::new(vec![ResourceContents::text("Buy milk", read.uri)]).into())
    }

    async fn complete(&self, params: CompleteRequestParams, _: Request) -> Result<CompleteResult, ErrorData> {
        Ok(from_json(json!({"completion": {"values": [params.argument.value + "is"]}})))
    }

    async fn set_level(&self, params: SetLevelRequestParams, request: Request) -> Result<(), ErrorData> {
        let message = from_json(json!({"level": params.level, "data": "set"}));
        request.peer.notify_logging_message(message).await.unwrap();
        Ok(())
    }

    async fn subscribe(&self, params: SubscribeRequestParams, request: Request) -> Result<(), ErrorData> {
        request
            .peer
            .notify_resource_updated(ResourceUpdatedNotificationParam::new(params.uri))
            .await
            .unwrap();
        Ok(())
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().resource_subscriptions([NOTES]).build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        drop(subscription.sink().notify_resource_updated(NOTES).await);
        subscription.cancelled().await;
        Ok(())
    }
}

/// Counts the books.
#[agent_tool(read_only)]
async fn count_books() -> u32 {
    7
}

/// Throws every book away.
#[agent_tool(destructive, scopes("admin"))]
async fn purge() {}

fn library() -> Server {
    Server::new(Registry::builder().tools(tools![count_books, purge]).build().unwrap())
}

#[tokio::test]
async fn a_handler_keeps_all_that_it_offers() {
    let server = library().instructions("Be brief.").with(Library::default());
    for way in ways() {
        let [client] = way.connect(&server).await;
        let info = json!(*client.peer_info().unwrap());
        assert_eq!(info["serverInfo"], json!({"name": "library", "version": "2.0.0"}));
        assert_eq!(info["instructions"], "Whisper.\n\nBe brief.");
        assert_eq!(info["capabilities"]["tools"], json!({"listChanged": true}));
        assert_eq!(info["capabilities"]["resources"], json!({"subscribe": true}));

        assert_eq!(client.list_all_prompts().await.unwrap()[0].name, "greet");
        let prompt = client.get_prompt(from_json(json!({"name": "greet"}))).await.unwrap();
        assert_eq!(json!(prompt)["messages"][0]["content"]["text"], "Hello");
        let notes = client.read_resource(from_json(json!({"uri": NOTES}))).await.unwrap();
        assert_eq!(json!(notes)["contents"][0]["text"], "Buy milk");
        let begun = json!({"ref": {"type": "ref/prompt", "name": "greet"}, "argument": {"name": "city", "value": "Par"}});
        assert_eq!(client.complete(from_json(begun)).await.unwrap().completion.values, ["Paris"]);
        if way.version != NEWEST {
            client.set_level(from_json(json!({"level": "info"}))).await.unwrap();
            soon(client.service().desk.logged.notified()).await;
            client.subscribe(from_json(json!({"uri": NOTES}))).await.unwrap();
            soon(client.service().desk.resource_updated.notified()).await;
        }
    }
}

#[tokio::test]
async fn a_tool_of_the_registry_hides_the_handlers_even_from_a_caller_without_its_scope() {
    for way in ways() {
        let [client] = way.connect(&library().with(Library::default())).await;
        assert_eq!(tool_names(&client).await, ["count_books", "visit"]);
        assert_eq!(call(&client, "count_books", json!({})).await["structuredContent"]["result"], 7);
        assert_eq!(call(&client, "visit", json!({})).await["content"][0]["text"], "1");
        assert!(call(&client, "purge", json!({})).await["content"].to_string().contains("FORBIDDEN"));
    }
}

#[tokio::test]
async fn a_handler_is_shared_or_made_for_each_session() {
    for way in ways() {
        let own = if way.has_sessions() { ["1", "2", "1"] } else { ["1", "1", "1"] };
        let servers = [library().with(Library::default()), library().with_each_session(Library::default)];
        for (server, expected) in servers.iter().zip([["1", "2", "3"], own]) {
            let [ann, bob] = way.connect(server).await;
            for (client, visits) in [&ann, &ann, &bob].into_iter().zip(expected) {
                assert_eq!(call(client, "visit", json!({})).await["content"][0]["text"], visits);
            }
        }
    }
}

#[tokio::test]
async fn the_pages_of_a_handlers_tools_follow_the_registrys() {
    struct Paged;
    impl ServerHandler for Paged {
        async fn list_tools(
            &self,
            page: Option<PaginatedRequestParams>,
            _: Request,
        ) -> Result<ListToolsResult, ErrorData> {
            let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
            Ok(from_json(match page.and_then(|page| page.cursor) {
                None => json!({"tools": [tool("first")], "nextCursor": "2"}),
                Some(_) => json!({"tools": [tool("count_books"), tool("second")]}),
            }))
        }
    }
    for way in ways() {
        let [client] = way.connect(&library().with(Paged)).await;
        assert_eq!(tool_names(&client).await, ["count_books", "first", "second"]);
    }
}

#[tokio::test]
async fn replacing_the_registry_tells_each_client() {
    for way in ways() {
        for server in [library(), library().with(Library::default())] {
            let [client] = way.connect(&server).await;
            let wanted = SubscriptionFilter::builder().tools_list_changed().build();
            let subscription =
                if way.version == NEWEST { Some(client.listen(wanted).await.unwrap()) } else { None };
            assert_eq!(tool_names(&client).await[0], "count_books");

            let renamed = tools![count_books].map(|tool| tool.name("count_titles"));
            server.replace(server.registry().edit().remove("count_books").tools(renamed).build().unwrap());
            match subscription {
                Some(mut subscription) => {
                    let told = soon(subscription.next()).await.unwrap();
                    assert_eq!(json!(told)["method"], "notifications/tools/list_changed");
                }
                None => soon(client.service().desk.tools_changed.notified()).await,
            }
            assert_eq!(tool_names(&client).await[0], "count_titles");
            assert_eq!(call(&client, "count_titles", json!({})).await["structuredContent"]["result"], 7);
            assert!(client.call_tool(CallToolRequestParams::new("count_books")).await.is_err());
        }
    }
}

#[tokio::test]
async fn one_subscription_hears_the_handler_and_the_registry_and_ends_at_shutdown() {
    for way in ways().filter(|way| way.version == NEWEST) {
        let server = library().with(Library::default());
        let [client] = way.connect(&server).await;
        let wanted =
            SubscriptionFilter::builder().tools_list_changed().resource_subscriptions([NOTES]).build();
        let mut subscription = client.listen(wanted).await.unwrap();
        let mut next = async || json!(soon(subscription.next()).await.unwrap())["method"].take();
        assert_eq!(next().await, "notifications/resources/updated");
        server.replace(server.registry());
        assert_eq!(next().await, "notifications/tools/list_changed");
        server.finish_running().await;
        assert_eq!(next().await, json!(null));
    }
}

#[tokio::test]
async fn an_external_tool_is_not_served() {
    let external = Tool::external("pick_file", "Picks a file.", json!({"type": "object"}));
    let server = Server::new(Registry::builder().tools(tools![count_books]).tool(external).build().unwrap());
    for way in ways() {
        let [client] = way.connect(&server).await;
        assert_eq!(tool_names(&client).await, ["count_books"]);
        let refusal = client.call_tool(CallToolRequestParams::new("pick_file")).await.unwrap_err();
        assert!(
            matches!(refusal, rmcp::ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS)
        );
    }
}

#[tokio::test]
async fn only_the_three_versions_are_offered_and_the_newest_results_name_the_server() {
    let url = start(server().name("shop", "1.0.0").http()).await;
    assert_eq!(Client::http("2025-03-26", &url).open().await.greeting["protocolVersion"], OLDER);
    let mut client = Client::http(NEWEST, &url).open().await;
    assert_eq!(client.greeting["supportedVersions"], json!(crate::client::VERSIONS));
    for response in [client.call("whoami", json!({})).await, client.request("tools/list", json!({})).await] {
        assert_eq!(response["result"]["_meta"]["io.modelcontextprotocol/serverInfo"]["name"], "shop");
    }
}

#[tokio::test]
async fn a_handler_knows_the_caller_whom_it_greets() {
    struct Greeter;
    fn principal(request: &Request) -> Option<String> {
        Some(request.extensions.get::<tool_core::Context>()?.get_principal()?.to_owned())
    }
    impl ServerHandler for Greeter {
        async fn initialize(
            &self,
            _: InitializeRequestParams,
            request: Request,
        ) -> Result<InitializeResult, ErrorData> {
            Ok(self.get_info().with_instructions(principal(&request).unwrap_or_default()))
        }

        async fn discover(&self, request: Request) -> Result<DiscoverResult, ErrorData> {
            let mut found = Library::default().discover(request.clone()).await?;
            found.instructions = principal(&request);
            Ok(found)
        }
    }
    let url = start(library().with(Greeter).http().authenticate(crate::servers::bearer)).await;
    for version in [OLDER, NEWEST] {
        assert_eq!(Client::http(version, &url).principal("ann").open().await.greeting["instructions"], "ann");
    }
}

#[tokio::test]
async fn a_handler_that_prefers_an_old_version_does_not_get_it_offered() {
    struct Old;
    impl ServerHandler for Old {
        fn get_info(&self) -> ServerConfig {
            ServerConfig::default().with_protocol_version(ProtocolVersion::V_2024_11_05)
        }
    }

    let url = start(server().with(Old).http()).await;
    assert_eq!(Client::http("2025-03-26", &url).open().await.greeting["protocolVersion"], OLDER);
}

#[test]
fn a_handler_for_each_session_is_not_served_from_a_shared_server() {
    let serve = |server: Server| {
        server
            .http_with(std::sync::Arc::new(server.clone()))
            .authenticate(crate::servers::bearer)
            .into_service()
    };
    assert!(serve(server().with(Library::default())).is_ok());
    let refused = serve(server().with_each_session(Library::default)).unwrap_err();
    assert!(refused.to_string().contains("not in an `Arc`"), "{refused}");
}
