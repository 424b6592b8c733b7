//! `unevaluatedProperties` and `unevaluatedItems`, as rules that depend on which subschemas hold.

use callpact::json::Map;
use callpact::schema::{NodeId, Undeclared};

use super::SchemaSets;
use super::sets::{ItemRange, Set, Sets};
use super::translate::names;

/// How many subschemas of one node are followed.
const SUBSCHEMAS: usize = 4096;
/// How many conditional subschemas may cover an open-ended range; each doubles the formula.
const OPEN_ENDED: usize = 6;

/// What a subschema evaluates: the first `front` items, and those items or keys that are in `set`.
#[derive(Clone, Copy)]
struct Cover {
    when: Set,
    front: usize,
    set: Set,
}

impl SchemaSets {
    /// Of the values in `rules`, those that keep the `unevaluated*` keywords of `id`.
    pub(super) fn unevaluated(&mut self, sets: &mut Sets, id: NodeId, rules: Set) -> Set {
        let node = &self.schema.graph()[id];
        let items = node.array.as_ref().and_then(|rules| rules.unevaluated);
        let keys = node.object.as_ref().and_then(|rules| rules.unevaluated);
        if items.or(keys).is_none() {
            return Set::ALL;
        }
        let both = self.subschemas(sets, id).and_then(|parts| {
            let items = items.map_or(Some(Set::ALL), |rest| self.other_items(sets, &parts, rest))?;
            let keys = keys.map_or(Some(Set::ALL), |rest| self.other_keys(sets, &parts, rest))?;
            Some(sets.all([items, keys]))
        });
        both.unwrap_or_else(|| self.untranslated(sets, id, rules))
    }

    /// `id` first, then each node that applies in its place, with the values for which it counts.
    fn subschemas(&mut self, sets: &mut Sets, id: NodeId) -> Option<Vec<(NodeId, Set)>> {
        let schema = self.schema.clone();
        let (mut found, mut next) = (vec![(id, Set::ALL)], 0);
        while let Some(&(id, when)) = found.get(next) {
            let node = &schema.graph()[id];
            let mut inner = Vec::new();
            for (key, dependent) in node.object.iter().flat_map(|rules| &rules.dependent_schemas) {
                inner.push((*dependent, sets.key(key, Set::ALL)));
            }
            if let Some(logic) = &node.logic {
                inner.extend(logic.conjuncts().map(|part| (part, Set::ALL)));
                inner.extend(logic.unions().flat_map(|it| it.iter()).map(|&it| (it, self.valid(sets, it))));
                if let Some(it) = logic.condition {
                    let test = self.valid(sets, it.test);
                    inner.extend([(it.test, test), (it.then, test), (it.otherwise, !test)]);
                }
            }
            found.extend(inner.into_iter().map(|(id, condition)| (id, sets.all([when, condition]))));
            next += 1;
            if found.len() > SUBSCHEMAS {
                return None;
            }
        }
        Some(found)
    }

    fn other_items(&mut self, sets: &mut Sets, parts: &[(NodeId, Set)], rest: NodeId) -> Option<Set> {
        let (schema, rest) = (self.schema.clone(), self.valid(sets, rest));
        let mut covers = Vec::new();
        for (index, &(id, when)) in parts.iter().enumerate() {
            let Some(rules) = &schema.graph()[id].array else { continue };
            let set = match &rules.contains {
                _ if rules.rest.is_some() || (index > 0 && rules.unevaluated.is_some()) => Set::ALL,
                _ if !rules.suffix.is_empty() => return None,
                Some(contains) => self.valid(sets, contains.node),
                None => Set::NONE,
            };
            covers.push(Cover { when, front: rules.prefix.len(), set });
        }
        for_each_choice(sets, &covers, |sets, front, covered| {
            let allowed = sets.any([covered, rest]);
            sets.each_item(ItemRange::Between { front, back: 0 }, allowed)
        })
    }

    fn other_keys(&mut self, sets: &mut Sets, parts: &[(NodeId, Set)], rest: NodeId) -> Option<Set> {
        let (schema, rest) = (self.schema.clone(), self.valid(sets, rest));
        let (mut covers, mut named) = (Vec::new(), Map::<Vec<Set>>::new());
        for (index, &(id, when)) in parts.iter().enumerate() {
            let Some(rules) = &schema.graph()[id].object else { continue };
            for key in rules.properties.keys() {
                match named.get_mut(key) {
                    Some(conditions) => conditions.push(when),
                    None => _ = named.insert(key, vec![when]),
                }
            }
            let mut keys: Vec<_> = rules.key_rules.iter().map(|rule| self.valid(sets, rule.key)).collect();
            if rules.undeclared != Undeclared::Unstated || (index > 0 && rules.unevaluated.is_some()) {
                keys.push(Set::ALL);
            }
            covers.push(Cover { when, front: 0, set: sets.any(keys) });
        }
        let all_named = names(sets, named.keys());
        for_each_choice(sets, &covers, |sets, _, covered| {
            let mut rules = Vec::new();
            for (key, conditions) in named.iter() {
                let name = names(sets, [key]);
                let uncovered = sets.all([name, !covered]);
                let kept =
                    if covered == Set::NONE { !sets.key(key, !rest) } else { sets.each_key(uncovered, rest) };
                rules.push(sets.any(conditions.iter().copied().chain([kept])));
            }
            let others = sets.all([!all_named, !covered]);
            rules.push(sets.each_key(others, rest));
            sets.all(rules)
        })
    }
}

/// For each choice of conditional covers: if no other one applies, `rule` holds for what they leave.
fn for_each_choice(
    sets: &mut Sets,
    covers: &[Cover],
    rule: impl Fn(&mut Sets, usize, Set) -> Set,
) -> Option<Set> {
    let covers = covers.iter().filter(|cover| cover.front > 0 || cover.set != Set::NONE);
    let (always, conditional): (Vec<Cover>, Vec<Cover>) = covers.partition(|cover| cover.when == Set::ALL);
    if conditional.len() > OPEN_ENDED {
        return None;
    }
    let mut clauses = Vec::new();
    for choice in 0..1_usize << conditional.len() {
        let (mut chosen, mut escapes) = (always.clone(), Vec::new());
        for (bit, &cover) in conditional.iter().enumerate() {
            if choice >> bit & 1 == 1 { chosen.push(cover) } else { escapes.push(cover.when) }
        }
        let front = chosen.iter().map(|cover| cover.front).max().unwrap_or(0);
        let covered = sets.any(chosen.iter().map(|cover| cover.set));
        escapes.push(rule(sets, front, covered));
        clauses.push(sets.any(escapes));
    }
    Some(sets.all(clauses))
}
