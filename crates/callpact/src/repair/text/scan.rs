//! Finding the candidate values in a model's text, in one pass.

use std::ops::Range;

use super::flaw::{Flaw, Kind};
use super::layout::{Layout, PieceKind};
use super::markup::{Markup, after_markup};
use super::quoted::has_stray_quote;
use super::read::{Read, Reader};
use super::span;
use super::thinking::Thinking;
use crate::Limits;
use crate::check::{Code, Error, Quotes};
use crate::compiled::Guide;
use crate::json::{Path, token};
use crate::repair::RepairCode;
use crate::repair::budget::RepairBudget;

/// The most pieces of bracketed text in one input.
const CANDIDATES: usize = 100_000;
/// The most brackets that prose may leave open. Each costs a look through the rest of the text.
const OPEN_BRACKETS: usize = 8;
/// The first byte of the `◁` that starts Kimi's reasoning marks.
const TRIANGLE: u8 = "◁".as_bytes()[0];

/// Bracketed text, or a scalar that stands alone.
pub(in crate::repair) struct Found {
    pub(in crate::repair) span: Range<usize>,
    pub(in crate::repair) reading: Result<Read, Flaw>,
}

/// The parts of one text.
pub(in crate::repair) struct Scan<'t> {
    pub(in crate::repair) text: &'t str,
    /// The candidates, in order. None is inside another, or inside a think-block.
    pub(in crate::repair) found: Vec<Found>,
    /// The byte order mark, think-blocks and surplus brackets, in order.
    removed: Vec<(Range<usize>, RepairCode)>,
    /// The last closing bracket that neither closes anything nor is the one surplus allowed.
    loose_bracket: Option<usize>,
}

struct ValueFinder<'t, 'g> {
    scan: Scan<'t>,
    /// It serves the first bracket, since only a value that is the one candidate can stay an outline.
    guide: Option<Guide<'g>>,
    depth: usize,
    budget: RepairBudget,
    left_open: usize,
    /// Where the text starts, after any byte order mark.
    start: usize,
}

impl<'t> Scan<'t> {
    /// Refuses text that is cut off or past a limit. With a `guide`, the first candidate may be an outline.
    pub(in crate::repair) fn of(text: &'t str, limits: Limits, guide: Option<Guide>) -> Result<Self, Error> {
        let start = text.len() - text.trim_start_matches('\u{feff}').len();
        let removed = (start > 0).then_some((0..start, RepairCode::Bom)).into_iter().collect();
        let scan = Self { text, found: Vec::new(), removed, loose_bracket: None };
        let mut scanner = ValueFinder {
            scan,
            guide,
            depth: limits.depth(),
            budget: RepairBudget::within(limits),
            left_open: 0,
            start,
        };
        let mut at = scanner.lone_scalar(start).map_err(|flaw| flaw.to_error())?;
        let is_mark = |byte: &u8| matches!(*byte, b'{' | b'[' | b'}' | b']' | b'<' | TRIANGLE);
        while let Some(length) = text.as_bytes()[at..].iter().position(is_mark) {
            at = scanner.mark(at + length).map_err(|flaw| flaw.to_error())?;
            if scanner.scan.found.len() > CANDIDATES {
                let expected = format!("text with at most {CANDIDATES} bracketed parts");
                return Err(Error::new(Code::Limit, Path::root(), expected, "more"));
            }
        }
        Ok(scanner.scan)
    }

    /// Reads what was skipped, so that no candidate is an outline.
    pub(in crate::repair) fn fill(&mut self) {
        if let Some(Found { reading: Ok(read), .. }) = self.found.first_mut() {
            read.value = std::mem::take(&mut read.skipped).filled(std::mem::take(&mut read.value), self.text);
        }
    }

    /// Whether the text holds only white space.
    pub(in crate::repair) fn is_blank(&self) -> bool {
        self.text.trim_start_matches('\u{feff}').trim().is_empty()
    }

    /// Whether the candidate is meant as a value, even if it does not parse.
    pub(in crate::repair) fn is_meant_as_value(&self, found: &Found) -> bool {
        let text = &self.text[found.span.clone()];
        let starts_with_a_number =
            |it: &str| it.trim_start().starts_with(|first: char| first.is_ascii_digit());
        found.reading.is_ok()
            || span::is_meant_as_value(text)
            || text.strip_prefix('[').is_some_and(starts_with_a_number)
    }

