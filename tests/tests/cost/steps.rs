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

#[test]
fn a_step_does_not_write_the_tools_again() {
    alone(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let property = json!({"type": "string", "description": "Any text."});
        let schema = json!({"type": "object", "properties": {"a": property, "b": property, "c": property}});
        let tools = (0..20).map(|n| support::echo(&format!("echo_{n}"), schema.clone()));
        let view = support::registry(tools).view(&Context::new());
        for &provider in Provider::ALL {
            let export = view.export(provider);
            let region = Region::new(ALLOCATOR);
            export.tools();
            let one_copy = region.change().bytes_allocated;

            let model = Blind(ScriptedModel::from_fn(|_| Reply::call("echo_0", json!({}))));
            let (agent, mut conversation) =
                (Agent::new(view.clone()), Conversation::for_model(provider, "m"));
            conversation.say("Go.");
            let mut step = || {
                let region = Region::new(ALLOCATOR);
                assert!(runtime.block_on(agent.step(&mut conversation, &model)).unwrap().is_none());
                region.change().bytes_allocated
            };
            let bytes: Vec<usize> = (0..10).map(|_| step()).collect();
            let least = *bytes.iter().min().unwrap();
            println!(
                "{provider}: {} bytes at first, then {least}; a copy of the tools takes {one_copy}",
                bytes[0]
            );
            assert!(
                least < one_copy,
                "{provider}: a step takes {least} bytes, and a copy of the tools {one_copy}"
            );
        }
    });
}
