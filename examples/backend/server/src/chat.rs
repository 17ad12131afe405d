//! One tenant's conversation: who may change it, when it is saved, and the run that follows a change.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use backend_orders::Tenant;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tool_core::agent::{Agent, AgentError, AnswerError, ApprovalCard, Conversation, Stop};
use tool_core::json::text::{chain, printable};
use tool_core::store::sqlx::{self, SqlitePool};
use tool_core::{Decision, ToolError, View};

use crate::feed::Feed;
use crate::model::Model;
use crate::script;

pub(crate) struct Chat {
    tenant: Tenant,
    agent: Agent,
    model: Model,
    database: SqlitePool,
    pub(crate) feed: Feed,
    /// Locked from a change to the end of its run, so that the chat has one writer at a time.
    state: Arc<Mutex<State>>,
}

#[derive(Serialize, Deserialize)]
struct State {
    conversation: Conversation,
    status: Status,
}

impl State {
    fn new(model: &Model) -> Self {
        Self { conversation: model.blank.clone(), status: Status::Ready { notice: None } }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
enum Status {
    /// The agent has a step to take, also after a restart.
    Working,
    /// It is the user's turn.
    Ready { notice: Option<String> },
    /// The last step can be tried again.
    Failed,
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
        let select = select.bind(&tenant.0).bind(json!(model.blank.provider()).to_string());
        let saved: Option<String> = select.fetch_optional(&database).await?;
        let mut state = match saved {
            Some(saved) => serde_json::from_str(&saved)?,
            None => State::new(&model),
        };
        state.conversation.settings_mut().clone_from(model.blank.settings());

        let feed = Feed::default();
        let listener = feed.clone();
        let agent = Agent::new(view).max_steps(10).on_event(move |event| listener.push(event));
        let chat = Arc::new(Self { tenant, agent, model, database, feed, state: Arc::new(state.into()) });
        let state = chat.state.clone().lock_owned().await;
        chat.show(&state);
        tokio::spawn(chat.clone().run(state));
        Ok(chat)
    }

    /// Returns once the command is saved. The run that it starts goes on by itself.
    pub(crate) async fn command(self: Arc<Self>, command: Command) -> Result<(), Refusal> {
        let mut state = self.state.clone().lock_owned().await;
        let changed = self.apply(command, &state)?;
        // A browser that hangs up drops this future, which must not part the save from its run.
        let saving = tokio::spawn(async move {
            self.save(&changed).await?;
            *state = changed;
            self.show(&state);
            tokio::spawn(self.run(state));
            Ok(())
        });
        saving.await.unwrap_or(Err(Refusal::NotSaved))
    }

    fn apply(&self, command: Command, state: &State) -> Result<State, Refusal> {
        let mut conversation = state.conversation.clone();
        match command {
            Command::Say { text } if text.trim().is_empty() => return Err(Refusal::BlankMessage),
            Command::Say { text } => conversation.say(&text),
            Command::Answer { id, decision } => conversation.answer(id, decision).map_err(Refusal::Answer)?,
            Command::Retry if matches!(state.status, Status::Failed) => {}
            Command::Retry => return Err(Refusal::NothingFailed),
            Command::Clear => return Ok(State::new(&self.model)),
        }
        Ok(State { conversation, status: Status::Working })
    }

    async fn run(self: Arc<Self>, mut state: OwnedMutexGuard<State>) {
        while let Status::Working = state.status {
            let conversation = &mut state.conversation;
            state.status = match &self.model.client {
                Some(client) => status_after(self.agent.step(conversation, client).await),
                None => status_after(self.agent.step(conversation, &script::model()).await),
            };
            // The step has happened, so nothing may follow it until it is saved.
            while self.save(&state).await.is_err() {
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            self.show(&state);
        }
    }

    async fn save(&self, state: &State) -> Result<(), Refusal> {
        let replace = sqlx::query("REPLACE INTO chats VALUES (?, ?, ?)").bind(&self.tenant.0);
        let replace =
            replace.bind(json!(state.conversation.provider()).to_string()).bind(json!(state).to_string());
        replace.execute(&self.database).await.inspect_err(log).map_err(|_| Refusal::NotSaved)?;
        Ok(())
    }

    fn show(&self, State { conversation, status }: &State) {
        let waiting: Vec<ApprovalCard> = conversation.waiting().iter().map(Into::into).collect();
        let transcript = conversation.transcript();
        self.feed.replace(
            json!({"type": "snapshot", "transcript": transcript, "waiting": waiting, "status": status}),
        );
    }
}

fn status_after<E: Error + 'static>(step: Result<Option<Stop>, AgentError<E>>) -> Status {
    let ready = |notice: &str| Status::Ready { notice: Some(notice.to_owned()) };
    match step {
        Ok(None) => Status::Working,
        Ok(Some(Stop::Answered(_) | Stop::Paused(_))) => Status::Ready { notice: None },
        Ok(Some(Stop::HistoryFull)) => ready("This chat is full. Start a new one."),
        Ok(Some(_)) => ready("The assistant stopped before it had finished."),
        // The call waits again, as after an edit that is not valid.
        Err(AgentError::NotResumed(error)) if !error.is_retryable() => ready(&reason(&error)),
        Err(error) => {
            log(&error);
            Status::Failed
        }
    }
}

fn reason(error: &ToolError) -> String {
    let issues: Vec<_> =
        error.issues().iter().map(|issue| format!("{} {}", issue.path, issue.message)).collect();
    if issues.is_empty() {
        error.message().to_owned()
    } else {
        format!("The edit is not valid.\n{}", issues.join("\n"))
    }
}

/// The cause is for the operator alone, as it can name servers and accounts.
fn log(error: &impl Error) {
    eprintln!("error: {}", printable(&chain(error)));
}
