//! Changing a schema safely: diffs with proof, snapshots, versioned contracts and migrations.

pub mod contract;
pub mod diff;
pub mod gate;
pub mod sample;
pub mod snapshot;
pub mod stats;
pub mod verify;
