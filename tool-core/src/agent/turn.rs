//! A turn whose calls have not all been answered: which call comes next, and what each result means.
//!
//! It does no I/O. A fresh turn and one that was saved while paused go through the same states:
//!
//! | From | Event | To |
//! |---|---|---|
//! | `NotStarted` | Its turn comes | `Running` |
//! | `Running`, `Answered` | It gives an outcome | `Done` |
//! | `Running`, `Answered` | It is deferred | `Waiting` |
//! | `Answered` | The answer is refused, as for an invalid edit | `Waiting` |
//! | `NotStarted` | It is asked about, since an earlier call waits | `Waiting`, or `Answered` by the registry's approver |
//! | `Waiting` | The host answers, or the user writes | `Answered` |
//!
//! No call starts while one is `Waiting`. Calls start in their order, so the first approval of a paused turn is used
//! before anything after it runs. A copy of the turn that is run again finds that approval used, and runs nothing.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::card::problem;
use super::{AnswerError, ApprovalCard};
use crate::provider::{Ending, Turn};
use crate::{Batch, Decision, Outcome, PendingApproval, ToolCall, ToolError, View, codes};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct OpenTurn {
    /// The model's messages, which stay out of the history until their results can follow them.
    pub(super) messages: Vec<Value>,
    pub(super) text: String,
    pub(super) ending: Ending,
    pub(super) slots: Vec<Slot>,
    /// The approval of each `Waiting` call, in call order.
    waiting: Vec<PendingApproval>,
    /// What the user said meanwhile. No provider takes it between calls and their results.
    pub(super) said: Vec<Value>,
    /// Whether the user has written, in place of answering.
    pub(super) is_dismissed: bool,
    /// Why no further call may start, once an outcome has said so.
    stopped: Option<ToolError>,
    /// Every call before this position is `Running` or `Done`.
    #[serde(skip)]
    next: usize,
}

/// One call of the turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Slot {
    pub(super) call: ToolCall,
    /// The provider's id, or ours where it gives none.
    pub(super) id: String,
    pub(super) state: State,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    NotStarted,
    Running,
    Waiting {
        approval_id: String,
        /// Why the last answer was refused.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        problem: Option<String>,
    },
    Answered(Box<Answered>),
    Done(Outcome),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Answered {
    pub(super) pending: PendingApproval,
    pub(super) decision: Decision,
    pub(super) approver: Option<String>,
}

/// What is to be done for one call.
pub(super) enum Action {
    Run(ToolCall),
    Resume(Box<Answered>),
    Refuse(ToolCall, ToolError),
}

impl Slot {
    /// The call under its [id](Self::id), which is what approvals, events and the context show.
    pub(super) fn identified_call(&self) -> ToolCall {
        self.call.clone().id(&self.id)
    }

    fn waits_for(&self, id: &str) -> bool {
        matches!(&self.state, State::Waiting { approval_id, .. } if approval_id == id)
    }

    /// Whether the host has been given this call to run, so that it may have run whatever became of the others.
    fn is_handed_over(&self) -> bool {
        matches!(&self.state, State::Answered(answered) if answered.pending.awaits_result())
    }
}

/// The id of the call at `index` in the response to the conversation's request number `request`.
pub(super) fn call_id(given: Option<&str>, request: u64, index: usize) -> String {
    given.map_or_else(|| format!("call-{request}-{index}"), str::to_owned)
}

impl OpenTurn {
    pub(super) fn new(turn: Turn, request: u64) -> Self {
        Self { text: turn.text, ending: turn.ending, ..Self::of_calls(turn.messages, turn.calls, request) }
    }

    fn of_calls(messages: Vec<Value>, calls: Vec<ToolCall>, request: u64) -> Self {
        let slot = |(index, call): (usize, ToolCall)| Slot {
            id: call_id(call.id.as_deref(), request, index),
            call,
            state: State::NotStarted,
        };
        Self {
            messages,
            text: String::new(),
            ending: Ending::Complete,
            slots: calls.into_iter().enumerate().map(slot).collect(),
            waiting: Vec::new(),
            said: Vec::new(),
            is_dismissed: false,
            stopped: None,
            next: 0,
        }
    }

