//! A tool loop through the exchange. The model misspells a key, is asked again, and the tool runs once.
//!
//! `cargo run --example tool_loop` runs it against a scripted model. For a real one, make `post` send the body
//! to `URL` with any HTTP client.

use std::error::Error;

use callpact::exchange::{Exchange, assistant_messages, result_messages};
use callpact::guard::Offer;
use callpact::{Value, def, object};

const URL: &str = "https://api.openai.com/v1/chat/completions";

fn main() -> Result<(), Box<dyn Error>> {
    let pay = def!({ "to": "string", "cents": "number.integer > 0", "dry_run?": "boolean" })?;
    let exchange = Exchange::default().with_tool("pay", Offer::new("pay", pay));
    let route = exchange.route("POST", URL).ok_or("not a model's URL")?;
    let mut messages = vec![object! { "role" => "user", "content" => "Try paying Ada $15." }];
    loop {
        let request = object! { "model" => "gpt-5", "messages" => messages.clone() };
        let mut relay = exchange.open(&route, request.to_string())?;
        let (status, response) = relay.run(|body, _headers| post(body))?;
        if status != 200 {
            return Err(String::from_utf8(response)?.into());
        }
        for line in relay.take_events().into_iter().filter_map(|event| event.line) {
            eprintln!("{line}");
        }
        messages.extend(assistant_messages(route.api(), &response));

        let (calls, mut results) = (relay.calls(), Vec::new());
        for call in &calls {
            println!("running {} with {}", call.name(), call.outcome()?.value());
            results.push((call, call.result_with("The payment would go through.")));
        }
        if results.is_empty() {
            println!("{}", messages[messages.len() - 1]["content"]);
            return Ok(());
        }
        messages.extend(result_messages(route.api(), results));
    }
}

/// Stands in for the provider, and answers the last message.
fn post(body: &[u8]) -> Result<(u16, Vec<u8>), Box<dyn Error>> {
    let request: Value = str::from_utf8(body)?.parse()?;
    let last = request["messages"].as_array().and_then(<[_]>::last).ok_or("no messages")?;
    let call = |arguments: &str| {
        let function = object! { "name" => "pay", "arguments" => arguments };
        let calls = vec![object! { "id" => "call_1", "type" => "function", "function" => function }];
        object! { "finish_reason" => "tool_calls", "message" => object! { "tool_calls" => calls } }
    };
    let choice = match last["content"].as_str().unwrap_or_default() {
        "Try paying Ada $15." => call(r#"{"to": "Ada", "cents": 1500, "dry_rnu": true}"#),
        feedback if feedback.contains("dry_run") => {
            call(r#"{"to": "Ada", "cents": "1500", "dry_run": true}"#)
        }
        _ => object! { "finish_reason" => "stop", "message" => object! { "content" => "It would work." } },
    };
    Ok((200, object! { "choices" => vec![choice] }.to_string().into_bytes()))
}
