//! One request on its way through a [`Proxy`], and its response on the way back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use callpact_http::http::header::CONTENT_TYPE;
use callpact_http::http::{HeaderMap, HeaderValue, Method, StatusCode};
use callpact_http::{Body, Bytes, Error, ErrorKind, Response};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout_at};

use super::events::{EventReader, is_event_stream};
use super::judge::{ClientTransport, Judge};
use super::messages::Messages;
use super::reply::Reply;
use super::{JSON, LAST_EVENT, Request, answers, is_stateless};
use crate::listing::NoList;
use crate::message::{self, Batch, HEADER_MISMATCH, INVALID_PARAMS, METHOD_NOT_FOUND, Message};
use crate::mirror::{self, Mirroring};
use crate::{Action, Proxy};

const LEDGER_POLL: Duration = Duration::from_millis(10);

pub(super) struct Exchange {
    judge: Arc<Judge>,
    proxy: Proxy,
    /// The client's request, without its body.
    request: Request,
    is_stateless: bool,
    reply: Reply,
    start: Instant,
}

/// The lines that one step of the proxy gives.
#[derive(Default)]
struct Step {
    /// There is at most one, since a proxy has only one line of its client's.
    to_server: Option<Vec<u8>>,
    to_client: Vec<Vec<u8>>,
}

/// Why the proxy's request for a page of the list gave none.
enum PageFailure {
    NoList(NoList),
    Transport(Error),
    /// The server turned the request away, as it would the call. The client can act on that, as by logging in.
    Denied(Box<Response>, Bytes),
}

impl Exchange {
    /// Answers `request` through `head`.
    pub(super) async fn run(judge: Arc<Judge>, mut request: Request, head: oneshot::Sender<Response>) {
        // Only a POST carries messages. A body on any other request would reach the server unjudged.
        let body = Some(std::mem::take(request.body_mut())).filter(|_| request.method() == Method::POST);
        let batch = body.as_deref().and_then(Batch::read);
        let (headers, single) = (request.headers(), batch.as_ref().and_then(Batch::single));
        let mut reply = Reply::new(head, batch.as_ref().map(Batch::request_ids).unwrap_or_default());
        let is_stateless = is_stateless(headers, single);
        let mirroring = match (single.filter(|_| is_stateless), judge.client) {
            (None, _) => Mirroring::Nobody,
            (Some(_), ClientTransport::Stdio) => Mirroring::Proxy,
            (Some(message), ClientTransport::Http) => match mirror::check_standard(headers, message) {
                Err(mismatch) if !judge.common.options.observe => {
                    let error = message::error(&reply.id(), HEADER_MISMATCH, &mismatch.to_string());
                    return reply.json(StatusCode::BAD_REQUEST, message::line(&error)).await;
                }
                _ => Mirroring::Client(headers.clone()),
            },
        };
        drop(batch);
        let proxy = Proxy::of_caller(judge.caller(&request), mirroring);
        let mut exchange = Self { judge, proxy, request, is_stateless, reply, start: Instant::now() };
        match body {
            Some(body) => exchange.post(body.into()).await,
            None => exchange.pass_on().await,
        }
    }

    async fn post(&mut self, body: Vec<u8>) {
        let actions = self.proxy.from_client(body, self.start);
        let step = self.act(actions).await;
        let Some(Step { to_server, to_client }) = self.wait_for_list(step).await else { return };
        match (to_server, joined(to_client)) {
            (Some(line), own_answers) => self.forward(self.request_with(line), own_answers).await,
            (None, Some(answer)) => self.reply.json(answers::status_of(&answer), answer).await,
            // The request was cancelled while it waited, and is owed nothing.
            (None, None) if self.reply.answers_requests() => self.reply.start_stream(HeaderMap::new()),
            (None, None) => {
                self.reply.fail(StatusCode::BAD_REQUEST, "the call has no id, and was not run").await
            }
        }
    }

    async fn pass_on(&mut self) {
        let resumed_from = self.request.headers().get(LAST_EVENT);
        if let Some(notices) =
            resumed_from.and_then(|id| self.judge.notices_after(&self.request, id.as_bytes()))
        {
            self.proxy.resume(&notices);
        }
        self.forward(self.request.clone(), None).await;
    }

    fn request_with(&self, line: Vec<u8>) -> Request {
        let mut request = self.request.clone();
        self.proxy.mirror(&line, request.headers_mut());
        request.map(|_| line.into())
    }

