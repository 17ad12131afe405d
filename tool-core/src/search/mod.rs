//! Which tools a question is about.
//!
//! A host asks with [`View::search`](crate::View::search), and a model with the tool that [`search_tools`] makes.
//! A [`Ranker`] ranks some other way, as [`Semantic`] does with an embedding model.
//!
//! By default, tools are scored by BM25F. A word of the query counts once for each tool, by its best match
//! there: the word itself or, for less, a piece of a glued name, a synonym, a typo, or a longer or shorter form.

mod fields;
mod index;
mod lexicon;
mod query;
mod rank;
mod ranker;
mod registry;
mod semantic;
mod summary;
mod terms;
mod tool;
pub(crate) mod words;

pub(crate) use index::Index;
pub use ranker::{Ranker, WordRanker};
pub use semantic::Semantic;
#[cfg(feature = "review")]
pub(crate) use summary::first_sentence;
pub(crate) use summary::summary;
pub use tool::{search_tools, search_tools_with};
