//! Text and JSON as arguments.

use callpact::Value;
use callpact::json::MAX_DEPTH;
use napi::bindgen_prelude::{FromNapiValue, Uint8ArraySlice};
use napi::{Result, check_status, sys};

use crate::fault::misuse;

/// The UTF-8 of a string, or a copy of a `Uint8Array`.
pub struct Bytes(pub(crate) Vec<u8>);

/// The value that a string of JSON holds.
pub struct Json(pub(crate) Value);

/// Node-API's own conversion walks a string once more, only to learn the size of its UTF-8.
#[allow(unsafe_code)]
impl FromNapiValue for Bytes {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        let (mut units, mut written) = (0, 0);
        // SAFETY: the caller gives a live `env` and `value`. With no buffer, only the length is written.
        if unsafe { sys::napi_get_value_string_utf16(env, value, std::ptr::null_mut(), 0, &mut units) }
            != sys::Status::napi_ok
        {
            // SAFETY: as above, and the bytes are copied before any JavaScript can run.
            return Ok(Self(unsafe { Uint8ArraySlice::from_napi_value(env, value) }?.to_vec()));
        }
        // A UTF-16 unit takes at most three bytes, and a zero ends them.
        let room = 3 * units + 1;
        let mut bytes = Vec::<u8>::with_capacity(room);
        // SAFETY: the buffer has `room` bytes, of which Node-API fills the first `written`.
        unsafe {
            let buffer = bytes.as_mut_ptr().cast();
            check_status!(sys::napi_get_value_string_utf8(env, value, buffer, room, &mut written))?;
            bytes.set_len(written);
        }
        Ok(Self(bytes))
    }
}

#[allow(unsafe_code)]
impl FromNapiValue for Json {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        let Bytes(bytes) = unsafe { Bytes::from_napi_value(env, value) }?;
        let value = callpact::json::utf8(&bytes).and_then(|text| Value::read(text, MAX_DEPTH));
        value.map(Self).map_err(|error| misuse(format!("an argument is not JSON data: {}", error.kind)))
    }
}
