//! Changing a whole group, and taking changes back.

use callpact::Schema;
use callpact_ledger::{
    Applied, Call, Claim, Correction, DEFAULT_LEASE, Edit, ErrorKind, Filter, Ledger, Plan, RecordOptions,
    Resolution, Reviewer, Scope, Selection, Settlement, State,
};
use callpact_testkit::{Place, on_both_stores};

use crate::support::*;

fn plan(cause: &str, resolution: Resolution) -> Plan {
    Plan { scope: Scope::Group(Selection { cause: cause.parse().ok(), ..Selection::default() }), resolution }
}

fn edit(edits: impl IntoIterator<Item = Edit>) -> Resolution {
    Resolution::Edit { edits: edits.into_iter().collect(), version: None }
}

fn set(at: &str, value: &str) -> Edit {
    Edit::Set { at: at.parse().unwrap(), value: Edit::read_value(value) }
}

fn by(name: &str) -> Reviewer {
    Reviewer { name: Some(name.into()), reason: None }
}

fn apply(ledger: &Ledger, plan: &Plan) -> Applied {
    ledger.apply(plan, Some(&ledger.preview(plan, 0).unwrap().token), &by("first")).unwrap()
}

fn left(applied: &Applied) -> Vec<&str> {
    applied.left_calls.iter().map(|call| call.request_id.as_str()).collect()
}

#[test]
fn an_edit_mends_each_call_in_its_own_value_and_leaves_the_rest() {
    on_both_stores(|place| {
        let contract = ticket(&[]);
        let (ledger, recorder) = open(place, &contract);
        let (ledger, five) = (ledger.with_contracts([contract]), URGENT.replace(":3", ":5"));
        let texts = [
            ("plain", five.clone()),
            (
                "noted",
                format!(
                    "```json\n{}\n```",
                    five.replace("C-88213", "C-11111").replace('}', r#","note":"n"}"#)
                ),
            ),
            ("idle", five.replace(r#""refund""#, "")),
            ("nine", URGENT.replace(":3", ":9")),
        ];
        record_all(&recorder, texts.iter().map(|(id, text)| call(id, 2, text)));
        let map = Edit::Map { at: "/priority".parse().unwrap(), pairs: vec![(5.into(), 3.into())] };
        let plan = plan("refusal:max:/priority", edit([map]));
        let Scope::Group(selection) = &plan.scope else { unreachable!() };
        assert_eq!(
            ledger.faulty_values(selection).unwrap().values,
            [(Some(5.into()), 3), (Some(9.into()), 1)]
        );

        let preview = ledger.preview(&plan, 9).unwrap();
        assert_eq!(
            (preview.changed, preview.left, ledger.changes(9).unwrap().len()),
            (2, 2, 0),
            "{preview:?}"
        );
        assert_eq!(preview.changes[0].after, Some(json(&URGENT.replace("C-88213", "[masked]"))));
        recorder.record(call("later", 2, &five)).unwrap();
        let applied = ledger.apply(&plan, Some(&preview.token), &by("first")).unwrap();
        assert_eq!((applied.changed, left(&applied)), (2, vec!["idle", "nine"]));
        assert_eq!(
            ids(&ledger, &Filter { state: Some(State::ManualReview), ..Filter::default() }),
            ["idle", "nine", "later"]
        );
        assert_eq!(ledger.get("plain").unwrap().corrected_by.as_deref(), Some("first"));
        let again = recorder.record(call("noted", 2, &texts[1].1)).unwrap();
        assert_eq!(again.accepted().unwrap().value, json(&URGENT.replace("C-88213", "C-11111")));
        assert!(!holds(place, "C-11111"));
    });
}

#[test]
fn nothing_is_applied_but_what_was_previewed() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        let ledger = ledger.with_contracts([contract]);
        record_all(&recorder, ["a", "b"].map(|id| call(id, 2, &URGENT.replace(":3", ":5"))));
        let (one, two) = (plan("", edit([set("/priority", "1")])), plan("", edit([set("/priority", "2")])));
        let token = ledger.preview(&one, 0).unwrap().token;
        let refusal = |plan, token| ledger.apply(plan, token, &by("second")).unwrap_err().kind();
        assert_eq!(
            (refusal(&two, Some(&token)), refusal(&one, None)),
            (ErrorKind::Conflict, ErrorKind::Invalid)
        );
        // The call is in review again, and yet is not the one that was seen.
        let seen = ledger.get("a").unwrap().revision();
        ledger.dismiss("a", "noise").unwrap();
        let dismissed = Some(ledger.get("a").unwrap().revision());
        ledger.undo_call("a", dismissed, &by("first")).unwrap();
        // Someone who saw the first dismissal does not undo the second.
        ledger.dismiss("a", "noise after all").unwrap();
        assert_eq!(ledger.undo_call("a", dismissed, &by("second")).unwrap_err().kind(), ErrorKind::Conflict);
        ledger.undo_call("a", None, &by("first")).unwrap();
        assert_eq!(refusal(&one, Some(&token)), ErrorKind::Conflict);
        let single =
            Plan { scope: Scope::Call { request_id: "a".into(), revision: Some(seen) }, ..one.clone() };
        assert_eq!(
            (refusal(&single, None), ledger.get("b").unwrap().correction),
            (ErrorKind::Conflict, None)
        );
    });
}