    /// The turn that `batch` is paused in.
    pub(super) fn of_batch(messages: Vec<Value>, batch: &Batch, said: Vec<Value>) -> Self {
        let mut turn = Self { said, ..Self::of_calls(messages, batch.calls().to_vec(), 0) };
        for (slot, outcome) in turn.slots.iter_mut().zip(batch.outcomes()) {
            slot.state = State::Done(outcome.clone());
        }
        if let Some(pending) = batch.pending().filter(|_| batch.outcomes().len() < batch.calls().len()) {
            turn.wait(batch.outcomes().len(), pending.clone(), None);
        }
        turn
    }

    pub(super) fn waiting(&self) -> &[PendingApproval] {
        &self.waiting
    }

    pub(super) fn cards(&self) -> impl Iterator<Item = ApprovalCard> {
        self.slots.iter().filter_map(|slot| self.card(slot))
    }

    /// `None` unless the call waits.
    pub(super) fn card(&self, slot: &Slot) -> Option<ApprovalCard> {
        let State::Waiting { approval_id, problem } = &slot.state else { return None };
        let pending = self.waiting.iter().find(|pending| pending.id() == approval_id)?;
        Some(ApprovalCard { problem: problem.clone(), ..pending.into() })
    }

    /// Makes the call at `position` wait. No later one waits yet.
    pub(super) fn wait(&mut self, position: usize, pending: PendingApproval, problem: Option<String>) {
        self.slots[position].state = State::Waiting { approval_id: pending.id().to_owned(), problem };
        self.waiting.push(pending);
        self.next = self.next.min(position);
        if self.is_dismissed {
            self.dismiss();
        }
    }

    pub(super) fn answer(
        &mut self,
        id: &str,
        decision: Decision,
        approver: Option<String>,
    ) -> Result<(), AnswerError> {
        let (Some(slot), Some(place)) = (
            self.slots.iter_mut().find(|slot| slot.waits_for(id)),
            self.waiting.iter().position(|pending| pending.id() == id),
        ) else {
            return Err(AnswerError::NotWaiting);
        };
        self.waiting[place].check_answer(&decision).map_err(AnswerError::WrongKind)?;
        if decision != Decision::Defer {
            slot.state = State::Answered(Box::new(Answered {
                pending: self.waiting.remove(place),
                decision,
                approver,
            }));
        }
        Ok(())
    }

    /// Declines what waits, now and from now on.
    pub(super) fn dismiss(&mut self) {
        self.is_dismissed = true;
        for id in self.waiting.iter().map(|pending| pending.id().to_owned()).collect::<Vec<_>>() {
            // A decline fits every kind of waiting call.
            self.answer(&id, dismissal(), None).ok();
        }
    }

    /// Gets ready for a run. The last one may have been dropped in an answered call, which then comes first again.
    pub(super) fn rewind(&mut self) {
        self.next = 0;
        // In a damaged save, an approval without a call could never be answered.
        self.waiting.retain(|pending| self.slots.iter().any(|slot| slot.waits_for(pending.id())));
    }

