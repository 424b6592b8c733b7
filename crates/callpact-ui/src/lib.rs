//! The pages of a ledger, rendered on the server: the overview, the review queue and the rollout.
//!
//! [`Site`] answers the requests of a [`callpact_http::Server`]. It decides nothing about a call: it asks the ledger,
//! and puts the answer in words.

mod access;
mod chart;
pub mod demo;
mod form;
mod marks;
mod pages;
mod params;
mod site;
mod text;
mod words;

pub use site::{Site, SiteOptions};
