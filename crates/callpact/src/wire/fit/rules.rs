//! One set of rules, for a target that knows only some keywords.

use super::{EVERY, Fitting, descriptions};
use crate::json::Value;
use crate::schema::{ArrayRules, Element, Node, NodeId, Types};
use crate::wire::LossKind;
use crate::wire::codec::Encoding;
use crate::wire::table::AnyValue;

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
        let mut node = Node::of(if types == Types::JSON { Types::ANY } else { types });
        // What the target may or may not take: all but the shape.
        let mut limits = Node { logic: source.logic.clone(), ..Node::default() };
        limits.number = source.number.clone().filter(|_| types.overlaps(Types::NUMBER));
        limits.string = source.string.clone().filter(|_| types.overlaps(Types::STRING));
        if types.overlaps(Types::ARRAY) {
            let rules = source.array.as_deref().cloned().unwrap_or_default();
            let is_tuple =
                !rules.prefix.is_empty() || !rules.suffix.is_empty() || rules.rest == Some(NodeId::NEVER);
            if is_tuple && !self.table.knows("prefixItems") {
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
        let source = &self.graph[id];
        let only_listed = source.number.is_none()
            && source.string.is_none()
            && source.array.is_none()
            && source.object.is_none()
            && source.logic.is_none();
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
                NodeId::NEVER if !needs_items => {
                    let most = node.array.as_ref().map_or(0, |it| it.prefix.len() as u64);
                    rules.length.max = Some(rules.length.max.map_or(most, |max| max.min(most)));
                }
                item => node.array_mut().rest = Some(self.under(EVERY, |this| this.or_impossible(item))),
            }
        }
        rules
    }

    /// Writes each keyword of `limits` that the target takes, and describes the others.
    fn write_or_describe(&mut self, limits: &Node, wire: NodeId, node: &mut Node) {
        let mut described = crate::json::Object::new();
        // The count of a map's keys is not that of the keys it travels under.
        let counts_keys = self.coding(wire).encoding == Encoding::Same;
        for (keyword, value) in descriptions::constraints(self.graph, limits) {
            if self.table.takes(&keyword, &value) && (counts_keys || !keyword.ends_with("Properties")) {
                self.coding(wire).keywords.push_absent(keyword, value);
            } else {
                described.push_absent(keyword, value);
            }
        }
        self.describe(&described, node);
    }
}
