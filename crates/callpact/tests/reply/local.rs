//! Replies that SmolLM2-360M-Instruct gave on llama.cpp's server and on Ollama, over each of their APIs.

use callpact::reply::{ReadOptions, Reply, Toolset};
use callpact::{Code, Schema, Value};
use callpact_testkit::{read, repository};

use crate::{json, summary};

fn reply(toolset: &Toolset, line: &Value) -> Reply {
    let (body, mut options) = (line["body"].as_str().unwrap(), ReadOptions::default());
    options.max_tokens = line["max_tokens"].as_integer();
    if line["stream"] == Value::Bool(false) {
        return toolset.read_with(body, &options);
    }
    let mut stream = toolset.stream_with(&options);
    for chunk in body.as_bytes().chunks(7) {
        stream.push_sse(chunk);
    }
    stream.finish()
}

/// `.ci/local-models` names a file of fresh replies. Otherwise the recorded ones are read.
#[test]
fn whole_calls_and_answers_are_read_and_cut_off_calls_are_refused() {
    let file = std::env::var_os("CALLPACT_LOCAL_REPLIES")
        .map_or(repository("cases/local/replies.jsonl"), Into::into);
    let lines: Vec<_> = read(file).lines().map(json).collect();
    assert_eq!(lines.len(), 36);
    let tools = json(&read(repository("cases/local/tools.json")));
    let schema = Schema::from_json_schema(&tools[0]["inputSchema"]).unwrap();
    for line in &lines {
        let target = line["server"].as_str().unwrap().parse().unwrap();
        let reply = reply(&Toolset::from_json(&tools).unwrap().for_target(target), line);
        match line["kind"].as_str().unwrap() {
            "call" => {
                // Ollama gives the keys in any order.
                let [call] = &summary(&reply)[..] else { panic!("{line}") };
                let arguments = call.strip_prefix("forecast ").and_then(|text| text.parse().ok());
                assert_eq!(arguments, Some(json(r#"{"city":"Oslo","days":3}"#)), "{line}");
            }
            "answer" => {
                let answer =
                    schema.wire(target).parse(reply.text(), &Default::default()).map(|it| it.into_value());
                assert!(reply.is_ok(), "{line}");
                assert_eq!(answer, Ok(json(r#"{"city":"Oslo","days":3}"#)), "{line}");
            }
            _ => assert_eq!(reply.refusal().map(|it| it.errors()[0].code), Some(Code::Truncated), "{line}"),
        }
    }
}
