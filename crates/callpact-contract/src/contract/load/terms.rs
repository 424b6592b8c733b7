//! The top level of a contract, its versions and its rules.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use callpact::mask::marked_paths;
use callpact::schema::Types;
use callpact::{Path, SchemaError};

use super::fields::{Field, Read, suggestion};
use super::hole::written_hole;
use super::route::{reversed, route};
use super::steps::{WrittenAction, WrittenStep};
use super::{Loader, Source, expression};
use crate::contract::expression::ExpressionUse;
use crate::contract::mask::{mask_of, trace_back};
use crate::contract::rules::{Body, Rule};
use crate::contract::version::Migration;
use crate::contract::writing::Writing;
use crate::contract::{
    Action, Contract, ContractData, Hole, Pointer, RESULT, VALIDATORS, Version, write_variable,
};

const TOP_KEYS: [&str; 10] = [
    "contract",
    "description",
    "version_key",
    "write",
    "sensitive",
    "destructive",
    "versions",
    "invariants",
    "decisions",
    "$schema",
];
const VERSION_KEYS: [&str; 9] =
    ["prompt", "description", "def", "scope", "schema", "migrate", "back", "accept", "otherwise"];

/// One item of a version's `migrate`.
enum MigrateItem {
    Step(Box<WrittenStep>),
    Hole(Hole),
}

/// Reads on past a mistake, so that one run shows all those that do not follow from another.
struct TermsReader<'a> {
    loader: &'a Loader,
    mistakes: Vec<SchemaError>,
}

pub(super) fn read(loader: &Loader, top: &Field) -> Result<Contract, Vec<SchemaError>> {
    if top.get("contract").is_none() {
        return Err(vec![top.mistake("this is not a contract: it has no `contract` key with its name")]);
    }
    let mut reader = TermsReader { loader, mistakes: Vec::new() };
    match reader.terms(top) {
        Some(terms) if reader.mistakes.is_empty() => Ok(Contract(Arc::new(terms))),
        _ => Err(reader.mistakes),
    }
}

