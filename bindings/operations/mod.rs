//! The operations that JavaScript can call. The addon and the WebAssembly build both compile these files.
//!
//! Each operation converts its arguments, and calls `callpact_host` or the core. To add one, write a function
//! with `#[operation]`, and declare it in `bindings/node/src/native.ts` or in its part's file beside that.
//!
//! Its parameters may be `&Held<T>`, `Json`, `Bytes`, `Bridge`, `String`, `bool`, `u16` and `u32`, and an `Option`
//! or a `Vec` of those. Each binding defines these types in its own modules `held`, `text`, `bridge` and `server`.
//!
//! The modules below, but for `fault`, are the parts into which the WebAssembly build is split. A bundle has the
//! code that its parts can reach, and every bundle has `schemas`.

mod compared;
pub(crate) mod contracts;
mod diff;
pub(crate) mod fault;
mod printing;
pub(crate) mod schemas;
mod streams;
pub(crate) mod tools;
mod wire;
