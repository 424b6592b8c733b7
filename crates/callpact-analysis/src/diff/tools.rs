//! The diff of two tool lists.

use callpact::document::Tool;
use callpact::json::Text;
use callpact::json_schema::Import;
use callpact::{Schema, SchemaError, Value, object};

use super::accepted::are_all_accepted;
use super::changes::{Readings, phrases};
use super::{AcceptedIds, Change, ChangeCode, Diff, Objects, Verdict, tool_names};
use crate::canonical::{canonical_schema, mcp_members};
use crate::sample::samples_up_to;

/// One side of a [`ToolsDiff`].
#[derive(Clone, Copy)]
pub struct ToolList<'a> {
    /// The tools.
    pub tools: &'a [Tool],
    /// The entries that a provider defines, from [`Tool::built_in`].
    pub built_in: &'a [Value],
    /// How the tools' schemas are read.
    pub import: &'a Import,
}

/// What a change to a list of tools does. It displays as a report for people.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolsDiff {
    /// The tools that have changed, by name.
    pub tools: Vec<ToolDiff>,
    /// The number of the others.
    pub unchanged: usize,
    /// The accepted ids that no change has.
    pub unmatched: Vec<String>,
}

/// What has changed in one tool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolDiff {
    /// Its name; for a renamed tool, the old one.
    pub name: Text,
    /// Whether all that worked with the old tool still does. A witness has the tool's `name`, and
    /// its `arguments` or its `result`.
    pub backward: Verdict,
    /// The same the other way round.
    pub forward: Verdict,
    /// The changes outside its schemas.
    pub changes: Vec<Change>,
    /// The diff of its arguments, if both sides have them.
    pub input: Option<Diff>,
    /// The diff of its result, from the reader's side, if both sides have a schema for it.
    pub output: Option<Diff>,
}

callpact::serialize_as_json!(ToolsDiff);

impl ToolsDiff {
    /// Compares tools of the same name or with the old name as an alias, and looks for renames among the others.
    /// Where a changed schema cannot be built, the verdict is `unknown`.
    pub fn between(old: ToolList, new: ToolList, objects: Objects) -> Self {
        Self::accepting(old, new, objects, &AcceptedIds::default())
    }

    /// The same, in which the `accepted` changes do not count as [breaking](Self::is_breaking).
    pub fn accepting(old: ToolList, new: ToolList, objects: Objects, accepted: &AcceptedIds) -> Self {
        let mut tools = Vec::new();
        for pair in tool_names::pairs(old.tools, new.tools) {
            tools.extend(match pair {
                (Some(was), Some(is)) => {
                    Some(ToolDiff::between([(was, old.import), (is, new.import)], objects, accepted))
                }
                (Some(was), None) => {
                    Some(ToolDiff::one_sided(&was.name, ChangeCode::ToolRemoved, call(was, old.import)))
                }
                (None, is) => {
                    is.map(|is| ToolDiff::one_sided(&is.name, ChangeCode::ToolAdded, call(is, new.import)))
                }
            });
        }
        tools.extend(built_in(old.built_in, new.built_in));
        let all = tools.len();
        tools.retain(|tool| tool.all_changes().next().is_some());
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        for tool in &mut tools {
            let inner = tool.input.iter_mut().chain(&mut tool.output).flat_map(|diff| {
                diff.unmatched.clear();
                &mut diff.changes
            });
            for change in inner.chain(&mut tool.changes) {
                accepted.mark(change);
            }
        }
        let mut diff = Self { unchanged: all - tools.len(), tools, unmatched: Vec::new() };
        diff.unmatched = accepted.unmatched(diff.changes());
        diff
    }

    /// Every change of every tool.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.tools.iter().flat_map(|tool| tool.all_changes().map(|(_, change)| change))
    }

    /// The worst of the tools' backward verdicts.
    pub fn backward(&self) -> Verdict {
        self.verdict(|tool| &tool.backward)
    }

    /// The worst of the tools' forward verdicts.
    pub fn forward(&self) -> Verdict {
        self.verdict(|tool| &tool.forward)
    }

    /// Two lists without a tool are mostly the wrong files, or a server that has not started properly.
    fn verdict(&self, of_tool: impl Fn(&ToolDiff) -> &Verdict) -> Verdict {
        if self.tools.is_empty() && self.unchanged == 0 {
            return Verdict::Unknown { reason: "neither list has a tool, so nothing was compared".into() };
        }
        worst(self.tools.iter().map(|tool| of_tool(tool).clone()))
    }

    /// Whether the backward verdict is not `yes`, for a reason that is not accepted.
    pub fn is_breaking(&self) -> bool {
        !self.backward().is_yes() && !are_all_accepted(self.changes())
    }

    /// The form that `--json` prints: that of a [`Diff`], with each change's `tool` and `part`, and
    /// each changed tool's verdicts.
    pub fn to_json(&self) -> Value {
        let changes = self.tools.iter().flat_map(|tool| {
            tool.all_changes().map(|(part, change)| {
                let mut json = change.to_json();
                if let Some(members) = json.as_object_mut() {
                    members.extend([("tool", tool.name.clone().into()), ("part", part.into())]);
                }
                json
            })
        });
        let tools = self.tools.iter().map(|tool| {
            object! { "name" => tool.name.clone(), "backward" => tool.backward.to_json(), "forward" => tool.forward.to_json() }
        });
        object! {
            "backward" => self.backward().to_json(),
            "forward" => self.forward().to_json(),
            "changes" => changes.collect::<Value>(),
            "tools" => tools.collect::<Value>(),
            "unchanged" => self.unchanged,
            "breaking" => self.is_breaking(),
            "unmatched" => self.unmatched.clone(),
        }
    }
}

