//! Where aliases meet limits, approvals and hidden arguments.

use serde_json::json;
use tool_core::{Context, Decision, Registry, agent_tool, tools};

use crate::attributes::types::{Open, Pace, Page};
use crate::support::{call, call_now, issues, registry};

/// Lists a folder.
#[agent_tool]
async fn list(#[arg(alias = "dir", alias = "path")] folder: String, #[arg(flatten)] page: Page) -> String {
    format!("{folder} {page:?}")
}

/// Opens.
#[agent_tool]
async fn open(#[arg(flatten)] open: Open) -> String {
    format!("{open:?}")
}

#[test]
fn an_alias_is_its_main_name() {
    let registry = registry(tools![list, open]);
    assert!(!registry.definitions()[0].parameters().to_string().contains("dir"));
    let list = |arguments| call_now(&registry, "list", arguments);
    let expected = "a Page { limit: 1, cursor: None }";
    assert_eq!(list(r#"{"path": "a", "max": "1"}"#).parse::<String>().unwrap(), expected);
    assert_eq!(list(r#"{"dir": "a", "folder": "a", "max": 1}"#).parse::<String>().unwrap(), expected);
    assert_eq!(list(r#"{"dir": "a", "limit": 1, "max": 2}"#).code(), Some("MALFORMED_ARGUMENTS"));
    assert!(issues(&list(r#"{"dir": "a", "max": 10}"#))[0].starts_with("limit: "));
    assert!(issues(&call_now(&registry, "open", r#"{"n": 10}"#))[0].starts_with("number: "));
}

#[test]
fn an_alias_cannot_be_another_arguments_name() {
    /// Adds.
    #[agent_tool]
    async fn add(#[arg(alias = "b")] a: u8, b: u8) -> u8 {
        a + b
    }
    let error = Registry::builder().tools(tools![add]).build().unwrap_err();
    assert!(error.problems()[0].ends_with("its alias `b` is a name that an argument has already"), "{error}");
}

#[tokio::test]
async fn an_alias_does_not_reach_a_hidden_argument() {
    let fixed = || tools![list].map(|tool| tool.fix_argument("folder", "home"));
    assert!(call(fixed(), r#"{"max": 1}"#).await.parse::<String>().unwrap().starts_with("home "));
    assert!(issues(&call(fixed(), r#"{"max": 1, "dir": "etc"}"#).await)[0].starts_with("dir: "));
    let hidden = tools![open].map(|tool| tool.hide_argument("number"));
    assert_eq!(issues(&call(hidden, r#"{"n": 1}"#).await), ["number: cannot be set; leave it out"]);
}

#[tokio::test]
async fn a_variant_that_the_schema_skips_is_no_alias() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    enum Role {
        Guest,
        #[schemars(skip)]
        Owner,
    }
    /// Joins.
    #[agent_tool]
    async fn join(role: Role) -> String {
        format!("{role:?}")
    }
    assert!(issues(&call(tools![join], r#"{"role": "Owner"}"#).await)[0].starts_with("role: "));
}

#[tokio::test]
async fn a_question_shows_main_names_and_no_value_that_does_not_run() {
    #[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
    struct Rest {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        stops: Vec<u8>,
        plain: Option<u8>,
    }
    /// Moves.
    #[agent_tool(confirm = "Go {speed}, past {stops}, with {plain}?")]
    async fn go(#[arg(alias = "how")] speed: Pace, #[arg(flatten)] rest: Rest) -> String {
        format!("{speed:?} {:?} {:?}", rest.stops, rest.plain)
    }
    let builder = Registry::builder().tools(tools![go]).approver(|request| async move {
        assert_eq!(request.question, "Go fast, past (its default), with (none)?");
        assert_eq!(request.arguments, json!({"speed": "fast"}));
        Decision::Approve
    });
    let outcome = builder.build().unwrap().call("go", r#"{"how": "quick"}"#, &Context::new()).await;
    assert_eq!(outcome.parse::<String>().unwrap(), "Fast [] None");
}
