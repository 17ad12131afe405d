//! Types whose own `Deserialize` refuses values that their schemas allow.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use tool_core::{Context, Decision, Patch, Tool, agent_tool, tools};

use crate::support::{call_now, issues, registry};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, JsonSchema)] $item)*};
}

/// A tool with one argument, and serde's own reading of that. Both give the value as `Debug` prints it.
struct Subject {
    tool: Tool,
    serde: fn(&str) -> String,
}

macro_rules! subject {
    ($ty:ty) => {{
        /// Prints its argument.
        #[agent_tool]
        async fn print(value: $ty) -> String {
            format!("{value:?}")
        }
        let serde = |text: &str| format!("{:?}", serde_json::from_str::<$ty>(text).unwrap());
        Subject { tool: tools![print].into_iter().next().unwrap(), serde }
    }};
}

impl Subject {
    #[track_caller]
    fn keeps(self, value: Value) -> Self {
        let outcome = call_now(&registry([self.tool.clone()]), "print", &json!({"value": value}).to_string());
        assert_eq!(outcome.parse::<String>().ok(), Some((self.serde)(&value.to_string())), "{outcome}");
        self
    }

    /// `value` is one that serde takes, and loses a part of.
    #[track_caller]
    fn refuses(self, value: Value) -> Self {
        let outcome = call_now(&registry([self.tool.clone()]), "print", &json!({"value": value}).to_string());
        assert_eq!(
            outcome.code(),
            Some("VALIDATION_ERROR"),
            "serde gives {}",
            (self.serde)(&value.to_string())
        );
        self
    }

    fn problems_under_approval(self) -> Vec<String> {
        self.tool.confirm("Go?").problems()
    }

    async fn question(&self, value: Value) -> String {
        let view = registry([self.tool.clone().confirm("Go?")]).view(&Context::new()).defer_approvals();
        let outcome = view.call("print", &json!({"value": value}).to_string()).await;
        let pending = outcome.pending().unwrap_or_else(|| panic!("{outcome}")).clone();
        let outcome = view.resume(pending.clone(), Decision::Approve).await;
        assert_eq!(outcome.parse::<String>().ok(), Some((self.serde)(&value.to_string())), "{outcome}");
        pending.question().to_owned()
    }
}

types! {
    #[serde(try_from = "u8")] struct Digit(u8);
    /// No made-up value is one of these.
    #[serde(try_from = "String")] struct Sku(String);
    struct Small { a: u8 }
    struct Large { a: u8, b: u8 }
    #[serde(untagged)] enum Id { Number(u8), Name(String) }
    #[serde(untagged)] enum Target { One { sku: Sku }, All {} }
    enum Stage { Test, Live }
}

impl TryFrom<u8> for Digit {
    type Error = &'static str;
    fn try_from(digit: u8) -> Result<Self, Self::Error> {
        if digit < 10 { Ok(Self(digit)) } else { Err("too large") }
    }
}

impl TryFrom<String> for Sku {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("SKU-") { Ok(Self(text)) } else { Err("no SKU") }
    }
}

fn live() -> Option<Stage> {
    Some(Stage::Live)
}

