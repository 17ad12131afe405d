//! The reader takes exactly the texts that are JSON, and reads their strings and numbers exactly.

use arbitrary::Unstructured;
use serde_json::Value;
use tool_core::{agent_tool, json, tools};
use tool_core_tests::random;

use crate::support::{call_now, check, registry};

/// Gives a text back.
#[agent_tool]
async fn text(value: String) -> String {
    value
}

/// Shows every bit of a float.
#[agent_tool]
async fn float(value: f64) -> u64 {
    value.to_bits()
}

/// Shows the digits of an integer.
#[agent_tool]
async fn integer(value: i128) -> String {
    value.to_string()
}

/// Gives any JSON back.
#[agent_tool]
async fn anything(value: Value) -> Value {
    value
}

fn joined(source: &mut Unstructured, pieces: &[&str], most: usize) -> arbitrary::Result<String> {
    (0..source.int_in_range(0..=most)?).map(|_| source.choose(pieces).copied()).collect()
}

#[test]
fn strings_are_read_as_serde_json_reads_them() {
    let good = r#"a|seven b|sixteen bytes ok|é|今日|🎁| |!|#|\n|\r|\t|\b|\f|\"|\\|\/|\u0041|\u0000|\u00E9|\uffff|\ud83c\udf81"#;
    let bad = "\\ud83c|\\udf81|\\u12|\\u12é|\\u+123|\\U0041|\\x|\\é|\\|\"|\u{0}|\u{1f}";
    let (good, bad): (Vec<_>, Vec<_>) = (good.split('|').collect(), bad.split('|').collect());
    let registry = registry(tools![text]);
    check(4000, |source| {
        let (start, middle, end) =
            (joined(source, &good, 8)?, joined(source, &bad, 1)?, joined(source, &good, 8)?);
        let written = format!(r#""{start}{middle}{end}""#);
        let outcome = call_now(&registry, "text", &format!(r#"{{"value":{written}}}"#));
        match serde_json::from_str::<String>(&written) {
            Ok(expected) => assert_eq!(outcome.parse::<String>().ok(), Some(expected), "{written}"),
            Err(_) => assert_eq!(outcome.code(), Some("MALFORMED_ARGUMENTS"), "{written}"),
        }
        Ok(())
    });
}

#[test]
fn numbers_are_read_exactly_at_every_length() {
    let digits = ["0", "1", "3", "5", "7", "9", "99"];
    let registry = registry(tools![float, integer]);
    check(8000, |source| {
        let written = [
            source.choose(&["", "", "", "-", "-", "+"])?.to_string(),
            joined(source, &digits, 18)?,
            source.choose(&["", ".", "."])?.to_string(),
            joined(source, &digits, 12)?,
            source.choose(&["", "", "", "", "", "e2", "E-7", "e+0", "e", "."])?.to_string(),
        ]
        .concat();
        let call = |name| call_now(&registry, name, &format!(r#"{{"value":{written}}}"#));
        if serde_json::from_str::<f64>(&written).is_err() {
            assert_eq!(call("float").code(), Some("MALFORMED_ARGUMENTS"), "{written}");
            return Ok(());
        }
        // Without a point or an exponent, `-0` is the integer zero.
        let expected = if written == "-0" { 0.0 } else { written.parse::<f64>().unwrap() };
        assert_eq!(call("float").parse::<u64>().ok(), Some(expected.to_bits()), "{written}");
        if let Ok(expected) = written.parse::<i128>() {
            assert_eq!(call("integer").parse::<String>().ok(), Some(expected.to_string()));
        }
        Ok(())
    });
}

#[test]
fn any_run_of_tokens_is_taken_only_if_it_is_json() {
    let tokens = [
        "[", "]", "[", "]", "{", "}", ",", ":", r#""a":"#, r#""b""#, "1", "null", "true", "fals", " ",
        "\r\n\t", "\0",
    ];
    let registry = registry(tools![anything]);
    let verdict = |written: &str| {
        let arguments = format!(r#"{{"value":{written}}}"#);
        let outcome = call_now(&registry, "anything", &arguments);
        let expected = serde_json::from_str::<Value>(&arguments).ok().map(|sent| sent["value"].clone());
        assert_eq!(outcome.parse::<Value>().ok(), expected, "{written}");
    };
    for first in tokens {
        for second in tokens {
            for third in tokens {
                verdict(&format!("[{first}{second}{third}]"));
                verdict(&format!("{{{first}{second}{third}}}"));
            }
        }
    }
}

#[test]
fn to_text_writes_what_serde_json_does() {
    check(1000, |source| {
        let value = random::value(source)?;
        assert_eq!(json::to_text(&value), value.to_string());
        Ok(())
    });
}
