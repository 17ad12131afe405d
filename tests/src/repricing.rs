//! A tool whose question changes while the person reads it.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use tool_core::{Confirm, Tool};

/// `charge`, whose price starts at $1 and rises by one each time that it is looked up, until it is `highest`.
pub fn charge(highest: u32) -> Tool {
    let lookups = AtomicU32::new(0);
    let parameters = json!({"type": "object", "properties": {}});
    Tool::dynamic("charge", "Charges the price.", parameters, |_, _| async { Ok(json!("charged")) })
        .confirm_with(move |_, _| {
            let price = (lookups.fetch_add(1, Ordering::Relaxed) + 1).min(highest);
            async move { Confirm::ask(format!("Charge ${price}?")) }
        })
}
