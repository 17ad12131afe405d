//! A definition with what several rules need, worked out once.

use serde_json::Value;

use super::secrets::redact;
use super::verbs::{self, Verb};
use crate::json;
use crate::json::text::{ECHO, clip, code};
use crate::schema::{self, walk};
use crate::search::{first_sentence, words};
use crate::{Definition, Options, Returns};

/// As deep as `serde_json` parses. Only a value built in code can be deeper.
pub(super) const MAX_DEPTH: usize = 128;

pub(super) struct Subject<'a> {
    pub(super) definition: &'a Definition,
    /// The words of the name.
    pub(super) name: Vec<String>,
    /// The description's first sentence. Later ones tend to speak of other tools.
    pub(super) summary: &'a str,
    pub(super) summary_words: Vec<String>,
    /// The top-level arguments.
    pub(super) arguments: Vec<Field<'a>>,
    /// Whether the schemas are too deep for a recursive walk.
    pub(super) too_deep: bool,
}

impl<'a> Subject<'a> {
    pub(super) fn new(definition: &'a Definition) -> Self {
        let summary = first_sentence(definition.description());
        let root = definition.parameters();
        let too_deep = [root, definition.returns()].iter().any(|schema| is_deeper(schema, MAX_DEPTH));
        let arguments = schema::properties(root).filter(|_| !too_deep);
        Self {
            definition,
            name: words::split(definition.name()),
            summary,
            summary_words: words::split(summary),
            arguments: arguments.map(|(name, schema)| Field::new(name, schema, root)).collect(),
            too_deep,
        }
    }

    pub(super) fn options(&self) -> &'a Options {
        self.definition.options()
    }

    /// Whether it was designed with this crate.
    pub(super) fn is_own(&self) -> bool {
        self.definition.result_kind() != Returns::Foreign && !self.definition.is_imported()
    }

    /// The first verb of the name, which may follow a namespace.
    pub(super) fn verb(&self) -> Option<Verb> {
        self.name.iter().find_map(|word| verbs::plain(word))
    }

    /// The verb that the description starts with.
    pub(super) fn summary_verb(&self) -> Option<Verb> {
        verbs::inflected(self.summary_words.first()?)
    }

    /// The values of an argument that picks what the tool does, as the verb that each starts with.
    pub(super) fn operations(&self) -> Option<(&Field<'a>, Vec<Option<Verb>>)> {
        self.arguments.iter().find_map(|field| {
            let selects = matches!(
                field.words.last()?.as_str(),
                "action" | "method" | "operation" | "op" | "command" | "mode"
            );
            let verb = |value: &str| verbs::plain(words::split(value).first()?);
            let verbs: Vec<_> = field.values().filter(|_| selects).map(verb).collect();
            (!verbs.is_empty()).then_some((field, verbs))
        })
    }

    /// Every property in the arguments, at any depth.
    pub(super) fn properties(&self) -> Vec<Property<'a>> {
        let mut found = Vec::new();
        if !self.too_deep {
            collect_properties(self.definition.parameters(), &[], &mut found);
        }
        found
    }
}

pub(super) struct Property<'a> {
    parents: Vec<&'a str>,
    pub(super) name: &'a str,
    pub(super) schema: &'a Value,
}

impl Property<'_> {
    /// Its name after those of the properties around it, fit for a message.
    pub(super) fn shown(&self) -> String {
        shown(&[&self.parents[..], &[self.name]].concat().join("."))
    }
}

fn collect_properties<'a>(schema: &'a Value, parents: &[&'a str], found: &mut Vec<Property<'a>>) {
    for (name, schema) in schema::properties(schema) {
        found.push(Property { parents: parents.to_vec(), name, schema });
        collect_properties(schema, &[parents, &[name.as_str()]].concat(), found);
    }
    for child in walk::children(schema).into_iter().filter(|child| child.keyword != "properties") {
        // Properties under these add a condition to a field that is declared elsewhere.
        let is_condition =
            matches!(child.keyword, "if" | "then" | "else" | "not" | "dependentSchemas" | "contains")
                || (matches!(child.keyword, "anyOf" | "oneOf" | "allOf")
                    && schema.get("properties").is_some());
        if !is_condition {
            collect_properties(child.schema, parents, found);
        }
    }
}

fn is_deeper(value: &Value, limit: usize) -> bool {
    match value {
        _ if limit == 0 => true,
        Value::Array(items) => items.iter().any(|item| is_deeper(item, limit - 1)),
        Value::Object(fields) => fields.values().any(|field| is_deeper(field, limit - 1)),
        _ => false,
    }
}

/// One property, seen through references and unions.
pub(super) struct Field<'a> {
    pub(super) name: &'a str,
    pub(super) words: Vec<String>,
    /// Its own schema, then those that it refers to or is a union of.
    pub(super) forms: Vec<&'a Value>,
}

impl<'a> Field<'a> {
    pub(super) fn new(name: &'a str, schema: &'a Value, root: &'a Value) -> Self {
        let enters = |_: &Value, keyword: &str| matches!(keyword, "$ref" | "anyOf" | "oneOf" | "allOf");
        let forms = schema::follow(schema, root, enters).collect();
        Self { name, words: words::split(name), forms }
    }

    pub(super) fn description(&self) -> &'a str {
        let texts = self.forms.iter().filter_map(|form| form["description"].as_str());
        texts.map(str::trim).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// Whether it uses any of `keywords`.
    pub(super) fn has(&self, keywords: &[&str]) -> bool {
        self.forms.iter().any(|form| keywords.iter().any(|keyword| form.get(keyword).is_some()))
    }

    pub(super) fn has_type(&self, name: &str) -> bool {
        self.forms.iter().any(|form| schema::has_type(form, name))
    }

    pub(super) fn is_free_text(&self) -> bool {
        self.has_type("string") && !self.has(&["enum", "const", "pattern", "format"])
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &'a str> {
        self.forms.iter().flat_map(|form| json::strings(&form["enum"]).chain(form["const"].as_str()))
    }
}

/// Someone else's `text`, fit for a message. Secrets go first, since a clipped one is no longer recognised.
pub(super) fn shown(text: &str) -> String {
    code(&clip(&redact(text), ECHO))
}
