//! Text and JSON as arguments.

use callpact::Value;
use callpact::json::MAX_DEPTH;
use napi::bindgen_prelude::{FromNapiValue, Uint8ArraySlice};
use napi::{Result, sys};

use crate::fault::misuse;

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

/// Half a surrogate pair becomes bytes that are not UTF-8, which the core refuses.
fn utf8(mut units: &[u16]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len() + units.len() / 8);
    while !units.is_empty() {
        let is_ascii = |chunk: &&[u16; LANES]| chunk.iter().fold(0, |all, unit| all | unit) < 0x80;
        let whole = LANES * units.as_chunks().0.iter().take_while(is_ascii).count();
        let (ascii, rest) =
            units.split_at(whole + units[whole..].iter().take_while(|&&it| it < 0x80).count());
        bytes.extend(ascii.iter().map(|&unit| unit as u8));
        let others;
        (others, units) = rest.split_at(rest.iter().take_while(|&&it| it >= 0x80).count());
        for character in char::decode_utf16(others.iter().copied()) {
            match character {
                Ok(character) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                Err(_) => bytes.extend([0xed, 0xa0, 0x80]),
            }
        }
    }
    bytes
}

#[allow(unsafe_code)]
impl FromNapiValue for Json {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let Bytes(bytes) = unsafe { Bytes::from_napi_value(env, value) }?;
        let value = callpact::json::utf8(&bytes).and_then(|text| Value::read(text, MAX_DEPTH));
        value.map(Self).map_err(|error| misuse(format!("an argument is not JSON data: {}", error.kind)).0)
    }
}
