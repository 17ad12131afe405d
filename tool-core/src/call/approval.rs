//! Asking for approval, deferring it, and redeeming a deferred one.
//!
//! A deferred approval is held in the store as a key is, and is used up only when its call cannot be repeated:
//! the tool starts, the person declines, or a step refuses for good. Otherwise it is released, and stays open.

use std::sync::Arc;
use std::time::Duration;

use super::hold::{Acquired, Hold, store_down};
use super::panic::contained;
use super::question::Question;
use super::retry::Run;
use super::signature::Signer;
use super::{Approval, Call, Halt, Holds};
use crate::store::{Claim, Id, LONGEST};
use crate::tool::Defaults;
use crate::vocabulary::approval::{Terms, unmentioned};
use crate::{ApprovalRequest, Decision, PendingApproval, ToolError, codes, json};

const VERSION: u32 = 1;

/// How long after its expiry the store still knows that an approval was used.
const REMEMBERED: Duration = Duration::from_secs(7 * 86_400);

/// How often one call asks, if its question changes while the person thinks.
const MOST_QUESTIONS: usize = 3;

/// What a deferred call waits for.
pub(super) enum Awaited {
    Approval(Question),
    /// The host is to run it.
    Result,
}

impl Call<'_> {
    /// Checks that the answered approval is ours, unaltered, this caller's and still open, and holds it.
    pub(super) async fn redeem_approval(&mut self, holds: &mut Holds) -> Result<(), Halt> {
        let Approval::Answered(pending, decision) = self.approval else { return Ok(()) };
        // Until the store says otherwise, the approval may have been used before.
        self.record.report.is_in_doubt = true;
        let signer = Signer::of(self.runtime).await?;
        self.record.report.is_in_doubt = false;
        if pending.version != VERSION || !signer.has_signed(pending) {
            let cause = "the approval was altered, or was issued by a registry that has another store or \
                         `signing_key`";
            return Err(self.may_have_been_used("This approval is not valid").with_source(cause).into());
        }
        if pending.principal() != self.context.get_principal() {
            let message = "This approval is for another caller, so nothing was run for this one.";
            return Err(ToolError::new(codes::FORBIDDEN, message).into());
        }
        self.record.report.is_in_doubt = true;
        let expiry = Duration::from_millis(pending.expires_at_ms);
        let is_expired = expiry <= signer.now;
        // The use of an approval without terms is recorded by `Store::spend`, which cannot be asked without using it.
        if is_expired && (expiry + REMEMBERED <= signer.now || pending.terms.is_none()) {
            return Err(self.may_have_been_used("This approval has expired").into());
        }
        let id = Id::of(["approval", &pending.id]);
        let owner = Id::of([&b"approvals"[..], &self.owner().0]);
        let claim = Claim::new(id, owner, id, self.runtime.key_lease, expiry + REMEMBERED - signer.now);
        let Acquired::Held(hold) = Hold::acquire(self.runtime, claim).await? else {
            return Err(self.may_have_been_used("This approval was answered already").into());
        };
        self.record.report.is_in_doubt = false;
        holds.approval = Some(hold);
        match (is_expired, pending.awaits_result()) {
            (true, true) => Err(Halt::Invalid(self.without_result("The host's result came too late"))),
            (true, false) => Err(Halt::Invalid(unapproved("The approval has expired"))),
            (false, _) => pending.check_answer(decision).map_err(Halt::Invalid),
        }
    }

    /// Halts a resumed call, unless its answer is yes.
    pub(super) fn follow_answer(&self) -> Result<(), Halt> {
        match self.approval {
            Approval::Answered(pending, Decision::Defer) => {
                Err(Halt::StillWaiting(Box::new(pending.clone())))
            }
            Approval::Answered(pending, decision) if pending.awaits_result() && decision.is_decline() => {
                Err(self.without_result("The host gave no result").into())
            }
            Approval::Answered(_, decision) => Ok(refuse_if_declined(decision)?),
            Approval::Approver | Approval::ApproverOrDefer => Ok(()),
        }
    }

    /// Fixes what will run, and gets a person's yes to exactly that, if the tool needs one.
    pub(super) async fn get_approval(&mut self, mut sent: String, holds: &mut Holds) -> Result<Run, Halt> {
        let mut run = Run {
            tool: Arc::clone(self.tool),
            arguments: sent.as_str().into(),
            defaults: Defaults::Evaluate,
            is_approved: self.answered().is_some(),
            provided: None,
            effect: self.record.effect.share(),
        };
        if !self.tool.options().may_pause() {
            return Ok(run);
        }
        run.defaults = Defaults::Fixed;
        let mut approved_question = self.answered().map(|pending| pending.question.clone());
        match self.approval {
            Approval::Answered(pending, _) if pending.awaits_result() => return Ok(run),
            Approval::Answered(pending, _) if pending.has_form() => {
                run.arguments = self.tool.handler().fix_defaults(&sent)?.into();
                approved_question = None;
            }
            Approval::Approver | Approval::ApproverOrDefer if let Some(form) = self.form_question() => {
                run.arguments = self.tool.handler().fix_defaults(&self.ask_form(form, &sent).await?)?.into();
                run.is_approved = true;
            }
            Approval::Answered(pending, Decision::ApproveWith(_)) => {
                run.arguments = pending.arguments().into();
                approved_question = self.follow_edit(&mut run, &sent, pending.question()).await?;
            }
            // An approval with terms holds its defaults already.
            Approval::Answered(PendingApproval { terms: Some(_), .. }, _) => {}
            _ => run.arguments = self.tool.handler().fix_defaults(&sent)?.into(),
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
            approved_question = match self.ask(&question, &run.arguments).await? {
                Decision::Defer => {
                    return Err(Halt::Deferred(
                        self.defer(Awaited::Approval(question), &sent, &run.arguments).await?,
                    ));
                }
                Decision::Provide(_) => {
                    return Err(ToolError::internal("an approver cannot provide a result").into());
                }
                Decision::ApproveWith(edit) => {
                    sent = self.validate_edit(&edit, &run.arguments)?;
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

    /// Asks about the call, or hands it over, and runs nothing. It gives `None` where the call would not wait.
    pub(crate) async fn ask_ahead(mut self) -> Option<(PendingApproval, Decision)> {
        let context = self.context;
        let asking = async {
            self.check_caller()?;
            let sent = self.validate()?;
            let (arguments, question) = match self.form_question() {
                Some(form) => (sent.clone(), Some(form)),
                None => {
                    let arguments = self.tool.handler().fix_defaults(&sent)?;
                    let question = self.question(&arguments).await?;
                    (arguments, question)
                }
            };
            let (awaited, decision) = match question {
                Some(question) => {
                    self.check_rate_limits().await?;
                    let decision = self.ask(&question, &arguments).await?;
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

    pub(super) async fn ask(&self, question: &Question, arguments: &str) -> Result<Decision, ToolError> {
        let Some(approver) = &self.runtime.approver else {
            return match self.approval {
                Approval::Approver => Err(unapproved("Nobody can be asked here")),
                Approval::ApproverOrDefer | Approval::Answered(..) => Ok(Decision::Defer),
            };
        };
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

    pub(super) async fn defer(
        &self,
        awaited: Awaited,
        sent: &str,
        arguments: &str,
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
        let mut pending = PendingApproval {
            version: VERSION,
            id: Id::random().to_string(),
            tool: self.tool.name().to_owned(),
            arguments: arguments.to_owned(),
            question: question.text,
            principal: self.context.get_principal().map(str::to_owned),
            call_id: self.context.get_call_id().map(str::to_owned),
            expires_at_ms: (signer.now + self.runtime.approval_lifetime.min(LONGEST)).as_millis() as u64,
            terms: Some(Terms {
                fingerprint: self.fingerprint(sent)?.0,
                mentioned: question.mentioned,
                edited: self.record.report.edited_arguments.as_deref().map(Into::into),
                awaits_result,
                form: question.form.map(|schema| schema.to_string()),
            }),
            signature: String::new(),
        };
        signer.sign(&mut pending);
        Ok(Box::new(pending))
    }

    /// Makes the use of a held approval outlast this process. Releasing the hold still undoes it.
    pub(super) async fn commit_approval(&mut self, hold: &Hold) -> Result<(), ToolError> {
        hold.start().await?;
        // An approval without terms is from a release that recorded its use this way, and may have done so.
        if let Approval::Answered(pending @ PendingApproval { terms: None, .. }, _) = self.approval {
            let spent = self.runtime.store.spend(Id::of([&pending.id]), hold.keep());
            if !spent.await.map_err(store_down)? {
                return Err(self.may_have_been_used("This approval was answered already"));
            }
        }
        Ok(())
    }

    fn may_have_been_used(&mut self, why: &str) -> ToolError {
        self.record.report.is_in_doubt = true;
        let message =
            format!("{why}, so nothing was run now. The call may have taken effect before: check first.");
        ToolError::new(codes::CONFIRMATION_REQUIRED, message)
    }
}

/// Ends the hold on a committed approval, so that a second answer is refused at once.
pub(super) async fn use_up(approval: Hold) {
    approval.finish(String::new()).await;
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

fn unapproved(why: &str) -> ToolError {
    let message = format!("This tool needs the user's approval. {why}, so it did not run.");
    ToolError::new(codes::CONFIRMATION_REQUIRED, message)
}
