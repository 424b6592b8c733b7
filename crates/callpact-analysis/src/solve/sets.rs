//! Sets of JSON values, as formulas in which equal parts are stored once.
//!
//! A [`Set`] is the index of a [`Term`] and one bit for the complement, so that negation is free and a
//! union is the complement of an intersection. What two schemas have in common gets the same index,
//! and so cancels without any search.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, Not};
use std::rc::Rc;

use callpact::Value;
use callpact::json::{Number, Text};
use callpact::schema::{Bound, Count, Format, Literals, Pattern, Types, with_stack};
use hashbrown::HashMap;

use super::steps::Opaque;

/// A [`Term`], or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Set(u32);

impl Set {
    pub(crate) const ALL: Self = Self(0);
    pub(crate) const NONE: Self = Self(1);

    pub(super) fn is_complement(self) -> bool {
        self.0 & 1 == 1
    }

    pub(super) fn positive(self) -> Self {
        Self(self.0 & !1)
    }

    /// This set if `sign` is a plain term, and its complement if `sign` is a complement.
    pub(super) fn signed_like(self, sign: Self) -> Self {
        Self(self.0 ^ (sign.0 & 1))
    }
}

impl Not for Set {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A rule about one type holds no value of another type.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// The values that are in each of these.
    All(Vec<Set>),
    /// A set that is defined after its use, as recursion needs.
    Later(usize),
    Type(Types),
    Among(Keyed<Literals>),
    /// The numbers above a limit, and the limit itself unless it is exclusive.
    Above {
        limit: Number,
        exclusive: bool,
    },
    MultipleOf(Number),
    /// The strings, arrays or objects of at least this size.
    Size(Types, u64),
    Pattern(Keyed<Pattern>),
    Format(Keyed<&'static Format>),
    /// The arrays in which at least `count` items of the span are in `of`.
    Items {
        span: ItemRange,
        of: Set,
        count: u64,
    },
    Unique,
    /// The objects that have this key, with a value in the set.
    Key(Text, Set),
    /// The objects that have one of `keys`, with a value in `value`.
    SomeKey {
        keys: Set,
        value: Set,
    },
    /// A test that can be run and not reasoned about.
    Opaque(usize),
    /// A test that cannot even be run. Only its identity is known.
    NamedCheck(Text),
}

/// Positions in an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ItemRange {
    At(usize),
    /// The item with `after` items behind it, unless it is among the first `front`.
    FromEnd {
        front: usize,
        after: usize,
    },
    /// All but the first `front` and the last `back`.
    Between {
        front: usize,
        back: usize,
    },
}

impl ItemRange {
    pub(crate) const WHOLE: Self = Self::Between { front: 0, back: 0 };

    pub(super) fn within(self, length: usize) -> std::ops::Range<usize> {
        let (start, end) = match self {
            Self::At(index) => (index, index + 1),
            Self::FromEnd { front, after } => {
                (length.saturating_sub(after + 1).max(front), length.saturating_sub(after))
            }
            Self::Between { front, back } => (front, length.saturating_sub(back)),
        };
        start.min(end).min(length)..end.min(length)
    }

    /// How many positions at the start and at the end it tells apart from the others.
    pub(super) fn margins(self) -> (usize, usize) {
        match self {
            Self::At(index) => (index + 1, 0),
            Self::FromEnd { front, after } => (front, after + 1),
            Self::Between { front, back } => (front, back),
        }
    }
}

/// The range that holds one count.
pub(crate) fn exactly(count: u64) -> Count {
    Count { min: count, max: Some(count) }
}

/// A part of a schema, compared by its [`Identity`].
pub(super) struct Keyed<T>(T);

pub(super) trait Identity {
    type Key: Eq + Hash + ?Sized;
    fn identity(&self) -> &Self::Key;
}

impl Identity for Literals {
    type Key = [Value];
    fn identity(&self) -> &[Value] {
        self
    }
}

impl Identity for Pattern {
    type Key = str;
    fn identity(&self) -> &str {
        self.source()
    }
}

impl Identity for &'static Format {
    type Key = str;
    fn identity(&self) -> &str {
        self.name
    }
}

