//! The dispatch comparison again, for arguments and tools of many shapes.

use std::marker::PhantomData;

use serde_json::{Value, json};
use tool_core::json::items;
use tool_core::tools;

use super::dispatch::Field;
use crate::libraries::{Floor, Input, LlmTool, Rig, Rmcp, Style, ToolCore, enter};
use crate::measure::Bench;
use crate::workloads::options::{Nested, Optional, count_flattened, nested_nulls, nulls};
use crate::workloads::shapes::*;
use crate::workloads::shop::{MEDIUM, Order, Search, order, search};
use crate::workloads::{Declared, checks, only};

pub fn run(bench: &Bench) {
    let mut field = Field::new(bench, "Shapes");
    let small = || Input::Text(search().to_string());
    let flattened = || only(tools![count_flattened]);

    field.row::<Text>("long string with escapes", escapes());
    field.row::<Text>("non-ASCII text", non_ascii());
    field.row_with::<Text>("non-ASCII text, escaped", Input::Text(ascii_only(&non_ascii())), Text::tool);
    field.row::<Tree>("deep nesting", tree());
    field.row::<Tagged>("tagged enums, tag first", steps(Tag::First));
    field.row::<Tagged>("tagged enums, tag last", steps(Tag::Last));
    field.row::<Untagged>("untagged enums", steps(Tag::None));
    field.checked_row::<Stock>("map", map(), checks::distinct(&map()["levels"]));
    field.checked_row::<Labels>("set", set(), checks::distinct(&set()["labels"]));
    let part = &properties::<Parts>()["parts"]["items"]["properties"];
    field.checked_row::<Parts>("patterns", patterns(), checks::fields(part, items(&patterns()["parts"])));
    field.checked_row::<Contact>(
        "formats",
        formats(),
        checks::fields(&properties::<Contact>(), &[formats()]),
    );
    field.row::<Floats>("floats", floats());
    field.row::<Integers>("integers", integers());
    field.row::<Optional>("options sent as null", nulls());
    field.row::<Nested>("options sent as null, in a list", nested_nulls());
    field.row_with::<Order>("pretty-printed", Input::Text(format!("{:#}", order(MEDIUM))), Order::tool);
    field.row::<Document>("`Value` parameter", json!({"document": order(MEDIUM)}));
    // The peers take the same fields unflattened, since serde's own `flatten` would slow them.
    field.row_with::<Search>("flattened struct", small(), || only(tools![search_flattened]));
    field.row_with::<Optional>("flattened struct with nulls", Input::Text(nulls().to_string()), flattened);
    field.row::<Yielding>("yields once", search());
    // The peers run a plain fn inline, unless the tool calls `spawn_blocking` itself.
    field.row_with::<Search>("plain fn, inline", small(), || only(tools![search_inline]));
    field.row_with::<Blocking>("plain fn, on the blocking pool", small(), || only(tools![search_plainly]));
    dynamic::<Search>(&mut field, "run-time tool, 100 B", search());
    dynamic::<Order>(&mut field, "run-time tool, 2 KB", order(MEDIUM));
    field.row_with::<Search>("arrives as a `Value`, 100 B", Input::Value(search()), Search::tool);
    field.row_with::<Order>("arrives as a `Value`, 2 KB", Input::Value(order(MEDIUM)), Order::tool);
    field.row_with::<Optional>(
        "arrives as a `Value`, flattened with nulls",
        Input::Value(nulls()),
        flattened,
    );
}

fn properties<W: Declared>() -> Value {
    W::tool().definition().parameters()["properties"].clone()
}

/// turbomcp is left out: its run-time form is a hand-written `call_tool`, in which none of its code runs.
fn dynamic<W: Declared>(field: &mut Field, row: &str, arguments: Value) {
    if !field.bench.wants(row) {
        return;
    }
    let input = Input::Text(arguments.to_string());
    let mut entrants = vec![
        enter("floor", Floor::<Echo>(PhantomData), &input),
        enter("tool-core", ToolCore::new(Echo::like::<W>()), &input),
    ];
    for style in [Style::Tuned, Style::Typed] {
        entrants.extend([
            enter(style.label("rmcp"), Rmcp::dynamic::<Echo>(style), &input),
            enter(style.label("rig"), Rig::dynamic::<Echo>(style), &input),
            enter(style.label("llm-tool"), LlmTool::new::<Echo>(style), &input),
        ]);
    }
    field.race::<Echo>(row, &input, entrants, None);
}
