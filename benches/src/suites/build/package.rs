//! A generated package, and what it costs to build.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::process::{ROOT, cargo, output, target_dir};

pub struct Package {
    pub name: String,
    pub directory: PathBuf,
}

impl Package {
    /// Writes the package, whose `sources` are file names with their text, and downloads its `dependencies`.
    pub fn generate(name: String, dependencies: &str, sources: &[(&str, &str)]) -> Result<Self> {
        let directory = target_dir()?.join("generated").join(&name);
        fs::create_dir_all(directory.join("src"))?;
        let manifest = format!(
            "[workspace]\n\n[package]\nname = \"{name}\"\nedition = \"2024\"\nrust-version = \"1.95\"\n\n\
            [dependencies]\n{dependencies}\n\n[profile.release]\nstrip = true\n"
        );
        fs::write(directory.join("Cargo.toml"), manifest)?;
        for (file, text) in sources {
            fs::write(directory.join("src").join(file), text)?;
        }
        // Cargo keeps the versions that it finds there, so these builds are pinned too.
        fs::copy(Path::new(ROOT).join("Cargo.lock"), directory.join("Cargo.lock"))?;
        output(cargo().current_dir(&directory).arg("fetch"))?;
        Ok(Self { name, directory })
    }

    pub fn build(&self, target: &Path) -> Command {
        let mut command = cargo();
        command.current_dir(&self.directory).args(["build", "--offline", "--target-dir"]).arg(target);
        // An empty wrapper switches off any compiler cache.
        command.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "");
        command
    }
}

/// In seconds.
pub struct Cost {
    pub wall: f64,
    pub cpu: f64,
}

impl Cost {
    pub fn of(command: &mut Command) -> Result<Self> {
        let (start, used) = (Instant::now(), children_cpu()?);
        output(command)?;
        Ok(Self { wall: start.elapsed().as_secs_f64(), cpu: children_cpu()? - used })
    }
}

fn children_cpu() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
