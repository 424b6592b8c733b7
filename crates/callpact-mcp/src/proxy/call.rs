//! Judging one `tools/call`.

use std::sync::Arc;

use callpact::wire::Wire;
use callpact::{Accepted, Outcome, Path, Schema, Value};

use super::catalog::{Rules, Treatment};
use super::{Action, Awaited, Fate, Proxy};
use crate::listing::NoList;
use crate::message::{self, INVALID_PARAMS, Message};
use crate::spans::Span;

/// How many repairs or errors one line of the log names.
const LOGGED: usize = 10;

/// A call and what was made of it, for a [`Journal`](crate::Journal).
#[derive(Debug)]
pub struct JudgedCall {
    pub(crate) rules: Arc<Rules>,
    /// The arguments in the tool's own form; `None` if they could not be decoded into it.
    pub(crate) text: Option<String>,
    pub(crate) outcome: Outcome<'static>,
}

fn refuse(call: &Message, feedback: &str) -> (Fate, Awaited) {
    (Fate::Stop(message::refusal(call, feedback)), Awaited::Nothing)
}

impl Proxy {
    pub(super) fn call(&mut self, call: &Message, listed: &Result<(), NoList>) -> (Fate, Awaited) {
        const UNTOUCHED: (Fate, Awaited) = (Fate::Forward, Awaited::Nothing);
        let Some(params) = call.members.get("params") else { return UNTOUCHED };
        let parts = params.members().and_then(|it| {
            let name = it.only("name").ok()??;
            Some((name, name.text()?, it.only("arguments").ok()?))
        });
        let Some((name_span, name, arguments)) = parts else {
            self.log("the client sent a call that does not give one name and one value for its arguments");
            let complaint = "a call must have one name, and at most one value for its arguments";
            return (
                Fate::Stop(call.id.as_ref().map(|id| message::error(id, INVALID_PARAMS, complaint))),
                Awaited::Nothing,
            );
        };
        let (own_name, pinned) = (self.catalog.own_name(&name).to_owned(), self.catalog.is_pinned());
        if let Err(why) = listed
            && (pinned || !matches!(why, NoList::Unsupported))
        {
            return refuse(call, &format!("The call was not run, because it could not be checked: {why}."));
        }
        let (rules, wire) = match self.catalog.find(&own_name, &mut self.actions) {
            Some((Treatment::Judge(rules), served)) => (rules, served.map(|tool| tool.wire().clone())),
            Some((Treatment::PassThrough, _)) => return UNTOUCHED,
            // It is for the server to say that it has no such tool.
            None if !pinned => return UNTOUCHED,
            None => return refuse(call, "The call was not run: the server lists no such tool."),
            Some((Treatment::Block, _)) => {
                self.report(&own_name, "refused", "it is not as the snapshot has it");
                return refuse(
                    call,
                    "The call was not run: this tool's definition has changed since it was approved. Tell the user.",
                );
            }
        };

        let quoted = arguments.and_then(Span::text);
        let sent = arguments.map(Span::bytes).filter(|&bytes| bytes != b"null").unwrap_or(b"{}");
        let text = quoted.as_ref().map_or(sent, String::as_bytes);
        let outcome = match &wire {
            Some(wire) => wire.parse(text, &rules.options),
            None => rules.schema.parse_with(text, &rules.options),
        };
        self.report_outcome(&rules, &outcome, quoted.is_some());
        if self.options.record {
            let (text, outcome) = (own_form(text, wire.as_ref()), outcome.clone().map(Accepted::into_owned));
            self.actions.push(Action::Record(Box::new(JudgedCall { rules, text, outcome })));
        }
        let accepted = match outcome {
            Ok(accepted) => accepted,
            Err(refusal) => return refuse(call, &refusal.feedback()),
        };

        let mut edits = Vec::new();
        let decoded =
            || wire.is_some() && accepted.source().is_none() && read(text).as_ref() != Some(accepted.value());
        if quoted.is_some() || !accepted.repairs().is_empty() || decoded() {
            let value = accepted.value();
            edits.push(match arguments {
                Some(span) => (span.range(), value.to_string().into_bytes()),
                None => params.appending(&format!(r#""arguments":{value}"#)),
            });
        }
        if own_name != name {
            edits.push((name_span.range(), Value::from(own_name).to_string().into_bytes()));
        }
        let fate = if edits.is_empty() { Fate::Forward } else { Fate::Replace(call.span.edited(edits)) };
        (fate, accepted.notice().map_or(Awaited::Nothing, Awaited::AddNotice))
    }

    fn report(&mut self, tool: &str, what: &str, detail: &str) {
        let mood = if self.options.observe { "would be " } else { "" };
        self.log(format!("{tool}: call {mood}{what}: {detail}"));
    }

    fn report_outcome(&mut self, rules: &Rules, outcome: &Outcome, quoted: bool) {
        match outcome {
            Ok(accepted) if !quoted && accepted.repairs().is_empty() => {}
            Ok(accepted) => {
                let mut repairs =
                    places(&rules.schema, accepted.repairs().iter().map(|it| (it.code.as_str(), &it.path)));
                repairs.splice(..0, quoted.then(|| "arguments sent as a string".into()));
                self.report(&rules.name, "repaired", &repairs.join(", "));
            }
            Err(refusal) => {
                let errors =
                    places(&rules.schema, refusal.errors().iter().map(|it| (it.code.as_str(), &it.path)));
                self.report(&rules.name, "refused", &errors.join(", "));
            }
        }
    }
}

fn places<'a>(schema: &Schema, all: impl ExactSizeIterator<Item = (&'a str, &'a Path)>) -> Vec<String> {
    let more = all.len().checked_sub(LOGGED).filter(|&more| more > 0).map(|more| format!("{more} more"));
    let place = |(code, path): (&str, &Path)| {
        if path.is_empty() { code.into() } else { format!("{code} at {}", schema.loggable_path(path)) }
    };
    all.take(LOGGED).map(place).chain(more).collect()
}

fn read(text: &[u8]) -> Option<Value> {
    Span::of(text)?.value()
}

/// Sensitive paths are the tool's own, so only that form can be masked.
fn own_form(text: &[u8], wire: Option<&Wire>) -> Option<String> {
    match wire {
        Some(wire) => Some(wire.decode(read(text)?).ok()?.to_string()),
        None => Some(String::from_utf8_lossy(text).into_owned()),
    }
}
