//! How two readings of a call are told apart, and what that costs.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::de::Unexpected;

use super::repairs::{Capped, Counted, REFUSAL};
use super::*;

#[test]
fn values_that_a_type_takes_only_together_keep_their_meaning() {
    types! {
        #[serde(untagged)] enum Ids { Numbers(Vec<u32>), Names(#[schemars(inner(length(min = 3)))] Vec<String>) }
        struct Grid { x: f64, y: f64 }
        struct Named { #[schemars(length(min = 4))] x: String, y: String }
        #[serde(untagged)] enum Place { Grid(Grid), Named(Named) }
        #[serde(untagged)] enum Area { Grid(Grid), Named(Named), All {} }
        #[serde(untagged)] enum Delete { One { id: u32 }, Some(Counted), All {} }
        struct Beside { page: u8, ids: Ids }
    }
    subject!(Ids).refuses(json!(["25", "30"]), REFUSAL);
    subject!(Beside).refuses(json!({"page": "1", "ids": ["25", "30"]}), REFUSAL);
    for subject in [subject!(Place), subject!(Area)] {
        subject.refuses(json!({"x": "1", "y": "2.5"}), r#"x: must be a number, got "1""#);
    }
    subject!(Vec<Delete>)
        .reads(json!([{"id": "7"}, {"count": "8"}]), "[One { id: 7 }, Some(Counted { count: 8 })]");
}

#[test]
fn a_field_that_serde_would_drop_excuses_no_other_value() {
    fn small<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        Some(cents(deserializer)?).filter(|cents| *cents <= 5000).ok_or(D::Error::custom("it is too much"))
    }
    types! {
        #[serde(untagged)]
        enum Refund { Part { #[serde(deserialize_with = "small")] #[schemars(range(max = 5000))] price: u32 }, All {} }
        #[serde(untagged)]
        enum Place { Grid { x: u32, y: u32 }, Named { #[schemars(length(min = 4))] x: String, y: String } }
    }
    let mut refunds: Vec<Value> = (100..200).map(|price| json!({"price": price.to_string()})).collect();
    assert!(subject!(Vec<Refund>).call(&json!(refunds)).is_ok());
    refunds.insert(1, json!({"price": "25"}));
    subject!(Vec<Refund>).refuses(json!(refunds), "must be an integer");
    subject!((Refund, Place)).refuses(json!([{"price": "100"}, {"x": "1", "y": "2"}]), "must be an integer");
}

#[test]
fn one_value_with_another_meaning_is_found_among_many_that_its_type_refuses() {
    fn small<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(dollars) if dollars.len() > 2 => Err(D::Error::custom("it is too much")),
            price => cents(price).map_err(D::Error::custom),
        }
    }
    types! { struct Fee(#[serde(deserialize_with = "small")] #[schemars(range(max = 5000))] u32); }
    let mut fees: Vec<String> = (100..200).map(|price| price.to_string()).collect();
    assert!(subject!(Vec<Fee>).call(&json!(fees)).is_ok());
    fees.insert(1, "25".to_owned());
    subject!(Vec<Fee>).refuses(json!(fees), &format!("[1]: {REFUSAL}"));
}

#[test]
fn a_call_that_is_slow_to_read_is_read_only_a_few_times() {
    thread_local!(static READS: Cell<usize> = const { Cell::new(0) });
    fn counting<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        READS.set(READS.get() + 1);
        cents(deserializer)
    }
    types! {
        struct Amount(#[serde(deserialize_with = "counting")] #[schemars(range(max = 99))] u32);
        #[serde(untagged)]
        enum Filter { And { args: Vec<Filter>, and: bool }, Or { args: Vec<Filter>, or: bool }, Leaf((Amount, Amount, Amount, Amount)) }
    }
    let reads = |depth: usize, leaves: u32| {
        let leaves: Value = (0..leaves).map(|n| json!(vec![f64::from(n); 4])).collect();
        let call = (0..depth).fold(leaves, |args, _| json!([{"args": args, "and": true}]));
        READS.set(0);
        (subject!(Vec<Filter>).call(&call).is_ok(), READS.get())
    };
    assert!(reads(2, 16).0 && reads(10, 1).0);
    // serde reads the leaves 2^10 times for each version of the call that it refuses.
    let (_, count) = reads(10, 16);
    assert!(count < 3_000_000, "{count}");
}

#[test]
fn a_name_in_another_case_is_refused_where_a_later_variant_would_take_it() {
    types! {
        #[serde(rename_all = "lowercase")] enum Branch { Main, Dev }
        #[serde(untagged)] enum Reference { Branch(Branch), Commit(#[schemars(length(min = 7))] String) }
        #[serde(untagged)] enum Delete { One { branch: Branch }, All {} }
        struct Listed { #[schemars(extend("enum" = ["main", "dev"]))] branch: String, counted: Counted }
    }
    subject!(Reference).refuses(json!("MAIN"), r#"got "MAIN""#).keeps(json!("main"));
    subject!(Delete).reads(json!({"branch": "MAIN"}), "One { branch: Main }");
    subject!(Listed).reads(
        json!({"branch": "MAIN", "counted": {"count": "7"}}),
        r#"Listed { branch: "main", counted: Counted { count: 7 } }"#,
    );
}

#[test]
fn a_name_is_judged_by_the_way_that_its_type_goes_and_not_by_its_error() {
    fn strict<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        let name = String::deserialize(deserializer)?;
        if name == "main" || name == "dev" { Ok(name) } else { Err(D::Error::custom("no such branch")) }
    }
    fn lower<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
        Ok(String::deserialize(deserializer)?.to_lowercase())
    }
    types! {
        #[serde(untagged)] enum Reference {
            Branch(#[serde(deserialize_with = "strict")] #[schemars(extend("enum" = ["main", "dev"]))] String),
            Commit(#[schemars(length(min = 7))] String),
        }
        #[serde(untagged)] enum Level {
            Number(u8),
            Name(#[serde(deserialize_with = "lower")] #[schemars(extend("enum" = ["low", "high"]))] String),
        }
    }
    subject!(Reference).refuses(json!("MAIN"), r#"got "MAIN""#).keeps(json!("main"));
    subject!(Level).keeps(json!("HIGH"));
}

#[test]
fn a_name_is_also_tried_beside_the_other_values_as_they_were_sent() {
    types! {
        #[serde(rename_all = "UPPERCASE")] enum Loud { Up, Down }
        #[serde(untagged)] enum Sort {
            Old { order: Order, n: u32 },
            New { order: Loud, #[schemars(length(min = 3))] n: String },
        }
        #[serde(untagged)] enum Pair {
            Old { first: Order, second: Order },
            New { first: Loud, #[schemars(length(min = 5))] second: String },
        }
        #[serde(untagged)] enum Delete { Some { order: Order, count: u8 }, All {} }
    }
    subject!(Sort).refuses(json!({"order": "UP", "n": "1"}), "got");
    subject!(Pair).refuses(json!({"first": "UP", "second": "DOWN"}), "got");
    subject!(Delete).reads(json!({"order": "UP", "count": "1"}), "Some { order: Up, count: 1 }");
    subject!((Delete, Delete)).reads(
        json!([{"order": "UP", "count": 1}, {"order": "Up", "count": "2"}]),
        "(Some { order: Up, count: 1 }, Some { order: Up, count: 2 })",
    );
}

#[test]
fn a_print_that_shows_only_the_start_of_a_list_proves_nothing_of_the_rest() {
    #[derive(Deserialize, JsonSchema)]
    struct Lines(Vec<Capped>);
    impl fmt::Debug for Lines {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{:?} of {}", self.0.first(), self.0.len())
        }
    }
    subject!(Lines).refuses(json!([{"price": "0"}, {"price": "25"}]), REFUSAL);
}

#[test]
fn a_print_that_shows_only_the_ends_of_a_list_proves_nothing_of_its_middle() {
    #[derive(Deserialize, JsonSchema)]
    struct Lines(Vec<Capped>);
    impl fmt::Debug for Lines {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{:?} .. {:?}", &self.0[..self.0.len().min(3)], self.0.last())
        }
    }
    for count in [5, 2000] {
        let price = |at: usize| json!({"price": if at == 3 { "25" } else { "0" }});
        subject!(Lines).refuses((0..count).map(price).collect(), "price: must be an integer");
    }
}

#[test]
fn a_print_must_change_with_a_value_that_the_type_takes() {
    fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
        Some(cents(deserializer)?).filter(|cents| *cents > 0).ok_or(D::Error::custom("it is free"))
    }
    fn clamped<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
        Ok(thousands(deserializer)?.clamp(1, 100))
    }
    #[derive(Deserialize, JsonSchema)]
    struct Redacted<T>(T);
    impl<T> fmt::Debug for Redacted<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("..")
        }
    }
    types! {
        struct Pay { #[serde(deserialize_with = "positive")] #[schemars(range(max = 5000))] price: u32 }
        struct Page { #[serde(deserialize_with = "clamped")] #[schemars(range(min = 1, max = 100))] page: u16 }
        struct Sorted { order: Order }
        struct Tags { #[serde(deserialize_with = "commas")] #[schemars(length(max = 5))] tags: Vec<String> }
        struct Ids { #[serde(deserialize_with = "or_text")] #[schemars(length(max = 5))] ids: Vec<u32> }
        struct Query { #[serde(deserialize_with = "or_text")] capped: Capped }
        struct Sorting { #[serde(deserialize_with = "or_text")] by: Sorted }
        struct Fee { cents: u32, order: Order }
        struct Charge { #[serde(deserialize_with = "or_text")] fee: Fee }
        struct Orders { #[serde(deserialize_with = "or_text")] #[schemars(length(max = 5))] all: Vec<Order> }
        struct Paging { #[serde(deserialize_with = "or_text")] page: Limited }
    }
    subject!(Redacted<Pay>).refuses(json!({"price": "25"}), REFUSAL);
    subject!(Redacted<Query>).refuses(json!({"capped": r#"{"price": 25}"#}), "must be an object");
    subject!(Redacted<Tags>).refuses(json!({"tags": "[]"}), "must be an array");
    subject!(Redacted<Charge>)
        .refuses(json!({"fee": r#"{"cents": 25, "order": "Up"}"#}), "must be an object");
    subject!(Redacted<Sorting>).refuses(json!({"by": r#"{"order": "Up"}"#}), "must be an object");
    subject!(Charge).keeps(json!({"fee": r#"{"cents": 25, "order": "Up"}"#}));
    subject!(Orders).keeps(json!({"all": "[]"})).keeps(json!({"all": r#"["Up"]"#}));
    subject!(Ids).keeps(json!({"ids": "[]"}));
    subject!(Page).keeps(json!({"page": "1"})).keeps(json!({"page": "100"}));
    subject!(Query).keeps(json!({"capped": r#"{"price": 25}"#}));
    subject!(Sorting).keeps(json!({"by": r#"{"order": "Up"}"#}));
    subject!(Paging).keeps(json!({"page": "{}"}));
}

#[test]
fn a_float_that_its_type_refuses_excuses_no_other() {
    /// An integer is in milliseconds, and a float in seconds.
    fn millis<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        let number = serde_json::Number::deserialize(deserializer)?;
        match (number.as_u64(), number.as_f64().unwrap()) {
            (Some(millis), _) => Ok(millis),
            (None, 0.0) => Err(D::Error::invalid_value(Unexpected::Float(0.0), &"some time")),
            (None, seconds) => Ok((seconds * 1000.0) as u64),
        }
    }
    types! { struct Wait(#[serde(deserialize_with = "millis")] u64); }
    subject!(Vec<Wait>).refuses(json!([0.0, 25.0]), "[1]: must be an integer, got 25.0");
}

#[test]
fn a_field_that_holds_the_time_changes_no_verdict() {
    types! { struct Timed<T> { inner: T, #[serde(skip, default = "crate::support::coarse_time")] at: u64 } }
    for _ in 0..7 {
        assert!(subject!(Timed<Counted>).call(&json!({"inner": {"count": "700"}})).is_ok());
        subject!(Timed<Capped>).refuses(json!({"inner": {"price": "25"}}), REFUSAL);
        crate::support::coarse_time();
    }
}

#[test]
fn a_long_list_is_read_no_more_often_than_a_short_one() {
    thread_local!(static READS: Cell<usize> = const { Cell::new(0) });
    fn counting<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u16, D::Error> {
        READS.set(READS.get() + 1);
        thousands(deserializer)
    }
    #[serde_with::serde_as]
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Ids(#[serde_as(as = "serde_with::OneOrMany<_>")] Vec<u32>);
    types! { struct Item(#[serde(deserialize_with = "counting")] #[schemars(range(max = 9999))] u16); }
    let quoted = |count: usize| (0..count).map(|n| json!(n.to_string()));
    // It refuses each quoted id for a reason of its own, so each must be tried, and there is a limit to that.
    assert!(subject!(Ids).call(&quoted(300).collect()).is_ok());
    subject!(Ids).refuses(quoted(3000).collect(), "must be an integer");
    for count in [1000, 9000] {
        READS.set(0);
        assert!(subject!(Vec<Item>).call(&quoted(count).chain([json!("1.0")]).collect()).is_ok());
        assert!(READS.get() <= 21 * count, "{} reads of {count} items", READS.get());
    }
}

#[test]
fn the_order_of_a_tuple_counts_and_that_of_a_hashed_collection_does_not() {
    /// Dollars and cents. A number is in cents, and a string in dollars.
    #[derive(Debug, serde::Serialize)]
    struct Money(u32, u32);
    impl<'de> Deserialize<'de> for Money {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            cents(deserializer).map(|cents| Self(cents / 100, cents % 100))
        }
    }
    types! {
        struct Fee { #[schemars(with = "u32", range(max = 5000))] price: Money }
        struct Tagged { counted: Counted, tags: HashSet<String> }
    }
    subject!(Fee).refuses(json!({"price": "25"}), &format!("price: {REFUSAL}"));
    let fees = json!({"a\"}": {"price": 1}, "b(": {"price": 2}, "tea": {"price": "25"}});
    subject!(HashMap<String, Fee>).refuses(fees, &format!("tea.price: {REFUSAL}"));

    #[derive(Deserialize, JsonSchema, serde::Serialize)]
    struct Written {
        #[serde(deserialize_with = "thousands")]
        #[schemars(range(max = 9999))]
        count: u16,
        #[schemars(with = "u32", range(max = 5000))]
        price: Money,
        tags: HashSet<String>,
    }
    /// Takes them.
    #[agent_tool]
    async fn take(written: Option<Written>, tagged: Option<Tagged>) -> bool {
        written.is_some() || tagged.is_some()
    }
    let registry = registry(tools![take]);
    let call = |arguments: Value| call_now(&registry, "take", &arguments.to_string());
    // A set of two has the same order every other time.
    for _ in 0..50 {
        let tags = json!(["a, {", "b"]);
        assert!(call(json!({"tagged": {"counted": {"count": "7"}, "tags": tags}})).is_ok());
        assert!(call(json!({"written": {"count": "7", "price": 25, "tags": tags}})).is_ok());
        let outcome = call(json!({"written": {"count": 7, "price": "25", "tags": tags}}));
        assert_eq!(issues(&outcome), [format!("written.price: {REFUSAL}")]);
    }
}
