//! Totals and alerts for each tool.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::{CallEvent, Observer};

/// An observer that keeps totals for each tool, and can raise an alert. Clones share their totals.
///
/// ```
/// use std::time::Duration;
/// use tool_core::{Context, Monitor, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let monitor = Monitor::new().alert(1000, Duration::from_secs(3600), |alert| eprintln!("{alert}"));
/// let registry = Registry::builder().observer(monitor.clone()).build()?;
/// let _ = registry.call("no_such_tool", "{}", &Context::new()).await;
/// assert_eq!(monitor.totals()["(unknown)"].errors, 1);
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Monitor {
    tools: Arc<Mutex<BTreeMap<String, Totals>>>,
    alarms: Vec<Alarm>,
}

#[derive(Clone)]
struct Alarm {
    limit: usize,
    window: Duration,
    raise: Arc<dyn Fn(&Alert) + Send + Sync>,
    recent: Arc<Mutex<foldhash::HashMap<String, Recent>>>,
}

/// One tool's latest calls, and the time they last raised the alarm.
#[derive(Default)]
struct Recent {
    calls: VecDeque<Instant>,
    raised: Option<Instant>,
}

/// What one tool has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// All calls.
    pub calls: u64,
    /// The calls that failed or were refused.
    pub errors: u64,
    /// The calls whose arguments were repaired.
    pub repaired: u64,
    /// The calls answered from an idempotency key.
    pub replayed: u64,
    /// The attempts after a first.
    pub retries: u64,
    /// The time of all calls together.
    pub duration: Duration,
    /// The estimated tokens of all arguments.
    pub input_tokens: u64,
    /// The estimated tokens of all results.
    pub output_tokens: u64,
}

/// A tool was called more than `limit` times within `window`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Alert {
    /// The tool's name.
    pub tool: String,
    /// The number of calls that it went past.
    pub limit: usize,
    /// The window's length.
    pub window: Duration,
}

impl fmt::Display for Alert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` was called more than {} times in {}",
            self.tool,
            self.limit,
            humantime::format_duration(self.window)
        )
    }
}

impl Monitor {
    /// A monitor with no alerts.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `raise` when a tool exceeds `limit` calls within `window`, at most once a window for each tool.
    #[must_use]
    pub fn alert(
        mut self,
        limit: usize,
        window: Duration,
        raise: impl Fn(&Alert) + Send + Sync + 'static,
    ) -> Self {
        self.alarms.push(Alarm { limit, window, raise: Arc::new(raise), recent: Arc::default() });
        self
    }

    /// The totals so far, by tool name.
    pub fn totals(&self) -> BTreeMap<String, Totals> {
        self.tools.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn count(&self, event: &CallEvent<'_>) {
        let mut tools = self.tools.lock().unwrap_or_else(PoisonError::into_inner);
        let totals = tools.entry(event.tool.to_owned()).or_default();
        totals.calls += 1;
        totals.errors += u64::from(event.code.is_some());
        totals.repaired += u64::from(!event.repairs.is_empty());
        totals.replayed += u64::from(event.replayed);
        totals.retries += u64::from(event.attempts.saturating_sub(1));
        totals.duration += event.duration;
        totals.input_tokens += event.input_tokens as u64;
        totals.output_tokens += event.output_tokens as u64;
    }
}

impl Alarm {
    /// Counts a call to `tool`, and says whether it sets the alarm off.
    fn is_due(&self, tool: &str) -> bool {
        let mut tools = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let (Recent { calls, raised }, now) = (tools.entry(tool.to_owned()).or_default(), Instant::now());
        calls.push_back(now);
        let oldest = if calls.len() > self.limit { calls.pop_front() } else { None };
        let is_due = oldest.is_some_and(|oldest| now - oldest < self.window)
            && raised.is_none_or(|raised| now - raised >= self.window);
        if is_due {
            *raised = Some(now);
        }
        is_due
    }
}

impl Observer for Monitor {
    fn observe(&self, event: &CallEvent<'_>) {
        self.count(event);
        // No lock is held while an alert is raised, so it may read the totals.
        for Alarm { limit, window, raise, .. } in self.alarms.iter().filter(|alarm| alarm.is_due(event.tool))
        {
            raise(&Alert { tool: event.tool.to_owned(), limit: *limit, window: *window });
        }
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").field("totals", &self.totals()).finish_non_exhaustive()
    }
}
