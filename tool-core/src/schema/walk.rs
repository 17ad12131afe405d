//! The one place that knows which keywords hold schemas.
//!
//! Property names and the contents of `default`, `enum` and `examples` are data, and are never visited.

use serde_json::Value;

/// How a keyword holds its schemas.
enum Holds {
    /// One schema, or a list of them.
    Schemas,
    /// An object of schemas, by name.
    Named,
    Data,
}

fn holds(keyword: &str) -> Holds {
    match keyword {
        "items"
        | "prefixItems"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "anyOf"
        | "oneOf"
        | "allOf"
        | "not"
        | "if"
        | "then"
        | "else"
        | "contentSchema" => Holds::Schemas,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => Holds::Named,
        _ => Holds::Data,
    }
}

/// Whether `keyword` holds schemas.
pub(crate) fn is_applicator(keyword: &str) -> bool {
    !matches!(holds(keyword), Holds::Data)
}

/// A schema directly inside another.
#[derive(Debug)]
pub struct Child<'a, S> {
    /// The parent's keyword that holds it, such as `items` or `properties`.
    pub keyword: &'a str,
    /// The schema, by shared or mutable reference.
    pub schema: S,
}

/// Writes the shared and the mutable form of one function.
macro_rules! each_child {
    ($name:ident $(, $mutable:tt)?) => {
        /// Gives `take` each schema directly inside `schema`, with its keyword.
        pub(crate) fn $name<'a>(
            schema: &'a $($mutable)? Value,
            take: &mut dyn FnMut(&'a str, &'a $($mutable)? Value),
        ) {
            let Value::Object(keywords) = schema else { return };
            for (keyword, value) in keywords {
                match (holds(keyword), value) {
                    (Holds::Schemas, Value::Array(list)) => {
                        for schema in list {
                            take(keyword, schema);
                        }
                    }
                    (Holds::Schemas, schema) => take(keyword, schema),
                    (Holds::Named, Value::Object(named)) => {
                        for (_, schema) in named {
                            take(keyword, schema);
                        }
                    }
                    _ => {}
                }
            }
        }
    };
}

each_child!(each_child);
each_child!(each_child_mut, mut);

/// The schemas directly inside `schema`.
pub fn children(schema: &Value) -> Vec<Child<'_, &Value>> {
    let mut found = Vec::new();
    each_child(schema, &mut |keyword, schema| found.push(Child { keyword, schema }));
    found
}

/// The schemas directly inside `schema`, to change.
pub fn children_mut(schema: &mut Value) -> Vec<Child<'_, &mut Value>> {
    let mut found = Vec::new();
    each_child_mut(schema, &mut |keyword, schema| found.push(Child { keyword, schema }));
    found
}

/// Visits `schema` and every schema in it, parents first.
pub fn visit<'a>(schema: &'a Value, visitor: &mut dyn FnMut(&'a Value)) {
    visitor(schema);
    each_child(schema, &mut |_, child| visit(child, visitor));
}

/// Rewrites `schema` and every schema in it that is an object, parents first.
pub fn rewrite(schema: &mut Value, change: &mut dyn FnMut(&mut Value)) {
    if schema.is_object() {
        change(schema);
    }
    each_child_mut(schema, &mut |_, child| rewrite(child, change));
}

/// Whether `test` holds for `schema` or any schema in it.
pub fn any(schema: &Value, test: impl Fn(&Value) -> bool) -> bool {
    let mut found = false;
    visit(schema, &mut |schema| found = found || test(schema));
    found
}
