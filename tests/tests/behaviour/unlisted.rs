//! Strings that a schema does not allow and their type takes: unknown tags, and other spellings of a format.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tool_core::{Context, Decision, Registry, agent_tool, tools};
use url::Url;

use crate::attributes::types::{Block, Mode, Nesting};
use crate::support::{call_now, issues, registry};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, JsonSchema)] $item)*};
}

/// A function that calls a tool with a value of this type. The tool prints it.
macro_rules! printer {
    ($ty:ty) => {{
        /// Prints its argument.
        #[agent_tool]
        async fn print(value: $ty) -> String {
            format!("{value:?}")
        }
        let registry = registry(tools![print]);
        move |value: serde_json::Value| call_now(&registry, "print", &json!({"value": value}).to_string())
    }};
}

const COLOGNE: &str = "https://de.wikipedia.org/wiki/Köln";

#[test]
fn an_alias_beside_a_fallback_is_its_own_variant_with_its_limits() {
    let block = printer!(Block);
    assert_eq!(block(json!({"type": "halt"})).parse::<String>().unwrap(), "Stop");
    assert_eq!(block(json!({"type": "new"})).parse::<String>().unwrap(), "Unknown");
    assert!(issues(&block(json!({"type": "input_text", "text": "long"})))[0].contains("at most 3"));
    assert!(issues(&block(json!({"type": "new", "text": "a"})))[0].contains("not a known key"));
}

#[test]
fn an_unknown_tag_is_never_another_variant() {
    assert_eq!(printer!(Mode)(json!({"kind": "new"})).parse::<String>().unwrap(), "Unknown");
    let nesting = printer!(Nesting);
    let run = |block| nesting(json!({"op": "Run", "block": block, "mode": {"kind": "new"}, "signed": "1"}));
    let printed = run(json!({"type": "halt"})).parse::<String>().unwrap();
    assert_eq!(printed, "Run { block: Stop, mode: Unknown, signed: Some(1) }");
    let found = issues(&run(json!({"type": "input_text", "text": "long"})));
    assert!(found[0].starts_with(r#"value.block.type: must be one of "Text""#), "{found:?}");
}

#[test]
fn a_skipped_variant_in_a_tagged_enum_is_no_alias() {
    types! {
        enum Role { Guest, #[schemars(skip)] Owner }
        #[serde(tag = "op")] enum Change { Join { role: Role } }
    }
    let found = issues(&printer!(Change)(json!({"op": "Join", "role": "Owner"})));
    assert!(found[0].starts_with("value.role: "), "{found:?}");
}

#[test]
fn a_type_that_parses_a_format_decides_what_it_takes() {
    types! {
        #[serde(try_from = "String")] struct Sku(String);
        #[serde(tag = "op")] enum Job { Fetch { sku: Sku, url: Url, waits: Vec<jiff::SignedDuration> }, Stop }
        #[serde(untagged)] enum Place { Id(uuid::Uuid), Link(Url) }
    }
    impl TryFrom<String> for Sku {
        type Error = &'static str;
        fn try_from(text: String) -> Result<Self, Self::Error> {
            if text.starts_with("SKU-") { Ok(Self(text)) } else { Err("no SKU") }
        }
    }
    let wait = printer!(jiff::SignedDuration);
    for (sent, read) in [("PT0.5S", "500ms"), ("-PT1H", "1h ago"), ("PT1H30S", "1h 30s")] {
        assert_eq!(wait(json!(sent)).parse::<String>().unwrap(), read);
    }
    assert_eq!(printer!(rust_decimal::Decimal)(json!("1e-5")).parse::<String>().unwrap(), "0.00001");
    let job = json!({"op": "Fetch", "sku": "SKU-1", "url": COLOGNE, "waits": ["PT0.5S"]});
    for outcome in [printer!(Job)(job), printer!(Place)(json!(COLOGNE))] {
        assert!(outcome.parse::<String>().is_ok_and(|read| read.contains("K%C3%B6ln")), "{outcome}");
    }
    let found = issues(&printer!(Vec<chrono::DateTime<chrono::Utc>>)(json!(["2027-03-01T09:00:00", "soon"])));
    assert!(found.len() == 2 && found[0].contains("with a time zone"), "{found:?}");
}

#[test]
fn a_format_or_a_pattern_that_the_author_adds_is_checked() {
    types! {
        #[serde(try_from = "String")] struct Long(String);
        struct Contact {
            #[schemars(url)] home: Option<String>,
            #[schemars(email)] mail: Option<Long>,
            #[schemars(regex(pattern = r"^\d+$"))] price: Option<rust_decimal::Decimal>,
        }
    }
    impl TryFrom<String> for Long {
        type Error = &'static str;
        fn try_from(text: String) -> Result<Self, Self::Error> {
            if text.len() > 3 { Ok(Self(text)) } else { Err("too short") }
        }
    }
    /// Opens.
    #[agent_tool]
    async fn open(#[arg(format = "uri")] text: String, #[arg(pattern = "^https:")] url: Url) -> String {
        format!("{text} {url}")
    }
    assert_eq!(issues(&printer!(Contact)(json!({"home": "a b", "mail": "nobody", "price": "1.5"}))).len(), 3);
    let registry = registry(tools![open]);
    let open = |text, url| call_now(&registry, "open", &json!({"text": text, "url": url}).to_string());
    assert!(open("https://example.com", COLOGNE).is_ok());
    assert_eq!(issues(&open(COLOGNE, "ftp://example.com/Köln")).len(), 2);
}

#[test]
fn a_flattened_enum_shows_a_parsed_field_of_two_variants_once() {
    types! { #[serde(tag = "op")] enum Request { Get { url: Url }, Head { url: Url } } }
    /// Sends.
    #[agent_tool]
    async fn send(#[arg(flatten)] request: Request) -> String {
        format!("{request:?}")
    }
    let registry = registry(tools![send]);
    assert_eq!(registry.definitions()[0].parameters()["properties"]["url"]["format"], "uri");
    assert!(call_now(&registry, "send", &json!({"op": "Head", "url": COLOGNE}).to_string()).is_ok());
}

#[tokio::test]
async fn an_approval_shows_the_defaults_beside_such_a_string() {
    types! {
        struct Fetch { url: Url, #[serde(default)] retries: u8 }
        #[serde(tag = "op")] enum Job { Fetch(Fetch), Stop }
        struct Step { #[serde(default)] pause: u8, #[serde(flatten)] block: Block }
    }
    /// Runs.
    #[agent_tool(confirm = "Run?")]
    async fn run(job: Job, step: Step) -> String {
        format!("{job:?} {step:?}")
    }
    let builder = Registry::builder().tools(tools![run]).approver(|request| async move {
        let shown = format!("{} {}", request.question, request.arguments);
        assert!(shown.contains("retries") && shown.contains("pause"), "{shown}");
        Decision::Approve
    });
    let call = json!({"job": {"op": "Fetch", "url": COLOGNE}, "step": {"type": "new"}}).to_string();
    let outcome = builder.build().unwrap().call("run", &call, &Context::new()).await;
    assert!(outcome.is_ok(), "{outcome}");
}

#[test]
fn a_plain_string_keeps_its_format_after_a_variant_that_parses() {
    types! {
        #[serde(untagged)] enum Target { Id(uuid::Uuid), Link(#[schemars(url)] String) }
    }
    let target = printer!(Target);
    assert!(target(json!("https://example.com")).is_ok());
    assert_eq!(target(json!("hello world")).code(), Some("VALIDATION_ERROR"));
}
