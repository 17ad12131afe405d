//! Finding tools by what they do.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tool_core::{Context, Definition, Registry, Tool};

use crate::bfcl;
use crate::support::{check, data_folder, echo, registry};

pub(crate) fn tool(name: &str, description: &str) -> Tool {
    echo(name, json!({"type": "object"})).description(description)
}

pub(crate) fn names(found: Vec<&Definition>) -> Vec<&str> {
    found.into_iter().map(Definition::name).collect()
}

#[test]
fn every_field_is_searched_and_the_name_counts_most() {
    let parameters = json!({"type": "object", "properties": {"outer": {"type": "array", "items": {
        "type": "object",
        "properties": {"walrus": {"description": "A badger.", "enum": ["heron"]}, "kind": {"const": "lemur"}},
    }}}});
    let zoo = echo("zoo", parameters).title("Otter").tags(["gecko"]).description("Feeds the yak.");
    let registry = registry([zoo, tool("yak", "Feeds the rest.")]);
    for word in ["zoo", "otter", "gecko", "walrus", "badger", "heron", "lemur"] {
        assert_eq!(names(registry.search(word, 5)), ["zoo"], "{word}");
    }
    assert_eq!(names(registry.search("yaks", 5)), ["yak", "zoo"]);
    assert!(registry.search("object array properties", 5).is_empty());
}

#[test]
fn ties_keep_the_registry_order_and_an_exact_name_wins() {
    let registry = registry(["rates", "rated", "rate", "other"].map(|name| tool(name, "Does it.")));
    assert_eq!(names(registry.search("rating", usize::MAX)), ["rates", "rated", "rate"]);
    assert_eq!(names(registry.search("rating", 2)), ["rates", "rated"]);
    assert_eq!(names(registry.search(" rate ", 2)), ["rate", "rates"]);
    assert!(registry.search("rate", 0).is_empty());
    for query in ["", " ?! ", "what is it", "xylophone"] {
        assert!(registry.search(query, 5).is_empty(), "{query}");
    }
}

#[test]
fn a_view_filters_before_it_cuts() {
    let registry = registry([
        tool("refund", "Refunds.").scopes(["admin"]),
        tool("refund_order", "Refunds an order."),
        tool("policy", "Explains the rules for a refund.").tags(["help"]),
    ]);
    let guest = registry.view(&Context::new());
    assert_eq!(names(registry.search("refund", 1)), ["refund"]);
    assert_eq!(names(guest.search("refund", 1)), ["refund_order"]);
    assert_eq!(names(guest.tags(["help"]).search("refund", 1)), ["policy"]);
}

#[test]
fn words_match_in_other_shapes_and_languages() {
    let registry = registry([
        tool("airqualityforecast", "Plans a day."),
        tool("a1", "Recommends movies."),
        tool("a2", "Gives the timezone."),
        tool("a3", "Shows a horoscope."),
        tool("a4", "Edits the configuration."),
        tool("a5", "Prévisions météo."),
        tool("a6", "查询天气预报"),
        tool("a7", "환율을 알려줍니다"),
        tool("a8", "Отправляет письмо"),
    ]);
    for (query, wanted) in [
        ("quality", "airqualityforecast"),
        ("what's a good film for tonight", "a1"),
        ("time zone", "a2"),
        ("horsocope", "a3"),
        ("config", "a4"),
        ("la meteo", "a5"),
        ("me\u{301}te\u{301}o", "a5"),
        ("明天天气怎么样", "a6"),
        ("오늘 환율", "a7"),
        ("ПИСЬМА", "a8"),
    ] {
        assert_eq!(names(registry.search(query, 1)), [wanted], "{query}");
    }
}

#[test]
fn a_quoted_value_counts_less_and_word_order_counts() {
    let registry = registry([
        tool("a", "Prints labels."),
        tool("b", "Posts comments."),
        tool("c", "Converts miles to knots."),
        tool("d", "Converts knots to miles."),
    ]);
    assert_eq!(names(registry.search("post 'it won't print'", 1)), ["b"]);
    assert_eq!(names(registry.search("knots to miles", 1)), ["d"]);
}

#[test]
fn any_text_can_be_indexed_and_found() {
    check(200, |random| {
        let (description, query): (&str, &str) = random.arbitrary()?;
        let registry = registry([tool("only", &format!("Zebra {description}"))]);
        assert_eq!(registry.search(&format!("{query} zebra {description}"), 5).len(), 1);
        Ok(())
    });
}

