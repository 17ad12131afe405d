//! Compile times of generated crates, which stay in `generated/` under the target directory.

mod source;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::libraries::{parse, unwrap_envelope};
use crate::measure::{Bench, Times, order};
use crate::process::{ROOT, cargo, output, target_dir};
use crate::table::{Table, bytes, time};
use source::{CALL, Subject};

const ALL: [Subject; 4] = [Subject::ToolCore, Subject::Rmcp, Subject::LlmTool, Subject::Rig];

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    Debug,
    Release,
}

pub fn rebuild(bench: &Bench, profile: Profile) -> Result<()> {
    let (row, rounds) = match profile {
        Profile::Debug => ("debug rebuild, 200 tools", 5),
        Profile::Release => ("release rebuild, 200 tools", 3),
    };
    if !bench.wants(row) {
        return Ok(());
    }
    let target = target_dir()?.join("generated/target");
    let crates = ALL.into_iter().map(|subject| Crate::generate(subject, 200, profile));
    let crates = crates.collect::<Result<Vec<_>>>()?;
    for generated in &crates {
        eprintln!("Building {} and its dependencies.", generated.directory.display());
        output(&mut generated.build(&target))?;
    }
    let programs: Vec<_> = crates.iter().map(|generated| generated.program(&target)).collect();
    check(&crates, &programs)?;
    let sizes = programs.iter().map(|program| Ok(bytes(fs::metadata(program)?.len() as usize)));
    let sizes = sizes.collect::<Result<Vec<_>>>()?;

    let note = "The library crate alone, with `CARGO_INCREMENTAL=0`. Each tool has four arguments. The macros of \
        llm-tool and rig take no constraints.";
    let mut table = table("Rebuild", note, &ALL);
    race(bench, &mut table, row, &crates, rounds, |generated| {
        let source = fs::File::options().append(true).open(generated.directory.join("src/lib.rs"))?;
        source.set_modified(std::time::SystemTime::now())?;
        let mut command = generated.build(&target);
        command.arg("--lib");
        Ok(command)
    })?;
    if profile == Profile::Release {
        table.row("stripped binary", sizes.into_iter().chain(["-".into()]));
    }
    Ok(())
}

pub fn cold(bench: &Bench) -> Result<()> {
    let note =
        "A debug build of a program and all its dependencies, with default features. Nothing is downloaded.";
    let mut table = table("Cold build", note, &ALL[..2]);
    for (row, count) in [("cold build, 1 tool", 1), ("cold build, 200 tools", 200)] {
        if !bench.wants(row) {
            continue;
        }
        let crates = ALL[..2].iter().map(|subject| Crate::generate(*subject, count, Profile::Debug));
        let crates = crates.collect::<Result<Vec<_>>>()?;
        let cold = target_dir()?.join("generated/cold");
        let target = |generated: &Crate| cold.join(&generated.package);
        race(bench, &mut table, row, &crates, 3, |generated| {
            if target(generated).exists() {
                fs::remove_dir_all(target(generated))?;
            }
            Ok(generated.build(&target(generated)))
        })?;
        let programs: Vec<_> = crates.iter().map(|generated| generated.program(&target(generated))).collect();
        check(&crates, &programs)?;
        fs::remove_dir_all(cold)?;
    }
    Ok(())
}

struct Crate {
    subject: Subject,
    profile: Profile,
    package: String,
    directory: PathBuf,
}

impl Crate {
    fn generate(subject: Subject, count: usize, profile: Profile) -> Result<Self> {
        let package = format!("{}_{count}", subject.name().replace('-', "_"));
        let directory = target_dir()?.join("generated").join(&package);
        fs::create_dir_all(directory.join("src"))?;
        fs::write(directory.join("Cargo.toml"), subject.manifest(&package))?;
        fs::write(directory.join("src/lib.rs"), subject.library(count))?;
        fs::write(directory.join("src/main.rs"), subject.program(&package))?;
        // Cargo keeps the versions that it finds there, so these builds are pinned too.
        fs::copy(Path::new(ROOT).join("Cargo.lock"), directory.join("Cargo.lock"))?;
        output(cargo().current_dir(&directory).arg("fetch"))?;
        Ok(Self { subject, profile, package, directory })
    }

    fn build(&self, target: &Path) -> Command {
        let mut command = cargo();
        command.current_dir(&self.directory).args(["build", "--offline", "--target-dir"]).arg(target);
        command.args((self.profile == Profile::Release).then_some("--release"));
        // An empty wrapper switches off any compiler cache.
        command.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "");
        command
    }

    fn program(&self, target: &Path) -> PathBuf {
        target.join(if self.profile == Profile::Release { "release" } else { "debug" }).join(&self.package)
    }
}

/// Makes one call on each program. The first is tool-core's.
fn check(crates: &[Crate], programs: &[PathBuf]) -> Result<()> {
    let call = |program| output(Command::new(program).args(CALL)).map(|result| parse(&result));
    let ours = unwrap_envelope(call(&programs[0])?);
    for (generated, program) in crates.iter().zip(programs).skip(1) {
        let result = call(program)?;
        ensure!(result == ours, "{} gave {result}, not {ours}", generated.package);
    }
    Ok(())
}

fn table(title: &str, note: &str, subjects: &[Subject]) -> Table {
    let names = subjects.iter().map(|subject| subject.name());
    Table::new(title, note, &["Build"].into_iter().chain(names).chain(["Speed-up"]).collect::<Vec<_>>())
}

/// Times the command that `prepare` gives for each crate, and adds rows for wall time and CPU time.
fn race(
    bench: &Bench,
    table: &mut Table,
    row: &str,
    crates: &[Crate],
    rounds: usize,
    prepare: impl Fn(&Crate) -> Result<Command>,
) -> Result<()> {
    let names: Vec<_> = crates.iter().map(|generated| generated.subject.name().to_owned()).collect();
    let rounds = vec![vec![0.0; crates.len()]; if bench.quick { 1 } else { rounds }];
    let [mut wall, mut cpu] = [(); 2].map(|()| Times { names: names.clone(), rounds: rounds.clone() });
    for round in 0..rounds.len() {
        for at in order(round, crates.len()) {
            let mut command = prepare(&crates[at])?;
            let (start, used) = (Instant::now(), children_cpu()?);
            output(&mut command)?;
            wall.rounds[round][at] = start.elapsed().as_secs_f64();
            cpu.rounds[round][at] = children_cpu()? - used;
        }
    }
    for (clock, race) in [("wall", wall), ("CPU", cpu)] {
        let seconds = names.iter().map(|name| time(race.seconds(name)));
        table.row(&format!("{row}, {clock}"), seconds.chain([race.lead(&names[1..])]));
    }
    Ok(())
}

fn children_cpu() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
