//! Merging objects, and closing those that declare keys.

use hashbrown::HashSet;

use super::Lowering;
use super::rules::takes_every_key;
use crate::json::{Map, Text, Value};
use crate::schema::{Count, KeyRule, Node, NodeId, ObjectRules, Property, Types, Undeclared};

/// How many nodes are searched for the keys that they declare. Past that, the object stays open.
const SEARCHED_NODES: usize = 2048;

/// What some nodes, and all that apply in place with them, say about keys.
#[derive(Default)]
pub(super) struct Declared {
    /// Each key, with those of its nodes that may declare keys in turn.
    pub(super) keys: Map<Vec<NodeId>>,
    /// The same for items.
    pub(super) items: Vec<NodeId>,
    /// Whether any is declared, and not only required.
    has_properties: bool,
    /// Whether keys other than those may be meant.
    open: bool,
}

impl Lowering<'_> {
    /// Whether `id` may declare keys, at any depth.
    pub(super) fn is_structured(&self, id: NodeId) -> bool {
        let node = &self.graph[self.graph.resolve(id)];
        self.kinds(id).overlaps(Types::OBJECT | Types::ARRAY)
            && (node.object.is_some() || node.array.is_some() || node.logic.is_some())
    }

    pub(super) fn keys_in_place(&self, nodes: &[NodeId]) -> Declared {
        let (mut found, mut seen, mut todo) = (Declared::default(), HashSet::new(), nodes.to_vec());
        todo.reverse();
        while let Some(id) = todo.pop() {
            if !seen.insert(id) {
                continue;
            }
            let node = &self.graph[id];
            if let Some(rules) = &node.object {
                let declared = rules.properties.iter().map(|(key, property)| (key, property.node));
                for (key, value) in
                    declared.chain(rules.also_required.iter().map(|key| (key.as_str(), NodeId::ANY)))
                {
                    let mut nested = found.keys.get_mut(key).map(std::mem::take).unwrap_or_default();
                    nested.extend(Some(value).filter(|&value| self.is_structured(value)));
                    found.keys.insert(key, nested);
                }
                found.has_properties |= !rules.properties.is_empty();
                found.open |= rules.unevaluated.is_some_and(|rest| rest != NodeId::NEVER)
                    || !rules.key_rules.is_empty()
                    || matches!(rules.undeclared, Undeclared::Keep | Undeclared::Match(_));
            }
            for rules in node.array.iter() {
                let items = rules
                    .prefix
                    .iter()
                    .map(|it| it.node)
                    .chain(rules.rest)
                    .chain(rules.contains.as_ref().map(|it| it.node));
                found.items.extend(items.filter(|&item| self.is_structured(item)));
            }
            if seen.len() > SEARCHED_NODES + nodes.len() {
                return Declared { open: true, ..found };
            }
            let excluded = node.logic.as_ref().and_then(|logic| logic.not);
            todo.extend(node.in_place().into_iter().filter(|&next| Some(next) != excluded));
        }
        found
    }

    /// Gives `node` the object rules of all of `own`. `elsewhere` is what stays as written beside them.
    pub(super) fn add_objects(&mut self, node: &mut Node, own: &[NodeId], elsewhere: &Declared) {
        let graph = self.graph;
        let objects = own.iter().filter_map(|&id| Some((id, graph[id].object.as_deref()?)));
        let (ids, parts): (Vec<NodeId>, Vec<&ObjectRules>) = objects.unzip();
        if parts.is_empty() && !elsewhere.has_properties {
            return;
        }
        let mut merged =
            ObjectRules { properties: self.properties(&parts, elsewhere), ..ObjectRules::default() };
        let mut names = Vec::new();
        for rules in &parts {
            merged.size = merged.size.intersect(rules.size);
            names.extend(rules.names.filter(|&names| !takes_every_key(graph, names)));
            merged.dependent_required.extend(rules.dependent_required.iter().cloned());
            for (key, dependent) in &rules.dependent_schemas {
                merged.dependent_schemas.push((key.clone(), self.copy(*dependent, None)));
            }
        }
        merged.names = (!names.is_empty()).then(|| self.all_of(&names, None));
        // What `unevaluatedProperties` leaves depends on where it stands, so that only the outermost merges.
        let inner_unevaluated = parts.iter().skip(1).any(|rules| rules.unevaluated.is_some());
        if !self.other_keys(&parts, &mut merged) || inner_unevaluated {
            let copies: Vec<_> = ids.iter().map(|&id| self.copy(id, None)).collect();
            node.logic_mut().all_of.extend(copies);
        } else if matches!(merged.undeclared, Undeclared::Unstated) {
            self.close(&parts, elsewhere, &mut merged);
        }
        if merged.undeclared == Undeclared::Closed && merged.key_rules.is_empty() {
            merged.properties.retain(|_, property| property.required || property.node != NodeId::NEVER);
        }
        node.object = Some(Box::new(merged));
    }

    /// Every key that a part declares or requires, with all that the parts say about its value.
    fn properties(&mut self, parts: &[&ObjectRules], elsewhere: &Declared) -> Map<Property> {
        let mut required = Map::<bool>::with_capacity(parts.first().map_or(0, |it| it.properties.len()));
        for rules in parts {
            let declared = rules.properties.iter().map(|(key, property)| (key, property.required));
            for (key, needed) in declared.chain(rules.also_required.iter().map(|key| (key.as_str(), true))) {
                let earlier = required.get(key) == Some(&true);
                required.insert(key, needed || earlier);
            }
        }
        let property = |(key, required): (Text, bool)| {
            let node = self.value_of(parts, elsewhere, &key);
            let default = parts.iter().find_map(|rules| rules.properties.get(&key)?.default.as_ref());
            let property = self.property(node, required, default);
            (key, property)
        };
        required.into_iter().map(property).collect()
    }

    fn value_of(&mut self, parts: &[&ObjectRules], elsewhere: &Declared, key: &str) -> NodeId {
        let mut nodes = Vec::with_capacity(parts.len());
        for rules in parts {
            let before = nodes.len();
            nodes.extend(rules.properties.get(key).map(|property| property.node));
            nodes.extend(rules.key_rules.iter().filter(|rule| self.covers(rule, key)).map(|rule| rule.value));
            match rules.undeclared {
                _ if nodes.len() > before => {}
                Undeclared::Closed | Undeclared::Reject => nodes.push(NodeId::NEVER),
                Undeclared::Match(node) => nodes.push(node),
                Undeclared::Unstated | Undeclared::Keep | Undeclared::Strip => {}
            }
        }
        self.all_of_beside(&nodes, elsewhere.keys.get(key).map_or(&[], Vec::as_slice), Some(key))
    }

    fn covers(&self, rule: &KeyRule, key: &str) -> bool {
        self.source.node_allows(rule.key, &Value::from(key))
    }

    /// Says what becomes of keys that no part declares. False if one set of rules cannot say it.
    fn other_keys(&mut self, parts: &[&ObjectRules], merged: &mut ObjectRules) -> bool {
        let mut matches = Vec::new();
        let mut limiting = 0;
        for rules in parts {
            let before = matches.len();
            for rule in &rules.key_rules {
                if takes_every_key(self.graph, rule.key) && rules.key_rules.len() == 1 {
                    matches.push(rule.value);
                    continue;
                }
                // A rule also runs on the declared keys that it covers, whose own keys it must not close off.
                let shared = merged.properties.keys().any(|key| self.covers(rule, key));
                let value =
                    if shared { self.copy(rule.value, None) } else { self.all_of(&[rule.value], None) };
                merged.key_rules.push(KeyRule { key: self.copy(rule.key, None), value });
            }
            match rules.undeclared {
                _ if matches.len() > before => {}
                Undeclared::Closed | Undeclared::Reject => matches.push(NodeId::NEVER),
                Undeclared::Match(node) => matches.push(node),
                Undeclared::Keep => merged.undeclared = Undeclared::Keep,
                Undeclared::Unstated | Undeclared::Strip => {}
            }
            limiting += usize::from(matches.len() > before || !rules.key_rules.is_empty());
        }
        if !matches.is_empty() {
            merged.undeclared = policy(self.all_of(&matches, None));
        }
        merged.key_rules.is_empty() || matches.is_empty() || limiting == 1
    }

    /// Closes an object that states no policy, once it has the keys that apply in place with it.
    fn close(&mut self, parts: &[&ObjectRules], elsewhere: &Declared, merged: &mut ObjectRules) {
        let more: Vec<_> = elsewhere.keys.keys().filter(|key| !merged.properties.contains_key(key)).collect();
        if let Some(rest) = parts.first().and_then(|rules| rules.unevaluated) {
            let rest = self.all_of(&[rest], None);
            if more.is_empty() && !elsewhere.open {
                merged.undeclared = policy(rest);
            } else {
                merged.unevaluated = Some(rest);
            }
        } else if !elsewhere.open
            && (elsewhere.has_properties || parts.iter().any(|rules| !rules.properties.is_empty()))
        {
            let dependents = parts.iter().flat_map(|rules| &rules.dependent_required).flat_map(|it| &it.1);
            for key in more.into_iter().chain(dependents.map(Text::as_str)) {
                if !merged.properties.contains_key(key) {
                    let node = self.value_of(parts, elsewhere, key);
                    merged.properties.insert(key, Property::optional(node));
                }
            }
            // An object that must have more keys than it declares is a map as well.
            if (Count { max: None, ..merged.size }).contains(merged.properties.len()) {
                merged.undeclared = Undeclared::Closed;
            }
        }
    }
}

fn policy(others: NodeId) -> Undeclared {
    match others {
        NodeId::ANY => Undeclared::Keep,
        NodeId::NEVER => Undeclared::Closed,
        node => Undeclared::Match(node),
    }
}
