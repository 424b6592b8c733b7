//! The changes at one place: to its types, its listed values and the branches of its unions.

use callpact::Value;
use callpact::schema::{Graph, NodeId, Step, Types};
use hashbrown::{HashMap, HashSet};

use super::{Effect, Found, Place, Walk, scalars, words};
use crate::canonical::{FAMILIES, Merged};
use crate::diff::ChangeCode;

/// The most alternatives into which a union beside other rules is spread.
const SPREAD: usize = 4096;

/// One way for a value to fit a place.
struct Alternative<'g> {
    nodes: Vec<NodeId>,
    merged: Merged<'g>,
    /// What the branch itself says, apart from the place.
    remarks: Vec<(&'g str, Value)>,
}

/// A place with its unions spread out.
struct Spread<'g> {
    types: Types,
    listed: Vec<Value>,
    /// The types of which it takes more than listed values.
    unlisted: Types,
    alternatives: Vec<Alternative<'g>>,
    remarks: Vec<(&'g str, Value)>,
    conversions: Vec<&'static str>,
}

fn remarks_of<'g>(merged: &Merged<'g>) -> Vec<(&'g str, Value)> {
    merged.default().map(|value| ("default", value.clone())).into_iter().chain(merged.words()).collect()
}

impl<'g> Spread<'g> {
    fn of(graph: &'g Graph, nodes: &[NodeId]) -> Self {
        let (listed, alternatives, remarks, conversions) = Default::default();
        let mut spread =
            Self { types: Types::NONE, listed, unlisted: Types::NONE, alternatives, remarks, conversions };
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
            spread.types = spread.types | merged.types;
            for step in &merged.steps {
                spread.conversions.extend(if let Step::Convert(morph) = step {
                    Some(morph.name)
                } else {
                    None
                });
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

    fn of_family(&self, family: Types) -> Vec<&Alternative<'g>> {
        self.alternatives
            .iter()
            .filter(|it| it.merged.values.is_none() && it.merged.types.overlaps(family))
            .collect()
    }
}

impl Alternative<'_> {
    fn keys(&self) -> impl Iterator<Item = &str> {
        self.merged.objects.iter().flat_map(|rules| rules.properties.keys().chain(rules.required()))
    }

    /// Each key that can have only one value, with that value, in words.
    fn tags(&self, graph: &Graph) -> Vec<String> {
        let properties = self.merged.objects.iter().flat_map(|rules| rules.properties.iter());
        let tag = |(key, node)| match graph.literals(node)?.as_slice() {
            [only] => Some(format!("{} is {}", Value::from(key), words::short(only))),
            _ => None,
        };
        let mut tags: Vec<_> =
            properties.map(|(key, property)| (key, property.node)).filter_map(tag).collect();
        tags.sort_unstable();
        tags
    }

    /// Words that tell it from the other branches of its type.
    fn label(&self, graph: &Graph, family: Types) -> String {
        let mut seen = HashSet::new();
        let keys: Vec<Value> = self.keys().filter(|&key| seen.insert(key)).take(4).map(Value::from).collect();
        let kind = words::types(self.merged.types & family);
        match (self.tags(graph), scalars::summary(&self.merged, family)) {
            (tags, _) if family == Types::OBJECT && !tags.is_empty() => {
                format!("where {}", tags.join(" and "))
            }
            _ if family == Types::OBJECT && !keys.is_empty() => {
                format!("object with {}", words::values(&keys))
            }
            (_, rules) if !rules.is_empty() => format!("{kind} with {}", rules.join(", ")),
            _ => match self.merged.arrays.iter().find_map(|rules| rules.rest) {
                Some(item) if family == Types::ARRAY => {
                    format!("array of {}", words::types(graph.kinds(item)))
                }
                _ => kind,
            },
        }
    }
}

