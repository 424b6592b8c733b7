//! The text stage: finding the values in a model's text, reading their syntax, and accounting for the rest.
//!
//! [`Scan`] finds the candidates and reads each. Once one is chosen, the text becomes a `Layout` of
//! pieces, and [`Surroundings`] refuses the value unless every other piece is known to say nothing.

mod annotation;
mod calls;
mod edges;
mod flaw;
mod harmless;
mod layout;
mod lead_in;
mod markup;
mod members;
mod notation;
mod quoted;
mod read;
mod scan;
mod skip;
mod span;
mod surroundings;
mod table;
mod thinking;
mod wording;

pub(crate) use harmless::only_presents;
pub(crate) use lead_in::text_withholds_call;
pub(super) use read::{Read, read_encoded, starts_encoded};
pub(super) use scan::{Found, Scan};
pub(super) use span::keys_in;
pub(super) use surroundings::{Surroundings, doubt};
pub(crate) use thinking::Thinking;
