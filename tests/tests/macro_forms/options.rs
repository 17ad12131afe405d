//! The values that `#[agent_tool(..)]` and `#[arg(..)]` take.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use tool_core::{Registry, agent_tool, tools};

use crate::{Bench, Size};

#[tokio::test]
async fn rename_all_changes_the_case_and_yields_to_rename() {
    macro_rules! check {
        ($($case:literal => $name:literal),*) => {$({
            /// Adds.
            #[agent_tool(rename_all = $case)]
            async fn add(first_number: u8, #[arg(rename = "b_b")] second_number: u8) -> u8 {
                first_number + second_number
            }

            let bench = Bench::new(tools![add]);
            assert_eq!(bench.required("add"), json!([$name, "b_b"]));
            assert_eq!(bench.result("add", json!({$name: 1, "b_b": 2})).await, 3);
        })*};
    }
    check!(
        "camelCase" => "firstNumber", "PascalCase" => "FirstNumber",
        "snake_case" => "first_number", "SCREAMING_SNAKE_CASE" => "FIRST_NUMBER",
        "kebab-case" => "first-number", "SCREAMING-KEBAB-CASE" => "FIRST-NUMBER",
        "lowercase" => "first_number", "UPPERCASE" => "FIRST_NUMBER"
    );
}

#[tokio::test]
async fn options_take_literals_and_expressions() {
    const TEXT: &str = "Repeats \"a\".";
    const KIB: usize = 1024;

    #[agent_tool(
        name = "_a_name_of_exactly_sixty-four_characters_which_is_the_very_limit",
        title = "Say \"a\"",
        description = TEXT,
        idempotent,
        destructive,
        closed_world,
        tags("a", "b"),
        timeout = "none",
        max_output = 2 * KIB,
        meta = json!({"ui": {"rows": KIB}}),
    )]
    async fn repeat(times: usize) -> String {
        "a".repeat(times)
    }

    let bench = Bench::new(tools![repeat]);
    let name = &bench.names()[0];
    let options = bench.definition(name).options();
    assert_eq!((name.len(), bench.definition(name).description()), (64, TEXT));
    assert_eq!(options.title.as_deref(), Some("Say \"a\""));
    assert!(options.idempotent && options.destructive && options.closed_world && !options.read_only);
    assert_eq!(options.tags, ["a", "b"]);
    assert_eq!(options.timeout.unwrap().duration(), None);
    assert_eq!(options.meta, Some(json!({"ui": {"rows": 1024}})));
    assert_eq!(bench.result(name, json!({"times": 2})).await, "aa");
    assert_eq!(bench.code(name, json!({"times": 2 * KIB})).await, "OUTPUT_TOO_LARGE");
}

/// The value of `keyword` for each argument, in order.
fn each(properties: &Value, keyword: &str) -> Value {
    properties.as_object().unwrap().values().map(|property| property[keyword].clone()).collect()
}

#[tokio::test]
async fn literal_defaults_are_json() {
    /// Gives its arguments back.
    #[agent_tool]
    async fn echo(
        #[arg(default = 0x10)] hex: u8,
        #[arg(default = -1_000_i32)] negative: i32,
        #[arg(default = 0.1)] float: f32,
        #[arg(default = true)] flag: bool,
        #[arg(default = "a\"\n")] text: &str,
        #[arg(default = 'x')] letter: char,
        #[arg(default = "large")] size: Size,
        #[arg(default = ["small"])] sizes: Vec<Size>,
        #[arg(default = 3)] optional: Option<u8>,
    ) -> (u8, i32, f32, bool, String, char, Size, Vec<Size>, Option<u8>) {
        (hex, negative, float, flag, text.to_owned(), letter, size, sizes, optional)
    }

    let bench = Bench::new(tools![echo]);
    let defaults = json!([16, -1000, 0.1, true, "a\"\n", "x", "large", ["small"], 3]);
    assert_eq!(bench.required("echo"), json!([]));
    assert_eq!(each(&bench.properties("echo"), "default"), defaults);
    assert_eq!(bench.result("echo", json!({})).await, defaults);
    assert_eq!(bench.result("echo", json!({"hex": 1})).await[0], 1);
}

