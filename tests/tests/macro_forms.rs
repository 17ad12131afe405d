//! Every way of writing a tool compiles without warnings, is described rightly, and runs.

#![deny(warnings)]

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{
    Context, Definition, Effect, Registry, ToolError, Tools, Toolset, agent_tool, tools, toolset,
};

/// A registry, with shorthands that take a tool's name.
struct Bench(Registry);

impl Bench {
    fn new(tools: Tools) -> Self {
        Self(Registry::builder().state(7_u32).tools(tools).build().unwrap())
    }

    fn names(&self) -> Vec<String> {
        self.0.definitions().iter().map(|definition| definition.name().to_owned()).collect()
    }

    fn definition(&self, name: &str) -> &Definition {
        self.0.definition(name).unwrap()
    }

    fn properties(&self, name: &str) -> Value {
        self.definition(name).parameters()["properties"].clone()
    }

    fn required(&self, name: &str) -> Value {
        self.definition(name).parameters().get("required").cloned().unwrap_or(json!([]))
    }

    fn result_type(&self, name: &str) -> Value {
        self.definition(name).returns()["oneOf"][0]["properties"]["result"]["type"].clone()
    }

    async fn call(&self, name: &str, arguments: Value) -> Value {
        self.0.call(name, &arguments.to_string(), &Context::new().principal("ann")).await.to_value()
    }

    async fn result(&self, name: &str, arguments: Value) -> Value {
        let outcome = self.call(name, arguments).await;
        assert_eq!(outcome["ok"], true, "{outcome}");
        outcome["result"].clone()
    }

