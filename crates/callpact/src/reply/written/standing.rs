//! Whether the calls that were found are made, in doubt, or only quoted.
//!
//! Calls with nothing but their wrappers between them form a group, and stand or fall together. This runs
//! only for a text in which some call was found.

use std::ops::Range;

use super::flaw::{Doubt, Flaw};
use super::formats::{Look, WrittenCall};
use super::lead_in::{LeadIn, awaits_result, only_awaits_result};
use super::prose::{Enclosure, Fence, Prose};
use super::scan::{Piece, PieceKind, goes_on, is_separator};
use crate::repair::{only_presents, text_withholds_call};
use crate::reply::Toolset;

/// The languages of a fence that only calls stand in.
pub(super) const CALL_LANGUAGES: [&str; 6] =
    ["tool_code", "tool_call", "tool_calls", "tool_use", "tool", "function_call"];
/// The languages of a fence that models put around a call which they mean.
const DATA_LANGUAGES: [&str; 7] = ["", "json", "jsonc", "json5", "xml", "text", "txt"];

/// Calls that are made together.
pub(super) struct Group {
    /// Its positions among the pieces.
    pub(super) pieces: Range<usize>,
    /// Its text, with the code fence that holds nothing else.
    pub(super) range: Range<usize>,
    pub(super) doubt: Option<Doubt>,
    /// Whether words beside it may change it, withhold it or take it back.
    pub(super) has_remark: bool,
    /// Where the prose that leads up to it starts.
    lead_start: usize,
    enclosure: Enclosure,
    /// The least certain look among its calls.
    look: Look,
    /// Whether its last call could not be read to its end, so that what follows may be more of that call.
    is_broken: bool,
}

/// The groups of calls that are not merely quoted, and whether there is prose beside them.
pub(super) fn groups(text: &str, pieces: &[Piece], tools: &Toolset) -> (Vec<Group>, bool) {
    let (found, prose) = gather(text, pieces);
    let ends: Vec<_> = found.iter().skip(1).map(|next| next.range.start).chain([text.len()]).collect();
    let (mut groups, mut lead_in, mut is_withheld) = (Vec::<Group>::new(), LeadIn::None, false);
    for (mut group, end) in found.into_iter().zip(ends) {
        let fence = group.enclosure.fence.map(|fence| &prose.fences[fence]);
        let lead_end = fence.map_or(group.range.start, |fence| fence.range.start.max(group.lead_start));
        let setting = Setting {
            before: &text[group.lead_start..lead_end],
            own: &text[group.range.clone()],
            after: &text[group.range.end..end],
            fence,
        };
        // Calls with no words between them share their lead-in, but a fence shares it only with another.
        lead_in = match LeadIn::of(setting.before) {
            LeadIn::None if fence.is_some() || lead_in == LeadIn::Announces => lead_in,
            own => own,
        };
        // The explanation of an example may speak of waiting too.
        let awaits =
            if lead_in == LeadIn::Shows && fence.is_some() { only_awaits_result } else { awaits_result };
        let is_awaited = end == text.len() && awaits(setting.after);
        let is_quoted = prose.has_words
            && (setting.quotes(&group, lead_in)
                || (setting.may_be_xml_file(lead_in) && !names_tool(&pieces[group.pieces.clone()], tools)));
        if is_quoted && !is_awaited {
            continue;
        }
        is_withheld = text_withholds_call(setting.before).unwrap_or(is_withheld);
        group.has_remark = is_withheld || is_quoted || setting.may_quote(&group, lead_in);
        group.doubt = setting.doubt(&group, &prose);
        let is_own = |fence: &&Fence| {
            !fence.has_words && group.lead_start <= fence.range.start && fence.range.end <= end
        };
        group.range = fence.filter(is_own).map_or(group.range, |fence| fence.range.clone());
        groups.push(group);
    }
    // Words between two calls introduce the second. Those after the last may be about any of them.
    if groups
        .last()
        .is_some_and(|last| !presents(&text[last.range.end..], &text[last.range.clone()], last, pieces))
    {
        for group in &mut groups {
            group.has_remark = true;
        }
    }
    (groups, prose.has_words)
}

