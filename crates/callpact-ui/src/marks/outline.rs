//! Where the keys and values stand in text that need not be JSON.
//!
//! This only finds places to highlight, and never fails. What the text means was decided when the call was recorded.

use std::ops::Range;

use callpact::Value;

/// Deeper values are taken as one piece, which bounds the recursion.
const MOST_DEPTH: usize = 64;

/// A value in the text.
#[derive(Default)]
pub(super) struct Piece {
    pub(super) range: Range<usize>,
    /// Its name and the name's place, if it is a member of an object.
    pub(super) key: Option<(String, Range<usize>)>,
    /// Its members or items.
    pub(super) inner: Vec<Piece>,
    pub(super) is_object: bool,
    pub(super) trailing_comma: Option<usize>,
}

/// The objects and lists in `text` that are inside no other, from `start` on.
pub(super) fn outlines(text: &str, start: usize) -> Vec<Piece> {
    let (mut reader, mut found) = (OutlineReader { text, at: start }, Vec::new());
    while let Some(distance) = reader.rest().find(['{', '[']) {
        reader.at += distance;
        found.push(reader.value(0));
    }
    found
}

struct OutlineReader<'a> {
    text: &'a str,
    at: usize,
}

impl OutlineReader<'_> {
    fn rest(&self) -> &str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn advance(&mut self) -> Option<char> {
        let character = self.peek()?;
        self.at += character.len_utf8();
        Some(character)
    }

    fn skip_past(&mut self, end: &str) {
        self.at += self.rest().find(end).map_or(self.rest().len(), |distance| distance + end.len());
    }

    /// Skips white space, also where it is written out as `\n`, and comments.
    fn skip_space(&mut self) {
        loop {
            self.at = self.text.len() - self.rest().trim_start().len();
            match self.rest().as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => self.skip_past("\n"),
                [b'/', b'*', ..] => self.skip_past("*/"),
                [b'\\', b'n' | b'r' | b't', ..] => self.at += 2,
                _ => return,
            }
        }
    }

    /// Reads one value, and always at least one character of it.
    fn value(&mut self, depth: usize) -> Piece {
        let (start, mut piece) = (self.at, Piece::default());
        match self.advance() {
            Some(open @ ('{' | '[' | '(')) if depth < MOST_DEPTH => {
                piece.is_object = open == '{';
                self.read_inner(&mut piece, depth);
            }
            Some(quote @ ('"' | '\'')) => self.skip_quoted(quote),
            Some('“') => self.skip_quoted('”'),
            Some('‘') => self.skip_quoted('’'),
            _ => {
                let ends = |it: char| it.is_whitespace() || ",:=}])".contains(it);
                self.at += self.rest().find(ends).unwrap_or(self.rest().len());
            }
        }
        Piece { range: start..self.at, ..piece }
    }

    /// A quote that a letter follows is a part of the string, as in `'it's'`.
    fn skip_quoted(&mut self, quote: char) {
        while let Some(character) = self.advance() {
            if character == '\\' {
                self.advance();
            } else if character == quote && !self.peek().is_some_and(char::is_alphanumeric) {
                return;
            }
        }
    }

    fn read_inner(&mut self, outer: &mut Piece, depth: usize) {
        loop {
            self.skip_space();
            match self.peek() {
                None => return,
                Some('}' | ']' | ')') => return self.at += 1,
                Some(',') => {
                    outer.trailing_comma = Some(self.at);
                    self.at += 1;
                }
                Some(_) => {
                    outer.trailing_comma = None;
                    let first = self.value(depth + 1);
                    outer.inner.push(if outer.is_object { self.member(first.range, depth) } else { first });
                }
            }
        }
    }

    fn member(&mut self, key: Range<usize>, depth: usize) -> Piece {
        let written = &self.text[key.clone()];
        let name = match written.parse() {
            Ok(Value::String(name)) => name.to_string(),
            _ => written.trim_matches(['"', '\'', '“', '”', '‘', '’']).into(),
        };
        self.skip_space();
        if matches!(self.peek(), Some(':' | '=')) {
            self.at += 1;
            self.skip_space();
        }
        let value = match self.peek() {
            None | Some(',' | '}' | ']' | ')') => Piece { range: self.at..self.at, ..Piece::default() },
            Some(_) => self.value(depth + 1),
        };
        Piece { key: Some((name, key)), ..value }
    }
}
