//! Short cuts for the calls in which the cost of crossing from JavaScript is most of the work.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use callpact::{ParseOptions, Schema};
use callpact_host::js::plain::PlainTool;
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue, Utf16String};
use napi::{Env, sys};
use napi_derive::napi;

use crate::guard::plain_call;
use crate::held::Held;
use crate::operations::schemas::parse;
use crate::text::Bytes;
use crate::utf16;

/// `String.prototype.isWellFormed`, which in V8 looks at one unit at a time.
#[napi(catch_unwind)]
pub fn is_well_formed(text: Utf16String) -> bool {
    utf16::is_well_formed(&text)
}

/// [`parse::plainly`] as a bare Node-API function: `#[napi]` keeps books on borrows, which take longer than checking a
/// small call. It gives `undefined` where it has no answer, and `parse` must be asked.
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
        answer_bare(env, info, |schema: &Schema, text, options| Some(parse::plainly(schema, text, options)))
    }
}

#[allow(unsafe_code)]
unsafe extern "C" fn find_plain_call(env: sys::napi_env, info: sys::napi_callback_info) -> sys::napi_value {
    // SAFETY: Node gives a live `env` and `info`.
    unsafe { answer_bare::<PlainTool, _>(env, info, plain_call) }
}

/// Gives `answer` the arguments of a call: what the first is a handle of, a text, and options if there are any.
///
/// # Safety
///
/// `env` and `info` must be those of the call that is under way.
#[allow(unsafe_code)]
#[inline]
unsafe fn answer_bare<T: 'static, Answer: ToNapiValue>(
    env: sys::napi_env,
    info: sys::napi_callback_info,
    answer: impl FnOnce(&T, &[u8], Option<&ParseOptions>) -> Option<Answer>,
) -> sys::napi_value {
    let (mut arguments, mut count) = ([null_mut(); 3], 3);
    // SAFETY: Node fills all the arguments. `behind` checks the kind of each handle. Its argument keeps its value
    // alive, and nothing ever changes that.
    let run = || unsafe {
        sys::napi_get_cb_info(env, info, &mut count, arguments.as_mut_ptr(), null_mut(), null_mut());
        let subject = Held::<T>::behind(env, arguments[0])?.as_ref();
        let Bytes(text) = Bytes::from_napi_value(env, arguments[1]).ok()?;
        let options =
            if count > 2 { Some(&**Held::<ParseOptions>::behind(env, arguments[2])?.as_ref()) } else { None };
        ToNapiValue::to_napi_value(env, answer(subject, &text, options)?).ok()
    };
    catch_unwind(AssertUnwindSafe(run)).ok().flatten().unwrap_or(null_mut())
}
