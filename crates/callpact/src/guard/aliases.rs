//! Finding a tool by a name that it had before it was renamed.
//!
//! A tool's old names come from its [`Offer::aliases`](super::Offer::aliases) and from the [`Policy::aliases`]. A model is offered
//! only the tool's own name. A call by an old name is judged as a call of the tool, at the stricter level of
//! the two names, and has the repair `tool_alias`.

use std::sync::Arc;

use super::{BuiltInTools, GuardedTool, Policy, qualified};
use crate::check::quoted;
use crate::document::{Alias, Tool, first_clash};
use crate::json::{Map, Path};
use crate::{Level, SchemaError};

/// One way in which a model may write an old name of a tool.
#[derive(Debug)]
pub(super) struct OldName {
    /// The alias itself, or the form that the target gives it.
    pub(super) spelling: String,
    /// The level that the tool would have under this name.
    pub(super) level: Level,
}

impl Policy {
    /// Every old name of the tool that has these [`names`](super::Offer::names): its own aliases, then those that
    /// this policy adds.
    pub fn aliases_of<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<String> {
        let (names, mut seen): (Vec<_>, _) = (names.collect(), hashbrown::HashSet::new());
        let all = names.iter().skip(1).copied().chain(self.earlier_names(&names));
        all.filter(|&alias| seen.insert(alias)).map(String::from).collect()
    }

    /// Refuses what a guard of all of `tools` would refuse of their names, for a caller that builds none.
    pub fn check_tools(&self, tools: &[Tool]) -> Result<(), SchemaError> {
        self.check_names(&tools.iter().flat_map(Tool::names).collect::<Vec<_>>())?;
        let old_names: Vec<_> = tools.iter().map(|tool| self.aliases_of(tool.names())).collect();
        let aliases = (tools.iter().zip(&old_names)).flat_map(|(tool, names)| {
            names.iter().map(|old| Alias { namespace: None, old, tool: &tool.name })
        });
        match first_clash(aliases, tools.iter().map(|tool| (None, &*tool.name))) {
            Some((_, message)) => Err(SchemaError::new(Path::root(), message)),
            None => Ok(()),
        }
    }

    /// The old names that this policy gives to any of `names`, or to one of those old names in turn.
    pub(super) fn earlier_names(&self, names: &[&str]) -> Vec<&str> {
        let (mut found, mut waiting): (Vec<&str>, Vec<_>) = (Vec::new(), self.aliases.iter().collect());
        while let Some(at) =
            waiting.iter().position(|(_, new)| names.contains(&new.as_str()) || found.contains(&new.as_str()))
        {
            found.push(&waiting.remove(at).0);
        }
        found
    }
}

/// A tool that a search has loaded is in a namespace of its own name, and is called like one that is in none.
fn namespace_of(tool: &GuardedTool) -> Option<&str> {
    tool.namespace().filter(|&namespace| namespace != tool.name())
}

/// Refuses an alias that could mean two tools.
pub(super) fn check(tools: &Map<GuardedTool>, built_in: &BuiltInTools) -> Result<(), SchemaError> {
    if let Some(tool) = built_in.iter().find(|tool| !tool.offer().aliases.is_empty()) {
        let message = format!("{} is defined by its provider, and cannot have an alias", quoted(tool.name()));
        return Err(SchemaError::new(Path::root(), message));
    }
    let aliases = tools.values().flat_map(|tool| {
        tool.offer().aliases.iter().map(|old| Alias { namespace: namespace_of(tool), old, tool: tool.name() })
    });
    let all = tools.values().chain(built_in.iter().map(|tool| &**tool));
    match first_clash(aliases, all.map(|tool| (namespace_of(tool), tool.name()))) {
        Some((_, message)) => Err(SchemaError::new(Path::root(), message)),
        None => Ok(()),
    }
}

/// The tools by each [`qualified`] spelling of their old names.
pub(super) fn index<'t>(tools: impl Iterator<Item = &'t Arc<GuardedTool>>) -> Map<Arc<GuardedTool>> {
    let mut by_old_name = Map::new();
    for tool in tools {
        for old in &tool.old_names {
            by_old_name.insert(qualified(namespace_of(tool), &old.spelling), Arc::clone(tool));
        }
    }
    by_old_name
}
