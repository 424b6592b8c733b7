//! Between the UTF-16 of JavaScript's strings and the UTF-8 of the core.
//!
//! Node-API's own UTF-8 takes longer than checking the text does, and hides half a surrogate pair as U+FFFD.

/// How many units are converted at once.
const LANES: usize = 16;

/// The UTF-8 of `units`. Half a surrogate pair becomes bytes that are not UTF-8, which the core refuses.
#[inline]
#[allow(unsafe_code)]
pub(crate) fn to_utf8(units: &[u16]) -> Vec<u8> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has what the function needs.
        if let Some(bytes) = unsafe { avx2::to_utf8(units) } {
            return bytes;
        }
    }
    portable_to_utf8(units)
}

/// Each run of ASCII is copied at once. What follows it is encoded into a small buffer, [`LANES`] units at a time, so
/// that text in another script does not pay for a search and a write at every word.
fn portable_to_utf8(mut units: &[u16]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len() + units.len() / 8);
    while !units.is_empty() {
        let is_ascii = |chunk: &&[u16; LANES]| chunk.iter().fold(0, |all, unit| all | unit) < 0x80;
        let (ascii, rest) = units.split_at(LANES * units.as_chunks().0.iter().take_while(is_ascii).count());
        bytes.extend(ascii.iter().map(|&unit| unit as u8));
        let (mut buffer, mut written, mut read) = ([0; 4 * LANES], 0, 0);
        while read < rest.len().min(LANES) {
            let (encoded, length) = first_in_utf8(&rest[read..]);
            buffer[written..written + 4].copy_from_slice(&encoded);
            written += length;
            read += if length == 4 { 2 } else { 1 };
        }
        bytes.extend_from_slice(&buffer[..written]);
        units = &rest[read..];
    }
    bytes
}

/// The bytes of the first character of `units`, and how many of the four they are. Half a surrogate pair becomes
/// bytes that are not UTF-8, which the core refuses.
#[inline]
fn first_in_utf8(units: &[u16]) -> ([u8; 4], usize) {
    let continuation = |bits: u32| 0x80 | (bits & 0x3f) as u8;
    match (u32::from(units[0]), units.get(1)) {
        (code @ ..0x80, _) => ([code as u8, 0, 0, 0], 1),
        (code @ ..0x800, _) => ([0xc0 | (code >> 6) as u8, continuation(code), 0, 0], 2),
        (high @ 0xd800..0xdc00, Some(&low @ 0xdc00..0xe000)) => {
            let code = 0x10000 + ((high & 0x3ff) << 10) + u32::from(low & 0x3ff);
            let first = 0xf0 | (code >> 18) as u8;
            ([first, continuation(code >> 12), continuation(code >> 6), continuation(code)], 4)
        }
        (code, _) => ([0xe0 | (code >> 12) as u8, continuation(code >> 6), continuation(code), 0], 3),
    }
}

/// Whether `units` have no half of a surrogate pair.
pub(crate) fn is_well_formed(units: &[u16]) -> bool {
    let (is_high, is_low) = (|unit: u16| unit & 0xfc00 == 0xd800, |unit: u16| unit & 0xfc00 == 0xdc00);
    let (Some(&first), Some(&last)) = (units.first(), units.last()) else { return true };
    // With no early exit, the compiler compares many units at once.
    let mut mismatches = 0;
    for (&unit, &next) in units.iter().zip(&units[1..]) {
        mismatches |= u16::from(is_high(unit) != is_low(next));
    }
    mismatches == 0 && !is_low(first) && !is_high(last)
}

