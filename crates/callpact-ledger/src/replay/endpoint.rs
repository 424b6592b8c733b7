//! Asking an OpenAI-compatible endpoint, within limits.

use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::http::{HeaderValue, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::{ErrorKind, MASK, Result, Time};

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_ANSWER: u64 = 64 << 20;
const PATH: &str = "/chat/completions";

/// An OpenAI-compatible endpoint, and the limits on using it.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// Its base, such as `https://host/v1`, or the whole URL of its chat completions.
    pub url: String,
    /// The model to ask, in place of the one in each stored request.
    pub model: String,
    /// The environment variable that holds the key: `CALLPACT_API_KEY` by default. If it is not set,
    /// no key is sent.
    pub key_variable: String,
    /// How long one request may take: 60 seconds by default.
    pub timeout: Duration,
    /// How often a request is sent again after a time-out, a lost connection, 408, 429 or 5xx: 3 by default.
    pub retries: u32,
    /// The longest `Retry-After` that is waited out: 60 seconds by default. A longer one ends the replay.
    pub longest_wait: Duration,
    /// The most requests that are sent, retries included: 100 by default.
    pub most_requests: u64,
}

impl Endpoint {
    /// An endpoint with the default limits.
    pub fn new(url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            model: model.into(),
            key_variable: "CALLPACT_API_KEY".into(),
            timeout: Duration::from_secs(60),
            retries: 3,
            longest_wait: Duration::from_secs(60),
            most_requests: 100,
        }
    }
}

/// Why there is no answer. No reason quotes the endpoint, whose errors may repeat the key or the request.
pub(super) enum Silence {
    /// This call failed.
    Failed(String),
    /// This call failed, and every other would.
    Hopeless(String),
    /// The cap on requests is reached.
    Capped,
}

pub(super) struct Client<'a> {
    limits: &'a Endpoint,
    agent: Agent,
    url: String,
    key: Option<String>,
    pub(super) sent: u64,
}

