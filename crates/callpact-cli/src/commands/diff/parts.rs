//! The comparisons of one run, and which of them each accepted id is for.
//!
//! The same change has the same id in every file. Whoever accepted it may have meant only one of them, so an id
//! that several comparisons have accepts nothing until it is written with a scope, as `ID@FILE`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use callpact::Value;
use callpact_analysis::diff::AcceptedIds;

use super::Compared;
use crate::failure::Failure;
use crate::github::{Annotation, Severity};
use crate::load::SchemaFile;
use crate::output::Output;
use crate::report_format::{Format, literal};

/// The comparisons of one file, and its new side.
pub(super) type FileResult = Result<(Vec<ReportPart>, SchemaFile), Failure>;

/// The words of a warning, and the id that ends it.
type Warning = (&'static str, String);

pub(super) struct ReportPart {
    pub(super) compared: Compared,
    /// The version of a contract that is compared with itself, in a part that follows the file's first.
    pub(super) version: Option<u32>,
    /// What follows `@` in an id that is only for this part.
    pub(super) scope: String,
}

pub(super) fn all_parts(results: &[FileResult]) -> Vec<&ReportPart> {
    results.iter().flatten().flat_map(|(parts, _)| parts).collect()
}

/// `FILE` or `FILE:VERSION`. Characters that would end an id in a list, such as a space, are written as in a URL.
pub(super) fn scope_of(file: &Path, version: Option<u32>) -> String {
    let names = file.components().filter(|part| *part != Component::CurDir).map(|part| match part {
        Component::RootDir => "".into(),
        _ => part.as_os_str().to_string_lossy(),
    });
    let mut scope = String::new();
    for byte in names.collect::<Vec<_>>().join("/").bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) {
            scope.push(char::from(byte));
        } else {
            scope += &format!("%{byte:02X}");
        }
    }
    scope + &version.map(|number| format!(":{number}")).unwrap_or_default()
}

/// Takes each bare id that several of `parts` have out of `accepted`, and says what to write in its place.
pub(super) fn withdraw_shared(accepted: &mut AcceptedIds, parts: &[&ReportPart]) -> Vec<Warning> {
    let mut scopes: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for part in parts {
        for change in part.compared.changes().into_iter().filter(|change| change.breaking) {
            scopes.entry(&change.id).or_default().insert(&part.scope);
        }
    }
    let mut warnings = Vec::new();
    for (id, scopes) in scopes {
        if scopes.len() > 1 && accepted.remove(id) {
            let words =
                "an id that several files or versions have accepts nothing; where it is meant, accept";
            warnings.extend(scopes.iter().map(|scope| (words, format!("{id}@{scope}"))));
        }
    }
    warnings
}

/// The ids that no change in their scope has.
pub(super) fn unmatched_ids(mut accepted: AcceptedIds, parts: &[&ReportPart]) -> Vec<String> {
    for part in parts {
        for change in part.compared.changes() {
            accepted.remove(&format!("{}@{}", change.id, part.scope));
        }
    }
    accepted.unmatched(parts.iter().flat_map(|part| part.compared.changes()))
}

pub(super) fn print_warnings(warnings: &[Warning], format: Format, out: &mut Output) {
    for (words, id) in warnings {
        let message = &format!("{words} {}", Value::from(id.as_str()));
        match format {
            Format::Text => out.line(format_args!("warning:  {message}")),
            Format::Markdown => out.line(format_args!("\n**warning** {words} {}", literal(id))),
            Format::Github => out.line(Annotation {
                severity: Severity::Warning,
                file: None,
                line: None,
                title: "callpact",
                message,
            }),
            Format::Json => {}
        }
    }
}
