//! The model, the system prompt and the output limit, on every provider.

use serde_json::{Value, json};
use tool_core::View;
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{Ending, ProviderError, Server, Thread, ToolChoice};

use crate::script::{ended, response, view};
use crate::support::echo;

fn request(thread: &mut Thread) -> Value {
    offering(thread, &view([]), ToolChoice::Auto)
}

fn offering(thread: &mut Thread, view: &View, choice: ToolChoice) -> Value {
    thread.prepare(view, view, &choice).unwrap().request.to_value()
}

#[test]
fn a_provider_has_one_name() {
    for &provider in Provider::ALL {
        assert_eq!(json!(provider), provider.to_string());
        assert_eq!(provider.to_string().parse(), Ok(provider));
    }
    assert_eq!(
        "openai".parse::<Provider>().unwrap_err().to_string(),
        "`openai` is not a provider: use openai-chat, openai-responses, anthropic, gemini or bedrock"
    );
}

#[test]
fn each_setting_replaces_the_last_in_the_providers_own_place() {
    let system = json!({"role": "system", "content": "Hush."});
    let parts = json!({"parts": [{"text": "Hush."}]});
    for (provider, expected) in [
        (OpenAiChat, json!({"model": "b", "max_completion_tokens": 9, "messages": [system]})),
        (
            OpenAiResponses,
            json!({"model": "b", "max_output_tokens": 9, "instructions": "Hush.", "input": []}),
        ),
        (Anthropic, json!({"model": "b", "max_tokens": 9, "system": "Hush.", "messages": []})),
        (
            Gemini,
            json!({"model": "b", "generationConfig": {"maxOutputTokens": 9}, "systemInstruction": parts, "contents": []}),
        ),
        (
            Bedrock,
            json!({"modelId": "b", "inferenceConfig": {"maxTokens": 9}, "system": [{"text": "Hush."}], "messages": []}),
        ),
    ] {
        let mut thread = Thread::for_model(provider, "a");
        assert_eq!(request(&mut thread)["max_tokens"], json!((provider == Anthropic).then_some(4096)));
        for (prompt, tokens) in [("Talk.", 5), ("Hush.", 9)] {
            thread.set_model("b");
            thread.set_system_prompt(prompt);
            thread.set_max_output_tokens(tokens);
            request(&mut thread);
        }
        assert_eq!(request(&mut thread), expected);
        assert_eq!(request(&mut serde_json::from_value(json!(thread)).unwrap()), expected);
        thread.set_system_prompt(" ");
        assert!(!request(&mut thread).to_string().contains("Hush"));
    }
}

#[test]
fn a_setting_replaces_its_other_spellings_and_keeps_its_neighbours() {
    let config = json!({"max_output_tokens": 1, "seed": 7});
    let mut gemini =
        Thread::new(Gemini, json!({"system_instruction": {}, "generation_config": config})).unwrap();
    gemini.set_system_prompt("");
    gemini.set_max_output_tokens(9);
    assert_eq!(json!(gemini.settings()), json!({"generationConfig": {"seed": 7, "maxOutputTokens": 9}}));

    let messages =
        |prompt| json!([{"role": "developer", "content": prompt}, {"role": "user", "content": "Hi"}]);
    let mut chat = Thread::new(OpenAiChat, json!({"max_tokens": 1, "messages": messages("Talk.")})).unwrap();
    chat.set_system_prompt("Hush.");
    chat.set_max_output_tokens(9);
    assert_eq!(request(&mut chat), json!({"max_completion_tokens": 9, "messages": messages("Hush.")}));
}

#[test]
fn a_compatible_server_gets_max_tokens_until_it_asks_for_the_other_name() {
    let mut thread = Thread::for_model(OpenAiChat, "m");
    thread.set_max_output_tokens(9);
    thread.set_target(Server::Compatible);
    assert_eq!(request(&mut thread), json!({"model": "m", "max_tokens": 9, "messages": []}));
    let refusal = b"'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.";
    assert!(thread.recover(&ProviderError::from_http(400, None, refusal)));
    assert_eq!(request(&mut thread), json!({"model": "m", "max_completion_tokens": 9, "messages": []}));
}

#[test]
fn claude_on_bedrock_is_known_by_either_field() {
    for field in ["model", "modelId"] {
        let mut thread = Thread::new(Bedrock, json!({field: "anthropic.claude"})).unwrap();
        let request = offering(&mut thread, &view([echo("a", json!({}))]), ToolChoice::None);
        assert_eq!(request["additionalModelRequestFields"]["tool_choice"]["type"], "none");
    }
}

#[test]
fn a_request_is_what_a_freshly_loaded_thread_writes_whatever_came_before() {
    let tools =
        |kind: &str| view(["a", "b"].map(|name| echo(name, json!({"properties": {"n": {"type": kind}}}))));
    let (whole, changed) = (tools("integer"), tools("string"));
    let narrow = whole.clone().names(["a"]);
    for &provider in Provider::ALL {
        let mut thread = Thread::for_model(provider, "m");
        let check = |thread: &mut Thread, whole: &View, offered: &View, choice: ToolChoice| {
            let mut loaded: Thread = serde_json::from_value(json!(thread)).unwrap();
            let mut request = thread.prepare(whole, offered, &choice).unwrap().request;
            assert_eq!(
                request.to_value(),
                loaded.prepare(whole, offered, &choice).unwrap().request.to_value()
            );
            request.fields_mut()["only_once"] = true.into();
        };
        for (whole, offered) in
            [(&whole, &whole), (&whole, &whole), (&whole, &narrow), (&whole, &whole), (&changed, &changed)]
        {
            check(&mut thread, whole, offered, ToolChoice::Auto);
        }
        check(&mut thread, &changed, &changed, ToolChoice::Required);
        let edits: [fn(&mut Thread); 5] = [
            |_| {},
            |thread| thread.set_strict(true),
            |thread| thread.set_cache_tools(true),
            |thread| thread.set_target(Server::Ollama),
            |thread| thread.set_model("other"),
        ];
        for edit in edits {
            edit(&mut thread);
            check(&mut thread, &changed, &changed, ToolChoice::Auto);
        }
    }
}

#[test]
fn an_answer_without_a_reason_is_whole_only_where_servers_leave_the_reason_out() {
    for (provider, ending) in
        [(OpenAiChat, Ending::Complete), (Gemini, Ending::CutOff), (Anthropic, Ending::CutOff)]
    {
        let answer = ended(provider, response(provider, "a", &[]), Value::Null);
        assert_eq!(view([]).export(provider).read(&answer).unwrap().ending, ending, "{provider}");
    }
}
