//! Tools whose arguments stress one thing each. Most give their arguments back, so both directions count.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{Tool, agent_tool};

use super::shop::{self, Category, Found};
use super::{Declared, Workload};

/// MCP wants an object for a result.
#[derive(Serialize, JsonSchema)]
pub struct Saved<T> {
    pub(super) saved: T,
}

workload! {
    Text, TextArgs;
    /// Saves a text.
    async fn save_text(#[arg(min_len = 1, max_len = 100000)] text: String) -> Saved<String> {
        Saved { saved: text }
    }
}

pub fn escapes() -> Value {
    json!({"text": "fn main() {\n\tprintln!(\"C:\\\\temp says \\\"hello\\\" to everybody\");\n}\n".repeat(250)})
}

pub fn non_ascii() -> Value {
    json!({"text": "Grüße aus Köln. Привет, мир. 今日は良い天気です。🎁 ".repeat(200)})
}

/// As Python's `json.dumps` writes by default.
pub fn ascii_only(value: &Value) -> String {
    let escape =
        |unit| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    value.to_string().encode_utf16().map(escape).collect()
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Node {
    #[schemars(length(min = 1, max = 32))]
    name: String,
    children: Vec<Node>,
}

workload! {
    Tree, TreeArgs;
    /// Saves a tree.
    async fn save_tree(root: Node) -> Saved<Node> {
        Saved { saved: root }
    }
}

pub fn tree() -> Value {
    let leaf = json!({"name": "leaf", "children": []});
    json!({"root": (0..50).fold(leaf.clone(), |inner, n| json!({"name": format!("n{n}"), "children": [leaf, inner]}))})
}

macro_rules! step {
    ($name:ident, $($tagging:tt)*) => {
        #[derive(Clone, Serialize, Deserialize, JsonSchema)]
        #[serde($($tagging)*)]
        pub enum $name {
            Click {
                #[schemars(range(max = 4000))]
                x: u32,
                #[schemars(range(max = 4000))]
                y: u32,
            },
            Write {
                #[schemars(length(min = 1, max = 200))]
                text: String,
            },
            Wait {
                #[schemars(range(min = 1, max = 60000))]
                millis: u32,
            },
        }
    };
}

step!(TaggedStep, tag = "kind");
step!(UntaggedStep, untagged);

workload! {
    Tagged, TaggedArgs;
    /// Saves a script.
    async fn save_tagged(steps: Vec<TaggedStep>) -> Saved<Vec<TaggedStep>> {
        Saved { saved: steps }
    }
}

workload! {
    Untagged, UntaggedArgs;
    /// Saves a script.
    async fn save_untagged(steps: Vec<UntaggedStep>) -> Saved<Vec<UntaggedStep>> {
        Saved { saved: steps }
    }
}

pub enum Tag {
    First,
    Last,
    None,
}

pub fn steps(tag: Tag) -> Value {
    let step = |n: usize| {
        let (kind, fields) = match n % 3 {
            0 => ("Click", json!({"x": n * 7, "y": n * 11})),
            1 => ("Write", json!({"text": "green tea, loose leaf"})),
            _ => ("Wait", json!({"millis": n * 10})),
        };
        let Value::Object(mut fields) = fields else { unreachable!() };
        match tag {
            Tag::First => fields.shift_insert(0, "kind".into(), kind.into()),
            Tag::Last => fields.insert("kind".into(), kind.into()),
            Tag::None => None,
        };
        fields
    };
    json!({"steps": (0..60).map(step).collect::<Vec<_>>()})
}

workload! {
    Stock, StockArgs;
    /// Saves stock levels.
    async fn save_stock(levels: BTreeMap<String, u16>) -> Saved<BTreeMap<String, u16>> {
        Saved { saved: levels }
    }
}

pub fn map() -> Value {
    json!({"levels": (0..200).map(|n| (format!("SKU-{:05}", n * 7919 % 1000), n)).collect::<Value>()})
}

workload! {
    Labels, LabelsArgs;
    /// Saves labels.
    async fn save_labels(labels: BTreeSet<String>) -> Saved<BTreeSet<String>> {
        Saved { saved: labels }
    }
}

pub fn set() -> Value {
    json!({"labels": (0..200).map(|n| format!("label-{}", n * 7919 % 1000)).collect::<Value>()})
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Part {
    #[schemars(pattern(r"^[A-Z]{3}-\d{5}$"))]
    sku: String,
    #[schemars(pattern("^[a-z0-9]+(-[a-z0-9]+)*$"))]
    slug: String,
}

workload! {
    Parts, PartsArgs;
    /// Saves parts.
    async fn save_parts(parts: Vec<Part>) -> Saved<Vec<Part>> {
        Saved { saved: parts }
    }
}

pub fn patterns() -> Value {
    let part = |n| json!({"sku": format!("SKU-{n:05}"), "slug": format!("cast-iron-teapot-{n}")});
    json!({"parts": (0..40).map(part).collect::<Value>()})
}

workload! {
    Contact, ContactArgs;
    /// Saves a contact.
    async fn save_contact(
        #[arg(format = "uuid")] id: String,
        #[arg(format = "email")] email: String,
        #[arg(format = "uri")] site: String,
        #[arg(format = "date-time")] seen: String,
    ) -> Saved<[String; 4]> {
        Saved { saved: [id, email, site, seen] }
    }
}

pub fn formats() -> Value {
    json!({
        "id": "67e55044-10b1-426f-9247-bb680e5fe0c8",
        "email": "ann.lee@example.com",
        "site": "https://example.com/people/ann?tab=orders",
        "seen": "2024-05-17T09:30:00Z",
    })
}

workload! {
    Floats, FloatsArgs;
    /// Saves an embedding.
    async fn save_floats(#[arg(max_len = 4096)] values: Vec<f64>) -> Saved<Vec<f64>> {
        Saved { saved: values }
    }
}

pub fn floats() -> Value {
    json!({"values": (1..=1536).map(|n| (f64::from(n).sin() * 1e8).round() / 1e8).collect::<Value>()})
}

workload! {
    Integers, IntegersArgs;
    /// Saves ids.
    async fn save_integers(#[arg(max_len = 4096)] values: Vec<u32>) -> Saved<Vec<u32>> {
        Saved { saved: values }
    }
}

pub fn integers() -> Value {
    json!({"values": (0..2000).map(|n| n * 7919 % 100_000).collect::<Value>()})
}

workload! {
    Document, DocumentArgs;
    /// Saves any JSON.
    async fn save_document(document: Value) -> Saved<Value> {
        Saved { saved: document }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Filter {
    category: Category,
    #[schemars(range(min = 0, max = 10000))]
    max_price: f64,
    #[schemars(range(min = 1, max = 20))]
    limit: u32,
}

/// Finds products by name.
#[agent_tool(read_only)]
pub async fn search_flattened(
    #[arg(min_len = 2, max_len = 200)] query: String,
    #[arg(flatten)] filter: Filter,
) -> Found {
    shop::find(&query, filter.category, filter.max_price, filter.limit)
}

/// Finds products by name.
#[agent_tool(read_only)]
pub fn search_plainly(
    #[arg(min_len = 2, max_len = 200)] query: String,
    category: Category,
    #[arg(min = 0, max = 10000)] max_price: f64,
    #[arg(min = 1, max = 20)] limit: u32,
) -> Found {
    shop::find(&query, category, max_price, limit)
}

/// Finds products by name.
#[agent_tool(read_only, inline)]
pub fn search_inline(
    #[arg(min_len = 2, max_len = 200)] query: String,
    category: Category,
    #[arg(min = 0, max = 10000)] max_price: f64,
    #[arg(min = 1, max = 20)] limit: u32,
) -> Found {
    shop::find(&query, category, max_price, limit)
}

workload! {
    Blocking, BlockingArgs;
    /// Finds products by name, off the runtime's threads.
    async fn search_blocking(query: String, category: Category, max_price: f64, limit: u32) -> Found {
        tokio::task::spawn_blocking(move || shop::find(&query, category, max_price, limit)).await.unwrap()
    }
}

workload! {
    Yielding, YieldingArgs;
    /// Finds products by name, after a wait.
    async fn search_yielding(
        #[arg(min_len = 2, max_len = 200)] query: String,
        category: Category,
        #[arg(min = 0, max = 10000)] max_price: f64,
        #[arg(min = 1, max = 20)] limit: u32,
    ) -> Found {
        tokio::task::yield_now().await;
        shop::find(&query, category, max_price, limit)
    }
}

/// A tool that is known only at run time.
pub struct Echo;

impl Workload for Echo {
    type Args = Value;
    type Output = Value;

    async fn run(arguments: Value) -> Value {
        arguments
    }
}

impl Echo {
    /// It enforces the same schema as `W`.
    pub fn like<W: Declared>() -> Tool {
        let schema = W::tool().definition().parameters().clone();
        Tool::dynamic("echo", "Echoes.", schema, |arguments, _| async { Ok(Self::run(arguments).await) })
            .read_only()
    }
}
