//! The ways in which models write calls, one file for each, behind one interface.
//!
//! A [`Format`] only reads what starts at a cursor. Where to look, and whether a call that is found there is
//! meant, is decided elsewhere and is the same for all.

mod deepseek;
mod dsml;
mod elements;
mod gemma;
mod glm;
mod harmony;
mod hermes;
mod invoke;
mod kimi_k2;
mod kimi_k3;
mod llama;
mod minimax;
mod mistral;
mod name_first;
mod pythonic;
mod qwen_coder;

use std::borrow::Cow;

pub(super) use harmony::unmarked_reasoning;
pub(super) use pythonic::GEMINI_PREFIX;

use super::arguments::Arguments;
use super::cursor::{Cursor, is_in_name};
use super::flaw::Flaw;
use super::json_call;
use crate::repair::Thinking;

/// The first that reads something wins. Kimi's marks come before DeepSeek's, whose misspellings include them.
const FORMATS: [Format; 15] = [
    hermes::FORMAT,
    llama::FORMAT,
    harmony::FORMAT,
    mistral::FORMAT,
    kimi_k2::FORMAT,
    kimi_k3::FORMAT,
    deepseek::FORMAT,
    qwen_coder::FORMAT,
    glm::FORMAT,
    minimax::FORMAT,
    dsml::FORMAT,
    invoke::FORMAT,
    gemma::FORMAT,
    pythonic::FORMAT,
    name_first::FORMAT,
];

/// The tokens that end a turn or part its pieces, and say nothing else.
const FILLERS: [&str; 16] = [
    "<|im_end|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<|end|>",
    "<|call|>",
    "<|return|>",
    "<|observation|>",
    "<|end_of_msg|>",
    "<｜end▁of▁sentence｜>",
    "<end_of_turn>",
    "<turn|>",
    "<|tool_response>",
    "<start_function_response>",
];

/// The names of the tags that are one plain word. Each other tag has a prefix, a bar or an underscore.
pub(super) const TAG_WORDS: [&str; 6] = ["function", "invoke", "calls", "tools", "json", "TOOLCALL"];

/// One way of writing calls.
struct Format {
    /// The marks with one spelling that stand around its calls.
    wrappers: &'static [Wrapper],
    /// The words that it may start with, beside a bracket or the name of a tool.
    words: &'static [&'static str],
    /// Reads what starts at the cursor. Once it has seen enough to know that a call is meant, it gives one,
    /// with a flaw if need be, and leaves the cursor where it stopped understanding.
    read: for<'t> fn(&mut Cursor<'t>) -> Option<Found<'t>>,
}

/// A pair of marks around calls.
#[derive(Debug)]
pub(super) struct Wrapper {
    pub(super) open: &'static str,
    pub(super) close: Option<&'static str>,
    pub(super) kind: WrapperKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WrapperKind {
    /// It announces a call. The call shows its own end, and servers drop the closing mark as a stop token.
    Call,
    /// It announces any number of calls, so that only its closing mark shows that none was cut off.
    List,
    /// It is a list too, but ordinary text uses it for other things, so that it announces nothing.
    Ordinary,
}

impl Wrapper {
    const fn new(kind: WrapperKind, open: &'static str, close: &'static str) -> Self {
        Self { open, close: Some(close), kind }
    }

    const fn without_end(open: &'static str) -> Self {
        Self { open, close: None, kind: WrapperKind::Call }
    }
}

/// What starts at some place in the text.
pub(super) enum Found<'t> {
    /// One call, or a list that is written as one expression.
    Calls(Vec<WrittenCall<'t>>, Look),
    Opens(&'static Wrapper),
    Closes(WrapperKind),
    /// A token that says nothing.
    Filler,
    /// The start of reasoning, which this mark will end.
    ReasoningStarts(&'static str),
    /// The end of reasoning whose start may have been in the prompt.
    ReasoningEnds,
    /// JSON that is no call.
    Data,
    /// An object that is no call and is not JSON, and where it seems to end.
    BrokenData {
        end: usize,
    },
}

/// How surely the way in which something is written shows that it is a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Look {
    /// It has marks that only calls have.
    Marked,
    /// It could be data.
    Bare,
    /// It could be a line of a program.
    Code,
}

impl Look {
    /// The look of a format that has no marks of its own.
    pub(super) fn of(cursor: &Cursor) -> Self {
        if cursor.wrapper.is_some() { Self::Marked } else { Self::Bare }
    }
}

/// A call as the text has it.
pub(super) struct WrittenCall<'t> {
    /// It is empty if it could not be read.
    pub(super) name: Cow<'t, str>,
    pub(super) arguments: Result<Arguments<'t>, Flaw>,
}

impl<'t> Found<'t> {
    pub(super) fn call(name: &'t str, arguments: Result<Arguments<'t>, Flaw>, look: Look) -> Self {
        Self::Calls(vec![WrittenCall { name: name.into(), arguments }], look)
    }

