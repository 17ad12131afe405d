//! Searching by meaning, with real embedding models.

use std::collections::HashMap;
use std::future::ready;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tool_core::search::Semantic;
use tool_core::{Context, Definition, Registry};

use crate::search::{Question, bfcl_set, casual_set, rows, tool};
use crate::support::registry;

/// A running `embed.py`, and the unit vectors that it has given.
struct Model {
    child: Child,
    answers: BufReader<ChildStdout>,
    known: HashMap<String, Vec<f32>>,
}

impl Model {
    fn start(name: &str) -> Arc<Mutex<Self>> {
        let python = std::env::var_os("INTEROP_PYTHON").expect("set INTEROP_PYTHON, as docs/routing.md says");
        let mut command = Command::new(python);
        command.args([concat!(env!("CARGO_MANIFEST_DIR"), "/interop/embed.py"), name]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        Arc::new(Mutex::new(Self { child, answers, known: HashMap::new() }))
    }

    fn embed(&mut self, text: &str) -> Vec<f32> {
        if !self.known.contains_key(text) {
            writeln!(self.child.stdin.as_mut().unwrap(), "{}", json!([text])).unwrap();
            let mut line = String::new();
            self.answers.read_line(&mut line).unwrap();
            let [vector]: [Vec<f32>; 1] = serde_json::from_str(&line).expect("embed.py answers");
            let norm = dot(&vector, &vector).sqrt();
            self.known.insert(text.to_owned(), vector.iter().map(|number| number / norm).collect());
        }
        self.known[text].clone()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // Waiting closes the script's input, which ends it.
        let _ = self.child.wait();
    }
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// How many questions had a right tool first, and in the top five.
#[derive(Debug, Default)]
struct Hits {
    first: usize,
    five: usize,
}

impl Hits {
    fn count(&mut self, found: &[&Definition], right: &[String]) {
        let place = found.iter().position(|tool| right.iter().any(|name| name == tool.name()));
        self.first += usize::from(place == Some(0));
        self.five += usize::from(place.is_some_and(|place| place < 5));
    }
}

#[derive(Debug, Default)]
struct Comparison {
    words: Hits,
    cosine: Hits,
    joined: Hits,
}

async fn compare(
    set: &str,
    model: &Arc<Mutex<Model>>,
    registry: &Registry,
    questions: &[Question],
) -> Comparison {
    let given = Arc::new(Mutex::new(Vec::new()));
    let semantic = Semantic::new({
        let (model, given) = (Arc::clone(model), Arc::clone(&given));
        move |texts| {
            let vectors: Vec<_> = texts.iter().map(|text| model.lock().unwrap().embed(text)).collect();
            given.lock().unwrap().extend(vectors.clone());
            ready(Ok(vectors))
        }
    })
    .timeout(Duration::from_secs(3600));
    let view = registry.view(&Context::new());

    // The first search embeds its question and then each tool, so the cosine ranking can use the same vectors.
    view.search_with(&semantic, "anything", 1).await.unwrap();
    let tool_vectors = given.lock().unwrap().split_off(1);
    assert_eq!(tool_vectors.len(), view.definitions().count());

    let mut comparison = Comparison::default();
    for (question, right) in questions {
        let asked = model.lock().unwrap().embed(question);
        let mut nearest: Vec<_> =
            tool_vectors.iter().map(|vector| dot(vector, &asked)).zip(view.definitions()).collect();
        nearest.sort_by(|a, b| b.0.total_cmp(&a.0));
        comparison.cosine.count(&nearest.into_iter().map(|(_, tool)| tool).collect::<Vec<_>>(), right);
        comparison.words.count(&view.search(question, 5), right);
        comparison.joined.count(&view.search_with(&semantic, question, 5).await.unwrap(), right);
    }
    println!("{set}: {} tools, {} questions, {comparison:?}", tool_vectors.len(), questions.len());
    comparison
}

/// The tools of `languages.txt`, and the questions in these of its columns.
fn languages_set(columns: std::ops::Range<usize>) -> (Registry, Vec<Question>) {
    let (mut tools, mut questions) = (Vec::new(), Vec::new());
    for row in rows(include_str!("../../fixtures/search/languages.txt")) {
        tools.push(tool(row[0], row[1]));
        questions.extend(row[columns.clone()].iter().map(|text| (text.to_string(), vec![row[0].to_owned()])));
    }
    (registry(tools), questions)
}

#[tokio::test]
#[ignore = "needs Python, in INTEROP_PYTHON, and downloads a model"]
async fn an_english_model_finds_what_words_miss() {
    let model = Model::start("english");
    for (set, (registry, questions)) in [("casual", casual_set()), ("English", languages_set(2..3))] {
        let Comparison { words, joined, .. } = compare(set, &model, &registry, &questions).await;
        assert!(joined.first > words.first && joined.five > words.five);
    }
}

#[tokio::test]
#[ignore = "needs Python, in INTEROP_PYTHON, and downloads a model"]
async fn a_multilingual_model_finds_tools_from_other_languages() {
    let model = Model::start("multilingual");
    for (language, column) in ["German", "Spanish", "Russian", "Chinese"].into_iter().zip(3..) {
        let (registry, questions) = languages_set(column..column + 1);
        let Comparison { words, joined, .. } = compare(language, &model, &registry, &questions).await;
        assert!(joined.first >= 15 && joined.five >= 18 && words.five < 10);
    }
}

/// Choose nothing by these figures.
#[tokio::test]
#[ignore = "needs the data set, in BFCL_DIR, and Python, in INTEROP_PYTHON"]
async fn bfcl_joined_ranking_beats_both_of_its_parts() {
    let model = Model::start("english");
    let mut sets = Vec::new();
    for set in ["multiple", "simple_python", "parallel", "parallel_multiple"] {
        let (registry, questions) = bfcl_set(set);
        sets.push(compare(set, &model, &registry, &questions).await);
    }
    let total = |hits: fn(&Comparison) -> usize| sets.iter().map(hits).sum::<usize>();
    assert!(total(|set| set.joined.first) > total(|set| set.words.first).max(total(|set| set.cosine.first)));
    assert!(total(|set| set.joined.five) > total(|set| set.words.five).max(total(|set| set.cosine.five)));
}
