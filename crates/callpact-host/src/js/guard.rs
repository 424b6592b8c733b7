//! The guard for JavaScript, behind a toolset or a framework's integration: see `guard.ts`.

use std::sync::OnceLock;

use callpact::guard::{
    Guard, GuardedTool, HostCheck, Judged, Offer, Policy, Purpose, Sent, Terms, target_for,
};
use callpact::mask::{MASK, MaskedCall};
use callpact::reply::{Call, ProvisionalReply, Reply, Toolset};
use callpact::{Error, ParseOptions, Refusal, Repair, Schema, Value, object};
use callpact_contract::contract::Contract;

use super::parse::{read_value, value_as_text};
use super::{Bridge, Request, stripping, tape};
use crate::guard::{self, Arguments, offered_wire};
use crate::{Options, Result, contract, faults, rounding};

/// One tool or answer, which serves every guard that has it.
#[derive(Clone)]
pub struct JsOffer {
    pub(super) offer: Offer,
    /// Whether the program gave it a schema or a contract.
    pub(super) has_terms: bool,
    /// Its schema with open objects, if a library that strips keys reads each call next.
    opened: Option<Schema>,
}

impl JsOffer {
    /// The offer for a `listed` tool in MCP's shape, whose arguments meet `terms` or else its listed schema.
    ///
    /// `setup` has its `name`, whether it `isAnswer`, whether the listed schema `isExported` from the one that
    /// reads a call next, and the program's `settings` for it.
    pub fn new(listed: &[u8], terms: Option<Terms>, setup: &Options) -> Result<Self> {
        let (name, listed) = (setup.required("name")?, read_value(listed).unwrap_or_default());
        let purpose = if setup.is_set("is_answer")? { Purpose::Answer } else { Purpose::Tool };
        let has_terms = terms.is_some();
        let arguments = terms.map_or(Arguments::Listed, Arguments::Own);
        let offer = setup.inner("settings").read_all(|it| it.offer(&name, purpose, &listed, arguments))?;
        let opened = if setup.is_set("is_exported")? { stripping::opened(&offer.schema) } else { None };
        Ok(Self { offer, has_terms, opened })
    }

    /// The offers themselves, for the core.
    pub fn offers(of: &[&Self]) -> Vec<Offer> {
        of.iter().map(|it| it.offer.clone()).collect()
    }
}

/// How the arguments of one call reach the guard.
#[derive(Clone, Copy)]
enum ArgumentsForm {
    /// As the model wrote them.
    Text,
    /// As the JSON of a value.
    Value,
    /// As the JSON of MCP's `arguments`, which may be a string that holds them.
    Member,
    /// As text for a tool that the provider defines, of which only the way its reply ended can be judged.
    BuiltIn,
}

/// A guard, with what JavaScript needs beside it.
pub struct JsGuard {
    tools: Toolset,
    stripping: Vec<JsOffer>,
    warnings: Vec<String>,
    has_secrets: OnceLock<bool>,
}

impl From<Guard> for JsGuard {
    fn from(guard: Guard) -> Self {
        Self {
            tools: guard.into(),
            stripping: Vec::new(),
            warnings: Vec::new(),
            has_secrets: OnceLock::new(),
        }
    }
}

impl JsGuard {
    /// The guard of a program's own tools. An option that names no tool or no path is an error.
    pub fn of_offers(offers: &[&JsOffer], options: &Options) -> Result<Self> {
        let policy = options.read_all(|it| it.policy(Policy::default()))?;
        Ok(guard::of_all_tools(JsOffer::offers(offers), policy)?.into())
    }

    /// The same for a list in any provider's shape.
    pub fn of_list(list: &Value, options: &Options) -> Result<Self> {
        let policy = options.read_all(|it| it.policy(Policy::default()))?;
        Ok(guard::of_list(list, policy)?.into())
    }

    /// The guard of the tools that a framework has just now.
    ///
    /// `request` has the `names` of all those tools, of which `offers` may be some, and perhaps a `provider` and
    /// a `model`, which choose the target. Other tools may come later, so an option that names none of these
    /// is only a warning.
    pub fn in_framework(offers: &[&JsOffer], options: &Options, request: &Options) -> Result<Self> {
        let model = request.text("model")?.unwrap_or_default();
        let target = request.text("provider")?.map(|provider| target_for(&provider, &model));
        let policy = options.read_all(|it| it.framework_policy(target))?;
        let guard = guard::of_some_tools(JsOffer::offers(offers), &policy)?;

        let names = request.texts("names")?;
        let names: Vec<_> =
            names.iter().map(String::as_str).chain(offers.iter().flat_map(|it| it.offer.names())).collect();
        let unused_name = policy.check_names(&names).err().filter(|_| !names.is_empty());
        let warnings = guard.warnings().chain(unused_name.map(|error| error.to_string())).collect();
        let stripping = offers.iter().filter(|it| it.opened.is_some()).map(|&it| it.clone()).collect();
        Ok(Self { stripping, warnings, ..guard.into() })
    }