/// V8 copies ASCII and UTF-16 at once, but decodes UTF-8 a byte at a time from its first other character on.
pub(crate) fn from_utf8(text: &str) -> Vec<u16> {
    let (mut units, mut written) = (vec![0; text.len()], 0);
    let mut bytes = text.as_bytes();
    let low = |byte: u8| u16::from(byte & 0x3f);
    loop {
        // The standard decoder takes several times as long.
        let (unit, length) = match *bytes {
            [] => break,
            [first @ ..0x80, ..] => match bytes.first_chunk::<LANES>().filter(|it| it.is_ascii()) {
                Some(ascii) => {
                    units[written..written + LANES].copy_from_slice(&ascii.map(u16::from));
                    (written, bytes) = (written + LANES, &bytes[LANES..]);
                    continue;
                }
                None => (u16::from(first), 1),
            },
            [first @ 0xe0..0xf0, second, third, ..] => {
                (u16::from(first) << 12 | low(second) << 6 | low(third), 3)
            }
            [first @ 0xf0..=0xff, second, third, fourth, ..] => {
                units[written] =
                    0xd800 - 0x40 + (u16::from(first & 7) << 8 | low(second) << 2 | low(third) >> 4);
                written += 1;
                (0xdc00 | (low(third) & 0xf) << 6 | low(fourth), 4)
            }
            [first, ..] => (u16::from(first & 0x1f) << 6 | low(bytes[1]), 2),
        };
        units[written] = unit;
        (written, bytes) = (written + 1, &bytes[length..]);
    }
    units.truncate(written);
    units
}

