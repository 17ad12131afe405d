//! What a store fails with.

use std::error::Error;
use std::fmt;

type Cause = Box<dyn Error + Send + Sync>;

/// Why a store could not be opened, or could not answer. The call then does not run.
pub struct StoreError {
    /// What was being done.
    context: Option<String>,
    cause: Cause,
}

impl StoreError {
    /// From a driver's error, or from a message.
    pub fn new(cause: impl Into<Cause>) -> Self {
        Self { context: None, cause: cause.into() }
    }

    /// An error that starts with `context`, as in "cannot open the store", and goes on with this one's text.
    #[must_use]
    pub fn context(self, context: impl Into<String>) -> Self {
        Self { context: Some(context.into()), cause: self.into() }
    }
}

macro_rules! made_from {
    ($($cause:ty),*) => {$(
        impl From<$cause> for StoreError {
            fn from(cause: $cause) -> Self {
                Self::new(cause)
            }
        }
    )*};
}

made_from!(&str, String, std::io::Error, Cause);

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.context {
            Some(context) => write!(f, "{context}: {}", self.cause),
            None => self.cause.fmt(f),
        }
    }
}

// `unwrap` and `?` in `main` print this form, so it is the readable one too.
impl fmt::Debug for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::json::text::chain(self))
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.cause.source()
    }
}
