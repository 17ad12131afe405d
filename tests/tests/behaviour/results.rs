use std::collections::BTreeMap;
use std::error::Error;

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use tool_core::{Block, OrInternal, OrToolError, Registry, ShowError, Tool, ToolError, agent_tool, tools};
use tool_core_tests::zoo;

use crate::support::{Logs, call, call_now, registry};

#[test]
fn the_type_decides_where_a_value_goes() {
    let registry = registry(zoo::tools());
    for (tool, value, result) in [
        ("generic", json!({"items": []}), r#"{"ok":true,"items":[],"next":null}"#),
        ("empty", json!({}), r#"{"ok":true}"#),
        ("clashing", json!({"ok": "no"}), r#"{"ok":true,"result":{"ok":"no"}}"#),
        ("anything", json!({"a": 1}), r#"{"ok":true,"result":{"a":1}}"#),
        ("internal_enum", json!({"op": "clear"}), r#"{"ok":true,"result":{"op":"clear"}}"#),
        ("optional_list", json!(null), r#"{"ok":true,"result":null}"#),
    ] {
        assert_eq!(call_now(&registry, tool, &json!({"value": value}).to_string()).json(), result);
    }
    assert_eq!(call_now(&registry, "no_arguments", "{}").json(), r#"{"ok":true}"#);
}

#[tokio::test]
async fn raw_json_passes_through() {
    /// Forwards.
    #[agent_tool]
    async fn forward(body: Box<RawValue>) -> Vec<Box<RawValue>> {
        vec![body]
    }
    assert_eq!(
        call(tools![forward], r#"{"body": {"n": 1.50}}"#).await.json(),
        r#"{"ok":true,"result":[{"n": 1.50}]}"#
    );
}

#[tokio::test]
async fn the_model_reads_an_authored_error_and_only_the_host_reads_the_rest() {
    /// Fails.
    #[agent_tool]
    async fn fail() -> Result<(), ToolError> {
        Err(ToolError::new("SOLD_OUT", "None left.")
            .retryable()
            .details(json!({"left": 0}))
            .user_message("Sorry!")
            .with_source("row 7"))
    }

    let outcome = call(tools![fail], "").await;
    assert_eq!(
        outcome.json(),
        r#"{"ok":false,"error":{"code":"SOLD_OUT","message":"None left.","retryable":true,"details":{"left":0}}}"#
    );
    assert_eq!(outcome.error().unwrap().get_user_message(), Some("Sorry!"));
}

/// Fails in the given way.
#[agent_tool]
async fn leak(way: u8) -> Result<u8, ToolError> {
    let io = || std::io::Error::other("db password PLACEHOLDER refused");
    Ok(match way {
        0 => Err(io())?,
        1 => serde_json::from_str(r#""PLACEHOLDER""#)?,
        2 => Err(anyhow::Error::from(io()).context("connecting"))?,
        3 => Err(Box::<dyn Error + Send + Sync>::from(io()))?,
        4 => Err(Box::<dyn Error>::from(io()))?,
        5 => Err("PLACEHOLDER").or_internal()?,
        6 => panic!("PLACEHOLDER"),
        7 => Err(io()).or_tool_error("OFFLINE", "Try later.")?,
        _ => Err(anyhow::Error::from(ToolError::new("OFFLINE", "Try later.")).context("connecting"))?,
    })
}

#[tokio::test]
async fn a_foreign_error_or_panic_reaches_the_logs_and_never_the_model() {
    for way in 0..=7 {
        let logs = Logs::capture();
        let outcome = call(tools![leak], &json!({"way": way}).to_string()).await;
        assert_eq!(outcome.code(), Some(if way == 7 { "OFFLINE" } else { "INTERNAL_ERROR" }));
        assert!(!outcome.json().contains("PLACEHOLDER"), "{outcome}");
        assert!(logs.text().contains("PLACEHOLDER"), "way {way}: {}", logs.text());
    }
}

#[tokio::test]
async fn a_business_error_inside_anyhow_is_not_masked() {
    assert_eq!(call(tools![leak], r#"{"way":8}"#).await.code(), Some("OFFLINE"));
}

#[test]
fn map_error_rewrites_what_the_model_sees_and_may_panic() {
    let rewrite = |error: ToolError| match error.code() {
        "OFFLINE" => panic!("PLACEHOLDER"),
        _ => error.with_message("Ask support."),
    };
    let registry = Registry::builder().tools(tools![leak]).map_error(rewrite).build().unwrap();
    assert_eq!(call_now(&registry, "leak", r#"{"way":0}"#).to_value()["error"]["message"], "Ask support.");
    assert_eq!(call_now(&registry, "leak", r#"{"way":7}"#).code(), Some("INTERNAL_ERROR"));
}

#[tokio::test]
async fn nan_or_infinity_is_an_error_that_names_its_path() {
    #[derive(Serialize, JsonSchema)]
    struct Report {
        missing: Option<f64>,
        rates: BTreeMap<String, Vec<f32>>,
    }

    /// Divides.
    #[agent_tool]
    async fn rate(hits: f64, total: f64) -> f64 {
        hits / total
    }

    /// Reports.
    #[agent_tool]
    async fn report() -> Report {
        Report { missing: None, rates: [("day".to_owned(), vec![1.0, f32::INFINITY])].into() }
    }

    for (outcome, path) in [
        (call(tools![rate], r#"{"hits":0,"total":0}"#).await, "`result`"),
        (call(tools![report], "").await, "`rates.day[1]`"),
    ] {
        assert_eq!(outcome.code(), Some("INTERNAL_ERROR"));
        assert!(outcome.error().unwrap().message().contains(path), "{outcome}");
    }
}

#[tokio::test]
async fn oversized_output_is_an_error_that_says_the_tool_ran() {
    /// Lists.
    #[agent_tool]
    async fn million() -> Vec<u32> {
        (0..1_000_000).collect()
    }

    /// Writes.
    #[agent_tool(max_output = 1001)]
    async fn long(bytes: usize, fail: bool) -> Result<String, ToolError> {
        let text = "é".repeat(bytes / 2);
        if fail { Err(ToolError::new("LONG", &text).details(&text)) } else { Ok(text) }
    }

    for outcome in
        [call(tools![million], "").await, call(tools![long], r#"{"bytes":980,"fail":false}"#).await]
    {
        assert_eq!(outcome.code(), Some("OUTPUT_TOO_LARGE"));
        assert!(outcome.error().unwrap().message().contains("did run"));
    }
    assert_eq!(call(tools![long], r#"{"bytes":978,"fail":false}"#).await.json().len(), 1001);
    let failed = call(tools![long], r#"{"bytes":100000,"fail":true}"#).await;
    assert!(failed.code() == Some("LONG") && failed.json().len() <= 1001);
}

#[test]
fn an_rmcp_result_passes_through_as_what_it_is() {
    type Reply = Result<CallToolResult, ErrorData>;

    /// Answers as told.
    #[agent_tool]
    async fn answer(how: &str) -> Reply {
        match how {
            "blocks" => Ok(CallToolResult::success(vec![
                ContentBlock::text("Hi"),
                ContentBlock::image("AAAA", "image/png"),
            ])),
            "structured" => Ok(CallToolResult::structured(json!({"a": 1}))),
            "error" => Ok(CallToolResult::structured_error(json!({"a": 1}))),
            "refused" => Err(ErrorData::invalid_params("No such page.", Some(json!({"last": 3})))),
            _ => Err(ErrorData::internal_error("hunter2", None)),
        }
    }

    /// Fails.
    #[agent_tool]
    async fn fail() -> CallToolResult {
        CallToolResult::error(vec![ContentBlock::text("No such file.")])
    }

    let registry = registry(tools![answer, fail]);
    let answer = |how: &str| call_now(&registry, "answer", &json!({"how": how}).to_string());
    assert_eq!(
        answer("blocks").content().unwrap().blocks(),
        [Block::text("Hi"), Block::image("image/png", [0; 3])]
    );
    assert_eq!(answer("structured").content().unwrap().blocks(), [Block::text(r#"{"a":1}"#)]);
    assert_eq!(answer("error").error().unwrap().to_string(), r#"TOOL_ERROR: {"a":1}"#);
    assert_eq!(
        answer("refused").to_value()["error"],
        json!({"code": "TOOL_ERROR", "message": "No such page.", "retryable": false, "details": {"last": 3}})
    );
    assert_eq!(answer("broken").code(), Some("INTERNAL_ERROR"));
    assert!(!answer("broken").json().contains("hunter2"));
    assert_eq!(call_now(&registry, "fail", "{}").error().unwrap().to_string(), "TOOL_ERROR: No such file.");
}

#[test]
fn an_rmcp_result_that_would_be_written_as_json_is_refused() {
    /// Fails.
    #[agent_tool]
    async fn optional() -> Option<CallToolResult> {
        Some(CallToolResult::error(Vec::new()))
    }

    /// Fails.
    #[agent_tool]
    async fn boxed() -> Result<Box<CallToolResult>, ToolError> {
        Ok(Box::new(CallToolResult::error(Vec::new())))
    }

    let dynamic =
        Tool::dynamic("dynamic", "Fails.", json!({}), |_, _| async { Ok(CallToolResult::error(Vec::new())) });
    for tool in tools![optional, boxed].and([dynamic]) {
        let error = Registry::builder().tool(tool).build().unwrap_err().to_string();
        assert!(error.contains("an error would go out as a success"), "{error}");
    }
}

#[test]
fn a_shown_error_keeps_a_tool_error_s_cause_hidden() {
    let shown = |error: anyhow::Error| Err::<(), _>(error).show_error("FAILED").unwrap_err().to_string();
    assert_eq!(
        shown(anyhow::anyhow!("no such branch").context("Cannot merge")),
        "FAILED: Cannot merge: no such branch"
    );
    let own = ToolError::new("BUSY", "Try later.").with_source("hunter2");
    assert_eq!(shown(anyhow::Error::new(own).context("Cannot merge")), "BUSY: Try later.");
    assert_eq!(Err::<(), _>("Too long.".to_owned()).show_error("FAILED").unwrap_err().message(), "Too long.");
}

#[tokio::test]
async fn a_result_fits_the_output_schema_that_mcp_lists() {
    #[derive(Serialize, JsonSchema)]
    #[serde(tag = "type")]
    struct Receipt {
        parts: Vec<Receipt>,
        by_speed: BTreeMap<zoo::Speed, u8>,
    }
    /// Pays.
    #[agent_tool]
    async fn pay() -> Receipt {
        let part = Receipt { parts: Vec::new(), by_speed: BTreeMap::from([(zoo::Speed::Slow, 1)]) };
        Receipt { parts: vec![part], by_speed: BTreeMap::new() }
    }
    let (listed, result) = (tools![pay].definitions()[0].to_mcp(), call(tools![pay], "{}").await.to_value());
    assert_eq!((&result["type"], &result["parts"][0]["type"]), (&json!("Receipt"), &json!("Receipt")));
    assert!(jsonschema::is_valid(&listed["outputSchema"], &result), "{listed}");
    assert!(!jsonschema::is_valid(&listed["outputSchema"], &json!({"ok": true, "parts": 1, "by_speed": {}})));
}

#[tokio::test]
async fn enum_keys_durations_and_a_tag_on_an_enum_fit_returns() {
    #[derive(Serialize, JsonSchema)]
    #[serde(tag = "type")]
    enum Tagged {
        Receipt { by_speed: BTreeMap<zoo::Speed, u8>, waits: Vec<jiff::SignedDuration> },
    }
    /// Pays.
    #[agent_tool]
    async fn pay() -> Tagged {
        let waits = [500, -3_600_000, 3_630_000].map(jiff::SignedDuration::from_millis).into();
        Tagged::Receipt { by_speed: BTreeMap::from([(zoo::Speed::Slow, 1)]), waits }
    }
    let result = call(tools![pay], "{}").await.to_value();
    assert_eq!((&result["type"], &result["by_speed"]), (&json!("Receipt"), &json!({"slow": 1})));
    let options = jsonschema::options().should_validate_formats(true);
    options.build(tools![pay].definitions()[0].returns()).unwrap().validate(&result).unwrap();
}
