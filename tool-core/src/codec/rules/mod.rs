//! A compiled schema, and the checks on single values that the reader and the repairer share.

pub(super) mod aliases;
mod compile;
mod exemption;
pub(super) mod leniency;
pub(super) mod losses;
pub(super) mod names;
pub(super) mod nesting;
pub(super) mod number;
pub(super) mod union;

use std::ops::{BitOr, Index, RangeInclusive};

use jiter::Peek;
use serde_json::Value;

use self::aliases::{Aliases, Types};
use self::exemption::Exemption;
use self::leniency::Leniency;
use self::losses::Losses;
use self::names::Names;
use self::number::{Limit, Number};
use self::union::Union;
use crate::schema::derive::hidden::NestingProbe;
use crate::schema::validator::Validator;

/// The position of a [`ValueRule`] in its [`Rules`].
pub(super) type RuleId = usize;
/// The rule that accepts every value.
pub(super) const ANYTHING: RuleId = 0;

/// What a tool's arguments must look like.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(super) rules: Vec<ValueRule>,
    pub(super) root: RuleId,
    /// Set when the schema says more than rules can, such as `not` or `if`. Rules then only ever refuse
    /// what the schema refuses, and this has the last word.
    pub(super) whole: Option<Validator>,
    /// The Rust types behind a derived schema, which know their fields' aliases.
    pub(crate) types: Option<Types>,
    nesting: Vec<NestingProbe>,
}

impl Index<RuleId> for Rules {
    type Output = ValueRule;

    #[inline]
    fn index(&self, id: RuleId) -> &ValueRule {
        &self.rules[id]
    }
}

/// A set of JSON types. A `FLOAT` is a number not written as an integer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Kinds(pub(super) u8);

impl Kinds {
    pub(super) const NONE: Self = Self(0);
    pub(super) const NULL: Self = Self(1);
    pub(super) const BOOLEAN: Self = Self(2);
    pub(super) const INTEGER: Self = Self(4);
    pub(super) const FLOAT: Self = Self(8);
    pub(super) const NUMBER: Self = Self(4 | 8);
    pub(super) const STRING: Self = Self(16);
    pub(super) const LIST: Self = Self(32);
    pub(super) const OBJECT: Self = Self(64);
    pub(super) const ALL: Self = Self(127);

    /// The kinds that a value starting with `peek` may be.
    #[inline]
    pub(super) fn of(peek: Peek) -> Self {
        match peek {
            Peek::Null => Self::NULL,
            Peek::True | Peek::False => Self::BOOLEAN,
            Peek::String => Self::STRING,
            Peek::Array => Self::LIST,
            Peek::Object => Self::OBJECT,
            _ => Self::NUMBER,
        }
    }

