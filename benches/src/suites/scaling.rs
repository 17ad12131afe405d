//! How cost grows with the number of tools, of threads and of faults, and what memory it takes.

use std::cell::LazyCell;
use std::hint::black_box;
use std::marker::PhantomData;
use std::process::Command;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use tool_core::provider::Provider;
use tool_core::review::{diff, lint};
use tool_core::{Context, Registry, codes};

use crate::libraries::{Floor, Library, ToolCore};
use crate::measure::{Bench, RUNTIME, Runner, runtime};
use crate::process::{output, sibling};
use crate::table::{Table, time, times};
use crate::workloads::catalog::{self, registry, varied};
use crate::workloads::{Declared, shop};

pub fn run(bench: &Bench) -> Result<()> {
    tools(bench);
    threads(bench);
    faults(bench);
    memory(bench)
}

fn memory(bench: &Bench) -> Result<()> {
    // Nothing there is timed, so there is nothing to profile.
    if bench.repeat.is_some() {
        return Ok(());
    }
    let mut command = Command::new(sibling("memory")?);
    command.args(bench.quick.then_some("--quick"));
    command.args(bench.filter.iter().map(|filter| format!("--filter={filter}")));
    let tables = output(&mut command)?;
    bench.matched.set(bench.matched.get() || !tables.is_empty());
    print!("{tables}");
    Ok(())
}

const COUNTS: [usize; 4] = [10, 100, 1000, 10_000];
const QUERY: &str = "find the urgent invoices of a customer";

/// One row of a table whose columns are growing sizes. The last cells compare the largest with two others.
fn sweep<'a>(bench: &Bench, table: &mut Table, row: &str, runner: impl Fn(usize) -> Runner<'a>) {
    if !bench.wants(row) {
        return;
    }
    let Some(race) = bench.race(row, (0..4).map(runner).collect()) else { return };
    let growth = [0, 2].map(|base| times(race.ratio(&race.names[3], &race.names[base])));
    table.row(row, race.names.iter().map(|size| time(race.seconds(size))).chain(growth));
}

fn tools(bench: &Bench) {
    let note = "Time for one call or query where the row says so, and otherwise for each tool. Growth of 1 is \
        flat in the first case and linear in the second.";
    let header = ["Work", "10", "100", "1,000", "10,000", "Growth from 10", "From 1,000"];
    let mut table = Table::new("Number of tools", note, &header);
    let mut row = |name: &str, runner: &dyn Fn(String, usize) -> Runner<'static>| {
        sweep(bench, &mut table, name, |at| runner(COUNTS[at].to_string(), COUNTS[at]));
    };
    let catalogs = LazyCell::new(|| COUNTS.map(|count| registry(varied(count, 100))));
    let of = |count: usize| catalogs[count.ilog10() as usize - 1].clone();

    row("dispatch, one call", &|name, count| {
        let registry = registry(varied(count - 1, 100).chain([shop::Search::tool()]));
        let (arguments, context) = (shop::search().to_string(), Context::new());
        Runner::new(name, async move || {
            assert!(registry.call("search_products", &arguments, &context).await.is_ok());
        })
    });
    row("build, macro tools", &|name, count| {
        Runner::new(name, async move || registry(catalog::shop(count))).per(count)
    });
    row("build, run-time tools", &|name, count| {
        Runner::new(name, async move || registry(varied(count, 100))).per(count)
    });
    row("first export", &|name, count| first_use(name, count, export));
    row("later export", &|name, count| {
        let registry = of(count);
        assert_eq!(export(&registry).len(), count);
        Runner::new(name, async move || export(&registry)).per(count)
    });
    row("first search", &|name, count| first_use(name, count, |registry| registry.search(QUERY, 5).len()));
    row("later search, one query", &|name, count| {
        let registry = of(count);
        assert!(registry.search(QUERY, 5)[0].name().contains("find"));
        Runner::new(name, async move || registry.search(QUERY, 5).len())
    });
    row("diff, every tool changed", &|name, count| {
        let (old, new) = (of(count).definitions(), registry(varied(count, 50)).definitions());
        Runner::new(name, async move || assert!(diff(&old, &new).changes.len() >= count)).per(count)
    });
    row("lint", &|name, count| {
        let definitions = of(count).definitions();
        Runner::new(name, async move || lint(&definitions)).per(count)
    });
}

fn export(registry: &Registry) -> Vec<Value> {
    registry.view(&Context::new()).export_strict(Provider::OpenAiChat).tools()
}