#[tokio::test]
async fn expression_defaults_are_typed() {
    const WORD: &str = "a";
    const BYTES: &[u8] = &[1, 2];

    /// Gives its arguments back.
    #[agent_tool]
    async fn echo(
        #[arg(default)] bare: Size,
        #[arg(default = Size::Large)] variant: Size,
        #[arg(default = 60 * 60)] product: u64,
        #[arg(default = WORD)] owned: String,
        #[arg(default = WORD.repeat(2))] borrowed: &str,
        #[arg(default = BYTES)] slice: &[u8],
        #[arg(default = vec![3])] list: Vec<u8>,
        #[arg(default = Some(WORD))] some: Option<&str>,
        #[arg(default = None)] none: Option<&str>,
        #[arg(default = Some(BYTES))] bytes: Option<&[u8]>,
    ) -> Value {
        json!([bare, variant, product, owned, borrowed, slice, list, some, none, bytes])
    }

    let bench = Bench::new(tools![echo]);
    let defaults = json!(["small", "large", 3600, "a", "aa", [1, 2], [3], "a", null, [1, 2]]);
    assert_eq!(bench.required("echo"), json!([]));
    assert_eq!(each(&bench.properties("echo"), "default"), defaults);
    assert_eq!(bench.result("echo", json!({})).await, defaults);
}

#[tokio::test]
async fn an_expression_default_is_evaluated_for_each_call_that_needs_it() {
    static NEXT: AtomicU32 = AtomicU32::new(0);

    /// Gives a ticket.
    #[agent_tool]
    async fn ticket(#[arg(default = NEXT.fetch_add(1, Ordering::Relaxed))] number: u32) -> u32 {
        number
    }

    let bench = Bench::new(tools![ticket]);
    assert_eq!(bench.properties("ticket")["number"]["default"], 0);
    assert_eq!(bench.result("ticket", json!({})).await, 1);
    assert_eq!(bench.result("ticket", json!({"number": 9})).await, 9);
    assert_eq!(bench.result("ticket", json!({})).await, 2);
}

#[test]
fn a_literal_default_or_example_that_does_not_fit_fails_the_build() {
    /// Packs.
    #[agent_tool]
    async fn pack(#[arg(default = "huge")] _size: Size, #[arg(max = 3, example = 4)] _count: u8) {}

    let error = Registry::builder().tools(tools![pack]).build().unwrap_err();
    let [default, example] = error.problems() else { panic!("{error}") };
    assert!(default.contains("`_size`: its default") && example.contains("`_count`: its example"), "{error}");
}

#[tokio::test]
async fn examples_add_up_and_leave_an_argument_required() {
    /// Counts.
    #[agent_tool]
    async fn count(
        #[arg(example = "small", example = Size::Large)] size: Size,
        #[arg(example = [1, -2])]
        #[arg(example = json!([3]))]
        numbers: &[i8],
    ) -> String {
        format!("{size:?} {}", numbers.len())
    }

    let bench = Bench::new(tools![count]);
    assert_eq!(each(&bench.properties("count"), "examples"), json!([["small", "large"], [[1, -2], [3]]]));
    assert_eq!(bench.required("count"), json!(["size", "numbers"]));
    assert_eq!(bench.result("count", json!({"size": "large", "numbers": []})).await, "Large 0");
}

#[tokio::test]
async fn limits_can_be_constant_expressions() {
    const STEP: i32 = 5;
    const LOWER: &str = "^[a-z]+$";

    /// Labels.
    #[agent_tool]
    async fn label(
        #[arg(min = -STEP, max = STEP * 4, multiple_of = STEP)] number: i32,
        #[arg(exclusive_min = 0.5 - 0.5, exclusive_max = f64::from(STEP))] share: f64,
        #[arg(min_len = 1 + 1, max_len = LOWER.len(), pattern = LOWER)] word: &str,
    ) -> String {
        format!("{number} {share} {word}")
    }

    let bench = Bench::new(tools![label]);
    assert_eq!(
        bench.properties("label"),
        json!({
            "number": {"type": "integer", "minimum": -5, "maximum": 20, "multipleOf": 5},
            "share": {"type": "number", "exclusiveMinimum": 0.0, "exclusiveMaximum": 5.0},
            "word": {"type": "string", "minLength": 2, "maxLength": 8, "pattern": LOWER},
        })
    );
    assert_eq!(bench.result("label", json!({"number": 20, "share": 0.5, "word": "ab"})).await, "20 0.5 ab");
    let refused = bench.call("label", json!({"number": 25, "share": 5, "word": "AB"})).await;
    assert_eq!(refused["error"]["issues"].as_array().unwrap().len(), 3, "{refused}");
}
