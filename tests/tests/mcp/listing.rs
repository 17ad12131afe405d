use serde_json::json;
use tool_core_tests::served;

use crate::client::{Client, NEWEST, VERSIONS, all, failure, success};
use crate::servers::{bearer, fixture, server, start};

#[tokio::test]
async fn each_version_is_agreed_on_and_gets_the_name_and_instructions() {
    let url = start(server().name("shop", "1.2.3").instructions("Be brief.").http()).await;
    for version in VERSIONS {
        let greeting = Client::http(version, &url).open().await.greeting;
        let info = if version == NEWEST {
            assert!(VERSIONS.iter().all(|known| greeting["supportedVersions"].to_string().contains(known)));
            &greeting["_meta"]["io.modelcontextprotocol/serverInfo"]
        } else {
            assert_eq!(greeting["protocolVersion"], version);
            &greeting["serverInfo"]
        };
        assert_eq!(*info, json!({"name": "shop", "version": "1.2.3"}));
        assert_eq!(greeting["instructions"], "Be brief.");
        assert_eq!(greeting["capabilities"], json!({"tools": {"listChanged": true}}));
    }
}

#[tokio::test]
async fn tools_are_listed_in_order_with_their_titles_hints_meta_and_schemas() {
    let mut expected: Vec<_> =
        served::builder().build().unwrap().definitions().iter().map(|tool| tool.to_mcp()).collect();
    expected.retain(|tool| tool["name"] != "audit");
    for mut client in all().await {
        let tools = client.tools().await;
        assert_eq!(tools[..expected.len()], expected, "{client}");
        assert_eq!(client.tools().await, tools);

        let named = |name: &str| tools.iter().find(|tool| tool["name"] == name).unwrap();
        assert_eq!(named("pay")["title"], "Pay");
        assert_eq!(
            named("pay")["annotations"],
            json!({"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true})
        );
        assert_eq!(
            named("books")["annotations"],
            json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false})
        );
        assert_eq!(named("wait")["annotations"].get("destructiveHint"), None);
        assert_eq!(named("books")["_meta"], json!({"example.com/cost": 1}));
        assert_eq!(named("books")["outputSchema"]["required"], json!(["ok", "payments", "waiting"]));
        assert_eq!(named("picture").get("outputSchema"), None);
        for tool in tools[..expected.len()].iter().filter(|tool| tool["name"] != "picture") {
            for schema in [&tool["inputSchema"], &tool["outputSchema"]] {
                assert_eq!(schema["type"], "object", "{tool}");
                assert!(
                    schema["properties"].as_object().unwrap().values().all(|one| one.is_object()),
                    "{tool}"
                );
            }
        }
    }
}

#[tokio::test]
async fn a_cursor_that_was_never_given_is_refused() {
    for mut client in all().await {
        assert_eq!(client.request("tools/list", json!({"cursor": "2"})).await["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn listing_and_calling_follow_the_scopes_of_each_caller() {
    let url = start(server().http().authenticate(bearer)).await;
    for version in VERSIONS {
        let mut ann = Client::http(version, &url).principal("ann").open().await;
        assert!(!ann.tool_names().await.contains(&"audit".to_owned()));
        assert_eq!(failure(&ann.call("audit", json!({})).await)["code"], "FORBIDDEN");
        assert!(!ann.call("audot", json!({})).await.to_string().contains("audit"));

        let flags = &mut fixture(&["serve", "--principal", "root", "--scope", "admin"]);
        for root in [Client::http(version, &url).principal("root"), Client::stdio(version, flags)] {
            let mut root = root.open().await;
            assert!(root.tool_names().await.contains(&"audit".to_owned()));
            assert_eq!(success(&root.call("audit", json!({})).await), json!({"ok": true}));
            assert_eq!(success(&root.call("whoami", json!({})).await)["result"], "root");
        }
    }
    // A shared cache would show one caller's list to another.
    let mut root = Client::http(NEWEST, &url).principal("root");
    let listed = root.request("tools/list", json!({})).await["result"].take();
    assert_eq!((&listed["cacheScope"], &listed["ttlMs"]), (&json!("private"), &json!(0)));
}

#[tokio::test]
async fn a_view_narrows_both_the_list_and_the_calls() {
    let url = start(server().view(|view| view.names(["whoami"])).http()).await;
    let mut client = Client::http(NEWEST, &url);
    assert_eq!(client.tool_names().await, ["whoami"]);
    assert_eq!(client.call("books", json!({})).await["error"]["code"], -32602);
}
