//! Finding where the values of an envelope start and end.

use super::{Content, Span, key_bit};
use crate::json::{Map, SyntaxError, SyntaxErrorKind, Text, token, vector};

/// Room for this many members spares most objects of an envelope a second allocation.
const USUAL_MEMBERS: usize = 6;
/// The room that a `Vec` takes for its first item.
const USUAL_ITEMS: usize = 4;
/// How many members and items one envelope may have opened. A small container counts its unused room
/// too. This bounds the memory at about 100 MiB, and is enough for a history of 20,000 calls with their results.
const MOST_OPENED: usize = 1 << 20;

/// It works on bytes, because a message that is not UTF-8 somewhere must still be passed on.
pub(super) struct SpanReader<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) at: usize,
    pub(super) closed_keys: &'static [&'static str],
    pub(super) known_length: KnownLength,
    /// How much counts towards [`MOST_OPENED`] so far.
    pub(super) opened: usize,
}

pub(super) type KnownLength = fn(&str, &[u8]) -> Option<usize>;

impl<'a> SpanReader<'a> {
    #[inline(always)]
    pub(super) fn peek(&mut self) -> Option<u8> {
        self.at = token::skip_space(self.bytes, self.at);
        self.bytes.get(self.at).copied()
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, otherwise: SyntaxErrorKind) -> Result<(), SyntaxError> {
        if self.eat(byte) { Ok(()) } else { Err(otherwise.or_end(self.bytes, self.at)) }
    }

    fn count_opened(&mut self, count: usize) -> Result<(), SyntaxError> {
        self.opened += count;
        if self.opened <= MOST_OPENED { Ok(()) } else { Err(SyntaxErrorKind::Breadth.at(self.at)) }
    }

    #[inline(always)]
    pub(super) fn value(&mut self, depth: usize) -> Result<Span<'a>, SyntaxError> {
        let (first, start) = (self.peek(), self.at);
        match first {
            Some(b'{') if depth > 0 => self.object(depth - 1),
            Some(b'[') if depth > 0 => self.array(depth - 1),
            _ => {
                self.at = self.end_of_closed()?;
                Ok(Span::closed(&self.bytes[start..self.at]))
            }
        }
    }

    fn closed_member(&mut self, key: &str) -> Result<Span<'a>, SyntaxError> {
        let rest = &self.bytes[self.at..];
        let Some(length) = (self.known_length)(key, rest) else { return self.value(0) };
        self.at += length;
        Ok(Span::closed(&rest[..length]))
    }

    #[inline(always)]
    fn end_of_closed(&self) -> Result<usize, SyntaxError> {
        // Python's encoder writes the last three, as in a log probability that nothing here reads.
        const WORDS: [&str; 6] = ["null", "true", "false", "NaN", "Infinity", "-Infinity"];
        let (rest, cut_off) =
            (&self.bytes[self.at..], || SyntaxErrorKind::UnexpectedEnd.at(self.bytes.len()));
        match rest {
            [b'"', ..] => loose_closing_quote(self.bytes, self.at + 1).map(|it| it + 1).ok_or_else(cut_off),
            [b'{' | b'[', ..] => loose_end(self.bytes, self.at).ok_or_else(cut_off),
            [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => token::number_end(self.bytes, self.at),
            _ => match WORDS.iter().find(|word| rest.starts_with(word.as_bytes())) {
                Some(word) => Ok(self.at + word.len()),
                None if WORDS.iter().any(|word| word.as_bytes().starts_with(rest)) => Err(cut_off()),
                None => Err(SyntaxErrorKind::Value.at(self.at)),
            },
        }
    }

    fn array(&mut self, depth: usize) -> Result<Span<'a>, SyntaxError> {
        let (mut items, start) = (Vec::new(), self.at);
        self.at += 1;
        while !self.eat(b']') {
            if !items.is_empty() {
                self.expect(b',', SyntaxErrorKind::Separator)?;
            }
            self.count_opened(1)?;
            items.push(self.value(depth)?);
        }
        self.count_opened(USUAL_ITEMS.saturating_sub(items.len()))?;
        Ok(Span { content: Content::Array(items), ..Span::closed(&self.bytes[start..self.at]) })
    }

    fn object(&mut self, depth: usize) -> Result<Span<'a>, SyntaxError> {
        let (start, mut key_bits) = (self.at, 0);
        self.at += 1;
        let room = if self.peek() == Some(b'}') { 0 } else { USUAL_MEMBERS };
        let mut members = Map::<Span>::with_capacity(room);
        while !self.eat(b'}') {
            if !members.is_empty() {
                self.expect(b',', SyntaxErrorKind::Separator)?;
            }
            self.count_opened(1)?;
            let key = self.key()?;
            let is_closed =
                matches!(self.peek(), Some(b'{' | b'[')) && self.closed_keys.contains(&key.as_str());
            let member = if is_closed { self.closed_member(&key) } else { self.value(depth) }?;
            let bit = key_bit(&key);
            let earlier = if key_bits & bit == 0 { None } else { members.get_mut(&key) };
            let Some(first) = earlier else {
                key_bits |= bit;
                members.push_absent(key, member);
                continue;
            };
            if first.bytes != member.bytes {
                *first = Span::without_bytes(Content::Unreadable("a key that is given twice"));
            }
            first.is_repeated = true;
        }
        self.count_opened(room.saturating_sub(members.len()))?;
        let bytes = &self.bytes[start..self.at];
        Ok(Span { bytes, content: Content::Object(members), key_bits, is_repeated: false })
    }

    #[inline(always)]
    fn key(&mut self) -> Result<Text, SyntaxError> {
        if self.peek() != Some(b'"') {
            return Err(SyntaxErrorKind::Key.or_end(self.bytes, self.at));
        }
        if let Some(name) = plain_string(self.bytes, self.at) {
            self.at += name.len() + 2;
            self.expect(b':', SyntaxErrorKind::Colon)?;
            return Ok(Text::new(name));
        }
        let key = self.value(0)?;
        self.expect(b':', SyntaxErrorKind::Colon)?;
        // A key that is not valid keeps its quotes, so that it is no key that anything asks for.
        Ok(key.text().unwrap_or_else(|_| String::from_utf8_lossy(key.bytes)).into())
    }
}

/// The end of the string, object or array at `start`, going only by quotes and brackets.
pub(crate) fn loose_end(bytes: &[u8], start: usize) -> Option<usize> {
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

#[inline(always)]
fn loose_closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    at = vector::next_special(bytes, at);
    if bytes.get(at) == Some(&b'"') {
        return Some(at);
    }
    // Nearly every string is valid, and the strict scanner passes over escapes many at a time.
    if let Ok(end) = token::closing_quote(bytes, at) {
        return Some(end);
    }
    loop {
        at = vector::next_special(bytes, at);
        match bytes.get(at)? {
            b'"' => return Some(at),
            b'\\' => at = bytes.len().min(at + 2),
            _ => at += 1,
        }
    }
}

/// The content of the string that opens at `quote`, if it is ASCII with no escape, as most keys and names are.
#[inline]
pub(super) fn plain_string(bytes: &[u8], quote: usize) -> Option<&str> {
    let end = vector::next_special(bytes, quote + 1);
    if bytes.get(end) == Some(&b'"') { vector::ascii(&bytes[quote + 1..end]) } else { None }
}
