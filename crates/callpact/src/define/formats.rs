//! The keywords that check a string.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::LazyLock;

use icu_normalizer::{
    ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing,
};
use regex::Regex;

use crate::json::Value;
use crate::schema::{Format, Node, Pattern, Types};

/// The most milliseconds that an ECMAScript date can be from 1970.
pub(super) const LAST_EPOCH: i64 = 8_640_000_000_000_000;

/// A keyword that is its `pattern`, `and` perhaps more; or a `test` that exports as a looser pattern.
macro_rules! keyword {
    ($name:expr, $expected:expr, $example:expr, $format:expr, pattern $pattern:expr $(, and $more:expr)?) => {
        keyword!($name, $expected, $example, $format, Some($pattern), test |text| {
            static REGEX: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new($pattern).ok());
            REGEX.as_ref().is_some_and(|regex| regex.is_match(text)) $(&& $more(text))?
        })
    };
    ($name:expr, $expected:expr, $example:expr, $format:expr, $pattern:expr, test $test:expr) => {
        Format { name: $name, expected: $expected, example: $example, format: $format, pattern: $pattern, test: $test }
    };
}

macro_rules! uuid {
    ($version:literal) => {
        keyword!(concat!("string.uuid.v", $version), concat!("a version ", $version, " UUID"),
            concat!("6f1c2a9e-3b4d-", $version, "e5f-8a6b-7c8d9e0f1a2b"), Some("uuid"),
            pattern concat!("^", uuid!(pattern $version), "$"))
    };
    (pattern $version:literal) => {
        concat!("[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-", $version, "[0-9a-fA-F]{3}-[89abAB][0-9a-fA-F]{3}-[0-9a-fA-F]{12}")
    };
}

macro_rules! iso_date {
    ($before_time:literal) => {
        concat!(
            "^[+-]?[0-9]{4}(?:-(?:0[1-9]|1[0-2])(?:-(?:0[1-9]|[12][0-9]|3[01]))?",
            "|(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])",
            "|-?W(?:0[1-9]|[1-4][0-9]|5[0-3])(?:-?[1-7])?",
            "|-?(?:00[1-9]|0[1-9][0-9]|[12][0-9]{2}|3[0-5][0-9]|36[0-6]))?",
            "(?:",
            $before_time,
            "(?:(?:[01][0-9]|2[0-3])(?::?[0-5][0-9]){0,2}(?:[.,][0-9]+)?|24:?00(?::?00)?)",
            "(?:[Zz]|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)?)?$"
        )
    };
}

macro_rules! semver_part {
    () => {
        "(?:0|[1-9][0-9]*|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
    };
}

pub(super) static INTEGER: Format =
    keyword!("string.integer", "an integer string", "7", None, pattern "^(?:0|-?[1-9][0-9]*)$");

pub(super) static NUMERIC: Format = keyword!("string.numeric", "a numeric string", "1.5", None,
    pattern r"^(?:0|-?(?:[1-9][0-9]*(?:\.[0-9]+)?|0?\.[0-9]+)(?:[eE][+-]?[0-9]{1,9})?)$");

pub(super) static ARRAY_INDEX: Format =
    keyword!("Array.index", "a non-negative integer string", "0", None, pattern "^(?:0|[1-9][0-9]*)$");

