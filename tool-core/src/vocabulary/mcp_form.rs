//! A definition as MCP writes a tool, and back.

use serde_json::{Value, json};

use super::result_schema::ResultSchema;
use crate::schema::{self, Keywords};
use crate::{Definition, Options, Returns};

impl Definition {
    /// The tool as `tools/list` gives it. Its `outputSchema` is the success half of the result.
    pub fn to_mcp(&self) -> Value {
        let options = &self.options;
        let mut annotations = json!({
            "readOnlyHint": options.read_only,
            "idempotentHint": options.is_repeatable(),
            "openWorldHint": !options.closed_world,
        });
        // Left out, the hint is true: a tool that does not say what it does is not advertised as harmless.
        if options.read_only || (options.additive && !self.additive_is_hint) || options.destructive {
            annotations["destructiveHint"] = options.destructive.into();
        }
        let portable = |mut schema| {
            schema::walk::rewrite(&mut schema, &mut schema::replace_booleans);
            schema
        };
        let fields = [
            ("name", Some(json!(self.name))),
            ("title", options.title.as_deref().map(Value::from)),
            ("description", Some(json!(self.description))),
            ("inputSchema", Some(portable(self.parameters.clone()))),
            ("outputSchema", self.output_schema().map(portable)),
            ("annotations", Some(annotations)),
            ("icons", self.mcp.get("icons").cloned()),
            // A tool that runs here takes plain calls, whatever it was made from.
            ("execution", self.mcp.get("execution").filter(|_| self.enforced.is_none()).cloned()),
            ("_meta", options.meta.clone()),
        ];
        fields.into_iter().filter_map(|(field, value)| Some((field, value?))).collect()
    }

    /// Clients refuse a result that does not fit this. serde writes keys that schemars does not list, such as the tag of
    /// a struct, so objects are left open.
    fn output_schema(&self) -> Option<Value> {
        let mut success = self.success_schema().filter(|_| !self.returns_content())?;
        // Under these keywords, a part that takes more can make the whole take less.
        let counts_fits = |inner: &Value| {
            ["oneOf", "not", "if", "maxContains"].iter().any(|keyword| inner.get(keyword).is_some())
        };
        if self.result_kind == Returns::Json && !self.is_imported && !schema::walk::any(&success, counts_fits)
        {
            schema::walk::rewrite(&mut success, &mut |inner| {
                if inner["properties"].is_object() && inner["additionalProperties"] == false {
                    crate::json::take(inner, "additionalProperties");
                }
            });
        }
        Some(success)
    }

    /// Reads an MCP tool, and takes its hints at their word.
    pub fn from_mcp(tool: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let hints = &tool["annotations"];
        let read_only = hints["readOnlyHint"] == true;
        let mut mcp = Keywords::new();
        mcp.extend(tool.get("icons").map(|icons| ("icons".to_owned(), icons.clone())));
        // The other values leave a plain call possible, and so say nothing to a caller.
        if tool["execution"]["taskSupport"] == "required" {
            mcp.insert("execution".to_owned(), json!({"taskSupport": "required"}));
        }
        let additive = !read_only && hints["destructiveHint"] == false;
        let (name, description) = (text(&tool["name"]), text(&tool["description"]));
        Self {
            returns: ResultSchema::Whole(tool["outputSchema"].clone()),
            options: Options {
                title: text(&tool["title"]).or_else(|| text(&hints["title"])),
                read_only,
                // These three hints only mean something for a tool that writes.
                idempotent: !read_only && hints["idempotentHint"] == true,
                destructive: !read_only && hints["destructiveHint"] == true,
                additive,
                closed_world: hints["openWorldHint"] == false,
                meta: tool.get("_meta").cloned(),
                ..Options::default()
            },
            additive_is_hint: additive,
            mcp,
            ..Self::new(
                name.unwrap_or_default(),
                description.unwrap_or_default(),
                tool["inputSchema"].clone(),
            )
        }
    }
}
