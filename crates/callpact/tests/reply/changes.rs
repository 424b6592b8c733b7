//! The changes from which the packages put their partial values together.

use callpact::reply::TextStream;
use callpact::{Schema, Value};
use callpact_testkit::generate;
use proptest::prelude::*;

use crate::providers::{APIS, Answer, End};
use crate::{json, tools};

fn stream() -> TextStream {
    Schema::from_json_schema(&Value::Bool(true)).unwrap().stream()
}

fn shown(stream: &mut TextStream) -> Value {
    stream.partial().map(|partial| partial.to_json()["partial"].clone()).unwrap_or_default()
}

/// Makes the new changes to `copy`, and says whether there were any.
fn update(copy: &mut Value, stream: &mut TextStream, has_ended: bool) -> bool {
    let changes = stream.take_partial_changes(has_ended);
    let has_changes = !changes.is_empty();
    for change in changes {
        change.apply(copy);
    }
    has_changes
}

proptest! {
    #![proptest_config(callpact_testkit::seeded(500))]

    #[test]
    fn the_changes_add_up_to_the_partial_value(
        value in generate::value(),
        seed: u64,
        size in 1..40_usize,
        before in prop::sample::select(&["", "See [ this ] and { that ", "<think>[1]</think>", "{\"a\": x "][..]),
        cut: prop::sample::Index,
        patch in prop::sample::select(&["", "", "'", "}", "\"", ","][..]),
    ) {
        let mut text = format!("{before}{}", generate::spell(&serde_json::json!([value]), seed)).into_bytes();
        let at = cut.index(text.len());
        text.splice(at..at, patch.bytes());
        let (mut stream, mut copy) = (stream(), Value::Null);
        for chunk in text.chunks(size) {
            stream.push(chunk);
            update(&mut copy, &mut stream, false);
            prop_assert_eq!(copy.to_string(), shown(&mut stream).to_string());
        }
    }
}

#[test]
fn the_changes_add_up_to_the_calls_of_every_api() {
    let calls = [("forecast", r#"{"city": "Tromsø", "days": [1, {}]}"#), ("now", "{}")];
    for api in APIS {
        let (mut stream, mut copies) = (tools().stream(), Vec::new());
        for chunk in Answer("", &calls, End::Normal).sse(api, 3, "\n").as_bytes().chunks(50) {
            stream.push_sse(chunk);
            let (count, changed) = stream.take_call_changes();
            copies.resize(count, Value::Null);
            for call in changed {
                let mut partial = copies[call.position]["partial"].clone();
                for change in call.changes {
                    change.apply(&mut partial);
                }
                copies[call.position] =
                    callpact::object! { "id" => call.id, "name" => call.name, "partial" => partial };
            }
            assert_eq!(copies, stream.partial_calls().map(|call| call.to_json()).collect::<Vec<_>>());
        }
        assert_eq!(copies[0]["partial"], json(calls[0].1));
    }
}

#[test]
fn copying_a_long_array_is_linear_and_the_display_is_never_far_behind() {
    const ITEM: &str = "1234567,";
    const COUNT: usize = 100_000;
    let (mut stream, mut copy, mut copied) = (stream(), Value::Null, 0);
    stream.push("[");
    for count in 1..=COUNT {
        stream.push(ITEM);
        let has_changed = update(&mut copy, &mut stream, false);
        let length = copy.as_array().unwrap().len();
        copied += if has_changed { length } else { 0 };
        assert!(
            (count - length) * ITEM.len() <= if count * ITEM.len() < 16 << 10 { 0 } else { count / 4 },
            "{length} of {count}"
        );
    }
    // A copy after each item would be 50,000 for each.
    assert!(copied < 150 * COUNT, "{copied}");

    let (mut closed, mut closed_copy) = (stream.clone(), copy.clone());
    closed.push("1]");
    update(&mut closed_copy, &mut closed, false);
    assert_eq!(closed_copy, shown(&mut closed));
    stream.push("1,");
    update(&mut copy, &mut stream, true);
    assert_eq!(copy, closed_copy);
}
