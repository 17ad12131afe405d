//! Helpers for JSON text and values.

mod locate;
mod path;
pub mod text;
mod value;

pub(crate) use locate::locate;
pub(crate) use path::Path;
pub use path::Segment;
pub use value::{items, strings, take, take_list};