    /// The guard itself, which also reads replies.
    pub fn tools(&self) -> &Toolset {
        &self.tools
    }

    /// What a framework must send for each tool and for the answer, and the lines for the log.
    pub fn forms(&self) -> Value {
        object! {
            "tools" => self.tools.tools().map(|tool| form_json(tool)).collect::<Value>(),
            "answer" => self.tools.offered_answer().map(|answer| form_json(answer)),
            "warnings" => self.warnings.iter().map(|line| Value::from(line.as_str())).collect::<Value>(),
        }
    }

    /// Whether a library that strips keys reads the calls of any of its tools next.
    pub(super) fn may_strip(&self) -> bool {
        !self.stripping.is_empty()
    }

    /// Judges one call of the tool `name`, or an answer. There is no verdict on a call of a provider's own tool
    /// from a reply that ended well.
    ///
    /// `about` has the `form` of the `arguments`, and perhaps a `namespace`, a `model`, a `server` and `faults`
    /// that refuse the call whatever it holds. `host` runs the program's own checks.
    pub fn judge<'a>(
        &self,
        name: Option<&str>,
        arguments: &'a [u8],
        about: &Options,
        options: &ParseOptions,
        host: &dyn Bridge,
    ) -> Result<Option<Judged<'a>>> {
        let forms = [
            ("text", ArgumentsForm::Text),
            ("value", ArgumentsForm::Value),
            ("member", ArgumentsForm::Member),
            ("built-in", ArgumentsForm::BuiltIn),
        ];
        let sent = match (name, about.choice("form", &forms)?) {
            (None, _) => Sent::answer(arguments),
            (Some(name), ArgumentsForm::Text) => Sent::text(name, arguments),
            (Some(name), ArgumentsForm::Member) => Sent::member(name, Some(arguments)),
            (Some(name), ArgumentsForm::Value) => match read_value(arguments) {
                Ok(value) => Sent::value(name, value),
                Err(fault) => Sent::text(name, arguments).refused(fault),
            },
            (Some(name), ArgumentsForm::BuiltIn) => {
                let normal_stops = self.tools.policy().normal_stops.clone();
                match (ParseOptions { normal_stops, ..options.clone() }).check_own_stop() {
                    Ok(()) => return Ok(None),
                    Err(fault) => Sent::text(name, arguments).refused(fault),
                }
            }
        };
        let mut sent = sent
            .in_namespace(about.text("namespace")?.as_deref())
            .by_model(about.text("model")?.as_deref())
            .on_server(about.text("server")?.as_deref());
        if let Some(fault) = faults::refusal(about.list("faults")?) {
            sent = sent.refused(fault);
        }
        Ok(Some(self.judge_sent(sent, options, host)))
    }

    /// Judges what has been sent, with the program's own checks.
    pub fn judge_sent<'a>(&self, sent: Sent<'a>, options: &ParseOptions, host: &dyn Bridge) -> Judged<'a> {
        let call = self.tools.examine(sent, Some(options));
        let verdict = self.host_check(0, &call, host);
        self.tools.conclude(call, verdict)
    }

    /// Runs the program's own checks on each call of a reply.
    pub fn conclude(&self, reply: ProvisionalReply, host: &dyn Bridge) -> Reply {
        reply.conclude(|position, call| self.host_check(position, call.judged(), host))
    }

    /// Runs the program's own checks on one call.
    pub fn host_check(&self, position: usize, call: &Judged<'_>, host: &dyn Bridge) -> HostCheck {
        match self.check_request(position, call) {
            Ok(request) => verdict_of(host.call(Request::Json(tape::report(request))).as_ref()),
            Err(verdict) => verdict,
        }
    }

    /// What JavaScript needs to check a call: its position, its tool's name and its outcome. JavaScript keeps the
    /// value that it makes of that. The error is the verdict on a call that JavaScript need not see.
    pub(super) fn check_request(&self, position: usize, call: &Judged<'_>) -> Result<Value, HostCheck> {
        let (Some(tool), Ok(accepted)) = (call.tool(), call.outcome()) else { return Err(HostCheck::Passed) };
        self.check_value(tool, accepted).map_err(HostCheck::Refused)?;
        let name = (tool.offer().purpose == Purpose::Tool).then(|| tool.name());
        let outcome = call.to_json_with(value_as_text);
        Ok(vec![position.into(), name.into(), outcome].into())
    }

    /// Refuses a value that would change on its way to the tool: by rounding, or by a library that strips a key.
    fn check_value(&self, tool: &GuardedTool, accepted: &callpact::Accepted<'_>) -> Result<(), Refusal> {
        let offer = tool.offer();
        match Contract::of(offer) {
            Some(terms) => contract::check_as_doubles(terms, terms.newest(), accepted.value())?,
            None if accepted.source().is_some_and(|json| !rounding::may_hold_rounded(json)) => {}
            None => rounding::check_as_doubles(tool.schema(), accepted.value())?,
        }
        let is_same = |it: &&JsOffer| it.offer.name == offer.name && it.offer.purpose == offer.purpose;
        match self.stripping.iter().find(is_same).and_then(|it| it.opened.as_ref()) {
            Some(opened) if offer.unchecked.is_none() => {
                stripping::check(&offer.schema, opened, accepted.value())
            }
            _ => Ok(()),
        }
    }

    /// What JavaScript is told of a judged call, beside the value that it has made itself.
    pub fn report(&self, call: &Judged<'_>) -> Value {
        object! {
            "name" => call.name(),
            "refusal" => call.outcome().err().map(|refusal| refusal.to_json()),
            "log" => if call.is_ok() { None } else { call.log_line() },
            "eventText" => (!call.is_clean()).then(|| call.text().into_owned()),
            "masked" => self.masked(call).map(masked_json),
        }
    }

    fn masked(&self, call: &Judged<'_>) -> Option<MaskedCall> {
        if call.tool().is_some() {
            return call.masked();
        }
        // No schema says which arguments of an unknown tool are sensitive, so all of them may be.
        let errors = call.outcome().err()?.into_errors();
        self.has_secrets().then(|| MaskedCall { errors, ..MaskedCall::default() })
    }

    /// Whether any argument of a tool, or any part of the answer, is sensitive.
    pub fn has_secrets(&self) -> bool {
        *self.has_secrets.get_or_init(|| {
            let mut everything = self.tools.tools().chain(self.tools.offered_answer());
            !self.tools.policy().sensitive.is_empty() || everything.any(|tool| tool.mask().applies())
        })
    }

    /// What JavaScript is told of a reply.
    pub fn reply_report(&self, reply: &Reply) -> Value {
        let call = |call: &Call| {
            object! {
                "id" => call.id(),
                "sentId" => call.sent_id(),
                "namespace" => call.namespace(),
                "unchecked" => call.judged().is_unchecked(),
                "raw" => call.raw(),
                "result" => call.error_result(),
                "report" => self.report(call.judged()),
            }
        };
        object! {
            "ok" => reply.is_ok(),
            "api" => reply.api().map(|api| api.as_str()),
            "stop" => reply.stop(),
            "text" => reply.text(),
            "usage" => reply.usage().to_json(),
            "refusal" => reply.refusal().map(Refusal::to_json),
            "callsLeftInText" => reply.calls_left_in_text(),
            "calls" => reply.calls().unwrap_or_default().iter().map(call).collect::<Value>(),
            "hasSecrets" => self.has_secrets(),
        }
    }
}

