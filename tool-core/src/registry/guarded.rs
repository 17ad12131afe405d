//! The steps that only some tools need: key, approval, rate limit, middleware and retries, in that order.

use std::sync::Arc;
use std::time::Duration;

use jiter::Jiter;
use serde_json::Value;

use super::dispatch::{Request, contained};
use super::middleware::Run;
use super::{Entry, Registry};
use crate::codec::write::Reply;
use crate::guard::approval::{Verdict, awaiting, obey};
use crate::guard::rate::Admission;
use crate::json::text::printable;
use crate::store::Claim;
use crate::tool::question;
use crate::vocabulary::outcome::Notes;
use crate::{Confirm, Decision, Outcome, ToolError};

impl Registry {
    /// `request` holds the arguments as they were accepted.
    pub(super) async fn guarded(&self, entry: &Entry, request: Request<'_>, notes: &mut Notes) -> Reply {
        let (guards, tool, context) = (&self.0.guards, &entry.definition, request.context);
        if let Some((pending, decision)) = request.resumed {
            context
                .unless_interrupted(async {
                    match decision {
                        Decision::Defer => return Err(defer(Box::new(pending.clone()), notes)),
                        // An approval that the limit would refuse stays open for later.
                        Decision::Approve => guards.admit(tool, context, Admission::Check).await?,
                        _ => {}
                    }
                    guards.redeem(pending, context).await
                })
                .await?;
            notes.redeemed = true;
            obey(decision)?;
        }
        let run = Arc::new(Run::default());
        notes.guarded_attempts = Some(Arc::clone(&run.attempts));
        let Some(key_name) = &tool.options().idempotency_key else {
            context.unless_interrupted(self.clear(entry, request, notes)).await?;
            return self.through_middleware(entry, request.arguments, context, &run).await;
        };

        let context = &context.attached();
        let request = Request { context, ..request };
        let claim = guards.claim_for(tool.name(), key_name, request.arguments, context)?;
        if let Some(earlier) = guards.claim(&claim, context).await? {
            notes.replayed = true;
            return earlier.into_reply();
        }
        let held = async {
            context.unless_interrupted(self.clear(entry, request, notes)).await?;
            guards.start(&claim).await?;
            context.check()?;
            // From here on the caller's leaving changes nothing, so that a retry gets the result.
            self.through_middleware(entry, request.arguments, &context.uninterruptible(), &run).await
        };
        let reply = guards.holding(&claim, contained(held)).await;
        let record = run.binds_key(entry, &reply).then(|| match &reply {
            Ok(success) => Outcome::from(success.clone()),
            Err(error) => Outcome::within(error.clone(), entry.binding.form.max_bytes),
        });
        self.settle(claim, record.map(|outcome| serde_json::to_string(&outcome)).transpose()?).await;
        reply
    }

    /// Gets the call approved, if it needs that, and counts it against the rate limits.
    async fn clear(&self, entry: &Entry, request: Request<'_>, notes: &mut Notes) -> Result<(), ToolError> {
        let (guards, tool, context) = (&self.0.guards, &entry.definition, request.context);
        if let Some(question) = entry.question(request).await?.filter(|_| request.resumed.is_none()) {
            guards.admit(tool, context, Admission::Check).await?;
            if let Verdict::Deferred(pending) =
                guards.ask(tool.name(), request.arguments, question, context).await?
            {
                return Err(defer(pending, notes));
            }
        }
        // An answer and a cancellation can arrive together.
        context.check()?;
        guards.admit(tool, context, Admission::Count).await
    }

    /// If the store is down, the caller still gets its result, and storing it is tried again for a while.
    async fn settle(&self, claim: Claim, record: Option<String>) {
        if !self.0.guards.settle(&claim, record.as_deref()).await {
            let registry = self.clone();
            tokio::spawn(async move {
                for doublings in 0..12 {
                    tokio::time::sleep(Duration::from_millis(100 << doublings)).await;
                    if registry.0.guards.settle(&claim, record.as_deref()).await {
                        break;
                    }
                }
            });
        }
    }
}

fn defer(pending: Box<crate::PendingApproval>, notes: &mut Notes) -> ToolError {
    notes.pending = Some(pending);
    awaiting()
}

impl Entry {
    /// What to ask a person about this call, if anything.
    async fn question(&self, request: Request<'_>) -> Result<Option<String>, ToolError> {
        let options = self.definition.options();
        let mut decided = Confirm::Allow;
        if options.confirm_with.is_some()
            && let Some(decision) = self.handler.decide(request.arguments, self.env(request.context))?
        {
            decided = self.in_time(decision).await?;
        }
        match (decided, &options.confirm) {
            (Confirm::Refuse(error), _) => Err(error),
            (Confirm::Ask(question), _) => Ok(Some(printable(&question))),
            (Confirm::Allow, None) => Ok(None),
            (Confirm::Allow, Some(template)) => {
                let shown = |name: &str| Some(shown(name, request.arguments, self.definition.parameters()));
                question::fill(template, shown).map(Some).map_err(ToolError::internal)
            }
        }
    }

    /// A `confirm_with` function has as long as an attempt has.
    async fn in_time(&self, decision: impl Future<Output = Confirm>) -> Result<Confirm, ToolError> {
        let limit = self.timeout.unwrap_or(Duration::MAX);
        tokio::time::timeout(limit, decision)
            .await
            .map_err(|_| crate::vocabulary::context::Interruption::Deadline.harmless())
    }
}

/// The argument `name` of a valid call, as a question shows it: whole, on one line, and unable to close a quote.
fn shown(name: &str, arguments: &str, parameters: &Value) -> String {
    let default = parameters["properties"][name].get("default").map(Value::to_string);
    let Some(written) = member(arguments, name).or(default.as_deref()) else { return "(none)".to_owned() };
    printable(&match serde_json::from_str(written) {
        Ok(Value::String(text)) => text.replace('\\', "\\\\").replace('"', "\\\""),
        Ok(container @ (Value::Array(_) | Value::Object(_))) => container.to_string(),
        _ => written.to_owned(),
    })
}

/// The text of one member of `object`.
fn member<'t>(object: &'t str, name: &str) -> Option<&'t str> {
    let mut json = Jiter::new(object.as_bytes());
    let mut is_wanted = json.next_object().ok()?? == name;
    loop {
        let start = json.current_index();
        json.next_skip().ok()?;
        if is_wanted {
            return Some(object[start..json.current_index()].trim_start());
        }
        is_wanted = json.next_key().ok()?? == name;
    }
}