    /// A call whose arguments are the text `json`.
    fn json_call(name: &'t str, json: Result<&'t str, Flaw>, look: Look) -> Self {
        Self::call(name, json.map(|json| Arguments::Json(json.into())), look)
    }
}

/// Reads what starts at the cursor, in whatever format. If nothing does, the cursor stays where it is.
pub(super) fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    if !may_start(cursor) {
        return None;
    }
    let (start, mut hit_end) = (cursor.at, cursor.hit_end);
    let mut attempt = |read: for<'a> fn(&mut Cursor<'a>) -> Option<Found<'a>>, cursor: &mut Cursor<'t>| {
        cursor.hit_end = false;
        let found = read(cursor);
        hit_end |= cursor.hit_end;
        cursor.hit_end = hit_end;
        if found.is_none() {
            cursor.go_back(start);
        }
        found
    };
    (FORMATS.iter().find_map(|format| attempt(format.read, cursor))).or_else(|| attempt(mark, cursor))
}

/// A quick test that spares most brackets and words of ordinary text the attempt of every format.
fn may_start(cursor: &mut Cursor) -> bool {
    match cursor.rest().as_bytes() {
        _ if cursor.wrapper.is_some() => true,
        [b'<', b' ', after @ ..] | [b'<', b'/', b' ', after @ ..] => matches!(after, [] | [b'i' | b'c', ..]),
        [b'<', b'/', name @ ..] | [b'<', name @ ..] => {
            let (word, after) =
                name.split_at(name.iter().take_while(|it| it.is_ascii_alphanumeric()).count());
            after.first().is_none_or(|next| !next.is_ascii() || b":|_".contains(next))
                || TAG_WORDS.iter().any(|known| known.as_bytes() == word)
                || (word.len() >= "think".len() && Thinking::at(cursor.rest()).is_some())
        }
        [b'[', inside @ ..] => {
            let agrees =
                |mark: &str| inside.iter().zip(mark.as_bytes()).all(|(a, b)| a.eq_ignore_ascii_case(b));
            let after_name = inside.trim_ascii_start().iter().find(|&&byte| !is_in_name(byte));
            after_name.is_none_or(|next| b"({".contains(next))
                || ["TOOL_CALLS]", "THINK]", "/THINK]"].into_iter().any(agrees)
        }
        [b']', next, ..] => *next == b'<',
        [b']'] => true,
        [b'{', ..] => json_call::may_start(cursor),
        _ if cursor.sees("◁") || FORMATS.iter().flat_map(|it| it.words).any(|word| cursor.sees(word)) => {
            true
        }
        _ => {
            let start = cursor.at;
            let names_tool = cursor.tool_name().is_some();
            cursor.go_back(start);
            names_tool
        }
    }
}

/// Reads a mark with one spelling: a wrapper's, a filler, or one of reasoning.
fn mark<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    for wrapper in FORMATS.iter().flat_map(|format| format.wrappers) {
        if cursor.eat(wrapper.open) {
            return Some(Found::Opens(wrapper));
        }
        if wrapper.close.is_some_and(|close| cursor.eat(close)) {
            return Some(Found::Closes(wrapper.kind));
        }
    }
    if cursor.eat_any(&FILLERS).is_some() {
        return Some(Found::Filler);
    }
    cursor.hit_end |=
        cursor.is_growing && cursor.starts_line() && Thinking::may_come(cursor.rest().as_bytes());
    match Thinking::at(cursor.rest())? {
        Thinking::Starts(end) => Some(Found::ReasoningStarts(end)),
        Thinking::Ends(end) => {
            cursor.at += end.len();
            Some(Found::ReasoningEnds)
        }
    }
}
