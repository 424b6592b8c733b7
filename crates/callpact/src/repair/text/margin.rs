//! What stands around a value: think-blocks, fences, tags and prose.

use super::read::word;
use crate::json::Path;
use crate::repair::{Repair, RepairCode};

/// The marks around a model's reasoning. Case does not matter.
const THINK_MARKS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<reflection>", "</reflection>"),
    ("<scratchpad>", "</scratchpad>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel|>analysis", "<|end|>"),
];

/// Anything longer between angle brackets is prose.
const TAG_LENGTH: usize = 120;

/// A mark of a think-block.
pub(crate) enum Thinking {
    /// A block starts, which this mark will end.
    Starts(&'static str),
    /// A block ends with this mark. Some chat templates write its start for the model.
    Ends(&'static str),
}

fn starts_with_mark(text: &[u8], mark: &str) -> bool {
    text.get(..mark.len()).is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()))
}

impl Thinking {
    /// The mark that `text` starts with.
    pub(crate) fn at(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<Self> {
        let text = text.as_ref();
        // Most brackets open an array.
        text.get(1).filter(|second| second.is_ascii_alphabetic() || matches!(second, b'/' | b'|'))?;
        THINK_MARKS.iter().find_map(|&(start, end)| {
            if starts_with_mark(text, start) {
                Some(Self::Starts(end))
            } else {
                // This one ends every kind of message, so that alone it says nothing.
                (end != "<|end|>" && starts_with_mark(text, end)).then_some(Self::Ends(end))
            }
        })
    }

    /// Whether `text`, which is still arriving, is too short to tell if it starts with a mark.
    pub(crate) fn may_come(text: &[u8]) -> bool {
        let mut marks = THINK_MARKS.iter().flat_map(|(start, end)| [start.as_bytes(), end.as_bytes()]);
        marks.any(|mark| mark.len() > text.len() && mark[..text.len()].eq_ignore_ascii_case(text))
    }

    /// The length of `text` up to and with the mark `end`.
    pub(crate) fn length(text: &(impl AsRef<[u8]> + ?Sized), end: &str) -> Option<usize> {
        let text = text.as_ref();
        let mut starts = memchr::memchr_iter(end.as_bytes()[0], text);
        starts.find(|&at| starts_with_mark(&text[at..], end)).map(|at| at + end.len())
    }
}

/// The fence or tag that `text` starts with, and its length.
pub(super) fn markup(text: &str) -> Option<(RepairCode, usize)> {
    match *text.as_bytes().first()? {
        mark @ (b'`' | b'~') => {
            let marks = text.bytes().take_while(|&byte| byte == mark).count();
            let language = word(&text[marks..]);
            let is_language = language.starts_with(char::is_alphabetic)
                && marks >= 3
                && text[marks + language.len()..].trim_start_matches(' ').chars().next().is_none_or(|next| {
                    matches!(next, '\n' | '\r') && !language.is_empty()
                        || language.eq_ignore_ascii_case("json")
                });
            (mark == b'`' || marks >= 3)
                .then_some((RepairCode::Fence, marks + if is_language { language.len() } else { 0 }))
        }
        b'<' | b'[' if Thinking::at(text).is_some() => None,
        b'<' => {
            let length = text.bytes().take(TAG_LENGTH).position(|byte| byte == b'>')?;
            let mut words = text[1..length].split_whitespace();
            // Some languages write a sentence without spaces.
            (words.next().is_some_and(|name| name.chars().all(|it| it.is_ascii() || !it.is_alphabetic()))
                && words.all(|word| word.contains('='))
                && !text[..length].contains(['{', '[']))
            .then_some((RepairCode::Tag, length + 1))
        }
        b'[' => {
            let length = text.bytes().take(TAG_LENGTH).position(|byte| byte == b']')?;
            let name = text[1..length].trim_start_matches('/');
            (name.starts_with("TOOL_") && name == word(name)).then_some((RepairCode::Tag, length + 1))
        }
        _ => None,
    }
}

/// `text` without the white space, fences and tags at its start, each of which `removed` is told of.
pub(super) fn after_markup(mut text: &str, mut removed: impl FnMut(RepairCode, &str)) -> &str {
    loop {
        text = text.trim_ascii_start();
        let Some((code, length)) = markup(text) else { return text };
        removed(code, &text[..length]);
        text = &text[length..];
    }
}

/// Records the removal of `gap`, a stretch of text that holds no part of the value.
pub(super) fn record(gap: &str, repairs: &mut Vec<Repair>) {
    let mut note = |code, was: &str| repairs.push(Repair { code, path: Path::root(), was: was.into() });
    // JSON's white space has no form feed, which must not pass for it unrecorded.
    let rest = if gap.contains('\x0c') { gap } else { after_markup(gap, &mut note).trim_ascii_end() };
    match rest.rsplit_once('\n') {
        Some((prose, line)) if after_markup(line, |_, _| {}).is_empty() => {
            note(RepairCode::Prose, prose.trim_ascii_end());
            after_markup(line, note);
        }
        _ if rest.is_empty() => {}
        _ if rest == "," => note(RepairCode::TrailingComma, rest),
        _ => note(RepairCode::Prose, rest),
    }
}
