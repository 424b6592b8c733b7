//! A Streamable HTTP client that takes and gives lines, as a server on standard input and output does.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use callpact::Value;
use callpact_http::http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use callpact_http::http::{HeaderMap, HeaderValue, Method, StatusCode};
use callpact_http::{Bytes, Error, Response};
use tokio::sync::{Semaphore, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::messages::Messages;
use super::{Endpoint, JSON, OwnedTask, Request, SESSION, answers};
use crate::message::{self, Batch, INTERNAL_ERROR, Message};
use crate::{MESSAGE_LIMIT, lock, mirror};

/// This many requests are sent at once. More wait for their turn, up to the next two limits.
const MOST_SENT: usize = 256;
const MOST_OPEN: usize = 1 << 15;
const MOST_OPEN_BYTES: usize = 2 * MESSAGE_LIMIT;
/// Clients kill a server soon after they hang up, so ending the session may take no longer.
const GOODBYE: Duration = Duration::from_secs(1);
const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// Sends each line as a request of its own, and gives the messages of the responses as lines.
pub(super) struct Bridge {
    connection: Arc<Connection>,
    /// Each gives the id of its request, if it has one.
    requests: JoinSet<Value>,
    subscriptions: JoinSet<Value>,
    /// The requests that can be cancelled, and whether each is of a revision without sessions.
    by_id: HashMap<Value, (AbortHandle, bool)>,
    room: Arc<Semaphore>,
}

struct Connection {
    endpoint: Arc<dyn Endpoint>,
    output: mpsc::Sender<Vec<u8>>,
    session: Mutex<Session>,
    /// Held while a session that has expired is replaced.
    renewal: tokio::sync::Mutex<()>,
    turns: Semaphore,
    patience: Duration,
    max_body: usize,
    log: fn(&str),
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

impl Bridge {
    pub(super) fn new(
        endpoint: Arc<dyn Endpoint>,
        output: mpsc::Sender<Vec<u8>>,
        patience: Duration,
        max_body: usize,
        log: fn(&str),
    ) -> Self {
        let (session, renewal, turns) = (Mutex::default(), Default::default(), Semaphore::new(MOST_SENT));
        Self {
            connection: Arc::new(Connection {
                endpoint,
                output,
                session,
                renewal,
                turns,
                patience,
                max_body,
                log,
            }),
            requests: JoinSet::new(),
            subscriptions: JoinSet::new(),
            by_id: HashMap::new(),
            room: Arc::new(Semaphore::new(MOST_OPEN_BYTES)),
        }
    }

    /// Takes one line from the client. Only the answer to `initialize` is waited for, as all that follows needs it.
    pub(super) async fn send(&mut self, line: Vec<u8>) {
        self.forget_finished();
        let (line, connection) = (Bytes::from(line), self.connection.clone());
        let batch = Batch::read(&line);
        let single = batch.as_ref().and_then(Batch::single);
        let ids = batch.as_ref().map(Batch::request_ids).unwrap_or_default();
        let is = |method| single.is_some_and(|message| message.is(method));
        let is_stateless = single.is_some_and(|message| message.protocol_version().is_some());
        if line.trim_ascii().is_empty()
            || single.is_some_and(|it| it.is("notifications/cancelled") && !self.cancel(it))
        {
            return;
        }
        if is("initialize") && !is_stateless {
            let (Ok(answer) | Err(answer)) = connection.open_session(line.clone()).await;
            connection.give(&answer).await;
        } else if ids.is_empty() {
            if timeout(connection.patience, connection.post(line.clone(), ids)).await.is_err() {
                (connection.log)("the server did not take a notification or an answer in time");
            }
            if is("notifications/initialized") {
                connection.listen();
            }
        } else {
            self.start(line.clone(), ids, is_stateless, is("subscriptions/listen")).await;
        }
    }

    async fn start(&mut self, line: Bytes, ids: Vec<Value>, is_stateless: bool, is_subscription: bool) {
        let connection = self.connection.clone();
        let weight = line.len().max(MOST_OPEN_BYTES / MOST_OPEN);
        let Ok(room) = self.room.clone().try_acquire_many_owned(weight.try_into().unwrap_or(u32::MAX)) else {
            return connection.fail(ids, "the request was not sent, because too many are open").await;
        };
        let id = if let [id] = &ids[..] { id.clone() } else { Value::Null };
        let (tasks, own_id) =
            (if is_subscription { &mut self.subscriptions } else { &mut self.requests }, id.clone());
        let task = tasks.spawn(async move {
            let _held = (room, connection.turns.acquire().await);
            connection.post(line, ids).await;
            own_id
        });
        if !id.is_null() {
            self.by_id.insert(id, (task, is_stateless));
        }
    }

    fn forget_finished(&mut self) {
        while let Some(ended) = self.requests.try_join_next().or_else(|| self.subscriptions.try_join_next()) {
            // The client may have used the id again by now.
            if let Ok(id) = ended
                && self.by_id.get(&id).is_some_and(|(task, _)| task.is_finished())
            {
                self.by_id.remove(&id);
            }
        }
    }

    /// Closes the stream of a request, and says whether the server must also be told.
    fn cancel(&mut self, notification: &Message) -> bool {
        match notification.params()["requestId"].to_value().and_then(|id| self.by_id.remove(&id)) {
            Some((task, is_stateless)) => {
                task.abort();
                !is_stateless
            }
            None => lock(&self.connection.session).opening.is_some(),
        }
    }

    /// Waits for the answers that are owed, for as long as the server may take, and gives an error for the rest.
    pub(super) async fn settle(&mut self) {
        let all = async { while self.requests.join_next().await.is_some() {} };
        if timeout(self.connection.patience, all).await.is_err() {
            self.subscriptions.shutdown().await;
            let open = self.by_id.drain().filter(|(_, (task, _))| !task.is_finished());
            let ids: Vec<_> = open.map(|(id, _)| id).collect();
            self.requests.shutdown().await;
            self.connection
                .fail(ids, "the server did not answer in time; the request may have taken effect")
                .await;
        }
    }

    /// Closes every stream, and ends the session.
    pub(super) async fn close(mut self) {
        self.requests.shutdown().await;
        self.subscriptions.shutdown().await;
        let mut request = self.connection.request(Bytes::new());
        *lock(&self.connection.session) = Session::default();
        if request.headers().contains_key(SESSION) {
            *request.method_mut() = Method::DELETE;
            _ = timeout(GOODBYE, self.connection.endpoint.clone().send(request)).await;
        }
    }
}

impl Connection {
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
    async fn give(&self, json: &[u8]) {
        if Batch::read(json).is_some() {
            _ = self.output.send(message::one_line(json)).await;
        }
    }

    async fn fail(&self, ids: impl IntoIterator<Item = Value>, text: &str) {
        for id in ids {
            self.give(&message::line(&message::error(&id, INTERNAL_ERROR, text))).await;
        }
    }

    /// Sends a line, and gives the client exactly one answer to each request in it.
    async fn post(self: &Arc<Self>, line: Bytes, ids: Vec<Value>) {
        let mut open: HashSet<_> = ids.into_iter().collect();
        let why = match self.relay(line, &mut open).await {
            Ok(()) => "the server ended its response before it answered".into(),
            Err(error) => error.to_string(),
        };
        self.fail(open, &format!("{why}; the request may have taken effect")).await;
    }

    async fn relay(self: &Arc<Self>, line: Bytes, open: &mut HashSet<Value>) -> Result<(), Error> {
        let mut request = self.request(line.clone());
        let mut response = self.endpoint.clone().send(request.clone()).await?;
        // This status says that the server has forgotten the session, and so has not run the request.
        if response.status() == StatusCode::NOT_FOUND
            && !open.is_empty()
            && self.renew_session(&request).await
        {
            request = self.request(line.clone());
            response = self.endpoint.clone().send(request.clone()).await?;
        }
        if !response.status().is_success() {
            let (status, body) = (response.status(), response.into_body().read_all().await?);
            if open.is_empty() && Batch::read(&line).is_some() {
                (self.log)(&format!("the server answered a notification or an answer with {status}"));
            } else if open.is_empty() {
                open.insert(message::id_in(&line));
            }
            for id in std::mem::take(open) {
                self.give(&message::line(&answers::error_for(&id, status, &body))).await;
            }
            return Ok(());
        }
        let mut messages = Messages::new(self.endpoint.clone(), request, response, self.max_body);
        while !open.is_empty()
            && let Some(json) = messages.next().await?
        {
            self.give_answers(&json, open).await;
        }
        messages.finish();
        Ok(())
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
            let has_ended_subscription =
                message.is("notifications/cancelled") && lock(&self.session).opening.is_none();
            let ended = message.params()["requestId"].to_value().filter(|_| has_ended_subscription);
            if let Some(id) = message.response_id().or(ended.as_ref()) {
                open.remove(id);
            }
        }
        _ = self.output.send(message::one_line(json)).await;
    }

    /// Sends `initialize`, and gives its answer, as an error unless a session has begun.
    async fn open_session(&self, opening: Bytes) -> Result<Vec<u8>, Vec<u8>> {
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
        let mut messages = Messages::new(self.endpoint.clone(), request, response, self.max_body);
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

    fn listen(self: &Arc<Self>) {
        let mut messages =
            Messages::standing(self.endpoint.clone(), self.request(Bytes::new()), self.max_body);
        let connection = self.clone();
        lock(&self.session).listening = Some(OwnedTask::spawn(async move {
            while let Ok(Some(json)) = messages.next().await {
                connection.give(&json).await;
            }
        }));
    }
}
