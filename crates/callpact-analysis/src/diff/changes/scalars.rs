//! Changes to bounds, sizes, divisors, patterns and formats.

use callpact::Value;
use callpact::schema::{Bound, Count, Types};

use super::{Effect, LocalChange, facts, phrases};
use crate::canonical::{Merged, normalized};
use crate::diff::ChangeCode;

/// One end of a range, under the name that it has in messages.
struct Limit {
    name: &'static str,
    is_lower: bool,
    bound: Option<Bound>,
}

impl Limit {
    fn words(&self) -> Option<String> {
        let bound = self.bound.as_ref()?;
        let limit = phrases::short(&normalized(&bound.limit.clone().into()));
        Some(if bound.exclusive { format!("{limit} (exclusive)") } else { limit })
    }

    fn facts(&self) -> Value {
        self.bound.as_ref().map(|it| vec![Value::from(it.limit.clone()), it.exclusive.into()]).into()
    }

    fn is_tighter_than(&self, other: &Self) -> bool {
        match (&self.bound, &other.bound) {
            (Some(own), Some(other)) if own.limit == other.limit => own.exclusive,
            (Some(own), Some(other)) => (own.limit > other.limit) == self.is_lower,
            (own, _) => own.is_some(),
        }
    }
}

fn limits(merged: &Merged, family: Types) -> [Limit; 2] {
    let counts = |names, count: Count| {
        let bounds = [Some(count.min).filter(|&min| min > 0), count.max];
        (names, bounds.map(|it| it.map(|limit| Bound { limit: limit.into(), exclusive: false })))
    };
    let (names, [lower, upper]) = match family {
        Types::STRING => counts(["minimum length", "maximum length"], merged.string.length),
        Types::ARRAY => {
            let lengths = merged.arrays.iter().map(|rules| rules.length);
            counts(
                ["minimum number of items", "maximum number of items"],
                lengths.fold(Count::ANY, Count::intersect),
            )
        }
        Types::OBJECT => {
            let sizes = merged.objects.iter().map(|rules| rules.size);
            counts(
                ["minimum number of keys", "maximum number of keys"],
                sizes.fold(Count::ANY, Count::intersect),
            )
        }
        _ => (["minimum", "maximum"], [merged.number.min.clone(), merged.number.max.clone()]),
    };
    [
        Limit { name: names[0], is_lower: true, bound: lower },
        Limit { name: names[1], is_lower: false, bound: upper },
    ]
}

/// Rules that must each hold, by their name in messages.
fn tests(merged: &Merged, family: Types) -> Vec<(&'static str, ChangeCode, Vec<Value>)> {
    let (number, string) = (&merged.number, &merged.string);
    match family {
        Types::STRING => vec![
            (
                "pattern",
                ChangeCode::PatternChanged,
                string.patterns.iter().map(|it| it.source().into()).collect(),
            ),
            ("format", ChangeCode::FormatChanged, string.formats.iter().map(|it| it.name.into()).collect()),
        ],
        Types::NUMBER => {
            vec![(
                "divisor",
                ChangeCode::RuleChanged,
                number.multiple_of.iter().cloned().map(Value::from).collect(),
            )]
        }
        _ => Vec::new(),
    }
}

/// The rules for `family`, each in a few words.
pub(super) fn summary(merged: &Merged, family: Types) -> Vec<String> {
    let limits =
        limits(merged, family).into_iter().filter_map(|it| Some(format!("{} {}", it.name, it.words()?)));
    let tests = tests(merged, family).into_iter().filter(|(.., values)| !values.is_empty());
    limits.chain(tests.map(|(name, _, values)| format!("{name} {}", phrases::values(&values)))).collect()
}

pub(super) fn between([old, new]: [&Merged; 2], family: Types) -> Vec<LocalChange> {
    let mut found = Vec::new();
    for (old, new) in limits(old, family).iter().zip(&limits(new, family)) {
        let (code, effect) = match new.is_tighter_than(old) {
            true => (ChangeCode::BoundNarrowed, Effect::NARROWS),
            false => (ChangeCode::BoundWidened, Effect::WIDENS),
        };
        if let Some(message) = phrases::transition(old.name, old.words(), new.words()) {
            let facts =
                [family.names().map(Value::from).collect(), old.is_lower.into(), old.facts(), new.facts()];
            found.push(LocalChange::new(code, effect, message).about(facts));
        }
    }
    for ((name, code, old), (.., new)) in tests(old, family).into_iter().zip(tests(new, family)) {
        let [gone, added] = [(&old, &new), (&new, &old)].map(|(own, other)| {
            let only_here: Vec<_> =
                own.iter().filter(|value| !other.contains(value)).map(Value::to_string).collect();
            (!only_here.is_empty()).then(|| only_here.join(", "))
        });
        let effect = Effect { loses: added.is_some(), gains: gone.is_some() };
        if let Some(message) = phrases::transition(name, gone, added) {
            found.push(
                LocalChange::new(code, effect, message).about([facts::sorted(&old), facts::sorted(&new)]),
            );
        }
    }
    found
}
