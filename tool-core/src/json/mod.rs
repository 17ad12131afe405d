//! Helpers for JSON text and values.
//!
//! ```
//! use tool_core::json;
//!
//! let arguments = r#"{"id": 18446744073709551617, "count": 1.0}"#;
//! let id = json::members(arguments).find(|member| member.name == "id").unwrap();
//! assert_eq!(id.text, "18446744073709551617");
//! assert!(json::same(arguments, r#"{"count":1,"id":18446744073709551617}"#));
//! assert!(!json::same(arguments, r#"{"count":1,"id":18446744073709551616}"#));
//! ```

mod cursor;
mod equality;
mod locate;
mod lookup;
mod path;
pub(crate) mod serializer;
pub mod text;
mod value;

pub use cursor::{Member, elements, members};
pub(crate) use cursor::{append_member, member, with_members};
pub(crate) use equality::is_set;
pub use equality::{digest, same};
pub(crate) use locate::{locate, paths_at};
pub(crate) use lookup::{Lookup, entries, pointer};
pub(crate) use path::Path;
pub use path::Segment;
pub(crate) use value::{discard, encoded, extent, object, strings_among};
pub use value::{items, parse, parse_unrounded, strings, take, take_list, to_text, type_of};
