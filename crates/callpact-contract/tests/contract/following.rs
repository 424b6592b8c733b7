//! A change of `write` in a running process.

use std::fs;

use callpact::ParseOptions;
use callpact::exchange::{Exchange, Relay};
use callpact::guard::Terms;
use callpact::wire::Target;
use callpact_contract::contract::Contract;

use crate::support::{assert_has, contract};

/// Both versions take `{"amount": 5}`, and mean different things by it.
const PAY: &str = "contract: pay
write: 1
versions:
  1: {def: {amount: number.integer}, description: dollars}
  2:
    def: {amount: number.integer}
    description: cents
    migrate: [convert: {at: /amount, to: integer, scale: 2}]
";

#[test]
fn only_write_is_taken_up_and_each_edit_is_reported_once() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("pay.yaml");
    fs::write(&file, PAY).unwrap();
    let pay = Contract::open(&file).unwrap();
    let new = PAY.replace("write: 1", "write: 2");
    assert_eq!(pay.refresh(), None);
    for (text, write, said) in [
        (new.clone(), 2, "pay: now asking for version 2"),
        ("versions: [".into(), 2, "still asking for version 2; "),
        (String::new(), 2, "still asking for version 2; "),
        (PAY.replace("write: 1", "write: 7"), 2, "`write` must be a version (was 7)"),
        (PAY.replace("contract: pay", "contract: other"), 2, "no longer holds this contract"),
        (PAY.replace("dollars", "euros"), 2, "version 1 has changed, which takes a restart"),
        (format!("{PAY}  3: {{}}\n"), 1, "now asking for version 1; the file's other changes take effect"),
        (format!("{}  3: {{}}\n", PAY.replace("write: 1\n", "")), 1, "take effect on a restart"),
        (PAY.replace("write: 1\n", ""), 2, "now asking for version 2"),
    ] {
        fs::write(&file, &text).unwrap();
        assert_has(&pay.refresh().expect(&text).to_string(), said);
        assert_eq!((pay.write(), pay.refresh()), (write, None), "{text}");
    }
    pay.set_write(1).unwrap();
    fs::write(&file, format!("# A comment.\n{new}")).unwrap();
    assert_eq!((pay.refresh(), pay.write()), (None, 1));
    fs::remove_file(&file).unwrap();
    assert_has(&pay.refresh().unwrap().to_string(), "cannot be read");
    assert!(pay.set_write(3).is_err());
}

#[test]
fn a_reply_is_read_in_the_version_that_its_request_asked_for() {
    let pay = contract(PAY);
    let exchange = Exchange::default().with_tool("pay", Terms::from(pay.clone()));
    let request =
        r#"{"model": "m", "messages": [], "tools": [{"type": "function", "function": {"name": "pay"}}]}"#;
    let reply = r#"{"choices": [{"finish_reason": "tool_calls", "message":
        {"tool_calls": [{"id": "a", "function": {"name": "pay", "arguments": "{\"amount\":5}"}}]}}]}"#;
    let open = || exchange.open(&exchange.route("POST", "/v1/chat/completions").unwrap(), request).unwrap();
    let finish = |mut relay: Relay| {
        let (_, body) = relay.run(|_, _| Ok::<_, std::io::Error>((200, reply.into()))).unwrap();
        String::from_utf8(body).unwrap()
    };
    let before = open();
    pay.set_write(2).unwrap();
    let after = open();
    pay.set_write(1).unwrap();
    assert_has(&finish(before), r#"{\"amount\":500}"#);
    assert_has(&finish(after), r#"{\"amount\":5}"#);
    assert_has(&finish(open()), r#"{\"amount\":500}"#);
}

#[test]
fn after_a_switch_a_text_of_no_stated_version_is_never_read_on_a_guess() {
    let read = |contract: &Contract, text: &str| {
        let reading = contract.read_wire(text, None, Some(Target::OpenAiStrict), &ParseOptions::default());
        reading.map(|it| it.version).ok()
    };
    let pay = contract(PAY);
    assert_eq!(read(&pay, r#"{"amount":5}"#), Some(1));
    pay.set_write(2).unwrap();
    assert_eq!(read(&pay, r#"{"amount":5}"#), None);

    let steps = "move: {from: /a, to: /b}";
    let renamed =
        contract(&format!("write: 1\n{}", crate::support::two("{a: string}", "{b: string}", steps)));
    renamed.set_write(2).unwrap();
    assert_eq!([read(&renamed, r#"{"a":""}"#), read(&renamed, r#"{"b":""}"#)], [Some(1), Some(2)]);
}