pub(super) static ALL: &[&Format] = &[
    &INTEGER,
    &NUMERIC,
    &keyword!("string.alpha", "only letters", "abc", None, pattern "^[A-Za-z]*$"),
    &keyword!("string.alphanumeric", "only letters and digits", "abc1", None, pattern "^[A-Za-z0-9]*$"),
    &keyword!("string.digits", "only digits", "123", None, pattern "^[0-9]*$"),
    &keyword!("string.hex", "only hex digits", "0f", None, pattern "^[0-9A-Fa-f]+$"),
    &keyword!("string.base64", "base64-encoded", "dG9vbA==", None,
        pattern "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"),
    &keyword!("string.base64.url", "base64url-encoded", "dG9vbA", None,
        pattern "^(?:[A-Za-z0-9_-]{4})*(?:[A-Za-z0-9_-]{2}(?:==|%3D%3D)?|[A-Za-z0-9_-]{3}(?:=|%3D)?)?$"),
    &keyword!("string.email", "an email address", "name@example.org", Some("email"),
        pattern r"^[A-Za-z0-9_%+'-]+(?:\.[A-Za-z0-9_%+'-]+)*@(?:[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*\.)+[A-Za-z]{2,}$",
        and has_mailbox_lengths),
    // Not the format `uri`, which refuses the spaces and letters that a browser takes.
    #[cfg(feature = "url")]
    &keyword!("string.url", "a URL", "https://example.org/", None, pattern "^[A-Za-z][A-Za-z0-9+.-]*:",
        and |text| url::Url::parse(text).is_ok()),
    &keyword!("string.uuid", "a UUID", "6f1c2a9e-3b4d-4e5f-8a6b-7c8d9e0f1a2b", Some("uuid"),
        pattern concat!("^(?:", uuid!(pattern "[1-8]"), "|0{8}(?:-0{4}){3}-0{12}|[fF]{8}(?:-[fF]{4}){3}-[fF]{12})$")),
    &uuid!("1"),
    &uuid!("2"),
    &uuid!("3"),
    &uuid!("4"),
    &uuid!("5"),
    &uuid!("6"),
    &uuid!("7"),
    &uuid!("8"),
    &keyword!(
        "string.ip",
        "an IP address",
        "192.0.2.1",
        None,
        Some("^[0-9A-Fa-f:.]+(?:%[0-9A-Za-z._~-]+)?$"),
        test | text | is_ipv4(text) || is_ipv6(text)
    ),
    &keyword!("string.ip.v4", "an IPv4 address", "192.0.2.1", Some("ipv4"), None, test is_ipv4),
    // Not the format `ipv6`, which has no zones.
    &keyword!("string.ip.v6", "an IPv6 address", "2001:db8::1", None,
        Some("^[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(?:%[0-9A-Za-z._~-]+)?$"), test is_ipv6),
    &keyword!("string.semver", "a semantic version such as 1.2.3", "1.2.3", None, pattern concat!(
        r"^(?:0|[1-9][0-9]*)(?:\.(?:0|[1-9][0-9]*)){2}(?:-", semver_part!(), r"(?:\.", semver_part!(), ")*)?",
        r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?$")),
    &keyword!("string.creditCard", "a credit card number", "4111111111111111", None, pattern concat!(
        "^(?:4[0-9]{12}(?:[0-9]{3,6})?|3[47][0-9]{13}|(?:6011|65[0-9]{2}|352[89]|35[3-8][0-9])[0-9]{12,15}",
        "|(?:5[1-5][0-9]{2}|222[1-9]|22[3-9][0-9]|2[3-6][0-9]{2}|27[01][0-9]|2720)[0-9]{12})$"), and has_luhn_sum),
    &keyword!("string.json", "a JSON string", "{}", None, None, test | text | read_json(text).is_some()),
    &keyword!(
        "string.regex",
        "a regular expression",
        "a+",
        None,
        None,
        test | text | Pattern::new(text).is_ok()
    ),
    &keyword!("string.date", "a date", "2030-01-31", None, pattern iso_date!("[T ]"), and is_in_calendar),
    &keyword!("string.date.iso", "an ISO 8601 date", "2030-01-31", None, pattern iso_date!("T"), and is_in_calendar),
    &keyword!("string.date.epoch", "an integer string of milliseconds since 1970", "1900000000000", None,
        pattern "^(?:0|-?[1-9][0-9]{0,15})$", and |text: &str| text.parse::<i64>().is_ok_and(|it| it.abs() <= LAST_EPOCH)),
    &keyword!("string.lower.preformatted", "in lower case", "abc", None, pattern r"^\P{Lu}*$"),
    &keyword!("string.upper.preformatted", "in upper case", "ABC", None, pattern r"^\P{Ll}*$"),
    &keyword!("string.capitalize.preformatted", "capitalized", "Abc", None, pattern r"^\p{Lu}"),
    &keyword!(
        "string.trim.preformatted",
        "trimmed",
        "abc",
        None,
        Some(r"^(?:\S(?:[\s\S]*\S)?)?$"),
        test | text | trim(text).len() == text.len()
    ),
    &keyword!("string.normalize.NFC.preformatted", "in Unicode form NFC", "abc", None, None, test is_nfc),
    &keyword!("string.normalize.NFD.preformatted", "in Unicode form NFD", "abc", None, None, test is_nfd),
    &keyword!("string.normalize.NFKC.preformatted", "in Unicode form NFKC", "abc", None, None, test is_nfkc),
    &keyword!("string.normalize.NFKD.preformatted", "in Unicode form NFKD", "abc", None, None, test is_nfkd),
    &ARRAY_INDEX,
];

/// The strings that pass `format`.
pub(super) fn node(format: &'static Format) -> Node {
    let mut node = Node::of(Types::STRING);
    node.string_mut().formats.push(format);
    node
}

/// Without ECMAScript's white space at either end.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|it: char| it == '\u{feff}' || (it.is_whitespace() && it != '\u{85}'))
}

/// JSON inside a string, where a byte order mark is only a stray character.
pub(super) fn read_json(text: &str) -> Option<Value> {
    text.parse().ok().filter(|_| !text.starts_with('\u{feff}'))
}

fn is_nfc(text: &str) -> bool {
    Composing::new_nfc().is_normalized(text)
}

fn is_nfd(text: &str) -> bool {
    Decomposing::new_nfd().is_normalized(text)
}

fn is_nfkc(text: &str) -> bool {
    Composing::new_nfkc().is_normalized(text)
}

fn is_nfkd(text: &str) -> bool {
    Decomposing::new_nfkd().is_normalized(text)
}

fn has_mailbox_lengths(text: &str) -> bool {
    text.split_once('@').is_some_and(|(local, domain)| {
        local.len() <= 64 && text.len() <= 254 && domain.split('.').all(|label| label.len() <= 63)
    })
}

fn is_ipv4(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
}

fn is_ipv6(text: &str) -> bool {
    let (address, zone) = text.split_once('%').unwrap_or((text, "0"));
    let is_zone_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"._~-".contains(&byte);
    address.parse::<Ipv6Addr>().is_ok() && !zone.is_empty() && zone.bytes().all(is_zone_byte)
}

fn has_luhn_sum(digits: &str) -> bool {
    let digits = digits.bytes().rev().map(|digit| u32::from(digit - b'0'));
    let sum: u32 =
        digits.zip([1, 2].into_iter().cycle()).map(|(digit, by)| digit * by / 10 + digit * by % 10).sum();
    sum.is_multiple_of(10)
}

/// Whether the day of a date that has the ISO form exists in its month or year.
fn is_in_calendar(text: &str) -> bool {
    let date =
        text.trim_start_matches(['+', '-']).split(['T', ' ']).next().unwrap_or_default().replace('-', "");
    let field = |range| date.get(range).and_then(|digits: &str| digits.parse::<u32>().ok()).unwrap_or(0);
    let year = field(0..4);
    let leap = u32::from(year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400)));
    match (date.len(), field(4..6)) {
        (7, _) => field(4..7) <= 365 + leap,
        (8, 2) => field(6..8) <= 28 + leap,
        (8, 4 | 6 | 9 | 11) => field(6..8) <= 30,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_passes_its_keyword_and_its_exported_pattern() {
        for &format in ALL {
            assert!((format.test)(format.example), "{}", format.name);
            let pattern = Pattern::new(format.pattern.unwrap_or_default()).unwrap();
            assert_eq!(pattern.is_match(format.example), Ok(true), "{}", format.name);
        }
    }
}
