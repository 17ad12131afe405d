//! Rate limits.

use super::{Guards, owner, store_down};
use crate::store::{Id, Window};
use crate::{Context, Definition, ToolError, codes};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Admission {
    /// Only looks, so that nobody is asked about a call that would be refused.
    Check,
    Count,
}

impl Guards {
    pub(crate) async fn admit(
        &self,
        tool: &Definition,
        context: &Context,
        admission: Admission,
    ) -> Result<(), ToolError> {
        let (name, options) = (tool.name().as_bytes(), tool.options());
        let shared = options.rate_limit.map(|limit| Window::new(Id::of([name]), limit));
        let own =
            options.caller_rate_limit.map(|limit| Window::new(Id::of([name, &owner(context).0]), limit));
        let windows: Vec<Window> = shared.into_iter().chain(own).collect();
        if windows.is_empty() {
            return Ok(());
        }
        let Some(wait) =
            self.store.admit(&windows, admission == Admission::Count).await.map_err(store_down)?
        else {
            return Ok(());
        };
        let message = format!(
            "This tool is called too often, and did not run. Try again in {} s.",
            wait.as_secs_f64().ceil()
        );
        Err(ToolError::new(codes::RATE_LIMITED, message).retry_after(wait))
    }
}
