//! What the proxy knows of the server's tools.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use callpact::document::Tool;
use callpact::json::{Map, Object};
use callpact::json_schema::Import;
use callpact::wire::{Target, ToolSpec, WireTool, WireTools};
use callpact::{ParseOptions, Schema, Unknown, Value};
use callpact_analysis::diff::{Objects, satisfiable};
use callpact_analysis::snapshot::Snapshot;
use callpact_contract::contract::{Part, Pointer};

use super::Action;
use crate::listing::Page;
use crate::spans::Span;

/// Servers commonly say that a list holds for no time at all, which would double every call.
const SHORTEST_LIFETIME: Duration = Duration::from_secs(10);

/// How many times the server has said that its tools changed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Edition(u64);

pub(super) struct Catalog {
    target: Option<Target>,
    snapshot: Option<Snapshot>,
    edition: Edition,
    tools: Map<Entry>,
    /// The tools' own names by those that they are served under.
    own_names: HashMap<String, String>,
}

struct Entry {
    /// `None` if it is not a tool in MCP's shape.
    tool: Option<Tool>,
    edition: Edition,
    expires: Option<Instant>,
    /// Worked out when it is first needed.
    treatment: Option<Treatment>,
    served: Option<WireTool>,
}

/// What is done with one tool's calls.
#[derive(Clone)]
pub(super) enum Treatment {
    Judge(Arc<Rules>),
    PassThrough,
    /// It is not as the snapshot has it.
    Block,
}

/// How one tool's arguments are parsed.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) name: String,
    pub(crate) schema: Schema,
    pub(crate) options: ParseOptions,
}

impl Catalog {
    pub(super) fn new(target: Option<Target>, snapshot: Option<Snapshot>) -> Self {
        Self { target, snapshot, edition: Edition::default(), tools: Map::new(), own_names: HashMap::new() }
    }

    pub(super) fn edition(&self) -> Edition {
        self.edition
    }

    pub(super) fn outdate(&mut self) {
        self.edition.0 += 1;
    }

    pub(super) fn is_pinned(&self) -> bool {
        self.snapshot.is_some()
    }

    pub(super) fn own_name<'a>(&'a self, served: &'a str) -> &'a str {
        self.own_names.get(served).map_or(served, String::as_str)
    }

    /// Whether what it has on the tool that is served as `name` still holds.
    pub(super) fn knows(&self, name: &str, now: Instant) -> bool {
        let holds =
            |entry: &Entry| entry.edition == self.edition && entry.expires.is_none_or(|end| now < end);
        self.tools.get(self.own_name(name)).is_some_and(holds)
    }

    /// Takes in a page that was asked for in `edition`, and gives the name of each of its tools.
    pub(super) fn learn(
        &mut self,
        page: &Page,
        edition: Edition,
        now: Instant,
        log: &mut Vec<Action>,
    ) -> Vec<Option<String>> {
        let expires = page.lifetime.and_then(|lifetime| now.checked_add(lifetime.max(SHORTEST_LIFETIME)));
        let learn = |span: &Span| {
            let name = span.get("name")?.text()?;
            // A snapshot vouches only for a definition that was read whole.
            let tool = read_tool(*span).or_else(|| read_essentials(*span).filter(|_| !self.is_pinned()));
            match self.tools.get_mut(&name).filter(|entry| entry.tool == tool) {
                Some(entry) => (entry.edition, entry.expires) = (edition, expires),
                None => {
                    let treatment = (!self.allows(tool.as_ref())).then(|| {
                        log.push(Action::Log(format!(
                            "{name}: its definition is not the one in the snapshot"
                        )));
                        Treatment::Block
                    });
                    self.tools
                        .insert(name.as_str(), Entry { tool, edition, expires, treatment, served: None });
                }
            }
            Some(name)
        };
        page.tools.iter().map(learn).collect()
    }

    fn allows(&self, tool: Option<&Tool>) -> bool {
        self.snapshot.as_ref().is_none_or(|snapshot| tool.is_some_and(|tool| snapshot.has(tool)))
    }

    /// Forgets the tools that a whole list no longer has.
    pub(super) fn keep_only(&mut self, names: &HashSet<String>, log: &mut Vec<Action>) {
        self.tools.retain(|name, _| names.contains(name));
        self.encode(log);
    }

    /// The treatment of the tool with this own name, and its served form, if it is listed.
    pub(super) fn find(
        &mut self,
        name: &str,
        log: &mut Vec<Action>,
    ) -> Option<(Treatment, Option<&WireTool>)> {
        let entry = self.tools.get_mut(name)?;
        Some((entry.treatment(name, log).clone(), entry.served.as_ref()))
    }

