//! Operations on the keys of objects.

use hashbrown::HashSet;

use super::fault::{Built, did_you_mean, in_backticks};
use super::formats;
use super::graph_builder::GraphBuilder;
use super::intersect::IntersectMode;
use super::union::listed;
use crate::check::foreign_key_name;
use crate::json::{Segment, Text, Value};
use crate::schema::{KeyRule, Node, NodeId, ObjectRules, Property, Step, Types, Undeclared};

/// A change to each object branch of a type.
pub(super) enum Reshape {
    Partial,
    Required,
    Pick(HashSet<Text>),
    Omit(HashSet<Text>),
    Policy(Undeclared),
}

impl GraphBuilder {
    /// The same rules with a map's values stated as an index signature, which can stand beside keys.
    pub(super) fn with_index(&mut self, mut rules: ObjectRules) -> ObjectRules {
        if let (Undeclared::Match(value), true) =
            (rules.undeclared, rules.properties.is_empty() && rules.key_rules.is_empty())
        {
            rules.key_rules.push(KeyRule { key: self.add(Node::of(Types::STRING)), value });
            rules.undeclared = Undeclared::Unstated;
        }
        rules
    }

    /// The reverse: a plain map takes the form that an imported one has. Defaults must fit the index.
    pub(super) fn finished(&mut self, mut rules: ObjectRules) -> Built<ObjectRules> {
        for (key, property) in rules.properties.iter().filter(|(_, property)| property.default.is_some()) {
            for KeyRule { value, .. } in self.matching_rules(&rules, key)? {
                self.require_fit(value, property.default.as_ref());
            }
        }
        if let ([only], true) = (&rules.key_rules[..], rules.properties.is_empty()) {
            let key = &self.nodes[only.key];
            if key.types == Types::STRING && !key.has_rules() && key.logic.is_none() && key.steps.is_empty() {
                rules.undeclared = Undeclared::Match(only.value);
                rules.key_rules.clear();
            }
        }
        Ok(rules)
    }

    /// The index signatures that cover `key`.
    pub(super) fn matching_rules(&mut self, rules: &ObjectRules, key: &str) -> Built<Vec<KeyRule>> {
        let mut matched = Vec::new();
        for rule in &rules.key_rules {
            let covers = match foreign_key_name(key) {
                Some(_) => self.is_symbol(rule.key),
                None => self.snapshot(rule.key)?.allows(&Value::from(key)),
            };
            if covers {
                matched.push(rule.clone());
            }
        }
        Ok(matched)
    }

    /// Whether `id` takes a host language's symbols, which can be keys beside strings.
    fn is_symbol(&self, id: NodeId) -> bool {
        matches!(&self.nodes[id].steps[..], [Step::Host(host)] if host.kind() == Some("symbol"))
    }

    /// What `rules` declare for `key`: its property, or else an index signature.
    pub(super) fn value_at(&mut self, rules: &ObjectRules, key: &str) -> Built<Option<NodeId>> {
        match (rules.properties.get(key), rules.undeclared) {
            (Some(property), _) => Ok(Some(property.node)),
            (None, Undeclared::Match(other)) => {
                Ok(self.matching_rules(rules, key)?.pop().map(|rule| rule.value).or(Some(other)))
            }
            (None, _) => Ok(self.matching_rules(rules, key)?.pop().map(|rule| rule.value)),
        }
    }

    fn rules_of(&mut self, leaf: NodeId, operation: &str) -> Built<ObjectRules> {
        let node = self.copy(leaf);
        if node.logic.is_some()
            || node.values.is_some()
            || (node.types != Types::OBJECT && node.object.is_none())
        {
            return Err(self.fault(format!("{operation} needs an object type")));
        }
        Ok(self.with_index(*node.object.unwrap_or_default()))
    }

    /// The rules of a branch that is about to change. A branch with a callback is refused, as its input would change.
    fn rules_to_change(&mut self, leaf: NodeId, operation: &str) -> Built<ObjectRules> {
        let rules = self.rules_of(leaf, operation)?;
        if !self.nodes[leaf].steps.is_empty() {
            return Err(self
                .fault(format!("{operation} cannot change an object that has a pipe or a callback"))
                .hint("change the keys first"));
        }
        Ok(rules)
    }

