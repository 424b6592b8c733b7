//! From a schema's nodes to sets.

use callpact::schema::{
    ArrayRules, Fill, Logic, Node, NodeId, NumberRules, ObjectRules, StringRules, Types, with_stack,
};
use callpact::{Schema, Value};
use hashbrown::HashMap;

use super::sets::{ItemRange, Set, Sets, Term, exactly};

/// One schema, and the sets of those of its nodes that have been asked for.
pub(crate) struct SchemaSets {
    pub(crate) schema: Schema,
    sets: HashMap<NodeId, Slot>,
}

enum Slot {
    /// Still being built, perhaps with the set that stands in for it and where to define that.
    Open(Option<(Set, usize)>),
    Done(Set),
}

impl SchemaSets {
    pub(crate) fn new(schema: &Schema) -> Self {
        Self { schema: schema.clone(), sets: HashMap::new() }
    }

    /// The values that are valid for `id`.
    pub(crate) fn valid(&mut self, sets: &mut Sets, id: NodeId) -> Set {
        match self.sets.get_mut(&id) {
            Some(Slot::Done(set)) => return *set,
            Some(Slot::Open(promise)) => return promise.get_or_insert_with(|| sets.promise()).0,
            None => self.sets.insert(id, Slot::Open(None)),
        };
        let schema = self.schema.clone();
        let set = with_stack(|| self.node(sets, id, &schema.graph()[id]));
        if let Some(Slot::Open(Some((_, slot)))) = self.sets.insert(id, Slot::Done(set)) {
            sets.later[slot] = set;
        }
        set
    }

    fn node(&mut self, sets: &mut Sets, id: NodeId, node: &Node) -> Set {
        if let Some(values) =
            node.values.as_ref().filter(|_| node.children().is_empty() && node.steps.is_empty())
        {
            let allowed = values.iter().filter(|&value| self.schema.node_allows(id, value));
            return sets.among(allowed.cloned().collect());
        }
        let mut parts = vec![sets.of_type(node.types)];
        parts.extend(node.values.as_ref().map(|values| sets.among(values.to_vec())));
        let by_type = [
            (Types::NUMBER, node.number.as_ref().map(|rules| number(sets, rules))),
            (Types::STRING, node.string.as_ref().map(|rules| string(sets, rules))),
            (Types::ARRAY, node.array.as_ref().map(|rules| self.array(sets, rules))),
            (Types::OBJECT, node.object.as_ref().map(|rules| self.object(sets, rules))),
        ];
        for (types, rules) in by_type {
            let (guard, rules) = (sets.of_type(types), sets.all(rules.into_iter().flatten()));
            parts.push(sets.implies(guard, rules));
        }
        parts.extend(node.logic.iter().flat_map(|logic| self.logic(sets, logic)));
        let mut rules = sets.all(parts);
        let unevaluated = self.unevaluated(sets, id, rules);
        rules = sets.all([rules, unevaluated]);
        let steps = self.steps(sets, id, rules);
        sets.all([rules, steps])
    }

    fn logic(&mut self, sets: &mut Sets, logic: &Logic) -> Vec<Set> {
        let mut parts: Vec<_> = logic.conjuncts().map(|part| self.valid(sets, part)).collect();
        parts.extend(logic.not.map(|excluded| !self.valid(sets, excluded)));
        if let Some(union) = &logic.any_of {
            let branches: Vec<_> = union.iter().map(|&branch| self.valid(sets, branch)).collect();
            parts.push(by_count(sets, &branches, |_| true).unwrap_or_else(|| sets.any(branches)));
        }
        if let Some(union) = &logic.one_of {
            let branches: Vec<_> = union.iter().map(|&branch| self.valid(sets, branch)).collect();
            parts.push(match by_count(sets, &branches, |count| count == 1) {
                Some(listed) => listed,
                None if union.is_disjoint(self.schema.graph(), Types::ANY) => sets.any(branches),
                None => exactly_one(sets, &branches).0,
            });
        }
        if let Some(condition) = logic.condition {
            let [test, then, otherwise] =
                [condition.test, condition.then, condition.otherwise].map(|id| self.valid(sets, id));
            parts.extend([sets.implies(test, then), sets.implies(!test, otherwise)]);
        }
        parts
    }

    fn array(&mut self, sets: &mut Sets, rules: &ArrayRules) -> Vec<Set> {
        let (front, back) = (rules.prefix.len(), rules.suffix.len());
        let mut parts = vec![sets.sized(Types::ARRAY, rules.length)];
        // An array that ends at `length` is filled up to the next position that has no default.
        let mut fails = false;
        for (length, element) in rules.prefix.iter().enumerate().rev() {
            let default = element.default.as_ref();
            fails = default.is_some() && (fails || self.fails_to_fill(element.node, default));
            parts.extend(fails.then(|| !sets.sized(Types::ARRAY, exactly(length as u64))));
        }
        let prefix =
            rules.prefix.iter().enumerate().map(|(index, element)| (ItemRange::At(index), element.node));
        let suffix = rules
            .suffix
            .iter()
            .rev()
            .enumerate()
            .map(|(after, &it)| (ItemRange::FromEnd { front, after }, it));
        for (span, node) in
            prefix.chain(suffix).chain(rules.rest.map(|it| (ItemRange::Between { front, back }, it)))
        {
            let item = self.valid(sets, node);
            parts.push(sets.each_item(span, item));
        }
        if let Some(contains) = &rules.contains {
            let item = self.valid(sets, contains.node);
            parts.push(sets.counted(contains.count, |sets, count| sets.items(ItemRange::WHOLE, item, count)));
        }
        parts.extend(rules.unique.then(|| sets.add(Term::Unique)));
        parts
    }

