//! `parse`: what it repairs and what it refuses.

mod cases;
mod support;
