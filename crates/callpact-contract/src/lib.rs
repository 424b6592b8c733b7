//! Changing a schema safely: versioned contracts, their migrations and rules, and the gate that checks them.

pub mod contract;
pub mod gate;
