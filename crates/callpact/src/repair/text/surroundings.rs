//! Accounting for the text around a value. Removing that text must not change the call.
//!
//! Markup is checked against lists of what is known. Prose cannot be understood, so it is held to what
//! its form can show: it stands apart from the value, and holds no part of a call. The more a call
//! can do, the less prose it may have: an action only harmless words after it, and a destructive call none.

use std::cell::OnceCell;

use super::calls::{CallMarkup, name_before_value};
use super::edges::{Edges, Neighbour};
use super::layout::{Layout, Piece, PieceKind};
use super::markup::Markup;
use super::members::{Members, stated_members};
use super::quoted::has_stray_quote;
use super::read::{is_word_character, last_word};
use super::table::{labelled_lines, labelled_words, table_cells};
use super::wording::{ends_with_colon, is_thought};
use crate::check::{Code, Error, Quotes, show};
use crate::json::{Path, Value};
use crate::repair::vocabulary::Vocabulary;
use crate::repair::{Level, ParseOptions, RepairCode};

const WITH_ALL_KEYS: &str = "one JSON value with all its keys";
const APART: &str = "one JSON value with nothing else on its lines";

/// A chosen value in its text.
pub(in crate::repair) struct Surroundings<'t> {
    pub(in crate::repair) layout: &'t Layout<'t>,
    /// Gives the value, which may have to be built. Few texts need it.
    pub(in crate::repair) value: &'t dyn Fn() -> &'t Value,
    /// Whether the value is an array or `{}`, which a sentence may hold as one of its words.
    pub(in crate::repair) may_be_word: bool,
    pub(in crate::repair) options: &'t ParseOptions,
    pub(in crate::repair) vocabulary: &'t Vocabulary,
}

/// A refusal that comes from doubt. `expected` says how to remove it.
pub(in crate::repair) fn doubt(expected: &'static str, actual: &'static str) -> Error {
    Error::new(Code::Ambiguous, Path::root(), expected, actual).quoting(Quotes::Nothing)
}

/// The same, with the piece of the input that raised it.
pub(super) fn doubt_about(expected: &'static str, relation: &str, piece: &str) -> Error {
    Error::new(Code::Ambiguous, Path::root(), expected, format!("{relation} {}", show(&Value::from(piece))))
}

pub(super) fn cut_off() -> Error {
    let actual = "cut off at the start of another call or answer";
    Error::new(Code::Truncated, Path::root(), "complete output", actual).quoting(Quotes::Nothing)
}

/// `key` must be a declared one, as the error counts as quoting only the schema.
pub(super) fn key_outside(key: &str) -> Error {
    let actual = format!("one with {} outside it", show(&Value::from(key)));
    Error::new(Code::Syntax, Path::root(), WITH_ALL_KEYS, actual).quoting(Quotes::Nothing)
}

impl<'t> Surroundings<'t> {
    /// Refuses a value unless all the rest of its text is known to say nothing.
    pub(in crate::repair) fn check(&self) -> Result<(), Error> {
        let pieces = &self.layout.pieces;
        if pieces.len() == 1 {
            return Ok(());
        }
        let mut markup = self.call_markup()?;
        let values: Vec<_> = (0..pieces.len()).filter(|&index| pieces[index].is_value()).collect();
        for &index in &values {
            let before = self.edges(index).before;
            markup.names.extend(name_before_value(before.prose).filter(|_| before.touches));
        }
        self.check_names(&markup.names)?;
        self.check_ending()?;
        let Some(&first) = values.first().filter(|_| pieces.iter().any(Piece::is_prose)) else {
            return Ok(());
        };
        if self.options.level() == Level::Destructive {
            let expected = "JSON alone, as this call cannot be undone";
            return Err(
                Error::new(Code::Prose, Path::root(), expected, "inside other text").quoting(Quotes::Nothing)
            );
        }
        self.check_members(first, &markup)?;
        for &index in &values {
            self.check_edges(index)?;
        }
        self.check_enclosure(first)?;
        self.check_wording(first, &markup)
    }

    pub(super) fn declares(&self, key: &str) -> bool {
        self.vocabulary.has_exactly(key)
    }

