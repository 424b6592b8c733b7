//! Numbers, times, values and states in words for someone who is no programmer.

mod findings;

use callpact::json::Segment;
use callpact::{Path, Value};
use callpact_ledger::{Rate, Record, State, Time};

pub(crate) use self::findings::{cause_words, fault_beside_field, fault_words, repair_words};
use crate::text::shortened;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/// `12,345`.
pub(crate) fn number(count: u64) -> String {
    let (digits, mut grouped) = (count.to_string(), String::new());
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 call`, `2 calls`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

/// `part` of `whole` in percent.
pub(crate) fn share(part: u64, whole: u64) -> String {
    if whole == 0 { "–".into() } else { Rate(part as f64 / whole as f64).to_string() }
}

/// `2 Mar 2026`, in UTC.
pub(crate) fn day(time: Time) -> String {
    let date = time.date().to_string();
    let mut parts = date.rsplitn(3, '-');
    let mut next_number = || parts.next()?.parse::<usize>().ok();
    let (day, month) = (next_number(), next_number().and_then(|month| MONTHS.get(month.checked_sub(1)?)));
    match (day, month, parts.next()) {
        (Some(day), Some(month), Some(year)) => format!("{day} {month} {year}"),
        _ => date.clone(),
    }
}

/// `2 Mar 2026, 09:01 UTC`.
pub(crate) fn moment(time: Time) -> String {
    let minutes = time.unix_millis().div_euclid(60_000).rem_euclid(24 * 60);
    format!("{}, {:02}:{:02} UTC", day(time), minutes / 60, minutes % 60)
}

/// How long ago `time` was: `3 days`.
pub(crate) fn age(time: Time) -> String {
    let minutes = Time::now().unix_millis().saturating_sub(time.unix_millis()).max(0).unsigned_abs() / 60_000;
    match minutes {
        0 => "under a minute".into(),
        1..60 => counted(minutes, "minute"),
        60..2880 => counted(minutes / 60, "hour"),
        _ => counted(minutes / 1440, "day"),
    }
}

pub(crate) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// `Customer id` for `customerId` or `customer_id`. A key that is not made of plain words stays as it is.
pub(crate) fn field_name(key: &str) -> String {
    let is_words = key.starts_with(|it: char| it.is_ascii_lowercase())
        && key.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if !is_words {
        return if key.is_empty() { "(no name)".into() } else { key.into() };
    }
    let mut name = String::new();
    for (character, before) in key.chars().zip(std::iter::once('A').chain(key.chars())) {
        if character.is_ascii_uppercase() && before.is_ascii_lowercase() {
            name.push(' ');
        }
        name.push(if character == '_' { ' ' } else { character.to_ascii_lowercase() });
    }
    capitalized(&name)
}

/// `Guests › item 2 › Email`.
pub(crate) fn place_name(path: &Path) -> String {
    let step = |segment: &Segment| match segment {
        Segment::Key(key) => field_name(&shortened(key, 60)),
        Segment::Index(index) => format!("item {}", index + 1),
    };
    if path.is_empty() {
        "The value".into()
    } else {
        capitalized(&path.iter().map(step).collect::<Vec<_>>().join(" › "))
    }
}

/// A value as a menu shows it.
pub(crate) fn plain_value(value: &Value) -> String {
    match value {
        Value::Null => "No value (null)".into(),
        Value::Bool(true) => "Yes".into(),
        Value::Bool(false) => "No".into(),
        // Quotes tell such a text from the number, or from nothing at all.
        Value::String(text) if !text.is_empty() && text.trim() == text && text.parse::<Value>().is_err() => {
            shortened(text, 120)
        }
        _ => exact_value(Some(value)),
    }
}

/// A value as JSON, for a table of changes.
pub(crate) fn exact_value(value: Option<&Value>) -> String {
    value.map_or_else(|| "not given".into(), |value| shortened(&value.to_string(), 2000))
}

/// What entering `state` means, for a call's history and for the filter.
pub(crate) fn state_words(state: State) -> &'static str {
    match state {
        State::Received => "Received",
        State::Validated => "Read",
        State::Migrated => "Ready to use",
        State::Processed => "Acted on",
        State::Rejected => "Refused",
        State::ManualReview => "Waiting for review",
        State::Dismissed => "Dismissed",
    }
}

/// Where a call stands in a word or two, and the class that colours them.
pub(crate) fn standing(record: &Record) -> (&'static str, &'static str) {
    match record.state {
        State::ManualReview => (state_words(record.state), "fault"),
        State::Dismissed => (state_words(record.state), ""),
        _ if record.correction.is_some() => ("Corrected", "good"),
        _ if !record.repairs.is_empty() => ("Repaired", "repair"),
        _ => ("Accepted", "good"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_numbers_and_times_read_plainly() {
        assert_eq!(
            ["customerId", "dry_run", "$ref", "URL"].map(field_name),
            ["Customer id", "Dry run", "$ref", "URL"]
        );
        assert_eq!([0, 999, 1000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(moment("2026-03-02T09:01:59Z".parse().unwrap()), "2 Mar 2026, 09:01 UTC");
    }
}
