//! Joins a function's parameters into the one object that a call sends.

use serde_json::{Value, json};

use super::hidden;
use crate::codec::{Layout, Place, Rest};
use crate::json::text::code;
use crate::json::{self, Lookup};
use crate::schema;

/// The arguments so far.
pub(super) struct Root {
    /// Every argument, as one object.
    merged: Value,
    /// The variants of a flattened enum.
    variants: Vec<Value>,
    pub(super) layout: Layout,
}

impl Root {
    pub(super) fn new() -> Self {
        let merged =
            json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false});
        Self { merged, variants: Vec::new(), layout: Layout::default() }
    }

    /// Adds the next parameter, which is the argument `name`.
    pub(super) fn add_named(
        &mut self,
        place: Place,
        name: &str,
        mut own: Value,
        is_required: bool,
    ) -> Result<(), String> {
        let claimed = self.claim(name, &own);
        own[hidden::PARAMETER] = self.layout.places.len().into();
        self.layout.places.push(place);
        claimed?;
        self.merged["properties"][name] = own;
        if is_required && let Value::Array(required) = &mut self.merged["required"] {
            required.push(name.into());
        }
        Ok(())
    }

    /// Adds the next parameter, which reads the properties of `fields`, and says what is wrong with it.
    fn add(&mut self, place: Place, fields: &Value) -> Vec<String> {
        let problems =
            schema::properties(fields).filter_map(|(name, field)| self.claim(name, field).err()).collect();
        join(&mut self.merged, fields);
        self.layout.places.push(place);
        problems
    }

    /// Gives the argument `name` to the next parameter.
    fn claim(&mut self, name: &str, field: &Value) -> Result<(), String> {
        if self.merged.at("properties").has(name) {
            return Err(format!("the name `{name}` is taken by another argument"));
        }
        self.layout.slot_of.push(self.layout.places.len());
        if field.has(hidden::UNSHOWN_DEFAULT) {
            self.layout.unshown_defaults.push(name.to_owned());
        }
        Ok(())
    }

    /// Adds a flattened parameter, whose schema is `own`, a part of `types`.
    pub(super) fn add_flattened(&mut self, own: &Value, types: &Value) -> Vec<String> {
        let own = schema::unfold(own, types);
        if schema::is_struct(&own) {
            return self.add(Place::Flattened, &own);
        }
        let variants: Vec<Value> =
            json::items(&own["anyOf"]).iter().map(|one| schema::unfold(one, types)).collect();
        let fields = if variants.is_empty() { own } else { as_one_object(&variants) };
        let has_fields = |object: &Value| {
            object["type"] == "object"
                && object["properties"].is_object()
                && object.get("patternProperties").is_none()
        };
        let problem = if !has_fields(&fields) || !variants.iter().all(has_fields) {
            "only a struct, or an enum whose variants are all objects, can be flattened"
        } else if self.layout.rest.is_some() {
            "only one flattened argument can be an enum or hold a flattened map; put both in one struct"
        } else {
            self.merged["additionalProperties"] = fields["additionalProperties"].clone();
            if let Some(legend) = fields.get("description").filter(|_| !variants.is_empty()) {
                self.merged["description"] = legend.clone();
            }
            self.variants = variants;
            self.layout.rest = Some(Rest { slot: self.layout.places.len(), others: Default::default() });
            return self.add(Place::Flattened, &fields);
        };
        self.layout.places.push(Place::Flattened);
        vec![problem.to_owned()]
    }

    pub(super) fn add_alias(&mut self, alias: &str, main: &str) -> Result<(), String> {
        if self.merged["properties"].get(alias).or(self.merged[hidden::ALIASES].get(alias)).is_some() {
            return Err(format!("its alias `{alias}` is a name that an argument has already"));
        }
        self.merged[hidden::ALIASES][alias] = main.into();
        Ok(())
    }

    /// The arguments as one object, as a union if they are one, and the layout.
    pub(super) fn finish(self, definitions: Option<Value>) -> (Value, Option<Value>, Layout) {
        let Self { mut merged, variants, mut layout } = self;
        if let Some(rest) = &mut layout.rest {
            let slots = schema::properties(&merged).map(|(name, _)| name.clone()).zip(layout.slot_of.clone());
            rest.others = slots.filter(|(_, slot)| *slot != rest.slot).collect();
        }
        let mut union = match &layout.rest {
            Some(rest) if !variants.is_empty() => {
                let mut shared = merged.clone();
                let is_shared = |name: &str| rest.others.contains_key(name);
                let properties = schema::properties(&merged).filter(|(name, _)| is_shared(name));
                shared["properties"] = properties.map(|(name, own)| (name, own.clone())).collect();
                shared["required"] =
                    json::strings(&merged["required"]).filter(|name| is_shared(name)).collect();
                let branches = variants.iter().map(|variant| {
                    let mut branch = shared.clone();
                    branch["additionalProperties"] = variant["additionalProperties"].clone();
                    join(&mut branch, variant);
                    branch
                });
                Some(json::object([("anyOf", branches.collect())]))
            }
            _ => None,
        };
        if let Some(definitions) = definitions {
            if let Some(union) = &mut union {
                union["$defs"] = definitions.clone();
            }
            merged["$defs"] = definitions;
        }
        (merged, union, layout)
    }
}

