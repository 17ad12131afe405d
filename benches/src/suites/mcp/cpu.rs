//! The CPU time that another process has used, as Linux counts it.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

pub fn is_available() -> bool {
    fs::exists("/proc/self/schedstat").unwrap_or(false)
}

/// Waits for each thread of `process` to fall asleep first, since the count of a running thread lags behind.
pub fn time_of(process: u32) -> Result<Duration> {
    let mut total = Duration::ZERO;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let thread = thread?.path();
        while is_running(&fs::read_to_string(thread.join("stat"))?) {
            std::thread::sleep(Duration::from_micros(50));
        }
        let counts = fs::read_to_string(thread.join("schedstat"))?;
        total += Duration::from_nanos(counts.split(' ').next().context("schedstat is empty")?.parse()?);
    }
    Ok(total)
}

/// The state follows the thread's name, which is in brackets.
fn is_running(stat: &str) -> bool {
    stat.rsplit_once(") ").is_some_and(|(_, state)| state.starts_with('R'))
}
