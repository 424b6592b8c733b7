//! The differential check of a wire encoding.
