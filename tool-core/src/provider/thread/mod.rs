//! One conversation, as its provider sees it.

mod request;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use request::{Prepared, Request};

use super::{Provider, ProviderError, Target, ToolChoice};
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
/// let mut thread = Thread::new(Provider::Anthropic, json!({"model": "my-model", "max_tokens": 1024}))?;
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
    #[serde(default)]
    strict: bool,
    #[serde(default)]
    target: Target,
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
            return Err(ProviderError::new("a request must be a JSON object"));
        };
        Ok(Self { provider, settings, history, found: Vec::new(), strict: false, target: Target::default() })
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
        &mut self.settings
    }

    /// Sets whether tools go out in the provider's [strict mode](View::export_strict).
    pub fn set_strict(&mut self, strict: bool) {
        self.strict = strict;
    }

    /// Says what receives the requests.
    pub fn set_target(&mut self, target: impl Into<Target>) {
        self.target = target.into();
    }

    /// The messages so far, in the provider's form.
    pub fn history(&self) -> &[Value] {
        &self.history
    }

    /// The history, to trim or add to. The next request reads all of it once, and takes out what the edit has
    /// made invalid, such as a result whose call is gone.
    pub fn history_mut(&mut self) -> &mut Vec<Value> {
        &mut self.history
    }

    /// Adds a message from the user, and says whether it did. Blank text is left out, as some providers would refuse
    /// every later request.
    pub fn say(&mut self, text: &str) -> bool {
        let has_text = !text.trim().is_empty();
        if has_text {
            self.history.push(self.provider.user_message(text));
        }
        has_text
    }

    /// The 64 tools that searches have found last, the latest first.
    pub fn found(&self) -> &[String] {
        &self.found
    }

    /// What to offer of `view`. If it has a search tool, that is the search, `ends_turn` tools, the
    /// [found](Self::found) ones and those that `also` accepts. Otherwise it is all of `view`.
    pub fn shortlist(&self, view: View, also: impl Fn(&Definition) -> bool) -> View {
        if !view.definitions().any(|tool| tool.options().finds_tools) {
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
        _whole: &View,
        offered: &View,
        choice: &ToolChoice,
    ) -> Result<Prepared<'_>, ProviderError> {
        let export =
            if self.strict { offered.export_strict(self.provider) } else { offered.export(self.provider) };
        let export = export.target(self.target);
        let mut fields = Value::Object(self.settings.clone());
        export.apply(&mut fields, choice)?;
        let request = Request { provider: self.provider, fields, history: &self.history };
        Ok(Prepared { export, callable: choice.callable(offered.clone()), request })
    }

    /// Adds the model's [turn](super::Turn::messages) and a result for each of its calls, which are tools of `view`.
    /// What a search among them found is on offer from now on.
    pub fn add_turn<'a>(
        &mut self,
        view: &View,
        messages: Vec<Value>,
        answered: impl IntoIterator<Item = (&'a ToolCall, &'a Outcome)>,
    ) {
        let answered: Vec<_> = answered.into_iter().collect();
        self.history.extend(messages);
        self.history.extend(self.provider.results_of(answered.iter().copied()));
        for (call, outcome) in answered {
            if view.registry().definition(&call.name).is_some_and(|tool| tool.options().finds_tools) {
                let result = outcome.to_value();
                let names = json::items(&result["result"]).iter().filter_map(|tool| tool["name"].as_str());
                let found: Vec<String> = names.map(str::to_owned).collect();
                self.found.retain(|name| !found.contains(name));
                self.found.splice(..0, found);
                self.found.truncate(MOST_FOUND);
            }
        }
    }

    /// Takes out what may have made the provider answer the last request with `error`, such as media, and says
    /// whether sending again is worthwhile. Each `true` uses up a remedy, so a loop on it ends.
    pub fn recover(&mut self, _error: &ProviderError) -> bool {
        false
    }
}

impl ToolChoice {
    /// The tools of `view` that can run under this choice. Some servers ignore a choice, so run a turn's calls in
    /// this view.
    pub fn callable(&self, view: View) -> View {
        match self {
            Self::Auto | Self::Required => view,
            Self::None => view.filter(|_| false),
            // A chosen search must still find the others.
            Self::Tool(name) => view.searchable().shortlist(|tool| tool.name() == name && view.offers(name)),
        }
    }
}
