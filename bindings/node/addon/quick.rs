//! Short cuts for the calls in which the cost of crossing from JavaScript is most of the work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use callpact::Schema;
use callpact_host::js::guard::JsGuard;
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue};
use napi::{Env, sys};
use napi_derive::napi;

use crate::guard::plain_call;
use crate::held::Held;
use crate::operations::schemas::parse;
use crate::text::Bytes;

/// `parse` with no options, as a bare Node-API function: `#[napi]` keeps books on borrows, which take longer
/// than checking a small call. It gives `undefined` where it has no answer, and `parse` must be asked.
#[napi(catch_unwind)]
pub fn plain_parser(env: &Env) -> napi::Result<Function<'_>> {
    env.create_function("parse", parse_plainly)
}

/// [`plain_call`] in the same way. It gives `undefined` where that gives nothing.
#[napi(catch_unwind)]
pub fn plain_call_finder(env: &Env) -> napi::Result<Function<'_>> {
    env.create_function("plainCall", find_plain_call)
}

#[allow(unsafe_code)]
unsafe extern "C" fn parse_plainly(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value {
    // SAFETY: Node gives a live `env` and `info`.
    unsafe {
        answer_bare(env, info, |schema: &Schema, arguments| {
            let Bytes(text) = Bytes::from_napi_value(env, *arguments.first()?).ok()?;
            Some(parse::with_no_options(schema, &text))
        })
    }
}

#[allow(unsafe_code)]
unsafe extern "C" fn find_plain_call(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value {
    // SAFETY: Node gives a live `env` and `info`.
    unsafe {
        answer_bare(env, info, |guard: &JsGuard, arguments| {
            let bytes = |at: usize| Bytes::from_napi_value(env, *arguments.get(at)?).ok();
            let (Bytes(name), Bytes(text)) = (bytes(0)?, bytes(1)?);
            let options = if arguments.len() > 2 { Some(bytes(2)?) } else { None };
            plain_call(guard, &name, &text, options)
        })
    }
}

/// Gives `answer` what the first argument of a call is a handle of, and the further arguments.
///
/// # Safety
///
/// `env` and `info` must be those of the call that is under way.
#[allow(unsafe_code)]
#[inline]
unsafe fn answer_bare<T: 'static>(
    env: sys::napi_env,
    info: sys::napi_callback_info,
    answer: impl FnOnce(&T, &[sys::napi_value]) -> Option<Option<String>>,
) -> sys::napi_value {
    let (mut arguments, mut count) = ([null_mut(); 4], 4);
    // SAFETY: Node fills all the arguments. `behind` checks that the first is a handle of a `T`,
    // which its argument keeps alive, and which nothing ever changes.
    let run = || unsafe {
        sys::napi_get_cb_info(env, info, &mut count, arguments.as_mut_ptr(), null_mut(), null_mut());
        let found = answer(Held::<T>::behind(env, arguments[0])?.as_ref(), arguments.get(1..count)?)?;
        ToNapiValue::to_napi_value(env, found).ok()
    };
    catch_unwind(AssertUnwindSafe(run)).ok().flatten().unwrap_or(null_mut())
}
