//! The diff against real calls: what it says stops working does, and what it passes still works.

use std::cell::Cell;

use arbitrary::Unstructured;
use serde_json::{Value, json};
use tool_core::review::{self, Severity};
use tool_core::{Definition, Registry};
use tool_core_tests::{random, zoo};

use crate::diff::lines;
use crate::support::{call_now, check, echo, registry};

/// One server, written with rmcp and with this crate.
#[expect(dead_code, reason = "only the schemas are read")]
mod servers {
    use rmcp::handler::server::wrapper::Parameters;
    use rmcp::{Json, tool, tool_router};
    use schemars::JsonSchema;
    use serde::{Deserialize, Serialize};
    use tool_core::agent_tool;

    #[derive(Deserialize, JsonSchema)]
    enum Order {
        /// Newest first.
        Newest,
        /// Oldest first.
        Oldest,
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    enum Filter {
        Author { name: String, exact: Option<bool> },
        Lines { range: (u32, u32), note: Option<(String, i64)> },
        Not { inner: Option<Box<Filter>> },
    }

    #[derive(Deserialize, JsonSchema)]
    struct Window {
        from: Option<u64>,
        ratio: Option<f32>,
    }

    #[derive(Deserialize, JsonSchema)]
    pub struct Search {
        /// What to look for.
        query: String,
        /// How many to give.
        limit: Option<u32>,
        order: Option<Order>,
        filter: Option<Filter>,
        windows: Option<Vec<Window>>,
        #[serde(default)]
        cursor: Option<String>,
        extra: Option<serde_json::Value>,
    }

    #[derive(Deserialize, JsonSchema)]
    pub struct Open {
        id: u64,
        window: Option<Window>,
    }

    #[derive(Default, Serialize, JsonSchema)]
    pub struct Hits {
        total: u32,
        next_cursor: Option<String>,
    }

    pub struct Rmcp;

    #[tool_router(vis = "pub")]
    impl Rmcp {
        /// Searches.
        #[tool]
        async fn search(&self, _: Parameters<Search>) -> Json<Hits> {
            Json(Hits::default())
        }

        /// Opens.
        #[tool]
        async fn open(&self, _: Parameters<Open>) {}

        /// Pings.
        #[tool]
        async fn ping(&self) {}
    }

    /// Searches.
    #[agent_tool]
    pub async fn search(#[arg(flatten)] _search: Search) -> Hits {
        Hits::default()
    }

