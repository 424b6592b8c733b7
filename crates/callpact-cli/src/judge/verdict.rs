//! The result for one input, and its printed forms.

use std::fmt::Write;
use std::ops::Range;

use callpact::json::locate;
use callpact::mask::MaskedCall;
use callpact::repair::Repair;
use callpact::reply::{Call, Reply};
use callpact::{Accepted, Code, Error, Outcome, Refusal, object};

use crate::escape::one_line;
use crate::output::Output;
use crate::place::{self, Place, shortened};
use crate::table::Table;

/// How many errors are shown at their place. Each takes a pass over the input, and five lines.
const PLACES_SHOWN: usize = 10;
/// The most characters shown of what a repair replaced. `--json` gives it all.
const WAS_SHOWN: usize = 60;

/// The result for one input.
pub(crate) enum Verdict<'a> {
    /// An outcome, and what people and logs may be shown of it if anything in it is sensitive.
    Value(Outcome<'a>, Option<Box<MaskedCall>>),
    Reply(Box<Reply>),
}

impl Verdict<'_> {
    pub(super) fn is_ok(&self) -> bool {
        match self {
            Self::Value(outcome, _) => outcome.is_ok(),
            Self::Reply(reply) => reply.is_ok(),
        }
    }

    fn write_json(&self, out: &mut String) {
        match self {
            Self::Value(Ok(accepted), _) => accepted.write_json(out),
            Self::Value(Err(refusal), _) => refusal.to_json().write(out),
            Self::Reply(reply) => reply.to_json().write(out),
        }
    }

    /// Appends the `--json` form, with the number of its line.
    pub(super) fn write_json_line(&self, number: u64, out: &mut String) {
        self.write_json(out);
        out.pop();
        _ = writeln!(out, r#","line":{number}}}"#);
    }

    /// Appends one line to `results`, and one for each repair to `remarks`.
    pub(super) fn write_line(&self, number: u64, results: &mut String, remarks: &mut String) {
        match self {
            Self::Value(Ok(accepted), masked) => {
                accepted.write_value(results);
                results.push('\n');
                for [code, path, was] in repairs_of(accepted, masked.as_deref()).iter().map(described) {
                    let at = if path.is_empty() { "" } else { " at " };
                    _ = writeln!(remarks, "line {number}: {code}{at}{} (was {was})", one_line(&path));
                }
            }
            Self::Value(Err(refusal), masked) => {
                let messages: Vec<_> =
                    errors_of(refusal, masked.as_deref()).iter().map(Error::message).collect();
                _ = writeln!(results, "line {number}: refused: {}", one_line(&messages.join("; ")));
            }
            Self::Reply(_) => self.write_json_line(number, results),
        }
    }

    /// Prints the result for a whole input, which is `bytes` and is called `name`.
    pub(super) fn print(&self, name: &str, bytes: &[u8], out: &mut Output) {
        let mut text = String::new();
        match self {
            _ if out.wants_json() => {
                self.write_json(&mut text);
                out.data(&(text + "\n"));
            }
            Self::Value(Ok(accepted), masked) => {
                accepted.write_value(&mut text);
                out.data(&(text + "\n"));
                print_repairs(repairs_of(accepted, masked.as_deref()), out);
            }
            // An excerpt of the input would show whatever stands near the fault.
            Self::Value(Err(_), Some(masked)) => show_errors(&masked.errors, name, None),
            Self::Value(Err(refusal), None) => {
                show_errors(refusal.errors(), name, str::from_utf8(bytes).ok())
            }
            Self::Reply(reply) => print_reply(reply, name, out),
        }
    }
}

fn repairs_of<'r>(accepted: &'r Accepted<'_>, masked: Option<&'r MaskedCall>) -> &'r [Repair] {
    masked.map_or(accepted.repairs(), |masked| &masked.repairs)
}

fn errors_of<'r>(refusal: &'r Refusal, masked: Option<&'r MaskedCall>) -> &'r [Error] {
    masked.map_or(refusal.errors(), |masked| &masked.errors)
}

fn described(repair: &Repair) -> [String; 3] {
    [repair.code.as_str().into(), repair.path.to_string(), shortened(&repair.was.to_string(), WAS_SHOWN)]
}

fn print_repairs(repairs: &[Repair], out: &mut Output) {
    if !repairs.is_empty() {
        let mut table = Table::new(["repair", "at", "was"]);
        for repair in repairs {
            table.row(described(repair));
        }
        out.remark(table);
    }
}

fn show_errors(errors: &[Error], name: &str, text: Option<&str>) {
    for (position, error) in errors.iter().enumerate() {
        let text = text.filter(|_| position < PLACES_SHOWN);
        let place = text.and_then(|text| Some(Place::new(name, text, span_of(error, text)?)));
        let message = if error.path.is_empty() { format!("{name} {error}") } else { error.message() };
        place::show(&one_line(&message), None, place.as_ref());
    }
}

/// Where the error is. Text that needed repair may have no such place.
fn span_of(error: &Error, text: &str) -> Option<Range<usize>> {
    if let Some(offset) = error.offset {
        return Some(offset..text.ceil_char_boundary(offset + 1));
    }
    if matches!(error.code, Code::Limit | Code::Stopped | Code::Truncated) {
        return None;
    }
    let path = if error.code == Code::Required { error.path.split_last()?.1 } else { &error.path };
    let start = if locate(text, &[]).is_some() { 0 } else { text.find(['{', '['])? };
    let span = locate(&text[start..], path)?;
    let is_only_an_ancestor =
        path.split_last().is_some_and(|(_, parent)| locate(&text[start..], parent).as_ref() == Some(&span));
    (!is_only_an_ancestor).then_some(start + span.start..start + span.end)
}

/// Only calls that may be run reach standard output.
fn print_reply(reply: &Reply, name: &str, out: &mut Output) {
    match reply.calls() {
        Err(refusal) => show_errors(refusal.errors(), name, None),
        Ok([]) => out.remark(format_args!("{name} holds no tool call")),
        Ok(calls) => {
            for call in calls {
                print_call(call, out);
            }
        }
    }
    if reply.calls_left_in_text() > 0 {
        out.remark("the model wrote a call in its text, which --text-calls would recover");
    }
}

fn print_call(call: &Call, out: &mut Output) {
    let masked = call.judged().masked().map(Box::new);
    match call.outcome() {
        Ok(accepted) => {
            let arguments = accepted.value().clone();
            out.json(&object! { "id" => call.id(), "name" => call.name(), "arguments" => arguments });
            if call.judged().is_unchecked() {
                out.remark(one_line(&format!(
                    "{}: not checked, as the list gives no schema for it",
                    shortened(call.name(), 200)
                )));
            }
            print_repairs(repairs_of(accepted, masked.as_deref()), out);
        }
        Err(refusal) => {
            out.flush();
            let id = call.id().map(|id| format!(" ({id})")).unwrap_or_default();
            let name = if call.name().is_empty() { "a call" } else { call.name() };
            for error in errors_of(&refusal, masked.as_deref()) {
                place::show(
                    &one_line(&format!("{}: {error}", shortened(&format!("{name}{id}"), 200))),
                    None,
                    None,
                );
            }
        }
    }
}
