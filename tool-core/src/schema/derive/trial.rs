//! Learns what schemars leaves out of a parameter's schema, by giving its type values to read.
//!
//! Take `struct Order { id: u8, prices: Map<Speed, u8>, #[serde(flatten)] to: Option<Address> }`.
//!
//! - If `Speed` has docs, the schema lets `prices` have any key. So the type is given
//!   `{"prices": {"?": null}, "id": 1}`. serde refuses the variant `?` and names those that it expects,
//!   which are the map's keys.
//! - The schema shows the fields of `Address` as optional, each on its own. So the type is given a `street`
//!   that nothing could read: `{"street": [[{}], [[]], {}], "id": 1, "prices": {}}`. A real optional field
//!   would refuse that. If it is read, serde has turned the whole `Address` into `None`, and would drop the
//!   valid fields of an incomplete one too.
//!
//! A trial needs a made-up value for each required field on the way. If the type refuses one, it learns nothing.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::codec::{Fill, Mismatch, Rules};
use crate::json;
use crate::schema::{self, Keywords, Sampler, walk};

/// A key that no enum has.
const UNKNOWN_KEY: &str = "?";

/// The names of fields that may be left out, though they take no `null` and show no default. The required
/// fields of a flattened `Option` look like that, and so do a few others.
pub(super) fn suspects(inlined: &Value) -> HashSet<String> {
    let mut found = HashSet::new();
    walk::visit(inlined, &mut |object| {
        for (name, field) in schema::properties(object).filter(|(name, _)| !schema::is_required(object, name))
        {
            if field.get("default").is_none() && !schema::is_nullable(field, inlined) {
                found.insert(name.clone());
            }
        }
    });
    found
}

/// What the trials of one parameter showed.
#[derive(Default)]
pub(super) struct Findings {
    maps: Vec<EnumMap>,
    /// Fields that serde drops together if one of them is missing.
    pub(super) optional_group: Option<Vec<String>>,
}

/// A map whose keys are an enum.
struct EnumMap {
    pointer: String,
    keys: &'static [&'static str],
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
        for EnumMap { pointer, keys } in self.maps.iter().rev() {
            if let Some(map) = root.pointer_mut(pointer).filter(|map| map.get("properties").is_none()) {
                let entry = std::mem::replace(&mut map["additionalProperties"], false.into());
                map["properties"] = keys.iter().map(|key| (*key, entry.clone())).collect();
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
        let mut sampler = Sampler::new(root);
        sampler.uses_examples = true;
        let sample = |schema: &Value| sampler.samples(schema).into_iter().next().unwrap_or_default();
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
                let mut tuple: Value = json::items(&own["prefixItems"]).iter().map(sample).collect();
                tuple[position] = item;
                embed(tuple)
            });
        }
        let with = |name: &str, value| {
            let mut object = Keywords::from_iter([(name.to_owned(), value)]);
            for other in json::strings(&own["required"]).filter(|other| *other != name) {
                object.insert(other.to_owned(), sample(&own["properties"][other]));
            }
            embed(object.into())
        };
        if own.get("properties").is_none()
            && own.get("additionalProperties").is_some_and(|entry| *entry != false)
        {
            let refusal = self.read(&with(UNKNOWN_KEY, Value::Null)).err();
            let keys = refusal.and_then(|refusal| refusal.variants_in_place_of(UNKNOWN_KEY));
            let key = keys.and_then(<[_]>::first).copied().unwrap_or("a");
            self.findings.maps.extend(keys.map(|keys| EnumMap { pointer: pointer.to_owned(), keys }));
            self.visit(&format!("{pointer}/additionalProperties"), &|entry| with(key, entry));
        }
        let optional = || schema::properties(own).filter(|(name, _)| !schema::is_required(own, name));
        // If another variant takes what this object refuses, every field would seem to swallow its value.
        if !has_rival
            && optional().any(|(name, _)| self.suspects.contains(name))
            && unreadable(own).is_some_and(|value| self.read(&embed(value)).is_err())
        {
            let swallowed: Vec<String> = optional()
                .filter(|(name, field)| {
                    unreadable(field).is_some_and(|value| self.read(&with(name, value)).is_ok())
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

    fn read(&mut self, value: &Value) -> Result<(), Mismatch> {
        static NO_RULES: LazyLock<Rules> =
            LazyLock::new(|| Rules::compile(&json!({})).expect("the empty schema compiles"));
        catch_unwind(AssertUnwindSafe(|| NO_RULES.fill_unchecked(self.slot, &value.to_string())))
            .map_err(|_| Mismatch::UNEXPLAINED)?
            .map_err(|(_, _, mismatch)| mismatch)
    }
}

fn has_tag(variant: &Value) -> bool {
    schema::tags(variant).any(|(name, _)| schema::is_required(variant, name))
}

/// A value of the wrong JSON type for `field`. It is nested and uneven, since serde reads a plain list as a struct.
fn unreadable(field: &Value) -> Option<Value> {
    let is_list = schema::has_type(field, "array");
    field.get("type").map(|_| if is_list { json!({"?": [[]]}) } else { json!([[{}], [[]], {}]) })
}
