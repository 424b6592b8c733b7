//! The root, which providers ask more of than any other node.

use super::object::closed;
use super::{Fitting, descriptions};
use crate::json::{Map, Text};
use crate::schema::{Logic, Node, NodeId, Types, Undeclared};
use crate::wire::LossKind;
use crate::wire::codec::{Coding, Encoding, choices};
use crate::wire::names::unused;
use crate::wire::neutral::{absorb, bare_union};
use crate::wire::table::Form;

/// What a schema describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::wire) enum SchemaUse {
    /// Any value.
    Value,
    /// A tool's arguments, which are an object, and none if they declare no key.
    Arguments,
}

impl Fitting<'_> {
    /// The root's wire node, which is no alias.
    pub(super) fn root(&mut self, schema_use: SchemaUse) -> NodeId {
        let (graph, table) = (self.graph, self.table);
        let (id, kinds) = (graph.root(), graph.kinds(graph.root()) & Types::JSON);
        let source = &graph[graph.resolve(id)];
        let means_object = schema_use == SchemaUse::Arguments || source.object.is_some();
        let narrowed =
            table.object_root && kinds == Types::JSON && means_object && bare_union(source).is_none();
        if narrowed {
            self.lose("type", LossKind::Narrowed, "the target takes only an object here");
        }
        let lists_nothing = source.object.as_ref().is_none_or(|rules| {
            rules.properties.is_empty()
                && rules.key_rules.is_empty()
                && rules.undeclared == Undeclared::Unstated
                && rules.names.or(rules.unevaluated).is_none()
                && rules.size.min == 0
        });
        let is_object =
            (narrowed || kinds == Types::OBJECT) && source.logic.is_none() && source.values.is_none();
        if !table.objects.can_be_open() && means_object && is_object && lists_nothing {
            self.no_arguments = Some(graph.resolve(id));
            self.lose(
                "additionalProperties",
                LossKind::Narrowed,
                "it declares no key, and is sent as taking none",
            );
        }
        let wire = self.node(id, if narrowed { Types::OBJECT } else { Types::JSON });
        let wire = self.or_impossible(wire);
        let mut root = self.past_aliases(wire);
        if table.object_root {
            root = self
                .as_object(root, narrowed || kinds == Types::OBJECT)
                .unwrap_or_else(|| self.wrapped(root));
        }
        if table.builds_grammar {
            // A server nests the form in its own schema, where `#` means something else. With a copy as the
            // root, a cycle leads to a definition.
            root = self.variant(root, self.builder.nodes[root].clone());
        }
        if table.form == Form::Faithful { self.pin_headers(root) } else { root }
    }

    /// A node that is a copy of `wire` but for `node`.
    pub(super) fn variant(&mut self, wire: NodeId, node: Node) -> NodeId {
        let coding = self.coding(wire).clone();
        self.builder.add(node, coding)
    }

    /// The node that `wire` stands for, with the notes of the aliases on the way.
    pub(super) fn past_aliases(&mut self, mut wire: NodeId) -> NodeId {
        let mut notes = None;
        while let Some(target) = self.builder.nodes[wire].alias_of() {
            absorb(&mut notes, self.builder.nodes[wire].notes.as_deref());
            wire = target;
        }
        if notes.is_none() {
            return wire;
        }
        absorb(&mut notes, self.builder.nodes[wire].notes.as_deref());
        self.variant(wire, Node { notes, ..self.builder.nodes[wire].clone() })
    }

    /// The root as an object that the target takes, unless it has to be wrapped in one.
    fn as_object(&mut self, wire: NodeId, only_objects: bool) -> Option<NodeId> {
        let (table, fitted) = (self.table, &self.builder.nodes[wire]);
        let refuses = |keyword| table.refused_at_root.contains(&keyword);
        let is_union = bare_union(fitted).is_some();
        if !only_objects
            || !fitted.types.overlaps(Types::OBJECT)
            || is_union && refuses("anyOf")
            || fitted.values.is_some() && (refuses("enum") || table.parameter_names.is_some())
        {
            return None;
        }
        let mut node =
            Node { types: Types::OBJECT, number: None, string: None, array: None, ..fitted.clone() };
        let mut changed = fitted.types != Types::OBJECT;
        let source = self.builder.codings[wire.index()].source;
        if let (Some(logic), Some(own)) = (node.logic.as_deref_mut(), self.graph[source].logic.as_deref()) {
            let mut moved = Logic::default();
            if refuses("anyOf") {
                (logic.any_of, logic.one_of, logic.all_of) = (None, None, Vec::new());
                moved = Logic { not: None, condition: None, ..own.clone() };
            }
            if refuses("not") {
                (logic.not, moved.not) = (None, own.not);
            }
            let moved = descriptions::constraints(
                self.graph,
                &Node { logic: Some(Box::new(moved)), ..Node::default() },
            );
            // What those keywords declared is no longer there to count as evaluated.
            if !moved.is_empty() && node.object.as_ref().is_some_and(|rules| rules.unevaluated.is_some()) {
                return None;
            }
            changed |= !moved.is_empty();
            self.describe(&moved, &mut node);
        }
        let renamed = self.rename_keys(&mut node)?;
        if !changed && renamed.is_empty() {
            return Some(wire);
        }
        let root = self.variant(wire, node);
        self.set_renamed_keys(root, renamed);
        Some(root)
    }

    /// Gives the root legal keys, and returns the own name of each new one. `None` if other rules go by
    /// the old names, or a further key could be mistaken for a new one.
    fn rename_keys(&self, node: &mut Node) -> Option<Map<Text>> {
        let has_logic = !node.in_place().is_empty();
        let (Some(rule), Some(rules)) = (self.table.parameter_names, node.object.as_deref_mut()) else {
            return Some(Map::new());
        };
        let keys: Vec<_> = rules.properties.keys().collect();
        if keys.iter().all(|&key| rule.nearest(key) == key) {
            return Some(Map::new());
        }
        let by_name =
            rules.names.is_some() || !rules.key_rules.is_empty() || !rules.dependent_required.is_empty();
        if has_logic || by_name || rules.undeclared != Undeclared::Closed {
            return None;
        }
        let names = rule.assign(&keys);
        let renamed = names
            .iter()
            .zip(&keys)
            .filter(|(name, key)| name != *key)
            .map(|(name, &key)| (name.clone(), key.into()));
        let renamed: Map<Text> = renamed.collect();
        let properties = std::mem::take(&mut rules.properties).into_iter();
        rules.properties =
            names.into_iter().zip(properties).map(|(name, (_, property))| (name, property)).collect();
        Some(renamed)
    }

    fn wrapped(&mut self, wire: NodeId) -> NodeId {
        let nodes = &self.builder.nodes;
        let inner = choices(nodes, wire);
        let objects = || inner.iter().filter_map(|&id| nodes[id].object.as_deref());
        let key = unused("value", |key| objects().any(|rules| rules.properties.contains_key(key)));
        self.builder
            .add(closed([(&key, wire)]), Coding::new(Encoding::Wrapped, self.graph.root(), Types::JSON))
    }
}
