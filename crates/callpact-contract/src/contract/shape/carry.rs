//! What a step makes of all the values of a schema.

use std::collections::HashSet;

use callpact::json::{Number, Text};
use callpact::schema::{Bound, Count, Node, NodeId, NumberRules, Pattern, Property, Types, Undeclared};
use callpact::{Schema, Value};
use callpact_analysis::diff::{Objects, inclusion};

use super::{Others, SchemaEditor, Slot, narrowed};
use crate::contract::convert::{Conversion, Scalar, scaled};
use crate::contract::{Action, Step};

/// A schema that holds every value which `step` gives.
///
/// What an expression or a function gives is taken to be what `goal` has at that place, so that the
/// rest of a migration can be proved on that one assumption.
pub(in crate::contract) fn carry(step: &Step, goal: Option<&Schema>) -> Schema {
    let mut editor = SchemaEditor::new(&step.before);
    let assumed = goal.filter(|_| step.is_opaque()).and_then(|goal| {
        let mut goals = SchemaEditor::new(goal);
        let wanted = goals.seen_by(step, &step.target());
        let wanted = (wanted != NodeId::NEVER).then(|| goals.schema(wanted))?;
        Some(editor.nodes.adopt(wanted.graph(), wanted.graph().root()))
    });
    let assumed = assumed.unwrap_or(NodeId::ANY);
    let root = editor.along(step, Others::Kept, &mut |editor, id| editor.act(step, id, assumed));
    editor.schema(root)
}

/// Whether `step` never makes two different values equal.
pub(super) fn keeps_apart(step: &Step) -> bool {
    let mut seen = HashSet::new();
    step.guards.is_empty()
        && match &step.action {
            Action::Map(pairs) => pairs.list().iter().all(|(_, to)| seen.insert(to)),
            Action::Wrap(_) | Action::Unwrap(_) => true,
            _ => false,
        }
}

/// Whether a value that is put somewhere replaces one that is there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occupant {
    Stays,
    Goes,
}

impl SchemaEditor {
    fn act(&mut self, step: &Step, id: NodeId, assumed: NodeId) -> NodeId {
        match &step.action {
            Action::Move { from, to, kept } => {
                // One alternative at a time, so that each branch of a union keeps its own type of value.
                let moved = self.alternatives(id).into_iter().map(|node| {
                    let id = self.add(node);
                    let source = self.slot_at(id, from);
                    if source.node == NodeId::NEVER {
                        return id;
                    }
                    let without = self.take(id, from, *kept, &mut |_, _| Slot::ABSENT);
                    self.put(without, to, source, Occupant::Stays)
                });
                let moved: Vec<_> = moved.collect();
                self.either(moved)
            }
            Action::Add { keys, value } => {
                let filler = value.as_ref().map_or(NodeId::NEVER, |value| self.exactly(value));
                self.put(id, keys, Slot::present(filler), Occupant::Stays)
            }
            Action::Drop { keys, only } => self.take(id, keys, 0, &mut |editor, slot| match only {
                Some(value) => Slot {
                    node: editor.sifted(slot.node, std::slice::from_ref(value), false),
                    may_be_absent: true,
                },
                None => Slot::ABSENT,
            }),
            Action::Map(pairs) => {
                let before = self.alternatives(id);
                let live =
                    pairs.list().iter().filter(|(from, _)| before.iter().any(|it| Self::may_hold(it, from)));
                let mut seen = HashSet::new();
                self.literals(live.map(|(_, to)| to).filter(|to| seen.insert(*to)).cloned().collect())
            }
            Action::Wrap(key) => self.wrapper(key.as_deref(), id),
            Action::Unwrap(Some(key)) => self.slot_at(id, std::slice::from_ref(key)).node,
            Action::Unwrap(None) => {
                let arrays =
                    self.alternatives(id).into_iter().filter(|node| node.types.overlaps(Types::ARRAY));
                self.either(
                    arrays.map(|node| node.array.and_then(|rules| rules.item(0, 1)).unwrap_or(NodeId::ANY)),
                )
            }
            Action::Convert(conversion) => {
                let is_unsigned = self.is_unsigned(id);
                let nodes: Vec<_> = self
                    .alternatives(id)
                    .iter()
                    .flat_map(|it| converted(it, *conversion, is_unsigned))
                    .collect();
                self.any_of(nodes)
            }
            Action::Compute { keys, .. } if keys.is_empty() => assumed,
            Action::Compute { keys, expression } => {
                let may_be_absent =
                    expression.needs_its_target(&step.target()) && self.slot_at(id, keys).may_be_absent;
                let emptied = self.take(id, keys, keys.len(), &mut |_, _| Slot::ABSENT);
                self.put(emptied, keys, Slot { node: assumed, may_be_absent }, Occupant::Goes)
            }
            Action::Call(_) => assumed,
            Action::OneWay(_) => NodeId::NEVER,
        }
    }

