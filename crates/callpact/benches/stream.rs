//! A 1 MB call streamed in 16-byte chunks, beside the same call parsed whole.

use callpact::reply::{Offer, Toolset};
use callpact::{ParseOptions, Schema, Value, object};
use callpact_testkit::Race;

const SIZE: usize = 1 << 20;
const CHUNK: usize = 16;

fn main() {
    let code = "    if (name == \"café\") {\n        return lookup(table, name, 42);\n    }\n";
    let file = object! { "path" => "src/table.c", "content" => code.repeat(SIZE / code.len()) };
    let schema =
        r#"{"type": "object", "properties": {"path": {"type": "string"}, "content": {"type": "string"}}}"#;
    race("file", schema, &file.to_string());

    let row = |id: usize| object! { "id" => id, "name" => format!("item number {id}"), "tags" => vec!["new", "sale"] };
    let rows = object! { "rows" => (0..SIZE / 60).map(row).collect::<Value>() };
    let schema = r#"{"type": "object", "properties": {"rows": {"type": "array", "items": {"type": "object",
        "properties": {"id": {"type": "integer"}, "name": {"type": "string"}, "tags": {"type": "array"}}}}}}"#;
    race("rows", schema, &rows.to_string());
}

fn race(title: &str, schema: &str, call: &str) {
    let schema = Schema::from_json_schema(&schema.parse().unwrap()).unwrap();
    let tools = Toolset::new([Offer::new("run", schema.clone())]).unwrap();
    let (response, events) = anthropic(call);
    let options = ParseOptions::default();
    let fed = |watched: bool| {
        let mut stream = schema.stream();
        for chunk in call.as_bytes().chunks(CHUNK) {
            stream.push(chunk);
            if watched {
                std::hint::black_box(stream.partial());
            }
        }
        stream
    };
    let times = Race::default()
        .enter("whole", || schema.parse(call).unwrap().into_value())
        .enter("chunks", || fed(false).finish(&options).unwrap().into_value())
        .enter("watched", || fed(true).finish(&options).unwrap().into_value())
        .enter("whole verdict", || assert!(schema.parse(call).is_ok()))
        .enter("chunks verdict", || assert!(fed(false).finish(&options).is_ok()))
        .enter("response", || assert!(tools.read(&response).is_ok()))
        .enter("events", || {
            let mut stream = tools.stream();
            events.iter().for_each(|event| stream.push_event(event));
            assert!(stream.finish().is_ok());
        })
        .run(&format!("{title}, {} bytes", call.len()));
    for (streamed, whole) in [
        ("chunks", "whole"),
        ("watched", "whole"),
        ("chunks verdict", "whole verdict"),
        ("events", "response"),
    ] {
        println!("  {streamed} / {whole}: {:.2}", times.ratio(streamed, whole));
    }
    println!("  the events hold {} bytes", events.iter().map(String::len).sum::<usize>());
}

/// The call as a whole response, and as events that each carry one chunk.
fn anthropic(call: &str) -> (String, Vec<String>) {
    let block = |input: &str| format!(r#"{{"type":"tool_use","id":"a","name":"run","input":{input}}}"#);
    let mut events =
        vec![format!(r#"{{"type":"content_block_start","index":0,"content_block":{}}}"#, block("{}"))];
    let mut rest = call;
    while !rest.is_empty() {
        let chunk;
        (chunk, rest) = rest.split_at(rest.floor_char_boundary(CHUNK));
        let delta = object! { "type" => "input_json_delta", "partial_json" => chunk };
        events.push(object! { "type" => "content_block_delta", "index" => 0, "delta" => delta }.to_string());
    }
    events.push(r#"{"type":"message_delta","delta":{"stop_reason":"tool_use"}}"#.into());
    events.push(r#"{"type":"message_stop"}"#.into());
    (format!(r#"{{"type":"message","content":[{}],"stop_reason":"tool_use"}}"#, block(call)), events)
}
