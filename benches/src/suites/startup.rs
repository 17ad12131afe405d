//! The command line, from the start of its process to the end.

use std::process::Command;

use anyhow::Result;

use crate::measure::{Bench, Runner};
use crate::process::{output, sibling};
use crate::table::{Table, time};
use crate::workloads::shop;

pub fn run(bench: &Bench) -> Result<()> {
    let note = "A whole process. The floor is the same binary, leaving `main` at once.";
    let mut table = Table::new("Command line", note, &["Command", "Floor", "2 tools", "200 tools"]);
    let arguments = shop::search().to_string();
    for command in [&["list"][..], &["call", "search_products", &arguments], &["search", "find products"]] {
        let row = &format!("command line, {}", command[0]);
        if !bench.wants(row) {
            continue;
        }
        let program = sibling("shop")?;
        let run = |tools: &str| output(Command::new(&program).args(command).env("BENCH_TOOLS", tools));
        assert!(run("2")?.contains("products") && run("200")?.contains("products"));
        let runners = ["0", "2", "200"].map(|tools| Runner::new(tools, async move || run(tools).unwrap()));
        if let Some(race) = bench.race(row, runners.into()) {
            table.row(row, race.names.iter().map(|tools| time(race.seconds(tools))));
        }
    }
    Ok(())
}
