//! Making the next version of a contract, with keys that models keep inventing.

use std::collections::HashSet;

use callpact::document::{Document, Form};
use callpact::json::{Object, Segment};
use callpact::json_schema::Export;
use callpact::{Path, Schema, Value, object};

use super::holders::holders;
use super::{DraftError, edit};
use crate::contract::{Contract, Loader, Part, Pointer, Version};
use crate::gate::{self, Totality, place_of};

/// A key that values of one version had, and that its schema does not declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyToAdopt {
    /// The version that the values were in.
    pub version: u32,
    /// Where it was, with `*` for any index.
    pub path: Pointer,
    /// The type of its values, in the definition language.
    pub definition: String,
}

/// What [`adopt`] made of a contract's file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Adoption {
    /// The file's text. It is as it was if no key is adopted.
    pub text: String,
    /// The number of the new version, and the gate's verdict on the way up to it.
    pub version: Option<(u32, Totality)>,
    /// The keys that the new version declares as optional.
    pub adopted: Vec<Pointer>,
    /// The other keys, each with the reason.
    pub skipped: Vec<(Pointer, &'static str)>,
}

impl Adoption {
    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let skipped =
            |(path, reason): &(Pointer, &str)| object! { "path" => path.to_string(), "reason" => *reason };
        object! {
            "version" => self.version.as_ref().map(|(number, _)| *number),
            "up" => self.version.as_ref().map(|(_, totality)| totality.to_json()),
            "adopted" => self.adopted.iter().map(Pointer::to_string).collect::<Value>(),
            "skipped" => self.skipped.iter().map(skipped).collect::<Value>(),
        }
    }
}

/// Adds a version to the contract in `document`: a copy of the newest, with `keys` as optional ones.
///
/// The file's comments, layout and line endings stay, and `loader` has read the result.
pub fn adopt(loader: &Loader, document: &Document, keys: &[KeyToAdopt]) -> Result<Adoption, DraftError> {
    let contract = loader.document(document)?;
    let newest = contract.newest_version();
    let mut adoption = Adoption {
        text: document.text().to_owned(),
        version: None,
        adopted: Vec::new(),
        skipped: Vec::new(),
    };
    let number = newest.number().checked_add(1).ok_or(DraftError::NotCopyable(newest.number()))?;
    if keys.is_empty() {
        return Ok(adoption);
    }
    let mut entry = copy_of(newest, document).ok_or(DraftError::NotCopyable(newest.number()))?;
    // Where several versions had a key, the newest knows its type best.
    let (mut keys, mut seen) = (keys.to_vec(), HashSet::new());
    keys.sort_by_key(|key| std::cmp::Reverse(key.version));
    for key in keys.into_iter().filter(|key| seen.insert(key.path.clone())) {
        match obstacle(&contract, &key).or_else(|| declare(&mut entry, &key).err()) {
            Some(reason) => adoption.skipped.push((key.path, reason)),
            None => adoption.adopted.push(key.path),
        }
    }
    if adoption.adopted.is_empty() {
        return Ok(adoption);
    }
    if let Some(key) = contract.version_key().filter(|_| newest.declares_stamp) {
        let is_text = newest.stamp.as_ref().is_some_and(|stamp| stamp.as_str().is_some());
        restamp(&mut entry, key, if is_text { number.to_string().into() } else { number.into() });
    }

    let edited = edit::add_member(document, &Path::root().join("versions"), &number.to_string(), entry)?;
    let extended = loader.document(&edited)?;
    let (totality, _) = gate::way_up(&extended, contract.versions().len() - 1);
    Ok(Adoption { text: edited.text().to_owned(), version: Some((number, totality)), ..adoption })
}

/// The keys of a version that give it the schema of `version`. A schema file is copied into them.
fn copy_of(version: &Version, document: &Document) -> Option<Value> {
    let written = document.value().at(&place_of(version.number()))?;
    if written.get("def").is_some() {
        let parts = ["description", "scope", "def"].into_iter();
        return Some(Value::Object(parts.filter_map(|key| Some((key, written.get(key)?.clone()))).collect()));
    }
    let schema = written.get("schema")?;
    if schema.as_object().is_some() && Form::of(schema) == Form::JsonSchema {
        return Some(object! { "schema" => schema.clone() });
    }
    // JSON Schema cannot say a definition's defaults and conversions, and the copy would lose them.
    let exported = version.schema().to_json_schema(&Export::default()).ok()?;
    (!version.schema().graph().converts()).then(|| object! { "schema" => exported })
}

