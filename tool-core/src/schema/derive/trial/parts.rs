//! Finds the parts of a call that are at given places of a parameter's schema.

use std::collections::HashSet;
use std::ptr;

use serde_json::Value;

use super::{Spot, has_tag, member};
use crate::json::{self, Lookup, Segment};
use crate::schema;

/// A parameter's value, or a value inside it.
pub(super) struct Part<'a> {
    pub(super) text: &'a str,
    pub(super) schema: &'a Value,
    holder: Option<&'a Holder<'a>>,
}

/// The list or object that holds a part.
struct Holder<'a> {
    text: &'a str,
    /// Those that it may be meant for.
    schemas: &'a [&'a Value],
    /// Where in it the part is.
    segment: Segment<'a>,
    outer: Option<&'a Holder<'a>>,
}

impl Part<'_> {
    /// Its path in the call, if the parameter is this `argument` or else flattened.
    pub(super) fn path(&self, argument: Option<&str>) -> String {
        let mut path = String::new();
        let inside = self.holders().map(|holder| holder.segment);
        argument.map(Segment::Key).into_iter().chain(inside).for_each(|segment| segment.append_to(&mut path));
        path
    }

    /// The parameter's text on each side of it. Of a list or a map, that has only the entry which leads here. Of a
    /// recursive type it has only the innermost level, since serde may read each level several times.
    pub(super) fn surroundings(&self) -> (String, String) {
        let mut way: Vec<&Holder<'_>> = Vec::new();
        for holder in self.holders() {
            let addresses =
                |one: &Holder<'_>| one.schemas.iter().map(|own| ptr::from_ref(*own)).collect::<Vec<_>>();
            way.truncate(
                way.iter().position(|outer| addresses(outer) == addresses(holder)).unwrap_or(way.len()),
            );
            way.push(holder);
        }
        let spot = way.into_iter().fold(Spot::default(), |spot, holder| holder.place_in(&spot));
        (spot.before, spot.after)
    }

    /// All of the parameter's text on each side of it.
    pub(super) fn whole_surroundings(&self) -> (String, String) {
        let whole = self.holders().next().map_or(self.text, |outermost| outermost.text);
        let (before, rest) = whole.split_at(self.text.as_ptr().addr() - whole.as_ptr().addr());
        (before.to_owned(), rest[self.text.len()..].to_owned())
    }

    /// Whether its schema lists it, or each of its keys. Otherwise it is meant for another untagged variant.
    pub(super) fn has_listed_names(&self) -> bool {
        let mut values = json::items(self.schema.at("enum")).iter();
        let is_listed = |key: &str| !schema::is_struct(self.schema) || self.schema["properties"].has(key);
        (!self.schema.has("enum") || values.any(|value| json::same(self.text, &value.to_string())))
            && json::members(self.text).all(|member| is_listed(&member.name))
    }

    /// From the outermost in.
    fn holders(&self) -> impl Iterator<Item = &Holder<'_>> {
        std::iter::successors(self.holder, |holder| holder.outer).collect::<Vec<_>>().into_iter().rev()
    }
}

impl Holder<'_> {
    /// The place of the part, if this holder is at `spot`.
    fn place_in(&self, spot: &Spot) -> Spot {
        match self.segment {
            Segment::Key(key) => {
                let is_field = |name: &str| self.schemas.iter().any(|own| own.at("properties").has(name));
                let is_struct = self.schemas.iter().any(|own| own.has("properties"));
                let fields: Vec<String> = json::members(self.text)
                    .take_while(|_| is_struct)
                    .filter(|other| other.name != key && is_field(&other.name))
                    .map(|other| member(&other.name, other.text))
                    .collect();
                spot.property(key, fields.iter().map(String::as_str))
            }
            Segment::Index(position) if self.schemas.iter().any(|own| own.has("prefixItems")) => {
                spot.item(position, &json::elements(self.text).collect::<Vec<_>>())
            }
            Segment::Index(_) => spot.inner("items", "[", "]"),
        }
    }
}

