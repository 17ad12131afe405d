//! Compiles a JSON Schema to rules.

use std::ops::RangeInclusive;

use foldhash::{HashMap, HashMapExt};
use serde_json::{Value, json};

use super::aliases::Aliases;
use super::exemption::{self, Exemption};
use super::leniency::Leniency;
use super::losses::Losses;
use super::number::{Bound, Limit};
use super::union::Union;
use super::{
    ANYTHING, INTEGER_KEYS, Kinds, ListRule, ObjectRule, Patterned, Property, RuleId, Rules, SafeRanges,
    ValueRule, nesting,
};
use crate::json::{self, Lookup};
use crate::schema::derive::hidden;
use crate::schema::validator::{self, Validator};
use crate::schema::{self, Keywords, walk};

/// The keywords that hold schemas and that rules express in full.
const EXPRESSED: &[&str] = &[
    "properties",
    "patternProperties",
    "additionalProperties",
    "items",
    "prefixItems",
    "$defs",
    "definitions",
];
/// The keywords that hold no schema and that only the whole validator checks.
const UNEXPRESSED: &[&str] = &[
    "dependentRequired",
    "dependencies",
    "$dynamicRef",
    "$recursiveRef",
    "contentEncoding",
    "contentMediaType",
];

/// Each union holds the branches of those that it refers to, so their sum can be the square of a schema's size.
const MOST_STEPS: usize = 1_000_000;
/// From this many branches on, those that only list values are looked up together.
const WIDE_UNION: usize = 16;

impl Rules {
    /// Compiles `schema`, or says what is wrong with it.
    pub(crate) fn compile(schema: &Value) -> Result<Self, Vec<String>> {
        schema::check_limits(schema).map_err(|excess| vec![excess.to_string()])?;
        let schema = &*schema::with_nullable_as_type(schema);
        let mut compiler = Compiler {
            root: schema,
            follows_references: !schema::has_inner_id(schema),
            rules: vec![ValueRule::accepting(Kinds::ALL)],
            compiled: HashMap::new(),
            pending: Vec::new(),
            steps: 0,
            unions: Vec::new(),
            unlisted_nulls: Vec::new(),
            lenient: Vec::new(),
            is_complete: schema.at("$schema").as_str().is_none_or(|dialect| dialect.contains("2020-12")),
            problems: Vec::new(),
        };
        let root = compiler.rule(schema);
        while let Some((id, leaf)) = compiler.pending.pop() {
            compiler.rules[id] = compiler.leaf(leaf);
        }
        if compiler.steps > MOST_STEPS {
            return Err(vec![format!(
                "its unions and references, written out, hold over {MOST_STEPS} schemas"
            )]);
        }
        let needs_whole = !compiler.is_complete && compiler.problems.is_empty();
        let whole =
            if needs_whole { compiler.validator(&exemption::without_exempt_keywords(schema)) } else { None };
        let Compiler { mut rules, unions, unlisted_nulls, lenient, mut problems, .. } = compiler;
        problems.dedup();
        if !problems.is_empty() {
            return Err(problems);
        }
        for rule in &mut rules {
            rule.safe = SafeRanges::of(rule);
        }
        for id in unlisted_nulls {
            rules[id].has_unlisted_null = true;
        }
        // The whole validator cannot ask a type, and may hold limits that the rules lack.
        for (id, leniency) in lenient {
            rules[id].leniency = whole.is_none().then(|| Box::new(leniency));
        }
        // A branch may lead back to its own union, so unions are indexed once every rule exists.
        for (id, branches) in unions {
            rules[id].kinds = branches.iter().fold(Kinds::NONE, |kinds, branch| kinds | rules[*branch].kinds);
            rules[id].union = Some(Box::new(Union::new(branches, &rules)));
        }
        Ok(Self { rules, root, whole, types: None, nesting: nesting::probes(schema) })
    }

    /// The arguments whose own limits leave no value.
    pub(crate) fn impossible_arguments(&self) -> impl Iterator<Item = &str> {
        let object = &self[self.root].object;
        object.names.iter().zip(&object.properties).filter_map(|(name, property)| {
            let rule = &self[property.rule];
            let (upper, lower): (Vec<_>, Vec<_>) =
                rule.limits.iter().partition(|limit| limit.bound.is_upper());
            let integers = !rule.kinds.admits(Kinds::FLOAT);
            let crossed = lower.iter().any(|lower| upper.iter().any(|upper| lower.crosses(upper, integers)));
            let empty =
                rule.characters.as_ref().is_some_and(RangeInclusive::is_empty) || rule.list.length.is_empty();
            (crossed || empty).then_some(name)
        })
    }
}

