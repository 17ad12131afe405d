//! Server-sent events and binary frames in all the forms that they may take, and the limit on size.

use serde_json::json;
use tool_core::provider::Provider::{self, *};
use tool_core::provider::ProviderErrorKind::{CutOff, Unreadable};
use tool_core_tests::streams;

use crate::script::response;
use crate::{export, read};

fn whole_stream(provider: Provider) -> Vec<u8> {
    streams::write(provider, &response(provider, "t", &[("add", json!({"é": 1}))]))
}

#[test]
fn every_spelling_of_an_event_reads_like_the_plain_one() {
    for provider in [OpenAiChat, OpenAiResponses, Anthropic, Gemini] {
        let plain = String::from_utf8(whole_stream(provider)).unwrap();
        for spelling in [
            plain.replace('\n', "\r\n"),
            plain.replace('\n', "\r"),
            format!("\u{feff}{plain}"),
            plain.replace("data: ", "data:"),
            plain.replace("data: {", "data: {\ndata: "),
            plain.replace("data: ", ": PROCESSING\nid: 4\nretry: 10\ndata: "),
            plain.replace("\n\n", "\n\n\n: keep-alive\n\ndata:\n\nevent: keepalive\ndata: ok\n\n"),
            format!("{plain}data: [DONE]\n\n"),
        ] {
            assert_eq!(read(provider, &spelling).unwrap(), read(provider, &plain).unwrap(), "{spelling}");
        }
    }
}

#[test]
fn half_an_event_after_the_end_is_a_cut() {
    for &provider in Provider::ALL {
        let body = whole_stream(provider);
        let start = if provider == Bedrock { &body[..20] } else { b"data: {\"usageMe" };
        for length in 1..start.len() {
            assert_eq!(read(provider, [&body, &start[..length]].concat()).unwrap_err().kind(), CutOff);
        }
    }
}

#[test]
fn a_body_that_is_no_stream_is_unreadable() {
    for &provider in Provider::ALL {
        for body in [response(provider, "t", &[]).to_string(), "<html>Sign in first</html>".to_owned()] {
            assert_eq!(read(provider, body).unwrap_err().kind(), Unreadable, "{provider:?}");
        }
    }
}

#[test]
fn any_changed_byte_of_a_frame_is_noticed() {
    let body = whole_stream(Bedrock);
    for position in 1..400 {
        let mut spoilt = body.clone();
        spoilt[position] ^= 1;
        assert_eq!(read(Bedrock, spoilt).unwrap_err().kind(), Unreadable);
    }
}

#[test]
fn a_frame_may_have_headers_of_every_type_but_not_broken_ones() {
    let mut headers = Vec::new();
    for (kind, length) in [(0, 0), (1, 0), (2, 1), (3, 2), (4, 4), (5, 8), (6, 2), (7, 2), (8, 8), (9, 16)] {
        headers.extend([1, b'x', kind]);
        headers.extend(vec![0; length]);
    }
    headers.extend(b"\x0b:event-type\x07\x00\x11contentBlockDelta");
    let payload = r#"{"contentBlockIndex": 1, "delta": {"text": "So: "}}"#;
    let after = |headers: &[u8]| {
        read(Bedrock, [streams::raw_frame(headers, payload), whole_stream(Bedrock)].concat())
    };
    assert_eq!(after(&headers).unwrap().turn.text, "So: Done.");
    assert_eq!(after(&headers[..headers.len() - 1]).unwrap_err().kind(), Unreadable);
}

#[test]
fn the_limit_stops_a_stream_for_good() {
    for &provider in Provider::ALL {
        let body = whole_stream(provider);
        let mut reader = export(provider).stream().max_bytes(body.len());
        reader.push(&body).unwrap();
        let error = reader.push(b"\n").unwrap_err();
        assert_eq!(error.kind(), Unreadable);
        assert!(error.to_string().contains(&format!("limit of {} bytes", body.len())));
        assert_eq!(reader.push(b"").unwrap_err(), error);
        assert_eq!(reader.finish().unwrap_err(), error);
    }
}
