//! Finding the calls in a text, from the outside in.
//!
//! One vectorised [search](super::marks) finds each bracket at which a call or its arguments may start. The formats are
//! tried there, and at the words just before it. What one of them reads is passed over as a whole, so a call
//! inside another's value, or inside JSON data, is never found on its own.
//!
//! A reading that fails may have looked far ahead, and the scan then goes on from where it failed. All bytes
//! looked at are counted, and past a multiple of the text's length the text is refused. So the work is linear.

use std::ops::Range;

use super::cursor::Cursor;
use super::flaw::{Doubt, Flaw};
use super::formats::{self, Found, Look, Wrapper, WrapperKind, WrittenCall};
use super::marks::MarkSearch;
use crate::repair::Thinking;
use crate::reply::Toolset;

/// A text that ends with this much of an unfinished mark was cut off inside it.
const CUT_MARK: Range<usize> = 6..64;

/// A closing mark that ends a text is sought in so many of its last bytes.
const ENDING: usize = 64;

/// What a call that cannot be read counts as, in bytes, so that a text of nothing else is given up early.
const BROKEN_CALL_WORK: usize = 4096;

/// How many bytes may be looked at in a text of `length` bytes.
pub(super) fn work_limit(length: usize) -> usize {
    length.saturating_mul(8).saturating_add(1 << 20)
}

/// A stretch of the text that is not prose.
pub(super) struct Piece<'t> {
    pub(super) range: Range<usize>,
    pub(super) kind: PieceKind<'t>,
    pub(super) doubt: Option<Doubt>,
}

pub(super) enum PieceKind<'t> {
    Calls(Vec<WrittenCall<'t>>, Look),
    /// A wrapper's opening mark.
    Opening,
    /// A wrapper's closing mark, or a token that says nothing.
    Filler,
    Reasoning,
}

/// What a text holds.
#[derive(Default)]
pub(super) struct Scanned<'t> {
    pub(super) pieces: Vec<Piece<'t>>,
    /// The names in the calls that its reasoning drafts.
    pub(super) drafts: Vec<String>,
}

pub(super) fn scan<'t>(text: &'t str, tools: &'t Toolset) -> Scanned<'t> {
    let mut scan = TextScan {
        text,
        tools,
        marks: MarkSearch::new(text, tools),
        at: 0,
        work: 0,
        scanned: Scanned::default(),
        open: [None; 3],
        announced: None,
        is_fenced: false,
        reasoning: None,
        may_be_reasoning: true,
        doubted: 0,
        enclosed_until: 0,
    };
    if let Some(end) = formats::unmarked_reasoning(text) {
        scan.text = &text[..end];
        scan.run();
        scan.end_reasoning(0, 0, end);
        scan.text = text;
    }
    scan.run();
    scan.finish()
}

/// A wrapper whose closing mark has not come.
#[derive(Clone, Copy)]
struct OpenWrapper {
    wrapper: &'static Wrapper,
    first_piece: usize,
    has_other_text: bool,
}

/// A think-block whose end has not come.
#[derive(Clone, Copy)]
struct OpenReasoning {
    start: usize,
    first_piece: usize,
    end_mark: &'static str,
}

struct TextScan<'t> {
    text: &'t str,
    tools: &'t Toolset,
    marks: MarkSearch<'t>,
    at: usize,
    /// How many bytes the formats have looked at.
    work: usize,
    scanned: Scanned<'t>,
    /// The open wrapper of each kind.
    open: [Option<OpenWrapper>; 3],
    /// The wrapper that has just opened, so that a call is due.
    announced: Option<&'static Wrapper>,
    /// Whether a code fence was opened inside a wrapper.
    is_fenced: bool,
    reasoning: Option<OpenReasoning>,
    /// Whether all the text so far may be reasoning whose opening mark was in the prompt.
    may_be_reasoning: bool,
    /// How many pieces are in doubt as reasoning already.
    doubted: usize,
    /// Where the latest object that is not JSON seems to end.
    enclosed_until: usize,
}

impl<'t> TextScan<'t> {
    fn run(&mut self) {
        loop {
            if self.work > work_limit(self.text.len()) {
                // Whatever was open, the rest is unread and may hold a call.
                (self.reasoning, self.open) = (None, [None; 3]);
                return self.unreadable(self.at..self.text.len(), Flaw::TooMuchWork);
            }
            let inside =
                self.open.iter().flatten().find(|open| !open.has_other_text).map(|open| open.wrapper);
            if let Some(wrapper) = self.announced.take() {
                self.read_announced(wrapper);
            } else if let Some(wrapper) = inside {
                self.read_inside(wrapper);
            } else if let Some(mark) = self.marks.next(self.at, self.text.len()) {
                self.read_near(mark);
            } else {
                return;
            }
        }
    }

