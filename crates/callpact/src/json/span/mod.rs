//! Reading and editing the JSON around a call, without reading the call.
//!
//! An envelope, such as a provider's response or a JSON-RPC message, is not read as a [`Value`]. If it
//! were, a repeated key, deep nesting or half a surrogate pair in one call's arguments would take all the
//! other calls with it, and the bytes could not be passed on as they came.
//!
//! Containers are opened down to a given depth. The end of anything deeper, and of every string, is found
//! by quotes and brackets alone, so a fault stays where it is until something asks for that place.
//!
//! An opened value takes many times the bytes of its text, so one envelope may open only so much.

mod reader;

use std::borrow::Cow;
use std::ops::{Index, Range};

pub(crate) use reader::loose_end;
use reader::{KnownLength, SpanReader, plain_string};

use super::{MAX_DEPTH, Map, Scanner, SyntaxError, SyntaxErrorKind, Value, token, utf8};

/// One value inside an envelope: its bytes, and its members or items if it was opened.
///
/// Indexing never fails. A missing member is [`ABSENT`](Self::ABSENT), and one that has no single reading
/// gives an error when its content is asked for.
///
/// ```
/// use callpact::json::Span;
///
/// let message = Span::read(br#"{"name": "a.b", "arguments": {"n": 1.10}}"#, 1)?;
/// assert_eq!(message["name"].text()?, "a.b");
/// let renamed = message.edited(vec![message["name"].replacing(r#""a_b""#)]);
/// assert_eq!(renamed, br#"{"name": "a_b", "arguments": {"n": 1.10}}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Span<'a> {
    bytes: &'a [u8],
    content: Content<'a>,
    /// The [`key_bit`] of each member's key. Readers ask for many members that few providers send, and this
    /// shows most of those to be absent with no search.
    key_bits: u32,
    is_repeated: bool,
}

/// One of 32 bits, chosen by a few of the key's bytes.
#[inline(always)]
fn key_bit(key: &str) -> u32 {
    let (first, last) = (key.bytes().next().unwrap_or(0), key.bytes().next_back().unwrap_or(0));
    1 << ((key.len() * 7 + usize::from(first) * 3 + usize::from(last)) % 32)
}

#[derive(Clone, Debug)]
enum Content<'a> {
    Absent,
    Object(Map<Span<'a>>),
    Array(Vec<Span<'a>>),
    /// A scalar, or a container that was not opened.
    Closed,
    /// A member that has no single reading, for this reason.
    Unreadable(&'static str),
}

/// Why a part of an envelope is not what was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpanError {
    /// It is something else.
    #[error("expected {expected}, but found {actual}")]
    Mismatch {
        /// What was asked for.
        expected: &'static str,
        /// What is there, in words that quote nothing.
        actual: &'static str,
    },
    /// It is a string that is not valid JSON.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
}

/// A change to some bytes of an envelope, for [`Span::edited`].
#[derive(Clone, Debug)]
pub struct Edit<'a> {
    old: &'a [u8],
    new: Vec<u8>,
    /// What follows `new`, and is not copied until the edit is made.
    borrowed: &'a [u8],
}

impl<'a> Span<'a> {
    /// A member that is not there.
    pub const ABSENT: Self = Self::without_bytes(Content::Absent);
    const NOT_A_MEMBER: Self =
        Self::without_bytes(Content::Unreadable("inside something that is not an object"));

    const fn without_bytes(content: Content<'a>) -> Self {
        Self { bytes: &[], content, key_bits: 0, is_repeated: false }
    }

    fn closed(bytes: &'a [u8]) -> Self {
        Self { bytes, content: Content::Closed, key_bits: 0, is_repeated: false }
    }

    /// The one value that `bytes` holds, with `depth` levels of containers opened.
    pub fn read(bytes: &'a [u8], depth: usize) -> Result<Self, SyntaxError> {
        Self::read_with(bytes, depth, &[], |_, _| None)
    }

