//! A list of tools in one target's form.

use super::{Api, Loss, Target, Wire};
use crate::Schema;
use crate::json::{Map, Object, Text, Value};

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

/// One tool in a target's form.
#[derive(Clone, Debug)]
pub struct WireTool {
    name: Text,
    wire_name: Text,
    description: Option<Text>,
    mcp_members: Object,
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

    /// What it does.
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
}

impl WireTools {
    /// Encodes `tools`. Where a budget is per request, earlier tools get it first.
    pub fn new<'a>(target: Target, tools: impl IntoIterator<Item = ToolSpec<'a>>) -> Self {
        let specs: Vec<_> = tools.into_iter().collect();
        let names: Vec<_> = specs.iter().map(|spec| spec.name).collect();
        let wire_names = match target.table().tool_names {
            Some(rule) => rule.assign(&names),
            None => names.iter().map(Text::new).collect(),
        };
        let encode = |(spec, wire_name): (&ToolSpec, Text)| WireTool {
            name: spec.name.into(),
            wire_name,
            description: spec.description.map(Text::new),
            mcp_members: Object::new(),
            wire: spec.schema.wire(target),
        };
        let tools: Vec<_> = specs.iter().zip(wire_names).map(encode).collect();
        let by_wire_name = tools.iter().enumerate().map(|(at, tool)| (tool.wire_name(), at)).collect();
        Self { target, tools, by_wire_name }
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
        api.tools(&self.tools)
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
