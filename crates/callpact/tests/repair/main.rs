//! `parse`: what it repairs and what it refuses.

mod api;
mod cases;
mod hostile;
mod properties;
mod support;
