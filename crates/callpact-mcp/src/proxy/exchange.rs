//! What the HTTP transport asks of a proxy beyond its messages.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use callpact::Value;
use callpact_http::http::HeaderMap;

use super::{Action, Awaited, Proxy};
use crate::listing::NoList;
use crate::message::{self, Batch, INTERNAL_ERROR};
use crate::mirror::{self, Mirroring, PARAM_PREFIX};

/// The notices that are due in the answers to some calls, by the calls' ids.
#[derive(Clone, Default)]
pub(crate) struct Notices(Arc<HashMap<Value, String>>);

impl Notices {
    pub(crate) fn bytes(&self) -> usize {
        self.0.values().map(String::len).sum()
    }
}

impl Proxy {
    /// Makes `headers` agree with `line`, which this proxy has given for the server.
    pub(crate) fn mirror(&self, line: &[u8], headers: &mut HeaderMap) {
        let Some(batch) = Batch::read(line).filter(|batch| !batch.bracketed) else { return };
        let request = &batch.messages[0];
        if self.is_holding() {
            // The proxy's own request for the list borrows the headers of a call.
            let of_call: Vec<_> =
                headers.keys().filter(|it| it.as_str().starts_with(PARAM_PREFIX)).cloned().collect();
            for name in of_call {
                headers.remove(name);
            }
        } else if !request.is("tools/call") || self.observes() && !matches!(self.mirroring, Mirroring::Proxy)
        {
            return;
        }
        let is_mirrored = !matches!(self.mirroring, Mirroring::Nobody);
        if is_mirrored || headers.contains_key(mirror::METHOD) || headers.contains_key(mirror::NAME) {
            mirror::set_standard(headers, request);
        }
        if let Some(name) = request.params()["name"].as_str()
            && let Ok(declared) = self.caller.catalog().param_headers(&name)
            && (is_mirrored || headers.keys().any(|it| it.as_str().starts_with(PARAM_PREFIX)))
        {
            declared.set(headers, request.params()["arguments"].bytes());
        }
    }

    /// Ends the wait for the list of tools, which will not come.
    pub(crate) fn list_failed(&mut self, why: NoList, now: Instant) -> Vec<Action> {
        self.release(Err(why), now);
        std::mem::take(&mut self.actions)
    }

    /// Answers with an error each open request that has not been cancelled since `start`.
    pub(crate) fn stream_failed(&mut self, why: &str, start: Instant, now: Instant) -> Vec<Action> {
        self.pending.retain(|id, awaited| {
            !matches!(awaited, Awaited::NoAnswer) && !self.caller.has_cancelled(id, start)
        });
        let ids: Vec<_> = self.pending.keys().cloned().collect();
        let text = format!("{why}; the request may have taken effect");
        let mut actions = Vec::new();
        for id in ids {
            actions.extend(self.from_server(message::line(&message::error(&id, INTERNAL_ERROR, &text)), now));
        }
        if !actions.is_empty() {
            actions.push(Action::Log(why.into()));
        }
        self.answer_abandoned_batches();
        actions.append(&mut self.actions);
        actions
    }

    /// The notices that have yet to be given, if there are any.
    pub(crate) fn notices(&self) -> Option<Notices> {
        let mut notices = HashMap::new();
        for (id, awaited) in &self.pending {
            if let Awaited::AddNotice(notice) = awaited {
                notices.insert(id.clone(), notice.clone());
            }
        }
        (!notices.is_empty()).then(|| Notices(Arc::new(notices)))
    }

    /// Takes over the notices of an earlier connection, whose stream this one resumes.
    pub(crate) fn resume(&mut self, notices: &Notices) {
        self.pending
            .extend(notices.0.iter().map(|(id, notice)| (id.clone(), Awaited::AddNotice(notice.clone()))));
    }
}