impl ToolDiff {
    /// Every change, with the part that it is in: `tool`, `input` or `output`.
    pub fn all_changes(&self) -> impl Iterator<Item = (&'static str, &Change)> {
        let schemas = [("input", &self.input), ("output", &self.output)].into_iter();
        let inner =
            schemas.flat_map(|(part, diff)| diff.iter().flat_map(|it| &it.changes).map(move |it| (part, it)));
        self.changes.iter().map(|change| ("tool", change)).chain(inner)
    }

    /// A tool with changes that break nothing.
    pub(crate) fn harmless(name: &str, changes: Vec<Change>) -> Self {
        Self {
            name: name.into(),
            backward: Verdict::Yes,
            forward: Verdict::Yes,
            changes,
            input: None,
            output: None,
        }
    }

    /// A tool that was added or removed. `witness` uses it.
    fn one_sided(name: &str, code: ChangeCode, witness: Value) -> Self {
        let is_removed = code == ChangeCode::ToolRemoved;
        let message = if is_removed { "tool removed" } else { "tool added" };
        let mut diff =
            Self::harmless(name, vec![Change::at_root(code, is_removed, message.into(), vec![name.into()])]);
        let broken = if is_removed { &mut diff.backward } else { &mut diff.forward };
        *broken = Verdict::No { witness };
        diff
    }

    fn between(sides: [(&Tool, &Import); 2], objects: Objects, accepted: &AcceptedIds) -> Self {
        let [(old, _), (new, _)] = sides;
        let (mut diff, name) = (Self::harmless(&old.name, tool_names::changes(old, new)), old.name.as_str());
        for (verdict, (tool, import), other) in
            [(&mut diff.backward, sides[0], new), (&mut diff.forward, sides[1], old)]
        {
            if let Some(lost) = tool_names::lost_name(tool, other) {
                *verdict = Verdict::No { witness: call_by(lost, tool, import) };
            }
        }
        diff.changes.extend(remark_changes(name, &remarks(old), &remarks(new)));
        if let Some(reason) = lost_way_of_calling(old, new) {
            let facts = vec![name.into(), task_support(old).into(), task_support(new).into()];
            diff.changes.push(Change::at_root(ChangeCode::RuleChanged, true, reason.into(), facts));
            diff.backward = worst([diff.backward, Verdict::Unknown { reason: reason.into() }]);
        }
        if let Some(reason) = lost_way_of_calling(new, old) {
            diff.forward = worst([diff.forward, Verdict::Unknown { reason: reason.into() }]);
        }

        let inputs = sides.map(|(tool, import)| tool.schema(import));
        let texts = [old, new].map(|tool| &tool.input_schema);
        diff.input = compared(name, inputs, texts, Readings::of_inputs(objects), accepted);
        match sides.map(|(tool, import)| tool.result_schema(import).transpose()) {
            [Some(was), Some(is)] => {
                let texts = [old, new].map(|tool| tool.output_schema.as_ref().unwrap_or(&Value::Null));
                diff.output = compared(name, [was, is], texts, Readings::of_outputs(objects), accepted);
            }
            [None, None] => {}
            [was, _] => {
                // With no schema a tool may give no structured result at all.
                let none =
                    Verdict::No { witness: object! { "name" => old.name.clone(), "result" => Value::Null } };
                let (code, message, verdict) = match was {
                    Some(_) => (ChangeCode::OutputRemoved, "output schema removed", &mut diff.backward),
                    None => (ChangeCode::OutputAdded, "output schema added", &mut diff.forward),
                };
                *verdict = worst([verdict.clone(), none]);
                diff.changes.push(Change::at_root(code, was.is_some(), message.into(), vec![name.into()]));
            }
        }
        for (part, inner) in [("arguments", &diff.input), ("result", &diff.output)] {
            let Some(inner) = inner else { continue };
            for (own, inner) in [(&mut diff.backward, &inner.backward), (&mut diff.forward, &inner.forward)] {
                let mut inner = inner.clone();
                if let Verdict::No { witness } = &mut inner {
                    *witness = object! { "name" => old.name.clone(), part => std::mem::take(witness) };
                }
                *own = worst([own.clone(), inner]);
            }
        }
        diff
    }
}

