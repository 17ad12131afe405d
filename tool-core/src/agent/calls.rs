//! Runs the calls of an open turn, as the turn directs.

use futures_util::stream::{FuturesUnordered, StreamExt};

use super::event::Events;
use super::turn::{Action, OpenTurn, Slot, State};
use super::{Conversation, Stop};
use crate::{Outcome, ToolError, View};

/// A conversation whose open turn is running. Dropped half way, it ends the turn with what is known of each call:
/// with no trace of them, the model would repeat calls that took effect.
pub(super) struct RunningTurn<'a> {
    pub(super) conversation: &'a mut Conversation,
    pub(super) view: &'a View,
    pub(super) events: &'a Events,
}

impl RunningTurn<'_> {
    /// Runs calls until one waits or all are done, and says whether that ends the run. It fails if an answer could
    /// not be used.
    pub(super) async fn run(self) -> Result<Option<Stop>, ToolError> {
        let (view, events) = (self.view, self.events);
        let Some(turn) = &mut self.conversation.turn else { return Ok(None) };
        turn.rewind();
        let mut running = FuturesUnordered::new();
        loop {
            while let Some((position, action)) = turn.start_next(view, running.len()) {
                let slot = &turn.slots[position];
                if !matches!(slot.state, State::Answered(_)) {
                    events.call_started(slot);
                }
                running.push(perform(action, position, slot.id.clone(), view, events));
            }
            let Some((position, outcome)) = running.next().await else { break };
            turn.record(position, outcome, view).inspect_err(|_| events.paused(turn))?;
            events.call_ended(&turn.slots[position]);
            if !turn.waiting().is_empty() {
                ask_ahead(turn, view, events).await;
            }
        }
        events.paused(turn);
        match turn.waiting().first() {
            Some(first) => Ok(Some(Stop::Paused(first.clone()))),
            None => Ok(self.conversation.close_turn(view)),
        }
    }
}

impl Drop for RunningTurn<'_> {
    fn drop(&mut self) {
        let Some(turn) = self.conversation.turn.as_mut().filter(|turn| !turn.can_go_on()) else { return };
        for position in 0..turn.slots.len() {
            let Some(error) = turn.error_if_dropped(position) else { continue };
            let slot = &mut turn.slots[position];
            // A listener that has panicked must not be called again while its panic unwinds.
            let is_heard = !std::thread::panicking();
            if is_heard && matches!(slot.state, State::NotStarted) {
                self.events.call_started(slot);
            }
            slot.state = State::Done(self.view.registry().refusal(error));
            if is_heard {
                self.events.call_ended(slot);
            }
        }
        self.conversation.close_turn(self.view);
    }
}

async fn perform(
    action: Action,
    position: usize,
    id: String,
    view: &View,
    events: &Events,
) -> (usize, Outcome) {
    let (view, _reporting) = events.with_progress(view.clone(), id);
    let outcome = match action {
        Action::Run(call) => view.run(&call).await,
        Action::Resume(answered) => {
            let view = match answered.approver {
                Some(approver) => view.answered_by(approver),
                None => view,
            };
            view.resume(answered.pending, answered.decision).await
        }
        Action::Refuse(call, error) => view.refuse(&call, error),
    };
    (position, outcome)
}

/// Asks about the rest of a turn that has paused, so that a person sees all of its questions before any runs.
async fn ask_ahead(turn: &mut OpenTurn, view: &View, events: &Events) {
    for position in 0..turn.slots.len() {
        let slot @ Slot { state: State::NotStarted, .. } = &turn.slots[position] else { continue };
        let Some((pending, decision)) = view.ask_ahead(&slot.identified_call()).await else { continue };
        events.call_started(slot);
        let id = pending.id().to_owned();
        turn.wait(position, pending, None);
        // An answer of the wrong kind leaves the call waiting for the host's.
        turn.answer(&id, decision, None).ok();
    }
}
