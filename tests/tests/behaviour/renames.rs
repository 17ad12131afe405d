//! Names that the schema publishes and serde does not read.

#![expect(dead_code, reason = "the types are only described")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tool_core::{agent_tool, tools};

use crate::support::{call_now, issues, registry};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Deserialize, JsonSchema)] $item)*};
}

/// Each type's name, with the problems of a tool that takes it.
macro_rules! problems {
    ($($ty:ty),*) => {[$({
        /// Does nothing.
        #[agent_tool]
        async fn take(_value: $ty) {}
        (stringify!($ty), tools![take].into_iter().next().unwrap().problems().join("\n"))
    }),*]};
}

// It uses the macros above.
mod in_calls;

#[track_caller]
fn assert_all_name(found: &[(&str, String)], name: &str) {
    let expected = format!("serde does not read `{name}`");
    let missed: Vec<_> = found.iter().filter(|(_, problems)| !problems.contains(&expected)).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

types! {
    /// No made-up value is one of these.
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)] #[serde(try_from = "String")] struct Sku(String);
    #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)] #[serde(try_from = "String")] struct Bin(String);
    #[derive(Debug)] struct Page { limit: u8, cursor: Option<String> }
}

impl TryFrom<String> for Sku {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("SKU-") { Ok(Self(text)) } else { Err("no SKU") }
    }
}

impl TryFrom<String> for Bin {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.starts_with("BIN-").then_some(Self(text)).ok_or("no bin")
    }
}

