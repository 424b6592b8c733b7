//! What a package finds behind a reference, and its form as a schema file.

use std::path::PathBuf;
use std::sync::Arc;

use callpact::document::{self, Form, Tool};
use callpact::guard::{Offer, Policy, Purpose, ToolNames};
use callpact::json_schema::{Export, Import};
use callpact::mask::Pointer;
use callpact::schema::Host;
use callpact::{Mark, Path, Schema, SchemaError, Unknown, Value, object};
use callpact_analysis::diff::HOST_CHECKS;
use callpact_contract::contract::Contract;

use super::OwnTerms;
use crate::failure::Failure;

/// What a name in a module stands for.
pub struct Exported {
    /// An object with the module's `file`, and one of these members:
    ///
    /// - `error`, and perhaps a `hint`: why there is nothing to give.
    /// - `data`: JSON, which is read as a file's content is.
    /// - `terms`: the position in [`terms`](Self::terms) of a schema or a contract.
    /// - `tools`, and perhaps one `answer`. Each has its entry `listed` in MCP's shape, with or without a schema. It
    ///   may have `terms`, an `output` with the `terms` of its result, `sensitive` paths, `destructive`, and
    ///   `has_hidden_checks` for validators that the package cannot reach.
    pub description: Value,
    /// The schemas and contracts that the description names.
    pub terms: Vec<OwnTerms>,
    /// The options of the toolset or the server that has the tools.
    pub policy: Policy,
}

impl From<Value> for Exported {
    fn from(description: Value) -> Self {
        Self { description, terms: Vec::new(), policy: Policy::default() }
    }
}

/// What a reference has led to.
pub(crate) struct InCode {
    /// The last part of the reference's name.
    pub(crate) name: String,
    /// The module's file.
    pub(crate) module: PathBuf,
    pub(crate) content: Content,
    pub(crate) policy: Policy,
}

pub(crate) enum Content {
    /// JSON with no code in it.
    Data(Value),
    /// A schema or a contract.
    Terms(OwnTerms),
    /// Tools, and last perhaps a structured answer.
    Tools(Vec<OwnTool>),
}

/// One of a program's tools, or its structured answer.
pub(crate) struct OwnTool {
    /// Its entry in a list of tools, with the schema that a model is shown.
    listed: Value,
    purpose: Purpose,
    pub(crate) terms: Option<OwnTerms>,
    pub(crate) sensitive: Vec<Pointer>,
    is_destructive: bool,
    has_hidden_checks: bool,
}

impl InCode {
    pub(super) fn read(
        Exported { description, terms, policy }: Exported,
        name: &str,
    ) -> Result<Self, Failure> {
        if let Some(error) = description["error"].as_str() {
            let hint = description["hint"].as_str();
            return Err(hint.into_iter().fold(Failure::usage(error), Failure::with_hint));
        }
        let terms_of = |holder: &Value| terms.get(holder["terms"].as_integer::<usize>()?).cloned();
        let content = if let Some(terms) = terms_of(&description) {
            Content::Terms(terms)
        } else if let Some(listed) = description["tools"].as_array() {
            let tools = listed.iter().map(|it| (it, Purpose::Tool));
            let answer = description.get("answer").map(|it| (it, Purpose::Answer));
            let read =
                |(entry, purpose)| OwnTool::read(entry, purpose, terms_of(entry), terms_of(&entry["output"]));
            let mut tools: Vec<_> = tools.chain(answer).map(read).collect::<Result<_, _>>()?;
            // A diff or a snapshot sees only the list, which must therefore have the options' aliases too.
            for tool in tools.iter_mut().filter(|_| !policy.aliases.is_empty()) {
                let aliases = Tool::from_json(&tool.listed).map(|it| policy.aliases_of(it.names()));
                if let Some(aliases) = aliases.ok().filter(|it| !it.is_empty()) {
                    set(&mut tool.listed, "aliases", aliases.into());
                }
            }
            Content::Tools(tools)
        } else {
            let data = description.get("data").ok_or_else(|| Failure::usage("the package gave no answer"))?;
            Content::Data(list_of_named_tools(data).unwrap_or_else(|| data.clone()))
        };
        let name = name.rsplit('.').next().unwrap_or(name).to_owned();
        Ok(Self { name, module: description["file"].as_str().unwrap_or_default().into(), content, policy })
    }

