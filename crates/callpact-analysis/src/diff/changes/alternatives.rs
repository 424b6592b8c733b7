//! The changes at one place: to its types, its listed values and the branches of its unions.

use callpact::Value;
use callpact::schema::{Graph, NodeId, Step, Types};
use hashbrown::{HashMap, HashSet};

use super::{Comparison, Edit, Effect, LocalChange, NodePair, facts, phrases, scalars};
use crate::canonical::{FAMILIES, Merged};
use crate::diff::ChangeCode;
use crate::solve::NamedCheck;

/// The most alternatives into which a union beside other rules is spread.
const SPREAD: usize = 4096;

/// One way for a value to fit a place.
pub(super) struct Alternative<'g> {
    pub(super) nodes: Vec<NodeId>,
    pub(super) merged: Merged<'g>,
    /// What the branch itself says, apart from the place.
    pub(super) remarks: Vec<(&'g str, Value)>,
}

/// A place with its unions spread out.
pub(super) struct Spread<'g> {
    types: Types,
    pub(super) listed: Vec<Value>,
    /// The types of which it takes more than listed values.
    pub(super) unlisted: Types,
    pub(super) alternatives: Vec<Alternative<'g>>,
    remarks: Vec<(&'g str, Value)>,
    conversions: Vec<&'static str>,
    host_checks: Vec<&'g NamedCheck>,
}

fn remarks_of<'g>(merged: &Merged<'g>) -> Vec<(&'g str, Value)> {
    merged.default().map(|value| ("default", value.clone())).into_iter().chain(merged.words()).collect()
}

impl<'g> Spread<'g> {
    pub(super) fn of(graph: &'g Graph, nodes: &[NodeId]) -> Self {
        let mut spread = Self {
            types: Types::NONE,
            listed: Vec::new(),
            unlisted: Types::NONE,
            alternatives: Vec::new(),
            remarks: Vec::new(),
            conversions: Vec::new(),
            host_checks: Vec::new(),
        };
        let (mut work, mut seen) = (vec![(nodes.to_vec(), nodes.to_vec())], HashSet::new());
        while let Some((nodes, own)) = work.pop() {
            let merged = Merged::of(graph, &nodes);
            let remarks = remarks_of(&Merged::of(graph, &own));
            let mut unions = merged.any_of.iter().chain(&merged.one_of);
            let open = unions.find(|union| !nodes.iter().any(|node| union.contains(node)));
            if let Some(union) = open.filter(|union| seen.len() < SPREAD || merged.is_only(graph, union)) {
                let beside = if merged.is_only(graph, union) { &[][..] } else { &nodes };
                let branches = union.iter().rev().map(|&branch| ([beside, &[branch]].concat(), vec![branch]));
                work.extend(branches.filter(|(nodes, _)| seen.insert(nodes.clone())));
                spread.remarks.extend(remarks);
                continue;
            }
            // Zod writes `undefined` as a branch that negates everything.
            if merged.not.iter().any(|&it| Merged::of(graph, &[it]).takes_anything()) {
                continue;
            }
            spread.types = spread.types | merged.types;
            for step in &merged.steps {
                if let Step::Convert(morph) = step {
                    spread.conversions.push(morph.name);
                }
                spread.host_checks.extend(NamedCheck::of(step));
            }
            match &merged.values {
                Some(values) => spread.listed.extend(values.iter().cloned()),
                None => spread.unlisted = spread.unlisted | merged.types,
            }
            spread.alternatives.push(Alternative { nodes, merged, remarks });
        }
        // A branch speaks for the place, unless there are others of its type to tell it from.
        let shared = FAMILIES.into_iter().filter(|&family| spread.of_family(family).len() > 1);
        let shared = shared.fold(Types::NONE, |all, family| all | family);
        let lists = spread.alternatives.iter().filter(|it| it.merged.values.is_some()).count();
        for it in &mut spread.alternatives {
            let is_alone =
                if it.merged.values.is_some() { lists == 1 } else { !it.merged.types.overlaps(shared) };
            if is_alone {
                spread.remarks.append(&mut it.remarks);
            }
        }
        spread
    }

    /// The remarks of each branch that lists values, under the first of them.
    fn remarks_by_value(&self) -> HashMap<&Value, &[(&'g str, Value)]> {
        self.alternatives
            .iter()
            .filter_map(|it| Some((it.merged.values.as_ref()?.first()?, &it.remarks[..])))
            .collect()
    }

    pub(super) fn of_family(&self, family: Types) -> Vec<&Alternative<'g>> {
        self.alternatives
            .iter()
            .filter(|it| it.merged.values.is_none() && it.merged.types.overlaps(family))
            .collect()
    }
}