    async fn code(&self, name: &str, arguments: Value) -> Value {
        self.call(name, arguments).await["error"]["code"].clone()
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
enum Size {
    #[default]
    Small,
    Large,
}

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
async fn cfg_picks_tools_on_either_side_of_the_attribute() {
    /// Off.
    #[agent_tool]
    #[cfg(false)]
    async fn version(missing: Missing) {}

    /// On.
    #[agent_tool]
    #[cfg(test)]
    async fn version() -> u8 {
        2
    }

    /// Off.
    #[cfg(false)]
    #[agent_tool]
    async fn wipe(missing: Missing) {}

    let bench = Bench::new(tools![
        version,
        #[cfg(false)]
        wipe
    ]);
    assert_eq!(bench.names(), ["version"]);
    assert_eq!(bench.definition("version").description(), "On.");
    assert_eq!(bench.result("version", json!({})).await, 2);
}

#[tokio::test]
async fn cfg_picks_methods() {
    struct Admin;

    #[toolset]
    impl Admin {
        /// Off.
        #[cfg(false)]
        #[agent_tool]
        async fn version(&self, missing: Missing) {}

        /// On.
        #[agent_tool]
        #[cfg(test)]
        async fn version(&self) -> u8 {
            2
        }

        /// Off, by way of `cfg_attr`.
        #[cfg_attr(test, cfg(false))]
        #[agent_tool]
        async fn wipe(&self, missing: Missing) {}

        // What is compiled out is not checked, so this needs no docs.
        #[agent_tool]
        #[cfg(false)]
        async fn draft(&self) {}
    }

    let bench = Bench::new(Admin.into_tools());
    assert_eq!(bench.names(), ["version"]);
    assert_eq!(bench.result("version", json!({})).await, 2);
}

#[tokio::test]
async fn docs_can_come_from_macros() {
    /// Echoes.
    ///
    #[doc = include_str!("../fixtures/included.md")]
    #[agent_tool]
    async fn echo(#[doc = concat!("A ", "word.")] word: String) -> String {
        word
    }

    let bench = Bench::new(tools![echo]);
    assert_eq!(
        bench.definition("echo").description(),
        "Echoes.\n\nReads its docs from a file.\n\n- one\n- two"
    );
    assert_eq!(bench.properties("echo")["word"]["description"], "A word.");
    assert_eq!(bench.result("echo", json!({"word": "a"})).await, "a");
}

#[tokio::test]
async fn macro_rules_can_make_tools() {
    macro_rules! tool {
        ($(#[$meta:meta])* $vis:vis $name:ident as $label:literal
         ($($(#[$marker:meta])* $argument:ident: $ty:ty),*) -> $output:ty $body:block) => {
            $(#[$meta])*
            #[agent_tool(name = $label)]
            $vis async fn $name($($(#[$marker])* $argument: $ty),*) -> $output $body
        };
    }
    macro_rules! bounded {
        ($name:ident, $ty:ty, $low:literal, $default:expr, $option:meta) => {
            #[doc = concat!("Takes an ", stringify!($ty), ".")]
            #[agent_tool($option)]
            fn $name(#[arg(min = $low, default = $default)] number: $ty) -> $ty {
                number
            }
        };
    }
    macro_rules! marked {
        ($item:item) => {
            #[agent_tool]
            $item
        };
    }
    tool! {
        /// Joins.
        pub(crate) join as "join-words" (
            /// The head.
            #[arg(min_len = 1)] head: &str,
            tail: Option<&str>,
            #[state] count: &u32
        ) -> Result<String, ToolError> { Ok(format!("{head}{}{count}", tail.unwrap_or("-"))) }
    }
    bounded!(small, i8, -3, 1 + 1, timeout = "5s");
    marked! {
        /// Negates.
        async fn negate(#[arg(default = true)] flag: bool) -> bool { !flag }
    }

    let bench = Bench::new(tools![join, small, negate]);
    assert_eq!(bench.definition("join-words").description(), "Joins.");
    assert_eq!(
        bench.properties("join-words"),
        json!({"head": {"type": "string", "minLength": 1, "description": "The head."}, "tail": {"type": "string"}})
    );
    assert_eq!(bench.result("join-words", json!({"head": "a"})).await, "a-7");
    assert_eq!(bench.definition("small").description(), "Takes an i8.");
    assert_eq!(bench.definition("small").options().timeout.unwrap().to_string(), "5s");
    assert_eq!(bench.properties("small")["number"]["minimum"], -3);
    assert_eq!(bench.result("small", json!({})).await, 2);
    assert_eq!(bench.result("negate", json!({})).await, false);
}

#[tokio::test]
async fn macro_rules_can_make_toolsets() {
    macro_rules! getters {
        ($set:ident: $($(#[$meta:meta])* $name:ident: $ty:ty),*) => {
            struct $set { $($name: $ty),* }

            #[toolset]
            impl $set {
                $($(#[$meta])* async fn $name(&self) -> &$ty { &self.$name })*
            }
        };
    }
    getters!(Person: #[doc = "The age."] #[agent_tool(read_only)] age: u8);

    let bench = Bench::new(Person { age: 30 }.into_tools());
    assert_eq!(bench.definition("age").effect(), Effect::ReadOnly);
    assert_eq!(bench.result("age", json!({})).await, 30);
}

#[expect(dead_code, reason = "these items only take the prelude's names")]
mod shadowed {
    #![no_implicit_prelude]

    struct Result;
    struct Ok;
    struct Err;
    struct Option;
    struct Some;
    struct None;
    struct Box;
    struct String;
    struct Vec;
    trait Default {}
    trait From {}
    trait Send {}
    mod core {}
    mod std {}
    mod tool_core {}

    const WORD: &str = "a";

    /// Counts bytes.
    #[::tool_core::agent_tool]
    pub async fn count(
        #[arg(default = WORD)] word: &str,
        #[arg(default)] bytes: &[u8],
        more: ::std::option::Option<&str>,
    ) -> ::std::result::Result<usize, ::tool_core::ToolError> {
        ::std::result::Result::Ok(word.len() + bytes.len() + more.map_or(0, str::len))
    }

    pub struct Set<T>(pub T);

    #[::tool_core::toolset]
    impl<T> Set<T> {
        /// Says yes.
        #[::tool_core::agent_tool]
        fn agree(&self) -> bool {
            true
        }
    }
}

#[tokio::test]
async fn the_prelude_can_be_shadowed() {
    let bench = Bench::new(tools![shadowed::count].and(shadowed::Set(()).into_tools()));
    assert_eq!(bench.result_type("count"), "integer");
    assert_eq!(bench.result("count", json!({"bytes": [1, 2], "more": "abc"})).await, 6);
    assert_eq!(bench.result("agree", json!({})).await, true);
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
async fn a_generic_toolset_has_a_schema_for_each_instance() {
    struct Shelf<T, const N: usize>([T; N]);

    #[toolset]
    impl<T, const N: usize> Shelf<T, N>
    where
        T: serde::de::DeserializeOwned + Serialize + JsonSchema + PartialEq + Send + Sync,
    {
        const LAST: usize = N - 1;

        /// Gets an item.
        #[agent_tool]
        async fn get(&self, #[arg(max = Self::LAST, default = N - 1)] index: usize) -> &T {
            &self.0[index]
        }

        /// Looks for an item.
        #[agent_tool]
        fn has(&self, item: T) -> bool {
            self.0.contains(&item)
        }

        /// Needs no `self`.
        #[agent_tool]
        async fn capacity() -> usize {
            N
        }
    }

    let (flags, words) = (Shelf([true]).into_tools(), Shelf(["a", "b"].map(String::from)).into_tools());
    let bench = Bench::new(flags.prefix("flags").and(words));
    assert_eq!([bench.result_type("flags_get"), bench.result_type("get")], ["boolean", "string"]);
    assert_eq!(bench.properties("get")["index"]["maximum"], 1);
    assert_eq!(bench.result("get", json!({})).await, "b");
    assert_eq!(bench.result("flags_has", json!({"item": false})).await, false);
    assert_eq!(bench.result("capacity", json!({})).await, 2);
}

#[tokio::test]
async fn a_toolset_in_an_arc_is_shared_with_the_host() {
    struct Counter(AtomicU32);

    #[toolset]
    impl Counter {
        /// Counts up.
        #[agent_tool]
        async fn bump(&self, #[state] step: &u32) {
            self.0.fetch_add(*step, Ordering::Relaxed);
        }
    }

    let counter = Arc::new(Counter(AtomicU32::new(1)));
    let bench = Bench(Registry::builder().state(7_u32).toolset(Arc::clone(&counter)).build().unwrap());
    assert_eq!(bench.properties("bump"), json!({}));
    assert_eq!(bench.call("bump", json!({})).await, json!({"ok": true}));
    assert_eq!(counter.0.load(Ordering::Relaxed), 8);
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

#[tokio::test]
async fn tools_come_from_a_crate_that_renames_its_only_dependency() {
    use fixture_renamed::{Counter, all, double};

    let bench = Bench::new(all().and(tools![double].prefix("own")).and(Counter(1).into_tools()));
    assert_eq!(bench.names(), ["double", "greet", "ping", "old", "own_double", "plus"]);
    assert_eq!(bench.definition("own_double").description(), "Doubles a digit.");
    assert_eq!(bench.result("own_double", json!({})).await, 18);
    assert_eq!(bench.code("double", json!({"digit": 0})).await, "ZERO");
    assert_eq!(bench.result("greet", json!({"marks": ["!"]})).await, "Hello from 7, dear ann!");
    assert_eq!(bench.call("ping", json!({})).await, json!({"ok": true}));
    assert_eq!(bench.result("old", json!({})).await, "old");
    assert_eq!(bench.result("plus", json!({"amount": 2})).await, 3);
    assert_eq!(double(2).await.unwrap(), 4);
}