/// Why `key` does not belong at its path in the next version.
fn obstacle(contract: &Contract, key: &KeyToAdopt) -> Option<&'static str> {
    let later = contract.versions().iter().filter(|version| version.number() > key.version);
    let mut touched = Vec::new();
    for migration in later.filter_map(|version| version.migration.as_ref()) {
        touched.extend(migration.holes.iter().map(|hole| hole.at.clone()));
        for step in &migration.up.steps {
            touched.push(step.target());
            touched.extend(step.flows().into_iter().filter(|flow| flow.intact).map(|flow| flow.source));
        }
    }
    if key.path.is_declared_in(contract.newest_version().schema()) {
        Some("the newest version declares it already")
    } else if touched.iter().any(|place| place.meets(&key.path)) {
        Some("it was sent in an older version, and a step has changed that place since")
    } else {
        None
    }
}

/// Declares `key` as optional in `entry`, which has `def` or `schema`.
fn declare(entry: &mut Value, key: &KeyToAdopt) -> Result<(), &'static str> {
    const NO_OBJECT: &str = "the object that holds it is not written out in the version";
    let Some((Part::Key(name), holder)) = key.path.split_last() else { return Err(NO_OBJECT) };
    let definition = Value::from(key.definition.as_str());
    let exported = Schema::define(&definition).ok().and_then(|it| it.to_json_schema(&Export::default()).ok());
    let exported = exported.ok_or("its type is not known")?;
    let is_definition = entry.get("def").is_some();
    // The `?` after such a name, or the name itself, would be read as an escape.
    if is_definition && (name.starts_with('\\') || name.ends_with('\\')) {
        return Err("a definition cannot spell its name");
    }
    let places = key_tables(entry, holder, name);
    let (name, value) =
        if is_definition { (format!("{name}?"), definition) } else { (name.to_string(), exported) };
    for place in &places {
        if let Some(Value::Object(members)) = entry.at_mut(place) {
            members.insert(name.as_str(), value.clone());
        }
    }
    if places.is_empty() { Err(NO_OBJECT) } else { Ok(()) }
}

/// Makes the version key, which `entry` declares, take `stamp`.
fn restamp(entry: &mut Value, key: &str, stamp: Value) {
    let literal = match entry.get("def") {
        Some(_) => Value::from(stamp.to_string()),
        None => object! { "const" => stamp },
    };
    for place in key_tables(entry, &[], "") {
        for spelling in [key.to_owned(), format!("{key}?")] {
            if let Some(declared) = entry.at_mut(&place.join(spelling.as_str())) {
                *declared = literal.clone();
            }
        }
    }
}

/// The mappings in `entry` that list the keys of the objects at `holder`, and lack `key`.
fn key_tables(entry: &Value, holder: &[Part], key: &str) -> Vec<Path> {
    if let Some(schema) = entry.get("schema") {
        let segment = |part: &Part| match part {
            Part::Key(key) => Segment::Key(key.clone()),
            Part::Every => Segment::Index(0),
        };
        let found = holders(schema, &holder.iter().map(segment).collect::<Vec<_>>(), key);
        let inside =
            |place: Path| ["schema".into()].into_iter().chain(place.iter().cloned()).collect::<Path>();
        return found.into_iter().map(|place| inside(place).join("properties")).collect();
    }
    let (mut pending, mut seen, mut found) =
        (vec![(Path::root().join("def"), holder)], HashSet::new(), Vec::new());
    while let Some((place, rest)) = pending.pop() {
        match entry.at(&place).filter(|_| seen.insert((place.clone(), rest.len()))) {
            Some(Value::Object(members)) => match rest.split_first() {
                None if spelled_in(members, key).is_none() => found.push(place),
                Some((Part::Key(name), rest)) => {
                    let spelling = spelled_in(members, name).unwrap_or_else(|| "[string]".to_owned());
                    pending.push((place.join(spelling.as_str()), rest));
                }
                _ => {}
            },
            Some(Value::Array(tuple)) => match (tuple.get(1).and_then(Value::as_str), rest) {
                (Some("[]"), [Part::Every, rest @ ..]) => pending.push((place.join(0), rest)),
                (Some("?" | "=" | "@"), _) => pending.push((place.join(0), rest)),
                (Some("|"), _) => pending.extend([(place.join(0), rest), (place.join(2), rest)]),
                _ => {}
            },
            Some(Value::String(expression)) => {
                pending.extend(expression.split('|').filter_map(|operand| alias_in(operand, rest)));
            }
            _ => {}
        }
    }
    found
}

fn spelled_in(members: &Object, key: &str) -> Option<String> {
    [key.to_owned(), format!("{key}?")].into_iter().find(|spelling| members.contains_key(spelling))
}

/// For an operand such as `Line[]`: where its alias would be defined, and what is left of the path there.
fn alias_in<'p>(operand: &str, mut rest: &'p [Part]) -> Option<(Path, &'p [Part])> {
    let mut name = operand.trim().trim_end_matches('?');
    while let Some(item) = name.strip_suffix("[]") {
        (name, rest) = (item, rest.strip_prefix(&[Part::Every])?);
    }
    Some((
        if name == "this" { Path::root().join("def") } else { Path::root().join("scope").join(name) },
        rest,
    ))
}
