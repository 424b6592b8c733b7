//! A transport with scripted responses in place of a network.

use callpact::Value;
use callpact::exchange::{Begin, BodyEnd, Exchange, Head, HeaderEdits, Next, Relay};
use callpact::guard::{HostCheck, Judged};
use callpact::reply::{ReadOptions, Reply, Toolset};

/// A response from upstream.
#[derive(Clone, Debug)]
pub(crate) struct Scripted {
    pub(crate) status: u16,
    pub(crate) content_type: String,
    pub(crate) body: String,
}

impl Scripted {
    pub(crate) fn of(json: &Value) -> Self {
        let text = |key: &str| json[key].as_str().unwrap().to_owned();
        Self {
            status: json["status"].as_integer().unwrap(),
            content_type: text("content_type"),
            body: text("body"),
        }
    }
}

/// What the upstream and the client saw.
#[derive(Debug, Default)]
pub(crate) struct Seen {
    pub(crate) requests: Vec<(String, HeaderEdits)>,
    /// `None` where the upstream's response was passed as it came.
    pub(crate) head: Option<Head>,
    pub(crate) status: u16,
    pub(crate) body: String,
    pub(crate) relay: Option<Relay>,
}

pub(crate) fn run(exchange: &Exchange, url: &str, request: &str, upstream: &[Scripted]) -> Seen {
    run_with(exchange, url, request, upstream, usize::MAX, |_| HostCheck::Passed)
}

/// Sends one request, whose responses come in chunks of `size` bytes and are checked by the host's `check`.
pub(crate) fn run_with(
    exchange: &Exchange,
    url: &str,
    request: &str,
    upstream: &[Scripted],
    size: usize,
    check: impl Fn(&Judged) -> HostCheck,
) -> Seen {
    let mut seen = Seen::default();
    let Some(route) = exchange.route("POST", url) else {
        seen.requests.push((request.into(), HeaderEdits::default()));
        return Seen { status: upstream[0].status, body: upstream[0].body.clone(), ..seen };
    };
    let mut relay = match exchange.open(&route, request.to_owned()) {
        Ok(relay) => relay,
        Err(failure) => {
            let (head, body) = (failure.head(), String::from_utf8(failure.body()).unwrap());
            return Seen { status: head.status, head: Some(head), body, ..seen };
        }
    };
    let mut body = Vec::new();
    loop {
        let response = upstream.get(seen.requests.len()).expect("no more requests than were scripted");
        let sent = String::from_utf8(relay.request().as_ref().to_vec()).unwrap();
        seen.requests.push((sent, relay.request_headers()));
        match relay.begin(response.status, Some(&response.content_type)) {
            Begin::Pass => {
                assert_eq!(seen.head, None, "a response cannot pass into an open stream");
                return Seen {
                    status: response.status,
                    body: response.body.clone(),
                    relay: Some(relay),
                    ..seen
                };
            }
            Begin::Stream(head) => assert_eq!(seen.head.replace(head), None, "one head"),
            Begin::Read => {}
        }
        for chunk in response.body.as_bytes().chunks(size) {
            if relay.wants_more() {
                body.extend(relay.push(chunk));
            }
        }
        assert!(body.is_empty() || seen.head.is_some(), "nothing is written before the head");
        relay.examine(BodyEnd::Complete);
        let verdicts: Vec<_> = relay.to_check().map(|(position, judged)| (position, check(judged))).collect();
        let verdict = |position| verdicts.iter().find(|(own, _)| *own == position).unwrap().1.clone();
        match relay.conclude(|position, _| verdict(position)) {
            Next::Again { bytes } => body.extend(bytes),
            Next::Done { head, bytes } => {
                assert!(head.is_some() != seen.head.is_some(), "one head");
                let head = head.or(seen.head).unwrap();
                body.extend(bytes);
                let body = String::from_utf8(body).unwrap();
                return Seen { status: head.status, head: Some(head), body, relay: Some(relay), ..seen };
            }
            Next::Abort => panic!("no scripted body breaks"),
        }
    }
}

/// What a client that checks nothing reads in `body`.
pub(crate) fn read(body: &str, choice: Option<usize>) -> Reply {
    Toolset::new([]).unwrap().read_with(body, &ReadOptions { choice, ..ReadOptions::default() })
}

/// The name and the arguments of each call in `reply`.
pub(crate) fn calls(reply: &Reply) -> Vec<Value> {
    let call = |call: &callpact::reply::Call| {
        let arguments = call.raw().parse::<Value>().unwrap_or_else(|_| call.raw().into());
        callpact::object! { "name" => call.judged().called_name(), "arguments" => arguments }
    };
    reply.calls().unwrap_or_default().iter().map(call).collect()
}
