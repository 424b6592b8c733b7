//! Which tool of a new list is which of an old one, and what has become of its names.

use callpact::Value;
use callpact::document::Tool;
use callpact::json::Text;
use hashbrown::{HashMap, HashSet};

use super::changes::phrases;
use super::{Change, ChangeCode};
use crate::canonical::canonical_schema;

/// Each old tool with the new one that takes its place, if any, and then each other new tool.
pub(super) fn pairs<'t>(old: &'t [Tool], new: &'t [Tool]) -> Vec<(Option<&'t Tool>, Option<&'t Tool>)> {
    let by_name: HashMap<_, _> =
        new.iter().flat_map(|tool| tool.names().map(move |name| (name, tool))).collect();
    let mut partners: Vec<_> = old.iter().map(|was| by_name.get(was.name.as_str()).copied()).collect();
    let mut taken: HashSet<_> = partners.iter().flatten().map(|is| &is.name).collect();
    // A tool whose name is gone is still known by an alias that it had.
    for (was, partner) in old.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
        *partner =
            was.names().filter_map(|name| by_name.get(name).copied()).find(|is| taken.insert(&is.name));
    }
    let gone: Vec<_> = (0..old.len()).filter(|&at| partners[at].is_none()).collect();
    let added: Vec<_> = new.iter().filter(|is| !taken.contains(&is.name)).collect();
    for (from, to) in renames(&gone.iter().map(|&at| &old[at]).collect::<Vec<_>>(), &added) {
        partners[gone[from]] = Some(added[to]);
        taken.insert(&added[to].name);
    }
    let added = added.into_iter().filter(|is| !taken.contains(&is.name));
    old.iter().map(Some).zip(partners).chain(added.map(|is| (None, Some(is)))).collect()
}

/// The first name by which `one` can be called and `other` cannot.
pub(super) fn lost_name<'t>(one: &'t Tool, other: &Tool) -> Option<&'t str> {
    one.names().find(|&name| !has_name(other, name))
}

fn has_name(tool: &Tool, name: &str) -> bool {
    tool.names().any(|known| known == name)
}

/// The changes to the name and the aliases of one tool.
pub(super) fn changes(old: &Tool, new: &Tool) -> Vec<Change> {
    let (mut changes, tool, new_name) =
        (Vec::new(), Value::from(old.name.clone()), Value::from(new.name.clone()));
    if old.name != new.name {
        let is_kept = has_name(new, &old.name);
        let message = match is_kept {
            true => format!("tool renamed to {new_name}, with its old name as an alias"),
            false => format!("tool probably renamed to {new_name}"),
        };
        let facts = vec![tool.clone(), new_name, is_kept.into()];
        let mut change = Change::at_root(ChangeCode::ToolRenamed, !is_kept, message, facts);
        // Any new tool can turn a removal into a guessed rename. The same calls break, so the id stays.
        if !is_kept && !phrases::are_alike(&old.name, &new.name) {
            change.id = Change::at_root(ChangeCode::ToolRemoved, true, String::new(), vec![tool.clone()]).id;
        }
        changes.push(change);
    }
    for (own, other, is_removed) in [(old, new, true), (new, old, false)] {
        let mut seen = HashSet::new();
        for alias in own.aliases.iter().filter(|&alias| !has_name(other, alias) && seen.insert(alias)) {
            let alias = Value::from(alias.clone());
            let message = format!("alias {}: {alias}", if is_removed { "removed" } else { "added" });
            let facts = vec![tool.clone(), alias, is_removed.into()];
            changes.push(Change::at_root(ChangeCode::AliasChanged, is_removed, message, facts));
        }
    }
    changes
}

/// A rename needs the same description, or the same arguments with some keys, or a like name with the same keys.
fn renames(gone: &[&Tool], added: &[&Tool]) -> Vec<(usize, usize)> {
    let [old, new] = [gone, added]
        .map(|tools| tools.iter().map(|it| canonical_schema(&it.input_schema)).collect::<Vec<_>>());
    let keys = |schema: &Value| {
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .map(Text::from)
            .collect::<Vec<_>>()
    };
    phrases::best_pairs(gone.len(), added.len(), |from, to| {
        let (was, is, old, new) = (gone[from], added[to], &old[from], &new[to]);
        let evidence = [
            was.description.as_ref().is_some_and(|text| !text.is_empty())
                && was.description == is.description,
            old == new && keys(old).len() + usize::from(gone.len() + added.len() == 2) > 1,
            keys(old) == keys(new) && phrases::are_alike(&was.name, &is.name),
        ];
        evidence.into_iter().filter(|&it| it).count()
    })
}
