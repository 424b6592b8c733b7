//! The names that a tool had before it was renamed.

use hashbrown::{HashMap, HashSet};

use super::Tool;
use super::tool::first_of;
use crate::SchemaError;
use crate::check::quoted;
use crate::json::{Path, Text, Value};

/// The members of a tool that list its old names. The second is what a schema calls a key's other names.
pub(crate) const ALIAS_KEYS: [&str; 2] = ["aliases", "x-aliases"];

/// The old names that `holder`, which stands at `path`, lists.
pub(super) fn read(holder: &Value, path: &Path) -> Result<Vec<Text>, SchemaError> {
    let Some((key, listed)) = first_of(holder, &ALIAS_KEYS) else { return Ok(Vec::new()) };
    let name = |item: &Value| {
        let name = item.as_str().filter(|name| !name.is_empty()).map(Text::from);
        name.ok_or_else(|| SchemaError::new(path.join(key), "expected a list of the tool's old names"))
    };
    listed.as_array().unwrap_or(std::slice::from_ref(listed)).iter().map(name).collect()
}

/// One old name of one tool.
pub(crate) struct Alias<'a> {
    pub(crate) namespace: Option<&'a str>,
    pub(crate) old: &'a str,
    pub(crate) tool: &'a str,
}

/// The first of `aliases` that could mean two tools, and why. `names` are those of all the tools, with their namespaces.
pub(crate) fn first_clash<'a>(
    aliases: impl Iterator<Item = Alias<'a>>,
    names: impl Iterator<Item = (Option<&'a str>, &'a str)>,
) -> Option<(Alias<'a>, String)> {
    let mut aliases = aliases.peekable();
    aliases.peek()?;
    let (names, mut owners): (HashSet<_>, _) = (names.collect(), HashMap::new());
    for alias in aliases {
        let (old, tool) = (quoted(alias.old), quoted(alias.tool));
        let message = match owners.insert((alias.namespace, alias.old), alias.tool) {
            _ if alias.old.is_empty() => format!("an alias of {tool} is empty"),
            _ if names.contains(&(alias.namespace, alias.old)) => {
                format!("{old} is an alias of {tool}, and also the name of a tool")
            }
            Some(other) if other != alias.tool => {
                format!("{old} is an alias of both {} and {tool}", quoted(other))
            }
            _ => continue,
        };
        return Some((alias, message));
    }
    None
}

/// Refuses a list in which an alias could mean two tools. Each tool comes with its place in the document.
pub(super) fn check(tools: &[(Tool, Path)]) -> Result<(), SchemaError> {
    let aliases = tools.iter().flat_map(|(tool, _)| {
        tool.aliases.iter().map(|old| Alias { namespace: None, old, tool: &tool.name })
    });
    let Some((alias, message)) = first_clash(aliases, tools.iter().map(|(tool, _)| (None, &*tool.name)))
    else {
        return Ok(());
    };
    let place = tools.iter().find(|(tool, _)| tool.name == alias.tool).map(|(_, path)| path.clone());
    Err(SchemaError::new(place.unwrap_or_default(), message))
}