struct Compiler<'s> {
    root: &'s Value,
    follows_references: bool,
    rules: Vec<ValueRule>,
    compiled: HashMap<*const Value, RuleId>,
    /// The rules that have an id and are still to be written. Recursion would follow a chain of references.
    pending: Vec<(RuleId, &'s Value)>,
    /// How many schemas following unions and references has met.
    steps: usize,
    unions: Vec<(RuleId, Vec<RuleId>)>,
    /// The rules that take a `null` which is not published. They are marked last, since a pending one is overwritten.
    unlisted_nulls: Vec<RuleId>,
    /// The same, for those that leave some values to their types.
    lenient: Vec<(RuleId, Leniency)>,
    /// Whether the rules say all that the schema says.
    is_complete: bool,
    problems: Vec<String>,
}

impl<'s> Compiler<'s> {
    fn rule(&mut self, schema: &'s Value) -> RuleId {
        if self.steps > MOST_STEPS {
            return ANYTHING;
        }
        // All plain references to one union share its rule.
        let is_plain = self.follows_references && schema::says_only(schema, &["$ref"]);
        let schema = schema::target(schema, self.root).filter(|_| is_plain).unwrap_or(schema);
        if let Some(id) = self.compiled.get(&std::ptr::from_ref(schema)) {
            return *id;
        }
        if defers_to(schema).is_none() {
            self.steps += 1;
            return self.leaf_id(schema);
        }
        let mut leaves = self.leaves(schema);
        if let [only] = leaves[..] {
            return self.leaf_id(only);
        }
        self.once(schema, |compiler, id| {
            let mut branches = Vec::new();
            if leaves.len() >= WIDE_UNION {
                for list in take_lists(&mut leaves) {
                    branches.push(compiler.rules.len());
                    let rule = compiler.scalar(&list);
                    compiler.rules.push(rule);
                }
            }
            branches.extend(leaves.into_iter().map(|leaf| compiler.leaf_id(leaf)));
            compiler.unions.push((id, branches));
        })
    }

    fn leaf_id(&mut self, leaf: &'s Value) -> RuleId {
        self.once(leaf, |compiler, id| compiler.pending.push((id, leaf)))
    }

    /// Gives `schema` its id before `fill` runs, so that a recursive schema finds itself.
    fn once(&mut self, schema: &'s Value, fill: impl FnOnce(&mut Self, RuleId)) -> RuleId {
        if let Some(id) = self.compiled.get(&std::ptr::from_ref(schema)) {
            return *id;
        }
        let id = self.rules.len();
        self.rules.push(ValueRule::accepting(Kinds::NONE));
        self.compiled.insert(schema, id);
        fill(self, id);
        id
    }

