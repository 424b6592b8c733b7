//! Contracts, their migrations and the gate.

mod gate;
mod guarded;
mod lock;
mod masks;
mod mistakes;
mod rules;
mod soundness;
mod steps;
mod support;
mod versions;
