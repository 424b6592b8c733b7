//! One call from JavaScript during which Rust may call back.
//!
//! JavaScript keeps the values of the call in numbered slots, and answers requests through the
//! function of `session.ts`: a slot's number asks for its top level, and JSON text for anything else.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::ptr::NonNull;

use callpact::schema::stack::WITHIN_STACK;
use callpact::{Code, Error, Path, Refusal, Schema, Value};

use crate::js::input::TopLevel;
use crate::js::numbers::BigNumbers;
use crate::js::symbols;
use crate::rounding::Doubles;

/// How many parts may be copied for comparing or converting, before any has been read.
const BASE_COPIES: usize = 250_000;
/// The further copies that each part which is read pays for.
const COPIES_PER_PART: usize = 128;

/// Less than what the core uses of a thread's stack before it moves on: a worker's has 4 MiB.
const OWN_STACK: usize = 3 << 20;

/// What Rust asks of JavaScript.
pub enum Request {
    /// The top level of the value in this slot.
    Slot(u32),
    /// Anything else, as JSON text.
    Json(String),
}

/// The one function through which Rust calls JavaScript.
pub trait Bridge {
    /// JavaScript's answer, or nothing if the call threw.
    fn call(&self, request: Request) -> Option<Value>;
}

/// The state of one call from JavaScript.
pub struct Session<'a> {
    bridge: &'a dyn Bridge,
    /// The schema that is being run.
    pub(crate) schema: Option<&'a Schema>,
    /// How numbers reach callbacks.
    pub(crate) big: BigNumbers,
    /// The numbers that another parser may have rounded, which must not pass for exact `bigint`s.
    pub(crate) doubles: Doubles,
    /// The top levels that have been read, by slot. They live as long as the session, because the
    /// value may be cyclic.
    pub(crate) top_levels: RefCell<HashMap<u32, std::rc::Rc<TopLevel>>>,
    has_symbol_keys: OnceCell<bool>,
    copies_left: Cell<usize>,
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
    /// A session that has read nothing yet.
    pub fn new(bridge: &'a dyn Bridge) -> Self {
        Self {
            bridge,
            schema: None,
            big: BigNumbers::Refuse,
            doubles: Doubles::default(),
            top_levels: RefCell::default(),
            has_symbol_keys: OnceCell::new(),
            copies_left: Cell::new(BASE_COPIES),
            fault: RefCell::default(),
        }
    }

    /// Makes this the current session during `work`.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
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
    pub(crate) fn ask(&self, request: Request) -> Option<Value> {
        let may_ask = is_on_own_stack(std::ptr::from_ref(self).addr()) && self.fault.borrow().is_none();
        let answer = may_ask.then(|| self.bridge.call(request)).flatten();
        if answer.is_none() {
            self.exceed(WITHIN_STACK);
        }
        answer
    }

    /// Whether the schema that is being run speaks of symbol keys.
    pub(crate) fn has_symbol_keys(&self) -> bool {
        *self.has_symbol_keys.get_or_init(|| self.schema.is_some_and(|it| symbols::occur_in(it.graph())))
    }

    /// Allows the copies that reading `parts` pays for.
    pub(crate) fn grant(&self, parts: usize) {
        self.copies_left.set(self.copies_left.get().saturating_add(COPIES_PER_PART * parts));
    }

    /// Pays for copying `parts`, which a value that shares its parts can ask for without end.
    pub(crate) fn charge(&self, parts: usize) -> bool {
        let left = self.copies_left.get().checked_sub(parts);
        self.copies_left.set(left.unwrap_or(0));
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

/// Makes the session that is current now the current one again after `work`, which calls JavaScript.
///
/// WebAssembly does not unwind, so a call that JavaScript makes meanwhile may end with no clean-up.
pub fn restoring_session<T>(work: impl FnOnce() -> T) -> T {
    let _outer = Restore(CURRENT.get());
    work()
}

/// Forgets the session of a call that has ended with no clean-up.
pub fn forget_session() {
    CURRENT.set(None);
}

/// Whether the caller is still on the stack that holds the address `near_top`. The core moves a very deep
/// recursion to a stack of its own, on which JavaScript must not run.
pub fn is_on_own_stack(near_top: usize) -> bool {
    near_top.abs_diff(std::ptr::from_ref(&near_top).addr()) < OWN_STACK
}

/// Puts a request to the current session.
pub(crate) fn request(parts: Vec<Value>) -> Option<Value> {
    Session::with(|session| session.ask(Request::Json(Value::Array(parts).to_string())))?
}
