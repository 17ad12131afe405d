//! `search`: the tools that best match a question.

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Args;

use super::list;
use super::output::{CommandResult, print};
use crate::Definition;
use crate::search::Index;

#[derive(Debug, Args)]
pub struct Search {
    /// A question or some keywords
    #[arg(required = true)]
    query: Vec<String>,
    /// The most tools to show
    #[arg(long, default_value = "5")]
    limit: NonZeroUsize,
}

impl Search {
    pub(super) fn run(self, tools: &[Definition]) -> CommandResult {
        let found = Index::new(tools).search(&self.query.join(" "), self.limit.get(), |_| true);
        print(list::table(found.iter().map(|position| &tools[*position])))?;
        Ok(ExitCode::SUCCESS)
    }
}
