//! One set of rules, for a target that knows only some keywords.

use super::possible::only_lists_values;
use super::{EVERY, Fitting, descriptions, grammar, union_of};
use crate::json::Value;
use crate::schema::{ArrayRules, Element, Node, NodeId, Types};
use crate::wire::codec::Encoding;
use crate::wire::table::AnyValue;
use crate::wire::{LongNumbers, LossKind};

impl Fitting<'_> {
    /// The wire node `wire`, for the values of `id` that have one of `types`.
    pub(super) fn rules(&mut self, id: NodeId, types: Types, wire: NodeId) -> Node {
        let source = &self.graph[id];
        if types == Types::NULL {
            return Node::of(types);
        }
        if let Some(values) = &source.values {
            return self.literals(id, values, types, wire);
        }
        let is_long =
            types == Types::INTEGER && source.number.as_deref().is_some_and(grammar::allows_long_integers);
        if is_long && self.table.long_numbers != LongNumbers::Kept {
            self.lose(
                "type",
                LossKind::Encoded,
                "the target cuts an integer at 16 digits, so it is sent as JSON text",
            );
            return self.text(id, wire);
        }
        let mut node = Node::of(if types == Types::JSON { Types::ANY } else { types });
        // What the target may or may not take: all but the shape.
        let mut limits = Node { logic: source.logic.clone(), ..Node::default() };
        limits.number = source.number.clone().filter(|_| types.overlaps(Types::NUMBER));
        limits.string = source.string.clone().filter(|_| types.overlaps(Types::STRING));
        if types == Types::JSON && self.table.any_value.needs_type_beside_rules() {
            // With `items` or `additionalProperties`, a grammar would take only arrays or objects.
            self.write_or_describe(&limits, wire, &mut node);
            return node;
        }
        if types.overlaps(Types::ARRAY) {
            let rules = source.array.as_deref().cloned().unwrap_or_default();
            let is_tuple =
                !rules.prefix.is_empty() || !rules.suffix.is_empty() || rules.rest == Some(NodeId::NEVER);
            if is_tuple && !self.table.knows("prefixItems") && self.table.any_value == AnyValue::JsonText {
                self.lose(
                    "prefixItems",
                    LossKind::Encoded,
                    "the target has no tuples, so it is sent as JSON text",
                );
                return self.text(id, wire);
            }
            limits.array = Some(Box::new(self.items(id, rules, &mut node)));
        }
        if types.overlaps(Types::OBJECT) {
            limits.object = Some(Box::new(self.members(id, wire, &mut node)));
        }
        self.write_or_describe(&limits, wire, &mut node);
        node
    }

    /// The literals say all there is to say, once those that break another rule are gone.
    fn literals(&mut self, id: NodeId, values: &[Value], types: Types, wire: NodeId) -> Node {
        let only_listed = only_lists_values(&self.graph[id]);
        let valid = |value: &&Value| {
            types.overlaps(Types::of(value)) && (only_listed || self.neutral.node_allows(id, *value))
        };
        let mut values: Vec<_> = values.iter().filter(valid).cloned().collect();
        if values.is_empty() {
            return Node::reference(self.or_impossible(NodeId::NEVER));
        }
        if !values.iter().all(|value| self.table.literals.take(value)) {
            self.coding(wire).encoding = Encoding::Text;
            values = values.iter().map(|value| value.to_string().into()).collect();
        }
        Node::literals(values)
    }

    /// Gives `node` its items, and returns the other rules.
    fn items(&mut self, id: NodeId, mut rules: ArrayRules, node: &mut Node) -> ArrayRules {
        if !rules.suffix.is_empty() {
            self.lose("items", LossKind::Unsaid, "JSON Schema cannot fix the last items of an array");
            (rules.prefix, rules.rest, rules.suffix) = (Vec::new(), None, Vec::new());
        }
        if !rules.prefix.is_empty() && !self.table.knows("prefixItems") {
            node.array_mut().rest = Some(self.any_item_of_tuple(id, &mut rules));
            return rules;
        }
        for (at, element) in std::mem::take(&mut rules.prefix).into_iter().enumerate() {
            match self.under(at, |this| this.child(id, element.node, Types::JSON)) {
                NodeId::NEVER => {
                    rules.rest = Some(NodeId::NEVER);
                    break;
                }
                item => node.array_mut().prefix.push(Element::from(item)),
            }
        }
        let needs_items = self.table.arrays_need_items || self.table.any_value == AnyValue::JsonText;
        if let Some(rest) = rules.rest.take().or(needs_items.then_some(NodeId::ANY)) {
            match self.under(EVERY, |this| this.child(id, rest, Types::JSON)) {
                NodeId::NEVER => {
                    let most = node.array.as_ref().map_or(0, |it| it.prefix.len() as u64);
                    rules.length.max = Some(rules.length.max.map_or(most, |max| max.min(most)));
                    if rules.length.min > most {
                        node.array_mut().rest =
                            Some(self.under(EVERY, |this| this.or_impossible(NodeId::NEVER)));
                    } else if needs_items {
                        node.array_mut().rest = Some(self.placeholder());
                    }
                }
                item => node.array_mut().rest = Some(item),
            }
        }
        rules
    }

    /// The node for an item at any position of a tuple. The positions stay in `rules`, to be described.
    fn any_item_of_tuple(&mut self, id: NodeId, rules: &mut ArrayRules) -> NodeId {
        let length = rules.prefix.len() as u64;
        if rules.rest == Some(NodeId::NEVER) {
            rules.length.max = Some(rules.length.max.map_or(length, |max| max.min(length)));
        }
        let mut items: Vec<_> = rules.prefix.iter().map(|element| element.node).collect();
        if rules.length.max.is_none_or(|max| max > length) {
            items.push(rules.rest.unwrap_or(NodeId::ANY));
        }
        rules.rest.take_if(|rest| *rest == NodeId::NEVER);
        if items.contains(&NodeId::ANY) {
            return NodeId::ANY;
        }
        let branches = self.under(EVERY, |this| {
            items.into_iter().map(|item| this.child(id, item, Types::JSON)).collect::<Vec<_>>()
        });
        if branches.iter().all(|&branch| branch == NodeId::NEVER) {
            return self.placeholder();
        }
        self.add_fixed(union_of(branches), Encoding::Same)
    }

    /// Writes each keyword of `limits` that the target takes, and describes the others.
    fn write_or_describe(&mut self, limits: &Node, wire: NodeId, node: &mut Node) {
        let mut described = crate::json::Object::new();
        // The count of a map's keys is not that of the keys it travels under.
        let counts_keys = self.coding(wire).encoding == Encoding::Same;
        let (table, constraints) = (self.table, descriptions::constraints(self.graph, limits));
        for (keyword, value) in constraints.entries() {
            let is_kept = (counts_keys || !keyword.ends_with("Properties"))
                && (!table.builds_grammar || grammar::enforces(table, keyword, &constraints, node.types));
            let spelled = table.spell(keyword, value).filter(|_| is_kept);
            if spelled.is_none() || table.drops_keywords_of_tools {
                described.push_absent(keyword.clone(), value.clone());
            }
            if let Some(spelled) = spelled {
                self.coding(wire).keywords.push_absent(keyword.clone(), spelled);
            }
        }
        self.describe(&described, node);
    }
}
