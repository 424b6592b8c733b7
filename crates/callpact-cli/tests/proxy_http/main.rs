//! `callpact proxy` and `snapshot` over HTTP, as processes, against mock servers on loopback and shell scripts.
#![cfg(unix)]

mod bridge;
mod failures;
mod local;
mod remote;
mod support;