    async fn act(&mut self, actions: Vec<Action>) -> Step {
        let mut step = Step::default();
        for action in actions {
            match (action, &self.judge.journal) {
                (Action::ToServer(line), _) => step.to_server = Some(line),
                (Action::ToClient(line), _) => step.to_client.push(line),
                (Action::Log(text), _) => (self.judge.log)(&text),
                (Action::Record(call), Some(journal)) => {
                    journal.record(call);
                    while journal.is_full() {
                        sleep(LEDGER_POLL).await;
                    }
                }
                (Action::Record(_), None) => {}
            }
        }
        step
    }

    async fn take_from_server(&mut self, line: Vec<u8>) -> Step {
        let actions = self.proxy.from_server(line, Instant::now());
        self.act(actions).await
    }

    /// Fetches pages for as long as the proxy asks for them. It gives `None` if that has ended the exchange.
    async fn wait_for_list(&mut self, mut step: Step) -> Option<Step> {
        let deadline = (self.start + self.judge.common.options.patience).into();
        while self.proxy.is_holding() {
            let page = timeout_at(deadline, self.fetch_page(step.to_server.unwrap_or_default())).await;
            let why = match page.unwrap_or(Err(PageFailure::NoList(NoList::Late))) {
                Ok(next) => {
                    step = next;
                    continue;
                }
                Err(PageFailure::NoList(why)) => why,
                Err(PageFailure::Transport(error)) if self.proxy.observes() => {
                    NoList::Broken(error.to_string())
                }
                Err(PageFailure::Denied(response, _)) if self.proxy.observes() => {
                    NoList::Broken(format!("the server answered tools/list with {}", response.status()))
                }
                Err(PageFailure::Transport(error)) => {
                    self.fail(error.kind().status(), &format!("the call was not run: {error}")).await;
                    return None;
                }
                Err(PageFailure::Denied(response, body)) => {
                    let own = answers::error_in(&body).map(|error| message::failure(&self.reply.id(), error));
                    self.reply.whole(*response, own.map_or(body, |own| own.to_string().into())).await;
                    return None;
                }
            };
            let actions = self.proxy.list_failed(why, Instant::now());
            step = self.act(actions).await;
        }
        Some(step)
    }

    async fn fetch_page(&mut self, line: Vec<u8>) -> Result<Step, PageFailure> {
        let id = message::id_in(&line);
        let has_cursor = Batch::read(&line).is_some_and(|it| it.messages[0].params().has("cursor"));
        let (request, server) = (self.request_with(line), self.judge.server.clone());
        let mut response = server.clone().send(request.clone()).await.map_err(PageFailure::Transport)?;
        if !response.status().is_success() {
            let body = take_body(&mut response).await.map_err(PageFailure::Transport)?;
            // These two say something of the list: that there is none, or that it has no such page.
            let error = answers::error_in(&body).filter(|_| message::id_in(&body) == id);
            return match error.and_then(|error| error["code"].as_integer()) {
                Some(METHOD_NOT_FOUND) => Ok(self.take_from_server(body.into()).await),
                Some(INVALID_PARAMS) if has_cursor => Ok(self.take_from_server(body.into()).await),
                _ => Err(PageFailure::Denied(Box::new(response), body)),
            };
        }
        let mut messages = Messages::new(server, request, response, self.judge.limits);
        while let Some(line) = messages.next().await.map_err(PageFailure::Transport)? {
            let (is_page, concerns_client) = match Batch::read(&line).as_ref().and_then(Batch::single) {
                Some(message) => (message.response_id() == Some(&id), concerns_client(message)),
                None => (false, false),
            };
            if is_page {
                messages.finish();
                return Ok(self.take_from_server(line).await);
            } else if concerns_client {
                let step = self.take_from_server(line).await;
                self.reply.messages(step.to_client).await;
            }
        }
        Err(PageFailure::NoList(NoList::Malformed))
    }

    /// Sends `request`, and relays the response together with the proxy's own answers to the rest of its batch.
    async fn forward(&mut self, request: Request, own_answers: Option<Vec<u8>>) {
        let relayed = match self.judge.server.clone().send(request).await {
            Ok(response) if is_event_stream(&response) => {
                return self.relay_events(response, own_answers).await;
            }
            Ok(response) => self.relay_whole(response, own_answers).await,
            Err(error) => Err(error),
        };
        if let Err(error) = relayed {
            let may_have_run =
                error.kind() != ErrorKind::UpstreamUnreachable && self.reply.answers_requests();
            let effect = if may_have_run { "; the request may have taken effect" } else { "" };
            self.fail(error.kind().status(), &format!("{error}{effect}")).await;
        }
    }

