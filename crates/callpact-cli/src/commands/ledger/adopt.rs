//! `callpact drift --adopt`.

use std::path::Path;

use callpact_contract::contract::Loader;
use callpact_contract::draft::{Adoption, KeyToAdopt, adopt};
use callpact_ledger::Proposal;

use crate::escape::one_line;
use crate::failure::Failure;
use crate::load::SchemaOptions;
use crate::output::Output;
use crate::replace::write_edit;

/// Adds the next version, with the keys of `proposals`, to the contract at `path`.
pub(super) fn write(path: &Path, proposals: &[Proposal]) -> Result<Adoption, Failure> {
    let mut keys = Vec::new();
    for proposal in proposals {
        let Some(version) = proposal.version else { continue };
        for key in &proposal.keys {
            let path = key.path.parse().map_err(Failure::usage)?;
            keys.push(KeyToAdopt { version, path, definition: key.definition.clone() });
        }
    }
    let file = SchemaOptions::default().open(path)?;
    let (source, path) = (&file.source, file.path_to_edit()?);
    let loader = Loader::new().folder(path.parent().unwrap_or(path));
    // The report was made with this contract, so all that its file can lack is what a program supplies.
    if loader.document(&source.document).is_err() {
        let message = format!("{} has schemas in code, which the command does not edit", source.name);
        return Err(
            Failure::usage(message).with_hint("leave out --adopt, and add the keys to a new version there")
        );
    }
    let adoption = adopt(&loader, &source.document, &keys)
        .map_err(|error| Failure::usage(format_args!("{}: {error}", source.name)))?;
    if adoption.version.is_some() {
        write_edit(path, source.document.text(), &adoption.text)?;
    }
    Ok(adoption)
}

pub(super) fn describe(adoption: &Adoption, out: &mut Output) {
    match &adoption.version {
        Some((number, totality)) => out.line(format_args!("\nwrote version {number}: {}", totality.as_str())),
        None => out.line("\nno key was adopted"),
    }
    for path in &adoption.adopted {
        out.line(one_line(&format!("  adopted {path}")));
    }
    for (path, reason) in &adoption.skipped {
        out.line(one_line(&format!("  left out {path}: {reason}")));
    }
    if adoption.version.is_some() {
        out.remark(
            "Review it, list any new key that is sensitive, and release it with `callpact check --update`.",
        );
    }
}
