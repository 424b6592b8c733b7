//! One stated edit, which each call of a group gets in its own value.

use callpact::json::Segment;
use callpact::mask::{MASK, Part, Pointer, holds_mask, index_of};
use callpact::{Path, Value};

use crate::{Error, ErrorKind, Result};

/// An edit of the value that a model sent.
///
/// In a path, `*` stands for every item. `Set` and `Remove` then change only the items that the call was refused for,
/// if there are any at that path, so that the right ones beside them stay as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// Puts a value at a place, whether or not one is there.
    Set {
        /// The place.
        at: Pointer,
        /// The value.
        value: Value,
    },
    /// Replaces the listed values at a place, and leaves others as they are.
    Map {
        /// The place.
        at: Pointer,
        /// Each value, and what it becomes.
        pairs: Vec<(Value, Value)>,
    },
    /// Gives a key another name in the same object.
    Rename {
        /// The key's place.
        at: Pointer,
        /// Its new name.
        to: String,
    },
    /// Takes out a key or an item.
    Remove {
        /// Its place.
        at: Pointer,
    },
}

impl Edit {
    /// Reads a value as a person types it: as JSON, or else as a string.
    pub fn read_value(text: &str) -> Value {
        text.parse().unwrap_or_else(|_| text.into())
    }

    /// Refuses an edit that could mean nothing in any call.
    pub(super) fn check(&self) -> Result<()> {
        let fault = match self {
            Self::Set { value, .. } if holds_mask(value) => format!("{MASK} is no value to set"),
            Self::Map { pairs, .. } if pairs.iter().any(|(old, new)| holds_mask(old) || holds_mask(new)) => {
                format!("{MASK} stands for many values, and cannot be mapped")
            }
            Self::Map { pairs, .. }
                if (1..pairs.len()).any(|n| pairs[..n].iter().any(|it| it.0 == pairs[n].0)) =>
            {
                "a value is mapped twice".into()
            }
            Self::Rename { at, .. } if !matches!(at.last(), Some(Part::Key(_))) => {
                "the path to rename must end with a key".into()
            }
            Self::Remove { at } if at.is_empty() => "the whole value cannot be removed".into(),
            _ => return Ok(()),
        };
        Err(ErrorKind::Invalid.error(fault))
    }

    /// Edits `value`, which was refused at the places in `faults`, and gives the places that it wrote to.
    pub(super) fn apply(&self, value: &mut Value, faults: &[Path]) -> Result<Vec<Path>> {
        match self {
            Self::Set { at, value: new } => {
                let places = narrowed(at, places_to_set(at, value), faults);
                for place in &places {
                    *make_place(value, place).ok_or_else(|| cannot(format!("it has no place for {at}")))? =
                        new.clone();
                }
                Ok(places)
            }
            Self::Map { at, pairs } => {
                let mut written = Vec::new();
                for place in at.find(value) {
                    if let Some(found) = value.at_mut(&place)
                        && let Some((_, new)) = pairs.iter().find(|(old, _)| old == found)
                    {
                        *found = new.clone();
                        written.push(place);
                    }
                }
                Ok(written)
            }
            Self::Rename { at, to } => at.find(value).iter().map(|place| rename(value, place, to)).collect(),
            Self::Remove { at } => {
                // Going backwards keeps the indexes of the items that are still to go.
                for place in narrowed(at, at.find(value), faults).iter().rev() {
                    remove(value, place);
                }
                Ok(Vec::new())
            }
        }
    }
}

pub(super) fn cannot(why: impl Into<String>) -> Error {
    ErrorKind::Refused.error(why)
}

/// Those of `places` that have a fault at or inside them, if `at` names many and some have one.
fn narrowed(at: &Pointer, mut places: Vec<Path>, faults: &[Path]) -> Vec<Path> {
    let is_faulty = |place: &Path| faults.iter().any(|fault| fault.starts_with(place));
    if at.starred() > 0 && places.iter().any(is_faulty) {
        places.retain(is_faulty);
    }
    places
}

/// The places that `at` names in `value`, also those after its last `*` that are not there yet.
fn places_to_set(at: &Pointer, value: &Value) -> Vec<Path> {
    let (existing, keys) = at.split(at.starred());
    let mut places = existing.find(value);
    for place in &mut places {
        for key in &keys {
            match index_of(key).filter(|_| value.at(place).is_some_and(|it| it.as_array().is_some())) {
                Some(index) => place.push(index),
                None => place.push(key.as_str()),
            }
        }
    }
    places
}

/// The value at `place`, for which absent keys are added on the way.
fn make_place<'a>(mut value: &'a mut Value, place: &Path) -> Option<&'a mut Value> {
    for segment in place.iter() {
        value = match segment {
            Segment::Index(index) => value.as_array_mut()?.get_mut(*index)?,
            Segment::Key(key) => {
                let members = value.as_object_mut()?;
                if !members.contains_key(key) {
                    members.insert(key.clone(), callpact::object! {});
                }
                members.get_mut(key)?
            }
        };
    }
    Some(value)
}

pub(super) fn remove(value: &mut Value, place: &Path) -> Option<Value> {
    let mut holder = place.clone();
    match (holder.pop()?, value.at_mut(&holder)?) {
        (Segment::Key(key), Value::Object(members)) => members.remove(&key),
        (Segment::Index(index), Value::Array(items)) if index < items.len() => Some(items.remove(index)),
        _ => None,
    }
}

fn rename(value: &mut Value, place: &Path, to: &str) -> Result<Path> {
    let mut new = place.clone();
    if !matches!(new.pop(), Some(Segment::Key(_))) {
        return Err(cannot("an item of a list has no name to change"));
    }
    new.push(to);
    if value.at(&new).is_some() {
        return Err(cannot(format!("it has {new} already")));
    }
    // A mask is filled from the same place in the model's text, where the new key has nothing.
    if value.at(place).is_some_and(holds_mask) {
        return Err(cannot("the value to move is masked; only the private key gives it"));
    }
    if let Some(moved) = remove(value, place)
        && let Some(slot) = make_place(value, &new)
    {
        *slot = moved;
    }
    Ok(new)
}
