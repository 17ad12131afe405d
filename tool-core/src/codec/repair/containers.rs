//! Repairs lists and objects.

use std::borrow::Cow;
use std::cell::LazyCell;

use foldhash::{HashMap, HashMapExt};
use jiter::{Jiter, Peek};

use super::{Repairer, Source, too_large};
use crate::codec::explain;
use crate::codec::rules::{ListRule, ObjectRule, ValueRule};
use crate::json::text::quoted;
use crate::json::{self, Path};
use crate::{RepairKind, ToolError, codes};

impl<'a> Repairer<'a> {
    pub(super) fn container(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ValueRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        if self.depth == self.settings.max_depth {
            return Err(too_large(format!("The arguments are nested more than {} levels deep.", self.depth)));
        }
        self.depth += 1;
        let outer = self.may_be_dropped;
        self.may_be_dropped |= rule.list.losses.is_some() || rule.object.losses.is_some();
        match source.read(Jiter::peek)? {
            Peek::Array => self.list(source, &rule.list, path)?,
            _ => self.object(source, &rule.object, path)?,
        }
        self.may_be_dropped = outer;
        self.depth -= 1;
        Ok(())
    }

    fn list(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ListRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        let (start, out, issues) = (source.position(), self.out.len(), self.issues.total);
        let doubtful = self.doubtful;
        self.out.push('[');
        let mut count = 0;
        while source.read(if count == 0 { Jiter::known_array } else { Jiter::array_step })?.is_some() {
            if count > 0 {
                self.out.push(',');
            }
            self.value(source, &self.rules[rule.item(count)], &path.index(count))?;
            count += 1;
        }
        self.out.push(']');
        // A doubtful item is written out, and may yet arrive.
        let is_written = self.issues.total - issues == self.doubtful - doubtful;
        if rule.unique && is_written && !json::is_set(&self.out[out..]) {
            self.issue(path, || explain::but_got("must not repeat an item", source.since(start)));
        }
        if !rule.length.contains(&count) {
            self.issue(path, || explain::length(&rule.length, count, "item"));
        }
        Ok(())
    }

    fn object(
        &mut self,
        source: &mut Source<'_>,
        rule: &'a ObjectRule,
        path: &Path<'_>,
    ) -> Result<(), ToolError> {
        // The text of each value so far.
        let mut properties: HashMap<usize, Option<&str>> = HashMap::new();
        let mut others: HashMap<String, Option<&str>> = HashMap::new();
        let (mut read, mut kept) = (0, 0);
        let (object, rules) = (source.rest(), self.rules);
        let beside = LazyCell::new(|| {
            rule.aliases.as_ref().map(|own| own.stand_ins(object, rules)).unwrap_or_default()
        });
        self.out.push('{');
        loop {
            let before_key = source.position();
            let Some(key) = source.read(if read == 0 { Jiter::known_object } else { Jiter::next_key })?
            else {
                break;
            };
            let mut position = rule.names.find_near(key, read);
            let mut key =
                position.map_or_else(|| Cow::Owned(key.to_owned()), |at| Cow::Borrowed(rule.names.get(at)));
            let mut written_key = source.since(before_key).trim_start_matches(|c| c != '"');
            let main_key;
            if position.is_none()
                && let Some(main) = rule.find_alias(&key, || source.next_text(), || beside.as_str(), rules)
            {
                (position, key) = (Some(main), Cow::Borrowed(rule.names.get(main)));
                main_key = String::from_utf8_lossy(&rule.properties[main].written_key);
                written_key = &main_key;
                self.repair(&path.key(&key), RepairKind::Alias);
            }
            let path = path.key(&key);
            let earlier = match position {
                Some(position) => properties.entry(position).or_default(),
                None => others.entry(key.to_string()).or_default(),
            };
            read += 1;

            let is_null = source.read(Jiter::peek)? == Peek::Null;
            let start = source.position();
            let property = position.map(|position| &rule.properties[position]);
            let value_rule =
                property.map(|property| property.rule).or_else(|| rule.other(&key, &mut self.scratch));
            let is_absent =
                is_null && property.is_some_and(|property| property.takes_null_as_absent(self.rules));
            match value_rule.map(|id| &self.rules[id]) {
                _ if let Some(earlier) = *earlier => self.repeated(source, earlier, &path)?,
                Some(_) if is_absent => {
                    self.skip(source, &path)?;
                    self.repair(&path, RepairKind::NullDropped);
                }
                Some(own) => {
                    if kept > 0 {
                        self.out.push(',');
                    }
                    kept += 1;
                    self.out.push_str(written_key);
                    self.field(source, own, &path, |value| {
                        position.is_some_and(|at| rule.type_takes(at, value, &beside, rules))
                    })?;
                }
                None => {
                    self.skip(source, &path)?;
                    if self.settings.ignored_keys.iter().any(|ignored| *ignored == key) {
                        self.repair(&path, RepairKind::IgnoredKey);
                    } else {
                        self.issue(&path, || explain::unknown_key(rule, &key));
                    }
                }
            }
            *earlier = Some(source.since(start));
        }
        self.out.push('}');

        self.report_missing(rule, &properties, path);
        if !rule.size.contains(&kept) {
            self.issue(path, || explain::length(&rule.size, kept, "key"));
        }
        Ok(())
    }

    fn report_missing(&mut self, rule: &ObjectRule, sent: &HashMap<usize, Option<&str>>, path: &Path<'_>) {
        let missing =
            rule.required - sent.keys().filter(|position| rule.properties[**position].required).count();
        // Naming them takes a pass over all the properties, which a long list of objects must not repeat.
        if missing == 0 || self.issues.is_full() {
            self.issues.total += missing;
            return;
        }
        let rules = self.rules;
        for (position, (name, property)) in rule.names.iter().zip(&rule.properties).enumerate() {
            if property.required && !sent.contains_key(&position) {
                self.issue(&path.key(name), || {
                    format!("is required, and must be {}", explain::expected(rules, &rules[property.rule]))
                });
            }
        }
    }

    fn repeated(&mut self, source: &mut Source<'_>, earlier: &str, path: &Path<'_>) -> Result<(), ToolError> {
        let again = self.skip(source, path)?;
        if earlier == again || json::same(earlier, again) {
            self.repair(path, RepairKind::RepeatedKey);
            return Ok(());
        }
        let key = quoted(&path.to_string());
        let message =
            format!("The key {key} comes twice, with different values. Send it once. The tool did not run.");
        Err(ToolError::new(codes::MALFORMED_ARGUMENTS, message))
    }
}
