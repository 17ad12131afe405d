use serde_json::json;
use tokio::io::AsyncReadExt;

use crate::client::{Client, NEWEST, VERSIONS, all, failure, success};
use crate::interop::zoo_calls;
use crate::servers::{fixture, soon};

#[tokio::test]
async fn the_zoo_gives_what_a_direct_call_gives_and_fits_its_output_schemas() {
    let calls = zoo_calls(|value| value).await;
    for mut client in all().await {
        let tools = client.tools().await;
        for (name, arguments, expected) in &calls {
            let result = success(&client.call(name, arguments.clone()).await);
            assert_eq!(result, *expected, "{client}: {name}");
            let schema = &tools.iter().find(|tool| tool["name"] == *name).unwrap()["outputSchema"];
            assert!(jsonschema::is_valid(schema, &result), "{name}: {result}");
        }
    }
}

#[tokio::test]
async fn errors_are_results_that_the_model_can_read() {
    for mut client in all().await {
        assert_eq!(
            failure(&client.call("sold_out", json!({})).await),
            json!({"code": "SOLD_OUT", "message": "None are left.", "retryable": false, "details": {"restock_days": 3}})
        );
        let invalid = failure(&client.call("count", json!({"steps": [1, {}]})).await);
        assert_eq!(
            (&invalid["code"], &invalid["issues"][0]["path"]),
            (&json!("VALIDATION_ERROR"), &json!("steps[1]"))
        );

        let panicked = client.call("explode", json!({})).await;
        assert_eq!(failure(&panicked)["code"], "INTERNAL_ERROR");
        assert!(!panicked.to_string().contains("secret"));
        assert_eq!(
            success(&client.request("tools/call", json!({"name": "whoami"})).await)["result"],
            "local"
        );
    }
}

#[tokio::test]
async fn an_unknown_tool_is_a_protocol_error_with_near_names() {
    for mut client in all().await {
        let error = client.call("boks", json!({})).await["error"].take();
        assert_eq!(error["code"], -32602, "{client}");
        assert!(error["message"].as_str().unwrap().contains("\"books\""), "{error}");
    }
}

#[tokio::test]
async fn content_arrives_as_native_blocks() {
    let blocks = json!([
        {"type": "text", "text": "A \"cat\":\n"},
        {"type": "image", "mimeType": "image/png", "data": "cG5n"},
        {"type": "audio", "mimeType": "audio/wav", "data": "d2F2"},
        {"type": "resource", "resource": {"uri": "test://notes", "mimeType": "text/markdown", "text": "# Cat"}},
        {"type": "resource", "resource": {"uri": "test://scan", "mimeType": "application/pdf", "blob": "cGRm"}},
    ]);
    for mut client in all().await {
        let result = client.call("picture", json!({})).await["result"].take();
        assert_eq!((&result["content"], result.get("structuredContent")), (&blocks, None), "{client}");
    }
}

#[tokio::test]
async fn progress_only_grows_comes_before_the_result_and_needs_a_token() {
    let steps = json!({"steps": [1, 3, 3, 2, 9]});
    for mut client in all().await {
        for token in [json!("text"), json!(7)] {
            let call = json!({"name": "count", "arguments": steps, "_meta": {"progressToken": token}});
            client.begin("tools/call", call).await;
            for step in [1, 3, 9] {
                let report = client.next().await["params"].take();
                assert_eq!(report["progressToken"], token, "{client}");
                assert_eq!(
                    (report["progress"].as_f64(), report["total"].as_f64()),
                    (Some(step.into()), Some(9.0))
                );
                assert_eq!(report["message"], format!("step {step}"));
            }
            success(&client.next().await);
        }
        success(&client.call("count", steps.clone()).await);
    }
}

#[tokio::test]
async fn cancelling_drops_the_tool_while_other_calls_go_on() {
    for mut client in all().await {
        // Without sessions, a client can only hang up, and a write outlasts that.
        if client.version == NEWEST && client.child.is_none() {
            continue;
        }
        let id = client.begin_waiting(3600).await;
        assert_eq!(client.books().await["waiting"], 1);
        client.notify("notifications/cancelled", json!({"requestId": id})).await;
        soon(async { while client.books().await["waiting"] != 0 {} }).await;
    }
}

#[tokio::test]
async fn what_a_tool_or_its_child_prints_goes_to_stderr() {
    for version in VERSIONS {
        let mut client = Client::stdio(version, &mut fixture(&["serve"])).open().await;
        assert_eq!(success(&client.call("chatter", json!({})).await)["result"], true);
        let (mut child, mut printed) = (client.child.unwrap(), String::new());
        drop(child.stdin.take());
        soon(child.stderr.take().unwrap().read_to_string(&mut printed)).await.unwrap();
        assert_eq!(printed, "a whole line\nhalf a linefrom a child\n");
    }
}
