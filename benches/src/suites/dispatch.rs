//! One call on every library, against bare serde.

use std::marker::PhantomData;

use serde_json::Value;
use tool_core::Tool;

use crate::libraries::{
    Entrant, Floor, Input, LlmTool, PEERS, Rig, Rmcp, Style, ToolCore, Turbomcp, enter, without_json,
};
use crate::measure::{Bench, Runner};
use crate::table::{Table, bytes, time, times};
use crate::workloads::checks::Check;
use crate::workloads::{Declared, Workload, shop};

const NO_JSON: &str = "no-json";
const CHECK: &str = "check";

pub fn run(bench: &Bench) {
    let mut field = Field::new(bench, "Dispatch");
    field.row::<shop::Search>("100 B, 3 items out", shop::search());
    field.row::<shop::Order>("2 KB", shop::order(shop::MEDIUM));
    field.row::<shop::Order>("90 KB", shop::order(shop::LARGE));
}

/// A table with a column for each library.
pub struct Field<'a> {
    pub bench: &'a Bench,
    table: Table,
}

impl<'a> Field<'a> {
    pub fn new(bench: &'a Bench, title: &str) -> Self {
        let note = "Multiples of the floor, which is bare serde_json. Only tool-core checks constraints. A peer's \
            first figure is tuned: the tool serialises its own result, and llm-tool's output scan is off. Its \
            second is typed: the tool returns a Rust type, with default settings. \"No JSON\" clones the arguments \
            and runs the tool. \"Check\" is, by itself, a check that the peers skip.";
        let header = [
            &["Call", "In", "Floor", "No JSON", "Check", "tool-core"][..],
            &PEERS,
            &["Speed-up", "Over typed"],
        ];
        Self { bench, table: Table::new(title, note, &header.concat()) }
    }

    pub fn row<W: Declared>(&mut self, row: &str, arguments: Value) {
        self.row_with::<W>(row, Input::Text(arguments.to_string()), W::tool);
    }

    /// For another form of input, or where tool-core runs `ours` in place of the workload's own tool.
    pub fn row_with<W: Declared>(&mut self, row: &str, input: Input, ours: fn() -> Tool) {
        self.full_row::<W>(row, input, ours, None);
    }

    /// For arguments that tool-core alone puts to `check`.
    pub fn checked_row<W: Declared>(&mut self, row: &str, arguments: Value, check: Check) {
        assert!(check(), "`{row}` fails its check");
        self.full_row::<W>(row, Input::Text(arguments.to_string()), W::tool, Some(check));
    }

    fn full_row<W: Declared>(&mut self, row: &str, input: Input, ours: fn() -> Tool, check: Option<Check>) {
        if !self.bench.wants(row) {
            return;
        }
        let mut entrants = vec![
            enter("floor", Floor::<W>(PhantomData), &input),
            enter("tool-core", ToolCore::new(ours()), &input),
        ];
        for style in [Style::Tuned, Style::Typed] {
            entrants.extend([
                enter(style.label("rmcp"), Rmcp::new::<W>(style), &input),
                enter(style.label("rig"), Rig::new::<W>(style), &input),
                enter(style.label("llm-tool"), LlmTool::new::<W>(style), &input),
                enter(style.label("turbomcp"), Turbomcp::new(W::default(), style), &input),
            ]);
        }
        self.race::<W>(row, &input, entrants, check);
    }

    /// The first entrant is the floor.
    pub fn race<W: Workload>(
        &mut self,
        row: &str,
        input: &Input,
        entrants: Vec<Entrant>,
        check: Option<Check>,
    ) {
        for Entrant { name, result, .. } in &entrants {
            let floor = &entrants[0].result;
            assert!(
                result == floor,
                "`{row}`: {name} gave {:.300}, not {:.300}",
                result.to_string(),
                floor.to_string()
            );
        }
        let mut runners: Vec<_> = entrants.into_iter().map(|entrant| entrant.runner).collect();
        runners.push(without_json::<W>(NO_JSON, input));
        runners.extend(check.map(|check| Runner::new(CHECK, async move || check())));
        let Some(race) = self.bench.race(row, runners) else { return };
        let typed = PEERS.map(|peer| Style::Typed.label(peer));
        let mut cells = vec![bytes(input.to_text().len()), time(race.seconds("floor"))];
        cells.extend([NO_JSON, CHECK, "tool-core"].map(|name| match race.has(name) {
            true => times(race.ratio(name, "floor")),
            false => "-".into(),
        }));
        cells.extend(PEERS.iter().zip(&typed).map(|(tuned, typed)| match race.has(tuned) {
            true => format!("{:.2} / {:.2}", race.ratio(tuned, "floor"), race.ratio(typed, "floor")),
            false => "-".into(),
        }));
        cells.push(race.lead(PEERS.into_iter().chain(typed.iter().map(String::as_str))));
        cells.push(race.lead(&typed).replace("-typed", ""));
        self.table.row(row, cells);
    }
}
