//! Replies that other projects recorded from providers, against what an independent reader made of them.

use std::collections::BTreeMap;

use callpact::reply::{Call, ReadOptions, Reply, Toolset};
use callpact::{Code, Value};
use callpact_testkit::{needs, public_data, read, repository};

use crate::json;

/// The normal stop reasons in the recordings, written out so that the product's own list is not trusted.
const NORMAL: [&str; 11] = [
    "stop",
    "STOP",
    "tool_calls",
    "tool_use",
    "end_turn",
    "stop_sequence",
    "completed",
    "requires_action",
    "COMPLETE",
    "TOOL_CALL",
    "STOP_SEQUENCE",
];

#[test]
#[needs(CALLPACT_DATA)]
fn every_recorded_reply_is_read_or_refused_for_a_true_reason() {
    let (mut verdicts, mut wrong) = (BTreeMap::new(), Vec::new());
    for line in read(public_data("replies/replies.jsonl")).lines() {
        let record = json(line);
        match verdict(&record) {
            Ok(verdict) => *verdicts.entry(verdict).or_insert(0) += 1,
            Err(why) => wrong.push(format!("{} {}: {why}", record["id"], record["api"])),
        }
    }
    assert!(wrong.is_empty(), "{} are misread:\n{}\n{verdicts:#?}", wrong.len(), wrong.join("\n"));
    let page = read(repository("docs/performance.md"));
    let unlisted = verdicts.iter().any(|(verdict, count)| {
        !page.to_lowercase().contains(&format!("| {} | {count} |", verdict.to_lowercase()))
    });
    assert!(!unlisted, "docs/performance.md has other counts than {verdicts:#?}");
}

/// What became of a recording, if the recording itself shows that to be right.
fn verdict(record: &Value) -> Result<&'static str, String> {
    let tools = match Toolset::from_json(&record["tools"]) {
        Ok(tools) => tools,
        Err(_) if record["status"] == 400.into() => return Ok("a schema that the provider refused too"),
        Err(error) => return Err(error.to_string()),
    };
    let body = record["body"].as_str().unwrap();
    let reply = tools.read(body);
    if record["stream"] == true.into()
        && !body.trim_start().starts_with('[')
        && record["status"] == 200.into()
    {
        let mut stream = tools.stream();
        for chunk in body.as_bytes().chunks(61) {
            stream.push_sse(chunk);
        }
        same("the reply in chunks", stream.finish().to_json(), reply.to_json())?;
    }
    if record["status"] != 200.into() {
        return reply.calls().err().map(|_| "an HTTP error").ok_or_else(|| "an error passed".into());
    }
    let first = tools.read_with(body, &ReadOptions { choice: Some(0), ..ReadOptions::default() });
    if first.to_json() != reply.to_json() {
        // The independent reader took the first answer.
        compared(&first, record)?;
        same("the refusal", reply.refusal().map(|it| it.errors()[0].code), Some(Code::Response))?;
        return Ok("several answers, and none chosen");
    }
    compared(&reply, record)
}

fn compared(reply: &Reply, record: &Value) -> Result<&'static str, String> {
    let (calls, expected) = (reply.calls().unwrap_or_default(), record["calls"].as_array().unwrap());
    same("the number of calls", calls.len(), expected.len())?;
    for (call, expected) in calls.iter().zip(expected) {
        same_call(call, expected)?;
    }
    if let Some(text) = record["text"].as_str() {
        same("the text", reply.text(), text)?;
    }
    if reply.refusal().is_some() {
        return reason_for_reply(reply, record);
    }
    same("the API", reply.api().map(|api| api.as_str()), record["api"].as_str())?;
    same("the stop reason", reply.stop(), record["stop"].as_str())?;
    if reply.stop().is_some_and(|stop| !NORMAL.contains(&stop)) {
        return Err("an abnormal end passed".into());
    }
    let mut verdict =
        if calls.iter().all(|call| call.judged().is_clean()) { "read" } else { "read and repaired" };
    for (call, expected) in calls.iter().zip(expected).filter(|(call, _)| !call.judged().is_ok()) {
        verdict = reason_for_call(call, expected, record)?;
    }
    Ok(verdict)
}

fn same<T: PartialEq + std::fmt::Debug>(what: &str, found: T, expected: T) -> Result<(), String> {
    if found == expected { Ok(()) } else { Err(format!("{what} is {found:.200?}, not {expected:.200?}")) }
}

fn same_call(call: &Call, expected: &Value) -> Result<(), String> {
    same("the name", call.judged().called_name(), expected["name"].as_str().unwrap_or_default())?;
    same("the namespace", call.namespace(), expected["namespace"].as_str())?;
    same(
        "the id",
        call.sent_id().or(call.id()).unwrap_or_default(),
        expected["id"].as_str().unwrap_or_default(),
    )?;
    let sent = match call.raw() {
        "" if expected["arguments"].as_object().is_some() => json("{}"),
        raw => raw.parse().unwrap_or_else(|_| Value::from(raw)),
    };
    same("what was sent", &sent, &expected["arguments"])?;
    match call.outcome() {
        Ok(accepted) if accepted.repairs().is_empty() => same("the value", accepted.value(), &sent),
        _ => Ok(()),
    }
}

fn reason_for_reply(reply: &Reply, record: &Value) -> Result<&'static str, String> {
    let (refusal, body) = (reply.refusal().unwrap(), record["body"].as_str().unwrap());
    let has = |text: &str| body.replace(": ", ":").contains(text);
    Ok(match (refusal.errors()[0].code, record["stop"].as_str()) {
        (Code::Truncated, Some(stop)) if !NORMAL.contains(&stop) => "cut off",
        (Code::Stopped, Some(stop)) if !NORMAL.contains(&stop) => "filtered, refused or failed",
        (Code::Stopped, _) if has(r#""refusal":""#) || has(r#""blockReason":"#) => {
            "filtered, refused or failed"
        }
        (Code::Stopped, _) if has(r#""error":{"#) => "an error inside a reply",
        (Code::Truncated, None) => "no stop reason",
        (Code::Truncated, _)
            if has(r#""native_finish_reason":"length""#)
                || has(r#""native_finish_reason":"max_output_tokens""#) =>
        {
            "cut off, with a normal stop reason"
        }
        (Code::Truncated, _) if spent_its_limit(body) => "cut off, with a normal stop reason",
        _ => return Err(format!("refused at the stop reason {}: {refusal}", record["stop"])),
    })
}

fn spent_its_limit(body: &str) -> bool {
    let response = body.parse::<Value>().unwrap_or_default();
    response.get("max_output_tokens") == Some(&response["usage"]["output_tokens"])
}

fn reason_for_call(call: &Call, expected: &Value, record: &Value) -> Result<&'static str, String> {
    let name = Value::from(call.name().trim_end_matches("_call"));
    match call.judged().tool() {
        None if !record["tools"].to_string().contains(&name.to_string()) => {
            Ok("a tool that is not in the list")
        }
        Some(_) if expected["arguments"].as_str().is_some() => Ok("arguments that are not JSON"),
        Some(tool) if tool.schema().validate_value(expected["arguments"].clone()).is_err() => {
            Ok("arguments that break the schema")
        }
        _ => Err(format!("{} {} refused: {}", call.name(), call.raw(), call.outcome().unwrap_err())),
    }
}
