//! From a function's return value to the JSON that the model reads.

pub(crate) mod content;
pub(crate) mod foreign;

use std::marker::PhantomData;

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use crate::json::locate;
use crate::json::serializer::{Unwritable, Writer, into_string};
pub(crate) use crate::vocabulary::outcome::Envelope;
use crate::vocabulary::outcome::Success;
use crate::{Outcome, Returns, ToolError, codes};

/// What one run of a tool gives.
pub(crate) type Reply = Result<Success, ToolError>;

/// How one tool's results are written.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub(crate) envelope: Envelope,
    pub(crate) max_bytes: usize,
    pub(crate) max_media: usize,
}

/// A type that a tool can return.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's result",
    label = "needs `Serialize` and `JsonSchema`",
    note = "if the type is your own, add `#[derive(serde::Serialize, schemars::JsonSchema)]` to it, with schemars 1",
    note = "in place of a wrapper such as `Json<T>`, return the `T`",
    note = "in place of `Option<Content>` or `Vec<Content>`, return one `Content`, which holds any number of blocks"
)]
pub trait Output {
    /// Whether the model gets it as JSON or as blocks.
    const KIND: Returns = Returns::Json;
    /// The type's raw schema.
    fn schema(generator: &mut SchemaGenerator) -> Value;
    /// Writes the value.
    fn reply(self, form: &Form) -> Reply;
}

#[diagnostic::do_not_recommend]
impl<T: Serialize + JsonSchema> Output for T {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        generator.subschema_for::<T>().into()
    }

    fn reply(self, form: &Form) -> Reply {
        form.write(&mut |writer| self.serialize(writer))
    }
}

impl Outcome {
    /// A success. An object's fields go beside `ok`, `()` adds nothing, and any other value goes under `result`.
    /// When middleware answers with one, it is moved to the place that the tool's own result has.
    ///
    /// ```
    /// let outcome = tool_core::Outcome::ok([1, 2]);
    /// assert_eq!(outcome.json(), r#"{"ok":true,"result":[1,2]}"#);
    /// assert_eq!(outcome.parse::<Vec<u8>>()?, [1, 2]);
    /// # Ok::<(), tool_core::ToolError>(())
    /// ```
    pub fn ok(value: impl Serialize) -> Self {
        let form = Form::UNLIMITED;
        let written = form.write(&mut |writer| value.serialize(writer));
        Self::of_reply(written, form.max_bytes).in_envelope(Envelope::Beside).in_envelope(Envelope::Omitted)
    }
}

impl Form {
    const UNLIMITED: Self =
        Self { envelope: Envelope::UnderResult, max_bytes: usize::MAX, max_media: usize::MAX };
    const OK: &str = r#"{"ok":true"#;

    /// Holds an outcome that the tool itself did not write to this form and its limits. `has_blocks` says whether its
    /// content is all of its result.
    pub(crate) fn hold(&self, outcome: Outcome, has_blocks: bool) -> Reply {
        let success = outcome.in_envelope(self.envelope).into_reply()?;
        match success.content {
            Some(content) if has_blocks => (*content).reply(self),
            _ if success.json.len() > self.max_bytes => Err(too_large(self.max_bytes)),
            _ => Ok(success),
        }
    }

    fn write(&self, value: &mut dyn FnMut(&mut Writer<'_>) -> Result<(), Unwritable>) -> Reply {
        let mut json = Vec::with_capacity(512);
        json.extend_from_slice(Self::OK.as_bytes());
        if self.envelope == Envelope::UnderResult {
            json.extend_from_slice(br#","result":"#);
        }
        let mut writer = Writer::new(&mut json, self.max_bytes);
        let written = value(&mut writer);
        let not_finite = writer.finish();
        match written {
            Ok(()) => {}
            Err(Unwritable::TooLarge) => return Err(too_large(self.max_bytes)),
            Err(other) => return Err(ToolError::internal(other)),
        }
        match (self.envelope, &json[Self::OK.len()..]) {
            (Envelope::UnderResult, _) => json.push(b'}'),
            (Envelope::Omitted, b"null") | (Envelope::Beside, b"{}") => {
                json.truncate(Self::OK.len());
                json.push(b'}');
            }
            (Envelope::Beside, [b'{', ..]) => json[Self::OK.len()] = b',',
            _ => return Err(ToolError::internal("the result does not serialise as its schema says")),
        }
        if json.len() > self.max_bytes {
            return Err(too_large(self.max_bytes));
        }
        let json = into_string(json);
        if let Some(offset) = not_finite {
            let (path, _) = locate(&json, offset);
            let message = format!(
                "The tool ran, but `{path}` in its result is NaN or infinite, which JSON cannot hold."
            );
            return Err(ToolError::new(codes::INTERNAL_ERROR, message));
        }
        Ok(Success { json, content: None, envelope: self.envelope })
    }
}

pub(crate) fn too_large(limit: usize) -> ToolError {
    let message = format!(
        "The tool did run, but its result is over the limit of {limit} bytes. Ask for less, and do not repeat a call that changes something."
    );
    ToolError::new(codes::OUTPUT_TOO_LARGE, message)
}

/// An error type that a tool can return.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's error",
    label = "needs `Into<ToolError>`",
    note = "to show the text to the model, return `Result<_, ToolError>` and write `ToolError::new(code, text)` or `.show_error(code)?`",
    note = "to keep it for the logs, convert with `.or_internal()?` or `.or_tool_error(code, message)?`",
    note = "or, if the type is your own, write `impl From<{Self}> for ToolError`"
)]
pub trait Failure {
    /// Converts the error.
    fn into_tool_error(self) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> Failure for E {
    fn into_tool_error(self) -> ToolError {
        self.into()
    }
}

/// The type of a tool's success value.
#[derive(Clone, Copy, Debug)]
pub struct ResultType {
    pub(crate) kind: Returns,
    pub(crate) schema: fn(&mut SchemaGenerator) -> Value,
}

impl ResultType {
    pub(crate) const fn of<T: Output>() -> Self {
        Self { kind: T::KIND, schema: T::schema }
    }
}

/// How to describe and write a function's return type `R`.
#[derive(Debug)]
pub struct Finish<R> {
    /// Describes the success value.
    pub returns: ResultType,
    /// Writes a return value.
    pub reply: fn(R, &Form) -> Reply,
}

/// Tells a `Result` from a plain value, under any alias: the inherent `finish` wins over [`Plain`]'s.
/// Both take `&self`, so that [`Converted`](foreign::Converted)'s, which takes `self`, wins over them.
#[derive(Debug)]
pub struct Returned<R>(pub PhantomData<R>);

impl<T, E> Returned<Result<T, E>> {
    /// For a function that can fail.
    pub fn finish(&self) -> Finish<Result<T, E>>
    where
        T: Output,
        E: Failure,
    {
        Finish {
            returns: const { ResultType::of::<T>() },
            reply: |result, form| result.map_err(E::into_tool_error)?.reply(form),
        }
    }
}

/// See [`Returned`].
pub trait Plain<T> {
    /// For a function that cannot fail.
    fn finish(&self) -> Finish<T>
    where
        T: Output;
}

impl<T> Plain<T> for Returned<T> {
    fn finish(&self) -> Finish<T>
    where
        T: Output,
    {
        Finish { returns: const { ResultType::of::<T>() }, reply: T::reply }
    }
}
