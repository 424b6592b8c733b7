//! `parse`: what it repairs and what it refuses.

mod api;
mod cases;
mod hostile;
mod levels;
mod outline;
mod properties;
mod support;
