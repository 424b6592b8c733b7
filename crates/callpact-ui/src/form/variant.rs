//! The kinds of value that a place in a schema takes, each of which has one kind of control.

use std::collections::HashSet;

use callpact::Value;
use callpact::json::{Object, Text};
use callpact::schema::view::{SchemaView, Shape};
use callpact::schema::{Count, Node, Types};

use crate::words::plain_value;

/// Unions inside unions multiply. A value in a branch past these is edited as JSON.
const MOST_VARIANTS: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum VariantKind {
    Text,
    Number,
    /// One of these values.
    Choice(Vec<Value>),
    Null,
    List,
    Group,
}

/// One kind of value that a place takes.
#[derive(Clone)]
pub(super) struct Variant<'v> {
    pub(super) kind: VariantKind,
    pub(super) shape: &'v Shape,
}

/// Every branch of the unions of `shape`, and every type of each. All listed values make one choice.
pub(super) fn variants<'v>(view: &'v SchemaView, shape: &'v Shape) -> Vec<Variant<'v>> {
    let (mut variants, mut listed, mut open) = (Vec::<Variant>::new(), Vec::new(), vec![shape]);
    for _ in 0..MOST_VARIANTS {
        let Some(branch) = open.pop() else { break };
        if let Some(union) = view.open_union(branch) {
            open.extend(union.iter().rev().map(|&chosen| view.with_branches(branch, &[chosen])));
        } else if let Some(values) = nodes(view, branch).find_map(|node| node.values.as_deref()) {
            listed.extend(values.iter().filter(|value| view.allows(branch, value)).cloned());
        } else {
            let kinds = [
                (Types::STRING, VariantKind::Text),
                (Types::NUMBER, VariantKind::Number),
                (Types::ARRAY, VariantKind::List),
                (Types::OBJECT, VariantKind::Group),
            ];
            let kinds = kinds.into_iter().filter(|(types, _)| branch.kinds.overlaps(*types));
            variants.extend(kinds.map(|(_, kind)| Variant { kind, shape: branch }));
            let literals = [true.into(), false.into(), Value::Null];
            listed.extend(literals.into_iter().filter(|value| branch.kinds.overlaps(Types::of(value))));
        }
    }
    let mut seen = HashSet::new();
    listed.retain(|value| seen.insert(value.clone()));
    let has_own_null = listed.contains(&Value::Null) && !variants.is_empty();
    listed.retain(|value| !(has_own_null && value.is_null()));
    if !listed.is_empty() {
        variants.push(Variant { kind: VariantKind::Choice(listed), shape });
    }
    variants.extend(has_own_null.then_some(Variant { kind: VariantKind::Null, shape }));
    variants
}

pub(super) fn nodes<'v>(view: &'v SchemaView, shape: &'v Shape) -> impl Iterator<Item = &'v Node> {
    shape.parts.iter().map(|&part| &view.graph()[part])
}

impl<'v> Variant<'v> {
    /// Whether `value` is of this kind, though it may break a rule.
    pub(super) fn has_type_of(&self, value: &Value) -> bool {
        match (&self.kind, value) {
            (VariantKind::Choice(values), _) => values.contains(value),
            (VariantKind::Text, Value::String(_))
            | (VariantKind::Number, Value::Number(_))
            | (VariantKind::Null, Value::Null)
            | (VariantKind::List, Value::Array(_))
            | (VariantKind::Group, Value::Object(_)) => true,
            _ => false,
        }
    }

    /// Whether its control can hold `value`, if only as a wrong one.
    pub(super) fn can_show(&self, value: &Value) -> bool {
        self.has_type_of(value)
            || match self.kind {
                VariantKind::Choice(_) => !Types::CONTAINER.overlaps(Types::of(value)),
                VariantKind::Number => value.as_str().is_some_and(|text| !text.contains('\n')),
                _ => false,
            }
    }

    /// How likely it is that `value` was meant as this variant. The greatest is shown.
    pub(super) fn likeness(&self, view: &'v SchemaView, value: &Value) -> (bool, usize, bool, usize) {
        let tags = self.tags(view).filter(|(key, tag)| value.get(key) == Some(tag)).count();
        let keys = self.shape.keys.keys().filter(|key| value.get(key).is_some()).count();
        (self.has_type_of(value), tags, view.allows(self.shape, value), keys)
    }

    /// The keys of a group that can have only one value, which tell it from the other groups.
    fn tags(&self, view: &'v SchemaView) -> impl Iterator<Item = (&'v str, Value)> {
        let shape = self.shape;
        let keys = shape.keys.keys().filter(|_| self.kind == VariantKind::Group);
        keys.filter_map(move |key| {
            match &nodes(view, view.member_named(shape, key)).find_map(|node| node.values.as_deref())?[..] {
                [only] => Some((key, only.clone())),
                _ => None,
            }
        })
    }

