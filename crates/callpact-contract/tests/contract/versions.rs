//! Telling versions apart, chains of them, and model text.

use callpact::{ParseOptions, Schema};
use callpact_contract::contract::{Contract, FailureKind, Loader, write_variable};

use crate::support::{assert_has, contract, json, moved, ticket, ticket_text, two};

const OLD: &str = r#"{"schemaVersion":1,"title":"t","priority":"high","actions":["a"]}"#;
const NEW: &str = r#"{"schemaVersion":2,"title":"t","priority":3,"actions":["a"],"customerId":"unknown"}"#;

#[test]
fn the_example_goes_up_and_back() {
    let ticket = ticket();
    assert_eq!(
        (ticket.write(), ticket.newest(), write_variable(ticket.name()).as_str()),
        (1, 2, "CALLPACT_WRITE_SUPPORT_TICKET")
    );
    assert_eq!(ticket.migrate(json(OLD), None, 2).unwrap().to_string(), NEW);
    assert_eq!(ticket.migrate(json(NEW), None, 1).unwrap().to_string(), OLD);
    assert_eq!(ticket.decide(&json(OLD), None).unwrap().get("queue"), Some(&"urgent".into()));
}

#[test]
fn a_version_is_never_guessed() {
    let (ticket, bare) = (ticket(), OLD.replace(r#""schemaVersion":1,"#, ""));
    assert_eq!(ticket.migrate(json(&bare), None, 2).unwrap_err().kind, FailureKind::NoVersion);
    assert_eq!(moved(&ticket, &bare, 1, 2), NEW);
    for stamp in ["3", "1.5", "null", r#""one""#] {
        let value = json(&OLD.replace(":1,", &format!(":{stamp},")));
        assert_eq!(ticket.migrate(value, Some(1), 2).unwrap_err().kind, FailureKind::UnknownVersion);
    }
    assert_eq!(ticket.migrate(json(OLD), None, 3).unwrap_err().kind, FailureKind::UnknownVersion);
}

#[test]
fn a_value_at_its_target_is_checked_and_unchanged() {
    assert_eq!(moved(&ticket(), NEW, 1, 2), NEW);
    assert_has(&moved(&ticket(), &NEW.replace(":3", ":4"), 2, 2), "not valid in version 2: priority");
    let defaults = contract(&two("{n: 'number = 1'}", "{n: 'number = 2', m: 'number = 3'}", ""));
    assert_eq!(moved(&defaults, "{}", 2, 2), "{}");
    assert_eq!(moved(&defaults, "{}", 1, 2), r#"{"n":1,"m":3}"#);
}

#[test]
fn a_chain_runs_each_version_in_turn() {
    let chain = contract(
        "contract: c
versions:
  10: {def: {c: number}, migrate: [move: {from: /b, to: /c}]}
  1: {def: {a: number}}
  2: {def: {b: number}, migrate: [move: {from: /a, to: /b}]}",
    );
    assert_eq!(moved(&chain, r#"{"a":1.50}"#, 1, 10), r#"{"c":1.50}"#);
    assert_eq!(moved(&chain, r#"{"c":1.50}"#, 10, 1), r#"{"a":1.50}"#);
    assert_eq!(chain.write(), 10);
}

#[test]
fn a_schema_may_declare_the_version_key_or_be_closed_to_it() {
    let keyed = |old, new| contract(&(two(old, new, "") + "version_key: v\n"));
    assert_eq!(
        moved(&keyed("{v: '1', a: number}", "{v: \"'2'\", a: number}"), r#"{"a":1,"v":1}"#, 1, 2),
        r#"{"a":1,"v":"2"}"#
    );
    let closed = keyed("{'+': reject, a: number}", "{'+': reject, a: number}");
    assert_eq!(moved(&closed, r#"{"v":1,"a":1}"#, 1, 2), r#"{"v":2,"a":1}"#);
    assert!(closed.version(1).unwrap().stamped_schema().validate(r#"{"v":1,"a":1}"#).is_ok());
    assert!(closed.version(1).unwrap().stamped_schema().validate(r#"{"v":2,"a":1}"#).is_err());
}

#[test]
fn stored_values_are_those_that_parse_gave() {
    let contract = contract(&two("{n: string.numeric.parse}", "{m: number}", "move: {from: /n, to: /m}"));
    let reading = contract.parse(r#"{"n":"42"}"#, Some(1), 2, &ParseOptions::default()).unwrap();
    assert_eq!(reading.value, json(r#"{"m":42}"#));
}

#[test]
fn model_text_of_any_version_becomes_the_version_asked_for() {
    let (ticket, options) = (ticket(), ParseOptions::default());
    let text = "Here:\n```json\n{'title':'t','priority':'High','actions':['a'],'mood':'ok'}\n```";
    let reading = ticket.parse(text, Some(1), 2, &options).unwrap();
    assert_eq!((reading.version, reading.value.to_string().as_str()), (1, NEW));
    assert!(reading.repairs.iter().any(|repair| repair.path.to_pointer() == "/mood"));
    assert_eq!(ticket.parse(text, None, 2, &options).unwrap(), reading);
    let unlabelled = r#"{"title":"t","priority":3,"customerId":"c","actions":["a"]}"#;
    assert_eq!(ticket.parse(unlabelled, None, 2, &options).unwrap_err().kind, FailureKind::NoVersion);

    let reading = ticket.parse(&format!("```json\n{NEW}\n```"), None, 1, &options).unwrap();
    assert_eq!((reading.version, reading.value), (2, json(OLD)));
    let contradicted = ticket.parse(&OLD.replace(":1,", ":2,"), Some(1), 2, &options).unwrap_err();
    assert_has(&contradicted.to_string(), "schemaVersion must be 1");
    assert_eq!(
        ticket.parse(&OLD[..40], None, 2, &options).unwrap_err().errors[0].code,
        callpact::Code::Truncated
    );
}

#[test]
fn parse_checks_the_invariants_whatever_version_is_asked_for() {
    let failure = ticket().parse(&OLD.replace(r#""a""#, ""), None, 1, &ParseOptions::default()).unwrap_err();
    assert_eq!((failure.kind, failure.step.as_deref()), (FailureKind::Invariant, Some("urgent-has-action")));
}

#[test]
fn a_destructive_contract_drops_no_key() {
    let text = OLD.replace('}', r#","mood":"ok"}"#);
    assert!(ticket().read(&text, None, &ParseOptions::default()).is_ok());
    let careful = contract(&ticket_text().replace("destructive: false", "destructive: true"));
    assert!(careful.read(&text, None, &ParseOptions::default()).is_err());
}

#[test]
fn a_program_supplies_schemas_and_decisions() {
    let schema = |text| Schema::define(&json(text)).unwrap();
    let value = json(
        r#"{"contract":"c","decisions":{"big":{"call":"big"}},"versions":{"1":{},"2":{"migrate":[{"move":{"from":"/a","to":"/b"}}]}}}"#,
    );
    let loader = Loader::new().schema(1, schema(r#"{"a":"number"}"#)).schema(2, schema(r#"{"b":"number"}"#));
    let contract =
        loader.function("big", |it| Ok((it["b"].as_integer() > Some(9)).into())).value(&value).unwrap();
    assert_eq!(contract.decide(&json(r#"{"a":10}"#), Some(1)).unwrap().get("big"), Some(&true.into()));
    assert_has(&Contract::from_value(&value).unwrap_err().to_string(), "needs `def` or `schema`");
}

#[test]
fn schema_files_are_found_beside_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir(folder.path().join("式")).unwrap();
    write("式/one.json", r#"{"properties":{"n":{"$ref":"n.yaml"}}}"#);
    write("式/n.yaml", "type: integer");
    write("c.yaml", "\u{feff}contract: c\r\n\r\nversions:\r\n  1: {schema: 式/one.json}");
    let contract = Contract::open(folder.path().join("c.yaml")).unwrap();
    assert_has(&moved(&contract, r#"{"n":"x"}"#, 1, 1), "n must be");
    write("式/one.json", "{\n\"type\": \"objet\"}");
    let error = Contract::open(folder.path().join("c.yaml")).unwrap_err().to_string();
    assert_has(&error, "c.yaml: line 4: at versions.1.schema: 式/one.json: line 2");
}

#[test]
fn files_and_variables_can_be_passed_in() {
    struct InMemory;

    impl callpact_contract::contract::Environment for InMemory {
        fn schema_file(&self, path: &std::path::Path) -> std::io::Result<Vec<u8>> {
            match path.file_name().and_then(|name| name.to_str()) {
                Some("c.yaml") => {
                    Ok("{contract: c, versions: {1: {schema: a.json}, 2: {def: unknown}}}".into())
                }
                Some("a.json") => Ok(r#"{"$ref": "b.json"}"#.into()),
                Some("b.json") => Ok(r#"{"type": "integer"}"#.into()),
                _ => Err(std::io::ErrorKind::NotFound.into()),
            }
        }

        fn variable(&self, name: &str) -> Option<String> {
            (name == "CALLPACT_WRITE_C").then(|| "1".into())
        }
    }

    let loader = callpact_contract::contract::Loader::within(InMemory);
    let contract = loader.open("nowhere/c.yaml").unwrap();
    assert_eq!(contract.write(), 1);
    assert!(
        contract.migrate(7.into(), Some(1), 2).is_ok() && contract.migrate("7".into(), Some(1), 2).is_err()
    );
    assert!(loader.open(callpact_testkit::repository("examples/support-ticket.yaml")).is_err());
}
