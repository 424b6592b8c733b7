//! The inputs that fuzzing starts from.

use callpact::{Value, object};
use callpact_testkit::case_lines;
use callpact_testkit::generate::{schema_with_values, spell};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

const GENERATED_SCHEMAS: u64 = 150;

const RESPONSES: [&str; 6] = [
    r#"{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{\"a\":[1]}"}}]}}]}"#,
    r#"{"type":"message","stop_reason":"tool_use","content":[{"type":"tool_use","id":"1","name":"f","input":{"a":[1]}}]}"#,
    r#"data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"id":"1","function":{"name":"f","arguments":"{\"a\":"}}]}}]}

data: {"choices":[{"index":0,"delta":{"tool_calls":[{"index":0,"function":{"arguments":"[1]}"}}]},"finish_reason":"tool_calls"}]}

data: [DONE]

"#,
    r#"data: {"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"1","name":"f","input":{}}}

data: {"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{\"a\":[1]}"}}

data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}

data: {"type":"message_stop"}

"#,
    r#"data: {"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"f","args":{"a":[1]}}}]}}]}

"#,
    r#"data: {"type":"response.output_item.added","output_index":0,"item":{"type":"function_call","call_id":"1","name":"f","arguments":""}}

data: {"type":"response.function_call_arguments.delta","output_index":0,"delta":"{\"a\":[1]}"}

data: {"type":"response.completed","response":{"status":"completed"}}

"#,
];

/// Schemas with defaults to fill or keys to strip, each with a text.
const EDITED: [(&str, &str); 4] = [
    (
        r#"{"def":{"rows":[{"a":"number = 1","b?":"string"},"[]"],"c":"string = 'x'"}}"#,
        r#"{"rows":[{ },{"a":2},{"b":"}"}]}"#,
    ),
    (
        r#"{"def":{"+":"delete","a":"number = 1","b?":{"+":"delete"}}}"#,
        r#"{"x":[1] , "b":{"y":2,"z":3}, "w":{}}"#,
    ),
    (
        r#"{"def":[{"k":"'a'","n":"number = 1"},"|",{"k":"'b'","[/^x/]":{"m":"boolean = true"}}]}"#,
        r#"{"x1":{},"k":"b"}"#,
    ),
    (
        r#"{"items":{"properties":{"a":{"default":[1]},"b":{"type":"string","default":null}}}}"#,
        r#"[{},{"a":0}]"#,
    ),
];

/// Each of [`EDITED`] at two lengths, since the length decides whether JSON Schema's defaults are filled.
fn edited() -> Vec<String> {
    EDITED
        .iter()
        .flat_map(|(schema, text)| ["", " "].map(|space| format!("{schema}\0{text}{space}")))
        .collect()
}

fn cases(file: &str) -> impl Iterator<Item = Value> {
    case_lines(file).into_iter().map(|line| line.parse().expect("a case is JSON"))
}

fn model_texts() -> Vec<String> {
    let seed = |case: Value| format!("{}\0{}", case["schema"], case["input"].as_str().unwrap_or_default());
    cases("parsing.jsonl").map(seed).collect()
}

/// Each case's request and first response, after the two bytes that choose its API and its options.
fn exchanges() -> Vec<String> {
    let seed = |case: Value| {
        let api = crate::exchange::ROUTES.iter().position(|(api, _)| Some(*api) == case["api"].as_str())?;
        let is_streamed = u8::from(case["stream"] == true.into());
        let options = is_streamed + 2 * u8::from(case["options"].get("text_calls").is_some());
        Some(format!("{api}{options}{}\0{}", case["request"], case["upstream"][0]["body"].as_str()?))
    };
    cases("exchange.jsonl").filter_map(seed).collect()
}

/// Each case's text, and its first half joined to the second half of another's.
fn written_calls() -> Vec<String> {
    let cases = ["text-calls.jsonl", "text-calls-rules.jsonl"].into_iter().flat_map(cases);
    let texts: Vec<String> = cases.map(|case| case["text"].as_str().unwrap_or_default().into()).collect();
    let middle = |text: &str| text.floor_char_boundary(text.len() / 2);
    let pairs = texts.iter().zip(texts.iter().rev());
    let joined = pairs.map(|(one, other)| [&one[..middle(one)], &other[middle(other)..]].concat());
    texts.iter().cloned().chain(joined).collect()
}

fn definitions() -> Vec<String> {
    let seed = |case: Value| match (case["def"].as_str(), case.get("scope")) {
        (_, Some(scope)) => format!(
            "{}\0{}",
            object! { "def" => case["def"].clone(), "scope" => scope.clone() },
            case["input"]
        ),
        (Some(expression), None) if expression.len() % 2 == 0 => format!("{expression}\0{}", case["input"]),
        _ => format!("{}\0{}", object! { "def" => case["def"].clone() }, case["input"]),
    };
    cases("definitions.jsonl").map(seed).collect()
}

fn generated() -> Vec<String> {
    let mut runner = TestRunner::new(callpact_testkit::seeded(1));
    let mut seeds = Vec::new();
    for number in 0..GENERATED_SCHEMAS {
        let (schema, values) = schema_with_values(2).new_tree(&mut runner).expect("a schema").current();
        seeds.extend(values.iter().map(|value| format!("{schema}\0{}", spell(value, number))));
    }
    seeds
}

/// Rows of choices, for a property that builds its own text.
fn choices() -> Vec<String> {
    let mut runner = TestRunner::new(callpact_testkit::seeded(1));
    let mut row = || "[ -~]{80}".new_tree(&mut runner).expect("a row").current();
    (0..100).map(|_| row()).collect()
}

/// The starting inputs of the property `name`.
pub fn seeds(name: &str) -> Vec<String> {
    match name {
        "scanner" => [model_texts(), generated()]
            .concat()
            .iter()
            .flat_map(|it| it.split('\0').nth(1))
            .map(String::from)
            .collect(),
        "damage" => choices(),
        "exchange" => exchanges(),
        "define" => definitions(),
        "text_calls" => written_calls(),
        "streams" => {
            [model_texts(), RESPONSES.map(|it| format!("{{\"required\":[\"a\"]}}\0{it}")).into()].concat()
        }
        "import" => [model_texts(), generated()].concat(),
        _ => [model_texts(), generated(), definitions(), edited()].concat(),
    }
}