    /// The node for `value` alone, with an object's keys spelled out so that later steps can edit them.
    fn exactly(&mut self, value: &Value) -> NodeId {
        let Value::Object(members) = value else { return self.literals(vec![value.clone()]) };
        let mut node = Node::of(Types::OBJECT);
        node.object_mut().undeclared = Undeclared::Closed;
        node.object_mut().properties =
            members.iter().map(|(key, it)| (key, Property::required(self.exactly(it)))).collect();
        self.add(node)
    }

    /// An object with `inner` under its one `key`, or an array with it as its one item.
    pub(crate) fn wrapper(&mut self, key: Option<&str>, inner: NodeId) -> NodeId {
        let mut node = Node::of(if key.is_some() { Types::OBJECT } else { Types::ARRAY });
        if let Some(key) = key {
            node.object_mut().properties.insert(key, Property::required(inner));
            node.object_mut().undeclared = Undeclared::Closed;
        } else {
            (node.array_mut().rest, node.array_mut().length) = (Some(inner), Count { min: 1, max: Some(1) });
        }
        self.add(node)
    }

    /// What `keys` can lead to in the values of `id`.
    pub(crate) fn slot_at(&mut self, id: NodeId, keys: &[Text]) -> Slot {
        let mut found = Vec::new();
        self.having(id, keys, &mut |_, leaf| {
            found.push(leaf);
            leaf
        });
        let may_be_absent = self.lacking(id, keys, &mut |_, _| NodeId::NEVER) != NodeId::NEVER;
        Slot { node: self.either(found), may_be_absent }
    }

    /// `id` after the slot at `keys` has become what `left` gives. Objects that this may empty become
    /// optional, except those at the first `kept` keys.
    fn take(
        &mut self,
        id: NodeId,
        keys: &[Text],
        kept: usize,
        left: &mut dyn FnMut(&mut Self, Slot) -> Slot,
    ) -> NodeId {
        let Some((key, rest)) = keys.split_first() else { return id };
        self.edit_key(id, key, Others::Kept, &mut |editor, slot| {
            if rest.is_empty() {
                return left(editor, slot);
            }
            let was_filled = !editor.alternatives(slot.node).iter().any(may_be_empty);
            let node = editor.take(slot.node, rest, kept.saturating_sub(1), left);
            if kept > 0 {
                return Slot { node, ..slot };
            }
            // An object that has lost its last key is gone.
            let mut remains = editor.alternatives(node);
            let may_be_absent = slot.may_be_absent || remains.iter().any(may_be_empty);
            if was_filled {
                remains.retain(|node| !editor.is_empty_object(node));
                for node in remains.iter_mut().filter(|node| may_be_empty(node)) {
                    node.object_mut().size.min = 1;
                }
            }
            Slot { node: editor.any_of(remains), may_be_absent }
        })
    }

    /// Whether no value of `id` is, or spells, a negative number.
    fn is_unsigned(&mut self, id: NodeId) -> bool {
        let mut unsigned = Node { types: Types::JSON, ..matching("^([^-]|$)") };
        unsigned.number_mut().min = Some(from_zero());
        let unsigned = self.add(unsigned);
        inclusion(&self.schema(id), &self.schema(unsigned), Objects::Exact).is_yes()
    }

