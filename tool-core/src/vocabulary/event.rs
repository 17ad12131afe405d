//! What the host learns about each call.

use std::time::Duration;

use crate::{Effect, Repair};

/// One finished call, whether it ran or was refused.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallEvent<'a> {
    /// The tool's name, or `(unknown)` if no such tool was on offer.
    pub tool: &'a str,
    /// The tool's effect, unless it is unknown.
    pub effect: Option<Effect>,
    /// Who called.
    pub principal: Option<&'a str>,
    /// Who answered its approval, if the host [named them](crate::View::answered_by).
    pub approver: Option<&'a str>,
    /// The id that the provider or client gave the call.
    pub call_id: Option<&'a str>,
    /// From the call to its outcome, waiting included.
    pub duration: Duration,
    /// How often the tool was started. It is 0 for a refused or replayed call.
    pub attempts: u32,
    /// The error's code, or `None` for a success.
    pub code: Option<&'a str>,
    /// Whether the outcome is an earlier call's, by its idempotency key.
    pub replayed: bool,
    /// The repairs made to the arguments.
    pub repairs: &'a [Repair],
    /// A quarter of the bytes of the arguments.
    pub input_tokens: usize,
    /// A quarter of the bytes of the result.
    pub output_tokens: usize,
    /// The arguments, if the registry was built with `record_content`.
    pub arguments: Option<&'a str>,
    /// The result, likewise.
    pub result: Option<&'a str>,
}

/// Is told of every call. A closure `|event: &CallEvent| ..` is one. It runs on the call's task, so keep it quick.
pub trait Observer: Send + Sync + 'static {
    /// Takes note of one call.
    fn observe(&self, event: &CallEvent<'_>);
}

impl<F: Fn(&CallEvent<'_>) + Send + Sync + 'static> Observer for F {
    fn observe(&self, event: &CallEvent<'_>) {
        self(event);
    }
}
