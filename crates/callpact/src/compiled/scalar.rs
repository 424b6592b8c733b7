//! Strings, numbers and literals in the single pass.
//!
//! Each has a short way for the usual case, and otherwise applies the node's rules in full.

use std::ops::RangeInclusive;

use super::pass::{Pass, Scan};
use super::word::{Word, window};
use crate::json::{Number, Scanner, Value, token, vector};
use crate::schema::{Node, NodeId, OverBudget, Types};

/// Any number of this many digits fits an `i64`.
const QUICK_DIGITS: usize = 18;
/// A float holds any number of this many characters that has no exponent.
const SHORT_NUMBER: usize = 15;
const NO_INTEGERS: RangeInclusive<i64> = RangeInclusive::new(1, 0);

/// Whether a scalar keeps the rules that `node` itself has.
pub(super) fn own_rules_allow(node: &Node, value: &Value) -> Result<bool, OverBudget> {
    if !node.types.contains(Types::of(value)) || node.values.as_ref().is_some_and(|it| !it.contains(value)) {
        return Ok(false);
    }
    match (value, &node.number, &node.string) {
        (Value::Number(number), Some(rules), _) => Ok(rules.allows(number)),
        (Value::String(text), _, Some(rules)) => rules.allows(text),
        _ => Ok(true),
    }
}

fn is_long(number: &str) -> bool {
    number.len() > SHORT_NUMBER || number.bytes().any(|byte| byte | 0x20 == b'e')
}

#[inline(always)]
pub(super) fn boolean(bytes: &[u8], at: usize) -> Scan {
    match bytes.get(at..) {
        Some([b't', b'r', b'u', b'e', ..]) => Ok(at + 4),
        Some([b'f', b'a', b'l', b's', b'e', ..]) => Ok(at + 5),
        _ => Err(at),
    }
}

#[inline(always)]
pub(super) fn null(bytes: &[u8], at: usize) -> Scan {
    if bytes.get(at..at + 4) == Some(b"null") { Ok(at + 4) } else { Err(at) }
}

