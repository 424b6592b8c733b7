//! The remarks of the neutral form.

use hashbrown::HashMap;

use crate::json::Text;
use crate::schema::{Builder, Node, NodeId, Notes};

/// Annotations that are for programs and tell a model nothing, as are all that start with `x-` or `$`.
const FOR_PROGRAMS: [&str; 4] = ["discriminator", "externalDocs", "xml", "propertyOrdering"];

/// Adds the notes of a node that applies to the same value. Every description is kept; for the rest
/// the first one wins.
pub(in crate::wire) fn absorb(notes: &mut Option<Box<Notes>>, more: Option<&Notes>) {
    let Some(more) = more else { return };
    let Some(notes) = notes else {
        *notes = Some(Box::new(more.clone()));
        return;
    };
    notes.description = match (notes.description.as_deref(), more.description.as_deref()) {
        (Some(first), Some(second)) => Some(join(first, second)),
        (first, second) => first.or(second).map(Text::new),
    };
    notes.title =
        notes.title.take().or_else(|| more.title.clone().filter(|it| !repeats(it, more.name.as_deref())));
    notes.default = notes.default.take().or_else(|| more.default.clone());
    for (keyword, value) in more.extra.iter() {
        if !notes.extra.contains_key(keyword) {
            notes.extra.insert(keyword, value.clone());
        }
    }
}

/// One description that says what both do.
pub(in crate::wire) fn join(first: &str, second: &str) -> Text {
    if first.is_empty() {
        second.into()
    } else if second.is_empty() || first.starts_with(second) || first.ends_with(second) {
        first.into()
    } else {
        [first, "\n", second].into_iter().collect()
    }
}

/// Drops the notes that tell a model nothing. `key` is the property that has the node.
pub(super) fn tidy(node: &mut Node, key: Option<&str>) {
    let Some(notes) = node.notes.as_deref_mut() else { return };
    notes.title.take_if(|title| repeats(title, key) || repeats(title, notes.name.as_deref()));
    notes.description.take_if(|description| description.is_empty());
    notes.aliases.clear();
    notes.extra.retain(|keyword, _| {
        !(keyword.starts_with("x-") || keyword.starts_with('$') || FOR_PROGRAMS.contains(&keyword))
    });
}

/// Where one key has been merged into every branch of a union, leaves its description on the first.
pub(super) fn describe_once(builder: &mut Builder, branches: &[NodeId]) {
    let mut plain = HashMap::<(Text, NodeId), Option<NodeId>>::new();
    for &branch in branches {
        let properties = builder[branch].object.iter().flat_map(|rules| rules.properties.entries());
        let described = properties.filter(|(_, property)| builder[property.node].description().is_some());
        for (key, node) in described.map(|(key, property)| (key.clone(), property.node)).collect::<Vec<_>>() {
            let Some(copy) = plain.get_mut(&(key.clone(), node)) else {
                plain.insert((key, node), None);
                continue;
            };
            let copy = *copy.get_or_insert_with(|| {
                let mut copy = builder[node].clone();
                (copy.notes_mut().description, copy.notes_mut().name) = (None, None);
                builder.add(copy)
            });
            if let Some(it) = builder[branch].object_mut().properties.get_mut(&key) {
                it.node = copy;
            }
        }
    }
}

/// Whether a title is only a name respelled, as `Max Depth` is `max_depth`.
fn repeats(title: &str, name: Option<&str>) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = char> {
        text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    name.is_some_and(|name| letters(title).eq(letters(name)))
}
