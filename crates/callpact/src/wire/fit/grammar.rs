//! What the grammar engines of local servers can be trusted with.
//!
//! A grammar decides what the model can write at all. So a keyword is sent only where llama.cpp,
//! xgrammar and llguidance enforce it without blocking a valid value.

use super::Fitting;
use crate::json::{Map, Object, Text, Value};
use crate::schema::{NumberRules, Property, Types};
use crate::wire::table::{SHORT_NAME, Table};

/// The largest count of items that is sent. llama.cpp makes rules for each, and gives up at 2,000 rules.
const MOST_ITEMS: u64 = 500;
/// The longest length that is sent, for the same reason.
const MOST_CHARACTERS: u64 = 1999;
/// Bounds stay below this, since llama.cpp writes integers of at most 16 digits.
const LARGEST_BOUND: i64 = 1_000_000_000_000_000;
/// llama.cpp blocks some valid integers when a range is open away from zero and its bound has two digits or more.
const LARGEST_LONE_BOUND: i64 = 9;

/// Whether a grammar keeps `keyword` exactly, given the type and the other `constraints` of its schema.
pub(super) fn enforces(table: &Table, keyword: &str, constraints: &Object, types: Types) -> bool {
    let is_sent = |keyword| constraints.get(keyword).is_some_and(|it| table.spell(keyword, it).is_some());
    let count_is_safe = |least: &str, most: &str, limit: u64| {
        let count = |keyword| constraints.get(keyword).and_then(Value::as_integer::<u64>);
        let is_ordered = count(least).zip(count(most)).is_none_or(|(least, most)| least <= most);
        is_ordered && count(keyword).is_some_and(|count| count <= limit)
    };
    match keyword {
        "minimum" | "exclusiveMinimum" | "maximum" | "exclusiveMaximum" => {
            types == Types::INTEGER && range_is_safe(constraints) == Some(true)
        }
        "minItems" | "maxItems" => count_is_safe("minItems", "maxItems", MOST_ITEMS),
        // A string gets one rule: its pattern, or else its format, or else its length.
        "pattern" => true,
        "format" => !is_sent("pattern"),
        "minLength" | "maxLength" => {
            !is_sent("pattern")
                && !is_sent("format")
                && count_is_safe("minLength", "maxLength", MOST_CHARACTERS)
        }
        _ => false,
    }
}

/// `None` if a bound is not a small integer.
fn range_is_safe(constraints: &Object) -> Option<bool> {
    let mut ends = [None, None];
    let bounds =
        [("minimum", 0, 0), ("exclusiveMinimum", 0, 1), ("maximum", 1, 0), ("exclusiveMaximum", 1, -1)];
    for (keyword, end, step) in bounds {
        if let Some(limit) = constraints.get(keyword) {
            let limit = limit.as_integer::<i64>().filter(|it| (-LARGEST_BOUND..LARGEST_BOUND).contains(it));
            ends[end] = Some(limit? + step);
        }
    }
    Some(match ends {
        [Some(least), Some(most)] => least <= most,
        [Some(least), None] => least <= LARGEST_LONE_BOUND,
        [None, Some(most)] => most >= -LARGEST_LONE_BOUND,
        [None, None] => true,
    })
}

/// Whether a bound shows that integers of more than 16 digits are meant to be valid.
pub(super) fn allows_long_integers(rules: &NumberRules) -> bool {
    rules.min.iter().chain(&rules.max).any(|bound| bound.limit.to_f64().abs() >= 1e16)
}

/// Whether an object that declares `properties` can be left open to every other key.
pub(super) fn can_be_open(table: &Table, properties: &Map<Property>) -> bool {
    // A key that has to be renamed could meet an undeclared one.
    properties.is_empty() || !table.blocks_some_other_keys && properties.keys().all(can_be_declared)
}

/// llama.cpp reads `$ref` as a reference wherever it stands, and `*` as every other key.
fn can_be_declared(key: &str) -> bool {
    !matches!(key, "" | "*" | "$ref") && !key.contains(|c: char| c.is_control() || c == '"' || c == '\\')
}

impl Fitting<'_> {
    /// Renames the keys of a closed object that a grammar cannot declare. Returns the own name of each new key.
    pub(super) fn rename_for_grammar(&mut self, properties: &mut Map<Property>) -> Map<Text> {
        let mut renamed = Map::new();
        if properties.keys().all(can_be_declared) {
            return renamed;
        }
        for (key, property) in std::mem::take(properties) {
            if can_be_declared(&key) {
                properties.push_absent(key, property);
                continue;
            }
            // The number keeps two keys apart that have the same nearest name.
            let name = self.made_up_key(&format!("key{}-{}", renamed.len() + 1, SHORT_NAME.nearest(&key)));
            properties.push_absent(name.clone(), property);
            renamed.push_absent(name, key);
        }
        renamed
    }
}
