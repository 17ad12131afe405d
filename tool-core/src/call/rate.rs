//! Rate limits.

use super::Call;
use super::hold::store_down;
use crate::store::{Id, Window};
use crate::{ToolError, codes};

impl Call<'_> {
    /// Only looks, so that nobody is asked about a call that would be refused.
    pub(super) async fn check_rate_limits(&self) -> Result<(), ToolError> {
        self.admit(false).await
    }

    pub(super) async fn count_against_rate_limits(&self) -> Result<(), ToolError> {
        self.admit(true).await
    }

    async fn admit(&self, count: bool) -> Result<(), ToolError> {
        let (name, options) = (self.tool.name().as_bytes(), self.tool.options());
        let shared = options.rate_limit.map(|limit| Window::new(Id::of([name]), limit));
        let own = options.caller_rate_limit.map(|limit| Window::new(Id::of([name, &self.owner().0]), limit));
        let windows: Vec<Window> = shared.into_iter().chain(own).collect();
        // A call was counted when it was handed over, and its result must not be refused now.
        if !windows.is_empty()
            && !self.was_handed_over()
            && let Some(wait) = self.runtime.store.admit(&windows, count).await.map_err(store_down)?
        {
            let seconds = wait.as_secs_f64().ceil();
            let message =
                format!("This tool is called too often, and did not run. Try again in {seconds} s.");
            return Err(ToolError::new(codes::RATE_LIMITED, message).retry_after(wait));
        }
        Ok(())
    }
}
