//! Building a guard from what a program gives a toolset or a framework integration.
//!
//! The parts can be had one at a time: [`Options::policy`], [`Options::offer`] for each tool, and then
//! [`of_all_tools`] or [`of_some_tools`]. A binding adds its own recorder, event hook and checks.

use callpact::document::Tool;
use callpact::guard::{Guard, GuardedTool, Offer, Policy, Purpose, Terms, ToolNames};
use callpact::json::Map;
use callpact::json_schema::Import;
use callpact::mask::Pointer;
use callpact::wire::{Target, Wire};
use callpact::{Mark, Schema, Value, object};

use crate::{HostError, Options, Result};

/// What the arguments of a tool must meet.
pub enum Arguments {
    /// The schema that the tool is listed with.
    Listed,
    /// That schema as the binding has imported it, with what it knows of the validator that comes next.
    ListedAs(Schema),
    /// The program's own schema or contract, in place of the listed one.
    Own(Terms),
}

impl Options {
    /// `preset` with the choices that hold for all the tools.
    pub fn policy(&self, preset: Policy) -> Result<Policy> {
        Ok(Policy {
            target: self.target()?.or(preset.target),
            unknown: self.named("unknown")?.unwrap_or(preset.unknown),
            defaults: self.is_set("defaults")?,
            normal_stops: self.texts("normal_stops")?,
            destructive: self.tool_names("destructive")?,
            read_only: self.tool_names("read_only")?,
            aliases: self.aliases()?,
            sensitive: self.sensitive()?,
            ..preset
        })
    }

    /// The policy of a framework's tools, which are sent in the form `usual` unless the options name another.
    pub fn framework_policy(&self, usual: Option<Target>) -> Result<Policy> {
        let policy = self.policy(Policy { target: usual, ..Policy::framework() })?;
        if policy.target == Some(Target::Prompt) {
            return Err(HostError::value("`target`: a framework takes JSON Schema, and `prompt` is text"));
        }
        Ok(policy)
    }

    /// One tool or answer, with these options as what the program says about it. The strictest of its marks wins.
    ///
    /// `listed` is its entry in a framework's list, in MCP's shape, or `null`.
    pub fn offer(&self, name: &str, purpose: Purpose, listed: &Value, arguments: Arguments) -> Result<Offer> {
        let as_listed = |tool| Policy::framework().offer(tool, &Import::new());
        let mut offer = match (&Tool::from_json(listed), arguments) {
            (Ok(tool), Arguments::Listed) => as_listed(tool)?,
            (Ok(tool), Arguments::ListedAs(schema)) => Offer { schema, unchecked: None, ..as_listed(tool)? },
            (Ok(tool), Arguments::Own(terms)) => {
                Offer { strict: tool.strict, ..Offer::described_by(tool, terms) }
            }
            (Err(_), Arguments::Listed) => unchecked(name, "its definition cannot be read"),
            (Err(_), Arguments::ListedAs(schema)) => Offer::new(name, schema),
            (Err(_), Arguments::Own(terms)) => Offer::new(name, terms),
        };
        offer.purpose = purpose;
        let marks = [
            ("destructive", Mark::Destructive),
            ("read_only", Mark::ReadOnly),
            ("not_destructive", Mark::NotDestructive),
        ];
        for (key, mark) in marks {
            if self.is_set(key)? {
                offer.mark = offer.mark.max(mark);
            }
        }
        offer.aliases.extend(self.texts("aliases")?);
        offer.description = self.text("description")?.or(offer.description);
        offer.strict = self.flag("strict")?.or(offer.strict);
        offer.sensitive.extend(self.sensitive()?);
        Ok(offer)
    }

    /// An option that is `true` for every tool, one name, or a list of names.
    fn tool_names(&self, key: &'static str) -> Result<ToolNames> {
        Ok(match self.get(key) {
            Value::Bool(true) => ToolNames::All,
            Value::Bool(false) => ToolNames::NONE,
            Value::String(name) => ToolNames::Only(vec![name.to_string()]),
            _ => ToolNames::Only(self.texts(key)?),
        })
    }

