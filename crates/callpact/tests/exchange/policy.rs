//! The cases of tool policy, with their tools listed in a request.

use callpact::exchange::{Exchange, ExchangeOptions};
use callpact::guard::{Policy, ToolNames};
use callpact::{Value, object};
use callpact_testkit::{PolicyResult, run_policy_cases};

use crate::transport::{calls, read, run};
use crate::{CHAT, chat_call, json};

fn names(option: &Value) -> ToolNames {
    match option.as_array() {
        Some(names) => ToolNames::Only(names.iter().map(|name| name.as_str().unwrap().into()).collect()),
        None if option.is_null() => ToolNames::NONE,
        None => ToolNames::All,
    }
}

/// One of MCP's tools as Chat lists it, with its annotations.
fn listed(tool: &Value) -> Value {
    let members = tool.as_object().unwrap().iter();
    let renamed =
        members.map(|(key, value)| (if key == "inputSchema" { "parameters" } else { key }, value.clone()));
    object! { "type" => "function", "function" => Value::Object(renamed.collect()) }
}

#[test]
fn the_cases_of_tool_policy_pass() {
    run_policy_cases("exchange", |line| {
        let case = json(line);
        let (options, call) = (&case["options"], &case["call"]);
        let policy = Policy {
            target: options["target"].as_str().map(|name| name.parse().unwrap()),
            unknown: options["unknown"].as_str().unwrap_or("strip").parse().unwrap(),
            destructive: names(&options["destructive"]),
            read_only: names(&options["read_only"]),
            ..Policy::exchange()
        };
        let exchange = Exchange::new(ExchangeOptions { policy, retries: 0, ..ExchangeOptions::default() });
        let request =
            object! { "tools" => case["tools"].as_array().unwrap().iter().map(listed).collect::<Value>() };
        let reply = chat_call(call["name"].as_str().unwrap(), &call["arguments"].to_string());
        let seen = run(&exchange.unwrap(), CHAT, &request.to_string(), &[reply]);

        let judged = seen.relay.unwrap().tries()[0].judged().next().unwrap().to_json();
        let handed: Vec<_> =
            calls(&read(&seen.body, None)).iter().map(|call| call["arguments"].clone()).collect();
        assert_eq!(handed, Vec::from_iter(judged.get("value").cloned()), "{}", case["id"]);
        PolicyResult::of_outcome(&judged.to_string())
    });
}
