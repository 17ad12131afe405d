//! The calls in a Chat Completions stream. Servers differ in how they say which call a piece belongs to.

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::merge::{Object, merge};
use super::{Delta, ProviderError, parse, show};

#[derive(Deserialize)]
pub(super) struct CallPiece<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<FunctionPiece<'a>>,
    custom: Option<FunctionPiece<'a>>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Default, Deserialize)]
struct FunctionPiece<'a> {
    name: Option<String>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
    #[serde(flatten)]
    other: Object,
}

#[derive(Default)]
pub(super) struct Calls {
    all: Vec<Call>,
    by_index: HashMap<i64, usize>,
    by_id: HashMap<String, usize>,
}

#[derive(Default)]
struct Call {
    id: Option<String>,
    is_custom: bool,
    name: String,
    arguments: String,
    /// Unknown fields, in which signatures travel.
    other: Object,
    other_in_function: Object,
}

impl Calls {
    pub(super) fn add(&mut self, piece: CallPiece<'_>, deltas: &mut Vec<Delta>) -> Result<(), ProviderError> {
        let is_custom = piece.function.is_none() && piece.custom.is_some();
        let function = piece.function.or(piece.custom).unwrap_or_default();
        // Mistral writes "null" for no id.
        let id = piece.id.filter(|id| !id.is_empty() && id != "null");
        let name = function.name.unwrap_or_default();

        let position = self.continued(piece.index, id.as_deref(), &name).unwrap_or_else(|| {
            let position = self.all.len();
            self.all.push(Call { is_custom, ..Call::default() });
            self.by_index.extend(piece.index.map(|index| (index, position)));
            deltas.push(Delta::CallStart { index: position, id: id.clone(), name: name.clone() });
            position
        });
        let call = &mut self.all[position];
        if let (None, Some(id)) = (&call.id, id) {
            self.by_id.insert(id.clone(), position);
            call.id = Some(id);
        }
        // Some servers repeat the name with every piece.
        if name != call.name {
            call.name.push_str(&name);
        }
        merge(&mut call.other, piece.other, &[]);
        merge(&mut call.other_in_function, function.other, &[]);
        if let Some(json) = function.arguments.map(RawValue::get) {
            // Mistral may send an object in place of its text.
            let text = if json.starts_with('"') { parse(json)? } else { json.to_owned() };
            self.add_arguments(position, text, deltas);
        }
        Ok(())
    }

    pub(super) fn add_arguments(&mut self, position: usize, text: String, deltas: &mut Vec<Delta>) {
        self.all[position].arguments.push_str(&text);
        show(deltas, Delta::CallArguments { index: position, text });
    }

    /// The position of the call that `piece` continues and its arguments' JSON, if it brings nothing else.
    pub(super) fn only_arguments<'a>(&self, piece: &CallPiece<'a>) -> Option<(usize, &'a str)> {
        let function = piece.function.as_ref()?;
        let is_bare = piece.id.as_deref().is_none_or(str::is_empty)
            && function.name.as_deref().is_none_or(str::is_empty)
            && piece.other.iter().all(|(field, value)| field == "type" || value.is_null())
            && function.other.is_empty();
        Some((self.continued(piece.index, None, "").filter(|_| is_bare)?, function.arguments?.get()))
    }

    /// The position of the call that a piece continues. `None` if it starts one.
    fn continued(&self, index: Option<i64>, id: Option<&str>, name: &str) -> Option<usize> {
        let by_id = || self.by_id.get(id?).copied();
        let position = match index {
            Some(index) => *self.by_index.get(&index)?,
            None => by_id().or(self.all.len().checked_sub(1))?,
        };
        let call = &self.all[position];
        if name.is_empty() || call.name.is_empty() {
            return Some(position);
        }
        // A second name may start another call, as some servers give every call the index 0, or none.
        let is_another = match (id, &call.id) {
            (Some(id), Some(known)) => id != known,
            _ => index.is_none(),
        };
        let is_another_tool = name != call.name && !call.arguments.is_empty();
        if is_another || is_another_tool { None } else { Some(position) }
    }

    /// Whether the arguments of every call are complete JSON.
    pub(super) fn are_whole(&self) -> bool {
        self.all.iter().all(|call| serde_json::from_str::<IgnoredAny>(&call.arguments).is_ok())
    }

    pub(super) fn into_values(self) -> Vec<Value> {
        self.all.into_iter().map(Call::into_value).collect()
    }
}

impl Call {
    fn into_value(self) -> Value {
        let (kind, text_field) = if self.is_custom { ("custom", "input") } else { ("function", "arguments") };
        let mut function = self.other_in_function;
        function.insert("name".into(), self.name.into());
        function.insert(text_field.into(), self.arguments.into());
        let mut call = self.other;
        call.extend(self.id.map(|id| ("id".into(), id.into())));
        call.insert("type".into(), kind.into());
        call.insert(kind.into(), function.into());
        call.into()
    }
}
