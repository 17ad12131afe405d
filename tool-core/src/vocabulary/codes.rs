//! The error codes that tool-core itself answers with.
//!
//! ```
//! use tool_core::{ToolError, codes};
//!
//! assert_eq!(ToolError::internal("the disk is full").code(), codes::INTERNAL_ERROR);
//! ```

/// The arguments are JSON, but do not fit the schema. `issues` lists the problems.
pub const VALIDATION_ERROR: &str = "VALIDATION_ERROR";
/// The arguments are not one complete, unambiguous JSON value.
pub const MALFORMED_ARGUMENTS: &str = "MALFORMED_ARGUMENTS";
/// The arguments are longer or more deeply nested than the limit.
pub const INPUT_TOO_LARGE: &str = "INPUT_TOO_LARGE";
/// No tool of this name is on offer.
pub const UNKNOWN_TOOL: &str = "UNKNOWN_TOOL";
/// The caller lacks a scope, or a `confirm_with` function refused the call.
pub const FORBIDDEN: &str = "FORBIDDEN";
/// The call needs an approval that it does not have, and did not run.
pub const CONFIRMATION_REQUIRED: &str = "CONFIRMATION_REQUIRED";
/// The approver said no.
pub const DECLINED: &str = "DECLINED";
/// The call is over a limit. `retry_after_ms` says when to try again.
pub const RATE_LIMITED: &str = "RATE_LIMITED";
/// The idempotency key was used with other arguments.
pub const IDEMPOTENCY_CONFLICT: &str = "IDEMPOTENCY_CONFLICT";
/// The deadline passed, and repeating the call is safe.
pub const TIMEOUT: &str = "TIMEOUT";
/// The call was cancelled, and repeating it is safe.
pub const CANCELLED: &str = "CANCELLED";
/// A tool that changes something was interrupted, so its effect may or may not have happened.
pub const OUTCOME_UNKNOWN: &str = "OUTCOME_UNKNOWN";
/// The tool ran, but its result is over the limit.
pub const OUTPUT_TOO_LARGE: &str = "OUTPUT_TOO_LARGE";
/// Something failed that the model cannot fix. The cause is in the logs.
pub const INTERNAL_ERROR: &str = "INTERNAL_ERROR";
/// An imported tool, or one that returns rmcp's types, failed with text and no code.
pub const TOOL_ERROR: &str = "TOOL_ERROR";
