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
macro_rules! children {
    ($(#[$docs:meta])* $name:ident, $as_object:ident $(, $mutable:tt)?) => {
        $(#[$docs])*
        pub fn $name(schema: &$($mutable)? Value) -> Vec<Child<'_, &$($mutable)? Value>> {
            let mut found = Vec::new();
            for (keyword, value) in schema.$as_object().into_iter().flatten() {
                match (holds(keyword), value) {
                    (Holds::Schemas, Value::Array(list)) => {
                        found.extend(IntoIterator::into_iter(list).map(|schema| Child { keyword, schema }));
                    }
                    (Holds::Schemas, schema) => found.push(Child { keyword, schema }),
                    (Holds::Named, Value::Object(named)) => {
                        found.extend(IntoIterator::into_iter(named).map(|(_, schema)| Child { keyword, schema }));
                    }
                    _ => {}
                }
            }
            found
        }
    };
}

children!(
    /// The schemas directly inside `schema`.
    children, as_object
);
children!(
    /// The schemas directly inside `schema`, to change.
    children_mut, as_object_mut, mut
);

/// Visits `schema` and every schema in it, parents first.
pub fn visit<'a>(schema: &'a Value, visitor: &mut impl FnMut(&'a Value)) {
    visitor(schema);
    for child in children(schema) {
        visit(child.schema, visitor);
    }
}

/// Rewrites `schema` and every schema in it that is an object, parents first.
pub fn rewrite(schema: &mut Value, change: &mut impl FnMut(&mut Value)) {
    if schema.is_object() {
        change(schema);
    }
    for child in children_mut(schema) {
        rewrite(child.schema, change);
    }
}

/// Whether `test` holds for `schema` or any schema in it.
pub fn any(schema: &Value, test: impl Fn(&Value) -> bool) -> bool {
    let mut found = false;
    visit(schema, &mut |schema| found = found || test(schema));
    found
}