    fn edges(&self, index: usize) -> Edges<'t> {
        let pieces = &self.layout.pieces;
        Edges {
            before: neighbour(pieces[..index].iter().rev()),
            after: neighbour(pieces[index + 1..].iter()),
        }
    }

    /// Refuses a text that goes on to announce more, or whose writer is still thinking after a call.
    fn check_ending(&self) -> Result<(), Error> {
        let pieces = &self.layout.pieces;
        if pieces.last().is_some_and(|last| last.is_prose() && ends_with_colon(last.text)) {
            return Err(cut_off());
        }
        let mut after = pieces.iter().rev().take_while(|piece| !piece.is_value());
        let is_reasoning = |piece: &Piece| matches!(piece.kind, PieceKind::Removed(RepairCode::Think));
        if self.options.level() != Level::Data && after.any(is_reasoning) {
            return Err(doubt("a call after all reasoning", "followed by more of it"));
        }
        Ok(())
    }

    /// Refuses prose that gives a declared key a value, unless the JSON has that too.
    fn check_members(&self, first_value: usize, markup: &CallMarkup) -> Result<(), Error> {
        let own = OnceCell::new();
        let mut is_fenced = false;
        for (index, piece) in self.layout.pieces.iter().enumerate() {
            is_fenced ^= matches!(piece.kind, PieceKind::Markup(Markup::Fence(_)));
            if !piece.is_prose() || markup.is_header[index] {
                continue;
            }
            let cells = table_cells(piece.text, self.vocabulary);
            for (key, cell) in cells.into_iter().chain(labelled_words(piece.text, self.vocabulary)) {
                if !own.get_or_init(|| Members::of((self.value)())).has_cell(key, cell) {
                    return Err(key_outside(key));
                }
            }
            // In a fence, a labelled line is no sentence but a member of a second value, as in YAML.
            for (key, text) in labelled_lines(piece.text, self.vocabulary).filter(|_| is_fenced) {
                if text.starts_with(char::is_alphabetic)
                    && !own.get_or_init(|| Members::of((self.value)())).has(key, text.into())
                {
                    return Err(key_outside(key));
                }
            }
            for (key, stated) in stated_members(piece.text, index > first_value, self.vocabulary) {
                if !own.get_or_init(|| Members::of((self.value)())).has(key, stated) {
                    let undeclared = || doubt(WITH_ALL_KEYS, "one with a key outside it");
                    return Err(if self.declares(key) { key_outside(key) } else { undeclared() });
                }
            }
        }
        Ok(())
    }

    fn check_edges(&self, index: usize) -> Result<(), Error> {
        let edges = self.edges(index);
        let is_called =
            edges.before.prose.trim_end().ends_with('(') && name_before_value(edges.before.prose).is_some();
        // Between quotes, a backslash may belong to the string that the quotes make.
        let is_quoted = edges.line_before().trim_end().ends_with(['"', '\'']);
        let may_be_encoded = is_quoted && self.layout.pieces[index].text.contains('\\');
        if is_thought(edges.line_before()) {
            return Err(doubt("one JSON value after all reasoning", "inside it"));
        }
        let edges = edges.unwrapped();
        if may_be_encoded || !edges.starts_apart() || !edges.ends_apart() {
            return Err(doubt(APART, "a part of other text or code"));
        }
        // After `body:` on a line of its own, the value is that one argument.
        let line = edges.before.prose.trim_end().rsplit('\n').next().unwrap_or_default();
        let label =
            line.strip_suffix(':').unwrap_or_default().trim_matches(|it| !is_word_character(it) || it == '-');
        if self.declares(label) {
            return Err(key_outside(label));
        }
        if self.may_be_word && !is_called && edges.is_in_sentence() {
            return Err(doubt(APART, "brackets inside a sentence"));
        }
        Ok(())
    }

    /// Refuses a value inside a larger call, and one whose last string may run on into the prose.
    fn check_enclosure(&self, index: usize) -> Result<(), Error> {
        let pieces = &self.layout.pieces;
        // For each round bracket that is open, whether a name stands before it.
        let mut open = Vec::new();
        for prose in pieces[..index].iter().filter(|piece| piece.is_prose()).map(|piece| piece.text) {
            for (at, bracket) in prose.match_indices(['(', ')']) {
                if bracket == "(" {
                    open.push(!last_word(&prose[..at]).is_empty());
                } else {
                    open.pop();
                }
            }
        }
        // The edges have shown that this one holds only the value.
        if self.edges(index).before.prose.trim_end().ends_with('(') {
            open.pop();
        }
        if open.contains(&true) {
            return Err(doubt("one JSON object that holds all the arguments", "one argument of a call"));
        }
        let last = pieces[index].text.trim_end_matches(|it: char| it.is_whitespace() || "}],".contains(it));
        let after = self.edges(index).unwrapped().after.prose;
        let mut later = pieces[index..].iter().filter(|piece| piece.is_prose()).skip(1);
        let runs_on = match last.chars().next_back() {
            Some('"') => has_stray_quote(after, '"') || later.any(|piece| has_stray_quote(piece.text, '"')),
            Some('\'') => has_stray_quote(after.lines().next().unwrap_or_default(), '\''),
            _ => false,
        };
        if runs_on {
            let expected = r#"one JSON value, with each quote inside a string written as \""#;
            let error =
                Error::new(Code::Syntax, Path::root(), expected, "followed by text with a stray quote");
            return Err(error.quoting(Quotes::Nothing));
        }
        Ok(())
    }
}

/// The first prose among `pieces`, which lead away from a value.
fn neighbour<'a, 't: 'a>(pieces: impl Iterator<Item = &'a Piece<'t>>) -> Neighbour<'t> {
    let mut touches = true;
    for piece in pieces.take_while(|piece| !piece.is_value()) {
        match piece.kind {
            PieceKind::Prose => return Neighbour { prose: piece.text, touches },
            PieceKind::Removed(RepairCode::SurplusBracket) => {}
            _ => touches = false,
        }
    }
    Neighbour::default()
}
