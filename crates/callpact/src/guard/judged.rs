//! One call, and what was made of it.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Breach, CallLabels, GuardedTool, ToolContract};
use crate::json::{MAX_DEPTH, Object, Path, Text, Value, utf8};
use crate::mask::MaskedCall;
use crate::wire::Target;
use crate::{Accepted, Level, Outcome, Refusal, object};

/// How many repairs or errors one line of the log names.
const LOGGED: usize = 10;
/// JSON-RPC's code for invalid parameters.
const INVALID_PARAMS: i32 = -32602;

/// One call or structured answer, with all that a front end needs to act on it, answer it and store it.
#[derive(Clone, Debug)]
pub struct Judged<'a> {
    tool: Option<Arc<GuardedTool>>,
    /// `None` for an answer.
    called: Option<Text>,
    namespace: Option<Text>,
    text: Cow<'a, [u8]>,
    pub(super) labels: CallLabels,
    parsed: Outcome<'a>,
    later: Option<Box<AfterParsing>>,
}

/// What a contract or the host made of arguments that were parsed.
#[derive(Clone, Debug)]
struct AfterParsing {
    outcome: Outcome<'static>,
    decisions: Option<Object>,
    breach: Option<Breach>,
}

impl<'a> Judged<'a> {
    pub(super) fn new(
        tool: Option<Arc<GuardedTool>>,
        called: Option<Text>,
        namespace: Option<Text>,
        text: Cow<'a, [u8]>,
        labels: CallLabels,
        parsed: Outcome<'a>,
    ) -> Self {
        let parsed = if called.is_some() { parsed.map_err(Refusal::for_call) } else { parsed };
        Self { tool, called, namespace, text, labels, parsed, later: None }
    }

    pub(super) fn apply(&mut self, contract: &dyn ToolContract) {
        let Ok(parsed) = &self.parsed else { return };
        self.later = Some(Box::new(match contract.apply(parsed.value()) {
            Ok(migrated) => AfterParsing {
                outcome: Ok(Accepted::new(migrated.value, parsed.repairs().to_vec())),
                decisions: Some(migrated.decisions),
                breach: None,
            },
            Err(breach) => AfterParsing {
                outcome: Err(self.addressed(breach.refusal.clone())),
                decisions: None,
                breach: Some(breach),
            },
        }));
    }

    /// Refuses the call, unless it is refused already.
    pub(crate) fn refuse(&mut self, refusal: Refusal) {
        if self.is_ok() {
            let outcome = Err(self.addressed(refusal));
            self.later = Some(Box::new(AfterParsing { outcome, decisions: None, breach: None }));
        }
    }

    fn addressed(&self, refusal: Refusal) -> Refusal {
        if self.called.is_some() { refusal.for_call() } else { refusal }
    }

    /// The tool, unless the model called one that it was not offered.
    pub fn tool(&self) -> Option<&Arc<GuardedTool>> {
        self.tool.as_ref()
    }

    /// The tool's own name, or what the model wrote if no tool has that name.
    pub fn name(&self) -> &str {
        let named = self.tool().filter(|tool| !tool.stands_for_several());
        named.map_or(self.called_name(), |tool| tool.name())
    }

    /// The name that the model wrote, which a result must repeat. It is empty for an answer.
    pub fn called_name(&self) -> &str {
        self.called.as_deref().unwrap_or_default()
    }

    /// The level that it was judged at, unless no tool has its name.
    pub fn level(&self) -> Option<Level> {
        Some(self.tool()?.level_when_called(self.called_name()))
    }

    /// The namespace that the model named.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// The request id, the model and the stop reason.
    pub fn labels(&self) -> &CallLabels {
        &self.labels
    }

