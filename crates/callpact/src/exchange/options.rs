//! What the owner of an exchange chooses.

use std::sync::Arc;

use super::apis;
use crate::document::Tool;
use crate::guard::{Offer, Policy, Terms};
use crate::json::{Path, Value};
use crate::mask::Pointer;
use crate::wire::{Api, Target};
use crate::{Limits, Mark, Schema, SchemaError};

/// The options of an [`Exchange`](super::Exchange).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExchangeOptions {
    /// How calls are judged. Without a target, each request's comes from its URL and its model. The limits
    /// hold for each reply.
    ///
    /// The default is [`Policy::exchange`].
    pub policy: Policy,
    /// How often the model is asked again after a refusal: 2 by default.
    pub retries: u32,
    /// Whether calls that the model writes in its text are recovered, and handed on as real calls.
    pub text_calls: bool,
    /// Whether to judge, record and report only. Requests and replies then pass as they are.
    pub observe: bool,
    /// The API of any `POST` whose URL does not show one.
    pub api: Option<Api>,
}

impl Default for ExchangeOptions {
    fn default() -> Self {
        Self { policy: Policy::exchange(), retries: 2, text_calls: false, observe: false, api: None }
    }
}

impl ExchangeOptions {
    pub(super) fn check(&self) -> Result<(), SchemaError> {
        let message = match self.api {
            Some(api) if !apis::SERVED.contains(&api) => {
                format!("the API must be one of {} (was {api})", apis::SERVED.map(Api::as_str).join(", "))
            }
            _ if self.policy.target == Some(Target::Prompt) => {
                "the target `prompt` is text for a prompt, and cannot stand in a request's tools".into()
            }
            _ => return Ok(()),
        };
        Err(SchemaError::new(Path::root(), message))
    }

    pub(super) fn limits(&self) -> Limits {
        self.policy.limits.unwrap_or_default()
    }
}

/// What the owner of an exchange knows of a tool or an answer, beside what a request says.
///
/// A [`Schema`] converts into settings that replace the listed schema. An [`Offer`] converts into settings
/// that also add it to each request.
#[derive(Clone, Debug, Default)]
pub struct ToolSettings {
    /// The schema or contract that takes the place of the listed schema. Under a contract the model is asked
    /// for the version that it writes when the request is made, and the client gets the newest.
    ///
    /// Terms are known again by their address. Keep and clone one value, or each new exchange will encode
    /// its tools anew.
    pub terms: Option<Terms>,
    /// The names that it had before, beside those that the request lists.
    pub aliases: Vec<String>,
    /// The description that takes the place of the listed one.
    pub description: Option<String>,
    /// What is known of its effects. The stricter of this and the listed mark holds.
    pub mark: Mark,
    /// Whether the provider is asked to enforce its schema. `None` leaves that to the request.
    pub strict: Option<bool>,
    /// The paths that a recorder must mask.
    pub sensitive: Vec<Pointer>,
    /// Whether it is put into a request that lacks it. This needs `terms`.
    pub is_added: bool,
}

impl ToolSettings {
    /// `listed` with these settings.
    pub(super) fn applied_to(&self, listed: Offer) -> Offer {
        let mut offer = listed;
        if let Some(terms) = self.terms.clone() {
            let Offer { schema, contract, .. } = Offer::new("", terms);
            offer = Offer { schema, contract, unchecked: None, lists_no_arguments: false, ..offer };
        }
        offer.aliases.extend_from_slice(&self.aliases);
        offer.description = self.description.clone().or(offer.description);
        offer.mark = offer.mark.max(self.mark);
        offer.strict = self.strict.or(offer.strict);
        offer.sensitive.extend_from_slice(&self.sensitive);
        offer
    }
}

impl From<Terms> for ToolSettings {
    fn from(terms: Terms) -> Self {
        Self { terms: Some(terms), ..Self::default() }
    }
}

impl From<Schema> for ToolSettings {
    fn from(schema: Schema) -> Self {
        Terms::Schema(schema).into()
    }
}

impl From<Offer> for ToolSettings {
    fn from(offer: Offer) -> Self {
        let Offer { schema, contract, aliases, description, mark, strict, sensitive, .. } = offer;
        let terms = Some(contract.map_or(Terms::Schema(schema), Terms::Contract));
        Self { terms, aliases, description, mark, strict, sensitive, is_added: true }
    }
}

impl PartialEq for ToolSettings {
    fn eq(&self, other: &Self) -> bool {
        let Self { terms, aliases, description, mark, strict, sensitive, is_added } = self;
        let has_same_terms = match (terms, &other.terms) {
            (Some(Terms::Schema(ours)), Some(Terms::Schema(theirs))) => {
                std::ptr::eq(ours.graph(), theirs.graph()) && ours.limits() == theirs.limits()
            }
            (Some(Terms::Contract(ours)), Some(Terms::Contract(theirs))) => Arc::ptr_eq(ours, theirs),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        has_same_terms
            && (description, mark, strict) == (&other.description, &other.mark, &other.strict)
            && (aliases, sensitive, is_added) == (&other.aliases, &other.sensitive, &other.is_added)
    }
}

/// All that decides, beside a request's own bytes, how its tools are encoded and judged.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Settings {
    pub(super) options: ExchangeOptions,
    pub(super) tools: Vec<(String, ToolSettings)>,
    pub(super) answer: Option<(String, ToolSettings)>,
}

impl Settings {
    /// These settings with the version that each contract writes by now, if that is another for any of them.
    pub(super) fn successor(&self) -> Option<Self> {
        let successor = |own: &ToolSettings| match &own.terms {
            Some(Terms::Contract(contract)) => contract.successor(),
            _ => None,
        };
        self.tools.iter().chain(&self.answer).find_map(|(_, own)| successor(own))?;
        let mut next = self.clone();
        for (_, own) in next.tools.iter_mut().chain(&mut next.answer) {
            if let Some(contract) = successor(own) {
                own.terms = Some(Terms::Contract(contract));
            }
        }
        Some(next)
    }

    /// What these say of each tool that they name, for a request that does not list it.
    pub(super) fn unlisted_offers(&self) -> impl Iterator<Item = Offer> {
        let offer = |name: &str| {
            let bare = Offer::unchecked(&Tool::new(name, Value::Null), "the request does not list it");
            let settings = self.of_offer(&bare);
            (!settings.is_empty()).then(|| settings.iter().fold(bare, |offer, own| own.applied_to(offer)))
        };
        let new_names = self.options.policy.aliases.iter().map(|(_, new)| new);
        let offers: Vec<_> =
            self.tools.iter().map(|(name, _)| name).chain(new_names).filter_map(|it| offer(it)).collect();
        let old_names: Vec<_> =
            offers.iter().flat_map(|offer| self.options.policy.aliases_of(offer.names())).collect();
        offers.into_iter().filter(move |offer| !old_names.contains(&offer.name))
    }

    /// The settings for a tool, in the order in which they apply. Those under an old name count too, so that a
    /// rename loses no contract, mark or mask. Those under its own name come last.
    pub(super) fn of_offer(&self, listed: &Offer) -> Vec<&ToolSettings> {
        let own = self.of_tool(&listed.name);
        let added = own.iter().flat_map(|own| &own.aliases).map(String::as_str);
        let aliases = self.options.policy.aliases_of(listed.names().chain(added));
        aliases.iter().filter_map(|alias| self.of_tool(alias)).chain(own).collect()
    }

    pub(super) fn of_tool(&self, name: &str) -> Option<&ToolSettings> {
        self.tools.iter().find(|(own, _)| own == name).map(|(_, settings)| settings)
    }
}
