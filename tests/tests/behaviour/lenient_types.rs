//! Types that take more than their schemas show, and fields that no made-up value gets to.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tool_core::{Confirm, Context, Decision, Next, Outcome, Registry, Tool, agent_tool, tools};

use crate::support::{call_now, issues, registry};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Debug, Deserialize, JsonSchema)] $item)*};
}

/// A tool with one parameter, and serde's own reading of that. Both give the value as `Debug` prints it.
struct Subject {
    tool: Tool,
    is_flattened: bool,
    serde: fn(&str) -> String,
}

macro_rules! subject {
    (flatten $ty:ty) => { subject!([#[arg(flatten)]] $ty, true) };
    ([$($arg:tt)*] $ty:ty, $is_flattened:literal) => {{
        /// Prints its argument.
        #[agent_tool]
        async fn print($($arg)* value: $ty) -> String {
            format!("{value:?}")
        }
        let serde = |text: &str| format!("{:?}", serde_json::from_str::<$ty>(text).unwrap());
        Subject { tool: tools![print].into_iter().next().unwrap(), is_flattened: $is_flattened, serde }
    }};
    ($ty:ty) => { subject!([] $ty, false) };
}

impl Subject {
    fn call(&self, value: &Value) -> Outcome {
        let arguments = if self.is_flattened { value.clone() } else { json!({"value": value}) };
        call_now(&registry([self.tool.clone()]), "print", &arguments.to_string())
    }

    #[track_caller]
    fn keeps(self, value: Value) -> Self {
        let outcome = self.call(&value);
        assert_eq!(outcome.parse::<String>().ok(), Some((self.serde)(&value.to_string())), "{outcome}");
        self
    }

    #[track_caller]
    fn refuses(self, value: Value, words: &str) -> Self {
        let found = issues(&self.call(&value));
        assert!(found.len() == 1 && found[0].contains(words), "{found:?}");
        self
    }

    #[track_caller]
    fn fails_to_build(self, words: &str) {
        let problems = self.tool.problems();
        assert!(problems.iter().any(|problem| problem.contains(words)), "{problems:?}");
    }
}

fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(D::Error::custom("no id")),
    }
}

fn commas<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    types! { #[serde(untagged)] enum Sent { Text(String), List(Vec<String>) } }
    Ok(match Sent::deserialize(deserializer)? {
        Sent::Text(text) => text.split(',').map(str::to_owned).collect(),
        Sent::List(list) => list,
    })
}

fn yes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::Bool(value) => Ok(value),
        Value::String(text) if text == "yes" || text == "no" => Ok(text == "yes"),
        _ => Err(D::Error::custom("neither yes nor no")),
    }
}

fn thousands<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
    text_or_number(deserializer)?.replace(',', "").parse().map_err(D::Error::custom)
}

/// A number is in cents, and a string in dollars.
fn cents<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(dollars) => Ok(dollars.parse::<u32>().map_err(D::Error::custom)? * 100),
        cents => u32::deserialize(cents).map_err(D::Error::custom),
    }
}

fn or_text<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => serde_json::from_str(&text),
        value => serde_json::from_value(value),
    }
    .map_err(D::Error::custom)
}

