//! What the proxy knows of the server's tools.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use callpact::document::Tool;
use callpact::guard::{Guard, Offer, Policy, Sent, Terms};
use callpact::json::{Map, Object, Span};
use callpact::json_schema::Import;
use callpact::wire::Target;
use callpact::{Value, object};
use callpact_analysis::diff::{Objects, satisfiable};
use callpact_contract::contract::Contract;

use super::aliases::Aliases;
use super::offered::{Offered, choose};
use super::{Action, Common};
use crate::listing::Page;
use crate::mirror::{BadAnnotation, ParamHeaders};

/// Servers commonly say that a list holds for no time at all, and asking again for every call would double
/// the traffic. For this long, a list whose time is up may still pass a call that needs no repair, as the server
/// would have got that call without the proxy. A snapshot is there to stop such a call, so it allows no such time.
const GRACE: Duration = Duration::from_secs(10);

/// One pass through the pages of the list, by the client or by the proxy.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Round {
    /// How many times the server had said that its tools changed when the pass began.
    changes: u64,
    number: u64,
    is_own: bool,
}

impl Round {
    /// That of a page whose request was not seen, which is too old for any call to be judged by it.
    pub(super) const UNSEEN: Self = Self { changes: u64::MAX, number: 0, is_own: false };
}

/// How far what is known of a tool can be relied on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freshness {
    Current,
    /// It may pass a call as it came, but no call is repaired or refused by it.
    JustExpired,
    Unknown,
}

pub(super) struct Catalog {
    policy: Policy,
    common: Arc<Common>,
    rounds: u64,
    /// The pass through the list that the client began last.
    client_round: Round,
    tools: Map<ListedTool>,
    aliases: Aliases,
    /// The guard of each tool that has an offer, unless one of those has changed since it was built.
    guard: Option<Guard>,
    offered: Offered,
    /// What each contract wrote when the client was last told that its list is out of date.
    announced: Vec<u32>,
}

struct ListedTool {
    /// `None` if it is not a tool in MCP's shape.
    definition: Option<Tool>,
    /// The length of the text that it was read from.
    bytes: usize,
    round: Round,
    listed_at: Instant,
    lifetime: Option<Duration>,
    /// Whether it is not as the snapshot has it.
    is_blocked: bool,
    /// Whether two of the client's pages disagree about it. It may have changed between them.
    is_doubtful: bool,
    /// Made when it is first needed, since a client calls few of a large server's tools.
    offer: Option<Offer>,
}

impl Catalog {
    pub(super) fn new(common: Arc<Common>, has_session: bool) -> Self {
        // Only over standard input does a list hold until further notice.
        let offered = Offered::new(has_session || common.usual_lifetime.is_none());
        let options = &common.options;
        let target = options.policy.target.filter(|_| !options.observe);
        Self {
            policy: Policy { target, ..options.policy.clone() },
            common,
            rounds: 0,
            client_round: Round::UNSEEN,
            tools: Map::new(),
            aliases: Aliases::default(),
            guard: None,
            offered,
            announced: Vec::new(),
        }
    }

    fn changes(&self) -> u64 {
        self.common.changes.load(Ordering::Relaxed)
    }

    /// Begins a pass of the proxy's own.
    pub(super) fn start_round(&mut self) -> Round {
        self.rounds += 1;
        Round { changes: self.changes(), number: self.rounds, is_own: true }
    }

    /// The pass that a request of the client's belongs to.
    pub(super) fn client_round(&mut self, has_cursor: bool) -> Round {
        if !has_cursor {
            self.client_round = Round { is_own: false, ..self.start_round() };
        }
        self.client_round
    }

    pub(super) fn bytes(&self) -> usize {
        self.tools.values().map(|tool| tool.bytes).sum()
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.common.options.snapshot.is_some()
    }

    /// The own name of the tool that is served as `name`, or that had that name before.
    pub(super) fn own_name<'a>(&'a self, name: &'a str) -> &'a str {
        let name = self.aliases.tool_of(name).unwrap_or(name);
        self.guard.as_ref().and_then(|guard| guard.tool(name)).map_or(name, |tool| tool.name())
    }

    /// Whether the tool that is served as `name` is not as the snapshot has it. `None` if it is not listed.
    pub(super) fn is_blocked(&self, name: &str) -> Option<bool> {
        Some(self.tools.get(self.own_name(name))?.is_blocked)
    }

