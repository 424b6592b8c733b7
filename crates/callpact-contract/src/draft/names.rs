//! What names and descriptions say about whether two places hold the same thing.

use std::collections::BTreeSet;

use callpact::json::Text;
use callpact::schema::spelling::{fold, is_same_noun, words};

/// A word shorter than this, such as `m` beside `ms`, is no evidence of a plural.
const SHORTEST_NOUN: usize = 3;

/// Names of objects that stand for no thing of their own, so that any key means the same inside them.
const PLAIN_GROUPS: &[&str] = &["args", "arguments", "options", "opts", "parameters", "params", "settings"];
/// Names of objects, each with the keys that say by themselves that they belong in it. All are folded.
const KNOWN_GROUPS: &[(&[&str], &[&str])] = &[
    (&["address", "location"], &["city", "country", "postalcode", "postcode", "street", "zip", "zipcode"]),
    (&["coordinates", "location"], &["lat", "latitude", "lng", "lon", "longitude"]),
    (&["pagination", "paging"], &["cursor", "limit", "offset", "page", "pagesize", "pagetoken", "perpage"]),
];
/// Names for the main part of an object, which say nothing new about it.
const MAIN_PARTS: &[&str] =
    &["amount", "content", "data", "items", "list", "name", "results", "text", "value", "values"];
/// The spellings of each unit.
const UNITS: &[&[&str]] = &[
    &["ns", "nanos", "nanosecond", "nanoseconds"],
    &["micros", "microsecond", "microseconds"],
    &["ms", "millis", "millisecond", "milliseconds"],
    &["s", "sec", "secs", "second", "seconds"],
    &["mins", "minute", "minutes"],
    &["hour", "hours"],
    &["day", "days"],
    &["cent", "cents"],
    &["usd", "dollar", "dollars"],
    &["eur", "euro", "euros"],
    &["byte", "bytes"],
    &["kb", "kib", "kilobytes"],
    &["mb", "mib", "megabytes"],
    &["gb", "gib", "gigabytes"],
    &["meters", "metres"],
    &["km", "kilometers", "kilometres"],
    &["miles"],
    &["celsius"],
    &["fahrenheit"],
    &["percent", "percentage"],
    &["fraction", "ratio"],
];
/// Words which say that one string holds several values.
const PACKED: &[&str] = &["comma", "commas", "csv", "delimited", "json", "list", "separated"];

fn is_same_word(first: &str, second: &str) -> bool {
    first == second || (first.len().min(second.len()) >= SHORTEST_NOUN && is_same_noun(first, second))
}

/// Whether the words are the same, but for singular and plural.
pub(super) fn are_same_words(first: &[Text], second: &[Text]) -> bool {
    !first.is_empty()
        && first.len() == second.len()
        && first.iter().zip(second).all(|(one, other)| is_same_word(one, other))
}

pub(super) fn share_a_word(first: &[Text], second: &[Text]) -> bool {
    first.iter().any(|one| second.iter().any(|other| is_same_word(one, other)))
}

/// Whether both names are one word, and one starts the other, as with `q` and `query`.
pub(super) fn is_abbreviation(first: &[Text], second: &[Text]) -> bool {
    let ([one], [other]) = (first, second) else { return false };
    one != other && (one.starts_with(other.as_str()) || other.starts_with(one.as_str()))
}

pub(super) fn is_main_part(name: &str) -> bool {
    matches!(&words(name)[..], [only] if MAIN_PARTS.contains(&only.as_str()))
}

/// Whether the key `folded_key` is known to mean the same inside the object called `object` as beside it.
pub(super) fn only_groups(object: &str, folded_key: &str) -> bool {
    let object = fold(object);
    let has_both = |(objects, keys): &(&[&str], &[&str])| {
        objects.contains(&object.as_str()) && keys.contains(&folded_key)
    };
    PLAIN_GROUPS.contains(&object.as_str()) || KNOWN_GROUPS.iter().any(has_both)
}

/// Whether `many` is the plural of the name `one`.
pub(super) fn is_plural_of(many: &str, one: &str) -> bool {
    fold(many).len() > fold(one).len() && are_same_words(&words(many), &words(one))
}

fn unit_of(word: &str) -> Option<usize> {
    UNITS.iter().position(|spellings| spellings.contains(&word))
}

/// Whether both texts name units, and not the same ones.
pub(super) fn units_differ(first: &[Text], second: &[Text]) -> bool {
    let [first, second] =
        [first, second].map(|words| words.iter().filter_map(|it| unit_of(it)).collect::<BTreeSet<_>>());
    !first.is_empty() && !second.is_empty() && first != second
}

/// A description, or the lack of one.
#[derive(Clone, Default)]
pub(super) struct Description {
    text: Text,
    words: Vec<Text>,
}

impl Description {
    pub(super) fn of(text: Option<Text>) -> Self {
        let text = text.unwrap_or_default();
        // The end of "the user's" is not the unit of time.
        Self { words: words(&text.replace("'s", "").replace("(s)", "")), text }
    }

    /// Whether both are there, and say the same.
    pub(super) fn confirms(&self, other: &Self) -> bool {
        (!self.text.is_empty() && self.text == other.text) || are_same_words(&self.words, &other.words)
    }

    /// Whether nothing suggests that the meaning has changed.
    pub(super) fn allows(&self, other: &Self) -> bool {
        self.text.is_empty() || other.text.is_empty() || self.confirms(other)
    }

    pub(super) fn has_other_units(&self, other: &Self) -> bool {
        units_differ(&self.words, &other.words)
    }

    pub(super) fn is_of_several_values(&self) -> bool {
        self.words.iter().any(|word| PACKED.contains(&word.as_str()))
    }
}
