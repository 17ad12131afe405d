//! A request that is served past rmcp's loop gets the very answer that it would get through it.
//!
//! Each random request is sent twice. rmcp ignores the member that one copy has besides, but that copy is no longer
//! plain, and so rmcp reads, checks and runs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arbitrary::{Result, Unstructured};
use axum::body::Body;
use axum::http::{HeaderMap, Request, StatusCode};
use proptest::prelude::{Strategy, any};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tool_core::mcp::{HttpService, Server};
use tool_core_tests::plain_calls;
use tower::ServiceExt;

use crate::client::{NEWEST, OLDER, OLDEST, VERSIONS};
use crate::servers::{bearer, fixture, soon};

/// Both are as long, so that an error gives the same column.
const PLAIN: &str = "      ";
const UNUSUAL: &str = r#""x":0,"#;

const ODD_VERSIONS: &[&str] = &[OLDEST, OLDER, NEWEST, "2025-03-26", "2031-01-01", ""];

struct Case {
    /// The message, less its opening brace.
    members: String,
    headers: Vec<(&'static str, String)>,
}

impl Case {
    fn text(&self, first_member: &str) -> String {
        format!("{{{first_member}{}", self.members)
    }
}

/// Requests of a client that speaks `version`, most of them with an oddity or two.
fn cases(version: &str, count: usize) -> Vec<Case> {
    let mut runner = TestRunner::deterministic();
    let mut draw = |number| {
        let bytes = proptest::collection::vec(any::<u8>(), 128).new_tree(&mut runner).unwrap().current();
        case(&mut Unstructured::new(&bytes), version, number).unwrap()
    };
    (1..=count).map(&mut draw).collect()
}

/// Mostly `usual`, and otherwise one of `odd` or nothing.
fn mostly<'a>(source: &mut Unstructured, usual: Option<&'a str>, odd: &[&'a str]) -> Result<Option<&'a str>> {
    if source.ratio(15, 16)? {
        return Ok(usual);
    }
    Ok(odd.get(source.int_in_range(0..=odd.len())?).copied())
}

/// The members that have a value, in any order, and rarely with one of them twice.
fn members(source: &mut Unstructured, all: &[(&str, Option<&str>)]) -> Result<String> {
    let mut written: Vec<_> =
        all.iter().filter_map(|(name, value)| Some(format!(r#""{name}": {}"#, (*value)?))).collect();
    if !written.is_empty() {
        let turn = source.choose_index(written.len())?;
        written.rotate_left(turn);
        if source.ratio(1, 40)? {
            written.push(written[0].clone());
        }
    }
    Ok(written.join(","))
}

fn meta(source: &mut Unstructured, version: &str, number: usize) -> Result<Option<String>> {
    let is_newest = version == NEWEST;
    let (wants_progress, token) = (source.ratio(1, 3)?, number.to_string());
    let named = mostly(source, is_newest.then_some(NEWEST), ODD_VERSIONS)?.map(|name| format!("{name:?}"));
    let all = [
        ("io.modelcontextprotocol/protocolVersion", mostly(source, named.as_deref(), &["7", "null"])?),
        (
            "io.modelcontextprotocol/clientCapabilities",
            mostly(source, is_newest.then_some("{}"), &["{}", r#"{"elicitation":{}}"#, "3"])?,
        ),
        (
            "io.modelcontextprotocol/clientInfo",
            mostly(source, None, &[r#"{"name":"a","version":"1"}"#, "[]"])?,
        ),
        ("progressToken", mostly(source, wants_progress.then_some(&token), &["null", "{}"])?),
        ("traceparent", mostly(source, None, &[r#""00-1-2-01""#, "1e999"])?),
    ];
    let written = members(source, &all)?;
    Ok((!written.is_empty()).then(|| format!("{{{written}}}")))
}

fn case(source: &mut Unstructured, version: &str, number: usize) -> Result<Case> {
    let is_call = source.ratio(3, 4)?;
    let method = if is_call { "tools/call" } else { "tools/list" };
    let tool = *source.choose(&["echo", "greet", "greet", "refuse", "secret", "tally", "missing"])?;
    let (quoted_method, quoted_tool) = (format!("{method:?}"), format!("{tool:?}"));
    let arguments = *source.choose(&["{}", r#"{"text":"é \"\n\u2028"}"#, r#"{"text":1,"text":[]}"#])?;
    let meta = meta(source, version, number)?;
    let params = [
        ("name", mostly(source, is_call.then_some(&quoted_tool), &["5", "null", r#""\u0065cho""#])?),
        ("arguments", mostly(source, is_call.then_some(arguments), &["null", "[]", r#""{}""#, "{}"])?),
        ("_meta", mostly(source, meta.as_deref(), &["null", "[]", "{}"])?),
        (
            *source.choose(&["cursor", "requestState", "task", "other"])?,
            mostly(source, None, &[r#""a""#, "null"])?,
        ),
    ];
    let params = format!("{{{}}}", members(source, &params)?);
    let ids =
        ["#", "-#", "#.0", "#e0", r##""#""##, r##""\u00e9\"#""##, "#.5", "#00000000000000000000", "[#]"];
    let id = if source.ratio(3, 4)? { "#" } else { source.choose(&ids)? }.replace('#', &number.to_string());
    let envelope = [
        ("jsonrpc", mostly(source, Some(r#""2.0""#), &[r#""1.0""#, "2.0", r#""2\u002e0""#])?),
        ("id", mostly(source, Some(&id), &["null"])?),
        ("method", mostly(source, Some(&quoted_method), &[r#""tools\/call""#, r#""ping""#, "1"])?),
        ("params", mostly(source, Some(&params), &["null", "[]", "{}"])?),
    ];
    let end = mostly(source, None, &[" ", "\r", "}", " 1"])?.unwrap_or_default();
    let members = format!("{}}}{end}", members(source, &envelope)?);

    let is_newest = version == NEWEST;
    let possible: [(_, _, &[&str]); 10] = [
        ("host", Some("localhost"), &["elsewhere.example", "127.0.0.1:1"]),
        ("origin", None, &["http://localhost:3000", "https://elsewhere.example"]),
        ("authorization", Some(*source.choose(&["Bearer ann", "Bearer root"])?), &["Basic ann"]),
        ("accept", Some("application/json, text/event-stream"), &["application/json", "*/*"]),
        ("content-type", Some("application/json"), &["text/plain", "Application/JSON; charset=utf-8"]),
        ("mcp-protocol-version", Some(version), ODD_VERSIONS),
        ("mcp-method", is_newest.then_some(method), &["tools/call", "tools/list"]),
        ("mcp-name", (is_newest && is_call).then_some(tool), &["echo", "=?base64?ZWNobw==?="]),
        ("mcp-session-id", None, &["unknown"]),
        ("last-event-id", None, &["0"]),
    ];
    let mut headers = Vec::new();
    for (name, usual, odd) in possible {
        let value = if source.arbitrary()? { usual } else { mostly(source, usual, odd)? };
        let copies = if source.ratio(1, 60)? { 2 } else { 1 };
        headers.extend(value.into_iter().flat_map(|value| vec![(name, value.to_owned()); copies]));
    }
    Ok(Case { members, headers })
}

async fn post(service: &HttpService, case: &Case, first_member: &str) -> (StatusCode, HeaderMap, String) {
    let request = case
        .headers
        .iter()
        .fold(Request::post("/mcp"), |request, (name, value)| request.header(*name, value));
    let request = request.body(Body::from(case.text(first_member))).unwrap();
    let (parts, body) = service.clone().oneshot(request).await.unwrap().into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    (parts.status, parts.headers, String::from_utf8(body.into()).unwrap())
}

/// It hides a tool, so that a call of a known tool can end in a protocol error.
fn narrowed() -> Server {
    Server::new(plain_calls::builder().build().unwrap())
        .view(|view| view.filter(|tool| tool.name() != "tally"))
}

#[tokio::test]
async fn over_http() {
    let stateless = || narrowed().http().stateless();
    for (http, has_sessions) in [(stateless(), false), (narrowed().http(), true)] {
        let service = http.authenticate(bearer).into_service().unwrap();
        for version in VERSIONS {
            let mut results = 0;
            for case in cases(version, 1500) {
                let expected = post(&service, &case, UNUSUAL).await;
                // The first of a kind goes through rmcp in any case.
                for _ in 0..2 {
                    let got = post(&service, &case, PLAIN).await;
                    assert_eq!(got, expected, "{} with {:?}", case.text(PLAIN), case.headers);
                }
                results += usize::from(expected.2.contains(r#""result":"#));
            }
            assert!(
                results > 300 || (has_sessions && version != NEWEST),
                "only {results} results on {version}"
            );
        }
    }
}

/// rmcp makes a handler for each request that it serves, and that tells the two ways apart.
#[tokio::test]
async fn only_the_plain_copy_takes_the_shortcut() {
    struct Nothing;
    impl rmcp::ServerHandler for Nothing {}

    let made = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&made);
    let server = narrowed().with_each_session(move || {
        counter.fetch_add(1, Ordering::SeqCst);
        Nothing
    });
    let service = server.http().stateless().authenticate(bearer).into_service().unwrap();
    let case = Case {
        members: r#""jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo"}}"#.to_owned(),
        headers: vec![
            ("host", "localhost".to_owned()),
            ("authorization", "Bearer ann".to_owned()),
            ("accept", "application/json, text/event-stream".to_owned()),
            ("content-type", "application/json".to_owned()),
        ],
    };
    for (first_member, handlers) in [(PLAIN, 1), (PLAIN, 0), (UNUSUAL, 1), (PLAIN, 0)] {
        assert!(post(&service, &case, first_member).await.2.contains("structuredContent"));
        assert_eq!(made.swap(0, Ordering::SeqCst), handlers);
    }
}

/// All that a new server writes in answer to `cases`, sorted, since requests overtake each other.
async fn transcript(version: &str, cases: &[Case], first_member: &str) -> Vec<String> {
    let mut child = fixture(&["plain-calls"]).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
    let (method, params) = if version == NEWEST {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
        ("tools/list", json!({"_meta": meta}))
    } else {
        let info = json!({"name": "test", "version": "1"});
        ("initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": info}))
    };
    let opening = json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params});
    input.write_all(format!("{opening}\n").as_bytes()).await.unwrap();
    soon(output.next_line()).await.unwrap();

    let requests: String = cases.iter().map(|case| case.text(first_member) + "\n").collect();
    tokio::spawn(async move { input.write_all(requests.as_bytes()).await.unwrap() });
    let mut lines = Vec::new();
    while let Some(line) = soon(output.next_line()).await.unwrap() {
        lines.push(line);
    }
    lines.sort_unstable();
    lines
}

#[tokio::test]
async fn over_stdio() {
    for version in VERSIONS {
        let cases = cases(version, 1500);
        let (got, expected) =
            (transcript(version, &cases, PLAIN).await, transcript(version, &cases, UNUSUAL).await);
        for (got, expected) in got.iter().zip(&expected) {
            assert_eq!(got, expected, "on {version}");
        }
        assert_eq!(got.len(), expected.len());
        assert!(got.iter().filter(|line| line.contains(r#""result":"#)).count() > 300);
    }
}