/// JavaScript answers a check with `null`, with a list of faults, or with the name of an exception.
pub(super) fn verdict_of(answer: Option<&Value>) -> HostCheck {
    match answer {
        Some(Value::Null) => HostCheck::Passed,
        Some(Value::Array(found)) => match faults::refusal(found) {
            Some(refusal) => HostCheck::Refused(refusal),
            None => HostCheck::Threw("an exception".into()),
        },
        Some(Value::String(kind)) => HostCheck::Threw(kind.to_string()),
        _ => HostCheck::Threw("an exception".into()),
    }
}

/// For the calls of one reply of a framework, each as `[id, name, arguments]`: the `id` that its result must name,
/// and the `faults` that refuse it. `seed` differs between replies, and so do the ids that are made from it.
pub fn call_ids(calls: &Value, seed: &str) -> Value {
    fn parts(call: &Value) -> [&str; 3] {
        [0, 1, 2].map(|at| call[at].as_str().unwrap_or_default())
    }
    let json = |(id, refusal): (String, Option<Refusal>)| {
        object! { "id" => id, "faults" => refusal.map(|it| it.errors().iter().map(Error::to_json).collect::<Value>()) }
    };
    let calls = calls.as_array().unwrap_or_default().iter().map(parts);
    callpact::reply::distinct_ids(calls, seed).into_iter().map(json).collect()
}

/// Its `schema` is `null` where the framework's own is to be sent, and `strict` where the target cannot be strict.
fn form_json(tool: &GuardedTool) -> Value {
    let wire = if tool.offer().unchecked.is_some() { None } else { offered_wire(tool) };
    let wire = wire.as_ref();
    object! {
        "name" => tool.name(),
        "wireName" => tool.wire_name(),
        "target" => wire.map(|wire| wire.target().as_str()),
        "schema" => wire.map(|wire| wire.schema().clone()),
        "strict" => wire.filter(|wire| wire.strict() || wire.target().fallback().is_some()).map(|wire| wire.strict()),
    }
}

fn masked_json(call: MaskedCall) -> Value {
    object! {
        "text" => call.text.as_deref().unwrap_or(MASK),
        "value" => call.value,
        "repairs" => call.repairs.iter().map(Repair::to_json).collect::<Value>(),
        "errors" => call.errors.iter().map(Error::to_json).collect::<Value>(),
    }
}