    async fn fail(&mut self, status: StatusCode, text: &str) {
        (self.judge.log)(text);
        self.reply.fail(status, text).await;
    }

    async fn relay_whole(
        &mut self,
        mut response: Response,
        own_answers: Option<Vec<u8>>,
    ) -> Result<(), Error> {
        let mut body = take_body(&mut response).await?;
        let (status, is_json_rpc) = (response.status(), Batch::read(&body).is_some());
        let mut lines = Vec::new();
        if is_json_rpc {
            lines = self.take_from_server(body.to_vec()).await.to_client;
        }
        let is_owed = self.proxy.is_busy() && self.request.method() == Method::POST;
        if status.is_success()
            && status != StatusCode::ACCEPTED
            && is_owed
            && answers::error_in(&body).is_none()
        {
            return Err(
                ErrorKind::UpstreamBroken.error("the server's response holds no answer to the request")
            );
        }
        if let Some(own_answers) = own_answers.filter(|_| status.is_success()) {
            lines.push(own_answers);
            *response.status_mut() = StatusCode::OK;
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
        }
        if let Some(line) = joined(lines) {
            body = line.into();
        }
        self.reply.whole(response, body).await;
        Ok(())
    }

    async fn relay_events(&mut self, response: Response, own_answers: Option<Vec<u8>>) {
        let (head, body) = response.into_parts();
        self.reply.start_stream(head.headers);
        self.reply.messages(own_answers).await;
        let is_endless = self.request.method() != Method::POST || !self.proxy.is_busy();
        let body = if is_endless { body.without_timeout() } else { body };
        let mut stopping = self.judge.stopping.subscribe();
        let stopped = async { _ = stopping.wait_for(|is_stopping| *is_stopping).await };
        let failure = tokio::select! {
            failure = self.copy_events(EventReader::new(body, self.judge.limits.max_body)) => failure,
            () = stopped, if is_endless => None,
        };
        if let Some(why) = failure {
            if self.request.method() == Method::GET && !self.proxy.is_busy() {
                (self.judge.log)(&why);
            }
            let actions = self.proxy.stream_failed(&why, self.start, Instant::now());
            let step = self.act(actions).await;
            self.reply.messages(step.to_client).await;
        }
    }

    /// Copies events until they end. It says why, unless the client can resume the stream and get the rest.
    async fn copy_events(&mut self, mut events: EventReader) -> Option<String> {
        let notices = self.proxy.notices();
        let mut can_resume = self.request.method() == Method::GET;
        loop {
            let mut event = match events.next().await {
                Ok(Some(event)) => event,
                Ok(None) => {
                    return (!can_resume).then(|| "the server ended its stream before it answered".into());
                }
                Err(error) if can_resume && error.kind() == ErrorKind::UpstreamBroken => return None,
                Err(error) => return Some(error.to_string()),
            };
            // It names an address for the client's calls, by which they would go past the proxy.
            if event.is_named("endpoint") {
                return Some("the server speaks HTTP+SSE, and the proxy needs Streamable HTTP".into());
            }
            if let Some(id) = event.id.as_ref().filter(|_| !self.is_stateless) {
                can_resume = !id.is_empty();
                if let Some(notices) = &notices {
                    self.judge.keep_notices(&self.request, id, notices);
                }
            }
            if !event.data.trim_ascii().is_empty() {
                let mut lines = self.take_from_server(event.data.clone()).await.to_client;
                event.set_data(lines.pop().unwrap_or_default());
                self.reply.messages(lines).await;
            }
            self.reply.event(event.into_bytes()).await;
        }
    }
}

/// An exchange also ends by being dropped, when its client goes away.
impl Drop for Exchange {
    fn drop(&mut self) {
        self.judge.weigh_caller(&self.request);
    }
}

async fn take_body(response: &mut Response) -> Result<Bytes, Error> {
    std::mem::replace(response.body_mut(), Body::empty()).read_all().await
}

/// Whether the client needs a message that came with the proxy's own list. The server may wait for its answer.
fn concerns_client(message: &Message) -> bool {
    message.method.is_some() && !message.is("notifications/message") && !message.is("notifications/progress")
}

/// One line with the messages of all.
fn joined(mut lines: Vec<Vec<u8>>) -> Option<Vec<u8>> {
    if lines.len() <= 1 {
        return lines.pop();
    }
    let batches = lines.iter().filter_map(|line| Batch::read(line));
    let messages: Vec<_> = batches.flat_map(|batch| batch.messages).map(|it| it.span.bytes()).collect();
    Some(message::array(&messages))
}
