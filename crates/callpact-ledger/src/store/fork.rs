//! What a forked child may use of its parent's ledgers.
//!
//! A child has only the thread that forked, so a mutex that another thread held stays locked for good, and a
//! connection's thread is gone. It also shares its parent's descriptors, and with them the parent's sockets and
//! file locks. Two rules deal with that. State that threads share is kept in a [`PerProcess`], so that a child
//! starts with its own. No SQLite file is open at the moment of a fork, which `sqlite::handle` sees to.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// How many forks lie between the first process and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A process id alone is not enough, since a descendant may be given the id of an ancestor that has ended.
fn this_process() -> (u32, u32) {
    (std::process::id(), GENERATION.load(Ordering::Relaxed))
}

/// Has the C library tell this module of every later fork.
#[cfg(unix)]
fn watch_forks() {
    use std::sync::atomic::AtomicBool;

    use super::sqlite::handle;

    extern "C" fn before() {
        handle::close_all_for_fork();
    }
    extern "C" fn in_parent() {
        handle::resume_in_parent();
    }
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
        handle::resume_in_child();
    }

    // A `Once` would hang a child that is forked while it runs. Two threads may both register, which is harmless.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Ordering::Acquire) {
        // SAFETY: the three handlers are functions of this library, which take no arguments and do not unwind.
        let failure = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
        WATCHING.fetch_or(failure == 0, Ordering::Release);
    }
}

struct Owned<T> {
    process: (u32, u32),
    value: T,
}

/// A value of which a forked child gets a new, default one.
///
/// The child never reads or drops its parent's value, which another thread may have been changing.
pub(crate) struct PerProcess<T> {
    current: AtomicPtr<Owned<T>>,
    /// Makes this `Send` and `Sync` only where the value may be shared between threads and dropped by any of them.
    owns: PhantomData<std::sync::Arc<T>>,
}

fn allocate<T: Default>() -> *mut Owned<T> {
    Box::into_raw(Box::new(Owned { process: this_process(), value: T::default() }))
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        #[cfg(unix)]
        watch_forks();
        Self { current: AtomicPtr::new(allocate()), owns: PhantomData }
    }
}

impl<T: Default> PerProcess<T> {
    pub(crate) fn get(&self) -> &T {
        loop {
            let seen = self.current.load(Ordering::Acquire);
            // SAFETY: `current` always comes from `allocate`, and what it has held is freed only by `drop`.
            let owned = unsafe { &*seen };
            if owned.process == this_process() {
                return &owned.value;
            }
            let fresh = allocate();
            if self.current.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread of the child was first, so `fresh` was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        // SAFETY: `current` comes from `allocate`, and no reference to it outlives `self`.
        let owned = unsafe { Box::from_raw(*self.current.get_mut()) };
        if owned.process != this_process() {
            std::mem::forget(owned);
        }
    }
}
