//! Standing in front of an MCP server: a proxy that repairs or refuses its tools' calls.
//!
//! [`Proxy`] handles messages and knows no transport; [`stdio`] runs it between this process's
//! standard streams and a server's, and [`http`] where the client, the server or both speak Streamable HTTP.

pub mod http;
mod lister;
mod listing;
mod message;
mod mirror;
mod outline;
mod proxy;
pub mod stdio;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use callpact_ledger::Journal;
pub use outline::Outline;
pub use proxy::{Action, Options, Proxy};

/// The most bytes of one message that are held in memory.
pub const MESSAGE_LIMIT: usize = 64 << 20;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
