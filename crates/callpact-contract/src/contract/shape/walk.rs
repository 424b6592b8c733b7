//! Following a step's scope and `when` through a schema.

use callpact::Value;
use callpact::mask::index_of;
use callpact::schema::{Element, Node, NodeId, Types, Undeclared};

use super::{SchemaEditor, Slot, narrowed};
use crate::contract::step::WhenTest;
use crate::contract::{Part, Pointer, Step};

/// What becomes of the values that have nothing at the place in question.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Others {
    /// They stay as they are: the result holds all that a step gives.
    Kept,
    /// They go: the result is for finding an example. It is `NEVER` only if there is none.
    LeftOut,
}

type Edit<'a> = &'a mut dyn FnMut(&mut SchemaEditor, NodeId) -> NodeId;

struct ScopeWalk<'a> {
    scope: &'a [Part],
    guards: &'a [WhenTest],
    others: Others,
    /// Whether different values stay different, so that an array's items stay unique.
    keeps_apart: bool,
    edit: Edit<'a>,
}

impl SchemaEditor {
    /// The whole schema, with each node in the scope of `step` replaced by what `edit` gives.
    pub(crate) fn along(&mut self, step: &Step, others: Others, edit: Edit) -> NodeId {
        let keeps_apart = super::carry::keeps_apart(step);
        ScopeWalk { scope: &step.scope, guards: &step.guards, others, keeps_apart, edit }.enter(
            self,
            self.root(),
            0,
        )
    }

    /// What can be at `pointer`, in the values that pass `guards`.
    pub(in crate::contract) fn found(&mut self, pointer: &[Part], guards: &[WhenTest]) -> NodeId {
        let mut found = Vec::new();
        let edit = &mut |_: &mut Self, id| {
            found.push(id);
            id
        };
        ScopeWalk { scope: pointer, guards, others: Others::LeftOut, keeps_apart: true, edit }.enter(
            self,
            self.root(),
            0,
        );
        self.either(found)
    }

    /// What can be at `pointer`.
    pub(crate) fn found_at(&mut self, pointer: &Pointer) -> NodeId {
        self.found(pointer, &[])
    }

    /// What `step` finds at `pointer`, which starts with its scope.
    pub(crate) fn seen_by(&mut self, step: &Step, pointer: &Pointer) -> NodeId {
        self.found(pointer, &step.guards)
    }

    /// For each kind of object that can hold the last key of `pointer`: whether it names that key.
    pub(in crate::contract) fn naming(&mut self, pointer: &[Part], guards: &[WhenTest]) -> Vec<bool> {
        let Some((Part::Key(key), parent)) = pointer.split_last() else { return vec![true] };
        let parent = self.found(parent, guards);
        let names = |node: &Node| {
            let property = node.object.as_ref().and_then(|rules| rules.properties.get(key));
            property.is_some_and(|property| property.node != NodeId::NEVER)
                || (node.array.is_some() && index_of(key).is_some())
        };
        let holders = self
            .alternatives(parent)
            .into_iter()
            .filter(|it| it.types.overlaps(Types::OBJECT | Types::ARRAY));
        holders.map(|node| names(&node)).collect()
    }

    /// The values of `id` that are among `values` or, if not `among`, those that are not.
    pub(super) fn sifted(&mut self, id: NodeId, values: &[Value], among: bool) -> NodeId {
        let (mut listed, mut rest) = (Vec::new(), Vec::new());
        for mut node in self.alternatives(id) {
            match Self::listed(&node) {
                Some(all) => listed.extend(all.into_iter().filter(|value| values.contains(value) == among)),
                None if among => listed.extend(values.iter().filter(|it| Self::may_hold(&node, it)).cloned()),
                None => {
                    node.logic_mut().not = Some(self.literals(values.to_vec()));
                    rest.push(node);
                }
            }
        }
        self.any_of(rest.into_iter().chain([Node::literals(listed)]))
    }
}

