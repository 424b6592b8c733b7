//! A list of tools in one target's form.

use super::budget::Spent;
use super::fit::SchemaUse;
use super::table::Form;
use super::{Api, Loss, LossKind, Target, Wire, WireData, prompt};
use crate::document::{ALIAS_KEYS, Tool};
use crate::json::{Map, Object, Path, Text, Value};
use crate::json_schema::Import;
use crate::{Schema, SchemaError};

/// What [`WireTools`] needs to know of one tool.
#[derive(Clone, Copy, Debug)]
pub struct ToolSpec<'a> {
    /// Its own name.
    pub name: &'a str,
    /// What it does.
    pub description: Option<&'a str>,
    /// The schema of its arguments.
    pub schema: &'a Schema,
}

/// One tool of a request whose tools are not all in one form.
pub(crate) struct WireEntry<'a> {
    pub(crate) spec: ToolSpec<'a>,
    /// Its old names, which no other tool is given as its wire name.
    pub(crate) aliases: Vec<&'a str>,
    /// The request's target, or its strict or loose sibling.
    pub(crate) target: Target,
    /// The schema to send as it is, for a tool whose schema could not be read.
    pub(crate) as_listed: Option<&'a Value>,
    /// The listed members that set how a provider treats it.
    pub(crate) settings: Option<&'a Object>,
}

/// The legal name of each entry, and of each of its aliases.
///
/// All are assigned together, since a call by an old name would otherwise reach a tool whose wire name it is.
fn wire_names(target: Target, entries: &[WireEntry]) -> Vec<(Text, Vec<Text>)> {
    let Some(rule) = target.table().tool_names else {
        return entries.iter().map(|entry| (entry.spec.name.into(), Vec::new())).collect();
    };
    // An alias that has the form of its tool's own name takes no name from it.
    let is_apart = |entry: &WireEntry, alias: &str| rule.nearest(alias) != rule.nearest(entry.spec.name);
    let mut names: Vec<_> = entries.iter().map(|entry| entry.spec.name).collect();
    for entry in entries {
        names.extend(entry.aliases.iter().filter(|alias| is_apart(entry, alias)));
    }
    let mut legal = rule.assign(&names);
    let mut of_aliases = legal.split_off(entries.len()).into_iter();
    if target.table().names_rules_after_tools {
        super::names::mark_clashing_grammar_rules(rule, &mut legal);
    }
    let mut assigned = Vec::new();
    for (entry, wire_name) in entries.iter().zip(legal) {
        let mut aliases = Vec::new();
        for alias in &entry.aliases {
            aliases.extend(if is_apart(entry, alias) { of_aliases.next() } else { Some(wire_name.clone()) });
        }
        assigned.push((wire_name, aliases));
    }
    assigned
}

/// One tool in a target's form.
#[derive(Clone, Debug)]
pub struct WireTool {
    name: Text,
    wire_name: Text,
    /// The form that the target gives each of its aliases.
    pub(crate) wire_aliases: Vec<Text>,
    description: Option<Text>,
    mcp_members: Object,
    settings: Object,
    wire: Wire,
}

impl WireTool {
    /// Its own name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name that the provider sees and the model calls.
    pub fn wire_name(&self) -> &str {
        &self.wire_name
    }

    /// What it does, as the model is told.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Its arguments' schema, and the way back.
    pub fn wire(&self) -> &Wire {
        &self.wire
    }

    pub(super) fn mcp_members(&self) -> &Object {
        &self.mcp_members
    }

    pub(super) fn settings(&self) -> &Object {
        &self.settings
    }

    /// Anthropic checks a tool's examples against the schema that it is sent, so they take the same form.
    fn encode_examples(&mut self) {
        if let Some(examples) = self.settings.get_mut("input_examples").and_then(Value::as_array_mut) {
            for example in examples {
                // One that has no wire form stays as it is, for the provider to report.
                if let Ok(encoded) = self.wire.encode(example) {
                    *example = encoded;
                }
            }
        }
    }

    fn to_json(&self) -> Value {
        crate::object! {
            "name" => self.wire_name(),
            "original_name" => self.name(),
            "strict" => self.wire.strict(),
            "schema" => self.wire.schema().clone(),
            "losses" => self.wire.losses().iter().map(Loss::to_json).collect::<Value>(),
        }
    }
}

/// The tools of one request, with legal names and within the target's budgets.
#[derive(Clone, Debug)]
pub struct WireTools {
    target: Target,
    tools: Vec<WireTool>,
    by_wire_name: Map<usize>,
    /// The provider's own entries, which follow the tools in the request.
    built_in: Vec<Value>,
}

