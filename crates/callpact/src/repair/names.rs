//! Comparing the names of keys and enum values.

use crate::json::Text;

/// From this many characters up, a typo may be two edits.
const LONG_NAME: usize = 6;

fn is_separator(character: char) -> bool {
    matches!(character, '_' | '-' | ' ')
}

/// The form in which `parse` compares keys and enum values: in lower case and without inner `_`, `-` and spaces.
///
/// One at either end stays, as it may be a sign. One between digits stays too: `1-2` is not `12`.
pub fn fold(name: &str) -> Text {
    let start = name.len() - name.trim_start_matches(is_separator).len();
    let inner = name[start..].trim_end_matches(is_separator);
    let mut folded = Text::new(&name[..start]);
    let mut after_digit = false;
    for piece in inner.split(is_separator).filter(|piece| !piece.is_empty()) {
        if after_digit && piece.starts_with(|first: char| first.is_ascii_digit()) {
            folded.push('_');
        }
        if piece.is_ascii() {
            let start = folded.len();
            folded.push_str(piece);
            folded[start..].make_ascii_lowercase();
        } else {
            folded.extend(piece.chars().flat_map(char::to_lowercase));
        }
        after_digit = piece.ends_with(|last: char| last.is_ascii_digit());
    }
    folded + &name[start + inner.len()..]
}

/// A name, taken apart for comparing it with others.
#[derive(Debug)]
pub(crate) struct Spelling {
    pub(crate) folded: Text,
    characters: usize,
    words: Vec<Text>,
}

impl Spelling {
    pub(crate) fn of(name: &str) -> Self {
        let folded = fold(name);
        Self { characters: folded.chars().count(), folded, words: words(name) }
    }

    /// Whether one is a typo of the other, or its words stand in a row in the other.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        let edits = if self.characters.max(other.characters) < LONG_NAME { 1 } else { 2 };
        let near = self.characters.abs_diff(other.characters) <= edits;
        self.holds(other)
            || other.holds(self)
            || (near && strsim::osa_distance(&self.folded, &other.folded) <= edits)
    }

    pub(super) fn shares_a_word(&self, other: &Self) -> bool {
        self.words.iter().any(|word| other.words.contains(word))
    }

    fn holds(&self, other: &Self) -> bool {
        !other.words.is_empty() && self.words.windows(other.words.len()).any(|row| row == other.words)
    }
}

/// The words of `maxDepth`, `max_depth2` or `HTTPProxy`, in lower case.
pub(super) fn words(name: &str) -> Vec<Text> {
    let mut words: Vec<Text> = Vec::new();
    let mut characters = name.chars().peekable();
    let mut before = ' ';
    while let Some(character) = characters.next() {
        if character.is_alphanumeric() {
            let ends_capitals = characters.peek().is_some_and(|next| next.is_lowercase());
            let starts_word = !before.is_alphanumeric()
                || before.is_numeric() != character.is_numeric()
                || (character.is_uppercase() && (!before.is_uppercase() || ends_capitals));
            match words.last_mut() {
                Some(word) if !starts_word => word.extend(character.to_lowercase()),
                _ => words.push(character.to_lowercase().collect()),
            }
        }
        before = character;
    }
    words
}
