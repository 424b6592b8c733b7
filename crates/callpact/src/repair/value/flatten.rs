//! Keys such as `a[0].b`, which stand for paths.

use std::collections::BTreeMap;

use super::ValueReading;
use super::object::{MemberRole, Members};
use super::reading::at;
use super::walk::{ValuePlace, ValueWalk, address};
use crate::check::{Code, Error, Quotes};
use crate::json::{MAX_DEPTH, Map, Path, Segment, Value};
use crate::repair::{RepairCode, Unknown};
use crate::schema::Types;
use crate::schema::view::Shape;

/// The key that `name` starts with, and the rest of its path.
fn split(name: &str) -> Option<(&str, &str)> {
    name.find(['.', '[']).map(|length| name.split_at(length))
}

/// The path that a flattened key such as `a[0].b` stands for, if it is one.
pub fn flattened_path(key: &str) -> Option<Path> {
    let (head, rest) = split(key)?;
    Some([head.into()].into_iter().chain(steps(rest, MAX_DEPTH)?).collect())
}

/// The steps of `.a[0][b]`, if there are at most `most`.
fn steps(mut path: &str, most: usize) -> Option<Vec<Segment>> {
    let mut steps = Vec::new();
    while !path.is_empty() && steps.len() < most {
        let (step, rest) = match path.strip_prefix('.') {
            Some(rest) => split(rest).unwrap_or((rest, "")),
            None => path.strip_prefix('[')?.split_once(']')?,
        };
        steps.push(match step.parse::<usize>() {
            Ok(index) if path.starts_with('[') && index.to_string() == step => Segment::Index(index),
            // `a.0` may be an item or a member.
            _ if step.bytes().all(|byte| byte.is_ascii_digit()) || step.contains(['"', '\'']) => return None,
            _ => step.into(),
        });
        path = rest;
    }
    path.is_empty().then_some(steps)
}

/// A value that is being put together.
#[derive(Default)]
enum Tree<'v> {
    #[default]
    Empty,
    Leaf(&'v Value),
    Members(Map<Tree<'v>>),
    Items(BTreeMap<usize, Tree<'v>>),
}

impl<'v> Tree<'v> {
    /// Sets the value at `path`, unless another is in the way.
    fn set(&mut self, path: &[Segment], value: &'v Value) -> Option<()> {
        let Some((step, rest)) = path.split_first() else {
            return matches!(std::mem::replace(self, Self::Leaf(value)), Self::Empty).then_some(());
        };
        match (&*self, step) {
            (Self::Empty, Segment::Key(_)) => *self = Self::Members(Map::new()),
            (Self::Empty, Segment::Index(_)) => *self = Self::Items(BTreeMap::new()),
            (Self::Leaf(Value::Object(given)), _) => {
                *self = Self::Members(given.iter().map(|(key, it)| (key, Self::Leaf(it))).collect());
            }
            _ => {}
        }
        match (self, step) {
            (Self::Items(items), Segment::Index(index)) => items.entry(*index).or_default().set(rest, value),
            (Self::Members(members), Segment::Key(key)) => {
                if !members.contains_key(key) {
                    members.insert(key.clone(), Self::Empty);
                }
                members.get_mut(key)?.set(rest, value)
            }
            _ => None,
        }
    }

    /// The value, unless an array has a gap.
    fn build(self) -> Option<Value> {
        match self {
            Self::Empty => None,
            Self::Leaf(value) => Some(value.clone()),
            Self::Members(members) => members
                .into_iter()
                .map(|(key, it)| Some((key, it.build()?)))
                .collect::<Option<_>>()
                .map(Value::Object),
            Self::Items(items) => items
                .into_iter()
                .enumerate()
                .map(|(position, (index, it))| it.build().filter(|_| position == index))
                .collect(),
        }
    }
}

impl<'a> ValueWalk<'a> {
    /// Gathers the undeclared members whose names are paths under a declared key.
    pub(super) fn unflatten(
        &mut self,
        shape: &'a Shape,
        members: &mut Members<'a>,
        place: ValuePlace,
        reading: &mut ValueReading,
    ) {
        let mut groups: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (position, member) in members.all.iter().enumerate() {
            let Some((head, _)) = split(member.name).filter(|_| member.role.is_undeclared()) else {
                continue;
            };
            let meanings = self.stage.spellings(shape).meanings(head);
            let key = shape.keys.position(head).or(meanings.first().copied().filter(|_| meanings.len() == 1));
            if let Some(key) = key.filter(|&key| members.may_become(shape, member.role, key))
                && self.declared_shape(shape, key).kinds.overlaps(Types::OBJECT | Types::ARRAY)
            {
                groups.entry(key).or_default().push(position);
            }
        }
        for (key, mut group) in groups {
            let name = shape.keys.entries()[key].0.as_str();
            let given = members.by_key[key];
            group.splice(0..0, given);
            let value = self.gathered(members, &group, given, place);
            if value.is_none() && self.stage.options.unknown == Unknown::Drop {
                continue;
            }
            for &position in &group {
                if given != Some(position) {
                    reading.note(RepairCode::FlattenedKey, at(name), members.all[position].name.into());
                }
                members.all[position].role = MemberRole::Gone;
            }
            match value {
                Some(value) => {
                    members.all[group[0]].value = value;
                    members.declare(shape, group[0], key);
                }
                None => {
                    let actual = "flattened into keys that leave a gap or overlap";
                    reading.fault(
                        Error::new(Code::Ambiguous, at(name), "one nested value", actual)
                            .quoting(Quotes::Nothing),
                    );
                }
            }
        }
    }

    /// The value that the members at `group` make up. The one at `given` stands at the top.
    fn gathered(
        &mut self,
        members: &Members<'a>,
        group: &[usize],
        given: Option<usize>,
        place: ValuePlace,
    ) -> Option<&'a Value> {
        let identity: Vec<_> = group.iter().map(|&position| address(members.sent_at(position))).collect();
        if let Some(&known) = self.unflattened.get(&identity) {
            return known;
        }
        let most = self.stage.limits.depth().saturating_sub(place.depth + 1);
        let mut tree = Tree::Empty;
        let placed = group.iter().try_for_each(|&position| {
            let member = &members.all[position];
            let path = if given == Some(position) { Vec::new() } else { steps(split(member.name)?.1, most)? };
            self.budget.take_path(&path).then(|| tree.set(&path, member.value))?
        });
        let value = placed.and_then(|()| tree.build()).map(|value| self.keep(value));
        self.unflattened.insert(identity, value);
        value
    }
}
