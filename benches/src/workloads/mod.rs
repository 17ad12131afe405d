//! The tools that are timed. Each one's types and body are written once, for every library.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A tool as the peers see it: one struct in, one value out.
pub trait Workload: Send + Sync + 'static {
    type Args: Clone + DeserializeOwned + JsonSchema + Send + Sync + 'static;
    type Output: Serialize + JsonSchema + Send + 'static;

    fn run(arguments: Self::Args) -> impl Future<Output = Self::Output> + Send;
}

/// A workload that is also a tool-core tool and a turbomcp server.
pub trait Declared: Workload + turbomcp::WithTools + Default {
    fn tool() -> tool_core::Tool;
}

pub fn only(tools: tool_core::Tools) -> tool_core::Tool {
    tools.into_iter().next().expect("there is a tool")
}

/// Declares a tool-core tool, and the [`Declared`] workload `$workload` that calls the same function.
macro_rules! workload {
    (
        $workload:ident, $args:ident;
        $(#[$doc:meta])*
        async fn $name:ident($($(#[$($option:tt)*])* $arg:ident: $type:ty),* $(,)?) -> $output:ty $body:block
    ) => {
        $(#[$doc])*
        #[tool_core::agent_tool(read_only)]
        pub async fn $name($($(#[$($option)*])* $arg: $type),*) -> $output $body

        #[derive(Clone, serde::Deserialize, schemars::JsonSchema)]
        pub struct $args {
            $($arg: $type),*
        }

        #[derive(Clone, Default)]
        pub struct $workload;

        impl $crate::workloads::Workload for $workload {
            type Args = $args;
            type Output = $output;

            fn run(arguments: $args) -> impl Future<Output = $output> + Send {
                $name($(arguments.$arg),*)
            }
        }

        impl $crate::workloads::Declared for $workload {
            fn tool() -> tool_core::Tool {
                $crate::workloads::only(tool_core::tools![$name])
            }
        }

        #[allow(clippy::too_many_arguments, reason = "a tool has as many as its workload")]
        #[turbomcp::server(name = "bench", version = "1.0.0")]
        impl $workload {
            #[tool(description = "Does the work.")]
            async fn tuned(&self, $($arg: $type),*) -> String {
                $crate::libraries::to_text(&$name($($arg),*).await)
            }

            #[tool(description = "Does the work.")]
            async fn typed(&self, $($arg: $type),*) -> turbomcp::Json<$output> {
                turbomcp::Json($name($($arg),*).await)
            }
        }
    };
}

pub mod catalog;
pub mod checks;
pub mod guarded;
pub mod options;
pub mod shapes;
pub mod shop;
