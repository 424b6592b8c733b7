//! Calls that a model wrote in its text.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Toolset;
use super::part::{Part, loose_end};
use super::turn::{Origin, RawCall};
use crate::check::{Code, Error};
use crate::guard::quoted;
use crate::json::Path;
use crate::repair::{Repair, RepairCode, Thinking, WRAPPERS};
use crate::{Outcome, Refusal, Schema};

const OPEN: &str = "<tool_call>";
const CLOSE: &str = "</tool_call>";
/// The keys under which models nest a call, in imitation of an API.
const HOLDERS: [&str; 5] = ["tool_calls", "tool_call", "function_call", "functionCall", "function"];
/// The keys beside a call's name and arguments that carry no intent.
const LABELS: [&str; 5] = ["name", "type", "id", "call_id", "index"];

/// A call in the text.
pub(super) struct Written {
    pub(super) call: RawCall,
    pub(super) tagged: bool,
}

/// The calls in `text`, and whether there is prose beside them. Think-blocks hold neither.
pub(super) fn calls(text: &str, tools: &Toolset) -> (Vec<Written>, bool) {
    let Pieces { sure, doubtful, mut prose } = pieces(text);
    let content = |piece: &Piece| text[piece.span.clone()].trim();
    let repeated: HashSet<_> = sure.iter().filter(|_| !doubtful.is_empty()).map(content).collect();
    let doubtful = doubtful.iter().filter(|piece| piece.tagged && !repeated.contains(content(piece)));
    let mut calls = Vec::new();
    for (piece, is_sure) in doubtful.map(|it| (it, false)).chain(sure.iter().map(|it| (it, true))) {
        let (drafts, has_prose) = Reading { tools, tagged: piece.tagged }.piece(&text[piece.span.clone()]);
        prose |= is_sure && (has_prose || drafts.is_empty());
        for mut draft in drafts {
            if !is_sure {
                let actual = "in what may be reasoning";
                draft.refuse(
                    Error::new(Code::Prose, Path::root(), "a call after all reasoning", actual).into(),
                );
            }
            calls.push(Written { call: RawCall { origin: Origin::Text, ..draft }, tagged: piece.tagged });
        }
    }
    (calls, prose)
}

/// An object, or the content of tags that hold none.
struct Piece {
    span: Range<usize>,
    tagged: bool,
}

struct Pieces {
    sure: Vec<Piece>,
    /// Those in a think-block that lacks its start or its end, whose other mark may be only a mention.
    doubtful: Vec<Piece>,
    prose: bool,
}

fn pieces(text: &str) -> Pieces {
    static MORE_MEMBERS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^[\s,}]*["'][^"'\n]+["']\s*:"#).expect("a valid pattern"));
    let find = |needle: &str, from: usize| text[from..].find(needle).map_or(text.len(), |found| from + found);
    let (mut pieces, mut doubtful, mut prose, mut at) = (Vec::new(), Vec::new(), false, 0);
    // Where the open tag's content starts, and how many pieces came before it.
    let mut tag: Option<(usize, usize)> = None;
    // After one search for a closing bracket has failed, later ones stop at a tag, to stay linear.
    let mut fence: Option<usize> = None;
    // How many pieces came before a think-block that never ends.
    let mut endless: Option<usize> = None;
    loop {
        let start =
            memchr::memchr3(b'<', b'[', b'{', &text.as_bytes()[at..]).map_or(text.len(), |found| at + found);
        prose |= has_words(&text[at..start]);
        let rest = &text[start..];
        if rest.is_empty() || rest.starts_with(OPEN) || rest.starts_with(CLOSE) {
            let empty = tag.take().filter(|(_, before)| *before == pieces.len());
            pieces.extend(empty.map(|(content, _)| Piece { span: content..start, tagged: true }));
        }
        let mark = Thinking::at(rest).filter(|_| endless.is_none());
        at = if rest.is_empty() {
            doubtful.extend(pieces.drain(endless.unwrap_or(pieces.len())..));
            return Pieces { sure: pieces, doubtful, prose };
        } else if rest.starts_with('{') {
            fence = fence.map(|fence| if fence < start { find(CLOSE, start) } else { fence });
            let end = loose_end(&text.as_bytes()[..fence.unwrap_or(text.len())], start);
            let end = end.unwrap_or_else(|| *fence.insert(find(CLOSE, start)));
            // An object that was closed early takes the next key along, and is refused for it.
            let end = end + MORE_MEMBERS.find(&text[end..]).map_or(0, |more| more.len());
            pieces.push(Piece { span: start..end, tagged: tag.is_some() });
            end
        } else if rest.starts_with(OPEN) {
            tag = Some((start + OPEN.len(), pieces.len()));
            start + OPEN.len()
        } else if rest.starts_with(CLOSE) {
            start + CLOSE.len()
        } else if let Some(Thinking::Starts(end)) = mark {
            let length = Thinking::length(rest, end);
            endless = length.is_none().then_some(pieces.len());
            start + length.unwrap_or(1)
        } else if let Some(Thinking::Ends(mark)) = mark {
            // Some chat templates open the think-block themselves.
            doubtful.append(&mut pieces);
            (prose, tag) = (false, None);
            start + mark.len()
        } else {
            start + 1
        };
    }
}

