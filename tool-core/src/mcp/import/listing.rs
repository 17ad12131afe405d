//! Reads a server's pages of tools.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use rmcp::model::{ClientRequest, CustomRequest};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::error::{Failure, RemoteError};
use super::http::HttpError;
use crate::json;
use crate::json::text::chain;

const MAX_TOOLS: usize = 100_000;
const MAX_PAGES: usize = 10_000;
/// The key in `_meta` under which a page passes through rmcp.
const PRESERVED: &str = "tool-core/page";

/// A server's tools, as it wrote them.
#[derive(Default, PartialEq)]
pub(super) struct Listing {
    pub(super) tools: Vec<Value>,
    /// The position of the first tool of each name.
    positions: HashMap<String, usize>,
    /// The tools whose `x-mcp-header` rmcp refused, and which a client must therefore not call.
    pub(super) unroutable: HashSet<String>,
    pub(super) incomplete: Option<String>,
}

/// Rewrites `result`, if it is a page of tools, so that it survives rmcp's types. They drop the fields that they do
/// not know, and one malformed tool fails them all. Only the tools that rmcp must know, to send their headers, stay in view.
pub(super) fn preserve_page(result: Value) -> Value {
    let Some(tools) = result["tools"].as_array() else { return result };
    let routed = tools.iter().filter(|tool| has_headers(tool));
    let routed: Value =
        routed.map(|tool| json!({"name": tool["name"], "inputSchema": tool["inputSchema"]})).collect();
    json!({"tools": routed, "_meta": {PRESERVED: result}})
}

fn has_headers(tool: &Value) -> bool {
    tool["name"].is_string()
        && crate::schema::walk::any(&tool["inputSchema"], |inner| inner.get("x-mcp-header").is_some())
}

impl Listing {
    /// Reads every page that comes within `timeout`. Only the first must succeed.
    pub(super) async fn read(peer: &Peer<RoleClient>, timeout: Duration) -> Result<Self, Failure> {
        let beginning = Instant::now();
        let (mut listing, mut cursors) = (Self::default(), HashSet::new());
        let mut next = listing.add_page(peer, json!({}), timeout).await?;
        while let Some(cursor) = next {
            if !cursors.insert(cursor.to_string())
                || cursors.len() > MAX_PAGES
                || listing.tools.len() > MAX_TOOLS
            {
                listing.incomplete = Some("its pages of tools do not end".to_owned());
                break;
            }
            let time_left = timeout.saturating_sub(beginning.elapsed());
            next = listing.add_page(peer, json!({"cursor": cursor}), time_left).await.unwrap_or_else(
                |failure| {
                    listing.incomplete = Some(format!("page {}: {}", cursors.len() + 1, chain(&failure)));
                    None
                },
            );
        }
        Ok(listing)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Value> {
        self.positions.get(name).map(|&position| &self.tools[position])
    }

    /// Adds a page's tools, and gives the cursor of the next.
    async fn add_page(
        &mut self,
        peer: &Peer<RoleClient>,
        parameters: Value,
        timeout: Duration,
    ) -> Result<Option<Value>, Failure> {
        let request = ClientRequest::CustomRequest(CustomRequest::new("tools/list", Some(parameters)));
        let answer = tokio::time::timeout(timeout, peer.send_request(request)).await;
        let mut seen = json!(answer.map_err(|_| Failure::Timeout)?.map_err(failure)?);
        let page = seen.get_mut("_meta").and_then(|meta| json::take(meta, PRESERVED));
        let mut page = page.ok_or(Failure::NoTools)?;
        let routed: HashSet<_> =
            json::items(&seen["tools"]).iter().filter_map(|tool| tool["name"].as_str()).collect();
        for tool in json::take_list(&mut page, "tools") {
            let name = tool["name"].as_str().unwrap_or_default();
            // A cursor that does not advance gives the same tools again.
            if self.get(name) == Some(&tool) {
                continue;
            }
            if has_headers(&tool) && !routed.contains(name) {
                self.unroutable.insert(name.to_owned());
            }
            self.positions.entry(name.to_owned()).or_insert(self.tools.len());
            self.tools.push(tool);
        }
        Ok(json::take(&mut page, "nextCursor").filter(|cursor| !cursor.is_null()))
    }
}

fn failure(error: ServiceError) -> Failure {
    if let ServiceError::TransportSend(inner) = &error
        && let Some(http) = HttpError::inside(inner)
    {
        return Failure::Http(http.clone());
    }
    Failure::List(RemoteError::new(&error))
}
