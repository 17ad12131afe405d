//! Searching by meaning, with a fake embedding model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use tool_core::agent::{Semantic, search_tools_with};
use tool_core::{Context, Registry, ToolError, View};

use crate::search::{names, tool};
use crate::support::{Logs, registry};

type Embedded = Result<Vec<Vec<f32>>, ToolError>;

const SECOND: Duration = Duration::from_secs(1);

/// One axis for each topic.
fn vectors(texts: &[String]) -> Vec<Vec<f32>> {
    let topics = [["weather", "погода"], ["refund", "возврат"], ["music", "музыка"]];
    let vector = |text: &String| topics.map(|words| f32::from(words.iter().any(|word| text.contains(word))));
    texts.iter().map(|text| vector(text).to_vec()).collect()
}

/// In these tests, only a tool's text has a colon.
fn are_tools(texts: &[String]) -> bool {
    texts[0].contains(':')
}

/// Takes a second for each call, and records the tools that it was given.
#[derive(Clone, Default)]
struct Model(Arc<Mutex<Vec<String>>>);

impl Model {
    fn semantic(&self) -> Semantic {
        let model = self.clone();
        Semantic::new(move |texts| {
            assert!(texts.len() <= 32 && texts.iter().all(|text| text.chars().count() <= 2001));
            if are_tools(&texts) {
                let names = texts.iter().map(|text| text.split(':').next().unwrap().to_owned());
                model.0.lock().unwrap().extend(names);
            }
            async move {
                sleep(SECOND).await;
                Ok(vectors(&texts))
            }
        })
    }

    /// The tools embedded since this was last asked.
    fn embedded(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn shop() -> Registry {
    registry([
        tool("sky", "Gives the weather."),
        tool("repay", "Makes a refund.").scopes(["admin"]),
        tool("play", "Plays music."),
    ])
}

fn guest(registry: &Registry) -> View {
    registry.view(&Context::new())
}

fn admin(registry: &Registry) -> View {
    registry.view(&Context::new().scopes(["admin"]))
}

async fn find<'a>(view: &'a View, semantic: &Semantic, query: &str) -> Vec<&'a str> {
    names(view.search_with(semantic, query, 5).await.unwrap())
}

