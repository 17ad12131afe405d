//! One tenant's conversation: who may change it, when it is saved, and the run that follows a change.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use backend_orders::Tenant;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tool_core::agent::{Agent, AnswerError, Conversation, Stop};
use tool_core::json::text::{chain, printable};
use tool_core::store::sqlx::{self, SqlitePool};
use tool_core::{Decision, View};

use crate::feed::Feed;
use crate::model::Model;

const SYSTEM_PROMPT: &str = "You do support for a tea shop.";

pub(crate) struct Chat {
    tenant: Tenant,
    agent: Agent,
    model: Model,
    database: SqlitePool,
    pub(crate) feed: Feed,
    /// Locked from a change to the end of its run, so that the chat has one writer at a time.
    conversation: Arc<Mutex<Conversation>>,
}

/// What the page says under the chat.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Working,
    Ready,
    Failed,
    Full,
    Stopped,
}

impl Status {
    fn of(conversation: &Conversation) -> Self {
        if conversation.needs_run() { Self::Working } else { Self::Ready }
    }
}

/// What a page can ask for.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Command {
    Say { text: String },
    Answer { id: String, decision: Decision },
    Retry,
    Clear,
}

/// Why a command changed nothing.
pub(crate) enum Refusal {
    BlankMessage,
    NothingFailed,
    Answer(AnswerError),
    NotSaved,
}

impl Chat {
    /// Loads the chat, and goes on with a run that a restart interrupted.
    pub(crate) async fn open(
        tenant: Tenant,
        view: View,
        model: Model,
        database: SqlitePool,
    ) -> anyhow::Result<Arc<Self>> {
        let select = sqlx::query_scalar("SELECT saved FROM chats WHERE tenant = ? AND provider = ?");
        let select = select.bind(&tenant.0).bind(model.provider.to_string());
        let saved: Option<String> = select.fetch_optional(&database).await?;
        let conversation = match saved {
            Some(saved) => serde_json::from_str(&saved)?,
            None => Conversation::for_model(model.provider, &model.name),
        };

        let feed = Feed::default();
        let listener = feed.clone();
        let agent = Agent::new(view).max_steps(10).on_event(move |event| listener.push(event));
        let conversation = Arc::new(Mutex::new(conversation));
        let chat = Arc::new(Self { tenant, agent, model, database, feed, conversation });
        chat.clone().start(chat.conversation.clone().lock_owned().await);
        Ok(chat)
    }

    /// Returns once the command is saved. The run that it starts goes on by itself.
    pub(crate) async fn command(self: Arc<Self>, command: Command) -> Result<(), Refusal> {
        let mut conversation = self.conversation.clone().lock_owned().await;
        let mut changed = conversation.clone();
        match command {
            Command::Say { text } if text.trim().is_empty() => return Err(Refusal::BlankMessage),
            Command::Say { text } => changed.say(&text),
            Command::Answer { id, decision } => changed.answer(id, decision).map_err(Refusal::Answer)?,
            Command::Retry if changed.needs_run() => {}
            Command::Retry => return Err(Refusal::NothingFailed),
            Command::Clear => changed = Conversation::for_model(self.model.provider, &self.model.name),
        }
        // A browser that hangs up drops this future, which must not part the save from its run.
        let saving = tokio::spawn(async move {
            self.save(&changed).await?;
            *conversation = changed;
            self.start(conversation);
            Ok(())
        });
        saving.await.unwrap_or(Err(Refusal::NotSaved))
    }

    fn start(self: Arc<Self>, mut conversation: OwnedMutexGuard<Conversation>) {
        // A saved chat may be from before the model or the prompt changed.
        conversation.set_model(&self.model.name);
        conversation.set_system_prompt(SYSTEM_PROMPT);
        let mut status = Status::of(&conversation);
        self.show(&conversation, status);
        tokio::spawn(async move {
            while status == Status::Working {
                status = self.step(&mut conversation).await;
                // The step has happened, so nothing may follow it until it is saved.
                while self.save(&conversation).await.is_err() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                self.show(&conversation, status);
            }
        });
    }

    async fn step(&self, conversation: &mut Conversation) -> Status {
        match self.agent.step(conversation, &self.model.transport).await {
            Ok(None | Some(Stop::Answered(_) | Stop::Paused(_))) => Status::of(conversation),
            Ok(Some(Stop::HistoryFull)) => Status::Full,
            Ok(Some(_)) => Status::Stopped,
            // An answer was refused, as for an edit that is not valid. Its card is back, and says why.
            Err(_) if !conversation.waiting().is_empty() => Status::Ready,
            Err(error) => {
                log(&error);
                Status::Failed
            }
        }
    }

    async fn save(&self, conversation: &Conversation) -> Result<(), Refusal> {
        let replace = sqlx::query("REPLACE INTO chats VALUES (?, ?, ?)").bind(&self.tenant.0);
        let replace = replace.bind(conversation.provider().to_string()).bind(json!(conversation).to_string());
        replace.execute(&self.database).await.inspect_err(log).map_err(|_| Refusal::NotSaved)?;
        Ok(())
    }

    fn show(&self, conversation: &Conversation, status: Status) {
        let (transcript, waiting) = (conversation.transcript(), conversation.cards());
        self.feed.replace(
            json!({"type": "snapshot", "transcript": transcript, "waiting": waiting, "status": status}),
        );
    }
}

/// The cause is for the operator alone, as it can name servers and accounts.
fn log(error: &impl Error) {
    eprintln!("error: {}", printable(&chain(error)));
}
