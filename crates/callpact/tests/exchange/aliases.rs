//! Requests and replies that have a tool's old name.

use callpact::exchange::{Exchange, ExchangeOptions, ToolSettings};
use callpact::guard::Policy;

use crate::transport::{calls, read, run};
use crate::{CHAT, chat_call, json, schema};

fn renaming() -> Exchange {
    let policy = Policy { aliases: vec![("lookup".into(), "find".into())], ..Policy::exchange() };
    Exchange::new(ExchangeOptions { policy, retries: 0, ..ExchangeOptions::default() }).unwrap()
}

/// A request whose history and whose choice have the old name, with a tool for each of `functions`.
fn request(functions: &[&str]) -> String {
    let parameters = r#"{"type": "object", "properties": {"id": {"type": "integer"}}}"#;
    let tool =
        |members| format!(r#"{{"type": "function", "function": {{{members}, "parameters": {parameters}}}}}"#);
    format!(
        r#"{{"tools": [{}], "tool_choice": {{"type": "function", "function": {{"name": "lookup"}}}}, "messages": [
            {{"role": "assistant", "tool_calls": [{{"id": "c0", "function": {{"name": "lookup", "arguments": "{{}}"}}}}]}},
            {{"role": "tool", "tool_call_id": "c0", "content": "none"}}]}}"#,
        functions.iter().map(tool).collect::<Vec<_>>().join(",")
    )
}

#[test]
fn the_model_and_the_client_see_only_the_new_name() {
    for (exchange, function) in
        [(renaming(), r#""name": "find""#), (Exchange::default(), r#""name": "find", "aliases": ["lookup"]"#)]
    {
        let seen = run(&exchange, CHAT, &request(&[function]), &[chat_call("lookup", r#"{"id": 1}"#)]);
        let sent = &seen.requests[0].0;
        assert!(!sent.contains("lookup") && !sent.contains("aliases"), "{sent}");
        assert_eq!(sent.matches(r#""find""#).count(), 3, "{sent}");
        assert_eq!(calls(&read(&seen.body, None)), [json(r#"{"name": "find", "arguments": {"id": 1}}"#)]);
    }
}

#[test]
fn a_client_that_still_lists_the_old_name_keeps_it() {
    let seen = run(&renaming(), CHAT, &request(&[r#""name": "lookup""#]), &[chat_call("lookup", "{}")]);
    assert_eq!(calls(&read(&seen.body, None)), [json(r#"{"name": "lookup", "arguments": {}}"#)]);
}

#[test]
fn a_request_that_lists_both_names_is_refused() {
    let seen = run(&renaming(), CHAT, &request(&[r#""name": "lookup""#, r#""name": "find""#]), &[]);
    assert_eq!((seen.status, seen.requests.len()), (400, 0));
    assert!(seen.body.contains("also the name of a tool"), "{}", seen.body);
}

#[test]
fn settings_under_the_old_name_still_hold() {
    let small = schema(r#"{"type": "object", "properties": {"id": {"type": "integer", "maximum": 5}}}"#);
    let settings = ToolSettings { sensitive: vec!["/id".parse().unwrap()], ..small.into() };
    let exchange = renaming().with_tool("lookup", settings);
    for name in ["lookup", "find"] {
        let seen =
            run(&exchange, CHAT, &request(&[r#""name": "find""#]), &[chat_call(name, r#"{"id": 987654}"#)]);
        assert!(seen.status >= 400 && !seen.body.contains("987654"), "{}", seen.body);
    }
}
