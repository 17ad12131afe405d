//! What the macros generate: static data, and one function that starts a call.

use std::any::{Any, TypeId, type_name};
pub use std::borrow::ToOwned;
pub use std::boxed::Box;
use std::fmt;
pub use std::marker::PhantomData;
pub use std::option::Option::{self, None, Some};
use std::pin::Pin;
pub use std::string::String;
use std::sync::Arc;
pub use std::vec::Vec;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::codec::Arguments;
pub use crate::codec::write::foreign::Converted;
use crate::codec::write::{Envelope, Finish, Form, Reply, ResultType};
pub use crate::codec::write::{Plain, Returned};
pub use crate::codec::{Argument, Fill, Printer, Printers, Slot, Unprinted};
use crate::vocabulary::context::view_as;
pub use crate::vocabulary::rules::Limit;
use crate::{Confirm, Context};

pub(crate) type Shared = Arc<dyn Any + Send + Sync>;

/// An expression of the user's, as JSON text.
pub(crate) type Lazy = fn() -> serde_json::Result<String>;

/// Reads the arguments and, if they fit, gives the work of one attempt, not yet begun.
pub(super) type Start = for<'a> fn(Request<'_, '_, 'a>, Env<'a>) -> Option<Work<'a>>;

/// Why a tool's closure is called. One closure serves them all, since each more would slow the user's build.
pub(super) enum Purpose<'r, 't, 'a> {
    /// To look at its empty slots, and at its result's schema function.
    Describe(&'r mut dyn FnMut(&mut [&mut dyn Fill], ResultType)),
    /// To see whether its Rust types take the arguments.
    Check(&'r mut Arguments<'t>),
    /// To call its `confirm_with` function, whose future goes in the second field.
    Decide(&'r mut Arguments<'t>, &'r mut Option<BoxFuture<'a, Confirm>>),
    /// To get the work of one attempt.
    Run(&'r mut Arguments<'t>),
}

/// What a tool's closure is asked to do.
pub struct Request<'r, 't, 'a>(pub(super) Purpose<'r, 't, 'a>);

impl<'a> Request<'_, '_, 'a> {
    /// Fills `slots`, and says whether the closure is to go on.
    pub fn read(&mut self, slots: &mut [&mut dyn Fill], returns: ResultType) -> bool {
        let (arguments, goes_on) = match &mut self.0 {
            Purpose::Describe(look) => {
                look(slots, returns);
                return false;
            }
            Purpose::Check(arguments) => (arguments, false),
            Purpose::Decide(arguments, _) | Purpose::Run(arguments) => (arguments, true),
        };
        arguments.fill(slots) && goes_on
    }

    /// Where to put the future of the `confirm_with` function, if that is wanted in place of the tool.
    pub fn decision(&mut self) -> Option<&mut Option<BoxFuture<'a, Confirm>>> {
        if let Purpose::Decide(_, decision) = &mut self.0 { Some(decision) } else { None }
    }
}

impl fmt::Debug for Request<'_, '_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request").finish_non_exhaustive()
    }
}

/// Implemented by the type that [`agent_tool`](crate::agent_tool) declares beside a function.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    label = "needs `#[agent_tool]`",
    note = "`tools![]` takes the paths of functions marked `#[agent_tool]`; give a `#[toolset]` to the builder's `.toolset(..)`"
)]
pub trait Declared {
    /// The function, as data.
    const SPEC: &'static Spec;
}

/// The tools of one `impl` block.
pub type Specs = &'static [&'static Spec];

/// What the main block of a toolset implements. A second such block gets the compiler's error for conflicting
/// implementations, where this name is the only advice that can be given.
pub trait ToolsetBlockWithoutPartOption: Sized + Send + Sync + 'static {
    /// Its own tools, then those of each part.
    const BLOCKS: &'static [Specs];
}

impl<T: ToolsetBlockWithoutPartOption> ToolsetBlockWithoutPartOption for Arc<T> {
    const BLOCKS: &'static [Specs] = T::BLOCKS;
}

/// Implemented for each name in `#[toolset(parts(..))]`.
#[diagnostic::on_unimplemented(
    message = "the toolset `{Self}` does not list this part",
    label = "its tools would be left out",
    note = "add its name to `#[toolset(parts(..))]`, on the one `impl` block of `{Self}` that has no `part`"
)]
pub trait ListsPart<const ID: u64> {}

/// Compiles only if the part `ID` is listed.
pub const fn listed<T: ListsPart<ID>, const ID: u64>(part: Specs) -> Specs {
    part
}

