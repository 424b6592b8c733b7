//! Changing a schema safely: diffs with proof, snapshots, versioned contracts and migrations.

pub mod canonical;
pub mod contract;
pub mod diff;
pub mod gate;
pub mod sample;
pub mod snapshot;
mod solve;
pub mod stats;
pub mod verify;
