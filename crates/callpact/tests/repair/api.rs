//! The record, the texts for the model, callbacks and events.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use callpact::repair::candidates;
use callpact::schema::{Builder, Host, HostAnswer, Node, Property, Step, Types};
use callpact::{Code, Limits, ParseOptions, Path, RepairCode, Schema, Value};
use callpact_testkit::case_lines;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::support::{codes, json, schema};

fn delete() -> Schema {
    schema(
        r#"{"type":"object","required":["table"],"properties":{"table":{"type":"string"},"dry_run":{"type":"boolean"},
        "ids":{"type":"array","items":{"type":"integer","maximum":9}}}}"#,
    )
}

#[test]
fn each_repair_has_its_path_and_what_was_there() {
    let accepted = delete().parse("Run: {Table: \"t\", \"ids\": \"[1, '2']\", \"why\": [0]}").unwrap();
    let wanted = r#"{"ok":true,"value":{"table":"t","ids":[1,2]},"repairs":[
        {"code":"prose","path":[],"was":"Run:"},
        {"code":"bare_key","path":["Table"],"was":"Table"},
        {"code":"renamed_key","path":["table"],"was":"Table"},
        {"code":"decoded_string","path":["ids"],"was":"[1, '2']"},
        {"code":"quotes","path":["ids",1],"was":"'2'"},
        {"code":"string_to_number","path":["ids",1],"was":"2"},
        {"code":"dropped_key","path":["why"],"was":[0]}],
        "notice":"Note: these keys are not declared and were ignored: why."}"#;
    let mut written = String::new();
    accepted.write_json(&mut written);
    assert_eq!((accepted.to_json(), json(&written)), (json(wanted), json(wanted)));
}

