//! Arguments that a person fills in, and the form that they do it on.
//!
//! A form is what MCP's elicitation can show: one object, whose fields are text, numbers, booleans and choices.

use serde_json::{Map, Value, json};

use super::Tool;
use super::wrap::HiddenValue;
use crate::json::append_member;
use crate::{ToolError, json, schema};

/// One argument's part of a tool's form.
#[derive(Clone)]
pub(super) struct Asked {
    question: String,
    fields: Map<String, Value>,
    required: Vec<String>,
    /// Whether `fields` are those of a struct. If not, the one field is the argument itself.
    is_struct: bool,
    is_required: bool,
    /// A made-up answer, as JSON.
    pub(super) sample: String,
}

/// What a person is asked before a tool starts.
pub(crate) struct AskedForm {
    pub(crate) question: String,
    pub(crate) schema: Value,
}

impl Tool {
    /// Takes the argument `name` from the model, and asks the person for it before each call, as `#[ask]` does.
    ///
    /// ```
    /// # use serde_json::json;
    /// # use tool_core::{Context, Decision, Registry, agent_tool, tools};
    /// /// Pays a bill.
    /// #[agent_tool]
    /// async fn pay(cents: u32, account: String) -> String {
    ///     format!("{cents} from {account}")
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let tools = tools![pay].map(|tool| tool.ask_argument("account", "Which account?"));
    /// let view = Registry::builder().tools(tools).build()?.view(&Context::new()).defer_approvals();
    /// let pending = view.call("pay", r#"{"cents": 5}"#).await.pending().unwrap().clone();
    /// let outcome = view.resume(pending, Decision::ApproveWith(json!({"account": "savings"}))).await;
    /// assert_eq!(outcome.parse::<String>()?, "5 from savings");
    /// # Ok(()) }
    /// ```
    pub fn ask_argument(self, name: &str, question: impl Into<String>) -> Self {
        self.edit_argument(name, |tool| {
            let asked = Asked::new(name, question.into(), &tool.definition.parameters)?;
            let earlier = tool.handler.asked().flat_map(|(_, earlier)| earlier.fields.keys());
            if let Some(field) = earlier.into_iter().find(|field| asked.fields.contains_key(*field)) {
                return Err(format!("the tool's form has a field `{field}` already"));
            }
            tool.definition.options.asks.push(name.to_owned());
            tool.hide(name, HiddenValue::Asked(asked))
        })
    }
}

impl Asked {
    fn new(name: &str, question: String, parameters: &Value) -> Result<Self, String> {
        let own = &parameters["properties"][name];
        let whole = schema::target(own, parameters).unwrap_or(own);
        let (is_struct, is_required) =
            (whole["properties"].is_object(), schema::is_required(parameters, name));
        let sample =
            schema::Sampler::new(parameters).samples(own).into_iter().next().unwrap_or_default().to_string();
        let mut asked =
            Self { question, fields: Map::new(), required: Vec::new(), is_struct, is_required, sample };
        let parts: Vec<(&str, &Value)> = if is_struct {
            schema::properties(whole).map(|(name, part)| (name.as_str(), part)).collect()
        } else {
            vec![(name, own)]
        };
        for (name, part) in parts {
            let field = form_field(part, parameters).ok_or_else(|| {
                format!(
                    "a form cannot show `{name}`; ask for text, a number, a boolean, an enum without data, \
                     a list of such an enum, or a struct of these"
                )
            })?;
            asked.fields.insert(name.to_owned(), field);
            if is_required && (!is_struct || schema::is_required(whole, name)) {
                asked.required.push(name.to_owned());
            }
        }
        Ok(asked)
    }

    /// Takes this argument's value out of `answer`.
    fn take_value(&self, answer: &mut Map<String, Value>) -> Option<Value> {
        let given: Map<_, _> =
            self.fields.keys().filter_map(|field| answer.shift_remove_entry(field)).collect();
        if self.is_struct {
            (self.is_required || !given.is_empty()).then(|| given.into())
        } else {
            given.into_values().next()
        }
    }
}

/// `own` with only the keywords that a form knows. The answer is still checked against all of them.
fn form_field(own: &Value, root: &Value) -> Option<Value> {
    let whole = schema::target(own, root).unwrap_or(own);
    let kind = schema::types(whole).find(|kind| *kind != "null")?;
    let mut field = json!({"type": kind});
    let limits: &[&str] = match (kind, schema::listed_values(whole)) {
        ("string", Some(values)) => {
            field["enum"] = values.iter().filter(|value| value.is_string()).cloned().collect();
            &[]
        }
        ("string", None) => &["minLength", "maxLength", "format"],
        ("integer" | "number", _) => &["minimum", "maximum"],
        ("boolean", _) => &[],
        ("array", _) => {
            let choices = json::take(&mut form_field(&whole["items"], root)?, "enum")?;
            field["items"] = json!({"type": "string", "enum": choices});
            &["minItems", "maxItems"]
        }
        _ => return None,
    };
    for keyword in ["title", "description", "default"].iter().chain(limits) {
        let Some(value) = own.get(keyword).or(whole.get(keyword)) else { continue };
        let can_show = match *keyword {
            "format" => ["email", "uri", "date", "date-time"].iter().any(|known| value == known),
            "minimum" | "maximum" | "default" if kind == "integer" => value.is_i64(),
            _ => !value.is_null(),
        };
        if can_show {
            field[keyword] = value.clone();
        }
    }
    Some(field)
}

impl super::Handler {
    /// The one form for all of the tool's asked arguments, if it has any.
    pub(crate) fn form(&self) -> Option<AskedForm> {
        self.asked().next()?;
        let all = || self.asked().map(|(_, asked)| asked);
        let fields: Map<_, _> = all().flat_map(|asked| asked.fields.clone()).collect();
        let required: Vec<_> = all().flat_map(|asked| &asked.required).collect();
        Some(AskedForm {
            question: all().map(|asked| asked.question.as_str()).collect::<Vec<_>>().join(" "),
            schema: json!({"type": "object", "properties": fields, "required": required}),
        })
    }

    /// `arguments`, with those that the filled form `answer` gives. They have yet to be checked.
    pub(crate) fn with_answer(&self, arguments: &str, answer: &Value) -> Result<String, ToolError> {
        let Value::Object(mut answer) = answer.clone() else {
            return Err(ToolError::invalid_at(String::new(), "must be an object".to_owned()));
        };
        let mut filled = arguments.to_owned();
        for (name, asked) in self.asked() {
            if let Some(value) = asked.take_value(&mut answer) {
                append_member(&mut filled, name, &value.to_string());
            }
        }
        match answer.into_iter().next() {
            Some((unknown, _)) => {
                Err(ToolError::invalid_at(unknown, "is not a field of the form".to_owned()))
            }
            None => Ok(filled),
        }
    }

    /// `edited`, with the asked arguments of `earlier`.
    pub(crate) fn with_answers_of(&self, mut edited: String, earlier: &str) -> String {
        for member in
            json::members(earlier).filter(|member| self.asked().any(|(name, _)| name == member.name))
        {
            append_member(&mut edited, &member.name, member.text);
        }
        edited
    }
}