/// Times `work` on a new registry each time, since a registry remembers what it has worked out.
fn first_use<T: 'static>(name: String, count: usize, work: fn(&Registry) -> T) -> Runner<'static> {
    let once = move |_| {
        let registry = registry(varied(count, 100));
        let start = Instant::now();
        black_box(work(&registry));
        start.elapsed()
    };
    Runner::self_timed(name, move |runs| (0..runs).map(once).sum()).per(count)
}

fn threads(bench: &Bench) {
    let note = "Calls a second on two threads, as a multiple of one thread's. They share a registry and a context. \
        The floor shares nothing, so it shows what the machine allows.";
    let mut table = Table::new("Two threads", note, &["Call", "Floor", "tool-core"]);
    two_threads::<shop::Search>(bench, &mut table, "two threads, 100 B", &shop::search(), 20_000);
    two_threads::<shop::Order>(bench, &mut table, "two threads, 2 KB", &shop::order(shop::MEDIUM), 2000);
}

/// `calls` keeps each sample long enough for the scheduler to give each thread a core.
fn two_threads<W: Declared>(bench: &Bench, table: &mut Table, row: &str, arguments: &Value, calls: u64) {
    if !bench.wants(row) {
        return;
    }
    let (floor, ours, text) = (Floor::<W>(PhantomData), ToolCore::new(W::tool()), &arguments.to_string());
    assert_eq!(
        ToolCore::result(RUNTIME.block_on(ours.call(text))),
        Floor::<W>::result(RUNTIME.block_on(floor.call(text)))
    );
    let runners = [
        Runner::self_timed("floor-alone", |calls| on_threads(1, &floor, text, calls)),
        Runner::self_timed("floor", |calls| on_threads(2, &floor, text, calls)).per(2),
        Runner::self_timed("tool-core-alone", |calls| on_threads(1, &ours, text, calls)),
        Runner::self_timed("tool-core", |calls| on_threads(2, &ours, text, calls)).per(2),
    ];
    if let Some(race) = bench.race(row, runners.map(|runner| runner.at_least(calls)).into()) {
        table.row(row, ["floor", "tool-core"].map(|name| times(race.ratio(&format!("{name}-alone"), name))));
    }
}

fn on_threads(threads: usize, library: &(impl Library + Sync), text: &str, calls: u64) -> Duration {
    let ready = Barrier::new(threads);
    let work = || {
        runtime().block_on(async {
            ready.wait();
            let start = Instant::now();
            for _ in 0..calls {
                black_box(library.call(black_box(text)).await);
            }
            (start, Instant::now())
        })
    };
    let (starts, ends): (Vec<_>, Vec<_>) = std::thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        running.into_iter().map(|thread| thread.join().unwrap()).unzip()
    });
    ends.into_iter().max().unwrap() - starts.into_iter().min().unwrap()
}

fn faults(bench: &Bench) {
    const SIZES: [usize; 4] = [4 << 10, 64 << 10, 512 << 10, 4 << 20];
    let note = "Time for each byte of arguments, with the fault in every item. Growth of 1 is linear.";
    let header = ["Call", "4 KiB", "64 KiB", "512 KiB", "4 MiB", "Growth from 4 KiB", "From 512 KiB"];
    let mut table = Table::new("Repaired and refused calls", note, &header);
    let rows = [
        ("valid, for comparison", "quantity", json!(2), None),
        ("repaired: quoted number", "quantity", json!("2"), None),
        ("refused: out of range", "quantity", json!(250), Some(codes::VALIDATION_ERROR)),
        ("refused: wrong type", "price", json!("cheap"), Some(codes::VALIDATION_ERROR)),
        ("refused: misspelt key", "quantty", json!(2), Some(codes::VALIDATION_ERROR)),
    ];
    for (row, key, value, code) in rows {
        sweep(bench, &mut table, row, |at| {
            let mut line = shop::line(0);
            line[key] = value.clone();
            let lines = vec![line.to_string(); (SIZES[at] - 64) / (line.to_string().len() + 1)];
            let text = format!(r#"{{"customer":"ann","lines":[{}]}}"#, lines.join(","));
            let (registry, context) = (registry([shop::Order::tool().max_output(8 << 20)]), Context::new());
            let size = text.len();
            let call = async move || registry.call("quote_order", &text, &context).await;
            let outcome = RUNTIME.block_on(call());
            assert_eq!(outcome.code(), code);
            assert!(code.is_some() || outcome.repairs().is_empty() != row.starts_with("repaired"));
            Runner::new(header[at + 1], call).per(size)
        });
    }
}