    fn is_empty_object(&mut self, node: &Node) -> bool {
        let names_none =
            node.object.iter().all(|rules| rules.properties.values().all(|it| it.node == NodeId::NEVER));
        node.types == Types::OBJECT && names_none && self.other_members(node) == NodeId::NEVER
    }

    /// `id` after `member`, which may be absent, has been put at `keys` in each of its objects.
    fn put(&mut self, id: NodeId, keys: &[Text], member: Slot, occupant: Occupant) -> NodeId {
        let Some((key, rest)) = keys.split_first() else { return id };
        self.edit_key(id, key, Others::Kept, &mut |editor, slot| {
            let made = rest.iter().rev().fold(member.node, |inner, key| match inner {
                NodeId::NEVER => inner,
                _ => editor.wrapper(Some(key), inner),
            });
            let old = match occupant {
                Occupant::Goes if rest.is_empty() => NodeId::NEVER,
                _ => editor.put(slot.node, rest, member, occupant),
            };
            let node = editor.either([old].into_iter().chain(slot.may_be_absent.then_some(made)));
            Slot { node, may_be_absent: slot.may_be_absent && member.may_be_absent }
        })
    }
}

fn from_zero() -> Bound {
    Bound { limit: 0.into(), exclusive: false }
}

/// Whether the flat `node` may hold `{}`.
fn may_be_empty(node: &Node) -> bool {
    node.types.overlaps(Types::OBJECT)
        && node.object.iter().all(|rules| rules.size.min == 0 && rules.required().next().is_none())
}

/// The strings that match `pattern`.
pub(crate) fn matching(pattern: &str) -> Node {
    let mut node = Node::of(Types::STRING);
    node.string_mut().patterns.push(Pattern::new(pattern).expect("the pattern is well formed"));
    node
}

/// Nodes that hold what `conversion` makes of the flat `node`.
fn converted(node: &Node, conversion: Conversion, is_unsigned: bool) -> Vec<Node> {
    if let Some(values) = SchemaEditor::listed(node) {
        // A literal such as `1` also stands for `1.0`, which is another string.
        let keeps_spelling = conversion.to == Scalar::String
            && conversion.scale == 0
            && conversion.from != Some(Scalar::Integer);
        if !keeps_spelling {
            return vec![Node::literals(
                values.iter().filter_map(|value| conversion.run(value).ok()).collect(),
            )];
        }
    }
    let mut result = Node::of(conversion.to.types());
    let only_numbers = !node.types.overlaps(Types::STRING);
    let only_integers = only_numbers && !node.types.overlaps(Types::FRACTION) && conversion.scale >= 0;
    match conversion.to {
        Scalar::String if only_integers && conversion.from == Some(Scalar::Integer) => {
            result = matching(if is_unsigned { "^(0|[1-9][0-9]*)$" } else { "^(0|-?[1-9][0-9]*)$" });
        }
        Scalar::String => result.string_mut().length.min = 1,
        Scalar::Integer | Scalar::Number if only_numbers => {
            let scale = |number: &Number| scaled(number, conversion.scale);
            let bound = |bound: &Option<Bound>| {
                bound
                    .as_ref()
                    .and_then(|it| Some(Bound { limit: scale(&it.limit)?, exclusive: it.exclusive }))
            };
            let rules = node.number.as_deref().cloned().unwrap_or_default();
            let whole =
                (!node.types.overlaps(Types::FRACTION) && conversion.scale != 0).then(|| Number::from(1));
            let multiple_of = rules.multiple_of.iter().chain(&whole).filter_map(scale).collect();
            *result.number_mut() =
                NumberRules { min: bound(&rules.min), max: bound(&rules.max), multiple_of };
            if only_integers {
                result.types = Types::INTEGER;
            }
        }
        Scalar::Integer | Scalar::Number if is_unsigned => result.number_mut().min = Some(from_zero()),
        Scalar::Integer | Scalar::Number => {}
    }
    let convertible = node.types.overlaps(Types::NUMBER | Types::STRING);
    let null = narrowed(node, Types::NULL).map(|_| Node::literals(vec![Value::Null]));
    null.into_iter().chain(convertible.then_some(result)).collect()
}
