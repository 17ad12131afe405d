//! Counts heap bytes. It is a binary of its own, because counting would slow the timed suites.

use std::time::Duration;

use clap::Parser;
use peak_alloc::PeakAlloc;
use serde_json::Value;
use tool_core::{Context, Registry, Tool};
use tool_core_benches::measure::{Bench, RUNTIME};
use tool_core_benches::table::{Table, bytes, times};
use tool_core_benches::workloads::catalog::registry;
use tool_core_benches::workloads::{Declared, guarded, shapes, shop};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

#[derive(Parser)]
struct Program {
    #[command(flatten)]
    bench: Bench,
}

fn main() {
    let Program { bench } = Program::parse();
    RUNTIME.block_on(async {
        peaks(&bench).await;
        growth(&bench).await;
    });
}

async fn peaks(bench: &Bench) {
    let note = "The most heap that one valid call adds, with the tool's own values and the result's text. The \
        caller holds the arguments' text.";
    let header = ["Call", "Arguments", "Result", "Peak", "Peak / (arguments + result)"];
    let mut table = Table::new("Peak memory", note, &header);
    type Row = (&'static str, fn() -> Tool, fn() -> Value);
    let rows: [Row; 10] = [
        ("peak, 100 B", shop::Search::tool, shop::search),
        ("peak, 2 KB", shop::Order::tool, || shop::order(shop::MEDIUM)),
        ("peak, 90 KB", shop::Order::tool, || shop::order(shop::LARGE)),
        ("peak, 4 MB", shop::Order::tool, || shop::order(54_000)),
        ("peak, long string", shapes::Text::tool, shapes::escapes),
        ("peak, tagged enums", shapes::Tagged::tool, || shapes::steps(shapes::Tag::Last)),
        ("peak, map", shapes::Stock::tool, shapes::map),
        ("peak, set", shapes::Labels::tool, shapes::set),
        ("peak, integers", shapes::Integers::tool, shapes::integers),
        ("peak, run-time tool", shapes::Echo::like::<shop::Order>, || shop::order(shop::LARGE)),
    ];
    for (row, tool, arguments) in rows.into_iter().filter(|(row, ..)| bench.wants(row)) {
        let registry = registry([tool().name("work").max_output(8 << 20)]);
        let (text, context) = (arguments().to_string(), Context::new());
        // What is set up once belongs to no call.
        assert!(registry.call("work", &text, &context).await.is_ok());
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        let result = registry.call("work", &text, &context).await.json().len();
        let peak = HEAP.peak_usage() - before;
        let ratio = times(peak as f64 / (text.len() + result) as f64);
        table.row(row, [bytes(text.len()), bytes(result), bytes(peak), ratio]);
    }
}

async fn growth(bench: &Bench) {
    let row = "growth, keyed and rate-limited";
    if !bench.wants(row) {
        return;
    }
    let calls = if bench.quick { 300_000 } else { 1_000_000 };
    let note = format!(
        "Heap held during {calls} calls, each with a new key, and a new principal for every ten. At most 100,000 \
        come in a second. Keys and windows last a second, so the heap should level off."
    );
    let mut table = Table::new("Memory over time", &note, &["Calls", "20%", "40%", "60%", "80%", "100%"]);
    let tool =
        guarded::tool().idempotency_key("key").rate_limit("200000/second").caller_rate_limit("20/second");
    let registry = Registry::builder().tool(tool).key_lifetime(Duration::from_secs(1)).build().unwrap();
    // Unpaced, a fast machine would fill the store with keys that are still live.
    let mut pace = tokio::time::interval(Duration::from_millis(10));
    pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let (before, mut held) = (HEAP.current_usage(), Vec::with_capacity(5));
    for n in 1..=calls {
        let context = Context::new().principal(format!("user-{}", n / 10));
        let outcome = registry.call(guarded::NAME, &guarded::arguments(n), &context).await;
        assert!(outcome.is_ok() && !outcome.is_replayed(), "{}", outcome.json());
        if n % 1000 == 0 {
            pace.tick().await;
        }
        if n % (calls / 5) == 0 {
            held.push(bytes(HEAP.current_usage().saturating_sub(before)));
        }
    }
    table.row(row, held);
}
