//! The texts that go back to the model.

use super::{Repair, RepairCode};
use crate::Refusal;
use crate::check::Code;

/// How many errors or keys one text names.
const SHOWN: usize = 10;
/// The most characters of a path, which may hold the model's own keys.
const PATH_LENGTH: usize = 80;
/// The most characters of one problem.
const PROBLEM_LENGTH: usize = 400;

pub(crate) fn feedback(refusal: &Refusal) -> String {
    let errors = refusal.errors();
    let mut text = String::from(if refusal.is_call() {
        "This call was refused, and the tool did not run."
    } else {
        "This output was refused and not used."
    });
    for error in errors.iter().take(SHOWN) {
        let line = match error.own_message() {
            Some(message) => clip(message, PROBLEM_LENGTH),
            None if error.path.is_empty() => format!("it {}", clip(&error.problem(), PROBLEM_LENGTH)),
            None => {
                clip(&error.path.to_string(), PATH_LENGTH) + " " + &clip(&error.problem(), PROBLEM_LENGTH)
            }
        };
        text.extend(["\n- ", &line]);
    }
    if errors.len() > SHOWN {
        text += &format!("\n- and {} more", errors.len() - SHOWN);
    }
    text + "\n" + next_step(refusal)
}

/// A model that is asked for JSON after a tool call writes the arguments as text, and the call is lost.
fn next_step(refusal: &Refusal) -> &'static str {
    match (refusal.is_call(), refusal.errors().first().map(|error| error.code)) {
        (true, Some(Code::Truncated)) => {
            "Call the tool again with all its arguments; make them shorter if they were too long."
        }
        (true, Some(Code::LostCall)) => {
            "Make the call again, as a tool call. If you meant none, give your answer, and show a call only \
             as an example in a code block."
        }
        (true, Some(Code::Stopped)) => "Call the tool again.",
        (true, Some(Code::UnknownTool | Code::WrongTool)) => {
            "Call the tool that you mean again, by its own name."
        }
        (true, _) => "Correct this and call the tool again, with all its arguments.",
        (false, Some(Code::Truncated)) => "Send the whole value again; make it shorter if it was too long.",
        (false, Some(Code::Stopped)) => "Send it again, as one JSON value.",
        (false, _) => "Correct this and send the whole value again, as JSON alone.",
    }
}

pub(crate) fn notice(repairs: &[Repair]) -> Option<String> {
    let mut dropped = repairs.iter().filter(|repair| repair.code == RepairCode::DroppedKey);
    let shown = dropped.by_ref().take(SHOWN).map(|repair| clip(&repair.path.to_string(), PATH_LENGTH));
    let keys = shown.reduce(|keys, key| keys + ", " + &key)?;
    let more = Some(dropped.count()).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    Some(format!("Note: these keys are not declared and were ignored: {keys}{}.", more.unwrap_or_default()))
}

/// At most `length` characters of `text`, on one line.
fn clip(text: &str, length: usize) -> String {
    if text.len() <= length && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let breaks = |character: char| character.is_control() || matches!(character, '\u{2028}' | '\u{2029}');
    let mut rest = text.chars().map(|character| if breaks(character) { ' ' } else { character });
    let mut clipped: String = rest.by_ref().take(length).collect();
    clipped.extend(rest.next().map(|_| '…'));
    clipped
}
