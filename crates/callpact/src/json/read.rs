//! From bytes to text, and from text to a [`Value`].

use std::borrow::Cow;
use std::ops::Range;
use std::str::FromStr;

use super::{Number, Object, Scanner, Segment, SyntaxError, SyntaxErrorKind, Text, Value, vector};

/// How deep arrays and objects may nest unless the caller says otherwise.
pub const DEFAULT_DEPTH: usize = 128;

/// The most that the nesting limit can be raised to: copying and dropping a value use the stack.
pub const MAX_DEPTH: usize = 512;

const SHORT_INPUT: usize = 256;

/// Reads bytes as UTF-8 text. A byte order mark stays, so that offsets hold.
#[inline]
pub fn utf8(bytes: &[u8]) -> Result<&str, SyntaxError> {
    if let Some(text) = Some(bytes).filter(|bytes| bytes.len() <= SHORT_INPUT).and_then(vector::ascii) {
        return Ok(text);
    }
    simdutf8::compat::from_utf8(bytes).map_err(|error| match bytes {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => SyntaxErrorKind::Utf16.at(0),
        _ => SyntaxErrorKind::Encoding.at(error.valid_up_to()),
    })
}

fn after_byte_order_mark(text: &str) -> Scanner<'_> {
    Scanner::starting_at(text, if text.starts_with('\u{feff}') { 3 } else { 0 })
}

impl Value {
    /// Reads strict JSON nested at most `depth` deep, after a byte order mark if there is one.
    ///
    /// A key given twice is an error unless both values are equal.
    pub fn read(text: &str, depth: usize) -> Result<Self, SyntaxError> {
        let mut scanner = after_byte_order_mark(text);
        let value = scanner.value(depth)?;
        scanner.finish().map(|()| value)
    }
}

impl FromStr for Value {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::read(text, DEFAULT_DEPTH)
    }
}

#[inline(always)]
fn text(content: Cow<'_, str>) -> Text {
    match content {
        Cow::Borrowed(content) => Text::new(content),
        Cow::Owned(content) => content.into(),
    }
}

impl Scanner<'_> {
    /// Reads one value nested at most `depth` deep.
    pub fn value(&mut self, depth: usize) -> Result<Value, SyntaxError> {
        Ok(match self.peek() {
            Some(b'"') => Value::String(text(self.string()?)),
            Some(b'-' | b'0'..=b'9') => Value::Number(Number::known(self.number()?)),
            Some(b'[') => Value::Array(self.array(self.descend(depth)?)?),
            Some(b'{') => Value::Object(self.object(self.descend(depth)?)?),
            _ => self.literal()?.into(),
        })
    }

    fn array(&mut self, depth: usize) -> Result<Vec<Value>, SyntaxError> {
        let mut items = Vec::new();
        let mut more = self.enter(b']');
        while more {
            items.push(self.value(depth)?);
            more = self.more(b']')?;
        }
        Ok(items)
    }

    fn object(&mut self, depth: usize) -> Result<Object, SyntaxError> {
        let mut members = Object::new();
        let mut more = self.enter(b'}');
        while more {
            self.peek();
            let start = self.offset();
            let key = text(self.key()?);
            let value = self.value(depth)?;
            match members.get(&key) {
                None => members.push_absent(key, value),
                Some(first) if *first == value => {}
                Some(_) => return Err(SyntaxErrorKind::DuplicateKey.at(start)),
            }
            more = self.more(b'}')?;
        }
        Ok(members)
    }
}

/// The bytes that hold the value at `path` in the JSON `text`, for showing a place to a person.
///
/// Where the path leaves the value, as that of a missing key does, this is the deepest part found.
pub fn locate(text: &str, path: &[Segment]) -> Option<Range<usize>> {
    let mut scanner = after_byte_order_mark(text);
    for segment in path {
        match child(scanner.clone(), segment) {
            Some(inner) => scanner = inner,
            None => break,
        }
    }
    scanner.peek();
    let start = scanner.offset();
    scanner.skip(MAX_DEPTH).ok()?;
    Some(start..scanner.offset())
}

fn child<'a>(mut scanner: Scanner<'a>, segment: &Segment) -> Option<Scanner<'a>> {
    let close = match (scanner.peek()?, segment) {
        (b'{', Segment::Key(_)) => b'}',
        (b'[', Segment::Index(_)) => b']',
        _ => return None,
    };
    let mut more = scanner.enter(close);
    let mut position = 0;
    while more {
        let found = match segment {
            Segment::Key(key) => scanner.key().ok()? == key.as_str(),
            Segment::Index(index) => position == *index,
        };
        if found {
            return Some(scanner);
        }
        scanner.skip(MAX_DEPTH).ok()?;
        more = scanner.more(close).ok()?;
        position += 1;
    }
    None
}
