//! The tool that depends on an unreliable service.

use std::io;
use std::sync::atomic::{AtomicU32, Ordering};

use schemars::JsonSchema;
use serde::Serialize;
use tool_core::{ToolError, agent_tool};

/// Stands in for a courier's web service. It answers only every third request.
#[derive(Default)]
pub(crate) struct Courier {
    requests: AtomicU32,
}

impl Courier {
    async fn days_to(&self, zip_code: &str) -> io::Result<u8> {
        if self.requests.fetch_add(1, Ordering::Relaxed) % 3 != 2 {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        // ZIP codes rise from east to west, and the warehouse is in the east.
        Ok(match zip_code {
            _ if zip_code < "4" => 2,
            _ if zip_code < "8" => 3,
            _ => 5,
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Estimate {
    working_days: u8,
}

/// Asks the courier how long a parcel takes to arrive. Use it when the user needs a gift by a certain date.
#[agent_tool(read_only, tags("orders"), retries = 3, timeout = "5s")]
pub(crate) async fn estimate_delivery(
    /// The five digits of the destination's US postal code.
    #[arg(pattern = "^[0-9]{5}$", example = "94110")]
    zip_code: &str,
    #[state] courier: &Courier,
) -> Result<Estimate, ToolError> {
    let working_days = courier.days_to(zip_code).await.map_err(|cause| {
        ToolError::new("COURIER_UNAVAILABLE", "The courier does not answer.").retryable().with_source(cause)
    })?;
    Ok(Estimate { working_days })
}
