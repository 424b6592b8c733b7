//! What happens to one call, for every front end.
//!
//! Tools and a [`Policy`] go into a [`Guard`]. Out come the tools to offer a model and, for each call,
//! one [`Judged`]. A front end moves the bytes and decides nothing.
//!
//! ```
//! use callpact::guard::{Guard, Offer, Policy, Sent};
//! use callpact::wire::Target;
//!
//! let schema = r#"{"properties": {"id": {"type": "integer"}, "dry_run": {"type": "boolean"}}}"#.parse()?;
//! let offer = Offer::new("notes.delete", callpact::Schema::from_json_schema(&schema)?);
//! let guard = Guard::new([offer], Policy { target: Some(Target::OpenAiStrict), ..Policy::default() })?;
//!
//! let call = guard.judge(Sent::text("notes_delete", r#"{"id": "7", "dry_run": null}"#));
//! assert_eq!(call.name(), "notes.delete");
//! assert_eq!(call.outcome()?.value().to_string(), r#"{"id":7}"#);
//! assert_eq!(call.log_line().unwrap(), "notes.delete: call repaired: string_to_number at /id");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A call goes through these stages, and the first that refuses it is the last:
//!
//! 1. Its name finds the tool, and so does an [alias](Offer::aliases). A name that only resembles a tool's is never run.
//! 2. Its arguments are decoded from the tool's wire form, and parsed at the tool's level.
//! 3. A [contract](ToolContract) takes them to its newest version and checks its invariants.
//! 4. The host runs [its own checks](Provisional), such as a Zod refinement.
//!
//! Accepted or not, it then goes to the [`Recorder`] and to the event hook.

mod aliases;
mod built_in;
mod contract;
mod judge;
mod judged;
mod marked_name;
mod name_endings;
mod offer;
mod policy;
mod sent;
mod tool;
mod unknown;
mod unlisted;

use std::sync::{Arc, OnceLock};

pub use contract::{Breach, Migrated, ToolContract};
pub use judge::{HostCheck, Provisional};
pub use judged::Judged;
pub use offer::{Offer, Purpose, Terms};
pub use policy::{Policy, ToolNames, Unreadable, target_for};
pub use sent::{CallLabels, Sent};
pub use tool::GuardedTool;
pub(crate) use unlisted::is_plain_name;

use self::built_in::BuiltInTools;
use self::name_endings::NameEndings;
use self::unlisted::UnlistedTools;
use crate::check::quoted;
use crate::document::Tool;
use crate::json::{Map, Path, Value};
use crate::json_schema::Import;
use crate::mask::{Part, Pointer};
use crate::wire::{Target, WireEntry, WireTools};
use crate::{Limits, SchemaError};

/// Where judged calls are stored. The ledger implements it.
pub trait Recorder: Send + Sync {
    /// Says at set-up why calls of `tool` could not be stored, as when its name is too long.
    fn admit(&self, tool: &GuardedTool) -> Result<(), String> {
        let _ = tool;
        Ok(())
    }