    fn read(&mut self, start: usize, wrapper: Option<&'static Wrapper>) -> (Option<Found<'t>>, Cursor<'t>) {
        let mut cursor = Cursor::new(self.text, start, self.tools);
        cursor.wrapper = wrapper.filter(|wrapper| wrapper.kind != WrapperKind::Ordinary);
        let found = formats::read(&mut cursor);
        self.work += cursor.reach() - start;
        (found, cursor)
    }

    /// Reads what has its first mark at `mark`, if anything does.
    fn read_near(&mut self, mark: usize) {
        let bytes = self.text.as_bytes();
        if let Some(OpenReasoning { start, first_piece, end_mark }) = self.reasoning
            && let Some(end) = bytes.get(mark..mark + end_mark.len())
            && end.eq_ignore_ascii_case(end_mark.as_bytes())
        {
            return self.end_reasoning(start, first_piece, mark + end.len());
        }
        let head = self.marks.head_before(self.at, mark);
        let word_starts = (head..mark).filter(|&at| starts_word(bytes, at));
        for start in word_starts.chain((!b"(=".contains(&bytes[mark])).then_some(mark)) {
            match self.read(start, None) {
                (Some(found), cursor) => return self.take(start, found, cursor.at),
                (None, cursor) if start == mark && cursor.hit_end && self.is_cut_mark(mark) => {
                    return self.unreadable(mark..self.text.len(), Flaw::CutOff);
                }
                _ => {}
            }
        }
        self.at = self.text.ceil_char_boundary(mark + 1);
    }

