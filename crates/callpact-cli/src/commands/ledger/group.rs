//! `callpact review groups`, `group`, `changes` and `undo`.

use std::fmt::Display;

use callpact::mask::Pointer;
use callpact::{Value, object};
use callpact_ledger::{
    Applied, Cause, Edit, Ledger, LeftCall, Plan, Preview, Resolution, Scope, Selection, Settlement, State,
};

use super::review::{Signature, declare};
use super::{Subject, counted, or_dash, shortened};
use crate::failure::{Exit, Failure};
use crate::output::Output;
use crate::table::Table;

/// How many rows a table has, unless `--limit` says.
const LISTED: usize = 20;

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[command(group = clap::ArgGroup::new("edit").multiple(true).conflicts_with("other"))]
#[command(group = clap::ArgGroup::new("other"))]
pub(super) struct GroupArgs {
    /// The cause, as `review groups` prints it, or `all`
    cause: String,
    /// Give the key at PATH another name
    #[arg(long, group = "edit", num_args = 2, value_names = ["PATH", "KEY"])]
    rename: Vec<String>,
    /// Replace one value at PATH by another. A value is JSON, or else a string
    #[arg(long, group = "edit", num_args = 3, value_names = ["PATH", "OLD", "NEW"], allow_negative_numbers = true)]
    map: Vec<String>,
    /// Put a value at PATH; with * in it, only in the items at fault
    #[arg(long, group = "edit", num_args = 2, value_names = ["PATH", "VALUE"], allow_negative_numbers = true)]
    set: Vec<String>,
    /// Take out what is at PATH. Edits can be repeated, and run in the order rename, map, set, remove
    #[arg(long, group = "edit", value_name = "PATH")]
    remove: Vec<String>,
    /// Take each call as today's contract reads it
    #[arg(long, group = "edit", conflicts_with_all = ["rename", "map", "set", "remove"])]
    reread: bool,
    /// The version that the corrections are in [default: each call's own]
    #[arg(long, value_name = "N", requires = "edit")]
    version: Option<u32>,
    /// Close the calls without acting on them
    #[arg(long, group = "other")]
    dismiss: bool,
    /// Say that this unfinished side effect took effect
    #[arg(long, group = "other", value_name = "ACTION")]
    ran: Option<String>,
    /// Say that it did not, so that it may be claimed again
    #[arg(long, group = "other", value_name = "ACTION")]
    did_not_run: Option<String>,
    /// Make exactly the change that the preview with this token showed
    #[arg(long, value_name = "TOKEN")]
    apply: Option<String>,
    /// Make the change with no preview to look at first
    #[arg(long, conflicts_with = "apply")]
    yes: bool,
    /// The most calls to list [default: 20, or 1,000 with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    signature: Signature,
    #[command(flatten)]
    subject: Subject,
}

impl GroupArgs {
    fn resolution(&self) -> Result<Option<Resolution>, Failure> {
        let settle =
            |action: &Option<String>, found| Some(Resolution::Settle { action: action.clone(), found });
        let edits = self.edits()?;
        Ok(if self.dismiss {
            Some(Resolution::Dismiss)
        } else if self.ran.is_some() {
            settle(&self.ran, Settlement::Ran)
        } else if self.did_not_run.is_some() {
            settle(&self.did_not_run, Settlement::DidNotRun)
        } else {
            (self.reread || !edits.is_empty()).then_some(Resolution::Edit { edits, version: self.version })
        })
    }

