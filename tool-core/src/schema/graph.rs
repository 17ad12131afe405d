//! A document's schemas and the ways from one to another. Nothing here recurses, so a document may be of any shape.

use foldhash::HashMap;
use serde_json::Value;

use super::{DEFINITION_KEYWORDS, resolve, walk};
use crate::json::{self, Lookup};

/// The position of a schema in its [`Graph`]. The root is 0.
pub(super) type NodeId = usize;

pub(super) const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

pub(super) struct Graph<'a> {
    pub(super) nodes: Vec<Node<'a>>,
    ids: HashMap<*const Value, NodeId>,
    /// Whether some reference has several possible targets. It then has an edge to each.
    pub(super) is_ambiguous: bool,
}

pub(super) struct Node<'a> {
    pub(super) schema: &'a Value,
    pub(super) edges: Vec<Edge<'a>>,
    /// The schema that a reference without an address points into.
    resource: &'a Value,
}

#[derive(Clone, Copy)]
pub(super) struct Edge<'a> {
    pub(super) keyword: &'a str,
    pub(super) to: NodeId,
}

impl Edge<'_> {
    /// Whether the schema that it leads to applies to the same value, and not to a part of it.
    pub(super) fn stays_on_value(&self) -> bool {
        let keywords =
            ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
        keywords.contains(&self.keyword) || REFERENCES.contains(&self.keyword)
    }

    pub(super) fn is_definition(&self) -> bool {
        DEFINITION_KEYWORDS.contains(&self.keyword)
    }
}

/// What references can name other than by a pointer.
#[derive(Default)]
struct Names<'a> {
    /// By the last segment of their `$id`, which an absolute and a relative address share.
    resources: HashMap<&'a str, Vec<&'a Value>>,
    anchors: HashMap<&'a str, Vec<NodeId>>,
}

impl<'a> Graph<'a> {
    /// The most targets that ambiguous references may have in all.
    const MOST_GUESSES: usize = 100_000;

    /// `None` if too many schemas share one `$id` or anchor.
    pub(super) fn new(root: &'a Value) -> Option<Self> {
        let mut graph = Self { nodes: Vec::new(), ids: HashMap::default(), is_ambiguous: false };
        let (mut names, mut guesses) = (Names::default(), 0);
        graph.add(root, root);
        // A reference may name a later schema, or one under an unknown keyword, which then joins the graph.
        let (mut entered, mut linked) = (0, 0);
        while linked < graph.nodes.len() {
            if entered < graph.nodes.len() {
                graph.enter(entered, &mut names);
                entered += 1;
            } else {
                guesses += graph.link(linked, &names);
                linked += 1;
            }
            if guesses > Self::MOST_GUESSES {
                return None;
            }
        }
        Some(graph)
    }

    #[cfg(feature = "validator")]
    pub(super) fn id_of(&self, schema: &Value) -> Option<NodeId> {
        self.ids.get(&std::ptr::from_ref(schema)).copied()
    }

    fn add(&mut self, schema: &'a Value, resource: &'a Value) -> NodeId {
        *self.ids.entry(schema).or_insert_with(|| {
            let resource = if address(schema).is_some() { schema } else { resource };
            self.nodes.push(Node { schema, edges: Vec::new(), resource });
            self.nodes.len() - 1
        })
    }

    fn enter(&mut self, id: NodeId, names: &mut Names<'a>) {
        let Node { schema, resource, .. } = self.nodes[id];
        if let Some(address) = address(schema) {
            names.resources.entry(last_segment(address)).or_default().push(schema);
        }
        let anchors = [
            schema.at("$anchor").as_str(),
            schema.at("$dynamicAnchor").as_str(),
            own_id(schema).and_then(|id| id.strip_prefix('#')),
            (schema.at("$recursiveAnchor") == true).then_some(""),
        ];
        for anchor in anchors.into_iter().flatten() {
            names.anchors.entry(anchor).or_default().push(id);
        }
        // Draft 7 mixes schemas and lists of names under one keyword.
        let dependencies = json::entries(schema.at("dependencies"));
        let dependencies = dependencies
            .filter(|(_, dependency)| !dependency.is_array())
            .map(|(_, schema)| walk::Child { keyword: "dependencies", schema });
        for walk::Child { keyword, schema } in walk::children(schema).into_iter().chain(dependencies) {
            let to = self.add(schema, resource);
            self.nodes[id].edges.push(Edge { keyword, to });
        }
    }

    /// Adds the edges of a schema's references, and gives the number of guesses that this took.
    fn link(&mut self, id: NodeId, names: &Names<'a>) -> usize {
        let Node { schema, resource, .. } = self.nodes[id];
        let mut guesses = 0;
        for keyword in REFERENCES {
            let Some(reference) = schema.at(keyword).as_str() else { continue };
            let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
            let resources = match address {
                "" => std::slice::from_ref(&resource),
                _ => names.resources.get(last_segment(address)).map_or(&[][..], Vec::as_slice),
            };
            let mut targets: Vec<NodeId> = resources
                .iter()
                .filter_map(|&resource| Some(self.add(resolve(resource, &format!("#{fragment}"))?, resource)))
                .collect();
            if !fragment.is_empty() || keyword == "$recursiveRef" {
                targets.extend(names.anchors.get(fragment).into_iter().flatten());
            }
            targets.dedup();
            self.is_ambiguous |= targets.len() > 1;
            guesses += targets.len().max(resources.len()).saturating_sub(1);
            self.nodes[id].edges.extend(targets.into_iter().map(|to| Edge { keyword, to }));
        }
        guesses
    }

    /// Every schema once, each after those that it leads to, except along an edge that closes a loop.
    pub(super) fn innermost_first(&self, takes: impl Fn(&Edge<'_>) -> bool) -> Vec<NodeId> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut open = Vec::new();
        for start in 0..self.nodes.len() {
            if !std::mem::replace(&mut seen[start], true) {
                open.push((start, self.nodes[start].edges.iter()));
            }
            while let Some((id, edges)) = open.last_mut() {
                if let Some(edge) = edges.find(|edge| takes(edge) && !seen[edge.to]) {
                    seen[edge.to] = true;
                    open.push((edge.to, self.nodes[edge.to].edges.iter()));
                } else {
                    order.push(*id);
                    open.pop();
                }
            }
        }
        order
    }

    /// For each schema, a number that it shares with just those that it both leads to and is reached from.
    /// This is Kosaraju's algorithm.
    pub(super) fn loops(&self, takes: impl Fn(&Edge<'_>) -> bool) -> Vec<usize> {
        let mut sources = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.edges.iter().filter(|edge| takes(edge)).for_each(|edge| sources[edge.to].push(id));
        }
        let mut loops = vec![None; self.nodes.len()];
        for first in self.innermost_first(takes).into_iter().rev() {
            let mut pending = vec![first];
            while let Some(id) = pending.pop() {
                if loops[id].is_none() {
                    loops[id] = Some(first);
                    pending.extend(&sources[id]);
                }
            }
        }
        loops.into_iter().flatten().collect()
    }
}

/// Draft 4 writes `id`.
fn own_id(schema: &Value) -> Option<&str> {
    schema.at("$id").as_str().or(schema.at("id").as_str())
}

fn address(schema: &Value) -> Option<&str> {
    own_id(schema).filter(|id| !id.starts_with('#')).map(|id| id.trim_end_matches('#'))
}

fn last_segment(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or(address)
}
