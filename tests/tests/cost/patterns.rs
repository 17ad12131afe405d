use arbitrary::{Result, Unstructured};
use serde_json::json;

use crate::support::{check, issues};
use crate::{Bounded, alone};

fn matching(pattern: &str) -> std::result::Result<Bounded, String> {
    Bounded::build(&json!({"properties": {"text": {"pattern": pattern}}}))
}

fn pattern(source: &mut Unstructured, depth: u8) -> Result<String> {
    let plain = ["a", "b", "é", ".", r"\d", "[^a]", "^", "$", r"\b", r"\B", "(?<=a)", r"(?<!\db)"];
    if depth == 0 {
        return Ok((*source.choose(&plain)?).to_owned());
    }
    let (first, second) = (pattern(source, depth - 1)?, pattern(source, depth - 1)?);
    Ok(match source.choose_index(6)? {
        0 => format!("(?={first}){second}"),
        1 => format!("{first}(?!{second})"),
        2 => format!("(?:{first}|{second})"),
        3 => format!("(?:{first}.){}{second}", source.choose(&["*", "+?", "?", "{2}", "{1,2}"])?),
        4 => first,
        _ => first + &second,
    })
}

#[test]
fn look_around_matches_what_jsonschema_matches() {
    alone(|| {
        check(200, |source| {
            let pattern = pattern(source, 3)?;
            let oracle = jsonschema::validator_for(&json!({"pattern": pattern})).unwrap();
            let tool = matching(&pattern).unwrap();
            for _ in 0..20 {
                let length = source.int_in_range(0..=6)?;
                let text: String =
                    (0..length).map(|_| source.choose(&['a', 'b', 'é', '1', ' '])).collect::<Result<_>>()?;
                let outcome = tool.call(&json!({"text": text}).to_string());
                assert_eq!(outcome.is_ok(), oracle.is_valid(&json!(text)), "{pattern} on {text:?}");
            }
            Ok(())
        });
    });
}

#[test]
fn a_match_that_backtracking_would_give_up_on_is_found() {
    alone(|| {
        let text = json!({"text": "a".repeat(100) + "c"}).to_string();
        assert!(matching("^(?:(?:(?!b)a|a)+b|a+c)$").unwrap().call(&text).is_ok());

        let password = matching(r"(?=.*[A-Z])(?=.*\d).{8,}").unwrap();
        assert!(password.call(&json!({"text": "a".repeat(50_000) + "A1"}).to_string()).is_ok());
        let refused = password.call(&json!({"text": "a".repeat(50_000) + "A"}).to_string());
        assert!(
            issues(&refused)[0].starts_with(r"text: must match the pattern (?=.*[A-Z])(?=.*\d).{8,}, got")
        );
    });
}

#[test]
fn a_pattern_with_no_linear_match_fails_the_build() {
    alone(|| {
        assert!(matching(r"(a+)\1").err().unwrap().contains("backreference"));
        let for_keys = |pattern: &str| Bounded::build(&json!({"patternProperties": {pattern: false}}));
        assert!(for_keys("(?:(?!b)a|a)+b").err().unwrap().contains("linear time"));
        assert!(!for_keys("^(?!x-).*$").unwrap().call(r#"{"y":1}"#).is_ok());
    });
}

#[test]
fn a_deeply_nested_regex_as_a_value_does_not_overflow_the_stack() {
    alone(|| {
        let tool = Bounded::build(&json!({"properties": {"text": {"format": "regex"}}})).unwrap();
        assert_eq!(issues(&tool.call(&json!({"text": "(".repeat(100_000)}).to_string())).len(), 1);
    });
}
