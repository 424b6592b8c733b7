//! What follows a try: the reply for the client, a further request, or an error.

use super::{Relay, Response, Task, is_about_request};
use crate::check::Error;
use crate::exchange::handover::Handover;
use crate::exchange::prepared::Prepared;
use crate::exchange::tries::Choice;
use crate::exchange::values::lossy_json;
use crate::exchange::{
    BodyEnd, Event, Failure, FailureKind, Head, Next, RequestBody, Try, TryOutcome, apis, usage,
};
use crate::guard::{HostCheck, Judged};
use crate::json::Span;
use crate::wire::Api;

/// How many faults the message of an error names.
const FAULTS_NAMED: usize = 10;

impl Relay {
    pub(super) fn conclude_try(&mut self, check: impl FnMut(usize, &Judged<'static>) -> HostCheck) -> Next {
        self.examine(BodyEnd::Complete);
        let (examined, response) =
            (self.examined.take().unwrap_or_default(), std::mem::take(&mut self.response));
        let (prepared, tools) = match (&self.task, &response.breakage) {
            (Task::Judge { prepared, tools }, _) => (prepared.clone(), tools.clone()),
            (Task::RefuseSuccess(reason), None) => return self.fail(unchecked(self.api(), reason)),
            _ => return self.fail(self.upstream_failure(&response)),
        };
        let (number, is_observed) = (self.tries.len() as u32 + 1, self.options().observe);
        let mut attempt = examined.conclude(&tools, number, is_observed, check);
        if self.stream.as_ref().is_some_and(|stream| stream.has_said_done()) {
            attempt.forgive_missing_stop_reason();
        }
        self.events.extend(Event::of_try(&attempt, is_observed));
        let outcome = attempt.outcome();
        self.tries.push(attempt);

        match outcome {
            _ if is_observed && response.status.is_some() && response.breakage.is_some() => Next::Abort,
            _ if is_observed && response.status.is_some() => Next::Done { head: None, bytes: Vec::new() },
            TryOutcome::Failed if response.status.is_some_and(is_about_request) => self.fail(self.refusal()),
            TryOutcome::Failed => self.fail(self.upstream_failure(&response)),
            _ if self.stream.as_ref().is_some_and(|it| it.has_upstream_error()) => {
                self.fail(self.upstream_failure(&response))
            }
            TryOutcome::Refused if number > self.options().retries => self.fail(self.refusal()),
            TryOutcome::Refused => self.ask_again(&response),
            TryOutcome::Accepted | TryOutcome::Stopped => self.hand_over(&prepared, response),
        }
    }

    fn hand_over(&mut self, prepared: &Prepared, response: Response) -> Next {
        let (api, seed) = (self.api(), self.request.as_ref().len().to_string());
        let handover = |choice: &Choice| {
            let shown = self.stream.as_ref().map(|stream| stream.shown(choice.index));
            Handover::for_client(choice, prepared, shown, &seed)
        };
        let handovers: Vec<_> =
            self.tries.last().into_iter().flat_map(|it| &it.choices).map(handover).collect();
        self.handed_ids =
            handovers.iter().take(1).flat_map(|it| &it.calls).map(|call| call.id.clone()).collect();
        self.handed_text = handovers.first().and_then(|it| it.text.clone());
        if let Some(stream) = &mut self.stream {
            return Next::Done { head: None, bytes: stream.release(&handovers, &self.earlier_usage) };
        }
        let mut head = Head::of_new_body(response.status.unwrap_or(200));
        if self.tries.len() > 1 {
            head = head.with("callpact-tries", self.tries.len());
        }
        let mut bytes = response.body;
        if !self.earlier_usage.is_null() || handovers.iter().any(|handover| !handover.is_as_sent) {
            let sent = Span::read(&bytes, 0).ok().and_then(|whole| whole.to_value());
            let mut rewritten = sent.clone().unwrap_or_else(|| lossy_json(&bytes));
            apis::rewrite(api, &mut rewritten, &handovers);
            usage::add_to(api, &mut rewritten, &self.earlier_usage);
            // Bytes that are not strict JSON may hold what reading them has hidden, such as a key with two values.
            if sent.as_ref() != Some(&rewritten)
                || handovers.iter().any(|handover| !handover.calls.is_empty())
            {
                bytes = rewritten.to_string().into_bytes();
            }
        }
        Next::Done { head: Some(head), bytes }
    }

    fn ask_again(&mut self, response: &Response) -> Next {
        let api = self.api();
        let mut choices = self.tries.last().into_iter().flat_map(|attempt| &attempt.choices);
        let refused = choices.find(|choice| choice.outcome == TryOutcome::Refused);
        let further = refused.and_then(|choice| {
            let reply = match &self.stream {
                Some(stream) => stream.as_whole(choice),
                None => lossy_json(&response.body),
            };
            let request = apis::further_request(api, self.request.as_ref(), &reply, choice)?;
            Some((request, usage::of(api, &reply)))
        });
        let Some((request, spent)) = further else { return self.fail(self.refusal()) };
        usage::add(&mut self.earlier_usage, &spent);
        self.progress.start_over();
        (self.request, self.is_request_changed) = (RequestBody::new(request), true);
        Next::Again { bytes: self.stream.as_mut().map(|stream| stream.start_over()).unwrap_or_default() }
    }

    fn fail(&mut self, failure: Failure) -> Next {
        let failure = self.failure.insert(failure.after(&self.tries));
        match &mut self.stream {
            Some(stream) => Next::Done { head: None, bytes: stream.fail(failure) },
            None => Next::Done { head: Some(failure.head()), bytes: failure.body() },
        }
    }

    /// The error for a request whose last reply was refused.
    fn refusal(&self) -> Failure {
        let replied = self.tries.iter().rfind(|attempt| attempt.outcome() == TryOutcome::Refused);
        let count = replied.map_or(0, Try::number);
        let tries = if count == 1 { "1 try".into() } else { format!("{count} tries") };
        let mut message = format!("callpact refused the model's reply after {tries}: {}", faults(replied));
        if let Some(failed) = self.tries.last().filter(|attempt| attempt.outcome() == TryOutcome::Failed) {
            message += &format!(". Asking again failed: {}", faults(Some(failed)));
        }
        Failure::new(self.api(), FailureKind::Refused, message)
    }

    fn upstream_failure(&self, response: &Response) -> Failure {
        let (status, reason) = match (&response.breakage, response.status) {
            (Some((status, reason)), _) => (*status, reason.clone()),
            (None, Some(status @ 400..600)) => (status, faults(self.tries.last())),
            (None, _) => (502, faults(self.tries.last())),
        };
        let message = format!("callpact got no usable reply, and handed on no call: {reason}");
        Failure::new(self.api(), FailureKind::Upstream, message).with_status(status)
    }
}

pub(super) fn unchecked(api: Api, reason: &str) -> Failure {
    Failure::new(api, FailureKind::Request, format!("callpact cannot check this request: {reason}"))
}

fn faults(attempt: Option<&Try>) -> String {
    let faults = attempt.map(Try::faults).unwrap_or_default();
    let line = |(name, error): &(Option<&str>, Error)| match (name, error.path.is_empty()) {
        (Some(name), _) => format!("{name}: {error}"),
        (None, true) if error.message().starts_with("must ") => format!("it {error}"),
        (None, _) => error.message(),
    };
    let mut lines: Vec<_> = faults.iter().take(FAULTS_NAMED).map(line).collect();
    if faults.len() > FAULTS_NAMED {
        lines.push(format!("and {} more", faults.len() - FAULTS_NAMED));
    }
    lines.join("; ")
}
