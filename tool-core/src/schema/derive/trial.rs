//! Learns what schemars leaves out of a parameter's schema, by giving its type values to read.
//!
//! A trial needs a made-up value for each required field on the way. If the type refuses one, it learns nothing.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::codec::{Fill, Rules};
use crate::json;
use crate::schema::{self, Keywords, walk};

/// The names of fields that may be left out, though they take no `null` and show no default. The required
/// fields of a flattened `Option` look like that, and so do a few others.
pub(super) fn suspects(inlined: &Value) -> HashSet<String> {
    let mut found = HashSet::new();
    walk::visit(inlined, &mut |object| {
        for (name, field) in schema::properties(object).filter(|(name, _)| !schema::is_required(object, name))
        {
            let is_null = |schema: &Value| schema::has_type(schema, "null");
            if field.get("default").is_none()
                && !is_null(field)
                && !json::items(&field["anyOf"]).iter().any(is_null)
            {
                found.insert(name.clone());
            }
        }
    });
    found
}

/// What the trials of one parameter showed.
#[derive(Default)]
pub(super) struct Findings {
    /// The pointer to each map whose keys are an enum, and those keys.
    maps: Vec<(String, Vec<String>)>,
    /// Fields that serde drops together if one of them is missing.
    pub(super) optional_group: Option<Vec<String>>,
}

impl Findings {
    /// Tries the type in `slot`, whose exact schema is at `pointer` in `root`.
    pub(super) fn of(slot: &mut dyn Fill, root: &Value, pointer: &str, suspects: &HashSet<String>) -> Self {
        let mut trial = Trial { slot, root, suspects, entered: HashSet::new(), findings: Self::default() };
        trial.visit(pointer, &|value| value);
        trial.findings
    }

    /// Gives each enum-keyed map the form that schemars writes only for enums without docs.
    pub(super) fn list_keys(&self, root: &mut Value) {
        // Inner maps first, since listing the keys moves them.
        for (pointer, keys) in self.maps.iter().rev() {
            if let Some(map) = root.pointer_mut(pointer).filter(|map| map.get("properties").is_none()) {
                let entry = std::mem::replace(&mut map["additionalProperties"], false.into());
                map["properties"] = keys.iter().map(|key| (key, entry.clone())).collect();
            }
        }
    }
}

/// Makes the parameter's whole value around the part on trial.
type Embed<'a> = &'a dyn Fn(Value) -> Value;

struct Trial<'a> {
    slot: &'a mut dyn Fill,
    root: &'a Value,
    suspects: &'a HashSet<String>,
    entered: HashSet<&'a str>,
    findings: Findings,
}

