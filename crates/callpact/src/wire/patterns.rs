//! Patterns as each target's engines read them.
//!
//! A pattern is sent only if it is made of parts that are known to be safe there, which may take
//! another spelling with the same meaning. Any other pattern moves into the description.

use std::borrow::Cow;
use std::fmt::Write;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind, Look, Repetition};

use crate::schema::Pattern;

/// Anthropic refuses "large" counts and names no figure.
const LARGE_COUNT: u64 = 100;
/// The most characters and classes in a pattern for a grammar, with its counts multiplied out.
/// llama.cpp makes a rule of each repetition, and gives up at 2,000.
const GRAMMAR_SIZE: u32 = 500;

/// The patterns that a target takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Patterns {
    Any,
    /// What the engines of JavaScript, Python and Rust all compile, since providers check patterns with them.
    Portable,
    /// The same without lookahead.
    Regular,
    /// Nor with a large count.
    Simple,
    /// What a grammar engine can match against the JSON text of a string.
    Grammar,
}

impl Patterns {
    /// `source` as the target takes it, if it does.
    pub(super) fn spell(self, source: &str) -> Option<Cow<'_, str>> {
        let spelled = match self {
            Self::Any => return Some(source.into()),
            Self::Grammar => for_grammar(source)?,
            Self::Portable | Self::Regular | Self::Simple => self.for_validators(source)?,
        };
        Some(if spelled == source { source.into() } else { spelled.into() })
    }

    /// Copies a valid pattern part by part.
    fn for_validators(self, source: &str) -> Option<String> {
        let (mut rest, mut out) = (source, String::with_capacity(source.len()));
        while let Some(next) = take_char(&mut rest) {
            match next {
                '\\' => copy_escape(&mut rest, &mut out)?,
                '[' => copy_class(&mut rest, &mut out)?,
                '(' if rest.starts_with("?:") => out.push('('),
                '(' if rest.starts_with("?=") || rest.starts_with("?!") => {
                    out.push((self == Self::Portable).then_some('(')?);
                }
                '(' if rest.starts_with('?') => {
                    // Engines disagree on how a group is named, and nothing that is sent refers to a name.
                    let name = rest.strip_prefix("?<").or_else(|| rest.strip_prefix("?P<"))?;
                    rest = name.split_once('>').filter(|_| !name.starts_with(['=', '!']))?.1;
                    out.push('(');
                }
                '{' => match largest_count(rest) {
                    Some(count) if self == Self::Simple && count > LARGE_COUNT => return None,
                    Some(_) => out.push('{'),
                    None => out.push_str(r"\{"),
                },
                other => out.push(other),
            }
        }
        Some(out)
    }
}

fn take_char(rest: &mut &str) -> Option<char> {
    let next = rest.chars().next()?;
    *rest = &rest[next.len_utf8()..];
    Some(next)
}

/// The larger count of a quantifier, given the text after its `{`. `None` if that is a plain brace.
fn largest_count(rest: &str) -> Option<u64> {
    let (counts, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != ',')?);
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    let is_quantifier = after.starts_with('}') && !least.is_empty() && !most.contains(',');
    is_quantifier.then(|| if most.is_empty() { least } else { most }.parse().unwrap_or(u64::MAX))
}

/// Copies the escape whose backslash has been read.
fn copy_escape(rest: &mut &str, out: &mut String) -> Option<()> {
    let next = take_char(rest)?;
    let is_whole_character = |digits: &str| u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
    match next {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' | 't' | 'n' | 'r' | 'f' | 'v' | 'x' => out.push('\\'),
        'u' => out.push(is_whole_character(rest.get(..4)?).and(Some('\\'))?),
        // These need no backslash, and with one Rust reads the first two as the ends of a word.
        '<' | '>' | ' ' => {}
        _ if next.is_ascii_punctuation() => out.push('\\'),
        _ => return None,
    }
    out.push(next);
    Some(())
}

/// Copies the class whose `[` has been read.
fn copy_class(rest: &mut &str, out: &mut String) -> Option<()> {
    let starts_with_shorthand =
        |text: &str| text.strip_prefix('\\').is_some_and(|it| it.starts_with(['d', 'D', 'w', 'W', 's', 'S']));
    // Other engines read `[]` and `[^]` as the start of a longer class.
    if rest.starts_with(']') || rest.starts_with("^]") {
        return None;
    }
    out.push('[');
    let mut follows_shorthand = false;
    loop {
        let is_shorthand = starts_with_shorthand(rest);
        match take_char(rest)? {
            ']' => break,
            '\\' => copy_escape(rest, out)?,
            '[' => out.push_str(r"\["),
            // Doubled, these are operators on sets.
            mark @ ('&' | '~' | '-' | '|') if rest.starts_with(mark) => return None,
            // Only ECMAScript reads a range that has a shorthand at one end.
            '-' if !rest.starts_with(']') && (follows_shorthand || starts_with_shorthand(rest)) => {
                return None;
            }
            other => out.push(other),
        }
        follows_shorthand = is_shorthand;
    }
    out.push(']');
    Some(())
}