#[test]
fn batches_go_through_a_group_past_the_calls_that_stay() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        let ledger = ledger.with_contracts([contract]);
        let priorities = [("a", ":9"), ("b", ":9"), ("c", ":5"), ("d", ":9"), ("e", ":5")];
        record_all(&recorder, priorities.map(|(id, priority)| call(id, 2, &URGENT.replace(":3", priority))));
        let map = Edit::Map { at: "/priority".parse().unwrap(), pairs: vec![(5.into(), 3.into())] };
        let mut after = None;
        for expected in [(0, vec!["a", "b"], true), (1, vec!["d"], true), (1, vec![], false)] {
            let scope = Scope::Batch { selection: Selection::default(), after, size: 2.try_into().unwrap() };
            let plan = Plan { scope, resolution: edit([map.clone()]) };
            after = ledger.preview(&plan, 0).unwrap().next;
            let applied = apply(&ledger, &plan);
            assert_eq!((applied.changed, left(&applied), after.is_some()), expected);
        }
    });
}

#[test]
fn a_whole_value_is_refused_if_no_program_could_restore_its_masks() {
    let (place, contract) = (Place::sqlite(), ticket(&[]));
    let (ledger, recorder) = open(&place, &contract);
    let ledger = ledger.with_contracts([contract]);
    let sent = URGENT.replace(":3", ":5").replace("customerId", "customer_id");
    record_all(&recorder, ["a", "b"].map(|id| call(id, 2, &sent)));
    let replace = |text: String| {
        let resolution = Resolution::Replace { text, version: None };
        let scope = Scope::Call { request_id: "a".into(), revision: None };
        ledger.apply(&Plan { scope, resolution }, None, &by("first"))
    };
    let kept = URGENT.replace("C-88213", "[masked]");
    for text in [URGENT.replace("C-88213", "C-11111"), kept.replace("refund", "[masked]")] {
        assert!(replace(text).unwrap_err().to_string().contains("no program could restore"));
    }
    replace(kept).unwrap();
    assert_eq!(recorder.record(call("a", 2, &sent)).unwrap().accepted().unwrap().value, json(URGENT));
    assert!(ledger.get("a").unwrap().is_correction_restorable());
    let other = Correction { text: URGENT.replace("C-88213", "C-11111"), ..Correction::default() };
    assert!(!ledger.fix("b", &other, None).unwrap().is_correction_restorable());
}

#[test]
fn of_two_reviewers_at_once_only_one_changes_each_call() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        record_all(&recorder, (0..30).map(|n| call(&n.to_string(), 2, &URGENT.replace(":3", ":5"))));
        let start = std::sync::Barrier::new(2);
        let review = |resolution| {
            let (ledger, plan) =
                (open(place, &contract).0.with_contracts([contract.clone()]), plan("", resolution));
            let token = ledger.preview(&plan, 0).unwrap().token;
            start.wait();
            ledger.apply(&plan, Some(&token), &by("either")).map_or(0, |applied| applied.changed)
        };
        let changed = std::thread::scope(|scope| {
            let other = scope.spawn(|| review(Resolution::Dismiss));
            review(edit([set("/priority", "1")])) + other.join().unwrap()
        });
        assert_eq!(changed, 30);
        assert!(ledger.records(&Filter::default()).unwrap().all(|record| record.unwrap().revision() == 4));
    });
}

