//! Says why `jsonschema` refused a value.
//!
//! Its own errors hold those of every branch of every union, so their number can grow exponentially. Here it only
//! checks each schema's own assertions, and each schema reports on each value once. The verdict is never ours.

use std::sync::OnceLock;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::faults::{Assertions, Explainer, Fault};
use super::wording;
use crate::json::text::{ECHO, but_got, clip, listed, nearest, quoted};
use crate::json::{self, Path};
use crate::schema;
use crate::schema::graph::{Graph, NodeId};
use crate::{Issue, ToolError};

/// The error for `value`, which does not fit `root`. It lists the first `most` issues and counts the rest.
pub(super) fn refusal(
    root: &Value,
    parts: &OnceLock<Vec<Assertions>>,
    value: &Value,
    most: usize,
) -> ToolError {
    let mut report = Report::listing(most);
    if let Some(graph) = Graph::new(root).filter(|graph| !graph.is_ambiguous) {
        let parts = parts.get_or_init(|| graph.nodes.iter().map(|_| Assertions::default()).collect());
        let mut explainer = Explainer::new(&graph, parts);
        explainer.report(0, value, &Path::default(), &mut report);
    }
    match report.total {
        0 => ToolError::invalid_at(String::new(), but_got("must fit the tool's schema", &value.to_string())),
        total => ToolError::invalid(report.first, total),
    }
}

struct Report {
    first: Vec<Issue>,
    most: usize,
    total: usize,
    /// Whether it only looks for one reason why a union's branch does not fit.
    is_aside: bool,
    reported: HashSet<(NodeId, *const Value)>,
}

impl Report {
    fn listing(most: usize) -> Self {
        Self { first: Vec::new(), most, total: 0, is_aside: false, reported: HashSet::default() }
    }
}

impl<'a> Explainer<'a> {
    fn report(&mut self, id: NodeId, value: &'a Value, path: &Path<'_>, report: &mut Report) {
        if (report.is_aside && report.total > 0) || !report.reported.insert((id, value)) {
            return;
        }
        for fault in self.faults(id, value, usize::MAX) {
            match fault {
                Fault::Whole(inner) => self.report(inner, value, path, report),
                Fault::Member(inner, key, member) => self.report(inner, member, &path.key(key), report),
                Fault::Item(inner, index, item) => self.report(inner, item, &path.index(index), report),
                Fault::NoBranch(keyword)
                    if let Some(meant) = self.meant_branch(id, keyword, value, report) =>
                {
                    self.report(meant, value, path, report);
                }
                fault => {
                    if report.total < report.most {
                        let issue = self.issue(id, value, path, &fault, report.is_aside);
                        report.first.push(issue);
                    }
                    report.total += 1;
                }
            }
        }
    }

    /// The only branch whose type and tags `value` has, or the only one of those whose required keys it has.
    fn meant_branch(
        &mut self,
        id: NodeId,
        keyword: &str,
        value: &'a Value,
        report: &Report,
    ) -> Option<NodeId> {
        if !value.is_object() && !value.is_array() {
            return None;
        }
        let (graph, mut meant) = (self.graph, Vec::new());
        for branch in self.under(id, keyword) {
            let is_reference = |_: &Value, keyword: &str| keyword == "$ref";
            let parts: Vec<&Value> =
                schema::follow(graph.nodes[branch].schema, graph.nodes[0].schema, is_reference).collect();
            let has_type = |part: &&Value| {
                part.get("type")
                    .is_none_or(|kinds| !schema::common_types(kinds, &json!(json::type_of(value))).is_empty())
            };
            let has_tags = |part: &&Value| {
                schema::tags(part).all(|(key, tag)| value.get(key).is_none_or(|sent| sent == tag))
            };
            if value.is_object() && parts.iter().all(has_type) && parts.iter().all(has_tags) {
                let has_keys =
                    |part: &&Value| json::strings(&part["required"]).all(|key| value.get(key).is_some());
                meant.push((branch, parts.iter().all(has_keys)));
            } else if value.is_array() && parts.iter().all(has_type) {
                meant.push((branch, true));
            }
        }
        if meant.len() > 1 {
            meant.retain(|(_, has_keys)| *has_keys);
        }
        match meant[..] {
            [(only, _)] if !report.reported.contains(&(only, value)) || report.total > 0 => Some(only),
            _ => None,
        }
    }

    fn issue(
        &mut self,
        id: NodeId,
        value: &'a Value,
        path: &Path<'_>,
        fault: &Fault<'_>,
        is_aside: bool,
    ) -> Issue {
        let schema = self.graph.nodes[id].schema;
        let of_key = |key, message: String| Issue { path: path.key(key).to_string(), message };
        let requirement = match *fault {
            Fault::Missing(key) => return of_key(key, "is required".to_owned()),
            Fault::UnknownKey(key) => {
                let near = nearest(key, schema::properties(schema).map(|(name, _)| name.as_str()));
                let hint = near.first().map(|name| format!(". Did you mean {}?", quoted(name)));
                return of_key(key, format!("is not a known key{}", hint.unwrap_or_default()));
            }
            Fault::Assertions if let Some(own) = self.own(id) => wording::requirements(own, value),
            Fault::NoBranch(_) if is_aside => "must fit one of its forms".to_owned(),
            Fault::NoBranch(keyword) => {
                format!("must fit one of its forms ({})", self.reasons(id, keyword, value, path))
            }
            Fault::SeveralBranches => "must fit only one of its forms".to_owned(),
            Fault::Excluded
                if schema["not"]["enum"].is_array() && schema::says_only(&schema["not"], &["enum"]) =>
            {
                format!("must not be {}", listed(json::items(&schema["not"]["enum"]), "or"))
            }
            Fault::Excluded => format!("must not fit {}", clip(&schema["not"].to_string(), 4 * ECHO)),
            Fault::Contains => {
                let kind = schema["contains"].to_string();
                format!("must hold the stated number of items that fit {}", clip(&kind, 4 * ECHO))
            }
            _ => "must be left out".to_owned(),
        };
        let message = if is_aside { requirement } else { but_got(&requirement, &value.to_string()) };
        Issue { path: path.to_string(), message }
    }

    /// One reason for each branch, until there is no room for more.
    fn reasons(&mut self, id: NodeId, keyword: &str, value: &'a Value, path: &Path<'_>) -> String {
        let (mut reasons, mut length) = (Vec::new(), 0);
        for branch in self.under(id, keyword) {
            let mut aside = Report { is_aside: true, ..Report::listing(1) };
            self.report(branch, value, path, &mut aside);
            for Issue { path, message } in aside.first {
                length += 2 + path.chars().count() + message.chars().count();
                reasons.push(format!("{path} {message}").trim_start().to_owned());
            }
            if length > 5 * ECHO {
                break;
            }
        }
        clip(&listed(reasons, "or"), 4 * ECHO).into_owned()
    }
}