types! {
    /// No made-up value is one of these.
    #[serde(try_from = "String")] struct Sku(String);
    #[derive(serde::Serialize)] struct Id(#[serde(deserialize_with = "text_or_number")] String);
    struct Price(#[serde(deserialize_with = "cents")] u32);
    struct Loose {
        #[serde(deserialize_with = "text_or_number")] id: String,
        #[serde(default, deserialize_with = "commas")] tags: Vec<String>,
        #[serde(default, deserialize_with = "yes")] force: bool,
        #[serde(default, deserialize_with = "thousands")] count: u16,
        #[serde(default)] others: Vec<Id>,
        note: Option<String>,
    }
    struct Limited { #[serde(default, alias = "max")] #[schemars(range(max = 9))] limit: u32 }
    enum Order { Up, #[serde(alias = "Descending")] Down }
    #[serde(untagged)] enum Target { One { sku: Sku }, All {} }
}

impl TryFrom<String> for Sku {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.starts_with("SKU-") { Ok(Self(text)) } else { Err("no SKU") }
    }
}

#[test]
fn a_value_of_another_type_arrives_if_its_field_takes_it() {
    types! {
        struct Flat { sku: Sku, #[serde(flatten)] loose: Loose }
        #[serde(tag = "op")] enum Tagged { Get(Loose), Count { id: u8 } }
        #[serde(untagged)] enum Untagged { Loose(Loose), Named { name: String } }
        #[serde(tag = "op", content = "with")] enum Adjacent { Get(Loose), Stop }
        enum External { Get(Loose), Count { id: u8 } }
    }
    let loose = json!({"id": 1, "tags": "a,b", "force": "yes", "count": "1,000", "others": ["a", 2]});
    for (subject, mut value) in [
        (subject!(Loose), json!({})),
        (subject!(flatten Loose), json!({})),
        (subject!(Flat), json!({"sku": "SKU-1"})),
        (subject!(flatten Flat), json!({"sku": "SKU-1"})),
        (subject!(Tagged), json!({"op": "Get"})),
        (subject!(flatten Tagged), json!({"op": "Get"})),
        (subject!(Untagged), json!({})),
    ] {
        assert!(!subject.tool.definition().exact_parameters().unwrap().to_string().contains("parameter"));
        let mut with = |name: &str, member: Value| {
            value.as_object_mut().unwrap().extend(loose.as_object().unwrap().clone());
            value[name] = member;
            value.clone()
        };
        subject
            .keeps(with("note", json!(null)))
            .refuses(with("note", json!(1)), "note: must be a string")
            .keeps(with("note", json!("a")))
            .refuses(with("id", json!(true)), "id: must be a string, got true")
            .refuses(with("count", json!("many")), "count: must be an integer")
            .refuses(with("others", json!([[]])), "others[0]: must be a string");
    }
    subject!(Adjacent).keeps(json!({"op": "Get", "with": loose}));
    subject!(Vec<External>).keeps(json!([{"Get": loose}]));
    subject!(Option<Id>).keeps(json!(7)).refuses(json!(true), "must be a string");
    assert_eq!(subject!(Loose).call(&json!({"id": 1})).repairs(), []);
}

#[test]
fn a_string_that_its_field_takes_is_not_unwrapped() {
    types! {
        struct Search {
            #[serde(default, deserialize_with = "commas")] patterns: Vec<String>,
            #[serde(default, deserialize_with = "yes")] force: bool,
            #[serde(default)] prices: Vec<Price>,
            #[serde(default)] page: u32,
        }
        #[serde(tag = "op")] enum Tagged { Find(Search) }
        #[serde(untagged)] enum Untagged { Named { name: String }, Search(Search) }
    }
    subject!(Price).keeps(json!("25")).keeps(json!(25));
    subject!(Vec<Price>).keeps(json!(["25", 25]));
    for patterns in [r#"["a"]"#, "[]", "[0]", "[null]"] {
        let search = json!({"patterns": patterns, "prices": ["25", 25]});
        subject!(Search).keeps(search.clone());
        subject!(flatten Search).keeps(search.clone());
        subject!(Untagged).keeps(search);
        subject!(Tagged).keeps(json!({"op": "Find", "patterns": patterns, "prices": ["25", 25]}));
    }

    // What the type refuses is still repaired.
    let outcome = subject!(flatten Search).call(&json!({"force": "True", "prices": ["1", 2.0], "page": "3"}));
    let read = "Search { patterns: [], force: true, prices: [Price(100), Price(2)], page: 3 }";
    assert_eq!(outcome.parse::<String>().unwrap(), read);
    let repaired: Vec<_> = outcome.repairs().iter().map(|repair| &*repair.path).collect();
    assert_eq!(repaired, ["force", "prices[1]", "page"]);
}

#[test]
fn the_content_of_a_variant_is_left_to_its_type() {
    types! {
        enum External { Pay(Price), Get(Id), Count(u8) }
        #[serde(tag = "kind", content = "data")] enum Adjacent { Pay(Price), Get(Id), Count(u8) }
    }
    let external = subject!(External).keeps(json!({"Pay": "25"})).keeps(json!({"Get": 1}));
    let adjacent = subject!(Adjacent)
        .keeps(json!({"kind": "Pay", "data": "25"}))
        .keeps(json!({"data": 1, "kind": "Get"}))
        .refuses(json!({"kind": "Get", "data": true}), "must be a string");
    for outcome in
        [external.call(&json!({"Count": "7"})), adjacent.call(&json!({"kind": "Count", "data": "7"}))]
    {
        assert_eq!(outcome.parse::<String>().unwrap(), "Count(7)");
    }
}

#[test]
fn no_untagged_variant_answers_for_the_field_of_another() {
    types! {
        struct Count { n: u32 }
        struct Cost { #[serde(deserialize_with = "cents")] n: u32 }
        #[serde(untagged)] enum Near {
            Plain { n: u32, sku: Sku },
            Priced { #[serde(deserialize_with = "cents")] n: u32, code: Option<String> },
        }
        #[serde(untagged)] enum Deep { Plain { item: Count, name: String }, Priced { item: Cost, code: String } }
    }
    for outcome in [
        subject!(Near).call(&json!({"n": "25", "sku": "SKU-1"})),
        subject!(Deep).call(&json!({"item": {"n": "25"}, "name": "a"})),
    ] {
        let read = outcome.parse::<String>().unwrap();
        assert!(read.starts_with("Plain") && read.contains("n: 25") && !read.contains("2500"), "{read}");
    }
}

#[test]
fn a_value_is_not_judged_by_made_up_ones_beside_it() {
    types! {
        struct Bounds { from: Price, to: Price }
        #[serde(try_from = "Bounds")] struct Range(Bounds);
        #[serde(untagged)] enum Query { Range(Range), Named { name: String } }
    }
    impl TryFrom<Bounds> for Range {
        type Error = &'static str;
        fn try_from(bounds: Bounds) -> Result<Self, Self::Error> {
            if bounds.from.0 <= bounds.to.0 { Ok(Self(bounds)) } else { Err("it runs backwards") }
        }
    }
    subject!(Query).keeps(json!({"from": "25", "to": "30"}));
}

#[test]
fn each_value_of_a_long_list_keeps_its_meaning() {
    types! { struct Line { price: Price, count: u8 } }
    let outcome = subject!(Vec<Line>).call(&json!(vec![json!({"price": "25", "count": "2"}); 100]));
    assert_eq!(outcome.parse::<String>().unwrap().matches("Price(2500), count: 2 ").count(), 100);
}

#[test]
fn a_fixed_value_is_written_as_the_schema_shows() {
    types! { struct Line { price: Price } }
    let fixed =
        |price| subject!(Line).tool.fix_argument("value", json!({"price": price})).problems().join("");
    assert!(fixed(json!("25")).contains(r#"must be written as {"price":25}"#));
    assert_eq!(fixed(json!(25)), "");
}

#[test]
fn a_value_of_another_type_gets_round_no_limit() {
    types! {
        struct Held {
            #[serde(default, deserialize_with = "thousands")] #[schemars(range(max = 9))] count: u16,
            #[serde(default, deserialize_with = "thousands")] #[schemars(with = "u8")] small: u16,
            #[serde(default, deserialize_with = "commas")] #[schemars(length(max = 1))] tags: Vec<String>,
            #[serde(default, deserialize_with = "commas")] #[schemars(inner(length(max = 1)))] codes: Vec<String>,
            #[serde(default, deserialize_with = "text_or_number")] #[schemars(regex(pattern = "^a*$"))] id: String,
        }
        #[serde(untagged)] enum Either {
            Small { #[schemars(range(max = 9))] id: u32 },
            Named { #[serde(deserialize_with = "text_or_number")] id: String, note: String },
        }
    }
    subject!(Held)
        .refuses(json!({"count": "1,000"}), "must be an integer")
        .refuses(json!({"small": "300"}), "at most 255")
        .refuses(json!({"small": "1,000"}), "must be an integer")
        .refuses(json!({"tags": "a,b"}), "must be an array")
        .refuses(json!({"codes": "ab"}), "must be an array")
        .refuses(json!({"id": 1}), "must be a string");
    subject!(Either).refuses(json!({"id": 100, "note": "a"}), "must be a string");
    types! { struct Unique { #[schemars(extend("uniqueItems" = true))] ids: Vec<Id> } }
    let found = issues(&subject!(Unique).keeps(json!({"ids": [1, 2]})).call(&json!({"ids": [1, 1]})));
    assert!(found.iter().any(|issue| issue.contains("must not repeat an item")), "{found:?}");
    subject!([#[arg(max_len = 1)]] Id, false).refuses(json!(100), "must be a string");
}

#[test]
fn a_type_that_takes_anything_gets_only_what_its_schema_shows() {
    fn or_default<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
        Ok(Value::deserialize(deserializer)?.as_bool().unwrap_or_default())
    }
    fn or_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u8, D::Error> {
        Ok(text_or_number(deserializer)?.parse().unwrap_or(0))
    }
    fn legible<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(text.split(',').filter_map(|part| part.parse().ok()).collect()),
            list => Vec::deserialize(list).map_err(D::Error::custom),
        }
    }
    types! {
        struct Ids(#[serde(deserialize_with = "legible")] Vec<u8>);
        struct Flag(#[serde(deserialize_with = "or_default")] bool);
        struct Job {
            #[serde(default, deserialize_with = "or_default")] dry_run: bool,
            #[serde(default, deserialize_with = "or_zero")] limit: u8,
            #[serde(default)] #[schemars(with = "String")] any: Value,
            #[serde(default)] counts: Vec<Count>,
            #[serde(default)] #[schemars(with = "Vec<Vec<String>>")] rows: Vec<Vec<Value>>,
        }
        struct Count(#[serde(deserialize_with = "or_zero")] u8);
        struct Flat { #[serde(flatten)] job: Job }
        #[serde(tag = "kind", content = "data")] enum Body { Text(String), Tags(Vec<String>) }
    }
    for subject in [subject!(Job), subject!(Flat)] {
        subject
            .refuses(json!({"dry_run": "yes"}), "dry_run: must be")
            .refuses(json!({"limit": "ten"}), "limit: must be")
            .refuses(json!({"any": 1}), "any: must be a string")
            .refuses(json!({"counts": ["ten"]}), "counts[0]: must be")
            .refuses(json!({"rows": [[1]]}), "rows[0][0]: must be a string");
    }
    assert_eq!(subject!(Ids).call(&json!("[1,2,3]")).parse::<String>().unwrap(), "Ids([1, 2, 3])");
    subject!(Flag).refuses(json!("yes"), "must be");
    subject!(Body).refuses(json!({"kind": "Tags", "data": "a"}), "data: must be an array");
}

#[test]
fn a_plain_field_takes_only_what_its_schema_shows() {
    types! {
        enum Colour { Red, #[serde(other)] Other }
        struct Plain {
            page: Option<Limited>,
            order: Option<Order>,
            colour: Option<Colour>,
            #[serde(default)] #[schemars(with = "String")] any: Value,
        }
        #[serde(tag = "op")] enum Tagged { Get(Plain) }
    }
    subject!(Plain)
        .refuses(json!({"page": [100]}), "must be an object")
        .refuses(json!({"order": {"Up": null}}), "must be one of")
        .refuses(json!({"colour": {"Red": null}}), "must be a string")
        .refuses(json!({"any": 1}), "must be a string");
    subject!(Tagged).refuses(json!({"op": "Get", "page": [100]}), "must be an object");
}

#[tokio::test]
async fn an_approval_shows_such_a_value_as_it_was_sent() {
    let builder = Registry::builder().tool(subject!(flatten Loose).tool.confirm("Force: {force}?"));
    let builder = builder.approver(|request| async move {
        assert!(request.question.contains("yes"), "{}", request.question);
        Decision::Approve
    });
    let sent = r#"{"id": 1, "force": "yes", "others": []}"#;
    let outcome = builder.build().unwrap().call("print", sent, &Context::new()).await;
    assert!(outcome.parse::<String>().is_ok_and(|read| read.contains("force: true")), "{outcome}");
}

#[tokio::test]
async fn such_a_value_does_not_get_past_code_that_judges_the_json() {
    let tool = || subject!(flatten Loose).tool;
    let deciding = tool().confirm_with(|arguments, _| async move {
        if arguments["force"] == true { Confirm::ask("Force it?") } else { Confirm::Allow }
    });
    for tool in [deciding, tool().layer(Next::run)] {
        let (registry, context) = (registry([tool]), Context::new());
        assert!(registry.call("print", r#"{"id": "1", "others": []}"#, &context).await.is_ok());
        let found =
            issues(&registry.call("print", r#"{"id": "1", "force": "yes", "others": []}"#, &context).await);
        assert!(found[0].starts_with("force: must be"), "{found:?}");
    }
}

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
fn an_adjacently_tagged_unit_variant_takes_null_as_its_content() {
    types! {
        #[serde(tag = "kind", content = "data")] enum Body { Empty, Text(String) }
        #[serde(tag = "kind")] enum Internal { Empty, Text { data: String } }
        struct Request { id: u8, #[serde(flatten)] body: Body }
    }
    for subject in [subject!(Body), subject!(flatten Body)] {
        assert!(!subject.tool.definition().parameters().to_string().contains("x-"));
        subject
            .keeps(json!({"kind": "Empty", "data": null}))
            .keeps(json!({"data": null, "kind": "Empty"}))
            .refuses(json!({"kind": "Empty", "data": "a"}), "data: must be left out");
    }
    subject!(Request).keeps(json!({"id": 1, "kind": "Empty", "data": null}));
    subject!(Internal).refuses(json!({"kind": "Empty", "data": null}), "not a known key");
}

#[test]
fn keys_of_two_untagged_variants_are_not_called_unknown() {
    types! {
        #[serde(untagged)] enum By { Id { id: u8 }, Name { name: String, shop: String }, Code { code: u8, shop: String } }
    }
    for subject in [subject!(By), subject!(flatten By)] {
        subject
            .refuses(json!({"id": null, "name": "a", "shop": "s"}), r#"both "id" and "name""#)
            .refuses(json!({"shop": "s", "id": 1}), r#"both "id" and "shop""#)
            .refuses(json!({"id": 1, "nome": "a"}), "nome: is not a known key");
    }
}
