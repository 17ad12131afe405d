use std::cell::Cell;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use arbitrary::Unstructured;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;
use tool_core::{Context, Outcome, Registry, Tool};

pub fn registry(tools: impl IntoIterator<Item = Tool>) -> Registry {
    Registry::builder().tools(tools).build().unwrap()
}

/// Calls the only tool in `tools`.
pub async fn call(tools: impl IntoIterator<Item = Tool>, arguments: &str) -> Outcome {
    let registry = registry(tools);
    registry.call(registry.definitions()[0].name(), arguments, &Context::new()).await
}

/// Calls a tool that never waits.
pub fn call_now(registry: &Registry, name: &str, arguments: &str) -> Outcome {
    let context = Context::new();
    let call = std::pin::pin!(registry.call(name, arguments, &context));
    match call.poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
        std::task::Poll::Ready(outcome) => outcome,
        std::task::Poll::Pending => panic!("{name} waited"),
    }
}

/// A dynamic tool that returns its arguments.
pub fn echo(name: &str, parameters: Value) -> Tool {
    Tool::dynamic(name, "Returns its arguments.", parameters, |arguments, _| async { Ok(arguments) })
}

/// Each issue as "path: message".
#[track_caller]
pub fn issues(outcome: &Outcome) -> Vec<String> {
    assert_eq!(outcome.code(), Some("VALIDATION_ERROR"), "{outcome}");
    outcome
        .error()
        .unwrap()
        .issues()
        .iter()
        .map(|issue| format!("{}: {}", issue.path, issue.message))
        .collect()
}

/// Runs `property` on seeded random bytes. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer run.
#[track_caller]
pub fn check(cases: u32, property: impl Fn(&mut Unstructured) -> arbitrary::Result<()>) {
    let config =
        Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new(proptest::test_runner::contextualize_config(config));
    let verdict = runner.run(&prop::collection::vec(any::<u8>(), 0..600), |bytes| {
        // Bytes that make no input prove nothing either way.
        let _ = property(&mut Unstructured::new(&bytes));
        Ok(())
    });
    if let Err(failure) = verdict {
        panic!("{failure}");
    }
}

/// Collects what `tracing` logs on this thread, for as long as it lives.
pub struct Logs(Buffer, #[expect(dead_code, reason = "held for its drop")] tracing::subscriber::DefaultGuard);

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Logs {
    pub fn capture() -> Self {
        // With a single subscriber, `tracing` asks only the thread that reaches a log line first whether it
        // is wanted, and that may be another test's. A second one makes it ask them all.
        static SECOND: std::sync::OnceLock<tracing::Dispatch> = std::sync::OnceLock::new();
        SECOND.get_or_init(|| tracing::Dispatch::new(tracing_subscriber::fmt().finish()));
        let buffer = Buffer::default();
        let writer = buffer.clone();
        let subscriber = tracing_subscriber::fmt()
            .with_max_level(tracing::Level::TRACE)
            .with_span_events(tracing_subscriber::fmt::format::FmtSpan::CLOSE)
            .with_writer(move || writer.clone());
        Self(buffer, tracing::subscriber::set_default(subscriber.finish()))
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.0.lock().unwrap().clone()).unwrap()
    }
}

/// A folder of outside data, named by an environment variable.
pub fn data_folder(variable: &str) -> std::path::PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable} to the data's folder")).into()
}

/// Another number each time.
pub fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// A clock that ticks at every seventh reading, so two readings in a row mostly agree.
pub fn coarse_time() -> u64 {
    thread_local!(static READINGS: Cell<u64> = const { Cell::new(0) });
    READINGS.replace(READINGS.get() + 1) / 7
}