    /// The content of the schema file that is nearest to it.
    pub(crate) fn document(&self) -> Result<Value, Failure> {
        Ok(match &self.content {
            Content::Data(data) => data.clone(),
            Content::Terms(OwnTerms::Contract(contract)) => object! { "contract" => contract.name() },
            Content::Terms(terms) => json_schema(terms.shown(), &Export::default())?,
            Content::Tools(_) => {
                object! { "tools" => self.tools().map(|tool| tool.listed.clone()).collect::<Value>() }
            }
        })
    }

    /// The list of its tools for `diff`, in which each schema names its checks.
    pub(crate) fn compared_tools(&self) -> Result<Value, Failure> {
        let tools = self.tools().map(OwnTool::compared).collect::<Result<Value, _>>()?;
        Ok(object! { "tools" => tools })
    }

    /// The command's `policy` with what the program has chosen for its tools. The target stays the command's,
    /// since it describes the input.
    pub(crate) fn added_to(&self, policy: Policy) -> Policy {
        let own = self.policy.clone();
        let both = |given, own| match (given, own) {
            (ToolNames::Only(given), ToolNames::Only(own)) => ToolNames::Only([given, own].concat()),
            _ => ToolNames::All,
        };
        Policy {
            unknown: if policy.unknown == Unknown::default() { own.unknown } else { policy.unknown },
            defaults: policy.defaults || own.defaults,
            normal_stops: [policy.normal_stops, own.normal_stops].concat(),
            destructive: both(policy.destructive, own.destructive),
            read_only: both(policy.read_only, own.read_only),
            aliases: [policy.aliases, own.aliases].concat(),
            sensitive: [policy.sensitive, own.sensitive].concat(),
            ..policy
        }
    }

    pub(crate) fn contract(&self) -> Option<&Contract> {
        if let Content::Terms(OwnTerms::Contract(contract)) = &self.content { Some(contract) } else { None }
    }

    fn entries(&self) -> &[OwnTool] {
        if let Content::Tools(entries) = &self.content { entries } else { &[] }
    }

    fn tools(&self) -> impl Iterator<Item = &OwnTool> {
        self.entries().iter().filter(|tool| tool.purpose == Purpose::Tool)
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&OwnTool> {
        self.tools().find(|tool| tool.name() == name)
    }

    /// The offers of all its tools and of its answer.
    pub(crate) fn offers(&self, policy: &Policy, import: &Import) -> Result<Vec<Offer>, SchemaError> {
        self.entries().iter().map(|tool| tool.offer(policy, import)).collect()
    }
}

impl OwnTool {
    fn read(
        entry: &Value,
        purpose: Purpose,
        terms: Option<OwnTerms>,
        output: Option<OwnTerms>,
    ) -> Result<Self, Failure> {
        let mut listed = entry["listed"].clone();
        let name = listed["name"].to_string();
        if let Some(terms) = terms.as_ref().filter(|_| listed.get("inputSchema").is_none()) {
            let shown = json_schema(terms.shown(), &Export::default()).map_err(|it| it.about(&name))?;
            if purpose == Purpose::Tool && shown["type"].as_str().is_some_and(|it| it != "object") {
                return Err(Failure::usage(format_args!("{name} takes no object, so it is not a tool"))
                    .with_hint("to name the fields of one schema, build an object schema of them"));
            }
            set(&mut listed, "inputSchema", shown);
        }
        if let Some(output) = output {
            set(&mut listed, "outputSchema", json_schema(output.shown(), &Export::default())?);
        }
        let paths = entry["sensitive"].as_array().unwrap_or_default().iter();
        let sensitive = paths.map(|path| path.as_str().unwrap_or_default().parse()).collect::<Result<_, _>>();
        Ok(Self {
            listed,
            purpose,
            terms,
            sensitive: sensitive.map_err(|why| Failure::usage(format_args!("{name}: `sensitive`: {why}")))?,
            is_destructive: entry["destructive"].as_bool() == Some(true),
            has_hidden_checks: entry["has_hidden_checks"].as_bool() == Some(true),
        })
    }