#[test]
fn a_change_is_undone_until_it_has_been_acted_on() {
    on_both_stores(|place| {
        let contract = ticket(&[OPEN]);
        let (ledger, recorder) = open(place, &contract);
        let (ledger, five) = (ledger.with_contracts([contract.clone()]), URGENT.replace(":3", ":5"));
        record_all(&recorder, ["free", "claimed", "received", "read", "done"].map(|id| call(id, 2, &five)));
        let original = ledger.get("free").unwrap();
        let change = apply(&ledger, &plan("", edit([set("/priority", "3")]))).change.unwrap();
        assert_eq!(ledger.claim("claimed", "send", DEFAULT_LEASE).unwrap(), Claim::Won);
        assert!(recorder.record(call("received", 2, &five)).unwrap().accepted().is_some());
        ledger.value_as("read", &contract, 2).unwrap();
        ledger.mark_processed("done").unwrap();

        let undone = ledger.undo(&change, &by("second")).unwrap();
        assert_eq!((undone.changed, left(&undone)), (1, vec!["claimed", "received", "read", "done"]));
        let mut free = ledger.get("free").unwrap();
        let signed: Vec<_> = free.history.drain(3..).map(|it| (it.reason, it.by.unwrap())).collect();
        assert_eq!(
            signed,
            [("corrected".into(), "first".into()), ("correction undone".into(), "second".into())]
        );
        assert_eq!(free, original);
        let [kept] = &ledger.changes_of("free").unwrap()[..] else { panic!() };
        assert_eq!((kept.undone, &kept.correction.as_ref().unwrap().value), (true, &json(URGENT)));
        assert_eq!((kept.change.calls, kept.change.undone), (5, 1));
        assert_eq!(ledger.claim("free", "send", DEFAULT_LEASE).unwrap(), Claim::InReview);
        assert!(recorder.record(call("free", 2, &five)).unwrap().accepted().is_none());
        assert_eq!(ledger.undo(&change, &by("second")).unwrap_err().kind(), ErrorKind::State);
    });
}

#[test]
fn a_settlement_is_undone_with_its_claim() {
    on_both_stores(|place| {
        let (ledger, recorder) = open(place, &ticket(&[]));
        for id in ["a", "b"] {
            recorder.record(call(id, 1, LOW)).unwrap();
            ledger.run_once(id, "send", || Err::<(), _>("lost")).unwrap();
        }
        let unfinished = ledger.actions("a").unwrap();
        let settle =
            |found| apply(&ledger, &plan("unfinished:action", Resolution::Settle { action: None, found }));
        let ran = settle(Settlement::Ran).change.unwrap();
        assert_eq!(ledger.get("a").unwrap().state, State::Processed);
        assert_eq!(ledger.undo(&ran, &by("second")).unwrap().changed, 2);
        let did_not_run = settle(Settlement::DidNotRun).change.unwrap();
        assert_eq!(ledger.claim("b", "send", DEFAULT_LEASE).unwrap(), Claim::Won);
        assert_eq!(left(&ledger.undo(&did_not_run, &by("second")).unwrap()), ["b"]);
        assert_eq!(
            (ledger.actions("a").unwrap(), ledger.get("a").unwrap().state),
            (unfinished, State::ManualReview)
        );
    });
}

