//! The texts that go back to the model.

use super::{Repair, RepairCode};
use crate::check::{Code, Error};

/// How many errors or keys one text names.
const SHOWN: usize = 10;
/// The most characters of a path, which may hold the model's own keys.
const PATH_LENGTH: usize = 80;
/// The most characters of one problem.
const PROBLEM_LENGTH: usize = 400;

pub(crate) fn feedback(errors: &[Error]) -> String {
    let mut text = String::from("This output was refused and not used.");
    for error in errors.iter().take(SHOWN) {
        let (path, message) = (error.path.to_string(), error.message());
        let line = match message.strip_prefix(&path) {
            Some(_) if path.is_empty() && message.starts_with("must ") => {
                format!("it {}", clip(&message, PROBLEM_LENGTH))
            }
            Some(problem) => clip(&path, PATH_LENGTH) + &clip(problem, PROBLEM_LENGTH),
            None => clip(&message, PROBLEM_LENGTH),
        };
        text.extend(["\n- ", &line]);
    }
    if errors.len() > SHOWN {
        text += &format!("\n- and {} more", errors.len() - SHOWN);
    }
    text + match errors.first().map(|error| error.code) {
        Some(Code::Truncated) => "\nSend the whole value again; make it shorter if it was too long.",
        Some(Code::Stopped) => "\nSend it again, as one JSON value.",
        _ => "\nCorrect this and send the whole value again, as JSON alone.",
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
