//! The exchange, on any request and any response.

use callpact::exchange::{Begin, BodyEnd, Exchange, ExchangeOptions, Next, Relay, TryOutcome};
use callpact::json::Span;
use callpact::reply::{Call, ReadOptions, Toolset};

use crate::halves;

pub(crate) const ROUTES: [(&str, &str); 5] = [
    ("openai-chat", "/v1/chat/completions"),
    ("openai-responses", "/v1/responses"),
    ("anthropic", "/v1/messages"),
    ("gemini", "/m:generateContent"),
    ("ollama", "/api/chat"),
];

/// The client finds no call but those that were accepted, every request that is sent is JSON if the client's
/// was, and where the response is split changes nothing.
///
/// The first byte chooses the API, and the second the options. The upstream gives every try the same response.
pub fn exchange(input: &[u8]) {
    let [api, options, input @ ..] = input else { return };
    let (request, response) = halves(input);
    let (api, url) = ROUTES[usize::from(api.wrapping_sub(b'0')) % ROUTES.len()];
    let content_type =
        if options & 1 == 1 && api != "ollama" { "text/event-stream" } else { "application/json" };
    let options = ExchangeOptions { retries: 1, text_calls: options & 2 == 2, ..ExchangeOptions::default() };
    let exchange = Exchange::new(options).expect("valid options");
    let route = exchange.route("POST", url).expect("a known path");
    let is_json = |bytes: &[u8]| Span::read(bytes, 0).is_ok_and(|span| span.to_value().is_some());

    let run = |size: usize| -> Option<(Relay, Vec<u8>)> {
        let (mut relay, mut body) = (exchange.open(&route, request.to_vec()).ok()?, Vec::new());
        loop {
            assert!(is_json(relay.request().as_ref()) || !is_json(request));
            if relay.begin(200, Some(content_type)) == Begin::Pass {
                return None;
            }
            for chunk in response.chunks(size) {
                body.extend(relay.push(chunk));
                _ = (relay.take_partial_changes(), relay.take_items());
            }
            match relay.finish(BodyEnd::Complete) {
                Next::Again { bytes } => body.extend(bytes),
                Next::Done { bytes, .. } => return Some((relay, [body, bytes].concat())),
                Next::Abort => panic!("only an observer aborts"),
            }
        }
    };
    let Some((relay, body)) = run(usize::MAX) else { return };
    assert_eq!(run(1 + input.len() % 7).map(|(_, body)| body).as_ref(), Some(&body));

    let is_accepted = relay.failure().is_none()
        && relay.tries().last().is_some_and(|attempt| attempt.outcome() <= TryOutcome::Stopped);
    let first_choice = ReadOptions { choice: Some(0), ..ReadOptions::default() };
    let seen = Toolset::new([]).expect("no tools").read_with(&body, &first_choice);
    let handed = if is_accepted { relay.calls() } else { Vec::new() };
    for call in seen.calls().unwrap_or_default() {
        let is_same = |accepted: &Call| {
            let value = accepted.outcome().expect("only accepted calls are handed on").value();
            accepted.judged().is_unchecked() || call.raw().parse().as_ref() == Ok(value)
        };
        assert!(handed.iter().any(is_same), "{} was not accepted", call.raw());
    }
}
