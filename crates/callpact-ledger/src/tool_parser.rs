//! Parsing a plain tool's calls. The guard decides how, as it does for every front end.

use std::sync::OnceLock;

use callpact::guard::{Guard, Offer, Sent};
use callpact::reply::Toolset;
use callpact::wire::Target;
use callpact::{Accepted, Outcome, ParseOptions, Schema};

use crate::Call;

/// The same tools in each wire form. A form is made when it is first needed.
pub(crate) struct ToolsByTarget {
    plain: Toolset,
    encoded: [OnceLock<Toolset>; Target::ALL.len()],
}

impl ToolsByTarget {
    pub(crate) fn new(guard: Guard) -> Self {
        Self { plain: guard.into(), encoded: Default::default() }
    }

    pub(crate) fn of_one(offer: Offer) -> Self {
        Self::new(Guard::new([offer], Default::default()).expect("one tool clashes with no other"))
    }

    pub(crate) fn get(&self, target: Option<Target>) -> &Toolset {
        let Some(position) = Target::ALL.iter().position(|&known| Some(known) == target) else {
            return &self.plain;
        };
        self.encoded[position].get_or_init(|| self.plain.clone().for_target(Target::ALL[position]))
    }
}

/// A list of tools, and the same under the policy for someone else's server if the caller has given that.
pub(crate) struct ToolsByServer {
    own: ToolsByTarget,
    served: Option<ToolsByTarget>,
}

impl ToolsByServer {
    pub(crate) fn new(own: ToolsByTarget) -> Self {
        Self { own, served: None }
    }

    pub(crate) fn with_proxy(self, guard: Guard) -> Self {
        Self { served: Some(ToolsByTarget::new(guard)), ..self }
    }

    /// Whether any tool may have a function of the program. A guard cannot tell that of a contract's steps and rules.
    pub(crate) fn calls_the_program(&self) -> bool {
        let mut tools = self.served.iter().chain([&self.own]).flat_map(|it| it.plain.tools());
        tools.any(|tool| tool.offer().contract.is_some() || tool.schema().graph().calls_the_program())
    }

    /// The tools for a call of `server`. Recording and replay must agree on this, or an unchanged list would differ.
    pub(crate) fn of(&self, server: Option<&str>) -> &ToolsByTarget {
        self.served.as_ref().filter(|_| server.is_some()).unwrap_or(&self.own)
    }
}

/// Parses the calls of one plain tool, each by the guard of its wire form.
pub(crate) struct ToolParser {
    name: String,
    options: ParseOptions,
    tools: ToolsByTarget,
}

impl ToolParser {
    pub(crate) fn new(name: &str, schema: &Schema, options: &ParseOptions) -> Self {
        let options = ParseOptions { stop: None, ..options.clone() };
        Self { name: name.into(), options, tools: ToolsByTarget::of_one(Offer::new(name, schema.clone())) }
    }

    pub(crate) fn parse(&self, call: &Call) -> Outcome<'static> {
        let sent = Sent::text(&self.name, &call.text).stopped(call.stop.as_deref());
        self.tools.get(call.target).judge_with(sent, &self.options).into_outcome().map(Accepted::into_owned)
    }
}