#[test]
fn a_check_writes_nothing() {
    let (place, contract) = (Place::sqlite(), ticket(&[]));
    let (ledger, recorder) = open(&place, &contract);
    let ledger = ledger.with_contracts([contract]);
    recorder.record(call("a", 2, &URGENT.replace(":3", ":5"))).unwrap();
    let before = ledger.get("a").unwrap();
    let check = |text: &str| ledger.check("a", &Correction { text: text.into(), ..Correction::default() });
    assert_eq!(check(&URGENT.replace(":3", ":4")).unwrap_err().faults()[0]["path"], json(r#"["priority"]"#));
    assert_eq!(check(URGENT).unwrap().correction.unwrap().value["customerId"].as_str(), Some("[masked]"));
    assert_eq!((ledger.get("a").unwrap(), ledger.changes(1).unwrap()), (before, vec![]));
}

/// What `edits` make of one refused call of a plain tool, or why they leave it.
fn edited(call: Call, sensitive: &[&str], edits: Vec<Edit>) -> Result<String, String> {
    let definition = r#"{"items":[{"qty":"number > 0","sku?":"string"},"[]"],"token?":"string"}"#;
    let (schema, ledger) = (Schema::define(&json(definition)).unwrap(), Ledger::open(":memory:").unwrap());
    let paths: Vec<_> = sensitive.iter().map(|path| path.parse().unwrap()).collect();
    let tool = ledger.tool_recorder("order", &schema, &paths, &RecordOptions::default()).unwrap();
    assert_eq!(tool.record(call.clone()).unwrap().state, State::ManualReview);
    match apply(&ledger, &plan("", edit(edits))).left_calls.pop() {
        Some(left) => Err(left.error.to_string()),
        None => Ok(tool.record(call).unwrap().correction.unwrap().unwrap().to_string()),
    }
}

#[test]
fn edits_of_a_plain_tools_calls() {
    let remove = |at: &str| Edit::Remove { at: at.parse().unwrap() };
    let rename = |at: &str, to: &str| Edit::Rename { at: at.parse().unwrap(), to: to.into() };
    let (two, qty) = (r#"{"items":[{"qty":0},{"qty":7}]}"#, || set("/items/*/qty", "1"));
    let masked = r#"{"items":[{"qty":0,"sku":"s-one"},{"qty":0,"sku":"s-two"}],"token":"t-secret"}"#;
    for (text, sensitive, edits, expected) in [
        (two, &[][..], vec![qty()], Ok(r#"{"items":[{"qty":1},{"qty":7}]}"#)),
        (two, &[], vec![set("/items/0/qty", "2")], Ok(r#"{"items":[{"qty":2},{"qty":7}]}"#)),
        (two, &[], vec![remove("/items/*")], Ok(r#"{"items":[{"qty":7}]}"#)),
        (
            r#"{"items":[{"count":2}]}"#,
            &[],
            vec![rename("/items/*/count", "qty")],
            Ok(r#"{"items":[{"qty":2}]}"#),
        ),
        (r#"{"items":[{"count":2,"qty":0}]}"#, &[], vec![rename("/items/*/count", "qty")], Err("already")),
        (two, &[], vec![qty(), set("/note", "x")], Err("note")),
        (two, &[], vec![remove("/token")], Err("changes nothing")),
        (r#"{"items":[{"qty":0},{"qty":7"#, &[], vec![qty()], Err("no value that is sure")),
        (r#"Do not run this: {"items":[{"qty":0}]}"#, &[], vec![qty()], Err("no value that is sure")),
        (r#"Do not run this: {"items":[{"qty":0}]}"#, &["/token"], vec![qty()], Err("no value that is sure")),
        (masked, &["/token"], vec![qty()], Ok(&masked.replace(":0", ":1"))),
        (masked, &["/items/*/sku"], vec![qty()], Err("no program could restore")),
        (masked, &["/token"], vec![qty(), set("/token", "other")], Err("no program could restore")),
    ] {
        match (edited(Call::new("a", text), sensitive, edits.clone()), expected) {
            (Ok(found), Ok(expected)) if found == expected => {}
            (Err(found), Err(expected)) if found.contains(expected) => {}
            (found, _) => panic!("{text} {sensitive:?} {edits:?}: {found:?}"),
        }
    }
    let cut = Call { stop: Some("length".into()), ..Call::new("a", two) };
    assert!(edited(cut, &[], vec![qty()]).unwrap_err().contains("no value that is sure"));
}

#[test]
fn calls_are_taken_as_todays_contract_reads_them() {
    let strict = ("write: 1", "write: 1\ndestructive: true");
    let adopted = ("customerId: string,", "customerId: string, note?: string,");
    for masking in [&[OPEN][..], &[]] {
        let (place, text) = (Place::sqlite(), URGENT.replace('}', r#","note":"by phone"}"#));
        let (ledger, recorder) = open(&place, &ticket(&[masking, &[strict]].concat()));
        record_all(&recorder, [call("noted", 2, &text), call("five", 2, &URGENT.replace(":3", ":5"))]);
        let today = ticket(&[masking, &[strict, adopted]].concat());
        let applied = apply(&ledger.with_contracts([today.clone()]), &plan("", edit([])));
        assert_eq!((applied.changed, left(&applied)), (1, vec!["five"]), "{applied:?}");
        let again = open(&place, &today).1.record(call("noted", 2, &text)).unwrap();
        assert_eq!(again.accepted().unwrap().value, json(&text));
    }
}
