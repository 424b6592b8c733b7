//! Questions about schemas: inclusion with proof, diffs, fingerprints, samples, snapshots and wire verification.

pub mod canonical;
pub mod diff;
pub mod sample;
pub mod snapshot;
mod solve;
pub mod stats;
pub mod verify;
