//! Text and JSON as arguments, and long text as a result.

use callpact::Value;
pub use napi::Either;
pub use napi::bindgen_prelude::Uint8Array;
use napi::bindgen_prelude::{FromNapiValue, Uint8ArraySlice, Utf16String};
use napi::{Result, sys};

use crate::options::read_json;

/// The UTF-8 of a string, or a copy of a `Uint8Array`.
pub struct Bytes(pub(crate) Vec<u8>);

/// The value that a string of JSON holds.
pub struct Json(pub(crate) Value);

/// Most strings fit in this many units, and so are read with one call and no allocation for them.
const SHORT: usize = 256;
/// How many units are tested for ASCII at once.
const LANES: usize = 16;

/// Node-API's own UTF-8 takes longer than checking the text does, and hides half a surrogate pair as U+FFFD.
#[allow(unsafe_code)]
impl FromNapiValue for Bytes {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // With no room it gives the length, and otherwise how many units it wrote before a zero.
        let read = |buffer: *mut u16, room: usize| {
            let mut units = 0;
            // SAFETY: the caller gives a live `env` and `value`, and each `buffer` below has that much `room`.
            let status = unsafe { sys::napi_get_value_string_utf16(env, value, buffer, room, &mut units) };
            (status == sys::Status::napi_ok).then_some(units)
        };
        let mut short = [0; SHORT];
        match read(short.as_mut_ptr(), SHORT) {
            Some(units) if units < SHORT - 1 => Ok(Self(utf8(&short[..units]))),
            Some(_) => {
                let mut long = vec![0; read(std::ptr::null_mut(), 0).unwrap_or(0) + 1];
                let units = read(long.as_mut_ptr(), long.len()).unwrap_or(0);
                Ok(Self(utf8(&long[..units])))
            }
            // SAFETY: as above, and the bytes are copied before any JavaScript can run.
            None => Ok(Self(unsafe { Uint8ArraySlice::from_napi_value(env, value) }?.to_vec())),
        }
    }
}

/// Each run of ASCII is copied at once. What follows it is encoded into a small buffer, [`LANES`] units at a time, so
/// that text in another script does not pay for a search and a write at every word.
fn utf8(mut units: &[u16]) -> Vec<u8> {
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

/// A string for JavaScript, in the encoding that it reads faster.
pub type LongText = Either<String, Utf16String>;

/// V8 copies ASCII and UTF-16 at once, but decodes UTF-8 a byte at a time from its first other character on.
pub(crate) fn long_text(mut text: &str) -> LongText {
    if text.is_ascii() {
        return Either::A(text.to_owned());
    }
    let mut units = Vec::with_capacity(text.len());
    while !text.is_empty() {
        let chunks = text.as_bytes().as_chunks::<LANES>().0;
        let (ascii, rest) = text.split_at(LANES * chunks.iter().take_while(|it| it.is_ascii()).count());
        units.extend(ascii.bytes().map(u16::from));
        let others;
        (others, text) = rest.split_at(rest.ceil_char_boundary(2 * LANES));
        units.extend(others.encode_utf16());
    }
    Either::B(units.into())
}

#[allow(unsafe_code)]
impl FromNapiValue for Json {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let Bytes(bytes) = unsafe { Bytes::from_napi_value(env, value) }?;
        Ok(Self(read_json(&bytes)?))
    }
}
