//! The commands that need only definitions.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Subcommand, ValueEnum};

use super::list::List;
use super::output::{CommandError, CommandResult, failure_if, print, print_json};
use super::search::Search;
use crate::Definition;
use crate::json::text::{code, listed};
use crate::review;
use crate::review::load::load_nearest;
use crate::review::sets::Merged;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show the tools
    List {
        /// A snapshot folder, `list` output or MCP tools [default: the server's or this program's tools]
        file: Option<PathBuf>,
        #[command(flatten)]
        list: List,
    },
    /// Grade the changes between two sets of tools; exits 1 if any is breaking
    Diff {
        /// A snapshot folder, `list` output, or an MCP tool, tool array or `tools/list` result
        old: PathBuf,
        /// As OLD [default: the server's or this program's tools]
        new: Option<PathBuf>,
        #[arg(long, value_enum, default_value_t)]
        format: DiffFormat,
    },
    /// Check the tools' design; exits 1 if any finding is an error
    Lint {
        /// A snapshot folder, `list` output or MCP tools [default: the server's or this program's tools]
        file: Option<PathBuf>,
        #[arg(long, value_enum, default_value_t)]
        format: LintFormat,
        /// Exempt one tool from one rule
        #[arg(long, value_name = "TOOL:RULE")]
        allow: Vec<String>,
    },
    /// Show the tools that best match a question
    Search(Search),
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum DiffFormat {
    #[default]
    Text,
    Markdown,
    Json,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum LintFormat {
    #[default]
    Text,
    Json,
}

impl Command {
    pub(super) fn run(self, own: Vec<Definition>) -> CommandResult {
        self.run_on(|| match review::problems(&own) {
            Some(problems) => Err(CommandError::Usage(problems)),
            None => Ok(own),
        })
    }

    /// `current` gives the tools to use where the command line names no file.
    pub(super) fn run_on(
        self,
        current: impl FnOnce() -> Result<Vec<Definition>, CommandError>,
    ) -> CommandResult {
        match self {
            Self::List { file, list } => list.run(&file_or(file, current)?).map(|()| ExitCode::SUCCESS),
            Self::Search(search) => search.run(&current()?),
            Self::Diff { old, new, format } => {
                let new = match new {
                    Some(file) => load(&file, &load_nearest(&old, &[])?.tools)?.tools,
                    None => current()?,
                };
                let old = load(&old, &new)?;
                let diff = review::diff(&old.tools, &new);
                match format {
                    DiffFormat::Text => print(&diff)?,
                    DiffFormat::Markdown => {
                        print(diff.to_markdown().trim_end())?;
                        // The comment is read, and the job's log is not.
                        for warning in &old.warnings {
                            print(format!("\n**Warning:** {warning}."))?;
                        }
                    }
                    DiffFormat::Json => print_json(&diff)?,
                }
                Ok(failure_if(diff.is_breaking()))
            }
            Self::Lint { file, format, allow } => {
                let tools = file_or(file, current)?;
                let exemptions: Vec<_> =
                    allow.iter().map(|text| Exemption::parse(text, &tools)).collect::<Result<_, _>>()?;
                let lint = review::lint::lint_except(&tools, |tool, rule| {
                    exemptions.iter().any(|exemption| exemption.tool == tool && exemption.rule == rule)
                });
                match format {
                    LintFormat::Text => print(&lint)?,
                    LintFormat::Json => print_json(&lint)?,
                }
                Ok(failure_if(lint.has_errors()))
            }
        }
    }
}

fn file_or(
    file: Option<PathBuf>,
    current: impl FnOnce() -> Result<Vec<Definition>, CommandError>,
) -> Result<Vec<Definition>, CommandError> {
    match file {
        Some(file) => Ok(load(&file, &[])?.tools),
        None => current(),
    }
}

/// Reads the tools at `path`, and warns of what it leaves out.
fn load(path: &Path, current: &[Definition]) -> Result<Merged, CommandError> {
    let merged = load_nearest(path, current)?;
    for warning in &merged.warnings {
        eprintln!("warning: {warning}");
    }
    Ok(merged)
}

/// One `--allow`.
struct Exemption<'a> {
    tool: &'a str,
    rule: &'a str,
}

impl<'a> Exemption<'a> {
    fn parse(text: &'a str, tools: &[Definition]) -> Result<Self, CommandError> {
        let Some((tool, rule)) = text.rsplit_once(':') else {
            return Err(CommandError::Usage("write `--allow TOOL:RULE`".to_owned()));
        };
        if !review::lint_rules().any(|known| known == rule) {
            let rules = listed(review::lint_rules(), "or");
            return Err(CommandError::Usage(format!("there is no rule {}; use {rules}", code(rule))));
        }
        if !tools.iter().any(|known| known.name() == tool) {
            return Err(CommandError::Usage(format!("there is no tool {}", code(tool))));
        }
        Ok(Self { tool, rule })
    }
}
