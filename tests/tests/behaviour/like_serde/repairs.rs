//! A repair gives the value that serde would have read, or the call is refused.

use std::collections::HashMap;
use std::fmt;

use arbitrary::Unstructured;

use super::*;
use crate::support::check;

pub(super) const REFUSAL: &str = r#"must be an integer, got "25""#;

types! {
    pub(super) struct Capped { #[serde(deserialize_with = "cents")] #[schemars(range(max = 5000))] price: u32 }
    pub(super) struct Counted { #[serde(deserialize_with = "thousands")] #[schemars(range(max = 9999))] count: u16 }
}

#[test]
fn a_quoted_number_that_its_type_reads_as_another_is_refused() {
    types! {
        struct Flat { id: u8, #[serde(flatten)] capped: Capped }
        #[serde(tag = "op")] enum Tagged { Pay(Capped) }
        #[serde(untagged)] enum Untagged { Named { name: String }, Capped(Capped) }
    }
    for (subject, mut value) in [
        (subject!(Capped), json!({})),
        (subject!(flatten Capped), json!({})),
        (subject!(Flat), json!({"id": "1"})),
        (subject!(flatten Tagged), json!({"op": "Pay"})),
        (subject!(Untagged), json!({})),
    ] {
        value["price"] = json!("25");
        subject.refuses(value, &format!("price: {REFUSAL}"));
    }
    subject!([#[arg(max = 5000)]] Price, false).refuses(json!("25"), REFUSAL).keeps(json!(25));
    subject!(BTreeMap<String, Price>).refuses(json!({"a": 1, "tea": "25"}), &format!("tea: {REFUSAL}"));
    subject!((String, Price)).refuses(json!(["tea", "25"]), &format!("[1]: {REFUSAL}"));
    subject!(Capped).refuses(json!(r#"{"price": "25"}"#), &format!("price: {REFUSAL}"));
}

#[test]
fn a_repair_stands_where_the_type_agrees_or_refuses_what_was_sent() {
    types! { struct Tally { counts: HashMap<String, Counted> } }
    subject!(Counted).keeps(json!({"count": "25"})).refuses(json!({"count": "10000"}), "at most 9999");
    subject!(Capped).keeps(json!({"price": "0"})).reads(json!({"price": "25.0"}), "Capped { price: 25 }");
    subject!(Limited).reads(json!({"limit": "7"}), "Limited { limit: 7 }");
    let counts: BTreeMap<_, _> = (0..5000).map(|n| (n, json!({"count": n.to_string()}))).collect();
    assert!(subject!(Tally).call(&json!({"counts": counts})).is_ok());
}

#[test]
fn a_whole_number_or_a_decoded_string_keeps_its_meaning_too() {
    /// A float is in dollars.
    fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        Ok(number.as_u64().unwrap_or_else(|| (number.as_f64().unwrap() * 100.0) as u64))
    }
    types! {
        struct Sum(#[serde(deserialize_with = "dollars")] u64);
        struct Tags { #[serde(deserialize_with = "commas")] #[schemars(length(max = 5))] tags: Vec<String> }
        struct Wrapped { #[serde(deserialize_with = "or_text")] page: Limited }
    }
    subject!(Sum).refuses(json!(25.0), "must be an integer, got 25.0").keeps(json!(0.0));
    subject!(Tags).refuses(json!({"tags": r#"["a","b"]"#}), "tags: must be an array");
    subject!(Wrapped).keeps(json!({"page": r#"{"limit": 3}"#}));
}

#[test]
fn a_value_is_found_among_many_that_its_type_refuses() {
    let mut lines: Vec<Value> = (0..100).map(|n| json!({"price": format!("{n}.0")})).collect();
    assert!(subject!(Vec<Capped>).call(&json!(lines)).is_ok());
    lines.push(json!({"price": "25"}));
    subject!(Vec<Capped>).refuses(json!(lines), &format!("[100].price: {REFUSAL}"));
}

#[test]
fn a_repair_is_found_inside_a_long_untagged_value() {
    types! { #[serde(untagged)] enum Entry { Note(String), Line { pad: String, ids: Vec<u8>, capped: Capped } } }
    let entry = |price: Value| json!({"pad": "a".repeat(300), "ids": ["1", "2"], "capped": {"price": price}});
    let mut entries = vec![entry(json!(1)); 200];
    assert!(subject!(Vec<Entry>).call(&json!(entries)).is_ok());
    entries.push(entry(json!("25")));
    subject!(Vec<Entry>).refuses(json!(entries), &format!("[200].capped.price: {REFUSAL}"));
}

#[test]
fn a_quoted_id_still_finds_its_variant() {
    types! {
        #[serde(untagged)] enum Delete { One { id: u32 }, All {} }
        struct Page { size: u32 }
        struct List { #[serde(flatten)] page: Option<Page> }
    }
    subject!(Delete).reads(json!({"id": "7"}), "One { id: 7 }");
    subject!(List).reads(json!({"size": "7"}), "List { page: Some(Page { size: 7 }) }");
    let many: Vec<Value> = (0..5000).map(|id| json!({"id": id.to_string()})).collect();
    assert!(!subject!(Vec<Delete>).call(&json!(many)).parse::<String>().unwrap().contains("All"));
}

#[test]
fn a_lenient_type_is_compared_by_debug_or_serialize_and_refused_without_them() {
    #[derive(Deserialize, JsonSchema)]
    struct Mute(Counted, u8);
    #[derive(Deserialize, JsonSchema, serde::Serialize)]
    struct Written(#[serde(deserialize_with = "thousands")] u16, u8);
    #[derive(Deserialize, JsonSchema)]
    struct Secret(Price, u8);
    impl fmt::Debug for Secret {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("Secret")
        }
    }
    /// Takes them.
    #[agent_tool]
    async fn take(mute: Option<Mute>, written: Option<Written>) -> bool {
        mute.is_some() || written.is_some()
    }
    let registry = registry(tools![take]);
    let call = |arguments: Value| call_now(&registry, "take", &arguments.to_string());
    assert_eq!(issues(&call(json!({"mute": [{"count": "25"}, 1]}))), [format!("mute[0].count: {REFUSAL}")]);
    assert!(call(json!({"mute": [{"count": 25}, "1"], "written": ["25", "1"]})).is_ok());
    subject!(Secret).refuses(json!(["25", 1]), REFUSAL);
}

#[tokio::test]
async fn the_meaning_is_kept_under_middleware_and_beside_hidden_arguments() {
    types! { struct Bill { shop: String, #[schemars(range(max = 5000))] #[serde(deserialize_with = "cents")] price: u32, count: u8 } }
    let tool = || subject!(flatten Bill).tool;
    let asking = tool().ask_argument("shop", "Which shop?");
    for (tool, shop) in [(tool().layer(Next::run), r#""shop": "a","#), (asking, "")] {
        let sent = format!(r#"{{{shop} "price": "25", "count": 1}}"#);
        let outcome = registry([tool]).call("print", &sent, &Context::new()).await;
        assert_eq!(issues(&outcome), [format!("price: {REFUSAL}")]);
    }
    let fixed = registry([subject!(flatten Flattened).tool.fix_argument("shop", "a")]);
    types! { struct Flattened { shop: String, #[serde(flatten)] capped: Capped, count: u8 } }
    assert!(call_now(&fixed, "print", r#"{"price": 25, "count": "1"}"#).is_ok());
    assert_eq!(
        issues(&call_now(&fixed, "print", r#"{"price": "25", "count": 1}"#)),
        [format!("price: {REFUSAL}")]
    );
}

#[tokio::test]
async fn an_argument_that_is_yet_to_be_asked_for_changes_no_verdict() {
    types! {
        struct Flat { shop: String, #[serde(flatten)] counted: Counted, #[serde(flatten)] limited: Limited }
        #[serde(untagged)] enum Either { Pay { shop: String, capped: Capped }, Look { shop: String, page: u8 } }
    }
    let call = async |subject: Subject, sent: &str| {
        let asking = registry([subject.tool.ask_argument("shop", "Which shop?")]);
        asking.view(&Context::new()).defer_approvals().call("print", sent).await
    };
    assert!(call(subject!(flatten Flat), r#"{"count": "7", "limit": "7"}"#).await.pending().is_some());
    assert!(call(subject!(flatten Either), r#"{"page": "7"}"#).await.pending().is_some());
    let outcome = call(subject!(flatten Either), r#"{"capped": {"price": "25"}}"#).await;
    assert_eq!(issues(&outcome), [format!("capped.price: {REFUSAL}")]);
}

#[test]
fn a_long_list_of_plain_variants_is_repaired_whole() {
    types! {
        #[serde(untagged, deny_unknown_fields)] enum Reference { Name { name: String }, Id { id: u32 }, Code { code: u8 } }
        enum Action { Pay { cents: u32 }, Stop { at: u8 } }
    }
    let references: Vec<Value> = (0..5000).map(|id| json!({"id": id.to_string()})).collect();
    let actions: Vec<String> = (0..5000).map(|cents| json!({"Pay": {"cents": cents}}).to_string()).collect();
    assert!(subject!(Vec<Reference>).call(&json!(references)).is_ok());
    assert!(subject!(Vec<Action>).call(&json!(actions)).is_ok());
}

#[test]
fn zero_a_new_id_and_an_earlier_refusal_change_no_verdict() {
    fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        types! { #[serde(untagged)] enum Sent { Cents(u32), Dollars(String) } }
        match Sent::deserialize(deserializer)? {
            Sent::Cents(cents) => Ok(cents),
            Sent::Dollars(text) => match text.parse::<u32>() {
                Ok(dollars) => Ok(dollars * 100),
                Err(_) => Err(D::Error::invalid_value(serde::de::Unexpected::Str(&text), &"dollars")),
            },
        }
    }
    types! {
        struct Heat { #[serde(deserialize_with = "or_text")] #[schemars(range(max = 2))] level: f64 }
        struct Stamped { counted: Counted, #[serde(skip, default = "crate::support::next_id")] id: u64 }
        struct Line { #[serde(deserialize_with = "dollars")] #[schemars(range(max = 5000))] price: u32 }
    }
    subject!(Heat).keeps(json!({"level": "0.0"})).keeps(json!({"level": "0.5"}));
    assert!(subject!(Stamped).call(&json!({"counted": {"count": "7"}})).is_ok());
    subject!(Vec<Line>).refuses(json!([{"price": "1.0"}, {"price": "25"}]), &format!("[1].price: {REFUSAL}"));
}

fn spelling(u: &mut Unstructured) -> arbitrary::Result<Value> {
    let n = u.int_in_range(0..=40_u32)?;
    u.choose(&[json!(n), json!(n), json!(f64::from(n)), json!(n.to_string()), json!(format!("{n}.0"))])
        .cloned()
}

/// Each generated call that both we and serde take must give the same `T`, and some must need a repair.
fn check_repairs<T: DeserializeOwned + fmt::Debug>(
    subject: Subject,
    generate: impl Fn(&mut Unstructured) -> arbitrary::Result<Value>,
) {
    let (registry, repaired) = (registry([subject.tool]), std::cell::Cell::new(0));
    check(2000, |u| {
        let call = generate(u)?;
        let outcome = call_now(&registry, "print", &call.to_string());
        if let (Ok(ours), Ok(serde)) = (outcome.parse::<String>(), T::deserialize(&call)) {
            assert_eq!(ours, format!("{serde:?}"), "{call}");
            repaired.set(repaired.get() + usize::from(!outcome.repairs().is_empty()));
        }
        Ok(())
    });
    assert!(repaired.get() > 0);
}

#[test]
fn no_call_succeeds_with_another_value_than_serde_reads() {
    types! {
        #[serde(tag = "op")] enum Line { Pay(Capped), Count(Counted), Pair { pair: (Price, u8) } }
        struct Bill { lines: [Line; 2], extras: BTreeMap<String, Price>, prices: Vec<Price> }
    }
    let line = |u: &mut Unstructured| {
        let (first, second) = (spelling(u)?, spelling(u)?);
        let lines = [
            json!({"op": "Pay", "price": first}),
            json!({"count": first, "op": "Count"}),
            json!({"op": "Pair", "pair": [first, second]}),
        ];
        u.choose(&lines).cloned()
    };
    check_repairs::<Bill>(subject!(flatten Bill), |u| {
        Ok(json!({"lines": [line(u)?, line(u)?], "extras": {"tip": spelling(u)?}, "prices": [spelling(u)?]}))
    });
}

#[test]
fn no_untagged_value_arrives_otherwise_than_serde_reads_it() {
    types! {
        #[serde(untagged)] enum Line {
            Both { low: Price, high: Price },
            Counts { #[serde(flatten)] counted: Counted, size: u8 },
            One { #[serde(flatten)] capped: Capped },
        }
        struct Bill { lines: Vec<Line> }
    }
    let line = |u: &mut Unstructured| {
        let (first, second) = (spelling(u)?, spelling(u)?);
        let lines = [
            json!({"low": first, "high": second}),
            json!({"count": first, "size": second}),
            json!({"price": first}),
        ];
        u.choose(&lines).cloned()
    };
    check_repairs::<Bill>(subject!(flatten Bill), |u| {
        let lines: arbitrary::Result<Value> = (0..u.int_in_range(1..=3)?).map(|_| line(u)).collect();
        Ok(json!({"lines": lines?}))
    });
}