impl<T: Identity> PartialEq for Keyed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0.identity() == other.0.identity()
    }
}

impl<T: Identity> Eq for Keyed<T> {}

impl<T: Identity> Hash for Keyed<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.identity().hash(state);
    }
}

impl<T> Deref for Keyed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// The store of terms. What two schemas have in common becomes the same [`Set`].
pub(crate) struct Sets {
    terms: Vec<Rc<Term>>,
    index: HashMap<Rc<Term>, Set>,
    pub(super) later: Vec<Set>,
    pub(super) opaque: Vec<Opaque>,
    narrowed: HashMap<(Set, Types), Set>,
}

impl Default for Sets {
    fn default() -> Self {
        let terms = vec![Rc::new(Term::All(Vec::new()))];
        Self { terms, index: HashMap::new(), later: Vec::new(), opaque: Vec::new(), narrowed: HashMap::new() }
    }
}

impl Sets {
    pub(super) fn term(&self, set: Set) -> &Term {
        &self.terms[set.0 as usize / 2]
    }

    /// The term, for a caller that adds sets while it reads.
    pub(super) fn shared(&self, set: Set) -> Rc<Term> {
        Rc::clone(&self.terms[set.0 as usize / 2])
    }

    pub(super) fn add(&mut self, term: Term) -> Set {
        if let Some(&known) = self.index.get(&term) {
            return known;
        }
        let (set, term) = (Set(self.terms.len() as u32 * 2), Rc::new(term));
        self.terms.push(Rc::clone(&term));
        self.index.insert(term, set);
        set
    }

    /// A set to use now, and the slot of `later` in which to define it.
    pub(super) fn promise(&mut self) -> (Set, usize) {
        self.later.push(Set::NONE);
        (self.add(Term::Later(self.later.len() - 1)), self.later.len() - 1)
    }

    pub(crate) fn all(&mut self, parts: impl IntoIterator<Item = Set>) -> Set {
        let mut parts: Vec<_> = parts.into_iter().filter(|&part| part != Set::ALL).collect();
        parts.sort_unstable();
        parts.dedup();
        match parts[..] {
            [] => Set::ALL,
            [only] => only,
            [Set::NONE, ..] => Set::NONE,
            _ if parts.windows(2).any(|pair| pair[0] == !pair[1]) => Set::NONE,
            _ => self.add(Term::All(parts)),
        }
    }

    pub(crate) fn any(&mut self, parts: impl IntoIterator<Item = Set>) -> Set {
        !self.all(parts.into_iter().map(Not::not))
    }

    /// The values that are in `then` if they are in `test`.
    pub(crate) fn implies(&mut self, test: Set, then: Set) -> Set {
        self.any([!test, then])
    }

    pub(crate) fn of_type(&mut self, types: Types) -> Set {
        match types & Types::JSON {
            Types::JSON => Set::ALL,
            Types::NONE => Set::NONE,
            types => self.add(Term::Type(types)),
        }
    }

    pub(crate) fn among(&mut self, values: Vec<Value>) -> Set {
        if values.is_empty() { Set::NONE } else { self.add(Term::Among(Keyed(values.into()))) }
    }

    /// The values of `set`, if it is a plain list.
    pub(super) fn listed(&self, set: Set) -> Option<&[Value]> {
        match self.term(set) {
            Term::Among(values) if !set.is_complement() => Some(values),
            _ => None,
        }
    }

    /// The numbers that keep a lower bound.
    pub(crate) fn above(&mut self, bound: &Bound) -> Set {
        self.add(Term::Above { limit: bound.limit.clone(), exclusive: bound.exclusive })
    }

    /// The values that do not break an upper bound.
    pub(crate) fn below(&mut self, bound: &Bound) -> Set {
        !self.add(Term::Above { limit: bound.limit.clone(), exclusive: !bound.exclusive })
    }

    /// The values of `kind` whose size is in the range.
    pub(crate) fn sized(&mut self, kind: Types, size: Count) -> Set {
        self.counted(size, |sets, count| match count {
            0 => sets.of_type(kind),
            _ => sets.add(Term::Size(kind, count)),
        })
    }

