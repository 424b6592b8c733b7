//! The allocator, which outlives a call that is cut short inside it.
//!
//! The engine ends a call at any function's entry once its stack is full, which a program's own runaway recursion can
//! bring about. If that happens inside the allocator, its lists may be half changed. It then starts anew in fresh
//! memory. What was allocated before stays valid, and is never used again once it is freed.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::{Ordering, compiler_fence};

use dlmalloc::Dlmalloc;

const PAGE: usize = 64 << 10;

struct Heap {
    allocator: UnsafeCell<Dlmalloc>,
    is_busy: Cell<bool>,
    /// Blocks below this address came from an allocator that has been given up.
    floor: Cell<usize>,
}

// SAFETY: the module has one thread.
unsafe impl Sync for Heap {}

#[global_allocator]
static HEAP: Heap =
    Heap { allocator: UnsafeCell::new(Dlmalloc::new()), is_busy: Cell::new(false), floor: Cell::new(0) };

impl Heap {
    #[inline(always)]
    fn with<T>(&self, work: impl FnOnce(&mut Dlmalloc) -> T) -> T {
        self.is_busy.set(true);
        // The compiler does not know that a call can be cut short, and would drop the first write.
        compiler_fence(Ordering::SeqCst);
        // SAFETY: there is one thread, and the allocator does not allocate through `HEAP`.
        let result = work(unsafe { &mut *self.allocator.get() });
        compiler_fence(Ordering::SeqCst);
        self.is_busy.set(false);
        result
    }
}

/// Rust's own answer to a null block is a trap, which says nothing of the cause.
#[inline(always)]
fn or_end_call(block: *mut u8) -> *mut u8 {
    if block.is_null() { crate::imports::out_of_memory() } else { block }
}

// SAFETY: each block goes back only to the allocator that it came from, with the caller's promises passed on.
unsafe impl GlobalAlloc for Heap {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for the whole `impl`.
        or_end_call(self.with(|allocator| unsafe { allocator.malloc(layout.size(), layout.align()) }))
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if block.addr() >= self.floor.get() {
            // SAFETY: as for the whole `impl`.
            self.with(|allocator| unsafe { allocator.free(block, layout.size(), layout.align()) });
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as for the whole `impl`. A new block does not overlap the old one, and both hold what is copied.
        or_end_call(self.with(|allocator| unsafe {
            if block.addr() >= self.floor.get() {
                return allocator.realloc(block, layout.size(), layout.align(), size);
            }
            let moved = allocator.malloc(size, layout.align());
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
            }
            moved
        }))
    }
}

/// Starts anew if a call was cut short inside the allocator.
pub(crate) fn recover() {
    if HEAP.is_busy.get() {
        HEAP.floor.set(std::arch::wasm32::memory_size(0).saturating_mul(PAGE));
        HEAP.with(|allocator| *allocator = Dlmalloc::new());
    }
}
