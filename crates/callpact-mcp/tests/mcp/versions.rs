//! A contract whose `write` changes during a session.

use std::time::Duration;

use callpact_contract::contract::Contract;
use callpact_mcp::Options;

use crate::{Effects, TOOLS, Wiretap};

fn session(old_key: &str, step: &str) -> (Contract, Wiretap) {
    let text = format!(
        "contract: read
write: 1
versions:
  1: {{def: {{{old_key}: number.integer}}}}
  2: {{def: {{head: number.integer}}, migrate: [{step}]}}"
    );
    let contract = Contract::from_text(&text).unwrap();
    let mut tap = Wiretap::new(Options { contracts: vec![contract.clone()], ..Options::default() });
    tap.list(TOOLS);
    (contract, tap)
}

#[test]
fn the_client_is_told_once_and_calls_of_both_lists_arrive() {
    let (contract, mut tap) = session("lines", "move: {from: /lines, to: /head}");
    assert_eq!(Effects::of(tap.proxy.tick(tap.now)), Effects::default());
    contract.set_write(2).unwrap();
    let told = Effects::of(tap.proxy.tick(tap.now)).answered();
    assert_eq!(told["method"], "notifications/tools/list_changed".into());
    assert_eq!(Effects::of(tap.proxy.tick(tap.now)), Effects::default());

    let tools = tap.list(TOOLS).answered()["result"]["tools"].clone();
    assert_eq!(tools[1]["inputSchema"]["required"].to_string(), r#"["head"]"#);
    assert_eq!(tap.forwards("read", r#"{"lines":5}"#), r#"{"head":5}"#);
    assert_eq!(tap.forwards("read", r#"{"head":6}"#), r#"{"head":6}"#);
    assert!(tap.call("read", "{}").refusal().contains("head"));
}

#[test]
fn a_call_that_means_something_else_in_each_version_is_refused_while_it_may_be_in_either() {
    let (contract, mut tap) = session("head", "convert: {at: /head, to: integer, scale: 2}");
    contract.set_write(2).unwrap();
    assert_eq!(tap.forwards("read", r#"{"head":5}"#), r#"{"head":500}"#);
    tap.list(TOOLS);
    assert!(tap.call("read", r#"{"head":5}"#).refusal().contains("both the old version and the new"));
    assert_eq!(tap.forwards("read", r#"{"head":0}"#), r#"{"head":0}"#);
    tap.now += Duration::from_secs(601);
    assert_eq!(tap.forwards("read", r#"{"head":5}"#), r#"{"head":5}"#);
}
