//! What a command prints, and how it ends.

use std::error::Error;
use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use crate::json::text::{chain, printable};
use crate::review::LoadError;

/// The exit code of a command that ran, or what kept it from running.
pub(super) type CommandResult = Result<ExitCode, CommandError>;

#[derive(Debug)]
pub(super) enum CommandError {
    /// The command line, or the program's own tools, must be corrected as this says.
    Usage(String),
    Load(LoadError),
    /// `action` completes "cannot ..".
    Io {
        action: String,
        source: io::Error,
    },
}

impl CommandError {
    /// For `map_err`.
    pub(super) fn cannot(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }
}

impl From<LoadError> for CommandError {
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl Display for CommandError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message) => f.write_str(message),
            Self::Load(error) => error.fmt(f),
            Self::Io { action, .. } => write!(f, "cannot {action}"),
        }
    }
}

impl Error for CommandError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match self {
            Self::Usage(_) => None,
            Self::Load(error) => error.source(),
            Self::Io { source, .. } => Some(source),
        }
    }
}

pub(super) fn exit(result: CommandResult) -> ExitCode {
    result.unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&chain(&error)));
        ExitCode::from(2)
    })
}

pub(super) fn failure_if(has_failed: bool) -> ExitCode {
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Prints `data`, in colour at a terminal. A reader that stops early, such as `head`, is no error.
pub(super) fn print(data: impl Display) -> Result<(), CommandError> {
    let mut stdout = anstream::stdout();
    let written = match stdout.current_choice() {
        anstream::ColorChoice::Never => io::stdout().write_all(format!("{data}\n").as_bytes()),
        _ => stdout.write_all(format!("{data:#}\n").as_bytes()),
    };
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(CommandError::cannot("write to stdout")),
    }
}

pub(super) fn print_json(data: &impl serde::Serialize) -> Result<(), CommandError> {
    print(printable_json_lines(&format!("{:#}", serde_json::json!(data))).join("\n"))
}

/// The lines of `json`, safe for a terminal. The escapes that this adds are JSON's own, so the value stays the same.
pub(super) fn printable_json_lines(json: &str) -> Vec<String> {
    json.lines().map(|line| printable(&line.replace(['\t', '\r'], " "))).collect()
}
