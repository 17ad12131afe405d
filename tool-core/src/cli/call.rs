//! `call`: one call, through the same pipeline as any other.

use std::io::{self, IsTerminal, Read};

use clap::Args;

use super::output::{CommandError, CommandResult, failure_if, print};
use crate::json::text::{chain, printable};
use crate::{Context, Registry};

/// A question is asked anew if it changed before the answer came. With `--yes`, one that changes every time
/// would otherwise never end.
const MOST_QUESTIONS: usize = 5;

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
    pub(super) async fn run(self, registry: &Registry) -> CommandResult {
        let arguments = match self.arguments.as_str() {
            "-" => read_stdin(registry.max_input()).map_err(CommandError::cannot("read stdin"))?,
            _ => self.arguments,
        };
        let view = registry.view(&self.caller.context()).defer_approvals();
        let mut outcome = view.call(&self.name, arguments.trim_start_matches('\u{feff}')).await;
        let mut questions = 0;
        while let Some(pending) = outcome.pending() {
            if questions == MOST_QUESTIONS {
                eprintln!("The question changed each time that it was answered.");
                break;
            }
            questions += 1;
            if !self.yes && !io::stdin().is_terminal() {
                eprintln!("{}\nThere is no terminal to ask at. Add --yes to approve.", pending.prompt());
                break;
            }
            let approved =
                self.yes || ask(&pending.prompt()).map_err(CommandError::cannot("read the answer"))?;
            outcome = view.resume(pending.clone(), approved.into()).await;
        }
        if let Some(error) = outcome.error() {
            // The person at this terminal is the host, and may have no logger.
            if let Some(cause) = std::error::Error::source(error) {
                eprintln!("cause: {}", printable(&chain(cause)));
            }
            if let Some(message) = error.get_user_message() {
                eprintln!("{}", printable(message));
            }
        }
        // The escapes that this adds are JSON's own, so the value stays the same.
        print(outcome.json().lines().map(|line| printable(&line.replace('\t', " "))).collect::<String>())?;
        Ok(failure_if(!outcome.is_ok()))
    }
}

/// Reads a little past `limit` at most, which is enough for the registry to refuse it.
fn read_stdin(limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take((limit as u64).saturating_add(8)).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Ok(String::from_utf8_lossy(&bytes).into_owned());
    }
    String::from_utf8(bytes).map_err(io::Error::other)
}

fn ask(prompt: &str) -> io::Result<bool> {
    eprint!("{prompt} [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