impl<'g> Walk<'g> {
    pub(super) fn alternatives(&mut self, place: &Place) -> Vec<Found> {
        let spreads = [0, 1].map(|side| Spread::of(self.graphs[side], &place[side]));
        let [old, new] = &spreads;
        let mut found = Vec::new();
        let [was, is] = [old, new].map(|it| words::types(it.types));
        if let Some(message) = words::transition("type", Some(was), Some(is)) {
            let effect =
                Effect { loses: !new.types.contains(old.types), gains: !old.types.contains(new.types) };
            found.push(Found::new(ChangeCode::TypeChanged, effect, message));
        }
        found.extend(self.listed(place, &spreads));
        let [was, is] =
            [old, new].map(|it| Some(it.conversions.join(", ")).filter(|names| !names.is_empty()));
        let conversion = words::transition("conversion", was, is);
        found.extend(
            conversion.map(|message| Found::new(ChangeCode::ConversionChanged, Effect::NONE, message)),
        );
        let [was, is] = [0, 1].map(|side| {
            let aliases: Vec<Value> = Merged::of(self.graphs[side], &place[side])
                .aliases()
                .into_iter()
                .cloned()
                .map(Value::from)
                .collect();
            (!aliases.is_empty()).then(|| words::values(&aliases))
        });
        let aliases = words::transition("list of aliases", was, is);
        found.extend(aliases.map(|message| Found::new(ChangeCode::AliasChanged, Effect::NONE, message)));
        found.extend(words::remarks(&old.remarks, &new.remarks));
        let (was, is) = (old.remarks_by_value(), new.remarks_by_value());
        let mut seen = HashSet::new();
        for value in new.listed.iter().filter(|&value| seen.insert(value)) {
            let [was, is] = [&was, &is].map(|remarks| remarks.get(value).copied().unwrap_or_default());
            found.extend(
                words::remarks(was, is)
                    .into_iter()
                    .map(|it| it.qualified(&format!("for {}", words::short(value)))),
            );
        }
        for family in FAMILIES {
            match [old, new].map(|spread| spread.of_family(family)) {
                [old, new] if old.is_empty() || new.is_empty() => {}
                [old, new] if old.len() + new.len() == 2 => found.extend(self.rules(old[0], new[0], family)),
                [old, new] => found.extend(self.branches([&old, &new], family)),
            }
        }
        if let ([old], [new]) = (&old.alternatives[..], &new.alternatives[..]) {
            found.extend(self.conditions(&old.merged, &new.merged));
        }
        found
    }