/// Gives `look` each part of `value` that is at one of `pointers`, with that one's position. `value` is that of the
/// parameter in `slot`, and `root` has each parameter's schema.
pub(super) fn each_part_at(pointers: &[&str], root: &Value, slot: usize, value: &str, look: &mut Look<'_>) {
    let places: Vec<Option<&Value>> = pointers.iter().map(|pointer| json::pointer(root, pointer)).collect();
    let outer =
        pointers.iter().flat_map(|pointer| pointer.match_indices('/').map(|(end, _)| &pointer[..end]));
    let on_the_way = outer.map(|pointer| json::pointer(root, pointer)).chain(places.iter().copied());
    let mut on_the_way: HashSet<_> = on_the_way.flatten().map(ptr::from_ref).collect();
    if pointers.iter().any(|pointer| pointer.starts_with("/$defs/")) {
        schema::walk::visit(root, &mut |own| {
            on_the_way.extend(schema::has_reference(own).then(|| ptr::from_ref(own)))
        });
    }
    Search { root, places, on_the_way, look }.enter(vec![&root["prefixItems"][slot]], value, None);
}

type Look<'a> = dyn FnMut(usize, &Part<'_>) + 'a;

struct Search<'a, 'l> {
    root: &'a Value,
    places: Vec<Option<&'a Value>>,
    /// The schemas that are a place, or may lead to one.
    on_the_way: HashSet<*const Value>,
    look: &'a mut Look<'l>,
}

impl<'a> Search<'a, '_> {
    /// All the `schemas` of one value go down together, so that nested unions do not multiply the work.
    fn enter(&mut self, schemas: Vec<&'a Value>, text: &str, holder: Option<&Holder<'_>>) {
        let mut seen = HashSet::new();
        let schemas: Vec<&Value> = schemas
            .into_iter()
            .filter(|own| self.on_the_way.contains(&ptr::from_ref(*own)))
            .flat_map(|own| schema::follow(own, self.root, |_, keyword| matches!(keyword, "$ref" | "anyOf")))
            .filter(|own| self.on_the_way.contains(&ptr::from_ref(*own)) && seen.insert(ptr::from_ref(*own)))
            .filter(|own| has_tags_of(own, text))
            .collect();
        if schemas.is_empty() || text == "null" {
            return;
        }
        for &schema in &schemas {
            let here = self
                .places
                .iter()
                .enumerate()
                .filter(|(_, place)| place.is_some_and(|own| ptr::eq(own, schema)));
            here.for_each(|(position, _)| (self.look)(position, &Part { text, schema, holder }));
        }
        for (position, item) in json::elements(text).enumerate() {
            let inner =
                schemas.iter().map(|own| own.at("prefixItems").get(position).unwrap_or(own.at("items")));
            let segment = Segment::Index(position);
            self.enter(
                inner.collect(),
                item,
                Some(&Holder { text, schemas: &schemas, segment, outer: holder }),
            );
        }
        for json::Member { name, text: member } in json::members(text) {
            let inner =
                schemas.iter().map(|own| own.at("properties").get(&*name).unwrap_or(schema_of_entries(own)));
            let segment = Segment::Key(&name);
            self.enter(
                inner.collect(),
                member,
                Some(&Holder { text, schemas: &schemas, segment, outer: holder }),
            );
        }
    }
}

fn schema_of_entries(map: &Value) -> &Value {
    json::entries(map.at("patternProperties"))
        .next()
        .map_or(map.at("additionalProperties"), |(_, entry)| entry)
}

/// Whether `value` has the tags of `variant`, if that has any.
fn has_tags_of(variant: &Value, value: &str) -> bool {
    let is_sent = |(key, tag): (&String, &Value)| {
        json::member(value, key).is_none_or(|sent| json::same(sent, &tag.to_string()))
    };
    !has_tag(variant) || schema::tags(variant).all(is_sent)
}
