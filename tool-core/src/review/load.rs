//! Reads definitions from snapshots, `list` output and anyone's MCP tools.

use std::collections::HashSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::string::FromUtf8Error;
use std::{fmt, io};

use serde::Deserialize;
use serde_json::Value;

use super::sets::{self, Merged, Stored, Warning};
use crate::Definition;
use crate::json;
use crate::json::text::{code, printable};

/// The `expression` in the header of a tool's snapshot.
pub(super) const SNAPSHOT_LABEL: &str = "tool definition";
/// What a removed tool's snapshot becomes, so that the removal can be reviewed like any other change.
pub(super) const REMOVED: &str = "removed";

/// A file that holds no readable tools. Its [`source`](Error::source) is the error of the file system or the parser.
#[derive(Debug)]
pub struct LoadError {
    path: PathBuf,
    problem: Problem,
}

#[derive(Debug)]
enum Problem {
    Io(io::Error),
    NotUtf8(FromUtf8Error),
    NotJson(serde_json::Error),
    CutOffHeader,
    Empty,
    NotTools,
    NoFiles,
    /// `number` counts from 1.
    Unnamed {
        number: usize,
    },
    Malformed {
        number: usize,
        source: serde_json::Error,
    },
    RepeatedName(String),
}

impl Problem {
    fn at(self, path: &Path) -> LoadError {
        LoadError { path: path.to_owned(), problem: self }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot read tools from {}", printable(&self.path.to_string_lossy()))?;
        match &self.problem {
            Problem::Io(_) => Ok(()),
            Problem::NotUtf8(_) => f.write_str(": it is not UTF-8"),
            Problem::NotJson(error) if error.is_eof() => f.write_str(": it is cut off"),
            Problem::NotJson(_) => f.write_str(": it is not JSON"),
            Problem::CutOffHeader => f.write_str(": the snapshot is cut off in its header"),
            Problem::Empty => f.write_str(": it is empty"),
            Problem::NotTools => {
                f.write_str(": it is JSON, but not a tool, an array of tools or a `tools/list` result")
            }
            Problem::NoFiles => f.write_str(": it holds no tool snapshots or JSON files"),
            Problem::Unnamed { number } => write!(f, ": tool {number}: it has no name"),
            Problem::Malformed { number, .. } => write!(f, ": tool {number} is malformed"),
            Problem::RepeatedName(name) => write!(f, ": it holds two tools named {}", code(name)),
        }
    }
}

impl Error for LoadError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.problem {
            Problem::Io(source) => Some(source),
            Problem::NotUtf8(source) => Some(source),
            Problem::NotJson(source) | Problem::Malformed { source, .. } => Some(source),
            _ => None,
        }
    }
}

/// Reads the tools in a file, or in the `.snap` and `.json` files of a folder and its subfolders.
///
/// A file holds a snapshot, the JSON of `list` in any format, or an MCP tool, tool array or `tools/list`
/// result. A tool whose schema is invalid is still read, so that the diff and the lint can report it. A tool
/// may be in several subfolders if they agree on it. A snapshot folder whose test is gone is left out.
///
/// ```
/// let path = std::env::temp_dir().join("tool-core-load-example.json");
/// std::fs::write(&path, r#"{"tools": [{"name": "ping", "inputSchema": {"type": "object"}}]}"#)?;
/// assert_eq!(tool_core::review::load(&path)?[0].name(), "ping");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load(path: impl AsRef<Path>) -> Result<Vec<Definition>, LoadError> {
    let path = path.as_ref();
    let Merged { tools, warnings } = load_nearest(path, &[])?;
    for warning in warnings {
        if let Warning::Differs { tool, .. } = warning {
            return Err(Problem::RepeatedName(tool).at(path));
        }
    }
    Ok(tools)
}

/// As [`load`], but of a tool that differs between folders, it takes the version that is nearest to `current`.
pub(crate) fn load_nearest(path: &Path, current: &[Definition]) -> Result<Merged, LoadError> {
    let mut stored = Vec::new();
    for file in files(path)? {
        let folder = file.parent().unwrap_or(path);
        stored.extend(read(&file)?.into_iter().map(|tool| Stored { folder: folder.to_owned(), tool }));
    }
    if stored.is_empty() && (path.is_dir() || is_snapshot(path)) {
        return Err(Problem::NoFiles.at(path));
    }
    let mut names = HashSet::new();
    match stored.iter().find(|one| !names.insert((&one.folder, one.tool.name()))) {
        Some(twice) => Err(Problem::RepeatedName(twice.tool.name().to_owned()).at(path)),
        None => Ok(sets::merge(path, stored, current)),
    }
}

pub(super) fn is_snapshot(path: &Path) -> bool {
    path.extension().is_some_and(|kind| kind == "snap")
}

/// `path`, or the tool files under it in a fixed order.
fn files(path: &Path) -> Result<Vec<PathBuf>, LoadError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in path.read_dir().map_err(|error| Problem::Io(error).at(path))? {
        let entry = entry.map_err(|error| Problem::Io(error).at(path))?;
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

pub(super) fn read(file: &Path) -> Result<Vec<Definition>, LoadError> {
    std::fs::read(file).map_err(Problem::Io).and_then(parse).map_err(|problem| problem.at(file))
}

fn parse(bytes: Vec<u8>) -> Result<Vec<Definition>, Problem> {
    let text = String::from_utf8(bytes).map_err(Problem::NotUtf8)?;
    let mut body = text.trim_start_matches('\u{feff}').trim();
    if let Some(snapshot) = body.strip_prefix("---") {
        let (header, rest) = snapshot.split_once("\n---").ok_or(Problem::CutOffHeader)?;
        body = rest.trim();
        if !header.contains(SNAPSHOT_LABEL) || body == REMOVED {
            return Ok(Vec::new());
        }
    }
    if body.is_empty() {
        return Err(Problem::Empty);
    }
    let document: Value = serde_json::from_str(body).map_err(Problem::NotJson)?;
    let entries = entries(&document);
    if !entries.is_empty() && entries.iter().all(|entry| parameters(entry).is_none()) {
        return Err(Problem::NotTools);
    }
    definitions(entries)
}

/// Reads the entries of a live server's list, by the rules for a file.
#[cfg(all(feature = "cli", feature = "mcp-client"))]
pub(crate) fn load_listed(entries: &[Value]) -> Result<Vec<Definition>, LoadError> {
    definitions(entries).map_err(|problem| problem.at(Path::new("the server")))
}

fn definitions<'a>(entries: impl IntoIterator<Item = &'a Value>) -> Result<Vec<Definition>, Problem> {
    let (mut tools, mut names) = (Vec::new(), HashSet::new());
    for (entry, number) in entries.into_iter().zip(1..) {
        let tool = definition(entry.clone(), number)?;
        if !names.insert(tool.name().to_owned()) {
            return Err(Problem::RepeatedName(tool.name().to_owned()));
        }
        tools.push(tool);
    }
    Ok(tools)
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

fn definition(mut entry: Value, number: usize) -> Result<Definition, Problem> {
    if entry["name"].as_str().is_none_or(str::is_empty) {
        return Err(Problem::Unnamed { number });
    }
    if entry.get("parameters").is_some() {
        if entry["description"].is_null() {
            json::take(&mut entry, "description");
        }
        return Definition::deserialize(entry).map_err(|source| Problem::Malformed { number, source });
    }
    // Apart from where they keep the schema, the other providers' tools read as MCP's do.
    entry["inputSchema"] = parameters(&entry).cloned().unwrap_or_default();
    Ok(Definition::from_mcp(&entry))
}
