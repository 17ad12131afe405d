//! `chat`: the agent loop, with a real model and a person at the terminal.

mod endpoint;
mod http;
mod paused;

use std::io::{self, Write};
use std::process::ExitCode;

use giftgenius::Database;
use serde_json::{Value, json};
use tool_core::agent::{Agent, AgentError, Conversation, Stop};
use tool_core::json::text::chain;
use tool_core::provider::{Provider, Turn};
use tool_core::{Context, Decision, Registry};

use endpoint::Endpoint;
use http::Client;

const ROLE: &str = "You are GiftGenius, a gift shop's assistant. Recommend only gifts from the catalogue.";

#[derive(Debug, clap::Args)]
pub(crate) struct Chat {
    #[command(flatten)]
    endpoint: Endpoint,
    /// The model's name, as the provider spells it
    #[arg(long)]
    model: Option<String>,
    /// How long one request may take
    #[arg(long, default_value = "2m", value_parser = humantime::parse_duration)]
    timeout: std::time::Duration,
}

impl Chat {
    /// `registry` must defer its approvals.
    pub(crate) async fn run(self, registry: Registry, database: Database) -> ExitCode {
        let view = registry.view(&Context::new().principal("local").scopes(["orders:write"]));
        let (client, conversation) = match self.open(&format!("{ROLE}\n\n{}", view.guidance()), &database) {
            Ok(opened) => opened,
            Err(problem) => {
                eprintln!("error: {}", printable(&problem));
                return ExitCode::from(2);
            }
        };
        talk(Agent::new(view).each_turn(show_turn), client, conversation, &database).await
    }

    fn open(self, system: &str, database: &Database) -> Result<(Client, Conversation), String> {
        let provider = self.endpoint.provider();
        let client = Client::new(self.endpoint.resolve()?, self.timeout);
        let model = self.model.ok_or("name a model with --model")?;
        if let Some(conversation) = paused::load(database).map_err(|error| chain(&error))? {
            return Ok((client, conversation));
        }
        let request = match provider {
            Provider::Anthropic => json!({"model": model, "max_tokens": 4096, "system": system}),
            _ => json!({"model": model, "messages": [{"role": "system", "content": system}]}),
        };
        Ok((client, Conversation::new(provider, request).map_err(|error| error.to_string())?))
    }
}

/// Answers each line until the input ends. It fails if the last line got no answer.
async fn talk(agent: Agent, client: Client, mut conversation: Conversation, database: &Database) -> ExitCode {
    let mut has_failed = false;
    let mut is_restored = conversation.pending().is_some();
    loop {
        if !std::mem::take(&mut is_restored) {
            let Some(line) = ask("> ") else { break };
            if line.is_empty() && !has_failed {
                continue;
            }
            conversation.say(&line);
        }
        let stop = reply(&agent, &client, &mut conversation, database).await;
        keep(database, &conversation);
        has_failed = stop.is_err();
        match stop {
            Ok(stop) => show_stop(stop),
            Err(error) => eprintln!("error: {}\nPress Enter to try again.", printable(&chain(&error))),
        }
    }
    ExitCode::from(u8::from(has_failed))
}

async fn reply(
    agent: &Agent,
    client: &Client,
    conversation: &mut Conversation,
    database: &Database,
) -> Result<Stop, AgentError<String>> {
    let send = |request| client.send(request);
    let mut stop = agent.run(conversation, send).await?;
    while let Stop::Paused(pending) = &stop {
        keep(database, conversation);
        let answer = ask(&format!("{} [y/N] ", pending.prompt())).unwrap_or_default();
        let decision = match answer.to_lowercase().as_str() {
            "y" | "yes" => Decision::Approve,
            "" | "n" | "no" => Decision::Decline,
            _ => Decision::DeclineWith(answer),
        };
        conversation.answer(pending.id(), decision).expect("the call waits for a yes or a no");
        stop = agent.run(conversation, send).await?;
    }
    Ok(stop)
}

fn keep(database: &Database, conversation: &Conversation) {
    if let Err(error) = paused::save(database, conversation) {
        eprintln!("warning: the chat was not saved: {}", printable(&chain(&error)));
    }
}

/// The next line, or `None` at the end of the input.
fn ask(prompt: &str) -> Option<String> {
    eprint!("{prompt}");
    let mut line = Vec::new();
    io::BufRead::read_until(&mut io::stdin().lock(), b'\n', &mut line).ok().filter(|read| *read > 0)?;
    Some(String::from_utf8_lossy(&line).trim().to_owned())
}

fn show_turn(turn: &Turn) {
    show(&turn.text);
    for call in &turn.calls {
        eprintln!("[{}]", printable(&call.name));
    }
}

fn show_stop(stop: Stop) {
    match stop {
        Stop::EndedTurn(call, outcome) => {
            let result = outcome.to_value();
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            show(&if call.name == "handoff_to_human" {
                format!("Our staff will take it from here. Your ticket is number {}.", result["ticket_id"])
            } else {
                let (gift, reason) = (&result["gift"], text(&result["reason"]));
                format!(
                    "{}, ${:.2}: {reason}",
                    text(&gift["name"]),
                    gift["price"].as_f64().unwrap_or_default()
                )
            });
        }
        Stop::StepLimit => eprintln!("[The model was still calling tools at the step limit.]"),
        Stop::CutOff(_) => eprintln!("[The answer was cut off.]"),
        Stop::Refused(_) => eprintln!("[The model refused.]"),
        _ => {}
    }
}

fn show(text: &str) {
    for line in text.trim().lines() {
        // A reader that stops early, such as `head`, is no error.
        let _ = writeln!(io::stdout(), "{}", printable(line));
    }
}

/// Escapes what could move the cursor, or hide or reorder text, and so disguise an approval's question.
fn printable(line: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\t') || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    line.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