    /// The call to start beside the `running` ones, if any can.
    pub(super) fn start_next(&mut self, view: &View, running: usize) -> Option<(usize, Action)> {
        while let State::Done(_) = self.slots.get(self.next)?.state {
            self.next += 1;
        }
        let position = self.next;
        let shares = |slot: &Slot| {
            matches!(slot.state, State::NotStarted | State::Running | State::Done(_))
                && view.runs_with_others(&slot.call)
        };
        let must_wait = running > 0 && !(shares(&self.slots[position - 1]) && shares(&self.slots[position]));
        if must_wait || running >= view.registry().max_concurrency() || !self.waiting.is_empty() {
            return None;
        }
        let slot = &mut self.slots[position];
        let action = match (&slot.state, &self.stopped) {
            (_, Some(error)) if !slot.is_handed_over() => {
                Action::Refuse(slot.identified_call(), error.clone())
            }
            (State::Answered(answered), _) => Action::Resume(answered.clone()),
            (State::NotStarted, _) if self.is_dismissed => {
                Action::Refuse(slot.identified_call(), not_started("the user wrote a new message"))
            }
            (State::NotStarted, _) => Action::Run(slot.identified_call()),
            // Only a damaged save has either of these here.
            _ => Action::Refuse(slot.identified_call(), unknown()),
        };
        if let Action::Run(_) = action {
            slot.state = State::Running;
        }
        self.next += 1;
        Some((position, action))
    }

    /// Takes the outcome of a call that has started. It fails, and leaves the call open, if its answer could not be
    /// used for a reason that the host can mend.
    pub(super) fn record(&mut self, position: usize, outcome: Outcome, view: &View) -> Result<(), ToolError> {
        if let Some(pending) = outcome.pending() {
            self.wait(position, pending.clone(), None);
            return Ok(());
        }
        if let (State::Answered(answered), Some(refusal)) = (&mut self.slots[position].state, outcome.error())
            && outcome.is_answer_refused()
        {
            self.next = position;
            let is_own = answered.pending.principal() == view.context().get_principal();
            let (is_decline, is_in_doubt) = (answered.decision.is_decline(), outcome.is_in_doubt());
            let is_passing = refusal.is_retryable() || view.context().is_cancelled();
            // A refused yes must not keep the user's new message waiting, perhaps for hours.
            if self.is_dismissed && is_own && !is_decline && !is_in_doubt && !view.context().is_cancelled() {
                answered.decision = dismissal();
                return Ok(());
            }
            if is_passing {
                return Err(refusal.clone());
            }
            // A no gets past an approval that can no longer be given, and so does the news that it was used before.
            if !(is_own && (is_decline || is_in_doubt)) {
                let pending = answered.pending.clone();
                self.wait(position, pending, Some(problem(refusal)));
                return Err(refusal.clone());
            }
            self.next = position + 1;
        }
        self.stopped = self.stopped.take().or_else(|| outcome.error_for_later_calls());
        let slot = &mut self.slots[position];
        // The refusal is of this one try, but the model is told of the call as a whole.
        let unknown = |why| view.registry().refusal(ToolError::outcome_unknown(why));
        slot.state = State::Done(match outcome.is_answer_refused() {
            true if slot.is_handed_over() => unknown("The host's result could not be used"),
            true if outcome.is_in_doubt() => unknown("This call's approval may have been used before"),
            _ => outcome,
        });
        Ok(())
    }

    /// Whether the turn can go on from where it is, though its run was dropped. An approval's use is in the store,
    /// but nothing knows how far a call without one has come.
    pub(super) fn can_go_on(&self) -> bool {
        !self.slots.iter().any(|slot| matches!(slot.state, State::Running))
    }

    /// What the model is told of the call at `position` if the turn ends now, unless it has an outcome.
    pub(super) fn error_if_dropped(&self, position: usize) -> Option<ToolError> {
        let slot = &self.slots[position];
        match slot.state {
            State::Done(_) => None,
            State::NotStarted | State::Answered(_) if !slot.is_handed_over() => {
                Some(not_started("the run was stopped"))
            }
            _ => Some(unknown()),
        }
    }
}

fn dismissal() -> Decision {
    Decision::DeclineWith("They wrote a new message instead.".to_owned())
}

fn not_started(why: &str) -> ToolError {
    ToolError::new(codes::CANCELLED, format!("This call did not run, because {why}."))
}

fn unknown() -> ToolError {
    ToolError::outcome_unknown("The run was stopped during this turn")
}
