//! Changes to the keys of an object.

use callpact::Value;
use callpact::json::Map;
use callpact::schema::view::Policy;
use callpact::schema::{Fill, NodeId, ObjectRules, Types, Undeclared};

use super::alternatives::Alternative;
use super::arrays::fill_change;
use super::{Comparison, EVERY, Edit, Effect, LocalChange, phrases};
use crate::canonical::Merged;
use crate::diff::{ChangeCode, Objects};

#[derive(Default)]
struct DeclaredKey<'m> {
    nodes: Vec<NodeId>,
    required: bool,
    fill: Option<&'m Fill>,
}

/// One side's object, with all its parts taken together.
struct ObjectSide<'m> {
    keys: Map<DeclaredKey<'m>>,
    /// Whether undeclared keys are invalid.
    is_closed: bool,
    /// Whether whoever writes a value may add undeclared keys.
    writes_others: bool,
    /// Whether whoever reads a value keeps them.
    reads_others: bool,
}

impl<'m> ObjectSide<'m> {
    fn key(&mut self, name: &str) -> Option<&mut DeclaredKey<'m>> {
        if !self.keys.contains_key(name) {
            self.keys.insert(name, DeclaredKey::default());
        }
        self.keys.get_mut(name)
    }

    fn policy(&self) -> &'static str {
        match (self.is_closed, self.writes_others) {
            (true, _) => "forbidden",
            (false, false) => "dropped",
            (false, true) => "allowed",
        }
    }
}