/// MCP's `execution.taskSupport` says whether a tool is called directly, as a task, or either way.
fn task_support(tool: &Tool) -> &str {
    tool.original["execution"]["taskSupport"].as_str().unwrap_or("forbidden")
}

fn lost_way_of_calling(old: &Tool, new: &Tool) -> Option<&'static str> {
    let [was, is] = [old, new].map(task_support);
    match is {
        _ if was == is => None,
        "optional" => None,
        "required" => Some("a client that calls the tool directly is refused, since it must run as a task"),
        _ => Some("a client that calls the tool as a task is refused"),
    }
}

/// The first `no`, or else the first `unknown`, or else `yes`.
fn worst(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
    let rank = |verdict: &Verdict| (!matches!(verdict, Verdict::No { .. }), verdict.is_yes());
    verdicts.into_iter().min_by_key(rank).unwrap_or(Verdict::Yes)
}

fn compared(
    tool: &str,
    schemas: [Result<Schema, SchemaError>; 2],
    texts: [&Value; 2],
    readings: Readings,
    accepted: &AcceptedIds,
) -> Option<Diff> {
    let (side, error) = match schemas {
        [Ok(old), Ok(new)] => return Some(Diff::new([&old, &new], readings, Some(tool), accepted)),
        [Err(_), Err(_)] if texts[0] == texts[1] => return None,
        [_, Err(error)] => ("new", error),
        [Err(error), _] => ("old", error),
    };
    let reason = format!("the {side} schema cannot be used: {}", Value::from(error.message));
    let facts =
        vec![tool.into(), readings.new_writes.into(), texts.map(canonical_schema).into_iter().collect()];
    let changes = vec![Change::at_root(ChangeCode::RuleChanged, true, reason.clone(), facts)];
    Some(Diff {
        backward: Verdict::Unknown { reason: reason.clone() },
        forward: Verdict::Unknown { reason },
        changes,
        unmatched: Vec::new(),
    })
}

/// A call of the tool, with arguments if valid ones are found.
fn call(tool: &Tool, import: &Import) -> Value {
    call_by(&tool.name, tool, import)
}

fn call_by(name: &str, tool: &Tool, import: &Import) -> Value {
    match tool.schema(import).ok().and_then(|schema| samples_up_to(&schema, 1).pop()) {
        Some(arguments) => object! { "name" => name, "arguments" => arguments },
        None => object! { "name" => name },
    }
}

fn remarks(tool: &Tool) -> Vec<(&str, Value)> {
    let description = tool.description.clone().map(|text| ("description", Value::from(text)));
    let mut remarks: Vec<(&str, Value)> = description.into_iter().chain(mcp_members(tool)).collect();
    remarks.extend(tool.annotations.iter().map(|(key, value)| (key, value.clone())));
    remarks
}

fn remark_changes(tool: &str, old: &[(&str, Value)], new: &[(&str, Value)]) -> Vec<Change> {
    phrases::remarks(old, new)
        .into_iter()
        .map(|found| Change::at_root(found.code, false, found.message, vec![tool.into(), found.facts.into()]))
        .collect()
}

/// A provider's own tools have no schema, so that only their presence and settings are compared.
fn built_in(old: &[Value], new: &[Value]) -> Vec<ToolDiff> {
    let name = |entry: &Value| {
        let first_key = entry.as_object().and_then(|members| members.keys().next());
        Text::from(entry["name"].as_str().or(entry["type"].as_str()).or(first_key).unwrap_or_default())
    };
    fn settings(entry: &Value) -> Vec<(&str, Value)> {
        entry
            .as_object()
            .into_iter()
            .flat_map(|it| it.iter())
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }
    let mut added: Vec<_> = new.iter().filter(|entry| !old.contains(entry)).collect();
    let mut diffs = Vec::new();
    for was in old {
        let mut is = new.iter().find(|is| *is == was);
        if is.is_none()
            && let Some(position) = added.iter().position(|is| name(is) == name(was))
        {
            is = Some(added.remove(position));
        }
        diffs.push(match is {
            Some(is) => {
                ToolDiff::harmless(&name(was), remark_changes(&name(was), &settings(was), &settings(is)))
            }
            None => ToolDiff::one_sided(&name(was), ChangeCode::ToolRemoved, object! { "name" => name(was) }),
        });
    }
    diffs.extend(
        added
            .iter()
            .map(|is| ToolDiff::one_sided(&name(is), ChangeCode::ToolAdded, object! { "name" => name(is) })),
    );
    diffs
}
