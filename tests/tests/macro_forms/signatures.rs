//! The shapes that a tool's function can have.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tool_core::{Context, Registry, ToolError, agent_tool, tools, toolset};

use crate::{Bench, Size};

#[tokio::test]
async fn raw_identifiers_lose_their_prefix() {
    /// Matches.
    #[agent_tool]
    async fn r#match(r#type: String) -> String {
        r#type
    }

    let bench = Bench::new(tools![r#match]);
    assert_eq!(bench.properties("match"), json!({"type": {"type": "string"}}));
    assert_eq!(bench.result("match", json!({"type": "a"})).await, "a");
}

#[tokio::test]
async fn arguments_can_be_mutable_or_patterns() {
    #[derive(Deserialize, JsonSchema)]
    struct Page {
        skip: usize,
    }

    /// Sorts.
    #[agent_tool]
    async fn sort(
        mut words: Vec<String>,
        #[arg(flatten)] Page { skip }: Page,
        #[arg(rename = "pair")] (first, _): (String, bool),
    ) -> Vec<String> {
        words.push(first);
        words.sort();
        words.split_off(skip)
    }

    let bench = Bench::new(tools![sort]);
    assert_eq!(bench.required("sort"), json!(["words", "skip", "pair"]));
    let arguments = json!({"words": ["c", "a"], "skip": 1, "pair": ["b", true]});
    assert_eq!(bench.result("sort", arguments).await, json!(["b", "c"]));
}

#[tokio::test]
async fn a_result_is_found_under_any_alias_and_converts_its_error() {
    struct Odd;
    impl From<Odd> for ToolError {
        fn from(_: Odd) -> Self {
            Self::new("ODD", "The number is odd.")
        }
    }
    type Halved = Result<u8, Odd>;

    /// Halves.
    #[agent_tool]
    async fn halve(number: u8) -> Halved {
        if number.is_multiple_of(2) { Ok(number / 2) } else { Err(Odd) }
    }

    /// Parses.
    #[agent_tool]
    fn parse(text: &str) -> anyhow::Result<u8> {
        Ok(text.parse()?)
    }

    let bench = Bench::new(tools![halve, parse]);
    assert_eq!([bench.result_type("halve"), bench.result_type("parse")], ["integer", "integer"]);
    assert_eq!(bench.result("halve", json!({"number": 4})).await, 2);
    assert_eq!(bench.code("halve", json!({"number": 3})).await, "ODD");
    assert_eq!(bench.result("parse", json!({"text": "4"})).await, 4);
    assert_eq!(bench.code("parse", json!({"text": "x"})).await, "INTERNAL_ERROR");
}

#[tokio::test]
async fn a_type_named_result_is_a_plain_value() {
    #[derive(JsonSchema, Serialize)]
    struct Result {
        score: u8,
    }

    /// Scores.
    #[agent_tool]
    async fn score() -> Result {
        Result { score: 3 }
    }

    let bench = Bench::new(tools![score]);
    assert_eq!(bench.definition("score").returns()["oneOf"][0]["required"], json!(["ok", "score"]));
    assert_eq!(bench.call("score", json!({})).await, json!({"ok": true, "score": 3}));
}

#[tokio::test]
async fn a_plain_function_runs_on_another_thread() {
    /// Names its thread.
    #[agent_tool]
    fn thread(#[state] number: &u32, #[context] context: &Context) -> (String, u32, String) {
        (format!("{:?}", std::thread::current().id()), *number, context.get_principal().unwrap().to_owned())
    }

    let bench = Bench::new(tools![thread]);
    assert_eq!(bench.properties("thread"), json!({}));
    let result = bench.result("thread", json!({})).await;
    assert_ne!(result[0], thread(&0, &Context::new().principal("bob")).0);
    assert_eq!((&result[1], &result[2]), (&json!(7), &json!("ann")));
}

#[tokio::test]
async fn an_inline_function_runs_on_the_callers_thread() {
    struct Greeter(&'static str);

    #[toolset]
    impl Greeter {
        /// Greets, and names its thread.
        #[agent_tool(inline)]
        fn greet<'a>(
            &self,
            name: &'a str,
            #[context] context: &Context,
        ) -> (&'static str, &'a str, bool, String) {
            (self.0, name, context.time_left().is_some(), format!("{:?}", std::thread::current().id()))
        }
    }

    let bench = Bench(Registry::builder().toolset(Greeter("Hello")).build().unwrap());
    let here = format!("{:?}", std::thread::current().id());
    assert_eq!(bench.result("greet", json!({"name": "Ann"})).await, json!(["Hello", "Ann", true, here]));
}

#[tokio::test]
async fn an_inline_function_is_guarded_like_any_other() {
    /// Counts its runs, and panics at the second.
    #[agent_tool(inline, read_only, rate_limit = "2/hour")]
    fn count(#[state] runs: &Arc<AtomicU32>) {
        assert_eq!(runs.fetch_add(1, Ordering::Relaxed), 0);
    }

    let runs = Arc::new(AtomicU32::new(0));
    let bench = Bench(Registry::builder().state(Arc::clone(&runs)).tools(tools![count]).build().unwrap());
    let late = Context::new().deadline(std::time::Instant::now());
    assert_eq!(bench.0.call("count", "{}", &late).await.code(), Some("TIMEOUT"));
    assert_eq!(bench.call("count", json!({})).await, json!({"ok": true}));
    assert_eq!(bench.code("count", json!({})).await, "INTERNAL_ERROR");
    assert_eq!(bench.code("count", json!({})).await, "RATE_LIMITED");
    assert_eq!(runs.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn arguments_can_be_borrowed() {
    /// Shows its arguments.
    #[agent_tool]
    async fn show(text: &str, note: Option<&str>, sizes: &[Size], flags: Option<&[bool]>) -> String {
        format!("{text} {note:?} {sizes:?} {flags:?}")
    }

    let bench = Bench::new(tools![show]);
    assert_eq!(bench.required("show"), json!(["text", "sizes"]));
    assert_eq!(bench.properties("show")["flags"], json!({"type": "array", "items": {"type": "boolean"}}));
    assert_eq!(bench.result("show", json!({"text": "\"\n", "sizes": []})).await, "\"\n None [] None");
    let full = json!({"text": "a", "note": "b", "sizes": ["large"], "flags": [true]});
    assert_eq!(bench.result("show", full).await, r#"a Some("b") [Large] Some([true])"#);
}

#[tokio::test]
async fn results_can_borrow_and_lifetimes_can_have_names() {
    use std::borrow::Cow;

    #[derive(JsonSchema, Serialize)]
    struct View<'a> {
        text: &'a str,
    }

    /// Trims.
    #[agent_tool]
    async fn trim(text: &str) -> &str {
        text.trim()
    }

    /// Splits.
    #[agent_tool]
    fn split<'a, 'b>(
        text: &'a str,
        at: &'b str,
        #[state] _number: &'b u32,
    ) -> Result<Vec<&'a str>, ToolError> {
        Ok(text.split(at).collect())
    }

    /// Views.
    #[agent_tool]
    async fn view(text: &str) -> View<'_> {
        View { text }
    }

    /// Picks the first.
    #[agent_tool]
    async fn first<'a>(#[arg(default)] words: &'a [Cow<'a, str>], other: Cow<'a, str>) -> Cow<'a, str> {
        words.first().cloned().unwrap_or(other)
    }

    /// Takes a lifetime through state.
    #[agent_tool]
    async fn peek<'a>(#[state] number: &'a u32, _unused: Option<&'a str>) -> &'a u32 {
        number
    }

    /// Hides its lifetime.
    #[agent_tool]
    #[allow(mismatched_lifetime_syntaxes)]
    fn hidden(text: &str) -> Cow<str> {
        text.into()
    }

    let bench = Bench::new(tools![trim, split, view, first, peek, hidden]);
    assert_eq!(bench.result("peek", json!({})).await, 7);
    assert_eq!([bench.result_type("trim"), bench.result_type("split")], ["string", "array"]);
    assert_eq!(bench.result("trim", json!({"text": " a "})).await, "a");
    assert_eq!(bench.result("split", json!({"text": "a,b", "at": ","})).await, json!(["a", "b"]));
    assert_eq!(bench.call("view", json!({"text": "a"})).await, json!({"ok": true, "text": "a"}));
    assert_eq!(bench.result("first", json!({"other": "a"})).await, "a");
    assert_eq!(bench.result("hidden", json!({"text": "a"})).await, "a");
}

#[tokio::test]
async fn a_tool_takes_from_zero_to_twenty_arguments() {
    macro_rules! check {
        ($($argument:ident)*) => {{
            /// Lists its arguments.
            #[agent_tool]
            async fn list($($argument: String),*) -> Vec<String> {
                vec![$($argument),*]
            }

            let names: &[&str] = &[$(stringify!($argument)),*];
            let bench = Bench::new(tools![list]);
            assert_eq!(bench.required("list"), json!(names));
            let backwards = names.iter().rev().map(|name| (*name, *name)).collect();
            assert_eq!(bench.result("list", backwards).await, json!(names));
        }};
    }
    check!();
    check!(a b c d e f g h i j k l m n o p q r s t);
}
