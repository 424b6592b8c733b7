//! Comparing the names of keys and enum values.

use crate::json::Text;

/// From this many characters up, a typo may be two edits.
const LONG_NAME: usize = 6;
/// From this many characters up, a declared name is taken for the short form of a name that starts with it.
const SHORTEST_STEM: usize = 3;

/// Words that add nothing to a name: `table_name` says no more than `table`.
const FILLER_WORDS: &[&str] = &[
    "entry", "file", "id", "ids", "item", "list", "name", "names", "num", "number", "object", "path",
    "query", "record", "resource", "row", "search", "str", "string", "text", "the", "val", "value",
];

pub(crate) fn is_separator(character: char) -> bool {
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

/// `name` without the quotes that a model wrote inside the key's own, as in `"\"city\""`.
pub(crate) fn unquoted(name: &str) -> &str {
    let inside = |quote| name.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\'', '`'].into_iter().find_map(inside).unwrap_or(name)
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

    /// Whether one edit or swap turns one name into the other, or two do in a long name.
    pub(crate) fn is_typo_of(&self, other: &Self) -> bool {
        let edits = if self.characters.max(other.characters) < LONG_NAME { 1 } else { 2 };
        self.characters.abs_diff(other.characters) <= edits
            && strsim::osa_distance(&self.folded, &other.folded) <= edits
    }

    /// Whether this is the plural, the singular, a prefix or a reordering of `declared`.
    pub(crate) fn is_form_of(&self, declared: &Self) -> bool {
        // A numbered name, such as `line1`, is no short form of `line10`.
        let rest = declared.folded.strip_prefix(self.folded.as_str());
        let is_prefix = !self.folded.is_empty() && rest.is_some_and(|it| !it.starts_with(char::is_numeric));
        let is_reordered = !self.words.is_empty()
            && self.words.len() == declared.words.len()
            && self.words.iter().all(|word| declared.has_word(word))
            && declared.words.iter().all(|word| self.has_word(word));
        is_prefix || is_reordered || is_same_noun(&self.folded, &declared.folded)
    }

    /// Whether this is a typo or a form of `declared`, or one name stands within the other.
    pub(crate) fn resembles(&self, declared: &Self) -> bool {
        let spells_it_out =
            declared.characters >= SHORTEST_STEM && self.folded.starts_with(declared.folded.as_str());
        self.holds(declared)
            || declared.holds(self)
            || spells_it_out
            || self.is_form_of(declared)
            || self.is_typo_of(declared)
    }

    /// Whether this names what `declared` names, for the tool called `tool`.
    ///
    /// A word of its own may turn the meaning round, as in `end_date` beside `start_date`.
    pub(crate) fn means_no_more_than(&self, declared: &Self, tool: &Self) -> bool {
        let is_filler = |word: &str| FILLER_WORDS.contains(&word);
        let is_about_it = self.holds(declared)
            || declared.holds(self)
            || self.words.iter().any(|word| declared.has_word(word) && !is_filler(word));
        let adds_nothing = |word: &Text| declared.has_word(word) || tool.has_word(word) || is_filler(word);
        self.is_form_of(declared) || (is_about_it && self.words.iter().all(adds_nothing))
    }

    fn has_word(&self, word: &str) -> bool {
        self.words.iter().any(|own| is_same_noun(own, word))
    }

    fn holds(&self, other: &Self) -> bool {
        let is_other = |row: &[Text]| row.iter().zip(&other.words).all(|(own, word)| is_same_noun(own, word));
        !other.words.is_empty() && self.words.windows(other.words.len()).any(is_other)
    }
}

/// Whether the words are equal, or one is the regular English plural of the other.
pub fn is_same_noun(first: &str, second: &str) -> bool {
    let (one, many) = if first.len() <= second.len() { (first, second) } else { (second, first) };
    matches!(many.strip_prefix(one), Some("" | "s" | "es"))
        || one.strip_suffix('y').is_some_and(|stem| many.strip_prefix(stem) == Some("ies"))
}

/// The words of `maxDepth`, `max_depth2` or `HTTPProxy`, in lower case.
pub fn words(name: &str) -> Vec<Text> {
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
