//! How large a schema may be, so that every pass over it ends soon and fits its stack.

use std::fmt;

use serde_json::Value;

use super::graph::{Edge, Graph, Node, REFERENCES};
use super::walk;
use crate::json;

const MOST_VALUES: usize = 250_000;
const MOST_LEVELS: usize = 128;
const LONGEST_CHAIN: usize = 500;

/// The limit that a schema is past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LimitError {
    /// It holds more than 250,000 JSON values.
    Size,
    /// Its JSON is nested more than 128 levels deep.
    Nesting,
    /// More than 500 schemas lead one to the next, by nesting or by reference.
    Chain,
    /// So many of its schemas share an `$id` or an anchor that its references have over 100,000 possible targets.
    SharedNames,
    /// Its `unevaluatedProperties` and `unevaluatedItems` have over 50,000 schemas to look through, and 10 more for
    /// each schema that it holds.
    Unevaluated,
}

impl fmt::Display for LimitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => write!(f, "it is too large: it holds more than {MOST_VALUES} JSON values"),
            Self::Nesting => write!(f, "it is too deep: it is nested more than {MOST_LEVELS} levels"),
            Self::Chain => {
                write!(
                    f,
                    "it is too deep: its references lead through more than {LONGEST_CHAIN} schemas in a row"
                )
            }
            Self::SharedNames => f.write_str("too many of its schemas share an `$id` or an anchor"),
            Self::Unevaluated => {
                f.write_str("its `unevaluatedProperties` or `unevaluatedItems` look through too many schemas")
            }
        }
    }
}

impl std::error::Error for LimitError {}

/// Checks that `schema` is within the limits on size and depth, in linear time and on little stack. Call it on
/// someone else's schema before anything else in this module.
///
/// ```
/// use serde_json::json;
/// use tool_core::schema::{LimitError, check_limits};
///
/// let deep = (0..200).fold(json!({}), |items, _| json!({"items": items}));
/// assert_eq!(check_limits(&deep), Err(LimitError::Nesting));
/// assert_eq!(check_limits(&json!({"items": {"$ref": "#"}})), Ok(()));
/// ```
pub fn check_limits(schema: &Value) -> Result<(), LimitError> {
    check_extent(schema)?;
    // Without these keywords a schema is a tree, in which no chain is longer than its JSON is deep.
    let links = |inner: &Value| {
        json::entries(inner).any(|(keyword, _)| {
            REFERENCES.contains(&keyword.as_str())
                || matches!(keyword.as_str(), "dependencies" | "unevaluatedProperties" | "unevaluatedItems")
        })
    };
    if walk::any(schema, links) { depth(schema).map(drop) } else { Ok(()) }
}

fn check_extent(schema: &Value) -> Result<(), LimitError> {
    let extent = json::extent(schema);
    if extent.values > MOST_VALUES {
        return Err(LimitError::Size);
    }
    if extent.levels > MOST_LEVELS { Err(LimitError::Nesting) } else { Ok(()) }
}

/// How deep a pass that follows references goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Depth {
    /// The longest chain of schemas, not counting a way back into it.
    pub(super) chain: usize,
    /// The most schemas in a row that apply to one value.
    pub(super) on_one_value: usize,
}

pub(super) fn depth(schema: &Value) -> Result<Depth, LimitError> {
    check_extent(schema)?;
    let graph = Graph::new(schema).ok_or(LimitError::SharedNames)?;
    let depth = Depth {
        chain: longest_chain(&graph, |edge| !edge.is_definition()),
        on_one_value: longest_on_one_value(&graph),
    };
    if depth.chain.max(depth.on_one_value) > LONGEST_CHAIN {
        return Err(LimitError::Chain);
    }
    check_unevaluated(&graph)?;
    Ok(depth)
}