/// Whether there is more than punctuation and code fences.
fn has_words(text: &str) -> bool {
    let is_label = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.split("```").enumerate().any(|(position, part)| {
        let part = if position == 0 { part } else { part.trim_start_matches(is_label) };
        part.chars().any(char::is_alphanumeric)
    })
}

struct Reading<'t> {
    tools: &'t Toolset,
    tagged: bool,
}

impl Reading<'_> {
    /// The calls in `piece`, and whether it has prose beside them.
    fn piece(&self, piece: &str) -> (Vec<RawCall>, bool) {
        if !self.tagged && !piece.contains("name") {
            return (Vec::new(), true);
        }
        let (mut drafts, mut prose) = (Vec::new(), false);
        let read = match Part::sequence(piece).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([part]) => self.gather(part, &mut drafts),
            _ => self.repaired(piece).and_then(|call| {
                prose = call.repairs().iter().any(|repair| repair.code == RepairCode::Prose);
                Part::sequence(&call.value().to_string())
                    .try_for_each(|part| self.gather(&part?, &mut drafts))
            }),
        };
        if let Err(fault) = read {
            drafts.extend(self.unreadable(piece, fault));
        }
        // Only the first holds the text, or many calls in one piece would each copy it.
        let mut was = Some(piece);
        for draft in &mut drafts {
            draft.repairs.push(Repair {
                code: RepairCode::CallInText,
                path: Path::root(),
                was: was.take().into(),
            });
        }
        (drafts, prose)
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

    fn gather(&self, part: &Part, drafts: &mut Vec<RawCall>) -> Result<(), Refusal> {
        let not_a_call =
            || Error::new(Code::Required, Path::root(), "an object with `name` and `arguments`", "");
        let members = match part {
            Part::List(items) => return items.iter().try_for_each(|item| self.gather(item, drafts)),
            Part::Record(members) => members,
            _ => return Err(not_a_call().into()),
        };
        let first = drafts.len();
        let holder = HOLDERS.into_iter().find(|key| part.has(key) && !part.has("name"));
        let arguments = WRAPPERS.into_iter().find(|key| members.contains_key(key));
        if let Some(holder) = holder {
            self.gather(&part[holder], drafts)?;
        } else if part.has("name") {
            let draft = RawCall::with_value(
                &Part::Absent,
                &part["name"],
                arguments.map_or(&Part::Absent, |key| &part[key]),
            );
            let is_definition = arguments == Some("parameters") && part.has("description");
            let is_call = arguments == Some("arguments")
                || (arguments.is_some() && self.tools.find(&draft.name).is_some());
            drafts.extend((self.tagged || (is_call && !is_definition)).then_some(draft));
        } else if self.tagged {
            return Err(not_a_call().into());
        }
        let is_stray =
            |key: &&str| !LABELS.contains(key) && Some(*key) != holder.or(arguments) && part.has(key);
        if let Some(stray) = members.keys().find(is_stray) {
            let actual = format!("beside {}", quoted(stray));
            let fault =
                Error::new(Code::Undeclared, Path::root(), "a call with only `name` and `arguments`", actual);
            drafts[first..].iter_mut().for_each(|draft| draft.refuse(fault.clone().into()));
        }
        Ok(())
    }
}
