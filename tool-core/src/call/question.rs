//! What a person is asked about one call.

use std::time::Duration;

use super::{Call, Halt};
use crate::json::text::printable;
use crate::tool::Handler;
use crate::tool::question::fill;
use crate::vocabulary::approval::written_for_person;
use crate::{Confirm, Interruption, ToolError, json};

#[derive(PartialEq)]
pub(super) struct Question {
    pub(super) text: String,
    /// The arguments that the text is known to show.
    pub(super) mentioned: Vec<String>,
    /// The schema of the form, if the question comes with one.
    pub(super) form: Option<serde_json::Value>,
}

impl Call<'_> {
    /// The question about `arguments` as things stand now, or `None` if they need no approval.
    pub(super) async fn question(&self, arguments: &str) -> Result<Option<Question>, Halt> {
        match (self.confirm_with(arguments).await?, &self.tool.options().confirm) {
            (Confirm::Refuse(error), _) => Err(error.into()),
            (Confirm::Ask(text), _) => {
                Ok(Some(Question { text: printable(&text), mentioned: Vec::new(), form: None }))
            }
            (Confirm::Allow, Some(template)) => Ok(Some(filled(template, arguments, self.tool.handler())?)),
            (Confirm::Allow, None) => Ok(None),
        }
    }

    /// What the tool's `confirm_with` function decides. It has as long as an attempt has.
    async fn confirm_with(&self, arguments: &str) -> Result<Confirm, Halt> {
        if self.tool.options().confirm_with.is_none() {
            return Ok(Confirm::Allow);
        }
        self.tool.check_context(self.context)?;
        let Some(decision) = self.tool.handler().decide(arguments, self.tool.env(self.context))? else {
            return Ok(Confirm::Allow);
        };
        let decided = tokio::time::timeout(self.tool.timeout.unwrap_or(Duration::MAX), decision).await;
        decided.map_err(|_| Interruption::Deadline.into())
    }
}

fn filled(template: &str, arguments: &str, handler: &Handler) -> Result<Question, ToolError> {
    let members: Vec<_> = json::members(arguments).collect();
    let mut mentioned = Vec::new();
    let text = fill(template, |name| {
        let Some(member) = members.iter().find(|member| member.name == name) else {
            return Some(
                if handler.has_unshown_default(name) { "(its default)" } else { "(none)" }.to_owned(),
            );
        };
        mentioned.push(name.to_owned());
        // A string goes in without its quotes. Those inside it stay escaped, so it cannot close the template's.
        let written = written_for_person(member.text);
        let unquoted = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Some(unquoted.unwrap_or(&written).to_owned())
    });
    Ok(Question { text: text.map_err(ToolError::internal)?, mentioned, form: None })
}
