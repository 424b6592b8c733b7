//! Which prose must consist of harmless words: that which is best placed to change the value or take it back.

use std::ops::Range;

use super::calls::{CallMarkup, name_before_value};
use super::harmless::{HarmlessWords, own_words};
use super::layout::{Piece, PieceKind};
use super::lead_in::withholds_call;
use super::markup::{Markup, is_listed};
use super::read::is_word_character;
use super::surroundings::{Surroundings, doubt};
use crate::check::{Code, Error, Quotes};
use crate::json::Path;
use crate::repair::Level;

/// A clause of at most so many words is a remark, such as `Wait,` or `Scratch that.`.
const REMARK_WORDS: usize = 3;
/// The same in letters, for languages that are written without spaces.
const REMARK_LETTERS: usize = 4;
/// A sentence with one of these is English, so that the list of harmless words applies to it.
const ENGLISH: &str = "the this that it is be i you not and should";
/// With these, only the next words tell whether a sentence is about the value or about its writer's mistake.
const OPEN_STARTS: &str = "i my that let we if would";

impl<'t> Surroundings<'t> {
    /// `value_at` is the place of the first value among the pieces.
    pub(super) fn check_wording(&self, value_at: usize, markup: &CallMarkup) -> Result<(), Error> {
        let pieces = &self.layout.pieces;
        let prose_in = |range: Range<usize>| {
            let places = range.filter(|&index| pieces[index].is_prose() && !markup.is_header[index]);
            places.map(|index| pieces[index].text)
        };
        let after = prose_in(value_at..pieces.len());
        let names = || markup.names.iter().copied().chain(self.options.tool.as_deref());
        let find_own = || own_words(names(), (self.value)());
        let harmless = HarmlessWords::with_own(&find_own);

        let lead_in: String = prose_in(0..value_at).collect();
        if self.options.level() == Level::Action && withholds_call(&lead_in) {
            let (expected, actual) = ("JSON alone, if the call is meant", "after a question or a negation");
            return Err(Error::new(Code::Prose, Path::root(), expected, actual).quoting(Quotes::Nothing));
        }
        let own_line =
            pieces[..value_at].last().filter(|it| it.is_prose()).and_then(|it| it.text.rsplit('\n').next());
        let is_fenced = !fence_around(pieces, value_at).is_empty();
        if own_line.is_some_and(|line| may_comment_out(line, is_fenced)) {
            return Err(doubt("JSON alone", "inside a comment"));
        }

        // What shares a fence with the value is code, unless it is a comment or only presents the call.
        let fenced = prose_in(fence_around(pieces, value_at)).flat_map(str::lines);
        let mut held: Vec<_> = fenced.filter(|line| !is_comment(line) && !is_thought(line)).collect();
        held.extend(after.clone().find(|prose| prose.contains(char::is_alphabetic)).map(opening));
        if self.options.level() == Level::Action {
            held.extend(after);
            held.extend(governing_code(&lead_in));
        }

        if !held.into_iter().all(|prose| harmless.cover(prose)) {
            let (expected, actual) =
                ("JSON alone, with any change made in it", "beside text that may change it");
            return Err(Error::new(Code::Prose, Path::root(), expected, actual).quoting(Quotes::Nothing));
        }

        // A call's own tag introduces it, unless a colon makes the sentence before it do so.
        let introduction = (prose_in(0..value_at).next_back().map(last_sentence))
            .filter(|sentence| !is_thought(sentence) && (!markup.is_tagged || ends_with_colon(sentence)))
            .unwrap_or_default()
            .trim();
        // No tool may take arguments that were introduced as another's. `Perfect!` is a sentence and names none.
        let is_lone_word = !introduction.contains(' ') && !introduction.ends_with(['.', '!']);
        for word in introduction.split(|it| !is_word_character(it)).filter(|_| self.options.tool.is_some()) {
            let name = word.trim_matches(['.', '_']);
            // A tool's own name comes last, so `test_utils.py` is a file.
            let is_identifier = name.rsplit('.').next().is_some_and(|last| last.contains('_'));
            let may_be_name = name.is_ascii() && (is_lone_word || is_identifier) && !self.declares(name);
            if may_be_name && !harmless.cover(name) {
                self.options.check_tool(name, Path::root())?;
            }
        }
        Ok(())
    }
}

