//! Rust values that JavaScript holds. It frees each one after the garbage collector has taken its handle.
//!
//! JavaScript has no way to tell the collector what a value weighs, but the collector sees the module's memory grow.

#![allow(unsafe_code)]

use std::any::Any;
use std::ops::Deref;

use crate::call::{Answer, Argument, expected};
use crate::fault::Result;
use crate::imports::{self, Slot};

/// A value that JavaScript holds by a handle. One that changes stands in a `RefCell`, since calls can nest.
pub struct Held<T>(T);

/// What a handle has the address of.
type Boxed = Box<dyn Any>;

impl<T> Held<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(value)
    }

    /// The same as `new`: only the addon has a use for the weight.
    pub(crate) fn weighing(value: T, _weight: usize) -> Self {
        Self(value)
    }

    /// Only the addon has a use for this.
    pub(crate) fn grow(&self, _bytes: usize) {}
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: 'static> Answer for Held<T> {
    fn push(self) {
        let address = Box::into_raw(Box::<Boxed>::new(Box::new(self))).expose_provenance();
        // SAFETY: `free` may be called once with this address.
        unsafe { imports::push_handle(address) };
    }
}

impl<T: 'static> Argument for &Held<T> {
    fn read(slot: Slot) -> Result<Self> {
        // SAFETY: the address is 0 or came from `push`. The handle stays in its slot for the whole call that
        // borrows the value, and so is not collected.
        let boxed = unsafe { std::ptr::with_exposed_provenance::<Boxed>(imports::address(slot)).as_ref() };
        boxed.and_then(|boxed| boxed.downcast_ref()).ok_or_else(|| expected("a handle of the right kind"))
    }
}

/// Frees the value of a handle that has been collected.
///
/// # Safety
///
/// `address` must have been given to `push_handle`, and must not be used again.
#[unsafe(export_name = "callpact_free")]
unsafe extern "C" fn free(address: usize) {
    // SAFETY: the caller's promise is passed on.
    drop(unsafe { Box::from_raw(std::ptr::with_exposed_provenance_mut::<Boxed>(address)) });
}