/// For each of these keywords, the validator writes out every way to the schemas that apply to the same value. Their
/// number can be exponential in the size of the document.
fn check_unevaluated(graph: &Graph<'_>) -> Result<(), LimitError> {
    let most = 50_000 + 10 * graph.nodes.len();
    let mut steps_left = most.checked_sub(compilations(graph)).ok_or(LimitError::Unevaluated)?;
    let mut is_open = vec![false; graph.nodes.len()];
    for (start, node) in graph.nodes.iter().enumerate().filter(|(_, node)| has_unevaluated(node)) {
        is_open[start] = true;
        let mut open = vec![(start, node.edges.iter())];
        while let Some((id, edges)) = open.last_mut() {
            let Some(edge) = edges.find(|edge| !edge.is_definition()) else {
                is_open[*id] = false;
                open.pop();
                continue;
            };
            steps_left = steps_left.checked_sub(1).ok_or(LimitError::Unevaluated)?;
            if edge.stays_on_value() && !std::mem::replace(&mut is_open[edge.to], true) {
                open.push((edge.to, graph.nodes[edge.to].edges.iter()));
            }
        }
    }
    Ok(())
}

fn has_unevaluated(node: &Node<'_>) -> bool {
    node.edges.iter().any(|edge| matches!(edge.keyword, "unevaluatedProperties" | "unevaluatedItems"))
}

/// How many schemas the validator compiles. For each of these keywords it compiles those around it once more, so
/// nesting multiplies the work. What a reference names is compiled once.
fn compilations(graph: &Graph<'_>) -> usize {
    let is_nested = |edge: &Edge<'_>| !REFERENCES.contains(&edge.keyword);
    // For each schema, what it takes in all, and what it takes to look through it.
    let (mut whole, mut again) = (vec![0_usize; graph.nodes.len()], vec![0_usize; graph.nodes.len()]);
    for id in graph.innermost_first(is_nested) {
        let node = &graph.nodes[id];
        whole[id] = 1;
        for edge in node.edges.iter().filter(|edge| is_nested(edge)) {
            whole[id] = whole[id].saturating_add(whole[edge.to]);
            if edge.keyword != "properties" && !edge.is_definition() {
                let inner = if edge.stays_on_value() { again[edge.to] } else { 0 };
                again[id] = again[id].saturating_add(whole[edge.to]).saturating_add(inner);
            }
        }
        if has_unevaluated(node) {
            whole[id] = whole[id].saturating_add(again[id]);
        }
    }
    whole.into_iter().max().unwrap_or(0)
}

fn longest_chain(graph: &Graph<'_>, takes: fn(&Edge<'_>) -> bool) -> usize {
    let mut lengths = vec![0; graph.nodes.len()];
    for id in graph.innermost_first(takes) {
        let next = graph.nodes[id].edges.iter().filter(|edge| takes(edge));
        lengths[id] = 1 + next.map(|edge| lengths[edge.to]).max().unwrap_or(0);
    }
    lengths.into_iter().max().unwrap_or(0)
}

/// A stack is sized by this, so it must never be too low. A chain may pass every schema that is in a loop.
fn longest_on_one_value(graph: &Graph<'_>) -> usize {
    let loops = graph.loops(|edge| edge.stays_on_value());
    let looping = graph.nodes.iter().enumerate().filter(|(id, node)| {
        node.edges.iter().any(|edge| edge.stays_on_value() && loops[edge.to] == loops[*id])
    });
    looping.count() + longest_chain(graph, |edge| edge.stays_on_value())
}

/// Runs `work`, which may need `bytes` of stack, such as a pass that follows references by recursion. Up to 1 MiB,
/// which is half of a tokio worker's stack, it runs in place. Above that it gets a thread of its own.
///
/// # Panics
///
/// If the system cannot start a thread.
#[inline]
pub fn with_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> T {
    const AT_HAND: usize = 1 << 20;
    if bytes <= AT_HAND {
        return work();
    }
    let mut result = None;
    on_own_thread(AT_HAND + bytes, Box::new(|| result = Some(work())));
    result.expect("the thread ran to its end")
}

/// It is not generic, so that the code for a thread is compiled once.
fn on_own_thread(stack: usize, work: Box<dyn FnOnce() + Send + '_>) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, work);
        let result = thread.expect("the system starts a thread").join();
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}
