//! Getting a person's yes to exactly what will run.

use std::sync::Arc;

use super::defer::Awaited;
use super::question::Question;
use super::retry::Run;
use super::{Approval, Call, Halt, Holds};
use crate::tool::FixedArguments;
use crate::vocabulary::approval::unmentioned;
use crate::{ApprovalRequest, Decision, PendingApproval, ToolError, codes, json};

/// How often one call asks, if its question changes while the person thinks.
const MOST_QUESTIONS: usize = 3;

impl Call<'_> {
    /// Fixes what will run, and gets a person's yes to exactly that, if the tool needs one.
    pub(super) async fn get_approval(&mut self, mut sent: String, holds: &mut Holds) -> Result<Run, Halt> {
        let mut run = Run {
            tool: Arc::clone(self.tool),
            arguments: FixedArguments::of(&sent),
            is_approved: self.answered().is_some(),
            provided: None,
            effect: self.record.effect.share(),
        };
        if !self.tool.options().may_pause() {
            return Ok(run);
        }
        if let Some(terms) = self.answered().and_then(|pending| pending.terms.as_ref()) {
            run.arguments.restorable.clone_from(&terms.restorable);
        }
        let mut approved_question = self.answered().map(|pending| pending.question.clone());
        match self.approval {
            Approval::Answered(pending, _) if pending.awaits_result() => return Ok(run),
            Approval::Answered(pending, _) if pending.has_form() => {
                run.arguments = self.tool.handler().fix_defaults(&sent)?;
                approved_question = None;
            }
            Approval::Approver | Approval::ApproverOrDefer if let Some(form) = self.form_question() => {
                run.arguments = self.tool.handler().fix_defaults(&self.ask_form(form, &sent).await?)?;
                run.is_approved = true;
            }
            Approval::Answered(pending, Decision::ApproveWith(_)) => {
                run.arguments.text = self.tool.handler().with_fixed(pending)?.into();
                approved_question = self.follow_edit(&mut run, &sent, pending.question()).await?;
            }
            // An approval with terms holds its defaults already.
            Approval::Answered(PendingApproval { terms: Some(_), .. }, _) => {}
            _ => run.arguments = self.tool.handler().fix_defaults(&sent)?,
        }
        // What the question rests on can change while the person thinks, so each yes is followed by another look.
        let mut asked = 0;
        while let Some(question) = self.question(&run.arguments).await?
            && approved_question.as_ref() != Some(&question.text)
        {
            if asked == MOST_QUESTIONS {
                return Err(unapproved("Its question changed after each answer").into());
            }
            self.check_rate_limits().await?;
            approved_question = match self.ask(&question, &run.arguments.text).await? {
                Decision::Defer => {
                    return Err(Halt::Deferred(
                        self.defer(Awaited::Approval(question), &sent, &run.arguments).await?,
                    ));
                }
                Decision::Provide(_) => {
                    return Err(ToolError::internal("an approver cannot provide a result").into());
                }
                Decision::ApproveWith(edit) => {
                    sent = self.validate_edit(&edit, &run.arguments.text)?;
                    self.claim_key(&sent, holds).await?;
                    self.follow_edit(&mut run, &sent, &question.text).await?
                }
                decision => {
                    refuse_if_declined(&decision)?;
                    Some(question.text)
                }
            };
            run.is_approved = true;
            asked += 1;
        }
        Ok(run)
    }

    pub(super) async fn ask(&self, question: &Question, arguments: &str) -> Result<Decision, ToolError> {
        let Some(approver) = &self.runtime.approver else {
            return match self.approval {
                Approval::Approver => Err(unapproved("Nobody can be asked here")),
                Approval::ApproverOrDefer | Approval::Answered(..) => Ok(Decision::Defer),
            };
        };
        let arguments = &self.tool.handler().without_fixed(arguments);
        let request = ApprovalRequest {
            tool: self.tool.name().to_owned(),
            question: question.text.clone(),
            unmentioned: unmentioned(arguments, &question.mentioned),
            arguments: json::parse_unrounded(arguments)?,
            form: question.form.clone(),
            context: self.context.clone(),
        };
        let answer = tokio::time::timeout(self.runtime.approval_lifetime, approver(request)).await;
        answer.map_err(|_| unapproved("Nobody answered in time"))
    }
}

pub(super) fn refuse_if_declined(decision: &Decision) -> Result<(), ToolError> {
    let advice = match decision {
        Decision::Approve | Decision::ApproveWith(_) | Decision::Provide(_) | Decision::Defer => {
            return Ok(());
        }
        Decision::Decline => "Do not repeat it unless they ask.".to_owned(),
        Decision::DeclineWith(reason) => format!("Their reason: {reason}"),
    };
    Err(ToolError::new(
        codes::DECLINED,
        format!("The user declined this call, so the tool did not run. {advice}"),
    ))
}

pub(super) fn unapproved(why: &str) -> ToolError {
    let message = format!("This tool needs the user's approval. {why}, so it did not run.");
    ToolError::new(codes::CONFIRMATION_REQUIRED, message)
}