impl<'g> Comparison<'g> {
    pub(super) fn alternatives(&mut self, place: &NodePair) -> Vec<LocalChange> {
        let spreads = [0, 1].map(|side| Spread::of(self.graphs[side], &place[side]));
        let [old, new] = &spreads;
        let mut found = Vec::new();
        let [was, is] = [old, new].map(|it| phrases::types(it.types));
        if let Some(message) = phrases::transition("type", Some(was), Some(is)) {
            let effect =
                Effect { loses: !new.types.contains(old.types), gains: !old.types.contains(new.types) };
            let types = [old, new].map(|it| (it.types & Types::JSON).names().map(Value::from).collect());
            found.push(LocalChange::new(ChangeCode::TypeChanged, effect, message).about(types));
        }
        found.extend(self.listed(place, &spreads));
        let [was, is] =
            [old, new].map(|it| Some(it.conversions.join(", ")).filter(|names| !names.is_empty()));
        let conversion = phrases::transition("conversion", was, is);
        if let Some(message) = conversion {
            let names = [old, new].map(|it| it.conversions.clone().into());
            found.push(LocalChange::new(ChangeCode::ConversionChanged, Effect::NONE, message).about(names));
        }
        let lacks_one_of =
            |own: &Spread, other: &Spread| other.host_checks.iter().any(|it| !own.host_checks.contains(it));
        let effect = Effect { loses: lacks_one_of(old, new), gains: lacks_one_of(new, old) };
        if effect != Effect::NONE {
            let what = match (effect.loses, effect.gains) {
                (true, true) => "has changed, or is given other values",
                (true, false) => "was added",
                _ => "was removed",
            };
            let message = format!("a check that only the program can run {what}");
            let names =
                [old, new].map(|it| it.host_checks.iter().map(|&it| facts::lasting_name(it)).collect());
            let change = LocalChange::new(ChangeCode::RuleChanged, effect, message).about(["checks".into()]);
            found.push(LocalChange { edit: Edit::HostChecks, ..change.about(names) });
        }
        let aliases: [Vec<Value>; 2] = [0, 1].map(|side| {
            Merged::of(self.graphs[side], &place[side])
                .aliases()
                .into_iter()
                .cloned()
                .map(Value::from)
                .collect()
        });
        let [was, is] = aliases.each_ref().map(|it| (!it.is_empty()).then(|| phrases::values(it)));
        if let Some(message) = phrases::transition("list of aliases", was, is) {
            let change = LocalChange::new(ChangeCode::AliasChanged, Effect::NONE, message);
            found.push(change.about(aliases.map(Value::from)));
        }
        found.extend(phrases::remarks(&old.remarks, &new.remarks));
        let (was, is) = (old.remarks_by_value(), new.remarks_by_value());
        let mut seen = HashSet::new();
        for value in new.listed.iter().filter(|&value| seen.insert(value)) {
            let [was, is] = [&was, &is].map(|remarks| remarks.get(value).copied().unwrap_or_default());
            found.extend(
                phrases::remarks(was, is)
                    .into_iter()
                    .map(|it| it.qualified(&format!("for {}", phrases::short(value)), value.clone())),
            );
        }
        for family in FAMILIES {
            match [old, new].map(|spread| spread.of_family(family)) {
                [old, new] if old.is_empty() || new.is_empty() => {}
                [old, new] if old.len() + new.len() == 2 => found.extend(self.rules(old[0], new[0], family)),
                [old, new] => found.extend(self.branches(place, [&old, &new], family)),
            }
        }
        if let ([old], [new]) = (&old.alternatives[..], &new.alternatives[..]) {
            found.extend(self.conditions(&old.merged, &new.merged));
        }
        found
    }

    /// Changes to the listed values of the types that both sides take.
    fn listed(&self, place: &NodePair, spreads: &[Spread; 2]) -> Vec<LocalChange> {
        let mut found = Vec::new();
        let ways = [
            (0, ChangeCode::EnumNarrowed, Effect::NARROWS, "no longer takes", "is now limited to"),
            (1, ChangeCode::EnumWidened, Effect::WIDENS, "now also takes", "is no longer limited to"),
        ];
        for (side, code, effect, some, all) in ways {
            let (own, other) = (&spreads[side], &spreads[1 - side]);
            let numbers = if other.types.overlaps(Types::NUMBER) { Types::NUMBER } else { Types::NONE };
            let booleans = [true.into(), false.into()];
            let mut seen: HashSet<_> = other.listed.iter().collect();
            let units = booleans.iter().filter(|_| own.unlisted.contains(Types::BOOLEAN));
            let only_here = own.listed.iter().chain(units).filter(|&value| {
                (other.types | numbers).contains(Types::of(value))
                    && seen.insert(value)
                    && self.allows(side, &place[side], value)
                    && !self.allows(1 - side, &place[1 - side], value)
            });
            let only_here: Vec<_> = only_here.collect();
            if !only_here.is_empty() {
                let facts = ["values".into(), facts::sorted(only_here.iter().copied())];
                found.push(
                    LocalChange::new(code, effect, format!("{some} {}", phrases::values(only_here)))
                        .about(facts),
                );
            }
            let limited = own.unlisted & !other.unlisted & !(Types::NULL | Types::BOOLEAN);
            let limits: Vec<_> =
                other.listed.iter().filter(|value| limited.contains(Types::of(value))).collect();
            if !limits.is_empty() {
                let taken =
                    limits.iter().copied().filter(|value| self.allows(1 - side, &place[1 - side], value));
                let facts = ["limit".into(), facts::sorted(taken)];
                found.push(
                    LocalChange::new(code, effect, format!("{all} {}", phrases::values(limits))).about(facts),
                );
            }
        }
        found
    }

    pub(super) fn rules(
        &mut self,
        old: &Alternative<'g>,
        new: &Alternative<'g>,
        family: Types,
    ) -> Vec<LocalChange> {
        let merged = [&old.merged, &new.merged];
        let mut found = scalars::between(merged, family);
        match family {
            Types::ARRAY => found.extend(self.arrays(merged)),
            Types::OBJECT => found.extend(self.objects([old, new])),
            _ => {}
        }
        self.note_pair([old, new], family, &found);
        found
    }
}
