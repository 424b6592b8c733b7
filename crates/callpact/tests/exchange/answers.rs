//! A structured answer while it streams.

use callpact::Value;
use callpact::exchange::{BodyEnd, Exchange, ListItem, Next, PartialChange};
use callpact::guard::Offer;

use crate::{CHAT, chat_stream, json, schema};

const PEOPLE: &str = r#"{"type":"array","items":{"type":"object","required":["name"],"properties":{
    "name":{"type":"string"},"age":{"type":"integer","minimum":0},
    "scores":{"type":"object","additionalProperties":{"type":"integer"}}}}}"#;

#[derive(Default)]
struct Watched {
    changes: Vec<PartialChange>,
    /// Each item, with how many bytes of its try's body were still to come.
    items: Vec<(ListItem, usize)>,
    /// What was written to the client before the last try ended.
    early: String,
    answer: Value,
}

fn watch(answer_schema: &str, tries: &[&str]) -> Watched {
    let exchange = Exchange::default().with_answer("people", Offer::answer("people", schema(answer_schema)));
    let route = exchange.route("POST", CHAT).unwrap();
    let (mut relay, mut watched) =
        (exchange.open(&route, r#"{"messages":[],"stream":true}"#).unwrap(), Watched::default());
    for text in tries {
        let body = chat_stream(text).body;
        _ = relay.begin(200, Some("text/event-stream"));
        let mut left = body.len();
        for event in body.split_inclusive("\n\n") {
            left -= event.len();
            watched.early += str::from_utf8(&relay.push(event.as_bytes())).unwrap();
            watched.changes.extend(relay.take_partial_changes());
            watched.items.extend(relay.take_items().into_iter().map(|item| (item, left)));
        }
        assert_eq!(matches!(relay.finish(BodyEnd::Complete), Next::Done { .. }), Some(text) == tries.last());
    }
    watched.items.extend([relay.take_items(), relay.take_items()].concat().into_iter().map(|item| (item, 0)));
    watched.answer = relay.tries().last().unwrap().answer().unwrap().outcome().unwrap().value().clone();
    watched
}

/// The partial value after each change.
fn partials(changes: &[PartialChange]) -> Vec<String> {
    let mut partial = Value::Null;
    let apply = |change: &PartialChange| {
        change.clone().apply(&mut partial);
        partial.to_string()
    };
    changes.iter().map(apply).collect()
}

#[test]
fn partial_values_are_decoded_and_the_client_sees_none_of_the_wire_form() {
    let wire = r#"{"value":[{"name":"Ada","age":null,"scores":[{"key":"go","value":3}]},{"name":"Bo","age":7,"scores":null}]}"#;
    let watched = watch(PEOPLE, &[wire]);
    let shown = partials(&watched.changes);
    assert_eq!(watched.answer, json(r#"[{"name":"Ada","scores":{"go":3}},{"name":"Bo","age":7}]"#));
    assert_eq!(shown.last(), Some(&watched.answer.to_string()));
    assert!(shown.contains(&r#"[{"name":"Ad"}]"#.into()), "{shown:?}");
    assert!(shown.iter().all(|it| !it.contains("null") && !it.contains("key")), "{shown:?}");
    assert_eq!(watched.early, "");
    let items: Value = watched.items.iter().map(|(item, _)| item.value.clone()).collect();
    assert!(items == watched.answer && watched.items[0].1 > 1000);
}

#[test]
fn a_further_try_restarts_the_partial_value_and_repeats_no_item() {
    let list = |second: &str, third: &str| {
        format!(r#"{{"value":[{{"name":"A"}},{{"name":"{second}"}},{third},{{"name":"D"}}]}}"#)
    };
    let watched =
        watch(PEOPLE, &[&list("B", r#"{"name":"C","age":-1}"#), &list("b", r#"{"name":"C","age":"1"}"#)]);
    assert_eq!(watched.changes.iter().filter(|change| **change == PartialChange::Restart).count(), 1);
    let summary =
        |(item, _): &(ListItem, _)| format!("{} {} {}", item.index, item.value["name"], item.is_replacement);
    let expected = [r#"0 "A" false"#, r#"1 "B" false"#, r#"1 "b" true"#, r#"2 "C" false"#, r#"3 "D" false"#];
    assert_eq!(watched.items.iter().map(summary).collect::<Vec<_>>(), expected);
    assert_eq!(watched.items[3].0.value["age"], json("1"));
}

#[test]
fn text_that_the_provider_replaces_restarts_the_partial_value() {
    let exchange = Exchange::default().with_answer("people", Offer::answer("people", schema(PEOPLE)));
    let route = exchange.route("POST", "/v1/responses").unwrap();
    let mut relay = exchange.open(&route, r#"{"input":[],"stream":true}"#).unwrap();
    _ = relay.begin(200, Some("text/event-stream"));
    let events = [
        r#"{"type":"response.output_text.delta","delta":"{\"value\":[{\"name\":\"Aa"}"#,
        concat!(
            r#"{"type":"response.completed","response":{"status":"completed","output":[{"type":"message","#,
            r#""content":[{"type":"output_text","text":"{\"value\":[{\"name\":\"Ada\"}]}"}]}]}}"#
        ),
    ];
    let mut changes = Vec::new();
    for event in events {
        _ = relay.push(format!("data: {event}\n\n").as_bytes());
        changes.extend(relay.take_partial_changes());
    }
    let shown = partials(&changes);
    assert_eq!(shown[shown.len() - 3..], [r#"[{"name":"Aa"}]"#, "null", r#"[{"name":"Ada"}]"#]);
}

#[test]
fn items_of_text_that_the_provider_replaces_are_not_joined_to_the_old_ones() {
    let exchange = Exchange::default().with_answer("people", Offer::answer("people", schema(PEOPLE)));
    let route = exchange.route("POST", "/v1/responses").unwrap();
    let mut relay = exchange.open(&route, r#"{"input":[],"stream":true}"#).unwrap();
    _ = relay.begin(200, Some("text/event-stream"));
    let streamed = Value::from(r#"{"value":[{"name":"A"},{"name":"B"},"#);
    let stated = Value::from(r#"{"value":[{"name":"A"},{"name":"b"},{"name":"C"}]}"#);
    let output = format!(r#"[{{"type":"message","content":[{{"type":"output_text","text":{stated}}}]}}]"#);
    let events = [
        format!(r#"{{"type":"response.output_text.delta","delta":{streamed}}}"#),
        format!(r#"{{"type":"response.completed","response":{{"status":"completed","output":{output}}}}}"#),
    ];
    let mut items = Vec::new();
    for event in events {
        _ = relay.push(format!("data: {event}\n\n").as_bytes());
        items.extend(relay.take_items());
    }
    assert!(matches!(relay.finish(BodyEnd::Complete), Next::Done { .. }));
    items.extend(relay.take_items());
    let summary = |item: &ListItem| format!("{} {} {}", item.index, item.value["name"], item.is_replacement);
    let expected = [r#"0 "A" false"#, r#"1 "B" false"#, r#"1 "b" true"#, r#"2 "C" false"#];
    assert_eq!(items.iter().map(summary).collect::<Vec<_>>(), expected);
}

#[test]
fn items_that_could_not_be_read_early_come_with_the_accepted_answer() {
    let watched = watch(PEOPLE, &[r#"{"value":[{"name":"A"},{name:'B'}]}"#]);
    assert_eq!(
        watched.items.iter().map(|(item, left)| (item.index, *left > 0)).collect::<Vec<_>>(),
        [(0, true), (1, false)]
    );
}

#[test]
fn the_changes_grow_linearly_with_the_answer() {
    let size = |count: usize| {
        let text =
            format!(r#"{{"value":[{}]}}"#, vec![r#"{"name":"Ada Lovelace","age":36}"#; count].join(","));
        watch(PEOPLE, &[&text]).changes.iter().map(|change| change.to_json().to_string().len()).sum::<usize>()
    };
    assert!(size(200) < size(100) * 21 / 10);
}
