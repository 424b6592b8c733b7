//! The choices that hold for all the tools of a guard.

use super::{Offer, Purpose};
use crate::check::{likely_meant, quoted};
use crate::document::Tool;
use crate::json::Path;
use crate::json_schema::Import;
use crate::mask::Pointer;
use crate::wire::Target;
use crate::{Limits, Mark, SchemaError, Unknown};

/// How a [`Guard`](super::Guard) treats its tools and their calls.
///
/// A tool's level comes from its marks and its name in the same way under every preset. The presets
/// differ only in who else checks a call. Formats are asserted unless a validator is known to come next:
///
/// | Preset | For | Formats | A schema that cannot be read | An undeclared key that the schema allows |
/// |---|---|---|---|---|
/// | [`default`](Self::default) | Your own tools | Asserted | That tool fails | Dropped or refused |
/// | [`framework`](Self::framework) | A framework's tools, which it validates next | Left to it | A warning | Dropped or refused |
/// | [`exchange`](Self::exchange) | A request's tools, whose calls nothing may check next | Asserted | A warning | Dropped or refused |
/// | [`proxy`](Self::proxy) | Someone else's server | Left to it | A warning | Forwarded or refused |
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Policy {
    /// The form in which the tools are sent. Calls' names and arguments are decoded from it.
    pub target: Option<Target>,
    /// What to do with undeclared keys.
    pub unknown: Unknown,
    /// Whether an absent key gets its JSON Schema `default`.
    pub defaults: bool,
    /// Further stop reasons that mean a normal end.
    pub normal_stops: Vec<String>,
    /// The tools whose calls cannot be undone, beside those that are marked so.
    pub destructive: ToolNames,
    /// The tools whose calls change nothing, beside those that are marked so. A stricter mark wins.
    pub read_only: ToolNames,
    /// Whether a tool that nothing marks is destructive, which is how MCP's specification reads it.
    pub assume_destructive: bool,
    /// Old names of tools, each with the name that took its place, beside the tools' own [aliases](Offer::aliases).
    pub aliases: Vec<(String, String)>,
    /// The paths that a recorder must mask, in every tool.
    pub sensitive: Vec<Pointer>,
    /// Whether a listed schema's formats are asserted, if the [`Import`] asserts them.
    pub formats: bool,
    /// What a listed schema that cannot be read leads to.
    pub unreadable: Unreadable,
    /// Whether a listed tool's own `strict` chooses between the target's strict and loose form.
    pub strict_as_listed: bool,
    /// The limits on a response and on each call. Without them each schema keeps its own.
    pub limits: Option<Limits>,
}

/// What a listed schema that cannot be read leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// The tool fails. In a list it is [unusable](Offer::unusable), with a warning, and the others work.
    /// If no tool is left, the guard cannot be built.
    Error,
    /// The tool is [unchecked](Offer::unchecked), with a warning.
    Warn,
}

/// The tools that an option applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolNames {
    /// Every tool.
    All,
    /// The tools with these own names.
    Only(Vec<String>),
}

impl ToolNames {
    /// No tool.
    pub const NONE: Self = Self::Only(Vec::new());

    /// Whether the tool with the own name `name` is among them.
    pub fn contains(&self, name: &str) -> bool {
        matches!(self, Self::All) || self.listed().iter().any(|listed| listed == name)
    }

    pub(crate) fn listed(&self) -> &[String] {
        match self {
            Self::All => &[],
            Self::Only(names) => names,
        }
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            target: None,
            unknown: Unknown::default(),
            defaults: false,
            normal_stops: Vec::new(),
            destructive: ToolNames::NONE,
            read_only: ToolNames::NONE,
            assume_destructive: false,
            aliases: Vec::new(),
            sensitive: Vec::new(),
            formats: true,
            unreadable: Unreadable::Error,
            strict_as_listed: false,
            limits: None,
        }
    }
}

impl Policy {
    /// For the tools of a framework or an SDK, whose own validator reads each call next.
    pub fn framework() -> Self {
        Self { formats: false, unreadable: Unreadable::Warn, strict_as_listed: true, ..Self::default() }
    }

    /// For the tools that a request lists, whose client may run a call with no check of its own.
    pub fn exchange() -> Self {
        Self { formats: true, ..Self::framework() }
    }

    /// For someone else's server, which stays the judge of what its schemas leave open.
    pub fn proxy() -> Self {
        Self { unknown: Unknown::Forward, strict_as_listed: false, ..Self::framework() }
    }

