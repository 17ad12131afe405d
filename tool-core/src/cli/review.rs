//! The commands that need only definitions.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

use super::list::List;
use super::search::Search;
use super::{Verdict, print, print_json};
use crate::Definition;
use crate::json::text::{code, listed};
use crate::review::{self, load};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show the tools
    List(List),
    /// Grade the changes between two sets of tools; exits 1 if any is breaking
    Diff {
        /// A snapshot folder, `list` output, or an MCP tool, tool array or `tools/list` result
        old: PathBuf,
        /// As OLD [default: this program's tools]
        new: Option<PathBuf>,
        #[arg(long, value_enum, default_value_t)]
        format: DiffFormat,
    },
    /// Check the tools' design; exits 1 if any finding is an error
    Lint {
        /// A snapshot folder, `list` output or MCP tools [default: this program's tools]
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
    pub(super) fn run(self, own: Vec<Definition>) -> Verdict {
        match self {
            Self::List(list) => list.run(&own),
            Self::Search(search) => search.run(&own),
            Self::Diff { old, new, format } => {
                let diff = review::diff(&load(old)?, &new.map_or(Ok(own), load)?);
                match format {
                    DiffFormat::Text => print(&diff)?,
                    DiffFormat::Markdown => print(diff.to_markdown().trim_end())?,
                    DiffFormat::Json => print_json(&diff)?,
                }
                Ok(!diff.is_breaking())
            }
            Self::Lint { file, format, allow } => {
                let mut tools = file.map_or(Ok(own), load)?;
                for exemption in &allow {
                    exempt(&mut tools, exemption)?;
                }
                let lint = review::lint(&tools);
                match format {
                    LintFormat::Text => print(&lint)?,
                    LintFormat::Json => print_json(&lint)?,
                }
                Ok(!lint.has_errors())
            }
        }
    }
}

fn exempt(tools: &mut [Definition], exemption: &str) -> Result<(), String> {
    let (name, rule) = exemption.rsplit_once(':').ok_or("write `--allow TOOL:RULE`")?;
    if !review::lint_rules().any(|known| known == rule) {
        return Err(format!("there is no rule {}; use {}", code(rule), listed(review::lint_rules(), "or")));
    }
    let tool = tools
        .iter_mut()
        .find(|tool| tool.name() == name)
        .ok_or_else(|| format!("there is no tool {}", code(name)))?;
    tool.options.allow.push(rule.to_owned());
    Ok(())
}
