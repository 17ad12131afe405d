//! A conversation in one form for all providers.

use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation, Entry, Reply, ScriptedModel};
use tool_core::provider::Provider;
use tool_core::{Block, Content, Context, Decision, Media, Tool, ToolError};

use crate::scripted::{Ran, hello, steps};
use crate::support::{echo, registry};

fn given(provider: Provider, history: Value) -> Conversation {
    Conversation::new(provider, json!({provider.history_field(): history})).unwrap()
}

#[tokio::test]
async fn every_provider_gives_the_same_transcript() {
    let any = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let fail = Tool::dynamic("fail", "Fails.", any.clone(), async |_, _| {
        Err::<Value, _>(ToolError::new("GONE", "No."))
    });
    let agent = Agent::new(registry([echo("echo", any), fail]).view(&Context::new()));
    let call = |id: &str, tool: &str, arguments: &str, code: Option<&str>, text: &str| {
        let result = json!({"code": code, "text": text, "user_message": null, "edited_arguments": null});
        json!({"type": "call", "call_id": id, "tool": tool, "arguments": arguments, "status": {"type": "done", "result": result}})
    };
    let gone = tool_core::Outcome::from(ToolError::new("GONE", "No."));
    let expected = json!([
        {"type": "user", "text": "Hello"},
        {"type": "assistant", "text": "Un moment…"},
        call("call_1", "echo", r#"{"n":1}"#, None, r#"{"ok":true,"result":{"n":1}}"#),
        call("call_2", "echo", r#"{"n":9007199254740993}"#, None, r#"{"ok":true,"result":{"n":9007199254740993}}"#),
        call("call_3", "fail", "{}", Some("GONE"), gone.json()),
        {"type": "assistant", "text": "Done."},
    ]);
    for &provider in Provider::ALL {
        let calls = Reply::text("Un moment…")
            .and_call("echo", json!({"n": 1}))
            .and_call("echo", json!({"n": 9_007_199_254_740_993_u64}))
            .and_call("fail", json!({}));
        let mut conversation = hello(provider);
        agent.run(&mut conversation, &ScriptedModel::new([calls, Reply::text("Done.")])).await.unwrap();
        assert_eq!(json!(conversation.transcript()), expected, "{provider:?}");
        assert_eq!(
            serde_json::from_value::<Vec<Entry>>(expected.clone()).unwrap(),
            conversation.transcript()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_turn_shows_each_call_as_far_as_it_has_come() {
    for &provider in Provider::ALL {
        let (ran, cents) =
            (Ran::default(), json!({"type": "object", "properties": {"cents": {"type": "integer"}}}));
        let tools = [ran.tool("reserve"), echo("pay", cents).confirm("Pay?"), ran.tool("mail")];
        let agent = Agent::new(registry(tools).view(&Context::new()).defer_approvals());
        let calls = Reply::text("Paying.")
            .and_call("reserve", json!({}))
            .and_call("pay", json!({"cents": 1}))
            .and_call("pay", json!({"cents": 2}))
            .and_call("mail", json!({}));
        let (model, mut conversation) = (ScriptedModel::new([calls, Reply::text("Paid.")]), hello(provider));
        agent.run(&mut conversation, &model).await.unwrap();
        let ids: Vec<_> = conversation.waiting().iter().map(|pending| pending.id().to_owned()).collect();
        conversation.answer(&ids[0], Decision::ApproveWith(json!({"cents": 5}))).unwrap();

        let mut conversation: Conversation = serde_json::from_value(json!(conversation)).unwrap();
        assert_eq!(
            steps(&conversation),
            ["user", "assistant", "reserve: ok", "pay: answered", "pay: waiting", "mail: queued"]
        );
        let shown = json!(conversation.transcript());
        assert_eq!(shown[3]["status"]["edited_arguments"], r#"{"cents":5}"#);
        assert_eq!(shown[4]["status"]["card"]["id"], ids[1]);
        assert_eq!(shown[4]["status"]["card"]["call_id"], shown[4]["call_id"]);
        assert!(!shown.to_string().contains("signature"));

        conversation.say("Wait.");
        let shown = json!(conversation.transcript());
        assert_eq!([&shown[3]["status"]["is_declined"], &shown[4]["status"]["is_declined"]], [false, true]);
        assert_eq!(shown[6], json!({"type": "user", "text": "Wait."}));

        agent.run(&mut conversation, &model).await.unwrap();
        assert_eq!(
            steps(&conversation)[3..],
            ["pay: ok", "pay: DECLINED", "mail: CANCELLED", "user", "assistant"]
        );
        let edited = conversation.transcript()[3].result().unwrap().edited_arguments.clone();
        assert_eq!(edited.as_deref(), Some(r#"{"cents":5}"#));
    }
}

#[tokio::test]
async fn a_tools_media_is_not_taken_for_the_users() {
    let photo = Tool::dynamic("photo", "Takes one.", json!({"type": "object"}), async |_, _| {
        let pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
        Ok(Content::from_iter([Block::text("A cat."), Block::Image(Media::from_base64("image/png", pixel))]))
    });
    let agent = Agent::new(registry([photo]).view(&Context::new()));
    for &provider in Provider::ALL {
        let model = ScriptedModel::new([Reply::call("photo", json!({})), Reply::text("Nice.")]);
        let mut conversation = hello(provider);
        agent.run(&mut conversation, &model).await.unwrap();
        assert_eq!(steps(&conversation), ["user", "photo: ok", "assistant"], "{provider:?}");
        assert!(conversation.transcript()[1].result().unwrap().text.starts_with("A cat."));
        conversation.keep_last(1);
        assert_eq!(steps(&conversation).len(), 3);
    }
}

#[test]
fn a_given_history_is_read_without_its_instructions_and_reasoning() {
    let chat = json!([
        {"role": "system", "content": "Secret."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}, {"type": "image_url", "image_url": {}}]},
        {"role": "assistant", "reasoning_content": "Secret.", "content": "Yes."},
    ]);
    let responses = json!([
        {"role": "developer", "content": "Secret."},
        {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Hi"}]},
        {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": "Secret."}]},
        {"type": "web_search_call"},
        {"role": "assistant", "content": "Yes."},
    ]);
    let gemini = json!([
        {"parts": [{"text": "Hi"}]},
        {"role": "model", "parts": [{"text": "Secret.", "thought": true}, {"text": "Ye"}, {"text": "s."}]},
        7,
    ]);
    for (provider, history) in
        [(Provider::OpenAiChat, chat), (Provider::OpenAiResponses, responses), (Provider::Gemini, gemini)]
    {
        let expected = [Entry::User { text: "Hi".into() }, Entry::Assistant { text: "Yes.".into() }];
        assert_eq!(given(provider, history).transcript(), expected);
    }
}

#[test]
fn calls_without_ids_get_their_own_results_and_ids_that_outlast_trimming() {
    let call = json!({"functionCall": {"name": "roll"}});
    let result = |response: Value| json!({"functionResponse": {"name": "roll", "response": response}});
    let exchange = [
        json!({"role": "user", "parts": [{"text": "Roll."}]}),
        json!({"role": "model", "parts": [call, call]}),
        json!({"role": "user", "parts": [result(json!({"eyes": 3})), result(json!({"error": "Lost."}))]}),
    ];
    let mut conversation = given(Provider::Gemini, json!([exchange.clone(), exchange].concat()));
    let before = conversation.transcript();
    assert_eq!(steps(&conversation)[..3], ["user", "roll: ok", "roll: TOOL_ERROR"]);
    assert_eq!(before[1].result().unwrap().text, r#"{"eyes":3}"#);
    assert_ne!(before[1], before[4]);
    conversation.keep_last(1);
    assert_eq!(conversation.transcript(), before[3..]);
}

#[test]
fn a_conversation_of_version_1_has_one() {
    let conversation = serde_json::from_str(include_str!("../../fixtures/conversation-v1.json")).unwrap();
    assert_eq!(steps(&conversation), ["user", "reserve: ok", "pay: waiting", "mail: queued", "user"]);
}