    /// [`read`](Self::read) that does not open a member under one of `closed_keys`.
    ///
    /// `known_length` is given such a key and the bytes from its value on. If it knows how long the value
    /// is, as when it has seen the very same bytes before, they are not scanned.
    pub(crate) fn read_with(
        bytes: &'a [u8],
        depth: usize,
        closed_keys: &'static [&'static str],
        known_length: KnownLength,
    ) -> Result<Self, SyntaxError> {
        let at = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        let mut reader = SpanReader { bytes, at, closed_keys, known_length, opened: 0 };
        let span = reader.value(depth.min(MAX_DEPTH))?;
        if reader.peek().is_some() { Err(SyntaxErrorKind::Trailing.at(reader.at)) } else { Ok(span) }
    }

    /// The values that follow each other in `bytes`, up to the first fault. A member under one of
    /// `closed_keys` is not opened, however shallow it is.
    pub fn sequence(
        bytes: &'a [u8],
        depth: usize,
        closed_keys: &'static [&'static str],
    ) -> impl Iterator<Item = Result<Self, SyntaxError>> {
        let mut reader = SpanReader { bytes, at: 0, closed_keys, known_length: |_, _| None, opened: 0 };
        std::iter::from_fn(move || {
            reader.peek()?;
            reader.opened = 0;
            Some(reader.value(depth.min(MAX_DEPTH)).inspect_err(|_| reader.at = bytes.len()))
        })
    }

    /// This value with `depth` levels opened. It is absent if it has a fault that far down.
    #[must_use]
    pub fn opened(&self, depth: usize) -> Self {
        Self::read(self.bytes, depth).unwrap_or(Self::ABSENT)
    }

    /// Its bytes, of which there are none if it is absent or has no single reading.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// Whether it is written exactly as `json`.
    pub fn is(&self, json: &str) -> bool {
        self.bytes == json.as_bytes()
    }

    /// Whether there is nothing here, not even `null`.
    pub fn is_absent(&self) -> bool {
        matches!(self.content, Content::Absent)
    }

    /// Whether there is something here other than `null`, which SDKs write for every unset field.
    #[inline]
    pub fn is_set(&self) -> bool {
        !self.is_absent() && !self.is("null")
    }

    /// Whether it is a string.
    pub fn is_string(&self) -> bool {
        self.bytes.starts_with(b"\"")
    }

    /// Whether its key is given more than once, so that an edit would change only one copy.
    pub fn is_repeated(&self) -> bool {
        self.is_repeated
    }

    /// Whether a key is given more than once in it, as far down as it was opened.
    pub(crate) fn has_repeated_key(&self) -> bool {
        match &self.content {
            Content::Object(members) => members.values().any(|it| it.is_repeated || it.has_repeated_key()),
            Content::Array(items) => items.iter().any(Self::has_repeated_key),
            _ => false,
        }
    }

    /// Whether it is an opened object with the member `key` set.
    #[inline]
    pub fn has(&self, key: &str) -> bool {
        self.as_object().is_some() && self[key].is_set()
    }

    /// This, or `other` if this is not set.
    pub fn or<'s>(&'s self, other: &'s Self) -> &'s Self {
        if self.is_set() { self } else { other }
    }

    /// The members, if it is an opened object.
    pub fn as_object(&self) -> Option<&Map<Self>> {
        if let Content::Object(members) = &self.content { Some(members) } else { None }
    }

    /// The items, if it is an opened array.
    pub fn as_array(&self) -> Option<&[Self]> {
        if let Content::Array(items) = &self.content { Some(items) } else { None }
    }

    /// The content, if it is a valid string.
    pub fn as_str(&self) -> Option<Cow<'a, str>> {
        self.text().ok().filter(|_| self.is_string())
    }

    /// The value, if it is strict JSON.
    pub fn to_value(&self) -> Option<Value> {
        Value::read(utf8(self.bytes).ok()?, MAX_DEPTH).ok()
    }

    /// The string here, which is empty if none is set.
    pub fn text(&self) -> Result<Cow<'a, str>, SpanError> {
        match self.is_set() {
            true if self.is_string() => match plain_string(self.bytes, 0) {
                Some(plain) => Ok(Cow::Borrowed(plain)),
                None => Ok(Scanner::new(utf8(self.bytes)?).string()?),
            },
            true => Err(self.is_not("a string")),
            false => Ok(Cow::Borrowed("")),
        }
    }

    /// The JSON text here, unchecked, if any is set.
    pub fn json(&self) -> Result<Option<&'a str>, SpanError> {
        match self.content {
            Content::Unreadable(_) => Err(self.is_not("a value")),
            _ if self.is_set() => Ok(Some(utf8(self.bytes)?)),
            _ => Ok(None),
        }
    }

    /// The items here, of which there are none if no array is set.
    pub fn items(&self) -> Result<&[Self], SpanError> {
        if self.is_set() { self.as_array().ok_or_else(|| self.is_not("a list")) } else { Ok(&[]) }
    }

    /// The index given here, if one is set.
    pub fn position(&self) -> Result<Option<usize>, SpanError> {
        self.json()?.map(|digits| digits.parse().map_err(|_| self.is_not("an index"))).transpose()
    }

    fn is_not(&self, expected: &'static str) -> SpanError {
        let actual = match self.content {
            Content::Absent => "missing",
            Content::Object(_) => "an object",
            Content::Array(_) => "a list",
            Content::Closed => "another value",
            Content::Unreadable(why) => why,
        };
        SpanError::Mismatch { expected, actual }
    }

    /// The edit that puts `json` in place of this value.
    pub fn replacing(&self, json: impl Into<Vec<u8>>) -> Edit<'a> {
        Edit { old: self.bytes, new: json.into(), borrowed: &[] }
    }

    /// The edit that adds an item at the end of this array, or a member at the end of this object.
    pub fn appending(&self, json: &str) -> Edit<'a> {
        let close = self.bytes.len().saturating_sub(1);
        let comma = if token::skip_space(self.bytes, 1) == close { "" } else { "," };
        Edit { old: &self.bytes[close..close], new: [comma, json].concat().into_bytes(), borrowed: &[] }
    }

    /// The edit that puts `json` before this item of an array.
    pub fn preceding(&self, json: &str) -> Edit<'a> {
        Edit { old: &self.bytes[..0], new: [json, ","].concat().into_bytes(), borrowed: &[] }
    }

    /// The edit that puts `json` after this item of an array.
    pub fn following(&self, json: &str) -> Edit<'a> {
        Edit { old: &self.bytes[self.bytes.len()..], new: [",", json].concat().into_bytes(), borrowed: &[] }
    }

    /// The edit that sets the member `key` of this opened object to `json`.
    pub fn setting(&self, key: &str, json: &str) -> Edit<'a> {
        match &self[key] {
            member if member.is_absent() => self.appending(&format!("{}:{json}", Value::from(key))),
            member => member.replacing(json),
        }
    }

    /// As [`setting`](Self::setting), with no copy of `json`.
    pub(crate) fn setting_borrowed(&self, key: &str, json: &'a str) -> Edit<'a> {
        Edit { borrowed: json.as_bytes(), ..self.setting(key, "") }
    }

    /// These bytes with `edits` made, and all else as it is.
    ///
    /// # Panics
    ///
    /// If two edits overlap, or one is not of a value inside this one that has a single reading.
    pub fn edited(&self, mut edits: Vec<Edit<'a>>) -> Vec<u8> {
        edits.sort_by_key(|edit| (edit.old.as_ptr(), edit.old.len()));
        let growth: usize = edits
            .iter()
            .map(|edit| (edit.new.len() + edit.borrowed.len()).saturating_sub(edit.old.len()))
            .sum();
        let (mut bytes, mut at) = (Vec::with_capacity(self.bytes.len() + growth), 0);
        for Edit { old, new, borrowed } in edits {
            let range = range_of(old, self.bytes).expect("an edit lies inside the span that it is made in");
            bytes.extend_from_slice(&self.bytes[at..range.start]);
            bytes.extend_from_slice(&new);
            bytes.extend_from_slice(borrowed);
            at = range.end;
        }
        bytes.extend_from_slice(&self.bytes[at..]);
        bytes
    }
}

impl Index<&str> for Span<'_> {
    type Output = Self;

    #[inline(always)]
    fn index(&self, key: &str) -> &Self {
        match &self.content {
            Content::Object(_) if self.key_bits & key_bit(key) == 0 => const { &Span::ABSENT },
            _ => self.search(key),
        }
    }
}

impl Span<'_> {
    fn search(&self, key: &str) -> &Self {
        match &self.content {
            Content::Object(members) => members.get(key).unwrap_or(const { &Span::ABSENT }),
            Content::Absent | Content::Unreadable(_) => self,
            _ if self.is("null") => self,
            Content::Array(_) | Content::Closed => const { &Span::NOT_A_MEMBER },
        }
    }
}

fn range_of(part: &[u8], whole: &[u8]) -> Option<Range<usize>> {
    let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    Some(start..start + part.len()).filter(|range| range.end <= whole.len())
}