    fn edits(&self) -> Result<Vec<Edit>, Failure> {
        let path = |text: &str| text.parse::<Pointer>().map_err(Failure::usage);
        let mut edits = Vec::new();
        for words in self.rename.chunks(2) {
            edits.push(Edit::Rename { at: path(&words[0])?, to: words[1].clone() });
        }
        // The pairs of one path are one edit, so that no value is mapped twice in a row.
        let mut maps: Vec<(Pointer, Vec<_>)> = Vec::new();
        for words in self.map.chunks(3) {
            let (at, pair) = (path(&words[0])?, (Edit::read_value(&words[1]), Edit::read_value(&words[2])));
            match maps.iter_mut().find(|(known, _)| *known == at) {
                Some((_, pairs)) => pairs.push(pair),
                None => maps.push((at, vec![pair])),
            }
        }
        edits.extend(maps.into_iter().map(|(at, pairs)| Edit::Map { at, pairs }));
        for words in self.set.chunks(2) {
            edits.push(Edit::Set { at: path(&words[0])?, value: Edit::read_value(&words[1]) });
        }
        for at in &self.remove {
            edits.push(Edit::Remove { at: path(at)? });
        }
        Ok(edits)
    }
}

/// The ledger with the subject's contract, and the subject's calls in review.
fn in_review(ledger: Ledger, subject: Subject, out: &mut Output) -> Result<(Ledger, Selection), Failure> {
    let (contract, filter) = subject.resolve()?;
    if filter.state.is_some_and(|state| state != State::ManualReview) {
        return Err(Failure::usage("a group has only calls in review").with_hint("leave out --state"));
    }
    declare(&ledger, contract.as_ref(), out);
    Ok((ledger.with_contracts(contract), filter.into()))
}

pub(super) fn groups(
    ledger: Ledger,
    subject: Subject,
    limit: usize,
    out: &mut Output,
) -> Result<Exit, Failure> {
    let (ledger, selection) = in_review(ledger, subject, out)?;
    let queue = ledger.queue(&selection, limit)?;
    if out.wants_json() {
        out.json(&queue.to_json());
        return Ok(Exit::Ok);
    }
    let Some(oldest) = queue.oldest else {
        out.line("nothing to review");
        return Ok(Exit::Ok);
    };
    let mut table = Table::new(["name", "calls", "since", "cause", "example"]);
    for it in queue.groups {
        table.row([
            it.name,
            it.calls.to_string(),
            it.oldest.date(),
            it.cause.to_string(),
            shortened(&it.example),
        ]);
    }
    out.line(table);
    if queue.groups_left_out > 0 {
        out.line(format_args!(
            "and {}; raise --limit to see them",
            counted(queue.groups_left_out, "more group")
        ));
    }
    out.line(format_args!("\n{} in review, the oldest from {oldest}", counted(queue.calls, "call")));
    Ok(Exit::Ok)
}

pub(super) fn group(ledger: Ledger, args: GroupArgs, out: &mut Output) -> Result<Exit, Failure> {
    let resolution = args.resolution()?;
    let cause = Some(&args.cause).filter(|it| *it != "all").map(|it| it.parse::<Cause>()).transpose()?;
    let (ledger, selection) = in_review(ledger, args.subject, out)?;
    let selection = Selection { cause, ..selection };
    let limit = args.limit.unwrap_or(if out.wants_json() { 1000 } else { LISTED });
    let Some(resolution) = resolution else {
        if args.yes || args.apply.is_some() {
            return Err(Failure::usage("there is no change to make").with_hint("name it as for its preview"));
        }
        return values(&ledger, &selection, limit, out);
    };
    let plan = Plan { scope: Scope::Group(selection), resolution };
    let token = match args.apply {
        Some(token) => token,
        None => {
            let preview = ledger.preview(&plan, limit)?;
            if !args.yes {
                show_preview(&preview, out);
                return Ok(Exit::from_verdict(preview.changed > 0));
            }
            preview.token
        }
    };
    let applied = ledger.apply(&plan, Some(&token), &args.signature.into())?;
    let exit = report(&applied, "changed", limit, out);
    if let Some(change) = applied.change.filter(|_| !out.wants_json()) {
        out.line(format_args!("to take it back: callpact review undo {change}"));
    }
    Ok(exit)
}