fn presents(after: &str, own: &str, group: &Group, pieces: &[Piece]) -> bool {
    let name = pieces[group.pieces.clone()].iter().rev().find_map(|piece| match &piece.kind {
        PieceKind::Calls(calls, _) => calls.last().map(|call| &*call.name),
        _ => None,
    });
    only_presents(after, name.unwrap_or_default(), own) || only_awaits_result(after)
}

fn names_tool(pieces: &[Piece], tools: &Toolset) -> bool {
    pieces.iter().any(|piece| match &piece.kind {
        PieceKind::Calls(calls, _) => calls.iter().any(|call| tools.tool_called(None, &call.name).is_some()),
        _ => false,
    })
}

fn is_broken(calls: &[WrittenCall]) -> bool {
    calls.iter().any(|call| call.arguments.is_err())
}

/// Forms the groups, and reads the prose between them.
fn gather<'t>(text: &'t str, pieces: &[Piece]) -> (Vec<Group>, Prose<'t>) {
    let (mut groups, mut prose) = (Vec::<Group>::new(), Prose::default());
    let (mut at, mut lead_start) = (0, 0);
    // The first of the opening marks that have come since the last prose, and whether a group is still growing.
    let (mut opening, mut is_growing) = (None, false);
    for (position, piece) in pieces.iter().enumerate() {
        if !is_separator(&text[at..piece.range.start]) {
            (opening, is_growing) = (None, false);
        }
        prose.pass(text, at..piece.range.start);
        at = piece.range.end;
        match (&piece.kind, groups.last_mut().filter(|_| is_growing)) {
            (PieceKind::Reasoning, _) => (opening, is_growing, lead_start) = (None, false, at),
            (kind, Some(group)) => {
                (group.pieces.end, group.range.end, lead_start) = (position + 1, at, at);
                if let PieceKind::Calls(calls, look) = kind {
                    (group.look, group.is_broken) = (group.look.max(*look), is_broken(calls));
                }
            }
            (PieceKind::Opening, None) => opening = opening.or(Some(position)),
            (PieceKind::Filler, None) => opening = None,
            (PieceKind::Calls(calls, look), None) => {
                let first = opening.take().unwrap_or(position);
                groups.push(Group {
                    pieces: first..position + 1,
                    range: pieces[first].range.start..at,
                    doubt: None,
                    has_remark: false,
                    lead_start,
                    enclosure: prose.enclosure(),
                    look: *look,
                    is_broken: is_broken(calls),
                });
                (is_growing, lead_start) = (true, at);
            }
        }
    }
    prose.pass(text, at..text.len());
    // The scan gave up, so nothing is known about what stands around the rest.
    let gave_up = |piece: &Piece| matches!(&piece.kind, PieceKind::Calls(calls, _) if matches!(calls[0].arguments, Err(Flaw::TooMuchWork)));
    prose.has_words &= !pieces.last().is_some_and(gave_up);
    (groups, prose)
}

/// The text around one group, up to its neighbours.
struct Setting<'a> {
    /// It ends where the group's fence starts, if it is in one.
    before: &'a str,
    own: &'a str,
    after: &'a str,
    fence: Option<&'a Fence<'a>>,
}

