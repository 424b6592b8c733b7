//! The ledger through its public interface, on SQLite and on PostgreSQL.

mod claims;
mod counts;
mod drift;
mod format;
mod groups;
mod guard;
mod hosts;
mod labels;
mod many_calls;
mod masking;
#[cfg(feature = "postgres")]
mod postgres;
mod recording;
mod replay;
mod review;
mod sealed;
mod status;
mod support;
mod upgrade;
