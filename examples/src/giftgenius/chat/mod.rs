//! `chat`: the agent loop, with a real model and a person at the terminal.

mod endpoint;
mod paused;
mod terminal;

use std::io;
use std::process::ExitCode;

use giftgenius::Database;
use serde_json::Value;
use tool_core::agent::{Agent, AgentError, Conversation, Stop};
use tool_core::json::text::chain;
use tool_core::provider::Client;
use tool_core::{Context, Decision, Registry};

use endpoint::Endpoint;
use terminal::{ask, end_streamed_text, printable, show, show_event};

const ROLE: &str = "You are GiftGenius, a gift shop's assistant. Recommend only gifts from the catalogue.";

#[derive(Debug, clap::Args)]
pub(crate) struct Chat {
    #[command(flatten)]
    endpoint: Endpoint,
    /// The model's name, as the provider spells it
    #[arg(long)]
    model: Option<String>,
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
        talk(Agent::new(view).on_event(show_event), client, conversation, &database).await
    }

    fn open(self, system: &str, database: &Database) -> Result<(Client, Conversation), String> {
        let client = self.endpoint.client()?;
        let provider = client.provider();
        let model = self.model.ok_or("name a model with --model")?;
        if let Some(conversation) = paused::load(database).map_err(|error| chain(&error))? {
            return Ok((client, conversation));
        }
        let mut conversation = Conversation::for_model(provider, &model);
        conversation.set_system_prompt(system);
        Ok((client, conversation))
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
            Err(error) => show_error(&error),
        }
    }
    ExitCode::from(u8::from(has_failed))
}

async fn reply(
    agent: &Agent,
    client: &Client,
    conversation: &mut Conversation,
    database: &Database,
) -> Result<Stop, AgentError<io::Error>> {
    let mut stop = agent.run(conversation, client).await?;
    while let Stop::Paused(pending) = &stop {
        keep(database, conversation);
        let answer = ask(&format!("{} [y/N] ", pending.prompt())).unwrap_or_default();
        let decision = match answer.to_lowercase().as_str() {
            "y" | "yes" => Decision::Approve,
            "" | "n" | "no" => Decision::Decline,
            _ => Decision::DeclineWith(answer),
        };
        conversation.answer(pending.id(), decision).expect("the call waits for a yes or a no");
        stop = agent.run(conversation, client).await?;
    }
    Ok(stop)
}

fn keep(database: &Database, conversation: &Conversation) {
    if let Err(error) = paused::save(database, conversation) {
        eprintln!("warning: the chat was not saved: {}", printable(&chain(&error)));
    }
}

fn show_error(error: &AgentError<io::Error>) {
    end_streamed_text();
    eprintln!("error: {}", printable(&chain(error)));
    if let AgentError::Provider(error) = error
        && let Some(wait) = error.retry_after().filter(|wait| wait.as_secs() > 0)
    {
        eprintln!("The provider asks for a wait of {} s.", wait.as_secs());
    }
    eprintln!("Press Enter to try again.");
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
