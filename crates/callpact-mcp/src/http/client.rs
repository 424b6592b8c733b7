//! What a Streamable HTTP client does for one line: headers, the session, and one answer to each request.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use callpact::Value;
use callpact_http::http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use callpact_http::http::{HeaderMap, HeaderValue, Method, StatusCode};
use callpact_http::{Bytes, Error, Limits, Response};
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::messages::Messages;
use super::{Endpoint, JSON, OwnedTask, Request, SESSION, answers};
use crate::message::{self, Batch, HEADER_MISMATCH, INTERNAL_ERROR, METHOD_NOT_FOUND};
use crate::{lock, mirror};

/// Clients kill a server soon after they hang up, so ending the session may take no longer.
const GOODBYE: Duration = Duration::from_secs(1);
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

pub(super) struct HttpClient {
    endpoint: Arc<dyn Endpoint>,
    output: mpsc::Sender<Vec<u8>>,
    session: Mutex<Session>,
    /// Held while a session that has expired is replaced.
    renewal: tokio::sync::Mutex<()>,
    pub(super) patience: Duration,
    limits: Limits,
    pub(super) log: fn(&str),
}

/// What the revisions up to 2025-11-25 keep between requests.
#[derive(Default)]
struct Session {
    /// The session's id and its revision.
    headers: HeaderMap,
    /// The client's `initialize`, once it has succeeded.
    opening: Option<Bytes>,
    /// Reads what the server says unasked.
    listening: Option<OwnedTask>,
}

impl HttpClient {
    pub(super) fn new(
        endpoint: Arc<dyn Endpoint>,
        output: mpsc::Sender<Vec<u8>>,
        patience: Duration,
        limits: Limits,
        log: fn(&str),
    ) -> Self {
        Self {
            endpoint,
            output,
            session: Mutex::default(),
            renewal: Default::default(),
            patience,
            limits,
            log,
        }
    }

    pub(super) fn has_session(&self) -> bool {
        lock(&self.session).opening.is_some()
    }

    pub(super) async fn end_session(&self) {
        let mut request = self.request(Bytes::new());
        *lock(&self.session) = Session::default();
        if request.headers().contains_key(SESSION) {
            *request.method_mut() = Method::DELETE;
            _ = timeout(GOODBYE, self.endpoint.clone().send(request)).await;
        }
    }

    fn request(&self, body: Bytes) -> Request {
        let mut headers = HeaderMap::new();
        match Batch::read(&body).as_ref().and_then(Batch::single) {
            Some(message) if message.protocol_version().is_some() => {
                mirror::set_standard(&mut headers, message)
            }
            Some(message) if message.is("initialize") => {}
            _ => headers = lock(&self.session).headers.clone(),
        }
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        headers.insert(USER_AGENT, HeaderValue::from_static(concat!("callpact/", env!("CARGO_PKG_VERSION"))));
        let mut request = Request::new(body);
        (*request.method_mut(), *request.headers_mut()) = (Method::POST, headers);
        request
    }

    /// Gives the client a message. Anything else is dropped, since its input may hold only messages.
    pub(super) async fn give(&self, json: &[u8]) {
        if Batch::read(json).is_some() {
            _ = self.output.send(message::one_line(json)).await;
        }
    }

    pub(super) async fn fail(&self, ids: impl IntoIterator<Item = Value>, text: &str) {
        for id in ids {
            self.give(&message::line(&message::error(&id, INTERNAL_ERROR, text))).await;
        }
    }

    /// Sends a line, and gives the client exactly one answer to each request in it.
    pub(super) async fn post(self: &Arc<Self>, line: Bytes, ids: Vec<Value>) {
        let mut open: HashSet<_> = ids.into_iter().collect();
        let why = match self.relay(line, &mut open).await {
            Ok(()) => "the server ended its response before it answered".into(),
            Err(error) => error.to_string(),
        };
        self.fail(open, &format!("{why}; the request may have taken effect")).await;
    }

    async fn relay(self: &Arc<Self>, line: Bytes, open: &mut HashSet<Value>) -> Result<(), Error> {
        let mut may_retry = !open.is_empty();
        let (request, response) = loop {
            let request = self.request(line.clone());
            let response = self.endpoint.clone().send(request.clone()).await?;
            if response.status().is_success() {
                break (request, response);
            }
            let (status, body) = (response.status(), response.into_body().read_all().await?);
            if std::mem::take(&mut may_retry) && self.prepare_retry(&request, status, &body).await {
                continue;
            }
            if open.is_empty() && Batch::read(&line).is_some() {
                (self.log)(&format!("the server answered a notification or an answer with {status}"));
            } else if open.is_empty() {
                open.insert(message::id_in(&line));
            }
            for id in std::mem::take(open) {
                self.give(&message::line(&answers::error_for(&id, status, &body))).await;
            }
            return Ok(());
        };
        let mut messages = Messages::new(self.endpoint.clone(), request, response, self.limits);
        while !open.is_empty()
            && let Some(json) = messages.next().await?
        {
            self.give_answers(&json, open).await;
        }
        messages.finish();
        Ok(())
    }

