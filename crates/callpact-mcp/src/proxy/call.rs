//! Judging one `tools/call`.

use std::borrow::Cow;
use std::time::Instant;

use callpact::guard::{Judged, Sent};
use callpact::json::Span;
use callpact::{Code, Error, Path, Refusal, Value};
use callpact_contract::contract::Contract;

use super::catalog::{Catalog, Freshness};
use super::{Action, Awaited, Fate, Proxy};
use crate::listing::NoList;
use crate::message::{self, HEADER_MISMATCH, INVALID_PARAMS, Message};
use crate::mirror::{Mirroring, Mismatch};

/// The tool's name, if every reader of the call's `params` would find the same name and arguments.
fn tool_name<'a>(params: &Span<'a>) -> Option<Cow<'a, str>> {
    params["name"].as_str().filter(|_| !params["name"].is_repeated() && !params["arguments"].is_repeated())
}

fn sent<'a>(name: &str, params: &Span<'a>) -> Sent<'a> {
    let arguments = &params["arguments"];
    Sent::member(name, arguments.is_set().then(|| arguments.bytes()))
}

fn refuse(call: &Message, feedback: &str) -> (Fate, Awaited) {
    (Fate::Stop(message::refusal(call, feedback)), Awaited::Nothing)
}

fn unclear_version() -> Refusal {
    let expected = "a call of one version of this tool, which has just changed";
    Error::new(Code::Union, Path::root(), expected, "a call that fits both the old version and the new")
        .into()
}

impl Proxy {
    /// Whether `message` is a call that cannot be judged until the server has listed its tools anew.
    pub(super) fn needs_list(&mut self, message: &Message, now: Instant) -> bool {
        let params = message.params();
        let Some(name) = tool_name(params).filter(|_| message.is("tools/call")) else { return false };
        let mut catalog = self.caller.catalog();
        match catalog.freshness(&name, now) {
            Freshness::Current => false,
            Freshness::Unknown => true,
            Freshness::JustExpired => {
                let guard = catalog.guard_for(&name, &mut self.actions);
                !guard.examine(sent(&name, params), None).is_clean()
                    || self.check_headers(&catalog, &name, params, None).is_err()
            }
        }
    }

    pub(super) fn call(
        &mut self,
        call: &Message,
        listed: &Result<(), NoList>,
        now: Instant,
    ) -> (Fate, Awaited) {
        const UNTOUCHED: (Fate, Awaited) = (Fate::Forward, Awaited::Nothing);
        let params = call.params();
        if params.is_absent() {
            return UNTOUCHED;
        }
        let Some(name) = tool_name(params) else {
            self.log("the client sent a call that does not give one name and one value for its arguments");
            let complaint = "a call must have one name, and at most one value for its arguments";
            let error = call.id.as_ref().map(|id| message::error(id, INVALID_PARAMS, complaint));
            return (Fate::Stop(error), Awaited::Nothing);
        };
        let (mut catalog, common) = (self.caller.catalog(), &self.caller.common);
        let pinned = catalog.is_pinned();
        if let Err(why) = listed
            && (pinned || !matches!(why, NoList::Unsupported))
        {
            return refuse(call, &format!("The call was not run, because it could not be checked: {why}."));
        }
        match catalog.is_blocked(&name) {
            Some(false) => {}
            Some(true) => {
                let mood = if common.options.observe { "would be " } else { "" };
                self.actions.push(Action::Log(format!(
                    "{name}: call {mood}refused: it is not as the snapshot has it"
                )));
                let why = "this tool's definition has changed since it was approved. Tell the user";
                return refuse(call, &format!("The call was not run: {why}."));
            }
            None if pinned => return refuse(call, "The call was not run: the server lists no such tool."),
            // It is for the server to say that it has no such tool.
            None => return UNTOUCHED,
        }

        let sent = sent(&name, params).on_server(common.server_name.get().map(String::as_str));
        let judged = match catalog.guard_for_call(&name, &sent, now, &mut self.actions) {
            Some(guard) => guard.judge(sent),
            None => {
                self.actions.push(Action::Log(format!(
                    "{name}: a call fits two versions that mean different things; restart the proxy once no client has the old list"
                )));
                let guard = catalog.guard_for(&name, &mut self.actions);
                guard.judge(sent.refused(unclear_version()))
            }
        };
        if let Err(mismatch) = self.check_headers(&catalog, &name, params, Some(&judged)) {
            self.actions.push(Action::Log(format!("{name}: call refused: {mismatch}")));
            let error = call.id.as_ref().map(|id| message::error(id, HEADER_MISMATCH, &mismatch.to_string()));
            return (Fate::Stop(error), Awaited::Nothing);
        }
        let line = if common.options.observe { judged.observed_log_line() } else { judged.log_line() };
        self.actions.extend(line.map(Action::Log));
        let decision = match judged.feedback() {
            Some(feedback) => refuse(call, &feedback),
            None => (
                Self::handed_on(&catalog, call, &judged),
                judged.notice().map_or(Awaited::Nothing, Awaited::AddNotice),
            ),
        };
        if common.options.record {
            self.actions.push(Action::Record(Box::new(judged.into_owned())));
        }
        decision
    }

    /// Checks the headers in which the client has repeated arguments, before a repair hides what it sent.
    fn check_headers(
        &self,
        catalog: &Catalog,
        name: &str,
        params: &Span,
        judged: Option<&Judged>,
    ) -> Result<(), Mismatch> {
        let Mirroring::Client(headers) = &self.mirroring else { return Ok(()) };
        let name = catalog.own_name(name);
        let declared = catalog.param_headers(name).unwrap_or_default();
        if declared.is_empty() || self.observes() {
            return Ok(());
        }
        let accepted = judged.and_then(|judged| judged.outcome().ok());
        let repaired = accepted.map(|accepted| accepted.value().to_string()).unwrap_or_default();
        declared.check(
            headers,
            params["arguments"].bytes(),
            repaired.as_bytes(),
            catalog.serves_own_schema(name),
        )
    }

    /// What the server gets of an accepted call: the same bytes, but for its name and its arguments.
    fn handed_on(catalog: &Catalog, call: &Message, judged: &Judged) -> Fate {
        let (params, mut edits) = (call.params(), Vec::new());
        if let (false, Ok(accepted)) = (judged.is_unchanged(), judged.outcome()) {
            let mut arguments = accepted.value().clone();
            // A contract adds its version key, which a server that does not know it may refuse.
            let version_key = judged.tool().and_then(|tool| Contract::of(tool.offer())?.version_key());
            if let (Some(key), Some(members)) = (version_key, arguments.as_object_mut())
                && !catalog.declares(judged.name(), key)
            {
                members.remove(key);
            }
            edits.push(params.setting("arguments", &arguments.to_string()));
        }
        if judged.name() != judged.called_name() {
            edits.push(params["name"].replacing(Value::from(judged.name()).to_string()));
        }
        if edits.is_empty() { Fate::Forward } else { Fate::Replace(call.span.edited(edits)) }
    }
}
