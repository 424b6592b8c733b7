//! A SQLite connection that is never open at the moment of a fork.
//!
//! A child that inherited one would share its descriptors. If the parent then died in a transaction, the child would
//! keep the write lock alive and stop every other writer. So the forking thread lets each running transaction end,
//! closes every connection, and keeps new statements out until the fork is over. The next statement connects again.

use std::sync::{Arc, Mutex, Weak};

use rusqlite::Connection;

use super::locks::with_own_locks;
use crate::store::lock;

/// The place of one connection, which is empty until it is needed and after a fork.
type Slot = Mutex<Option<Connection>>;

/// Every slot of the process. A statement outside a transaction passes through this lock, which a fork holds.
static SLOTS: Mutex<Vec<Weak<Slot>>> = Mutex::new(Vec::new());

pub(super) struct Handle {
    slot: Arc<Slot>,
    in_transaction: bool,
}

impl Handle {
    pub(super) fn new() -> Self {
        let slot = Arc::default();
        let mut slots = lock(&SLOTS);
        slots.retain(|slot| slot.strong_count() > 0);
        slots.push(Arc::downgrade(&slot));
        Self { slot, in_transaction: false }
    }

    pub(super) fn in_transaction(&self) -> bool {
        self.in_transaction
    }

    /// Runs `work` on the connection's place. No fork happens meanwhile, nor until a transaction that it begins ends.
    pub(super) fn with<T>(&mut self, work: impl FnOnce(&mut Option<Connection>) -> T) -> T {
        // A fork waits for a transaction, so the transaction's statements must not wait for the fork.
        let no_fork = (!self.in_transaction).then(|| lock(&SLOTS));
        let mut slot = lock(&self.slot);
        drop(no_fork);
        let outcome = with_own_locks(|| work(&mut slot));
        self.in_transaction = slot.as_ref().is_some_and(|connection| !connection.is_autocommit());
        outcome
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.with(|slot| *slot = None);
    }
}

#[cfg(unix)]
pub(in crate::store) use forking::{close_all_for_fork, resume_in_child, resume_in_parent};

#[cfg(unix)]
mod forking {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;
    use std::sync::MutexGuard;
    use std::time::Duration;

    use super::*;

    type AllSlots = MutexGuard<'static, Vec<Weak<Slot>>>;

    thread_local! {
        /// The forking thread's lock on the slots. With no destructor, this can be reached while a thread is ending.
        static HELD: Cell<Option<ManuallyDrop<AllSlots>>> = const { Cell::new(None) };
    }

    fn take_held() -> Option<AllSlots> {
        HELD.take().map(ManuallyDrop::into_inner)
    }

    pub(in crate::store) fn close_all_for_fork() {
        let slots = take_held().unwrap_or_else(|| lock(&SLOTS));
        for slot in slots.iter().filter_map(Weak::upgrade) {
            while !close_if_idle(&slot) {
                std::thread::sleep(Duration::from_micros(200));
            }
        }
        HELD.set(Some(ManuallyDrop::new(slots)));
    }

    fn close_if_idle(slot: &Slot) -> bool {
        let mut slot = lock(slot);
        match &*slot {
            Some(connection) if !connection.is_autocommit() => return false,
            // A database in memory has no descriptor, and would be lost.
            Some(connection) if connection.path() != Some("") => with_own_locks(|| *slot = None),
            _ => {}
        }
        true
    }

    pub(in crate::store) fn resume_in_parent() {
        drop(take_held());
    }

    pub(in crate::store) fn resume_in_child() {
        if let Some(mut slots) = take_held() {
            slots.clear();
            super::super::locks::close_inherited();
        }
    }
}
