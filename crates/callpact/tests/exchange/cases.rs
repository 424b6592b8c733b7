//! `cases/exchange.jsonl`, which every transport runs too. docs/development.md describes its lines.

use std::sync::LazyLock;

use callpact::Value;
use callpact::exchange::{Exchange, ExchangeOptions};
use callpact::guard::HostCheck;
use callpact_testkit::case_lines;

use crate::transport::{Scripted, Seen, calls, read, run_with};

pub(crate) fn all() -> &'static [Value] {
    static CASES: LazyLock<Vec<Value>> =
        LazyLock::new(|| case_lines("exchange.jsonl").iter().map(|line| line.parse().unwrap()).collect());
    &CASES
}

pub(crate) fn named(name: &str) -> Value {
    all().iter().find(|case| case["name"].as_str() == Some(name)).expect(name).clone()
}

pub(crate) fn upstream(case: &Value) -> Vec<Scripted> {
    items(&case["upstream"]).iter().map(Scripted::of).collect()
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_default()
}

pub(crate) fn run_case(case: &Value, size: usize) -> Seen {
    let (options, is_set) = (&case["options"], |value: &Value| value.as_bool() == Some(true));
    let exchange = Exchange::new(ExchangeOptions {
        retries: options["retries"].as_integer().unwrap_or(2),
        text_calls: is_set(&options["text_calls"]),
        observe: is_set(&options["observe"]),
        ..ExchangeOptions::default()
    });
    let (url, request) = (case["url"].as_str().unwrap(), case["request"].to_string());
    run_with(&exchange.unwrap(), url, &request, &upstream(case), size, |_| HostCheck::Passed)
}

/// What is wrong with `bytes`, which came in place of `original`.
fn text_faults(expected: &Value, bytes: &str, original: &str, faults: &mut Vec<String>) {
    for (key, is_wanted) in [("has", true), ("lacks", false)] {
        let wrong =
            items(&expected[key]).iter().filter(|part| bytes.contains(part.as_str().unwrap()) != is_wanted);
        faults.extend(wrong.map(|part| format!("not `{key}` {part}: {bytes}")));
    }
    if expected.get("same_bytes").is_some() && bytes != original {
        faults.push(format!("other bytes: {bytes}"));
    }
}

fn faults(case: &Value, seen: &Seen) -> Vec<String> {
    let (mut faults, client, scripted) = (Vec::new(), &case["client"], items(&case["upstream"]));
    for (response, (request, _)) in scripted.iter().zip(&seen.requests) {
        text_faults(&response["sees"], request, &case["request"].to_string(), &mut faults);
        faults.extend(request.parse::<Value>().err().map(|error| format!("{error}: {request}")));
    }
    let last_body = scripted.last().and_then(|response| response["body"].as_str());
    text_faults(client, &seen.body, last_body.unwrap_or_default(), &mut faults);

    let choices = client["choices"].as_integer().unwrap_or(1);
    let replies: Vec<_> = (0..choices).map(|choice| read(&seen.body, Some(choice))).collect();
    let (reply, usage) = (&replies[0], replies[0].usage());
    let has_error =
        client["error"].as_str().is_some_and(|code| seen.body.contains(&format!(r#""code":"{code}""#)));
    let found = [
        ("status", u32::from(seen.status).into()),
        ("calls", replies.iter().flat_map(calls).collect()),
        ("text", reply.text().into()),
        ("usage", vec![usage.input, usage.output].into()),
        ("stopped", (reply.refusal().is_some() && reply.stop().is_some()).into()),
        ("error", client["error"].as_str().filter(|_| has_error && reply.refusal().is_some()).into()),
    ];
    for (key, found) in found {
        if client.get(key).is_some_and(|expected: &Value| *expected != found) {
            faults.push(format!("{key} is {found}: {}", seen.body));
        }
    }
    let must_be_whole =
        client.get("calls").is_some() && client.get("error").or(client.get("stopped")).is_none();
    faults
        .extend(reply.refusal().filter(|_| must_be_whole).map(|refusal| format!("{refusal}: {}", seen.body)));
    if seen.requests.len() != scripted.len() {
        faults.push(format!("{} requests", seen.requests.len()));
    }
    faults
}

#[test]
fn every_case_holds() {
    let mut failures = Vec::new();
    for case in all() {
        let seen = run_case(case, usize::MAX);
        failures.extend(faults(case, &seen).iter().map(|fault| format!("{}: {fault}", case["name"])));
    }
    assert!(failures.is_empty(), "{} faults:\n{}", failures.len(), failures.join("\n\n"));
}

#[test]
fn it_makes_no_difference_where_a_body_is_split() {
    for case in all() {
        let whole = run_case(case, usize::MAX);
        for size in [1, 2, 7, 64] {
            let split = run_case(case, size);
            assert_eq!((&split.body, &split.requests), (&whole.body, &whole.requests), "{}", case["name"]);
        }
    }
}