/// The pattern written with only groups, counts, letters and classes that list their characters.
///
/// llama.cpp and xgrammar match a pattern against all the text between a string's quotes, as it is
/// written in JSON. So it must have both anchors, and match no character that JSON escapes: the
/// grammar would block the escape, and let a bare quote end the string.
fn for_grammar(source: &str) -> Option<String> {
    let hir = regex_syntax::parse(Pattern::new(source).ok()?.linear()?).ok()?;
    let HirKind::Concat(parts) = hir.kind() else { return None };
    let [first, middle @ .., last] = &parts[..] else { return None };
    if *first.kind() != HirKind::Look(Look::Start) || *last.kind() != HirKind::Look(Look::End) {
        return None;
    }
    let mut out = String::from("^");
    let size = write_parts(middle, "", &mut out)?;
    (1..=GRAMMAR_SIZE).contains(&size).then(|| out + "$")
}

/// Like the functions below, this gives the size of what it wrote, or `None` for a part that is not safe.
fn write_parts(parts: &[Hir], separator: &str, out: &mut String) -> Option<u32> {
    let mut size = 0u32;
    for (at, part) in parts.iter().enumerate() {
        out.push_str(if at == 0 { "" } else { separator });
        size = size.checked_add(write_part(part, out)?)?;
    }
    Some(size)
}

fn write_part(part: &Hir, out: &mut String) -> Option<u32> {
    match part.kind() {
        HirKind::Literal(literal) => {
            for &byte in &literal.0 {
                match char::from(byte) {
                    c if !is_written_plainly(c) => return None,
                    // llama.cpp applies a count after an escaped mark to the letters before it as well.
                    c if "^$.*+?()[]{}|".contains(c) => _ = write!(out, "[{}]", in_class(c)),
                    c => out.push(c),
                }
            }
            literal.0.len().try_into().ok()
        }
        HirKind::Class(Class::Unicode(class)) => write_class(class, out),
        HirKind::Capture(capture) => write_part(&capture.sub, out),
        HirKind::Concat(parts) => write_parts(parts, "", out),
        HirKind::Alternation(branches) => write_group(branches, out),
        HirKind::Repetition(repetition) => write_repetition(repetition, out),
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => None,
    }
}

fn write_group(branches: &[Hir], out: &mut String) -> Option<u32> {
    out.push('(');
    let size = write_parts(branches, "|", out)?;
    out.push(')');
    Some(size)
}

fn write_repetition(repetition: &Repetition, out: &mut String) -> Option<u32> {
    let mut inner = &*repetition.sub;
    while let HirKind::Capture(capture) = inner.kind() {
        inner = &capture.sub;
    }
    // Repeating what may be empty is left recursion, which llama.cpp refuses.
    if inner.properties().minimum_len()? == 0 {
        return None;
    }
    let size = match inner.kind() {
        HirKind::Class(_) | HirKind::Alternation(_) => write_part(inner, out)?,
        HirKind::Literal(literal) if literal.0.len() == 1 => write_part(inner, out)?,
        _ => write_group(std::slice::from_ref(inner), out)?,
    };
    match (repetition.min, repetition.max) {
        (0, None) => out.push('*'),
        (1, None) => out.push('+'),
        (0, Some(1)) => out.push('?'),
        (min, None) => _ = write!(out, "{{{min},}}"),
        (min, Some(max)) if min == max => _ = write!(out, "{{{min}}}"),
        (min, Some(max)) => _ = write!(out, "{{{min},{max}}}"),
    }
    size.checked_mul(repetition.max.unwrap_or(repetition.min.saturating_add(1)))
}

fn write_class(class: &ClassUnicode, out: &mut String) -> Option<u32> {
    let mut members = Vec::new();
    for c in class.iter().flat_map(|range| range.start()..=range.end()) {
        members.push(is_written_plainly(c).then_some(c)?);
    }
    out.push('[');
    let is_run = |a: &char, b: &char| {
        a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric() && u32::from(*a) + 1 == u32::from(*b)
    };
    for run in members.chunk_by(is_run) {
        match run {
            [first, _, .., last] => _ = write!(out, "{first}-{last}"),
            _ => out.extend(run.iter().filter(|&&c| c != '-').map(|&c| in_class(c))),
        }
    }
    // Last in a class, a hyphen needs no backslash, which llama.cpp would refuse.
    out.push_str(if members.contains(&'-') { "-]" } else { "]" });
    (!members.is_empty()).then_some(1)
}

/// Whether every writer of JSON puts `c` in a string as it is.
fn is_written_plainly(c: char) -> bool {
    matches!(c, ' '..='~') && c != '"' && c != '\\'
}

fn in_class(c: char) -> String {
    if matches!(c, '[' | ']' | '^') { format!(r"\x{:02X}", u32::from(c)) } else { c.into() }
}
