//! The [exchange](callpact::exchange) over HTTP, for a client in any language that can change its base URL.
//!
//! A [`Gateway`] moves bytes between its clients and one upstream. What happens to a request, a reply or a call is the
//! exchange's decision, and what a connection may cost is that of [`callpact_http`].

mod budget;
mod conversation;
mod head;
mod log;
mod metrics;

use std::sync::Arc;

use callpact::exchange::{Exchange, Route};
use callpact_http::http::request::Parts;
use callpact_http::http::{HeaderMap, Method, StatusCode};
use callpact_http::{Error, ErrorKind, Handler, Request, Response, SlowWork, Upstream, response};
use callpact_ledger::Journal;

use crate::budget::Budget;
use crate::conversation::Conversation;
use crate::log::Log;
use crate::metrics::{Metrics, OpenRequest};

const HEALTH_PATH: &str = "/healthz";
const METRICS_PATH: &str = "/metrics";

/// Answers the requests of a [`Server`](callpact_http::Server) that runs under [`callpact_http::block_on_threads`].
pub struct Gateway {
    exchange: Exchange,
    upstream: Upstream,
    journal: Option<Journal>,
    budget: Arc<Budget>,
    slow_work: SlowWork,
    metrics: Metrics,
    log: Log,
}

impl Gateway {
    /// A gateway to `upstream`, which records calls in `journal`. `log` is called on a thread of its own, with lines
    /// that hold no key and no value that a model or a user wrote. The bodies of the open requests to a model may have
    /// `max_open_bodies` bytes together.
    pub fn new(
        exchange: Exchange,
        upstream: Upstream,
        journal: Option<Journal>,
        max_open_bodies: usize,
        log: fn(&str),
    ) -> Self {
        let budget = Budget::new(max_open_bodies);
        Self {
            exchange,
            upstream,
            journal,
            budget,
            slow_work: SlowWork::default(),
            metrics: Metrics::new(),
            log: Log::start(log),
        }
    }

    /// Waits for the journal and the log once the server has stopped, having cut off `cut` requests. It gives how many
    /// calls are recorded nowhere.
    pub fn finish(&self, cut: usize) -> usize {
        if cut > 0 {
            self.log.write(format!("{cut} open request(s) were cut off"));
        }
        let lost = self.journal.as_ref().map_or(0, Journal::finish);
        if lost > 0 {
            self.log.write(format!("{lost} call(s) were not recorded"));
        }
        self.log.flush();
        lost
    }

    /// What the exchange makes of the request's method and URL, if the request is one for it.
    fn route(&self, request: &Parts) -> Option<Route> {
        let url = self.upstream.url_of(&request.uri).ok()?;
        self.exchange.route(request.method.as_str(), &url.to_string())
    }

    /// Sends a request that asks no model for a reply. Neither its body nor the response's is read here.
    async fn pass(self: Arc<Self>, request: Request, open: OpenRequest) -> Response {
        match self.upstream.send(request).await {
            Ok(response) => self.pass_on(response, open),
            Err(error) => open.answered_with(self.error_response(None, &error)),
        }
    }

    /// Gives the client the upstream's response as it is.
    fn pass_on(self: Arc<Self>, response: Response, mut open: OpenRequest) -> Response {
        open.set_status(response.status());
        response.map(|body| {
            body.on_end(move |error| {
                if let Some(error) = error {
                    self.note(error);
                }
                drop(open);
            })
        })
    }

    /// Counts and logs an error of the transport.
    fn note(&self, error: &Error) {
        self.metrics.count_error(error.kind().code());
        self.log.write(error.to_string());
    }

    /// Notes `error`, and words it in the shape of the route's API. Other paths get the shape that most APIs share.
    fn error_response(&self, route: Option<Route>, error: &Error) -> Response {
        self.note(error);
        let route = route.or_else(|| self.exchange.route("POST", "/v1/chat/completions"));
        let failure = route
            .expect("a path of Chat Completions")
            .failure(error.kind().status().as_u16(), &error.to_string());
        let response = head::response(&failure.head(), HeaderMap::new(), failure.body().into());
        head::with_error_code(response, error.kind())
    }
}

impl Handler for Gateway {
    async fn handle(self: Arc<Self>, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        match (&parts.method, parts.uri.path()) {
            (&Method::GET | &Method::HEAD, HEALTH_PATH) => {
                return response(StatusCode::OK, "application/json", "{\"status\":\"ok\"}\n");
            }
            (&Method::GET | &Method::HEAD, METRICS_PATH) => return self.metrics.response(),
            _ => {}
        }
        let route = self.route(&parts);
        let open = self.metrics.open_request(route.as_ref().map(Route::api));
        let Some(route) = route else { return self.pass(Request::from_parts(parts, body), open).await };

        let mut share = self.budget.empty_share();
        // A call that has been judged is always queued, so the queue is bounded by taking no more requests.
        let body = match self.journal.as_ref().is_some_and(Journal::is_full) {
            true => Err(ErrorKind::Overloaded.error("the ledger is too far behind to record more calls")),
            false => body.read_all_if(|bytes| share.grow(bytes)).await,
        };
        match body {
            Ok(body) => Conversation::answer(self, &route, parts, body, share, open).await,
            Err(error) => open.answered_with(self.error_response(Some(route), &error)),
        }
    }

    fn refuse(&self, request: &Parts, error: &Error) -> Response {
        let route = self.route(request);
        self.metrics
            .open_request(route.as_ref().map(Route::api))
            .answered_with(self.error_response(route, error))
    }
}
