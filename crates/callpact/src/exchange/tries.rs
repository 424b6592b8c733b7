//! One reply of the model, and what was made of it.

use crate::check::{Code, Error, Quotes};
use crate::guard::{Guard, HostCheck, Judged, Provisional, is_plain_name};
use crate::json::{Path, Value};
use crate::mask::MASK;
use crate::reply::{Call, ProvisionalReply, Reply, Usage};
use crate::{ParseOptions, Refusal, object};

/// How a try ended. The worst of a reply's choices decides, and these are in order from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TryOutcome {
    /// Every call, or the answer, was accepted and handed on.
    Accepted,
    /// The reply was cut off, filtered or declined. The client gets it with its stop reason, and with no call.
    Stopped,
    /// Something in it was refused. The model is asked again, if a try is left.
    Refused,
    /// It broke off, or it could not be read.
    Failed,
}

impl TryOutcome {
    /// The name in JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Stopped => "stopped",
            Self::Refused => "refused",
            Self::Failed => "failed",
        }
    }
}

/// One of a reply's alternative answers, after the host's checks.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub(super) index: usize,
    pub(super) reply: Reply,
    pub(super) answer: Option<Judged<'static>>,
    pub(super) outcome: TryOutcome,
}

/// One request to the model, and what was made of its reply.
#[derive(Clone, Debug)]
pub struct Try {
    number: u32,
    outcome: TryOutcome,
    pub(super) choices: Vec<Choice>,
    /// What was wrong with the response beside anything that its reader found.
    fault: Option<Refusal>,
    /// Whether it was refused, and any of its request's tools has something sensitive.
    has_secrets: bool,
}

impl Try {
    /// Its place among the request's tries, from 1.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// How it ended.
    pub fn outcome(&self) -> TryOutcome {
        self.outcome
    }

    /// The reply, or each of its choices if several were asked for. There is none if no reply came.
    pub fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.choices.iter().map(|choice| &choice.reply)
    }

    /// The calls of all its choices. They may be run only if the try was accepted.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.replies().flat_map(|reply| reply.calls().unwrap_or_default())
    }

    /// The structured answer of the first choice, if one was asked for and the model called no tool.
    pub fn answer(&self) -> Option<&Judged<'static>> {
        self.choices.first()?.answer.as_ref()
    }

    /// Every call and answer, in the order in which the host was asked to check them.
    pub fn judged(&self) -> impl Iterator<Item = &Judged<'static>> {
        self.judged_with_ids().map(|(judged, _)| judged)
    }

    pub(super) fn judged_with_ids(&self) -> impl Iterator<Item = (&Judged<'static>, Option<&str>)> {
        self.choices.iter().flat_map(|choice| {
            let calls =
                choice.reply.calls().unwrap_or_default().iter().map(|call| (call.judged(), call.id()));
            calls.chain(choice.answer.iter().map(|answer| (answer, None)))
        })
    }

    /// Why the reply as a whole was refused, if it was.
    pub fn refusal(&self) -> Option<&Refusal> {
        self.fault.as_ref().or_else(|| self.replies().find_map(Reply::refusal))
    }

    /// How many tokens it took.
    pub fn usage(&self) -> Usage {
        self.replies().next().map(Reply::usage).unwrap_or_default()
    }

    /// Lets plain text end as the upstream ended it. Some servers close a stream with no stop reason, which
    /// matters only to calls and answers.
    pub(super) fn forgive_missing_stop_reason(&mut self) {
        let is_only_unfinished = |reply: &Reply| {
            reply.refusal().is_none_or(|it| it.errors().iter().all(|error| error.code == Code::Truncated))
        };
        let is_plain_text = self.fault.is_none() && self.judged().next().is_none();
        if self.outcome == TryOutcome::Failed && is_plain_text && self.replies().all(is_only_unfinished) {
            self.outcome = TryOutcome::Stopped;
        }
    }

    /// Each fault with the name of its tool or answer, if it has one. Sensitive values are masked.
    pub fn faults(&self) -> Vec<(Option<&str>, Error)> {
        if let Some(refusal) = self.refusal() {
            return refusal.errors().iter().map(|error| (None, error.clone())).collect();
        }
        let mut faults = Vec::new();
        for judged in self.judged() {
            let Err(refusal) = judged.outcome() else { continue };
            let mut errors = judged.masked().map_or_else(|| refusal.into_errors(), |masked| masked.errors);
            // A server that fails to read a call may leave its arguments in its name.
            if self.has_secrets && !is_plain_name(judged.called_name()) {
                for error in errors.iter_mut().filter(|error| error.code == Code::UnknownTool) {
                    error.actual = MASK.into();
                }
            }
            let name = judged.tool().map(|tool| tool.name());
            faults
                .extend(errors.into_iter().filter(|it| it.code != Code::Withheld).map(|error| (name, error)));
        }
        faults
    }

    /// `{"try": …, "outcome": …, "errors": […]}`, where each error has its `tool`. Sensitive values are masked.
    pub fn to_json(&self) -> Value {
        let error = |(tool, error): (Option<&str>, Error)| {
            let mut json = error.to_json();
            if let Some(members) = json.as_object_mut() {
                members.insert("tool", tool.into());
            }
            json
        };
        let errors: Value = self.faults().into_iter().map(error).collect();
        object! { "try" => self.number, "outcome" => self.outcome.as_str(), "errors" => errors }
    }
}