    /// Refuses a value that is only a piece of a larger one, whose brackets went wrong.
    pub(in crate::repair) fn check_whole(
        &self,
        value: &Range<usize>,
        declares: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let after = self.text[value.end..]
            .trim_start_matches(|it: char| it.is_whitespace() || matches!(it, '}' | ']'));
        let more_members = match after.strip_prefix(',').map(str::trim_start) {
            Some(next) => span::starts_with_quote(next) || span::leading_key(next).is_some(),
            None => span::leading_key(after).is_some_and(|(key, rest)| {
                let is_value = || {
                    Reader::new(rest, 1, &mut RepairBudget::default()).read(0).is_ok()
                        || rest.starts_with(['{', '['])
                };
                span::starts_with_quote(after) || (declares(key) && is_value())
            }),
        };
        let prose_start =
            self.removed.iter().map(|(range, _)| range.end).take_while(|&end| end <= value.start).last();
        let before = after_markup(&self.text[prose_start.unwrap_or(0)..value.start]);
        let earlier_members = span::starts_with_quote(before)
            && span::leading_key(before).is_some_and(|(key, rest)| declares(key) || rest.contains(','));
        let (actual, offset) = match self.loose_bracket.filter(|&at| at >= value.end) {
            _ if more_members => ("closed early, with more members after it", self.text.len() - after.len()),
            _ if earlier_members => ("without its opening bracket", value.start - before.len()),
            Some(at) => ("followed by a bracket that closes nothing", at),
            None => return Ok(()),
        };
        let mut error =
            Error::new(Code::Syntax, Path::root(), "one JSON value with balanced brackets", actual)
                .quoting(Quotes::Nothing);
        error.offset = Some(offset);
        Err(error)
    }

    /// The pieces of the text when the value at `kept` is chosen. `joined` are the places of `{}` and copies.
    pub(in crate::repair) fn layout(&self, kept: &Range<usize>, joined: &[Range<usize>]) -> Layout<'t> {
        let removed = self.removed.iter().cloned();
        let joined = joined.iter().map(|range| (range.clone(), RepairCode::JoinedValue));
        let others = removed.chain(joined).map(|(range, code)| (range, PieceKind::Removed(code)));
        Layout::new(self.text, others.chain([(kept.clone(), PieceKind::Value)]).collect())
    }

    /// Whether a word stands before the candidate on its line, and whether one stands after it.
    pub(in crate::repair) fn words_beside(&self, found: &Found) -> (bool, bool) {
        let is_between = |it: char| !it.is_alphanumeric() && !"\n{}[]<>".contains(it);
        let before = self.text[..found.span.start].trim_end_matches(is_between);
        let after = self.text[found.span.end..].trim_start_matches(is_between);
        (before.ends_with(char::is_alphanumeric), after.starts_with(char::is_alphanumeric))
    }
}

/// Each step gives the offset at which the scan goes on.
impl ValueFinder<'_, '_> {
    fn read(&mut self, start: usize) -> Result<(Read, usize), Flaw> {
        Reader::new(self.scan.text, self.depth, &mut self.budget).read(start)
    }

    fn read_outline(&mut self, start: usize) -> Option<(Read, usize)> {
        let (guide, mut budget) = (self.guide.take()?, self.budget.clone());
        let outline = Reader::new(self.scan.text, self.depth, &mut budget).read_outline(start, guide)?;
        self.budget = budget;
        Some(outline)
    }

    fn mark(&mut self, at: usize) -> Result<usize, Flaw> {
        let rest = &self.scan.text[at..];
        let first = rest.as_bytes()[0];
        match matches!(first, b'<' | b'[' | TRIANGLE).then(|| Thinking::at(rest)).flatten() {
            Some(Thinking::Starts(mark)) => {
                let length = Thinking::length(rest, mark).ok_or_else(|| Kind::CUT_OFF.at(at + rest.len()))?;
                self.think_block(at..at + length)
            }
            Some(Thinking::Ends(mark)) => self.unopened_think_block(at, at + mark.len()),
            None => match first {
                b'<' | TRIANGLE => Ok(at + 1),
                b'}' | b']' => Ok(self.closing_bracket(at)),
                b'[' if let Some((_, length)) = Markup::at(rest) => Ok(at + length),
                _ => self.opening_bracket(at),
            },
        }
    }

