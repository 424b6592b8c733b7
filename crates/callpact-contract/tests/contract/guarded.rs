//! A contract as the terms of a guarded tool, and in a wire form.

use callpact::guard::{Guard, Offer, Policy, Sent};
use callpact::wire::Target;
use callpact::{Level, ParseOptions, Value};
use callpact_contract::contract::{Contract, Failure, FailureKind};

fn contract() -> Contract {
    let text = "contract: update
destructive: true
write: 1
versions:
  1:
    schema: {type: object, required: [key], properties: {key: {type: string}, assignee: {type: [string, 'null']}}}
  2:
    schema: {type: object, required: [id], properties: {id: {type: string}, assignee: {type: [string, 'null']}}}
    migrate: [move: {from: /key, to: /id}]
invariants:
  has_id: self.id != ''
decisions:
  touches_assignee: has(self.assignee)";
    Contract::from_text(text).unwrap()
}

#[test]
fn leave_alone_and_unassign_stay_apart_in_a_wire_form() {
    let (contract, target) = (contract(), Target::OpenAiStrict);
    let policy = Policy { target: Some(target), ..Policy::default() };
    let guard = Guard::new([Offer::new("update", contract.clone())], policy).unwrap();
    for (rest, touches) in [("", false), (r#","assignee":null"#, true)] {
        let [meant, newest] =
            ["key", "id"].map(|key| format!(r#"{{"{key}":"1"{rest}}}"#).parse::<Value>().unwrap());
        let text = contract.version(1).unwrap().wire(target).encode(&meant).unwrap().to_string();
        let call = guard.judge(Sent::text("update", &text));
        assert_eq!(call.outcome().unwrap().value(), &newest);
        assert_eq!(call.parsed().as_ref().unwrap().value(), &meant);
        assert_eq!(call.decisions().unwrap().get("touches_assignee"), Some(&touches.into()));
        let reading = contract.parse_wire(&text, None, 2, Some(target), &ParseOptions::default()).unwrap();
        assert_eq!((reading.version, reading.value), (1, newest));
    }
}

#[test]
fn a_guard_takes_the_contracts_mark_and_its_invariants() {
    let guard = Guard::new([Offer::new("update", contract())], Policy::default()).unwrap();
    let tool = guard.tool("update").unwrap();
    assert_eq!((tool.level(), Contract::of(tool.offer()).unwrap().name()), (Level::Destructive, "update"));
    let call = guard.judge(Sent::text("update", r#"{"key":""}"#));
    assert!(call.parsed().is_ok() && !call.is_ok());
    assert_eq!(call.breach().unwrap().cause.downcast_ref::<Failure>().unwrap().kind, FailureKind::Invariant);
}

#[test]
fn a_sensitive_path_is_in_use_if_the_written_or_the_newest_version_has_it() {
    let text = "contract: pay
write: 1
versions:
  1: {def: {'+': reject, account: string}}
  2: {def: {'+': reject, iban: string, 'holder?': string}, migrate: [move: {from: /account, to: /iban}]}";
    let sensitive = callpact::mask::Pointer::list("/account,/iban,/holder,/nowhere").unwrap();
    let offer =
        Offer { sensitive: sensitive.clone(), ..Offer::new("pay", Contract::from_text(text).unwrap()) };
    assert_eq!(offer.unused_sensitive_paths().collect::<Vec<_>>(), [&sensitive[3]]);
    let guard = Guard::new([offer], Policy { sensitive: sensitive.clone(), ..Policy::default() }).unwrap();
    assert_eq!(guard.unused_sensitive_paths(), [&sensitive[3]]);
}