impl TermsReader<'_> {
    fn keep<T>(&mut self, read: Read<T>) -> Option<T> {
        read.map_err(|mistake| self.mistakes.push(mistake)).ok()
    }

    fn known_keys(&mut self, field: &Field, known: &[&str]) -> Option<()> {
        let strangers = self.keep(field.strangers(known))?;
        self.mistakes.extend(strangers);
        Some(())
    }

    /// What `read` makes of each item of the list at `key`; `None` if any is at fault.
    fn list<T>(&mut self, holder: &Field, key: &str, read: impl Fn(&Field) -> Read<T>) -> Option<Vec<T>> {
        let items = self.keep(holder.given(key).map_or(Ok(Vec::new()), |list| list.items()))?;
        let all: Vec<_> = items.iter().map(|item| self.keep(read(item))).collect();
        all.into_iter().collect()
    }

    fn terms(&mut self, top: &Field) -> Option<ContractData> {
        self.known_keys(top, &TOP_KEYS)?;
        let name = self.keep(top.required("contract").and_then(|field| field.name()));
        let version_key = top.given("version_key").and_then(|field| self.keep(field.name()));
        let flag = |field: Field| field.value.as_bool().ok_or_else(|| field.must_be("true or false"));
        let destructive = top.get("destructive").and_then(|field| self.keep(flag(field))).unwrap_or(false);
        let sensitive = self.list(top, "sensitive", |field| Ok((field.pointer()?, field.path.clone())));
        let (invariants, decisions) = (self.rules(top, "invariants"), self.rules(top, "decisions"));
        let listed = self.keep(top.required("versions"))?;
        let entries = self.entries(&listed)?;
        let numbers: Vec<_> = entries.iter().map(|(number, _)| *number).collect();
        let write = self.keep(write(self.loader, top, name.unwrap_or_default(), &numbers));
        let mut versions = self.versions(&entries, version_key)?;
        self.spread(sensitive?, &mut versions);
        let (name, version_key) = (name?.to_owned(), version_key.map(str::to_owned));
        let (write, mask) = (write?, mask_of(&name, version_key.as_deref(), write?, &versions));
        Some(ContractData {
            name,
            version_key,
            writing: Writing::new(write),
            destructive,
            versions,
            invariants,
            decisions,
            mask,
            source: Source { loader: self.loader.clone(), value: top.value.clone() },
            analysed: OnceLock::new(),
        })
    }

    fn rules(&mut self, top: &Field, key: &str) -> Vec<Rule> {
        let loader = self.loader;
        let rule = |(name, field): (&str, Field)| {
            let body = match field.value.as_object() {
                Some(_) => Body::Call(loader.call(
                    &field.only_keys(&["call", "reads"]).and_then(|()| field.required("call"))?,
                    field.get("reads"),
                )?),
                None => Body::Expression(expression(&field, ExpressionUse::Rule)?),
            };
            Ok(Rule { name: name.to_owned(), place: field.path, body })
        };
        let members = top.given(key).and_then(|field| self.keep(field.members())).unwrap_or_default();
        members.into_iter().filter_map(|member| self.keep(rule(member))).collect()
    }

    /// The versions as they are written, oldest first.
    fn entries<'f>(&mut self, listed: &Field<'f>) -> Option<Vec<(u32, Field<'f>)>> {
        let members = listed.members().ok().filter(|members| !members.is_empty());
        let members =
            self.keep(members.ok_or_else(|| listed.must_be("a mapping from 1, 2, … to versions")))?;
        let numbered = |(key, field): (&str, Field<'f>)| match key
            .parse::<u32>()
            .ok()
            .filter(|number| number.to_string() == key)
        {
            Some(number) => Ok((number, field)),
            None => Err(field.mistake(format!("a version is a whole number such as 1 (was `{key}`)"))),
        };
        let entries: Vec<_> = members.into_iter().map(|member| self.keep(numbered(member))).collect();
        let mut entries: Vec<_> = entries.into_iter().collect::<Option<_>>()?;
        entries.sort_by_key(|(number, _)| *number);
        for number in
            self.loader.schemas.keys().filter(|&&it| entries.iter().all(|(number, _)| *number != it))
        {
            self.mistakes.push(
                listed.mistake(format!("a schema was supplied for version {number}, which is not here")),
            );
        }
        Some(entries)
    }

    fn versions(&mut self, entries: &[(u32, Field)], key: Option<&str>) -> Option<Vec<Version>> {
        let mut versions: Vec<Option<Version>> = Vec::new();
        for (number, entry) in entries {
            let mut version = self.version(*number, entry, key);
            match versions.last() {
                Some(older) => {
                    let migration = self.migration(entry, older.as_ref().zip(version.as_ref()), key);
                    version = version.zip(migration).map(|(mut version, migration)| {
                        version.migration = Some(migration);
                        version
                    });
                }
                None => self.mistakes.extend(
                    VERSION_KEYS[5..]
                        .iter()
                        .filter_map(|key| entry.given(key))
                        .map(|field| field.mistake("the oldest version has none before it to migrate from")),
                ),
            }
            versions.push(version);
        }
        versions.into_iter().collect()
    }

    fn version(&mut self, number: u32, entry: &Field, key: Option<&str>) -> Option<Version> {
        self.known_keys(entry, &VERSION_KEYS)?;
        let prompt = entry.given("prompt").and_then(|field| self.keep(field.text())).map(str::to_owned);
        let (schema, analysed) = self.keep(self.loader.version_schema(number, entry))?;
        let mut version = Version::new(number, prompt, schema, key);
        version.analysed = analysed;
        if let Some(key) = key {
            let graph = version.stored.graph();
            if !graph.kinds(graph.root()).overlaps(Types::OBJECT) {
                self.mistakes
                    .push(entry.mistake(format!("is no object, and so cannot hold the version key `{key}`")));
            } else if version.stamp.is_none() {
                self.mistakes.push(
                    entry.mistake(format!(
                        "declares the version key `{key}`, but does not take {number} there"
                    )),
                );
            }
        }
        Some(version)
    }

    fn migration(
        &mut self,
        entry: &Field,
        sides: Option<(&Version, &Version)>,
        key: Option<&str>,
    ) -> Option<Migration> {
        let loader = self.loader;
        let step = |field: &Field, is_back| {
            let written = loader.written_step(field, is_back)?;
            let stamp = key.map(|key| Pointer::default().with_keys(&[key.into()]));
            let is_stamp = |pointer: &Pointer| stamp.as_ref().is_some_and(|stamp| pointer.starts_with(stamp));
            if is_stamp(&written.at) || matches!(&written.action, WrittenAction::Move(to) if is_stamp(to)) {
                return Err(field.mistake("the version key needs no step: callpact stamps it"));
            }
            Ok(written)
        };
        let items = self.list(entry, "migrate", |field| match written_hole(field)? {
            Some(hole) => Ok(MigrateItem::Hole(hole)),
            None => Ok(MigrateItem::Step(Box::new(step(field, false)?))),
        });
        let back = self.list(entry, "back", |field| step(field, true));
        let reviewed = self.keep(entry.goes_to_review());
        let (mut written_steps, mut holes) = (Vec::new(), Vec::new());
        for item in items? {
            match item {
                MigrateItem::Step(step) => written_steps.push(*step),
                MigrateItem::Hole(hole) => holes.push(hole),
            }
        }
        let written_steps = distinctly_named(written_steps);
        let names = written_steps.iter().map(|it| &it.name).chain(holes.iter().map(|it| &it.name));
        let names: Vec<_> = names.map(String::as_str).chain([RESULT, VALIDATORS]).collect();
        let accepted = self.list(entry, "accept", |field| match field.text()? {
            name if names.contains(&name) => Ok(name.to_owned()),
            name => {
                Err(field.mistake(format!("no step is called `{name}`")).with_hint(suggestion(name, &names)))
            }
        });

        let (older, newer) = sides?;
        let (old, new) = (older.values(key), newer.values(key));
        let up = route(&written_steps, old.clone(), &new);
        let (written_up, written_down) = (entry.value["migrate"].clone(), entry.value["back"].clone());
        let back =
            if written_down.is_null() { reversed(&written_steps, &up) } else { distinctly_named(back?) };
        let down = route(&back, new, &old);
        Some(Migration {
            up,
            down,
            holes,
            written_up,
            written_down,
            accepted: accepted?,
            reviewed: reviewed?,
        })
    }

    /// Gives each version its sensitive paths. A path that names nothing would mask nothing.
    fn spread(&mut self, listed: Vec<(Pointer, Path)>, versions: &mut [Version]) {
        let steps = versions.iter().flat_map(|it| &it.migration).flat_map(|migration| &migration.up.steps);
        let mut dropped: Vec<_> =
            steps.filter(|it| matches!(it.action, Action::Drop { .. })).map(|it| it.target()).collect();
        // A hole may yet become a `drop`.
        let holes = versions.iter().flat_map(|it| &it.migration).flat_map(|migration| &migration.holes);
        dropped.extend(holes.map(|hole| hole.at.clone()).filter(|at| !at.is_empty()));
        let Some(newest) = versions.last() else { return };
        for (pointer, place) in &listed {
            let exists = pointer.may_be_in(newest.schema());
            if !exists && !dropped.iter().any(|gone| pointer.starts_with(gone)) {
                let message = format!("version {}, the newest, has nothing at {pointer}", newest.number);
                self.mistakes.push(SchemaError::new(place.clone(), message));
            }
        }
        let mut sensitive: Vec<_> = listed.into_iter().map(|(pointer, _)| pointer).collect();
        for version in versions.iter_mut().rev() {
            for marked in marked_paths(version.schema()) {
                if !sensitive.contains(&marked) {
                    sensitive.push(marked);
                }
            }
            let older = version.migration.as_ref().map(|migration| trace_back(&sensitive, migration));
            version.sensitive = std::mem::replace(&mut sensitive, older.unwrap_or_default());
        }
    }
}