    /// Opens.
    #[agent_tool]
    pub async fn open(#[arg(flatten)] _open: Open) {}

    /// Opens.
    #[agent_tool(name = "open")]
    pub async fn open_narrowly(
        #[arg(rename = "id")] _id: u32,
        #[arg(rename = "window")] _window: Option<bool>,
    ) {
    }

    /// Pings.
    #[agent_tool]
    pub async fn ping() {}
}

fn rmcp_list() -> Vec<Definition> {
    servers::Rmcp::tool_router().list_all().iter().map(|tool| Definition::from_mcp(&json!(tool))).collect()
}

#[test]
fn a_server_ported_from_rmcp_breaks_nothing_and_closes_its_objects_in_one_line() {
    let ours = tool_core::tools![servers::search, servers::open, servers::ping].definitions();
    let diff = review::diff(&rmcp_list(), &ours);
    let graded: Vec<String> =
        lines(&diff).into_iter().filter(|line| !line.starts_with("Compatible")).collect();
    assert_eq!(
        graded,
        [
            "Review arguments: unknown keys are now refused, here and in 2 other tools",
            "Review `filter.note`: description added: `In order: string, integer.`"
        ],
        "{diff}"
    );
    assert!(
        diff.changes[2..].iter().all(|change| change.path.starts_with("returns") || change.path.is_empty()),
        "{diff}"
    );
}

#[tokio::test]
async fn a_real_break_in_a_port_shows_with_calls_that_the_registry_refuses() {
    let ours = registry(tool_core::tools![servers::search, servers::open_narrowly, servers::ping]);
    let diff = review::diff(&rmcp_list(), &ours.definitions());
    let broken: Vec<_> = diff.changes.iter().filter(|change| change.severity == Severity::Breaking).collect();
    for path in ["id", "window"] {
        assert!(broken.iter().any(|change| change.path == path && change.example.is_some()), "{diff}");
    }
    for call in broken.iter().filter_map(|change| change.example.as_ref()) {
        assert!(serde_json::from_value::<servers::Open>(call.clone()).is_ok(), "{call}");
        assert_eq!(call_now(&ours, "open", &call.to_string()).code(), Some("VALIDATION_ERROR"), "{call}");
    }
}

/// Changes some properties of `schema` in the ways that the reader's repairs and widths bear on.
fn edit(source: &mut Unstructured, schema: &mut Value) -> arbitrary::Result<()> {
    for (_, property) in schema["properties"].as_object_mut().into_iter().flatten() {
        match source.int_in_range(0..=9)? {
            0 | 1 => tool_core::schema::allow_null(property),
            2 => *property = random::schema(source, 1)?,
            3 => {
                *property =
                    json!({"type": "integer", "format": source.choose(&["int32", "uint32", "int64"])?})
            }
            4 => *property = json!({"type": "string", "enum": [source.choose(&["x", "X", "2", "true"])?]}),
            _ if property.get("properties").is_some() => edit(source, property)?,
            _ => {}
        }
    }
    if source.ratio(1, 6)? {
        schema["required"] = json!([]);
    }
    Ok(())
}

/// What a run of comparisons came across, so that it cannot pass by seeing nothing.
#[derive(Debug, Default)]
struct Seen {
    examples: Cell<usize>,
    kept_calls: Cell<usize>,
}

impl Seen {
    /// Holds the diff of two registries' only tools to its word.
    fn compare(&self, source: &mut Unstructured, old: &Registry, new: &Registry) -> arbitrary::Result<()> {
        let (before, after) = (&old.definitions()[0], &new.definitions()[0]);
        let takes = |registry: &Registry, call: &Value| {
            call_now(registry, registry.definitions()[0].name(), &call.to_string()).code()
                != Some("VALIDATION_ERROR")
        };
        let renamed = |tool: &Definition| {
            let mut saved = json!(tool);
            (saved["name"], saved["result"]) = ("tool".into(), "nothing".into());
            [serde_json::from_value(saved).unwrap()]
        };
        let diff = review::diff(&renamed(before), &renamed(after));
        let (from, to) = (before.parameters(), after.parameters());
        for call in diff.changes.iter().filter_map(|change| change.example.as_ref()) {
            assert!(takes(old, call) && !takes(new, call), "{from}\n{to}\n{diff}\n{call}");
            self.examples.update(|count| count + 1);
        }
        if diff.is_breaking() || from == to {
            return Ok(());
        }
        let validator = jsonschema::validator_for(from).unwrap();
        for _ in 0..20 {
            let mut call = random::instance(source, from, from)?;
            if !validator.is_valid(&call) {
                continue;
            }
            // Models also send null for what they leave out, and numbers beyond 32 bits.
            for (name, property) in tool_core::schema::properties(from) {
                match source.int_in_range(0..=5)? {
                    0 if property["type"] == "integer" => {
                        call[name] = json!(source.choose(&[1_i64 << 31, 1 << 40, -1])?)
                    }
                    1 => call[name] = Value::Null,
                    _ => {}
                }
            }
            if takes(old, &call) {
                assert!(takes(new, &call), "{from}\n{to}\n{diff}\n{call}");
                self.kept_calls.update(|count| count + 1);
            }
        }
        Ok(())
    }
}

#[tokio::test]
async fn the_diff_of_random_schemas_holds_both_ways() {
    let seen = Seen::default();
    check(1000, |source| {
        let mut old = random::parameters(source)?;
        let mut new = old.clone();
        edit(source, &mut old)?;
        edit(source, &mut new)?;
        seen.compare(source, &registry([echo("tool", old)]), &registry([echo("tool", new)]))
    });
    assert!(seen.examples.get() > 100 && seen.kept_calls.get() > 500, "{seen:?}");
}

/// Moves some properties of `root` to its `$defs`. Each then stands alone, in a union, or in a type that holds itself.
fn refer(source: &mut Unstructured, root: &mut Value) -> arbitrary::Result<()> {
    let names: Vec<String> = tool_core::schema::properties(root).map(|(name, _)| name.clone()).collect();
    for name in names {
        let reference = json!({"$ref": format!("#/$defs/{name}")});
        let own = std::mem::replace(&mut root["properties"][&name], reference.clone());
        let node = |field: &Value| json!({"type": "object", "properties": {"a": field, "b": reference}, "additionalProperties": false});
        root["$defs"][&name] = match source.int_in_range(0..=4)? {
            0 => own,
            1 => json!({"anyOf": [own, {"type": "array", "items": reference}]}),
            2 => node(&own),
            3 => json!({"anyOf": [node(&own), node(&json!({"type": "boolean"}))]}),
            _ => {
                root["properties"][&name] = own;
                continue;
            }
        };
    }
    Ok(())
}

#[tokio::test]
async fn the_diff_of_random_schemas_with_references_holds_both_ways() {
    let seen = Seen::default();
    check(500, |source| {
        let shapes: [u8; 4] = source.arbitrary()?;
        let mut old = random::parameters(source)?;
        let mut new = old.clone();
        edit(source, &mut new)?;
        if source.arbitrary()? {
            std::mem::swap(&mut old, &mut new);
        }
        for schema in [&mut old, &mut new] {
            refer(&mut Unstructured::new(&shapes), schema)?;
        }
        seen.compare(source, &registry([echo("tool", old)]), &registry([echo("tool", new)]))
    });
    assert!(seen.examples.get() > 30 && seen.kept_calls.get() > 100, "{seen:?}");
}

#[tokio::test]
async fn the_diff_of_any_two_rust_types_holds_both_ways() {
    let registries: Vec<Registry> = zoo::tools().into_iter().map(|tool| registry([tool])).collect();
    let seen = Seen::default();
    check(150, |source| {
        let (old, new) = (source.choose(&registries)?, source.choose(&registries)?);
        seen.compare(source, old, new)
    });
    assert!(seen.examples.get() > 50 && seen.kept_calls.get() > 10, "{seen:?}");
}
