//! The WebAssembly build of the npm package. `bindings/node/src/wasm/engine.ts` is its other half.
//!
//! What it offers is in `../../operations`, as for the addon. This crate has only the way in which values cross:
//! JavaScript keeps them in a list of numbered slots. A call names the slots of its arguments, Rust reads those through
//! the functions in [`imports`], and leaves its result in a new last slot.
//!
//! It does without wasm-bindgen, which drops the linker's record of who refers to what. The build needs that record
//! to split the module into parts.

// What `#[operation]` exports is public to JavaScript only.
#![allow(unreachable_pub, missing_docs)]

/// What `#[operation]` makes of a function. The path in the export's name tells the build which part it belongs to.
macro_rules! export {
    ($name:ident $($function:tt)*) => {
        $($function)*

        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(export_name = concat!(module_path!(), "::", stringify!($name)))]
            extern "C" fn exported(first: u32) -> bool {
                crate::call::Operation::run($name, first)
            }
        };
    };
}

mod bridge;
mod call;
#[cfg(target_arch = "wasm32")]
mod heap;
mod held;
mod imports;
#[cfg(target_arch = "wasm32")]
mod instance;
#[path = "../../operations/mod.rs"]
mod operations;
mod quick;
mod server;
mod text;

use operations::fault;
use operations::schemas::options;
use operations::tools::guard;

/// A built schema, as JavaScript holds it.
type Handle = held::Held<callpact::Schema>;
