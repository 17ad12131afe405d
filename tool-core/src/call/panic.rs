//! Turns a panic in the host's code into an internal error.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;

use crate::ToolError;

pub(super) async fn contained<T, E: From<ToolError>>(
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let mut work = pin!(work);
    std::future::poll_fn(|task| poll_contained(work.as_mut(), task)).await
}

#[inline]
pub(super) fn poll_contained<T, E: From<ToolError>>(
    work: Pin<&mut (impl Future<Output = Result<T, E>> + ?Sized)>,
    task: &mut std::task::Context<'_>,
) -> Poll<Result<T, E>> {
    catch(|| work.poll(task)).unwrap_or_else(|error| Poll::Ready(Err(error.into())))
}

#[inline]
pub(crate) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, ToolError> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| panicked(&*payload))
}

fn panicked(payload: &(dyn Any + Send)) -> ToolError {
    let text =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    ToolError::internal(format!("panicked: {}", text.unwrap_or("no message")))
}
