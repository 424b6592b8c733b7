//! One call from JavaScript during which the addon may call back.
//!
//! JavaScript keeps the values of the call in numbered slots, and answers requests through the
//! function of `session.ts`: a slot's number asks for its top level, and JSON text for anything else.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ptr::NonNull;

use callpact::{Code, Error, Path, Refusal, Schema, Value};
use napi::bindgen_prelude::{FromNapiValue, Function, ToNapiValue};
use napi::{Either, JsValue, sys};

use crate::input::Top;
use crate::numbers::Big;
use crate::text::Json;

/// How many parts may be copied for comparing or converting, before any has been read.
const BASE_FUEL: usize = 250_000;
/// The further copies that each part which is read pays for.
const FUEL_PER_PART: usize = 128;

/// Less than what the core uses of a thread's stack before it moves on: a worker's has 4 MiB.
const OWN_STACK: usize = 3 << 20;

pub(crate) type Bridge<'a> = Function<'a, Either<u32, String>, Json>;

pub(crate) struct Session<'a> {
    bridge: &'a Bridge<'a>,
    /// The schema that is being run.
    pub(crate) schema: Option<&'a Schema>,
    /// How numbers reach callbacks.
    pub(crate) big: Big,
    /// The top levels that have been read, by slot. They live as long as the session, because the
    /// value may be cyclic.
    pub(crate) tops: RefCell<HashMap<u32, std::rc::Rc<Top>>>,
    fuel: Cell<usize>,
    fault: RefCell<Option<Refusal>>,
}

thread_local! {
    static CURRENT: Cell<Option<NonNull<Session<'static>>>> = const { Cell::new(None) };
}

/// Puts the outer session back, also on a panic.
struct Restore(Option<NonNull<Session<'static>>>);

impl Drop for Restore {
    fn drop(&mut self) {
        CURRENT.set(self.0);
    }
}

impl<'a> Session<'a> {
    pub(crate) fn new(bridge: &'a Bridge<'a>) -> Self {
        let (tops, fuel, fault) = (RefCell::default(), Cell::new(BASE_FUEL), RefCell::default());
        Self { bridge, schema: None, big: Big::Refuse, tops, fuel, fault }
    }

    /// Makes this the current session during `work`.
    pub(crate) fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let _outer = Restore(CURRENT.replace(Some(NonNull::from(self).cast())));
        work()
    }

    /// Runs `work` with this thread's innermost session, if it has one.
    #[allow(unsafe_code)]
    pub(crate) fn with<T>(work: impl FnOnce(&Session) -> T) -> Option<T> {
        // SAFETY: the pointer is set only while `run`, further up this stack, borrows the session, and
        // `work` takes any lifetime, so that it can keep nothing of it.
        CURRENT.get().map(|session| work(unsafe { session.as_ref() }))
    }

    /// JavaScript's answer. It catches what callbacks throw, so that only a full stack leaves none.
    pub(crate) fn ask(&self, request: Either<u32, String>) -> Option<Value> {
        // The core moves a very deep recursion to a stack of its own, on which JavaScript must not run.
        let used = std::ptr::from_ref(self).addr().abs_diff(std::ptr::from_ref(&request).addr());
        let may_ask = used < OWN_STACK && self.fault.borrow().is_none();
        let answer = may_ask.then(|| self.call(request)).flatten();
        if answer.is_none() {
            self.exceed("nested less deep than the call stack allows");
        }
        answer
    }

    /// napi's own `call` reads the exception, which on a full stack throws again, without end.
    #[allow(unsafe_code)]
    fn call(&self, request: Either<u32, String>) -> Option<Value> {
        let (env, function, mut result) = (self.bridge.value().env, self.bridge.raw(), std::ptr::null_mut());
        // SAFETY: the bridge is an argument of the call that is under way on this thread, so that it and its
        // `env` are live. `result` is read only after Node-API has set it.
        unsafe {
            let argument = ToNapiValue::to_napi_value(env, request).ok()?;
            if sys::napi_call_function(env, function, function, 1, &argument, &mut result)
                != sys::Status::napi_ok
            {
                sys::napi_get_and_clear_last_exception(env, &mut result);
                return None;
            }
            Json::from_napi_value(env, result).ok().map(|Json(value)| value)
        }
    }

    pub(crate) fn earn(&self, parts: usize) {
        self.fuel.set(self.fuel.get().saturating_add(FUEL_PER_PART * parts));
    }

    /// Pays for copying `parts`, which a value that shares its parts can ask for without end.
    pub(crate) fn spend(&self, parts: usize) -> bool {
        let left = self.fuel.get().checked_sub(parts);
        self.fuel.set(left.unwrap_or(0));
        if left.is_none() {
            self.exceed("small enough to compare, with each shared part counted every time");
        }
        left.is_some()
    }

    pub(crate) fn exceed(&self, expected: &str) {
        self.refuse(Error::new(Code::Limit, Path::root(), expected, "").into());
    }

    /// Makes the call end in `refusal`, whatever the interpreter makes of the rest.
    pub(crate) fn refuse(&self, refusal: Refusal) {
        self.fault.borrow_mut().get_or_insert(refusal);
    }

    pub(crate) fn verdict(&self) -> Result<(), Refusal> {
        self.fault.take().map_or(Ok(()), Err)
    }
}

/// Puts a request to the current session.
pub(crate) fn request(parts: Vec<Value>) -> Option<Value> {
    Session::with(|session| session.ask(Either::B(Value::Array(parts).to_string())))?
}
