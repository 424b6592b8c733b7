//! `callpact gateway` as a process, between a client and a mock upstream on loopback.
#![cfg(unix)]

mod calls;
mod cases;
mod chat;
mod faults;
mod ledger;
mod limits;
mod mock;
mod passing;
mod process;
mod tls;
mod wire;
