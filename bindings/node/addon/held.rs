//! Rust values that JavaScript holds, and freeing them once it no longer does.
//!
//! Node runs finalizers only between turns of its event loop, and V8 sees only a few bytes of each handle. With
//! finalizers alone, memory would therefore only grow in a synchronous loop. So each value tells V8 about how much it
//! weighs, which brings on collections, and stands in a table with a weak reference to its handle. Whenever enough new
//! weight has come, the table is swept of the values whose handles were collected. The finalizer frees the others.

#![allow(unsafe_code)]

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::{NonNull, null_mut, without_provenance_mut};

use napi::bindgen_prelude::{FromNapiRef, ToNapiValue, TypeName, ValidateNapiValue};
use napi::{ValueType, check_status, sys};

/// About the bytes of a schema once it is compiled. It stands for every value that is not weighed.
const USUAL_WEIGHT: usize = 16 << 10;
/// The new weight after which the table is swept.
const SWEEP_WEIGHT: usize = 4 << 20;
/// How much later a sweep comes for each slot that it must look at, which keeps the time of all sweeps linear.
const SWEEP_WEIGHT_PER_SLOT: usize = 512;

thread_local! {
    /// It is never dropped, because a thread may end after Node has gone.
    static TABLE: ManuallyDrop<RefCell<Table>> = const {
        ManuallyDrop::new(RefCell::new(Table { slots: Vec::new(), vacant: Vec::new(), serial: 0, new_weight: 0 }))
    };
}

/// A value that JavaScript holds by a handle. One that changes stands in a `RefCell`, since calls can nest.
pub struct Held<T> {
    value: T,
    weight: Cell<usize>,
    /// Null until JavaScript has the handle.
    env: sys::napi_env,
}

impl<T: 'static> Held<T> {
    pub(crate) fn new(value: T) -> Self {
        Self::weighing(value, USUAL_WEIGHT)
    }

    /// A value that takes about `weight` bytes.
    pub(crate) fn weighing(value: T, weight: usize) -> Self {
        Self { value, weight: Cell::new(weight), env: null_mut() }
    }

    /// Notes that a value which JavaScript holds has grown by `bytes`.
    pub(crate) fn grow(&self, bytes: usize) {
        self.weight.update(|weight| weight + bytes);
        TABLE.with(|table| table.borrow_mut().new_weight += bytes);
        tell_v8(self.env, bytes as i64);
    }

    /// The value behind `handle`, if that is a handle of this type. It lasts for as long as the handle does.
    ///
    /// # Safety
    ///
    /// `env` and `handle` must be live.
    pub(crate) unsafe fn behind(env: sys::napi_env, handle: sys::napi_value) -> Option<NonNull<Self>> {
        let mut number = null_mut();
        // SAFETY: the caller's promise is passed on. Anything but a handle leaves `number` at 0, which no slot has.
        unsafe { sys::napi_get_value_external(env, handle, &mut number) };
        TABLE.with(|table| {
            let table = table.borrow();
            let slot = table.slots.get(number.addr().checked_sub(1)?)?.as_ref()?;
            (slot.kind == TypeId::of::<Self>()).then(|| slot.held.cast())
        })
    }
}

fn tell_v8(env: sys::napi_env, change: i64) {
    if !env.is_null() {
        // SAFETY: a value is used and dropped on its own thread, at the latest by a finalizer as its `env` ends.
        unsafe { sys::napi_adjust_external_memory(env, change, &mut 0) };
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        tell_v8(self.env, -(self.weight.get() as i64));
    }
}

/// The values of one thread. A handle holds the index of its slot, plus one.
struct Table {
    slots: Vec<Option<Slot>>,
    vacant: Vec<usize>,
    serial: usize,
    new_weight: usize,
}

struct Slot {
    held: NonNull<dyn Any>,
    kind: TypeId,
    env: sys::napi_env,
    weak_handle: sys::napi_ref,
    /// It tells this value from a later one in the same slot.
    serial: usize,
}