#[test]
fn a_refused_value_does_not_fall_to_a_variant_with_a_smaller_part() {
    types! {
        #[serde(untagged)] enum Nested { A { inner: Large, n: Digit, id: Id }, B { inner: Small, n: u8, id: Id } }
        #[serde(untagged)] enum Pair { A(Large, Digit), B(Small, u8) }
        struct Line { a: Digit, b: Option<u8>, note: Patch<u8> }
        #[serde(untagged)] enum Lists { A(Vec<Line>), B(Vec<Small>) }
        #[serde(untagged)] enum Maps { A(BTreeMap<String, Line>), B(BTreeMap<String, Small>) }
        struct Node { n: Digit, b: Option<u8>, next: Option<Box<Node>> }
        struct Bare { n: u8, next: Option<Box<Bare>> }
        #[serde(untagged)] enum Chain { A(Node), B(Bare) }
    }
    let large = json!({"a": 1, "b": 2});
    subject!(Nested)
        .keeps(json!({"inner": large, "n": 9, "id": "x"}))
        .keeps(json!({"inner": {"a": 1}, "n": 10, "id": "x"}))
        .refuses(json!({"inner": large, "n": 10, "id": "x"}))
        .refuses(json!({"n": 10, "id": 1, "inner": large}));
    subject!(Vec<Pair>).keeps(json!([[large, 9], [{"a": 1}, 10]])).refuses(json!([[large, 9], [large, 10]]));
    subject!(Lists)
        .keeps(json!([large, {"a": 2}, {"a": 3}]))
        .keeps(json!([{"a": 10}]))
        .refuses(json!([large, {"a": 10}]))
        .refuses(json!([{"a": 10}, large]));
    subject!(Maps).keeps(json!({"x": large, "y": {"a": 2}})).refuses(json!({"x": large, "y": {"a": 10}}));
    let deep = |n: u8| (0..9).fold(json!({"n": 1, "b": 2}), |next, _| json!({"n": n, "next": next}));
    subject!(Chain).keeps(deep(9)).refuses(deep(10));
}