    /// Changes to the listed values of the types that both sides take.
    fn listed(&self, place: &Place, spreads: &[Spread; 2]) -> Vec<Found> {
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
                found.push(Found::new(code, effect, format!("{some} {}", words::values(only_here))));
            }
            let limited = own.unlisted & !other.unlisted & !(Types::NULL | Types::BOOLEAN);
            let limits: Vec<_> =
                other.listed.iter().filter(|value| limited.contains(Types::of(value))).collect();
            if !limits.is_empty() {
                found.push(Found::new(code, effect, format!("{all} {}", words::values(limits))));
            }
        }
        found
    }

    fn rules(&mut self, old: &Alternative<'g>, new: &Alternative<'g>, family: Types) -> Vec<Found> {
        let merged = [&old.merged, &new.merged];
        let mut found = scalars::between(merged, family);
        match family {
            Types::ARRAY => found.extend(self.arrays(merged)),
            Types::OBJECT => found.extend(self.objects(merged)),
            _ => {}
        }
        found
    }

    /// Pairs the branches of one type: by their tags, then by their values, then by their keys.
    fn branches(&mut self, sides: [&[&Alternative<'g>]; 2], family: Types) -> Vec<Found> {
        let graphs = self.graphs;
        let mut left = sides.map(|side| (0..side.len()).collect::<Vec<_>>());
        let tags = [0, 1].map(|side| sides[side].iter().map(|it| it.tags(graphs[side])).collect::<Vec<_>>());
        let mut pairs = pair_equal(&mut left, |side, at| Some(self.values(side, &sides[side][at].nodes)));
        pairs.extend(pair_equal(&mut left, |side, at| Some(&tags[side][at]).filter(|tags| !tags.is_empty())));
        let keys = sides.map(|side| side.iter().map(|it| it.keys().collect()).collect::<Vec<HashSet<_>>>());
        let similar = words::best_pairs(left[0].len(), left[1].len(), |old, new| {
            let (old, new) = (left[0][old], left[1][new]);
            let clash = !tags[0][old].is_empty()
                && !tags[1][new].is_empty()
                && !tags[0][old].iter().any(|it| tags[1][new].contains(it));
            let shared = keys[0][old].intersection(&keys[1][new]).count();
            if clash { 0 } else { shared + usize::from(family != Types::OBJECT) }
        });
        pairs.extend(similar.into_iter().map(|(old, new)| (left[0][old], left[1][new])));
        pairs.sort_unstable();

        let mut found = Vec::new();
        for (old, new) in pairs.iter().map(|&(old, new)| (sides[0][old], sides[1][new])) {
            let skipped = self.skipped;
            let mut inner = self.rules(old, new, family);
            inner.extend(words::remarks(&old.remarks, &new.remarks));
            self.correct(&[old.nodes.clone(), new.nodes.clone()], &mut inner, self.skipped == skipped);
            let label = old.label(graphs[0], family);
            found.extend(
                inner.into_iter().map(|it| if sides[0].len() > 1 { it.qualified(&label) } else { it }),
            );
        }
        let ways = [
            (ChangeCode::BranchRemoved, Effect::NARROWS, "removed"),
            (ChangeCode::BranchAdded, Effect::WIDENS, "added"),
        ];
        for (side, (code, effect, verb)) in ways.into_iter().enumerate() {
            let paired: HashSet<_> = pairs.iter().map(|pair| [pair.0, pair.1][side]).collect();
            for &at in left[side].iter().filter(|&at| !paired.contains(at)) {
                let label = sides[side][at].label(graphs[side], family);
                found.push(Found::new(code, effect, format!("branch {verb}: {label}")));
            }
        }
        found
    }

    /// Changes under conditions whose tests are the same.
    fn conditions(&mut self, old: &Merged, new: &Merged) -> Vec<Found> {
        let sides = [&old.conditions, &new.conditions];
        let mut left = sides.map(|side| (0..side.len()).collect());
        let mut found = Vec::new();
        for (old, new) in pair_equal(&mut left, |side, at| Some(self.values(side, &[sides[side][at].test]))) {
            let (old, new) = (sides[0][old], sides[1][new]);
            let test = Alternative {
                nodes: Vec::new(),
                merged: Merged::of(self.graphs[0], &[old.test]),
                remarks: Vec::new(),
            };
            let test = Some(test.tags(self.graphs[0]).join(" and ")).filter(|tags| !tags.is_empty());
            let test = test.unwrap_or_else(|| "its condition holds".into());
            for (word, nodes) in [("if", [old.then, new.then]), ("unless", [old.otherwise, new.otherwise])] {
                let inner = self.place(nodes.map(|node| vec![node])).into_iter();
                // Keys that a condition names are mostly declared beside it, so that only values tell.
                let inner =
                    inner.map(|it| Found { by_dropping: false, ..it.qualified(&format!("{word} {test}")) });
                found.extend(inner);
            }
        }
        found
    }
}

/// Takes out of `left` the pairs of an old and a new index that have equal keys.
pub(super) fn pair_equal<K: Eq + std::hash::Hash>(
    left: &mut [Vec<usize>; 2],
    mut key: impl FnMut(usize, usize) -> Option<K>,
) -> Vec<(usize, usize)> {
    let mut waiting: HashMap<K, Vec<usize>> = HashMap::new();
    for &new in left[1].iter().rev() {
        key(1, new).into_iter().for_each(|key| waiting.entry(key).or_default().push(new));
    }
    let mut pairs = Vec::new();
    left[0].retain(|&old| {
        let new = key(0, old).and_then(|key| waiting.get_mut(&key)?.pop());
        pairs.extend(new.map(|new| (old, new)));
        new.is_none()
    });
    let paired: HashSet<_> = pairs.iter().map(|pair| pair.1).collect();
    left[1].retain(|new| !paired.contains(new));
    pairs
}
