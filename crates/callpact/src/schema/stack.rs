//! Recursion as deep as a schema's references go.
//!
//! A native program moves to a new stack when its own runs low, and so always has room. WebAssembly runs on the
//! stack of its host, which cannot grow and which only the host can measure. There the host is asked for room after
//! every few levels. The walks over a value ask [`has_room`] first, and refuse the value if there is none. Any other
//! recursion is ended by the host.

#[cfg(target_arch = "wasm32")]
pub use hosted::{StackHost, has_room, set_host, with_room};
#[cfg(not(target_arch = "wasm32"))]
pub use native::{has_room, with_room};

/// What a value must be, if the stack has no room for it.
pub const WITHIN_STACK: &str = "nested less deep than the call stack allows";

/// Runs `work`, one level of a recursion, with stack to spare.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    with_room(256 << 10, work)
}

#[cfg(not(target_arch = "wasm32"))]
mod native {
    /// Whether a recursion may go one level deeper.
    #[inline]
    pub fn has_room() -> bool {
        true
    }

    /// Runs `work`, which needs at most `bytes` of a native stack.
    #[inline]
    pub fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
        stacker::maybe_grow(bytes, bytes.max(4 << 20), work)
    }
}

#[cfg(target_arch = "wasm32")]
mod hosted {
    use std::cell::Cell;

    /// How many levels one answer of the host is good for.
    const LEVELS: u32 = 32;
    /// The last levels, which [`has_room`] keeps for the recursions that run between two of its questions.
    const RESERVE: u32 = 8;

    /// The program that runs the module.
    #[derive(Clone, Copy)]
    pub struct StackHost {
        /// Whether the stack has room for 32 more levels, and for what the last of them calls.
        pub has_room: fn() -> bool,
        /// Ends the call that is under way.
        pub abandon_call: fn() -> !,
    }

    thread_local! {
        static HOST: Cell<Option<StackHost>> = const { Cell::new(None) };
        /// How many levels may be entered before the host is asked again.
        static LEVELS_LEFT: Cell<u32> = const { Cell::new(LEVELS) };
    }

    /// Names the host. Without one, a recursion goes on until the engine stops it.
    pub fn set_host(host: StackHost) {
        HOST.set(Some(host));
    }

    /// Whether a recursion may go one level deeper.
    #[inline(never)]
    pub fn has_room() -> bool {
        LEVELS_LEFT.get() > RESERVE || ask_host()
    }

    fn ask_host() -> bool {
        let has_room = HOST.get().is_none_or(|host| (host.has_room)());
        if has_room {
            LEVELS_LEFT.set(LEVELS);
        }
        has_room
    }

    /// Runs `work`. Its frames take far less here than the `_bytes` that they may take natively.
    #[inline(always)]
    pub fn with_room<T>(_bytes: usize, work: impl FnOnce() -> T) -> T {
        enter();
        let result = work();
        leave();
        result
    }

    #[inline(never)]
    fn enter() {
        if LEVELS_LEFT.get() == 0
            && !ask_host()
            && let Some(host) = HOST.get()
        {
            (host.abandon_call)();
        }
        LEVELS_LEFT.set(LEVELS_LEFT.get() - 1);
    }

    /// Another way down may have larger frames, so what was learnt deep down does not add up on the way back.
    #[inline(never)]
    fn leave() {
        LEVELS_LEFT.set(LEVELS.min(LEVELS_LEFT.get() + 1));
    }
}