impl<'a> Client<'a> {
    pub(super) fn new(limits: &'a Endpoint) -> Result<Self> {
        let invalid = |why: String| ErrorKind::Invalid.error(why);
        let uri =
            limits.url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let Some((uri, place)) = uri.as_ref().and_then(|uri| Some((uri, uri.authority()?))) else {
            return Err(invalid("the endpoint must be an http:// or https:// URL".into()));
        };
        let variable = &limits.key_variable;
        if place.as_str().contains('@') {
            return Err(invalid(format!(
                "the endpoint's URL must hold no password; put the key in {variable}"
            )));
        }
        let key = std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let local = crate::tls::is_loopback(place.host());
        let secure = uri.scheme_str() == Some("https");
        match &key {
            Some(key) if HeaderValue::from_str(key).is_err() => {
                return Err(invalid(format!("{variable} holds a control character")));
            }
            Some(_) if !secure && !local => {
                return Err(invalid(format!("{variable} is sent to another machine only over https")));
            }
            _ => {}
        }
        let roots = if secure { rustls_native_certs::load_native_certs().certs } else { Vec::new() };
        let roots: Vec<_> = roots.iter().map(|root| Certificate::from_der(root).to_owned()).collect();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(crate::tls::provider()))
            .root_certs(RootCerts::new_with_certs(&roots));
        // A redirect would take the stored request to a place that the user did not name.
        let config =
            Agent::config_builder().http_status_as_error(false).max_redirects(0).tls_config(tls.build());
        let config = if local { config.proxy(None) } else { config };
        let base = uri.path().trim_end_matches('/').trim_end_matches(PATH);
        let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
        let url = format!("{}://{place}{base}{PATH}{query}", uri.scheme_str().unwrap_or_default());
        Ok(Self {
            limits,
            agent: config.timeout_global(Some(limits.timeout)).build().new_agent(),
            url,
            key,
            sent: 0,
        })
    }

    /// Sends `body`, again if need be, and gives the answer.
    pub(super) fn ask(&mut self, body: &str) -> Result<String, Silence> {
        if self.sent >= self.limits.most_requests {
            return Err(Silence::Capped);
        }
        let (mut retries, mut pause) = (self.limits.retries, FIRST_PAUSE);
        loop {
            self.sent += 1;
            let (why, asked) = match self.send(body) {
                Ok((status, _, text)) if status.is_success() => return Ok(text),
                Ok((status, asked, _)) => (retriable(status)?, asked),
                Err(ureq::Error::Timeout(_)) => ("the endpoint did not answer in time".into(), None),
                Err(ureq::Error::Io(error)) => {
                    (format!("the connection to the endpoint failed: {error}"), None)
                }
                Err(ureq::Error::HostNotFound) => {
                    return Err(Silence::Hopeless("the endpoint's host is not known".into()));
                }
                Err(ureq::Error::Rustls(error)) => {
                    return Err(Silence::Hopeless(format!("TLS failed: {error}")));
                }
                Err(_) => ("the endpoint's answer could not be read".into(), None),
            };
            if let Some(wait) = asked.filter(|wait| *wait > self.limits.longest_wait) {
                return Err(Silence::Hopeless(format!("{why}, and asks for a wait of {} s", wait.as_secs())));
            }
            let capped = self.sent >= self.limits.most_requests;
            // What the endpoint asked for holds for the next call too.
            if !capped && (retries > 0 || asked.is_some()) {
                std::thread::sleep(asked.unwrap_or(pause.min(self.limits.longest_wait)));
            }
            if retries == 0 || capped {
                return Err(Silence::Failed(why));
            }
            (retries, pause) = (retries - 1, pause.saturating_mul(2));
        }
    }

    fn send(&self, body: &str) -> Result<(StatusCode, Option<Duration>, String), ureq::Error> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(key) = &self.key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        let mut response = request.send(body)?;
        let asked = response.headers().get("retry-after").and_then(|it| retry_after(it.to_str().ok()?));
        let text = match response.status().is_success() {
            true => response.body_mut().with_config().limit(LONGEST_ANSWER).read_to_string()?,
            false => String::new(),
        };
        Ok((response.status(), asked, text))
    }

    /// An answer may repeat the key, and a report may quote the answer.
    pub(super) fn without_key(&self, answer: String) -> String {
        // Placeholders such as "x" are keys too, and would be found in any answer.
        match self.key.as_deref().filter(|key| key.len() >= 8) {
            Some(key) => answer.replace(key, MASK),
            None => answer,
        }
    }
}

/// The reason, if `status` is worth another try.
fn retriable(status: StatusCode) -> Result<String, Silence> {
    let why = format!("the endpoint answered {status}");
    match status.as_u16() {
        408 | 429 | 500.. => Ok(why),
        300..=399 | 401..=405 => Err(Silence::Hopeless(why)),
        _ => Err(Silence::Failed(why)),
    }
}

/// Seconds, or an HTTP date.
fn retry_after(header: &str) -> Option<Duration> {
    let seconds = header.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.or_else(|| {
        let left = chrono::DateTime::parse_from_rfc2822(header.trim()).ok()?.timestamp_millis()
            - Time::now().unix_millis();
        Some(Duration::from_millis(left.try_into().unwrap_or(0)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Making a client sends nothing. `PATH` stands in for a variable that holds a key.
    fn url_for(url: &str) -> Result<String, String> {
        let endpoint = Endpoint { key_variable: "PATH".into(), ..Endpoint::new(url, "m") };
        Client::new(&endpoint).map(|client| client.url).map_err(|error| error.to_string())
    }

    #[test]
    fn a_key_never_leaves_the_machine_in_the_clear() {
        assert_eq!(
            url_for("http://model.invalid/v1").unwrap_err(),
            "PATH is sent to another machine only over https"
        );
        assert!(!url_for("https://me:hunter2@model.invalid/v1").unwrap_err().contains("hunter2"));
        for url in ["https://model.invalid/v1/?v=2", "https://model.invalid/v1/chat/completions?v=2"] {
            assert_eq!(url_for(url).unwrap(), "https://model.invalid/v1/chat/completions?v=2");
        }
    }
}
