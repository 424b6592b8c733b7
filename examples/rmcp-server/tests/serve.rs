//! The example, as a client meets it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

#[test]
fn calls_are_repaired_or_refused() {
    let program = env!("CARGO_BIN_EXE_forecast-server");
    let mut server = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }))
            .unwrap();
        if method == "initialize" {
            writeln!(input, "{}", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
                .unwrap();
        }
        answers.next().unwrap().unwrap().parse::<Value>().unwrap()["result"].take()
    };
    let client = json!({ "name": "test", "version": "1" });
    ask("initialize", json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }));
    assert_eq!(ask("tools/list", json!({}))["tools"][0]["inputSchema"]["properties"]["days"]["maximum"], 14);

    let mut call = |arguments| ask("tools/call", json!({ "name": "forecast", "arguments": arguments }));
    let repaired = call(json!({ "cities": r#"["Oslo", "Lima"]"#, "days": "3", "mood": "hopeful" }));
    assert_eq!(repaired["content"][0]["text"], "3 day(s) of sun in Oslo and Lima");
    assert!(repaired["content"][1]["text"].as_str().unwrap().contains("mood"));
    let refused = call(json!({ "cities": ["Oslo"], "days": 30 }));
    assert_eq!(refused["isError"], true);
    assert!(refused["content"][0]["text"].as_str().unwrap().contains("days must be at most 14"));

    drop(input);
    assert!(server.wait().unwrap().success());
}
