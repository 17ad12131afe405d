//! Ranks by meaning and by words together.

mod cache;
mod embedder;

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use self::cache::Cache;
use self::embedder::{EmbedError, Embedder};
use super::{Index, Ranker, fields, index};
use crate::json::text::{chain, clip};
use crate::{Definition, ToolError};

/// In characters. A service may refuse a whole batch for one text that is too long.
const LONGEST_TEXT: usize = 2000;

/// How many rare words the best match must be worth for words to count as much as meaning.
const CONVINCING_WORDS: f32 = 2.0;

/// A [`Ranker`] that joins the cosine ranking of your embedding model with the [word ranking](super::WordRanker).
///
/// A tool's name, title and description are embedded once, by the first search that is offered it. If the
/// model fails, hangs, panics or gives unusable vectors, a warning is logged and the words answer alone.
/// Clones share their vectors. Searches need a Tokio runtime with timers.
///
/// ```
/// # use tool_core::{Context, Registry, ToolError, agent_tool, tools};
/// use tool_core::search::Semantic;
///
/// /// Gives the forecast for a city.
/// #[agent_tool(read_only)]
/// async fn get_weather() {}
///
/// /// Stands in for a call to your model.
/// async fn embed(texts: Vec<String>) -> Result<Vec<Vec<f32>>, ToolError> {
///     let is_weather = |text: &str| text.contains("weather") || text.contains("погода");
///     Ok(texts.iter().map(|text| if is_weather(text) { vec![1.0, 0.0] } else { vec![0.0, 1.0] }).collect())
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let semantic = Semantic::new(embed);
/// let view = Registry::builder().tools(tools![get_weather]).build()?.view(&Context::new());
/// assert_eq!(view.search_with(&semantic, "какая погода?", 5).await?[0].name(), "get_weather");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Semantic {
    embedder: Embedder,
    capacity: usize,
    cache: Arc<Cache>,
    last_index: Arc<Mutex<Option<LastIndex>>>,
    hasher: RandomState,
}

/// The word index of the latest search. Most searches are of the same tools as the one before.
#[derive(Clone)]
struct LastIndex {
    tools_hash: u64,
    index: Arc<Index>,
}

impl Semantic {
    /// `embed` is given one question or up to 32 tools' texts, and gives a vector for each, in order.
    ///
    /// The vectors must all have one length, and need not be normalised. `embed` must not block its thread.
    pub fn new<Fut>(embed: impl Fn(Vec<String>) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Result<Vec<Vec<f32>>, ToolError>> + Send + 'static,
    {
        Self {
            embedder: Embedder {
                embed: Arc::new(move |texts| Box::pin(embed(texts))),
                timeout: Duration::from_secs(10),
            },
            capacity: 10_000,
            cache: Arc::default(),
            last_index: Arc::default(),
            hasher: RandomState::new(),
        }
    }

    /// How long a search waits for vectors, and how long one call of `embed` may take. The default is 10 seconds.
    ///
    /// Tools that a search could not wait for are still embedded, for the next one.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.embedder.timeout = timeout;
        self
    }

    /// How many tools' vectors are kept. The default is 10,000.
    ///
    /// The least recently searched go first. One search's tools stay together, so a view can add its size to this.
    #[must_use]
    pub fn capacity(mut self, tools: usize) -> Self {
        self.capacity = tools;
        self
    }

    async fn cosines(&self, query: &str, tools: &[&Definition]) -> Result<Vec<f32>, EmbedError> {
        let question = self.embedder.embed(vec![clip(query, LONGEST_TEXT).into_owned()]).await?.remove(0);
        let texts = tools.iter().copied().map(text).collect();
        let vectors = self.cache.vectors(texts, question.len(), &self.embedder, self.capacity).await?;
        Ok(vectors.iter().map(|tool| tool.iter().zip(&*question).map(|(a, b)| a * b).sum()).collect())
    }

    fn index(&self, tools: &[&Definition]) -> Arc<Index> {
        let texts: Vec<_> = tools.iter().map(|tool| fields::of(tool).map(|field| field.texts)).collect();
        let tools_hash = self.hasher.hash_one(texts);
        let lock = || self.last_index.lock().unwrap_or_else(PoisonError::into_inner);
        let last = lock().clone();
        if let Some(last) = last
            && last.tools_hash == tools_hash
        {
            return last.index;
        }
        let index = Arc::new(Index::new(tools.iter().copied()));
        *lock() = Some(LastIndex { tools_hash, index: Arc::clone(&index) });
        index
    }
}

impl Ranker for Semantic {
    async fn rank<'a>(
        &self,
        query: &str,
        tools: &[&'a Definition],
    ) -> Result<Vec<&'a Definition>, ToolError> {
        if tools.is_empty() || query.trim().is_empty() {
            return Ok(Vec::new());
        }
        let cosines = self.embedder.in_time(self.cosines(query, tools)).await;
        let index = self.index(tools);
        let positions = match cosines {
            Ok(cosines) => join(&index, query, &cosines),
            Err(cause) => {
                tracing::warn!(
                    cause = chain(&cause),
                    "embedding failed, so tools were ranked by words alone"
                );
                index.search(query, tools.len(), |_| true)
            }
        };
        Ok(positions.into_iter().map(|position| tools[position]).collect())
    }
}

impl fmt::Debug for Semantic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Semantic")
            .field("timeout", &self.embedder.timeout)
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}

/// What is embedded of a tool.
fn text(tool: &Definition) -> String {
    let text = match &tool.options().title {
        Some(title) => format!("{} ({title}): {}", tool.name(), tool.description()),
        None => format!("{}: {}", tool.name(), tool.description()),
    };
    clip(&text, LONGEST_TEXT).into_owned()
}

/// The positions of the tools that match by words or by meaning, best first.
///
/// The two scores are each scaled from 0 to 1, and added. Unlike ranks, scores tell a clear lead from a near tie.
fn join(index: &Index, query: &str, cosines: &[f32]) -> Vec<usize> {
    let words = index.scores(query);
    // In a question in another language, the best match by words is an accident, and must not get full marks.
    let convincing = CONVINCING_WORDS * index::idf(1, cosines.len());
    // A tool that the query names has an infinite score, and keeps it.
    let full_marks = words.values().copied().filter(|score| score.is_finite()).fold(convincing, f32::max);

    let lowest = cosines.iter().copied().fold(f32::INFINITY, f32::min);
    let spread = cosines.iter().map(|cosine| cosine - lowest).fold(f32::EPSILON, f32::max);
    let score = |tool: usize| {
        let by_words = words.get(&tool).copied().unwrap_or(0.0);
        by_words / full_marks + (cosines[tool] - lowest) / spread
    };
    let scores: Vec<f32> = (0..cosines.len()).map(score).collect();

    let mut found: Vec<usize> =
        (0..cosines.len()).filter(|tool| cosines[*tool] > 0.0 || words.contains_key(tool)).collect();
    found.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    found
}