    /// Stores a call, and gives its request id: the one in its labels, or else a new one.
    ///
    /// A failure to store never changes what happens to the call, so the recorder reports that itself.
    fn record(&self, call: &Judged<'_>) -> String;
}

type EventHook = dyn Fn(&Judged<'_>) + Send + Sync;

/// Tools and a policy, ready to judge calls on any thread. Clones share one copy.
#[derive(Clone)]
pub struct Guard {
    catalog: Arc<Catalog>,
    unlisted: Option<Arc<UnlistedTools>>,
    recorder: Option<Arc<dyn Recorder>>,
    on_event: Option<Arc<EventHook>>,
}

#[derive(Debug)]
struct Catalog {
    policy: Policy,
    /// The tools by [`qualified`] name.
    tools: Map<Arc<GuardedTool>>,
    /// The same by their old names.
    renamed: Map<Arc<GuardedTool>>,
    answer: Option<Arc<GuardedTool>>,
    /// The entries of the list that the provider defines.
    built_in: Vec<Value>,
    built_in_tools: BuiltInTools,
    wire: Option<WireTools>,
    name_endings: OnceLock<NameEndings>,
}

impl Guard {
    /// The guard of `offers`, of which one may be a structured [answer](Offer::answer).
    ///
    /// A name or an alias that two tools have is an error, and so is a name in the policy that no tool has. Schemas are
    /// shared, not copied, so without a target this takes a few allocations for each tool.
    pub fn new(offers: impl IntoIterator<Item = Offer>, policy: Policy) -> Result<Self, SchemaError> {
        Self::assemble(offers, Vec::new(), policy)
    }

    /// The guard of a tool list in any provider's shape or in MCP's, or of a request that holds one.
    ///
    /// Entries that the provider defines, such as its web search, stay in the [request](Self::wire).
    /// Calls of those that the client runs pass [unchecked](Judged::is_unchecked). A tool whose schema cannot
    /// be read fails alone: see [`warnings`](Self::warnings).
    pub fn from_list(list: &Value, import: &Import, policy: Policy) -> Result<Self, SchemaError> {
        let tools = [Tool::list(list)?, Tool::in_namespaces(list)?].concat();
        let offers = policy.offers(&tools, import)?;
        Self::assemble(offers, Tool::built_in_entries(list), policy)
    }

    fn assemble(
        offers: impl IntoIterator<Item = Offer>,
        built_in: Vec<Value>,
        policy: Policy,
    ) -> Result<Self, SchemaError> {
        let (mut tools, mut answer) = (Map::new(), None);
        for offer in offers {
            let tool = GuardedTool::new(offer, &policy);
            let earlier = match tool.offer().purpose {
                Purpose::Answer => answer.replace(tool).map(|_| "there are two answers".into()),
                Purpose::Tool => (tools.insert(qualified(tool.namespace(), tool.name()), tool))
                    .map(|earlier| format!("two tools are named {}", quoted(earlier.name()))),
            };
            if let Some(message) = earlier {
                return Err(SchemaError::new(Path::root(), message));
            }
        }
        let built_in_tools = BuiltInTools::new(&built_in, &policy);
        aliases::check(&tools, &built_in_tools)?;
        let names = tools.values().flat_map(|tool| tool.offer().names());
        let names = names.chain(built_in_tools.iter().map(|it| it.name()));
        policy.check_names(&names.collect::<Vec<_>>())?;

        let wire = policy.target.map(|target| {
            // A namespace goes into the request as it was written, among the provider's entries.
            let is_sent = |tool: &GuardedTool| tool.namespace().is_none() && tool.offer().unusable.is_none();
            let entries: Vec<WireEntry> =
                tools.values().filter(|tool| is_sent(tool)).map(|tool| tool.wire_entry(target)).collect();
            let wire = WireTools::assemble(target, &entries, built_in.clone());
            let sent = tools.iter_mut().map(|(_, tool)| tool).filter(|tool| is_sent(tool));
            for (tool, encoded) in sent.zip(wire.tools()) {
                tool.send_as(encoded);
            }
            wire
        });
        let tools: Map<_> = tools.into_iter().map(|(key, tool)| (key, Arc::new(tool))).collect();
        let renamed = aliases::index(tools.values());
        let (answer, name_endings) = (answer.map(Arc::new), OnceLock::new());
        let catalog =
            Catalog { policy, tools, renamed, answer, built_in, built_in_tools, wire, name_endings };
        Ok(Self { catalog: Arc::new(catalog), unlisted: None, recorder: None, on_event: None })
    }

    /// The same tools, recorder and hook, with another target and other limits.
    pub(crate) fn reshaped(&self, target: Option<Target>, limits: Option<Limits>) -> Self {
        let offers = self.everything().map(|tool| tool.offer().clone());
        let policy = Policy { target, limits, ..self.policy().clone() };
        let rebuilt = Self::assemble(offers, self.catalog.built_in.clone(), policy);
        let catalog = rebuilt.expect("no target or limit makes tools clash").catalog;
        Self { catalog, ..self.clone() }
    }

    /// The guard of `offers` under `policy`, with the entries of this one's list that the provider defines.
    pub(crate) fn with_offers(&self, offers: Vec<Offer>, policy: Policy) -> Result<Self, SchemaError> {
        Self::assemble(offers, self.catalog.built_in.clone(), policy)
    }

    /// The same guard, which gives every call to `recorder`. It is an error if that cannot take some tool.
    pub fn with_recorder(self, recorder: Arc<dyn Recorder>) -> Result<Self, SchemaError> {
        for tool in self.callable() {
            recorder.admit(tool).map_err(|why| SchemaError::new(Path::root(), why))?;
        }
        Ok(Self { recorder: Some(recorder), ..self })
    }

    /// The same guard, which tells `hook` of each repaired or refused call once that is recorded.
    #[must_use]
    pub fn on_event(self, hook: impl Fn(&Judged<'_>) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(hook)), ..self }
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.catalog.policy
    }

    /// The tools, in the order given.
    pub fn tools(&self) -> impl ExactSizeIterator<Item = &Arc<GuardedTool>> {
        self.catalog.tools.values()
    }

    /// The tools that the provider defines and the client runs, such as a shell.
    pub fn built_in_tools(&self) -> impl Iterator<Item = &Arc<GuardedTool>> {
        self.catalog.built_in_tools.iter()
    }

    /// The structured answer, if one was offered.
    pub fn offered_answer(&self) -> Option<&Arc<GuardedTool>> {
        self.catalog.answer.as_ref()
    }

    /// The tools in the target's form, for the request, if the policy has a target.
    pub fn wire(&self) -> Option<&WireTools> {
        self.catalog.wire.as_ref()
    }

    /// The tool that a model calls `name`: by its wire name, or else its own, or else an alias.
    pub fn tool(&self, name: &str) -> Option<&Arc<GuardedTool>> {
        self.tool_in(None, name)
    }

    /// The same within a namespace. A tool of that name outside the namespace is another tool.
    pub fn tool_in(&self, namespace: Option<&str>, name: &str) -> Option<&Arc<GuardedTool>> {
        let Catalog { tools, renamed, built_in_tools, .. } = &*self.catalog;
        let Some(namespace) = namespace else {
            let encoded = self.wire().and_then(|wire| wire.find(name));
            let plain =
                tools.get(encoded.map_or(name, |tool| tool.name())).filter(|it| it.namespace().is_none());
            return plain
                .or_else(|| built_in_tools.find(None, name))
                .or_else(|| tools.get(&qualified(Some(name), name)))
                .or_else(|| renamed.get(name).filter(|_| !name.contains('\0')));
        };
        // OpenAI gives a tool that was loaded by a search a namespace of its own name, and knows all
        // other plain tools under `functions`.
        let is_plain = namespace == name || namespace == "functions";
        tools
            .get(&qualified(Some(namespace), name))
            .or_else(|| built_in_tools.find(Some(namespace), name))
            .or_else(|| renamed.get(&qualified(Some(namespace), name)))
            .or_else(|| self.tool(name).filter(|_| is_plain))
    }

    /// The same for a name in a reply, which may stand in markup, as in `functions.search`.
    pub(crate) fn tool_called(&self, namespace: Option<&str>, name: &str) -> Option<&Arc<GuardedTool>> {
        self.tool_in(namespace, name).or_else(|| self.tool_in(namespace, marked_name::unmarked(name)?))
    }

    /// False only if `text` does not end with a name that [`tool`](Self::tool) knows.
    #[inline]
    pub(crate) fn may_end_with_name(&self, text: &[u8]) -> bool {
        let endings = self.catalog.name_endings.get_or_init(|| {
            let tools = self.tools().chain(self.built_in_tools());
            NameEndings::of(tools.flat_map(|tool| tool.names()))
        });
        endings.may_end(text)
    }

    /// A line for the log about each tool whose schema cannot be used. It holds nothing that a model wrote.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.everything().filter_map(|tool| tool.offer().warning())
    }

    /// The policy's sensitive paths that no tool has. They mask nothing, and are probably misspelt.
    pub fn unused_sensitive_paths(&self) -> Vec<&Pointer> {
        // A tool that takes any key has every path, which says nothing about the spelling of one.
        let any_key: Pointer = [Part::Key("\0".into())].into_iter().collect();
        let schemas = self.everything().flat_map(|tool| tool.offer().schemas_for_paths());
        let schemas: Vec<_> = schemas.filter(|schema| !any_key.may_be_in(schema)).collect();
        let is_used = |path: &Pointer| schemas.iter().any(|schema| path.may_be_in(schema));
        self.policy().sensitive.iter().filter(|path| !is_used(path)).collect()
    }

    /// The entries of the list that the provider defines.
    pub(crate) fn built_in_entries(&self) -> &[Value] {
        &self.catalog.built_in
    }

    /// Whether any call may hold a value that must be masked.
    pub(crate) fn has_secrets(&self) -> bool {
        !self.policy().sensitive.is_empty() || self.callable().any(|tool| tool.mask().applies())
    }

    /// All that a call or an answer can be judged by.
    fn callable(&self) -> impl Iterator<Item = &Arc<GuardedTool>> {
        self.everything().chain(self.built_in_tools()).chain(self.unlisted.iter().flat_map(|it| it.iter()))
    }

    fn everything(&self) -> impl Iterator<Item = &Arc<GuardedTool>> {
        self.tools().chain(self.offered_answer())
    }
}

impl std::fmt::Debug for Guard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Guard").field("catalog", &self.catalog).finish_non_exhaustive()
    }
}

/// The key that tells tools of one name in different namespaces apart.
fn qualified(namespace: Option<&str>, name: &str) -> String {
    namespace.map_or_else(|| name.into(), |namespace| format!("{namespace}\0{name}"))
}