    /// Whether to send `failed` once more. Only two refusals say that it has not run, and have a cause that only an
    /// HTTP client can remove: headers made from an older list of tools, and a session that the server has forgotten.
    async fn prepare_retry(self: &Arc<Self>, failed: &Request, status: StatusCode, body: &[u8]) -> bool {
        match (status, answers::error_in(body).and_then(|error| error["code"].as_integer())) {
            (StatusCode::BAD_REQUEST, Some(HEADER_MISMATCH)) => true,
            (StatusCode::NOT_FOUND, code) => {
                code != Some(METHOD_NOT_FOUND) && self.renew_session(failed).await
            }
            _ => false,
        }
    }

    /// Gives the client `json`, and takes out of `open` the requests that it ends.
    async fn give_answers(&self, json: &[u8], open: &mut HashSet<Value>) {
        let Some(batch) = Batch::read(json) else { return };
        // Over HTTP an error needs no id, as it comes in the response to its request.
        if batch.single().is_some_and(|it| it.response_id().is_none() && it.error_code().is_some()) {
            for id in std::mem::take(open) {
                self.give(&message::line(&answers::error_for(&id, StatusCode::OK, json))).await;
            }
            return;
        }
        for message in &batch.messages {
            let has_ended_subscription = message.is("notifications/cancelled") && !self.has_session();
            let ended = message.params()["requestId"].to_value().filter(|_| has_ended_subscription);
            if let Some(id) = message.response_id().or(ended.as_ref()) {
                open.remove(id);
            }
        }
        _ = self.output.send(message::one_line(json)).await;
    }

    /// Sends `initialize`, and gives its answer, as an error unless a session has begun.
    pub(super) async fn open_session(&self, opening: Bytes) -> Result<Vec<u8>, Vec<u8>> {
        let id = message::id_in(&opening);
        let fail = |text: &str| message::line(&message::error(&id, INTERNAL_ERROR, text));
        let request = self.request(opening.clone());
        let answering = async {
            let response = self.endpoint.clone().send(request.clone()).await?;
            let session_id = response.headers().get(SESSION).cloned();
            Ok((session_id, self.only_answer(request, response, &id).await?))
        };
        let answered = timeout(self.patience, answering).await;
        let answered = answered.map_err(|_| fail("the server did not answer initialize in time"))?;
        let (session_id, answer) = answered.map_err(|error: Error| fail(&error.to_string()))?;
        let version = Batch::read(&answer).and_then(|batch| {
            HeaderValue::from_str(&batch.single()?.span["result"]["protocolVersion"].as_str()?).ok()
        });
        let Some(version) = version else { return Err(answer) };
        let mut headers = HeaderMap::from_iter([(mirror::VERSION, version)]);
        headers.extend(session_id.map(|id| (SESSION, id)));
        *lock(&self.session) = Session { headers, opening: Some(opening), listening: None };
        Ok(answer)
    }

    /// The answer to the request `id`. What comes before it goes to the client.
    async fn only_answer(
        &self,
        mut request: Request,
        response: Response,
        id: &Value,
    ) -> Result<Vec<u8>, Error> {
        request.headers_mut().extend(response.headers().get(SESSION).map(|id| (SESSION, id.clone())));
        let (status, mut last) = (response.status(), Vec::new());
        let mut messages = Messages::new(self.endpoint.clone(), request, response, self.limits);
        while let Some(json) = messages.next().await? {
            match Batch::read(&json).as_ref().and_then(Batch::single) {
                Some(message) if message.response_id() == Some(id) => {
                    messages.finish();
                    return Ok(json);
                }
                Some(message) if message.method.is_some() => self.give(&json).await,
                _ => last = json.clone(),
            }
        }
        Ok(message::line(&answers::error_for(id, status, &last)))
    }

    /// Replaces the session of `failed`, as a client on standard input cannot know that it must. It says whether
    /// there is another now.
    async fn renew_session(self: &Arc<Self>, failed: &Request) -> bool {
        let Some(expired) = failed.headers().get(SESSION) else { return false };
        let _only_one = self.renewal.lock().await;
        let opening = match &*lock(&self.session) {
            session if session.headers.get(SESSION) != Some(expired) => return true,
            session => session.opening.clone(),
        };
        let Some(opening) = opening else { return false };
        if self.open_session(opening).await.is_err() {
            return false;
        }
        (self.log)(
            "the server ended the session, so a new one was begun; what it held for the old one is gone",
        );
        _ = timeout(self.patience, self.endpoint.clone().send(self.request(INITIALIZED.into()))).await;
        self.listen();
        true
    }

    pub(super) fn listen(self: &Arc<Self>) {
        let mut messages = Messages::standing(self.endpoint.clone(), self.request(Bytes::new()), self.limits);
        let connection = self.clone();
        lock(&self.session).listening = Some(OwnedTask::spawn(async move {
            while let Ok(Some(json)) = messages.next().await {
                connection.give(&json).await;
            }
        }));
    }
}
