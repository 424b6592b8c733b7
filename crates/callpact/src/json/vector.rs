//! Searching the inside of strings many bytes at a time. All of the core's `unsafe` is here.

#![allow(unsafe_code)]

/// The first quote, backslash or control character from `from` on, or the length of `bytes`.
#[inline(always)]
pub(crate) fn next_special(bytes: &[u8], from: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    return x86::next_special(bytes, from);
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    return wasm::next_special(bytes, from);
    #[cfg(not(any(target_arch = "x86_64", all(target_arch = "wasm32", target_feature = "simd128"))))]
    portable::next_special(bytes, from)
}

/// Passes over string content that holds only plain bytes and two-character escapes.
///
/// `from` must not be inside an escape, and the result never is. It may stop early.
#[inline]
pub(crate) fn skip_simple_content(bytes: &[u8], from: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if bytes.len() >= from + 64 && std::arch::is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has just been seen to support AVX2.
        return unsafe { x86::skip_simple_content(bytes, from) };
    }
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    if bytes.len() >= from + 64 {
        return wasm::skip_simple_content(bytes, from);
    }
    next_special(bytes, from)
}

/// The first brace from `from` on, or quote that `initial` follows, or else the length of `bytes`.
#[inline(always)]
pub(crate) fn next_brace_or_word(bytes: &[u8], from: usize, initial: u8) -> usize {
    #[cfg(target_arch = "x86_64")]
    return x86::next_brace_or_word(bytes, from, initial);
    #[cfg(not(target_arch = "x86_64"))]
    portable::next_brace_or_word(bytes, from, initial)
}

/// Asks the processor to fetch `LINES` cache lines from `address` on, where it can be asked.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub(crate) fn prefetch<const LINES: usize>(address: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..LINES {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing, so that any address will do.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address.wrapping_add(64 * line))) };
    }
}

/// The bytes as text, if they are all ASCII. For short input this beats checking UTF-8.
#[inline]
pub(crate) fn ascii(bytes: &[u8]) -> Option<&str> {
    // SAFETY: ASCII is UTF-8.
    bytes.is_ascii().then(|| unsafe { std::str::from_utf8_unchecked(bytes) })
}

/// Which of 32 bytes are of each kind, one bit for each byte.
#[cfg(any(target_arch = "x86_64", all(target_arch = "wasm32", target_feature = "simd128")))]
struct Marks {
    quotes: u64,
    backslashes: u64,
    controls: u64,
    /// The other bytes that make a two-character escape.
    letters: u64,
}

#[cfg(any(target_arch = "x86_64", all(target_arch = "wasm32", target_feature = "simd128")))]
impl Marks {
    /// Where simple content ends, if it does so in this block, which starts at `at`. `carry` is 1 if the block's
    /// first byte is escaped by the last of the block before, and is set likewise for the next block.
    #[inline(always)]
    fn stop(self, at: usize, carry: &mut u64) -> Option<usize> {
        const EVEN: u64 = 0x5555_5555;
        let Self { quotes, backslashes, controls, letters } = self;
        // In a run of backslashes every second byte is escaped. Adding a run's first bit
        // carries through the run, which tells runs that start on odd bits from the others.
        let live = backslashes & !*carry;
        let follows = live << 1 | *carry;
        let odd_runs_cleared = (live & !EVEN & !follows) + live;
        let escaped = (EVEN ^ (odd_runs_cleared << 1)) & follows & 0xffff_ffff;

        let other_escapes = escaped & !(quotes | backslashes | letters);
        let stops = (quotes & !escaped) | controls | other_escapes;
        if stops != 0 {
            let stop = stops.trailing_zeros();
            return Some(at + stop as usize - (escaped >> stop & 1) as usize);
        }
        *carry = odd_runs_cleared >> 32;
        None
    }
}

mod portable {
    const ONES: u64 = u64::MAX / 255;

