//! Fields that no made-up value gets to.

use super::*;

#[test]
fn an_alias_behind_a_validated_field_is_held_to_its_limit() {
    types! {
        struct Closed { sku: Sku, #[serde(flatten)] page: Limited }
        struct Open { sku: Sku, #[serde(flatten)] page: Limited, #[serde(flatten)] rest: BTreeMap<String, Value> }
        struct Inner { #[serde(flatten)] page: Limited, #[serde(flatten)] rest: BTreeMap<String, Value> }
        struct Note { note: Option<String> }
        struct Free { sku: Sku, #[serde(flatten)] note: Note, #[serde(flatten)] rest: BTreeMap<String, Value> }
        struct Link { order: Order, url: url::Url }
        struct Shown {
            #[schemars(example = &"SKU-1")] sku: Sku,
            #[serde(flatten)] link: Link,
            #[serde(flatten)] inner: Inner,
        }
    }
    for subject in [subject!(Closed), subject!(flatten Closed)] {
        subject
            .keeps(json!({"max": 5, "sku": "SKU-1"}))
            .refuses(json!({"sku": "SKU-1", "max": 100}), "at most 9")
            .refuses(json!({"sku": "SKU-1", "most": 1}), "not a known key");
    }
    subject!(Open).fails_to_build("#[schemars(example = ..)]");
    subject!((Sku, Inner)).fails_to_build("limits of `limit`");
    subject!(Free).keeps(json!({"sku": "SKU-1", "note": "a", "more": 1}));
    let shown =
        |max: u8| json!({"sku": "SKU-2", "order": "Descending", "url": "https://a.b/Köln", "max": max});
    subject!(Shown).refuses(shown(100), "at most 9");
    assert!(subject!(Shown).call(&shown(5)).is_ok());
}

#[test]
fn a_parser_behind_a_validated_field_decides_what_it_takes() {
    types! {
        struct Link { url: url::Url, #[schemars(url)] home: Option<String> }
        struct Page { sku: Sku, #[serde(flatten)] link: Link }
    }
    for subject in [subject!(Page), subject!(flatten Page)] {
        subject
            .keeps(json!({"sku": "SKU-1", "url": "https://a.b/Köln"}))
            .refuses(json!({"sku": "SKU-1", "url": "nowhere"}), "url: must be a valid uri")
            .refuses(
                json!({"sku": "SKU-1", "url": "https://a.b", "home": "https://a.b/Köln"}),
                "home: must be",
            );
    }
}

#[test]
fn a_variant_behind_a_validated_field_answers_to_its_alias() {
    types! {
        enum Role { Guest, Member, #[schemars(skip)] Owner }
        struct Listing { order: Option<Order>, role: Option<Role>, #[schemars(with = "Option<Order>")] text: Option<String> }
        struct Page { sku: Sku, #[serde(flatten)] listing: Listing }
    }
    for subject in [subject!(Page), subject!(flatten Page)] {
        subject
            .keeps(json!({"sku": "SKU-1", "order": "Descending"}))
            .refuses(json!({"sku": "SKU-1", "order": "Sideways"}), "order: must be one of")
            .refuses(json!({"sku": "SKU-1", "order": {"Up": null}}), "order: must be one of")
            .refuses(json!({"sku": "SKU-1", "role": "Owner"}), "role: must be one of")
            .refuses(json!({"sku": "SKU-1", "text": "Descending"}), "text: must be one of");
    }
}

#[test]
fn a_type_that_may_drop_fields_out_of_sight_fails_the_build() {
    types! {
        struct Behind<T: DeserializeOwned> { #[serde(deserialize_with = "or_text", bound = "")] inner: T }
        #[serde(tag = "op")] enum Tagged { Run(Behind<Target>) }
        struct Renamed { #[schemars(rename = "ownerId")] owner_id: Option<u32> }
        struct Validated { sku: Sku, #[schemars(rename = "ownerId")] owner_id: Option<u32> }
        struct Code { code: Sku }
        struct Group { #[serde(flatten)] code: Option<Code> }
        struct Open { #[serde(flatten)] page: Limited, #[serde(flatten)] rest: BTreeMap<String, Value> }
    }
    for subject in [
        subject!(Behind<Target>),
        subject!(Behind<Vec<Target>>),
        subject!(Tagged),
        subject!(Behind<Renamed>),
        subject!(Behind<Validated>),
        subject!(Behind<Group>),
        subject!(Behind<Open>),
    ] {
        subject.fails_to_build("through a `Value`");
    }

    types! {
        struct Item { sku: Sku, note: Option<String>, #[serde(default)] more: Value, order: Option<Order> }
        struct Flat { query: String, #[serde(flatten)] page: Limited }
        #[serde(tag = "op")] enum Job { Stop, Go { to: Option<u8> } }
        #[serde(untagged)] enum Apart { Item(Item), Flat(Flat) }
        struct Kept { #[schemars(with = "Target")] any: Value }
    }
    subject!(Behind<Vec<Item>>).keeps(json!({"inner": [{"sku": "SKU-1", "note": "a", "more": [1]}]}));
    subject!(Behind<Loose>).keeps(json!({"inner": {"id": "a", "force": true}}));
    subject!(Behind<Flat>).keeps(json!({"inner": {"query": "a", "limit": 1}}));
    subject!(Behind<Option<Job>>).keeps(json!({"inner": {"op": "Go", "to": 1}}));
    subject!(Behind<Apart>).keeps(json!({"inner": {"sku": "SKU-1", "note": "a"}}));
    types! { struct Paging { cursor: Option<String>, limit: Option<u8> } }
    assert_eq!(subject!(Behind<Paging>).tool.confirm("Go?").problems(), [""; 0]);
    subject!(Kept).keeps(json!({"any": {"sku": "tea"}}));
}

#[test]
fn any_name_reaches_a_fallback_beside_a_validated_field_or_a_scalar_variant() {
    types! {
        enum Mode { Fast, #[serde(other)] Unknown }
        struct Plain { sku: Sku, mode: Mode }
        #[serde(tag = "op")] enum Tagged { Set { #[schemars(example = &"SKU-1")] sku: Sku, mode: Mode } }
        #[serde(untagged)] enum Either { Level(u8), Mode(Mode) }
        #[serde(tag = "op")] enum Action { #[serde(alias = "List")] Page(Limited), #[serde(other)] Unknown }
        struct Acting { sku: Sku, action: Action }
    }
    subject!(Plain).keeps(json!({"sku": "SKU-1", "mode": "slow"}));
    subject!(Acting)
        .keeps(json!({"sku": "SKU-1", "action": {"op": "Skip"}}))
        .keeps(json!({"sku": "SKU-1", "action": {"op": "List", "limit": 9}}))
        .refuses(json!({"sku": "SKU-1", "action": {"op": "List", "limit": 10}}), "at most 9");
    subject!(Tagged).keeps(json!({"op": "Set", "sku": "SKU-1", "mode": "slow"}));
    subject!(Either).keeps(json!("slow")).keeps(json!(3));
}
