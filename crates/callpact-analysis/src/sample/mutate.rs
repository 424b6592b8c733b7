//! Values that differ from a sample in one place.

use callpact::{Path, Value};

/// The most places of one value that are changed.
const PLACES: usize = 256;
/// How many items at the start of an array are changed.
const ITEMS: usize = 8;

callpact::codes! {
    /// The way in which a [`Mutation`] differs.
    MutationKind:
    /// A value of another type stands at the path.
    WrongType = "wrong_type",
    /// `null` stands at the path.
    Null = "null",
    /// The key at the path is left out.
    MissingKey = "missing_key",
    /// The key at the path is added.
    UnknownKey = "unknown_key",
}

/// A value with one change. A schema may still allow it, as when the key left out is optional.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    /// What was changed.
    pub kind: MutationKind,
    /// Where.
    pub path: Path,
    /// The whole value after the change.
    pub value: Value,
}

/// Each kind of change at each place of `sample`, shallow places first.
///
/// It changes at most 256 places, and only the first 8 items of an array.
pub fn mutations(sample: &Value) -> Vec<Mutation> {
    let (mut places, mut found) = (vec![(Path::root(), sample)], Vec::new());
    for next in 0..PLACES {
        let Some((place, value)) = places.get(next).cloned() else { break };
        let mut change = |kind, path: Path, edit: &dyn Fn(&mut Value)| {
            let mut value = sample.clone();
            if let Some(part) = value.at_mut(&place) {
                edit(part);
            }
            found.push(Mutation { kind, path, value });
        };
        let other: Value = if value.as_str().is_some() { 7.into() } else { "wrong".into() };
        change(MutationKind::WrongType, place.clone(), &|it| it.clone_from(&other));
        if !value.is_null() {
            change(MutationKind::Null, place.clone(), &|it| *it = Value::Null);
        }
        let items = value.as_array().into_iter().flatten().take(ITEMS).enumerate();
        places.extend(items.map(|(index, item)| (place.join(index), item)));
        let Some(members) = value.as_object() else { continue };
        for (key, member) in members.iter().take(PLACES.saturating_sub(places.len())) {
            change(MutationKind::MissingKey, place.join(key), &|it| {
                if let Some(members) = it.as_object_mut() {
                    members.remove(key);
                }
            });
            places.push((place.join(key), member));
        }
        let mut key = String::from("zz_unknown");
        while members.contains_key(&key) {
            key.push('_');
        }
        change(MutationKind::UnknownKey, place.join(key.as_str()), &|it| {
            if let Some(members) = it.as_object_mut() {
                members.insert(key.as_str(), "surplus".into());
            }
        });
    }
    found
}