impl Comparison<'_> {
    fn shape<'m>(&self, side: usize, alternative: &'m Alternative) -> ObjectSide<'m> {
        let merged = &alternative.merged;
        let is_closed = merged.objects.iter().any(|rules| {
            matches!(rules.undeclared, Undeclared::Closed | Undeclared::Reject)
                || rules.unevaluated == Some(NodeId::NEVER)
        });
        let parts: Vec<_> =
            alternative.nodes.iter().flat_map(|&id| self.graphs[side].conjuncts(id)).collect();
        let has_properties = merged.objects.iter().any(|rules| !rules.properties.is_empty());
        let parse_keeps = Policy::of(self.graphs[side], &parts).keeps_undeclared(has_properties);
        let keeps = |objects| !is_closed && (objects == Objects::Exact || parse_keeps);
        let (writes_others, reads_others) = (keeps(self.readings.writer), keeps(self.readings.reader));
        let mut shape = ObjectSide { keys: Map::new(), is_closed, writes_others, reads_others };
        for (name, property) in merged.objects.iter().flat_map(|rules| rules.properties.iter()) {
            if let Some(key) = shape.key(name) {
                key.nodes.push(property.node);
                key.fill = key.fill.or(property.default.as_ref());
            }
        }
        for name in merged.objects.iter().flat_map(|rules| rules.required()) {
            if let Some(key) = shape.key(name) {
                key.required = true;
            }
        }
        shape
    }

    pub(super) fn objects(&mut self, sides: [&Alternative; 2]) -> Vec<LocalChange> {
        let merged = sides.map(|it| &it.merged);
        let [old, new] = [0, 1].map(|side| self.shape(side, sides[side]));
        let by_dropping = self.readings.writer == Objects::AsParsed;
        let change = |code, loses, gains, message| LocalChange {
            by_dropping,
            ..LocalChange::new(code, Effect { loses, gains }, message)
        };
        let gone: Vec<_> = old.keys.iter().filter(|(name, _)| !new.keys.contains_key(name)).collect();
        let added: Vec<_> = new.keys.iter().filter(|(name, _)| !old.keys.contains_key(name)).collect();
        let renames = self.renames(&gone, &added);

        let mut found = Vec::new();
        for (name, was) in old.keys.iter() {
            let renamed = renames.iter().find(|pair| gone[pair.0].0 == name).map(|pair| added[pair.1]);
            let (loses, gains) = (!new.reads_others, was.required || new.writes_others);
            if let Some((new_name, is)) = renamed {
                let message = format!("probably renamed to {}", Value::from(new_name));
                let (loses, gains) = (loses || is.required || old.writes_others, gains || !old.reads_others);
                let mut renamed = change(ChangeCode::KeyRenamed, loses, gains, message).under(name);
                renamed.edit = Edit::RenamedTo(new_name.into());
                // Any new key can turn a removal into a guessed rename. While that key breaks nothing, the id stays.
                let is_harmless = self.writer == 0 && !is.required && !old.writes_others;
                if is_harmless && !phrases::are_alike(name, new_name) {
                    renamed.facts = vec![ChangeCode::KeyRemoved.as_str().into()];
                } else {
                    renamed.facts.extend([new_name.into(), is.required.into()]);
                }
                found.push(renamed);
                found.extend(self.key(new_name, was, is));
            } else if let Some(is) = new.keys.get(name) {
                found.extend(self.key(name, was, is));
            } else {
                let message = format!("{} key removed", if was.required { "required" } else { "optional" });
                found.push(change(ChangeCode::KeyRemoved, loses, gains, message).under(name));
            }
        }
        for (at, (name, is)) in added.iter().enumerate() {
            if renames.iter().all(|pair| pair.1 != at) {
                let kinds =
                    is.nodes.iter().fold(Types::ANY, |kinds, &node| kinds & self.graphs[1].kinds(node));
                let need = if is.required { "required" } else { "optional" };
                let mut message = format!("{need} key added: {}", phrases::types(kinds));
                if old.writes_others && !is.required {
                    message.push_str("; until now it could hold other values, as an undeclared key");
                }
                let (loses, gains) = (is.required || old.writes_others, !old.reads_others);
                let added = change(ChangeCode::KeyAdded, loses, gains, message).under(*name);
                let rules = if self.breaks(&added) { self.shape_at(1, &is.nodes) } else { Value::Null };
                found.push(added.about([is.required.into(), rules]));
            }
        }
        if old.policy() != new.policy() {
            let (loses, gains) =
                (old.writes_others && !new.reads_others, new.writes_others && !old.reads_others);
            let message = format!("undeclared keys were {}, are now {}", old.policy(), new.policy());
            let facts = [&old, &new].map(|it| vec![it.is_closed, it.writes_others].into());
            found.push(change(ChangeCode::UndeclaredChanged, loses, gains, message).about(facts));
        }
        let others =
            merged.map(|it| it.objects.iter().filter_map(ObjectRules::undeclared_node).collect::<Vec<_>>());
        if old.writes_others && new.writes_others && others.iter().any(|nodes| !nodes.is_empty()) {
            found.extend(self.inner(EVERY, others));
        }
        let [was, is] =
            merged.map(|it| it.objects.iter().flat_map(|rules| &rules.key_rules).collect::<Vec<_>>());
        for old in was {
            let keys = self.values(0, &[old.key]);
            let same = is.iter().find(|new| self.values(1, &[new.key]) == keys);
            if let Some(new) = same {
                let inner = self.inner(EVERY, [vec![old.value], vec![new.value]]);
                let keys = if inner.is_empty() { Value::Null } else { self.shape_at(0, &[old.key]) };
                found.extend(inner.into_iter().map(|it| it.about([keys.clone()])));
            }
        }
        found.extend(dependencies(merged));
        found
    }

    fn key(&mut self, name: &str, was: &DeclaredKey, is: &DeclaredKey) -> Vec<LocalChange> {
        let mut found = Vec::new();
        match (was.required, is.required) {
            (false, true) => found.push(LocalChange::new(
                ChangeCode::RequiredAdded,
                Effect::NARROWS,
                "is now required".into(),
            )),
            (true, false) => found.push(LocalChange::new(
                ChangeCode::RequiredRemoved,
                Effect::WIDENS,
                "is now optional".into(),
            )),
            _ => {}
        }
        found.extend(fill_change([was.fill, is.fill]));
        found.extend(self.place([was.nodes.clone(), is.nodes.clone()]));
        found.into_iter().map(|found| found.under(name)).collect()
    }

    /// A rename needs a like name, the same description or an alias, or else to be the only such
    /// change with the rules kept.
    fn renames(
        &mut self,
        gone: &[(&str, &DeclaredKey)],
        added: &[(&str, &DeclaredKey)],
    ) -> Vec<(usize, usize)> {
        if gone.is_empty() || added.is_empty() {
            return Vec::new();
        }
        let [old, new] = [(0, gone), (1, added)].map(|(side, keys)| {
            let facts = |(_, key): &(&str, &DeclaredKey)| {
                (self.values(side, &key.nodes), Merged::of(self.graphs[side], &key.nodes))
            };
            keys.iter().map(facts).collect::<Vec<_>>()
        });
        let description = |merged: &Merged| merged.notes.iter().find_map(|notes| notes.description.clone());
        phrases::best_pairs(gone.len(), added.len(), |from, to| {
            let ((old_name, was), (new_name, is), old, new) = (gone[from], added[to], &old[from], &new[to]);
            let same_rules = old.0 == new.0 && was.required == is.required;
            let evidence = [
                new.1.aliases().iter().any(|&alias| alias == old_name),
                phrases::are_alike(old_name, new_name) && old.1.types.overlaps(new.1.types),
                description(&old.1).is_some_and(|text| Some(text) == description(&new.1)),
                same_rules && gone.len() + added.len() == 2,
            ];
            evidence.into_iter().filter(|&it| it).count() * (2 + usize::from(same_rules))
        })
    }
}

/// Changes to the keys that other keys need.
fn dependencies(merged: [&Merged; 2]) -> Vec<LocalChange> {
    let needs = merged.map(|it| {
        let rules = it.objects.iter().flat_map(|rules| &rules.dependent_required);
        rules.flat_map(|(cause, keys)| keys.iter().map(move |key| (cause, key))).collect::<Vec<_>>()
    });
    let ways = [
        (ChangeCode::RequiredRemoved, Effect::WIDENS, "no longer"),
        (ChangeCode::RequiredAdded, Effect::NARROWS, "now"),
    ];
    let mut found = Vec::new();
    for (side, (code, effect, when)) in ways.into_iter().enumerate() {
        for (cause, key) in needs[side].iter().filter(|need| !needs[1 - side].contains(need)) {
            let message = format!("is {when} required together with {}", Value::from(cause.as_str()));
            found.push(
                LocalChange::new(code, effect, message).about([cause.as_str().into()]).under(key.as_str()),
            );
        }
    }
    found
}
