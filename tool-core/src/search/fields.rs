//! The texts of a tool that are searched, and how much each says about it.

use crate::{Definition, json, schema};

pub(super) const COUNT: usize = 7;

/// The weight of the name, which is the first field.
pub(super) const NAME: f32 = 2.0;

pub(super) struct Field<'a> {
    pub(super) weight: f32,
    pub(super) texts: Vec<&'a str>,
}

pub(super) fn of(tool: &Definition) -> [Field<'_>; COUNT] {
    let (mut names, mut descriptions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    schema::walk::visit(tool.parameters(), &mut |node| {
        names.extend(schema::properties(node).map(|(name, _)| name.as_str()));
        descriptions.extend(node["description"].as_str());
        values.extend(json::strings(&node["enum"]).chain(node["const"].as_str()));
    });
    let options = tool.options();
    [
        (NAME, vec![tool.name()]),
        (1.0, options.title.as_deref().into_iter().collect()),
        (1.0, options.tags.iter().map(String::as_str).collect()),
        (1.0, vec![tool.description()]),
        (0.5, names),
        (0.5, descriptions),
        (0.7, values),
    ]
    .map(|(weight, texts)| Field { weight, texts })
}
