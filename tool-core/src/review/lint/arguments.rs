//! Rules on whether a model can tell what to pass.

use serde_json::Value;

use super::subject::{Field, Subject, shown};
use super::verbs;
use crate::json::text::listed;
use crate::schema;
use crate::search::words::{self, Vocabulary};

/// The keywords that give a value some shape.
const SHAPES: &[&str] =
    &["type", "enum", "const", "$ref", "$dynamicRef", "anyOf", "oneOf", "allOf", "properties", "items"];

/// "`a` has no type", "`a` and `b` have no type".
fn lack(mut names: Vec<String>, what: &str) -> Option<String> {
    let mut seen = foldhash::HashSet::default();
    names.retain(|name| seen.insert(name.clone()));
    let verb = if names.len() == 1 { "has" } else { "have" };
    (!names.is_empty()).then(|| format!("{} {verb} no {what}", listed(names, "and")))
}

pub(super) fn undescribed(tool: &Subject<'_>) -> Option<String> {
    let root = tool.definition.parameters();
    // Python servers often explain arguments in the tool's docstring.
    let explained: foldhash::HashSet<&str> =
        pattern!(r"`([\w-]+)`|(?m:^)[\s*-]*(?::param )?([\w-]+)(?: \([^)\n]*\))?: ")
            .captures_iter(tool.definition.description())
            .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
            .collect();
    let speaks_for_itself = |field: &Field<'_>| {
        let mut inner = field.forms.iter().flat_map(|form| schema::properties(form)).peekable();
        field.has(&["enum", "const"])
            || (inner.peek().is_some()
                && inner.all(|(name, schema)| !Field::new(name, schema, root).description().is_empty()))
    };
    let bare = tool.arguments.iter().filter(|field| {
        field.description().is_empty()
            && field.forms[0] != false
            && !explained.contains(field.name)
            && !speaks_for_itself(field)
    });
    lack(bare.map(|field| shown(field.name)).collect(), "description")
}

fn is_untyped(schema: &Value) -> bool {
    schema == true || (schema.is_object() && SHAPES.iter().all(|keyword| schema.get(keyword).is_none()))
}

pub(super) fn untyped(tool: &Subject<'_>) -> Option<String> {
    let root = tool.definition.parameters();
    let has_untyped_items = |form: &&Value| {
        schema::has_type(form, "array")
            && form.get("prefixItems").is_none()
            && form.get("items").is_none_or(is_untyped)
    };
    let names = tool.properties().into_iter().filter_map(|property| {
        let (name, schema) = (property.name, property.schema);
        let field = Field::new(name, schema, root);
        // The branches of a typed schema may only add conditions.
        if schema.get("type").is_none()
            && field.forms.iter().any(|form| is_untyped(form))
            && !field.has(&["allOf"])
        {
            Some(property.shown())
        } else {
            field.forms.iter().any(has_untyped_items).then(|| format!("each item of {}", property.shown()))
        }
    });
    lack(names.collect(), "type")
}

pub(super) fn catch_all(tool: &Subject<'_>) -> Option<String> {
    static CONTAINERS: Vocabulary = Vocabulary::new(
        "arg args arguments blob data input inputs instruction instructions json kwargs options parameters params
         payload prompt raw request string user",
    );
    // For these, the text itself is the subject.
    static TEXT_TOOLS: Vocabulary =
        Vocabulary::new("ask chat classify complete echo generate llm summarize summarise translate");
    let [field] = &tool.arguments[..] else { return None };
    let description = field.description();
    let is_container = field.words.iter().all(|word| CONTAINERS.has(word)) && field.words != ["user"];
    let has_fields = |form: &&Value| {
        schema::properties(form).next().is_some()
            || form.get("patternProperties").is_some()
            || form.get("additionalProperties").is_some_and(|values| !is_untyped(values))
    };
    if is_untyped(field.forms[0])
        || (is_container && field.has_type("object") && !field.forms.iter().any(has_fields))
    {
        return Some(format!("its only argument, {}, takes data of any shape", shown(field.name)));
    }
    let whole_request = pattern!(
        r"(?i-u)\b(?:entire|whole|full|complete|raw|original|verbatim) (?:user(?:'s)? (?:prompt|request|message|input)",
        r"|prompt|request)\b|\buser(?:'s)? (?:entire|whole|full|complete|raw|original) |\b(?:everything|whatever) the user\b",
    );
    let packed = pattern!(
        r"(?i-u)\b(?:user|request|anything|everything|arguments|parameters|free[ -](?:form|text))\b"
    );
    let takes_all = whole_request.is_match(description)
        || (is_container
            && (packed.is_match(description) || verbs::says_nothing(&words::split(description))));
    (field.is_free_text() && takes_all && !TEXT_TOOLS.has_any(&tool.name))
        .then(|| format!("its only argument, {}, is free text that no schema can check", shown(field.name)))
}
