//! `call`: one call, through the same pipeline as any other.

use std::io::{IsTerminal, Read};

use clap::Args;

use super::{Verdict, print};
use crate::json::text::printable;
use crate::{Context, Registry};

#[derive(Debug, Args)]
pub struct Call {
    /// The tool's name
    name: String,
    /// The arguments as a JSON object, or `-` to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Approve without asking
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    caller: Caller,
}

/// Who calls, as the command line says.
#[derive(Debug, Args)]
pub(super) struct Caller {
    /// Who calls
    #[arg(long, value_name = "P", default_value = "local")]
    principal: String,
    /// A scope that the caller holds; can be repeated
    #[arg(long = "scope", value_name = "S")]
    scopes: Vec<String>,
}

impl Caller {
    pub(super) fn context(&self) -> Context {
        Context::new().principal(&self.principal).scopes(&self.scopes)
    }
}

impl Call {
    pub(super) async fn run(self, registry: &Registry) -> Verdict {
        let arguments =
            if self.arguments == "-" { read_stdin(registry.max_input())? } else { self.arguments };
        let view = registry.view(&self.caller.context().deferring_approval());
        let mut outcome = view.call(&self.name, arguments.trim_start_matches('\u{feff}')).await;
        if let Some(pending) = outcome.pending() {
            if self.yes || std::io::stdin().is_terminal() {
                let approved = self.yes || ask(pending.question())?;
                outcome = view.resume(pending.clone(), approved.into()).await;
            } else {
                eprintln!("{}\nThere is no terminal to ask at. Add --yes to approve.", pending.question());
            }
        }
        if let Some(error) = outcome.error() {
            // The person at this terminal is the host, and may have no logger.
            if let Some(cause) = std::error::Error::source(error) {
                eprintln!("cause: {}", printable(&crate::json::text::chain(cause)));
            }
            if let Some(message) = error.get_user_message() {
                eprintln!("{}", printable(message));
            }
        }
        // The escapes that this adds are JSON's own, so the value stays the same.
        print(outcome.json().lines().map(|line| printable(&line.replace('\t', " "))).collect::<String>())?;
        Ok(outcome.is_ok())
    }
}

/// Reads a little past `limit` at most, which is enough for the registry to refuse it.
fn read_stdin(limit: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take((limit as u64).saturating_add(8)).read_to_end(&mut bytes);
    read.map_err(|error| format!("cannot read stdin: {error}"))?;
    if bytes.len() > limit {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(|error| format!("cannot read stdin: {error}"))
}

fn ask(question: &str) -> std::io::Result<bool> {
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
