//! From argument text to typed values.
//!
//! A schema is compiled to [`Rules`] once. The reader in [`read`] checks a call against them as serde
//! deserialises it, in one pass and with no tree. If that fails, [`repair`] goes over the text with the same
//! rules, and either repairs it for a second read or lists every problem.

mod explain;
mod layout;
mod print;
mod read;
mod repair;
mod rules;
mod scan;
mod slot;
pub(crate) mod write;

pub(crate) use layout::{Layout, Place, Rest};
pub use print::{Printer, Printers, Unprinted};
pub(crate) use read::conversion::is_read_unconverted;
pub(crate) use read::trace::{Event, INDEX_KEY, Refusal, Trace};
pub(crate) use repair::{Repaired, repair};
pub(crate) use rules::Rules;
pub(crate) use rules::aliases::Types;
pub(crate) use rules::leniency::holds_limit;
pub use slot::{Argument, Fill, Slot};
pub(crate) use slot::{Arguments, Defaults, is_double_option};

/// How arguments are read, for every tool of a registry.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) max_depth: usize,
    pub(crate) ignored_keys: Vec<String>,
    /// Whether a value that the schema refuses is left to a Rust type that [may take it](rules::leniency).
    pub(crate) is_lenient: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_depth: crate::Limits::default().max_depth, ignored_keys: Vec::new(), is_lenient: true }
    }
}