fn values(ledger: &Ledger, selection: &Selection, limit: usize, out: &mut Output) -> Result<Exit, Failure> {
    let found = ledger.faulty_values(selection)?;
    let values = found.values.iter().take(limit);
    if out.wants_json() {
        let value = |(value, calls): &(Option<Value>, u64)| match value {
            Some(value) => object! { "value" => value.clone(), "calls" => *calls },
            None => object! { "calls" => *calls },
        };
        let values: Value = values.map(value).collect();
        out.json(&object! { "calls" => found.calls, "sampled" => found.sampled, "values" => values });
        return Ok(Exit::Ok);
    }
    out.line(format_args!("{} in review", counted(found.calls, "call")));
    if !found.values.is_empty() {
        let among = if found.sampled < found.calls {
            format!("of the oldest {}", found.sampled)
        } else {
            "calls".into()
        };
        let mut table = Table::new(["value", &among]);
        for (value, calls) in values {
            table.row([
                value.as_ref().map_or("absent".into(), |it| shortened(&it.to_string())),
                calls.to_string(),
            ]);
        }
        out.line(format_args!("\n{table}"));
    }
    Ok(Exit::Ok)
}

fn show_preview(preview: &Preview, out: &mut Output) {
    if out.wants_json() {
        return out.json(&preview.to_json());
    }
    let mut table = Table::default();
    for it in &preview.changes {
        let (id, before) = (it.request_id.as_str(), or_dash(it.before.as_ref()));
        match (&it.after, &it.actions[..]) {
            (Some(after), _) => {
                table.row([id, "before", &before]);
                table.row(["", "after", &after.to_string()]);
            }
            (None, []) => table.row([id, it.state.as_str(), &shortened(&before)]),
            (None, actions) => table.row([id, it.state.as_str(), &actions.join(", ")]),
        }
    }
    list(table, preview.changes.len(), preview.changed, out);
    list_left(&preview.left_calls, preview.left, out);
    out.line(format_args!(
        "{} would change, and {} would stay",
        counted(preview.changed, "call"),
        preview.left
    ));
    if preview.changed > 0 {
        out.line(format_args!("to make this change, add: --apply {}", preview.token));
    }
}

/// Prints a table that has `listed` of `all` calls, and a blank line.
fn list(table: impl Display, listed: usize, all: u64, out: &mut Output) {
    if listed > 0 {
        let more = all.saturating_sub(listed as u64);
        let more = if more > 0 { format!("and {}\n", counted(more, "more call")) } else { String::new() };
        out.line(format_args!("{table}\n{more}"));
    }
}

fn list_left(calls: &[LeftCall], all: u64, out: &mut Output) {
    let mut table = Table::new(["stays", "why"]);
    for call in calls {
        table.row([&call.request_id, &call.error.to_string()]);
    }
    list(table, calls.len(), all, out);
}

fn report(applied: &Applied, verb: &str, limit: usize, out: &mut Output) -> Exit {
    if out.wants_json() {
        out.json(&applied.to_json());
    } else {
        list_left(&applied.left_calls[..limit.min(applied.left_calls.len())], applied.left, out);
        out.line(format_args!("{verb} {}, and left {}", counted(applied.changed, "call"), applied.left));
    }
    Exit::from_verdict(applied.changed > 0 && applied.left == 0)
}

pub(super) fn undone(applied: &Applied, out: &mut Output) -> Exit {
    report(applied, "put back", LISTED, out)
}

pub(super) fn changes(ledger: &Ledger, limit: usize, out: &mut Output) -> Result<Exit, Failure> {
    let changes = ledger.changes(limit)?;
    if out.wants_json() {
        for change in &changes {
            out.json(&change.to_json());
        }
    } else if changes.is_empty() {
        out.line("no call has been changed in review");
    } else {
        let mut table = Table::new(["change", "time", "by", "kind", "name", "calls", "undone", "reason"]);
        for it in changes {
            let (calls, undone, reason) =
                (it.calls.to_string(), it.undone.to_string(), shortened(&or_dash(it.reason)));
            table.row([
                it.id,
                it.time.to_string(),
                or_dash(it.by),
                it.kind.to_string(),
                or_dash(it.name),
                calls,
                undone,
                reason,
            ]);
        }
        out.line(table);
    }
    Ok(Exit::Ok)
}
