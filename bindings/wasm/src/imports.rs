//! The functions that JavaScript gives the module. Those named `push_…` put a value in a new last slot.

#![allow(unsafe_code)]

/// The number of a value that JavaScript keeps for the call that is under way.
pub(crate) type Slot = u32;

// SAFETY: `engine.ts` defines each with this signature, and writes to memory only in `copy`.
#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Whether the value is `null` or `undefined`.
    pub(crate) safe fn is_absent(slot: Slot) -> bool;
    /// A number or a boolean as a number, and anything else as NaN.
    pub(crate) safe fn number(slot: Slot) -> f64;
    /// The address in a handle, or 0 for anything else.
    pub(crate) safe fn address(slot: Slot) -> usize;
    /// The length of a string, a `Uint8Array` or an array, or -1.
    pub(crate) safe fn length(slot: Slot) -> isize;
    /// Puts an array's item in a new slot.
    pub(crate) safe fn item(slot: Slot, index: usize) -> Slot;
    /// Writes a `Uint8Array`, or a string as UTF-8, and gives the count of bytes, or -1 if they do not fit in `room`.
    /// Half a surrogate pair becomes U+FFFD if it `is_lossy`, and otherwise bytes that are not UTF-8.
    pub(crate) fn copy(slot: Slot, to: *mut u8, room: usize, is_lossy: bool) -> isize;

    pub(crate) safe fn push_undefined();
    pub(crate) safe fn push_null();
    pub(crate) safe fn push_boolean(value: bool);
    pub(crate) safe fn push_number(value: f64);
    pub(crate) safe fn push_text(from: *const u8, length: usize);
    pub(crate) safe fn push_bytes(from: *const u8, length: usize);
    /// JavaScript calls `free` with the address once the handle has been collected.
    pub(crate) fn push_handle(address: usize);
    /// Replaces the last `count` slots with one array.
    pub(crate) safe fn push_array(count: usize);
    /// Drops the last slot.
    pub(crate) safe fn pop();

    /// Replaces the value in the last slot with what a function gives for it, or with `undefined` if that throws
    /// or the stack has no room for it. It gives that slot.
    pub(crate) safe fn call(function: Slot) -> Slot;
    /// Gives a function a slot that lasts as long as the module does.
    pub(crate) safe fn keep_server(function: Slot) -> Slot;
    /// Replaces the name in the last slot with that environment variable's value, and gives that slot.
    pub(crate) safe fn variable() -> Slot;
    /// Replaces the path in the last slot with the file's bytes, or with an array that holds the reason why it
    /// cannot be read. It gives that slot.
    pub(crate) safe fn read_file() -> Slot;
}

// SAFETY: as above. All but the first throw.
#[cfg(target_arch = "wasm32")]
#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Whether the engine's own stack has room to go deeper.
    pub(crate) safe fn has_room() -> bool;
    /// Ends the call, for which the stack has no room.
    pub(crate) safe fn too_deep() -> !;
    /// Ends the call, for which the memory has no room.
    pub(crate) safe fn out_of_memory() -> !;
    /// Ends the call with the message in the last slot.
    pub(crate) safe fn panicked() -> !;
}
