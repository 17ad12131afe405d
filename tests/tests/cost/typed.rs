//! Typed tools, where serde does a part of the work.

#![expect(dead_code, reason = "the values are only read")]

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tool_core::{Outcome, Registry, agent_tool, tools};

use crate::cases::nested;
use crate::{alone, support, within};

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Deserialize, JsonSchema)] $item)*};
}

/// A registry with a tool that takes a value of this type.
macro_rules! taking {
    ($ty:ty) => {{
        /// Does nothing.
        #[agent_tool]
        async fn take(#[arg(rename = "value")] _value: $ty) {}
        support::registry(tools![take])
    }};
}

types! {
    #[serde(try_from = "u8")] struct Digit(u8);
    #[serde(untagged)]
    enum Filter { And { args: Vec<Filter>, and: bool }, Or { args: Vec<Filter>, or: bool }, Is { digit: Digit } }
}

impl TryFrom<u8> for Digit {
    type Error = &'static str;
    fn try_from(digit: u8) -> Result<Self, Self::Error> {
        if digit < 10 { Ok(Self(digit)) } else { Err("too large") }
    }
}

/// What a call may allocate, freed or not, before it is refused for its cost.
const TO_REFUSE: usize = 3 << 30;

#[track_caller]
fn call(registry: &Registry, value: &Value, fixed: usize) -> Outcome {
    let arguments = json!({"value": value}).to_string();
    within(fixed + 5000 * arguments.len(), "the call", || support::call_now(registry, "take", &arguments))
}

#[track_caller]
fn assert_runs(registry: &Registry, value: &Value) {
    let outcome = call(registry, value, 16 << 20);
    assert!(outcome.is_ok(), "{outcome}");
}

#[track_caller]
fn assert_too_costly(registry: &Registry, value: &Value) {
    let outcome = call(registry, value, TO_REFUSE);
    assert_eq!(outcome.code(), Some("INPUT_TOO_LARGE"), "{outcome}");
    assert!(outcome.error().unwrap().message().contains("tag"), "{outcome}");
}

fn chain(key: &str, levels: usize, last: Value) -> Value {
    nested(levels, last, |inner| json!({"args": [inner], key: true}))
}

#[test]
fn a_call_that_serde_reads_in_good_time_runs() {
    alone(|| {
        let filter = taking!(Filter);
        let wide = json!({"args": vec![json!({"digit": 1}); 2000], "or": true});
        for value in [chain("or", 12, json!({"digit": 1})), chain("and", 60, json!({"digit": 1}))] {
            assert_runs(&filter, &value);
        }
        assert_runs(&filter, &chain("and", 20, wide));

        types! {
            enum All { All }
            enum Any { Any }
            #[serde(untagged)] enum Told { All { op: All, args: Vec<Told> }, Any { op: Any, args: Vec<Told> } }
            #[serde(tag = "op")] enum Tagged { All { args: Vec<Tagged> }, Any { args: Vec<Tagged> } }
        }
        let last = json!({"op": "Any", "args": []});
        assert_runs(&taking!(Told), &nested(60, last.clone(), |inner| json!({"op": "Any", "args": [inner]})));
        assert_runs(&taking!(Tagged), &nested(60, last, |inner| json!({"args": [inner], "op": "Any"})));
    });
}

#[test]
fn a_call_that_serde_would_read_over_and_over_is_refused() {
    alone(|| {
        let filter = taking!(Filter);
        assert_too_costly(&filter, &chain("or", 40, json!({"digit": 1})));
        types! {
            #[serde(untagged)] enum Logic { Is(bool), And { args: Vec<Logic>, and: bool }, Or { args: Vec<Logic>, or: bool } }
        }
        assert_too_costly(&taking!(Logic), &chain("or", 40, json!(true)));
        // Every variant is tried on the way to a value that is refused.
        assert_too_costly(&filter, &chain("and", 40, json!({"digit": 10})));
        assert_too_costly(&filter, &json!(chain("or", 40, json!({"digit": 1})).to_string()));
    });
}

#[test]
fn neither_width_nor_a_catch_all_nor_a_list_hides_that_cost() {
    alone(|| {
        types! {
            #[serde(untagged)] enum Open { Filter(Filter), Other(Value) }
            #[serde(untagged)] enum Pair { End(u8), Flag(Box<Pair>, bool), Name(Box<Pair>, String) }
        }
        let quiet = json!({"args": vec![json!({"args": [], "and": true}); 1000], "and": true});
        assert_too_costly(&taking!(Filter), &chain("or", 14, quiet));
        assert_too_costly(&taking!(Vec<Filter>), &json!(vec![chain("or", 14, json!({"digit": 1})); 100]));
        let unknown = nested(40, json!({"digit": 1}), |inner| json!({"x": 1, "args": [inner], "or": true}));
        assert_too_costly(&taking!(Open), &unknown);
        assert_too_costly(&taking!(Pair), &nested(40, json!(1), |inner| json!([inner, "a"])));
    });
}

#[test]
fn the_check_for_dropped_fields_has_the_same_limit() {
    alone(|| {
        types! {
            #[serde(untagged)] enum Note { Reply { to: Box<Note>, text: String }, First { text: String, #[serde(default)] tags: Vec<u8> } }
        }
        let thread = |levels, first| nested(levels, first, |inner| json!({"to": inner, "text": "a"}));
        let first = |tags| json!({"text": "a", "tags": vec![1; tags]});
        let note = taking!(Note);
        assert_runs(&note, &thread(50, first(0)));
        assert_runs(&note, &thread(5, first(20_000)));
        assert_too_costly(&note, &thread(120, first(20_000)));
    });
}

#[test]
fn quoted_numbers_cost_no_more_in_a_wide_variant() {
    alone(|| {
        macro_rules! wide {
            ($($field:ident)*) => {
                types! { #[serde(tag = "op")] enum Edit { Set { $($field: Option<u32>),* } } }
            };
        }
        wide!(a b c d e f g h i j k l m n o p q r s t u v w x y z);
        let arguments = json!({"value": vec![json!({"op": "Set", "a": "1"}); 20_000]}).to_string();
        let edits = taking!(Vec<Edit>);
        let outcome =
            within(150 * arguments.len(), "the call", || support::call_now(&edits, "take", &arguments));
        assert!(outcome.is_ok(), "{outcome}");
    });
}
