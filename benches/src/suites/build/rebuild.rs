//! The debug rebuild of a crate with 200 tools.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::package::{Cost, Package};
use super::source::{CALL, Subject};
use crate::libraries::{parse, unwrap_envelope};
use crate::measure::{Bench, Times, order};
use crate::process::{output, target_dir};
use crate::table::{Table, time};

const ALL: [Subject; 4] = [Subject::ToolCore, Subject::Rmcp, Subject::LlmTool, Subject::Rig];
const TOOLS: usize = 200;

pub fn run(bench: &Bench) -> Result<()> {
    let row = "debug rebuild, 200 tools";
    if !bench.wants(row) {
        return Ok(());
    }
    let target = target_dir()?.join("generated/target");
    let packages = ALL.into_iter().map(generate).collect::<Result<Vec<_>>>()?;
    for package in &packages {
        eprintln!("Building {} and its dependencies.", package.directory.display());
        output(&mut package.build(&target))?;
    }
    check(&packages, &target)?;

    let names = ALL.map(|subject| subject.name().to_owned());
    let rounds = vec![vec![0.0; ALL.len()]; if bench.quick { 1 } else { 5 }];
    let [mut wall, mut cpu] = [(); 2].map(|()| Times { names: names.to_vec(), rounds: rounds.clone() });
    for round in 0..rounds.len() {
        for at in order(round, ALL.len()) {
            let source = File::options().append(true).open(packages[at].directory.join("src/lib.rs"))?;
            source.set_modified(SystemTime::now())?;
            let cost = Cost::of(packages[at].build(&target).arg("--lib"))?;
            (wall.rounds[round][at], cpu.rounds[round][at]) = (cost.wall, cost.cpu);
        }
    }

    let note = "The library crate alone, with `CARGO_INCREMENTAL=0`. Each tool has four arguments. The macros of \
        llm-tool and rig take no constraints.";
    let header: Vec<_> = ["Build"].into_iter().chain(ALL.map(Subject::name)).chain(["Speed-up"]).collect();
    let mut table = Table::new("Rebuild", note, &header);
    for (clock, race) in [("wall", wall), ("CPU", cpu)] {
        let seconds = names.iter().map(|name| time(race.seconds(name)));
        table.row(&format!("{row}, {clock}"), seconds.chain([race.lead(&names[1..])]));
    }
    Ok(())
}

fn generate(subject: Subject) -> Result<Package> {
    let name = format!("{}_{TOOLS}", subject.name().replace('-', "_"));
    let (library, program) = (subject.library(TOOLS), subject.program(&name));
    Package::generate(name, &subject.dependencies(), &[("lib.rs", &library), ("main.rs", &program)])
}

/// Makes one call on each program. The first is tool-core's.
fn check(packages: &[Package], target: &Path) -> Result<()> {
    let call = |package: &Package| {
        output(Command::new(target.join("debug").join(&package.name)).args(CALL)).map(|result| parse(&result))
    };
    let ours = unwrap_envelope(call(&packages[0])?);
    for package in &packages[1..] {
        let result = call(package)?;
        ensure!(result == ours, "{} gave {result}, not {ours}", package.name);
    }
    Ok(())
}
