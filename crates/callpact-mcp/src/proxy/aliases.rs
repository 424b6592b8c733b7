//! The old names of a server's tools.
//!
//! A guard refuses an alias that could mean two tools. A server's list is not the user's to correct and may change
//! at any time, so the proxy leaves such an alias out, says so, and goes on serving every tool by its own name.

use callpact::Value;
use callpact::json::Map;
use callpact_contract::contract::Contract;

#[derive(Default, PartialEq)]
pub(super) struct Aliases {
    by_tool: Map<Vec<String>>,
    by_old_name: Map<String>,
    /// The aliases that are left out, each with its tool.
    clashing: Vec<(String, String)>,
}

impl Aliases {
    /// `tools` has the name of every listed tool, with the aliases that are claimed for it.
    pub(super) fn new(tools: Vec<(&str, Vec<String>)>) -> Self {
        let mut claims: Map<usize> = Map::new();
        let old_names = tools.iter().flat_map(|(_, aliases)| aliases).map(String::as_str);
        for name in tools.iter().map(|(name, _)| *name).chain(old_names) {
            claims.insert(name, claims.get(name).map_or(1, |count| count + 1));
        }
        let mut all = Self::default();
        for (name, aliases) in tools.into_iter().filter(|(_, aliases)| !aliases.is_empty()) {
            let (usable, clashing): (Vec<_>, _) =
                aliases.into_iter().partition(|old| !old.is_empty() && claims.get(old) == Some(&1));
            all.clashing.extend(clashing.into_iter().map(|old| (old, name.to_owned())));
            all.by_old_name.extend(usable.iter().map(|old| (old.as_str(), name.to_owned())));
            all.by_tool.insert(name, usable);
        }
        all
    }

    pub(super) fn of(&self, tool: &str) -> &[String] {
        self.by_tool.get(tool).map_or(&[], Vec::as_slice)
    }

    pub(super) fn tool_of(&self, old_name: &str) -> Option<&str> {
        self.by_old_name.get(old_name).map(String::as_str)
    }

    pub(super) fn old_names(&self) -> impl Iterator<Item = &str> {
        self.by_old_name.keys()
    }

    /// The contract that has the name of `tool`, or else one of its old names.
    pub(super) fn contract_of<'c>(&self, tool: &str, contracts: &'c [Contract]) -> Option<&'c Contract> {
        let own = contracts.iter().find(|contract| contract.name() == tool);
        own.or_else(|| contracts.iter().find(|contract| self.tool_of(contract.name()) == Some(tool)))
    }

    /// A line for the log about each alias that is left out.
    pub(super) fn complaints(&self) -> impl Iterator<Item = String> {
        self.clashing.iter().map(|(old, tool)| {
            format!(
                "{tool}: the alias {} is not used, as a tool has that name or alias already",
                Value::from(old.as_str())
            )
        })
    }
}
