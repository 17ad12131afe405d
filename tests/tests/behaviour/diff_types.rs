//! The diff on what a published schema does not show: Rust types, the registry's limits and renames.

use std::net::{IpAddr, Ipv4Addr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::review::{self, Severity};
use tool_core::{Definition, Patch, Registry, RegistryBuilder, Tool, agent_tool, tools};

use crate::diff::lines;
use crate::support::{call_now, echo, registry};

/// A tool named `set` with the one argument `x`.
macro_rules! taking {
    ($ty:ty) => {{
        /// Sets.
        #[agent_tool]
        async fn set(x: $ty) {
            let _ = x;
        }
        registry(tools![set])
    }};
}

/// A tool named `set` whose arguments are `n` and the fields of this type.
macro_rules! flattening {
    ($ty:ty) => {{
        /// Sets.
        #[agent_tool]
        async fn set(n: Option<u8>, #[arg(flatten)] x: $ty) {
            let _ = (n, x);
        }
        registry(tools![set])
    }};
}

/// A tool named `get` with this result.
macro_rules! giving {
    ($ty:ty) => {{
        /// Gets.
        #[agent_tool]
        async fn get() -> $ty {
            Default::default()
        }
        registry(tools![get])
    }};
}

/// The changes from a saved copy of `old`. Each example must work on `old` and fail on `new`.
#[track_caller]
pub fn changes(old: &Registry, new: &Registry) -> Vec<String> {
    let saved: Vec<Definition> = serde_json::from_value(json!(old.definitions())).unwrap();
    assert_eq!(saved, old.definitions());
    let diff = review::diff(&saved, &new.definitions());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _inside = runtime.enter();
    for change in &diff.changes {
        if let Some(call) = change.example.as_ref().map(Value::to_string) {
            assert_eq!(call_now(old, &change.tool, &call).code(), None, "{call}");
            assert_eq!(call_now(new, &change.tool, &call).code(), Some("VALIDATION_ERROR"), "{call}");
        }
    }
    lines(&diff)
}

pub fn is_breaking(changes: &[String]) -> bool {
    changes.iter().any(|change| change.starts_with("Breaking"))
}

#[test]
fn a_narrower_argument_type_is_breaking_and_a_wider_one_is_not() {
    assert_eq!(
        changes(&taking!(u64), &taking!(u32)),
        [r#"Breaking `x`: maximum lowered from 18446744073709551615 to 4294967295 {"x":4294967296}"#]
    );
    for (wide, narrow) in [
        (taking!(i64), taking!(i32)),
        (taking!(f64), taking!(f32)),
        (taking!(Option<Vec<usize>>), taking!(Option<Vec<u32>>)),
        (taking!(std::collections::BTreeMap<String, u64>), taking!(std::collections::BTreeMap<String, u32>)),
        (taking!((String, u64)), taking!((String, u32))),
        (taking!(String), taking!(Ipv4Addr)),
        (taking!(String), taking!(IpAddr)),
    ] {
        let (narrowed, widened) = (changes(&wide, &narrow), changes(&narrow, &wide));
        assert!(is_breaking(&narrowed), "{narrowed:?}");
        assert!(!widened.is_empty() && !is_breaking(&widened), "{widened:?}");
    }
    assert!(changes(&taking!(u64), &taking!(i64))[0].ends_with(r#"{"x":9223372036854775808}"#));
    assert!(is_breaking(&changes(&taking!(u128), &taking!(u64))));
    assert!(is_breaking(&changes(&taking!(u128), &taking!(i128))));
    assert!(!is_breaking(&changes(&taking!(u64), &taking!(i128))));
    assert!(!is_breaking(&changes(&taking!(Ipv4Addr), &taking!(IpAddr))));
    assert!(is_breaking(&changes(&taking!(IpAddr), &taking!(Ipv4Addr))));
    assert_eq!(changes(&taking!(u64), &taking!(usize)), [""; 0]);
}

#[test]
fn a_wider_result_type_is_breaking() {
    assert_eq!(
        changes(&giving!(u32), &giving!(u64)),
        ["Breaking `returns.result`: maximum raised from 4294967295 to 18446744073709551615"]
    );
    assert!(!is_breaking(&changes(&giving!(u64), &giving!(u32))));
    assert!(is_breaking(&changes(&giving!((u8, String)), &giving!((String, u8)))));
}

#[test]
fn the_order_of_a_tuple_counts() {
    let found = changes(&taking!((u8, String)), &taking!((String, u8)));
    assert!(found[0].starts_with("Breaking `x[0]`: type changed from `integer` to `string` {"), "{found:?}");
}

#[test]
fn a_width_is_found_in_a_recursive_type_and_under_an_odd_name() {
    #[derive(Deserialize, JsonSchema)]
    #[expect(dead_code, reason = "only its schema is read")]
    struct Tree<T> {
        #[serde(rename = "a/b~")]
        size: T,
        kids: Vec<Tree<T>>,
    }
    let found = changes(&taking!(Tree<u64>), &taking!(Tree<u32>));
    assert!(
        found.len() == 1 && found[0].contains("maximum lowered") && found[0].contains("4294967296"),
        "{found:?}"
    );
}

#[test]
fn a_hidden_argument_leaves_nothing_in_the_snapshot() {
    /// Lists.
    #[agent_tool]
    async fn list(page: u32, page_size: u32) -> String {
        format!("{page} {page_size}")
    }
    let saved = json!(tools![list].map(|tool| tool.fix_argument("page", 1)).definitions()[0]);
    assert_eq!(saved["exact"], json!({"format": {"/parameters/properties/page_size": "uint32"}}));
}

#[test]
fn a_null_that_changes_its_meaning_is_for_review() {
    let (optional, patch) = (taking!(Option<bool>), taking!(Patch<bool>));
    assert_eq!(changes(&patch, &optional), ["Review `x`: null now counts as left out"]);
    assert_eq!(
        changes(&optional, &patch)[0],
        "Review `x`: null now reaches the tool, where it counted as left out"
    );
}

#[test]
fn values_that_are_repaired_do_not_break() {
    let with = |x: Value| registry([echo("set", json!({"properties": {"x": x}}))]);
    let names = |names: &[&str]| with(json!({"type": "string", "enum": names}));
    assert_eq!(
        changes(&names(&["Open", "Shut"]), &names(&["open"])),
        [
            r#"Breaking `x`: allowed values: `Shut` removed {"x":"Shut"}"#,
            "Review `x`: spelt differently, but calls with `Open` are repaired"
        ]
    );
    assert!(!is_breaking(&changes(&names(&["1", "2"]), &with(json!({"type": "integer"})))));
    assert!(is_breaking(&changes(&names(&["1", "two"]), &with(json!({"type": "integer"})))));
    assert!(is_breaking(&changes(&names(&["ab"]), &names(&["Ab", "AB"]))));
}

#[test]
fn an_optional_result_field_that_is_gone_is_for_review() {
    let with = |field: &str, is_required: bool, others: bool| {
        let required = if is_required { vec![field] } else { vec![] };
        let page = json!({"type": "object", "properties": {field: {"type": "string"}}, "required": required, "additionalProperties": others});
        registry([echo("list", json!({})).returns(page)])
    };
    assert_eq!(
        changes(&with("next_cursor", false, false), &with("cursor", false, false)),
        [
            "Review `returns.result.next_cursor`: field removed",
            "Compatible `returns.result.cursor`: field added"
        ]
    );
    let found = changes(&with("a", false, true), &with("b", true, true));
    assert!(found.contains(&"Compatible `returns.result.b`: field added".to_owned()), "{found:?}");
}

#[test]
fn the_builders_limits_show_unless_the_tool_has_its_own() {
    let build = |builder: RegistryBuilder| builder.tool(echo("set", json!({}))).build().unwrap();
    let builder = Registry::builder;
    for (old, new, expected) in [
        (
            builder().timeout("5s"),
            builder().timeout("none"),
            "Review GUARD WEAKENED: timeout changed from `5s` to `none`",
        ),
        (builder().timeout("5s"), builder(), "Review GUARD WEAKENED: timeout changed from `5s` to `1m`"),
        (
            builder(),
            builder().max_output(1 << 20),
            "Review GUARD WEAKENED: `max_output` raised from 262144 to 1048576",
        ),
        (builder(), builder().max_input(100), "Breaking `max_input` lowered from 4194304 to 100"),
        (builder().ignore_keys(["trace"]), builder(), "Breaking `ignored_keys`: `trace` removed"),
    ] {
        assert_eq!(changes(&build(old), &build(new)), [expected]);
    }
    let quick = build(builder().timeout("5s"));
    assert_eq!(json!(quick.definitions()[0])["registry"], json!({"timeout": "5s"}));
    assert_eq!(quick.edit().timeout("1m").build().unwrap().definitions(), build(builder()).definitions());

    let own = builder().timeout("none").tool(echo("set", json!({})).timeout("5s")).build().unwrap();
    assert_eq!(json!(own.definitions()[0]).get("registry"), None);
    assert_eq!(changes(&quick, &own), [""; 0]);
}

#[test]
fn a_guessed_rename_is_compared_like_any_pair() {
    let tool =
        |name: &str, description: &str| Tool::dynamic(name, description, json!({}), |_, _| async { Ok(()) });
    let renames = |old: Tool, new: Tool| {
        let old = old.confirm("Sure?").scopes(["admin"]);
        let diff = review::diff(&registry([old]).definitions(), &registry([new]).definitions());
        assert_eq!(diff.changes[0].severity, Severity::Breaking);
        let weakened = diff.changes.iter().filter(|change| change.weakens_guard).count();
        assert_eq!(weakened, if diff.changes[0].message.contains("renamed") { 2 } else { 0 }, "{diff}");
        weakened > 0
    };
    assert!(renames(tool("wipe", "Wipes it."), tool("reset", "Wipes it.")));
    assert!(renames(tool("getTinyImage", "Gives a logo."), tool("get-tiny-image", "Draws.")));
    assert!(renames(
        tool("wipe_database", "Deletes every row of the staging database."),
        tool("reset_database", "Deletes every row in the staging database, for good.")
    ));
    assert!(!renames(tool("delete_user", "Deletes a user."), tool("get_user", "Finds a user.")));
}

#[test]
fn the_smallest_snapshot_holds_only_what_is_the_tools_own() {
    #[derive(Default, Serialize, JsonSchema)]
    struct Page {
        name: String,
    }
    let saved = |registry: Registry| json!(registry.definitions()[0]);
    let no_arguments = json!({"type": "object", "properties": {}, "additionalProperties": false});
    assert_eq!(
        saved(giving!(())),
        json!({"version": 2, "name": "get", "description": "Gets.", "parameters": no_arguments, "result": "nothing"})
    );
    assert_eq!(saved(giving!(String))["result"], json!({"value": {"type": "string"}}));
    assert_eq!(saved(giving!(Page))["result"]["fields"]["properties"], json!({"name": {"type": "string"}}));
}

#[test]
fn keywords_that_say_nothing_are_no_change() {
    let list = json!({"type": "array", "items": {}, "minItems": 0, "uniqueItems": false, "$comment": "Old."});
    let old = json!({"$schema": "http://json-schema.org/draft-07/schema#", "$id": "urn:a", "properties": {"x": list}});
    let new = json!({"properties": {"x": {"type": "array"}}});
    assert_eq!(changes(&registry([echo("set", old)]), &registry([echo("set", new)])), [""; 0]);
}

#[test]
fn a_rename_with_an_alias_is_for_review_and_a_removed_alias_is_breaking() {
    let saved = |key: &str, value: &str, aliases: Value| -> [Definition; 1] {
        let parameters = json!({"type": "object", "properties": {key: {"type": "string", "enum": [value]}}, "required": [key], "additionalProperties": false});
        let exact = json!({tool_core::schema::ALIASES: aliases});
        let tool = json!({"version": 2, "name": "open", "parameters": parameters, "result": "nothing", "exact": exact});
        [serde_json::from_value(tool).unwrap()]
    };
    let aliases = json!({"/parameters": {"kind": "mode"}, "/parameters/properties/mode": {"ro": "read"}});
    let (old, renamed) = (saved("kind", "ro", json!({})), saved("mode", "read", aliases));
    assert_eq!(
        lines(&review::diff(&old, &renamed)),
        [
            "Review arguments: `kind` is renamed to `mode`, and still works as an alias",
            "Review `mode`: `ro` is renamed to `read`, and still works as an alias"
        ]
    );
    assert_eq!(
        lines(&review::diff(&renamed, &saved("mode", "read", json!({})))),
        ["Breaking arguments: the alias `kind` is removed", "Breaking `mode`: the alias `ro` is removed"]
    );
}

macro_rules! types {
    ($($item:item)*) => {$(
        #[derive(Deserialize, JsonSchema)]
        #[allow(dead_code, reason = "only its schema is read")]
        $item
    )*};
}

pub(crate) use {flattening, taking, types};

#[test]
fn the_aliases_of_real_fields_variants_and_arguments_are_graded() {
    types! {
        struct Before { path: String }
        struct Aliased { #[serde(alias = "path")] file: String }
        struct After { file: String }
        enum Old { Quick, Slow }
        enum Both { #[serde(alias = "Quick")] Fast, Slow }
        enum New { Fast, Slow }
    }
    /// Sets.
    #[agent_tool]
    async fn set(#[arg(alias = "x")] y: u8) {
        let _ = y;
    }
    let renamed = |place: &str, old: &str, new: &str| {
        [format!("Review {place}: `{old}` is renamed to `{new}`, and still works as an alias")]
    };
    assert_eq!(changes(&taking!(Before), &taking!(Aliased)), renamed("`x`", "path", "file"));
    assert_eq!(changes(&taking!(Vec<Before>), &taking!(Vec<Aliased>)), renamed("`x[]`", "path", "file"));
    assert_eq!(changes(&taking!(Old), &taking!(Both)), renamed("`x`", "Quick", "Fast"));
    assert_eq!(changes(&taking!(u8), &registry(tools![set])), renamed("arguments", "x", "y"));

    assert_eq!(changes(&taking!(Aliased), &taking!(After)), ["Breaking `x`: the alias `path` is removed"]);
    assert_eq!(changes(&taking!(Both), &taking!(New)), ["Breaking `x`: the alias `Quick` is removed"]);
    assert!(is_breaking(&changes(&registry(tools![set]), &taking!(u8))));
    assert_eq!(changes(&taking!(After), &taking!(Aliased)), [""; 0]);
}

#[test]
fn an_alias_in_a_tagged_or_untagged_type_is_graded_if_that_denies_unknown_fields() {
    types! {
        #[serde(tag = "op", deny_unknown_fields)] enum Tagged { Open { #[serde(alias = "path")] file: String }, Stop }
        #[serde(tag = "op", deny_unknown_fields)] enum TaggedAfter { Open { file: String }, Stop }
        #[serde(untagged, deny_unknown_fields)] enum Bare { Id(u8), Open { #[serde(alias = "path")] file: String } }
        #[serde(untagged, deny_unknown_fields)] enum BareAfter { Id(u8), Open { file: String } }
    }
    let removed = ["Breaking `x`: the alias `path` is removed"];
    assert_eq!(changes(&taking!(Tagged), &taking!(TaggedAfter)), removed);
    assert_eq!(changes(&taking!(Bare), &taking!(BareAfter)), removed);
}

#[test]
fn a_lost_fallback_is_breaking_and_no_other_note_is_saved() {
    types! {
        enum Open { Red, #[serde(other)] Unknown }
        enum Closed { Red, Unknown }
        #[serde(tag = "kind")] enum OpenTag { Paint { #[serde(default)] coats: u8, note: Option<bool> }, #[serde(other)] Unknown }
        #[serde(tag = "kind")] enum ClosedTag { Paint { #[serde(default)] coats: u8, note: Option<bool> }, Unknown }
    }
    let refused = "an unknown value is now refused, where it counted as `Unknown`";
    assert_eq!(changes(&taking!(Open), &taking!(Closed)), [format!("Breaking `x`: {refused}")]);
    assert_eq!(changes(&taking!(OpenTag), &taking!(ClosedTag)), [format!("Breaking `x.kind`: {refused}")]);
    assert_eq!(changes(&taking!(Closed), &taking!(Open)), [""; 0]);

    use crate::attributes::types::{Containers, Edit, Either, Nulls, Signal, Target};
    let saved = json!(taking!((Containers, Edit, Either, Nulls, Signal, Target)).definitions()).to_string();
    let notes = ["aliases", "fallback", "keys", "null", "unlisted-aliases", "unresolved-aliases"];
    let others =
        notes.iter().fold(saved, |saved, note| saved.replace(&format!("\"x-tool-core-{note}\""), ""));
    assert!(!others.contains("x-"), "{others}");
}

#[test]
fn a_description_that_is_only_laid_out_anew_is_no_change() {
    let with = |text: &str| {
        let x = json!({"type": "string", "description": text, "not": {"const": "", "description": text}});
        registry([Tool::dynamic("set", text, json!({"properties": {"x": x}}), |_, _| async { Ok(()) })])
    };
    assert_eq!(changes(&with("One two."), &with("One\n  two.")), [""; 0]);
    assert_eq!(changes(&with("One two."), &with("Onetwo.")).len(), 3);
}
