//! Masking one value. Only what the schema declares, and is not sensitive, stays.
//!
//! The value need not be valid, so every branch of the schema counts at once, and a key is followed
//! under each spelling that `parse` would take. Along with the schema's shape, the walk carries what
//! is left of each sensitive path. A place is sensitive where nothing is left of one.

use std::borrow::Cow;
use std::collections::HashSet;

use super::names::{Names, is_name, letters};
use super::places::{SensitivePlaces, is_described};
use super::secrets::Secrets;
use super::{Envelope, MASK, Part, Pointer, is_mask};
use crate::json::{MAX_DEPTH, Object, Segment, Text};
use crate::repair::{WRAPPERS, flattened_path};
use crate::schema::view::{SchemaView, Shape};
use crate::schema::{Builder, NodeId, Types, with_stack};
use crate::{Path, Schema, Value};

/// Finds a value that a schema accepts.
pub(super) type Sampler = fn(&Schema) -> Option<Value>;

/// What walks over one call's values find out.
#[derive(Default)]
pub(super) struct Trail {
    /// The values at sensitive places.
    pub(super) secrets: Secrets,
    /// Whether a string was read as JSON, so that a search of the value as it stands may miss something.
    pub(super) decoded: bool,
    /// The masked places, in the schema's spelling.
    pub(super) masked: Vec<Path>,
    /// The keys and scalars that were left as they are, if the caller wants them.
    pub(super) visible: Option<HashSet<Value>>,
    /// What was at each masked place, if the caller wants it.
    pub(super) hidden: Option<Vec<(Path, Value)>>,
}

pub(super) struct Masker<'a> {
    pub(super) view: &'a SchemaView<'a>,
    pub(super) places: &'a SensitivePlaces,
    pub(super) names: &'a Names,
    pub(super) envelope: &'a Envelope,
    /// Keys that parsing found undeclared, although another branch of the schema declares them.
    pub(super) undeclared: &'a HashSet<Path>,
    /// Values that are masked wherever they are repeated.
    pub(super) repeated: &'a Secrets,
    /// If given, nothing more is masked, and a mask gives way to a valid sample where the schema would refuse it.
    pub(super) sample: Option<Sampler>,
    pub(super) trail: &'a mut Trail,
    pub(super) path: Path,
}

/// A place in the schema.
#[derive(Clone)]
struct Cursor<'a> {
    shape: &'a Shape,
    /// `shape` with all its branches.
    wide: &'a Shape,
    /// What is left of each sensitive path that leads here or further in.
    rests: Vec<&'a [Part]>,
}

impl Cursor<'_> {
    fn is_sensitive(&self) -> bool {
        self.rests.iter().any(|rest| rest.is_empty())
    }
}

/// Where a key leads.
struct Member<'a> {
    steps: Vec<Segment>,
    at: Cursor<'a>,
    /// In `accounts[4711].balance`, the key holds part of what `/accounts` covers.
    key_is_sensitive: bool,
}

impl<'a> Masker<'a> {
    pub(super) fn run(mut self, paths: &'a [Pointer], value: &mut Value) {
        let root = self.cursor(self.view.root(), paths.iter().map(|path| &path[..]).collect());
        self.visit(&root, value);
    }