#[tokio::test(start_paused = true)]
async fn meaning_and_words_each_find_tools_and_both_together_come_first() {
    let semantic = Model::default().semantic();
    let view = guest(&registry([
        tool("other", "Does nothing."),
        tool("harbour", "Lists tides."),
        tool("sky", "Gives the weather."),
        tool("coast", "Gives the weather and tides."),
    ]));
    assert_eq!(find(&view, &semantic, "погода").await, ["sky", "coast"]);
    assert_eq!(find(&view, &semantic, "tides").await, ["harbour", "coast"]);
    assert_eq!(find(&view, &semantic, "погода tides").await, ["coast", "sky", "harbour"]);
    assert!(find(&view, &semantic, " ").await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn an_exact_name_wins_and_the_size_of_a_vector_does_not_count() {
    let semantic = Semantic::new(|texts: Vec<String>| async move {
        let vector = |text: &String| match text.split_once(':') {
            Some(("sky", _)) => vec![f32::MAX, f32::MAX],
            Some(_) => vec![1e-30, 0.0],
            None => vec![1.0, 0.0],
        };
        Ok(texts.iter().map(vector).collect())
    });
    let view = guest(&shop());
    assert_eq!(find(&view, &semantic, "что-то").await, ["play", "sky"]);
    assert_eq!(find(&view, &semantic, "sky").await, ["sky", "play"]);
}

#[tokio::test(start_paused = true)]
async fn views_share_vectors_and_never_tools() {
    let (model, shop) = (Model::default(), shop());
    let semantic = model.semantic();
    assert_eq!(find(&guest(&shop), &semantic, "погода").await, ["sky"]);
    assert_eq!(model.embedded(), ["sky", "play"]);
    assert_eq!(find(&admin(&shop), &semantic, "возврат").await, ["repay"]);

    let shop = shop.edit().tool(search_tools_with(semantic.clone())).build().unwrap();
    for query in ["возврат", "refund", "repay"] {
        let arguments = json!({"query": query}).to_string();
        assert!(admin(&shop).call("search_tools", &arguments).await.json().contains("repay"));
        assert_eq!(guest(&shop).call("search_tools", &arguments).await.json(), r#"{"ok":true,"result":[]}"#);
    }
    assert_eq!(model.embedded(), ["repay"]);
}

#[tokio::test(start_paused = true)]
async fn an_edit_embeds_only_what_changed() {
    let (model, shop) = (Model::default(), shop());
    let semantic = model.semantic();
    find(&guest(&shop), &semantic, "погода").await;
    model.embedded();

    let edited = shop.edit().remove("play").tool(tool("play", "Sings of weather.")).build().unwrap();
    assert!(find(&guest(&edited), &semantic, "музыка").await.is_empty());
    assert_eq!(find(&guest(&edited), &semantic, "sings").await, ["play"]);
    assert_eq!(find(&guest(&shop), &semantic, "музыка").await, ["play"]);
    assert_eq!(model.embedded(), ["play"]);
}

#[tokio::test(start_paused = true)]
async fn concurrent_searches_embed_each_tool_once_wherever_one_is_dropped() {
    let shop = shop();
    let (guest, admin) = (guest(&shop), admin(&shop));
    for dropped_after in [500, 1500, 2500] {
        let model = Model::default();
        let semantic = model.semantic();
        let (_, weather, refund) = tokio::join!(
            timeout(Duration::from_millis(dropped_after), find(&guest, &semantic, "музыка")),
            find(&guest, &semantic, "погода"),
            find(&admin, &semantic, "возврат"),
        );
        assert_eq!([weather, refund], [["sky"], ["repay"]]);
        let mut embedded = model.embedded();
        embedded.sort();
        assert_eq!(embedded, ["play", "repay", "sky"]);
    }
}

#[tokio::test(start_paused = true)]
async fn tools_that_a_search_could_not_wait_for_are_ready_for_a_later_one() {
    let model = Model::default();
    let semantic = model.semantic().timeout(3 * SECOND);
    let long = "Is long. ".repeat(1000);
    let tools = (0..199).map(|n| tool(&format!("t{n}"), if n == 0 { &long } else { "Waits." }));
    let view = guest(&registry(tools.chain([tool("sky", "Gives the weather.")])));
    assert!(find(&view, &semantic, "погода").await.is_empty());
    sleep(10 * SECOND).await;
    assert_eq!(find(&view, &semantic, &"погода ".repeat(1000)).await, ["sky"]);
    assert_eq!(model.embedded().len(), 200);
}

#[tokio::test(start_paused = true)]
async fn the_least_recently_searched_vectors_go_and_a_large_view_stays_whole() {
    let (model, shop) = (Model::default(), shop());
    let semantic = model.semantic().capacity(2);
    for name in ["sky", "play", "sky", "repay", "sky", "play"] {
        find(&admin(&shop).names([name]), &semantic, "погода").await;
    }
    assert_eq!(model.embedded(), ["sky", "play", "repay", "play"]);
    for _ in 0..3 {
        find(&admin(&shop), &semantic, "погода").await;
    }
    assert_eq!(model.embedded(), ["repay"]);
}

#[tokio::test(start_paused = true)]
async fn the_words_answer_whatever_goes_wrong_and_the_next_search_recovers() {
    /// `None` hangs.
    type Fault = fn(usize) -> Option<Embedded>;
    let faults: [(Fault, &str); 9] = [
        (|_| Some(Err(ToolError::new("DOWN", "no quota left"))), "no quota left"),
        (|_| None, "longer than 10s"),
        (|_| panic!("a broken model"), "`embed` panicked"),
        (|count| Some(Ok(vec![vec![1.0; 3]; count - 1])), "the number of vectors"),
        (|count| Some(Ok(vec![vec![1.0; 3]; count + 1])), "the number of vectors"),
        (|count| Some(Ok(vec![vec![1.0; 2]; count])), "has length"),
        (|count| Some(Ok(vec![vec![]; count])), "is empty"),
        (|count| Some(Ok(vec![vec![1.0, f32::NAN, 1.0]; count])), "NaN"),
        (|count| Some(Ok(vec![vec![f32::INFINITY; 3]; count])), "infinity"),
    ];
    let view = guest(&shop());
    for (fault, cause) in faults {
        for strikes_tools in [false, true] {
            let logs = Logs::capture();
            let once = Mutex::new(Some(fault));
            let semantic = Semantic::new(move |texts| {
                let fault = once.lock().unwrap().take_if(|_| are_tools(&texts) == strikes_tools);
                let answer = match fault {
                    Some(fault) => fault(texts.len()),
                    None => Some(Ok(vectors(&texts))),
                };
                async move {
                    match answer {
                        Some(answer) => answer,
                        None => std::future::pending().await,
                    }
                }
            });
            let start = Instant::now();
            assert_eq!(find(&view, &semantic, "погода plays").await, ["play"], "{cause}");
            assert!(start.elapsed() <= 10 * SECOND);
            assert_eq!(find(&view, &semantic, "погода").await, ["sky"], "{cause}");
            let logs = logs.text();
            assert!(logs.matches("by words alone").count() == 1 && logs.contains(cause), "{cause}: {logs}");
        }
    }
}