    /// The set for a range of counts, given the set for each least count.
    pub(super) fn counted(&mut self, range: Count, at_least: impl Fn(&mut Self, u64) -> Set) -> Set {
        let too_many = range.max.and_then(|max| max.checked_add(1)).map(|count| at_least(self, count));
        let enough = at_least(self, range.min);
        self.all([enough, !too_many.unwrap_or(Set::NONE)])
    }

    pub(super) fn matching(&mut self, pattern: Pattern) -> Set {
        self.add(Term::Pattern(Keyed(pattern)))
    }

    pub(super) fn formatted(&mut self, format: &'static Format) -> Set {
        self.add(Term::Format(Keyed(format)))
    }

    pub(crate) fn items(&mut self, span: ItemRange, of: Set, count: u64) -> Set {
        match (of, count) {
            (_, 0) => self.of_type(Types::ARRAY),
            (Set::NONE, _) => Set::NONE,
            _ => self.add(Term::Items { span, of, count }),
        }
    }

    /// The values that have no item in the span outside `of`.
    pub(super) fn each_item(&mut self, span: ItemRange, of: Set) -> Set {
        !self.items(span, !of, 1)
    }

    pub(crate) fn key(&mut self, key: &str, value: Set) -> Set {
        if value == Set::NONE { Set::NONE } else { self.add(Term::Key(key.into(), value)) }
    }

    pub(crate) fn some_key(&mut self, keys: Set, value: Set) -> Set {
        if keys == Set::NONE || value == Set::NONE {
            Set::NONE
        } else {
            self.add(Term::SomeKey { keys, value })
        }
    }

    /// The values that have none of `keys` with a value outside `value`.
    pub(super) fn each_key(&mut self, keys: Set, value: Set) -> Set {
        !self.some_key(keys, !value)
    }

    /// A set that agrees with `set` on the values of one kind, and has only rules about that kind.
    pub(super) fn narrow(&mut self, set: Set, kind: Types) -> Set {
        let plain = set.positive();
        if let Some(known) = self.narrowed.get(&(plain, kind)) {
            return known.signed_like(set);
        }
        let about = |types: Types| if types.contains(kind) { plain } else { Set::NONE };
        let narrowed = with_stack(|| match &*self.shared(plain) {
            Term::All(parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.narrow(part, kind)).collect();
                self.all(parts)
            }
            Term::Later(slot) => self.narrow(self.later[*slot], kind),
            Term::Type(types) if types.contains(kind) => Set::ALL,
            Term::Type(_) => Set::NONE,
            Term::Among(values) => {
                let values = values.iter().filter(|value| Types::of(value) == kind);
                if (Types::ARRAY | Types::OBJECT).contains(kind) {
                    let spelled: Vec<_> = values.map(|value| self.spell_out(value)).collect();
                    self.any(spelled)
                } else {
                    self.among(values.cloned().collect())
                }
            }
            Term::Above { .. } | Term::MultipleOf(_) => about(Types::NUMBER),
            Term::Size(types, _) => about(*types),
            Term::Pattern(_) | Term::Format(_) => about(Types::STRING),
            Term::Items { .. } | Term::Unique => about(Types::ARRAY),
            Term::Key(..) | Term::SomeKey { .. } => about(Types::OBJECT),
            Term::Opaque(_) | Term::NamedCheck(_) => plain,
        });
        self.narrowed.insert((plain, kind), narrowed);
        narrowed.signed_like(set)
    }

    /// One array or object, as rules about its size and its parts.
    fn spell_out(&mut self, value: &Value) -> Set {
        let mut parts = Vec::new();
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            let item = self.among(vec![item.clone()]);
            parts.push(self.items(ItemRange::At(index), item, 1));
        }
        for (key, member) in value.as_object().into_iter().flat_map(|members| members.iter()) {
            let member = self.among(vec![member.clone()]);
            parts.push(self.key(key, member));
        }
        parts.push(!self.add(Term::Size(Types::of(value), parts.len() as u64 + 1)));
        self.all(parts)
    }
}
