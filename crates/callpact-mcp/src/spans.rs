//! Finding the parts of a message without reading them, so that they can be passed on untouched.
//!
//! Only quotes and brackets count. What is inside a part, however deep or odd, is its reader's business.

use std::ops::Range;

use callpact::Value;
use callpact::json::{MAX_DEPTH, utf8};

/// The bytes of one JSON value within a line.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a> {
    line: &'a [u8],
    start: usize,
    end: usize,
}

/// An object's members, in order.
pub(crate) struct Members<'a>(Vec<(Span<'a>, Span<'a>)>);

/// An object gives a key twice, so that two readers could differ on its value.
pub(crate) struct Repeated;

fn skip_space(line: &[u8], at: usize) -> usize {
    at + line[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n')).count()
}

fn string_end(line: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr2(b'"', b'\\', line.get(at..)?)?;
        if line[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

impl<'a> Span<'a> {
    /// The one value that `line` holds.
    pub(crate) fn of(line: &'a [u8]) -> Option<Self> {
        let marked = line.starts_with("\u{feff}".as_bytes());
        Self::at(line, if marked { 3 } else { 0 }).filter(|span| skip_space(line, span.end) == line.len())
    }

    fn at(line: &'a [u8], from: usize) -> Option<Self> {
        let start = skip_space(line, from);
        let (mut end, mut open) = (start, 0_usize);
        loop {
            match line.get(end) {
                Some(b'"') => end = string_end(line, end + 1)?,
                Some(b'{' | b'[') => (end, open) = (end + 1, open + 1),
                Some(b'}' | b']') if open > 0 => (end, open) = (end + 1, open - 1),
                Some(_) if open > 0 => end += 1,
                None if open > 0 => return None,
                _ => {
                    end += line[end..]
                        .iter()
                        .take_while(|it| it.is_ascii_alphanumeric() || b"+-.".contains(it))
                        .count()
                }
            }
            if open == 0 {
                return (end > start).then_some(Self { line, start, end });
            }
        }
    }

    pub(crate) fn bytes(self) -> &'a [u8] {
        &self.line[self.range()]
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start..self.end
    }

    /// The value, if it is strict JSON.
    pub(crate) fn value(self) -> Option<Value> {
        Value::read(utf8(self.bytes()).ok()?, MAX_DEPTH).ok()
    }

    /// The content, if this is a string.
    pub(crate) fn text(self) -> Option<String> {
        self.bytes().starts_with(b"\"").then(|| self.value()?.as_str().map(String::from))?
    }

    fn spells(self, key: &str) -> bool {
        match self.bytes() {
            [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => plain == key.as_bytes(),
            _ => self.text().as_deref() == Some(key),
        }
    }

    /// Reads each comma-separated part between `brackets` with `part`, which gives where it ends.
    fn parts(self, brackets: [u8; 2], mut part: impl FnMut(usize) -> Option<usize>) -> Option<()> {
        if [self.line[self.start], self.line[self.end - 1]] != brackets {
            return None;
        }
        let mut at = skip_space(self.line, self.start + 1);
        while at != self.end - 1 {
            at = skip_space(self.line, part(at)?);
            if at != self.end - 1 {
                at = (self.line.get(at) == Some(&b',')).then_some(at + 1)?;
            }
        }
        Some(())
    }

    /// The items, if this is an array.
    pub(crate) fn items(self) -> Option<Vec<Self>> {
        let mut items = Vec::new();
        self.parts(*b"[]", |at| {
            Self::at(self.line, at).inspect(|&item| items.push(item)).map(|item| item.end)
        })?;
        Some(items)
    }

    /// The members, if this is an object.
    pub(crate) fn members(self) -> Option<Members<'a>> {
        let mut members = Vec::new();
        self.parts(*b"{}", |at| {
            let key = Self::at(self.line, at).filter(|key| key.bytes()[0] == b'"')?;
            let colon =
                Some(skip_space(self.line, key.end)).filter(|&at| self.line.get(at) == Some(&b':'))?;
            let value = Self::at(self.line, colon + 1)?;
            members.push((key, value));
            Some(value.end)
        })?;
        Some(Members(members))
    }

    /// The member `key`, if this is an object that has it once.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.members()?.get(key)
    }

    /// These bytes with `edits` made. They are ranges of the line, inside this span, that do not overlap.
    pub(crate) fn edited(self, mut edits: Vec<Edit>) -> Vec<u8> {
        edits.sort_by_key(|(range, _)| range.start);
        let (mut bytes, mut at) = (Vec::new(), self.start);
        for (range, replacement) in edits {
            bytes.extend_from_slice(&self.line[at..range.start]);
            bytes.extend(replacement);
            at = range.end;
        }
        bytes.extend_from_slice(&self.line[at..self.end]);
        bytes
    }

    /// The edit that adds `part` at the end of this array or object.
    pub(crate) fn appending(self, part: &str) -> Edit {
        let close = self.end - 1;
        let comma = if skip_space(self.line, self.start + 1) == close { "" } else { "," };
        (close..close, [comma, part].concat().into_bytes())
    }
}

/// A range of a line, and what takes its place.
pub(crate) type Edit = (Range<usize>, Vec<u8>);

impl<'a> Members<'a> {
    pub(crate) fn only(&self, key: &str) -> Result<Option<Span<'a>>, Repeated> {
        let mut found = self.0.iter().filter(|(name, _)| name.spells(key)).map(|&(_, value)| value);
        let first = found.next();
        if found.next().is_some() { Err(Repeated) } else { Ok(first) }
    }

    pub(crate) fn get(&self, key: &str) -> Option<Span<'a>> {
        self.only(key).ok()?
    }
}

/// A JSON array of `items`.
pub(crate) fn array(items: &[impl std::borrow::Borrow<[u8]>]) -> Vec<u8> {
    [b"[", &items.join(&b',')[..], b"]"].concat()
}
