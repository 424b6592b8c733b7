//! The value stage: changing a value that does not fit, where there is one way to make it fit.
//!
//! The walk never stops at a fault. It gives the nearest value that it can, so that a refusal
//! lists every fault and none that a repair would have cured.

mod absence;
mod branch;
mod convert;
mod converter;
mod flatten;
mod intent;
mod lone;
mod mending;
mod object;
mod respell;
mod undeclared;
mod walk;
mod wrapper;

pub use flatten::flattened_path;
pub(super) use mending::Mending;
pub(super) use walk::Guide;
pub use wrapper::WRAPPERS;
