//! Calls that a model wrote in its text.

mod elements;
mod scan;

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use scan::{Doubt, Piece, PieceKind};

use super::Toolset;
use super::envelope::envelopes;
use super::raw_call::{Origin, RawCall};
use crate::check::{Code, Error, Quotes, quoted};
use crate::json::{Path, Span};
use crate::repair::{Repair, RepairCode, WRAPPERS, only_presents, text_withholds_call};
use crate::{Outcome, Refusal, Schema};

/// The keys under which models nest a call, in imitation of an API.
const HOLDERS: [&str; 5] = ["tool_calls", "tool_call", "function_call", "functionCall", "function"];
/// The keys beside a call's name and arguments that carry no intent.
const LABELS: [&str; 5] = ["name", "type", "id", "call_id", "index"];

/// A call in the text.
pub(super) struct Written {
    pub(super) call: RawCall,
    pub(super) tagged: bool,
    /// Whether words beside it may change it, withhold it or take it back.
    pub(super) has_remark: bool,
}

/// The calls in `text`, and whether there is prose beside them. Think-blocks hold neither.
pub(super) fn calls(text: &str, tools: &Toolset) -> (Vec<Written>, bool) {
    let (pieces, mut prose) = scan::pieces(text, tools);
    let content = |piece: &Piece| text[piece.range.clone()].trim();
    let is_reasoning = |piece: &Piece| piece.doubt == Some(Doubt::Reasoning);
    let outside_reasoning: HashSet<_> =
        pieces.iter().filter(|piece| !is_reasoning(piece)).map(content).collect();
    let (mut calls, mut follows_unreadable, mut follows_raw_text) = (Vec::new(), false, false);
    let (mut last_call, mut is_withheld) = (None, false);
    for (position, piece) in pieces.iter().enumerate() {
        let tagged = piece.kind != PieceKind::Bare;
        // Models draft calls as they think. Only one in tags that is never made can have been meant.
        if is_reasoning(piece) && (!tagged || outside_reasoning.contains(content(piece))) {
            continue;
        }
        let (found, has_prose) = match &piece.kind {
            PieceKind::OtherFormat(name) => (vec![in_other_format(name, content(piece), tools)], false),
            _ => PieceReader { tools, tagged }.piece(&text[piece.range.clone()]),
        };
        prose |= !is_reasoning(piece) && (has_prose || found.is_empty());
        // Where an unreadable call ends is a guess, so a bare object after it may be one of its values. If
        // those are raw text, so may a call in tags.
        let doubt =
            piece.doubt.or((follows_raw_text || (follows_unreadable && !tagged)).then_some(Doubt::Enclosed));
        if found.iter().any(|call| call.fault.is_some()) {
            follows_unreadable = true;
            follows_raw_text |= ["</arg_value>", "parameter>"].iter().any(|end| content(piece).contains(end));
        }
        let gap =
            &text[piece.range.end..pieces.get(position + 1).map_or(text.len(), |next| next.range.start)];
        let rest_of_tag = gap.split_once(scan::CLOSE).filter(|_| tagged).map_or("", |(rest, _)| rest);
        // Calls with no words between them share their lead-in.
        let lead_in = &text[pieces[..position].last().map_or(0, |last| last.range.end)..piece.range.start];
        is_withheld = text_withholds_call(lead_in).unwrap_or(is_withheld);
        let has_remark = is_withheld || !only_presents(rest_of_tag, "", content(piece));
        for mut call in found {
            last_call = Some(piece);
            if let Some(doubt) = doubt {
                call.refuse(doubtful(doubt));
            }
            calls.push(Written { call: RawCall { origin: Origin::Text, ..call }, tagged, has_remark });
        }
    }
    // Words between two calls introduce the second. Those after the last may be about any of them.
    if let (Some(piece), Some(last)) = (last_call, calls.last())
        && !only_presents(&text[piece.range.end..], &last.call.name, content(piece))
    {
        for written in &mut calls {
            written.has_remark = true;
        }
    }
    (calls, prose)
}

fn doubtful(doubt: Doubt) -> Refusal {
    let (code, expected, actual) = match doubt {
        Doubt::Reasoning => (Code::Prose, "a call after all reasoning", "in what may be reasoning"),
        Doubt::Enclosed => (Code::Prose, "a call that stands on its own", "inside something else"),
        Doubt::OpenList => (Code::Truncated, "in a complete list of calls", "in one that is never closed"),
    };
    Error::new(code, Path::root(), expected, actual).quoting(Quotes::Nothing).into()
}