    fn cursor(&self, shape: &'a Shape, mut rests: Vec<&'a [Part]>) -> Cursor<'a> {
        let (wide, from_node) = (self.view.widen(shape), &self.places.from_node);
        if !from_node.is_empty() {
            rests
                .extend(wide.parts.iter().filter_map(|node| from_node.get(node)).flatten().map(|it| &it[..]));
            rests.sort_unstable();
            rests.dedup();
        }
        Cursor { shape, wide, rests }
    }

    /// The place that `segment` leads to, which has `shape`.
    fn step(&self, from: &Cursor<'a>, segment: &Segment, shape: &'a Shape) -> Cursor<'a> {
        // Tools that share one list of paths spell their keys in their own ways.
        let is_respelled = |part: &Part| match (part, segment) {
            (Part::Key(named), Segment::Key(key)) => {
                !from.wide.keys.contains_key(named) && letters(named) == letters(key)
            }
            _ => false,
        };
        let advance = |&rest: &&'a [Part]| match rest.split_first() {
            None => Some(rest),
            Some((part, rest)) => (part.matches(segment) || is_respelled(part)).then_some(rest),
        };
        self.cursor(shape, from.rests.iter().filter_map(advance).collect())
    }

    fn item(&self, from: &Cursor<'a>, item: &Value, index: usize, length: usize) -> Cursor<'a> {
        self.step(from, &index.into(), self.view.item(from.wide, item, index, length))
    }

    /// Whether a sensitive place lies here or further in.
    fn is_on_route(&self, at: &Cursor<'_>) -> bool {
        !at.rests.is_empty() || at.shape.roots.iter().any(|node| self.places.on_route.contains(node))
    }

    fn takes_type_of(&self, at: &Cursor<'_>, value: &Value) -> bool {
        let roots = &at.shape.roots;
        roots.is_empty() || roots.iter().any(|&node| self.view.graph().kinds(node).overlaps(Types::of(value)))
    }

    fn is_literal(&self, at: &Cursor<'_>, value: &Value) -> bool {
        let mut literals = at.wide.parts.iter().filter_map(|&node| self.view.graph()[node].values.as_deref());
        literals.any(|values| values.contains(value))
    }

    fn inside<T>(&mut self, steps: &[Segment], work: impl FnOnce(&mut Self) -> T) -> T {
        for step in steps {
            self.path.push(step.clone());
        }
        let result = work(self);
        for _ in steps {
            self.path.pop();
        }
        result
    }

    fn show(&mut self, value: impl FnOnce() -> Value) {
        if let Some(visible) = &mut self.trail.visible {
            visible.insert(value());
        }
    }

    /// `null` and `""` stay: they say nothing, and parsing treats them as no other value.
    fn hide(&mut self, value: &mut Value) {
        if !value.is_null() && value.as_str() != Some("") && (self.sample.is_none() || is_mask(value)) {
            let real = std::mem::replace(value, MASK.into());
            self.trail.masked.push(self.path.clone());
            if let Some(hidden) = &mut self.trail.hidden {
                hidden.push((self.path.clone(), real));
            }
        }
    }

    fn hide_secret(&mut self, value: &mut Value) {
        self.trail.secrets.add(value, self.names);
        self.hide(value);
    }

    fn hide_undeclared(&mut self, key: &str, value: &mut Value) {
        self.names.find_secrets(key, value, &mut self.trail.secrets);
        if !value.as_array().is_some_and(<[_]>::is_empty) && !value.as_object().is_some_and(Object::is_empty)
        {
            self.hide(value);
        }
    }

    fn visit(&mut self, at: &Cursor<'a>, value: &mut Value) {
        if is_mask(value) || (at.is_sensitive() && self.sample.is_none()) || self.path.len() > MAX_DEPTH {
            self.hide_secret(value);
        } else {
            with_stack(|| self.visit_open(at, value));
        }
        if let Some(find) = self.sample
            && is_mask(value)
            && !at.shape.roots.iter().any(|&node| self.view.node_allows(node, value))
            && let Some(sample) = at.shape.roots.iter().find_map(|&node| self.sample_of(node, find))
        {
            *value = sample.clone();
        }
    }

    fn sample_of(&self, node: NodeId, find: Sampler) -> Option<&'a Value> {
        let sample = || {
            let mut builder = Builder::default();
            let root = builder.adopt(self.view.graph(), node);
            find(&builder.finish(root).ok()?.into())
        };
        self.places.samples[node.index()].get_or_init(sample).as_ref()
    }

    fn visit_open(&mut self, at: &Cursor<'a>, value: &mut Value) {
        let (allowed, on_route) = (self.takes_type_of(at, value), self.is_on_route(at));
        if let Value::String(text) = value
            && (!allowed || on_route)
            && let Some(mut inner) = self.decoded(text)
        {
            self.trail.decoded = true;
            self.visit(at, &mut inner);
            return *value = if is_mask(&inner) { inner } else { inner.to_string().into() };
        }
        // Parsing may put a lone value in an array.
        let mut at = Cow::Borrowed(at);
        if value.as_array().is_none() && self.view.arrays(at.wide).next().is_some() {
            let item = self.item(&at, value, 0, 1);
            if allowed {
                at.to_mut().rests.extend(item.rests);
                at.to_mut().rests.sort_unstable();
                at.to_mut().rests.dedup();
            } else if !item.shape.roots.is_empty() {
                if on_route {
                    self.hide_keys_in_place_of_list(&item, value);
                }
                return self.inside(&[0.into()], |masker| masker.visit(&item, value));
            }
        }
        let at = &*at;
        match value {
            _ if at.is_sensitive() && self.sample.is_none() => self.hide_secret(value),
            Value::Object(members) => self.visit_object(at, members),
            Value::Array(items) if !allowed => {
                for item in items {
                    self.visit(at, item);
                }
            }
            Value::Array(items) => {
                let length = items.len();
                for (index, item) in items.iter_mut().enumerate() {
                    let at = self.item(at, item, index, length);
                    self.inside(&[index.into()], |masker| masker.visit(&at, item));
                }
            }
            _ if self.is_literal(at, value) => self.show(|| value.clone()),
            // It stands where something that holds a sensitive value belongs, and may be that value.
            _ if on_route => self.hide_secret(value),
            _ if self.repeated.are_in(value) => self.hide(value),
            Value::String(text) if self.names.are_assigned_in(text) => self.hide(value),
            _ => self.show(|| value.clone()),
        }
    }

    /// A model may send a list as an object that is keyed by its items' sensitive values.
    fn hide_keys_in_place_of_list(&mut self, item: &Cursor<'a>, value: &mut Value) {
        let Value::Object(members) = value else { return };
        let mut hidden_keys = HashSet::new();
        for (key, member) in members.iter_mut() {
            if self.reading(item, key).is_none() {
                self.trail.secrets.add_text(key);
                self.inside(&[key.into()], |masker| masker.hide_secret(member));
                hidden_keys.insert(Text::from(key));
            }
        }
        rename_hidden_keys(members, &hidden_keys);
    }

    fn visit_object(&mut self, at: &Cursor<'a>, members: &mut Object) {
        let mut hidden_keys = HashSet::new();
        for (key, value) in members.iter_mut() {
            if self.visit_member(at, key, value) {
                self.show(|| key.into());
            } else {
                *value = MASK.into();
                self.trail.masked.push(self.path.join(key));
                hidden_keys.insert(Text::from(key));
            }
        }
        rename_hidden_keys(members, &hidden_keys);
    }

    /// Masks a member's value, and says whether its key may stay.
    fn visit_member(&mut self, at: &Cursor<'a>, key: &str, value: &mut Value) -> bool {
        let at_root = self.path.is_empty();
        let dropped = !self.undeclared.is_empty() && self.undeclared.contains(&self.path.join(key));
        if let Some(member) = self.reading(at, key).filter(|_| !dropped) {
            self.inside(&member.steps, |masker| masker.visit(&member.at, value));
            let telling = member.key_is_sensitive || key.starts_with(MASK) || self.repeated.are_in_text(key);
            return !telling || self.names.is_declared(key);
        }
        let inner = self.step(at, &key.into(), self.view.member_named(at.wide, key));
        if at_root && self.envelope.holds(key, value) && !inner.is_sensitive() {
            self.show(|| value.clone());
            return true;
        } else if at_root && !dropped && WRAPPERS.contains(&key) {
            self.visit(at, value);
        } else if self.is_on_route(&inner) {
            self.inside(&[key.into()], |masker| masker.hide_secret(value));
        } else {
            self.inside(&[key.into()], |masker| masker.hide_undeclared(key, value));
        }
        is_name(key) && !self.repeated.are_in_text(key)
    }

    /// The declared place that `key` stands for, if there is exactly one.
    fn reading(&mut self, from: &Cursor<'a>, key: &str) -> Option<Member<'a>> {
        if let Some((step, at)) = self.member(from, key) {
            return Some(Member { steps: vec![step], at, key_is_sensitive: false });
        }
        let mut reached = Member { steps: Vec::new(), at: from.clone(), key_is_sensitive: false };
        for segment in flattened_path(key)?.iter() {
            reached.key_is_sensitive = reached.at.is_sensitive();
            let (step, at) = match segment {
                Segment::Index(index) => {
                    let item = self.item(&reached.at, &Value::Null, *index, index.saturating_add(1));
                    (segment.clone(), Some(item).filter(|item| !item.shape.roots.is_empty())?)
                }
                Segment::Key(piece) => {
                    let member = self.member(&reached.at, piece)?;
                    if !reached.key_is_sensitive && !self.repeated.are_in_text(piece) {
                        self.show(|| piece.clone().into());
                    }
                    member
                }
            };
            reached.steps.push(step);
            reached.at = at;
        }
        Some(reached)
    }

    /// The member that `key` names: itself, the one it is a spelling of, or an entry of a map.
    fn member(&self, from: &Cursor<'a>, key: &str) -> Option<(Segment, Cursor<'a>)> {
        let (view, keys) = (self.view, &from.wide.keys);
        // Beside a sensitive key, an entry of a map may be that key misspelled.
        let may_be_entry = || (keys.is_empty() || !self.is_on_route(from)) && !self.names.resemble(key);
        let name = match keys.contains_key(key) {
            true => key,
            false => match view.spellings(from.wide).meanings(key) {
                [only] => keys.entries()[*only].0.as_str(),
                [] if is_described(view, view.member_named(from.wide, key)) && may_be_entry() => key,
                _ => return None,
            },
        };
        let segment = Segment::from(name);
        let at = self.step(from, &segment, view.member_named(from.wide, name));
        Some((segment, at))
    }

    /// The object or array that a string holds.
    fn decoded(&self, text: &str) -> Option<Value> {
        let depth = self.places.schema.limits().depth.min(MAX_DEPTH);
        text.trim_start().starts_with(['{', '[']).then(|| Value::read(text, depth).ok()).flatten()
    }
}

/// Gives each of `hidden` keys a numbered mask for its name.
fn rename_hidden_keys(members: &mut Object, hidden: &HashSet<Text>) {
    if hidden.is_empty() {
        return;
    }
    let mut number = 0;
    for (key, value) in std::mem::take(members) {
        if hidden.contains(&key) {
            number += 1;
            members.insert(format!("{MASK} {number}"), value);
        } else {
            members.insert(key, value);
        }
    }
}
