//! Whether, and when, a failed request is made again.

use std::io;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;

use crate::provider::SendError;
use crate::provider::wire::MALFORMED_CALL;

const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(8);
/// A provider that asks for more is reported instead, so that the application can tell its user.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(60);

pub(super) type Hook = dyn Fn(&Retry<'_>) + Send + Sync;

/// A request that is about to be made again, as [`on_retry`](super::ClientBuilder::on_retry) sees it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Retry<'a> {
    /// Counts from 1.
    pub number: u32,
    /// How long the client waits first.
    pub wait: Duration,
    /// What went wrong.
    pub error: &'a SendError<io::Error>,
}

/// The wait before the next attempt, after `retries` earlier ones, if `error` may pass.
pub(super) fn wait_after(error: &SendError<io::Error>, retries: u32) -> Option<Duration> {
    let asked = match error {
        SendError::Provider(error) if !error.is_transient() => return None,
        // The model was paid for that answer, and `Thread::recover` counts how often it is asked again.
        SendError::Provider(error) if error.code().is_some_and(|code| MALFORMED_CALL.contains(&code)) => {
            return None;
        }
        SendError::Provider(error) => error.retry_after(),
        SendError::Transport(_) => None,
    };
    if let Some(asked) = asked {
        return (asked <= LONGEST_ASKED_WAIT).then_some(asked);
    }
    let wait = FIRST_WAIT.saturating_mul(2_u32.saturating_pow(retries)).min(LONGEST_OWN_WAIT);
    // Clients that failed together should not come back together.
    let chance = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    Some(wait.mul_f64(1.0 - chance / 4.0))
}

/// The wait that a response asks for: in milliseconds, as OpenAI and Azure give it, in seconds or as a date.
pub(super) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str| text(name)?.parse::<f64>().ok().filter(|number| *number >= 0.0);
    let seconds =
        number("retry-after-ms").map(|milliseconds| milliseconds / 1000.0).or(number("retry-after"));
    if let Some(seconds) = seconds {
        return Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}