crate::serialize_as_json!(Try);

/// A reply that has passed or failed callpact's own stages, and waits for the host's checks.
#[derive(Debug, Default)]
pub(super) struct ProvisionalTry {
    choices: Vec<ProvisionalChoice>,
    pub(super) fault: Option<Refusal>,
}

#[derive(Debug)]
struct ProvisionalChoice {
    index: usize,
    reply: ProvisionalReply,
    answer: Option<Provisional<'static>>,
    /// Whether the provider has said that the reply is over.
    is_closed: bool,
}

impl ProvisionalChoice {
    fn judged(&self) -> impl Iterator<Item = &Judged<'static>> {
        let calls = self.reply.calls().unwrap_or_default().iter().map(Call::judged);
        calls.chain(self.answer.as_deref())
    }

    /// How the choice ends, if the host's checks pass.
    fn outcome(&self, guard: &Guard) -> TryOutcome {
        let Some(refusal) = self.reply.refusal() else {
            return if self.judged().all(Judged::is_ok) { TryOutcome::Accepted } else { TryOutcome::Refused };
        };
        let stops =
            ParseOptions { normal_stops: guard.policy().normal_stops.clone(), ..ParseOptions::default() };
        // A reply that the provider has closed can have been cut off only by a limit.
        let is_stop =
            |error: &Error| error.code == Code::Stopped || (error.code == Code::Truncated && self.is_closed);
        let has_stopped = refusal.errors().iter().any(is_stop)
            || self.reply.stop().is_some_and(|reason| stops.check_stop(reason).is_err());
        match has_stopped {
            _ if self.reply.feedback_message().is_some() => TryOutcome::Refused,
            true => TryOutcome::Stopped,
            false => TryOutcome::Failed,
        }
    }
}

impl ProvisionalTry {
    /// Adds the choice `index`. One that calls no tool is also the answer, if the guard expects one.
    pub(super) fn add(&mut self, guard: &Guard, index: usize, reply: ProvisionalReply, is_closed: bool) {
        let is_answer = guard.offered_answer().is_some() && reply.calls().unwrap_or_default().is_empty();
        let answer = is_answer.then(|| guard.examine(reply.sent_answer(), None).into_owned());
        self.choices.push(ProvisionalChoice { index, reply, answer, is_closed });
    }

    pub(super) fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.choices.iter().map(|choice| &*choice.reply)
    }

    pub(super) fn judged(&self) -> impl Iterator<Item = &Judged<'static>> {
        self.choices.iter().flat_map(ProvisionalChoice::judged)
    }

    /// Takes the host's verdicts, and then records and reports every call.
    ///
    /// All verdicts are gathered first. If the turn is not handed on, its good calls are then refused too, so
    /// that no ledger shows a call as accepted that the client never got. An observer withholds nothing.
    pub(super) fn conclude(
        self,
        guard: &Guard,
        number: u32,
        is_observed: bool,
        mut check: impl FnMut(usize, &Judged<'static>) -> HostCheck,
    ) -> Try {
        let (mut position, mut verdicts, mut outcomes) = (0, Vec::new(), Vec::new());
        for choice in &self.choices {
            let mut own = Vec::new();
            for judged in choice.judged() {
                own.push(match &self.fault {
                    Some(fault) => HostCheck::Refused(fault.clone()),
                    None if judged.is_ok() => check(position, judged),
                    None => HostCheck::Passed,
                });
                position += 1;
            }
            outcomes.push(match choice.outcome(guard) {
                TryOutcome::Accepted if own.iter().any(|it| *it != HostCheck::Passed) => TryOutcome::Refused,
                outcome => outcome,
            });
            verdicts.push(own);
        }
        let worst = outcomes.iter().copied().max().filter(|_| self.fault.is_none());
        let outcome = worst.unwrap_or(TryOutcome::Failed);
        let withholds = outcome >= TryOutcome::Refused && !is_observed;

        let mut choices = Vec::new();
        for ((choice, mut own), outcome) in self.choices.into_iter().zip(verdicts).zip(outcomes) {
            let mut verdict = |position: usize| match std::mem::replace(&mut own[position], HostCheck::Passed)
            {
                HostCheck::Passed if withholds => HostCheck::Refused(withheld()),
                verdict => verdict,
            };
            let reply = choice.reply.conclude(|position, _| verdict(position));
            let answer = choice.answer.map(|answer| guard.conclude(answer, verdict(0)));
            choices.push(Choice { index: choice.index, reply, answer, outcome });
        }
        let has_secrets = outcome >= TryOutcome::Refused && guard.has_secrets();
        Try { number, outcome, choices, fault: self.fault, has_secrets }
    }
}

fn withheld() -> Refusal {
    let (expected, actual) = ("in a turn that is accepted as a whole", "beside something that was refused");
    Error::new(Code::Withheld, Path::root(), expected, actual).quoting(Quotes::Nothing).into()
}

/// The fault that a response is not what its API sends. `actual` must quote nothing of it.
pub(super) fn misshapen(expected: &str, actual: &str) -> Refusal {
    Error::new(Code::Response, Path::root(), expected, actual).quoting(Quotes::Nothing).into()
}
