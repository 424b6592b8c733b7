//! The native addon of the npm package. It is private to `../src`, whose `native.ts` declares it.
//!
//! Each function converts its arguments, and calls `callpact_host` or the core.

// What `#[napi]` exports is public to JavaScript only.
#![allow(unreachable_pub, missing_docs)]

mod bridge;
mod contract;
mod exchange;
mod fault;
mod guard;
mod held;
mod ledger;
mod mask;
mod options;
mod parse;
mod quick;
mod reply;
mod schema;
mod server;
mod text;

/// A built schema, as JavaScript holds it.
type Handle = held::Held<callpact::Schema>;
