//! What a running tool reports.

/// How far a call has come.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The work done so far, in any unit. It should grow with each report.
    pub done: f64,
    /// The work in all, if it is known.
    pub total: Option<f64>,
    /// What is happening, for a person.
    pub message: Option<String>,
}

impl Progress {
    /// `done` units of an unknown total.
    pub fn new(done: impl Amount) -> Self {
        Self { done: done.to_f64(), total: None, message: None }
    }

    /// Sets the total.
    #[must_use]
    pub fn of(self, total: impl Amount) -> Self {
        Self { total: Some(total.to_f64()), ..self }
    }

    /// Sets the message.
    #[must_use]
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: Some(message.into()), ..self }
    }
}

/// A number of any primitive type. `Into<f64>` would leave out `usize` and `u64`, which most counts are.
pub trait Amount {
    /// The nearest `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! amounts {
    ($($number:ty)*) => {$(
        impl Amount for $number {
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}

amounts!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64);