impl ScopeWalk<'_> {
    fn enter(&mut self, editor: &mut SchemaEditor, mut id: NodeId, depth: usize) -> NodeId {
        let mut result = Vec::new();
        for WhenTest { keys, values, .. } in self.guards.iter().filter(|guard| guard.depth == depth) {
            if self.others == Others::Kept {
                result.push(editor.lacking(id, keys, &mut |editor, tag| editor.sifted(tag, values, false)));
            }
            id = editor.having(id, keys, &mut |editor, tag| editor.sifted(tag, values, true));
        }
        match self.scope.get(depth) {
            _ if id == NodeId::NEVER => {}
            None => result.push((self.edit)(editor, id)),
            Some(part) => {
                for node in editor.alternatives(id) {
                    let mut nodes = Vec::new();
                    if let Some(object) = narrowed(&node, Types::OBJECT) {
                        nodes.extend(self.object(editor, &object, part, depth + 1));
                    }
                    let mut untouched = !Types::OBJECT;
                    if !matches!(part, Part::Key(key) if index_of(key).is_none())
                        && let Some(array) = narrowed(&node, Types::ARRAY)
                    {
                        untouched = untouched & !Types::ARRAY;
                        nodes.extend(self.array(editor, array, part, depth + 1));
                    }
                    nodes.extend(narrowed(&node, untouched).filter(|_| self.others == Others::Kept));
                    result.push(editor.any_of(nodes));
                }
            }
        }
        editor.either(result)
    }

    fn member(&mut self, editor: &mut SchemaEditor, object: &Node, key: &str, depth: usize) -> Option<Node> {
        let slot = editor.slot(object, key);
        let may_be_absent = slot.may_be_absent && self.others == Others::Kept;
        let node = self.enter(editor, slot.node, depth);
        editor.with_slot(object, key, Slot { node, may_be_absent })
    }

    fn object(&mut self, editor: &mut SchemaEditor, object: &Node, part: &Part, depth: usize) -> Vec<Node> {
        if let Part::Key(key) = part {
            return self.member(editor, object, key, depth).into_iter().collect();
        }
        let others = editor.other_members(object);
        let others = self.enter(editor, others, depth);
        let with_others = |editor: &SchemaEditor, object: &Node| {
            let mut object = Node { values: None, ..object.clone() };
            editor.forget_about(&mut object, None);
            let rules = object.object_mut();
            rules.key_rules.clear();
            rules.undeclared =
                if others == NodeId::NEVER { Undeclared::Closed } else { Undeclared::Match(others) };
            object
        };
        let keys = object.object.iter().flat_map(|rules| rules.properties.keys());
        if self.others == Others::Kept {
            let changed = keys
                .into_iter()
                .try_fold(object.clone(), |so_far, key| self.member(editor, &so_far, key, depth));
            return changed.iter().map(|object| with_others(editor, object)).collect();
        }
        let mut found: Vec<_> = keys.filter_map(|key| self.member(editor, object, key, depth)).collect();
        if others != NodeId::NEVER {
            let mut object = with_others(editor, object);
            let rules = object.object_mut();
            rules.size.min = rules.properties.len() as u64 + 1;
            found.push(object);
        }
        found
    }

    fn array(&mut self, editor: &mut SchemaEditor, mut array: Node, part: &Part, depth: usize) -> Vec<Node> {
        array.values = None;
        editor.forget_about(&mut array, None);
        let rules = array.array_mut();
        let ends_in_prefix = rules.length.max.is_some_and(|max| max <= rules.prefix.len() as u64);
        let rest = rules.suffix.drain(..).chain([rules.rest.unwrap_or(NodeId::ANY)]);
        let rest = editor.either(rest.filter(|_| !ends_in_prefix));
        (rules.rest, rules.contains) = (Some(rest), None);
        let index = if let Part::Key(key) = part { index_of(key) } else { None };
        rules.unique &= self.keeps_apart && index.is_none();

        // The positions are those of the prefix, and then one that stands for all later ones.
        let last = rules.prefix.len();
        let positions = (0..=last).filter(|&position| index.is_none_or(|index| index.min(last) == position));
        let mut found = Vec::new();
        for position in positions {
            let before = array.array_mut().prefix.get(position).map_or(rest, |element| element.node);
            let mut after = self.enter(editor, before, depth);
            let mut changed = array.clone();
            let rules = changed.array_mut();
            if self.others == Others::LeftOut {
                rules.length.min = rules.length.min.max((index.unwrap_or(position) as u64).saturating_add(1));
            } else if position == last && index.is_some() {
                after = editor.either([before, after]);
            }
            match rules.prefix.get_mut(position) {
                Some(element) => *element = Element::from(after),
                None => rules.rest = Some(after),
            }
            match self.others {
                Others::Kept => array = changed,
                Others::LeftOut => found.extend((after != NodeId::NEVER).then_some(changed)),
            }
        }
        if self.others == Others::Kept { vec![array] } else { found }
    }
}
