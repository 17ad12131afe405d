//! Reads definitions from snapshots, `list` output and anyone's MCP tools.

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::Definition;
use crate::json;
use crate::json::text::{code, printable};

/// The `expression` in the header of a tool's snapshot.
pub(super) const SNAPSHOT_LABEL: &str = "tool definition";
/// What a removed tool's snapshot becomes, so that the removal can be reviewed like any other change.
pub(super) const REMOVED: &str = "removed";

/// A file that holds no readable tools.
#[derive(Debug)]
pub struct LoadError {
    path: PathBuf,
    cause: String,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cannot read tools from {}: {}",
            printable(&self.path.to_string_lossy()),
            printable(&self.cause)
        )
    }
}

impl std::error::Error for LoadError {}

fn failure(path: &Path, cause: impl fmt::Display) -> LoadError {
    LoadError { path: path.to_owned(), cause: cause.to_string() }
}

/// Reads the tools in a file, or in the `.snap` and `.json` files of a folder and its subfolders.
///
/// A file holds a snapshot, the JSON of `list` in any format, or an MCP tool, tool array or `tools/list`
/// result. A tool whose schema is invalid is still read, so that the diff and the lint can report it.
///
/// ```
/// let path = std::env::temp_dir().join("tool-core-load-example.json");
/// std::fs::write(&path, r#"{"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]}"#)?;
/// assert_eq!(tool_core::review::load(&path)?[0].name(), "ping");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load(path: impl AsRef<Path>) -> Result<Vec<Definition>, LoadError> {
    let path = path.as_ref();
    let mut tools = Vec::new();
    for file in files(path)? {
        tools.extend(read(&file).map_err(|cause| failure(&file, cause))?);
    }
    if tools.is_empty() && (path.is_dir() || is_snapshot(path)) {
        return Err(failure(path, "it holds no tool snapshots or JSON files"));
    }
    let mut names = HashSet::new();
    match tools.iter().find(|tool| !names.insert(tool.name())) {
        Some(twice) => Err(failure(path, format!("it holds two tools named {}", code(twice.name())))),
        None => Ok(tools),
    }
}

pub(super) fn is_snapshot(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "snap")
}

/// `path`, or the tool files under it in a fixed order.
pub(super) fn files(path: &Path) -> Result<Vec<PathBuf>, LoadError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in path.read_dir().map_err(|error| failure(path, error))? {
        let entry = entry.map_err(|error| failure(path, error))?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        // Links to folders are not followed, since they can loop.
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(files(&path)?);
        } else if is_snapshot(&path) || path.extension().is_some_and(|kind| kind == "json") {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

pub(super) fn read(file: &Path) -> Result<Vec<Definition>, String> {
    let text = std::fs::read_to_string(file).map_err(|error| error.to_string())?;
    let mut body = text.trim_start_matches('\u{feff}').trim();
    if let Some(snapshot) = body.strip_prefix("---") {
        let (header, rest) = snapshot.split_once("\n---").ok_or("the snapshot is cut off in its header")?;
        body = rest.trim();
        if !header.contains(SNAPSHOT_LABEL) || body == REMOVED {
            return Ok(Vec::new());
        }
    }
    if body.is_empty() {
        return Err("it is empty".to_owned());
    }
    let document: Value = serde_json::from_str(body)
        .map_err(|error| format!("it is {}: {error}", if error.is_eof() { "cut off" } else { "not JSON" }))?;
    let entries = entries(&document);
    if !entries.is_empty() && entries.iter().all(|entry| parameters(entry).is_none()) {
        return Err("it is JSON, but not a tool, an array of tools or a `tools/list` result".to_owned());
    }
    let numbered = entries.into_iter().zip(1..);
    numbered
        .map(|(entry, number)| definition(entry).map_err(|cause| format!("tool {number}: {cause}")))
        .collect()
}

/// The tools inside whatever a protocol or provider wraps them in.
fn entries(document: &Value) -> Vec<&Value> {
    let wrappers = ["result", "tools", "functionDeclarations", "function", "toolSpec"];
    match document {
        Value::Array(list) => list.iter().flat_map(entries).collect(),
        _ if document.get("name").is_some() && parameters(document).is_some() => vec![document],
        _ => wrappers.iter().find_map(|wrapper| document.get(wrapper)).map_or(vec![document], entries),
    }
}

fn parameters(entry: &Value) -> Option<&Value> {
    let fields =
        ["/inputSchema/json", "/inputSchema", "/parameters", "/input_schema", "/parametersJsonSchema"];
    fields.iter().find_map(|field| entry.pointer(field))
}

fn definition(entry: &Value) -> Result<Definition, String> {
    if entry["name"].as_str().is_none_or(str::is_empty) {
        return Err("it has no name".to_owned());
    }
    if entry.get("parameters").is_some() {
        let mut entry = entry.clone();
        if entry["description"].is_null() {
            json::take(&mut entry, "description");
        }
        return Definition::deserialize(entry).map_err(|error| error.to_string());
    }
    Ok(Definition {
        parameters: parameters(entry).cloned().unwrap_or_default(),
        ..Definition::from_mcp(entry)
    })
}
