//! The value stage: changing a value that does not fit, where there is one way to make it fit.
//!
//! The walk never stops at a fault. It gives the nearest value that it can, so that a refusal
//! lists every fault and none that a repair would have cured.
//!
//! A value under a union is read once for each branch. Readings are remembered by the value's address and
//! its shape, and their paths start at the value, so nested unions cost no more than their depth.

mod absence;
mod branch;
mod convert;
mod converter;
mod flatten;
mod intent;
mod lone;
mod object;
mod outline;
mod reading;
mod respell;
mod undeclared;
mod walk;
mod wrapper;

pub use flatten::flattened_path;
pub(super) use outline::Outline;
pub(super) use reading::ValueReading;
pub(super) use walk::ValueStage;
pub use wrapper::WRAPPERS;
