//! Parsing a plain tool's calls. The guard decides how, as it does for every front end.

use std::sync::OnceLock;

use callpact::guard::{Guard, Offer, Policy, Sent};
use callpact::wire::Target;
use callpact::{Accepted, Outcome, ParseOptions, Schema};

use crate::Call;

/// Parses the calls of one plain tool, each by the guard of its wire form.
pub(crate) struct ToolParser {
    offer: Offer,
    options: ParseOptions,
    /// One guard for each target, and a last one for none. Each is made when it is first needed.
    guards: [OnceLock<Guard>; Target::ALL.len() + 1],
}

impl ToolParser {
    pub(crate) fn new(name: &str, schema: &Schema, options: &ParseOptions) -> Self {
        let options = ParseOptions { stop: None, ..options.clone() };
        Self { offer: Offer::new(name, schema.clone()), options, guards: Default::default() }
    }

    pub(crate) fn parse(&self, call: &Call) -> Outcome<'static> {
        let position = Target::ALL.iter().position(|&target| Some(target) == call.target);
        let guard = self.guards[position.unwrap_or(Target::ALL.len())].get_or_init(|| {
            let policy = Policy { target: call.target, ..Policy::default() };
            Guard::new([self.offer.clone()], policy).expect("one tool clashes with no other")
        });
        let sent = Sent::text(&self.offer.name, &call.text).stopped(call.stop.as_deref());
        guard.judge_with(sent, &self.options).into_outcome().map(Accepted::into_owned)
    }
}
