//! Which folder a set of snapshots lives in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{CallSite, SnapshotError, files};
use crate::Definition;
use crate::review::stale::SET_SEPARATOR;

/// A set belongs to the running test, also where the macro is in a function that several tests call.
pub(super) fn folder(
    site: &CallSite<'_>,
    set: Option<&str>,
    tools: &BTreeMap<String, Definition>,
) -> Result<PathBuf, SnapshotError> {
    let function = site.closure.replace("::{{closure}}", "");
    let test = running_test(&function).unwrap_or_else(|| function.clone());
    let named = |path: &str| {
        // The path of a method holds `<` and `>`, which Windows refuses in a file name.
        let name = path.replace("::", "__").replace(|c| cfg!(windows) && "<>*".contains(c), "_");
        Path::new(site.package).join("tests/snapshots").join(name)
    };
    if let Some(set) = set {
        if !pattern!(r"^[\w-]+$").is_match(set) {
            return Err(SnapshotError::SetName(set.to_owned()));
        }
        return Ok(named(&format!("{test}{SET_SEPARATOR}{set}")));
    }

    // Baselines may also be in a folder that is named after the function, which does not say whose they are.
    let (own, shared) = (named(&test), named(&function));
    if own == shared || !files::baselines(&own)?.is_empty() {
        return Ok(own);
    }
    let mut held = files::baselines(&shared)?;
    held.retain(|_, baseline| !matches!(baseline, files::Baseline::Removed));
    if !held.keys().any(|stem| tools.contains_key(stem)) {
        Ok(own)
    } else if held.keys().eq(tools.keys()) {
        Ok(shared)
    } else {
        Err(SnapshotError::UnknownOwner { shared, own })
    }
}

/// The test harness names each test's thread after it, without the crate.
fn running_test(function: &str) -> Option<String> {
    let thread = std::thread::current();
    let is_test = |name: &&str| *name != "main" && pattern!(r"^[\w#]+(?:::[\w#]+)*$").is_match(name);
    let test = thread.name().filter(is_test)?.replace("r#", "");
    let (krate, _) = function.trim_start_matches('<').split_once("::")?;
    let test = format!("{krate}::{test}");
    (test != function.replace("r#", "")).then_some(test)
}
