//! The names that a shape answers to. They are worked out only for input that misses one.

use hashbrown::{HashMap, HashSet};

use super::{SchemaView, Shape};
use crate::json::{Text, Value};
use crate::schema::spelling::{Spelling, fold};
use crate::schema::{Tests, Types};

/// What some branch of a shape declares, by folded name.
#[derive(Debug)]
pub(crate) struct DeclaredNames {
    /// The types that are asked for. `{"maxLength": 2}` takes any number, but asks for none.
    pub(crate) wanted: Types,
    pub(crate) strings: HashMap<Text, Vec<Text>>,
    exact: HashSet<Text>,
    /// The keys of the object, or of the array's items.
    pub(crate) keys: HashMap<Text, Text>,
}

impl DeclaredNames {
    /// Whether `text` may be another spelling of one of the strings.
    #[inline]
    pub(crate) fn may_respell(&self, text: &str) -> bool {
        !self.strings.is_empty() && !self.exact.contains(text)
    }
}

/// The ways to write a shape's keys. A key is given by its position.
#[derive(Debug, Default)]
pub struct Spellings {
    /// For each key, its name and then its aliases.
    pub(crate) of_key: Vec<Vec<Spelling>>,
    aliases: HashMap<Text, Vec<usize>>,
    folded: HashMap<Text, Vec<usize>>,
}

impl Spellings {
    /// The keys that `name` may stand for.
    pub fn meanings(&self, name: &str) -> &[usize] {
        self.aliases.get(name).or_else(|| self.folded.get(&fold(name))).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn is_alias(&self, name: &str, key: usize) -> bool {
        self.aliases.contains_key(name) || self.of_key[key][0].folded != fold(name)
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl SchemaView<'_> {
    pub(crate) fn declared_names<'a>(&self, shape: &'a Shape) -> &'a DeclaredNames {
        shape.names.get_or_init(|| {
            let graph = self.graph();
            let own = graph.in_place(&shape.parts, Tests::Skip);
            let stated = own.iter().map(|&id| graph.kinds(id)).filter(|kinds| !kinds.contains(Types::JSON));
            let wanted = shape.kinds & stated.fold(Types::NONE, |all, kinds| all | kinds);
            let mut names = DeclaredNames {
                wanted,
                strings: HashMap::new(),
                exact: HashSet::new(),
                keys: HashMap::new(),
            };
            let literals = own.iter().filter_map(|&id| graph[id].values.as_deref()).flat_map(|it| it.iter());
            for text in literals.filter_map(Value::as_str) {
                add_once(names.strings.entry(fold(text)).or_default(), text.into());
                names.exact.insert(text.into());
            }
            let items: Vec<_> = own.iter().filter_map(|&id| graph[id].array.as_ref()?.rest).collect();
            let objects = own
                .into_iter()
                .chain(graph.in_place(&items, Tests::Skip))
                .filter_map(|id| graph[id].object.as_ref());
            names
                .keys
                .extend(objects.flat_map(|rules| rules.properties.keys()).map(|key| (fold(key), key.into())));
            names
        })
    }

    /// The ways in which a model may write the shape's keys.
    pub fn spellings<'a>(&self, shape: &'a Shape) -> &'a Spellings {
        shape.spellings.get_or_init(|| {
            let mut spellings = Spellings::default();
            for (position, (name, key)) in shape.keys.iter().enumerate() {
                let parts = &self.member(shape, name, Some(key)).parts;
                let notes = parts.iter().filter_map(|&part| self.graph()[part].notes.as_deref());
                let mut all = vec![Spelling::of(name)];
                for alias in notes.flat_map(|notes| &notes.aliases) {
                    add_once(spellings.aliases.entry(alias.clone()).or_default(), position);
                    all.push(Spelling::of(alias));
                }
                for spelling in &all {
                    add_once(spellings.folded.entry(spelling.folded.clone()).or_default(), position);
                }
                spellings.of_key.push(all);
            }
            spellings
        })
    }
}
