//! A request that borrows its history.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

use crate::View;
use crate::provider::{Export, Provider};

/// What one step needs.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared<'a> {
    /// The body to send.
    pub request: Request<'a>,
    /// Reads the response.
    pub export: Export,
    /// Runs the response's calls: the tools on offer, as far as the choice allows them.
    pub callable: View,
}

/// A request's body. Serialising it writes the history straight from its [`Thread`](super::Thread).
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub(super) provider: Provider,
    pub(super) fields: Value,
    pub(super) history: &'a [Value],
}

impl Request<'_> {
    /// The object of all fields but the history: the settings, the tools and the choice.
    pub fn fields(&self) -> &Value {
        &self.fields
    }

    /// The same, to change for this request alone, as in asking for a stream.
    pub fn fields_mut(&mut self) -> &mut Value {
        &mut self.fields
    }

    /// The body as a value, which copies the history.
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("a request is made of JSON values")
    }
}

impl Serialize for Request<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let history_field = self.provider.history_field();
        let mut body = serializer.serialize_map(None)?;
        for (name, value) in self.fields.as_object().into_iter().flatten() {
            if name != history_field {
                body.serialize_entry(name, value)?;
            }
        }
        body.serialize_entry(history_field, self.history)?;
        body.end()
    }
}