impl Trial<'_> {
    fn visit(&mut self, pointer: &str, embed: Embed<'_>) {
        self.visit_variant(pointer, embed, false);
    }

    /// `has_rival` says that serde may read the same object as another variant.
    fn visit_variant(&mut self, pointer: &str, embed: Embed<'_>, has_rival: bool) {
        let root = self.root;
        let Some(own) = root.pointer(pointer) else { return };
        if let Some(target) = own["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'))
            && self.entered.insert(target)
        {
            self.visit_variant(target, embed, has_rival);
        }
        let variants = json::items(&own["anyOf"]);
        let objects = || {
            variants
                .iter()
                .filter(|variant| variant.get("type").is_none() || schema::has_type(variant, "object"))
        };
        let is_untagged = objects().count() > 1 && !objects().all(has_tag);
        for position in 0..variants.len() {
            self.visit_variant(&format!("{pointer}/anyOf/{position}"), embed, has_rival || is_untagged);
        }
        if own["items"].is_object() {
            self.visit(&format!("{pointer}/items"), &|item| embed(json!([item])));
        }
        for position in 0..json::items(&own["prefixItems"]).len() {
            self.visit(&format!("{pointer}/prefixItems/{position}"), &|item| {
                let mut tuple: Value =
                    json::items(&own["prefixItems"]).iter().map(|item| sample(item, root, 0)).collect();
                tuple[position] = item;
                embed(tuple)
            });
        }
        let with = |name: &str, value| {
            let mut object = Keywords::from_iter([(name.to_owned(), value)]);
            object.extend(required_fields(own, root, 0).filter(|(other, _)| other != name));
            embed(object.into())
        };
        if own.get("properties").is_none()
            && own.get("additionalProperties").is_some_and(|entry| *entry != false)
        {
            let keys = self.read(&with("?", Value::Null)).err().and_then(|refusal| expected_names(&refusal));
            let key = keys.iter().flatten().next().map_or("a", String::as_str).to_owned();
            self.findings.maps.extend(keys.map(|keys| (pointer.to_owned(), keys)));
            self.visit(&format!("{pointer}/additionalProperties"), &|entry| with(&key, entry));
        }
        let optional = || schema::properties(own).filter(|(name, _)| !schema::is_required(own, name));
        // Another variant, of this union or one around it, can take what this object refuses. That looks the same.
        if !has_rival
            && optional().any(|(name, _)| self.suspects.contains(name))
            && mismatch(own).is_some_and(|value| self.read(&embed(value)).is_err())
        {
            let swallowed: Vec<String> = optional()
                .filter(|(name, field)| {
                    mismatch(field).is_some_and(|value| self.read(&with(name, value)).is_ok())
                })
                .map(|(name, _)| name.clone())
                .collect();
            if swallowed.len() > 1 && swallowed.iter().any(|name| self.suspects.contains(name)) {
                self.findings.optional_group = Some(swallowed);
            }
        }
        for (name, _) in schema::properties(own) {
            let escaped = name.replace('~', "~0").replace('/', "~1");
            self.visit(&format!("{pointer}/properties/{escaped}"), &|field| with(name, field));
        }
    }

    fn read(&mut self, value: &Value) -> Result<(), String> {
        static NO_RULES: LazyLock<Rules> =
            LazyLock::new(|| Rules::compile(&json!({})).expect("the empty schema compiles"));
        catch_unwind(AssertUnwindSafe(|| NO_RULES.fill_unchecked(self.slot, &value.to_string())))
            .map_err(|_| String::new())?
            .map_err(|(_, _, mismatch)| mismatch.to_string())
    }
}

fn has_tag(variant: &Value) -> bool {
    schema::properties(variant)
        .any(|(name, field)| schema::is_required(variant, name) && json::items(&field["enum"]).len() == 1)
}

/// The names in serde's refusal of the variant `?`, unless the list was clipped.
fn expected_names(refusal: &str) -> Option<Vec<String>> {
    let (_, list) = refusal.strip_suffix("`)")?.split_once("unknown variant `?`, expected ")?;
    Some(list.split('`').skip(1).step_by(2).map(str::to_owned).collect())
}

/// A value that not even a lenient reader of `field` takes.
fn mismatch(field: &Value) -> Option<Value> {
    let is_list = schema::has_type(field, "array");
    field.get("type").map(|_| if is_list { json!({"?": [[]]}) } else { json!([[{}], [[]], {}]) })
}

fn required_fields<'a>(
    object: &'a Value,
    root: &'a Value,
    depth: usize,
) -> impl Iterator<Item = (String, Value)> + 'a {
    json::strings(&object["required"])
        .map(move |name| (name.to_owned(), sample(&object["properties"][name], root, depth + 1)))
}

/// A small value that most types with this schema accept.
fn sample(own: &Value, root: &Value, depth: usize) -> Value {
    if depth > 8 {
        return Value::Null;
    }
    if let Some(inner) =
        own["$ref"].as_str().and_then(|name| schema::resolve(root, name)).or(own["anyOf"].get(0))
    {
        return sample(inner, root, depth + 1);
    }
    if let Some(known) = own["enum"].get(0).or(own["examples"].get(0)) {
        return known.clone();
    }
    match (schema::types(own).next(), own["format"].as_str()) {
        (Some("object"), _) => required_fields(own, root, depth).collect(),
        (Some("array"), _) => {
            let item = |at| own["prefixItems"].get(at).unwrap_or(&own["items"]);
            let length = own["minItems"].as_u64().unwrap_or(0).min(32) as usize;
            (0..length).map(|at| sample(item(at), root, depth + 1)).collect()
        }
        (Some("boolean"), _) => false.into(),
        (Some("integer" | "number"), _) => 1.into(),
        (Some("string"), Some("uuid")) => "00000000-0000-0000-0000-000000000000".into(),
        (Some("string"), Some("date")) => "2030-01-01".into(),
        (Some("string"), Some("date-time")) => "2030-01-01T00:00:00Z".into(),
        (Some("string"), Some("uri")) => "a:b".into(),
        (Some("string"), _) => "a".into(),
        _ => Value::Null,
    }
}
