//! Samples, inclusion, fingerprints, lists of changes and snapshots.

mod accepted;
mod cases;
mod changes;
mod draw;
mod fingerprint;
mod inclusion;
mod limits;
mod parsed;
mod properties;
mod samples;
mod snapshot;
mod support;
mod tools;
