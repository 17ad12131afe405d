//! Lexical search: which tools a question is about.
//!
//! Tools are scored by BM25F. A word of the query counts once for each tool, by its best match there: the
//! word itself or, for less, a piece of a glued name, a synonym, a near spelling, or a longer or shorter form.

mod fields;
mod index;
mod lexicon;
mod query;
mod rank;
mod registry;
mod terms;
pub(crate) mod words;

pub(crate) use index::Index;