    /// A value of this kind that keeps as much of `old` as it can. What the reviewer has yet to give is the empty text.
    pub(super) fn convert(&self, view: &'v SchemaView, old: Option<Value>) -> Value {
        let scalar = old.as_ref().filter(|it| !it.is_null() && !Types::CONTAINER.overlaps(Types::of(it)));
        let text =
            scalar.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).unwrap_or_default();
        match (&self.kind, old) {
            (VariantKind::Text, _) => text.into(),
            (VariantKind::Number, _) => text.trim().parse().map_or_else(|_| "".into(), Value::Number),
            (VariantKind::Choice(values), old) => match &values[..] {
                [only] => only.clone(),
                _ => old.filter(|it| values.contains(it)).unwrap_or_else(|| "".into()),
            },
            (VariantKind::Null, _) => Value::Null,
            (VariantKind::List, Some(Value::Array(items))) => items.into(),
            (VariantKind::List, old) => {
                old.filter(|it| !it.is_null() && it.as_str() != Some("")).into_iter().collect()
            }
            (VariantKind::Group, old) => {
                let mut members =
                    if let Some(Value::Object(members)) = old { members } else { Object::new() };
                for (key, tag) in self.tags(view) {
                    if members.contains_key(key) || self.shape.keys.get(key).is_some_and(|it| it.required) {
                        members.insert(key, tag);
                    }
                }
                Value::Object(members)
            }
        }
    }

    /// What a menu of variants calls it.
    pub(super) fn name(&self, view: &'v SchemaView) -> String {
        match &self.kind {
            VariantKind::Text => "Text".into(),
            VariantKind::Number => "Number".into(),
            VariantKind::Choice(values) if values.len() <= 3 => {
                values.iter().map(plain_value).collect::<Vec<_>>().join(" or ")
            }
            VariantKind::Choice(_) => "One of a list".into(),
            VariantKind::Null => plain_value(&Value::Null),
            VariantKind::List => "List".into(),
            VariantKind::Group => {
                let title = || -> Option<Text> {
                    let mut notes = nodes(view, self.shape).filter_map(|node| node.notes.as_deref());
                    notes.find_map(|notes| notes.name.clone())
                };
                let keys: Vec<_> = self.shape.keys.keys().take(3).collect();
                match (self.tags(view).next(), title()) {
                    (Some((_, tag)), _) => plain_value(&tag),
                    (None, _) if !keys.is_empty() => format!("Fields: {}", keys.join(", ")),
                    (None, name) => name.map_or_else(|| "Fields".into(), String::from),
                }
            }
        }
    }

    /// Its rules in words, as far as they help someone who types.
    pub(super) fn hint(&self, view: &'v SchemaView) -> String {
        let mut rules = Vec::new();
        let count = |count: Count, unit: &str| match (count.min, count.max) {
            (0, None) => None,
            (1, None) => Some("cannot be empty".into()),
            (min, None) => Some(format!("at least {min} {unit}")),
            (0, Some(max)) => Some(format!("at most {max} {unit}")),
            (min, Some(max)) if min == max => Some(format!("{max} {unit}")),
            (min, Some(max)) => Some(format!("{min} to {max} {unit}")),
        };
        if self.kind == VariantKind::Number {
            rules.push(
                if self.shape.kinds.overlaps(Types::FRACTION) { "a number" } else { "a whole number" }.into(),
            );
        }
        for node in nodes(view, self.shape) {
            match (&self.kind, &node.number, &node.string, &node.array) {
                (VariantKind::Number, Some(number), ..) => {
                    for (bound, words) in
                        [(&number.min, ["at least", "above"]), (&number.max, ["at most", "below"])]
                    {
                        rules.extend(
                            bound
                                .iter()
                                .map(|it| format!("{} {}", words[usize::from(it.exclusive)], it.limit)),
                        );
                    }
                }
                (VariantKind::Text, _, Some(string), _) => {
                    for format in string.formats.iter() {
                        let (expected, example) = (format.expected.to_string(), format.example.to_string());
                        let has_example = expected.contains(&example);
                        rules.push(if has_example {
                            expected
                        } else {
                            format!("{expected}, such as {example}")
                        });
                    }
                    rules.extend(count(string.length, "characters"));
                }
                (VariantKind::List, .., Some(array)) => rules.extend(count(array.length, "items")),
                _ => {}
            }
        }
        crate::words::capitalized(&rules.join(", "))
    }
}
