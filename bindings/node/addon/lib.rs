//! The native addon of the npm package. It is private to `../src`, whose `native.ts` declares it.
//!
//! Node-API is slow at reading and building objects, so that data crosses as JSON text, and the
//! addon reaches JavaScript through one function: see [`session`].

// What `#[napi]` exports is public to JavaScript only.
#![allow(unreachable_pub, missing_docs)]

mod build;
mod check;
mod contract;
mod diff;
mod export;
mod fault;
mod host;
mod hot;
mod input;
mod ledger;
mod numbers;
mod options;
mod parse;
mod quick;
mod session;
mod sides;
mod stripping;
mod tape;
mod text;
mod toolset;
mod words;

/// A built schema, as JavaScript holds it.
type Handle = napi::bindgen_prelude::External<callpact::Schema>;