/// The places of the pieces in the fence that holds the one at `index`. There are none if no fence does.
fn fence_around(pieces: &[Piece], index: usize) -> Range<usize> {
    let is_fence = |piece: &Piece| matches!(piece.kind, PieceKind::Markup(Markup::Fence(_)));
    let (before, after) = pieces.split_at(index);
    match before.iter().rposition(is_fence) {
        Some(start) if before.iter().filter(|piece| is_fence(piece)).count() % 2 == 1 => {
            start..index + after.iter().position(is_fence).unwrap_or(after.len())
        }
        _ => 0..0,
    }
}

/// What may be the code that decides whether and how often a call written as `search({…})` runs.
///
/// That is the start of the call's line, or else the line that it is indented under, unless that starts with a
/// capital as a sentence does.
fn governing_code(lead_in: &str) -> Option<&str> {
    let lead_in = lead_in.trim_end();
    let called = lead_in.strip_suffix('(')?;
    let mut lines = called.strip_suffix(name_before_value(lead_in)?)?.rsplit('\n');
    let own = lines.next()?;
    let is_indented = !own.is_empty() && own.trim().is_empty();
    let code = if is_indented { lines.next()? } else { own };
    code.trim_start().starts_with(|first: char| first.is_ascii_lowercase()).then_some(code)
}

pub(super) fn ends_with_colon(prose: &str) -> bool {
    prose.trim_end().trim_end_matches([' ', '`', '*']).ends_with([':', '：'])
}

/// Whether `line` is the reasoning of a ReAct step.
pub(super) fn is_thought(line: &str) -> bool {
    line.trim_start().starts_with("Thought:")
}

fn is_comment(line: &str) -> bool {
    ["//", "# "].iter().any(|mark| line.trim_start().starts_with(mark))
}

/// Whether `line`, which leads up to the value, may make it a comment. Outside a fence, `#` starts a heading.
/// Before a call that is written as code, only Markdown's emphasis, quotes and bullets are known not to.
fn may_comment_out(line: &str, is_fenced: bool) -> bool {
    let line = line.trim();
    let marks =
        line.strip_prefix("- ").unwrap_or(line).split(char::is_alphanumeric).next().unwrap_or_default();
    let is_called = line.ends_with('(') && name_before_value(line).is_some();
    (is_comment(line) && (is_fenced || !line.starts_with('#')))
        || (is_called && !marks.chars().all(|it| !it.is_ascii() || " `*_>[(\"'".contains(it)))
}

/// The last line of `prose` that has words, from the start of its last sentence.
fn last_sentence(prose: &str) -> &str {
    let line = prose.lines().rev().find(|line| line.contains(char::is_alphanumeric)).unwrap_or(prose);
    let words = &line[..line.rfind(char::is_alphanumeric).unwrap_or_default()];
    let starts = [". ", "! ", "。", "！"].map(|end| words.rfind(end).map_or(0, |at| at + end.len()));
    if is_thought(line) { line } else { &line[starts.into_iter().max().unwrap_or_default()..] }
}

/// The words with which the prose after a value opens, as far as they can be judged. A correction shows
/// there: as a short remark in any language, or in the first words of an English sentence.
fn opening(prose: &str) -> &str {
    let start = prose.trim_start_matches(|it: char| !it.is_alphabetic() && it != '`');
    let ends_clause = |it: char| ",.:;!?)]\n—–…，。：；！？".contains(it);
    let clause = start.split(ends_clause).next().and_then(|it| it.split(" - ").next()).unwrap_or_default();
    if clause.contains(|it| matches!(it, '\u{3040}'..='\u{9fff}')) {
        return if clause.chars().count() <= REMARK_LETTERS { clause } else { "" };
    }
    // A name in backticks or quotes starts an explanation of the value.
    let plain = clause.split(['`', '"']).next().unwrap_or_default();
    let mut words = clause.split_whitespace();
    if words.clone().count() <= REMARK_WORDS {
        return plain;
    }
    let first = plain.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
    let starts_sentence = first.starts_with(char::is_uppercase);
    if !starts_sentence || !words.any(|word| is_listed(ENGLISH, word)) {
        ""
    } else if is_listed(OPEN_STARTS, first) {
        plain.match_indices(' ').nth(REMARK_WORDS - 1).map_or(plain, |(end, _)| &plain[..end])
    } else {
        first
    }
}