    /// Whether the arguments of some tool can have this path.
    pub(super) fn has_path(&mut self, path: &Pointer, log: &mut Vec<Action>) -> bool {
        self.tools.iter_mut().any(|(name, entry)| match entry.treatment(name, log) {
            // A tool that declares no key takes any, and has them all masked.
            Treatment::Judge(rules) => path.may_be_in(&rules.schema) && !any_key().may_be_in(&rules.schema),
            _ => false,
        })
    }

    /// Puts all tools in the target's form. That is done together, as they share names and budgets.
    pub(super) fn encode(&mut self, log: &mut Vec<Action>) {
        let Some(target) = self.target else { return };
        let judged: Vec<_> = (self.tools.iter_mut())
            .filter_map(|(name, entry)| match entry.treatment(name, log).clone() {
                Treatment::Judge(rules) => Some((rules, entry.tool.as_ref()?.description.clone())),
                _ => None,
            })
            .collect();
        let specs = judged.iter().map(|(rules, description)| ToolSpec {
            name: &rules.name,
            description: description.as_deref(),
            schema: &rules.schema,
        });
        // The others keep their own names, which no encoded tool may then take.
        let anything = Schema::from_json_schema(&true.into()).expect("`true` is a schema");
        let others = (self.tools.iter())
            .filter(|(_, entry)| !matches!(entry.treatment, Some(Treatment::Judge(_))))
            .map(|(name, _)| ToolSpec { name, description: None, schema: &anything });
        let encoded = WireTools::new(target, specs.chain(others));
        self.own_names.clear();
        for served in encoded.tools().iter().take(judged.len()) {
            self.own_names.insert(served.wire_name().into(), served.name().into());
            self.tools
                .get_mut(served.name())
                .into_iter()
                .for_each(|entry| entry.served = Some(served.clone()));
        }
    }

    /// What the client sees of a tool that has just been learnt, if anything.
    pub(super) fn served<'a>(&self, listed: Span<'a>, name: Option<&str>) -> Option<Cow<'a, [u8]>> {
        if self.is_pinned() && !self.allows(read_tool(listed).as_ref()) {
            return None;
        }
        let encoded = name.and_then(|name| {
            let served = self.tools.get(name)?.served.as_ref()?;
            let mut schema = served.wire().schema().clone();
            // MCP asks for this at the root, whatever the provider does.
            schema.as_object_mut()?.insert("type", "object".into());
            let edits = [("name", Value::from(served.wire_name())), ("inputSchema", schema)];
            let edit =
                |(key, value): (_, Value)| Some((listed.get(key)?.range(), value.to_string().into_bytes()));
            Some(listed.edited(edits.into_iter().map(edit).collect::<Option<_>>()?))
        });
        Some(encoded.map_or(Cow::Borrowed(listed.bytes()), Cow::Owned))
    }
}

/// A key that no schema declares.
fn any_key() -> Pointer {
    [Part::Key("\0".into())].into_iter().collect()
}

fn read_tool(listed: Span) -> Option<Tool> {
    Tool::from_json(&listed.value()?).ok()
}

/// What calls are judged by, of a tool that has a fault elsewhere, such as half an emoji in its description.
fn read_essentials(listed: Span) -> Option<Tool> {
    let members = listed.members()?;
    let read = |key: &'static str| Some((key, members.get(key)?.value()?));
    let essentials: Object = ["name", "inputSchema", "annotations"].into_iter().filter_map(read).collect();
    Tool::from_json(&essentials.into()).ok()
}

impl Entry {
    fn treatment(&mut self, name: &str, log: &mut Vec<Action>) -> &Treatment {
        self.treatment.get_or_insert_with(|| match Rules::of(self.tool.as_ref()) {
            Ok(rules) => Treatment::Judge(Arc::new(rules)),
            Err(why) => {
                log.push(Action::Log(format!("{name}: its calls are passed on unchecked, as {why}")));
                Treatment::PassThrough
            }
        })
    }
}

impl Rules {
    fn of(tool: Option<&Tool>) -> Result<Self, String> {
        let tool = tool.filter(|tool| tool.original.get("inputSchema").is_some());
        let tool = tool.ok_or("it has no input schema that can be read")?;
        // The server stays the judge of formats.
        let schema = tool.schema(&Import::new().formats(false));
        let schema = schema.map_err(|error| format!("its schema cannot be imported: {error}"))?;
        if satisfiable(&schema, Objects::AsParsed) == Some(false) {
            return Err("nothing satisfies its schema".into());
        }
        let says = |hint, value: bool| tool.annotations.get(hint) == Some(&value.into());
        let options = ParseOptions {
            unknown: Unknown::Forward,
            destructive: !(says("readOnlyHint", true) || says("destructiveHint", false)),
            tool: Some(tool.name.to_string()),
            ..ParseOptions::default()
        };
        Ok(Self { name: tool.name.to_string(), schema, options })
    }
}
