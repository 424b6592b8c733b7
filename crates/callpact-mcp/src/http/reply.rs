//! The response to one request, while it is being made.

use callpact::Value;
use callpact_http::http::{HeaderMap, StatusCode};
use callpact_http::{Body, BodySender, Bytes, Response};
use tokio::sync::oneshot;

use super::{answers, events};
use crate::message::{self, Batch, INTERNAL_ERROR};

/// It is whole, with any status, or a stream. Once it is a stream, a failure can only be told by an event.
pub(super) struct Reply {
    head: Option<oneshot::Sender<Response>>,
    stream: Option<BodySender>,
    /// The ids of the requests that it answers.
    ids: Vec<Value>,
}

impl Reply {
    pub(super) fn new(head: oneshot::Sender<Response>, ids: Vec<Value>) -> Self {
        Self { head: Some(head), stream: None, ids }
    }

    pub(super) fn answers_requests(&self) -> bool {
        !self.ids.is_empty()
    }

    /// The id of the request, or `null` unless there is exactly one.
    pub(super) fn id(&self) -> Value {
        if let [id] = &self.ids[..] { id.clone() } else { Value::Null }
    }

    /// Makes it a stream with these headers, unless it is one.
    pub(super) fn start_stream(&mut self, headers: HeaderMap) {
        if let Some(head) = self.head.take() {
            let (sender, body) = Body::channel();
            _ = head.send(events::response(headers, body));
            self.stream = Some(sender);
        }
    }

    /// Sends the bytes of an event, and waits while the client is behind.
    pub(super) async fn event(&mut self, bytes: Vec<u8>) {
        self.start_stream(HeaderMap::new());
        if let Some(stream) = &self.stream {
            stream.send(bytes).await;
        }
    }

    pub(super) async fn messages(&mut self, lines: impl IntoIterator<Item = Vec<u8>>) {
        for line in lines {
            self.event(events::write(None, &line)).await;
        }
    }

    /// Ends it with the status and headers of `response`, and with `body`.
    pub(super) async fn whole(&mut self, response: Response, body: Bytes) {
        if let Some(head) = self.head.take() {
            _ = head.send(response.map(|_| body.into()));
        } else if Batch::read(&body).is_some_and(|it| it.messages.iter().any(|it| it.response_id().is_some()))
        {
            self.messages([body.into()]).await;
        } else {
            let status = response.status();
            let errors = self.ids.iter().map(|id| message::line(&answers::error_for(id, status, &body)));
            self.messages(errors.collect::<Vec<_>>()).await;
        }
    }

    /// Ends it with the proxy's own JSON.
    pub(super) async fn json(&mut self, status: StatusCode, body: Vec<u8>) {
        self.whole(callpact_http::response(status, super::JSON, Body::empty()), body.into()).await;
    }

    pub(super) async fn fail(&mut self, status: StatusCode, text: &str) {
        self.json(status, message::line(&message::error(&self.id(), INTERNAL_ERROR, text))).await;
    }
}
