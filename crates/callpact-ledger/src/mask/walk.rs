//! Masking one value. Only what the schema declares, and no sensitive path covers, stays.

use std::collections::HashSet;

use callpact::json::{MAX_DEPTH, Object, Segment, Text};
use callpact::repair::{WRAPPERS, flattened_path, fold};
use callpact::schema::{NodeId, Types, with_stack};
use callpact::{Path, Value};
use callpact_contract::contract::Pointer;

use super::names::{Names, is_name};
use super::outline::{Outlines, distinct};
use super::secrets::Secrets;
use super::{MASK, is_mask};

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
}

pub(super) struct Walk<'a> {
    pub(super) outlines: &'a Outlines,
    pub(super) paths: &'a [Pointer],
    pub(super) names: &'a Names,
    /// Keys that parsing found undeclared, although another branch of the schema declares them.
    pub(super) undeclared: &'a HashSet<Path>,
    /// Values that are masked wherever they are repeated.
    pub(super) repeated: &'a Secrets,
    /// Whether a mask gives way to a valid sample where the schema would refuse it.
    pub(super) stand_in: bool,
    pub(super) trail: &'a mut Trail,
    pub(super) path: Path,
}

/// Where a key leads.
struct Member {
    steps: Vec<Segment>,
    nodes: Vec<NodeId>,
}

