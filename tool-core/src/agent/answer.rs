//! A tool through which the model gives a typed answer.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::{Next, Outcome, Tool, Toolset, agent_tool, json, toolset};

struct Answer<T>(PhantomData<fn() -> T>);

#[toolset(crate = crate)]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Answer<T> {
    /// Gives your final answer. Call it once you have all that you need, and alone.
    ///
    /// # Arguments
    /// * `answer` - The whole answer.
    #[agent_tool(read_only, closed_world, ends_turn)]
    async fn final_answer(&self, answer: T) -> serde_json::Value {
        // Reading it as a `T` was the check. `T` need not serialise, so the layer gives the text that was read.
        drop(answer);
        serde_json::Value::Null
    }
}

/// The tool `final_answer`, whose argument is a `T`. It is validated, repaired and asked for again like any call.
///
/// An agent that has it reminds a model that answers in plain text, twice at most. A run ends with
/// [`Stop::FinalAnswer`](super::Stop::FinalAnswer) once a turn has a valid answer and no call that failed.
///
/// ```
/// use tool_core::agent::final_answer;
/// # use tool_core::{Context, Registry};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Triage {
///     priority: u8,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let registry = Registry::builder().tool(final_answer::<Triage>()).build()?;
/// let outcome = registry.call("final_answer", r#"{"answer": {"priority": "2"}}"#, &Context::new()).await;
/// assert_eq!(outcome.parse::<Triage>()?.priority, 2);
/// # Ok(()) }
/// ```
pub fn final_answer<T: DeserializeOwned + JsonSchema + Send + 'static>() -> Tool {
    let tool = Answer::<T>(PhantomData).into_tools().into_iter().next().expect("the toolset has one tool");
    // The result is the answer, which the input limit has bounded already.
    tool.max_output(usize::MAX).edit_options(|options| options.final_answer = true).layer(
        |next: Next| async move {
            let answer = json::members(next.arguments()).find(|member| member.name == "answer");
            let answer = Outcome::ok_json(answer.map_or("null", |member| member.text));
            let checked = next.run().await;
            if checked.is_ok() { answer } else { checked }
        },
    )
}
