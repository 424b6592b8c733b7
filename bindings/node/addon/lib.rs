//! The native addon of the npm package. It is private to `../src`, whose `native.ts` and `native/` declare it.
//!
//! Most of what it offers is in `../../operations`. This crate has the Node-API, and what needs an operating system.

// What `#[napi]` exports is public to JavaScript only.
#![allow(unreachable_pub, missing_docs)]

/// What `#[operation]` makes of a function.
macro_rules! export {
    ($name:ident $($function:tt)*) => {
        #[napi_derive::napi(catch_unwind)]
        $($function)*
    };
}

mod bridge;
mod command;
mod exception;
mod held;
mod ledger;
#[path = "../../operations/mod.rs"]
mod operations;
mod quick;
mod server;
mod testing;
mod text;
mod utf16;

use operations::fault;
use operations::schemas::options;
use operations::tools::guard;

/// A built schema, as JavaScript holds it.
type Handle = held::Held<callpact::Schema>;
