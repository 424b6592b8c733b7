//! One tool, with what the policy has made of it.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::aliases::OldName;
use super::{Offer, Policy, Purpose, marked_name};
use crate::document::BuiltInInput;
use crate::mask::{Mask, Pointer};
use crate::wire::{Target, ToolSpec, Wire, WireEntry, WireTool};
use crate::{Accepted, Level, Mark, ParseOptions, Schema, Unknown};

/// An [`Offer`] under a [`Policy`]: its level, its wire form and its sensitive paths.
#[derive(Debug)]
pub struct GuardedTool {
    offer: Offer,
    schema: Schema,
    wire_name: String,
    pub(super) old_names: Vec<OldName>,
    wire: Option<Wire>,
    mark: Mark,
    options: ParseOptions,
    sensitive: Vec<Pointer>,
    mask: OnceLock<Mask>,
    /// What its calls hold, if the provider defines it.
    pub(super) built_in: Option<BuiltInInput>,
    /// Whether it stands for tools that the provider holds and the request does not list.
    pub(crate) is_unlisted: bool,
}

impl GuardedTool {
    pub(super) fn new(mut offer: Offer, policy: &Policy) -> Self {
        let mut sensitive = [&policy.sensitive[..], &offer.sensitive].concat();
        if let Some(contract) = &offer.contract {
            // A program sees the newest version, so it may name a value that the model writes elsewhere.
            let mut moved = contract.traced_back(&sensitive);
            moved.retain(|path| !sensitive.contains(path));
            sensitive.extend(moved);
            sensitive.extend_from_slice(contract.sensitive());
        }
        let mut schema = offer.contract.as_ref().map_or(&offer.schema, |it| it.stamped_schema()).clone();
        if let Some(limits) = policy.limits {
            (offer.schema, schema) = (offer.schema.with_limits(limits), schema.with_limits(limits));
        }
        let is_tool = offer.purpose == Purpose::Tool;
        offer.aliases = if is_tool { policy.aliases_of(offer.names()) } else { Vec::new() };
        let old_name = |alias: &String| OldName {
            spelling: alias.clone(),
            level: Level::of_tool(alias, policy.mark(&offer, alias)),
        };
        let old_names = offer.aliases.iter().map(old_name).collect();
        let mark = policy.mark(&offer, &offer.name);
        let base = ParseOptions {
            unknown: policy.unknown,
            defaults: policy.defaults,
            normal_stops: policy.normal_stops.clone(),
            ..ParseOptions::default()
        };
        let options = match offer.purpose {
            Purpose::Tool => base.for_tool(&offer.name, mark),
            Purpose::Answer => ParseOptions {
                destructive: mark == Mark::Destructive,
                read_only: mark == Mark::ReadOnly,
                ..base
            },
        };
        let wire =
            policy.target.filter(|_| !is_tool).map(|target| offer.schema.wire(form_of(&offer, target)));
        Self {
            wire_name: offer.name.clone(),
            old_names,
            offer,
            schema,
            wire,
            mark,
            options,
            sensitive,
            mask: OnceLock::new(),
            built_in: None,
            is_unlisted: false,
        }
    }

    pub(super) fn built_in(offer: Offer, input: BuiltInInput, policy: &Policy) -> Self {
        Self { built_in: Some(input), ..Self::new(offer, policy) }
    }

    pub(super) fn unlisted(offer: Offer, input: BuiltInInput, policy: &Policy) -> Self {
        Self { is_unlisted: true, ..Self::built_in(offer, input, policy) }
    }

    /// Whether it stands for several tools, such as the members of a toolset, so that only a call has the name.
    pub(crate) fn stands_for_several(&self) -> bool {
        self.is_unlisted || self.built_in == Some(BuiltInInput::Member)
    }

