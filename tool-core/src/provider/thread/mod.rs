//! One conversation, as its provider sees it.

mod binding;
mod fields;
mod index;
mod listing;
mod pairs;
mod recover;
mod request;
mod settings;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use binding::Fingerprint;
use fields::Fields;
use index::Index;
use recover::Feature;
use request::Messages;
pub use request::{Prepared, Request};

use super::wire::model_of;
use super::{Provider, ProviderError, Target, ToolChoice, Turn};
use crate::{Definition, Outcome, ToolCall, View, json};

/// Leaves room under the 128 tools that OpenAI takes in one request.
const MOST_FOUND: usize = 64;

/// The settings and the history of one conversation, kept in a state that its provider accepts.
///
/// It does no I/O, and can be saved as JSON between any two calls. A step is [`prepare`](Self::prepare), your own
/// request, [`Export::read`](super::Export::read), the calls, and [`add_turn`](Self::add_turn).
///
/// ```
/// use serde_json::json;
/// use tool_core::provider::{Provider, Thread, ToolChoice};
/// # use tool_core::{Context, Registry, agent_tool, tools};
/// # /// Doubles a number.
/// # #[agent_tool(read_only)] async fn double(n: u32) -> u32 { n * 2 }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let view = Registry::builder().tools(tools![double]).build()?.view(&Context::new());
/// let mut thread = Thread::for_model(Provider::Anthropic, "my-model");
/// thread.say("Double 21.");
///
/// let next = thread.prepare(&view, &view, &ToolChoice::Auto)?;
/// let body = serde_json::to_vec(&next.request)?;
/// // Your HTTP client sends `body`, and gets this.
/// let response = json!({"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "t1", "name": "double", "input": {"n": 21}}]});
///
/// let turn = next.export.read(&response)?;
/// let batch = next.callable.call_batch(turn.calls).await;
/// thread.add_turn(&view, turn.messages, batch.calls().iter().zip(batch.outcomes()));
/// assert_eq!(thread.history()[2]["content"][0]["content"], r#"{"ok":true,"result":42}"#);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    provider: Provider,
    /// The request, without its history and our tools.
    settings: Map<String, Value>,
    history: Vec<Value>,
    /// The tools that searches have brought in, the latest first.
    found: Vec<String>,
    /// The messages under the user's role that the library wrote. They are kept whole, since edits move them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) prompts: Vec<Value>,
    #[serde(default, skip_serializing_if = "is_default")]
    options: SendOptions,
    #[serde(default, rename = "wire", skip_serializing_if = "is_default")]
    state: State,
    /// `None` until the history has been checked, and again after an edit.
    #[serde(skip)]
    index: Option<Index>,
    /// Whether the messages that thinking is bound to may have changed since the last request.
    #[serde(skip)]
    is_binding_unchecked: bool,
    /// What to go back to if the remedies that are being tried do not help.
    #[serde(skip)]
    before_remedies: Option<Box<Thread>>,
    /// Those of the last request, for as long as the model goes on calling tools.
    #[serde(skip)]
    last_fields: Option<Arc<Fields>>,
}

/// What the host has said of how to send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SendOptions {
    strict: bool,
    cache_tools: bool,
    bare: bool,
    target: Target,
    /// It is not among the settings, because its field depends on the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    chat_output_limit: Option<u32>,
}

