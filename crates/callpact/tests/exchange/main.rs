//! The exchange, driven as a transport drives it.

#![allow(dead_code)]

mod cases;
mod transport;
