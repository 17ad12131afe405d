//! `Content`: its limits, and its blocks in each provider's form.

use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::{Block, Content, Context, Media, Outcome, Registry, ToolCall, agent_tool, tools};

use crate::script::results;
use crate::support::call_now;

/// Shows what it was given.
#[agent_tool(read_only)]
pub async fn show(#[state] content: &Content) -> Content {
    content.clone()
}

/// Counts a long way.
#[agent_tool(read_only)]
async fn count() -> Vec<u32> {
    (0..1_000_000).collect()
}

pub fn every_kind() -> Content {
    Content::text("A \"quoted\"\nline")
        .and(Block::image("image/png", b"png"))
        .and(Block::audio("audio/mpeg", b"mp3"))
        .and(Block::binary_resource("file:///a.pdf", "application/pdf", b"pdf"))
        .and(Block::text_resource("file:///a.md", "text/markdown", "# A"))
        .and(Block::image("image/tiff", b"tiff"))
}

fn shown(blocks: impl IntoIterator<Item = Block>, max_output: usize) -> Outcome {
    let builder = Registry::builder().state(Content::from_iter(blocks)).max_output(max_output);
    call_now(&builder.tools(tools![show]).build().unwrap(), "show", "{}")
}

fn written(provider: Provider, blocks: impl IntoIterator<Item = Block>) -> Value {
    provider.results_of([(&ToolCall::new("show", "{}").id("t"), &shown(blocks, 10_000))]).into()
}

#[test]
fn every_kind_of_block_for_every_provider() {
    let line = |&provider| format!("{provider:?}: {}\n", written(provider, every_kind().blocks().to_vec()));
    insta::assert_snapshot!(Provider::ALL.iter().map(line).collect::<String>());
}

#[test]
fn a_model_gets_links_and_nothing_that_is_for_the_host() {
    let for_user = tool_core::Annotations::new().audience([tool_core::Audience::User]);
    let private = Content::from(Block::text_resource("ui://page", "text/html", "private"))
        .and_annotated(Block::text("private"), for_user)
        .meta("key", "private");
    let linked = private.clone().and(Block::ResourceLink(tool_core::Link::new("file:///a.csv", "a")));
    for &provider in Provider::ALL {
        for (content, expected) in [(&private, "(no output)"), (&linked, "file:///a.csv")] {
            let outcome = Outcome::from(content.clone());
            let sent =
                json!(provider.results_of([(&ToolCall::new("show", "{}").id("t"), &outcome)])).to_string();
            assert!(sent.contains(expected) && !sent.contains("private"), "{provider:?}: {sent}");
        }
    }
}

#[test]
fn attachments_follow_every_tool_message_in_chat() {
    let (call, outcome) =
        (ToolCall::new("show", "{}"), shown([Block::image("IMAGE/JPG; q=1", b"jpg")], 1000));
    let messages = OpenAiChat.results_of([(&call, &outcome); 2]);
    assert_eq!(Vec::from_iter(messages.iter().map(|message| &message["role"])), ["tool", "tool", "user"]);
    assert_eq!(messages[1]["content"], "[attachment 2 of the next user message]");
    assert_eq!(messages[2]["content"][2]["image_url"]["url"], "data:image/jpeg;base64,anBn");
}

#[test]
fn nothing_that_would_fail_the_request_is_sent() {
    let has = |provider, block, part| {
        results(provider, &written(provider, [block]))[0].1.to_string().contains(part)
    };
    for &provider in Provider::ALL {
        assert!(has(provider, Block::text(" \n"), "(no output)"));
        assert!(has(provider, Block::image("image/png", b""), "left out"));
        assert!(has(provider, Block::Image(Media::from_base64("image/png", "data:,cG5n")), "left out"));
    }
    for provider in [Anthropic, Bedrock] {
        assert!(has(provider, Block::image("image/png", vec![0; 4_000_000]), "4000000 bytes left out"));
    }
}

#[test]
fn bedrock_gets_five_documents_with_different_names_and_text_beside_them() {
    let documents = |count| {
        let messages = written(Bedrock, vec![Block::binary_resource("a", "application/pdf", b"pdf"); count]);
        results(Bedrock, &messages)[0].1.as_array().unwrap().clone()
    };
    let six = documents(6);
    let names: std::collections::HashSet<_> =
        six.iter().filter_map(|block| block["document"]["name"].as_str()).collect();
    assert!(names.len() == 5 && six[5]["text"].is_string(), "{six:?}");
    assert!(documents(1)[0]["text"].is_string());
}

#[test]
fn long_text_keeps_its_head_and_tail_and_says_what_was_lost() {
    let one = vec![Block::text(format!("head{}tail", "é".repeat(500_000)))];
    let many =
        vec![Block::text("head"), Block::text_resource("a", "b", "é".repeat(500_000)), Block::text("tail")];
    for (blocks, limit) in
        [one, many].iter().flat_map(|blocks| (1000..1004).map(move |limit| (blocks, limit)))
    {
        let outcome = shown(blocks.clone(), limit).to_value();
        let text: String =
            outcome["result"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str()).collect();
        assert!(text.len() <= limit && text.starts_with("headé") && text.ends_with("étail"), "{text}");
        let lost = 1_000_000 - 2 * text.matches('é').count();
        assert!(text.contains(&format!("[… {lost} bytes left out …]")), "{text}");
    }
    assert_eq!(shown([Block::text("é".repeat(500))], 1000).content(), Some(&Content::text("é".repeat(500))));
}

#[tokio::test]
async fn what_cannot_be_shortened_is_an_error_that_says_the_tool_ran() {
    let builder = Registry::builder().state(every_kind()).max_media(12);
    let registry = builder.tools(tools![show, count]).build().unwrap();
    for outcome in [
        registry.call("show", "{}", &Context::new()).await,
        registry.call("count", "{}", &Context::new()).await,
        shown([Block::text_resource("u".repeat(2000), "text/plain", "x")], 1001),
        shown(vec![Block::image("image/png", b""); 2000], 1001),
    ] {
        assert_eq!(outcome.code(), Some("OUTPUT_TOO_LARGE"));
        assert!(outcome.json().contains("The tool did run") && outcome.json().len() < 300);
    }
}

#[test]
fn its_json_fits_the_definition_and_its_media_survives_saving() {
    let outcome = shown(every_kind().blocks().to_vec(), 1000);
    assert!(jsonschema::is_valid(tools![show].definitions()[0].returns(), &outcome.to_value()));
    assert_eq!(
        outcome.to_value()["result"][1],
        json!({"type": "image", "mime_type": "image/png", "bytes": 3})
    );
    assert_eq!(serde_json::from_value::<Outcome>(json!(outcome)).unwrap().content(), Some(&every_kind()));
}
