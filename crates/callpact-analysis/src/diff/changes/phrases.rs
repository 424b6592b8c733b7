//! Phrases for changes, and changes to what a schema only says. All of a user's text is written as JSON.

use callpact::Value;
use callpact::schema::Types;

use super::{Effect, LocalChange};
use crate::diff::{ChangeCode, Verdict};

/// The most characters of a value that are shown.
const SHOWN: usize = 200;
/// How many characters of a changed text are shown on each side of the change.
const CONTEXT: usize = 30;
/// The most values that a list names.
const NAMED: usize = 20;

/// The value as JSON, with its end left out if it is long.
pub(in crate::diff) fn short(value: &Value) -> String {
    let text = value.to_string();
    match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}... ({} characters)", &text[..end], text.chars().count()),
        None => text,
    }
}

pub(super) fn values<'v>(values: impl IntoIterator<Item = &'v Value>) -> String {
    let mut rest = values.into_iter();
    let named = rest.by_ref().take(NAMED).map(short).collect::<Vec<_>>().join(", ");
    match rest.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

pub(super) fn types(types: Types) -> String {
    match types & Types::JSON {
        Types::JSON => "anything".into(),
        Types::NONE => "nothing".into(),
        types => callpact::check::list(types.names()),
    }
}

/// The words for a break that no keyword explains, from a `verdict` that is not `yes`.
pub(in crate::diff) fn unexplained(verdict: &Verdict, is_output: bool) -> String {
    let verb = if is_output { "can now give" } else { "no longer takes" };
    match verdict {
        Verdict::No { witness } => format!("{verb} values such as {}", short(witness)),
        _ => "a rule changed in a way that is not proved safe".into(),
    }
}

/// That `what` is new, gone or different. `None` if it is the same.
pub(super) fn transition(what: &str, old: Option<String>, new: Option<String>) -> Option<String> {
    match (old, new) {
        (Some(old), Some(new)) if old != new => Some(format!("{what} was {old}, is now {new}")),
        (None, Some(new)) => Some(format!("{what} added: {new}")),
        (Some(old), None) => Some(format!("{what} removed (was {old})")),
        _ => None,
    }
}

/// The change to a description, a title, a default or another remark.
pub(in crate::diff) fn remark(
    keyword: &str,
    old: Option<&Value>,
    new: Option<&Value>,
) -> Option<LocalChange> {
    if old == new {
        return None;
    }
    let facts = [keyword.into(), old.cloned().into_iter().collect(), new.cloned().into_iter().collect()];
    // New words go to a model, so that a reviewer sees all of them, however long.
    let (old, new) = match (old.and_then(Value::as_str), new.and_then(Value::as_str)) {
        (Some(old), Some(new)) => (Some(excerpt(old, new)), Some(excerpt(new, old))),
        _ => (old.map(short), new.map(Value::to_string)),
    };
    let code = match keyword {
        "description" => ChangeCode::DescriptionChanged,
        "default" => ChangeCode::DefaultChanged,
        _ => ChangeCode::AnnotationChanged,
    };
    let is_word = keyword.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let what = if is_word { keyword.to_owned() } else { Value::from(keyword).to_string() };
    Some(LocalChange::new(code, Effect::NONE, transition(&what, old, new)?).about(facts))
}

/// The changes between two lists of remarks, in which a keyword may repeat.
pub(in crate::diff) fn remarks(old: &[(&str, Value)], new: &[(&str, Value)]) -> Vec<LocalChange> {
    let only_in = |one: &[(&str, Value)], other: &[(&str, Value)]| {
        let (mut others, one) = (other.iter().collect::<hashbrown::HashSet<_>>(), one.iter().enumerate());
        one.filter(|(_, it)| others.insert(it)).map(|(index, _)| index).collect::<Vec<_>>()
    };
    let mut gone: Vec<_> = only_in(old, new).into_iter().map(|index| &old[index]).collect();
    let mut found = Vec::new();
    for (keyword, value) in only_in(new, old).into_iter().map(|index| &new[index]) {
        let before = gone.iter().position(|it| it.0 == *keyword).map(|at| &gone.remove(at).1);
        found.extend(remark(keyword, before, Some(value)));
    }
    found.extend(gone.into_iter().filter_map(|(keyword, value)| remark(keyword, Some(value), None)));
    found
}

/// The part of `text` in which it differs from `other`.
fn excerpt(text: &str, other: &str) -> String {
    let (letters, others): (Vec<_>, Vec<_>) = (text.chars().collect(), other.chars().collect());
    let front = letters.iter().zip(&others).take_while(|(a, b)| a == b).count();
    let back =
        letters[front..].iter().rev().zip(others[front..].iter().rev()).take_while(|(a, b)| a == b).count();
    let cut = |same: usize| if same > 2 * CONTEXT { (same - CONTEXT, "...") } else { (0, "") };
    let ((start, before), (end, after)) = (cut(front), cut(back));
    let middle: String = letters[start..letters.len() - end].iter().collect();
    Value::from(format!("{before}{middle}{after}")).to_string()
}

/// Whether two names look like spellings of one: `max_depth`, `maxDepth`, `depth`.
pub(in crate::diff) fn are_alike(one: &str, other: &str) -> bool {
    callpact::check::likely_meant(one, [other]).is_some()
}

/// Pairs things that are gone with things that are new, best `score` first. A score of zero is no pair.
pub(in crate::diff) fn best_pairs(
    gone: usize,
    new: usize,
    mut score: impl FnMut(usize, usize) -> usize,
) -> Vec<(usize, usize)> {
    /// Past this many comparisons, nothing is paired.
    const COMPARISONS: usize = 40_000;
    if gone * new > COMPARISONS {
        return Vec::new();
    }
    let all = (0..gone).flat_map(|old| (0..new).map(move |new| (old, new)));
    let mut scored: Vec<_> =
        all.map(|(old, new)| (score(old, new), old, new)).filter(|it| it.0 > 0).collect();
    scored.sort_by_key(|&(score, ..)| std::cmp::Reverse(score));
    let mut pairs: Vec<(usize, usize)> = Vec::new();
    for (_, old, new) in scored {
        if pairs.iter().all(|pair| pair.0 != old && pair.1 != new) {
            pairs.push((old, new));
        }
    }
    pairs
}
