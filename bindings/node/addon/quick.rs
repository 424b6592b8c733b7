//! Short cuts for the calls in which the cost of crossing from JavaScript is most of the work.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use callpact::{ParseOptions, Schema};
use callpact_host::js::guard::JsGuard;
use callpact_host::js::numbers::BigNumbers;
use callpact_host::js::{build, check, parse};
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue};
use napi::{Either, Env, sys};
use napi_derive::napi;

use crate::bridge::Bridge;
use crate::fault::Result;
use crate::held::Held;
use crate::options::{for_parse, options};
use crate::text::{Bytes, Json};

thread_local! {
    /// The newest schema that JavaScript holds no handle of, and its number.
    static UNHELD: RefCell<(u32, Option<Schema>)> = const { RefCell::new((0, None)) };
}

/// Builds a definition that is plain JSON, keeps it until the next one, and gives its number.
///
/// A handle costs the garbage collector more than the building does, and a schema that is called once
/// needs none. JavaScript builds the definition again if it does need one.
#[napi(catch_unwind)]
pub fn build_unheld(definition: Json, bridge: Bridge) -> Result<u32> {
    let schema = build::define_plain(definition.0, &bridge)?;
    Ok(UNHELD.with_borrow_mut(|unheld| {
        *unheld = (unheld.0.wrapping_add(1), Some(schema));
        unheld.0
    }))
}

/// `check` with the schema that has this number; `false` if that is no longer kept.
#[napi(catch_unwind)]
pub fn check_unheld(number: u32, description: Json, bridge: Bridge) -> Either<bool, Option<String>> {
    match UNHELD.with_borrow(|(newest, schema)| schema.clone().filter(|_| *newest == number)) {
        Some(schema) => Either::B(check::check(&schema, description.0, &bridge)),
        None => Either::A(false),
    }
}

/// `parse` with no options, as a bare Node-API function: `#[napi]` keeps books on borrows, which take longer
/// than checking a small call. It gives `undefined` where it has no answer, and `parse` must be asked.
#[napi(catch_unwind)]
pub fn plain_parser(env: &Env) -> napi::Result<Function<'_>> {
    env.create_function("parse", parse_plainly)
}

/// [`JsGuard::plain_call`] in the same way. It gives `null` for a plain call, or the tool's own name if the model
/// wrote another. For any other call, and for options that cannot be used, it gives `undefined`.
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
            Some(parse::answer(&schema.parse(&text), &text, schema, BigNumbers::Refuse))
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
            let (options, big) = match arguments.get(2) {
                Some(&given) => for_parse(&options(Json::from_napi_value(env, given).ok()?.0)).ok()?,
                None => (ParseOptions::default(), BigNumbers::Refuse),
            };
            let name = str::from_utf8(&name).ok()?;
            let own_name = guard.plain_call(name, &text, &options, big)?.name();
            Some((own_name != name).then(|| own_name.to_owned()))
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
