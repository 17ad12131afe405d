//! The diff on what a typed tool enforces and no schema says: variants, keys, nulls and unlisted aliases.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use tool_core::{Definition, Registry, agent_tool, review, tools};
use uuid::Uuid;

use crate::diff::lines;
use crate::diff_types::{changes, flattening, is_breaking, taking, types};
use crate::support::registry;

fn saved(registry: &Registry) -> Vec<Definition> {
    serde_json::from_value(json!(registry.definitions())).unwrap()
}

fn breaking(mut changes: Vec<String>) -> Vec<String> {
    changes.retain(|change| change.starts_with("Breaking"));
    changes
}

#[test]
fn each_variant_of_a_flattened_enum_is_compared() {
    types! {
        #[serde(tag = "op")] enum Loose { Add { text: String }, Move { id: Option<u32> } }
        #[serde(tag = "op")] enum Firm { Add { text: String }, Move { id: u32 } }
        #[serde(untagged)] enum BareLoose { Add { text: String }, Move { to: u8, id: Option<u32> } }
        #[serde(untagged)] enum BareFirm { Add { text: String }, Move { to: u8, id: u32 } }
    }
    assert_eq!(
        breaking(changes(&flattening!(Loose), &flattening!(Firm))),
        [r#"Breaking `id`: now required {"op":"Move"}"#]
    );
    assert_eq!(
        changes(&flattening!(BareLoose), &flattening!(BareFirm)),
        [r#"Breaking `id`: now required {"to":1}"#]
    );
    assert_eq!(
        changes(&flattening!(BareFirm), &flattening!(BareLoose)),
        ["Compatible `id`: no longer required"]
    );

    // The variants repeat no schema, and no argument that they share.
    let tag = |name: &str| json!({"type": "string", "enum": [name]});
    let unlisted = "x-tool-core-unlisted-aliases";
    assert_eq!(
        json!(flattening!(Loose).definitions()[0])["exact"]["variants"]["/parameters"],
        json!([
            {"properties": {"op": tag("Add"), "text": "/properties/text"}, "required": ["op", "text"], unlisted: "testable"},
            {"properties": {"op": tag("Move"), "id": "/properties/id"}, "required": ["op"], unlisted: "testable"},
        ])
    );
}

#[test]
fn what_the_variants_of_a_flattened_enum_share_is_reported_once() {
    types! {
        #[serde(tag = "op")] enum Edit { Add { text: String }, Move { id: Option<u32> } }
        #[serde(tag = "op")] enum Documented { /** Adds. */ Add { text: String }, Move { id: Option<u32> } }
    }
    let edit = flattening!(Edit);
    let without = |name: &str| {
        /// Sets.
        #[agent_tool]
        async fn set(n: Option<u8>, #[arg(flatten)] x: Edit) {
            let _ = (n, x);
        }
        registry(tools![set].map(|tool| tool.hide_argument(name)))
    };
    assert_eq!(changes(&without("n"), &edit), ["Compatible `n`: optional argument added"]);
    assert_eq!(changes(&edit, &without("id")), [r#"Breaking `id`: argument removed {"op":"Move","id":1}"#]);
    let found = changes(&edit, &flattening!(Documented));
    assert!(found.len() == 1 && found[0].starts_with("Review `op`: description changed"), "{found:?}");
}

#[test]
fn a_variant_with_content_may_be_renamed_with_an_alias() {
    types! {
        #[serde(tag = "op")] enum Old { Add { text: String }, Move { id: u8 } }
        #[serde(tag = "op")] enum Both { Add { text: String }, #[serde(alias = "Move")] Shift { id: u8 } }
        #[serde(tag = "op")] enum New { Add { text: String }, Shift { id: u8 } }
        #[serde(tag = "op")] enum Open { Add { text: String }, #[serde(other)] Unknown }
        #[serde(tag = "op")] enum Closed { Add { text: String }, Unknown }
        enum OldKey { Add(String), Move(u8) }
        enum BothKeys { Add(String), #[serde(alias = "Move")] Shift(u8) }
    }
    let renamed =
        |place: &str| format!("Review `{place}`: `Move` is renamed to `Shift`, and still works as an alias");
    assert_eq!(changes(&taking!(Old), &taking!(Both)), [renamed("x.op")]);
    assert_eq!(changes(&taking!(OldKey), &taking!(BothKeys)), [renamed("x")]);
    let found = changes(&flattening!(Old), &flattening!(Both));
    assert!(found.contains(&renamed("op")) && !is_breaking(&found), "{found:?}");
    assert_eq!(
        changes(&flattening!(Both), &flattening!(New)),
        ["Breaking `op`: the alias `Move` is removed"]
    );
    assert!(is_breaking(&changes(&flattening!(Open), &flattening!(Closed))));
}

#[test]
fn a_variant_beside_a_fallback_may_be_renamed_with_an_alias() {
    types! {
        #[serde(tag = "op")] enum Old { Move { id: u8 }, #[serde(other)] Unknown }
        #[serde(tag = "op")] enum Both { #[serde(alias = "Move")] Shift { id: u8 }, #[serde(other)] Unknown }
        #[serde(tag = "op")] enum New { Shift { id: u8 }, #[serde(other)] Unknown }
        enum OldName { Move, #[serde(other)] Unknown }
        enum BothNames { #[serde(alias = "Move")] Shift, #[serde(other)] Unknown }
    }
    let (old, both) = (taking!(Old), taking!(Both));
    assert_eq!(
        changes(&old, &both),
        ["Review `x.op`: `Move` is renamed to `Shift`, and still works as an alias"]
    );
    assert!(is_breaking(&changes(&old, &taking!(New))));
    let of_files = lines(&review::diff(&saved(&old), &saved(&both)));
    for unsure in [of_files, changes(&taking!(OldName), &taking!(BothNames))] {
        assert!(unsure[0].ends_with("unless the old name is still an alias"), "{unsure:?}");
    }
}

#[test]
fn the_type_of_a_maps_keys_counts() {
    assert_eq!(
        changes(&taking!(BTreeMap<u64, bool>), &taking!(BTreeMap<u32, bool>)),
        ["Breaking `x`: keys changed from `uint64` to `uint32`"]
    );
    assert_eq!(
        changes(&taking!(BTreeMap<String, bool>), &taking!(BTreeMap<Uuid, bool>)),
        ["Breaking `x`: keys changed from any string to `uuid`"]
    );
    assert_eq!(
        changes(&taking!(BTreeMap<Ipv4Addr, bool>), &taking!(BTreeMap<IpAddr, bool>)),
        ["Compatible `x`: keys changed from `ipv4` to `ipv4` or `ipv6`"]
    );
    assert_eq!(
        changes(&taking!(BTreeMap<u32, bool>), &taking!(BTreeMap<i64, bool>)),
        ["Compatible `x`: keys changed from `uint32` to `int64`"]
    );
    assert_eq!(json!(taking!(BTreeMap<String, bool>).definitions()[0]).get("exact"), None);
}

#[test]
fn a_null_that_stops_clearing_inside_a_tagged_variant_is_for_review() {
    fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<String>>, D::Error> {
        Option::deserialize(from).map(Some)
    }
    types! {
        #[serde(tag = "op")] enum Clearing { Set { #[serde(default, deserialize_with = "present")] note: Option<Option<String>> }, Stop }
        #[serde(tag = "op")] enum Plain { Set { note: Option<String> }, Stop }
        struct Bare { note: Option<String> }
        struct Defaulted { #[serde(default)] note: Option<String> }
    }
    assert_eq!(
        changes(&taking!(Clearing), &taking!(Plain)),
        ["Review `x.note`: null now counts as left out"]
    );
    assert_eq!(
        changes(&flattening!(Clearing), &flattening!(Plain)),
        ["Review `note`: null now counts as left out"]
    );
    assert_eq!(changes(&taking!(Bare), &taking!(Defaulted)), [""; 0]);
}

#[test]
fn an_alias_whose_variant_is_not_known_is_graded() {
    types! {
        enum Old { Fast, Quick, Slow }
        enum Both { #[serde(alias = "Quick")] Fast, Slow }
        enum New { Fast, Slow }
        #[serde(tag = "op")] enum Run<T> { Start { pace: T }, Stop }
    }
    assert_eq!(
        changes(&taking!(Run<Both>), &taking!(Run<New>)),
        ["Breaking `x.pace`: the alias `Quick` is removed"]
    );
    assert_eq!(
        changes(&taking!(Run<Old>), &taking!(Run<Both>)),
        ["Review `x.pace`: `Quick` is no longer listed, and still works as an alias"]
    );
}

types! {
    struct Path { path: String }
    struct Aliased { #[serde(alias = "path")] file: String }
    struct File { file: String }
    #[serde(tag = "op")] enum Tagged<T> { Open(T), Stop }
    #[serde(untagged)] enum Untagged<T> { Id(u8), Open(T) }
    struct Flat<T> { id: Option<u8>, #[serde(flatten)] rest: T }
}

#[test]
fn a_live_type_is_asked_for_the_aliases_that_serde_does_not_list() {
    for (place, path, aliased, file) in [
        ("`x`", taking!(Tagged<Path>), taking!(Tagged<Aliased>), taking!(Tagged<File>)),
        ("`x`", taking!(Untagged<Path>), taking!(Untagged<Aliased>), taking!(Untagged<File>)),
        ("`x`", taking!(Flat<Path>), taking!(Flat<Aliased>), taking!(Flat<File>)),
        ("arguments", flattening!(Flat<Path>), flattening!(Flat<Aliased>), flattening!(Flat<File>)),
    ] {
        let renamed = format!("Review {place}: `path` is renamed to `file`, and still works as an alias");
        assert_eq!(changes(&path, &aliased), [renamed]);
        let certain = breaking(changes(&path, &file));
        assert!(!certain.is_empty() && certain.iter().all(|change| change.ends_with('}')), "{certain:?}");

        // A saved tool cannot be asked, so no call is said to stop working.
        let unsure = breaking(lines(&review::diff(&saved(&path), &saved(&aliased))));
        let is_hedged = |change: &String| change.ends_with("unless the old name is still an alias");
        assert!(!unsure.is_empty() && unsure.iter().all(is_hedged), "{unsure:?}");
    }
    let found = changes(&flattening!(Tagged<Path>), &flattening!(Tagged<Aliased>));
    assert!(!is_breaking(&found) && found.iter().any(|change| change.contains("renamed")), "{found:?}");
}

#[test]
fn a_baseline_of_version_1_shows_no_false_change() {
    let version_1 = |registry: &Registry| {
        let tool = &registry.definitions()[0];
        let saved = json!({"name": "set", "description": "Sets.", "parameters": tool.parameters(), "returns": tool.returns()});
        [serde_json::from_value::<Definition>(saved).unwrap()]
    };
    for same in [flattening!(Tagged<Aliased>), taking!(BTreeMap<Uuid, BTreeMap<u8, Flat<Aliased>>>)] {
        assert_eq!(review::diff(&version_1(&same), &same.definitions()).changes, []);
    }
    for (old, new) in [(taking!(Path), taking!(Aliased)), (taking!(Tagged<Path>), taking!(Tagged<Aliased>))] {
        assert_eq!(
            lines(&review::diff(&version_1(&old), &new.definitions())),
            ["Review `x`: `path` is renamed to `file`, and still works as an alias"]
        );
    }
    let (old, new) = (flattening!(Tagged<Path>), flattening!(Tagged<Aliased>));
    assert!(!review::diff(&version_1(&old), &new.definitions()).is_breaking());
}

#[test]
fn a_duration_in_a_result_of_version_1_is_unchanged() {
    /// Waits.
    #[tool_core::agent_tool]
    async fn wait() -> jiff::SignedDuration {
        jiff::SignedDuration::ZERO
    }

    let new = tool_core::tools![wait].definitions();
    let mut returns = new[0].returns().clone();
    returns["oneOf"][0]["properties"]["result"] = json!({"type": "string", "format": "duration"});
    let old = json!({"name": "wait", "description": "Waits.", "parameters": new[0].parameters(), "returns": returns});
    assert_eq!(review::diff(&[serde_json::from_value(old).unwrap()], &new).changes, []);
}
