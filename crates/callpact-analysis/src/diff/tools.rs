//! The diff of two tool lists.

use callpact::document::Tool;
use callpact::json::Text;
use callpact::json_schema::Import;
use callpact::{Schema, SchemaError, Value, object};
use hashbrown::HashMap;

use super::changes::phrases;
use super::{Change, ChangeCode, Diff, Objects, Verdict};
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
    /// Compares tools of the same name, and looks for renames among the others. Where a changed
    /// schema cannot be built, the verdict is `unknown`.
    pub fn between(old: ToolList, new: ToolList, objects: Objects) -> Self {
        let [old_names, new_names] =
            [old, new].map(|list| list.tools.iter().map(|it| (&it.name, it)).collect::<HashMap<_, _>>());
        let gone: Vec<_> = old.tools.iter().filter(|tool| !new_names.contains_key(&tool.name)).collect();
        let added: Vec<_> = new.tools.iter().filter(|tool| !old_names.contains_key(&tool.name)).collect();
        let renames = renames(&gone, &added);
        let compare =
            |was: &Tool, is: &Tool| ToolDiff::between([(was, old.import), (is, new.import)], objects);

        let mut tools = Vec::new();
        for was in old.tools {
            let renamed = renames.iter().find(|pair| gone[pair.0].name == was.name).map(|pair| added[pair.1]);
            tools.push(match new_names.get(&was.name).copied().or(renamed) {
                Some(is) => compare(was, is),
                None => ToolDiff::one_sided(&was.name, ChangeCode::ToolRemoved, call(was, old.import)),
            });
        }
        let added = added.iter().enumerate().filter(|(at, _)| renames.iter().all(|pair| pair.1 != *at));
        tools.extend(
            added.map(|(_, is)| ToolDiff::one_sided(&is.name, ChangeCode::ToolAdded, call(is, new.import))),
        );
        tools.extend(built_in(old.built_in, new.built_in));
        let all = tools.len();
        tools.retain(|tool| tool.all_changes().next().is_some());
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        Self { unchanged: all - tools.len(), tools }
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

    /// Whether the backward verdict is not `yes`.
    pub fn is_breaking(&self) -> bool {
        !self.backward().is_yes()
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
        let mut diff = Self::harmless(name, vec![Change::at_root(code, is_removed, message.into())]);
        let broken = if is_removed { &mut diff.backward } else { &mut diff.forward };
        *broken = Verdict::No { witness };
        diff
    }

    fn between(sides: [(&Tool, &Import); 2], objects: Objects) -> Self {
        let [(old, _), (new, _)] = sides;
        let mut diff = Self::harmless(&old.name, Vec::new());
        if old.name != new.name {
            let message = format!("tool probably renamed to {}", Value::from(new.name.clone()));
            diff.changes.push(Change::at_root(ChangeCode::ToolRenamed, true, message));
            [diff.backward, diff.forward] =
                sides.map(|(tool, import)| Verdict::No { witness: call(tool, import) });
        }
        diff.changes.extend(remark_changes(&remarks(old), &remarks(new)));
        if let Some(reason) = lost_way_of_calling(old, new) {
            diff.changes.push(Change::at_root(ChangeCode::RuleChanged, true, reason.into()));
            diff.backward = worst([diff.backward, Verdict::Unknown { reason: reason.into() }]);
        }
        if let Some(reason) = lost_way_of_calling(new, old) {
            diff.forward = worst([diff.forward, Verdict::Unknown { reason: reason.into() }]);
        }

        let inputs = sides.map(|(tool, import)| tool.schema(import));
        let same = old.input_schema == new.input_schema;
        diff.input = compared(inputs, same, |old, new| Diff::between(old, new, objects));
        match sides.map(|(tool, import)| tool.result_schema(import).transpose()) {
            [Some(was), Some(is)] => {
                let same = old.output_schema == new.output_schema;
                diff.output = compared([was, is], same, |old, new| Diff::of_outputs(old, new, objects));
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
                diff.changes.push(Change::at_root(code, was.is_some(), message.into()));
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
fn lost_way_of_calling(old: &Tool, new: &Tool) -> Option<&'static str> {
    let [was, is] =
        [old, new].map(|it| it.original["execution"]["taskSupport"].as_str().unwrap_or("forbidden"));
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
    schemas: [Result<Schema, SchemaError>; 2],
    same_text: bool,
    diff: impl Fn(&Schema, &Schema) -> Diff,
) -> Option<Diff> {
    let (side, error) = match schemas {
        [Ok(old), Ok(new)] => return Some(diff(&old, &new)),
        [Err(_), Err(_)] if same_text => return None,
        [_, Err(error)] => ("new", error),
        [Err(error), _] => ("old", error),
    };
    let reason = format!("the {side} schema cannot be used: {}", Value::from(error.message));
    let changes = vec![Change::at_root(ChangeCode::RuleChanged, true, reason.clone())];
    Some(Diff {
        backward: Verdict::Unknown { reason: reason.clone() },
        forward: Verdict::Unknown { reason },
        changes,
    })
}

/// A call of the tool, with arguments if valid ones are found.
fn call(tool: &Tool, import: &Import) -> Value {
    match tool.schema(import).ok().and_then(|schema| samples_up_to(&schema, 1).pop()) {
        Some(arguments) => object! { "name" => tool.name.clone(), "arguments" => arguments },
        None => object! { "name" => tool.name.clone() },
    }
}

fn remarks(tool: &Tool) -> Vec<(&str, Value)> {
    let description = tool.description.clone().map(|text| ("description", Value::from(text)));
    let mut remarks: Vec<(&str, Value)> = description.into_iter().chain(mcp_members(tool)).collect();
    remarks.extend(tool.annotations.iter().map(|(key, value)| (key, value.clone())));
    remarks
}

fn remark_changes(old: &[(&str, Value)], new: &[(&str, Value)]) -> Vec<Change> {
    phrases::remarks(old, new)
        .into_iter()
        .map(|found| Change::at_root(found.code, false, found.message))
        .collect()
}

/// A rename needs the same description, or the same arguments with some keys, or a like name with the same keys.
fn renames(gone: &[&Tool], added: &[&Tool]) -> Vec<(usize, usize)> {
    let [old, new] = [gone, added]
        .map(|tools| tools.iter().map(|it| canonical_schema(&it.input_schema)).collect::<Vec<_>>());
    let keys = |schema: &Value| {
        schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|it| it.keys())
            .map(Text::from)
            .collect::<Vec<_>>()
    };
    phrases::best_pairs(gone.len(), added.len(), |from, to| {
        let (was, is, old, new) = (gone[from], added[to], &old[from], &new[to]);
        let evidence = [
            was.description.as_ref().is_some_and(|text| !text.is_empty())
                && was.description == is.description,
            old == new && keys(old).len() + usize::from(gone.len() + added.len() == 2) > 1,
            keys(old) == keys(new) && phrases::are_alike(&was.name, &is.name),
        ];
        evidence.into_iter().filter(|&it| it).count()
    })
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
            Some(is) => ToolDiff::harmless(&name(was), remark_changes(&settings(was), &settings(is))),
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