    #[inline]
    pub(super) fn admits(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What one value must look like.
#[derive(Debug)]
pub(crate) struct ValueRule {
    pub(super) kinds: Kinds,
    /// If set, one of its branches applies in place of everything below.
    pub(super) union: Option<Box<Union>>,
    /// The values that pass without a closer look, worked out from the fields below.
    pub(super) safe: SafeRanges,
    pub(super) limits: Vec<Limit>,
    pub(super) characters: Option<RangeInclusive<usize>>,
    pub(super) choices: Option<Names>,
    pub(super) choice_aliases: Option<Box<Aliases>>,
    /// Whether it takes a `null` that the published schema does not list.
    pub(super) has_unlisted_null: bool,
    leniency: Option<Box<Leniency>>,
    /// The slot that reads the value, if that is a whole argument.
    parameter: Option<usize>,
    /// The scalar keywords that the validator checks: `pattern`, `format`, `multipleOf`, other enums.
    pub(super) delegated: Option<Box<Validator>>,
    exemption: Option<Box<Exemption>>,
    pub(super) list: ListRule,
    pub(super) object: ObjectRule,
}

/// Ranges in which every value is accepted. Most values are in one, and then cost two comparisons.
#[derive(Debug)]
pub(super) struct SafeRanges {
    ints: RangeInclusive<i64>,
    floats: RangeInclusive<f64>,
    /// For a string's length in bytes.
    bytes: RangeInclusive<usize>,
}

impl SafeRanges {
    const EMPTY: Self = Self {
        ints: RangeInclusive::new(1, 0),
        floats: RangeInclusive::new(1.0, 0.0),
        bytes: RangeInclusive::new(1, 0),
    };

    fn of(rule: &ValueRule) -> Self {
        let (ints, floats) = number::inside(&rule.limits);
        let (fewest, most) = rule.characters.clone().map_or((0, usize::MAX), RangeInclusive::into_inner);
        // A character has one to four bytes.
        let bytes = fewest.saturating_mul(4).saturating_sub(3)..=most;
        let takes = |kind| rule.kinds.admits(kind) && rule.delegated.is_none();
        Self {
            ints: if takes(Kinds::INTEGER) { ints } else { Self::EMPTY.ints },
            floats: if takes(Kinds::FLOAT) { floats } else { Self::EMPTY.floats },
            bytes: if takes(Kinds::STRING) && rule.choices.is_none() { bytes } else { Self::EMPTY.bytes },
        }
    }
}

/// `RangeInclusive::contains` would also test the flag that iterating sets.
#[inline]
fn is_within<T: PartialOrd>(range: &RangeInclusive<T>, value: T) -> bool {
    *range.start() <= value && value <= *range.end()
}

#[derive(Debug)]
pub(super) struct ListRule {
    pub(super) prefix: Vec<RuleId>,
    pub(super) items: RuleId,
    pub(super) length: RangeInclusive<usize>,
    pub(super) unique: bool,
    pub(super) losses: Option<Box<Losses>>,
}

#[derive(Debug)]
pub(super) struct ObjectRule {
    pub(super) names: Names,
    pub(super) aliases: Option<Box<Aliases>>,
    pub(super) losses: Option<Box<Losses>>,
    /// In the order of `names`.
    pub(super) properties: Vec<Property>,
    pub(super) required: usize,
    pub(super) patterned: Option<Box<Patterned>>,
    /// For keys that nothing above names. `None` closes the object.
    pub(super) others: Option<RuleId>,
    pub(super) size: RangeInclusive<usize>,
}

#[derive(Debug)]
pub(super) struct Property {
    /// Its name and the colon, as JSON.
    pub(super) written_key: Box<[u8]>,
    pub(super) rule: RuleId,
    pub(super) required: bool,
}

/// The values of keys that match a pattern, as in a map with integer keys.
#[derive(Debug)]
pub(super) struct Patterned {
    pub(super) pattern: String,
    /// `None` for one of the [`INTEGER_KEYS`], which need no validator.
    pub(super) keys: Option<Validator>,
    pub(super) rule: RuleId,
}

/// The patterns that schemars gives the keys of a map with unsigned and with signed integer keys.
pub(super) const INTEGER_KEYS: [&str; 2] = [r"^\d+$", SIGNED_KEYS];
const SIGNED_KEYS: &str = r"^-?\d+$";

impl Patterned {
    fn matches(&self, key: &str, scratch: &mut Value) -> bool {
        if let Some(validator) = &self.keys {
            return is_valid_string(validator, key, scratch);
        }
        let digits = key.strip_prefix('-').filter(|_| self.pattern == SIGNED_KEYS).unwrap_or(key);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    }
}

/// Why a scalar was refused.
#[derive(Clone, Copy, Debug)]
pub(super) enum Violation<'a> {
    Kind,
    Limit(&'a Limit),
    Infinite,
    Characters(&'a RangeInclusive<usize>),
    Choice,
    Delegated(&'a Validator),
}

impl ValueRule {
    pub(super) fn accepting(kinds: Kinds) -> Self {
        Self {
            kinds,
            union: None,
            safe: SafeRanges::EMPTY,
            limits: Vec::new(),
            characters: None,
            choices: None,
            choice_aliases: None,
            has_unlisted_null: false,
            leniency: None,
            parameter: None,
            delegated: None,
            exemption: None,
            list: ListRule {
                prefix: Vec::new(),
                items: ANYTHING,
                length: 0..=usize::MAX,
                unique: false,
                losses: None,
            },
            object: ObjectRule {
                names: Names::default(),
                aliases: None,
                losses: None,
                properties: Vec::new(),
                required: 0,
                patterned: None,
                others: Some(ANYTHING),
                size: 0..=usize::MAX,
            },
        }
    }

    #[inline]
    pub(super) fn check_kind(&self, kind: Kinds) -> Result<(), Violation<'_>> {
        if self.kinds.admits(kind) { Ok(()) } else { Err(Violation::Kind) }
    }

    #[inline]
    pub(super) fn check_bool(&self, value: bool) -> Result<(), Violation<'_>> {
        self.check_kind(Kinds::BOOLEAN)?;
        self.delegate(|| value.into())
    }

    #[inline]
    pub(super) fn check_number(&self, number: Number) -> Result<(), Violation<'_>> {
        if self.is_safe(number) { Ok(()) } else { self.examine_number(number) }
    }

    /// Whether `number` passes without a closer look. For a union, none does.
    #[inline]
    pub(super) fn is_safe(&self, number: Number) -> bool {
        match number {
            Number::Int(int) => is_within(&self.safe.ints, int),
            Number::Float(float) => is_within(&self.safe.floats, float),
            Number::Wide(_) | Number::Huge(_) => false,
        }
    }

    fn examine_number(&self, number: Number) -> Result<(), Violation<'_>> {
        match number {
            Number::Float(float) if !float.is_finite() => return Err(Violation::Infinite),
            Number::Float(_) => self.check_kind(Kinds::FLOAT)?,
            _ => self.check_kind(Kinds::INTEGER)?,
        }
        self.check_limits(number)?;
        self.delegate(|| number.to_value())
    }

