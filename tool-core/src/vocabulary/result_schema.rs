//! The schema of a tool's result, as a definition holds it.

use std::fmt;
use std::sync::OnceLock;

use serde_json::Value;

use crate::schema::derive::returns;

#[derive(Clone)]
pub(crate) enum ResultSchema {
    /// The ok/error union, or what another program's tool says.
    Whole(Value),
    /// The error half is the larger part of most unions, and only a review reads it. So it is added on first use.
    Success { success: Value, union: OnceLock<Value> },
}

impl ResultSchema {
    pub(crate) fn of_success(success: Value) -> Self {
        Self::Success { success, union: OnceLock::new() }
    }

    pub(crate) fn whole(&self) -> &Value {
        match self {
            Self::Whole(whole) => whole,
            Self::Success { success, union } => union.get_or_init(|| returns::union(success.clone())),
        }
    }

    pub(crate) fn into_whole(self) -> Value {
        match self {
            Self::Whole(whole) => whole,
            Self::Success { success, .. } => returns::union(success),
        }
    }

    /// The success half of a union, with the definitions that it refers to.
    pub(crate) fn success(&self) -> Value {
        match self {
            Self::Whole(union) => returns::success(union),
            Self::Success { success, .. } => success.clone(),
        }
    }
}

impl PartialEq for ResultSchema {
    fn eq(&self, other: &Self) -> bool {
        self.whole() == other.whole()
    }
}

impl fmt::Debug for ResultSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.whole().fmt(f)
    }
}
