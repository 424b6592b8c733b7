//! `callpact draft`.

use std::path::PathBuf;

use callpact_contract::draft::{Draft, draft};

use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::load::SchemaOptions;
use crate::output::Output;
use crate::replace::write_edit;

/// Propose the steps to a contract's newest version, with a hole for each thing to decide
#[derive(clap::Args)]
#[command(after_help = include_str!("help/draft.txt").trim_ascii_end())]
pub(crate) struct Args {
    /// The contract
    contract: PathBuf,
    /// Add them to the file, and leave the rest of it as it is
    #[arg(long)]
    write: bool,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let file = SchemaOptions::default().open(&args.contract)?;
    let (name, document) = (&file.source.name, &file.source.document);
    let failure = |error| Failure::usage(format_args!("{name}: {error}"));
    let draft = draft(&file.contract()?).map_err(failure)?;
    let writes = args.write && !draft.steps.is_empty();
    if writes {
        let path = file.path_to_edit()?;
        let text = draft.written_into(document).map_err(|error| {
            failure(error).with_hint("without --write, the steps are printed for you to put there")
        })?;
        write_edit(path, document.text(), &text)?;
    }

    if out.wants_json() {
        let mut json = draft.to_json();
        if let Some(members) = json.as_object_mut() {
            members.insert("file", name.as_str().into());
            members.insert("written", writes.into());
        }
        out.json(&json);
    } else {
        if !draft.steps.is_empty() {
            out.line(&draft);
        }
        summarise(&draft, writes.then_some(name), out);
    }
    Ok(Exit::from_verdict(draft.passes()))
}

/// Says on standard error where the migration stands, so that standard output is only the steps.
fn summarise(draft: &Draft, written: Option<&String>, out: &mut Output) {
    let state = match draft.holes.len() {
        0 => draft.totality.as_str().to_owned(),
        1 => "1 hole to fill".to_owned(),
        count => format!("{count} holes to fill"),
    };
    let outcome = match written {
        Some(file) => format!("wrote {file}"),
        None if draft.steps.is_empty() => "nothing to add".to_owned(),
        None => "--write adds this to `migrate`".to_owned(),
    };
    out.remark(one_line(&format!("{} {} -> {}: {state}; {outcome}", draft.contract, draft.from, draft.to)));
    for finding in &draft.findings {
        out.remark(one_line(&format!("  error: {}", finding.message)));
    }
}