impl Pass<'_> {
    /// A string whose length is certainly allowed if its size in bytes is among `sizes`.
    #[inline(always)]
    pub(super) fn text(
        &mut self,
        bytes: &[u8],
        node: NodeId,
        sizes: RangeInclusive<usize>,
        open: usize,
    ) -> Scan {
        let special = vector::next_special(bytes, open + 1);
        if bytes.get(special) == Some(&b'"') && sizes.contains(&(special - open - 1)) {
            return Ok(special + 1);
        }
        self.escaped_text(node, *sizes.start(), *sizes.end(), open, special)
    }

    #[inline(never)]
    fn escaped_text(
        &mut self,
        node: NodeId,
        shortest: usize,
        longest: usize,
        open: usize,
        special: usize,
    ) -> Scan {
        let close = token::closing_quote(self.text.as_bytes(), special).map_err(|error| error.offset)?;
        let size = close - open - 1;
        // An escaped code point takes up to twelve bytes, three times the most for a plain one.
        let shortest = if shortest <= 1 { shortest } else { shortest.saturating_mul(3) };
        // The text has at least as many code points as the string that it spells.
        let is_short = || size <= longest || self.text[open + 1..close].chars().count() <= longest;
        if size >= shortest && is_short() { Ok(close + 1) } else { self.ruled_text(node, open) }
    }

    #[inline(never)]
    pub(super) fn ruled_text(&mut self, node: NodeId, open: usize) -> Scan {
        let mut scanner = Scanner::starting_at(self.text, open);
        let text = scanner.string().map_err(|error| error.offset)?;
        let allowed = self.graph[node].string.as_ref().map_or(Ok(true), |rules| rules.allows(&text));
        self.verdict(allowed, scanner.offset())
    }

    #[inline(always)]
    pub(super) fn literal(
        &mut self,
        bytes: &[u8],
        node: NodeId,
        words: &[Word],
        are_all: bool,
        at: usize,
    ) -> Scan {
        let ahead = window(bytes, at);
        for word in words {
            if word.stands_at(ahead, bytes, at) {
                return Ok(at + word.len());
            }
        }
        self.other_literal(node, are_all, at)
    }

    /// The end of a number that has no exponent and is certainly in `range`.
    #[inline(always)]
    pub(super) fn usual_number(
        &mut self,
        bytes: &[u8],
        fractions: bool,
        range: RangeInclusive<i64>,
        start: usize,
    ) -> Option<usize> {
        let byte = |at: usize| bytes.get(at).copied().unwrap_or(0);
        let negative = byte(start) == b'-';
        let digits = start + usize::from(negative);
        let (mut at, mut whole) = (digits, 0_i64);
        while let digit @ ..=9 = byte(at).wrapping_sub(b'0') {
            whole = whole.wrapping_mul(10).wrapping_add(i64::from(digit));
            at += 1;
        }
        let count = at - digits;
        if count == 1 || (2..=QUICK_DIGITS).contains(&count) && byte(digits) != b'0' {
            // The number lies between these two integers.
            let (mut near, mut far) = (whole, whole);
            if fractions && byte(at) == b'.' && byte(at + 1).is_ascii_digit() {
                at += 2;
                while byte(at).is_ascii_digit() {
                    at += 1;
                }
                far += 1;
            }
            if negative {
                (near, far) = (-far, -near);
            }
            if *range.start() <= near && far <= *range.end() && byte(at) != b'.' && byte(at) | 0x20 != b'e' {
                if at - start > SHORT_NUMBER {
                    std::hint::cold_path();
                    self.has_long_number = true;
                }
                return Some(at);
            }
        }
        None
    }

    /// Any other value where a number is wanted. An integer in `range` is certainly allowed.
    #[inline(never)]
    pub(super) fn other_number(
        &mut self,
        node: NodeId,
        is_free: bool,
        range: RangeInclusive<i64>,
        start: usize,
    ) -> Scan {
        let end = token::number_end(self.text.as_bytes(), start).map_err(|error| error.offset)?;
        let text = &self.text[start..end];
        self.has_long_number |= is_long(text);
        let whole = || text.strip_suffix(".0")?.parse::<i64>().ok();
        if is_free
            || self.is_allowed_short_number(node, text)
            || whole().is_some_and(|whole| range.contains(&whole))
        {
            return Ok(end);
        }
        self.verdict(own_rules_allow(&self.graph[node], &Value::Number(Number::known(text))), end)
    }

    #[inline]
    fn is_allowed_short_number(&self, node: NodeId, text: &str) -> bool {
        self.program.short_numbers.get(node.index()).is_some_and(|short| short.include(text))
    }

    /// A value that is none of the words. If they `are_all` the strings, only one with an escape can still be allowed.
    #[inline(never)]
    fn other_literal(&mut self, node: NodeId, are_all: bool, at: usize) -> Scan {
        let bytes = self.text.as_bytes();
        if are_all && bytes.get(at) == Some(&b'"') {
            let special = vector::next_special(bytes, at + 1);
            if bytes.get(special) == Some(&b'"') {
                return Err(special + 1);
            }
        }
        if matches!(bytes.get(at), Some(b'-' | b'0'..=b'9')) {
            return self.other_number(node, false, NO_INTEGERS, at);
        }
        let mut scanner = Scanner::starting_at(self.text, at);
        let value = scanner.value(0).map_err(|error| error.offset)?;
        self.verdict(own_rules_allow(&self.graph[node], &value), scanner.offset())
    }

    fn verdict(&mut self, allowed: Result<bool, OverBudget>, end: usize) -> Scan {
        match allowed {
            Ok(true) => Ok(end),
            Ok(false) => Err(end),
            Err(OverBudget) => self.give_up(end),
        }
    }
}
