//! Reading a response, and answering its calls.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Export, Exported};
use crate::provider::stream::WrittenArguments;
use crate::provider::wire::{ReadCall, failed_generation};
use crate::provider::{Ending, Provider, ProviderError, Turn, answered_calls, usage};
use crate::schema::has_rounded_integer;
use crate::{Batch, json};

impl Export {
    /// Reads the assistant's turn and its calls from a whole response.
    ///
    /// A `Value` rounds an integer of over 64 bits, so a call with one is refused. [`read_text`](Self::read_text) keeps
    /// it exact.
    pub fn read(&self, response: &Value) -> Result<Turn, ProviderError> {
        self.read_with(response, &WrittenArguments::default())
    }

    /// As [`read`](Self::read), from the response's body. The calls get their arguments as the model wrote them.
    ///
    /// ```
    /// # use tool_core::{Context, Registry, provider::Provider};
    /// # let export = Registry::builder().build()?.view(&Context::new()).export(Provider::Anthropic);
    /// let call = r#"{"type": "tool_use", "id": "t1", "name": "pay", "input": {"wei": 123456789012345678901}}"#;
    /// let turn = export.read_text(&format!(r#"{{"stop_reason": "tool_use", "content": [{call}]}}"#))?;
    /// assert_eq!(turn.calls[0].arguments, r#"{"wei": 123456789012345678901}"#);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read_text(&self, body: &str) -> Result<Turn, ProviderError> {
        let response = json::parse(body).map_err(|_| ProviderError::unreadable(self.provider, body))?;
        let path = match self.provider {
            Provider::OpenAiChat => "choices/*/message/tool_calls/*/function/arguments",
            Provider::OpenAiResponses => "output/*/arguments",
            Provider::Anthropic => "content/*/input",
            Provider::Gemini => "candidates/0/content/parts/*/functionCall/args",
            Provider::Bedrock => "output/message/content/*/toolUse/input",
        };
        let mut written = WrittenArguments::default();
        for arguments in texts_at(body.trim(), path).into_iter().filter(|text| text.starts_with('{')) {
            written.add(arguments.to_owned());
        }
        self.read_with(&response, &written)
    }

    /// `written` has the text of the arguments that are objects in `response`, if that is known.
    pub(in crate::provider) fn read_with(
        &self,
        response: &Value,
        written: &WrittenArguments,
    ) -> Result<Turn, ProviderError> {
        let wire = self.provider.wire();
        let salvaged =
            failed_generation(&response["error"]).filter(|_| self.provider == Provider::OpenAiChat);
        let response = salvaged.as_ref().unwrap_or(response);
        if let Some(error) = ProviderError::reported_in(response).or_else(|| wire.failure(response)) {
            return Err(error);
        }
        let mut turn = wire
            .read(response)
            .ok_or_else(|| ProviderError::unreadable(self.provider, &response.to_string()))?;
        turn.usage = usage::usage(self.provider, response);
        turn.id = response_id(self.provider, response);
        turn.stop_reason = stop_reason(self.provider, response);
        wire.tidy(&mut turn.messages);
        self.read_calls(&mut turn, written);
        Ok(turn)
    }

    /// Reads the calls in the turn's messages, and leaves them there as the provider takes them back.
    fn read_calls(&self, turn: &mut Turn, written: &WrittenArguments) {
        let layout = self.provider.wire().layout();
        let tools: HashMap<&str, &Exported> =
            self.tools.iter().map(|tool| (tool.name.as_str(), &**tool)).collect();
        let has_ended_well = matches!(turn.ending, Ending::Complete | Ending::Paused);
        let seed = format!("{} {:?} {:?}", self.turn_number, turn.id, turn.usage);
        let mut ids = HashSet::default();
        for echoed in turn.messages.iter_mut().flat_map(|message| layout.calls.all_mut(message)) {
            let ReadCall { mut call, was_text } = layout.read_call(echoed);
            if !was_text
                && written.is_empty()
                && let Some(schema) = tools.get(&*call.name).and_then(|tool| tool.json.pointer(layout.schema))
                && let Some(arguments) = echoed.pointer(&layout.arguments_pointer())
            {
                call.rounded = has_rounded_integer(arguments, schema);
            }
            call.incomplete |= call.rounded || !has_ended_well;
            layout.mend_id(echoed, &mut ids, &format!("{seed} {} {}", call.name, call.arguments));
            layout.mend_function(echoed);
            call.id = layout.calls.id(echoed).map(str::to_owned);
            turn.calls.push(call);
        }
        if has_ended_well {
            written.restore(&mut turn.calls);
        }
        for call in &mut turn.calls {
            if let Some(arguments) =
                tools.get(&*call.name).and_then(|tool| tool.mapping.restore(&call.arguments))
            {
                call.arguments = arguments;
            }
        }
    }

    /// As [`Provider::results`], without the media that the [target](Self::target) does not take.
    pub fn results(&self, batch: &Batch) -> Vec<Value> {
        self.provider.results_for(self.get_target(), answered_calls(batch))
    }
}

fn response_id(provider: Provider, response: &Value) -> Option<String> {
    let field = if provider == Provider::Gemini { "responseId" } else { "id" };
    response[field].as_str().map(str::to_owned)
}

fn stop_reason(provider: Provider, response: &Value) -> Option<String> {
    let pointers: &[&str] = match provider {
        Provider::OpenAiChat => &["/choices/0/finish_reason"],
        Provider::OpenAiResponses => &["/incomplete_details/reason", "/status"],
        Provider::Anthropic => &["/stop_reason"],
        Provider::Gemini => &["/promptFeedback/blockReason", "/candidates/0/finishReason"],
        Provider::Bedrock => &["/stopReason"],
    };
    pointers.iter().find_map(|pointer| response.pointer(pointer)?.as_str()).map(str::to_owned)
}

/// The text of each value at `path`, in which `*` stands for every item of a list, and `0` for the first.
fn texts_at<'a>(text: &'a str, path: &str) -> Vec<&'a str> {
    let mut found = vec![text];
    for step in path.split('/') {
        let parents = found.into_iter();
        found = match step {
            "*" => parents.flat_map(json::elements).collect(),
            "0" => parents.filter_map(|list| json::elements(list).next()).collect(),
            // Of a key that comes twice, a `Value` keeps the last.
            _ => parents
                .filter_map(|object| json::members(object).filter(|member| member.name == step).last())
                .map(|member| member.text)
                .collect(),
        };
    }
    found
}
