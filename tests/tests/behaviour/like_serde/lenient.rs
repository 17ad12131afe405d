//! Types that take more than their schemas show.

use super::*;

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
    // serde reads this as `Priced`, at 2500.
    subject!(Near).refuses(json!({"n": "25", "sku": "SKU-1"}), "n: must be an integer");
    subject!(Deep)
        .reads(json!({"item": {"n": "25"}, "name": "a"}), r#"Plain { item: Count { n: 25 }, name: "a" }"#);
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
fn a_value_keeps_its_meaning_after_many_that_its_type_refused() {
    types! { struct Line { price: Price } }
    let mut lines = vec![json!({"price": "2.0"}); 40];
    lines.push(json!({"price": "25"}));
    let read = subject!(Vec<Line>).call(&json!(lines)).parse::<String>().unwrap();
    assert!(read.ends_with("Line { price: Price(2500) }]"), "{read}");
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
    subject!(Ids).refuses(json!("[1,2,3]"), "must be an array");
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
