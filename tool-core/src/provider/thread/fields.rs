//! A request without its history. Most steps send what the step before did, and writing tools out is slow.

use std::sync::Arc;

use serde_json::Value;

use super::Thread;
use super::binding::prefix_digest;
use crate::provider::{Export, ProviderError, ToolChoice};

/// The settings with the tools and the choice, and all that they were written from.
#[derive(Debug)]
pub(super) struct Fields {
    pub(super) value: Arc<Value>,
    /// Set where the provider binds thinking to these fields.
    pub(super) digest: Option<String>,
    settings: Value,
    export: Export,
    choice: ToolChoice,
    history_has_calls: bool,
}

impl Thread {
    pub(super) fn fields(
        &mut self,
        export: &Export,
        choice: &ToolChoice,
    ) -> Result<Arc<Fields>, ProviderError> {
        let (settings, history_has_calls) = (self.settings_to_send(), self.index().has_calls);
        if let Some(last) = &self.last_fields
            && last.settings == settings
            && last.export.lists_like(export)
            && last.choice == *choice
            && last.history_has_calls == history_has_calls
        {
            return Ok(Arc::clone(last));
        }
        let mut value = settings.clone();
        export.apply_beside(&mut value, choice, history_has_calls)?;
        let fields = Arc::new(Fields {
            digest: self.binds_thinking().then(|| prefix_digest(&value)),
            value: Arc::new(value),
            settings,
            export: export.without_registry(),
            choice: choice.clone(),
            history_has_calls,
        });
        Ok(Arc::clone(self.last_fields.insert(fields)))
    }
}