    pub(super) fn wire_entry(&self, target: Target) -> WireEntry<'_> {
        let Offer { name, aliases, description, schema, unchecked, settings, .. } = &self.offer;
        WireEntry {
            spec: ToolSpec { name, description: description.as_deref(), schema },
            aliases: aliases.iter().map(String::as_str).collect(),
            target: form_of(&self.offer, target),
            as_listed: unchecked.as_ref().map(|(_, listed)| listed),
            settings: Some(settings),
        }
    }

    pub(super) fn send_as(&mut self, encoded: &WireTool) {
        self.wire_name = encoded.wire_name().into();
        self.wire = self.offer.unchecked.is_none().then(|| encoded.wire().clone());
        // A model knows an old name in the form in which it was offered at the time.
        for (at, spelling) in encoded.wire_aliases.iter().enumerate() {
            if self.names().all(|name| name != spelling) {
                self.old_names
                    .push(OldName { spelling: spelling.to_string(), level: self.old_names[at].level });
            }
        }
    }

    /// Every name that a model may call it by.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        [self.name(), self.wire_name()].into_iter().chain(self.old_names.iter().map(|old| &*old.spelling))
    }

    /// What is known of `called`, if it is an old name of this tool and not the one that is offered.
    #[inline]
    pub(super) fn old_name(&self, called: &str) -> Option<&OldName> {
        self.old_names.iter().find(|old| old.spelling == called && called != self.wire_name)
    }

    /// How much is repaired in a call that names it `called`. An old name can make that less, and never more.
    pub fn level_when_called(&self, called: &str) -> Level {
        let names = [Some(called), marked_name::unmarked(called)];
        let old = self.old_names.iter().filter(|old| names.contains(&Some(&old.spelling)));
        old.map(|old| old.level).fold(self.level(), Level::max)
    }

    /// The options for one call, in which the model wrote the tool's name as `called`.
    ///
    /// What the caller asks for this call adds to the policy. It can never loosen a destructive mark.
    pub(super) fn options_for(
        &self,
        called: &str,
        stop: Option<&str>,
        asked: Option<&ParseOptions>,
    ) -> Cow<'_, ParseOptions> {
        let own = &self.options;
        let is_renamed = own.tool.as_deref().is_some_and(|name| name != called);
        if !is_renamed && stop.is_none() && asked.is_none_or(|asked| *asked == ParseOptions::default()) {
            return Cow::Borrowed(own);
        }
        let asked = asked.unwrap_or(own);
        let mut options = match self.offer.purpose {
            Purpose::Tool => asked.for_tool(self.name(), self.mark),
            Purpose::Answer => ParseOptions {
                destructive: asked.destructive || own.destructive,
                read_only: asked.read_only || own.read_only,
                ..asked.clone()
            },
        };
        if options.unknown == Unknown::default() {
            options.unknown = own.unknown;
        }
        options.defaults |= own.defaults;
        options.normal_stops.extend_from_slice(&own.normal_stops);
        options.stop = options.stop.or(stop.map(String::from));
        if is_renamed {
            // A wire name may have lost the word that makes the tool's own name destructive.
            let old = self.old_name(called).map(|old| old.level);
            let level = options.level().max(old.unwrap_or(Level::Data));
            // An old name such as `get_rows` must not make a getter of a tool that is none by its own name.
            options.not_destructive |= old.is_some() && level == Level::Action && !options.is_for_getter();
            options.destructive = level == Level::Destructive;
            options.tool = Some(called.into());
        }
        Cow::Owned(options)
    }

    /// The `arguments` of a call, if the single pass accepts them under the policy and the options that are `asked`.
    #[doc(hidden)]
    #[inline]
    pub fn passing_arguments<'a>(&self, arguments: &'a [u8], asked: &ParseOptions) -> Option<Accepted<'a>> {
        if self.wire().is_some_and(|wire| !wire.parses_as_original(arguments)) {
            return None;
        }
        // The pass reads only the stop reason and `defaults`, so most calls need no options to be put together.
        if !asked.defaults && asked.check_own_stop().is_ok() {
            return self.schema.clean_text(arguments, &self.options);
        }
        self.schema.clean_text(arguments, &self.options_for(self.name(), None, Some(asked)))
    }

    /// Whether its calls hold any text, and not JSON.
    pub(crate) fn is_free_form(&self) -> bool {
        self.built_in == Some(BuiltInInput::Text)
    }

    /// The tool as its owner described it.
    pub fn offer(&self) -> &Offer {
        &self.offer
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        &self.offer.name
    }

    /// The namespace that it is in.
    pub fn namespace(&self) -> Option<&str> {
        self.offer.namespace.as_deref()
    }

    /// The name that the model sees and calls.
    pub fn wire_name(&self) -> &str {
        &self.wire_name
    }

    /// The schema that its arguments are parsed against. Under a contract it also takes the version key.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Its schema as it is sent, with the way back, if the policy has a target.
    pub fn wire(&self) -> Option<&Wire> {
        self.wire.as_ref()
    }

    /// The form that it is really sent in: a strict target's fallback, if it had to fall back.
    pub fn form(&self) -> Option<Target> {
        let wire = self.wire()?;
        Some(wire.target().fallback().filter(|_| !wire.strict()).unwrap_or(wire.target()))
    }

    /// How much is repaired in its calls.
    pub fn level(&self) -> Level {
        self.options.level()
    }

    /// The options that its calls are parsed with.
    pub fn options(&self) -> &ParseOptions {
        &self.options
    }

    /// The sensitive paths of the policy, of the offer, and of the contract's version that is asked for.
    pub fn sensitive(&self) -> &[Pointer] {
        &self.sensitive
    }

    /// What hides those paths, and what the schema marks as secret, in its arguments as they are parsed.
    pub fn mask(&self) -> &Mask {
        self.mask.get_or_init(|| Mask::new(&self.schema, &self.sensitive))
    }
}

/// The strict or the loose sibling of `target`, as the offer asks, where there is one.
fn form_of(offer: &Offer, target: Target) -> Target {
    let sibling = match offer.strict {
        Some(true) => Target::ALL.into_iter().find(|strict| strict.fallback() == Some(target)),
        Some(false) => target.fallback(),
        None => None,
    };
    sibling.unwrap_or(target)
}