    /// An object with `rules` and the remarks of `origin`.
    fn object_like(&mut self, origin: NodeId, rules: ObjectRules) -> Built {
        let object = Some(Box::new(self.finished(rules)?));
        let node = Node { object, ..self.copy(origin) };
        Ok(self.add(node))
    }

    pub(super) fn reshape(&mut self, id: NodeId, change: &Reshape) -> Built {
        let name = match change {
            Reshape::Partial => "`Partial`",
            Reshape::Required => "`Required`",
            Reshape::Pick(_) => "`Pick`",
            Reshape::Omit(_) => "`Omit`",
            Reshape::Policy(_) => "a policy for undeclared keys",
        };
        self.map_leaves(id, &mut |builder, leaf| {
            let mut rules = builder.rules_to_change(leaf, name)?;
            match change {
                Reshape::Partial => {
                    for (_, property) in rules.properties.iter_mut() {
                        property.required = false;
                    }
                    rules.also_required.clear();
                }
                Reshape::Required => {
                    for (_, it) in rules.properties.iter_mut() {
                        *it = Property::required(it.node);
                    }
                }
                Reshape::Pick(keys) => builder.pick(&mut rules, keys)?,
                Reshape::Omit(keys) => retain_keys(&mut rules, |key| !keys.contains(key)),
                Reshape::Policy(_) if matches!(rules.undeclared, Undeclared::Match(_)) => {}
                Reshape::Policy(policy) => rules.undeclared = *policy,
            }
            builder.object_like(leaf, rules)
        })
    }

    fn pick(&mut self, rules: &mut ObjectRules, keys: &HashSet<Text>) -> Built<()> {
        retain_keys(rules, |key| keys.contains(key));
        let mut keys: Vec<_> = keys.iter().collect();
        keys.sort_unstable();
        self.charge(keys.len())?;
        // The index signatures go, so what they said about a picked key moves into its property.
        for key in keys {
            for KeyRule { value, .. } in self.matching_rules(rules, key)? {
                self.declare(rules, key, Property::optional(value))?;
            }
        }
        rules.key_rules.clear();
        Ok(())
    }

    /// Adds a property, which must hold together with any that has its key.
    fn declare(&mut self, rules: &mut ObjectRules, key: &str, property: Property) -> Built<()> {
        let property = match rules.properties.get(key) {
            Some(known) => self.merge_properties(known.clone(), property, IntersectMode::Pooled)?,
            None => property,
        };
        rules.properties.insert(key, property);
        Ok(())
    }

    /// The keys of `over` laid over those of `base`: a spread, or `Merge`.
    pub(super) fn overlay(&mut self, base: NodeId, over: NodeId, operation: &str) -> Built {
        let (bases, overs) = (self.leaves(base)?, self.leaves(over)?);
        let mut branches = Vec::new();
        for (&base, &over) in bases.iter().flat_map(|base| overs.iter().map(move |over| (base, over))) {
            self.charge(1)?;
            let (mut rules, own) =
                (self.rules_to_change(base, operation)?, self.rules_to_change(over, operation)?);
            if !super::intersect::is_plain(&self.nodes[over]) {
                return Err(
                    self.fault(format!("{operation} cannot carry over this object's JSON Schema keywords"))
                );
            }
            rules.also_required.retain(|key| !own.properties.contains_key(key));
            rules.also_required.extend(own.also_required);
            rules.dependent_required.extend(own.dependent_required);
            rules.size = rules.size.intersect(own.size);
            rules.properties.extend(own.properties);
            for inherited in std::mem::replace(&mut rules.key_rules, own.key_rules.clone()) {
                let mut replaced = false;
                for rule in &own.key_rules {
                    replaced |=
                        self.extends(inherited.key, rule.key)? && self.extends(rule.key, inherited.key)?;
                }
                rules.key_rules.extend((!replaced).then_some(inherited));
            }
            if own.undeclared != Undeclared::Unstated {
                rules.undeclared = own.undeclared;
            }
            branches.push(self.object_like(over, rules)?);
        }
        self.union(&branches)
    }

