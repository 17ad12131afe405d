//! Such names behind a validated value, where only a call's own value gets to them.

use std::cell::Cell;

use super::*;

/// What a new registry's tool that takes this type answers to each value in turn: its issues, or nothing if it ran.
macro_rules! answers {
    ($ty:ty: $($value:tt),*) => {{
        /// Does nothing.
        #[agent_tool]
        async fn take(_value: $ty) {}
        let registry = registry(tools![take]);
        [$({
            let outcome = call_now(&registry, "take", &json!({"_value": $value}).to_string());
            if outcome.is_ok() { String::new() } else { issues(&outcome).join("\n") }
        }),*]
    }};
}

/// Checks that the calls with these paths were refused for `name`, and that those with none ran.
#[track_caller]
fn assert_lost_at<const N: usize>(answers: [String; N], name: &str, paths: [&str; N]) {
    for (answer, path) in answers.iter().zip(paths) {
        match path {
            "" => assert_eq!(answer, ""),
            _ => assert!(answer.starts_with(&format!(r#"{path}: "{name}" would be lost"#)), "{answers:#?}"),
        }
    }
}

#[test]
fn a_field_behind_a_validated_item_or_key_is_checked_with_the_calls_own_values() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32>, limit: Option<u8> }
        struct Flat { id: u8, #[serde(flatten)] filter: Filter }
        #[serde(tag = "op")] enum Tagged<T> { Wait, Set { to: T } }
        struct Nested { filter: Filter }
        struct Behind { sku: Sku, #[serde(flatten)] nested: Nested }
        struct Tree { parts: Option<BTreeMap<Sku, Tree>>, #[serde(flatten)] filters: Filters }
        struct Filters { filters: Option<(Sku, Filter)> }
    }
    let found = answers!((Sku, Filter): ["SKU-1", {"limit": 1}], ["SKU-2", {"ownerId": 7}], ["SKU-1", {}]);
    assert_lost_at(found, "ownerId", ["", "_value[1]", ""]);
    let found = answers!(BTreeMap<Sku, Filter>: {}, {"SKU-1": {}, "SKU-2": {"ownerId": 7}}, {"SKU-1": {}});
    assert_lost_at(found, "ownerId", ["", "_value.SKU-2", ""]);
    let found = answers!(BTreeMap<Sku, Flat>: {"SKU-1": {"id": 1, "ownerId": 7}}, {"SKU-1": {"id": 1}});
    assert_lost_at(found, "ownerId", ["_value.SKU-1", ""]);
    let found =
        answers!(Tagged<(Sku, Filter)>: {"op": "Wait"}, {"op": "Set", "to": ["SKU-1", {"ownerId": 7}]});
    assert_lost_at(found, "ownerId", ["", "_value.to[1]"]);
    let found = answers!(Behind: {"sku": "SKU-1", "filter": {"ownerId": 7}}, {"sku": "SKU-1", "filter": {}});
    assert_lost_at(found, "ownerId", ["_value.filter", ""]);
    let found = answers!(Tree: {"parts": {"SKU-1": {"parts": {"SKU-2": {"filters": ["SKU-3", {"ownerId": 7}]}}}}}, {});
    assert_lost_at(found, "ownerId", ["_value.parts.SKU-1.parts.SKU-2.filters[1]", ""]);
}

#[test]
fn a_variant_behind_a_validated_item_or_key_is_checked_with_the_calls_own_values() {
    types! {
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(tag = "op")] enum OpenTag { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] enum Sound { Low, High, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(tag = "kind")] enum Tagged<T> { Set { to: T } }
        #[derive(Debug)] struct Mode { mode: Open }
        #[derive(Debug)] struct Behind { sku: Sku, #[serde(flatten)] mode: Mode }
    }
    let found =
        answers!((Sku, Open): ["SKU-1", "halt"], ["SKU-halt", "Go"], ["SKU-1", "Unknown"], ["SKU-1", "HALT"]);
    assert_lost_at(found, "halt", ["_value[1]", "", "", "_value[1]"]);
    let found = answers!(BTreeMap<Sku, Vec<Open>>: {"SKU-1": []}, {"SKU-1": ["Go", "halt"]});
    assert_lost_at(found, "halt", ["", "_value.SKU-1[1]"]);
    let found = answers!((Sku, OpenTag): ["SKU-1", {"op": "Go"}], ["SKU-1", {"op": "halt"}]);
    assert_lost_at(found, "halt", ["", "_value[1].op"]);
    let found = answers!(Tagged<(Sku, Open)>: {"kind": "Set", "to": ["SKU-1", "halt"]}, {"kind": "Set", "to": ["SKU-1", "Go"]});
    assert_lost_at(found, "halt", ["_value.to[1]", ""]);
    let found = answers!(Behind: {"sku": "SKU-1", "mode": "Go"}, {"sku": "SKU-1", "mode": "halt"});
    assert_lost_at(found, "halt", ["", "_value.mode"]);
    let found =
        answers!(Tagged<BTreeMap<Sku, Sound>>: {"kind": "Set", "to": {"SKU-1": "Low", "SKU-2": "Unknown"}});
    assert_lost_at(found, "", [""]);
}

#[test]
fn a_place_behind_two_validated_values_is_checked_once_a_call_has_both() {
    types! {
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
    }
    let found = answers!(BTreeMap<Sku, BTreeMap<Bin, Open>>:
        {"SKU-1": {}},
        {"SKU-1": {}, "SKU-2": {"BIN-1": "halt"}},
        {"SKU-1": {"BIN-1": "Go"}}
    );
    assert_lost_at(found, "halt", ["", "_value.SKU-2.BIN-1", ""]);
    let [invalid, valid] = answers!((Sku, Open): ["tea", "halt"], ["SKU-1", "halt"]);
    assert!(invalid.contains("no SKU") && valid.contains("would be lost"), "{invalid}\n{valid}");
}

#[test]
fn a_place_is_checked_behind_a_validated_value_of_any_shape() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32>, limit: Option<u8> }
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        enum Goods { One(Sku), Two(Sku, Sku) }
        #[serde(try_from = "Vec<u32>")] struct Triple([u32; 3]);
        struct Tree { #[schemars(rename = "ownerId")] owner_id: Option<u32>, parts: Option<Vec<Tree>> }
        struct Trees { by_sku: Option<BTreeMap<Sku, Tree>>, root: Option<Tree> }
        struct Search { sku: Sku, #[serde(flatten)] filter: Filter }
        #[derive(Debug)] #[serde(untagged)] enum Pair { Known((Sku, Open)), Other(Value) }
        #[derive(Debug)] #[serde(untagged)] enum Modes { Known(BTreeMap<Sku, Open>), Free(BTreeMap<String, String>) }
    }
    impl TryFrom<Vec<u32>> for Triple {
        type Error = &'static str;

        fn try_from(items: Vec<u32>) -> Result<Self, Self::Error> {
            items.try_into().map(Self).or(Err("no triple"))
        }
    }
    let found = answers!((Goods, Filter): [{"Two": ["SKU-1", "SKU-2"]}, {"ownerId": 7}]);
    assert_lost_at(found, "ownerId", ["_value[1]"]);
    assert_lost_at(answers!((Triple, Filter): [[1, 2, 3], {"ownerId": 7}]), "ownerId", ["_value[1]"]);
    assert_lost_at(answers!(Trees: {"root": {"ownerId": 7}}, {"root": {}}), "ownerId", ["_value.root", ""]);
    let found =
        answers!((Sku, Search): ["SKU-1", {"sku": "SKU-2", "ownerId": 7}], ["SKU-1", {"sku": "SKU-2"}]);
    assert_lost_at(found, "ownerId", ["_value[1]", ""]);
    assert_lost_at(answers!(Vec<Pair>: [["tea", "Go"], ["SKU-1", "halt"]]), "halt", ["_value[1][1]"]);
    assert_lost_at(answers!(Modes: {"SKU-1": "halt"}, {"SKU-1": "Go"}), "halt", ["_value.SKU-1", ""]);
}

#[test]
fn a_sound_type_is_tried_by_one_call_only() {
    thread_local!(static READS: Cell<usize> = const { Cell::new(0) });
    types! {
        #[derive(Debug)] #[serde(try_from = "String")] struct Counted(Sku);
        #[derive(Debug)] enum Goods { One(Counted), Boxed { sku: Counted } }
        #[derive(Debug)] enum Sound { Low, High, #[serde(other)] Unknown }
        #[derive(Debug)] struct Levels { level: Option<Sound>, page: Option<Page> }
        #[derive(Debug)] struct Behind { goods: Goods, #[serde(flatten)] levels: Levels }
        #[derive(Debug)] struct Order { unsent: Option<BTreeMap<Sku, Page>>, pair: (Goods, Levels), behind: Behind }
    }
    impl TryFrom<String> for Counted {
        type Error = &'static str;

        fn try_from(text: String) -> Result<Self, Self::Error> {
            READS.set(READS.get() + 1);
            Sku::try_from(text).map(Self)
        }
    }
    /// Does nothing.
    #[agent_tool]
    async fn order(#[arg(flatten)] _order: Order) {}
    let (registry, goods) = (registry(tools![order]), json!({"Boxed": {"sku": "SKU-1"}}));
    let arguments = json!({"pair": [goods, {"level": "Low"}], "behind": {"goods": goods, "level": "High"}});
    let reads = [(); 2].map(|()| {
        READS.set(0);
        let outcome = call_now(&registry, "order", &arguments.to_string());
        assert!(outcome.is_ok(), "{outcome}");
        READS.get()
    });
    // Each call reads the two values, and `behind` twice more to see that `level` arrives.
    assert!(reads[0] > 4 && reads[1] == 4, "{reads:?}");
}

#[test]
fn a_place_deep_in_a_recursive_untagged_enum_is_tried_at_the_cost_of_one_level() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32> }
        #[serde(untagged, deny_unknown_fields)] enum Rule {
            All { of: Box<Rule>, all: bool },
            Any { of: Box<Rule>, any: bool },
            Leaf { filters: BTreeMap<Sku, Filter> },
        }
    }
    let leaf = json!({"filters": {"SKU-1": {"ownerId": 7}}});
    let deep = (0..40).fold(leaf, |inner, _| json!({"of": inner, "all": true}));
    let [found] = answers!(Rule: deep);
    assert!(found.contains(r#""ownerId" would be lost"#), "{found}");
}

#[test]
fn the_values_of_a_flattened_map_are_tried_too() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32> }
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] enum Sound { Low, #[serde(other)] Unknown }
        struct Aliased { #[serde(alias = "oid")] owner_id: u32 }
        #[derive(Debug)] struct Flat<T> { a: u8, #[serde(flatten)] rest: BTreeMap<String, T> }
        struct Keyed<T> { a: u8, #[serde(flatten)] rest: BTreeMap<Sku, T> }
    }
    assert_all_name(&problems!(Flat<Filter>), "ownerId");
    assert_all_name(&problems!(Flat<Open>), "halt");
    assert_eq!(answers!(Flat<Aliased>: {"a": 1, "k": {"oid": 7}}), [""]);
    assert_eq!(answers!(Flat<Sound>: {"a": 1, "k": "Later"}), [""]);
    let found = answers!(Keyed<Filter>: {"a": 1, "SKU-1": {"ownerId": 7}});
    assert_lost_at(found, "ownerId", ["_value.SKU-1"]);
}

#[test]
fn such_a_name_is_refused_before_a_person_is_asked() {
    types! { struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32> } }
    /// Does nothing.
    #[agent_tool]
    async fn take(_filters: BTreeMap<Sku, Filter>, #[ask("How many?")] _count: u8) {}
    let outcome = call_now(&registry(tools![take]), "take", r#"{"_filters": {"SKU-1": {"ownerId": 7}}}"#);
    assert!(issues(&outcome)[0].contains(r#""ownerId" would be lost"#), "{outcome}");
}

#[test]
fn no_untagged_variant_answers_for_another() {
    types! {
        enum Plain { Go, Halt }
        enum Speed { Go, Fast }
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] enum Level { Low, High }
        #[derive(Debug)] #[serde(untagged)] enum Either<A, B> { First(A), Second(B) }
    }
    type Maps<A, B> = Either<BTreeMap<Sku, A>, BTreeMap<Bin, B>>;
    let found =
        answers!(Maps<Plain, Speed>: {"SKU-1": "Go"}, {"BIN-1": "Fast"}, {"BIN-1": "Go"}, {"SKU-1": "Halt"});
    assert_eq!(found, [""; 4]);
    let found = answers!(Vec<Either<(Sku, Plain), (Bin, Speed)>>: [["BIN-1", "Go"], ["SKU-1", "Halt"]]);
    assert_eq!(found, [""]);
    let found =
        answers!(Either<BTreeMap<Sku, Plain>, BTreeMap<String, Speed>>: {"SKU-1": "Halt"}, {"a": "Fast"});
    assert_eq!(found, [""; 2]);
    let found = answers!(Maps<Level, Open>: {"SKU-1": "Low"}, {"BIN-1": "Go"}, {"BIN-1": "halt"});
    assert_lost_at(found, "halt", ["", "", "_value.BIN-1"]);
}

#[test]
fn an_invalid_call_settles_nothing() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32>, limit: Option<u8> }
        struct Search { sku: Sku, #[serde(flatten)] filter: Filter }
    }
    let [invalid, valid] = answers!(BTreeMap<Sku, Search>:
        {"SKU-1": {"sku": "tea", "limit": 1}},
        {"SKU-1": {"sku": "SKU-1", "ownerId": 7}}
    );
    assert!(invalid.contains("no SKU") && valid.contains("would be lost"), "{invalid}\n{valid}");
}

#[test]
fn a_place_that_cannot_be_checked_lets_no_call_through() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32> }
        enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[serde(tag = "op")] enum Mute { Set { to: BTreeMap<Sku, Open> } }
        #[serde(untagged)] enum Pair { Known((Sku, Filter)), Other(Value) }
        struct Noted { note: String, pairs: Vec<Pair> }
        #[serde(try_from = "BTreeMap<Sku, Filter>")] struct Several(BTreeMap<Sku, Filter>);
    }
    impl TryFrom<BTreeMap<Sku, Filter>> for Several {
        type Error = &'static str;

        fn try_from(all: BTreeMap<Sku, Filter>) -> Result<Self, Self::Error> {
            (all.len() > 1).then_some(Self(all)).ok_or("too few")
        }
    }
    let [mute] = answers!(Mute: {"op": "Set", "to": {"SKU-1": "halt"}});
    assert!(mute.contains("derive `Debug`"), "{mute}");
    assert_lost_at(answers!(Several: {"SKU-1": {}, "SKU-2": {"ownerId": 7}}), "ownerId", ["_value.SKU-2"]);

    /// Does nothing.
    #[agent_tool]
    async fn take(#[arg(flatten)] _noted: Noted) {}
    let pairs: Vec<Value> =
        std::iter::repeat_n(json!(["tea", {}]), 5000).chain([json!(["SKU-1", {"ownerId": 7}])]).collect();
    let call = |note: String| {
        call_now(&registry(tools![take]), "take", &json!({"note": note, "pairs": pairs}).to_string())
    };
    assert!(issues(&call(String::new()))[0].contains(r#""ownerId" would be lost"#));
    assert_eq!(call("a".repeat(10_000)).code(), Some("INPUT_TOO_LARGE"));
}

#[test]
fn an_escape_hides_no_name_in_an_untagged_variant() {
    types! {
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(untagged)] enum Pair { Known((Sku, Open)), Other(Value) }
    }
    /// Does nothing.
    #[agent_tool]
    async fn take(_pair: Pair) {}
    let outcome = call_now(&registry(tools![take]), "take", r#"{"_pair": ["SKU-1", "h\u0061lt"]}"#);
    assert!(issues(&outcome)[0].contains(r#""halt" would be lost"#), "{outcome}");
}
