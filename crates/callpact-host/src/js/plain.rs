//! Short cuts for the calls and replies that need no report: nothing is refused, masked or recorded, and nothing is
//! repaired but defaults. Any other takes the whole way through [`JsGuard`].

use std::fmt::Write;
use std::sync::Arc;

use callpact::guard::GuardedTool;
use callpact::reply::{Call, Outline, ReadOptions, Reply};
use callpact::{ParseOptions, RepairCode, Schema};

use super::fitting::fitting;
use super::guard::JsGuard;
use super::parse::{Plain, accepted_json, plainness};

/// Ends each field of a [`plain_reply`]. JSON text never has it.
const END: char = '\0';

/// A tool whose clean calls no later stage could refuse, change, mask or record.
pub struct PlainTool(Arc<GuardedTool>);

impl PlainTool {
    /// The tool that a model calls `name`, if it is such a one.
    pub fn find(guard: &JsGuard, name: &str) -> Option<Self> {
        let tool = guard.tools().single_stage_tool(name)?;
        (!tool.mask().applies() && !guard.may_strip()).then(|| Self(Arc::clone(tool)))
    }

    /// Its own name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// What JavaScript must do with `arguments`, unless the call must be judged.
    #[inline]
    pub fn call(&self, arguments: &[u8], options: &ParseOptions) -> Option<Plain> {
        let accepted = self.0.passing_arguments(arguments, options)?;
        plainness(&accepted, arguments, self.0.schema())
    }

    /// The [`fitting()`] of its schema, if that alone decides on each call.
    pub fn fitting(&self, stated_defaults: bool) -> Option<(Schema, String)> {
        let is_read_as_sent = self.0.wire().is_none_or(|wire| wire.always_parses_as_original());
        is_read_as_sent.then(|| fitting(self.0.schema(), stated_defaults || self.0.options().defaults))?
    }
}

/// A reply that needs no report, as the fields that `plain-reply.ts` reads. They are not JSON, since escaping the
/// arguments and the text and reading them back would take longer than judging them. An empty field is `null`.
pub fn plain_reply(guard: &JsGuard, reply: &Reply, options: &ParseOptions) -> Option<String> {
    let calls = reply.calls().ok()?;
    if !reply.is_ok() || guard.may_strip() {
        return None;
    }
    // The program will ask for the answer, and one that must be judged takes a handle on the reply.
    let answer = guard.tools().offered_answer().filter(|_| calls.is_empty());
    if let Some(answer) = answer {
        let is_reported = answer.offer().contract.is_some() || answer.mask().applies();
        if is_reported
            || PlainTool(Arc::clone(answer)).call(reply.text().as_bytes(), options)? != Plain::AsSent
        {
            return None;
        }
    }
    let size =
        128 + reply.text().len() + calls.iter().map(|it| 128 + it.judged().bytes().len()).sum::<usize>();
    let mut fields = String::with_capacity(size);
    push_head(&mut fields, guard, reply, answer.is_some(), calls.len())?;
    for call in calls {
        push_call(&mut fields, call, options)?;
    }
    fields.push_str(reply.text());
    Some(fields)
}

/// The same fields for the [`Outline`] of a response of at most `size` bytes, whose calls are all of [`PlainTool`]s.
/// The last field of each call is the name that the model wrote.
pub fn plain_outline(guard: &JsGuard, response: &[u8], size: usize, options: &ReadOptions) -> Option<String> {
    let Outline { reply, calls } =
        guard.tools().outline(callpact::json::utf8(response).ok()?, size, options)?;
    let mut fields = String::with_capacity(response.len());
    push_head(&mut fields, guard, &reply, false, calls.len())?;
    for call in &calls {
        let tool = PlainTool::find(guard, &call.name)?;
        // The arguments of a reply count as text, even where they came as a value.
        tool.0.schema().limits().admit(size).ok()?;
        if tool.0.offer().unchecked.is_some() || tool.0.offer().unusable.is_some() {
            return None;
        }
        for label in [call.id.as_deref(), Some(tool.name()), Some(&call.arguments), Some(&call.name)] {
            push_label(&mut fields, label)?;
        }
    }
    fields.push_str(reply.text());
    Some(fields)
}

/// Writes what comes before the calls.
fn push_head(
    fields: &mut String,
    guard: &JsGuard,
    reply: &Reply,
    is_answer: bool,
    calls: usize,
) -> Option<()> {
    push_label(fields, reply.api().map(|api| api.as_str()))?;
    push_label(fields, reply.stop())?;
    let usage = reply.usage();
    let flags = [guard.has_secrets(), reply.reasoning_size() > 0, is_answer].map(|it| it.then_some(1));
    let counts = [usage.input, usage.output, usage.reasoning, Some(calls as u64)];
    for count in flags.into_iter().chain(counts) {
        if let Some(count) = count {
            // A larger count may need a `bigint`.
            _ = write!(fields, "{}", u32::try_from(count).ok()?);
        }
        fields.push(END);
    }
    Some(())
}

fn push_label(fields: &mut String, label: Option<&str>) -> Option<()> {
    if let Some(label) = label {
        fields.push_str(Some(label).filter(|it| !it.is_empty() && !it.contains(END))?);
    }
    fields.push(END);
    Some(())
}

/// Whether judging `arguments` may have run a converter of the program, such as Zod's `preprocess`. A plain reply is
/// read again when JavaScript needs more of it, which would run the converter again. The single pass runs none.
fn may_have_converted(tool: &GuardedTool, arguments: &[u8], options: &ParseOptions) -> bool {
    let graph = tool.schema().graph();
    graph.ids().any(|id| graph[id].converter().is_some())
        && tool.passing_arguments(arguments, options).is_none()
}

/// The fields of a call are its id, its name, its arguments as they came, and the JSON of its outcome unless
/// `JSON.parse` of those arguments gives its value.
fn push_call(fields: &mut String, call: &Call, options: &ParseOptions) -> Option<()> {
    let judged = call.judged();
    let (tool, accepted) = (judged.tool()?, call.outcome().ok()?);
    let needs_report = call.sent_id().is_some()
        || call.namespace().is_some()
        || judged.is_unchecked()
        || call.name() != tool.name()
        || tool.offer().contract.is_some()
        || tool.mask().applies()
        || accepted.repairs().iter().any(|repair| repair.code != RepairCode::Default);
    if needs_report || may_have_converted(tool, judged.bytes(), options) {
        return None;
    }
    push_label(fields, call.id())?;
    push_label(fields, Some(call.name()))?;
    let raw = callpact::json::utf8(judged.bytes()).ok()?;
    let is_as_sent = !accepted.has_repairs()
        && accepted.text().is_some_and(|json| json == raw)
        && super::parse::is_plain_json(accepted, raw, tool.schema());
    if is_as_sent {
        fields.push_str(raw);
        fields.push(END);
    } else {
        push_label(fields, Some(raw))?;
        fields.push_str(&accepted_json(accepted, tool.schema())?);
    }
    fields.push(END);
    Some(())
}
