//! Reviews tool definitions: what a change breaks, and what is badly designed.

mod load;

pub use load::{LoadError, load};
