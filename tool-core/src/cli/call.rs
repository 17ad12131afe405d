//! `call`: one call, through the same pipeline as any other.

use std::io::{self, IsTerminal, Read};

use clap::Args;
use serde_json::{Map, Value};

use super::output::{CommandError, CommandResult, failure_if, print, printable_json_lines};
use crate::json::text::{chain, printable};
use crate::{Context, Decision, Registry, Session, json, schema};

/// A question is asked anew if it changed before the answer came. With `--yes`, one that changes every time
/// would otherwise never end.
const MOST_QUESTIONS: usize = 5;

#[derive(Debug, Args)]
pub struct Call {
    /// The tool's name
    pub(super) name: String,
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
        let view = registry.view(&self.caller.context().with(Session::new())).defer_approvals();
        let mut outcome = view.call(&self.name, arguments.trim_start_matches('\u{feff}')).await;
        let mut questions = 0;
        while let Some(pending) = outcome.pending() {
            if questions == MOST_QUESTIONS {
                eprintln!("The question changed each time that it was answered.");
                break;
            }
            questions += 1;
            let form = pending.form();
            if (!self.yes || form.is_some()) && !io::stdin().is_terminal() {
                let advice = if form.is_some() { "" } else { " Add --yes to approve." };
                eprintln!("{}\nThere is no terminal to ask at.{advice}", pending.prompt());
                break;
            }
            let decision = match form {
                Some(form) => fill_in(&pending.prompt(), &form),
                None if self.yes => Ok(Decision::Approve),
                None => ask(&pending.prompt()).map(Decision::from),
            };
            let decision = decision.map_err(CommandError::cannot("read the answer"))?;
            outcome = view.resume(pending.clone(), decision).await;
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
        print(printable_json_lines(outcome.json()).concat())?;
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

/// Reads a line for each field of `form`. An empty one leaves the field out, and the end of input declines.
fn fill_in(prompt: &str, form: &Value) -> io::Result<Decision> {
    eprintln!("{prompt}");
    let mut filled = Map::new();
    for (name, field) in schema::properties(form) {
        let choices: Vec<_> =
            json::strings(&field["enum"]).chain(json::strings(&field["items"]["enum"])).collect();
        let kind = field["type"].as_str().unwrap_or_default();
        let hint = match kind {
            "boolean" => "y or n".to_owned(),
            "array" => format!("any of {}", choices.join(", ")),
            _ if choices.is_empty() => kind.to_owned(),
            _ => choices.join(" or "),
        };
        if let Some(description) = field["description"].as_str() {
            eprintln!("{}", printable(description));
        }
        let optional = if schema::is_required(form, name) { "" } else { ", optional" };
        eprint!("{} ", printable(&format!("{name} ({hint}{optional}):")));
        let Some(line) = io::stdin().lines().next().transpose()? else { return Ok(Decision::Decline) };
        // A number stays text, which the registry reads without rounding it.
        let value = match (kind, line.trim().to_lowercase().as_str()) {
            (_, "") => continue,
            ("boolean", "y" | "yes") => true.into(),
            ("boolean", "n" | "no") => false.into(),
            ("array", _) => line.split(',').map(str::trim).collect(),
            _ => line.trim().into(),
        };
        filled.insert(name.clone(), value);
    }
    Ok(Decision::ApproveWith(filled.into()))
}
