//! The same tools, as each library's users would write them.

use std::fmt::Write;

use crate::process::ROOT;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    ToolCore,
    Rmcp,
    LlmTool,
    Rig,
}

/// A name, a type, docs, limits for `#[arg]`, and the same for `#[schemars]`.
type Argument = (&'static str, &'static str, &'static str, &'static str, &'static str);

/// Their number is prime, so that any stride picks four different ones.
const ARGUMENTS: [Argument; 11] = [
    ("query", "String", "What to look for", "min_len = 1, max_len = 200", "length(min = 1, max = 200)"),
    ("limit", "u32", "How many to take", "min = 1, max = 100", "range(min = 1, max = 100)"),
    ("urgent", "bool", "Whether it comes first", "", ""),
    ("note", "Option<String>", "A remark", "max_len = 500", "length(max = 500)"),
    ("price", "f64", "The price in dollars", "min = 0", "range(min = 0)"),
    ("labels", "Vec<String>", "The labels", "max_len = 10", "length(max = 10)"),
    ("speed", "Speed", "How fast to ship", "", ""),
    ("code", "String", "The country", r#"pattern = "^[A-Z]{2}$""#, r#"pattern("^[A-Z]{2}$")"#),
    ("offset", "Option<i64>", "Where to start", "min = -1000", "range(min = -1000)"),
    ("address", "Address", "Where it goes", "", ""),
    ("ids", "Vec<u64>", "The records", "min_len = 1", "length(min = 1)"),
];

/// A call that every generated program can answer.
pub const CALL: [&str; 2] = ["tool_0", r#"{"query": "tea", "limit": 3, "urgent": true, "note": "hot"}"#];

const TYPES: &str = "
#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
pub enum Speed { Standard, Express }

#[derive(Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct Address { pub street: String, pub city: String }

#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct Receipt { pub id: u32, pub summary: String }

#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct Page { pub items: Vec<String>, pub next: Option<u32> }

fn receipt(id: u32, values: &[&dyn std::fmt::Debug]) -> Receipt {
    Receipt { id, summary: format!(\"{values:?}\") }
}

fn page(id: u32, values: &[&dyn std::fmt::Debug]) -> Page {
    Page { items: vec![format!(\"{values:?}\")], next: Some(id) }
}
";

impl Subject {
    pub fn name(self) -> &'static str {
        match self {
            Self::ToolCore => "tool-core",
            Self::Rmcp => "rmcp",
            Self::LlmTool => "llm-tool",
            Self::Rig => "rig",
        }
    }

    /// Each library has its default features.
    pub fn dependencies(self) -> String {
        let library = match self {
            Self::ToolCore => format!("tool-core = {{ path = {:?} }}", format!("{ROOT}/../tool-core")),
            Self::Rmcp => "rmcp = \"=3.17.1\"\nserde_json = \"1\"".into(),
            Self::LlmTool => "llm-tool = \"=0.10.5\"".into(),
            Self::Rig => "rig-agent = \"=0.44.0\"".into(),
        };
        format!(
            r#"{library}
schemars = "1"
serde = {{ version = "1", features = ["derive"] }}
tokio = {{ version = "1", features = ["rt", "time"] }}"#
        )
    }

    /// The tools, and a function that registers them all, so that the compiler can skip none.
    pub fn library(self, count: usize) -> String {
        let (mut items, mut methods) = (TYPES.to_owned(), String::new());
        for n in 0..count {
            self.write_tool(n, &mut items, &mut methods).expect("a string takes any text");
        }
        let each = |write: fn(usize) -> String| (0..count).map(write).collect::<String>();
        let tools = match self {
            Self::ToolCore => format!(
                "pub fn tools() -> tool_core::Registry {{\n    \
                tool_core::Registry::builder().tools(tool_core::tools![{}]).build().unwrap()\n}}",
                each(|n| format!("tool_{n}, "))
            ),
            Self::Rmcp => format!(
                "use rmcp::handler::server::{{router::tool::ToolRouter, wrapper::{{Json, Parameters}}}};\n\
                use rmcp::tool;\n\npub struct Server;\n\nimpl rmcp::ServerHandler for Server {{}}\n\n\
                #[rmcp::tool_router]\nimpl Server {{{methods}}}\n\n\
                pub fn tools() -> ToolRouter<Server> {{\n    Server::tool_router()\n}}"
            ),
            Self::LlmTool => format!(
                "pub fn tools() -> llm_tool::ToolRegistry {{\n    \
                let mut tools = llm_tool::ToolRegistry::new();\n{}    tools\n}}",
                each(|n| format!("    tools.register(Tool{n});\n"))
            ),
            Self::Rig => format!(
                "pub fn tools() -> rig_agent::tool::ToolSet {{\n    \
                let mut tools = rig_agent::tool::ToolSet::default();\n{}    tools\n}}",
                each(|n| format!("    tools.add_tool(Tool{n});\n"))
            ),
        };
        format!("{items}\n{tools}\n")
    }

    /// The macros of llm-tool and rig have no place for limits, so their tools go without.
    fn write_tool(self, n: usize, items: &mut String, methods: &mut String) -> std::fmt::Result {
        let arguments = [0, 1, 2, 3].map(|at| ARGUMENTS[(n + at * (1 + n / 11 % 10)) % 11]);
        let mut list = String::new();
        for (name, kind, docs, ours, theirs) in arguments {
            let limits = match self {
                Self::ToolCore if !ours.is_empty() => format!("#[arg({ours})] "),
                Self::Rmcp if !theirs.is_empty() => format!("#[schemars({theirs})] "),
                _ => String::new(),
            };
            write!(list, "\n    /// {docs}, for job {n}.\n    {limits}{name}: {kind},")?;
        }
        let docs = format!(
            "\n/// Does job {n} for a customer.\n///\n/// Use it once the {} is known.",
            arguments[0].0
        );
        let (output, make) = [("Receipt", "receipt"), ("Page", "page")][n % 2];
        let owner = if self == Self::Rmcp { "input." } else { "" };
        let values = arguments.map(|(name, ..)| format!("&{owner}{name}")).join(", ");
        let body = format!("{make}({n}, &[{values}])");
        let (attribute, error) = match self {
            Self::ToolCore => ("tool_core::agent_tool", "tool_core::ToolError"),
            Self::LlmTool => ("llm_tool::llm_tool", "llm_tool::ToolError"),
            Self::Rig => ("rig_agent::rig_tool", "rig_agent::tool::ToolExecutionError"),
            Self::Rmcp => {
                writeln!(
                    items,
                    "\n#[derive(serde::Deserialize, schemars::JsonSchema)]\nstruct Input{n} {{{list}\n}}"
                )?;
                return writeln!(
                    methods,
                    "{docs}\n#[tool]\nasync fn tool_{n}(&self, Parameters(input): Parameters<Input{n}>) \
                    -> Result<Json<{output}>, rmcp::ErrorData> {{\n    Ok(Json({body}))\n}}"
                );
            }
        };
        writeln!(
            items,
            "{docs}\n#[{attribute}]\nasync fn tool_{n}({list}\n) -> Result<{output}, {error}> {{\n    Ok({body})\n}}"
        )
    }

    /// A program that makes the call on its command line, and prints the result.
    pub fn program(self, package: &str) -> String {
        let call = match self {
            Self::ToolCore => "tools.call(&name, &input, &tool_core::Context::new()).await.into_json()".into(),
            Self::LlmTool => {
                "tools.dispatch_str(&name, &input, &llm_tool::ToolContext::new()).await.unwrap().into_content()".into()
            }
            Self::Rig => {
                "tools.execute(&name, input, &mut rig_agent::tool::ToolContext::new()).await.output().render()".into()
            }
            Self::Rmcp => format!(
                "use rmcp::model::{{CallToolRequestParams, CallToolResponse, RequestId}};
        let (transport, _client) = tokio::io::duplex(64);
        let service = rmcp::service::serve_directly({package}::Server, transport, None);
        let call = CallToolRequestParams::new(name).with_arguments(serde_json::from_str(&input).unwrap());
        let request = rmcp::service::RequestContext::new(RequestId::Number(1), service.peer().clone());
        let call = rmcp::handler::server::tool::ToolCallContext::new(&{package}::Server, call, request);
        let Ok(CallToolResponse::Complete(result)) = tools.call(call).await else {{ panic!(\"no result\") }};
        result.structured_content.unwrap().to_string()"
            ),
        };
        format!(
            r#"fn main() {{
    let [name, input] = [1, 2].map(|at| std::env::args().nth(at).unwrap());
    let tools = {package}::tools();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let result = runtime.block_on(async {{
        {call}
    }});
    println!("{{result}}");
}}
"#
        )
    }
}