/// One annotated function.
#[derive(Debug)]
pub struct Spec {
    /// The tool's name.
    pub name: &'static str,
    /// The function's module.
    pub module: &'static str,
    /// The function's name, file and line.
    pub source: &'static str,
    /// Its rustdoc.
    pub docs: &'static str,
    /// The options of `#[agent_tool(..)]`.
    pub options: &'static [ToolOption],
    /// The parameters that the model fills, in the order of their slots.
    pub parameters: &'static [Parameter],
    /// The parameters that the host fills.
    pub needs: &'static [Need],
    /// Starts a call.
    pub start: Start,
}

impl Spec {
    /// Stands in for a function that has a compile error, so that no second error follows.
    pub const BROKEN: Self = Self {
        name: "",
        module: "",
        source: "",
        docs: "",
        options: &[],
        parameters: &[],
        needs: &[],
        start: |_, _| None,
    };

    /// Shows `look` the function's types, which are named only inside `start`.
    pub(super) fn describe<T>(&self, mut look: impl FnMut(&mut [&mut dyn Fill], ResultType) -> T) -> T {
        let form = Form { envelope: Envelope::Omitted, max_bytes: 0, max_media: 0 };
        let mut seen = None;
        (self.start)(
            Request(Purpose::Describe(&mut |slots, returns| seen = Some(look(slots, returns)))),
            Env::new(&Binding { states: Vec::new(), form }, &Context::new()),
        );
        seen.expect("generated code reads its arguments first")
    }
}

/// One parameter that the model fills.
#[derive(Debug)]
pub struct Parameter {
    /// Its name in Rust.
    pub ident: &'static str,
    /// Its name in JSON, or `None` if it is flattened.
    pub name: Option<&'static str>,
    /// Its rustdoc.
    pub docs: &'static str,
    /// Each option of `#[arg(..)]` that goes into the schema.
    pub options: &'static [ArgOption],
    /// Prints a value of its type.
    pub printer: Printer,
}

impl Parameter {
    pub(crate) fn aliases(&self) -> impl Iterator<Item = &'static str> {
        self.options
            .iter()
            .filter_map(|option| if let ArgOption::Alias(name) = option { Some(*name) } else { None })
    }

    pub(crate) fn default(&self) -> Option<&Given> {
        self.options
            .iter()
            .find_map(|option| if let ArgOption::Default(given) = option { Some(given) } else { None })
    }
}

