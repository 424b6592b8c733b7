//! Calls that a model wrote in its text.
//!
//! [`scan`] finds them, with the help of the [`formats`]. [`standing`] sets aside those that are only
//! quoted, and [`arguments`] turns the others' values into the JSON that the guard judges.

mod arguments;
mod cursor;
mod flaw;
mod formats;
mod hold;
mod json_call;
mod lead_in;
mod literal;
mod marks;
mod prose;
mod scan;
mod standing;

use std::collections::HashSet;
use std::ops::Range;

use arguments::Arguments;
use flaw::{Doubt, Flaw};
use formats::{Look, WrittenCall};
pub use hold::TextHold;
use lead_in::LeadIn;
use scan::{Piece, PieceKind, Scanned};

use super::Toolset;
use super::raw_call::{Origin, RawCall};
use crate::json::Path;
use crate::{Repair, RepairCode};

/// No more calls that cannot be read are reported. The first already refuses its reply.
const MOST_UNREADABLE: usize = 16;

/// A call in the text.
pub(super) struct Written {
    pub(super) call: RawCall,
    /// Whether it has marks that only calls have.
    pub(super) is_marked: bool,
    /// Where it starts, or the list that it is written in.
    pub(super) start: usize,
    /// Whether words beside it may change it, withhold it or take it back.
    pub(super) has_remark: bool,
}

/// What a model's text holds.
#[derive(Default)]
pub(super) struct TextReading {
    /// The calls that it makes or may be making. Those that it quotes, or drafts as it reasons, are not here.
    pub(super) calls: Vec<Written>,
    /// Where they stand, with their wrappers.
    pub(super) ranges: Vec<Range<usize>>,
    /// Whether there are words beside them, outside the reasoning.
    pub(super) has_prose: bool,
    /// Whether it has anything but reasoning, white space and tokens that say nothing.
    pub(super) has_content: bool,
    /// The names in the calls that its reasoning drafts.
    pub(super) drafts: Vec<String>,
}

pub(super) fn read(text: &str, tools: &Toolset) -> TextReading {
    if text.is_empty() {
        return TextReading::default();
    }
    let Scanned { mut pieces, drafts } = scan::scan(text, tools);
    let mut reading =
        TextReading { drafts, has_content: has_content(text, &pieces), ..TextReading::default() };
    if !pieces.iter().any(|piece| matches!(piece.kind, PieceKind::Calls(..))) || is_answer(text, tools) {
        return reading;
    }
    let (groups, has_prose) = standing::groups(text, &pieces, tools);
    reading.has_prose = has_prose;
    let is_reasoning = |piece: &Piece| piece.doubt == Some(Doubt::Reasoning);
    let made: HashSet<&str> =
        pieces.iter().filter(|it| !is_reasoning(it)).map(|it| &text[it.range.clone()]).collect();
    let mut broken = BrokenCalls::default();
    for group in groups {
        // Reasoning is shown as it arrives, so that nothing can be taken out of it afterwards.
        if !pieces[group.pieces.clone()].iter().any(is_reasoning) {
            reading.ranges.push(group.range);
        }
        for piece in &mut pieces[group.pieces] {
            let source = &text[piece.range.clone()];
            let is_draft = is_reasoning(piece) && made.contains(source);
            let PieceKind::Calls(calls, look) = &mut piece.kind else { continue };
            if is_draft {
                continue;
            }
            let is_marked = *look == Look::Marked;
            let doubt = piece.doubt.or(group.doubt).or(broken.doubt_about(source, is_marked));
            for (position, call) in std::mem::take(calls).into_iter().enumerate() {
                let is_open = matches!(call.arguments, Err(Flaw::OpenValue));
                if broken.note(&call) {
                    // Only the first holds the text, or the calls of a long list would each copy it.
                    let call = raw_call(call, (position == 0).then_some(source), doubt, tools);
                    let (start, has_remark) = (piece.range.start, group.has_remark);
                    reading.calls.push(Written { call, is_marked, start, has_remark });
                }
                // All the rest is part of this call.
                if is_open {
                    if let Some(range) =
                        reading.ranges.last_mut().filter(|range| range.end >= piece.range.end)
                    {
                        range.end = text.len();
                    }
                    return reading;
                }
            }
        }
    }
    reading
}

