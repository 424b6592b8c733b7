//! Reading an object: its keys' names, its members and its defaults.

use std::cell::Cell;

use super::ValueReading;
use super::lone::is_command_line;
use super::reading::at;
use super::respell::is_same_choice;
use super::undeclared::is_blank;
use super::walk::{ValuePlace, ValueWalk};
use crate::check::{Code, Error, Quotes, list};
use crate::json::{Object, Path, Text, Value};
use crate::repair::{Level, RepairCode, Unknown};
use crate::schema::spelling::unquoted;
use crate::schema::view::{Policy, Shape};

/// What a member is to its object's schema.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberRole {
    /// The shape's key at this position.
    Declared(usize),
    /// Declared by a rule for keys.
    Matched,
    /// Undeclared, in an object that keeps such keys.
    Extra,
    /// Undeclared, and to be judged.
    Stray,
    /// Undeclared, but only a declared member again in another spelling.
    Copy,
    /// Left out.
    Gone,
}

impl MemberRole {
    pub(super) fn is_undeclared(self) -> bool {
        matches!(self, Self::Extra | Self::Stray)
    }
}

pub(super) struct Member<'a> {
    pub(super) name: &'a str,
    pub(super) value: &'a Value,
    pub(super) role: MemberRole,
    /// The repaired value, where it differs.
    new: Option<Value>,
    /// Whether its value holds placeholders. Only that of a declared member or of a map's can.
    is_outline: bool,
}

impl Member<'_> {
    fn result(&self) -> &Value {
        self.new.as_ref().unwrap_or(self.value)
    }
}

pub(super) struct Members<'a> {
    pub(super) all: Vec<Member<'a>>,
    /// For each of the shape's keys, the position of its member.
    pub(super) by_key: Vec<Option<usize>>,
    /// Whether a member was renamed, changed or left out.
    pub(super) changed: bool,
    /// Whether a rule has looked at the content of a member that is only an outline.
    needs_whole: Cell<bool>,
}

impl<'a> Members<'a> {
    /// Makes the member at `position` the shape's key at `key`.
    pub(super) fn declare(&mut self, shape: &'a Shape, position: usize, key: usize) {
        let member = &mut self.all[position];
        (member.name, member.role) = (&shape.keys.entries()[key].0, MemberRole::Declared(key));
        self.by_key[key] = Some(position);
        self.changed = true;
    }

    /// Whether an undeclared member may be read as `key`. An open object fits unless it lacks that key.
    pub(super) fn may_become(&self, shape: &Shape, role: MemberRole, key: usize) -> bool {
        let is_wanted =
            (shape.policy != Policy::Open && shape.declares_keys) || shape.keys.entries()[key].1.required;
        role == MemberRole::Stray || (is_wanted && self.by_key[key].is_none())
    }

    pub(super) fn remove(&mut self, position: usize) {
        if let MemberRole::Declared(key) = std::mem::replace(&mut self.all[position].role, MemberRole::Gone) {
            self.by_key[key] = None;
        }
        self.changed = true;
    }

    /// The value of the declared `key` after repair, for a rule about another member.
    pub(super) fn value_of(&self, key: usize) -> Option<&Value> {
        self.by_key[key].map(|position| self.looked_at(position).result())
    }

    /// The value at `position` as it was sent, for a rule about another member.
    pub(super) fn sent_at(&self, position: usize) -> &'a Value {
        self.looked_at(position).value
    }

    fn looked_at(&self, position: usize) -> &Member<'a> {
        let member = &self.all[position];
        self.needs_whole.set(self.needs_whole.get() || member.is_outline);
        member
    }

    /// Whether the declared key is absent, or holds only a blank that stands in for a value. No placeholder is blank.
    pub(super) fn is_vacant(&self, key: usize) -> bool {
        self.by_key[key].is_none_or(|position| is_blank(self.all[position].result()))
    }

    fn into_object(self) -> Object {
        let mut object = Object::with_capacity(self.all.len());
        for member in self.all.into_iter().filter(|member| member.role != MemberRole::Gone) {
            object.push_absent(member.name.into(), member.new.unwrap_or_else(|| member.value.clone()));
        }
        object
    }
}

