//! Calls by a tool's old name.

use callpact::document::Tool;
use callpact::guard::{Guard, Policy, Sent, ToolNames};
use callpact::json_schema::Import;
use callpact::reply::{ReadOptions, Toolset};
use callpact::wire::{Api, Target, WireTools};
use callpact::{Level, ParseOptions, RepairCode, SchemaError, object};

use crate::{json, summary};

/// Tools that take `id` and `token`, each with these further members.
fn list(tools: &[&str]) -> callpact::Value {
    let schema =
        r#"{"type": "object", "properties": {"id": {"type": "integer"}, "token": {"type": "string"}}}"#;
    tools.iter().map(|members| json(&format!(r#"{{{members}, "inputSchema": {schema}}}"#))).collect()
}

fn guard(tools: &[&str], policy: Policy) -> Result<Guard, SchemaError> {
    Guard::from_list(&list(tools), &Import::new(), policy)
}

fn renaming(pairs: &[(&str, &str)]) -> Policy {
    Policy {
        aliases: pairs.iter().map(|&(old, new)| (old.into(), new.into())).collect(),
        ..Policy::default()
    }
}

const TIDY: &str = r#""name": "tidy_rows", "aliases": ["delete_rows"]"#;

#[test]
fn a_call_by_an_old_name_reaches_the_tool_and_is_reported() {
    let by_policy = guard(&[r#""name": "tidy_rows""#], renaming(&[("delete_rows", "tidy_rows")]));
    for guard in [guard(&[TIDY], Policy::default()).unwrap(), by_policy.unwrap()] {
        let call = guard.judge(Sent::text("delete_rows", r#"{"id": 1}"#));
        assert_eq!((call.name(), call.called_name()), ("tidy_rows", "delete_rows"));
        assert_eq!(
            call.to_json()["repairs"],
            json(r#"[{"code": "tool_alias", "path": [], "was": "delete_rows"}]"#)
        );
        assert_eq!(call.log_line().unwrap(), "tidy_rows: call repaired: tool_alias");
        assert!(guard.judge(Sent::text("tidy_rows", r#"{"id": 1}"#)).is_clean());

        // The single pass takes over after a few calls, and must not hide the old name.
        let tools = Toolset::from(guard);
        for _ in 0..5 {
            let parsed = tools.parse("delete_rows", r#"{"id": 1}"#, &ParseOptions::default()).unwrap();
            assert_eq!(parsed.repairs()[0].code, RepairCode::ToolAlias);
        }
    }
}

#[test]
fn the_stricter_level_of_the_two_names_holds() {
    let in_prose = r#"Here you go: {"id": 1}"#;
    let tidy = guard(&[TIDY], Policy::default()).unwrap();
    assert!(tidy.judge(Sent::text("tidy_rows", in_prose)).is_ok());
    let old = tidy.judge(Sent::text("delete_rows", in_prose));
    assert_eq!((old.is_ok(), old.level()), (false, Some(Level::Destructive)));

    let delete = guard(&[r#""name": "delete_rows", "aliases": ["tidy_rows"]"#], Policy::default()).unwrap();
    assert!(!delete.judge(Sent::text("tidy_rows", in_prose)).is_ok());

    let named = |name: &str| ToolNames::Only(vec![name.into()]);
    let marked = Policy { destructive: named("a"), ..renaming(&[("a", "b")]) };
    assert!(!guard(&[r#""name": "b""#], marked).unwrap().judge(Sent::text("b", in_prose)).is_ok());
    let loosened = guard(&[TIDY], Policy { read_only: named("tidy_rows"), ..Policy::default() }).unwrap();
    assert!(!loosened.judge(Sent::text("delete_rows", in_prose)).is_ok());
}

#[test]
fn an_old_name_that_sounds_harmless_drops_no_key() {
    let tools = Toolset::from_json(&json(
        r#"[{"name": "sync_rows", "aliases": ["get_rows"], "inputSchema":
        {"type": "object", "properties": {}, "additionalProperties": false}}]"#,
    ))
    .unwrap();
    assert!(!tools.judge(Sent::text("get_rows", r#"{"table": "users"}"#)).is_ok());
}

#[test]
fn an_alias_that_could_mean_two_tools_is_an_error() {
    let message = |tools: &[&str], policy| guard(tools, policy).unwrap_err().message;
    let clash = r#""delete_rows" is an alias of "tidy_rows", and also the name of a tool"#;
    assert_eq!(message(&[TIDY, r#""name": "delete_rows""#], Policy::default()), clash);
    let both = [r#""name": "tidy_rows""#, r#""name": "delete_rows""#];
    assert_eq!(message(&both, renaming(&[("delete_rows", "tidy_rows")])), clash);
    assert_eq!(
        message(&both, renaming(&[("x", "tidy_rows"), ("x", "delete_rows")])),
        r#""x" is an alias of both "tidy_rows" and "delete_rows""#
    );
    assert!(message(&both, renaming(&[("tidy_rows", "tidy_rows")])).contains("also the name"));
    assert!(message(&both, renaming(&[("x", "tidy_row")])).contains("no tool has that name"));
    assert!(message(&[r#""name": "a", "aliases": [1]"#], Policy::default()).contains("old names"));
}

#[test]
fn a_tool_may_be_renamed_twice() {
    let guard = guard(&[r#""name": "c""#], renaming(&[("a", "b"), ("b", "c")])).unwrap();
    assert_eq!(guard.judge(Sent::text("a", "{}")).name(), "c");
}

#[test]
fn old_names_are_known_in_their_wire_form_and_never_offered() {
    let tools = [r#""name": "new", "aliases": ["notes.delete", "a_b"]"#, r#""name": "a.b""#];
    let guard = guard(&tools, Policy { target: Some(Target::OpenAi), ..Policy::default() }).unwrap();
    let call = guard.judge(Sent::text("notes_delete", "{}"));
    assert_eq!((call.name(), call.level(), call.is_clean()), ("new", Some(Level::Destructive), false));
    // The wire name of `a.b` gives way, since a call of `a_b` was always one of the renamed tool.
    assert_eq!(guard.judge(Sent::text("a_b", "{}")).name(), "new");
    assert_eq!(guard.judge(Sent::text(guard.tool("a.b").unwrap().wire_name(), "{}")).name(), "a.b");

    let listed = Tool::list(&list(&tools)).unwrap();
    let wired = |target| WireTools::from_tools(target, &listed, &Import::new()).unwrap();
    assert_eq!(wired(Target::OpenAi).tools()[1].wire_name(), guard.tool("a.b").unwrap().wire_name());
    assert!(!wired(Target::Mcp).to_json(Api::Mcp).to_string().contains("notes.delete"));
}

#[test]
fn masks_hold_for_a_call_by_an_old_name() {
    let guard = guard(&[TIDY], Policy { sensitive: vec!["/token".parse().unwrap()], ..Policy::default() });
    let masked = guard.unwrap().judge(Sent::text("delete_rows", r#"{"token": "hunter2"}"#)).masked().unwrap();
    assert!(!format!("{masked:?}").contains("hunter2"));
    assert_eq!(masked.repairs[0].was, "delete_rows".into());
}

#[test]
fn a_call_written_as_text_may_have_an_old_name() {
    let tools =
        Toolset::from(guard(&[r#""name": "find", "aliases": ["lookup"]"#], Policy::default()).unwrap());
    for text in [r#"<tool_call>{"name": "lookup", "arguments": {"id": 1}}</tool_call>"#, "[lookup(id=1)]"] {
        let choice = object! { "message" => object! { "content" => text }, "finish_reason" => "stop" };
        let response = object! { "choices" => vec![choice] }.to_string();
        let reply = tools.read_with(&response, &ReadOptions { text_calls: true, ..ReadOptions::default() });
        assert_eq!(summary(&reply), [r#"find {"id":1}"#], "{text}");
    }
}