    pub(super) fn freshness(&self, name: &str, now: Instant) -> Freshness {
        let Some(tool) = self.tools.get(self.own_name(name)) else { return Freshness::Unknown };
        let age = now.duration_since(tool.listed_at);
        let grace = if self.is_pinned() { Duration::ZERO } else { GRACE };
        match tool.lifetime {
            _ if tool.is_doubtful || tool.round.changes != self.changes() => Freshness::Unknown,
            Some(lifetime) if age >= lifetime.max(grace) => Freshness::Unknown,
            Some(lifetime) if age >= lifetime => Freshness::JustExpired,
            _ => Freshness::Current,
        }
    }

    /// Takes in a page that belongs to `round`, and gives the name of each of its tools.
    pub(super) fn learn(
        &mut self,
        page: &Page,
        round: Round,
        now: Instant,
        log: &mut Vec<Action>,
    ) -> Vec<Option<String>> {
        let mut names = Vec::new();
        for listed in &page.tools {
            let name = listed["name"].as_str().map(String::from);
            if let Some(name) = &name {
                // A snapshot vouches only for a definition that was read whole.
                let definition =
                    read_tool(listed).or_else(|| read_essentials(listed).filter(|_| !self.is_pinned()));
                let is_blocked = !self.allows(definition.as_ref());
                let lifetime = page.lifetime.or(self.common.usual_lifetime);
                let tool = ListedTool {
                    definition,
                    bytes: listed.bytes().len(),
                    round,
                    listed_at: now,
                    lifetime,
                    is_blocked,
                    is_doubtful: false,
                    offer: None,
                };
                self.learn_tool(name, tool, log);
                if !round.is_own {
                    self.offer_written_version(name, now);
                }
            }
            names.push(name);
        }
        self.encode(log);
        names
    }

    fn contract(&self, name: &str) -> Option<&Contract> {
        self.aliases.contract_of(name, &self.common.options.contracts)
    }

    /// Takes up the version that the contract of the tool `name` writes now, since the client is about to see it.
    fn offer_written_version(&mut self, name: &str, now: Instant) {
        let Some(contract) = self.contract(name).cloned() else { return };
        self.offered.note(&contract, now);
        let Some(tool) = self.tools.get_mut(name) else { return };
        let asked =
            tool.offer.as_ref().and_then(|offer| offer.contract.as_ref()).map(|terms| terms.version());
        if asked.is_some() && asked != self.offered.latest(&contract) {
            (tool.offer, self.guard) = (None, None);
        }
    }

    /// Whether the client has a version that is no longer written, and has yet to be told.
    pub(super) fn has_new_versions(&mut self) -> bool {
        let contracts = &self.common.options.contracts;
        let writes: Vec<_> = contracts.iter().map(Contract::write).collect();
        let is_behind = |(it, &write)| self.offered.latest(it).is_some_and(|latest| latest != write);
        let is_news = writes != self.announced && contracts.iter().zip(&writes).any(is_behind);
        self.announced = writes;
        is_news
    }

    /// The guard for the version that `sent`, a call of the tool that is served as `name`, was asked for in.
    /// `None` if that cannot be told.
    pub(super) fn guard_for_call(
        &mut self,
        name: &str,
        sent: &Sent,
        now: Instant,
        log: &mut Vec<Action>,
    ) -> Option<Guard> {
        let usual = self.guard_for(name, log);
        let Some(tool) = usual.tool(name) else { return Some(usual) };
        let (Some(contract), Some(terms)) = (Contract::of(tool.offer()), &tool.offer().contract) else {
            return Some(usual);
        };
        let mut others = self.offered.possible(contract, now);
        others.retain(|&version| version != terms.version());
        if others.is_empty() {
            return Some(usual);
        }
        let guard_of = |version| {
            let Offer { schema, contract, .. } = Offer::new("", contract.asking_for(version)?);
            let offer = Offer { schema, contract, ..tool.offer().clone() };
            let policy = self.policy.narrowed_to(&offer.names().collect::<Vec<_>>());
            Guard::new([offer], policy).ok()
        };
        choose([usual.clone()].into_iter().chain(others.into_iter().filter_map(guard_of)).collect(), sent)
    }