    /// `object` with the index signature `[key]: value`. Literal keys become required properties.
    pub(super) fn index(&mut self, object: NodeId, key: NodeId, value: NodeId) -> Built {
        let mut rules = self.rules_to_change(object, "an index signature")?;
        for leaf in self.leaves(key)? {
            if !(Types::STRING.contains(self.kinds(leaf)?) || self.is_symbol(leaf)) || self.is_morph(leaf)? {
                return Err(
                    self.fault("an index signature's key must be a type of string that does not convert")
                );
            }
            match listed(&self.nodes[leaf]).map(<[Value]>::to_vec) {
                Some(keys) => {
                    for key in keys.iter().filter_map(Value::as_str) {
                        self.declare(&mut rules, key, Property::required(value))?;
                    }
                }
                None => rules.key_rules.push(KeyRule { key: leaf, value }),
            }
        }
        self.object_like(object, rules)
    }

    /// `Record<key, value>`. A key that is a number stands for its text.
    pub(super) fn record(&mut self, key: NodeId, value: NodeId) -> Built {
        let key = self.map_leaves(key, &mut |builder, leaf| {
            let node = &builder.nodes[leaf];
            let text =
                |it: &Value| it.as_number().map_or_else(|| it.clone(), |number| number.as_str().into());
            Ok(match (listed(node), node.types) {
                (Some(values), _) => builder.literals(values.iter().map(text).collect()),
                (None, Types::NUMBER) if !node.has_rules() => builder.add(formats::node(&formats::NUMERIC)),
                (None, Types::INTEGER) if !node.has_rules() => builder.add(formats::node(&formats::INTEGER)),
                _ => leaf,
            })
        })?;
        let object = self.add(Node::of(Types::OBJECT));
        self.index(object, key, value)
    }

    /// The names in a union of string literals.
    pub(super) fn key_names(&mut self, keys: NodeId) -> Built<HashSet<Text>> {
        let mut names = HashSet::new();
        for leaf in self.leaves(keys)?.into_iter().filter(|&leaf| leaf != NodeId::NEVER) {
            let values =
                listed(&self.nodes[leaf]).filter(|values| values.iter().all(|it| it.as_str().is_some()));
            let Some(values) = values else {
                return Err(self.fault("the keys must be string literals, as in `'id' | 'name'`"));
            };
            names.extend(values.iter().filter_map(Value::as_str).map(Text::from));
        }
        Ok(names)
    }

    /// The keys that every branch declares.
    pub(super) fn keyof(&mut self, id: NodeId) -> Built {
        let mut shared = NodeId::ANY;
        for leaf in self.leaves(id)? {
            let rules = self.rules_of(leaf, "`keyof`")?;
            let names = rules.properties.keys().filter(|key| foreign_key_name(key).is_none());
            let mut keys = vec![self.literals(names.map(Value::from).collect())];
            keys.extend(rules.key_rules.iter().map(|rule| rule.key));
            let keys = self.union(&keys)?;
            shared = self.meet(shared, keys, IntersectMode::Pooled)?;
        }
        Some(shared)
            .filter(|&it| it != NodeId::NEVER)
            .ok_or_else(|| self.fault("`keyof` finds no declared key"))
    }

