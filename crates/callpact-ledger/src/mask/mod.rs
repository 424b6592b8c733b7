//! Keeping sensitive values out of the ledger.
//!
//! The rule is an allow-list. A value stays only at a place that the schema declares and no sensitive
//! path covers, and only if it repeats no sensitive value. Everything else that is stored about a
//! call, from repairs to decisions, may show only what has stayed.

mod findings;
mod names;
mod outline;
mod secrets;
mod walk;

use std::collections::HashSet;

use callpact::repair::candidates;
use callpact::{Path, Schema, Value};
pub use callpact_contract::contract::MASK;
use callpact_contract::contract::{Contract, Pointer};

use self::findings::Findings;
use self::names::Names;
use self::outline::Outlines;
use self::secrets::Secrets;
use self::walk::{Trail, Walk};
use crate::Record;
use crate::finding::{is_of_undeclared_key, path_of};

pub(crate) fn is_mask(value: &Value) -> bool {
    value.as_str() == Some(MASK)
}

struct Edition {
    version: Option<u32>,
    outlines: Outlines,
    paths: Vec<Pointer>,
}

/// What is sensitive in one contract or tool.
pub(crate) struct Privacy {
    /// The first stands in for a version that is not known.
    editions: Vec<Edition>,
    /// The sensitive paths of all versions, for a refused value, which may be in any of them.
    all_paths: Vec<Pointer>,
    names: Names,
    /// Whether a value can differ from its text with no repair.
    converts: bool,
}

/// One value of a call, and the rules for masking it.
struct Piece<'a> {
    value: &'a mut Value,
    outlines: &'a Outlines,
    paths: &'a [Pointer],
    undeclared: &'a HashSet<Path>,
}

impl Privacy {
    pub(crate) fn of_contract(contract: &Contract) -> Self {
        let edition = |version: &callpact_contract::contract::Version| Edition {
            version: Some(version.number()),
            outlines: Outlines::new(version.schema()),
            paths: contract.sensitive(version.number()).to_vec(),
        };
        let mut editions: Vec<_> = contract.versions().iter().map(edition).collect();
        editions.sort_by_key(|edition| edition.version != Some(contract.write()));
        Self::new(contract.name(), contract.version_key(), editions)
    }

    pub(crate) fn of_tool(name: &str, schema: &Schema, paths: &[Pointer]) -> Self {
        Self::new(
            name,
            None,
            vec![Edition { version: None, outlines: Outlines::new(schema), paths: paths.to_vec() }],
        )
    }

    fn new(name: &str, version_key: Option<&str>, editions: Vec<Edition>) -> Self {
        let mut all_paths: Vec<_> = editions.iter().flat_map(|edition| edition.paths.clone()).collect();
        all_paths.sort();
        all_paths.dedup();
        let schemas = editions.iter().map(|edition| &edition.outlines.schema);
        let converts = schemas.clone().any(|schema| schema.graph().converts());
        Self { converts, names: Names::new(name, version_key, schemas, &all_paths), editions, all_paths }
    }

    /// Whether there is any sensitive path.
    pub(crate) fn applies(&self) -> bool {
        !self.all_paths.is_empty()
    }

