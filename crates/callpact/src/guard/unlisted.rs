//! The tools that a provider holds and a request does not list, such as those of a stored prompt.
//!
//! Their names are not known, so one tool stands for all that take the same kind of input. A call must be whole,
//! from a reply that ended well, and is recorded. Only a tool that its owner has described is checked further.

use std::sync::Arc;

use super::{Guard, GuardedTool, Offer, Policy, aliases, built_in, marked_name};
use crate::Mark;
use crate::document::{BuiltInInput, ClientTool};
use crate::json::Map;
use crate::mask::Pointer;

/// What logs and the ledger call such a tool. Its true name is the model's word.
const NAME: &str = "(unlisted tool)";
/// No provider takes a longer name.
const LONGEST_NAME: usize = 128;

#[derive(Debug)]
pub(super) struct UnlistedTools {
    described: Map<Arc<GuardedTool>>,
    renamed: Map<Arc<GuardedTool>>,
    others: [Arc<GuardedTool>; 3],
}

impl UnlistedTools {
    /// The tool for a call of `name` whose arguments are `input`.
    pub(super) fn find(
        &self,
        namespace: Option<&str>,
        name: &str,
        input: BuiltInInput,
    ) -> Option<&Arc<GuardedTool>> {
        if !is_plain_name(name) || marked_name::unmarked(name).is_some() {
            return None;
        }
        // A description with no schema takes an object, which a tool with free-form input never gives.
        let fits =
            |tool: &&Arc<GuardedTool>| input == BuiltInInput::Object || tool.offer().unchecked.is_none();
        let described = self
            .described
            .get(name)
            .or_else(|| self.renamed.get(name))
            .filter(|tool| namespace.is_none() && fits(tool));
        described.or_else(|| self.others.iter().find(|tool| tool.built_in == Some(input)))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Arc<GuardedTool>> {
        self.described.values().chain(&self.others)
    }
}

/// Whether a provider would take `name` for a tool. Any other may hold arguments that a server failed to read.
pub(crate) fn is_plain_name(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte))
}

impl Guard {
    /// The same guard, which also takes a reply's calls of tools that it lacks. Those that are `described` are
    /// judged under `policy`, and not in a wire form, since the provider has its own copy of them.
    pub(crate) fn with_unlisted_tools(self, described: impl Iterator<Item = Offer>, policy: &Policy) -> Self {
        let guarded = |offer: Offer| (offer.name.clone(), Arc::new(GuardedTool::new(offer, policy)));
        let described: Map<_> = described.map(guarded).collect();
        // No schema says where such a call has its secrets, so all of it is masked if anything is.
        let has_secrets = self.has_secrets() || described.values().any(|tool| tool.mask().applies());
        let other = |input| {
            let mut offer =
                built_in::offer(&ClientTool { name: NAME, namespace: None, input, schema: None }, policy);
            offer.mark = Mark::Destructive;
            offer.sensitive.extend(has_secrets.then(Pointer::default));
            Arc::new(GuardedTool::unlisted(offer, input, policy))
        };
        let others = [BuiltInInput::Object, BuiltInInput::Text, BuiltInInput::Action].map(other);
        let renamed = aliases::index(described.values());
        Self { unlisted: Some(Arc::new(UnlistedTools { described, renamed, others })), ..self }
    }

    pub(crate) fn takes_unlisted_tools(&self) -> bool {
        self.unlisted.is_some()
    }
}