    /// The arguments as they were sent, unmasked. Bytes that are not UTF-8 become U+FFFD.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.text)
    }

    /// The same, byte for byte.
    pub fn bytes(&self) -> &[u8] {
        &self.text
    }

    /// The wire form that [`text`](Self::text) is in, if it is in one.
    pub fn form(&self) -> Option<Target> {
        self.tool()?.form()
    }

    /// The arguments in the tool's own form, unrepaired, or `None` if they cannot be decoded into it.
    /// Sensitive paths are the tool's own, so only this text can be masked.
    pub fn decoded_text(&self) -> Option<Cow<'_, str>> {
        match self.tool().and_then(|tool| tool.wire()) {
            Some(wire) => Some(wire.decode(self.sent_value()?).ok()?.to_string().into()),
            None => Some(self.text()),
        }
    }

    fn sent_value(&self) -> Option<Value> {
        Value::read(utf8(&self.text).ok()?, MAX_DEPTH).ok()
    }

    /// The arguments to run the tool with and their repairs, or why it must not be run. Under a contract
    /// they are in its newest version, and the repairs' paths are those of the version that was written.
    pub fn outcome(&self) -> Result<&Accepted<'a>, Refusal> {
        self.last().as_ref().map_err(Refusal::clone)
    }

    /// The outcome, to keep.
    pub fn into_outcome(self) -> Outcome<'a> {
        self.later.map_or(self.parsed, |later| later.outcome)
    }

    fn last(&self) -> &Outcome<'a> {
        self.later.as_ref().map_or(&self.parsed, |later| &later.outcome)
    }

    /// The outcome of parsing alone, before the contract and the host's checks.
    pub fn parsed(&self) -> &Outcome<'a> {
        &self.parsed
    }

    /// What may be shown of the text, the parsed value, the repairs and the errors, if the tool has
    /// anything sensitive.
    pub fn masked(&self) -> Option<MaskedCall> {
        let mask = Some(self.tool()?.mask()).filter(|mask| mask.applies())?;
        let mut call = MaskedCall { text: self.decoded_text().map(Cow::into_owned), ..MaskedCall::default() };
        if let Ok(parsed) = &self.parsed {
            (call.value, call.repairs) = (Some(parsed.value().clone()), parsed.repairs().to_vec());
        }
        call.errors = self.last().as_ref().err().map_or_else(Vec::new, |refusal| refusal.errors().to_vec());
        mask.apply(&mut call);
        Some(call)
    }

    /// The decisions of the tool's contract, if the call is accepted.
    pub fn decisions(&self) -> Option<&Object> {
        self.later.as_ref()?.decisions.as_ref()
    }

    /// Why the tool's contract refused arguments that were parsed, if it did.
    pub fn breach(&self) -> Option<&Breach> {
        self.later.as_ref()?.breach.as_ref()
    }

    /// Whether the call may be run.
    pub fn is_ok(&self) -> bool {
        self.last().is_ok()
    }

    /// Whether its tool has no schema to check it against, as a provider's built-in tools have none.
    pub fn is_unchecked(&self) -> bool {
        self.tool().is_some_and(|tool| tool.offer().unchecked.is_some())
    }

    /// Whether the call may be run, and needed no repair.
    pub fn is_clean(&self) -> bool {
        self.last().as_ref().is_ok_and(|accepted| !accepted.has_repairs())
    }

    /// Whether the call may be run with the very arguments that were sent, so that their bytes can pass.
    pub fn is_unchanged(&self) -> bool {
        let is_text = self.tool().is_some_and(|tool| tool.is_free_form());
        let is_as_sent = |accepted: &Accepted| {
            is_text || accepted.source().is_some() || self.sent_value().as_ref() == Some(accepted.value())
        };
        self.is_clean() && self.last().as_ref().is_ok_and(is_as_sent)
    }

    /// For a call that was accepted after repairs, its arguments as the model should have written them: in
    /// the wire form and the version that it was shown. A history holds these.
    pub fn repaired_as_shown(&self) -> Option<Value> {
        let parsed = self.parsed.as_ref().ok().filter(|_| self.is_ok() && !self.is_clean())?.value();
        match self.tool()?.wire() {
            Some(wire) => wire.encode(parsed).ok(),
            None => Some(parsed.clone()),
        }
    }

    /// One line that tells the model which keys were dropped, to send with the tool's result.
    pub fn notice(&self) -> Option<String> {
        self.last().as_ref().ok()?.notice()
    }

    /// For a refused call, the text that tells the model how to correct it.
    pub fn feedback(&self) -> Option<String> {
        self.last().as_ref().err().map(Refusal::feedback)
    }

    /// A line for the log, if the call was repaired or refused. It has the tool's name, codes and declared
    /// paths, and nothing that the model wrote.
    pub fn log_line(&self) -> Option<String> {
        self.line("")
    }

    /// The same for a front end that only observes, and hands on every call as it came.
    pub fn observed_log_line(&self) -> Option<String> {
        self.line("would be ")
    }

    /// The line for a call that was accepted with no schema to check it against.
    pub(crate) fn unchecked_log_line(&self) -> String {
        printable(&format!("{}: call passed on unchecked", self.tool().map_or("", |tool| tool.name())))
    }

    fn line(&self, mood: &str) -> Option<String> {
        let (verb, findings): (_, Vec<(&str, &Path)>) = match self.last() {
            Ok(accepted) if accepted.repairs().is_empty() => return None,
            Ok(accepted) => {
                ("repaired", accepted.repairs().iter().map(|it| (it.code.as_str(), &it.path)).collect())
            }
            Err(refusal) => {
                ("refused", refusal.errors().iter().map(|it| (it.code.as_str(), &it.path)).collect())
            }
        };
        let mut places = Vec::new();
        for &(code, path) in findings.iter().take(LOGGED) {
            let place = match self.tool() {
                Some(tool) if !path.is_empty() => format!("{code} at {}", tool.schema().loggable_path(path)),
                _ => code.into(),
            };
            if !places.contains(&place) {
                places.push(place);
            }
        }
        if findings.len() > LOGGED {
            places.push(format!("{} more", findings.len() - LOGGED));
        }
        let name = self.tool().map_or("(unknown tool)", |tool| tool.name());
        let subject = if self.called.is_some() { "call" } else { "answer" };
        Some(printable(&format!("{name}: {subject} {mood}{verb}: {}", places.join(", "))))
    }

    /// How an MCP server answers a call that it refuses with `feedback`: with a result that has `isError`,
    /// or with a JSON-RPC error if the client asked for a task, since it then cannot read a result.
    pub fn mcp_refusal(feedback: &str, asked_for_task: bool) -> Result<Value, Value> {
        if asked_for_task {
            return Err(object! { "code" => INVALID_PARAMS, "message" => feedback });
        }
        Ok(object! { "content" => vec![object! { "type" => "text", "text" => feedback }], "isError" => true })
    }

    /// The same call without the borrow of its text.
    pub fn into_owned(self) -> Judged<'static> {
        let Self { tool, called, namespace, text, labels, parsed, later } = self;
        let (text, parsed) = (text.into_owned().into(), parsed.map(Accepted::into_owned));
        Judged { tool, called, namespace, text, labels, parsed, later }
    }

    /// The form that `--json` prints: what `parse` gives, and a contract's `decisions`.
    pub fn to_json(&self) -> Value {
        self.to_json_with(|accepted| accepted.value().clone())
    }

    /// The same, with what `value` gives in place of an accepted value.
    #[doc(hidden)]
    pub fn to_json_with(&self, value: impl FnOnce(&Accepted) -> Value) -> Value {
        let mut json = self.last().as_ref().map_or_else(Refusal::to_json, |it| it.to_json_with(value(it)));
        if let (Some(members), Some(decisions)) = (json.as_object_mut(), self.decisions()) {
            members.insert("decisions", decisions.clone().into());
        }
        json
    }
}

/// `line` with no control character. A tool's name and keys may be a stranger's.
pub(super) fn printable(line: &str) -> String {
    line.replace(char::is_control, "\u{fffd}")
}

crate::serialize_as_json!(Judged<'_>);
