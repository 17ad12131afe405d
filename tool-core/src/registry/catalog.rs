//! A registry's tools, by position and by name.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashMapExt};

use crate::Tool;
use crate::tool::{BoundTool, Provided};

pub(super) struct Catalog {
    pub(super) tools: Vec<Arc<BoundTool>>,
    positions: HashMap<Box<str>, usize>,
    pub(super) cache: Cache,
}

impl Catalog {
    /// What is wrong goes to `problems`, and makes the catalog useless.
    pub(super) fn new(
        tools: Vec<Tool>,
        provided: &Provided,
        max_output: usize,
        problems: &mut Vec<String>,
    ) -> Self {
        let mut positions: HashMap<Box<str>, usize> = HashMap::with_capacity(tools.len());
        for (position, tool) in tools.iter().enumerate() {
            let name = tool.definition.name();
            let first = *positions.entry(name.into()).or_insert(position);
            if first != position {
                problems.push(format!(
                    "two tools are named `{name}`: {} and {}; rename one, or use `.prefix(..)`",
                    tools[first].source, tool.source
                ));
            }
        }
        let mut bound = Vec::with_capacity(tools.len());
        for tool in tools {
            match BoundTool::new(tool, provided, max_output) {
                Ok(tool) => bound.push(Arc::new(tool)),
                Err(own) => problems.extend(own),
            }
        }
        Self { tools: bound, positions, cache: Cache::default() }
    }

    /// The tool called `name`, unless it is outside `in_view`, which has a flag for each tool.
    #[inline]
    pub(super) fn find(&self, name: &str, in_view: Option<&[bool]>) -> Option<&Arc<BoundTool>> {
        let position = *self.positions.get(name)?;
        in_view.is_none_or(|in_view| in_view[position]).then(|| &self.tools[position])
    }
}

/// One value of each type, in a list that only grows, so that a value can be borrowed without a lock.
#[derive(Default)]
pub(super) struct Cache(OnceLock<(Box<dyn Any + Send + Sync>, Box<Cache>)>);

impl Cache {
    pub(super) fn slot<T: Any + Send + Sync>(&self) -> &OnceLock<T> {
        let (first, others) = self.0.get_or_init(|| (Box::new(OnceLock::<T>::new()), Box::default()));
        first.downcast_ref().unwrap_or_else(|| others.slot())
    }
}
