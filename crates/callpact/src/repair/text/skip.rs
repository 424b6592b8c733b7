//! Passing over the parts of a value that need no slow reading.

use super::read::Reader;
use crate::compiled::PartCheck;
use crate::json::{Value, token};
use crate::repair::skipped::SkippedPart;

/// A member's string is read unless it is written in more bytes than this. A shorter one is cheap to read, and may
/// be blank or a word for null, even where each of its letters is an escape.
const SHORT_STRING: usize = 32;

impl<'a> Reader<'a> {
    /// Passes over the whole value that starts here, or that of a member, and gives its placeholder.
    #[inline]
    pub(super) fn skip_value(&mut self, check: Option<PartCheck>) -> Option<Value> {
        let (check, bytes, start) = (check?, self.text.as_bytes(), self.at);
        let first = *bytes.get(start)?;
        let is_empty = || matches!(bytes.get(token::skip_space(bytes, start + 1)), Some(b'}' | b']'));
        if first != b'"' && (!matches!(first, b'{' | b'[') || is_empty()) {
            return None;
        }
        let part = self.passed(check, start)?;
        (first != b'"' || part.span.len() > SHORT_STRING).then(|| self.placeholder(part))
    }

    /// Passes over as many items in a row as it can, and gives their one placeholder and their number.
    /// `open` is where their array starts, if they are its first.
    #[inline]
    pub(super) fn skip_items(
        &mut self,
        check: Option<PartCheck<'a>>,
        open: Option<usize>,
    ) -> Option<(Value, usize)> {
        let (check, bytes) = (check?, self.text.as_bytes());
        let mut row =
            open.and_then(|open| self.passed_before(check, open)).or_else(|| self.passed(check, self.at))?;
        loop {
            let comma = token::skip_space(bytes, row.span.end);
            if bytes.get(comma) == Some(&b',')
                && let Some(item) = self.passed(check, token::skip_space(bytes, comma + 1))
            {
                row.span.end = item.span.end;
                row.count += 1;
                row.has_array |= item.has_array;
                row.is_clean &= item.is_clean;
            } else {
                let count = row.count;
                return Some((self.placeholder(row), count));
            }
        }
    }

    /// The value at `start`, if it passes `check` and the slow reader is sure to end it at the same place.
    #[inline]
    fn passed(&mut self, check: PartCheck, start: usize) -> Option<SkippedPart> {
        let (bytes, depth) = (self.text.as_bytes(), self.depth.checked_sub(self.path.len())?);
        let passed = self.guide.as_mut()?.pass_over(check, start, depth)?;
        // What follows a scalar can change it, as in `"it"s"` and `7 // 2`.
        let has_ended = matches!(bytes[start], b'{' | b'[')
            || matches!(bytes.get(token::skip_space(bytes, passed.end)), Some(b',' | b'}' | b']'));
        let (has_array, is_clean) = (bytes[start] == b'[', passed.is_clean);
        has_ended.then_some(SkippedPart { span: start..passed.end, count: 1, has_array, is_clean })
    }

    /// The first items of the array at `open`, if the single pass has already been through them.
    fn passed_before(&self, check: PartCheck<'a>, open: usize) -> Option<SkippedPart> {
        let (count, passed) = self.guide.as_ref()?.passed_items(check, open)?;
        let has_array = self.text.as_bytes()[self.at] == b'[';
        Some(SkippedPart { span: self.at..passed.end, count, has_array, is_clean: passed.is_clean })
    }

    fn placeholder(&mut self, part: SkippedPart) -> Value {
        self.at = part.span.end;
        self.skipped.add(part)
    }

    /// Whether a skipped part has an escape other than of a quote. Escapes are judged over the whole value.
    pub(super) fn has_skipped_an_escape(&self) -> bool {
        self.skipped.iter().any(|part| {
            let bytes = &self.text.as_bytes()[part.span.clone()];
            memchr::memchr_iter(b'\\', bytes).any(|at| bytes.get(at + 1) != Some(&b'"'))
        })
    }
}
