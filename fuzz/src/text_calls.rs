//! What holds for calls written as text, whatever the text.

use std::sync::LazyLock;

use callpact::Value;
use callpact::reply::{ReadOptions, TextHold, Toolset};

const TOOLS: &str = r#"[
    {"name": "find_parcel", "inputSchema": {"type": "object", "required": ["code"], "properties": {
        "code": {"type": "string"}, "depot": {"type": ["string", "null"]}, "limit": {"type": "integer"},
        "express": {"type": "boolean"}}}},
    {"name": "plan_route", "inputSchema": {"type": "object", "properties": {
        "stops": {"type": "array", "items": {"type": "string"}}, "options": {}}}},
    {"name": "write_note", "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}}},
    {"name": "list_depots", "inputSchema": {"type": "object", "properties": {}}}
]"#;

/// A call that recovery finds is never passed over without it, and a stream never shows what is later taken out.
pub fn text_calls(input: &[u8]) {
    static TOOLSET: LazyLock<Toolset> =
        LazyLock::new(|| Toolset::from_json(&TOOLS.parse().expect("JSON")).expect("tools"));
    let Ok(text) = str::from_utf8(input) else { return };
    let response = format!(
        r#"{{"choices":[{{"message":{{"content":{}}},"finish_reason":"stop"}}]}}"#,
        Value::from(text)
    );
    let recovered = TOOLSET.read_with(&response, &ReadOptions { text_calls: true, ..ReadOptions::default() });
    let plain = TOOLSET.read(&response);

    let calls = recovered.calls().unwrap_or_default();
    assert!(plain.calls().unwrap_or_default().is_empty(), "a call is given without recovery");
    if calls.iter().any(|call| call.judged().tool().is_some()) {
        assert!(plain.feedback_message().is_some(), "a call is lost in silence");
    }
    if recovered.is_ok() && calls.is_empty() {
        assert!(plain.is_ok() && recovered.text_without_calls() == text, "an answer is refused or changed");
    }

    let (remaining, mut hold, mut shown) = (recovered.text_without_calls(), TextHold::new(&TOOLSET), 0);
    for end in text.char_indices().map(|(at, _)| at).chain([text.len()]) {
        let safe = hold.safe_len(&text[..end]);
        assert!((shown..=end).contains(&safe), "what was shown is taken back");
        shown = safe;
    }
    assert!(remaining.starts_with(&text[..shown]), "what was shown is later taken out");
}