    #[inline(always)]
    pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
        // A borrow can mark bytes after a true match, but never before one.
        let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
        while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
            let word = u64::from_le_bytes(*chunk);
            let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
            let found = equal(b'"') | equal(b'\\') | below(word, 0x20);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        while bytes.get(at).is_some_and(|&byte| byte >= 0x20 && byte != b'"' && byte != b'\\') {
            at += 1;
        }
        at
    }

    pub(super) fn next_brace_or_word(bytes: &[u8], mut at: usize, initial: u8) -> usize {
        while !matches!(bytes.get(at), None | Some(b'{' | b'}')) && !bytes[at..].starts_with(&[b'"', initial])
        {
            at += 1;
        }
        at
    }
}

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
mod wasm {
    use std::arch::wasm32::*;

    use super::Marks;

    #[inline]
    pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
        while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk::<16>) {
            // SAFETY: `chunk` holds the 16 bytes loaded, which need no alignment.
            let block = unsafe { v128_load(chunk.as_ptr().cast()) };
            // Flipping bit 1 swaps the quote with the space, and keeps controls below both.
            let low = u8x16_le(v128_xor(block, u8x16_splat(2)), u8x16_splat(0x20));
            let found = u8x16_bitmask(v128_or(low, u8x16_eq(block, u8x16_splat(b'\\'))));
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 16;
        }
        super::portable::next_special(bytes, at)
    }

    pub(super) fn skip_simple_content(bytes: &[u8], mut at: usize) -> usize {
        let mut carry = 0;
        while at + 32 <= bytes.len() {
            // SAFETY: `bytes` holds the 32 bytes loaded, which need no alignment.
            let (low, high) = unsafe {
                let start = bytes.as_ptr().add(at).cast::<v128>();
                (v128_load(start), v128_load(start.add(1)))
            };
            // These are macros because a build for size would not inline closures.
            macro_rules! bits {
                ($test:ident: $($byte:literal)|+) => {
                    u64::from(bits!(low, $test, $($byte)+)) | u64::from(bits!(high, $test, $($byte)+)) << 16
                };
                ($block:ident, $test:ident, $($byte:literal)+) => {{
                    let mut found = u8x16_splat(0);
                    $(found = v128_or(found, $test($block, u8x16_splat($byte)));)+
                    u8x16_bitmask(found)
                }};
            }
            let marks = Marks {
                quotes: bits!(u8x16_eq: b'"'),
                backslashes: bits!(u8x16_eq: b'\\'),
                controls: bits!(u8x16_lt: 0x20),
                letters: bits!(u8x16_eq: b'/' | b'b' | b'f' | b'n' | b'r' | b't'),
            };
            if let Some(stop) = marks.stop(at, &mut carry) {
                return stop;
            }
            at += 32;
        }
        at - carry as usize
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use super::Marks;

    #[inline(always)]
    fn specials(chunk: &[u8; 16]) -> u32 {
        // SAFETY: every x86-64 processor has SSE2, and `chunk` holds the 16 bytes loaded.
        unsafe {
            let block = _mm_loadu_si128(chunk.as_ptr().cast());
            // Flipping bit 1 swaps the quote with the space, and keeps controls below both.
            let flipped = _mm_xor_si128(block, _mm_set1_epi8(2));
            let low = _mm_cmpeq_epi8(_mm_min_epu8(flipped, _mm_set1_epi8(0x20)), flipped);
            let backslash = _mm_cmpeq_epi8(block, _mm_set1_epi8(b'\\' as i8));
            _mm_movemask_epi8(_mm_or_si128(low, backslash)) as u32
        }
    }

    #[inline(always)]
    pub(super) fn next_special(bytes: &[u8], mut at: usize) -> usize {
        while let Some(chunk) = bytes.get(at..at + 16).and_then(<[u8]>::first_chunk) {
            let found = specials(chunk);
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 16;
        }
        last_special(bytes, at)
    }

    #[inline(always)]
    pub(super) fn next_brace_or_word(bytes: &[u8], mut at: usize, initial: u8) -> usize {
        while let Some(chunk) = bytes.get(at..at + 17) {
            // SAFETY: every x86-64 processor has SSE2, and `chunk` holds the 16 bytes of each load.
            let found = unsafe {
                let block = _mm_loadu_si128(chunk.as_ptr().cast());
                let following = _mm_loadu_si128(chunk.as_ptr().add(1).cast());
                let equal = |lanes, byte: u8| _mm_cmpeq_epi8(lanes, _mm_set1_epi8(byte as i8));
                let words = _mm_and_si128(equal(block, b'"'), equal(following, initial));
                _mm_movemask_epi8(_mm_or_si128(words, _mm_or_si128(equal(block, b'{'), equal(block, b'}'))))
            };
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 16;
        }
        super::portable::next_brace_or_word(bytes, at, initial)
    }

    /// [`next_special`] within the last 15 bytes.
    #[inline(never)]
    fn last_special(bytes: &[u8], at: usize) -> usize {
        match (bytes.last_chunk(), bytes.len().checked_sub(at)) {
            (Some(last), Some(left)) => {
                at + ((specials(last) | 1 << 16) >> (16 - left)).trailing_zeros() as usize
            }
            _ => super::portable::next_special(bytes, at),
        }
    }

    #[target_feature(enable = "avx2")]
    pub(super) fn skip_simple_content(bytes: &[u8], mut at: usize) -> usize {
        let mut carry = 0;
        while let Some(chunk) = bytes.get(at..at + 32) {
            // SAFETY: `chunk` holds the 32 bytes loaded.
            let block = unsafe { _mm256_loadu_si256(chunk.as_ptr().cast()) };
            let equal = |byte: u8| _mm256_cmpeq_epi8(block, _mm256_set1_epi8(byte as i8));
            let bits = |lanes| u64::from(_mm256_movemask_epi8(lanes) as u32);
            let (quotes, backslashes) = (bits(equal(b'"')), bits(equal(b'\\')));
            let controls = bits(_mm256_cmpeq_epi8(_mm256_min_epu8(block, _mm256_set1_epi8(0x1f)), block));
            let letters = b"bfnrt".iter().fold(equal(b'/'), |any, &byte| _mm256_or_si256(any, equal(byte)));
            let marks = Marks { quotes, backslashes, controls, letters: bits(letters) };
            if let Some(stop) = marks.stop(at, &mut carry) {
                return stop;
            }
            at += 32;
        }
        at - carry as usize
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn content() -> impl Strategy<Value = Vec<u8>> {
        let piece = prop_oneof![
            20 => prop::sample::select(vec!["a", " ", "!", "é", "n", "\\\\", "\\n", "\\\"", "\\/"]),
            1 => prop::sample::select(vec!["\"", "\\", "\\u", "\n", "\0", "\x1f", "\\\n"]),
        ];
        prop::collection::vec(piece, 0..150).prop_map(|pieces| pieces.concat().into_bytes())
    }

    proptest! {
        #![proptest_config(callpact_testkit::seeded(3000))]

        #[test]
        fn both_paths_find_the_first_special_byte(bytes in content(), from in 0..40_usize) {
            let from = from.min(bytes.len());
            let plain = bytes[from..].iter().take_while(|&&b| b >= 0x20 && b != b'"' && b != b'\\');
            let expected = from + plain.count();
            prop_assert_eq!(next_special(&bytes, from), expected);
            prop_assert_eq!(portable::next_special(&bytes, from), expected);
        }

        #[test]
        fn both_paths_find_the_first_brace_or_word(text in r#"[a"k ]{0,50}[{}]?[a"k ]{0,20}"#, from in 0..20_usize) {
            let (bytes, from) = (text.as_bytes(), from.min(text.len()));
            let found = ["{", "}", "\"k"].into_iter().filter_map(|it| text[from..].find(it)).min();
            let expected = found.map_or(text.len(), |at| from + at);
            prop_assert_eq!(next_brace_or_word(bytes, from, b'k'), expected);
            prop_assert_eq!(portable::next_brace_or_word(bytes, from, b'k'), expected);
        }

        #[test]
        fn skipping_stops_between_escapes_and_before_anything_else(bytes in content()) {
            let mut boundaries = vec![0];
            loop {
                let at = boundaries[boundaries.len() - 1];
                match bytes[at..] {
                    [b'\\', next, ..] if b"\"\\/bfnrt".contains(&next) => boundaries.push(at + 2),
                    [] | [b'"' | b'\\' | ..0x20, ..] => break,
                    _ => boundaries.push(at + 1),
                }
            }
            prop_assert!(boundaries.contains(&skip_simple_content(&bytes, 0)));
        }
    }
}