    /// What this policy makes of a listed tool. Reading the schema is the costly part of building a guard,
    /// so a front end that sees the same tools again can keep this.
    pub fn offer(&self, tool: &Tool, import: &Import) -> Result<Offer, SchemaError> {
        let read = match self.formats {
            true => Offer::from_tool(tool, import),
            false => Offer::from_tool(tool, &import.clone().formats(false)),
        };
        let mut offer = match (read, self.unreadable) {
            (Ok(offer), _) => offer,
            (Err(error), Unreadable::Error) => return Err(error),
            (Err(error), Unreadable::Warn) => {
                Offer::unchecked(tool, format!("its schema cannot be imported: {error}"))
            }
        };
        offer.strict = tool.strict.filter(|_| self.strict_as_listed);
        Ok(offer)
    }

    /// [`offer`](Self::offer) for each of a list's tools. One whose schema cannot be read fails alone, unless
    /// no other is left.
    pub fn offers(&self, tools: &[Tool], import: &Import) -> Result<Vec<Offer>, SchemaError> {
        let offer = |tool| self.offer(tool, import).unwrap_or_else(|error| Offer::unusable(tool, error));
        let offers: Vec<_> = tools.iter().map(offer).collect();
        match offers.first().and_then(|first| first.unusable.as_ref()) {
            Some(error) if offers.iter().all(|offer| offer.unusable.is_some()) => Err(error.clone()),
            _ => Ok(offers),
        }
    }

    /// The strictest of what the offer, its contract and this policy say about a tool that is called `name`.
    ///
    /// A tool that the policy calls destructive by one of its names is so by all of them.
    pub(super) fn mark(&self, offer: &Offer, name: &str) -> Mark {
        let by_contract = offer.contract.as_ref().is_some_and(|contract| contract.is_destructive());
        match offer.mark {
            _ if by_contract => Mark::Destructive,
            mark if offer.purpose == Purpose::Answer => mark,
            _ if offer.names().any(|name| self.destructive.contains(name)) => Mark::Destructive,
            mark if self.read_only.contains(name) => mark.max(Mark::ReadOnly),
            Mark::Unmarked if self.assume_destructive => Mark::Destructive,
            mark => mark,
        }
    }

    /// Refuses a name in an option that is none of `tools`: a misspelt one would protect nothing.
    ///
    /// `tools` has the tools' [names and own aliases](Offer::names).
    pub fn check_names(&self, tools: &[&str]) -> Result<(), SchemaError> {
        let earlier = self.earlier_names(tools);
        let options = [
            ("a tool's new name", self.aliases.iter().map(|(_, new)| new).collect::<Vec<_>>()),
            ("destructive", self.destructive.listed().iter().collect()),
            ("read-only", self.read_only.listed().iter().collect()),
        ];
        for (option, names) in options {
            let is_known = |name: &str| tools.contains(&name) || earlier.contains(&name);
            let Some(name) = names.into_iter().find(|name| !is_known(name)) else { continue };
            let message = format!("{} is given as {option}, but no tool has that name", quoted(name));
            let error = SchemaError::new(Path::root(), message);
            return Err(match likely_meant(name, tools.iter().copied()) {
                Some(nearest) => error.with_hint(format!("did you mean {}?", quoted(nearest))),
                None => error,
            });
        }
        Ok(())
    }

    /// This policy for a part of the tools that it was written for, such as one page of a list. The caller
    /// owes a [`check_names`](Self::check_names) against all of them.
    #[must_use]
    pub fn narrowed_to(&self, tools: &[&str]) -> Self {
        let (mut narrowed, earlier) = (self.clone(), self.earlier_names(tools));
        let is_known = |name: &str| tools.contains(&name) || earlier.contains(&name);
        narrowed.aliases.retain(|(_, new)| is_known(new));
        for option in [&mut narrowed.destructive, &mut narrowed.read_only] {
            if let ToolNames::Only(names) = option {
                names.retain(|name| is_known(name));
            }
        }
        narrowed
    }
}

/// The loose target for a provider as frameworks name it, such as `openai.chat` or `amazon-bedrock`.
///
/// A gateway's model ids start with the provider behind it. An unknown provider gets [`Target::Llm`].
pub fn target_for(provider: &str, model: &str) -> Target {
    let is_gateway = matches!(provider.split('.').next(), Some("gateway" | "openrouter"));
    let name = if is_gateway { model.split('/').next().unwrap_or(model) } else { provider };
    match name.split('.').next() {
        _ if name.contains("bedrock") => Target::Bedrock,
        _ if name.split('.').any(|part| part == "anthropic") => Target::Anthropic,
        Some("openai" | "azure") => Target::OpenAi,
        Some("google" | "vertex") => Target::Gemini,
        _ => Target::Llm,
    }
}
