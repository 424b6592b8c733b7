//! The exchange, driven as a transport drives it.

mod aliases;
mod answers;
mod cases;
mod endings;
mod odd_shapes;
mod policy;
mod recorded;
mod requests;
mod streams;
mod transport;
mod tries;
mod unlisted;

use callpact::{Schema, Value, object};
use transport::Scripted;

const CHAT: &str = "https://api.openai.com/v1/chat/completions";

fn json(text: &str) -> Value {
    text.parse().unwrap()
}

fn schema(text: &str) -> Schema {
    Schema::from_json_schema(&json(text)).unwrap()
}

/// A whole response of Chat with `message`.
fn chat(message: Value) -> Scripted {
    let reason = if message.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
    let body = object! { "choices" => vec![object! { "message" => message, "finish_reason" => reason }] };
    Scripted { status: 200, content_type: "application/json".into(), body: body.to_string() }
}

/// The same with one call.
fn chat_call(name: &str, arguments: &str) -> Scripted {
    let call = object! { "id" => "c1", "function" => object! { "name" => name, "arguments" => arguments } };
    chat(object! { "tool_calls" => vec![call] })
}

/// A stream of Chat with one character of `text` in each event.
fn chat_stream(text: &str) -> Scripted {
    let event = |choice: Value| format!("data: {}\n\n", object! { "choices" => vec![choice] });
    let delta =
        |character: char| event(object! { "delta" => object! { "content" => character.to_string() } });
    let end = event(object! { "delta" => object! {}, "finish_reason" => "stop" });
    let body = text.chars().map(delta).collect::<String>() + &end;
    Scripted { status: 200, content_type: "text/event-stream".into(), body }
}
