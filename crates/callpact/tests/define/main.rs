//! The definition language, its Rust API and typed parsing.

mod cases;
