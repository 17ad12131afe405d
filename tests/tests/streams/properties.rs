//! What holds for any response, however its stream is cut.

use arbitrary::Unstructured;
use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::{ProviderErrorKind, StreamReader};
use tool_core::{Context, Registry, agent_tool, tools};
use tool_core_tests::{random, streams};

use crate::script::{ended, response};
use crate::support::check;
use crate::{export, read, read_chunks};

const TEXTS: &[&str] = &["Done.", "é日本🦀\u{2028}", "a\r\n\r\ndata: [DONE]\n\n{b", "\u{feff}\"\\\u{0}: x"];

pub fn random_response(source: &mut Unstructured, provider: Provider) -> arbitrary::Result<Value> {
    let mut calls = Vec::new();
    for _ in 0..source.int_in_range(0..=3)? {
        let arguments = json!({"text": source.choose(TEXTS)?, "value": random::value(source)?});
        calls.push((
            *source.choose(&["add", "cancel"])?,
            if source.ratio(1, 5)? { json!({}) } else { arguments },
        ));
    }
    let text = json!(source.choose(TEXTS)?).to_string();
    let whole =
        serde_json::from_str(&response(provider, "t", &calls).to_string().replace("\"Done.\"", &text))
            .unwrap();
    let too_long = match provider {
        OpenAiChat => "length",
        OpenAiResponses => "max_output_tokens",
        Gemini => "MAX_TOKENS",
        _ => "max_tokens",
    };
    Ok(if source.ratio(1, 4)? { ended(provider, whole, json!(too_long)) } else { whole })
}

#[test]
fn any_chunks_give_the_turn_of_the_whole_response() {
    check(500, |source| {
        let provider = *source.choose(Provider::ALL)?;
        let whole = random_response(source, provider)?;
        let body = streams::write(provider, &whole);
        let sizes: [u8; 13] = source.arbitrary()?;
        let (mut rest, mut sizes) = (&body[..], sizes.into_iter().chain([1]).map(usize::from).cycle());
        let chunks = std::iter::from_fn(|| {
            let size = sizes.next()?.min(rest.len());
            if rest.is_empty() { None } else { rest.split_off(..size) }
        });
        let streamed = read_chunks(provider, chunks).unwrap();
        assert_eq!(streamed.turn, export(provider).read(&whole).unwrap());
        streamed.assert_deltas_add_up();
        assert_eq!(streamed, read(provider, &body).unwrap());
        Ok(())
    });
}

#[test]
fn a_stream_that_is_cut_short_gives_no_turn() {
    let assert_cut_off = |provider, start: &[u8]| {
        let error = read_chunks(provider, [start]).unwrap_err();
        assert_eq!(error.kind(), ProviderErrorKind::CutOff, "{error}: {}", start.escape_ascii());
    };
    for &provider in Provider::ALL {
        let body = streams::write(provider, &response(provider, "t", &[("cancel", json!({"é": 7}))]));
        (0..body.len()).for_each(|length| assert_cut_off(provider, &body[..length]));
    }
    check(500, |source| {
        let provider = *source.choose(Provider::ALL)?;
        let body = streams::write(provider, &random_response(source, provider)?);
        assert_cut_off(provider, &body[..source.choose_index(body.len())?]);
        Ok(())
    });
}

#[test]
fn spoilt_events_never_panic_or_depend_on_the_chunks() {
    check(1000, |source| {
        let provider = *source.choose(Provider::ALL)?;
        let mut events = streams::events(provider, &random_response(source, provider)?);
        for _ in 0..3 {
            let (one, other) = (source.choose_index(events.len())?, source.choose_index(events.len())?);
            match serde_json::from_str::<Value>(&events[one].data) {
                Ok(mut data) if source.ratio(3, 4)? => {
                    random::mutate(source, &mut data)?;
                    events[one].data = data.to_string();
                }
                _ => events.swap(one, other),
            }
        }
        let chunks = streams::chunks(provider, &events);
        assert_eq!(
            read_chunks(provider, chunks.iter().map(Vec::as_slice)),
            read_chunks(provider, [&chunks.concat()[..]])
        );
        Ok(())
    });
}

/// Gives the id back.
#[agent_tool(read_only)]
async fn echo(id: u128, note: Option<String>) -> String {
    format!("{id}{}", note.unwrap_or_default())
}

#[tokio::test]
async fn a_long_number_reaches_its_tool_exactly_also_in_strict_mode() {
    let view = Registry::builder().tools(tools![echo]).build().unwrap().view(&Context::new());
    // The two are the same as floats.
    let ids = [u128::MAX, u128::MAX - 1];
    for &provider in Provider::ALL {
        // A `Value` cannot hold the ids, so they replace these digits in the events.
        let calls = [("echo", json!({"id": 7, "note": null})), ("echo", json!({"id": 8, "note": null}))];
        let mut events = streams::events(provider, &response(provider, "t", &calls));
        for event in &mut events {
            for (digit, id) in [7, 8].into_iter().zip(ids) {
                // The second is the form inside a string.
                for key_end in ["\"id\":", "\\\":"] {
                    event.data = event.data.replace(&format!("{key_end}{digit}"), &format!("{key_end}{id}"));
                }
            }
        }
        for export in [view.export(provider), view.export_strict(provider)] {
            let mut reader = export.stream();
            reader.push(&streams::chunks(provider, &events).concat()).unwrap();
            let batch = view.call_batch(reader.finish().unwrap().calls).await;
            let results: Vec<_> =
                batch.outcomes().iter().map(|outcome| outcome.to_value()["result"].take()).collect();
            assert_eq!(results, ids.map(|id| id.to_string()), "{provider:?}");
        }
    }
}

#[test]
fn a_reader_can_move_to_another_task() {
    fn assert_movable(_: impl Send + Sync + 'static) {}
    let reader: StreamReader = export(Gemini).stream();
    assert_movable(reader);
}

/// The reader has a short cut for an event that looks like the one before it.
#[test]
fn events_that_look_alike_read_as_they_do_when_each_looks_different() {
    check(1000, |source| {
        let provider = *source.choose(&[OpenAiChat, OpenAiResponses])?;
        let mut whole = random_response(source, provider)?;
        if provider == OpenAiChat {
            whole["choices"][0]["message"]["reasoning_content"] = json!("Let me think \"twice\".");
        }
        let mut alike = Vec::new();
        for mut event in streams::events(provider, &whole) {
            if let Ok(mut data) = serde_json::from_str::<Value>(&event.data)
                && source.ratio(1, 12)?
            {
                random::mutate(source, &mut data)?;
                event.data = data.to_string();
            }
            alike.extend(std::iter::repeat_n(event, source.int_in_range(1..=3)?));
        }
        let mut different = alike.clone();
        for (position, event) in different.iter_mut().enumerate() {
            event.data.push_str(&" ".repeat(position));
        }
        let [alike, different] = [alike, different].map(|events| {
            read_chunks(provider, [&streams::chunks(provider, &events).concat()[..]])
                .map_err(|error| error.kind())
        });
        assert_eq!(alike, different);
        Ok(())
    });
}
