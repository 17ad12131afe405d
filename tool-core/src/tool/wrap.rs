//! Changes what a model sees of a tool's arguments, and leaves the tool itself alone.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::ask::Asked;
use super::defaults::with_definitions;
use super::{Handler, Tool};
use crate::codec::{Repaired, Rules, Settings, repair};
use crate::json::text::nearest;
use crate::json::{append_member, member};
use crate::vocabulary::enforced;
use crate::{PendingApproval, ToolError, json, schema};

/// Stands between a model's arguments and the tool's own.
pub(super) struct Wrapping {
    /// For the arguments that the model still sees, so that no error names a hidden one.
    rules: Rules,
    hidden: Vec<Hidden>,
}

#[derive(Clone)]
struct Hidden {
    name: String,
    value: HiddenValue,
}

#[derive(Clone)]
pub(super) enum HiddenValue {
    /// Its default, if it has one.
    Default,
    /// It is fixed to be left out.
    Absent,
    /// It is fixed to this JSON text.
    Fixed(String),
    /// The person fills it in.
    Asked(Asked),
}

impl Hidden {
    fn refusal(&self) -> ToolError {
        ToolError::invalid_at(self.name.clone(), "cannot be set; leave it out".to_owned())
    }
}

impl Tool {
    /// Takes the optional argument `name` out of the schema. A call that sends it is refused, so the tool always
    /// gets its default, or nothing.
    pub fn hide_argument(self, name: &str) -> Self {
        self.edit_argument(name, |tool| {
            if schema::is_required(&tool.definition.parameters, name) {
                return Err("it is required, so it cannot be hidden; use `fix_argument`".to_owned());
            }
            tool.hide(name, HiddenValue::Default)
        })
    }

    /// Hides the argument `name`, and gives it `value` in every call. It may be a secret: neither the model nor a
    /// person who approves the call is shown it, unless the question names it.
    ///
    /// ```
    /// # use tool_core::{Context, Registry, agent_tool, tools};
    /// /// Names a project's issue.
    /// #[agent_tool(read_only)]
    /// async fn name_issue(project: String, number: u32) -> String {
    ///     format!("{project}-{number}")
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
    /// let registry = Registry::builder().tools(tools![name_issue].map(|tool| tool.fix_argument("project", "SHOP"))).build()?;
    /// let outcome = registry.call("name_issue", r#"{"number": 7}"#, &Context::new()).await;
    /// assert_eq!(outcome.json(), r#"{"ok":true,"result":"SHOP-7"}"#);
    /// # Ok(()) }
    /// ```
    pub fn fix_argument(self, name: &str, value: impl Serialize) -> Self {
        self.edit_argument(name, |tool| {
            let text = serde_json::to_string(&value)
                .map_err(|error| format!("its fixed value is not JSON: {error}"))?;
            let text = tool
                .checked_value(name, &text)
                .map_err(|reason| format!("its fixed value is refused: {reason}"))?;
            tool.hide(name, text.map_or(HiddenValue::Absent, HiddenValue::Fixed))
        })
    }

    /// Replaces the description of the argument `name`.
    pub fn describe_argument(self, name: &str, description: impl Into<String>) -> Self {
        self.edit_argument(name, |tool| {
            let own = &mut tool.definition.parameters["properties"][name];
            if !own.is_object() {
                *own = if *own == false { json!({"not": {}}) } else { json!({}) };
            }
            own["description"] = description.into().into();
            Ok(())
        })
    }

    /// Makes an edit to an argument that the model sees, or keeps the reason for `build()`.
    pub(super) fn edit_argument(
        mut self,
        name: &str,
        edit: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Self {
        let parameters = &self.definition.parameters;
        let edited = if parameters["properties"].get(name).is_some() {
            edit(&mut self)
        } else {
            match nearest(name, schema::properties(parameters).map(|(known, _)| known.as_str())).first() {
                Some(near) => Err(format!("there is no such argument; did you mean `{near}`?")),
                None => Err("there is no such argument".to_owned()),
            }
        };
        if let Err(problem) = edited {
            self.definition.problems.push(format!("argument `{name}`: {problem}"));
        }
        self
    }

    /// `text` as the value of `name` in a valid call. It is `None` for a null that means absent.
    fn checked_value(&self, name: &str, text: &str) -> Result<Option<String>, String> {
        // The repair below has no type to ask, so it must not meet a value that only the type understands.
        let settings = Settings { is_lenient: false, ..Settings::default() };
        // The tool's own rules know more than its schema shows, such as the range of a `u32`.
        if let Some(position) = self.handler.rules.position_of(name)
            && text != "null"
        {
            self.handler
                .rules
                .check_argument(position, text, &settings)
                .map_err(|reason| format!("it {reason}"))?;
        }
        let mut alone = self.definition.parameters.clone();
        alone["required"] = if schema::is_required(&alone, name) { json!([name]) } else { json!([]) };
        let mut call = "{}".to_owned();
        append_member(&mut call, name, text);
        let rules = rules_of_members(&alone)?;
        let repaired = repair(&call, &rules, &settings).map_err(|error| error.message().to_owned())?;
        match member(&repaired.text, name) {
            None if alone["properties"][name].get("default").is_some() => {
                Err("null would give it its default".to_owned())
            }
            value => Ok(value.map(str::to_owned)),
        }
    }

    pub(super) fn hide(&mut self, name: &str, value: HiddenValue) -> Result<(), String> {
        self.definition
            .forget_unpublished(&enforced::member(&format!("{}/properties", enforced::PARAMETERS), name));
        let parameters = &mut self.definition.parameters;
        json::take(&mut parameters["properties"], name);
        if let Some(Value::Array(required)) = parameters.get_mut("required") {
            required.retain(|other| other != name);
            if required.is_empty() {
                json::take(parameters, "required");
            }
        }
        let mut hidden: Vec<Hidden> =
            self.handler.wrapping.iter().flat_map(|earlier| earlier.hidden.clone()).collect();
        hidden.push(Hidden { name: name.to_owned(), value });
        let names: Vec<&str> = hidden.iter().map(|hidden| &*hidden.name).collect();
        let rules = match self.handler.spec {
            Some(spec) => spec.rules_without(&names).map_err(|problems| problems.join("; "))?,
            None => rules_of_members(parameters)?,
        };
        self.handler.wrapping = Some(Arc::new(Wrapping { rules, hidden }));
        Ok(())
    }
}

/// The rules for each argument by itself. What relates several is checked once the hidden ones have joined them.
fn rules_of_members(parameters: &Value) -> Result<Rules, String> {
    let keywords = ["type", "properties", "required", "patternProperties", "additionalProperties"];
    let kept = keywords
        .into_iter()
        .filter_map(|keyword| Some((keyword.to_owned(), parameters.get(keyword)?.clone())));
    Rules::compile(&with_definitions(kept.collect(), parameters)).map_err(|problems| problems.join("; "))
}

impl Wrapping {
    pub(super) fn asked(&self) -> impl Iterator<Item = (&str, &Asked)> {
        self.hidden.iter().filter_map(|hidden| match &hidden.value {
            HiddenValue::Asked(asked) => Some((hidden.name.as_str(), asked)),
            _ => None,
        })
    }