/// What earlier requests have sent and shown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct State {
    /// How many turns the model has had.
    turns: u64,
    /// How many messages the last request that was answered had.
    accepted: usize,
    /// The tools that the last request showed the model from the start.
    listed: Vec<String>,
    /// The tools of ours that the history has loaded at any time.
    loaded: BTreeSet<String>,
    /// What the last request relied on.
    used: BTreeSet<Feature>,
    /// What `model` has refused.
    lacks: BTreeSet<Feature>,
    model: Option<String>,
    /// How many responses in a row have had a call that the provider could not pass on.
    malformed: u32,
    /// The last request.
    sent: Option<Fingerprint>,
    /// The request that the latest thinking in the history is bound to.
    bound: Option<Fingerprint>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Thread {
    /// Starts from `request`: the provider's own JSON body, with the model, the system prompt and any history.
    pub fn new(provider: Provider, mut request: Value) -> Result<Self, ProviderError> {
        let field = provider.history_field();
        let history = match json::take(&mut request, field) {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(history)) => history,
            Some(Value::String(text)) => vec![provider.user_message(&text)],
            Some(_) => return Err(ProviderError::new(format!("the request's `{field}` must be an array"))),
        };
        let Value::Object(settings) = request else {
            return Err(ProviderError::not_an_object());
        };
        Ok(Self {
            provider,
            settings,
            history,
            found: Vec::new(),
            prompts: Vec::new(),
            options: SendOptions::default(),
            state: State::default(),
            index: None,
            is_binding_unchecked: false,
            before_remedies: None,
            last_fields: None,
        })
    }

    /// Whose JSON it holds.
    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The request, without its history and our tools.
    pub fn settings(&self) -> &Map<String, Value> {
        &self.settings
    }

    /// The settings, to change for the requests to come.
    pub fn settings_mut(&mut self) -> &mut Map<String, Value> {
        self.before_remedies = None;
        &mut self.settings
    }

    /// Sets whether tools go out in the provider's [strict mode](View::export_strict).
    pub fn set_strict(&mut self, strict: bool) {
        self.set_options(SendOptions { strict, ..self.options });
    }

    /// Sets whether the tools end in a [cache marker](super::Export::cache_tools).
    pub fn set_cache_tools(&mut self, cache_tools: bool) {
        self.set_options(SendOptions { cache_tools, ..self.options });
    }

    /// Sets whether the tools go out [without output schemas and examples](super::Export::bare).
    pub fn set_bare(&mut self, bare: bool) {
        self.set_options(SendOptions { bare, ..self.options });
    }

    /// Says what receives the requests.
    pub fn set_target(&mut self, target: impl Into<Target>) {
        self.set_options(SendOptions { target: target.into(), ..self.options });
    }

    fn set_options(&mut self, options: SendOptions) {
        if options != self.options {
            self.options = options;
            self.index = None;
            self.before_remedies = None;
        }
    }

    /// The messages so far, in the provider's form.
    pub fn history(&self) -> &[Value] {
        &self.history
    }

    /// The history, to trim or add to. The next request reads all of it once, and takes out what the edit has
    /// made invalid, such as a result whose call is gone.
    pub fn history_mut(&mut self) -> &mut Vec<Value> {
        self.index = None;
        self.before_remedies = None;
        &mut self.history
    }

    /// The 64 tools that searches have found last, the latest first.
    pub fn found(&self) -> &[String] {
        &self.found
    }

    /// What to offer of `view`. If it has a search tool, that is the search, `ends_turn` tools, the
    /// [found](Self::found) ones and those that `also` accepts. Otherwise it is all of `view`.
    pub fn shortlist(&self, view: View, also: impl Fn(&Definition) -> bool) -> View {
        if !listing::has_search(&view) {
            return view;
        }
        view.shortlist(|tool| {
            let options = tool.options();
            options.finds_tools
                || options.ends_turn
                || self.found.iter().any(|name| name == tool.name())
                || also(tool)
        })
    }

    /// Writes the next request.
    ///
    /// `whole` has every tool that the conversation may come to use, and `offered` those of this step. Where the
    /// provider has a way, the tool list follows `whole` alone, and so stays the same from step to step. Where the
    /// list, the settings or the history have changed, reasoning that is bound to the old ones leaves the history.
    pub fn prepare(
        &mut self,
        whole: &View,
        offered: &View,
        choice: &ToolChoice,
    ) -> Result<Prepared<'_>, ProviderError> {
        choice.check(offered.definitions().map(Definition::name))?;
        let model = model_of(&self.settings);
        if model != self.state.model.as_deref() {
            self.state.model = model.map(str::to_owned);
            self.state.lacks.clear();
        }
        self.state.used.clear();
        let sent_choice = self.choice_to_send(choice);
        let export = self.list(whole, offered, sent_choice);
        if export.has_extras() {
            self.state.used.insert(Feature::Extras);
        }
        let fields = self.fields(&export, sent_choice)?;
        if let Some(digest) = &fields.digest {
            self.rebind(digest.clone(), listing::has_search(whole));
        }

        let messages = Messages {
            provider: self.provider,
            history: self.unstored(),
            separates_results: self.state.lacks.contains(&Feature::TextAfterResults),
        };
        Ok(Prepared {
            export,
            callable: choice.callable(offered.clone()),
            request: Request { fields: Arc::clone(&fields.value), messages },
        })
    }

    /// `choice`, unless the model has refused to be forced. Then it is asked in words.
    fn choice_to_send<'a>(&mut self, choice: &'a ToolChoice) -> &'a ToolChoice {
        let demand = match choice {
            ToolChoice::Auto | ToolChoice::None => return choice,
            ToolChoice::Required => "Call one of your tools now.".to_owned(),
            ToolChoice::Tool(name) => format!("Call the tool {} now.", json::text::code(name)),
        };
        if !self.state.lacks.contains(&Feature::ForcedChoice) {
            self.state.used.insert(Feature::ForcedChoice);
            return choice;
        }
        if self.history.last() != Some(&self.provider.user_message(&demand)) {
            self.prompt(&demand);
        }
        &ToolChoice::Auto
    }

    fn has_setting(&self, field: &str) -> bool {
        self.settings.get(field).is_some_and(|value| !value.is_null())
    }

    /// Whether Responses holds messages of this conversation itself.
    fn has_server_state(&self) -> bool {
        self.provider == Provider::OpenAiResponses
            && (self.has_setting("conversation") || self.has_setting("previous_response_id"))
    }

    /// The messages to send. With `conversation`, Responses stores each request and answer, and refuses them again.
    fn unstored(&self) -> &[Value] {
        let is_stored = self.provider == Provider::OpenAiResponses
            && self.has_setting("conversation")
            && self.state.turns > 0;
        if !is_stored {
            return &self.history;
        }
        let layout = self.provider.wire().layout();
        let last_stored = self.history.iter().rposition(|item| layout.is_from_model(item));
        &self.history[last_stored.map_or(0, |last| last + 1)..]
    }

    /// Adds the model's [turn](super::Turn::messages) and a result for each of its calls, which are tools of `view`.
    /// What a search among them found is on offer from now on.
    pub fn add_turn<'a>(
        &mut self,
        view: &View,
        mut messages: Vec<Value>,
        answered: impl IntoIterator<Item = (&'a ToolCall, &'a Outcome)>,
    ) {
        let answered: Vec<_> = answered.into_iter().collect();
        if answered.is_empty() {
            self.last_fields = None;
        }
        let wire = self.provider.wire();
        let mut results = self.provider.results_for(self.options.target, answered.iter().copied());
        let each_result = results.iter_mut().flat_map(|message| wire.layout().results.all_mut(message));
        for ((call, outcome), result) in answered.into_iter().zip(each_result) {
            let is_search =
                view.registry().definition(&call.name).is_some_and(|tool| tool.options().finds_tools);
            if is_search && outcome.is_ok() {
                let found = found_by(outcome);
                self.refer_to(&found, result);
                self.found.retain(|name| !found.contains(name));
                self.found.splice(..0, found);
                self.found.truncate(MOST_FOUND);
            }
        }
        if self.binds_thinking() {
            self.bind(&mut messages);
        }
        self.before_remedies = None;
        self.state.malformed = 0;
        self.state.turns += 1;
        self.state.accepted = self.history.len();
        messages.extend(results);
        self.append(messages);
    }

    /// Has the requests to come use the [container](Turn::container) that `turn` ran code in, if there is one.
    pub fn keep_container(&mut self, turn: &Turn) {
        let Some(id) = &turn.container else { return };
        match self.settings.entry("container").or_insert(Value::Null) {
            Value::Object(container) => drop(container.insert("id".to_owned(), id.as_str().into())),
            container => *container = id.as_str().into(),
        }
    }
}

/// The names that a successful search found.
fn found_by(outcome: &Outcome) -> Vec<String> {
    let result = outcome.to_value();
    json::items(&result["result"])
        .iter()
        .filter_map(|tool| tool["name"].as_str())
        .map(str::to_owned)
        .collect()
}