    fn think_block(&mut self, block: Range<usize>) -> Result<usize, Flaw> {
        let end = block.end;
        self.scan.removed.push((block, RepairCode::Think));
        if self.scan.found.is_empty() { self.lone_scalar(end) } else { Ok(end) }
    }

    /// An end with no start makes all before it reasoning, unless a value stands between two ends.
    fn unopened_think_block(&mut self, mark: usize, end: usize) -> Result<usize, Flaw> {
        let is_second = self.scan.removed.iter().any(|(_, code)| *code == RepairCode::Think);
        if is_second && self.scan.found.iter().any(|found| self.scan.is_meant_as_value(found)) {
            return Err(Kind::SecondThinkEnd.at(end));
        }
        // The mark may be inside a string whose quotes were not escaped, and what follows it as well.
        if let Some(first) = self.scan.found.iter().find(|found| self.scan.is_meant_as_value(found)) {
            let text = self.scan.text;
            let has_bare_quote = |found: &Found| match &found.reading {
                Ok(_) => span::starts_with_quote(&text[found.span.end..]),
                Err(flaw) => {
                    let holds_mark = found.span.end == mark && !text[..mark].ends_with('\n');
                    (flaw.kind == Kind::BareQuote || holds_mark) && self.scan.is_meant_as_value(found)
                }
            };
            if self.scan.found.iter().any(has_bare_quote)
                || has_stray_quote(&text[first.span.start..end], '"')
            {
                return Err(Kind::BareQuote.at(first.span.start));
            }
        }
        self.scan.found.clear();
        self.scan.removed.retain(|(_, code)| *code == RepairCode::Bom);
        self.left_open = 0;
        self.think_block(self.start..end)
    }

    /// Takes a string, number or literal that has only fences and tags around it.
    fn lone_scalar(&mut self, from: usize) -> Result<usize, Flaw> {
        let text = self.scan.text;
        let body = after_markup(&text[from..]);
        if body.is_empty() || body.starts_with(['{', '[']) {
            return Ok(from);
        }
        let start = text.len() - body.len();
        match self.read(start) {
            Ok((read, end)) if after_markup(&text[end..]).is_empty() => {
                self.scan.found.push(Found { span: start..end, reading: Ok(read) });
                Ok(text.len())
            }
            Err(flaw) if flaw.is_final() && body.starts_with('"') => Err(flaw),
            _ => Ok(from),
        }
    }

    fn opening_bracket(&mut self, start: usize) -> Result<usize, Flaw> {
        let text = self.scan.text;
        let (end, reading) = match self.read_outline(start).map_or_else(|| self.read(start), Ok) {
            Ok((read, end)) => (end, Ok(read)),
            Err(flaw) if flaw.is_final() => return Err(flaw),
            Err(flaw) => match span::end(text, start) {
                Some(end) => (end.max(flaw.offset), Err(flaw)),
                None if !span::may_stay_open(&text[start..]) || self.left_open == OPEN_BRACKETS => {
                    // Text that stops at a fence or tag is cut off; elsewhere the flaw says more.
                    let stops = Markup::at(&text[flaw.offset..]).is_some() || self.left_open > 0;
                    return Err(if stops { Kind::CUT_OFF.at(flaw.offset) } else { flaw });
                }
                None => {
                    self.left_open += 1;
                    (flaw.offset, Err(flaw))
                }
            },
        };
        self.scan.found.push(Found { span: start..end, reading });
        Ok(end)
    }

    fn closing_bracket(&mut self, at: usize) -> usize {
        let bytes = self.scan.text.as_bytes();
        let last = self.scan.found.last().filter(|found| found.reading.is_ok());
        let gap = bytes[..at].iter().rposition(|byte| !byte.is_ascii_whitespace()).map_or(0, |last| last + 1);
        if last.is_some_and(|found| found.span.end == gap && token::skip_space(bytes, gap) == at) {
            self.scan.removed.push((at..at + 1, RepairCode::SurplusBracket));
        } else {
            self.scan.loose_bracket = Some(at);
        }
        at + 1
    }
}
