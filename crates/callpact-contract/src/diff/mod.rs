//! What a change to a schema or a tool list does.

mod as_parsed;
mod inclusion;

pub use as_parsed::as_parsed;
pub(crate) use inclusion::Side;
pub use inclusion::{Objects, Verdict, inclusion, satisfiable};
