//! The types that a node's values can have, once parts that nothing satisfies are taken out.
//!
//! A branch of a union may require a key for which no value is valid, or have bounds that cross. It
//! adds no value, so a form loses nothing by leaving it out, whereas a strict provider cannot be sent
//! it. One search from the root finds such parts. A node that leads back to itself is taken to have values.

use crate::Schema;
use crate::schema::{Count, Node, NodeId, Types, with_stack};

/// The six types of JSON.
pub(super) const EACH_TYPE: [Types; 6] =
    [Types::STRING, Types::NUMBER, Types::BOOLEAN, Types::OBJECT, Types::ARRAY, Types::NULL];

/// The possible types of each node of one schema, found when they are first asked for.
pub(super) struct PossibleTypes<'a> {
    schema: &'a Schema,
    known: Vec<Option<Types>>,
}

impl<'a> PossibleTypes<'a> {
    /// `None` if the schema as a whole has no value. Its form then shows where, and so leaves nothing out.
    pub(super) fn new(schema: &'a Schema) -> Option<Self> {
        let mut possible = Self { schema, known: vec![None; schema.graph().size()] };
        (!possible.is_empty(schema.graph().root())).then_some(possible)
    }

    pub(super) fn of(&mut self, id: NodeId) -> Types {
        if let Some(types) = self.known[id.index()] {
            return types;
        }
        let kinds = self.schema.graph().kinds(id) & Types::JSON;
        self.known[id.index()] = Some(kinds);
        let types = kinds & with_stack(|| self.left_by_rules(id));
        self.known[id.index()] = Some(types);
        types
    }

    fn is_empty(&mut self, id: NodeId) -> bool {
        self.of(id) == Types::NONE
    }

    fn left_by_rules(&mut self, id: NodeId) -> Types {
        let schema = self.schema;
        let node = &schema.graph()[id];
        if let Some(values) = &node.values {
            let valid =
                values.iter().filter(|value| only_lists_values(node) || schema.node_allows(id, *value));
            let found = valid.fold(Types::NONE, |all, value| all | Types::of(value));
            return if found.overlaps(Types::NUMBER) { found | Types::NUMBER } else { found };
        }
        let mut types = Types::JSON & !self.emptied_by_limits(node);
        if let Some(logic) = &node.logic {
            for conjunct in logic.conjuncts() {
                types = types & self.of(conjunct);
            }
            for union in logic.unions() {
                types = types & union.iter().fold(Types::NONE, |all, &branch| all | self.of(branch));
            }
        }
        types
    }

    /// The types for which the node's own rules leave no value.
    fn emptied_by_limits(&mut self, node: &Node) -> Types {
        let crosses = |count: Count| count.max.is_some_and(|max| max < count.min);
        let mut emptied = Types::NONE;
        if let Some((min, max)) =
            node.number.as_ref().and_then(|rules| rules.min.as_ref().zip(rules.max.as_ref()))
            && (min.limit > max.limit || min.limit == max.limit && (min.exclusive || max.exclusive))
        {
            emptied = emptied | Types::NUMBER;
        }
        if node.string.as_ref().is_some_and(|rules| crosses(rules.length)) {
            emptied = emptied | Types::STRING;
        }
        if let Some(rules) = node.array.as_deref() {
            let items = rules.prefix.iter().map(|element| element.node).chain(rules.rest);
            let needed = if rules.suffix.is_empty() { rules.length.min } else { 0 };
            let mut needed_items = items.take(needed.try_into().unwrap_or(usize::MAX));
            if crosses(rules.length) || needed_items.any(|item| self.is_empty(item)) {
                emptied = emptied | Types::ARRAY;
            }
        }
        if let Some(rules) = node.object.as_deref()
            && (crosses(rules.size)
                || rules.properties.values().any(|it| it.required && self.is_empty(it.node)))
        {
            emptied = emptied | Types::OBJECT;
        }
        emptied
    }
}

/// Whether the node has no rule that one of its listed values could break.
pub(super) fn only_lists_values(node: &Node) -> bool {
    node.number.is_none()
        && node.string.is_none()
        && node.array.is_none()
        && node.object.is_none()
        && node.logic.is_none()
}