    /// The old and the new names under `aliases`.
    pub fn aliases(&self) -> Result<Vec<(String, String)>> {
        let pair = |(old, new): (&str, &Value)| Some((old.to_owned(), new.as_str()?.to_owned()));
        let pairs = match self.get("aliases") {
            Value::Null => Some(Vec::new()),
            given => given.as_object().and_then(|members| members.iter().map(pair).collect()),
        };
        pairs.ok_or_else(|| {
            HostError::Type("`aliases` must map each old name of a tool to its new one".into())
        })
    }

    /// The paths under `sensitive`.
    pub fn sensitive(&self) -> Result<Vec<Pointer>> {
        let read =
            |path: &String| path.parse().map_err(|why| HostError::Value(format!("`sensitive`: {why}")));
        self.texts("sensitive")?.iter().map(read).collect()
    }
}

/// The form in which a framework must offer `tool`, or `None` if the framework's own schema serves.
///
/// A framework has no schema for a contract, so a contract has a form even where there is no target.
pub fn offered_wire(tool: &GuardedTool) -> Option<Wire> {
    let offer = tool.offer();
    tool.wire().cloned().or_else(|| offer.contract.is_some().then(|| offer.schema.wire(Target::Mcp)))
}

/// The guard of all a program's tools. An option that names no tool or no path is an error.
pub fn of_all_tools(offers: Vec<Offer>, policy: Policy) -> Result<Guard> {
    with_checked_paths(Guard::new(offers, policy)?)
}

/// [`of_all_tools`] for a list in any provider's shape.
pub fn of_list(list: &Value, policy: Policy) -> Result<Guard> {
    with_checked_paths(Guard::from_list(list, &Import::new(), policy)?)
}

/// The guard of the tools that a framework has just now. Others may come later, so an option may name none of these.
pub fn of_some_tools(offers: Vec<Offer>, policy: &Policy) -> Result<Guard> {
    let (answers, tools): (Vec<_>, _) = offers.into_iter().partition(|it| it.purpose == Purpose::Answer);
    let tools = with_distinct_names(tools);
    let policy = policy.narrowed_to(&tools.iter().flat_map(Offer::names).collect::<Vec<_>>());
    Ok(Guard::new(tools.into_iter().chain(answers), policy)?)
}

/// Nothing says which of two tools with one name a call is for, so it is repaired towards neither.
fn with_distinct_names(tools: Vec<Offer>) -> Vec<Offer> {
    let mut distinct: Map<Offer> = Map::new();
    for tool in tools {
        let offer = match distinct.get(&tool.name) {
            None => tool,
            Some(earlier) => Offer {
                mark: earlier.mark.max(tool.mark),
                aliases: [&earlier.aliases[..], &tool.aliases].concat(),
                sensitive: tool.sensitive,
                ..unchecked(&tool.name, "two different tools have this name")
            },
        };
        distinct.insert(offer.name.clone(), offer);
    }
    distinct.into_iter().map(|(_, offer)| offer).collect()
}

fn unchecked(name: &str, reason: &str) -> Offer {
    Offer::unchecked(&Tool::new(name, object! { "type" => "object" }), reason)
}

/// Refuses a sensitive path that masks nothing, since it is probably misspelt.
fn with_checked_paths(guard: Guard) -> Result<Guard> {
    if let Some(path) = guard.unused_sensitive_paths().first() {
        return Err(HostError::Value(format!("`sensitive`: no tool has the path {path}")));
    }
    for tool in guard.tools().chain(guard.offered_answer()) {
        check_sensitive_paths(tool.offer())?;
    }
    Ok(guard)
}

/// Refuses a sensitive path of `offer` that masks nothing.
pub fn check_sensitive_paths(offer: &Offer) -> Result<()> {
    match offer.unused_sensitive_paths().next() {
        Some(path) => Err(HostError::Value(format!("`sensitive`: {} has no path {path}", offer.name))),
        None => Ok(()),
    }
}