/// Adds the properties of `fields` to `object`, with their aliases.
fn join(object: &mut Value, fields: &Value) {
    let (properties, required) = (&fields["properties"], json::items(&fields["required"]));
    schema::merge(object, json!({"properties": properties, "required": required}));
    for (alias, main) in json::entries(&fields[hidden::ALIASES]) {
        object[hidden::ALIASES][alias] = main.clone();
    }
    for keyword in [hidden::UNLISTED_ALIASES, hidden::CONTENT_KEY] {
        if let Some(note) = fields.get(keyword) {
            object[keyword] = note.clone();
        }
    }
    if let Some(probes) = fields[hidden::PROBES].as_array() {
        object[hidden::PROBES] = json::items(&object[hidden::PROBES]).iter().chain(probes).cloned().collect();
    }
    for mut probe in json::items(&fields[hidden::LOSS_PROBES]).iter().cloned() {
        probe["own_keys"] = schema::properties(fields).map(|(name, _)| name.as_str()).collect();
        object[hidden::LOSS_PROBES] =
            json::items(&object[hidden::LOSS_PROBES]).iter().cloned().chain([probe]).collect();
    }
}

/// One object with the fields of all `variants`, since several clients drop a tool with a union at its root.
/// The tag's description says which fields go with which variant, or the object's own if there is no tag.
fn as_one_object(variants: &[Value]) -> Value {
    let is_tag = |name: &&String| {
        variants
            .iter()
            .all(|variant| schema::tags(variant).any(|(key, value)| key == *name && value.is_string()))
    };
    let tag = schema::properties(&variants[0]).map(|(name, _)| name).find(is_tag);
    let mut object = json!({"type": "object", "properties": {}});
    for (name, _) in variants.iter().flat_map(schema::properties) {
        let mut forms: Vec<Value> = Vec::new();
        for form in variants.iter().filter_map(|variant| variant["properties"].get(name)) {
            if !forms.iter().any(|known| without_exemptions(known) == without_exemptions(form)) {
                forms.push(form.clone());
            }
        }
        let has_unshown_default = forms.iter().any(|form| form.get(hidden::UNSHOWN_DEFAULT).is_some());
        let mut property = if let [only] = &forms[..] { only.clone() } else { json!({"anyOf": forms}) };
        if has_unshown_default {
            property[hidden::UNSHOWN_DEFAULT] = true.into();
        }
        object["properties"][name] = property;
    }
    if let Some(tag) = tag {
        let names: Vec<&Value> =
            variants.iter().map(|variant| &variant["properties"][tag]["enum"][0]).collect();
        let legend: Vec<String> = names
            .iter()
            .zip(variants)
            .map(|(name, variant)| {
                format!("- {}: {}", name.as_str().unwrap_or_default(), legend(variant, Some(tag)))
            })
            .collect();
        object["properties"][tag] =
            json!({"type": "string", "enum": names, "description": legend.join("\n")});
    } else if variants.iter().any(|variant| variant.has("description")) {
        let lines: String = variants.iter().map(|variant| format!("\n- {}", legend(variant, None))).collect();
        object["description"] = format!("Send one of these:{lines}").into();
    }
    let is_always_required = |name: &&str| variants.iter().all(|variant| schema::is_required(variant, name));
    object["required"] = json::strings(&variants[0]["required"]).filter(is_always_required).collect();
    let is_closed = variants.iter().all(|variant| variant["additionalProperties"] == false);
    object["additionalProperties"] = if is_closed { false.into() } else { json!({}) };
    object
}

/// Their probes differ between variants, even for a field of one type.
fn without_exemptions(form: &Value) -> Value {
    let mut form = form.clone();
    schema::walk::rewrite(&mut form, &mut |inner| drop(json::take(inner, hidden::EXEMPT)));
    form
}

/// A line such as "Adds text. Needs `text`. May have `at`."
fn legend(variant: &Value, tag: Option<&String>) -> String {
    let docs = variant["description"].as_str().unwrap_or_default();
    let mut words: Vec<String> = docs.split_whitespace().map(str::to_owned).collect();
    for (verb, is_required) in [("Needs", true), ("May have", false)] {
        let fields: Vec<String> = schema::properties(variant)
            .filter(|(field, _)| Some(*field) != tag && schema::is_required(variant, field) == is_required)
            .map(|(field, _)| code(field))
            .collect();
        if !fields.is_empty() {
            words.push(format!("{verb} {}.", fields.join(", ")));
        }
    }
    if words.is_empty() { "Has no fields.".to_owned() } else { words.join(" ") }
}
