//! Pausing a call: the signed record that it is resumed from.

use super::panic::contained;
use super::question::Question;
use super::signature::Signer;
use super::{Call, Halt};
use crate::store::{Id, LONGEST};
use crate::tool::FixedArguments;
use crate::vocabulary::approval::Terms;
use crate::{Decision, PendingApproval, ToolError};

pub(super) const VERSION: u32 = 1;

/// What a deferred call waits for.
pub(super) enum Awaited {
    Approval(Question),
    /// The host is to run it.
    Result,
}

impl Call<'_> {
    pub(super) async fn defer(
        &self,
        awaited: Awaited,
        sent: &str,
        arguments: &FixedArguments,
    ) -> Result<Box<PendingApproval>, ToolError> {
        let signer = Signer::of(self.runtime).await?;
        let awaits_result = matches!(awaited, Awaited::Result);
        let question = match awaited {
            Awaited::Approval(question) => question,
            Awaited::Result => {
                self.count_against_rate_limits().await?;
                Question {
                    text: format!("What is the result of `{}`?", self.tool.name()),
                    mentioned: Vec::new(),
                    form: None,
                }
            }
        };
        // The host needs every argument in order to run the tool.
        let fixed = self.tool.handler().fixed_digest().filter(|_| !awaits_result);
        let mut pending = PendingApproval {
            version: VERSION,
            id: Id::random().to_string(),
            tool: self.tool.name().to_owned(),
            arguments: if fixed.is_some() {
                self.tool.handler().without_fixed(&arguments.text)
            } else {
                arguments.text.to_string()
            },
            question: question.text,
            principal: self.context.get_principal().map(str::to_owned),
            call_id: self.context.get_call_id().map(str::to_owned),
            expires_at_ms: (signer.now + self.runtime.approval_lifetime.min(LONGEST)).as_millis() as u64,
            terms: Some(Terms {
                fingerprint: self.fingerprint(sent)?.0,
                mentioned: question.mentioned,
                restorable: arguments.restorable.clone(),
                fixed,
                edited: self.record.report.edited_arguments.as_deref().map(Into::into),
                awaits_result,
                form: question.form.map(|schema| schema.to_string()),
            }),
            signature: String::new(),
        };
        signer.sign(&mut pending);
        Ok(Box::new(pending))
    }

    /// Asks about the call, or hands it over, and runs nothing. It gives `None` where the call would not wait.
    pub(crate) async fn ask_ahead(mut self) -> Option<(PendingApproval, Decision)> {
        let context = self.context;
        let asking = async {
            self.check_caller()?;
            let sent = self.validate()?;
            let (arguments, question) = match self.form_question() {
                Some(form) => (FixedArguments::of(&sent), Some(form)),
                None => {
                    let arguments = self.tool.handler().fix_defaults(&sent)?;
                    let question = self.question(&arguments).await?;
                    (arguments, question)
                }
            };
            let (awaited, decision) = match question {
                Some(question) => {
                    self.check_rate_limits().await?;
                    let decision = self.ask(&question, &arguments.text).await?;
                    (Awaited::Approval(question), decision)
                }
                None if self.tool.options().external => (Awaited::Result, Decision::Defer),
                None => return Ok::<_, Halt>(None),
            };
            Ok(Some((*self.defer(awaited, &sent, &arguments).await?, decision)))
        };
        // A refusal is given when the call's turn comes.
        context.until_interrupted(contained(asking)).await.ok()?.ok()?
    }
}
