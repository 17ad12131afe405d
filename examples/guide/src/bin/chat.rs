use serde_json::json;
use tool_core::agent::{Agent, Conversation, Event, Stop};
use tool_core::provider::{Client, Provider, Server};
use tool_core::{Context, Decision};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [url, model, message] = &words[..] else { return Err("usage: chat URL MODEL MESSAGE".into()) };

    let client = Client::builder(Provider::OpenAiChat).url(url).target(Server::LlamaCpp).build()?;
    let view = shop::registry()?.view(&Context::new()).defer_approvals();
    let agent = Agent::new(view).max_steps(8).on_event(|event| match event {
        Event::CallStart { tool, arguments, .. } => println!("-> {tool} {arguments}"),
        Event::CallEnd { result, .. } => println!("<- {}", result.text),
        _ => {}
    });

    let mut conversation = Conversation::new(client.provider(), json!({"model": model, "temperature": 0}))?;
    conversation.say(message);
    loop {
        match agent.run(&mut conversation, &client).await? {
            Stop::Paused(pending) => {
                println!("{} [y/N]", pending.prompt());
                let line = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
                let decision = if line.trim() == "y" { Decision::Approve } else { Decision::Decline };
                conversation.answer(pending.id(), decision)?;
            }
            Stop::Answered(text) => {
                println!("{text}");
                return Ok(());
            }
            other => return Err(format!("the model gave no answer: {other:?}").into()),
        }
    }
}
