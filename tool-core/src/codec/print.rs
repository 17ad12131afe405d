//! Prints what a Rust type makes of a text, so that two readings can be compared.
//!
//! A [`Trace`] shows whether a type takes a value. Only the value itself shows what that means, and most argument
//! types lack `PartialEq`.

use std::fmt::Debug;
use std::marker::PhantomData;

use serde::Serialize;

use super::read::Reader;
use super::rules::ANYTHING;
use super::{Argument, Trace};

/// Reads a value of one parameter's type, and prints it. It is empty if the type has neither `Debug` nor `Serialize`.
#[derive(Clone, Copy, Debug)]
pub struct Printer(Option<fn(&mut Reader<'_>) -> Option<String>>);

impl Printer {
    /// This one, unless it is empty.
    pub const fn or(self, other: Self) -> Self {
        if self.0.is_some() { self } else { other }
    }

    /// What the type makes of `text`, with no rule in between. It is `None` if the type refuses it or cannot print.
    pub(crate) fn print(self, text: &str) -> Option<Printed> {
        let (first, second) = (self.print_once(text)?, self.print_once(text)?);
        // A field that `#[serde(skip)]` fills with a new id or the time says nothing about the text.
        let again = sorted_parts(&second);
        let mut steady = sorted_parts(&first);
        steady.retain(|part| again.binary_search(part).is_ok());
        Some(Printed(steady.join(",")))
    }

    fn print_once(self, text: &str) -> Option<String> {
        let (print, mut printed) = (self.0?, None);
        Trace::watch(|rules| {
            printed = print(&mut Reader::new(text, rules, ANYTHING, usize::MAX));
            printed.is_some()
        });
        printed
    }
}

/// The printers of `T`. The compiler takes an inherent constant where its bounds hold, and [`Unprinted`]'s otherwise.
#[derive(Debug)]
pub struct Printers<T>(PhantomData<T>);

impl<T: Argument + Debug> Printers<T> {
    /// Prints with `Debug`.
    pub const DEBUG: Printer = Printer(Some(|reader| Some(format!("{:?}", T::read(reader).ok()?))));
}

impl<T: Argument + Serialize> Printers<T> {
    /// Prints as JSON.
    pub const JSON: Printer = Printer(Some(|reader| serde_json::to_string(&T::read(reader).ok()?).ok()));
}

/// The printers that a type lacks.
pub trait Unprinted {
    /// For a type without `Debug`.
    const DEBUG: Printer = Printer(None);
    /// For a type without `Serialize`.
    const JSON: Printer = Printer(None);
}

impl<T> Unprinted for Printers<T> {}

/// What stays the same each time that one value is printed.
#[derive(PartialEq)]
pub(crate) struct Printed(String);

/// The fields and items of a printed value. They are sorted, as a hashed map or set has another order each time.
fn sorted_parts(printed: &str) -> Vec<&str> {
    let mut parts: Vec<&str> = printed.split([',', '{', '}', '[', ']', '(', ')']).map(str::trim).collect();
    parts.sort_unstable();
    parts
}