/// Each unit gives one to three bytes, if the four bytes of a surrogate pair are shared between its halves. So all
/// three candidate bytes are worked out for sixteen units at once, with no branch, and a shuffle then packs the
/// wanted ones of every four units. A table has the shuffle for each combination of four lengths.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod avx2 {
    use std::arch::x86_64::*;

    use super::LANES;

    /// Each unit has two bits in the index, and gives one byte fewer for each that is set. It gives the last ones of
    /// the three at the start of its four places.
    static SHUFFLES: [[u8; 16]; 256] = {
        let mut table = [[0; 16]; 256];
        let mut index = 0;
        while index < 256 {
            let (mut place, mut written) = (0, 0);
            while place < 16 {
                let skipped = (index >> (place / 4 * 2) & 3_usize).count_ones() as usize;
                if place % 4 >= skipped && place % 4 < 3 {
                    table[index][written] = place as u8;
                    written += 1;
                }
                place += 1;
            }
            index += 1;
        }
        table
    };

    /// Nothing if there is half a surrogate pair.
    #[target_feature(enable = "avx2,popcnt")]
    pub(super) fn to_utf8(units: &[u16]) -> Option<Vec<u8>> {
        let (blocks, rest) = units.as_chunks::<LANES>();
        // The last block is filled up with zeros, and so also shows a pair that is cut off at the end.
        let mut last = [0; LANES];
        last[..rest.len()].copy_from_slice(rest);
        // One more block makes room for what the last store writes past its bytes.
        let mut bytes = Vec::<u8>::with_capacity((blocks.len() + 2) * LANES * 3);
        let mut encoder =
            Encoder { end: bytes.as_mut_ptr(), before: _mm256_setzero_si256(), is_in_pair: false };
        // SAFETY: `bytes` has room for three bytes of each unit, and for 16 more. Everything before `end` has
        // been written, and each zero that filled the last block has given one byte.
        unsafe {
            for block in blocks {
                encoder.push(block)?;
            }
            encoder.push(&last)?;
            bytes.set_len(encoder.end.offset_from_unsigned(bytes.as_ptr()) - (LANES - rest.len()));
        }
        Some(bytes)
    }

    struct Encoder {
        end: *mut u8,
        /// The last block that had a surrogate, if that is the one before. Otherwise it does not end in a first half.
        before: __m256i,
        /// Whether the block before ends in the first half of a pair.
        is_in_pair: bool,
    }

    impl Encoder {
        /// # Safety
        ///
        /// There must be room at `end` for three bytes of each unit, and for 16 more.
        #[inline]
        #[target_feature(enable = "avx2,popcnt")]
        unsafe fn push(&mut self, block: &[u16; LANES]) -> Option<()> {
            let all = |bits: u16| _mm256_set1_epi16(bits as i16);
            let has = |units, mask, bits| _mm256_cmpeq_epi16(_mm256_and_si256(units, all(mask)), all(bits));
            let byte = |bits, mask, mark| _mm256_or_si256(_mm256_and_si256(bits, all(mask)), all(mark));

            // SAFETY: the block is 32 bytes long.
            let units = unsafe { _mm256_loadu_si256(block.as_ptr().cast()) };
            if _mm256_testz_si256(units, all(0xff80)) != 0 && !self.is_in_pair {
                let ascii =
                    _mm_packus_epi16(_mm256_castsi256_si128(units), _mm256_extracti128_si256::<1>(units));
                // SAFETY: the caller has made room.
                unsafe { self.store(ascii, LANES) };
                return Some(());
            }

            let (is_ascii, mut is_short) = (has(units, 0xff80, 0), has(units, 0xf800, 0));
            let first = byte(_mm256_srli_epi16::<12>(units), 0x0f, 0xe0);
            let mut second = byte(_mm256_srli_epi16::<6>(units), 0x3f, 0x80);
            second = _mm256_or_si256(second, _mm256_and_si256(is_short, all(0x40)));
            let mut third = _mm256_blendv_epi8(byte(units, 0x3f, 0x80), units, is_ascii);

            let is_half = has(units, 0xf800, 0xd800);
            if _mm256_movemask_epi8(is_half) != 0 || self.is_in_pair {
                let earlier =
                    _mm256_alignr_epi8::<14>(units, _mm256_permute2x128_si256::<0x21>(self.before, units));
                let (is_high, is_low) = (has(units, 0xfc00, 0xd800), has(units, 0xfc00, 0xdc00));
                if _mm256_movemask_epi8(_mm256_xor_si256(is_low, has(earlier, 0xfc00, 0xd800))) != 0 {
                    return None;
                }
                // These are the bits of the character above its lowest ten.
                let upper = _mm256_add_epi16(_mm256_and_si256(units, all(0x3ff)), all(0x40));
                let carried = _mm256_and_si256(_mm256_slli_epi16::<4>(earlier), all(0x30));
                let of_low = _mm256_or_si256(byte(_mm256_srli_epi16::<6>(units), 0x0f, 0x80), carried);
                second = _mm256_blendv_epi8(second, of_low, is_low);
                second = _mm256_blendv_epi8(second, byte(_mm256_srli_epi16::<8>(upper), 0x07, 0xf0), is_high);
                third = _mm256_blendv_epi8(third, byte(_mm256_srli_epi16::<2>(upper), 0x3f, 0x80), is_high);
                is_short = _mm256_or_si256(is_short, is_half);
                (self.before, self.is_in_pair) = (units, _mm256_movemask_epi8(is_high) < 0);
            }

            let front = _mm256_or_si256(first, _mm256_slli_epi16::<8>(second));
            let (low, high) = (_mm256_unpacklo_epi16(front, third), _mm256_unpackhi_epi16(front, third));
            let groups = [
                _mm256_castsi256_si128(low),
                _mm256_castsi256_si128(high),
                _mm256_extracti128_si256::<1>(low),
                _mm256_extracti128_si256::<1>(high),
            ];
            let indexes =
                _mm256_movemask_epi8(_mm256_blendv_epi8(is_short, is_ascii, all(0x00ff))).to_le_bytes();
            for (group, index) in groups.into_iter().zip(indexes) {
                // SAFETY: a shuffle is 16 bytes long, and the caller has made room.
                unsafe {
                    let shuffle = _mm_loadu_si128(SHUFFLES[usize::from(index)].as_ptr().cast());
                    self.store(_mm_shuffle_epi8(group, shuffle), 12 - index.count_ones() as usize);
                }
            }
            Some(())
        }

        /// Appends the first `length` of `bytes`.
        ///
        /// # Safety
        ///
        /// There must be room at `end` for all 16.
        #[inline(always)]
        unsafe fn store(&mut self, bytes: __m128i, length: usize) {
            // SAFETY: the caller's promise is passed on.
            unsafe {
                _mm_storeu_si128(self.end.cast(), bytes);
                self.end = self.end.add(length);
            }
        }
    }
}
