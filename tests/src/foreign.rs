//! Somebody else's MCP server: it speaks 2025-06-18 only, lists in pages, and makes mistakes.

use serde_json::{Value, json};

/// The response to `request`, unless it is a notification.
pub fn answer(request: &Value) -> Option<Value> {
    let (id, parameters) = (request.get("id")?, &request["params"]);
    let result = match request["method"].as_str()? {
        "initialize" => Some(json!({
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "foreign", "version": "1"},
        })),
        "tools/list" => Some(page(parameters["cursor"].as_str())),
        "tools/call" => call(parameters["name"].as_str()?, &parameters["arguments"]),
        _ => None,
    };
    let code = if parameters["name"] == "crash" { -32603 } else { -32601 };
    Some(match result {
        Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": "a secret"}}),
    })
}

fn page(cursor: Option<&str>) -> Value {
    let plain =
        |name: &str| json!({"name": name, "description": "Does it.", "inputSchema": {"type": "object"}});
    let number =
        json!({"type": "object", "properties": {"n": {"type": "integer", "maximum": 9}}, "required": ["n"]});
    match cursor {
        // An empty cursor is a cursor.
        None => json!({"nextCursor": "", "tools": [
            {"name": "math.double", "inputSchema": number, "annotations": {"readOnlyHint": true, "openWorldHint": false},
             "outputSchema": {"type": "object", "properties": {"twice": {"type": "integer"}}}},
            {"name": "bad_schema", "inputSchema": {"type": "object", "properties": {"n": {"type": "whole"}}}},
        ]}),
        Some("") => json!({"nextCursor": "last", "tools": [
            {"name": "no_schema", "inputSchema": 7},
            {"name": "too_deep", "inputSchema": chain(1000)},
            plain("greet"),
            plain("math_double"),
        ]}),
        Some(_) => json!({"tools": [
                   plain("complain"),
        plain("crash"),
                   plain("unimplemented"),
                   {"name": "break_promise", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}},
               ]}),
    }
}

/// A schema with this many definitions, each of which refers to the next.
fn chain(links: usize) -> Value {
    let link =
        |to: usize| json!({"type": "object", "properties": {"next": {"$ref": format!("#/$defs/d{to}")}}});
    let mut schema = link(0);
    schema["$defs"] = (0..links).map(|at| (format!("d{at}"), link((at + 1) % links))).collect();
    schema
}

fn call(name: &str, arguments: &Value) -> Option<Value> {
    let text = |text: &str| json!([{"type": "text", "text": text}]);
    Some(match name {
        "math.double" => {
            json!({"content": text("twice"), "structuredContent": {"twice": arguments["n"].as_i64()? * 2}})
        }
        "greet" | "break_promise" => json!({"content": text("Hello")}),
        "complain" => json!({"content": text("No such file."), "isError": true}),
        _ => return None,
    })
}
