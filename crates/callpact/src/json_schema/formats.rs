//! The values of `format` that are asserted.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::schema::{Format, Pattern};

macro_rules! formats {
    ($($name:literal $test:ident $expected:literal $example:literal;)*) => {
        /// The format that JSON Schema calls `name`, if it is one that is asserted.
        pub fn format(name: &str) -> Option<&'static Format> {
            match name {
                $($name => {
                    static FORMAT: Format = Format {
                        name: $name,
                        expected: $expected,
                        format: Some($name),
                        pattern: None,
                        example: $example,
                        test: $test,
                    };
                    Some(&FORMAT)
                })*
                _ => None,
            }
        }
    };
}

formats! {
    "date-time" is_date_time "a date and time with an offset, such as 2024-05-17T09:30:00Z" "2024-05-17T09:30:00Z";
    "date" is_date "a date such as 2024-05-17" "2024-05-17";
    "time" is_time "a time with an offset, such as 09:30:00Z" "09:30:00Z";
    "duration" is_duration "a duration such as P1DT12H" "P1D";
    "email" is_email "an email address" "a@example.com";
    "hostname" is_hostname "a host name" "example.com";
    "ipv4" is_ipv4 "an IPv4 address" "192.0.2.1";
    "ipv6" is_ipv6 "an IPv6 address" "2001:db8::1";
    "uri" is_uri "an absolute URI" "https://example.com/";
    "uuid" is_uuid "a UUID" "123e4567-e89b-42d3-a456-426614174000";
    "regex" is_regex "a regular expression" "a+";
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<u32> {
    (tens.is_ascii_digit() && ones.is_ascii_digit())
        .then(|| u32::from(tens - b'0') * 10 + u32::from(ones - b'0'))
}

/// RFC 3339 `full-date`.
pub(crate) fn is_date(text: &str) -> bool {
    date(text.as_bytes()).is_some()
}

fn date(bytes: &[u8]) -> Option<()> {
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2] = bytes else { return None };
    let year = two_digits(y1, y2)? * 100 + two_digits(y3, y4)?;
    let days = match two_digits(m1, m2)? {
        1 | 3 | 5 | 7 | 8 | 10 | 12 => 31,
        4 | 6 | 9 | 11 => 30,
        2 => 28 + u32::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
        _ => return None,
    };
    (1..=days).contains(&two_digits(d1, d2)?).then_some(())
}

/// RFC 3339 `full-time`.
pub(crate) fn is_time(text: &str) -> bool {
    time(text.as_bytes()).is_some()
}

fn time(bytes: &[u8]) -> Option<()> {
    const DAY: u32 = 24 * 60;
    let minutes = |clock: &[u8]| {
        let &[h1, h2, b':', m1, m2] = clock else { return None };
        let (hour, minute) = (two_digits(h1, h2)?, two_digits(m1, m2)?);
        (hour < 24 && minute < 60).then_some(hour * 60 + minute)
    };
    let (clock, &[b':', s1, s2, ref rest @ ..]) = bytes.split_at_checked(5)? else { return None };
    let offset = match rest {
        [b'.', b'0'..=b'9', more @ ..] => {
            &more[more.iter().take_while(|byte| byte.is_ascii_digit()).count()..]
        }
        _ => rest,
    };
    let to_utc = match offset {
        b"Z" | b"z" => 0,
        [b'+', clock @ ..] => DAY - minutes(clock)?,
        [b'-', clock @ ..] => minutes(clock)?,
        _ => return None,
    };
    let (utc, second) = ((minutes(clock)? + to_utc) % DAY, two_digits(s1, s2)?);
    // A leap second ends a day in UTC.
    (second < 60 || second == 60 && utc == DAY - 1).then_some(())
}

/// RFC 3339 `date-time`.
pub(crate) fn is_date_time(text: &str) -> bool {
    matches!(text.as_bytes().split_at_checked(10),
        Some((day, [b'T' | b't', rest @ ..])) if date(day).and(time(rest)).is_some())
}

