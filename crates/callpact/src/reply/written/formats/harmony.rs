//! Harmony, of gpt-oss: `<|start|>assistant to=functions.N<|channel|>commentary json<|message|>{…}<|call|>`.
//!
//! The recipient makes a message a call, whatever its channel. The parts of a header come in several
//! orders, and run together where a server has dropped the tokens. Muse has the same headers.

use super::{Format, Found, Look};
use crate::reply::written::cursor::Cursor;

const MESSAGE: &str = "<|message|>";
const TOKENS: [&str; 3] = ["<|start|>", "<|channel|>", "<|constrain|>"];
const WORDS: [&str; 6] = ["assistant", "commentary", "analysis", "final", "json", "code"];
/// No header has more parts.
const PARTS: usize = 12;

pub(super) const FORMAT: Format =
    Format { wrappers: &[], words: &["to=", "assistant", "commentary", "analysis"], read };

fn read<'t>(cursor: &mut Cursor<'t>) -> Option<Found<'t>> {
    if !TOKENS.iter().chain(FORMAT.words).any(|start| cursor.sees(start)) {
        return None;
    }
    let (mut recipient, mut is_analysis, mut has_token) = (None, false, false);
    for _ in 0..PARTS {
        if recipient.is_none() && cursor.eat("to=") {
            recipient = Some(cursor.name());
        } else if cursor.eat_any(&TOKENS).is_some() {
            has_token = true;
        } else if let Some(word) = cursor.eat_any(&WORDS) {
            is_analysis |= word == "analysis";
        } else {
            break;
        }
        cursor.run(|byte| byte == b' ');
    }
    let has_message = cursor.eat(MESSAGE);
    let Some(recipient) = recipient else {
        return has_message.then_some(if is_analysis {
            Found::ReasoningStarts("<|end|>")
        } else {
            Found::Filler
        });
    };
    let function = recipient.strip_prefix("functions.");
    let name = without_header_words(function.unwrap_or(recipient), cursor);
    if function.is_none() && (has_message || !has_token) {
        if !has_message {
            return None;
        }
        match recipient {
            _ if cursor.is_offered(name) => {}
            "self" => return Some(Found::ReasoningStarts("<|eom|>")),
            "user" | "assistant" | "all" | "commentary" => return Some(Found::Filler),
            _ => {}
        }
    }
    // Muse's message holds the whole call, in another format.
    if has_message && cursor.sees("<atem:") {
        return Some(Found::Opens(&super::invoke::MESSAGE));
    }
    Some(Found::json_call(name, cursor.json_arguments(), Look::Marked))
}

/// The tool's name in `searchcommentary` or `searchjson`, where a token between the words was dropped.
fn without_header_words<'t>(written: &'t str, cursor: &Cursor) -> &'t str {
    let mut name = written;
    while !cursor.is_offered(name) {
        match WORDS.iter().find_map(|word| name.strip_suffix(word)) {
            Some(shorter) => name = shorter,
            None => return written,
        }
    }
    name
}

/// Where the reasoning ends, if `text` starts with an analysis message whose tokens were dropped.
pub(in crate::reply::written) fn unmarked_reasoning(text: &str) -> Option<usize> {
    let starts_message = |at: &usize| {
        let after = &text[at + "assistant".len()..];
        ["commentary", "final", " to=", "analysis to="].iter().any(|word| after.starts_with(word))
    };
    text.starts_with("analysis")
        .then(|| text.match_indices("assistant").map(|(at, _)| at).find(starts_message))?
}
