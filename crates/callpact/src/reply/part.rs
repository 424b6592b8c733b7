//! The JSON around the calls.
//!
//! It is not read as a [`Value`](crate::Value), because then a repeated key, deep nesting or half a
//! surrogate pair in one call's arguments would take all the other calls with it. Here a fault stays
//! where it is until something asks for that place.

use std::borrow::Cow;
use std::ops::Index;

use crate::Refusal;
use crate::check::{Code, Error};
use crate::json::{MAX_DEPTH, Map, Path, Scanner, SyntaxError, SyntaxErrorKind, token, vector};
use crate::repair::WRAPPERS;

/// No provider puts anything of interest deeper than this.
const DEPTH: usize = 12;

#[derive(Debug, PartialEq)]
pub(super) enum Part<'a> {
    Absent,
    Record(Map<Part<'a>>),
    List(Vec<Part<'a>>),
    /// The text of a scalar, of arguments, or of something deep.
    Leaf(&'a str),
    /// A member that is given twice, or whose owner is not an object.
    Unreadable(&'static str),
}

/// The fault that a response does not have its provider's shape.
pub(super) fn misshapen(expected: &str, actual: &str) -> Refusal {
    Error::new(Code::Response, Path::root(), expected, actual).into()
}

impl<'a> Part<'a> {
    /// The values that follow each other in `text`, up to the first fault.
    pub(super) fn sequence(text: &'a str) -> impl Iterator<Item = Result<Self, SyntaxError>> {
        let mut scanner = Scanner::new(text);
        std::iter::from_fn(move || {
            scanner.peek()?;
            Some(Self::read(text, &mut scanner, DEPTH).inspect_err(|_| scanner = Scanner::new("")))
        })
    }

    fn read(text: &'a str, scanner: &mut Scanner<'a>, depth: usize) -> Result<Self, SyntaxError> {
        match scanner.peek() {
            Some(b'{') if depth > 0 => {
                let mut members = Map::new();
                let mut more = scanner.enter(b'}');
                while more {
                    let key = scanner.key()?;
                    let depth = if WRAPPERS.contains(&&*key) { 0 } else { depth - 1 };
                    let member = Self::read(text, scanner, depth)?;
                    match members.get_mut(&key) {
                        None => members.push_absent(key.into(), member),
                        Some(first) if *first == member => {}
                        Some(first) => *first = Self::Unreadable("a key that is given twice"),
                    }
                    more = scanner.more(b'}')?;
                }
                Ok(Self::Record(members))
            }
            Some(b'[') if depth > 0 => {
                let mut items = Vec::new();
                let mut more = scanner.enter(b']');
                while more {
                    items.push(Self::read(text, scanner, depth - 1)?);
                    more = scanner.more(b']')?;
                }
                Ok(Self::List(items))
            }
            first => {
                let start = scanner.offset();
                if let Err(error) = scanner.skip(MAX_DEPTH) {
                    if !matches!(first, Some(b'"' | b'{' | b'[')) {
                        return Err(error);
                    }
                    let end = loose_end(text.as_bytes(), start);
                    *scanner =
                        Scanner::starting_at(text, end.ok_or(SyntaxErrorKind::UnexpectedEnd.at(text.len()))?);
                }
                Ok(Self::Leaf(&text[start..scanner.offset()]))
            }
        }
    }

    /// Whether there is something here other than `null`, which SDKs write for every unset field.
    pub(super) fn is_set(&self) -> bool {
        !matches!(self, Self::Absent | Self::Leaf("null"))
    }

    /// Whether this is an object with the member `key` set.
    pub(super) fn has(&self, key: &str) -> bool {
        matches!(self, Self::Record(_)) && self[key].is_set()
    }

    /// This, or `other` if this is not set.
    pub(super) fn or<'p>(&'p self, other: &'p Self) -> &'p Self {
        if self.is_set() { self } else { other }
    }

    /// The arguments of this call: under its provider's `key`, or else under another provider's.
    pub(super) fn arguments(&self, key: &str) -> &Self {
        WRAPPERS.iter().fold(&self[key], |found, other| found.or(&self[other]))
    }

    /// The string here, which is empty if none is set.
    pub(super) fn text(&self) -> Result<Cow<'a, str>, Refusal> {
        match self {
            Self::Leaf(raw) if raw.starts_with('"') => Ok(Scanner::new(raw).string()?),
            _ if self.is_set() => Err(self.is_not("a string")),
            _ => Ok(Cow::Borrowed("")),
        }
    }

    /// The items here, of which there are none if no list is set.
    pub(super) fn items(&self) -> Result<&[Self], Refusal> {
        match self {
            Self::List(items) => Ok(items),
            _ if self.is_set() => Err(self.is_not("a list")),
            _ => Ok(&[]),
        }
    }

    /// The position given here, if one is set.
    pub(super) fn position(&self) -> Result<Option<usize>, Refusal> {
        match self {
            _ if !self.is_set() => Ok(None),
            Self::Leaf(raw) => raw.parse().map(Some).map_err(|_| self.is_not("an index")),
            _ => Err(self.is_not("an index")),
        }
    }

    /// The JSON text of arguments that come as a value. None at all means `{}`.
    pub(super) fn json(&self) -> Result<Cow<'a, str>, Refusal> {
        match self {
            _ if !self.is_set() => Ok(Cow::Borrowed("{}")),
            Self::Leaf(raw) => Ok(Cow::Borrowed(raw)),
            _ => Err(self.is_not("arguments")),
        }
    }

    /// The text of arguments that come as a string, or as a value from servers that only imitate the API.
    pub(super) fn argument_text(&self) -> Result<Cow<'a, str>, Refusal> {
        match self {
            Self::Leaf(raw) if self.is_set() && !raw.starts_with('"') => self.json(),
            _ => self.text(),
        }
    }

    fn is_not(&self, expected: &str) -> Refusal {
        let actual = match self {
            Self::Absent => "missing",
            Self::Record(_) => "an object",
            Self::List(_) => "a list",
            Self::Leaf(_) => "another value",
            Self::Unreadable(why) => why,
        };
        misshapen(&format!("a response with {expected} where its provider puts that"), actual)
    }
}

impl Index<&str> for Part<'_> {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        match self {
            Self::Record(members) => members.get(key).unwrap_or(&Self::Absent),
            Self::Absent | Self::Leaf("null") | Self::Unreadable(_) => self,
            Self::List(_) | Self::Leaf(_) => &Self::Unreadable("inside something that is not an object"),
        }
    }
}

/// The end of the string, object or array at `start`, going only by quotes and brackets.
pub(super) fn loose_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0_usize);
    loop {
        match bytes.get(at)? {
            b'"' => at = loose_closing_quote(bytes, at + 1)?,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
        at = token::skip_space(bytes, at);
    }
}

fn loose_closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = vector::next_special(bytes, at);
        match bytes.get(at)? {
            b'"' => return Some(at),
            b'\\' => at = bytes.len().min(at + 2),
            _ => at += 1,
        }
    }
}
