//! Reading JSON text one token at a time.

use std::borrow::Cow;

use super::{SyntaxError, SyntaxErrorKind, token, vector};

/// A cursor over strict JSON text, for building values without a [`Value`](super::Value) between.
///
/// Call [`peek`](Self::peek), then the method for what it shows.
#[derive(Clone, Debug)]
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Scanner<'a> {
    /// A scanner at the start of `text`.
    pub fn new(text: &'a str) -> Self {
        Self::starting_at(text, 0)
    }

    /// A scanner at byte `offset` of `text`.
    pub fn starting_at(text: &'a str, offset: usize) -> Self {
        Self { text, at: offset.min(text.len()) }
    }

    /// The offset of the next unread byte.
    pub fn offset(&self) -> usize {
        self.at
    }

    #[inline(always)]
    fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes()
    }

    /// Passes white space and shows the first byte of the next token.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        self.at = token::skip_space(self.bytes(), self.at);
        self.bytes().get(self.at).copied()
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, otherwise: SyntaxErrorKind) -> Result<(), SyntaxError> {
        if self.peek() != Some(byte) {
            return Err(self.fault(otherwise));
        }
        self.at += 1;
        Ok(())
    }

    pub(super) fn fault(&self, kind: SyntaxErrorKind) -> SyntaxError {
        kind.or_end(self.bytes(), self.at)
    }

    /// Passes the bracket or comma that `peek` showed.
    #[inline(always)]
    pub(crate) fn pass_byte(&mut self) {
        self.at += 1;
    }

    /// Reads the opening bracket that `peek` showed. False if `close` follows at once; it is read too.
    #[inline(always)]
    pub fn enter(&mut self, close: u8) -> bool {
        self.at += 1;
        let empty = self.peek() == Some(close);
        self.at += usize::from(empty);
        !empty
    }

    /// After an item or member, reads a comma (true) or the bracket `close` (false).
    #[inline(always)]
    pub fn more(&mut self, close: u8) -> Result<bool, SyntaxError> {
        if self.peek() == Some(b',') {
            self.at += 1;
            return Ok(true);
        }
        self.expect(close, SyntaxErrorKind::Separator).map(|()| false)
    }

    /// Reads a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Cow<'a, str>, SyntaxError> {
        self.expect(b'"', SyntaxErrorKind::Key)?;
        let key = self.string_content()?;
        self.expect(b':', SyntaxErrorKind::Colon)?;
        Ok(key)
    }

    /// Reads a string, borrowing it where it has no escape.
    #[inline(always)]
    pub fn string(&mut self) -> Result<Cow<'a, str>, SyntaxError> {
        self.expect(b'"', SyntaxErrorKind::Value)?;
        self.string_content()
    }

    #[inline(always)]
    fn string_content(&mut self) -> Result<Cow<'a, str>, SyntaxError> {
        let start = self.at;
        let special = vector::next_special(self.bytes(), start);
        if self.bytes().get(special) == Some(&b'"') {
            self.at = special + 1;
            return Ok(Cow::Borrowed(&self.text[start..special]));
        }
        self.escaped_content(start, special)
    }

    #[inline(never)]
    fn escaped_content(&mut self, start: usize, special: usize) -> Result<Cow<'a, str>, SyntaxError> {
        let end = token::closing_quote(self.bytes(), special)?;
        let mut content = String::new();
        token::unescape_known(self.text, start, end, &mut content);
        self.at = end + 1;
        Ok(Cow::Owned(content))
    }

    /// Reads the number that `peek` showed, and gives its text.
    #[inline]
    pub fn number(&mut self) -> Result<&'a str, SyntaxError> {
        let start = self.at;
        self.at = token::number_end(self.bytes(), start)?;
        Ok(&self.text[start..self.at])
    }

    /// Reads `true` or `false` as that boolean, or `null` as `None`.
    #[inline]
    pub fn literal(&mut self) -> Result<Option<bool>, SyntaxError> {
        let (word, meaning): (&[u8], _) = match self.peek() {
            Some(b't') => (b"true", Some(true)),
            Some(b'f') => (b"false", Some(false)),
            _ => (b"null", None),
        };
        let rest = self.bytes().get(self.at..).unwrap_or_default();
        if rest.starts_with(word) {
            self.at += word.len();
            Ok(meaning)
        } else if word.starts_with(rest) {
            Err(SyntaxErrorKind::UnexpectedEnd.at(self.text.len()))
        } else {
            Err(SyntaxErrorKind::Value.at(self.at))
        }
    }

    /// Passes over one value nested at most `depth` deep. It does not look for duplicate keys.
    pub fn skip(&mut self, depth: usize) -> Result<(), SyntaxError> {
        match self.peek() {
            Some(b'"') => {
                let special = vector::next_special(self.bytes(), self.at + 1);
                self.at = token::closing_quote(self.bytes(), special)? + 1;
            }
            Some(b'-' | b'0'..=b'9') => _ = self.number()?,
            Some(open @ (b'[' | b'{')) => {
                let depth = self.descend(depth)?;
                let close = if open == b'[' { b']' } else { b'}' };
                let mut more = self.enter(close);
                while more {
                    if open == b'{' {
                        self.key()?;
                    }
                    self.skip(depth)?;
                    more = self.more(close)?;
                }
            }
            _ => _ = self.literal()?,
        }
        Ok(())
    }

    /// The nesting left inside the container that starts here.
    pub(super) fn descend(&self, depth: usize) -> Result<usize, SyntaxError> {
        depth.min(super::MAX_DEPTH).checked_sub(1).ok_or_else(|| SyntaxErrorKind::Depth.at(self.at))
    }

    /// Checks that only white space is left.
    pub fn finish(&mut self) -> Result<(), SyntaxError> {
        self.peek().map_or(Ok(()), |_| Err(SyntaxErrorKind::Trailing.at(self.at)))
    }
}
