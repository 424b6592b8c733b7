//! Parsing straight into Rust types.
