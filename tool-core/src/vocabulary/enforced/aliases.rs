//! The aliases that serde lists to no one, and that a live Rust type confirms when it is asked for one by name.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::RefUnwindSafe;

use serde_json::Value;

use super::{PARAMETERS, Unpublished, below};
use crate::schema::{self, ALIASES, UNLISTED_ALIASES, walk};
use crate::{Definition, json};

/// The Rust types of a tool's arguments.
pub(crate) trait ArgumentTypes: Sync + RefUnwindSafe {
    /// What they enforce and do not publish, with those of `names` that are unlisted aliases.
    fn unpublished(&'static self, names: &BTreeSet<&str>) -> Unpublished;
}

/// A definition has them until it is saved. It equals its saved copy all the same.
#[derive(Clone, Copy, Default)]
pub(crate) struct LiveTypes(pub(crate) Option<&'static dyn ArgumentTypes>);

impl PartialEq for LiveTypes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for LiveTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveTypes").finish_non_exhaustive()
    }
}

impl Definition {
    /// The same definition, with the [unlisted aliases](UNLISTED_ALIASES) that its Rust types confirm. They are asked
    /// for each key and tag that it or an `earlier` version knows.
    ///
    /// It is `None` if there is nothing to ask: the definition was loaded from a file, or its types list every alias.
    ///
    /// ```
    /// use serde_json::json;
    /// use tool_core::{Definition, agent_tool, schema, tools};
    ///
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// #[serde(tag = "op")]
    /// enum Step {
    ///     Open { #[serde(alias = "path")] file: String },
    /// }
    ///
    /// /// Takes a step.
    /// #[agent_tool]
    /// async fn take(step: Step) {}
    ///
    /// let earlier = Definition::new("take", "", json!({"properties": {"path": {}}}));
    /// let found = tools![take].definitions()[0].with_unlisted_aliases(Some(&earlier)).unwrap();
    /// assert_eq!(found.exact_parameters().unwrap()["properties"]["step"][schema::ALIASES], json!({"path": "file"}));
    /// ```
    pub fn with_unlisted_aliases(&self, earlier: Option<&Self>) -> Option<Self> {
        let types = self.enforced.as_ref()?.types.0?;
        let own = self
            .exact_parameters()
            .filter(|own| walk::any(own, |inner| inner.get(UNLISTED_ALIASES).is_some()))?;
        let earlier = earlier.map(|tool| tool.exact_parameters().unwrap_or_else(|| tool.parameters.clone()));
        let mut names = BTreeSet::new();
        for root in [&own, earlier.as_ref().unwrap_or(&Value::Null)] {
            walk::visit(root, &mut |object| {
                let keys = schema::properties(object).chain(json::entries(&object[ALIASES]));
                names.extend(keys.map(|(name, _)| name.as_str()));
                names.extend(schema::tags(object).filter_map(|(_, tag)| tag.as_str()));
            });
        }
        let mut found = self.clone();
        let unpublished = &mut found.enforced.as_mut()?.unpublished;
        for (keyword, mut places) in types.unpublished(&names).0 {
            // The types also know the arguments that are hidden.
            places.retain(|place, _| {
                below(PARAMETERS, place).is_some_and(|inner| self.parameters.pointer(inner).is_some())
            });
            if !places.is_empty() {
                unpublished.0.entry(keyword).or_default().extend(places);
            }
        }
        Some(found)
    }
}
