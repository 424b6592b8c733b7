//! Text and JSON as arguments, and long text as a result.

use std::mem::MaybeUninit;
use std::slice::from_raw_parts;

use callpact::Value;
pub use napi::Either;
pub use napi::bindgen_prelude::Uint8Array;
use napi::bindgen_prelude::{FromNapiValue, Uint8ArraySlice, Utf16String};
use napi::{Result, sys};

use crate::options::read_json;
use crate::utf16;

/// The UTF-8 of a string, or a copy of a `Uint8Array`.
pub struct Bytes(pub(crate) Vec<u8>);

/// The value that a string of JSON holds.
pub struct Json(pub(crate) Value);

/// Most strings fit in this many units, and so are read with one call and no allocation for them.
const SHORT: usize = 512;

#[allow(unsafe_code)]
impl FromNapiValue for Bytes {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // With no room it gives the length, and otherwise how many units it wrote before a zero.
        let read = |buffer: *mut u16, room: usize| {
            let mut units = 0;
            // SAFETY: the caller gives a live `env` and `value`, and each `buffer` below has that much `room`.
            let status = unsafe { sys::napi_get_value_string_utf16(env, value, buffer, room, &mut units) };
            (status == sys::Status::napi_ok).then_some(units)
        };
        // SAFETY: each use is of as many units as `read` has written to the buffer.
        let converted =
            |buffer: *const u16, units| Self(utf16::to_utf8(unsafe { from_raw_parts(buffer, units) }));
        let mut short = MaybeUninit::<[u16; SHORT]>::uninit();
        match read(short.as_mut_ptr().cast(), SHORT) {
            Some(units) if units < SHORT - 1 => Ok(converted(short.as_ptr().cast(), units)),
            Some(_) => {
                let mut long = Vec::with_capacity(read(std::ptr::null_mut(), 0).unwrap_or(0) + 1);
                let units = read(long.as_mut_ptr(), long.capacity()).unwrap_or(0);
                Ok(converted(long.as_ptr(), units))
            }
            // SAFETY: as above, and the bytes are copied before any JavaScript can run.
            None => Ok(Self(unsafe { Uint8ArraySlice::from_napi_value(env, value) }?.to_vec())),
        }
    }
}

/// A string for JavaScript, in the encoding that it reads faster.
pub type LongText = Either<String, Utf16String>;

pub(crate) fn long_text(text: impl Into<String>) -> LongText {
    let text = text.into();
    if text.is_ascii() { Either::A(text) } else { Either::B(utf16::from_utf8(&text).into()) }
}

#[allow(unsafe_code)]
impl FromNapiValue for Json {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let Bytes(bytes) = unsafe { Bytes::from_napi_value(env, value) }?;
        Ok(Self(read_json(&bytes)?))
    }
}