/// `written_steps`, where the second with a name is called `name (2)`, and so on.
fn distinctly_named(mut written_steps: Vec<WrittenStep>) -> Vec<WrittenStep> {
    let mut counts = HashMap::from([RESULT, VALIDATORS].map(|claim| (claim.to_owned(), 1)));
    for written in &mut written_steps {
        let count = counts.entry(written.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            written.name = format!("{} ({count})", written.name);
        }
    }
    written_steps
}

/// The version to write, which is one of `numbers`.
fn write(loader: &Loader, top: &Field, name: &str, numbers: &[u32]) -> Read<u32> {
    let listed = numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
    let expected = format!("one of the versions: {listed}");
    let known = |number: Option<u32>| number.filter(|number| numbers.contains(number));
    let stated = top.get("write").map(|it| known(it.value.as_integer()).ok_or_else(|| it.must_be(&expected)));
    let stated = stated.transpose()?.or(numbers.last().copied()).unwrap_or_default();
    let variable = write_variable(name);
    let Some(text) = loader.environment.variable(&variable).filter(|text| !text.is_empty()) else {
        return Ok(stated);
    };
    let mistake = || top.mistake(format!("{variable} must be {expected} (was {text:?})"));
    known(text.trim().parse().ok()).ok_or_else(mistake)
}
