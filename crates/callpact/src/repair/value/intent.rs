//! Undeclared keys: letting go of those that say nothing, and refusing those that show an intent.

use hashbrown::HashMap;

use super::Mending;
use super::mending::at;
use super::object::{Member, Members, Role};
use super::walk::{Place, Walk};
use super::wrapper::WRAPPERS;
use crate::check::{Code, Error, Quotes, Remedy, list};
use crate::json::{Object, Path, Segment, Text, Value};
use crate::repair::names::Spelling;
use crate::repair::{RepairCode, Unknown};
use crate::schema::view::{Policy, Shape};

/// Whether the key that a member's object or items declare is missing there, by the member's key.
type Vacancies<'a> = HashMap<(usize, &'a str), bool>;

fn quoted(name: &str) -> String {
    Value::from(name).to_string()
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        _ => false,
    }
}

fn undeclared(path: Path, (expected, remedy): (String, Remedy)) -> Error {
    Error::new(Code::Undeclared, path, expected, "undeclared").quoting(Quotes::Nothing).with_remedy(remedy)
}

impl<'a> Walk<'a> {
    /// Judges the undeclared members. `is_emptied` says that no others are left.
    pub(super) fn strays(
        &mut self,
        shape: &'a Shape,
        members: &mut Members<'a>,
        is_emptied: bool,
        place: Place,
        mending: &mut Mending,
    ) {
        if self.is_echo(shape, members) {
            let expected = "the values that the schema describes";
            return mending.fault(Error::new(Code::SchemaEcho, Path::root(), expected, "the schema itself"));
        }
        let options = self.guide.options;
        let rejects = shape.policy == Policy::Reject || options.unknown == Unknown::Reject;
        let is_needed = is_emptied && (shape.declares_keys || shape.has_key_rules);
        let mut vacancies = Vacancies::new();
        let mut faults = 0;
        for position in 0..members.all.len() {
            let Member { name, value, role: role @ (Role::Stray | Role::Copy), .. } = members.all[position]
            else {
                continue;
            };
            let expected = if faults >= self.guide.limits.errors.max(1) {
                members.remove(position);
                continue;
            } else if options.unknown == Unknown::Drop && !rejects {
                None
            } else if role == Role::Copy {
                rejects.then(|| ("removed".into(), Remedy::Remove))
            } else {
                let spelling = Spelling::of(name);
                self.misspelling(shape, members, &spelling)
                    .or_else(|| self.place_below(shape, members, &spelling, &mut vacancies))
                    .or_else(|| self.held_key(shape, members, position, place))
                    .or_else(|| {
                        let remedy =
                            match options.destructive && !self.repeats(shape, members, &spelling, value) {
                                _ if is_needed => "replaced",
                                true if !is_blank(value) => {
                                    "removed, and only if the call is still meant without it"
                                }
                                _ if rejects => "removed",
                                _ => return None,
                            };
                        Some((
                            self.with_keys(shape, remedy),
                            if is_needed { Remedy::Replace } else { Remedy::Remove },
                        ))
                    })
            };
            if let Some(expected) = expected {
                mending.fault(undeclared(at(name), expected));
                members.remove(position);
                faults += 1;
                continue;
            }
            if role == Role::Stray {
                mending.strays.push((None, name.into()));
                mending.ignored += usize::from(!is_blank(value));
            }
            if options.unknown != Unknown::Forward || shape.policy != Policy::Unstated {
                mending.note(RepairCode::DroppedKey, at(name), value.clone());
                members.remove(position);
            }
        }
    }

    fn with_keys(&self, shape: &'a Shape, remedy: &str) -> String {
        if !shape.declares_keys {
            return remedy.into();
        }
        let mut names: Vec<_> = self.guide.objects(shape).flat_map(|rules| rules.properties.keys()).collect();
        names.sort_by_key(|name| shape.keys.position(name));
        names.dedup();
        format!("{remedy}; a key here is {}", list(names.into_iter().map(quoted)))
    }

    /// Whether the object has an undeclared `properties` that lists declared keys, beside `"type": "object"`.
    fn is_echo(&self, shape: &'a Shape, members: &Members) -> bool {
        let named = |name| members.all.iter().find(|member| member.name == name);
        let listed =
            named("properties").filter(|it| it.role == Role::Stray).and_then(|it| it.value.as_object());
        listed.is_some_and(|listed| listed.keys().any(|key| shape.keys.contains_key(key)))
            && named("type").is_some_and(|member| member.value.as_str() == Some("object"))
    }