    /// Follows references and unions to the schemas, one of which a value must fit.
    fn leaves(&mut self, schema: &'s Value) -> Vec<&'s Value> {
        static ACCEPTS_ALL: Value = Value::Bool(true);
        let (root, follows_references) = (self.root, self.follows_references);
        let enters = |parent: &Value, keyword: &str| {
            defers_to(parent) == Some(keyword) && (follows_references || keyword != "$ref")
        };
        let mut leaves = Vec::new();
        for inner in schema::follow(schema, root, enters) {
            self.steps += 1;
            match defers_to(inner) {
                None => leaves.push(inner),
                Some("$ref") if !follows_references || schema::target(inner, root).is_none() => {
                    self.is_complete = false;
                    leaves.push(&ACCEPTS_ALL);
                }
                Some(keyword) => {
                    self.is_complete &= keyword != "oneOf" && schema::says_only(inner, &[keyword])
                }
            }
        }
        leaves
    }

    fn leaf(&mut self, schema: &'s Value) -> ValueRule {
        let rule = self.scalar(schema);
        if accepts_nothing(schema) {
            return rule;
        }
        ValueRule { list: self.list(schema), object: self.object(schema), ..rule }
    }

    /// The rule for `schema`, without what it says of lists and objects.
    fn scalar(&mut self, schema: &Value) -> ValueRule {
        if accepts_nothing(schema) {
            return ValueRule::accepting(Kinds::NONE);
        }
        let Some(keywords) = schema.as_object() else { return ValueRule::accepting(Kinds::ALL) };
        self.is_complete &= keywords.keys().map(String::as_str).all(|keyword| {
            !UNEXPRESSED.contains(&keyword) && (EXPRESSED.contains(&keyword) || !walk::is_applicator(keyword))
        });
        let kinds = schema::types(schema).map(kind_named).reduce(|all, kind| all | kind);
        let mut rule = ValueRule::accepting(kinds.unwrap_or(Kinds::ALL));
        let mut delegated: Keywords = ["pattern", "multipleOf", "format"]
            .into_iter()
            .filter_map(|keyword| Some((keyword.to_owned(), schema.lookup(keyword)?.clone())))
            .filter(|(keyword, value)| {
                keyword != "format" || value.as_str().is_some_and(validator::checks_format)
            })
            .collect();
        if let Some(values) = schema::listed_values(schema) {
            let kinds = values.iter().fold(Kinds::NONE, |kinds, value| kinds | kind_of(value));
            rule.kinds.0 &= kinds.0;
            rule.choice_aliases = Aliases::of(schema);
            rule.choices = Some(values.iter().filter_map(Value::as_str).collect());
            if kinds.admits(Kinds::NUMBER | Kinds::BOOLEAN) {
                delegated.insert("enum".to_owned(), values.into());
            }
            let both = keywords.contains_key("const") && keywords.contains_key("enum");
            self.is_complete &= !both && !kinds.admits(Kinds::LIST | Kinds::OBJECT);
        }
        if let Some(exempt) = exemption::noted_in(schema) {
            let mut others = delegated.clone();
            others.shift_remove(&exempt.keyword);
            let others = if others.is_empty() { None } else { self.validator(&others.into()) };
            rule.exemption = Some(Box::new(Exemption { probe: exempt.probe, others }));
        }
        if !delegated.is_empty() {
            rule.delegated = self.validator(&delegated.into()).map(Box::new);
        }
        rule.parameter = schema.at(hidden::PARAMETER).as_u64().map(|slot| slot as usize);
        rule.limits = limits(schema, rule.kinds);
        rule.characters =
            Some(range(schema, "minLength", "maxLength")).filter(|range| *range != (0..=usize::MAX));
        rule
    }

    fn list(&mut self, schema: &'s Value) -> ListRule {
        self.is_complete &= !schema.at("items").is_array();
        ListRule {
            prefix: json::items(schema.at("prefixItems")).iter().map(|item| self.rule(item)).collect(),
            items: schema.lookup("items").map_or(ANYTHING, |items| self.rule(items)),
            length: range(schema, "minItems", "maxItems"),
            unique: schema.at("uniqueItems") == true,
            losses: Losses::of(schema),
        }
    }

    fn object(&mut self, schema: &'s Value) -> ObjectRule {
        let required: foldhash::HashSet<&str> = json::strings(schema.at("required")).collect();
        let mut named: Vec<(&str, RuleId)> =
            schema::properties(schema).map(|(name, property)| (name.as_str(), self.rule(property))).collect();
        for (name, id) in &named {
            if schema.at("properties").at(name).has(hidden::UNLISTED_NULL) {
                self.unlisted_nulls.push(*id);
            }
        }
        for (name, own) in schema::properties(schema) {
            let Some(leniency) = Leniency::of(name, own, schema) else { continue };
            walk::visit(own, &mut |inner| {
                let id = self.rule(inner);
                self.lenient.push((id, leniency.clone()));
            });
        }
        // An optional property that takes no value takes `null`, as absent.
        if let Some(key) =
            schema.at(hidden::CONTENT_KEY).as_str().filter(|key| !schema.at("properties").has(key))
        {
            static ACCEPTS_NOTHING: Value = Value::Bool(false);
            named.push((key, self.rule(&ACCEPTS_NOTHING)));
        }
        let undeclared: Vec<&str> =
            json::strings(schema.at("required")).filter(|name| !schema.at("properties").has(name)).collect();
        self.is_complete &= undeclared.is_empty();
        named.extend(undeclared.into_iter().map(|name| (name, ANYTHING)));

        let mut others = match schema.lookup("additionalProperties") {
            None => Some(ANYTHING),
            Some(Value::Bool(false)) => None,
            Some(others) => Some(self.rule(others)),
        };
        let patterns: Vec<_> = json::entries(schema.at("patternProperties")).collect();
        let patterned = match patterns[..] {
            [] => None,
            [(pattern, values)] if named.is_empty() => {
                let is_integer = INTEGER_KEYS.contains(&pattern.as_str());
                let keys = if is_integer { None } else { self.validator(&json!({"pattern": pattern})) };
                Some(Box::new(Patterned { pattern: pattern.clone(), keys, rule: self.rule(values) }))
            }
            _ => {
                self.is_complete = false;
                others = Some(ANYTHING);
                None
            }
        };
        ObjectRule {
            aliases: Aliases::of(schema),
            losses: Losses::of(schema),
            names: named.iter().map(|(name, _)| *name).collect(),
            properties: named
                .iter()
                .map(|&(name, rule)| Property {
                    written_key: (json::encoded(name) + ":").into_bytes().into(),
                    rule,
                    required: required.contains(name),
                })
                .collect(),
            required: required.len(),
            patterned,
            others,
            size: range(schema, "minProperties", "maxProperties"),
        }
    }

    fn validator(&mut self, schema: &Value) -> Option<Validator> {
        validator::compile(schema).map_err(|problem| self.problems.push(problem.to_string())).ok()
    }
}

fn accepts_nothing(schema: &Value) -> bool {
    *schema == false || schema.at("not").as_object().is_some_and(Keywords::is_empty)
}

/// Takes out the branches that only list scalars, and joins those of one type into one `enum`.
fn take_lists(branches: &mut Vec<&Value>) -> Vec<Value> {
    let mut lists: Vec<Value> = Vec::new();
    let mut seen = foldhash::HashSet::default();
    branches.retain(|&branch| {
        let is_list = ["const", "enum"].iter().any(|keyword| schema::says_only(branch, &["type", keyword]));
        let Some(values @ [first, ..]) = schema::listed_values(branch).filter(|_| is_list) else {
            return true;
        };
        let kind = kind_of(first);
        if kind.admits(Kinds::LIST | Kinds::OBJECT) || values.iter().any(|value| kind_of(value) != kind) {
            return true;
        }
        let is_alike = |list: &Value| list["type"] == branch["type"] && kind_of(&list["enum"][0]) == kind;
        let position = lists.iter().position(is_alike).unwrap_or_else(|| {
            lists.push(json!({"type": branch["type"], "enum": []}));
            lists.len() - 1
        });
        if let Value::Array(joined) = &mut lists[position]["enum"] {
            joined.extend(values.iter().filter(|value| seen.insert((position, *value))).cloned());
        }
        false
    });
    lists
}

/// The keyword through which `schema` hands a value on to other schemas, if it is a reference or only a union.
fn defers_to(schema: &Value) -> Option<&'static str> {
    if schema.at("$ref").is_string() {
        return Some("$ref");
    }
    ["anyOf", "oneOf", "allOf"].into_iter().find(|keyword| {
        let branches = json::items(schema.at(keyword)).len();
        branches > 0 && (*keyword != "allOf" || branches == 1) && schema::says_only(schema, &[keyword])
    })
}