    /// Whether the unfinished mark from `start` to the end of the text shows that a call was cut off.
    fn is_cut_mark(&self, start: usize) -> bool {
        let follows_piece = self.scanned.pieces.last().is_some_and(|last| {
            !matches!(last.kind, PieceKind::Reasoning) && is_separator(&self.text[last.range.end..start])
        });
        let (before, rest) = self.text.split_at(start);
        if follows_piece || !CUT_MARK.contains(&rest.len()) || rest.starts_with('{') {
            return follows_piece;
        }
        // Ordinary text may end with a bracket and a word, as in `see [Appendix`.
        let word =
            rest.strip_prefix(['<', '[']).filter(|it| it.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let names = self.tools.tools().flat_map(|tool| tool.names()).chain(formats::TAG_WORDS);
        !before.ends_with(char::is_alphanumeric)
            && word.is_none_or(|word| names.into_iter().any(|name| name.starts_with(word)))
    }

    /// Whether the opening mark of `wrapper`, which has just been passed and has no call after it, is only
    /// spoken of. It must stand in a sentence, in whatever language, or be the term that a line explains.
    fn is_mentioned(&self, wrapper: &Wrapper) -> bool {
        let start = self.scanned.pieces.last().map_or(self.at, |opening| opening.range.start);
        let (before, after) = (self.text[..start].trim_end_matches([' ', '*']), &self.text[self.at..]);
        let ending = &after[after.ceil_char_boundary(after.len().saturating_sub(ENDING))..];
        let ends_as_call = wrapper.close.is_some_and(|close| ending.trim_end().ends_with(close));
        if before.is_empty() || before.ends_with('\n') {
            return goes_on(after) && !ends_as_call;
        }
        let next = after.trim_start_matches(['*', ' ']);
        let is_foreign = |it: char| it.is_alphabetic() && !it.is_ascii();
        let has_words = next.starts_with([':', '：', '、', '(', '（']) || next.starts_with(is_foreign);
        goes_on(after) || (has_words && !ends_as_call)
    }

    /// Reads the call that `wrapper` has just announced. If none can be read, the wrapper stands for it.
    fn read_announced(&mut self, wrapper: &'static Wrapper) {
        let mut ahead = Cursor::new(self.text, self.at, self.tools);
        ahead.space();
        let is_fenced = ahead.fence();
        let (found, cursor) = self.read(ahead.at, Some(wrapper));
        if let Some(found @ (Found::Calls(..) | Found::Opens(_))) = found {
            if matches!(found, Found::Opens(next) if next.kind == wrapper.kind) {
                self.work += BROKEN_CALL_WORK;
            }
            self.is_fenced |= is_fenced;
            self.extend_last_piece(ahead.at);
            self.take(ahead.at, found, cursor.at);
            // An ordinary wrapper does not take back what the one around it has announced.
            self.announced =
                self.announced.map(|it| if it.kind == WrapperKind::Ordinary { wrapper } else { it });
            return;
        }
        self.open[wrapper.kind as usize] = None;
        let name = Cursor::name(&mut ahead);
        let name = if ahead.is_offered(name) { name } else { "" };
        if wrapper.kind != WrapperKind::Ordinary && !(name.is_empty() && self.is_mentioned(wrapper)) {
            let call = WrittenCall { name: name.into(), arguments: Err(cursor.unexpected()) };
            let range = self.at..if name.is_empty() { self.at } else { ahead.at };
            (self.at, self.work) = (range.end, self.work + BROKEN_CALL_WORK);
            self.scanned.pieces.push(Piece {
                range,
                kind: PieceKind::Calls(vec![call], Look::Marked),
                doubt: None,
            });
        }
    }

    /// Reads what follows a call inside `wrapper`: another call, or a closing mark.
    fn read_inside(&mut self, wrapper: &'static Wrapper) {
        let mut start = self.text.len() - self.text[self.at..].trim_start_matches(SEPARATORS).len();
        if self.is_fenced && self.text[start..].starts_with("```") {
            (self.is_fenced, self.at) = (false, start + 3);
            self.extend_last_piece(self.at);
            start = self.text.len() - self.text[self.at..].trim_start_matches(SEPARATORS).len();
        }
        // A word after a call is more likely prose than the name of another.
        let wrapper = Some(wrapper).filter(|_| self.text[start..].starts_with(['<', '[', '{']));
        match self.read(start, wrapper) {
            (
                Some(found @ (Found::Calls(..) | Found::Opens(_) | Found::Closes(_) | Found::Filler)),
                cursor,
            ) => {
                self.take(start, found, cursor.at);
            }
            _ => {
                for open in self.open.iter_mut().flatten() {
                    open.has_other_text = true;
                }
            }
        }
    }

    fn extend_last_piece(&mut self, end: usize) {
        if let Some(last) = self.scanned.pieces.last_mut() {
            last.range.end = end;
        }
    }

    /// Notes what was found from `start` to `end`, and moves on.
    fn take(&mut self, start: usize, found: Found<'t>, end: usize) {
        let next = self.text.ceil_char_boundary(start + 1);
        self.at = end.max(next);
        let kind = match found {
            Found::Calls(calls, look) => {
                let flaws = || calls.iter().filter_map(|call| call.arguments.as_ref().err());
                self.work += if flaws().next().is_some() { BROKEN_CALL_WORK } else { 0 };
                if self.reasoning.is_some() && flaws().next().is_some() {
                    // A draft that breaks off must not take the end of its think-block along.
                    self.at = next;
                } else if flaws().any(|flaw| matches!(flaw, Flaw::OpenValue)) {
                    self.may_be_reasoning = false;
                }
                PieceKind::Calls(calls, look)
            }
            Found::Opens(wrapper) => {
                self.abandon(wrapper.kind);
                let open =
                    OpenWrapper { wrapper, first_piece: self.scanned.pieces.len(), has_other_text: false };
                (self.open[wrapper.kind as usize], self.announced) = (Some(open), Some(wrapper));
                PieceKind::Opening
            }
            Found::Closes(kind) => {
                if let Some(open) = self.open[kind as usize].take().filter(|open| open.has_other_text) {
                    self.cast_doubt(open.first_piece, Doubt::SharedWrapper);
                }
                PieceKind::Filler
            }
            Found::Filler => PieceKind::Filler,
            Found::ReasoningStarts(end_mark) => {
                let first_piece = self.scanned.pieces.len();
                if let Some(end) = self.end_before_plain_answer(start, end_mark) {
                    return self.end_reasoning(start, first_piece, end);
                }
                self.reasoning.get_or_insert(OpenReasoning { start, first_piece, end_mark });
                return;
            }
            Found::ReasoningEnds => return self.end_without_start(start, end),
            Found::Data => return,
            Found::BrokenData { end } => {
                (self.at, self.enclosed_until) = (next, self.enclosed_until.max(end));
                return;
            }
        };
        let doubt = (start < self.enclosed_until).then_some(Doubt::Enclosed);
        self.scanned.pieces.push(Piece { range: start..self.at, kind, doubt });
    }

    /// The end of the first think-block, which starts at `start`, if there is no need to look inside it.
    ///
    /// Its drafts matter only where no answer follows. And a call can hold the end mark in a value only if
    /// something after that mark closes the call.
    fn end_before_plain_answer(&self, start: usize, end_mark: &str) -> Option<usize> {
        if self.reasoning.is_some() || !self.may_be_reasoning {
            return None;
        }
        let end = start + Thinking::length(&self.text[start..], end_mark)?;
        let answer = self.text[end..].trim_start();
        // A bracket may start another think-block, which is no answer.
        (!answer.is_empty() && !answer.starts_with('[') && !may_close_call(answer)).then_some(end)
    }

    /// Takes the rest of the text as a call that cannot be read.
    fn unreadable(&mut self, rest: Range<usize>, flaw: Flaw) {
        let open = std::mem::take(&mut self.open);
        if let Some(first) = open.iter().flatten().map(|open| open.first_piece).min() {
            self.cast_doubt(first, Doubt::OpenList);
        }
        self.take(rest.start, Found::call("", Err(flaw), Look::Marked), rest.end);
    }

    /// Takes the end mark of reasoning from `start` to `end`, which no opening mark came before.
    fn end_without_start(&mut self, start: usize, end: usize) {
        let is_mentioned = self.text[..start].ends_with([' ', '`']) && goes_on(&self.text[end..]);
        if self.reasoning.is_some() {
            return;
        }
        if self.may_be_reasoning && !is_mentioned {
            return self.end_reasoning(0, 0, end);
        }
        self.cast_doubt(self.doubted, Doubt::Reasoning);
        self.doubted = self.scanned.pieces.len();
    }

    /// Makes one piece of the reasoning from `start` to `end`, whose calls are only drafts.
    fn end_reasoning(&mut self, start: usize, first_piece: usize, end: usize) {
        for piece in self.scanned.pieces.drain(first_piece..) {
            if let PieceKind::Calls(calls, _) = piece.kind {
                self.scanned.drafts.extend(calls.into_iter().map(|call| call.name.into_owned()));
            }
        }
        self.scanned.pieces.push(Piece { range: start..end, kind: PieceKind::Reasoning, doubt: None });
        for open in &mut self.open {
            open.take_if(|open| open.first_piece >= first_piece);
        }
        (self.at, self.doubted) = (end, self.doubted.min(first_piece));
        (self.reasoning, self.may_be_reasoning, self.enclosed_until) = (None, false, 0);
    }

    /// Gives up waiting for the closing mark of the open wrapper of `kind`.
    fn abandon(&mut self, kind: WrapperKind) {
        if let Some(open) = self.open[kind as usize].take().filter(|_| kind != WrapperKind::Call) {
            self.cast_doubt(open.first_piece, Doubt::OpenList);
        }
    }

    fn cast_doubt(&mut self, first_piece: usize, doubt: Doubt) {
        for piece in &mut self.scanned.pieces[first_piece..] {
            piece.doubt = Some(doubt);
        }
    }

    fn finish(mut self) -> Scanned<'t> {
        self.abandon(WrapperKind::List);
        self.abandon(WrapperKind::Ordinary);
        if let Some(reasoning) = self.reasoning {
            self.cast_doubt(reasoning.first_piece, Doubt::Reasoning);
        }
        self.scanned
    }
}