#[test]
fn ten_thousand_tools_and_a_megabyte_of_query_take_linear_time() {
    let word =
        |n: usize| -> String { format!("{n:06}").bytes().map(|digit| char::from(digit + 50)).collect() };
    let registry =
        registry((0..10_000).map(|n| tool(&format!("find_{}", word(n)), "Finds a common record.")));
    let distinct: String = (0..50_000).map(|n| format!("common record {} ", word(n))).collect();
    let start = Instant::now();
    for query in
        [distinct, format!("record {}", "x".repeat(1 << 20)), format!("record{}", " “".repeat(1 << 18))]
    {
        assert_eq!(registry.search(&query, 5).len(), 5);
    }
    // Work for each word and each tool would take many minutes.
    assert!(start.elapsed() < Duration::from_secs(60), "{:?}", start.elapsed());
}

/// A question, and the names of the tools that answer it.
pub(crate) type Question = (String, Vec<String>);

/// How often a right tool comes first, and in the top five, in percent.
fn measure(set: &str, registry: &Registry, questions: &[Question]) -> (f64, f64) {
    let [first, five] = [1, 5].map(|k| {
        let hits = questions.iter().filter(|(question, right)| {
            registry.search(question, k).iter().any(|tool| right.iter().any(|name| name == tool.name()))
        });
        100.0 * hits.count() as f64 / questions.len() as f64
    });
    let (tools, questions) = (registry.definitions().len(), questions.len());
    println!("{set}: {tools} tools, {questions} questions, {first:.1}% first, {five:.1}% in the top five");
    (first, five)
}

pub(crate) fn rows(text: &str) -> impl Iterator<Item = Vec<&str>> {
    text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(" | ").collect())
}

pub(crate) fn casual_set() -> (Registry, Vec<Question>) {
    let (mut tools, mut questions) = (Vec::new(), Vec::new());
    for row in rows(include_str!("../../fixtures/search/casual.txt")) {
        tools.push(tool(row[0], row[1]));
        questions.extend(row[2..].iter().map(|question| (question.to_string(), vec![row[0].to_owned()])));
    }
    (registry(tools), questions)
}

#[test]
fn casual_questions_find_one_line_descriptions() {
    let (registry, questions) = casual_set();
    let (first, five) = measure("casual", &registry, &questions);
    assert!(first >= 60.0 && five >= 85.0);
}

#[test]
#[ignore = "needs the data set, in GITHUB_MCP_DIR"]
fn questions_find_github_tools() {
    let tools = tool_core::review::load(data_folder("GITHUB_MCP_DIR").join("current")).unwrap();
    let tools = tools.iter().map(|known| {
        echo(known.name(), known.parameters().clone())
            .description(known.description())
            .edit_options(|options| options.title.clone_from(&known.options().title))
    });
    let questions: Vec<Question> = rows(include_str!("../../fixtures/search/github.txt"))
        .map(|row| (row[1].to_owned(), row[0].split(',').map(str::to_owned).collect()))
        .collect();
    let (first, five) = measure("github", &registry(tools), &questions);
    assert!(first >= 55.0 && five >= 80.0);
}

/// One file's tools, pooled by keeping the first of each name, and its questions.
pub(crate) fn bfcl_set(set: &str) -> (Registry, Vec<Question>) {
    let file = format!("BFCL_v4_{set}.json");
    let cases = bfcl::read_lines(&file);
    let mut seen = HashSet::new();
    // An underscore for the dot would merge `a.b` with `a_b`.
    let legal = |name: &str| name.replace('.', "-");
    let tools = cases.iter().flat_map(|case| case["function"].as_array().unwrap());
    let tools = tools.map(|function| bfcl::tool(function).name(legal(function["name"].as_str().unwrap())));
    let registry = registry(tools.filter(|tool| seen.insert(tool.definition().name().to_owned())));
    let question = |(case, answer): (&Value, Value)| -> Question {
        let calls = answer["ground_truth"].as_array().unwrap().iter();
        let right = calls.flat_map(|call| call.as_object().unwrap().keys()).map(|name| legal(name));
        (case["question"][0][0]["content"].as_str().unwrap().to_owned(), right.collect())
    };
    let answers = bfcl::read_lines(&format!("possible_answer/{file}"));
    (registry, cases.iter().zip(answers).map(question).collect())
}

fn measure_bfcl(set: &str) -> (f64, f64) {
    let (registry, questions) = bfcl_set(set);
    measure(set, &registry, &questions)
}

#[test]
#[ignore = "needs the data set, in BFCL_DIR"]
fn bfcl_development_questions_find_their_tools() {
    for set in ["simple_python", "parallel", "parallel_multiple"] {
        let (first, five) = measure_bfcl(set);
        assert!(first >= 80.0 && five >= 95.0);
    }
}

/// Choose nothing by this figure. The bounds are what FastMCP 4.2 scores.
#[test]
#[ignore = "needs the data set, in BFCL_DIR"]
fn bfcl_multiple_beats_plain_bm25() {
    let (first, five) = measure_bfcl("multiple");
    assert!(first > 76.5 && five > 94.5);
}