impl Setting<'_> {
    fn follows_colon(&self) -> bool {
        self.before.trim_end().trim_end_matches('*').ends_with([':', '：'])
    }

    fn is_in_call_fence(&self) -> bool {
        self.fence.is_some_and(|fence| CALL_LANGUAGES.contains(&fence.language))
    }

    /// Whether it is in a fence that models do not put around a call which they mean.
    fn is_in_program_fence(&self) -> bool {
        let is_for_data =
            |fence: &Fence| DATA_LANGUAGES.iter().any(|it| it.eq_ignore_ascii_case(fence.language));
        !self.is_in_call_fence() && self.fence.is_some_and(|fence| !is_for_data(fence))
    }

    /// Whether the group has a sign of a quotation, though too few to pass it over in silence.
    fn may_quote(&self, group: &Group, lead_in: LeadIn) -> bool {
        // A model seldom puts its own marks in a fence when it means them.
        let fences_marks = group.look == Look::Marked && self.fence.is_some() && !self.is_in_call_fence();
        match lead_in {
            LeadIn::Disowns | LeadIn::Shows => true,
            LeadIn::Neutral => fences_marks || self.is_in_program_fence() || group.enclosure.is_inline_code,
            LeadIn::Announces | LeadIn::None => false,
        }
    }

    /// Whether the group has only tags that any XML may have, in a fence that words other than a label introduce.
    fn may_be_xml_file(&self, lead_in: LeadIn) -> bool {
        lead_in == LeadIn::Neutral
            && self.fence.is_some_and(|fence| fence.is_closed && fence.language == "xml")
            && self.own.starts_with("<function_calls>")
            && !only_presents(self.before, "", self.own)
    }

    /// Whether the text ends with the group, after a mere label such as `Tool call:`.
    fn is_labelled(&self, group: &Group) -> bool {
        let label = self.before.trim_end_matches(['`', '*', ' ']);
        group.look != Look::Code
            && label.ends_with([':', '：'])
            && !self.after.contains(char::is_alphanumeric)
            && only_presents(label, "", self.own)
    }

    /// Whether the group is only shown. It must be set apart from the prose, or be introduced as an example
    /// and then explained. A model that makes a call ends its turn with it.
    fn quotes(&self, group: &Group, lead_in: LeadIn) -> bool {
        match self.fence.filter(|fence| fence.is_closed && !self.is_in_call_fence()) {
            Some(fence) => self.quotes_in_fence(group, lead_in, fence),
            None => lead_in != LeadIn::Announces && self.quotes_in_prose(group, lead_in),
        }
    }

    fn quotes_in_fence(&self, group: &Group, lead_in: LeadIn, fence: &Fence) -> bool {
        let is_for_data = !self.is_in_program_fence();
        let has_code = if group.is_broken { group.enclosure.follows_code } else { fence.has_code };
        match (lead_in, group.look) {
            (LeadIn::Announces, _) => has_code && !is_for_data,
            _ if has_code || (group.is_broken && !is_for_data) => true,
            (LeadIn::Shows, _) | (_, Look::Code) => true,
            // Words after a bare object that starts the text may be a result that the model has made up.
            (LeadIn::None, Look::Bare) if is_for_data => false,
            _ => self.is_explained(group),
        }
    }

    fn quotes_in_prose(&self, group: &Group, lead_in: LeadIn) -> bool {
        let line_before = self.before.rsplit('\n').next().unwrap_or_default().trim();
        let line_after = self.after.lines().next().unwrap_or_default();
        let (is_shown, is_code) =
            (lead_in == LeadIn::Shows, group.look == Look::Code && !self.is_in_call_fence());
        let is_in_sentence =
            line_before.contains(char::is_alphanumeric) && !line_before.ends_with(['.', '!', '。']);
        let sentence_goes_on = goes_on(self.after)
            && (is_shown || line_after.contains(char::is_alphanumeric))
            && (!group.is_broken || self.own.ends_with(['>', ']']));
        (group.enclosure.is_inline_code && line_after.contains('`') && (is_shown || !self.is_labelled(group)))
            || line_before == ">"
            || (is_in_sentence && sentence_goes_on)
            || (is_shown && self.follows_colon() && self.is_explained(group))
            || (is_code
                && (is_shown || (is_in_sentence && !self.follows_colon()) || self.is_explained(group)))
    }

    /// Whether words follow the group that do more than present it.
    fn is_explained(&self, group: &Group) -> bool {
        !group.is_broken && !only_presents(self.after, "", self.own)
    }

    fn doubt(&self, group: &Group, prose: &Prose) -> Option<Doubt> {
        let is_value = self.fence.is_none()
            && (self.before.ends_with(['"', '\''])
                || self.before.trim_end_matches(' ').ends_with(['=', '(']));
        let is_enclosed = is_value
            || group.enclosure.is_in_element
            || self.fence.is_some_and(|fence| fence.has_code)
            || prose.stray_end.is_some_and(|end| end > group.range.start);
        let is_sample = group.look == Look::Code && (prose.has_words || self.fence.is_some());
        if is_enclosed {
            Some(Doubt::Enclosed)
        } else {
            (is_sample && !self.is_in_call_fence()).then_some(Doubt::Code)
        }
    }
}
