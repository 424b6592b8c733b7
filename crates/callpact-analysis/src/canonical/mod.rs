//! One form for all the ways of writing a schema, and fingerprints of it.
//!
//! The form ignores the order of keys, of `required` and of enum values; the spelling of numbers;
//! whether a part is inline or behind a reference, and under which name; how often a recursion is
//! unrolled; type lists against `anyOf`; `const` against `enum`; and `allOf` against one object.
//! Schemas with different forms may still accept the same values: ask
//! [`inclusion`](crate::diff::inclusion) for that.

mod listed;
mod merged;
mod table;

use callpact::json::Object;
use callpact::schema::Types;
use callpact::{Schema, Value};
use sha2::{Digest, Sha256};

pub(crate) use listed::{canonical_schema, mcp_members};
pub(crate) use merged::{Merged, notes_in_words};
use table::{Entry, Field, TableBuilder};

use crate::solve::digits_and_exponent;

/// The types that have rules of their own.
pub(crate) const FAMILIES: [Types; 4] = [Types::STRING, Types::NUMBER, Types::ARRAY, Types::OBJECT];
/// Numbers with more zeros than this are written with an exponent.
const ZEROS: i64 = 21;

/// Hashes of a schema's canonical form, as 32 hexadecimal digits. They are the same in every release.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    /// Covers which values are accepted and what becomes of them: types, rules, enum values,
    /// defaults, aliases and conversions. Of a callback it covers only the place.
    pub shape: String,
    /// Covers that and what a model is told: descriptions, titles, examples and other remarks.
    pub described: String,
}

impl Fingerprint {
    /// The fingerprints of `schema`.
    pub fn of(schema: &Schema) -> Self {
        let [shape, described] = [Detail::Shape, Detail::Words].map(|detail| digest(&table(schema, detail)));
        Self { shape, described }
    }

    /// A hash of what [`shape`](Self::shape) covers, in time that grows about linearly.
    ///
    /// The canonical form takes one round for each level of a schema. So one that is both large and deep is hashed
    /// as it is written, which tells no fewer schemas apart.
    pub(crate) fn shape_of(schema: &Schema) -> String {
        let most_rounds = |entries: usize| (100_000 / entries).max(32);
        digest(&table_within(schema, Detail::Shape, most_rounds))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    Shape,
    Words,
}

/// What [`Fingerprint::shape`] is a hash of: the root's place, and a list of entries that refer to
/// each other by place.
pub fn form(schema: &Schema) -> Value {
    table(schema, Detail::Shape)
}

/// Whether two schemas differ at most in key order and remarks. Unlike [`form`], it takes linear time.
pub(crate) fn are_written_alike(one: &Schema, other: &Schema) -> bool {
    let [one, other] = [one, other].map(|schema| {
        let mut builder = TableBuilder::new(schema.graph(), Detail::Shape);
        builder.node(schema.graph().root());
        builder.entries
    });
    one == other
}

/// The first half of the SHA-256 of the value's compact text.
pub(crate) fn digest(value: &Value) -> String {
    Sha256::digest(value.to_string()).iter().take(16).map(|byte| format!("{byte:02x}")).collect()
}

/// The schema's entries in an order that does not depend on how it was written.
///
/// Entries refer to each other, perhaps in cycles, so they cannot simply be sorted by their text.
/// They are ranked by their text without references, and the ranks are refined by those of the
/// entries referred to until nothing changes, as when an automaton is minimised. Entries that end
/// with the same rank say the same, and become one row.
fn table(schema: &Schema, detail: Detail) -> Value {
    table_within(schema, detail, |_| usize::MAX)
}

/// The same, unless that takes more than the `most_rounds` for so many entries. Each entry then keeps its place.
fn table_within(schema: &Schema, detail: Detail, most_rounds: fn(usize) -> usize) -> Value {
    let mut builder = TableBuilder::new(schema.graph(), detail);
    let root = builder.node(schema.graph().root());
    let mut entries = builder.entries;
    for entry in &mut entries {
        entry.sort_by(|a, b| a.0.cmp(&b.0));
    }

    let (mut ranks, mut count) =
        ranked(entries.iter().map(|entry| written(entry, |_| Vec::new()).to_string()));
    for round in 0.. {
        if round == most_rounds(entries.len()) {
            (ranks, count) = ((0..entries.len()).collect(), entries.len());
            break;
        }
        let inner =
            |entry: &Entry| entry.iter().map(|(_, field)| ranks_in(field, &ranks)).collect::<Vec<_>>();
        let (finer, finer_count) =
            ranked(entries.iter().zip(&ranks).map(|(entry, &rank)| (rank, inner(entry))));
        if finer_count == count {
            break;
        }
        (ranks, count) = (finer, finer_count);
    }
    let mut rows = vec![Value::Null; count];
    for (entry, &rank) in entries.iter().zip(&ranks) {
        rows[rank] = written(entry, |field| ranks_in(field, &ranks));
    }
    callpact::object! { "root" => ranks[root], "entries" => rows }
}

/// The place of each key among the different keys in order, and their number.
fn ranked<K: Ord>(keys: impl Iterator<Item = K>) -> (Vec<usize>, usize) {
    let keys: Vec<K> = keys.collect();
    let mut sorted: Vec<&K> = keys.iter().collect();
    sorted.sort_unstable();
    sorted.dedup();
    (keys.iter().map(|key| sorted.partition_point(|other| *other < key)).collect(), sorted.len())
}

fn ranks_in(field: &Field, ranks: &[usize]) -> Vec<usize> {
    let (Field::List(entries) | Field::Set(entries) | Field::Bag(entries)) = field else { return Vec::new() };
    let mut inner: Vec<_> = entries.iter().map(|&entry| ranks[entry]).collect();
    if !matches!(field, Field::List(_)) {
        inner.sort_unstable();
    }
    if matches!(field, Field::Set(_)) {
        inner.dedup();
    }
    inner
}

fn written(entry: &Entry, inner: impl Fn(&Field) -> Vec<usize>) -> Value {
    let value =
        |field: &Field| if let Field::Value(value) = field { value.clone() } else { inner(field).into() };
    Value::Object(entry.iter().map(|(name, field)| (name.as_str(), value(field))).collect())
}

/// The same value with its keys sorted and each number in one spelling.
pub(crate) fn normalized(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(normalized).collect(),
        Value::Object(members) => {
            let mut members: Object = members.iter().map(|(key, member)| (key, normalized(member))).collect();
            members.sort_keys();
            Value::Object(members)
        }
        Value::Number(number) => {
            let (signed, exponent) = digits_and_exponent(number);
            let digits = signed.trim_start_matches('-');
            let (sign, point) = (&signed[..signed.len() - digits.len()], digits.len() as i64 + exponent);
            let text = match (exponent, point) {
                (0..=ZEROS, _) => format!("{signed}{}", "0".repeat(exponent as usize)),
                (..0, 1..) => format!("{sign}{}.{}", &digits[..point as usize], &digits[point as usize..]),
                (..0, _) if -point <= ZEROS => format!("{sign}0.{}{digits}", "0".repeat(-point as usize)),
                _ => format!("{signed}e{exponent}"),
            };
            text.parse().map_or_else(|_| value.clone(), Value::Number)
        }
        _ => value.clone(),
    }
}
