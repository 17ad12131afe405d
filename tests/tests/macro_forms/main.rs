//! Every way of writing a tool compiles without warnings, is described rightly, and runs.

#![deny(warnings)]

mod options;
mod parts;
mod places;
mod signatures;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tool_core::{Context, Definition, Registry, Tools};

/// A registry, with shorthands that take a tool's name.
struct Bench(Registry);

impl Bench {
    fn new(tools: Tools) -> Self {
        Self(Registry::builder().state(7_u32).tools(tools).build().unwrap())
    }

    fn names(&self) -> Vec<String> {
        self.0.definitions().iter().map(|definition| definition.name().to_owned()).collect()
    }

    fn definition(&self, name: &str) -> &Definition {
        self.0.definition(name).unwrap()
    }

    fn properties(&self, name: &str) -> Value {
        self.definition(name).parameters()["properties"].clone()
    }

    fn required(&self, name: &str) -> Value {
        self.definition(name).parameters().get("required").cloned().unwrap_or(json!([]))
    }

    fn result_type(&self, name: &str) -> Value {
        self.definition(name).returns()["oneOf"][0]["properties"]["result"]["type"].clone()
    }

    async fn call(&self, name: &str, arguments: Value) -> Value {
        self.0.call(name, &arguments.to_string(), &Context::new().principal("ann")).await.to_value()
    }

    async fn result(&self, name: &str, arguments: Value) -> Value {
        let outcome = self.call(name, arguments).await;
        assert_eq!(outcome["ok"], true, "{outcome}");
        outcome["result"].clone()
    }

    async fn code(&self, name: &str, arguments: Value) -> Value {
        self.call(name, arguments).await["error"]["code"].clone()
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "lowercase")]
enum Size {
    #[default]
    Small,
    Large,
}
