//! The other programs that a suite runs.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::{Child, Command};

use anyhow::{Context, Result, bail, ensure};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A child that is ended when this is dropped, also by a panic.
pub struct Running(pub Child);

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| format!("cannot start {command:?}"))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Reads a server's log up to `marker`, and gives the rest of that line. The log is then drained.
pub fn await_line(log: impl Read + Send + 'static, marker: &str) -> Result<String> {
    let (mut lines, mut seen) = (BufReader::new(log).lines(), String::new());
    while let Some(line) = lines.next().transpose()? {
        if let Some((_, rest)) = line.split_once(marker) {
            std::thread::spawn(move || lines.map_while(Result::ok).for_each(drop));
            return Ok(rest.to_owned());
        }
        seen += &(line + "\n");
    }
    bail!("a server ended before it was ready:\n{seen}")
}

/// Runs `command` to its end, and gives what it printed.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub fn target_dir() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.ancestors().nth(2).context("this program is in no target directory")?.into())
}

/// Another binary of this package. `cargo run` builds only the one it runs, so this one could be stale.
pub fn sibling(name: &str) -> Result<PathBuf> {
    let build = ["build", "--release", "--quiet", "--bin", name, "--target-dir"];
    output(cargo().current_dir(ROOT).args(build).arg(target_dir()?))?;
    Ok(target_dir()?.join("release").join(name))
}

/// Runs a server on one thread, or with `BENCH_RUNTIME=threads` on the runtime that `#[tokio::main]` makes.
pub fn run_server<T>(server: impl Future<Output = T>) -> T {
    if std::env::var("BENCH_RUNTIME").as_deref() == Ok("threads") {
        tokio::runtime::Runtime::new().expect("a runtime starts").block_on(server)
    } else {
        crate::measure::RUNTIME.block_on(server)
    }
}