    fn learn_tool(&mut self, name: &str, mut new: ListedTool, log: &mut Vec<Action>) {
        match self.tools.get_mut(name) {
            Some(known) if known.round.number > new.round.number => return,
            // The server may run either, so repairing a call towards one could break it for the other.
            Some(known) if known.round == new.round && known.definition != new.definition => {
                let reason = "the server lists two different tools with this name";
                let mut offer = Offer::unchecked(&definition_or_name(known.definition.take(), name), reason);
                offer.mark = new.definition.as_ref().map_or(offer.mark, |other| other.mark().max(offer.mark));
                new.is_blocked |= known.is_blocked;
                new.is_doubtful = known.is_doubtful || !new.round.is_own && known.listed_at != new.listed_at;
                log.extend(offer.warning().filter(|_| !new.is_blocked).map(Action::Log));
                (new.definition, new.offer) = (None, Some(offer));
            }
            Some(known) if known.definition == new.definition && known.is_blocked == new.is_blocked => {
                (known.round, known.listed_at, known.lifetime) = (new.round, new.listed_at, new.lifetime);
                known.is_doubtful = false;
                return;
            }
            _ => {}
        }
        if new.is_blocked {
            log.push(Action::Log(format!("{name}: its definition is not the one in the snapshot")));
        }
        self.tools.insert(name, new);
        self.guard = None;
    }

    fn allows(&self, tool: Option<&Tool>) -> bool {
        self.common
            .options
            .snapshot
            .as_ref()
            .is_none_or(|snapshot| tool.is_some_and(|tool| snapshot.has(tool)))
    }

    /// Forgets the tools that the whole list of `round` no longer has, unless a later list has them.
    pub(super) fn keep_only(&mut self, names: &HashSet<String>, round: Round, log: &mut Vec<Action>) {
        let before = self.tools.len();
        self.tools.retain(|name, tool| names.contains(name) || tool.round.number > round.number);
        if self.tools.len() != before {
            self.guard = None;
            self.encode(log);
        }
    }

    /// Under a target all tools are prepared together, as they share names and budgets.
    fn encode(&mut self, log: &mut Vec<Action>) {
        self.learn_aliases(log);
        if self.policy.target.is_some() {
            self.prepare(|_| true, log);
        }
    }

    /// Works out the tools' old names. Under a snapshot, those that the server lists have not been approved.
    fn learn_aliases(&mut self, log: &mut Vec<Action>) {
        let snapshot = self.common.options.snapshot.as_ref();
        let tools = self.tools.iter().map(|(name, tool)| {
            let definition = snapshot.map_or(tool.definition.as_ref(), |snapshot| snapshot.tool(name));
            let listed = definition.into_iter().flat_map(|it| it.names().skip(1));
            (name, self.policy.aliases_of(std::iter::once(name).chain(listed)))
        });
        let aliases = Aliases::new(tools.collect());
        if aliases == self.aliases {
            return;
        }
        log.extend(aliases.complaints().map(Action::Log));
        (self.aliases, self.guard) = (aliases, None);
        // A contract may be for a tool's old name.
        for (_, tool) in self.tools.iter_mut().filter(|(_, tool)| tool.definition.is_some()) {
            tool.offer = None;
        }
    }

    /// The guard that judges calls of the tool that is served as `name`.
    pub(super) fn guard_for(&mut self, name: &str, log: &mut Vec<Action>) -> Guard {
        match &self.guard {
            Some(guard) if guard.tool(name).is_some() => guard.clone(),
            _ => {
                let name = self.own_name(name).to_owned();
                self.prepare(|listed| listed == name, log)
            }
        }
    }

    /// Makes the offers of the tools whose names are `wanted`, and gives the guard of all that have one.
    fn prepare(&mut self, wanted: impl Fn(&str) -> bool, log: &mut Vec<Action>) -> Guard {
        for (name, tool) in self.tools.iter_mut() {
            if tool.offer.is_none() && !tool.is_blocked && wanted(name) {
                let contract = self.aliases.contract_of(name, &self.common.options.contracts);
                let terms =
                    contract.and_then(|it| it.asking_for(self.offered.latest(it).unwrap_or(it.write())));
                let offer = offer_for(name, tool.definition.clone(), &self.policy, terms);
                log.extend(offer.warning().map(Action::Log));
                (tool.offer, self.guard) = (Some(offer), None);
            }
        }
        let build = || {
            let allowed = self.tools.values().filter(|tool| !tool.is_blocked);
            let with_aliases =
                |offer: Offer| Offer { aliases: self.aliases.of(&offer.name).to_vec(), ..offer };
            let offers: Vec<_> = allowed.filter_map(|tool| tool.offer.clone()).map(with_aliases).collect();
            let policy = Policy { aliases: Vec::new(), ..self.policy.clone() }
                .narrowed_to(&offers.iter().flat_map(Offer::names).collect::<Vec<_>>());
            Guard::new(offers, policy).expect("names and aliases are distinct, and the policy names no other")
        };
        self.guard.get_or_insert_with(build).clone()
    }