    /// The absent keys that the name is a typo of, or shares all its words with.
    fn misspelling(&self, shape: &'a Shape, members: &Members, name: &Spelling) -> Option<(String, Remedy)> {
        let keys = shape.keys.keys().zip(&self.guide.spellings(shape).of_key).zip(&members.by_key);
        let mut meant = keys
            .filter(|((_, spellings), present)| {
                present.is_none() && spellings.iter().any(|it| it.resembles(name))
            })
            .map(|((key, _), _)| Text::from(key))
            .peekable();
        meant.peek()?;
        let meant: Vec<_> = meant.collect();
        Some((
            format!("renamed to {}, if that is meant", list(meant.iter().map(|it| quoted(it)))),
            Remedy::RenameTo(meant),
        ))
    }

    /// The member that declares the name one level down, and lacks it. The name may start with the member's.
    fn place_below(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &Spelling,
        known: &mut Vacancies<'a>,
    ) -> Option<(String, Remedy)> {
        shape.keys.keys().enumerate().find_map(|(key, outer)| {
            let declared = &self.guide.reach(self.declared_shape(shape, key)).keys;
            let prefix = self.guide.spellings(shape).of_key[key][0].folded.as_str();
            let inner = declared
                .get(&name.folded)
                .or_else(|| declared.get(name.folded.strip_prefix(prefix)?))?
                .as_str();
            let is_vacant = *known.entry((key, inner)).or_insert_with(|| match members.value_of(key) {
                Some(Value::Array(items)) if !items.is_empty() => {
                    items.iter().any(|item| item.get(inner).is_none())
                }
                given => given.and_then(|it| it.get(inner)).is_none(),
            });
            is_vacant.then(|| {
                (
                    format!("moved into {}, as {}", quoted(outer), quoted(inner)),
                    Remedy::MoveTo(at(outer).join(inner)),
                )
            })
        })
    }

    /// The declared key that the member holds one level too deep. In a wrapper, one that differs counts too.
    fn held_key(
        &mut self,
        shape: &'a Shape,
        members: &Members<'a>,
        position: usize,
        place: Place,
    ) -> Option<(String, Remedy)> {
        let Member { name, value, .. } = members.all[position];
        let is_wrapper = WRAPPERS.contains(&name);
        let held = self.content(value, place)?;
        let objects =
            held.as_array().unwrap_or(std::slice::from_ref(held)).iter().filter_map(Value::as_object);
        let spellings = self.guide.spellings(shape);
        let key = objects.flat_map(Object::iter).find_map(|(inner, value)| {
            let is_lost =
                |&key: &usize| members.value_of(key).is_none_or(|outer| is_wrapper && outer != value);
            spellings.meanings(inner).iter().copied().find(is_lost)
        })?;
        Some((
            format!("removed, with {} moved up out of it", quoted(&shape.keys.entries()[key].0)),
            Remedy::Unwrap,
        ))
    }

    /// Whether the value is a string that a declared sibling of a related name has too.
    fn repeats(&self, shape: &'a Shape, members: &Members, name: &Spelling, value: &Value) -> bool {
        let mut siblings = self.guide.spellings(shape).of_key.iter().enumerate();
        value.as_str().is_some()
            && siblings.any(|(key, it)| members.value_of(key) == Some(value) && it[0].shares_a_word(name))
    }

    /// Refuses the keys that the member `name` let go of, if they are declared and absent here.
    pub(super) fn strays_below(
        &self,
        shape: &'a Shape,
        members: &Members,
        name: &str,
        strays: &[(Option<usize>, Text)],
        mending: &mut Mending,
    ) {
        let spellings = self.guide.spellings(shape);
        let misplaced = strays.iter().filter_map(|(item, stray)| {
            let key = spellings.meanings(stray).iter().find(|&&key| members.by_key[key].is_none())?;
            let path =
                [name.into()].into_iter().chain(item.map(Segment::Index)).chain([stray.as_str().into()]);
            let expected = format!("moved up one level, as {}", quoted(&shape.keys.entries()[*key].0));
            Some(undeclared(path.collect(), (expected, Remedy::MoveUp(shape.keys.entries()[*key].0.clone()))))
        });
        misplaced.take(self.guide.limits.errors.max(1)).for_each(|error| mending.fault(error));
    }
}
