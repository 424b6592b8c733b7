//! What imported calls are judged by: a contract, or a list of tools.

use callpact::guard::{self, Guard, Offer, Sent};
use callpact::json::Span;
use callpact::reply::{Reply, Toolset};
use callpact::{Code, ParseOptions, Refusal};
use callpact_contract::contract::Contract;

use super::Imported;
use crate::call::{fitted, must_be};
use crate::tool_parser::{ToolsByServer, ToolsByTarget};
use crate::{Call, ErrorKind, GuardRecorder, Ledger, RecordOptions, Recorder, Result};

const OTHER_TOOL: &str = "a call of a tool that is not the contract's; name that one with --tool";
const NO_CALL: &str = "a reply with no call";

pub(super) struct ImportSubject {
    /// What reads replies. Under a contract it only finds the calls, which the recorder then judges.
    tools: ToolsByServer,
    /// The tool that the user has named.
    named_tool: Option<String>,
    recorders: Recorders,
}

enum Recorders {
    /// A tool's arguments are repaired less than an answer is, so each has its own.
    Contract {
        of_answers: Recorder,
        of_calls: Recorder,
    },
    Tools(GuardRecorder),
}

impl ImportSubject {
    pub(super) fn of_contract(
        ledger: &Ledger,
        contract: &Contract,
        options: &RecordOptions,
        tool: Option<&str>,
    ) -> Result<Self> {
        let name = tool.unwrap_or(contract.name());
        let parse = ParseOptions { tool: Some(name.into()), ..options.parse.clone() };
        let recorders = Recorders::Contract {
            of_answers: ledger.recorder(contract, options)?,
            of_calls: ledger.recorder(contract, &RecordOptions { parse, ..options.clone() })?,
        };
        // Without its contract the tool runs no steps and no functions, which the recorder will.
        let offer = Offer { contract: None, ..Offer::new(name, contract.clone()) };
        Ok(Self {
            tools: ToolsByServer::new(ToolsByTarget::of_one(offer)),
            named_tool: tool.map(String::from),
            recorders,
        })
    }

    pub(super) fn of_tools(ledger: &Ledger, guard: Guard, tool: Option<&str>) -> Result<Self> {
        let invalid = |message: String| ErrorKind::Invalid.error(message);
        if let Some(name) = tool.filter(|name| guard.tool(name).is_none()) {
            return Err(invalid(format!("no tool is named {name:?}")));
        }
        let recorder = ledger.guard_recorder(|_| {});
        for tool in guard.tools().chain(guard.built_in_tools()) {
            guard::Recorder::admit(&recorder, tool).map_err(invalid)?;
        }
        let only = guard.tools().next().filter(|_| guard.tools().len() == 1).map(|only| only.name());
        let named_tool = tool.or(only).map(String::from);
        Ok(Self {
            tools: ToolsByServer::new(ToolsByTarget::new(guard)),
            named_tool,
            recorders: Recorders::Tools(recorder),
        })
    }

    pub(super) fn with_proxy(self, guard: Guard) -> Self {
        Self { tools: self.tools.with_proxy(guard), ..self }
    }

    pub(super) fn tools_for(&self, call: &Call) -> &Toolset {
        self.tools.of(call.server.as_deref()).get(call.target)
    }

    pub(super) fn has_secrets(&self) -> bool {
        match &self.recorders {
            Recorders::Contract { of_answers, .. } => of_answers.judge.contract.has_sensitive(),
            Recorders::Tools(recorder) => recorder.knows_secrets(),
        }
    }

    /// Judges one call, which was read from `record`.
    pub(super) fn call(&self, call: Call, record: &str, has_path_to_tool: bool) -> Result<Imported> {
        // Lines for a contract have always been free to hold other keys, so `tool` counts only if it is asked for.
        let read = || Span::read(record.as_bytes(), 1).unwrap_or(Span::ABSENT);
        if let (Recorders::Contract { of_answers, .. }, None) = (&self.recorders, &self.named_tool)
            && !(has_path_to_tool && read().has("tool"))
        {
            return of_answers.prepare(call).map(Imported::Call);
        }
        let record = read();
        let own = record["tool"].or(&record["name"]).as_str();
        let name = own.as_deref().or(self.named_tool.as_deref());
        let name = name.ok_or_else(|| must_be("tool", "given, as the name of the tool that was called"))?;
        let tools = self.tools_for(&call);
        match &self.recorders {
            Recorders::Contract { .. } if tools.tool(name).is_none() => Ok(Imported::PassedOver(OTHER_TOOL)),
            Recorders::Contract { of_calls, .. } => of_calls.prepare(call).map(Imported::Call),
            Recorders::Tools(recorder) => {
                let text = call.text.clone();
                let judged = tools.judge(Sent::text(name, &text).stopped(call.stop.as_deref()));
                recorder.prepare(&judged, Call { target: judged.form(), ..call }).map(Imported::Call)
            }
        }
    }

    /// Judges each call of `reply`, or else its answer. `labels` has all that is known of them but their text.
    pub(super) fn reply(&self, reply: &Reply, mut labels: Call) -> Vec<Result<Imported>> {
        labels.model = labels.model.or(reply.model().map(fitted));
        labels.stop = reply.stop().map(fitted).or(labels.stop);
        let calls = reply.calls().unwrap_or_default();
        if calls.is_empty() {
            return vec![self.answer(reply, Call { text: reply.text().into(), ..labels })];
        }
        let prepare = |(position, made): (usize, &callpact::reply::Call)| {
            let mut call = Call { text: made.raw().into(), ..labels.clone() };
            if calls.len() > 1 {
                call.request_id = format!("{}:{}", call.request_id, position + 1);
            }
            let pending = match &self.recorders {
                Recorders::Contract { .. } if made.judged().tool().is_none() => {
                    return Ok(Imported::PassedOver(OTHER_TOOL));
                }
                Recorders::Contract { of_calls, .. } => {
                    of_calls.prepare_unless(call, made.fault().or(reply.refusal()))
                }
                Recorders::Tools(recorder) => {
                    recorder.prepare(made.judged(), Call { target: made.judged().form(), ..call })
                }
            };
            pending.map(Imported::Call)
        };
        calls.iter().enumerate().map(prepare).collect()
    }

    /// A reply with no call is an answer. Where calls are wanted it counts only if it may have lost one.
    fn answer(&self, reply: &Reply, call: Call) -> Result<Imported> {
        let may_have_lost_call =
            |refusal: &&Refusal| refusal.errors().iter().any(|it| it.code != Code::Stopped);
        let pending = match (&self.recorders, &self.named_tool, reply.refusal().filter(may_have_lost_call)) {
            (Recorders::Contract { of_answers, .. }, None, _) => {
                of_answers.prepare_unless(call, reply.answer().err().as_ref())
            }
            (_, _, None) if reply.feedback_message().is_none() => return Ok(Imported::PassedOver(NO_CALL)),
            (Recorders::Contract { of_calls, .. }, ..) => of_calls.prepare_unless(call, reply.refusal()),
            (Recorders::Tools(recorder), ..) => {
                let call = Call { target: None, ..call };
                recorder.prepare(&self.tools_for(&call).judge(reply.sent_answer()), call)
            }
        };
        pending.map(Imported::Call)
    }
}
