//! The pages and their changes, on both stores.

use std::fs;

use callpact_contract::contract::Contract;
use callpact_ledger::{Call, DEFAULT_LEASE, Filter, KeyPair, Ledger, RecordOptions, Recording, State};
use callpact_testkit::{Place, on_both_stores};
use tempfile::TempDir;

use crate::server::{Reply, Ui};

const CONTRACT: &str = "{contract: ticket, sensitive: [/customerId], versions: {1: {def: \
    {priority: \"'low' | 'high'\", customerId: string}}}}";

/// A ledger with one good call, one repaired call and three that wait, all sealed.
struct Tickets<'a> {
    place: &'a Place,
    ledger: Ledger,
    folder: TempDir,
}

impl<'a> Tickets<'a> {
    fn new(place: &'a Place) -> Self {
        let (folder, keys) = (TempDir::new().unwrap(), KeyPair::generate());
        fs::write(folder.path().join("ticket.yaml"), CONTRACT).unwrap();
        fs::write(folder.path().join("private.key"), &keys.private).unwrap();
        fs::write(folder.path().join("public.key"), &keys.public).unwrap();
        let ledger = Ledger::open(&place.location).unwrap().with_public_key(&keys.public).unwrap();
        let contract = Contract::open(folder.path().join("ticket.yaml")).unwrap();
        let recorder = ledger
            .recorder(&contract, &RecordOptions { keep_requests: true, ..RecordOptions::default() })
            .unwrap();
        for (id, priority, model, day) in [
            ("good", "low", "a", 1),
            ("slip", "HIGH", "a", 1),
            ("w1", "urgent", "b", 2),
            ("w2", "urgent", "b", 2),
            ("w3", "soon", "b", 3),
        ] {
            let call = Call {
                model: Some(model.into()),
                time: Some(format!("2026-03-0{day}T09:00:00Z").parse().unwrap()),
                labels: [("tenant".into(), model.into())].into(),
                request: Some("about order 31337".into()),
                ..Call::new(id, format!(r#"{{"priority": "{priority}", "customerId": "C-31337"}}"#))
            };
            recorder.record(call).unwrap();
        }
        Self { place, ledger, folder }
    }

    fn file(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn serve(&self, options: &[&str]) -> Ui {
        let (contract, key) =
            (self.file("ticket.yaml"), fs::read_to_string(self.file("public.key")).unwrap());
        Ui::start(
            &[&["--ledger", &self.place.location, "--contract", &contract, "--public-key", &key], options]
                .concat(),
        )
    }

    fn waiting(&self) -> u64 {
        self.ledger.count(&Filter { state: Some(State::ManualReview), ..Filter::default() }).unwrap()
    }
}

fn follow(ui: &Ui, redirect: Reply) -> Reply {
    ui.get(redirect.has_status(303).header("location")).has_status(200)
}

#[test]
fn the_overview_counts_what_its_filters_choose_and_no_page_shows_a_masked_value() {
    on_both_stores(|place| {
        let tickets = Tickets::new(place);
        let ui = tickets.serve(&[]);
        ui.get("").says("Calls5").says("Refused60%").says("Repaired20%").says("new model b");
        ui.get("?from=2026-03-02&to=2026-03-02").says("Calls2").says("Refused100%");
        ui.get("?label=tenant%3Da").says("Calls2").says("Refused0%");
        ui.get("rollout").says("no rollout is under way").says("All 5 calls");
        let mut pending = vec!["./".to_owned()];
        let mut visited = 0;
        while let Some(address) = pending.get(visited) {
            let page = ui.get(address).has_status(200);
            assert!(!page.body.contains("31337"), "{address}");
            // Filters combine without end, so only calls and groups are followed from the lists.
            let start = if visited == 0 { "./" } else { "./call?" };
            for link in [page.links(start), page.links("./group?")].concat() {
                if !pending.contains(&link) && (visited == 0 || link.matches('=').count() <= 2) {
                    pending.push(link);
                }
            }
            visited += 1;
        }
        assert!(pending.contains(&"./call?id=w3".into()));
    });
}

#[test]
fn a_sealed_original_opens_only_with_the_private_key() {
    on_both_stores(|place| {
        let tickets = Tickets::new(place);
        tickets.serve(&[]).get("call?id=w1").says("opens only with --private-key").says("Hidden.");
        let ui = tickets.serve(&["--private-key", &tickets.file("private.key")]);
        let page = ui.get("call?id=w1").says("C-31337");
        let (draft, revision) = (page.control("draft"), page.control("revision"));
        let form = [("draft", &*draft), ("revision", &revision), ("value-f-priority", "1"), ("by", "A")];
        let checked =
            ui.post("call?id=w1", &[&form[..], &[("part", "editor")]].concat()).says("Ready to save.");
        assert!(checked.text().ends_with(r#"will change: Priority "urgent" → "high""#), "{}", checked.text());
        follow(&ui, ui.post("call?id=w1", &[&form[..], &[("do", "save")]].concat()))
            .says("1 call corrected.");
        assert!(!String::from_utf8_lossy(&place.bytes()).contains("C-31337"));
    });
}

#[test]
fn one_call_is_changed_only_with_a_name_a_valid_value_and_its_revision() {
    on_both_stores(|place| {
        let tickets = Tickets::new(place);
        let ui = tickets.serve(&[]);
        let revision = ui.get("call?id=w1").control("revision");
        let save = |by, priority: &str| {
            let json = format!(r#"{{"priority": "{priority}", "customerId": "[masked]"}}"#);
            ui.post("call?id=w1", &[("do", "save"), ("revision", &revision), ("by", by), ("json", &json)])
        };
        save(" ", "high").has_status(400).says("Give your name");
        save("A", "later").has_status(422).says("Priority is not one of the allowed choices");
        ui.post("call?id=w1", &[("do", "dismiss"), ("by", "A")]).has_status(400);
        assert_eq!(tickets.waiting(), 3);
        let corrected = follow(&ui, save("A", "high")).says("1 call corrected.");
        save("B", "low").has_status(409).says("A changed this call while you had it open");
        ui.post("call?id=w1", &[("do", "undo"), ("by", "B"), ("revision", &revision)]).has_status(409);
        let undo = [("do", "undo"), ("by", "B"), ("revision", &corrected.control("revision"))];
        follow(&ui, ui.post("call?id=w1", &undo)).says("which was undone");
        save("B", "low").has_status(409);
        assert_eq!(tickets.waiting(), 3);
    });
}

#[test]
fn a_group_is_changed_as_previewed_and_undone_until_it_is_acted_on() {
    on_both_stores(|place| {
        let tickets = Tickets::new(place);
        let ui = tickets.serve(&[]);
        let group = ui.get("review").says("3 calls waiting").links("./group?").remove(0);
        let old = ui.get(&group).control("old-1");
        let plan = [("do", "replace"), ("at", "/priority"), ("old-1", &old), ("new-1", "\"high\"")];
        let preview =
            ui.post(&group, &plan).says("Correct 2 calls?").says("1 other call will stay in review");
        assert_eq!(tickets.waiting(), 3);
        let token = preview.control("previewed");
        let confirmed = [&plan[..], &[("previewed", &token), ("by", "A")]].concat();
        let change = follow(&ui, ui.post(&group, &confirmed)).says("2 calls corrected.").control("change");
        ui.post(&group, &confirmed).has_status(409);

        tickets.ledger.run_once("w1", "notify", || Ok::<_, std::io::Error>(())).unwrap();
        let undo = || ui.post("changes", &[("change", &change), ("by", "B")]);
        follow(&ui, undo()).says("1 call went back to review. 1 call had been acted on");
        undo().has_status(409).says("can no longer be undone");
        assert_eq!(tickets.waiting(), 2);
    });
}

#[test]
fn a_large_group_is_changed_in_batches_unless_all_of_it_is_asked_for() {
    let place = Place::sqlite();
    let tickets = Tickets::new(&place);
    let contract = Contract::open(tickets.file("ticket.yaml")).unwrap();
    let recorder =
        Ledger::open(&place.location).unwrap().recorder(&contract, &RecordOptions::default()).unwrap();
    let begin = |number| {
        let call = Call::new(format!("many{number}"), r#"{"priority": "soon", "customerId": "C-31337"}"#);
        recorder.begin(call, |_| Ok(())).unwrap()
    };
    assert!(Recording::commit_all((0..500).map(begin).collect::<Vec<_>>()).into_iter().all(|it| it.is_ok()));
    let ui = tickets.serve(&[]);
    let (group, plan) = (ui.get("review").links("./group?").remove(0), ("do", "dismiss"));
    ui.post(&group, &[plan, ("all", "yes")]).says("Dismiss 503 calls?");
    let first = ui.post(&group, &[plan]).says("first batch: 500 of the 503").says("Dismiss 500 calls?");
    let form =
        [plan, ("previewed", &first.control("previewed")), ("next", &first.control("next")), ("by", "A")];
    let last = ui.post(&group, &form).says("500 calls dismissed.").says("Dismiss 3 calls?");
    assert_eq!(tickets.waiting(), 3);
    let form =
        [plan, ("previewed", &last.control("previewed")), ("after", &last.control("after")), ("by", "A")];
    follow(&ui, ui.post(&group, &form)).says("3 calls dismissed.").says("Nothing is waiting");
}

#[test]
fn a_valid_value_in_an_answer_that_was_cut_off_is_not_called_ready() {
    let place = Place::sqlite();
    let tickets = Tickets::new(&place);
    let contract = Contract::open(tickets.file("ticket.yaml")).unwrap();
    let call = Call::new("cut", r#"{"priority": "low", "customerId": "C-31337"}"#);
    let recorder = tickets.ledger.recorder(&contract, &RecordOptions::default()).unwrap();
    recorder.record(Call { stop: Some("length".into()), ..call }).unwrap();
    let ui = tickets.serve(&[]);
    assert!(!ui.get("call?id=cut").says("Check this before you save.").text().contains("Ready to save"));
    ui.get(&ui.get("review").links("./group?")[1]).says("cannot be corrected together");
}

#[test]
fn an_unfinished_action_is_settled_whatever_its_name() {
    on_both_stores(|place| {
        let tickets = Tickets::new(place);
        let action = "pay \"><img src=x> out";
        for id in ["good", "slip"] {
            tickets.ledger.claim(id, action, DEFAULT_LEASE).unwrap();
            tickets.ledger.abandon(id, action, "<img src=x>").unwrap();
        }
        let ui = tickets.serve(&[]);
        let queue = ui.get("review").says("An action may or may not have run");
        let (group, page) = (queue.links("./group?").remove(1), ui.get("call?id=good").says(action));
        let named = ui.get(&group);
        assert!([&queue, &page, &named].iter().all(|it| !it.body.contains("<img src=x")));
        let form = [("do", &*page.control("do")), ("by", "A"), ("revision", &page.control("revision"))];
        follow(&ui, ui.post("call?id=good", &form)).says("1 call settled.");
        // Another action of the same group is not settled with it.
        let contract = Contract::open(tickets.file("ticket.yaml")).unwrap();
        let recorder = tickets.ledger.recorder(&contract, &RecordOptions::default()).unwrap();
        recorder.record(Call::new("other", r#"{"priority": "low", "customerId": "C-1"}"#)).unwrap();
        tickets.ledger.claim("other", "notify", DEFAULT_LEASE).unwrap();
        tickets.ledger.abandon("other", "notify", "no answer").unwrap();
        let plan = [("do", "did-not-run"), ("settled", &named.control("settled"))];
        let token = ui.post(&group, &plan).says("Settle 1 call?").control("previewed");
        follow(&ui, ui.post(&group, &[&plan[..], &[("previewed", &token), ("by", "A")]].concat()));
        let states = ["good", "slip", "other"].map(|id| tickets.ledger.get(id).unwrap().state);
        assert_eq!(states, [State::Processed, State::Migrated, State::ManualReview]);
    });
}

#[test]
fn without_its_contract_a_call_is_still_masked_and_says_how_to_correct_it() {
    on_both_stores(|place| {
        let _tickets = Tickets::new(place);
        let page =
            Ui::start(&["--ledger", &place.location]).get("call?id=w1").says("callpact ui --contract FILE");
        assert!(!page.body.contains("31337"));
    });
}

#[test]
fn the_demo_is_made_up_and_its_rollout_can_replay_every_call() {
    let ui = Ui::start(&["--demo"]);
    ui.get("").says("every call is made up").says("new prompt support-b");
    ui.get("rollout")
        .says("The decision “approval”")
        .says("/mood")
        .says("/snacks")
        .says("The newest 200 of 1,800 calls");
    let mut page = follow(&ui, ui.post("rollout", &[("name", "refund")]));
    while page.text().contains("Replaying all calls") {
        std::thread::sleep(std::time::Duration::from_millis(200));
        page = ui.get("rollout");
    }
    page.says("All 1,800 calls");
}