    pub(super) fn hides(&self, name: &str) -> bool {
        self.hidden.iter().any(|hidden| hidden.name == name)
    }

    /// Checks and repairs a model's `text`, and adds the fixed arguments.
    pub(super) fn complete<'a>(
        &'a self,
        text: &str,
        settings: &'a Settings,
    ) -> Result<Repaired<'a>, ToolError> {
        let mut repaired = repair(text, &self.rules, settings)?;
        // An open schema takes any name.
        if let Some(sent) = self.hidden.iter().find(|hidden| member(&repaired.text, &hidden.name).is_some()) {
            return Err(sent.refusal());
        }
        self.append_fixed(&mut repaired.text);
        Ok(repaired)
    }

    fn fixed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.hidden.iter().filter_map(|hidden| match &hidden.value {
            HiddenValue::Fixed(value) => Some((hidden.name.as_str(), value.as_str())),
            _ => None,
        })
    }

    fn append_fixed(&self, arguments: &mut String) {
        self.fixed().for_each(|(name, value)| append_member(arguments, name, value));
    }

    /// Refuses a `checked` call in which an alias, taken for any other key of an open schema, set a hidden argument
    /// that it did not have `before` its repair.
    pub(super) fn check_unset(&self, before: &str, checked: &str) -> Result<(), ToolError> {
        let is_set = |hidden: &&Hidden| {
            member(before, &hidden.name).is_none() && member(checked, &hidden.name).is_some()
        };
        self.hidden.iter().find(is_set).map_or(Ok(()), |sent| Err(sent.refusal()))
    }

    /// Refuses a call that was approved when a fixed argument had another value.
    pub(super) fn check_fixed(&self, approved: &str) -> Result<(), ToolError> {
        for Hidden { name, value } in &self.hidden {
            let is_unchanged = match (value, member(approved, name)) {
                (HiddenValue::Default | HiddenValue::Asked(_), _) | (HiddenValue::Absent, None) => true,
                (HiddenValue::Fixed(value), Some(approved)) => json::same(approved, value),
                (HiddenValue::Absent, Some(_)) | (HiddenValue::Fixed(_), None) => false,
            };
            if !is_unchanged {
                return Err(tool_changed());
            }
        }
        Ok(())
    }
}

/// An approval leaves the fixed arguments out, since it goes to a person and to their client. It holds their digest.
impl Handler {
    pub(crate) fn fixed_digest(&self) -> Option<[u8; 32]> {
        let wrapping = self.wrapping.as_ref().filter(|wrapping| wrapping.fixed().next().is_some())?;
        let mut fixed = "{}".to_owned();
        wrapping.append_fixed(&mut fixed);
        json::digest(&fixed)
    }

    pub(crate) fn without_fixed(&self, arguments: &str) -> String {
        let Some(wrapping) = &self.wrapping else { return arguments.to_owned() };
        json::with_members(arguments, |key| wrapping.fixed().all(|(name, _)| name != key))
    }

    /// All of the arguments of `pending`, unless a fixed value has changed since it was made.
    pub(crate) fn with_fixed(&self, pending: &PendingApproval) -> Result<String, ToolError> {
        let mut arguments = pending.arguments().to_owned();
        let Some(digest) = pending.terms.as_ref().and_then(|terms| terms.fixed) else { return Ok(arguments) };
        match &self.wrapping {
            Some(wrapping) if self.fixed_digest() == Some(digest) => wrapping.append_fixed(&mut arguments),
            _ => return Err(tool_changed()),
        }
        Ok(arguments)
    }
}

fn tool_changed() -> ToolError {
    let message = "The tool changed after this call was approved, so it did not run. Call it again.";
    ToolError::new(crate::codes::VALIDATION_ERROR, message)
}