fn kind_named(name: &str) -> Kinds {
    match name {
        "null" => Kinds::NULL,
        "boolean" => Kinds::BOOLEAN,
        "integer" => Kinds::INTEGER,
        "number" => Kinds::NUMBER,
        "string" => Kinds::STRING,
        "array" => Kinds::LIST,
        "object" => Kinds::OBJECT,
        _ => Kinds::ALL,
    }
}

/// A listed number may be sent in any spelling, such as `1.0` for `1`.
fn kind_of(value: &Value) -> Kinds {
    if value.is_number() { Kinds::NUMBER } else { kind_named(json::type_of(value)) }
}

fn range(schema: &Value, min: &str, max: &str) -> RangeInclusive<usize> {
    let count = |keyword: &str| schema.at(keyword).as_f64().map(|count| count as usize);
    count(min).unwrap_or(0)..=count(max).unwrap_or(usize::MAX)
}

/// The limits that the schema states, then those of the type that will hold the number.
fn limits(schema: &Value, kinds: Kinds) -> Vec<Limit> {
    if !kinds.admits(Kinds::NUMBER) {
        return Vec::new();
    }
    let stated = [
        ("minimum", Bound::Minimum),
        ("exclusiveMinimum", Bound::ExclusiveMinimum),
        ("maximum", Bound::Maximum),
        ("exclusiveMaximum", Bound::ExclusiveMaximum),
    ];
    let mut limits: Vec<Limit> = stated
        .into_iter()
        .filter_map(|(keyword, bound)| Some(Limit::new(bound, schema.at(keyword).as_number()?.clone())))
        .collect();
    let width = match schema.at("format").as_str() {
        Some("int32") => json!([i32::MIN, i32::MAX]),
        Some("uint32") => json!([0, u32::MAX]),
        Some("int64") => json!([i64::MIN, i64::MAX]),
        Some("int") => json!([isize::MIN, isize::MAX]),
        Some("uint") => json!([0, usize::MAX]),
        Some("float") => json!([-3.402_823_5e38, 3.402_823_5e38]),
        Some("int128" | "uint128") => Value::Null,
        // A `Value` would round a longer integer.
        _ if !kinds.admits(Kinds::FLOAT) => json!([i64::MIN, u64::MAX]),
        _ => Value::Null,
    };
    for (end, bound) in
        json::items(&width).iter().filter_map(Value::as_number).zip([Bound::Minimum, Bound::Maximum])
    {
        let end = Limit::new(bound, end.clone());
        if !limits.iter().any(|stated| stated.bound.is_upper() == bound.is_upper() && stated.is_inside(&end))
        {
            limits.push(end);
        }
    }
    limits
}
