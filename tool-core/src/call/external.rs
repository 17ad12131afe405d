//! Handing a call over to the host, and taking its result.

use super::defer::Awaited;
use super::retry::Run;
use super::{Approval, Call, Halt};
use crate::tool::ProvidedResult;
use crate::{Decision, PendingApproval, ToolError, codes};

impl Call<'_> {
    /// Whether the call was handed over before, and so has passed its guards.
    pub(super) fn was_handed_over(&self) -> bool {
        self.answered().is_some_and(PendingApproval::awaits_result)
    }

    /// Halts a call to an external tool until the host provides its result.
    pub(super) async fn hand_over(&self, run: &mut Run) -> Result<(), Halt> {
        match (self.approval, self.tool.options().external) {
            (Approval::Answered(_, Decision::Provide(outcome)), true) => {
                run.provided = Some(ProvidedResult(outcome.clone()))
            }
            // Running the tool now would repeat what the host did.
            (Approval::Answered(_, Decision::Provide(_)), false) => {
                return Err(self.without_result("The tool is no longer one that the host runs").into());
            }
            (_, true) => {
                return Err(Halt::Deferred(
                    self.defer(Awaited::Result, &run.arguments.text, &run.arguments).await?,
                ));
            }
            (_, false) => {}
        }
        Ok(())
    }

    /// What the model is told of a call that the host may have run.
    pub(super) fn without_result(&self, why: &str) -> ToolError {
        if self.tool.options().read_only {
            ToolError::new(codes::DECLINED, format!("{why}."))
        } else {
            ToolError::outcome_unknown(why)
        }
    }
}
