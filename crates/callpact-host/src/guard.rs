//! The options of a toolset or a framework integration, as the guard takes them.

use callpact::guard::{Guard, GuardedTool, Offer, Policy, ToolNames};
use callpact::mask::Pointer;
use callpact::wire::{Target, Wire};
use callpact::{Mark, Value};

use crate::{HostError, Options, Result};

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
            sensitive: self.sensitive()?,
            ..preset
        })
    }

    /// `offer` with what the program says about that one tool. The strictest of its marks wins.
    pub fn offer(&self, mut offer: Offer) -> Result<Offer> {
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

/// Refuses a sensitive path that masks nothing, since it is probably misspelt. `guard` must hold all the tools.
pub fn check_sensitive(guard: &Guard) -> Result<()> {
    if let Some(path) = guard.unused_sensitive_paths().first() {
        return Err(HostError::Value(format!("`sensitive`: no tool has the path {path}")));
    }
    for tool in guard.tools().chain(guard.offered_answer()).filter(|tool| tool.offer().contract.is_none()) {
        if let Some(path) = tool.offer().sensitive.iter().find(|path| !path.may_be_in(tool.schema())) {
            return Err(HostError::Value(format!("`sensitive`: {} has no path {path}", tool.name())));
        }
    }
    Ok(())
}
