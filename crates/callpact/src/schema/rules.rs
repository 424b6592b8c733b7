//! The rules that a node can have for each JSON type.

use super::{Fill, NodeId, OverBudget, Pattern};
use crate::json::{Map, Number, Text};

/// One end of a range of numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    /// Where it lies.
    pub limit: Number,
    /// Whether the limit itself is outside.
    pub exclusive: bool,
}

/// An inclusive range for a length or a number of things.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// The least.
    pub min: u64,
    /// The most, if there is a limit.
    pub max: Option<u64>,
}

impl Count {
    /// The range that holds every count.
    pub const ANY: Self = Self { min: 0, max: None };

    /// Whether `count` is in the range.
    #[inline]
    pub fn contains(self, count: usize) -> bool {
        self.min <= count as u64 && self.max.is_none_or(|max| count as u64 <= max)
    }

    /// The counts that are in both ranges.
    #[must_use]
    pub fn intersect(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.into_iter().chain(other.max).min() }
    }
}

/// Adds those of `more` that `list` lacks. A repeat does no harm, so that only the start of a long
/// list is searched, which keeps a long intersection linear.
fn add_new<T: Clone>(list: &mut Vec<T>, more: &[T], same: impl Fn(&T, &T) -> bool) {
    const SEARCHED: usize = 64;
    for item in more {
        if !list.iter().take(SEARCHED).any(|known| same(known, item)) {
            list.push(item.clone());
        }
    }
}

/// Rules for numbers.
#[derive(Clone, Debug, Default)]
pub struct NumberRules {
    /// The lower bound.
    pub min: Option<Bound>,
    /// The upper bound.
    pub max: Option<Bound>,
    /// Positive numbers that must each divide the value.
    pub multiple_of: Vec<Number>,
}

impl NumberRules {
    /// Adds the rules of `other`.
    pub fn meet(&mut self, other: &Self) {
        if let Some(bound) = &other.min {
            self.raise_min(bound.clone());
        }
        if let Some(bound) = &other.max {
            self.lower_max(bound.clone());
        }
        add_new(&mut self.multiple_of, &other.multiple_of, PartialEq::eq);
    }

    /// Adds a lower bound; the tighter one wins.
    pub fn raise_min(&mut self, bound: Bound) {
        if self.min.as_ref().is_none_or(|old| (&bound.limit, bound.exclusive) > (&old.limit, old.exclusive)) {
            self.min = Some(bound);
        }
    }

    /// Adds an upper bound; the tighter one wins.
    pub fn lower_max(&mut self, bound: Bound) {
        if self.max.as_ref().is_none_or(|old| (&bound.limit, old.exclusive) < (&old.limit, bound.exclusive)) {
            self.max = Some(bound);
        }
    }

    /// The lower bound, if `number` breaks it.
    pub(crate) fn broken_min(&self, number: &Number) -> Option<&Bound> {
        self.min.as_ref().filter(|min| if min.exclusive { *number <= min.limit } else { *number < min.limit })
    }

    /// The upper bound, if `number` breaks it.
    pub(crate) fn broken_max(&self, number: &Number) -> Option<&Bound> {
        self.max.as_ref().filter(|max| if max.exclusive { *number >= max.limit } else { *number > max.limit })
    }

    /// Whether `number` keeps every rule.
    pub fn allows(&self, number: &Number) -> bool {
        self.broken_min(number).or(self.broken_max(number)).is_none()
            && self.multiple_of.iter().all(|divisor| number.is_multiple_of(divisor))
    }
}

/// A built-in test on strings: a JSON Schema format, or a keyword of the definition language.
#[derive(Debug)]
pub struct Format {
    /// Its own name, which no other has: `email` for the format, `string.email` for the keyword.
    pub name: &'static str,
    /// What follows "must be" in its error, such as "an email address".
    pub expected: &'static str,
    /// The JSON Schema `format` that it exports as. That format must take every string that it takes.
    pub format: Option<&'static str>,
    /// The `pattern` that it exports as. That pattern must take every string that it takes.
    pub pattern: Option<&'static str>,
    /// A string that passes, for generated samples.
    pub example: &'static str,
    /// The test.
    pub test: fn(&str) -> bool,
}

/// Rules for strings.
#[derive(Clone, Debug, Default)]
pub struct StringRules {
    /// The length in code points.
    pub length: Count,
    /// Patterns that must each match.
    pub patterns: Vec<Pattern>,
    /// Tests that must each pass.
    pub formats: Vec<&'static Format>,
}

impl StringRules {
    /// Adds the rules of `other`.
    pub fn meet(&mut self, other: &Self) {
        self.length = self.length.intersect(other.length);
        add_new(&mut self.patterns, &other.patterns, |a, b| a.source() == b.source());
        add_new(&mut self.formats, &other.formats, |a, b| a.name == b.name);
    }

    /// Whether the length of `text` is allowed.
    #[inline]
    pub(crate) fn allows_length(&self, text: &str) -> bool {
        // A code point takes one to four bytes, which often settles the length without counting.
        self.length.contains(text.len()) && self.length.contains(text.len().div_ceil(4))
            || self.length.contains(text.chars().count())
    }

    /// Whether `text` keeps every rule.
    pub fn allows(&self, text: &str) -> Result<bool, OverBudget> {
        if !self.allows_length(text) {
            return Ok(false);
        }
        let mut matches = true;
        for pattern in &self.patterns {
            matches &= pattern.is_match(text)?;
        }
        Ok(matches && self.formats.iter().all(|format| (format.test)(text)))
    }
}

/// One position at the start of a tuple.
#[derive(Clone, Debug)]
pub struct Element {
    /// What the item must satisfy.
    pub node: NodeId,
    /// What is appended when the array ends just before this position.
    pub default: Option<Fill>,
}

