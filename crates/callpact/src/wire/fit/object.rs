//! Objects, for a target that knows only some keywords.

use hashbrown::HashMap;

use super::{EVERY, Fitting, descriptions, grammar, union_of};
use crate::json::{Map, Path, Text};
use crate::schema::{Graph, Node, NodeId, ObjectRules, Property, Types, Undeclared};
use crate::wire::codec::{Coding, Encoding, KEY, VALUE};
use crate::wire::table::{AnyValue, Objects};
use crate::wire::{Loss, LossKind};

/// A closed object with these keys, all required.
pub(super) fn closed<const N: usize>(members: [(&str, NodeId); N]) -> Node {
    let mut node = Node::of(Types::OBJECT);
    node.object_mut().properties =
        members.into_iter().map(|(key, id)| (key, Property::required(id))).collect();
    node.object_mut().undeclared = Undeclared::Closed;
    node
}

/// The objects that are told from other branches of a union by a key with a default, each with that key.
///
/// A strict form requires such a key, since `parse` refuses an object that leaves the choice open.
pub(super) fn defaulted_tags(graph: &Graph) -> HashMap<NodeId, Text> {
    let mut tags = HashMap::new();
    for union in graph.ids().filter_map(|id| graph[id].logic.as_deref()).flat_map(|logic| logic.unions()) {
        let Some(tag) = union.tag(graph).filter(|tag| tag.has_rival_defaults(union)) else { continue };
        for &branch in tag.when_absent.iter().filter(|branch| !tag.untagged.contains(branch)) {
            tags.extend(graph.conjuncts(branch).into_iter().map(|part| (part, tag.path[0].clone())));
        }
    }
    tags
}

