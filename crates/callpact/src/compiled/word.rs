//! Recognising expected text, such as a declared key, without scanning it.

use crate::json::write_string;

/// Up to this many words, trying each is quicker than hashing the text.
pub(super) const SCAN_LIMIT: usize = 24;

/// The 16 bytes from `at` on, with zeros past the end.
#[inline(always)]
pub(super) fn window(bytes: &[u8], at: usize) -> u128 {
    match bytes.get(at..at.wrapping_add(16)).and_then(<[u8]>::first_chunk) {
        Some(chunk) => u128::from_le_bytes(*chunk),
        None => last_window(bytes, at),
    }
}

#[inline]
fn last_window(bytes: &[u8], at: usize) -> u128 {
    let rest = bytes.get(at..).unwrap_or_default();
    match bytes.last_chunk() {
        Some(last) => u128::from_le_bytes(*last).checked_shr(8 * (16 - rest.len() as u32)).unwrap_or(0),
        None => short_window(rest),
    }
}

#[cold]
#[inline(never)]
fn short_window(bytes: &[u8]) -> u128 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte))
}

/// A string in its usual JSON spelling, quotes included. Another spelling does not match.
#[derive(Debug)]
pub(super) struct Word {
    head: u128,
    mask: u128,
    /// The last 16 bytes of a longer word.
    tail: u128,
    text: Box<[u8]>,
}

impl Word {
    /// The word for a string value.
    pub(super) fn string(content: &str) -> Self {
        Self::followed_by(content, "")
    }

    /// The word for a key and its colon.
    pub(super) fn key(name: &str) -> Self {
        Self::followed_by(name, ":")
    }

    fn followed_by(content: &str, suffix: &str) -> Self {
        let mut text = String::new();
        write_string(content, &mut text);
        let text: Box<[u8]> = (text + suffix).into_bytes().into();
        let mask = u128::MAX >> (8 * 16_usize.saturating_sub(text.len()));
        Self { head: window(&text, 0), mask, tail: window(&text, text.len().saturating_sub(16)), text }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.text.len()
    }

    /// Whether the word stands at `at`, where `ahead` is the [`window`].
    #[inline(always)]
    pub(super) fn stands_at(&self, ahead: u128, bytes: &[u8], at: usize) -> bool {
        ahead & self.mask == self.head
            && match self.len() {
                ..=16 => true,
                length @ ..=32 => window(bytes, at + length - 16) == self.tail,
                length => bytes.get(at..at + length) == Some(&self.text),
            }
    }
}