impl From<NodeId> for Element {
    fn from(node: NodeId) -> Self {
        Self { node, default: None }
    }
}

/// JSON Schema's `contains`.
#[derive(Clone, Debug)]
pub struct Contains {
    /// What counts as a match.
    pub node: NodeId,
    /// How many items must match.
    pub count: Count,
}

/// Rules for arrays.
#[derive(Clone, Debug, Default)]
pub struct ArrayRules {
    /// The first items. Only `length` says how many of them must be there.
    pub prefix: Vec<Element>,
    /// The items between `prefix` and `suffix`; `None` says nothing about them.
    pub rest: Option<NodeId>,
    /// The last items, matched from the end.
    pub suffix: Vec<NodeId>,
    /// The number of items.
    pub length: Count,
    /// Whether no two items may be equal.
    pub unique: bool,
    /// Items that must occur.
    pub contains: Option<Contains>,
    /// JSON Schema's `unevaluatedItems`.
    pub unevaluated: Option<NodeId>,
}

impl ArrayRules {
    /// The node for item `index` of an array of `length` items.
    #[inline]
    pub fn item(&self, index: usize, length: usize) -> Option<NodeId> {
        let from_end = || (index + self.suffix.len()).checked_sub(length).and_then(|at| self.suffix.get(at));
        self.prefix.get(index).map(|element| element.node).or_else(|| from_end().copied()).or(self.rest)
    }
}

/// A declared key of an object.
#[derive(Clone, Debug)]
pub struct Property {
    /// What its value must satisfy.
    pub node: NodeId,
    /// Whether it must be present. A key with a default is not required.
    pub required: bool,
    /// A definition's default, filled in when the key is absent.
    pub default: Option<Fill>,
}

impl Property {
    /// A key that must be present.
    pub const fn required(node: NodeId) -> Self {
        Self { node, required: true, default: None }
    }

    /// A key that may be absent.
    pub const fn optional(node: NodeId) -> Self {
        Self { node, required: false, default: None }
    }
}

/// An index signature, or an entry of `patternProperties`. It applies to declared keys too.
#[derive(Clone, Debug)]
pub struct KeyRule {
    /// The keys that it applies to, and so declares.
    pub key: NodeId,
    /// What their values must satisfy.
    pub value: NodeId,
}

/// What an object does with a key that neither a property nor a key rule declares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Undeclared {
    /// The author did not say: `validate` keeps it, and `parse` follows its own rules.
    #[default]
    Unstated,
    /// Kept on purpose: `additionalProperties: true`, or `"+": "ignore"`.
    Keep,
    /// Left out of the output: `"+": "delete"`.
    Strip,
    /// `additionalProperties: false`: an error in `validate`, which `parse` may repair.
    Closed,
    /// `"+": "reject"`: an error in both.
    Reject,
    /// Its value must satisfy this node: `additionalProperties` with a schema.
    Match(NodeId),
}

/// Rules for objects.
#[derive(Clone, Debug, Default)]
pub struct ObjectRules {
    /// The declared keys, in the author's order.
    pub properties: Map<Property>,
    /// Required keys that are not among `properties`.
    pub also_required: Vec<Text>,
    /// Rules for the values of keys that match.
    pub key_rules: Vec<KeyRule>,
    /// The policy for all other keys.
    pub undeclared: Undeclared,
    /// What every key must satisfy.
    pub names: Option<NodeId>,
    /// The number of keys.
    pub size: Count,
    /// Keys that are required when another is present.
    pub dependent_required: Vec<(Text, Vec<Text>)>,
    /// Nodes that the whole object must satisfy when a key is present.
    pub dependent_schemas: Vec<(Text, NodeId)>,
    /// JSON Schema's `unevaluatedProperties`.
    pub unevaluated: Option<NodeId>,
}

impl ObjectRules {
    /// Whether any of these rules asks for `key` by its name.
    #[doc(hidden)]
    pub fn names_key(&self, key: &str) -> bool {
        let dependent = self.dependent_required.iter().flat_map(|(cause, keys)| keys.iter().chain([cause]));
        let causes = self.dependent_schemas.iter().map(|(cause, _)| cause);
        self.properties.contains_key(key)
            || self.also_required.iter().chain(dependent).chain(causes).any(|it| it == key)
    }

    /// The nodes that the value of `key` must satisfy. `matches` says whether `key` satisfies a node.
    pub fn nodes_for(&self, key: &str, matches: impl FnMut(NodeId) -> bool) -> Vec<NodeId> {
        let mut nodes = self.declared_nodes(key, matches);
        if nodes.is_empty() {
            nodes.extend(self.undeclared_node());
        }
        nodes
    }

    /// The nodes that a property and key rules give `key`. There are none for an undeclared key.
    pub fn declared_nodes(&self, key: &str, mut matches: impl FnMut(NodeId) -> bool) -> Vec<NodeId> {
        let matched = self.key_rules.iter().filter(|rule| matches(rule.key)).map(|rule| rule.value);
        self.properties.get(key).map(|property| property.node).into_iter().chain(matched).collect()
    }

    /// What the value of an undeclared key must satisfy in a valid input, if anything.
    pub fn undeclared_node(&self) -> Option<NodeId> {
        match self.undeclared {
            Undeclared::Unstated | Undeclared::Keep | Undeclared::Strip => None,
            Undeclared::Closed | Undeclared::Reject => Some(NodeId::NEVER),
            Undeclared::Match(node) => Some(node),
        }
    }

    /// Every key that must be present.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        let declared = self.properties.iter().filter(|(_, property)| property.required).map(|(key, _)| key);
        declared.chain(self.also_required.iter().map(Text::as_str))
    }
}