impl Fitting<'_> {
    /// Adds a node that no value is encoded by choosing.
    pub(super) fn add_fixed(&mut self, node: Node, encoding: Encoding) -> NodeId {
        self.builder.add(node, Coding::new(encoding, NodeId::NEVER, Types::NONE))
    }

    /// Gives `node` the keys of `id`, and returns the other rules.
    pub(super) fn members(&mut self, id: NodeId, wire: NodeId, node: &mut Node) -> ObjectRules {
        let no_rules = ObjectRules::default();
        let rules = self.graph[id].object.as_deref().unwrap_or(&no_rules);
        let mut limits = ObjectRules {
            key_rules: rules.key_rules.clone(),
            names: rules.names,
            size: rules.size,
            dependent_required: rules.dependent_required.clone(),
            dependent_schemas: rules.dependent_schemas.clone(),
            unevaluated: rules.unevaluated,
            ..ObjectRules::default()
        };
        if self.table.builds_grammar && !rules.key_rules.is_empty() {
            limits.undeclared = rules.undeclared_node().map_or(Undeclared::Unstated, Undeclared::Match);
        }
        let mut properties = Map::with_capacity(rules.properties.len());
        for (key, property) in rules.properties.entries() {
            match self.under(key.as_str(), |this| this.property(id, key, property)) {
                Some(property) => properties.push_absent(key.clone(), property),
                None if rules.undeclared == Undeclared::Closed => {}
                None => {
                    self.under(key.as_str(), |this| {
                        this.lose("not", LossKind::Described, "the key must be absent")
                    });
                    descriptions::remark(
                        node,
                        &format!("Must not have the key {}.", crate::Value::from(key.clone())),
                    );
                }
            }
        }
        let others = self.under(EVERY, |this| this.other_values(id, rules));
        let can_be_open = !self.table.builds_grammar || grammar::can_be_open(self.table, &properties);
        let in_words = self.table.objects == Objects::FreeInWords;
        let undeclared = match others {
            None => {
                if in_words {
                    descriptions::remark(
                        node,
                        if properties.is_empty() { "No keys." } else { "No other keys." },
                    );
                }
                Undeclared::Closed
            }
            // A grammar closes an object that does not say that it is open.
            Some(NodeId::ANY) if self.table.builds_grammar && can_be_open => Undeclared::Keep,
            Some(NodeId::ANY) if can_be_open && rules.undeclared == Undeclared::Keep => Undeclared::Keep,
            Some(NodeId::ANY) if can_be_open => Undeclared::Unstated,
            Some(values) if can_be_open && self.table.objects == Objects::Free => Undeclared::Match(values),
            Some(values) if can_be_open && in_words && self.can_describe_other_values(rules) => {
                limits.undeclared = rules.undeclared;
                Undeclared::Match(values)
            }
            Some(values) => {
                let list = self.pairs(id, limits.names.take(), values);
                if properties.is_empty() {
                    self.coding(wire).encoding = Encoding::Pairs;
                    *node = Node { notes: node.notes.take(), ..list };
                    descriptions::remark(node, "A map, as a list of entries with distinct keys.");
                    return limits;
                }
                let key = self.made_up_key("other_entries");
                properties.push_absent(key.clone(), self.other_entries(list));
                self.coding(wire).encoding = Encoding::Keys { renamed: Map::new(), others: Some(key) };
                Undeclared::Closed
            }
        };
        if self.table.builds_grammar {
            let renamed = self.rename_for_grammar(&mut properties);
            self.set_renamed_keys(wire, renamed);
        }
        if self.table.objects == Objects::Listed {
            // It holds for every object, so that it is said once, at the root.
            let how = "the target cannot close objects, so undeclared keys are handled locally";
            self.losses.push(Loss::new(Path::root(), "additionalProperties", LossKind::Unsaid, how));
        }
        if node.types.overlaps(Types::OBJECT)
            && (self.graph[id].object.is_some() || undeclared != Undeclared::Unstated)
        {
            node.object = Some(Box::new(ObjectRules { properties, undeclared, ..ObjectRules::default() }));
        }
        limits
    }

    /// Notes that the object `wire` has new keys, each with its own name in `renamed`.
    pub(super) fn set_renamed_keys(&mut self, wire: NodeId, renamed: Map<Text>) {
        if !renamed.is_empty() {
            let encoding = &mut self.coding(wire).encoding;
            let others = if let Encoding::Keys { others, .. } = encoding { others.take() } else { None };
            *encoding = Encoding::Keys { renamed, others };
        }
    }

    /// Whether a few words say all about the values of undeclared keys, since those have no parts of their own.
    fn can_describe_other_values(&self, rules: &ObjectRules) -> bool {
        let Undeclared::Match(values) = rules.undeclared else { return false };
        let values = self.graph.resolve(values);
        !self.graph.kinds(values).overlaps(Types::CONTAINER) || self.graph[values].children().is_empty()
    }

    /// `None` for a key that cannot be present.
    fn property(&mut self, id: NodeId, key: &Text, property: &Property) -> Option<Property> {
        let node = property.node;
        let is_tag = !property.required && self.defaulted_tags.get(&id) == Some(key);
        if is_tag {
            self.lose("default", LossKind::Narrowed, "the key picks a branch of a union, so it must be sent");
        }
        if property.required || is_tag {
            let wire = self.child(id, node, Types::JSON);
            return Some(Property::required(self.or_impossible(wire)));
        }
        if self.table.objects != Objects::ClosedAndRequired {
            return Some(self.child(id, node, Types::JSON))
                .filter(|&it| it != NodeId::NEVER)
                .map(Property::optional);
        }
        // Null now says that the key is absent, so that a real null needs another form. JSON text has one.
        let null = self.allows_null(node);
        let in_text = null && self.is_any_value(node);
        let present = self.child(id, node, if in_text { Types::JSON } else { !Types::NULL });
        let marker = if null && !in_text { self.null_marker() } else { NodeId::NEVER };
        if (present, marker) == (NodeId::NEVER, NodeId::NEVER) {
            return None;
        }
        let absent = self.add_fixed(Node::of(Types::NULL), Encoding::Absent);
        let mut union = union_of(vec![present, marker, absent]);
        if present == NodeId::NEVER {
            union.notes_mut().description = self.graph[node].description().map(Text::new);
        }
        Some(Property::required(self.add_fixed(union, Encoding::Same)))
    }

    fn is_any_value(&self, id: NodeId) -> bool {
        let node = &self.graph[self.graph.resolve(id)];
        self.table.any_value == AnyValue::JsonText
            && node.types == Types::ANY
            && !node.has_rules()
            && node.logic.is_none()
    }

    fn null_marker(&mut self) -> NodeId {
        self.once((NodeId::NEVER, Types::NULL, super::Carried::Branch), |this, wire| {
            *this.coding(wire) = Coding::new(Encoding::Null, NodeId::ANY, Types::NULL);
            let yes = this.add_fixed(Node::literals(vec![true.into()]), Encoding::Same);
            let mut node = closed([(&this.made_up_key("is_null"), yes)]);
            let notes = node.notes_mut();
            notes.name = Some("ExplicitNull".into());
            notes.description = Some("Sets the key to null. A plain null leaves the key out.".into());
            node
        })
    }

    /// The node for the values of undeclared keys; `None` if there can be no such key.
    fn other_values(&mut self, id: NodeId, rules: &ObjectRules) -> Option<NodeId> {
        let unmatched = match self.no_arguments {
            Some(root) if root == id => NodeId::NEVER,
            _ => rules.undeclared_node().unwrap_or(NodeId::ANY),
        };
        // The value of a rule that covers a declared key is not in the merged form, and only described.
        let covers_declared =
            |key| rules.properties.keys().any(|it| self.neutral.node_allows(key, &crate::Value::from(it)));
        let mut nodes: Vec<_> = rules
            .key_rules
            .iter()
            .map(|it| if covers_declared(it.key) { NodeId::ANY } else { it.value })
            .collect();
        nodes.push(unmatched);
        if nodes.contains(&NodeId::ANY) {
            nodes = vec![NodeId::ANY];
        }
        let mut branches: Vec<_> = nodes.into_iter().map(|node| self.child(id, node, Types::JSON)).collect();
        branches.retain(|&branch| branch != NodeId::NEVER);
        match branches[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(self.add_fixed(union_of(branches), Encoding::Same)),
        }
    }

    /// A list of entries whose keys satisfy `names` and whose values are of the wire node `values`.
    fn pairs(&mut self, id: NodeId, names: Option<NodeId>, values: NodeId) -> Node {
        let how = "the target has no maps, so the entries are sent as a list of pairs";
        self.lose("additionalProperties", LossKind::Encoded, how);
        let named = names.map(|names| self.under(EVERY, |this| this.child(id, names, Types::STRING)));
        let key = match named.filter(|&key| key != NodeId::NEVER) {
            Some(key) => key,
            None => self.add_fixed(Node::of(Types::STRING), Encoding::Same),
        };
        let mut list = Node::of(Types::ARRAY);
        list.array_mut().rest = Some(self.add_fixed(closed([(KEY, key), (VALUE, values)]), Encoding::Same));
        list
    }

    /// Required where that costs nothing, since optional keys have a budget.
    fn other_entries(&mut self, mut list: Node) -> Property {
        descriptions::remark(&mut list, "Any further keys of this object, usually none.");
        let node = self.add_fixed(list, Encoding::Pairs);
        Property { node, required: self.table.fallback.is_some(), default: None }
    }
}