    /// The type of one member or item.
    pub(super) fn get(&mut self, id: NodeId, segment: &Segment) -> Built {
        let mut found = Vec::new();
        for leaf in self.leaves(id)? {
            // An array's index may be given as text, as JavaScript's keys are.
            let index = match segment {
                Segment::Key(key) if self.nodes[leaf].types == Types::ARRAY => {
                    key.parse::<usize>().ok().filter(|index| *key == index.to_string()).map(Segment::Index)
                }
                _ => None,
            };
            match index.as_ref().unwrap_or(segment) {
                Segment::Key(key) => {
                    let rules = self.rules_of(leaf, "a key")?;
                    if self.value_at(&rules, key)?.is_none() {
                        let fault = self.fault(format!("the key {} is not declared", in_backticks(key)));
                        return Err(fault.maybe_hint(did_you_mean(key, rules.properties.keys())));
                    }
                    // Each index signature that covers the key holds too.
                    let mut value = NodeId::ANY;
                    for part in self.all_values_at(&rules, key)? {
                        value = self.meet(value, part, IntersectMode::Pooled)?;
                    }
                    found.push(value);
                }
                Segment::Index(index) => {
                    let node = self.copy(leaf);
                    let rules = node.array.unwrap_or_default();
                    match rules.prefix.get(*index) {
                        _ if node.types != Types::ARRAY => {
                            return Err(self.fault("an index needs an array type"));
                        }
                        Some(element) => found.push(element.node),
                        None if rules.rest == Some(NodeId::NEVER) && rules.suffix.is_empty() => {
                            return Err(self.fault(format!("the tuple has no element {index}")));
                        }
                        None => {
                            found.extend(rules.suffix.into_iter().chain([rules.rest.unwrap_or(NodeId::ANY)]))
                        }
                    }
                }
            }
        }
        self.union(&found)
    }

    /// The type of the members or items under any of `keys`.
    pub(super) fn get_each(&mut self, id: NodeId, keys: NodeId) -> Built {
        let mut found = Vec::new();
        for key in self.leaves(keys)? {
            if let Some(names) = listed(&self.nodes[key]).map(<[Value]>::to_vec) {
                for name in names {
                    let name = name.as_str().map_or_else(|| name.to_string(), String::from);
                    found.push(self.get(id, &Segment::from(name.as_str()))?);
                }
                continue;
            }
            for leaf in self.leaves(id)? {
                let values = self.values_under(leaf, key)?;
                if values.is_empty() {
                    return Err(self.fault("no index signature covers these keys"));
                }
                found.extend(values);
            }
        }
        self.union(&found)
    }

    fn values_under(&mut self, leaf: NodeId, keys: NodeId) -> Built<Vec<NodeId>> {
        let mut values = Vec::new();
        if self.nodes[leaf].types != Types::ARRAY {
            for rule in self.rules_of(leaf, "a key")?.key_rules {
                values.extend(self.extends(keys, rule.key)?.then_some(rule.value));
            }
            return Ok(values);
        }
        let index = self.add(formats::node(&formats::ARRAY_INDEX));
        if self.extends(keys, index)? {
            let rules = self.copy(leaf).array.unwrap_or_default();
            values.extend(rules.prefix.iter().map(|element| element.node).chain(rules.suffix));
            values.push(rules.rest.unwrap_or(NodeId::ANY));
        }
        Ok(values)
    }

    /// Refuses a key that no branch of `id` declares, which is most likely misspelt.
    pub(super) fn require_keys(&mut self, id: NodeId, keys: &[Text]) -> Built<()> {
        let mut missing: Vec<_> = keys.iter().collect();
        let mut declared = Vec::new();
        for leaf in self.leaves(id)? {
            let rules = self.rules_of(leaf, "`pick`")?;
            for key in std::mem::take(&mut missing) {
                let is_declared = self.value_at(&rules, key)?.is_some() || rules.also_required.contains(key);
                missing.extend((!is_declared).then_some(key));
            }
            declared.extend(rules.properties.keys().map(Text::from));
        }
        let Some(key) = missing.first() else { return Ok(()) };
        let hint = did_you_mean(key, declared.iter().map(Text::as_str));
        Err(self.fault(format!("the key {} is not declared", in_backticks(key))).maybe_hint(hint))
    }
}

fn retain_keys(rules: &mut ObjectRules, keep: impl Fn(&str) -> bool) {
    rules.properties.retain(|key, _| keep(key));
    rules.also_required.retain(|key| keep(key));
    rules.dependent_required.retain_mut(|(cause, keys)| {
        keys.retain(|key| keep(key));
        keep(cause)
    });
}