#[test]
fn feedback_names_every_fault_and_nothing_that_was_repaired() {
    let refusal = delete().parse(r#"{"table": 7, "dry_rnu": true, "ids": ["3", "12"]}"#).unwrap_err();
    let lines = [
        "This output was refused and not used.",
        r#"- dry_rnu must be renamed to "dry_run", if that is meant (was undeclared)"#,
        "- ids[1] must be at most 9 (was 12)",
        "Correct this and send the whole value again, as JSON alone.",
    ];
    assert_eq!(refusal.feedback(), lines.join("\n"));
}

#[test]
fn a_notice_is_one_short_line() {
    let text = callpact::object! { "table" => "t", "a\nb\u{2028}".repeat(500) => 1 }.to_string();
    let notice = delete().parse(&text).unwrap().notice().unwrap();
    assert!(notice.len() < 200 && !notice.contains(['\n', '\u{2028}']), "{notice}");
    assert_eq!(delete().parse("{table: 't'}").unwrap().notice(), None);
}

#[test]
fn clean_text_is_borrowed_and_bad_bytes_are_refused() {
    let (schema, text) = (delete(), r#" {"table": "t"} "#);
    (0..5).for_each(|_| assert_eq!(schema.parse(text).unwrap().source(), Some(text)));
    assert_eq!(codes(&schema.parse(b"{\"table\": \"\xff\"}")), ["encoding"]);
}

#[test]
fn arguments_may_arrive_as_one_string() {
    let parse = |text: &str| {
        codes(&schema(r#"{"type":"object"}"#).parse_value(text.into(), &ParseOptions::default()))
    };
    assert_eq!(
        [parse("{\"a\":1}"), parse(""), parse("{\"a\":1")],
        [["decoded_string"], ["empty_text"], ["domain"]]
    );
}

#[test]
fn a_decoder_sees_the_value_between_the_stages() {
    let decode = |value: Value| value["encoded"].clone();
    for text in ["Here: {encoded: {table: 7}}", r#""{\"encoded\": {\"table\": 7}}""#] {
        let accepted = delete().parse_decoded(text.as_bytes(), &ParseOptions::default(), &decode).unwrap();
        assert_eq!(accepted.into_value(), json(r#"{"table":"7"}"#));
    }
}

#[test]
fn candidates_are_read_without_a_schema() {
    let found =
        |text: &str| candidates(text, Limits::default()).map(Value::from).map_err(|it| it.errors()[0].code);
    assert_eq!(found("<think>{v: 0}</think>{v: 1} or [2]"), Ok(json(r#"[{"v":1},[2]]"#)));
    assert_eq!(found(r#""{\"v\":1}""#), Ok(json(r#"[{"v":1}]"#)));
    assert_eq!(found("{v: 1} {\"v\""), Err(Code::Truncated));
    assert_eq!(found("none"), Err(Code::NoValue));
}

#[test]
fn a_definition_has_its_defaults_morphs_and_policies() {
    let define = |policy| {
        Schema::define(&json(&format!(
            r#"{{"n":"string.integer.parse","page":"number = 1","+":"{policy}"}}"#
        )))
        .unwrap()
    };
    let text = r#"{"n": 4, "zzz": true}"#;
    let deleted = define("delete").parse(text);
    assert_eq!(codes(&deleted), ["number_to_string", "dropped_key", "default"]);
    assert_eq!(deleted.unwrap().into_value(), json(r#"{"n":4,"page":1}"#));
    assert_eq!(define("ignore").parse(text).unwrap().into_value(), json(r#"{"n":4,"zzz":true,"page":1}"#));
    assert_eq!(codes(&define("reject").parse(text)), ["undeclared"]);
    assert_eq!(codes(&define("delete").parse(r#"{"n": "4", "pgae": 2}"#)), ["undeclared"]);
}

#[derive(Debug, Default)]
struct Counter(AtomicUsize);

impl Host for Counter {
    fn converts(&self) -> bool {
        false
    }

    fn call(&self, _: &Value, _: &Path) -> HostAnswer<Value> {
        self.0.fetch_add(1, Ordering::Relaxed);
        HostAnswer::Pass
    }
}

#[test]
fn a_callback_runs_once_on_the_final_value() {
    let counter = Arc::new(Counter::default());
    let mut builder = Builder::default();
    let counted = builder.add(Node { steps: vec![Step::Host(counter.clone())], ..Node::of(Types::INTEGER) });
    let branches = ["left", "right"].map(|key| {
        let mut branch = Node::of(Types::OBJECT);
        branch.object_mut().properties.insert(key, Property::required(counted));
        builder.add(branch)
    });
    let root = builder.add(Node::any_of(branches.into()));
    let schema = Schema::from(builder.finish(root).unwrap());
    for run in 1..=5 {
        assert!(schema.parse("See [1]: {right: '1'} {right: '1'}").is_ok());
        assert!(schema.parse("{right: '1'} {right: 2}").is_err());
        assert_eq!(counter.0.load(Ordering::Relaxed), run);
    }
}

#[test]
fn a_callback_at_the_root_runs_once_on_a_warm_schema() {
    // The pass can leave a rare keyword to the interpreter, and can build a refusal from the parts that fail.
    for has_rare_keyword in [false, true] {
        let counter = Arc::new(Counter::default());
        let mut builder = Builder::default();
        let integer = builder.add(Node::of(Types::INTEGER));
        let counted = builder.add(Node { steps: vec![Step::Host(counter.clone())], ..Node::default() });
        let mut list = Node::of(Types::ARRAY);
        list.array_mut().rest = Some(integer);
        list.array_mut().unevaluated = Some(integer).filter(|_| has_rare_keyword);
        list.logic_mut().all_of.push(counted);
        let list = builder.add(list);
        let mut root = Node { steps: vec![Step::Host(counter.clone())], ..Node::of(Types::ARRAY) };
        root.array_mut().rest = Some(list);
        let root = builder.add(root);
        let schema = Schema::from(builder.finish(root).unwrap());
        for (schema, valid) in [(schema.part(list), "[1]"), (schema, "[]")] {
            for _ in 0..5 {
                assert!(schema.validate(valid).is_ok());
                assert_eq!(counter.0.swap(0, Ordering::Relaxed), 1);
                assert!(schema.parse(valid).is_ok());
                assert_eq!(counter.0.swap(0, Ordering::Relaxed), 1);
            }
        }
    }
}

#[test]
fn an_earlier_branch_runs_its_callback_whether_or_not_the_schema_is_warm() {
    let counter = Arc::new(Counter::default());
    let mut builder = Builder::default();
    let integer = builder.add(Node::of(Types::INTEGER));
    let counted = builder.add(Node { steps: vec![Step::Host(counter.clone())], ..Node::of(Types::INTEGER) });
    let branches = [&[("a", counted)][..], &[("b", integer), ("a", integer)]].map(|properties| {
        let mut branch = Node::of(Types::OBJECT);
        for &(key, node) in properties {
            branch.object_mut().properties.insert(key, Property::required(node));
        }
        builder.add(branch)
    });
    let root = builder.add(Node::any_of(branches.into()));
    let schema = Schema::from(builder.finish(root).unwrap());
    for run in 1..=5 {
        assert!(schema.parse(r#"{"b":1,"a":2}"#).is_ok());
        assert_eq!(counter.0.load(Ordering::Relaxed), run);
    }
}

#[derive(Clone, Default)]
struct Events(Arc<Mutex<Vec<String>>>);

impl Subscriber for Events {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = Vec::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            fields.push(format!("{value:?}"))
        });
        self.0.lock().unwrap().push(fields.join(" "));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn events_hold_nothing_that_the_model_wrote() {
    let events = Events::default();
    // With a second subscriber alive, `tracing` does not cache another test thread's lack of one.
    let _other = tracing::Dispatch::new(Events::default());
    tracing::subscriber::with_default(events.clone(), || {
        assert!(delete().parse(r#"{"table": 1234, "secret key": "secret"}"#).is_ok());
        assert!(delete().parse(r#"{"table": "t", "ids": [1234]}"#).is_err());
    });
    let wanted = [
        r#"repaired "number_to_string" "/table""#,
        r#"repaired "dropped_key" "/*""#,
        r#"refused "max" "/ids/0""#,
    ];
    assert_eq!(*events.0.lock().unwrap(), wanted);
}

#[test]
fn a_call_is_asked_for_again_and_only_an_answer_as_json() {
    let schema = schema(r#"{"required":["city"]}"#);
    let last_line = |text: &str, options: &ParseOptions| {
        schema.parse_with(text, options).unwrap_err().feedback().lines().last().unwrap().to_lowercase()
    };
    let named = ParseOptions { tool: Some("forecast".into()), ..ParseOptions::default() };
    let marked = ParseOptions { read_only: true, ..ParseOptions::default() };
    let filtered = ParseOptions { stop: Some("SAFETY".into()), ..named.clone() };
    for text in ["{}", "{", "no"] {
        for options in [&named, &marked, &filtered] {
            let line = last_line(text, options);
            assert!(line.contains("call the tool again") && !line.contains("json"), "{line}");
        }
        assert!(!last_line(text, &ParseOptions::default()).contains("tool"));
    }
}

#[test]
fn every_repair_has_a_case() {
    let cases: Vec<_> = case_lines("parsing-rules.jsonl").iter().map(|line| json(line)).collect();
    // These are made by `reply` or the guard, and not by `parse`.
    let of_replies =
        [RepairCode::CallInText, RepairCode::NameMarkup, RepairCode::ToolAlias, RepairCode::CumulativeChunks];
    for code in RepairCode::ALL
        .iter()
        .filter(|code| !of_replies.contains(code))
        .map(|code| Value::from(code.as_str()))
    {
        assert!(
            cases.iter().any(|case| case["expect"]["codes"].as_array().unwrap().contains(&code)),
            "{code}"
        );
    }
}