impl<'a> ValueWalk<'a> {
    pub(super) fn declared_shape(&self, shape: &'a Shape, key: usize) -> &'a Shape {
        let (name, key) = &shape.keys.entries()[key];
        self.stage.member(shape, name, Some(key))
    }

    pub(super) fn object(&mut self, shape: &'a Shape, sent: &'a Object, place: ValuePlace) -> ValueReading {
        let mut reading = ValueReading::default();
        let mut members = self.classify(shape, sent);
        let has_undeclared = !shape.keys.is_empty() && members.all.iter().any(|it| it.role.is_undeclared());
        if has_undeclared {
            self.rename(shape, &mut members, &mut reading);
            self.unflatten(shape, &mut members, place, &mut reading);
        }
        let nulls = self.remove_nulls(shape, &mut members, &mut reading);
        for position in 0..members.all.len() {
            self.member(shape, &mut members, position, place, &mut reading);
        }
        let is_emptied = !members
            .all
            .iter()
            .any(|it| matches!(it.role, MemberRole::Declared(_) | MemberRole::Matched | MemberRole::Extra));
        if members.all.iter().any(|member| matches!(member.role, MemberRole::Stray | MemberRole::Copy)) {
            self.strays(shape, &mut members, is_emptied, place, &mut reading);
        }
        if is_emptied
            && nulls > 0
            && !reading.refused
            && (!place.is_root() || self.level == Level::Destructive)
        {
            let expected = "an object with at least one real value";
            reading.fault(
                Error::new(Code::Emptied, Path::root(), expected, "only nulls or empty strings")
                    .quoting(Quotes::Nothing),
            );
        }
        let defaults = self.defaults(shape, &members, place, &mut reading);
        if members.needs_whole.get() {
            // This refuses the outline, so that the walk is made again on the whole value.
            self.budget.spend();
        }
        reading.value = members.changed.then(|| Value::Object(members.into_object()));
        if !defaults.is_empty() {
            self.fill(shape, sent, defaults, &mut reading);
        }
        reading
    }

    fn classify(&self, shape: &'a Shape, sent: &'a Object) -> Members<'a> {
        let keeps_others = match shape.policy {
            Policy::Unstated => !shape.declares_keys || self.stage.options.unknown == Unknown::Keep,
            policy => policy == Policy::Open,
        };
        let mut by_key = vec![None; shape.keys.len()];
        let classify = |(position, (name, value)): (usize, (&'a str, &'a Value))| {
            let role = match shape.keys.position(name) {
                Some(key) => {
                    by_key[key] = Some(position);
                    MemberRole::Declared(key)
                }
                None if self.stage.matches_key_rule(shape, name) => MemberRole::Matched,
                None if keeps_others => MemberRole::Extra,
                None => MemberRole::Stray,
            };
            let is_outline = self.outline.is_some_and(|outline| outline.skipped.occur_in(value));
            Member { name, value, role, new: None, is_outline }
        };
        Members {
            all: sent.iter().enumerate().map(classify).collect(),
            by_key,
            changed: false,
            needs_whole: Cell::new(false),
        }
    }

    /// Reads aliases and other spellings as the keys that they stand for.
    fn rename(&self, shape: &'a Shape, members: &mut Members<'a>, reading: &mut ValueReading) {
        let spellings = self.stage.spellings(shape);
        let name_of = |key: usize| shape.keys.entries()[key].0.as_str();
        let undeclared = members.all.iter().enumerate().filter(|(_, member)| member.role.is_undeclared());
        let misspelt: Vec<_> = undeclared
            .map(|(position, member)| (position, member.role, spellings.meanings(unquoted(member.name))))
            .filter(|(_, role, keys)| keys.iter().any(|&key| members.may_become(shape, *role, key)))
            .collect();
        for (position, _, keys) in misspelt {
            let Member { name, value, .. } = members.all[position];
            let error = match (keys, members.value_of(keys[0])) {
                // As a key too, `-d` is not `-D`.
                (&[key], _)
                    if name.starts_with('-')
                        && !spellings.is_alias(name, key)
                        && !is_same_choice(name, name_of(key), [].into_iter()) =>
                {
                    continue;
                }
                (&[key], None) => {
                    let code = if spellings.is_alias(unquoted(name), key) {
                        RepairCode::Alias
                    } else {
                        RepairCode::RenamedKey
                    };
                    reading.note(code, at(name_of(key)), name.into());
                    members.declare(shape, position, key);
                    continue;
                }
                ([_], Some(first)) if first == value => {
                    let role = &mut members.all[position].role;
                    *role = if *role == MemberRole::Stray { MemberRole::Copy } else { *role };
                    continue;
                }
                _ if self.stage.options.unknown == Unknown::Drop => continue,
                (&[key], Some(_)) => {
                    let expected = format!("given once, as {}", Value::from(name_of(key)));
                    Error::new(Code::DuplicateKey, at(name), expected, "given again with another value")
                        .quoting(Quotes::Nothing)
                }
                _ => {
                    let names = list(keys.iter().map(|&key| Value::from(name_of(key)).to_string()));
                    Error::new(Code::Ambiguous, at(name), format!("named exactly {names}"), "")
                }
            };
            reading.fault(error);
            members.remove(position);
        }
    }