/// RFC 3339 `duration`: whole numbers, with no unit skipped between two that are given.
pub(crate) fn is_duration(text: &str) -> bool {
    let run = |part: &str, units: &str| {
        let mut given = part
            .split_inclusive(|c: char| !c.is_ascii_digit())
            .map(|term| term.chars().last().filter(|_| term.len() > 1));
        let from = given.next().flatten().and_then(|first| units.find(first));
        from.is_some_and(|from| {
            let mut later = units[from + 1..].chars();
            given.all(|unit| unit.is_some() && unit == later.next())
        })
    };
    text.strip_prefix('P').is_some_and(|rest| match rest.split_once('T') {
        Some((days, clock)) => (days.is_empty() || run(days, "YMD")) && run(clock, "HMS"),
        None => run(rest, "YMD") || run(rest, "W"),
    })
}

/// RFC 5321 `Mailbox`.
pub(crate) fn is_email(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@') else { return false };
    let in_atom = |byte: &u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-/=?^_`{|}~".contains(byte);
    let local_fits = match local.as_bytes() {
        [b'"', quoted @ .., b'"'] => is_quoted_text(quoted),
        atoms => atoms.split(|&byte| byte == b'.').all(|atom| !atom.is_empty() && atom.iter().all(in_atom)),
    };
    let domain_fits = match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => address.strip_prefix("IPv6:").map_or_else(|| is_ipv4(address), is_ipv6),
        None => is_hostname(domain),
    };
    local.len() <= 64 && local_fits && domain_fits
}

fn is_quoted_text(mut bytes: &[u8]) -> bool {
    loop {
        bytes = match bytes {
            [] => return true,
            [b'\\', b' '..=b'~', rest @ ..] => rest,
            [byte @ b' '..=b'~', rest @ ..] if !matches!(byte, b'"' | b'\\') => rest,
            _ => return false,
        };
    }
}

/// An RFC 1123 host name, whose `xn--` labels must spell valid international ones.
pub(crate) fn is_hostname(text: &str) -> bool {
    let mut international = false;
    let plain = text.as_bytes().split(|&byte| byte == b'.').all(|label| {
        international |= label.get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"xn--"));
        matches!(label.len(), 1..=63)
            && !matches!(label, [b'-', ..] | [.., b'-'])
            && label.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-')
    });
    text.len() <= 253 && plain && (!international || is_international(text))
}

/// Without Unicode's tables no such name is known to be valid.
#[cfg(not(feature = "url"))]
fn is_international(_: &str) -> bool {
    false
}

#[cfg(feature = "url")]
#[cold]
fn is_international(host: &str) -> bool {
    let (decoded, mapping) = idna::domain_to_unicode(host);
    mapping.is_ok() && decoded.split('.').filter(|label| !label.is_ascii()).all(fits_idna_2008)
}

/// The rules of RFC 5891 and RFC 5892 that the mapping of UTS 46 leaves out.
#[cfg(feature = "url")]
fn fits_idna_2008(label: &str) -> bool {
    let chars: Vec<_> = label.chars().collect();
    let japanese =
        |c: &char| matches!(c, '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fa}' | '\u{3400}'..='\u{9fff}');
    let fits = |(at, &c): (usize, &char)| {
        let (before, after) = (at.checked_sub(1).map(|at| chars[at]), chars.get(at + 1).copied());
        match c {
            '\u{640}' | '\u{7fa}' | '\u{302e}' | '\u{302f}' | '\u{3031}'..='\u{3035}' | '\u{303b}' => false,
            '\u{b7}' => before == Some('l') && after == Some('l'),
            '\u{375}' => matches!(after, Some('\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}')),
            '\u{5f3}' | '\u{5f4}' => matches!(before, Some('\u{591}'..='\u{5f4}')),
            '\u{30fb}' => chars.iter().any(japanese),
            '\u{660}'..='\u{669}' => !chars.iter().any(|c| matches!(c, '\u{6f0}'..='\u{6f9}')),
            _ => true,
        }
    };
    !matches!(chars[..], ['-', ..] | [.., '-'] | [_, _, '-', '-', ..]) && chars.iter().enumerate().all(fits)
}

/// Four decimal numbers with no leading zeros.
pub(crate) fn is_ipv4(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
}

/// RFC 4291, with no zone.
pub(crate) fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

/// RFC 3986 `URI`.
pub(crate) fn is_uri(text: &str) -> bool {
    fluent_uri::Uri::parse(text).is_ok()
}

/// The hyphenated form, of any version and in either case.
pub(crate) fn is_uuid(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| {
        if matches!(at, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}

/// An ECMAScript regular expression.
pub(crate) fn is_regex(text: &str) -> bool {
    Pattern::is_ecmascript(text)
}
