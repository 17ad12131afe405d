//! What one step of an agent costs, apart from writing its request.

use serde::Serialize;
use serde_json::json;
use stats_alloc::Region;
use tool_core::Context;
use tool_core::agent::{Agent, Conversation, Reply, ScriptError, ScriptedModel};
use tool_core::provider::{Delta, Export, Provider, SendError, Transport, Turn};

use crate::{ALLOCATOR, alone, support};

/// Writes each request to nowhere, which allocates nothing, and has a script answer without seeing it.
struct Blind(ScriptedModel);

impl Transport for &Blind {
    type Error = ScriptError;

    async fn send(
        &mut self,
        export: &Export,
        request: &impl Serialize,
        on_delta: impl FnMut(Delta),
    ) -> Result<Turn, SendError<ScriptError>> {
        serde_json::to_writer(std::io::sink(), request).unwrap();
        (&self.0).send(export, &json!({}), on_delta).await
    }
}

#[test]
fn a_step_allocates_no_more_after_a_long_history_than_after_a_short_one() {
    alone(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let echo =
            support::echo("echo", json!({"type": "object", "properties": {"text": {"type": "string"}}}));
        let agent = Agent::new(support::registry([echo]).view(&Context::new())).max_steps(usize::MAX);
        for &provider in Provider::ALL {
            let model = Blind(ScriptedModel::from_fn(|_| Reply::call("echo", json!({"text": "Hello"}))));
            let mut conversation =
                Conversation::new(provider, json!({provider.history_field(): "Go."})).unwrap();
            let mut step = || {
                let region = Region::new(ALLOCATOR);
                assert!(runtime.block_on(agent.step(&mut conversation, &model)).unwrap().is_none());
                region.change().bytes_allocated
            };
            let bytes: Vec<usize> = (0..200).map(|_| step()).collect();
            // The least of ten leaves out the steps in which a list doubles its room.
            let (short, long) = (bytes[..10].iter().min().unwrap(), bytes[190..].iter().min().unwrap());
            println!("{provider:?}: {short} bytes at first, and {long} after 190 steps");
            assert!(*long <= short + short / 50, "{provider:?}: {short} bytes at first, and then {long}");
        }
    });
}