fn in_other_format(name: &str, text: &str, tools: &Toolset) -> RawCall {
    let call = RawCall { name: name.into(), arguments: text.into(), ..RawCall::default() };
    match tools.tool(name).map(|tool| elements::arguments(text, tool)) {
        Some(Ok((arguments, later))) => {
            let recovered = Repair { code: RepairCode::CallInText, path: Path::root(), was: text.into() };
            RawCall { arguments, repairs: [vec![recovered], later].concat(), ..call }
        }
        Some(Err(fault)) => RawCall { fault: Some(fault), ..call },
        // The guard refuses it for its name.
        None => call,
    }
}

struct PieceReader<'t> {
    tools: &'t Toolset,
    tagged: bool,
}

impl PieceReader<'_> {
    /// The calls in `piece`, and whether it has prose beside them.
    fn piece(&self, piece: &str) -> (Vec<RawCall>, bool) {
        if !self.tagged && !piece.contains("name") {
            return (Vec::new(), true);
        }
        let (mut found, mut prose) = (Vec::new(), false);
        let read = match envelopes(piece).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([part]) => self.gather(part, &mut found),
            _ => self.repaired(piece).and_then(|call| {
                prose = call.repairs().iter().any(|repair| repair.code == RepairCode::Prose);
                for part in envelopes(&call.value().to_string()) {
                    self.gather(&part?, &mut found)?;
                }
                Ok(())
            }),
        };
        if let Err(fault) = read {
            found.extend(self.unreadable(piece, fault));
        }
        // Only the first holds the text, or many calls in one piece would each copy it.
        let mut was = Some(piece);
        for call in &mut found {
            call.repairs.push(Repair {
                code: RepairCode::CallInText,
                path: Path::root(),
                was: was.take().into(),
            });
        }
        (found, prose)
    }

    /// The piece under the rules of `parse`.
    fn repaired<'p>(&self, piece: &'p str) -> Outcome<'p> {
        static ANY_OBJECT: LazyLock<Schema> = LazyLock::new(|| {
            Schema::from_json_schema(&crate::object! { "type" => "object" }).expect("a valid schema")
        });
        ANY_OBJECT.clone().with_limits(self.tools.limits()).parse(piece)
    }

    /// The refused call, if a piece that cannot be read was meant as one.
    fn unreadable(&self, piece: &str, fault: Refusal) -> Option<RawCall> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:name["']?[ \n]*:[ \n]*["']|<function=)([^"'<>\n]+)"#).expect("a valid pattern")
        });
        let name = NAME.captures(piece).map(|found| found[1].to_owned()).unwrap_or_default();
        let meant = self.tagged
            || self.tools.find(&name).is_some()
            || (!name.is_empty() && piece.contains("arguments"));
        meant.then(|| RawCall { name, fault: Some(fault), ..RawCall::default() })
    }

    fn gather(&self, part: &Span, found: &mut Vec<RawCall>) -> Result<(), Refusal> {
        let not_a_call =
            || Error::new(Code::Required, Path::root(), "an object with `name` and `arguments`", "");
        if let Some(items) = part.as_array() {
            for item in items {
                self.gather(item, found)?;
            }
            return Ok(());
        }
        let members = part.as_object().ok_or_else(not_a_call)?;
        let first = found.len();
        let holder = HOLDERS.into_iter().find(|key| part.has(key) && !part.has("name"));
        let arguments = WRAPPERS.into_iter().find(|key| members.contains_key(key));
        if let Some(holder) = holder {
            self.gather(&part[holder], found)?;
        } else if part.has("name") {
            let raw = RawCall::with_value(
                &Span::ABSENT,
                &part["name"],
                arguments.map_or(const { &Span::ABSENT }, |key| &part[key]),
            );
            let is_definition = arguments == Some("parameters") && part.has("description");
            let is_call = arguments == Some("arguments")
                || (arguments.is_some() && self.tools.find(&raw.name).is_some());
            found.extend((self.tagged || (is_call && !is_definition)).then_some(raw));
        } else if self.tagged {
            return Err(not_a_call().into());
        }
        let is_stray =
            |key: &&str| !LABELS.contains(key) && Some(*key) != holder.or(arguments) && part.has(key);
        if let Some(stray) = members.keys().find(is_stray) {
            let actual = format!("beside {}", quoted(stray));
            let fault =
                Error::new(Code::Undeclared, Path::root(), "a call with only `name` and `arguments`", actual);
            for call in &mut found[first..] {
                call.refuse(fault.clone().into());
            }
        }
        Ok(())
    }
}