    fn member(
        &mut self,
        shape: &'a Shape,
        members: &mut Members<'a>,
        position: usize,
        place: ValuePlace,
        reading: &mut ValueReading,
    ) {
        let Member { name, value, role, .. } = members.all[position];
        let inner_shape = match role {
            MemberRole::Declared(key) => self.declared_shape(shape, key),
            MemberRole::Matched | MemberRole::Extra => self.stage.member(shape, name, None),
            MemberRole::Stray | MemberRole::Copy | MemberRole::Gone => return,
        };
        let inner = self.repair(
            inner_shape,
            value,
            ValuePlace { may_wrap: !is_command_line(name, value), ..place.inside() },
        );
        if !inner.strays.is_empty() {
            self.check_strays_below(shape, members, name, &inner.strays, reading);
        }
        self.budget.allow_repairs(reading.repairs + inner.repairs);
        if let Some(new) = reading.absorb(name, inner) {
            members.all[position].new = Some(new);
            members.changed = true;
        }
    }

    /// Records the defaults that validation will fill, and gives those that JSON Schema only remarks on.
    fn defaults(
        &mut self,
        shape: &'a Shape,
        members: &Members,
        place: ValuePlace,
        reading: &mut ValueReading,
    ) -> Vec<(Text, Value)> {
        let mut remarked = Vec::new();
        if !shape.has_defaults && !self.stage.options.defaults {
            return remarked;
        }
        for (position, (name, key)) in
            shape.keys.iter().enumerate().filter(|(key, _)| members.by_key[*key].is_none())
        {
            if key.has_default {
                reading.note(RepairCode::Default, at(name), Value::Null);
            } else if self.stage.options.defaults {
                let default = self.remarked_default(self.declared_shape(shape, position), place, reading);
                remarked.extend(default.map(|value| (name.into(), value)));
            }
        }
        remarked
    }

    /// JSON Schema's `default` for a value of the shape.
    pub(super) fn stated_default(&self, shape: &'a Shape) -> Option<&'a Value> {
        let graph = self.stage.graph();
        shape.parts.iter().find_map(|&part| graph[part].notes.as_ref()?.default.as_ref())
    }

    /// The shape's `default` with its own defaults filled, if that fits and comes to an end.
    fn remarked_default(
        &mut self,
        shape: &'a Shape,
        place: ValuePlace,
        outer: &mut ValueReading,
    ) -> Option<Value> {
        let default = self.stated_default(shape)?;
        if self.filling.contains(&shape.id) {
            outer.refused = true;
            return None;
        }
        self.filling.push(shape.id);
        let reading = self.repair(shape, default, place.inside());
        self.filling.pop();
        let reading = self.judged(shape, default, reading);
        let fits =
            !reading.refused && !reading.is_repaired && self.budget.take_value(reading.result(default));
        fits.then(|| reading.value.unwrap_or_else(|| default.clone()))
    }

    /// Adds `defaults`, unless they would make a valid object invalid.
    fn fill(&self, shape: &Shape, sent: &Object, defaults: Vec<(Text, Value)>, reading: &mut ValueReading) {
        let without = reading.value.clone().unwrap_or_else(|| Value::Object(sent.clone()));
        let paths: Vec<_> = defaults.iter().map(|(name, _)| at(name)).collect();
        let mut filled = without.clone();
        if let Some(members) = filled.as_object_mut() {
            members.extend(defaults);
        }
        if self.stage.allows(shape, &filled) || !self.stage.allows(shape, &without) {
            for path in paths {
                reading.note(RepairCode::Default, path, Value::Null);
            }
            reading.value = Some(filled);
        }
    }
}
