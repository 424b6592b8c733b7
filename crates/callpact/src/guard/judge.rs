//! The stages that a call goes through.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use super::{Guard, GuardedTool, Judged, Sent, marked_name, unknown};
use crate::check::{Code, Error};
use crate::json::{Path, Value, utf8};
use crate::{Accepted, Level, Outcome, ParseOptions, Refusal, Repair, RepairCode, Schema, object};

/// A call that has passed or failed callpact's own stages, and waits for the host's checks.
///
/// It borrows nothing from the guard, so a host can await its checks meanwhile. Nothing has been recorded
/// or reported until it is given to [`Guard::conclude`].
#[derive(Clone, Debug)]
#[must_use = "a call is recorded only when it is concluded"]
pub struct Provisional<'a>(pub(crate) Judged<'a>);

impl Provisional<'_> {
    /// The same call without the borrow of its text.
    pub fn into_owned(self) -> Provisional<'static> {
        Provisional(self.0.into_owned())
    }
}

impl<'a> Deref for Provisional<'a> {
    type Target = Judged<'a>;

    fn deref(&self) -> &Judged<'a> {
        &self.0
    }
}

/// What a host's own checks, such as Zod's or Pydantic's, made of an accepted call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostCheck {
    /// They passed, there are none, or the call was refused before them.
    Passed,
    /// They found these faults.
    Refused(Refusal),
    /// One of them threw an exception of this type. Its message stays with the host, as it may hold secrets.
    Threw(String),
}

impl Guard {
    /// Judges one call or answer, records it and reports it.
    pub fn judge<'a>(&self, sent: Sent<'a>) -> Judged<'a> {
        self.conclude(self.examine(sent, None), HostCheck::Passed)
    }

    /// [`judge`](Self::judge) with options for this call, which add to the policy.
    pub fn judge_with<'a>(&self, sent: Sent<'a>, options: &ParseOptions) -> Judged<'a> {
        self.conclude(self.examine(sent, Some(options)), HostCheck::Passed)
    }

    /// The tool that a model calls `name`, if no later stage could refuse, change or record a call of it that
    /// [passes](GuardedTool::passing_arguments). This spares most calls the making of a [`Judged`].
    #[doc(hidden)]
    #[inline]
    pub fn single_stage_tool(&self, name: &str) -> Option<&Arc<GuardedTool>> {
        let tool = self.tool(name)?;
        let has_more_stages = self.recorder.is_some()
            || tool.offer().contract.is_some()
            || tool.offer().lists_no_arguments
            || tool.built_in.is_some()
            || tool.old_name(name).is_some();
        (!has_more_stages).then_some(tool)
    }

    /// The tool and the arguments of a call that needs no repair and no later stage. Any other must be judged.
    #[doc(hidden)]
    #[inline]
    pub fn clean_call<'a>(
        &self,
        name: &str,
        arguments: &'a [u8],
        options: &ParseOptions,
    ) -> Option<(&GuardedTool, Accepted<'a>)> {
        self.passing_call(name, arguments, options).filter(|(_, accepted)| !accepted.has_repairs())
    }

    /// The same, but the call may have had defaults filled if the guard has no hook to tell of that. A host that
    /// keeps a hook of its own must look at [`Accepted::has_repairs`].
    #[doc(hidden)]
    #[inline]
    pub fn passing_call<'a>(
        &self,
        name: &str,
        arguments: &'a [u8],
        options: &ParseOptions,
    ) -> Option<(&GuardedTool, Accepted<'a>)> {
        let tool = self.single_stage_tool(name)?;
        let accepted = tool.passing_arguments(arguments, options)?;
        (self.on_event.is_none() || !accepted.has_repairs()).then_some((tool, accepted))
    }

    /// The first half of [`judge_with`](Self::judge_with), for a host that has checks of its own.
    pub fn examine<'a>(&self, sent: Sent<'a>, options: Option<&ParseOptions>) -> Provisional<'a> {
        let Sent { name, namespace, text, value, mut labels, mut repairs, fault, is_in_reply, input } = sent;
        let mut tool = match &name {
            Some(name) => self.tool_in(namespace.as_deref(), name),
            None => self.offered_answer(),
        };
        let mut called = name.as_deref().unwrap_or_default();
        if tool.is_none()
            && is_in_reply
            && let Some(unmarked) = marked_name::unmarked(called)
            && let Some(found) = self.tool_in(namespace.as_deref(), unmarked)
        {
            repairs
                .insert(0, Repair { code: RepairCode::NameMarkup, path: Path::root(), was: called.into() });
            (tool, called) = (Some(found), unmarked);
        }
        tool = tool.or_else(|| self.unlisted.as_ref()?.find(namespace.as_deref(), called, input?));
        if tool.is_some_and(|tool| tool.old_name(called).is_some()) {
            repairs.push(Repair { code: RepairCode::ToolAlias, path: Path::root(), was: called.into() });
        }
        let parsed = match (fault, tool) {
            (Some(fault), _) => Err(fault),
            (None, None) if name.is_none() => Err(unknown::answer().into()),
            (None, None) => Err(unknown::tool(self, namespace.as_deref(), called).into()),
            (None, Some(tool)) if tool.offer().unusable.is_some() => Err(unknown::unusable(called).into()),
            (None, Some(tool)) => {
                let options = tool.options_for(called, labels.stop.as_deref(), options);
                parse(tool, &text, value, &options).map(|accepted| accepted.after(repairs))
            }
        };
        labels.stop = options.and_then(|options| options.stop.clone()).or(labels.stop);
        let mut judged = Judged::new(tool.cloned(), name, namespace, text, labels, parsed);
        if let Some(contract) = tool.and_then(|tool| tool.offer().contract.as_ref()) {
            judged.apply(&**contract);
        }
        Provisional(judged)
    }

    /// The second half: takes the verdict of the host's checks, then records and reports the call.
    pub fn conclude<'a>(&self, Provisional(mut call): Provisional<'a>, check: HostCheck) -> Judged<'a> {
        match check {
            HostCheck::Passed => {}
            HostCheck::Refused(refusal) => call.refuse(refusal),
            HostCheck::Threw(kind) => {
                let actual = format!("one on which its check threw {kind}");
                let error = Error::new(Code::Predicate, Path::root(), "a value that can be checked", actual);
                call.refuse(error.into());
            }
        }
        if let Some(recorder) = &self.recorder {
            call.labels.request_id = Some(recorder.record(&call));
        }
        if let Some(hook) = self.on_event.as_ref().filter(|_| !call.is_clean()) {
            hook(&call);
        }
        call
    }
}

