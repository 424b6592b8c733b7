//! Toolsets, whole responses and streams.

mod aliases;
mod apis;
mod changes;
mod guard;
mod identity;
mod lists;
mod local;
mod lost;
mod providers;
mod recorded;
mod streams;
mod text_cases;
mod whole;
mod written;

use callpact::Value;
use callpact::reply::{Reply, Toolset};

fn json(text: &str) -> Value {
    text.parse().unwrap_or_else(|error| panic!("{error}: {text}"))
}

fn tools() -> Toolset {
    let tools = r#"[
        {"name": "forecast", "inputSchema": {"type": "object", "required": ["city"],
            "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}},
        {"name": "now", "inputSchema": {"type": "object", "properties": {}}},
        {"name": "files.delete", "annotations": {"destructiveHint": true},
            "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}}}
    ]"#;
    Toolset::from_json(&json(tools)).unwrap()
}

/// Each call as its name and then its value or first error code, or else the reply's error code.
fn summary(reply: &Reply) -> Vec<String> {
    let code = |refusal: callpact::Refusal| refusal.errors()[0].code.to_string();
    let call = |call: &callpact::reply::Call| {
        format!(
            "{} {}",
            call.name(),
            call.outcome().map_or_else(code, |accepted| accepted.value().to_string())
        )
    };
    reply.calls().map_or_else(|refusal| vec![code(refusal)], |calls| calls.iter().map(call).collect())
}