    fn piece<'a>(
        &'a self,
        value: &'a mut Value,
        version: Option<u32>,
        undeclared: &'a HashSet<Path>,
    ) -> Piece<'a> {
        let edition = self.editions.iter().find(|edition| edition.version == version);
        let paths = edition.map_or(&self.all_paths, |edition| &edition.paths);
        Piece { value, outlines: &edition.unwrap_or(&self.editions[0]).outlines, paths, undeclared }
    }

    fn walk(&self, piece: &mut Piece, repeated: &Secrets, stand_in: bool, trail: &mut Trail) {
        let Piece { outlines, paths, undeclared, .. } = *piece;
        let (names, path) = (&self.names, Path::root());
        Walk { outlines, paths, names, undeclared, repeated, stand_in, trail, path }.run(piece.value);
    }

    /// Masks a record's text, values, repairs and errors, and any decision that repeats a sensitive value.
    pub(crate) fn mask(&self, record: &mut Record) {
        let findings = record.repairs.iter().chain(&record.errors);
        let of_text = findings.filter(|it| is_of_undeclared_key(it) && it.get("stage").is_none());
        let (undeclared, none) = (of_text.map(path_of).collect(), HashSet::new());
        let explained = !record.repairs.is_empty() || !record.errors.is_empty();
        let mut sent = self.read_text(record);

        let (version, refused) = (record.schema_version, record.value.is_none());
        let mut pieces: Vec<_> =
            sent.iter_mut().map(|value| self.piece(value, version, &undeclared)).collect();
        pieces.iter_mut().filter(|_| refused).for_each(|piece| piece.paths = &self.all_paths);
        pieces.extend(record.value.iter_mut().map(|value| self.piece(value, version, &none)));
        pieces.extend(record.correction.iter_mut().map(|it| self.piece(&mut it.value, it.version, &none)));
        let mut first = Trail::default();
        pieces.iter_mut().for_each(|piece| self.walk(piece, &Secrets::default(), false, &mut first));
        if let Some(migrated) = &mut record.migrated {
            // What a step adds at a sensitive place, such as "unknown", is no secret to look for elsewhere.
            let mut piece = self.piece(&mut migrated.value, migrated.version, &none);
            self.walk(&mut piece, &Secrets::default(), false, &mut Trail::default());
            pieces.push(piece);
        }
        let mut secrets = first.secrets;
        secrets.seal();
        let mut trail = Trail { visible: explained.then(HashSet::new), ..Trail::default() };
        if explained || first.decoded || pieces.iter().any(|piece| secrets.are_in(piece.value)) {
            pieces.iter_mut().for_each(|piece| self.walk(piece, &secrets, false, &mut trail));
        }
        for (_, outcome) in record.decisions.iter_mut().filter(|(_, outcome)| secrets.are_in(outcome)) {
            *outcome = MASK.into();
        }
        if explained {
            trail.secrets = secrets;
            let findings = Findings::new(&self.names, &self.all_paths, &trail, &record.errors);
            record.repairs.iter_mut().for_each(|repair| findings.mask_repair(repair));
            record.errors.iter_mut().for_each(|error| findings.mask_error(error));
        }
        record.text = sent.as_ref().or(record.value.as_ref()).map(Value::to_string);
        record.masked = true;
    }

    /// The JSON in a record's text, unless the record's value says the same or says it better.
    fn read_text(&self, record: &Record) -> Option<Value> {
        let clean = record.value.is_some() && record.repairs.is_empty() && !self.converts;
        let text = record.text.as_deref().filter(|_| !clean)?;
        let [sent] = candidates(text, self.editions[0].outlines.schema.limits()).ok()?.try_into().ok()?;
        Some(sent).filter(|sent| record.value.is_some() || !self.may_be_fragment(sent, text))
    }

    /// Whether the JSON found in a refused text may be an inner part of something broken. Its keys
    /// would then not mean what they mean at the root.
    fn may_be_fragment(&self, sent: &Value, text: &str) -> bool {
        let brackets = |text: &str| text.bytes().filter(|byte| b"{}[]".contains(byte)).count();
        let before = text.split(['{', '[']).next().unwrap_or_default();
        let mut labels = before.split_inclusive(':').filter_map(|piece| piece.strip_suffix(':'));
        brackets(text) != brackets(&sent.to_string())
            || labels.any(|label| label.trim_end().ends_with(['"', '\'']))
            || self.names.are_assigned_in(before)
    }

    /// Makes masked JSON fit for parsing, with a valid sample for each mask that the schema would refuse.
    /// It gives the masked places, where the parsed value must get its masks back.
    pub(crate) fn stand_in(&self, value: &mut Value, version: Option<u32>) -> Vec<Path> {
        let (mut trail, none) = (Trail::default(), HashSet::new());
        self.walk(&mut self.piece(value, version, &none), &Secrets::default(), true, &mut trail);
        trail.masked
    }
}