/// One option of `#[agent_tool(..)]`.
#[derive(Debug)]
#[allow(missing_docs, reason = "`agent_tool` documents each")]
pub enum ToolOption {
    Title(&'static str),
    Description(Given),
    ReadOnly,
    Idempotent,
    Destructive,
    Additive,
    ClosedWorld,
    Tags(&'static [&'static str]),
    Scopes(&'static [&'static str]),
    Confirm(&'static str),
    ConfirmWith(&'static str),
    RateLimit(&'static str),
    CallerRateLimit(&'static str),
    IdempotencyKey(&'static str),
    Retries(Given),
    EndsTurn,
    Timeout(&'static str),
    MaxOutput(Given),
    Meta(Given),
    Icons(Given),
    Ask { argument: &'static str, question: &'static str },
    Allow(&'static [&'static str]),
}

/// One option of `#[arg(..)]`.
#[derive(Debug)]
#[allow(missing_docs, reason = "`agent_tool` documents each")]
pub enum ArgOption {
    Limit(Limit, Given),
    Default(Given),
    Example(Given),
    Alias(&'static str),
    IdempotencyKey,
}

/// An option's value.
#[derive(Debug)]
pub enum Given {
    /// A literal, as JSON.
    Json(&'static str),
    /// Any other expression.
    Lazy(Lazy),
}

impl Given {
    /// The value of `option`, evaluated now, or the problem with it.
    pub(crate) fn value<T: serde::de::DeserializeOwned>(&self, option: &str) -> Result<T, String> {
        let text = self.text().map_err(|error| format!("its `{option}` is not JSON: {error}"))?;
        serde_json::from_str(&text).map_err(|_| format!("its `{option}` cannot be {text}"))
    }

    /// The value as JSON text, evaluated now.
    pub(crate) fn text(&self) -> serde_json::Result<String> {
        match self {
            Self::Json(json) => Ok((*json).to_owned()),
            Self::Lazy(evaluate) => evaluate(),
        }
    }
}

/// A type whose values can be shown in a schema.
#[diagnostic::on_unimplemented(
    message = "this value cannot be shown in the schema, because `{Self}` is not `Serialize`",
    label = "needs `Serialize`",
    note = "add `#[derive(serde::Serialize)]` to the type, or give the value as a literal, as the model would send it"
)]
pub trait Shown {
    /// The value as JSON.
    fn shown(&self) -> serde_json::Result<String>;
}

#[diagnostic::do_not_recommend]
impl<T: serde::Serialize> Shown for T {
    fn shown(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }
}

/// A type that concurrent calls can share.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared between a tool's calls",
    label = "needs `Send`, `Sync` and `'static`",
    note = "calls run on any thread; use `Arc` for `Rc`, and put a `Cell`, a `RefCell` or a connection behind a `Mutex`"
)]
pub trait Shareable: Any + Send + Sync {}

#[diagnostic::do_not_recommend]
impl<T: Any + Send + Sync> Shareable for T {}

/// One parameter that the host fills.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    pub(crate) ident: &'static str,
    pub(crate) type_name: fn() -> &'static str,
    type_id: TypeId,
    pub(crate) kind: NeedKind,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum NeedKind {
    /// Says whether a value is of the right type.
    State(fn(&dyn Any) -> bool),
    /// Says whether a context has the value.
    Context(fn(&Context) -> bool),
}

impl Need {
    /// For `#[state] x: &T`, and for `&self`.
    ///
    /// `T` need not be `Sync` here: a future that holds it gives that error, and a second would only repeat it.
    pub const fn state<T: Any>(ident: &'static str) -> Self {
        Self {
            ident,
            type_name: type_name::<T>,
            type_id: TypeId::of::<T>(),
            kind: NeedKind::State(|given| view_as::<T>(given).is_some()),
        }
    }

    /// For `#[context] x: &T`.
    pub const fn context<T: Any>(ident: &'static str) -> Self {
        Self {
            ident,
            type_name: type_name::<T>,
            type_id: TypeId::of::<T>(),
            kind: NeedKind::Context(|context| context.get::<T>().is_some()),
        }
    }

    pub(crate) fn is<T: Any>(&self) -> bool {
        self.type_id == TypeId::of::<T>()
    }
}

/// What a registry binds a tool to.
#[derive(Debug)]
pub(crate) struct Binding {
    /// A value for each of the tool's state parameters, in order.
    pub(crate) states: Vec<Shared>,
    pub(crate) form: Form,
}

/// What a call has besides its arguments.
#[derive(Clone, Copy, Debug)]
pub struct Env<'a> {
    pub(crate) binding: &'a Binding,
    pub(crate) context: &'a Context,
}

impl<'a> Env<'a> {
    #[inline]
    pub(crate) fn new(binding: &'a Binding, context: &'a Context) -> Self {
        Self { binding, context }
    }

    /// The tool's state parameter at `position`.
    pub fn state<T: Any>(self, position: usize) -> &'a T {
        view_as(&*self.binding.states[position]).expect("`build()` checked the state's type")
    }

    /// A context parameter.
    pub fn context<T: Any>(self) -> &'a T {
        self.context.get().expect("the dispatcher checked the context")
    }

    /// The attempt that awaits `future` and writes its value.
    pub fn work<R: 'a>(self, finish: Finish<R>, future: Box<dyn Future<Output = R> + Send + 'a>) -> Work<'a> {
        let (reply, form, future) = (finish.reply, self.form(), Box::into_pin(future));
        Work::Async(Box::pin(future.map(move |value| reply(value, form))))
    }

    /// How to write the result.
    #[inline]
    pub fn form(self) -> &'a Form {
        &self.binding.form
    }
}

/// One attempt at a call, holding its typed arguments.
pub enum Work<'a> {
    /// An `async fn`, or a plain one that is `inline`.
    Async(Pin<Box<dyn Future<Output = Reply> + Send + 'a>>),
    /// A plain `fn`, for the blocking pool.
    Blocking(Box<dyn FnOnce(Env<'_>) -> Reply + Send>),
}

impl fmt::Debug for Work<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Work").finish_non_exhaustive()
    }
}

/// What a `confirm_with` function returns, so that generated code can await it whether or not it is `async`.
#[diagnostic::on_unimplemented(
    message = "a `confirm_with` function must return `Confirm`",
    label = "returns `{Self}`",
    note = "return `Confirm::Allow`, `Confirm::ask(..)` or `Confirm::refuse(..)`; the function may be `async`"
)]
pub trait Decided<'a> {
    /// The decision.
    fn decided(self) -> BoxFuture<'a, Confirm>;
}

#[diagnostic::do_not_recommend]
impl<'a> Decided<'a> for Confirm {
    fn decided(self) -> BoxFuture<'a, Confirm> {
        Box::pin(std::future::ready(self))
    }
}

#[diagnostic::do_not_recommend]
impl<'a, F: Future<Output = Confirm> + Send + 'a> Decided<'a> for F {
    fn decided(self) -> BoxFuture<'a, Confirm> {
        Box::pin(self)
    }
}