/// The names in all the calls of `reasoning`, however they are meant.
pub(super) fn drafts(reasoning: &str, tools: &Toolset) -> Vec<String> {
    if reasoning.is_empty() {
        return Vec::new();
    }
    let Scanned { pieces, mut drafts } = scan::scan(reasoning, tools);
    for piece in pieces {
        if let PieceKind::Calls(calls, _) = piece.kind {
            drafts.extend(calls.into_iter().map(|call| call.name.into_owned()));
        }
    }
    drafts
}

/// Whether `text` ends by saying that the model is about to act.
pub(super) fn announces_call(text: &str) -> bool {
    LeadIn::of(text) == LeadIn::Announces
}

/// `text` without the calls at `ranges`. What a [`TextHold`] may have let through stays.
pub(super) fn without_calls(text: &str, ranges: &[Range<usize>], tools: &Toolset) -> String {
    let shown = TextHold::new(tools).safe_len(text);
    let (mut kept, mut at) = (String::new(), 0);
    for range in ranges.iter().filter(|range| range.start >= shown) {
        kept.push_str(&text[at..range.start]);
        at = range.end;
    }
    kept.push_str(&text[at..]);
    kept.truncate(kept.trim_end().len().max(shown));
    kept
}

fn has_content(text: &str, pieces: &[Piece]) -> bool {
    let mut at = 0;
    for piece in pieces {
        if matches!(piece.kind, PieceKind::Calls(..)) || !text[at..piece.range.start].trim_start().is_empty()
        {
            return true;
        }
        at = piece.range.end;
    }
    !text[at..].trim_start().is_empty()
}

/// Whether `text` is just the structured answer that was asked for, which may itself describe a call.
fn is_answer(text: &str, tools: &Toolset) -> bool {
    tools.offered_answer().is_some_and(|answer| {
        let view = answer.schema().view();
        view.root().declares_keys && answer.schema().parse(text).is_ok_and(|it| it.repairs().is_empty())
    })
}

/// The calls so far that could not be read. Where each ends is a guess, so a later call may be in its values.
#[derive(Default)]
struct BrokenCalls {
    count: usize,
    /// Whether one has values in which a later call could stand just as it is.
    has_raw_values: bool,
}

impl BrokenCalls {
    /// Counts `call` if it is broken, and says whether it is to be reported.
    fn note(&mut self, call: &WrittenCall) -> bool {
        let Err(flaw) = &call.arguments else { return true };
        self.count += 1;
        self.has_raw_values |= !matches!(flaw, Flaw::Json(_)) && !call.name.is_empty();
        self.count <= MOST_UNREADABLE
    }

    fn doubt_about(&self, source: &str, is_marked: bool) -> Option<Doubt> {
        // Inside a JSON string, its quotes would be escaped.
        let is_apart = is_marked && !self.has_raw_values && source.contains("\"name\"");
        (self.count > 0 && !is_apart).then_some(Doubt::Enclosed)
    }
}

fn raw_call(written: WrittenCall, source: Option<&str>, doubt: Option<Doubt>, tools: &Toolset) -> RawCall {
    let mut call = RawCall { name: written.name.into_owned(), origin: Origin::Text, ..RawCall::default() };
    call.repairs.push(Repair { code: RepairCode::CallInText, path: Path::root(), was: source.into() });
    let json = match (written.arguments, tools.tool_called(None, &call.name)) {
        (Err(flaw), _) => Err(flaw.into()),
        (Ok(arguments), Some(tool)) => arguments.into_json(tool, tools),
        // The guard refuses it for its name.
        (Ok(Arguments::Json(json)), None) => Ok((json.into_owned(), Vec::new())),
        (Ok(_), None) => Ok((source.unwrap_or_default().into(), Vec::new())),
    };
    match json {
        Ok((json, repairs)) => {
            call.arguments = json;
            call.repairs.extend(repairs);
        }
        Err(fault) => (call.arguments, call.fault) = (source.unwrap_or_default().into(), Some(fault)),
    }
    if let Some(doubt) = doubt {
        call.refuse(doubt.into());
    }
    call
}