    /// Logs each name and path in the options that no tool has, as it protects nothing.
    pub(super) fn check_options(&mut self, log: &mut Vec<Action>) {
        let mut complaints = Vec::new();
        let names: Vec<_> = self.tools.keys().chain(self.aliases.old_names()).collect();
        if let Err(error) = self.policy.check_names(&names) {
            complaints.push(error.to_string());
        }
        for contract in self.common.options.contracts.iter().filter(|it| !names.contains(&it.name())) {
            complaints.push(format!("no tool has the name of the contract {}", contract.name()));
        }
        if !self.policy.sensitive.is_empty() {
            for path in self.prepare(|_| true, log).unused_sensitive_paths() {
                complaints.push(format!("no tool has the sensitive path {path}; check its spelling"));
            }
        }
        log.extend(complaints.into_iter().map(Action::Log));
    }

    /// What the client sees of a tool that has just been learnt, if anything.
    pub(super) fn served<'a>(&self, listed: &Span<'a>, name: Option<&str>) -> Option<Cow<'a, [u8]>> {
        if self.is_pinned() && !self.allows(read_tool(listed).as_ref()) {
            return None;
        }
        let mut edits = Vec::new();
        let tool = name.and_then(|name| self.guard.as_ref()?.tool(name));
        if let Some(tool) = tool.filter(|tool| tool.wire_name() != tool.name()) {
            edits.push(listed["name"].replacing(Value::from(tool.wire_name()).to_string()));
        }
        let contract = name.and_then(|name| self.contract(name));
        let asked_for = contract.and_then(|it| Some(it.version(self.offered.latest(it)?)?.wire(Target::Mcp)));
        if let Some(wire) = tool.and_then(|tool| tool.wire()).or(asked_for)
            && !listed["inputSchema"].is_repeated()
        {
            let mut schema = wire.schema().clone();
            // MCP asks for this at the root, whatever the provider does.
            if let Some(members) = schema.as_object_mut() {
                members.insert("type", "object".into());
            }
            edits.push(listed.setting("inputSchema", &schema.to_string()));
        }
        Some(if edits.is_empty() { Cow::Borrowed(listed.bytes()) } else { Cow::Owned(listed.edited(edits)) })
    }

    /// The headers that the server declares for the tool with this own name.
    pub(super) fn param_headers(&self, name: &str) -> Result<ParamHeaders, BadAnnotation> {
        let definition = self.tools.get(name).and_then(|tool| tool.definition.as_ref());
        definition.map_or(Ok(ParamHeaders::default()), |tool| ParamHeaders::of(&tool.input_schema))
    }

    /// Whether the client is shown the server's own schema for the tool with this own name.
    pub(super) fn serves_own_schema(&self, name: &str) -> bool {
        self.policy.target.is_none()
            && self.aliases.contract_of(name, &self.common.options.contracts).is_none()
    }

    /// Whether the server's own schema for the tool with this own name declares `key`.
    pub(super) fn declares(&self, name: &str, key: &str) -> bool {
        let definition = self.tools.get(name).and_then(|tool| tool.definition.as_ref());
        definition.is_some_and(|tool| tool.input_schema["properties"].get(key).is_some())
    }
}

fn read_tool(listed: &Span) -> Option<Tool> {
    Tool::from_json(&listed.to_value()?).ok()
}

/// What calls are judged by, of a tool that has a fault elsewhere, such as half an emoji in its description.
fn read_essentials(listed: &Span) -> Option<Tool> {
    let read = |key: &'static str| Some((key, listed[key].to_value()?));
    let essentials: Object = ["name", "inputSchema", "annotations"].into_iter().filter_map(read).collect();
    Tool::from_json(&essentials.into()).ok()
}

/// The definition, or one that has only the name.
fn definition_or_name(definition: Option<Tool>, name: &str) -> Tool {
    definition.unwrap_or_else(|| Tool::new(name, object! { "type" => "object" }))
}

fn offer_for(name: &str, definition: Option<Tool>, policy: &Policy, contract: Option<Terms>) -> Offer {
    let has_schema = definition.as_ref().is_some_and(|tool| tool.original.get("inputSchema").is_some());
    let tool = definition_or_name(definition, name);
    if let Some(contract) = contract {
        return Offer::described_by(&tool, contract);
    }
    match policy.offer(&tool, &Import::new()) {
        _ if !has_schema => Offer::unchecked(&tool, "it has no input schema that can be read"),
        Err(error) => Offer::unchecked(&tool, error.to_string()),
        // Such a schema is the server's mistake. Enforcing it would take a working tool away.
        Ok(offer) if satisfiable(&offer.schema, Objects::AsParsed) == Some(false) => {
            Offer::unchecked(&tool, "nothing satisfies its schema")
        }
        Ok(offer) => offer,
    }
}