    fn fails_to_fill(&self, node: NodeId, default: Option<&Fill>) -> bool {
        matches!(default, Some(Fill::Value(value)) if !self.schema.node_allows(node, value))
    }

    fn object(&mut self, sets: &mut Sets, rules: &ObjectRules) -> Vec<Set> {
        let mut parts = vec![sets.sized(Types::OBJECT, rules.size)];
        for (key, property) in rules.properties.iter() {
            let value = self.valid(sets, property.node);
            let default = property.default.as_ref();
            if (property.required && default.is_none()) || self.fails_to_fill(property.node, default) {
                parts.push(sets.key(key, Set::ALL));
            }
            parts.push(!sets.key(key, !value));
        }
        parts.extend(rules.also_required.iter().map(|key| sets.key(key, Set::ALL)));
        for rule in &rules.key_rules {
            let (keys, value) = (self.valid(sets, rule.key), self.valid(sets, rule.value));
            parts.push(sets.each_key(keys, value));
        }
        let others = match rules.undeclared_node() {
            None => Set::ALL,
            Some(node) => self.valid(sets, node),
        };
        if others != Set::ALL {
            let declared = self.declared_keys(sets, rules);
            parts.push(sets.each_key(!declared, others));
        }
        if let Some(names) = rules.names {
            let names = self.valid(sets, names);
            parts.push(sets.each_key(!names, Set::NONE));
        }
        for (cause, keys) in &rules.dependent_required {
            let keys: Vec<_> = keys.iter().map(|key| sets.key(key, Set::ALL)).collect();
            let (cause, keys) = (sets.key(cause, Set::ALL), sets.all(keys));
            parts.push(sets.implies(cause, keys));
        }
        for (cause, node) in &rules.dependent_schemas {
            let (cause, then) = (sets.key(cause, Set::ALL), self.valid(sets, *node));
            parts.push(sets.implies(cause, then));
        }
        parts
    }

    /// The keys that a property or a key rule declares.
    pub(crate) fn declared_keys(&mut self, sets: &mut Sets, rules: &ObjectRules) -> Set {
        let mut parts: Vec<_> = rules.key_rules.iter().map(|rule| self.valid(sets, rule.key)).collect();
        parts.push(names(sets, rules.properties.keys()));
        sets.any(parts)
    }
}

/// A set of keys, which is the same in whatever order they are given.
pub(super) fn names<'k>(sets: &mut Sets, keys: impl IntoIterator<Item = &'k str>) -> Set {
    let mut keys: Vec<_> = keys.into_iter().collect();
    keys.sort_unstable();
    keys.dedup();
    sets.among(keys.into_iter().map(Value::from).collect())
}

fn number(sets: &mut Sets, rules: &NumberRules) -> Vec<Set> {
    let mut parts: Vec<_> =
        rules.multiple_of.iter().map(|it| sets.add(Term::MultipleOf(it.clone()))).collect();
    parts.extend(rules.min.as_ref().map(|bound| sets.above(bound)));
    parts.extend(rules.max.as_ref().map(|bound| sets.below(bound)));
    parts
}

fn string(sets: &mut Sets, rules: &StringRules) -> Vec<Set> {
    let mut parts = vec![sets.sized(Types::STRING, rules.length)];
    parts.extend(rules.patterns.iter().map(|pattern| super::lookaround::matching(sets, pattern)));
    parts.extend(rules.formats.iter().map(|format| sets.formatted(format)));
    parts
}

/// For branches that are all plain lists: the values that a fitting number of them hold.
fn by_count(sets: &mut Sets, branches: &[Set], fits: impl Fn(usize) -> bool) -> Option<Set> {
    let lists: Vec<_> = branches.iter().map(|&branch| sets.listed(branch)).collect::<Option<_>>()?;
    let mut holders: HashMap<&Value, Vec<usize>> = HashMap::new();
    for (branch, list) in lists.iter().enumerate() {
        for value in *list {
            let holders = holders.entry(value).or_default();
            holders.extend(Some(branch).filter(|branch| holders.last() != Some(branch)));
        }
    }
    let values = lists.iter().copied().flatten();
    let values =
        values.filter(|value| holders.remove(*value).is_some_and(|it| fits(it.len()))).cloned().collect();
    drop(holders);
    Some(sets.among(values))
}

/// The values in exactly one branch, and those in none. Halving keeps the formula linear.
fn exactly_one(sets: &mut Sets, branches: &[Set]) -> (Set, Set) {
    match *branches {
        [] => (Set::NONE, Set::ALL),
        [only] => (only, !only),
        _ => {
            let (left, right) = branches.split_at(branches.len() / 2);
            let (left, right) = (exactly_one(sets, left), exactly_one(sets, right));
            let either = [sets.all([left.0, right.1]), sets.all([left.1, right.0])];
            (sets.any(either), sets.all([left.1, right.1]))
        }
    }
}
