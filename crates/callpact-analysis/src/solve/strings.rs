//! Finding a string of a given length, patterns and formats.

use callpact::Value;
use callpact::schema::{Format, Pattern};

use super::automaton::StringQuery;
use super::case::Case;
use super::sets::Term;
use super::{Miss, Solver, TOO_LARGE};

/// The most characters in a string that is built.
const LONGEST: u64 = 1 << 24;
/// How many strings that the automata allow are tried on the tests that have no automaton.
const ATTEMPTS: usize = 8;
/// The longest string that is made by stretching a format's example at each of its characters.
const STRETCHED: usize = 1 << 13;

impl Solver {
    pub(super) fn string(&mut self, case: &Case) -> Result<Value, Miss> {
        let (min, max) = case.sizes(&self.sets)?;
        let mut wanted = StringQuery { min, max, odd: false, patterns: Vec::new(), excluded: Vec::new() };
        let (mut formats, mut refused) = (Vec::new(), Vec::new());
        for &rule in &case.rules {
            match self.sets.term(rule) {
                Term::Pattern(_) => wanted.patterns.push(rule),
                Term::Format(format) if rule.is_complement() => refused.push(format.name),
                Term::Format(format) => formats.push(**format),
                Term::Among(values) => {
                    wanted.excluded.extend(values.iter().filter_map(Value::as_str).map(String::from))
                }
                _ => {}
            }
        }
        if formats.iter().any(|format| format.format.is_some_and(|wider| refused.contains(&wider))) {
            return Err(Miss::Empty);
        }
        if min > LONGEST {
            return Err(TOO_LARGE);
        }
        self.charge(8 + wanted.excluded.len() + min as usize / 64)?;
        let length = min.max(1).min(max) as usize;
        let plain = ["a", "b", "?", " "].into_iter().map(|letter| letter.repeat(length));
        let examples = formats.iter().flat_map(|format| variants(format, min as usize, max));
        if let Some(value) = self.first_in(&case.rules, examples.chain(plain).map(Value::from)) {
            return Ok(value);
        }

        // A format's pattern takes all that the format does, so that it may join the proof.
        for pattern in formats.iter().filter_map(|format| Pattern::new(format.pattern?).ok()) {
            wanted.patterns.push(self.sets.matching(pattern));
        }
        for _ in 0..ATTEMPTS {
            let text = self.shortest_string(&wanted)?;
            if let Some(value) = self.first_in(&case.rules, [text.as_str().into()]) {
                return Ok(value);
            }
            wanted.excluded.push(text);
            wanted.odd = !wanted.odd;
        }
        Err(Miss::Unsure(if formats.is_empty() && refused.is_empty() {
            "it depends on a pattern that needs backtracking"
        } else {
            "it depends on which strings a format takes"
        }))
    }
}

/// The format's example, then that with one place stretched, cut or changed to suit the length.
fn variants(format: &Format, min: usize, max: u64) -> impl Iterator<Item = String> {
    let letters: Vec<char> = format.example.chars().collect();
    let missing = min.saturating_sub(letters.len()).max(1);
    let surplus = (letters.len() as u64).saturating_sub(max).max(1) as usize;
    let edited = (0..letters.len()).rev().flat_map(move |at| {
        let letters = letters.clone();
        let inserted =
            [letters[at], '0', 'a'].map(|letter| (0, letter.to_string().repeat(missing.min(STRETCHED))));
        let replaced = ["1", "2", "b", "A"].map(|text| (1, text.to_owned()));
        inserted.into_iter().chain([(surplus, String::new())]).chain(replaced).map(move |(cut, text)| {
            letters[..at]
                .iter()
                .copied()
                .chain(text.chars())
                .chain(letters.iter().copied().skip(at + cut))
                .collect()
        })
    });
    std::iter::once(format.example.to_owned()).chain(edited)
}