impl WireTools {
    /// Encodes `tools`. Where a budget is per request, earlier tools get it first.
    pub fn new<'a>(target: Target, tools: impl IntoIterator<Item = ToolSpec<'a>>) -> Self {
        let entries: Vec<_> = tools
            .into_iter()
            .map(|spec| WireEntry { spec, aliases: Vec::new(), target, as_listed: None, settings: None })
            .collect();
        Self::assemble(target, &entries, Vec::new())
    }

    /// [`new`](Self::new) with a form for each tool, and with the provider's own entries.
    pub(crate) fn assemble(target: Target, entries: &[WireEntry], built_in: Vec<Value>) -> Self {
        let wire_names = wire_names(target, entries);
        let (mut spent, most) = (Spent::default(), target.table().most_tools);
        let encode = |(at, (entry, (wire_name, wire_aliases))): (usize, (&WireEntry, _))| {
            let spec = entry.spec;
            let form = if entry.as_listed.is_some() { Target::Mcp } else { entry.target };
            let mut parts = WireData::new(spec.schema, form, SchemaUse::Arguments, &mut spent);
            if let Some(listed) = entry.as_listed {
                parts.schema = listed.clone();
            }
            if at >= most {
                let how = format!("a request takes at most {most} tools, and this is number {}", at + 1);
                parts.losses.push(Loss::new(Path::root(), "tools", LossKind::OverLimit, how));
            }
            let mut tool = WireTool {
                name: spec.name.into(),
                wire_name,
                wire_aliases,
                description: parts.tool_description(spec.description),
                mcp_members: Object::new(),
                settings: entry.settings.cloned().unwrap_or_default(),
                wire: Wire(parts.into()),
            };
            tool.encode_examples();
            tool
        };
        let tools: Vec<_> = entries.iter().zip(wire_names).enumerate().map(encode).collect();
        let by_wire_name = tools.iter().enumerate().map(|(at, tool)| (tool.wire_name(), at)).collect();
        Self { target, tools, by_wire_name, built_in }
    }

    /// [`new`](Self::new) for tools that were read from a list. They keep their [settings](Tool::settings),
    /// and in MCP's shape all their other members, such as `annotations` and `outputSchema`.
    pub fn from_tools(target: Target, tools: &[Tool], import: &Import) -> Result<Self, SchemaError> {
        let schemas = tools.iter().map(|tool| tool.schema(import)).collect::<Result<Vec<_>, _>>()?;
        let specs = tools.iter().zip(&schemas).map(|(tool, schema)| ToolSpec {
            name: &tool.name,
            description: tool.description.as_deref(),
            schema,
        });
        let settings: Vec<_> = tools.iter().map(Tool::settings).collect();
        let entries = specs.zip(tools).zip(&settings).map(|((spec, tool), settings)| {
            let aliases = tool.names().skip(1).collect();
            WireEntry { spec, aliases, target, as_listed: None, settings: Some(settings) }
        });
        let mut all = Self::assemble(target, &entries.collect::<Vec<_>>(), Vec::new());
        for (wired, tool) in all.tools.iter_mut().zip(tools).filter(|_| target.api() == Api::Mcp) {
            let is_mcp = tool.original.get("inputSchema").is_some();
            if let Value::Object(members) = if is_mcp { tool.original.clone() } else { tool.to_json() } {
                wired.mcp_members = members;
                wired.mcp_members.retain(|key, _| {
                    !matches!(key, "name" | "description" | "inputSchema") && !ALIAS_KEYS.contains(&key)
                });
            }
        }
        Ok(all)
    }

    /// The same tools, followed in the request by the provider's [own entries](Tool::built_in_entries).
    #[must_use]
    pub fn with_built_in(self, built_in: Vec<Value>) -> Self {
        Self { built_in, ..self }
    }

    /// The target that was asked for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The tools, in the order given.
    pub fn tools(&self) -> &[WireTool] {
        &self.tools
    }

    /// The tool that the model calls `wire_name`.
    pub fn find(&self, wire_name: &str) -> Option<&WireTool> {
        self.by_wire_name.get(wire_name).map(|&at| &self.tools[at])
    }

    /// The value of `tools` in a request to `api`, one of [`Target::apis`]. For [`Target::Prompt`] it
    /// is a string.
    pub fn request(&self, api: Api) -> Value {
        if self.target.table().form != Form::Signature {
            let mut request = api.tools(&self.tools);
            if let Some(entries) = request.as_array_mut() {
                entries.extend_from_slice(&self.built_in);
            }
            return request;
        }
        let mut text = format!("Each tool takes JSON arguments of the type shown. {}\n", prompt::RULES);
        for tool in &self.tools {
            text.push('\n');
            prompt::declarations(&tool.wire.0.schema, Some(tool.wire_name()), tool.description(), &mut text);
        }
        text.into()
    }

    /// The form that `--json` prints.
    pub fn to_json(&self, api: Api) -> Value {
        crate::object! {
            "target" => self.target.as_str(),
            "tools" => self.tools.iter().map(WireTool::to_json).collect::<Value>(),
            "request" => self.request(api),
        }
    }
}