#[test]
fn a_field_that_only_schemars_renames_fails_the_build() {
    types! {
        struct Plain { #[schemars(rename = "ownerId")] owner_id: Option<u32> }
        #[schemars(rename_all = "camelCase")] struct All { name: String, #[serde(default)] owner_id: u32 }
        #[schemars(rename_all = "camelCase")] struct Required { owner_id: u32 }
        #[schemars(rename_all = "camelCase")] #[serde(deny_unknown_fields)] struct Denying { owner_id: Option<u32> }
        #[schemars(rename_all = "camelCase")] struct Validated { sku: Sku, owner_id: Option<u32> }
        #[serde(tag = "op")] #[schemars(rename_all_fields = "camelCase")]
        enum Tagged { Wait, List { owner_id: Option<u32> } }
        #[serde(untagged)] enum Untagged { Id(u8), Page(Page), Owned(All), Other(Value) }
        #[serde(untagged)] enum Rivals { Owned(Validated), All {} }
        struct Flat { id: u8, #[serde(flatten)] plain: Plain }
        struct FlatRequired { id: u8, #[serde(flatten)] required: Required }
        #[serde(untagged)] enum FlatVariant { Id(u8), Flat(Flat) }
        #[schemars(rename_all = "camelCase")]
        struct Alone { owner_id: Option<u32>, #[serde(flatten)] rest: BTreeMap<String, Value> }
        #[serde(tag = "op")] enum TaggedAlone { Set { to: Alone } }
        #[schemars(rename_all = "camelCase")]
        struct Open { id: u8, owner_id: Option<u32>, #[serde(flatten)] rest: BTreeMap<String, Value> }
    }
    let found = problems!(
        Plain,
        All,
        Required,
        Denying,
        Validated,
        Tagged,
        Untagged,
        Rivals,
        Flat,
        FlatRequired,
        FlatVariant,
        Alone,
        TaggedAlone,
        Open,
        Vec<Plain>
    );
    assert_all_name(&found, "ownerId");
}

#[test]
fn a_variant_that_only_schemars_renames_fails_the_build() {
    types! {
        enum Plain { Go, #[schemars(rename = "halt")] Stop }
        enum Content { #[schemars(rename = "halt")] Stop { at: u8 }, Go }
        #[serde(tag = "op")] #[schemars(rename_all = "lowercase")] enum Tagged { Halt, Go { to: u8 } }
        #[serde(tag = "op")] enum Nested { Set { to: Plain } }
        #[serde(tag = "op")] enum OpenTag { #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        enum Open { #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
    }
    assert_all_name(&problems!(Plain, Content, Tagged, Nested, OpenTag, Open), "halt");
}

#[test]
fn such_a_variant_is_found_beside_a_fallback_in_a_buffered_type() {
    types! {
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(tag = "op")] enum OpenTag { #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] enum Skipped { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] #[schemars(skip)] Unknown }
        #[derive(Debug)] enum Sound { Go, Stop, #[serde(other)] Unknown }
        #[derive(Debug)] enum Unlisted { Go, Stop, #[serde(other)] #[schemars(skip)] Unknown }
        #[derive(Debug)] #[serde(tag = "kind")] enum Tagged<T> { Set { to: T } }
        #[derive(Debug)] #[serde(untagged)] enum Untagged<T> { Id(u8), Set { to: T } }
        #[derive(Debug)] struct Flat<T> { #[serde(flatten)] rest: Rest<T> }
        #[derive(Debug)] struct Rest<T> { to: T }
        #[serde(tag = "kind")] enum Mute { Set { to: Sound } }
    }
    assert_all_name(
        &problems!(Tagged<Open>, Untagged<Open>, Flat<Open>, Tagged<OpenTag>, Flat<OpenTag>),
        "halt",
    );
    for (_, found) in problems!(Skipped, Tagged<Skipped>) {
        assert!(found.contains("reads `halt` as the `#[serde(other)]` variant"), "{found:?}");
    }
    for (_, found) in problems!(Tagged<Sound>, Untagged<Sound>, Flat<Sound>, Tagged<Unlisted>, Unlisted) {
        assert!(found.is_empty(), "{found:?}");
    }
    types! {
        #[serde(tag = "op", content = "with")] enum Adjacent { Go(u8), Stop, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(tag = "op", content = "with")] enum Renamed { #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(tag = "op", content = "with")] enum Units { Go, Stop, #[serde(other)] Unknown }
        #[derive(Debug)] struct Stamped<T> { to: T, #[serde(skip, default = "crate::support::next_id")] id: u64 }
    }
    for (name, found) in problems!(Adjacent, Units, Tagged<Units>, Tagged<Stamped<Sound>>) {
        assert!(found.is_empty(), "{name}: {found}");
    }
    assert_all_name(&problems!(Renamed, Tagged<Renamed>, Tagged<Stamped<Open>>), "halt");
    assert!(problems!(Mute)[0].1.contains("derive `Debug`"));
}

#[test]
fn a_fallback_is_checked_beside_a_clock_a_conversion_or_a_scalar_variant() {
    types! {
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] enum Sound { Low, High, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(from = "Sound")] enum Level { Low, High }
        #[derive(Debug)] #[serde(untagged)] enum Either<T> { Number(u8), Flag(bool), Name(T) }
        #[derive(Debug)] #[serde(tag = "kind")]
        enum Timed<T> { Set { to: T, #[serde(skip, default = "crate::support::coarse_time")] at: u64 } }
        struct Validated<T> { sku: Sku, to: T }
    }
    impl From<Sound> for Level {
        fn from(sound: Sound) -> Self {
            if matches!(sound, Sound::High) { Self::High } else { Self::Low }
        }
    }
    for _ in 0..7 {
        for (name, found) in problems!(Timed<Sound>, Timed<Level>, Either<Sound>, Validated<Sound>) {
            assert!(found.is_empty(), "{name}: {found}");
        }
        assert_all_name(&problems!(Timed<Open>, Either<Open>, Validated<Open>), "halt");
        crate::support::coarse_time();
    }
}

#[test]
fn a_fallback_is_checked_in_the_keys_of_a_map() {
    types! {
        #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
        enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)] enum Sound { Low, High, #[serde(other)] Unknown }
        #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)] #[serde(rename_all = "snake_case")]
        enum Snake { Low, #[serde(other)] NotKnown }
        #[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
        enum Skipped { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] #[schemars(skip)] Unknown }
        #[derive(Debug)] #[serde(tag = "kind")] enum Tagged<T> { Set { to: T } }
        #[derive(Debug)] #[serde(untagged)] enum Untagged<T> { Id(u8), Set(T) }
        #[derive(Debug)] struct Flat<T> { id: u8, #[serde(flatten)] rest: T }
        #[serde(tag = "kind")] enum Mute { Set { to: Map<Sound> } }
    }
    type Map<K> = BTreeMap<K, u8>;
    for (name, found) in problems!(
        Map<Open>,
        Vec<BTreeMap<Open, Sound>>,
        Tagged<Map<Open>>,
        Untagged<Map<Open>>,
        Flat<Map<Open>>
    ) {
        assert!(found.contains("reads `Unknown` and `halt` as the `#[serde(other)]`"), "{name}: {found}");
    }
    for (name, found) in problems!(Map<Skipped>, Tagged<Map<Skipped>>, Flat<Map<Skipped>>) {
        assert!(found.contains("reads `halt` as the `#[serde(other)]`"), "{name}: {found}");
    }
    for (name, found) in problems!(
        Map<Sound>,
        BTreeMap<Sound, Sound>,
        Tagged<Map<Sound>>,
        Untagged<Map<Sound>>,
        Flat<Map<Sound>>,
        Tagged<Map<Snake>>
    ) {
        assert!(found.is_empty(), "{name}: {found}");
    }
    assert!(problems!(Mute)[0].1.contains("derive `Debug`"));
}

#[test]
fn a_fallback_that_a_validated_field_hides_fails_the_build_until_that_has_an_example() {
    types! {
        #[derive(Debug)] enum Open { Go, #[schemars(rename = "halt")] Stop, #[serde(other)] Unknown }
        #[derive(Debug)] #[serde(try_from = "String")] struct Code(String);
        #[derive(Debug)] #[serde(tag = "op")] enum Hidden { Set { code: Code, to: Open } }
        #[derive(Debug)] #[serde(tag = "op")] enum Shown { Set { #[schemars(example = &"SKU-1")] code: Code, to: Open } }
    }
    impl TryFrom<String> for Code {
        type Error = <Sku as TryFrom<String>>::Error;

        fn try_from(text: String) -> Result<Self, Self::Error> {
            Sku::try_from(text).map(|sku| Self(sku.0))
        }
    }
    let [(_, found)] = problems!(Hidden);
    assert!(found.contains("`#[serde(other)]`") && found.contains("#[schemars(example = ..)]"), "{found}");
    assert_all_name(&problems!(Shown), "halt");
}

#[test]
fn types_that_read_their_fields_in_other_ways_build() {
    types! {
        struct Loose { #[schemars(with = "Page")] any: Value, #[schemars(with = "Page")] raw: Box<RawValue> }
        struct Counts { #[schemars(with = "Page")] counts: BTreeMap<String, u8> }
        struct Behind { sku: Sku, #[serde(flatten)] page: Page }
        #[serde(untagged)] enum Swallowed { One(Behind), All {} }
        enum Choice { Sold(Sku), Held { sku: Sku }, Any(Value) }
        struct Chosen { id: u8, #[serde(flatten)] choice: Choice }
        #[serde(tag = "op")] enum Buffered { Run { loose: Counts, choice: Choice, behind: Behind } }
        #[serde(tag = "op")] enum Typed { Run { note: Option<String>, #[serde(flatten)] rest: BTreeMap<String, u8> } }
    }
    let found = problems!(Loose, Counts, Behind, Swallowed, Choice, Chosen, Buffered, Typed);
    assert!(found.iter().all(|(_, problems)| problems.is_empty()), "{found:#?}");
}

#[test]
fn a_name_that_no_made_up_value_gets_to_is_checked_in_each_call() {
    types! {
        struct Filter { #[schemars(rename = "ownerId")] owner_id: Option<u32>, limit: Option<u8> }
        struct Search { sku: Sku, #[serde(flatten)] filter: Filter }
    }
    /// Searches.
    #[agent_tool]
    async fn search(#[arg(flatten)] search: Search, _dry: Option<bool>) -> Option<u8> {
        search.filter.limit
    }
    let registry = registry(tools![search]);
    let search = |arguments: Value| call_now(&registry, "search", &arguments.to_string());
    assert_eq!(search(json!({"sku": "SKU-1", "limit": 3, "_dry": null})).parse::<u8>().unwrap(), 3);
    let found = issues(&search(json!({"sku": "SKU-1", "ownerId": 7})));
    assert!(found[0].contains(r#""ownerId" would be lost"#), "{found:?}");
}
