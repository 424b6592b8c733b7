//! Starting the module, and going on after a call that was cut short.
//!
//! WebAssembly does not unwind. A panic, or a recursion for which the stack has no room, throws through the module's
//! frames with no clean-up. What they had allocated is lost, and `engine.ts` puts the rest in order.

#![allow(unsafe_code)]

use callpact::schema::stack::{self, StackHost};

use crate::call::Answer as _;
use crate::{heap, imports};

/// The least that must be left of the stack in the module's memory, which grows down to the address 0.
const STACK_TO_SPARE: usize = 256 << 10;

/// Whether there is room both on that stack and on the engine's own.
fn has_room() -> bool {
    let local = 0;
    std::ptr::from_ref(std::hint::black_box(&local)).addr() > STACK_TO_SPARE && imports::has_room()
}

#[unsafe(export_name = "callpact_start")]
extern "C" fn start() {
    stack::set_host(StackHost { has_room, abandon_call: || imports::too_deep() });
    std::panic::set_hook(Box::new(|panic| {
        // The build drops the places in the source that panics name, so only the message is shown.
        panic.payload_as_str().unwrap_or_default().push();
        imports::panicked()
    }));
}

#[unsafe(export_name = "callpact_recover")]
extern "C" fn recover() {
    callpact_host::js::forget_session();
    heap::recover();
}
