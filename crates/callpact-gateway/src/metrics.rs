//! What Prometheus can read.
//!
//! Every label's value is a word of callpact's or an HTTP status. A path, a model or a tool's name would let a client
//! grow the metrics without bound.

use std::sync::Arc;
use std::time::Instant;

use callpact::exchange::Try;
use callpact::wire::Api;
use callpact_http::http::StatusCode;
use callpact_http::{Response, response};
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const SECONDS: [f64; 12] = [0.01, 0.05, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 180.0, 600.0];
/// The status that nginx has made usual for a request whose client left before it was answered.
const CLIENT_LEFT: u16 = 499;

type OneLabel = [(&'static str, &'static str); 1];

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    api: &'static str,
    status: u16,
}

pub(crate) struct Metrics {
    registry: Registry,
    requests: Arc<RequestMetrics>,
    tries: Family<OneLabel, Counter>,
    retries: Counter,
    calls: Family<OneLabel, Counter>,
    errors: Family<OneLabel, Counter>,
}

struct RequestMetrics {
    ended: Family<RequestLabels, Counter>,
    open: Gauge,
    seconds: Family<OneLabel, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let requests = Arc::new(RequestMetrics {
            ended: Family::default(),
            open: Gauge::default(),
            seconds: Family::new_with_constructor(|| Histogram::new(SECONDS)),
        });
        let (tries, calls, errors, retries) =
            (Family::default(), Family::default(), Family::default(), Counter::default());
        let mut registry = Registry::with_prefix("callpact");
        registry.register("requests", "Requests that have ended", requests.ended.clone());
        registry.register("open_requests", "Requests that have not ended", requests.open.clone());
        registry.register("request_seconds", "The time to the end of a response", requests.seconds.clone());
        registry.register("tries", "Replies of the model, by how they ended", tries.clone());
        registry.register("retries", "Times that the model was asked again", retries.clone());
        registry.register("calls", "Calls and structured answers, by their verdict", calls.clone());
        registry.register("errors", "Refusals and failures of connections", errors.clone());
        Self { registry, requests, tries, retries, calls, errors }
    }

    /// Starts to count a request of `api`, or of no API that the exchange knows.
    pub(crate) fn open_request(&self, api: Option<Api>) -> OpenRequest {
        self.requests.open.inc();
        let labels = RequestLabels { api: api.map_or("other", Api::as_str), status: CLIENT_LEFT };
        OpenRequest { metrics: self.requests.clone(), labels, start: Instant::now() }
    }

    pub(crate) fn count_try(&self, attempt: &Try) {
        self.tries.get_or_create(&[("outcome", attempt.outcome().as_str())]).inc();
        self.retries.inc_by((attempt.number() > 1).into());
        for judged in attempt.judged() {
            let outcome = match judged {
                _ if !judged.is_ok() => "refused",
                _ if judged.is_unchecked() => "unchecked",
                _ if judged.is_clean() => "clean",
                _ => "repaired",
            };
            self.calls.get_or_create(&[("outcome", outcome)]).inc();
        }
    }

    pub(crate) fn count_error(&self, code: &'static str) {
        self.errors.get_or_create(&[("code", code)]).inc();
    }

    pub(crate) fn response(&self) -> Response {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("a string takes any text");
        response(StatusCode::OK, CONTENT_TYPE, text)
    }
}

/// A request that counts as open until this is dropped, however it ends.
pub(crate) struct OpenRequest {
    metrics: Arc<RequestMetrics>,
    labels: RequestLabels,
    start: Instant,
}

impl OpenRequest {
    pub(crate) fn set_status(&mut self, status: StatusCode) {
        self.labels.status = status.as_u16();
    }

    /// Ends the request with a response whose body is whole.
    pub(crate) fn answered_with(mut self, response: Response) -> Response {
        self.set_status(response.status());
        response
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        self.metrics.ended.get_or_create(&self.labels).inc();
        let seconds = self.start.elapsed().as_secs_f64();
        self.metrics.seconds.get_or_create(&[("api", self.labels.api)]).observe(seconds);
        self.metrics.open.dec();
    }
}
