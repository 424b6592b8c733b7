//! Writing a pattern in the syntax of the Rust engines, with ECMAScript's meaning.

use std::fmt::Write;

use super::syntax::{Expr, Group, Item};

const WORD: &str = "[0-9A-Z_a-z]";
const SPACE: &str = r"\t-\r\x20\xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
const EVERY_CHAR: &str = r"\x00-\x{10FFFF}";

/// The engine that will read the translation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    /// The `regex` crate.
    Linear,
    /// The `fancy-regex` crate.
    Backtracking,
}

/// The flags that are resolved here; `i` is left to the engine.
#[derive(Clone, Copy)]
struct Mode {
    flavour: Flavour,
    captures: bool,
    multiline: bool,
    dot_all: bool,
}

pub(super) fn translate(expr: &Expr, flavour: Flavour) -> String {
    let captures = expr.any(&|it| matches!(it, Expr::Again(_)));
    let mut out = String::new();
    write(expr, Mode { flavour, captures, multiline: false, dot_all: false }, &mut out);
    out
}

fn write(expr: &Expr, mode: Mode, out: &mut String) {
    match expr {
        Expr::Char(code) => match char::from_u32(*code) {
            Some(c) => character(c, out),
            None => set(false, &[], out),
        },
        Expr::Set { negated, items } => set(*negated, items, out),
        Expr::Dot if mode.dot_all => set(true, &[], out),
        Expr::Dot => out.push_str(r"[^\n\r\x{2028}\x{2029}]"),
        Expr::Start => out.push_str(if mode.multiline { "(?Rm:^)" } else { "^" }),
        Expr::End => out.push_str(if mode.multiline { "(?Rm:$)" } else { "$" }),
        Expr::Boundary { negated } => match (mode.flavour, negated) {
            (Flavour::Linear, false) => out.push_str(r"(?-u:\b)"),
            (Flavour::Linear, true) => out.push_str(r"(?-u:\B)"),
            (Flavour::Backtracking, false) => {
                _ = write!(out, "(?:(?<={WORD})(?!{WORD})|(?<!{WORD})(?={WORD}))")
            }
            (Flavour::Backtracking, true) => {
                _ = write!(out, "(?:(?<={WORD})(?={WORD})|(?<!{WORD})(?!{WORD}))")
            }
        },
        Expr::Sequence(parts) => {
            for part in parts {
                write(part, mode, out);
            }
        }
        Expr::Either(branches) => {
            for (position, branch) in branches.iter().enumerate() {
                out.push_str(if position > 0 { "|" } else { "" });
                write(branch, mode, out);
            }
        }
        Expr::Group(kind, inner) => group(kind, inner, mode, out),
        Expr::Repeat { inner, min, max, lazy } => {
            write(inner, mode, out);
            let max = max.map(|max| max.to_string()).unwrap_or_default();
            _ = write!(out, "{{{min},{max}}}{}", if *lazy { "?" } else { "" });
        }
        // In ECMAScript, a group that has not matched stands for nothing.
        Expr::Again(number) => _ = write!(out, r"(?:(?({number})\k<{number}>|))"),
    }
}

fn group(kind: &Group, inner: &Expr, mut mode: Mode, out: &mut String) {
    out.push_str(match kind {
        Group::Capture if mode.captures => "(",
        Group::Capture => "(?:",
        Group::Ahead { negated: false } => "(?=",
        Group::Ahead { negated: true } => "(?!",
        Group::Behind { negated: false } => "(?<=",
        Group::Behind { negated: true } => "(?<!",
        Group::Flags(flags) => {
            let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
            let state = |flag| flags.contains(flag).then(|| on.contains(flag) && !off.contains(flag));
            mode.multiline = state('m').unwrap_or(mode.multiline);
            mode.dot_all = state('s').unwrap_or(mode.dot_all);
            state('i').map_or("(?:", |on| if on { "(?i:" } else { "(?-i:" })
        }
    });
    write(inner, mode, out);
    out.push(')');
}

fn character(c: char, out: &mut String) {
    if c.is_ascii_alphanumeric() { out.push(c) } else { _ = write!(out, r"\x{{{:X}}}", u32::from(c)) }
}

fn set(negated: bool, items: &[Item], out: &mut String) {
    let mut body = String::new();
    for item in items {
        match item {
            Item::Property(whole) => body.push_str(whole),
            Item::Class(letter) => {
                let ranges = match letter.to_ascii_lowercase() {
                    'd' => "0-9",
                    'w' => "0-9A-Z_a-z",
                    _ => SPACE,
                };
                _ = write!(body, "[{}{ranges}]", if letter.is_ascii_uppercase() { "^" } else { "" });
            }
            Item::Range(from, to) => {
                // No string has a surrogate, so an end that is one moves inward.
                let from = char::from_u32(*from).unwrap_or('\u{E000}');
                let to = char::from_u32(*to).unwrap_or('\u{D7FF}');
                if from <= to {
                    character(from, &mut body);
                    body.push('-');
                    character(to, &mut body);
                }
            }
        }
    }
    // The engines have no `[]` and no `[^]`.
    let (negated, body) = if body.is_empty() { (!negated, EVERY_CHAR) } else { (negated, body.as_str()) };
    _ = write!(out, "[{}{body}]", if negated { "^" } else { "" });
}
