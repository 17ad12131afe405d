//! Asking a person for the arguments that only they may give. It comes before any approval, which then covers them.

use serde_json::{Value, json};

use super::approval::refuse_if_declined;
use super::defer::Awaited;
use super::edit::refuse_rounded;
use super::question::Question;
use super::{Call, Halt};
use crate::tool::FixedArguments;
use crate::{Decision, ToolError};

impl Call<'_> {
    /// The question that comes with the tool's form, if it has one.
    pub(super) fn form_question(&self) -> Option<Question> {
        let form = self.tool.handler().form()?;
        Some(Question { text: form.question, mentioned: Vec::new(), form: Some(form.schema) })
    }

    /// The arguments that were `sent`, with the person's.
    pub(super) async fn ask_form(&self, question: Question, sent: &str) -> Result<String, Halt> {
        self.check_rate_limits().await?;
        match self.ask(&question, sent).await? {
            Decision::Defer => Err(Halt::Deferred(
                self.defer(Awaited::Approval(question), sent, &FixedArguments::of(sent)).await?,
            )),
            Decision::Provide(_) => Err(ToolError::internal("an approver cannot provide a result").into()),
            decision => {
                refuse_if_declined(&decision)?;
                Ok(self.follow_form(sent, &decision)?)
            }
        }
    }

    /// `sent`, with the checked answer in `decision`. A bare yes is an empty form.
    pub(super) fn follow_form(&self, sent: &str, decision: &Decision) -> Result<String, ToolError> {
        let filled = match decision {
            Decision::ApproveWith(answer) => self.fill_form(sent, answer),
            Decision::Approve => self.fill_form(sent, &json!({})),
            _ => return Ok(sent.to_owned()),
        };
        filled.map_err(|error| {
            error.prefixed(
                "The tool did not run with the user's answer to its form, which only they can correct.",
            )
        })
    }

    fn fill_form(&self, sent: &str, answer: &Value) -> Result<String, ToolError> {
        self.check_size(&answer.to_string())?;
        let handler = self.tool.handler();
        if let Some(form) = handler.form() {
            refuse_rounded(answer, &form.schema)?;
        }
        let filled = handler.with_answer(sent, answer)?;
        handler.check_answered(&filled, &self.settings(), self.tool.env(self.context))
    }
}
