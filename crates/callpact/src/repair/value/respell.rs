//! Whether a string may be read as the listed one that differs from it only in case and separators.
//!
//! Case says nothing in a word, and a great deal in a symbol: `1M` is a month and `1m` a minute. So the
//! two strings are compared one run of letters at a time, and each run that differs must read as a word.

use crate::schema::spelling::is_separator;

/// From this many letters up, a run is a word and not a symbol.
const SHORTEST_WORD: usize = 5;

/// Symbols of units in lower case, without their prefixes.
const UNITS: &[&str] = &[
    "a", "ah", "b", "bit", "bps", "cal", "ev", "f", "g", "gy", "h", "hz", "ib", "j", "l", "m", "mol", "n",
    "ohm", "pa", "s", "sv", "t", "v", "va", "w", "wh", "ω",
];

/// Whether `sent` can only mean `declared`, which has the same folded form and is one of `listed`.
pub(super) fn is_same_choice<'l>(
    sent: &str,
    declared: &str,
    listed: impl Iterator<Item = &'l str> + Clone,
) -> bool {
    let (sent, declared) = (characters(sent), characters(declared));
    // A `-` before a digit may be a sign: `UTC5` is not `UTC-5`.
    if sent
        .iter()
        .zip(&declared)
        .any(|(sent, it)| it.0.is_ascii_digit() && it.1 == Some('-') && sent.1 != it.1)
    {
        return false;
    }
    let mut start = 0;
    for run in declared
        .chunk_by(|left, right| left.0.is_alphabetic() && right.0.is_alphabetic() && right.1.is_none())
    {
        let letters = Letters {
            sent: sent.iter().skip(start).take(run.len()).map(|it| it.0).collect(),
            declared: run.iter().map(|it| it.0).collect(),
            before: if start == 0 { run[0].1 } else { Some(declared[start - 1].0) },
            is_alone: declared.len() == run.len(),
        };
        if letters.sent != letters.declared && !letters.is_word(listed.clone()) {
            return false;
        }
        start += run.len();
    }
    true
}

/// Each character that is no separator, with the separator before it.
fn characters(text: &str) -> Vec<(char, Option<char>)> {
    let before = [None].into_iter().chain(text.chars().map(|it| Some(it).filter(|&it| is_separator(it))));
    text.chars().zip(before).filter(|(it, _)| !is_separator(*it)).collect()
}

/// One run of letters in both spellings.
struct Letters {
    sent: String,
    declared: String,
    /// The character before the run. A separator counts only at the start of the string.
    before: Option<char>,
    /// Whether the run is the whole string.
    is_alone: bool,
}

impl Letters {
    fn is_word<'l>(&self, mut listed: impl Iterator<Item = &'l str> + Clone) -> bool {
        let length = self.declared.chars().count();
        if length >= SHORTEST_WORD {
            return true;
        }
        let is_unit = is_unit(&self.declared);
        let follows_mark = match self.before {
            // A flag such as `-d`, or a code in a format such as `%m`.
            Some('-' | '+' | '%' | '\\') => length <= 3,
            // An amount such as `1m`.
            Some(digit) if digit.is_ascii_digit() => length <= 2 || is_unit,
            _ => false,
        };
        if follows_mark {
            return false;
        }
        if length == 1 && self.is_alone {
            // Among options or grades the case is a slip. But `m` and `M` are minutes and months, `b` and `B`
            // may be bits and bytes, and a list that has letters of both cases tells them apart.
            let is_capital = |text: &str| text.starts_with(char::is_uppercase);
            let shows_that_case_counts = |other: &str| match other.chars().count() {
                1 => is_capital(other) != is_capital(&self.declared),
                _ => self.changes_size() && self::is_unit(other),
            };
            return !self.sent.eq_ignore_ascii_case("m") && !listed.any(shows_that_case_counts);
        }
        // Nobody writes `mW` by accident.
        if has_odd_case(&self.sent) && (length <= 3 || is_unit) {
            return false;
        }
        // `GB` is a unit beside `MB`, and a country beside `US`.
        let is_among_units =
            || 2 * listed.clone().filter(|it| self::is_unit(it)).count() > listed.clone().count();
        !(self.changes_size() && (has_odd_case(&self.declared) || (is_unit && is_among_units())))
    }

    /// Whether, in a unit, the difference is one between milli and mega, pico and peta, or bits and bytes.
    fn changes_size(&self) -> bool {
        self.sent.chars().zip(self.declared.chars()).enumerate().any(|(position, (sent, declared))| {
            let sizes = if position == 0 { "mpb" } else { "bm" };
            sent != declared && sizes.contains(sent.to_ascii_lowercase())
        })
    }
}

/// Whether the letters are neither all small, nor all capital, nor a capital followed by small ones.
fn has_odd_case(letters: &str) -> bool {
    letters.contains(char::is_lowercase) && letters.chars().skip(1).any(char::is_uppercase)
}

/// Whether `text` starts with a unit's symbol, as `MB` and `mb/s` do.
fn is_unit(text: &str) -> bool {
    let symbol = text.split('/').next().unwrap_or(text).to_lowercase();
    let bare = symbol.strip_prefix(['k', 'm', 'g', 't', 'p', 'n', 'c', 'µ', 'μ']);
    UNITS.contains(&symbol.as_str()) || bare.is_some_and(|bare| UNITS.contains(&bare))
}