impl Walk<'_> {
    pub(super) fn run(mut self, value: &mut Value) {
        self.visit(&[self.outlines.schema.graph().root()], value);
    }

    fn is_covered(&self) -> bool {
        self.paths.iter().any(|pointer| pointer.covers(&self.path))
    }

    /// Whether a sensitive place lies further in.
    fn is_on_route(&self) -> bool {
        self.paths.iter().any(|pointer| pointer.overlaps(&self.path))
    }

    fn inside<T>(&mut self, steps: &[Segment], work: impl FnOnce(&mut Self) -> T) -> T {
        steps.iter().for_each(|step| self.path.push(step.clone()));
        let result = work(self);
        steps.iter().for_each(|_| _ = self.path.pop());
        result
    }

    fn show(&mut self, value: impl FnOnce() -> Value) {
        if let Some(visible) = &mut self.trail.visible {
            visible.insert(value());
        }
    }

    /// `null` and `""` stay: they say nothing, and parsing treats them as no other value.
    fn hide(&mut self, value: &mut Value) {
        if !value.is_null() && value.as_str() != Some("") {
            *value = MASK.into();
            self.trail.masked.push(self.path.clone());
        }
    }

    fn hide_secret(&mut self, value: &mut Value) {
        self.trail.secrets.add(value);
        self.hide(value);
    }

    fn hide_undeclared(&mut self, key: &str, value: &mut Value) {
        self.names.find_secrets(key, value, &mut self.trail.secrets);
        if !value.as_array().is_some_and(<[_]>::is_empty) && !value.as_object().is_some_and(Object::is_empty)
        {
            self.hide(value);
        }
    }

    fn visit(&mut self, nodes: &[NodeId], value: &mut Value) {
        if self.is_covered() || is_mask(value) || self.path.len() > MAX_DEPTH {
            self.hide_secret(value);
        } else {
            with_stack(|| self.visit_open(nodes, value));
        }
        let schema = &self.outlines.schema;
        if self.stand_in
            && is_mask(value)
            && !nodes.iter().any(|&node| schema.node_allows(node, &*value))
            && let Some(sample) = nodes.iter().find_map(|&node| self.outlines.sample(node))
        {
            *value = sample.clone();
        }
    }

    fn visit_open(&mut self, nodes: &[NodeId], value: &mut Value) {
        let outlines = self.outlines;
        let allowed = outlines.allow(nodes, Types::of(value));
        if let Value::String(text) = value
            && (!allowed || self.is_on_route())
            && let Some(mut inner) = decoded(text, outlines)
        {
            self.trail.decoded = true;
            self.visit(nodes, &mut inner);
            return *value = if is_mask(&inner) { inner } else { inner.to_string().into() };
        }
        let items = outlines.items(nodes);
        // Parsing may put a lone value in an array.
        if !items.is_empty() && value.as_array().is_none() {
            let lone = self.inside(&[0.into()], |walk| {
                let lone = !allowed || walk.is_on_route();
                lone.then(|| walk.visit(&items, value)).is_some()
            });
            if lone && (!allowed || is_mask(value)) {
                return;
            }
        }
        match value {
            Value::Object(members) => self.visit_object(nodes, members),
            Value::Array(list) if !allowed => list.iter_mut().for_each(|item| self.visit(nodes, item)),
            Value::Array(list) => {
                let items = if items.is_empty() { &[NodeId::ANY][..] } else { &items };
                for (index, item) in list.iter_mut().enumerate() {
                    self.inside(&[index.into()], |walk| walk.visit(items, item));
                }
            }
            _ if nodes.iter().any(|&node| outlines.of(node).literals.contains(&*value)) => {
                self.show(|| value.clone())
            }
            // It stands where something that holds a sensitive value belongs, and may be that value.
            _ if self.is_on_route() => self.hide_secret(value),
            _ if self.repeated.are_in(value) => self.hide(value),
            Value::String(text) if self.names.are_assigned_in(text) => self.hide(value),
            _ => self.show(|| value.clone()),
        }
    }

    fn visit_object(&mut self, nodes: &[NodeId], members: &mut Object) {
        let mut hidden_keys = HashSet::new();
        for (key, value) in members.iter_mut() {
            if self.visit_member(nodes, key, value) {
                self.show(|| key.into());
            } else {
                *value = MASK.into();
                self.trail.masked.push(self.path.join(key));
                hidden_keys.insert(Text::from(key));
            }
        }
        if !hidden_keys.is_empty() {
            let mut masks = (1..).map(|number| Text::from(format!("{MASK} {number}")));
            let rename = |(key, value)| {
                (if hidden_keys.contains(&key) { masks.next().unwrap_or(key) } else { key }, value)
            };
            *members = std::mem::take(members).into_iter().map(rename).collect();
        }
    }

    /// Masks a member's value, and says whether its key may stay.
    fn visit_member(&mut self, nodes: &[NodeId], key: &str, value: &mut Value) -> bool {
        let at_root = self.path.is_empty();
        let dropped = !self.undeclared.is_empty() && self.undeclared.contains(&self.path.join(key));
        if let Some(Member { steps, nodes }) = self.reading(nodes, key).filter(|_| !dropped) {
            // In `accounts[4711].balance`, the key holds part of what `/accounts` covers.
            let covered = steps.len() > 1 && self.inside(&steps[..steps.len() - 1], |walk| walk.is_covered());
            self.inside(&steps, |walk| walk.visit(&nodes, value));
            let telling = covered || key.starts_with(MASK) || self.repeated.are_in_text(key);
            return !telling || self.names.is_declared(key);
        }
        if at_root
            && self.names.is_envelope(key, value)
            && !self.paths.iter().any(|it| it.covers(&self.path.join(key)))
        {
            self.show(|| value.clone());
        } else if at_root && !dropped && WRAPPERS.contains(&key) {
            self.visit(nodes, value);
        } else {
            self.inside(&[key.into()], |walk| {
                if walk.is_on_route() { walk.hide_secret(value) } else { walk.hide_undeclared(key, value) }
            });
        }
        is_name(key) && !self.repeated.are_in_text(key)
    }

    /// The declared place that `key` stands for, if there is exactly one.
    fn reading(&mut self, nodes: &[NodeId], key: &str) -> Option<Member> {
        if let Some(member) = self.member(nodes, key) {
            return Some(member);
        }
        let mut reached = Member { steps: Vec::new(), nodes: nodes.to_vec() };
        for step in flattened_path(key)?.iter() {
            let next = match step {
                Segment::Index(_) => {
                    Member { steps: vec![step.clone()], nodes: self.outlines.items(&reached.nodes) }
                }
                Segment::Key(piece) => self.inside(&reached.steps, |walk| {
                    let member = walk.member(&reached.nodes, piece)?;
                    if !walk.is_covered() && !walk.repeated.are_in_text(piece) {
                        walk.show(|| piece.clone().into());
                    }
                    Some(member)
                })?,
            };
            reached = Member { steps: [reached.steps, next.steps].concat(), nodes: next.nodes };
        }
        Some(reached).filter(|reached| !reached.nodes.is_empty())
    }

    /// The member that `key` names: itself, the one it is a spelling of, or an entry of a map.
    fn member(&self, nodes: &[NodeId], key: &str) -> Option<Member> {
        let outlines = || nodes.iter().map(|&node| self.outlines.of(node));
        let member = |key: &str, nodes: Vec<NodeId>| {
            (!nodes.is_empty()).then(|| Member { steps: vec![key.into()], nodes: distinct(nodes) })
        };
        let declared = |key: &str| {
            member(key, outlines().filter_map(|it| it.members.get(key)).flatten().copied().collect())
        };
        if let Some(member) = declared(key) {
            return Some(member);
        }
        let folded = fold(key);
        // Beside a sensitive key, an entry of a map may be that key misspelled.
        let doubtful = self.is_on_route() && outlines().any(|it| !it.members.is_empty());
        match distinct(outlines().filter_map(|it| it.spellings.get(&folded)).flatten().collect())[..] {
            [only] => declared(only),
            [] if !doubtful && !self.names.resemble(key) => {
                let (name, schema) = (Value::from(key), &self.outlines.schema);
                let rules =
                    outlines().flat_map(|it| &it.entries).filter(|rule| schema.node_allows(rule.key, &name));
                member(key, rules.map(|rule| rule.value).collect())
            }
            _ => None,
        }
    }
}

/// The object or array that a string holds.
fn decoded(text: &str, outlines: &Outlines) -> Option<Value> {
    let depth = outlines.schema.limits().depth.min(MAX_DEPTH);
    text.trim_start().starts_with(['{', '[']).then(|| Value::read(text, depth).ok()).flatten()
}
