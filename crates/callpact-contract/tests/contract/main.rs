//! Contracts, their migrations and the gate.

mod drafted_files;
mod drafts;
mod drafts_measured;
#[path = "../../../callpact-analysis/tests/diff/draw.rs"]
mod draw;
mod following;
mod gate;
mod guarded;
mod holes;
mod lock;
mod masks;
mod mistakes;
mod rules;
mod soundness;
mod steps;
mod support;
mod versions;