#[test]
fn a_variant_that_takes_no_made_up_value_is_held_to_its_fields() {
    types! {
        struct Order { sku: Sku, target: Target, by_name: BTreeMap<String, Value> }
        struct Flat { owner: Sku, #[serde(flatten)] target: Target }
        #[serde(untagged)] enum Lenient { One { sku: Sku }, Other(Value) }
    }
    subject!(Target).keeps(json!({"sku": "SKU-1"})).keeps(json!({})).refuses(json!({"sku": "tea"}));
    let order = |sku: &str| json!({"sku": "SKU-1", "target": {"sku": sku}, "by_name": {"a": 1}});
    subject!(Order).keeps(order("SKU-2")).refuses(order("tea"));
    subject!(Flat)
        .keeps(json!({"owner": "SKU-1", "sku": "SKU-2"}))
        .refuses(json!({"owner": "SKU-1", "sku": "tea"}));
    subject!(Lenient).keeps(json!({"sku": "SKU-1"})).keeps(json!({"sku": "tea"}));
}

#[test]
fn flattened_fields_beside_a_validated_one_arrive_whole() {
    fn some<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<u8>>, D::Error> {
        Option::deserialize(deserializer).map(Some)
    }
    types! {
        struct Parcel { sku: Sku, note: Option<String>, #[serde(flatten)] both: Option<Large> }
        struct Extra { code: Sku }
        struct Tagged { #[serde(flatten)] extra: Option<Extra> }
        struct Change { #[serde(default, deserialize_with = "some", alias = "up")] parent: Option<Option<u8>> }
        struct Move { sku: Sku, #[serde(flatten)] change: Change }
    }
    subject!(Parcel)
        .keeps(json!({"sku": "SKU-1", "a": 1, "b": 2, "note": "n"}))
        .keeps(json!({"sku": "SKU-1", "note": "n"}))
        .refuses(json!({"sku": "SKU-1", "a": 1}));
    subject!(Tagged).keeps(json!({"code": "SKU-1"})).keeps(json!({})).refuses(json!({"code": "tea"}));
    subject!(Move).keeps(json!({"sku": "SKU-1", "parent": null})).keeps(json!({"sku": "SKU-1"}));
}

#[test]
fn a_loss_that_no_call_could_be_checked_for_fails_the_build_until_there_is_an_example() {
    types! {
        struct Rest { target: Target }
        struct Hidden { sku: Sku, #[serde(flatten)] rest: Rest }
        struct Shown { #[schemars(example = &"SKU-1")] sku: Sku, #[serde(flatten)] rest: Rest }
    }
    for problems in [subject!(Hidden).tool.problems(), subject!((Sku, Target)).tool.problems()] {
        assert!(problems[0].contains("could drop `sku`") && problems[0].contains("example"), "{problems:?}");
    }
    let order = |sku: &str| json!({"sku": "SKU-1", "target": {"sku": sku}});
    subject!(Shown).keeps(order("SKU-2")).refuses(order("tea"));
    subject!((Sku, Large)).keeps(json!(["SKU-1", {"a": 1, "b": 2}]));
}

#[tokio::test]
async fn an_approver_is_told_of_an_option_that_may_hide_a_default() {
    types! {
        struct Beside { sku: Sku, #[serde(default = "live")] stage: Option<Stage> }
        struct Plan { #[serde(default = "live")] stage: Option<Stage> }
        struct Flat { #[serde(flatten)] plan: Plan }
        #[serde(untagged)] enum Either { Id(u8), Plan { #[serde(default = "live")] stage: Option<Stage> } }
        #[derive(Serialize)] enum Shown { Test, Live }
        struct Advised { #[serde(default)] stage: Option<Shown>, note: Option<String>, id: Option<uuid::Uuid> }
        struct Fine { #[serde(flatten)] advised: Advised }
    }
    let omitting = [
        (subject!(Beside), json!({"sku": "SKU-1"})),
        (subject!(Flat), json!({})),
        (subject!(Either), json!({})),
    ];
    for (subject, mut value) in omitting {
        assert_eq!(subject.question(value.clone()).await, "Go? (Not given, and left to the tool: stage.)");
        value["stage"] = json!("Test");
        assert_eq!(subject.question(value).await, "Go?");
    }
    assert_eq!(subject!(Fine).question(json!({})).await, "Go?");
}

#[tokio::test]
async fn an_approver_is_told_of_a_default_whose_type_looks_like_a_string() {
    fn prod() -> Option<Host> {
        Some(Host("prod".to_owned()))
    }
    types! {
        #[serde(transparent)] struct Host(String);
        struct Plan { #[serde(default = "prod")] host: Option<Host>, spare: Option<Host>, note: Option<String> }
        struct Flat { #[serde(flatten)] plan: Plan }
        #[serde(untagged)] enum Either { Id(u8), Plan(Plan) }
    }
    for subject in [subject!(Flat), subject!(Either)] {
        assert_eq!(subject.question(json!({})).await, "Go? (Not given, and left to the tool: host.)");
        assert_eq!(subject.question(json!({"host": "test"})).await, "Go?");
    }

    #[derive(Deserialize, JsonSchema)]
    struct Redacted(Flat);
    impl std::fmt::Debug for Redacted {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("Redacted")
        }
    }
    let question = subject!(Redacted).question(json!({"note": "a"})).await;
    assert_eq!(question, "Go? (Not given, and left to the tool: host, spare.)");
}

#[tokio::test]
async fn a_question_stays_the_same_beside_a_field_that_holds_the_time() {
    types! {
        struct Plan { note: Option<String>, count: Option<u8> }
        struct Timed { #[serde(flatten)] plan: Plan, #[serde(skip, default = "crate::support::coarse_time")] at: u64 }
    }
    let view = registry([subject!(Timed).tool.confirm("Go?")]).view(&Context::new()).defer_approvals();
    for _ in 0..7 {
        let pending = view.call("print", r#"{"value": {}}"#).await.pending().unwrap().clone();
        assert_eq!(pending.question(), "Go?");
        assert!(view.resume(pending, Decision::Approve).await.is_ok());
        crate::support::coarse_time();
    }
}

#[tokio::test]
async fn a_default_that_no_call_could_send_is_shown_and_runs() {
    types! {
        struct Paging { #[serde(default)] #[schemars(range(min = 1))] page: u32, #[serde(default)] size: u8 }
        #[derive(Default, Serialize)] #[serde(rename_all(deserialize = "camelCase"))] struct Style { line_width: u8 }
        struct Styled { #[serde(default)] style: Style }
    }
    assert_eq!(subject!(Paging).question(json!({})).await, "Go? (By default, page: 0.)");
    assert!(subject!(Styled).question(json!({})).await.contains("line_width"));

    /// Lists.
    #[agent_tool]
    async fn list(#[arg(flatten)] paging: Paging) -> u32 {
        paging.page
    }
    assert_eq!(call_now(&registry(tools![list]), "list", "{}").parse::<u32>().ok(), Some(0));
}

#[test]
fn a_map_with_typed_keys_is_checked_for_dropped_fields() {
    types! {
        #[derive(PartialEq, Eq, PartialOrd, Ord)] #[serde(try_from = "String")] struct Shelf(String);
        #[serde(untagged)] enum Either { ById(BTreeMap<uuid::Uuid, Target>), Notes(BTreeMap<String, String>) }
        struct Shown { #[schemars(example = json!({"SKU-1": {}}))] by_shelf: BTreeMap<Shelf, Target> }
    }
    impl TryFrom<String> for Shelf {
        type Error = &'static str;
        fn try_from(text: String) -> Result<Self, Self::Error> {
            Sku::try_from(text).map(|sku| Self(sku.0))
        }
    }
    for (subject, key) in [
        (subject!(BTreeMap<uuid::Uuid, Target>), "67e55044-10b1-426f-9247-bb680e5fe0c8"),
        (subject!(Either), "67e55044-10b1-426f-9247-bb680e5fe0c8"),
        (subject!(BTreeMap<std::net::IpAddr, Target>), "192.0.2.9"),
        (subject!(BTreeMap<u8, Target>), "3"),
    ] {
        subject
            .keeps(json!({key: {"sku": "SKU-1"}}))
            .keeps(json!({key: {}}))
            .refuses(json!({key: {"sku": "tea"}}));
    }
    let problems = subject!(BTreeMap<Shelf, Target>).tool.problems();
    assert!(problems[0].contains("could drop `sku`") && problems[0].contains("the map"), "{problems:?}");
    let shelved = |sku: &str| json!({"by_shelf": {"SKU-9": {"sku": sku}}});
    subject!(Shown).keeps(shelved("SKU-2")).refuses(shelved("tea"));
    subject!(BTreeMap<Shelf, Large>).keeps(json!({"SKU-9": {"a": 1, "b": 2}}));
}

#[test]
fn a_patch_does_not_hide_a_shadowed_variant() {
    types! {
        #[serde(untagged)] enum Change { Edit { id: String, note: Patch<String> }, Delete { id: String, force: bool } }
        #[serde(untagged)] enum Advised { Delete { id: String, force: bool }, Edit { id: String, note: Patch<String> } }
    }
    let problems = subject!(Change).tool.problems();
    assert!(problems[0].contains("drop `force`; put the larger variant first"), "{problems:?}");
    subject!(Advised).keeps(json!({"id": "a", "force": true})).keeps(json!({"id": "a", "note": null}));
}

#[test]
fn a_call_that_an_earlier_variant_would_take_a_part_of_is_refused() {
    types! {
        #[serde(untagged)] enum Query { Page { limit: Option<u32> }, Labels(BTreeMap<String, String>) }
        #[serde(untagged)] enum Flat { Id { id: u8 }, More { id: u8, #[serde(flatten)] more: BTreeMap<String, Value> } }
        struct Known { #[serde(alias = "first")] a: u8, inner: Option<Small> }
        #[serde(untagged)] enum Open { Known(Known), Many(Vec<Small>), Other(Value) }
        #[serde(untagged)] enum Notify {
            Mail { #[schemars(email)] to: String },
            Hook { #[schemars(url)] to: String, secret: String },
        }
        #[serde(untagged)] enum Typed { Id { to: uuid::Uuid }, Hook { to: url::Url, secret: String } }
        #[serde(deny_unknown_fields)] struct Strict { a: u8 }
        #[serde(untagged)] enum Denying { Known(Strict), Other(Value) }
        #[serde(tag = "op")] enum Event { Stop, Go { a: u8 }, #[serde(untagged)] Other(Value) }
    }
    subject!(Query)
        .keeps(json!({"limit": 1}))
        .keeps(json!({}))
        .keeps(json!({"limit": "none", "env": "prod"}))
        .refuses(json!({"env": "prod"}));
    subject!(Flat).keeps(json!({"id": 1})).refuses(json!({"id": 1, "env": "prod"}));
    subject!(Vec<Open>)
        .keeps(
            json!([{"a": 1}, {"first": 1}, {"b": 2}, {"a": "x", "b": 2}, [{"a": 1}], [{"b": 2}], "text", {}]),
        )
        .refuses(json!([{"a": 1, "b": 2}]))
        .refuses(json!([{"first": 1, "b": 2}]))
        .refuses(json!([{"a": 1, "inner": {"a": 1, "b": 2}}]))
        .refuses(json!([[{"a": 1, "b": 2}, {"a": 1}]]));
    let hook = json!({"to": "https://example.com/", "secret": "s"});
    subject!(Notify).keeps(json!({"to": "ann@example.com"})).refuses(hook.clone());
    subject!(Typed).keeps(hook);
    subject!(Denying).keeps(json!({"a": 1, "b": 2}));
    subject!(Event)
        .keeps(json!({"op": "Go", "a": 1}))
        .keeps(json!({"op": "Wait", "a": 1, "b": 2}))
        .refuses(json!({"op": "Go", "a": 1, "b": 2}))
        .refuses(json!({"op": "Stop", "a": 1}));
    assert_eq!(subject!(Open).tool.definition().parameters()["properties"]["value"]["anyOf"][2], json!({}));
}

#[test]
fn variants_that_overlap_need_the_same_defaults_under_approval() {
    fn many() -> u32 {
        500
    }
    types! {
        #[serde(untagged)] enum Differing { A { id: Sku, #[serde(default)] n: u32 }, B { id: String, #[serde(default = "many")] n: u32 } }
        #[serde(untagged)] enum Alike { A { id: Sku, #[serde(default)] n: u32 }, B { id: String, #[serde(default)] n: u32 } }
        #[serde(untagged)] enum Apart { A { id: u8, #[serde(default)] n: u32 }, B { id: String, #[serde(default = "many")] n: u32 } }
        #[serde(tag = "by")] enum Tagged { A { id: Sku, #[serde(default)] n: u32 }, B { id: String, #[serde(default = "many")] n: u32 } }
    }
    let problems = subject!(Vec<Differing>).problems_under_approval();
    assert!(problems[0].contains("which default of `n`"), "{problems:?}");
    assert_eq!(subject!(Differing).tool.problems(), [""; 0]);
    for subject in [subject!(Alike), subject!(Apart), subject!(Tagged)] {
        assert_eq!(subject.problems_under_approval(), [""; 0]);
    }
}

#[test]
fn a_key_that_an_earlier_variant_would_drop_is_found_at_any_depth_and_named() {
    types! {
        struct Folder { name: String, files: Vec<File> }
        struct File { size: u8, unpacked: Option<Box<Folder>> }
        #[serde(untagged)] enum Upload { Known(Folder), Other(Value) }
    }
    let nested = |levels: usize, last: Value| {
        (0..levels).fold(
            json!({"name": "a", "files": [last]}),
            |folder, _| json!({"name": "a", "files": [{"size": 1}, {"size": 1, "unpacked": folder}]}),
        )
    };
    let upload = registry([subject!(Upload).keeps(nested(9, json!({"size": 1}))).tool]);
    for levels in 0..9 {
        let call = json!({"value": nested(levels, json!({"size": 1, "mode": 7}))});
        let found = issues(&call_now(&upload, "print", &call.to_string()));
        assert!(found[0].starts_with("value: ") && found[0].contains(r#""mode" would be lost"#), "{found:?}");
    }
    let target = registry([subject!(Vec<Target>).tool]);
    let found = issues(&call_now(&target, "print", r#"{"value": [{}, {"sku": "tea"}]}"#));
    assert!(found[0].starts_with("value[1]: ") && found[0].contains(r#""sku" would be lost"#), "{found:?}");
}