    #[inline]
    pub(super) fn check_limits(&self, number: Number) -> Result<(), Violation<'_>> {
        self.limits
            .iter()
            .find(|limit| !limit.admits(number))
            .map_or(Ok(()), |limit| Err(Violation::Limit(limit)))
    }

    /// `scratch` is a buffer that one call reuses for all its strings.
    #[inline]
    pub(super) fn check_string(
        &self,
        text: &str,
        rules: &Rules,
        scratch: &mut Value,
    ) -> Result<(), Violation<'_>> {
        if is_within(&self.safe.bytes, text.len()) {
            Ok(())
        } else {
            self.examine_string(text, rules, scratch)
        }
    }

    fn examine_string(&self, text: &str, rules: &Rules, scratch: &mut Value) -> Result<(), Violation<'_>> {
        let is_exempt = |scratch: &mut Value| {
            self.exemption
                .as_ref()
                .is_some_and(|exemption| exemption.covers(text, rules.types.as_ref(), scratch))
        };
        self.check_kind(Kinds::STRING)?;
        if self.choices.as_ref().is_some_and(|choices| choices.find(text).is_none()) && !is_exempt(scratch) {
            return Err(Violation::Choice);
        }
        if let Some(range) = self.characters.as_ref().filter(|range| !range.contains(&text.chars().count())) {
            return Err(Violation::Characters(range));
        }
        match &self.delegated {
            Some(validator) if !is_valid_string(validator, text, scratch) && !is_exempt(scratch) => {
                Err(Violation::Delegated(validator))
            }
            _ => Ok(()),
        }
    }

    /// The listed value that `text` is an alias of.
    pub(super) fn main_value(&self, text: &str, rules: &Rules) -> Option<&str> {
        self.choice_aliases.as_ref()?.of_value(text, rules.types.as_ref())
    }

    #[inline]
    fn delegate(&self, value: impl FnOnce() -> Value) -> Result<(), Violation<'_>> {
        match &self.delegated {
            Some(validator) if !validator.is_valid(&value()) => Err(Violation::Delegated(validator)),
            _ => Ok(()),
        }
    }
}

impl Property {
    #[inline]
    pub(super) fn takes_null_as_absent(&self, rules: &Rules) -> bool {
        !self.required && !rules[self.rule].kinds.admits(Kinds::NULL)
    }
}

impl ListRule {
    #[inline]
    pub(super) fn item(&self, index: usize) -> RuleId {
        self.prefix.get(index).copied().unwrap_or(self.items)
    }
}

impl ObjectRule {
    /// The position of the property whose alias is `key`. `value` gives the text that was sent with it, and `beside` the
    /// object's [stand-ins](Aliases::stand_ins).
    pub(super) fn find_alias<'t>(
        &self,
        key: &str,
        value: impl Fn() -> Option<&'t str>,
        beside: impl Fn() -> &'t str,
        rules: &Rules,
    ) -> Option<usize> {
        let value = || value().filter(|text| rules.is_cheap_to_read(text));
        self.names.find(self.aliases.as_ref()?.of_key(key, value, beside, rules.types.as_ref())?)
    }

    /// The rule for a key that is not a property, or `None` if the key is refused.
    pub(super) fn other(&self, key: &str, scratch: &mut Value) -> Option<RuleId> {
        match &self.patterned {
            Some(patterned) if patterned.matches(key, scratch) => Some(patterned.rule),
            _ => self.others,
        }
    }

    pub(super) fn is_closed(&self) -> bool {
        self.others.is_none() && self.patterned.is_none()
    }
}

fn is_valid_string(validator: &Validator, text: &str, scratch: &mut Value) -> bool {
    match scratch {
        Value::String(buffer) => text.clone_into(buffer),
        _ => *scratch = text.into(),
    }
    validator.is_valid(scratch)
}
