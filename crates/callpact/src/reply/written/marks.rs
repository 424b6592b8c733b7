//! The places in a text at which the formats are tried.
//!
//! Every call has a mark at its start, or soon after it: one of `<[{(`, or `]<]`, `=functions.` or `◁`. Code
//! and Markdown are full of those, so all that is done here for each must take only a few steps.

use std::cell::OnceCell;

use super::cursor::is_in_name;
use super::formats::GEMINI_PREFIX;
use crate::reply::Toolset;

/// How far before its first mark a call may start.
const LONGEST_HEAD: usize = 192;
/// So many bytes are compared at once.
const BLOCK: usize = 16;

/// Finds the marks of one text.
pub(super) struct MarkSearch<'t> {
    text: &'t str,
    tools: &'t Toolset,
    /// Whether the text has the prefix after which any name makes a call.
    has_gemini_prefix: OnceCell<bool>,
}

impl<'t> MarkSearch<'t> {
    pub(super) fn new(text: &'t str, tools: &'t Toolset) -> Self {
        Self { text, tools, has_gemini_prefix: OnceCell::new() }
    }

    /// The first mark from `from` on and before `end`.
    pub(super) fn next(&self, mut from: usize, end: usize) -> Option<usize> {
        let bytes = &self.text.as_bytes()[..end];
        loop {
            let at = next_pair(bytes, from)?;
            let (before, rest) = bytes.split_at(at);
            let is_mark = match rest[0] {
                b'<' | b'[' | b'{' => true,
                b'(' => {
                    self.tools.may_end_with_name(before)
                        || before.ends_with(b"print")
                        || *self.has_gemini_prefix.get_or_init(|| self.text.contains(GEMINI_PREFIX))
                }
                _ => ["]<]", "=functions.", "◁"].iter().any(|mark| rest.starts_with(mark.as_bytes())),
            };
            if is_mark {
                return Some(at);
            }
            from = at + 1;
        }
    }

    /// The earliest place, from `floor` on, at which a call may start that has its first mark at `mark`.
    pub(super) fn head_before(&self, floor: usize, mark: usize) -> usize {
        let floor = floor.max(mark.saturating_sub(LONGEST_HEAD));
        let mut head = &self.text.as_bytes()[floor..mark];
        match &self.text.as_bytes()[mark..] {
            [b'{', ..] => {
                head = head.trim_ascii_end().strip_suffix(b"```json").unwrap_or(head).trim_ascii_end();
                // Kimi's head ends with a number, and all others with a tool's name.
                if !head.last().is_some_and(u8::is_ascii_digit) && !self.tools.may_end_with_name(head) {
                    return mark;
                }
            }
            [b'<', b'a', b'r', b'g', ..] => head = head.trim_ascii_end(),
            // The word before ` to=` is part of Harmony's header.
            [b'=', ..] => head = head.strip_suffix(b" to").unwrap_or(head),
            [b'(', ..] | [b'<', b'|', ..] | [b'[', b'A' | b'C', ..] => {}
            _ => return mark,
        }
        let is_outside = |&byte: &u8| !is_in_name(byte) && !b":=".contains(&byte);
        floor + head.iter().rposition(is_outside).map_or(0, |at| at + 1)
    }
}

/// The first place, from `from` on, whose two bytes may start a mark.
fn next_pair(bytes: &[u8], mut from: usize) -> Option<usize> {
    while let Some(block) = bytes[from..].first_chunk::<{ BLOCK + 1 }>() {
        let mut flags = [0; BLOCK];
        for at in 0..BLOCK {
            flags[at] = u8::from(may_start_mark(block[at], block[at + 1]));
        }
        let flags = u128::from_le_bytes(flags);
        if flags != 0 {
            return Some(from + flags.trailing_zeros() as usize / 8);
        }
        from += BLOCK;
    }
    (from..bytes.len()).find(|&at| may_start_mark(bytes[at], bytes.get(at + 1).copied().unwrap_or(0)))
}

/// It has no branch, so that the compiler can test a whole block with a few vector instructions.
#[inline(always)]
fn may_start_mark(byte: u8, next: u8) -> bool {
    const TRIANGLE: &[u8] = "◁".as_bytes();
    (byte == b'<')
        | (byte == b'[')
        | (byte == b'{')
        | (byte == b'(')
        | ((byte == b']') & (next == b'<'))
        | ((byte == b'=') & (next == b'f'))
        | ((byte == TRIANGLE[0]) & (next == TRIANGLE[1]))
}
