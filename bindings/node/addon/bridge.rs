//! The one function through which the addon calls JavaScript.

use callpact::Value;
use callpact_host::js::{self, Request};
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue};
use napi::{Either, JsValue, sys};

use crate::text::Json;

/// The `bridge` function of `session.ts`.
pub struct Bridge<'a>(pub(crate) Function<'a, Either<u32, String>, Json>);

#[allow(unsafe_code)]
impl FromNapiValue for Bridge<'_> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe { Function::from_napi_value(env, value) }.map(Self)
    }
}

impl js::Bridge for Bridge<'_> {
    /// napi's own `call` reads the exception, which on a full stack throws again, without end.
    #[allow(unsafe_code)]
    fn call(&self, request: Request) -> Option<Value> {
        let (env, function, mut result) = (self.0.value().env, self.0.raw(), std::ptr::null_mut());
        // SAFETY: the bridge is an argument of the call that is under way on this thread, so that it and its
        // `env` are live. `result` is read only after Node-API has set it.
        unsafe {
            let argument = match request {
                Request::Slot(slot) => ToNapiValue::to_napi_value(env, slot),
                Request::Json(text) => ToNapiValue::to_napi_value(env, text),
            };
            let status = sys::napi_call_function(env, function, function, 1, &argument.ok()?, &mut result);
            if status != sys::Status::napi_ok {
                sys::napi_get_and_clear_last_exception(env, &mut result);
                return None;
            }
            Json::from_napi_value(env, result).ok().map(|Json(value)| value)
        }
    }
}
