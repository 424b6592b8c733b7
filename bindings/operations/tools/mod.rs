//! Toolsets, replies and the exchange.

mod exchange;
pub(crate) mod guard;
mod reply;