fn parse<'a>(
    tool: &GuardedTool,
    text: &Cow<'a, [u8]>,
    value: Option<Value>,
    options: &ParseOptions,
) -> Outcome<'a> {
    let accepted = match (value, text, tool.wire()) {
        (Some(value), _, Some(wire)) => wire.parse_value(value, options),
        (Some(value), _, None) => tool.schema().parse_value(value, options),
        (None, text, _) if tool.is_free_form() => tool.schema().parse_value(utf8(text)?.into(), options),
        (None, Cow::Borrowed(text), _) => parse_text(tool, text, options),
        (None, Cow::Owned(text), _) => parse_text(tool, text, options).map(Accepted::into_owned),
    }?;
    if tool.offer().lists_no_arguments && options.level() == Level::Destructive {
        return without_arguments(accepted, options);
    }
    Ok(accepted)
}

fn parse_text<'a>(tool: &GuardedTool, text: &'a [u8], options: &ParseOptions) -> Outcome<'a> {
    match tool.wire() {
        Some(wire) => wire.parse(text, options),
        None => tool.schema().parse_with(text, options),
    }
}

/// A tool that takes no arguments ignores a filter, and then acts on everything.
fn without_arguments<'a>(accepted: Accepted<'a>, options: &ParseOptions) -> Outcome<'a> {
    static NO_ARGUMENTS: LazyLock<Schema> = LazyLock::new(|| {
        let closed = object! { "type" => "object", "additionalProperties" => false };
        Schema::from_json_schema(&closed).expect("a valid schema")
    });
    if accepted.value().as_object().is_some_and(|arguments| arguments.is_empty()) {
        return Ok(accepted);
    }
    let (value, repairs) = accepted.into_parts();
    NO_ARGUMENTS.parse_value(value, options).map(|accepted| accepted.after(repairs))
}
