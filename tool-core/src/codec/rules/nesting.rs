//! Refuses a call that serde would take exponential time to read.
//!
//! serde reads a value anew for each untagged variant that it tries. If two variants hold the enum itself, each level
//! of nesting may double the work, and nothing can stop a read that has begun. So the call's values are read from the
//! inside out, each only once its parts have proved cheap enough. The check for dropped fields reads them so too, and
//! has the same limit.

use serde::Deserialize;
use serde_json::Value;

use super::Rules;
use super::aliases::Types;
use crate::codec::scan::Scanner;
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, NestingProbe};
use crate::schema::walk;
use crate::{ToolError, codes};

/// How much work any call may take, and how much more for each of its bytes. The unit is one JSON value read once.
const WORK: usize = 16 << 20;
const WORK_PER_BYTE: usize = 64;
/// What a variant that fails counts as.
const WORK_PER_REFUSAL: usize = 16;
/// How much of a string counts as one more value.
const BYTES_PER_VALUE: usize = 64;

/// Those that `schema` has notes of. A type that holds itself is always a definition.
pub(super) fn probes(schema: &Value) -> Vec<NestingProbe> {
    let mut probes = Vec::new();
    for (_, definition) in json::entries(schema.at("$defs")) {
        walk::visit(definition, &mut |inner| {
            probes.extend(
                inner.lookup(hidden::NESTING_PROBE).and_then(|note| NestingProbe::deserialize(note).ok()),
            );
        });
    }
    probes
}

impl Rules {
    /// Checks that serde can read `text`, or any part of it, in good time.
    #[inline]
    pub(in crate::codec) fn check_nesting(&self, text: &str) -> Result<(), ToolError> {
        if self.nesting.iter().all(|probe| is_affordable(text, probe, self.types.as_ref())) {
            return Ok(());
        }
        let message = "The arguments are nested too deeply to be read in good time, so the tool did not run. \
            Nest them less. The tool's author can lift this limit by giving its untagged enum a tag.";
        Err(ToolError::new(codes::INPUT_TOO_LARGE, message))
    }

    /// What is left of `work` once serde has read `text`, if that is enough. A cheap read counts as nothing.
    pub(in crate::codec) fn work_left_after(&self, text: &str, work: usize) -> Option<usize> {
        if self.is_cheap_to_read(text) {
            return Some(work);
        }
        self.nesting.iter().try_fold(work, |work_left, probe| {
            let mut meter = Meter { probe, types: self.types.as_ref(), work_left };
            meter.cost(text).map(|_| meter.work_left)
        })
    }

    /// Whether serde reads `text` in time linear in its length, even at worst. So any number of a
    /// call's parts that pass this can be read.
    pub(crate) fn is_cheap_to_read(&self, text: &str) -> bool {
        let (text, work_left) = (text.trim(), WORK_PER_BYTE * text.len());
        let fits = |probe| Meter { probe, types: None, work_left }.cost(text).is_some();
        self.nesting.is_empty() || Scanner::new(text).skip_value().is_ok() && self.nesting.iter().all(fits)
    }
}

/// How much work the call `text` may take.
pub(in crate::codec) fn most_work(text: &str) -> usize {
    WORK + WORK_PER_BYTE * text.len()
}

#[cold]
fn is_affordable(text: &str, probe: &NestingProbe, types: Option<&Types>) -> bool {
    let (text, budget) = (text.trim(), most_work(text));
    let fits = |types| Meter { probe, types, work_left: budget }.cost(text).is_some();
    // Text that is malformed or endlessly deep cannot be measured. The repairer says what is wrong with it.
    types.is_none() || Scanner::new(text).skip_value().is_ok() && (fits(None) || fits(types))
}

struct Meter<'a> {
    probe: &'a NestingProbe,
    /// Without them it assumes the worst, which takes no read and is enough for a shallow call.
    types: Option<&'a Types>,
    work_left: usize,
}

/// What reading one value takes.
#[derive(Default)]
struct Cost {
    /// The work of going over it once.
    size: usize,
    work: usize,
    refusals: usize,
}

impl Meter<'_> {
    /// It is `None` once the budget is spent. Any list or object counts, whatever its schema, since serde also
    /// tries a variant on a value with unknown keys.
    fn cost(&mut self, value: &str) -> Option<Cost> {
        if !value.starts_with(['{', '[']) {
            return Some(Cost { size: 1 + value.len() / BYTES_PER_VALUE, ..Cost::default() });
        }
        let mut parts = Cost::default();
        for part in json::members(value).map(|member| member.text).chain(json::elements(value)) {
            let cost = self.cost(part)?;
            parts.size += cost.size;
            parts.work += cost.work;
            parts.refusals += cost.refusals;
        }
        let NestingProbe { slot, before, after, rivals, refusals_of_misfit } = self.probe;
        let (size, mut reads, mut refusals) = (parts.size + 1, *rivals, parts.refusals);
        if let Some(Types(read)) = self.types {
            let found = read(*slot, &[before, value, after].concat()).refusals().count();
            if found == *refusals_of_misfit {
                self.work_left = self.work_left.checked_sub(size)?;
                return Some(Cost { size, ..parts });
            }
            // Each read of the parts repeats their refusals, and each but the last ends in one more.
            reads = ((found + 1) / (parts.refusals + 1)).clamp(1, *rivals);
            refusals = refusals.max(found);
        }
        // An untagged enum copies its whole value before it tries a variant.
        let work = (reads * (size + parts.work)).max(refusals * WORK_PER_REFUSAL);
        self.work_left = self.work_left.checked_sub(work)?;
        Some(Cost { size, work, refusals })
    }
}
