//! The levels, what they change in wire forms, and what errors say as data.

use callpact::wire::Target;
use callpact::{Level, Mark, ParseOptions, Path, Quotes, Remedy};

use crate::support::{codes, json, schema};

const ROWS: &str = r#"{"type":"object","required":["table"],"properties":{"table":{"type":"string"},
    "filter":{"type":"object","properties":{"status":{"type":"string"}}},"dry_run":{"type":"boolean"}}}"#;

fn for_tool(name: &str) -> ParseOptions {
    ParseOptions::default().for_tool(name, Mark::Unmarked)
}

#[test]
fn a_word_in_a_name_makes_an_unmarked_tool_destructive() {
    for name in [
        "rm",
        "delete_rows",
        "crm.purgeAll",
        "mcp__fs__remove-file",
        "S3DeleteObject",
        "FLUSHALL",
        "removeduplicates",
    ] {
        assert_eq!(for_tool(name).level(), Level::Destructive, "{name}");
    }
    for name in ["get_model", "list_skills", "form_submit", "dropbox_search", "list_presets", "list_deleted"]
    {
        assert_eq!(for_tool(name).level(), Level::Action, "{name}");
    }
}

#[test]
fn a_mark_overrules_the_name_and_the_stricter_mark_holds() {
    let plain = ParseOptions::default();
    assert_eq!(plain.level(), Level::Data);
    assert_eq!(plain.for_tool("clear_days", Mark::ReadOnly).level(), Level::Data);
    assert_eq!(plain.for_tool("reset_view", Mark::NotDestructive).level(), Level::Action);
    let read_only = ParseOptions { read_only: true, ..ParseOptions::default() };
    assert_eq!(read_only.for_tool("run", Mark::Destructive).level(), Level::Destructive);
    let destructive = ParseOptions { destructive: true, ..ParseOptions::default() };
    assert_eq!(destructive.for_tool("run", Mark::ReadOnly).level(), Level::Destructive);
}

#[test]
fn nulls_of_a_wire_form_do_not_empty_an_object_of_a_destructive_call() {
    let wire = schema(ROWS).wire(Target::OpenAiStrict);
    let emptied = r#"{"table":"t","filter":{"status":null},"dry_run":null}"#;
    assert_eq!(codes(&wire.parse(emptied, &for_tool("delete_rows"))), ["emptied"]);
    assert!(wire.parse(emptied, &for_tool("delete_rows")).unwrap_err().is_call());
    let counted = wire.parse(emptied, &for_tool("count_rows")).unwrap();
    assert_eq!(counted.into_value(), json(r#"{"table":"t","filter":{}}"#));
    let absent = wire.parse(r#"{"table":"t","filter":null,"dry_run":null}"#, &for_tool("delete_rows"));
    assert_eq!(absent.unwrap().into_value(), json(r#"{"table":"t"}"#));
}

#[test]
fn a_strict_form_requires_a_tag_that_has_a_default() {
    let branch = |kind| {
        format!(r#"{{"type":"object","properties":{{"kind":{{"const":"{kind}","default":"{kind}"}}}}}}"#)
    };
    let branches = [branch("approve"), branch("reject")].join(",");
    let decision = schema(&format!(
        r#"{{"type":"object","required":["action"],"properties":{{"action":{{"anyOf":[{branches}]}}}}}}"#
    ));
    for wire in [Target::OpenAiStrict, Target::AnthropicStrict].map(|target| decision.wire(target)) {
        let sent = schema(&wire.schema().to_string());
        let chosen = r#"{"action":{"kind":"reject"}}"#;
        assert!(sent.validate(chosen).is_ok(), "{}", wire.schema());
        assert_eq!(wire.parse(chosen, &ParseOptions::default()).unwrap().into_value(), json(chosen));
        for open in [r#"{"action":{"kind":null}}"#, r#"{"action":{}}"#] {
            assert!(sent.validate(open).is_err(), "{}", wire.schema());
            assert!(wire.parse(open, &ParseOptions::default()).is_err(), "{}", wire.schema());
        }
    }
}

#[test]
fn an_undeclared_key_has_a_remedy_that_quotes_nothing() {
    let remedies = [
        (r#""owner":"me""#, Remedy::Remove),
        (r#""preview":true"#, Remedy::Remove),
        (r#""dry_rnu":true"#, Remedy::RenameTo(vec!["dry_run".into()])),
        (r#""status":"old""#, Remedy::MoveTo(Path::root().join("filter").join("status"))),
        (r#""filter":{"owner":"me"}"#, Remedy::Remove),
        (r#""params":{"a":1}"#, Remedy::Unwrap),
    ];
    for (member, remedy) in remedies {
        let text = format!(r#"{{"table":"t",{member}}}"#);
        let refusal = schema(ROWS).parse_with(&text, &for_tool("archive")).unwrap_err();
        let error = &refusal.errors()[0];
        assert_eq!((error.remedy(), error.quotes), (Some(&remedy), Quotes::Nothing), "{member}");
    }
    let refusal = schema(r#"{"enum":["a"]}"#).validate(r#""secret""#).unwrap_err();
    assert_eq!((refusal.errors()[0].remedy(), refusal.errors()[0].quotes), (None, Quotes::Actual));
}