    fn name(&self) -> &str {
        self.listed["name"].as_str().unwrap_or_default()
    }

    /// Refuses to judge values without the validators that the program would run on them.
    pub(crate) fn check_can_judge(&self) -> Result<(), SchemaError> {
        if !self.has_hidden_checks {
            return Ok(());
        }
        let message = format!("the tool {} has validators that callpact cannot reach", self.listed["name"]);
        Err(SchemaError::new(Path::root(), message)
            .with_hint("name its own schema, or write a snapshot to check its JSON Schema alone"))
    }

    pub(crate) fn offer(&self, policy: &Policy, import: &Import) -> Result<Offer, SchemaError> {
        self.check_can_judge()?;
        let tool = Tool::from_json(&self.listed)?;
        let mut offer = match &self.terms {
            Some(terms) => Offer { strict: tool.strict, ..Offer::described_by(&tool, terms.for_guard()) },
            None => policy.offer(&tool, import)?,
        };
        offer.purpose = self.purpose;
        if self.is_destructive {
            offer.mark = Mark::Destructive;
        }
        offer.sensitive.extend(self.sensitive.iter().cloned());
        Ok(offer)
    }

    fn compared(&self) -> Result<Value, Failure> {
        // JSON Schema has no word for a callback, so each is named by its address, which only the same one shares.
        let named = |host: &dyn Host, json: &Value| Some(with_check(json, std::ptr::from_ref(host).addr()));
        let export = Export { fallback: Some(Arc::new(named)), ..Export::default() };
        let mut listed = self.listed.clone();
        if let Some(terms) = &self.terms {
            set(&mut listed, "inputSchema", json_schema(terms.compared(), &export)?);
        }
        if self.has_hidden_checks {
            let checked = with_check(&listed["inputSchema"], std::ptr::from_ref(self).addr());
            set(&mut listed, "inputSchema", checked);
        }
        Ok(listed)
    }
}

/// The list of the tools that `data` has by name, each as a schema or as an object with one. Programs keep tools
/// so, and files do not. What can be read as a schema file stays that.
fn list_of_named_tools(data: &Value) -> Option<Value> {
    const SCHEMA_KEYS: [&str; 4] = ["inputSchema", "input_schema", "parameters", "schema"];
    if Form::of(data) != Form::JsonSchema || document::schema(data, None, &Import::new()).is_ok() {
        return None;
    }
    let named = |(name, entry): (&str, &Value)| {
        let mut tool = object! { "inputSchema" => entry.clone() };
        if let Some(key) = SCHEMA_KEYS.into_iter().find(|key| entry[*key].as_object().is_some()) {
            tool = entry.clone();
            let schema = tool.as_object_mut()?.remove(key)?;
            set(&mut tool, "inputSchema", schema);
        } else if entry["type"].as_str() != Some("object") {
            return None;
        }
        set(&mut tool, "name", name.into());
        Some(tool)
    };
    data.as_object()?.iter().map(named).collect()
}

fn with_check(schema: &Value, address: usize) -> Value {
    let mut checks = schema[HOST_CHECKS].as_array().unwrap_or_default().to_vec();
    checks.push(format!("#fn:{address}").into());
    let mut schema = if schema.as_object().is_some() {
        schema.clone()
    } else {
        object! { "allOf" => vec![schema.clone()] }
    };
    set(&mut schema, HOST_CHECKS, checks.into());
    schema
}

fn json_schema(schema: &Schema, export: &Export) -> Result<Value, Failure> {
    schema.to_json_schema(export).map_err(Failure::usage)
}

fn set(object: &mut Value, key: &str, member: Value) {
    if let Some(members) = object.as_object_mut() {
        members.insert(key, member);
    }
}
