//! The part of a call's page in which it is corrected.

use askama::Template;
use callpact::json::MAX_DEPTH;
use callpact::mask::read_path;
use callpact::{Path, Value};
use callpact_contract::contract::Contract;
use callpact_ledger::{ErrorKind, Ledger, Plan, Record, Resolution, Scope};

use super::difference::Differences;
use super::{PageError, filters, sentence};
use crate::form::{Edited, ValueForm};
use crate::params::Params;
use crate::words;

/// What the reviewer has made of the value so far.
enum Draft {
    Fields(Edited),
    /// The text of the box for JSON, which need not be JSON yet.
    Json(String),
}

/// A correction in the making.
pub(super) struct Editing<'a> {
    ledger: &'a Ledger,
    record: &'a Record,
    draft: Draft,
    version: Option<u32>,
    /// The revision of the call that the reviewer was first shown.
    pub(super) revision: usize,
}

#[derive(Template)]
#[template(path = "editor.html")]
pub(super) struct Editor {
    /// The fields as HTML, unless the value is edited as JSON.
    fields: Option<String>,
    json: String,
    /// Whether the form is empty, and the model's unreadable text may be a better start.
    offers_text: bool,
    focus: String,
    version: Option<u32>,
    versions: Vec<u32>,
    /// What the ledger has against the value, each as a sentence and its details.
    faults: Vec<(String, String)>,
    differences: Differences,
    /// Whether the form started from a value that may be incomplete or not meant, however valid it is.
    is_in_doubt: bool,
}

impl<'a> Editing<'a> {
    /// The start of a correction: what the model sent, as far as that can be read.
    pub(super) fn start(ledger: &'a Ledger, record: &'a Record) -> Result<Self, PageError> {
        let contract = ledger.contract(&record.name).filter(|_| record.fingerprint.is_none());
        let listed = |contract: &Contract| record.schema_version.filter(|&it| contract.version(it).is_some());
        Ok(Self {
            draft: Draft::Fields(Edited::of(
                ledger.sent_value(record)?.unwrap_or_else(|| callpact::object! {}),
            )),
            version: contract.map(|contract| listed(contract).unwrap_or(contract.write())),
            revision: record.revision(),
            ledger,
            record,
        })
    }

    /// The correction as `form` has it, after any button in it.
    pub(super) fn submitted(
        ledger: &'a Ledger,
        record: &'a Record,
        form: &Params,
    ) -> Result<Self, PageError> {
        let read = |text: &str| Value::read(text, MAX_DEPTH).ok();
        let draft = match (form.sent("json"), form.sent("draft").and_then(read)) {
            (Some(text), _) => match read(text).filter(|_| form.text("do") == "use-fields") {
                Some(value) => Draft::Fields(Edited::of(value)),
                None => Draft::Json(text.into()),
            },
            (None, Some(value)) => {
                let schema = ledger.schema_of(record, filters::parsed(form, "rendered_version")?)?;
                let edited = ValueForm::of(&schema, record).read(&value, form);
                match form.text("do") {
                    "use-json" if edited.unreadable.is_empty() => Draft::Json(format!("{:#}", edited.value)),
                    "use-text" => Draft::Json(record.text.clone().unwrap_or_default()),
                    _ => Draft::Fields(edited),
                }
            }
            (None, None) => return Err(PageError::bad_request("The form came without its value.")),
        };
        Ok(Self {
            ledger,
            record,
            draft,
            version: filters::parsed(form, "version")?,
            revision: revision_in(form)?,
        })
    }

    /// Whether the value is what the reviewer saw in the form, with nothing in it that could not be read.
    pub(super) fn can_be_saved(&self) -> bool {
        match &self.draft {
            Draft::Fields(edited) => edited.unreadable.is_empty() && edited.focus.is_none(),
            Draft::Json(_) => true,
        }
    }

    pub(super) fn text(&self) -> String {
        match &self.draft {
            Draft::Fields(edited) => edited.value.to_string(),
            Draft::Json(text) => text.clone(),
        }
    }

    pub(super) fn resolution(&self) -> Resolution {
        Resolution::Replace { text: self.text(), version: self.version }
    }

    /// The form, with what the ledger would say if it were saved now.
    pub(super) fn editor(&self) -> Result<Editor, PageError> {
        let (mut faults, mut differences, mut problems) = (Vec::new(), Differences::default(), Vec::new());
        let mut is_in_doubt = false;
        let scope = Scope::Call { request_id: self.record.request_id.clone(), revision: Some(self.revision) };
        match self.ledger.preview(&Plan { scope, resolution: self.resolution() }, 1) {
            Ok(preview) => {
                if let Some(change) = preview.changes.first() {
                    differences = Differences::between(change.before.as_ref(), change.after.as_ref());
                    is_in_doubt = change.before.is_some() && self.record.is_refused_as_a_whole();
                }
            }
            Err(error) if error.kind() == ErrorKind::Conflict => {
                faults.push((
                    "Someone else has changed this call".into(),
                    "Load the page again to see how.".into(),
                ));
            }
            Err(error) if error.faults().is_empty() => faults.push((sentence(&error), String::new())),
            Err(error) => {
                faults.extend(error.faults().iter().map(words::fault_words));
                let beside_field =
                    |fault: &Value| (read_path(&fault["path"]), words::fault_beside_field(fault));
                problems.extend(error.faults().iter().map(beside_field));
            }
        }
        let (mut fields, mut focus) = (None, String::new());
        if let Draft::Fields(edited) = &self.draft {
            let unreadable = |(path, _): &(Path, String)| {
                (format!("{} is not written as JSON", words::place_name(path)), String::new())
            };
            faults.extend(edited.unreadable.iter().map(unreadable));
            let schema = self.ledger.schema_of(self.record, self.version)?;
            fields = Some(ValueForm::of(&schema, self.record).render(edited, &problems)?);
            focus = edited.focus.clone().unwrap_or_default();
        }
        let contract = self.ledger.contract(&self.record.name).filter(|_| self.version.is_some());
        let versions = contract.iter().flat_map(|it| it.versions()).map(|it| it.number()).collect();
        let json = self.text();
        let offers_text =
            json == "{}" && self.record.text.as_deref().is_some_and(|text| !matches!(text.trim(), "" | "{}"));
        Ok(Editor {
            fields,
            json,
            offers_text,
            focus,
            version: self.version,
            versions,
            faults,
            differences,
            is_in_doubt,
        })
    }
}

/// A change must say which revision it was made on, or it could overwrite another reviewer's.
pub(super) fn revision_in(form: &Params) -> Result<usize, PageError> {
    filters::parsed(form, "revision")?
        .ok_or_else(|| PageError::bad_request("The form came without its revision."))
}