/// Whether `text` may have the end of a call, if it starts inside one of that call's values.
///
/// Every format ends with a brace or a tag, but for Python. There the string must end first, which the
/// brackets of Markdown's links and asides do not show.
fn may_close_call(text: &str) -> bool {
    let ends_string = |at: usize| text[at + 1..].trim_start().starts_with([')', ']', ',', '#', '\\']);
    memchr::memchr2(b'}', b'>', text.as_bytes()).is_some()
        || text.contains('▷')
        || (text.contains(')') && memchr::memchr2_iter(b'"', b'\'', text.as_bytes()).any(ends_string))
}

/// What may stand between two calls.
const SEPARATORS: [char; 6] = [' ', '\t', '\r', '\n', ',', ';'];

pub(super) fn is_separator(gap: &str) -> bool {
    gap.trim_start_matches(SEPARATORS).is_empty()
}

/// Whether a word starts at `at`.
pub(super) fn starts_word(bytes: &[u8], at: usize) -> bool {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    is_in_word(&bytes[at]) && !bytes[..at].last().is_some_and(is_in_word)
}

/// Whether a sentence goes on in `after`, so that what comes before it is only mentioned.
pub(super) fn goes_on(after: &str) -> bool {
    let after = after.trim_start_matches(['"', '\'', '”', '’', '*']);
    after.starts_with(['`', '.', ',', ';', '?', '!', ')', '。', '，'])
        || after.strip_prefix(' ').is_some_and(|word| word.starts_with(char::is_lowercase))
}