impl Slot {
    fn is_collected(&self) -> bool {
        let mut handle = null_mut();
        // SAFETY: the reference is deleted only when the slot is dropped, and the caller is inside a call of `env`.
        let status = unsafe { sys::napi_get_reference_value(self.env, self.weak_handle, &mut handle) };
        status == sys::Status::napi_ok && handle.is_null()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: the slot owns both, and nothing borrows the value once its handle is gone. Deleting the reference
        // also cancels a finalizer that has yet to run.
        unsafe {
            sys::napi_delete_reference(self.env, self.weak_handle);
            drop(Box::from_raw(self.held.as_ptr()));
        }
    }
}

impl Table {
    /// An empty slot, and the serial number of the value that will have it.
    fn reserve(&mut self) -> (usize, usize) {
        self.serial = self.serial.wrapping_add(1);
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        (index, self.serial)
    }

    fn take_if(&mut self, index: usize, is_over: impl FnOnce(&mut Slot) -> bool) -> Option<Slot> {
        let slot = self.slots.get_mut(index)?.take_if(is_over)?;
        self.vacant.push(index);
        Some(slot)
    }

    /// Counts `weight` as new, and if a sweep is then due, takes out the slots whose handles were collected.
    fn sweep(&mut self, env: sys::napi_env, weight: usize) -> Vec<Slot> {
        self.new_weight += weight;
        if self.new_weight < SWEEP_WEIGHT + self.slots.len() * SWEEP_WEIGHT_PER_SLOT {
            return Vec::new();
        }
        self.new_weight = 0;
        let mut collected = Vec::new();
        for index in 0..self.slots.len() {
            collected.extend(self.take_if(index, |slot| slot.env == env && slot.is_collected()));
        }
        collected
    }
}

unsafe extern "C" fn finalize(_: sys::napi_env, number: *mut c_void, serial: *mut c_void) {
    drop(
        TABLE
            .with(|table| table.borrow_mut().take_if(number.addr() - 1, |slot| slot.serial == serial.addr())),
    );
}

impl<T: 'static> ToNapiValue for Held<T> {
    unsafe fn to_napi_value(env: sys::napi_env, mut held: Self) -> napi::Result<sys::napi_value> {
        drop(TABLE.with(|table| table.borrow_mut().sweep(env, held.weight.get())));
        held.env = env;
        tell_v8(env, held.weight.get() as i64);
        let (index, serial) = TABLE.with(|table| table.borrow_mut().reserve());
        let (number, hint) = (without_provenance_mut(index + 1), without_provenance_mut(serial));
        let (mut handle, mut weak_handle) = (null_mut(), null_mut());
        // SAFETY: the caller gives a live `env`. Neither pointer is ever read through.
        unsafe {
            check_status!(sys::napi_create_external(env, number, None, null_mut(), &mut handle))?;
            check_status!(sys::napi_add_finalizer(
                env,
                handle,
                number,
                Some(finalize),
                hint,
                &mut weak_handle
            ))?;
        }
        let (held, kind) = (NonNull::from(Box::leak(Box::new(held))), TypeId::of::<Self>());
        TABLE.with(|table| {
            table.borrow_mut().slots[index] = Some(Slot { held, kind, env, weak_handle, serial })
        });
        Ok(handle)
    }
}

impl<T: 'static> FromNapiRef for Held<T> {
    unsafe fn from_napi_ref(env: sys::napi_env, handle: sys::napi_value) -> napi::Result<&'static Self> {
        // SAFETY: the handle is an argument of the call that borrows the value, and so outlasts the borrow.
        let held = unsafe { Self::behind(env, handle).map(|held| held.as_ref()) };
        held.ok_or_else(|| napi::Error::new(napi::Status::InvalidArg, "expected another kind of handle"))
    }
}

impl<T> TypeName for &Held<T> {
    fn type_name() -> &'static str {
        "Held"
    }

    fn value_type() -> ValueType {
        ValueType::External
    }
}

impl<T> ValidateNapiValue for &Held<T> {}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
