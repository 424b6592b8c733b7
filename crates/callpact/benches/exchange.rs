//! One request with 50 real tools through a new exchange, beside serde_json's writing of that request, and the
//! memory of 1,000 open streams.

use callpact::document::Tool;
use callpact::exchange::{BodyEnd, Exchange, ExchangeOptions, Next, Relay};
use callpact::{Value, object};
use callpact_testkit::{Race, case_lines, public_data, read};
use std::sync::Arc;

const OPEN_STREAMS: usize = 1000;

/// The bytes of memory that this process holds, where Linux says.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.trim().strip_suffix(" kB")?.parse::<usize>().ok()? << 10)
}

/// The request of `case`, with the real `tools` after its own.
fn request(case: &Value, tools: &[Tool]) -> Value {
    let declared = |tool: &Tool| {
        let (name, description, schema) =
            (tool.name.clone(), tool.description.clone(), tool.input_schema.clone());
        if case["api"] == "anthropic".into() {
            return object! { "name" => name, "description" => description, "input_schema" => schema };
        }
        let function = object! { "name" => name, "description" => description, "parameters" => schema };
        object! { "type" => "function", "function" => function }
    };
    let mut request = case["request"].clone();
    let listed = request.at_mut(&["tools"].into_iter().collect()).and_then(Value::as_array_mut);
    listed.expect("tools").extend(tools.iter().map(declared));
    request
}

fn main() {
    if !callpact_testkit::has_public_data() {
        return;
    }
    let list = read(public_data("real/tools/github.json")).parse().expect("JSON");
    let tools = Tool::list(&list).expect("tools");
    let cases = case_lines("exchange.jsonl").into_iter().map(|line| line.parse::<Value>().expect("JSON"));
    let is_wanted = |case: &Value| {
        matches!(case["api"].as_str(), Some("openai-chat" | "anthropic"))
            && case["name"].as_str().is_some_and(|name| name.ends_with("a clean call passes"))
    };
    let mut open_streams = Vec::new();
    for case in cases.filter(is_wanted) {
        let request = request(&case, &tools[..50]);
        let (bytes, rival) = (
            Arc::<[u8]>::from(request.to_string().as_bytes()),
            serde_json::from_str::<serde_json::Value>(&request.to_string()).expect("JSON"),
        );
        let text = |value: &Value| value.as_str().expect("a string").to_owned();
        let (url, response) = (text(&case["url"]), &case["upstream"][0]);
        let (content_type, body) = (text(&response["content_type"]), text(&response["body"]));
        let start = |bytes: Arc<[u8]>, body: &[u8]| -> Relay {
            let exchange = Exchange::new(ExchangeOptions::default()).expect("valid options");
            let mut relay =
                exchange.open(&exchange.route("POST", &url).expect("ours"), bytes).expect("a request");
            _ = (relay.begin(200, Some(&content_type)), relay.push(body));
            relay
        };
        let times = Race::default()
            .enter("serde_json", || serde_json::to_string(&rival).expect("JSON"))
            .enter("exchange", || {
                let mut relay = start(bytes.clone(), body.as_bytes());
                assert!(
                    matches!(relay.finish(BodyEnd::Complete), Next::Done { .. }) && relay.failure().is_none()
                );
            })
            .run(&format!("{}, {} KB", text(&case["name"]), bytes.len() / 1000));
        println!("  {:.2}x serde_json's writing of the request", times.ratio("exchange", "serde_json"));

        if let (Some(true), Some(before)) = (case["stream"].as_bool(), resident_bytes()) {
            let half = &body.as_bytes()[..body.len() * 2 / 3];
            open_streams.extend((0..OPEN_STREAMS).map(|_| start(bytes[..].into(), half)));
            let grown = resident_bytes().unwrap_or(before).saturating_sub(before);
            println!("  {OPEN_STREAMS} open streams hold {} MiB", grown >> 20);
        }
    }
}
