//! What a person is asked about one call.

use std::time::Duration;

use super::{Call, Halt};
use crate::json::text::printable;
use crate::tool::question::fill;
use crate::tool::{BoundTool, FixedArguments, Handler};
use crate::vocabulary::approval::written_for_person;
use crate::{Confirm, Context, Interruption, ToolError, json};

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
    pub(super) async fn question(&self, arguments: &FixedArguments) -> Result<Option<Question>, Halt> {
        let template =
            match (confirm_with(self.tool, self.context, arguments).await?, &self.tool.options().confirm) {
                (Confirm::Refuse(error), _) => return Err(error.into()),
                (Confirm::Ask(text), _) => printable(&text).replace('{', "{{").replace('}', "}}"),
                (Confirm::Allow, Some(template)) => template.clone(),
                (Confirm::Allow, None) => return Ok(None),
            };
        Ok(Some(filled(&template, &arguments.text, self.tool.handler())?))
    }
}

/// What the tool's `confirm_with` function decides. It has as long as an attempt has.
pub(super) async fn confirm_with(
    tool: &BoundTool,
    context: &Context,
    arguments: &FixedArguments,
) -> Result<Confirm, Halt> {
    if tool.options().confirm_with.is_none() {
        return Ok(Confirm::Allow);
    }
    tool.check_context(context)?;
    let Some(decision) = tool.handler().decide(arguments, tool.env(context))? else {
        return Ok(Confirm::Allow);
    };
    let decided = tokio::time::timeout(tool.timeout.unwrap_or(Duration::MAX), decision).await;
    decided.map_err(|_| Interruption::Deadline.into())
}

/// A default that is not among `arguments` goes into the text, so that a changed one is asked about anew.
fn filled(template: &str, arguments: &str, handler: &Handler) -> Result<Question, ToolError> {
    let members: Vec<_> = json::members(arguments).collect();
    let defaults = handler.unwritten_defaults(arguments)?;
    let (mut mentioned, mut unshown): (_, Vec<_>) = (Vec::new(), defaults.iter().collect());
    let text = fill(template, |name| {
        let value = if let Some(member) = members.iter().find(|member| member.name == name) {
            mentioned.push(name.to_owned());
            member.text
        } else if let Some(default) =
            defaults.iter().find(|default| default.is_argument && default.name == name)
        {
            unshown.retain(|other| *other != default);
            &default.text
        } else {
            return Some(
                if handler.has_unshown_default(name) { "(its default)" } else { "(none)" }.to_owned(),
            );
        };
        // A string goes in without its quotes. Those inside it stay escaped, so it cannot close the template's.
        let written = written_for_person(value);
        let unquoted = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        Some(unquoted.unwrap_or(&written).to_owned())
    });
    let mut text = text.map_err(ToolError::internal)?;
    if !unshown.is_empty() {
        let listed: Vec<String> = unshown
            .iter()
            .map(|default| format!("{}: {}", default.name, written_for_person(&default.text)))
            .collect();
        text.push_str(&format!(" (By default, {}.)", listed.join(", ")));
    }
    let unknown = handler.unknown_defaults(arguments);
    if !unknown.is_empty() {
        text.push_str(&format!(" (Not given, and left to the tool: {}.)", unknown.join(", ")));
    }
    Ok(Question { text, mentioned, form: None })
}
