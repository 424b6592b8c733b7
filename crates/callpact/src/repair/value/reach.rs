//! The names that a shape answers to. They are worked out only for input that misses one.

use hashbrown::{HashMap, HashSet};

use super::shape::{Guide, Shape};
use crate::json::{Text, Value};
use crate::repair::names::{Spelling, fold};
use crate::schema::{Graph, NodeId, Types};

/// `starts` and every node that may apply to the same value, in any branch.
pub(super) fn in_place(graph: &Graph, starts: &[NodeId]) -> Vec<NodeId> {
    let mut seen: HashSet<_> = starts.iter().copied().collect();
    let (mut found, mut next) = (starts.to_vec(), 0);
    while let Some(node) = found.get(next).map(|&id| &graph[id]) {
        let tests = node.logic.as_ref().map(|logic| [logic.not, logic.condition.map(|it| it.test)]);
        let applies = |inner: &NodeId| !tests.is_some_and(|tests| tests.contains(&Some(*inner)));
        found.extend(node.in_place().into_iter().filter(applies).filter(|&inner| seen.insert(inner)));
        next += 1;
    }
    found
}

/// What some branch of a shape declares, by folded name.
#[derive(Debug)]
pub(super) struct Reach {
    /// The types that are asked for. `{"maxLength": 2}` takes any number, but asks for none.
    pub(super) wanted: Types,
    pub(super) strings: HashMap<Text, Vec<Text>>,
    exact: HashSet<Text>,
    /// The keys of the object, or of the array's items.
    pub(super) keys: HashMap<Text, Text>,
}

impl Reach {
    /// Whether `text` may be another spelling of one of the strings.
    #[inline]
    pub(super) fn may_respell(&self, text: &str) -> bool {
        !self.strings.is_empty() && !self.exact.contains(text)
    }
}

/// The ways to write a shape's keys. A key is given by its position.
#[derive(Debug, Default)]
pub(super) struct Spellings {
    /// For each key, its name and then its aliases.
    pub(super) of_key: Vec<Vec<Spelling>>,
    aliases: HashMap<Text, Vec<usize>>,
    folded: HashMap<Text, Vec<usize>>,
}

impl Spellings {
    /// The keys that `name` may stand for.
    pub(super) fn meanings(&self, name: &str) -> &[usize] {
        self.aliases.get(name).or_else(|| self.folded.get(&fold(name))).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_alias(&self, name: &str, key: usize) -> bool {
        self.aliases.contains_key(name) || self.of_key[key][0].folded != fold(name)
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl<'a> Guide<'a> {
    pub(super) fn reach(&self, shape: &'a Shape) -> &'a Reach {
        shape.reach.get_or_init(|| {
            let graph = self.graphs.full;
            let own = in_place(graph, &shape.parts);
            let stated = own.iter().map(|&id| graph.kinds(id)).filter(|kinds| !kinds.contains(Types::JSON));
            let wanted = shape.kinds & stated.fold(Types::NONE, |all, kinds| all | kinds);
            let mut reach =
                Reach { wanted, strings: HashMap::new(), exact: HashSet::new(), keys: HashMap::new() };
            let literals = own.iter().filter_map(|&id| graph[id].values.as_deref()).flat_map(|it| it.iter());
            for text in literals.filter_map(Value::as_str) {
                add_once(reach.strings.entry(fold(text)).or_default(), text.into());
                reach.exact.insert(text.into());
            }
            let items: Vec<_> = own.iter().filter_map(|&id| graph[id].array.as_ref()?.rest).collect();
            let objects =
                own.into_iter().chain(in_place(graph, &items)).filter_map(|id| graph[id].object.as_ref());
            reach
                .keys
                .extend(objects.flat_map(|rules| rules.properties.keys()).map(|key| (fold(key), key.into())));
            reach
        })
    }

    pub(super) fn spellings(&self, shape: &'a Shape) -> &'a Spellings {
        shape.spellings.get_or_init(|| {
            let mut spellings = Spellings::default();
            for (position, (name, key)) in shape.keys.iter().enumerate() {
                let parts = &self.member(shape, name, Some(key)).parts;
                let notes = parts.iter().filter_map(|&part| self.graphs.full[part].notes.as_deref());
                let mut all = vec![Spelling::of(name)];
                for alias in notes.flat_map(|notes| &notes.aliases) {
                    add_once(spellings.aliases.entry(alias.clone()).or_default(), position);
                    all.push(Spelling::of(alias));
                }
                all.iter().for_each(|it| {
                    add_once(spellings.folded.entry(it.folded.clone()).or_default(), position)
                });
                spellings.of_key.push(all);
            }
            spellings
        })
    }
}
