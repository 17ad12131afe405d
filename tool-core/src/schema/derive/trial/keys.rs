//! What a trial asks of a map: which keys it takes. schemars shows neither their width nor their format.

use serde_json::{Value, json};

use super::{Edit, Spot, Trial};
use crate::schema::derive::hidden;

/// Each integer format with its largest value, the largest first.
const WIDTHS: [(&str, u128); 10] = [
    ("uint128", u128::MAX),
    ("int128", i128::MAX as u128),
    ("uint64", u64::MAX as u128),
    ("int64", i64::MAX as u128),
    ("uint32", u32::MAX as u128),
    ("int32", i32::MAX as u128),
    ("uint16", u16::MAX as u128),
    ("int16", i16::MAX as u128),
    ("uint8", u8::MAX as u128),
    ("int8", i8::MAX as u128),
];

const FORMATS: [&str; 9] =
    ["uuid", "date", "date-time", "partial-date-time", "partial-time", "ipv4", "ipv6", "uri", "email"];

impl Trial<'_> {
    /// Notes the keys of the map at `spot`, unless it takes any. `path` leads to `entry`, the schema of its values.
    pub(super) fn try_keys(&mut self, spot: &Spot, path: &str, entry: &Value) {
        let (empty, value) = (self.read(spot, "{}"), self.sample(entry));
        // The type may also refuse the made-up value, which it only reads once it has taken the key.
        let takes = |trial: &mut Self, key: &str| {
            let inner = spot.entry(path, key);
            trial.read(&inner, &value).went_like(&empty) || trial.is_reached(&inner)
        };
        if takes(self, "Any key?") {
            return;
        }
        let formats: Vec<&str> = if takes(self, "a") {
            // A name with rules of its own may take a UUID or a date by chance.
            Vec::new()
        } else if takes(self, "7") {
            let widest = WIDTHS.into_iter().find(|(_, largest)| takes(self, &largest.to_string()));
            widest.map(|(format, _)| format).into_iter().collect()
        } else {
            let is_taken = |format: &&str| {
                let samples = self.samples(&json!({"type": "string", "format": format}));
                samples.first().and_then(Value::as_str).is_some_and(|key| takes(self, key))
            };
            FORMATS.into_iter().filter(is_taken).collect()
        };
        self.edit(spot, Edit::Set(hidden::KEYS, formats.into()));
    }
}
