//! Odd input, mistakes, and what reaches the terminal.

use callpact_testkit::{Place, on_both_stores, read, repository};

use super::{LOW, Workspace, line};
use crate::support::json;

#[test]
fn every_line_is_answered_and_a_faulty_one_stops_no_other() {
    on_both_stores(|place| {
        let workspace = Workspace::at(place);
        let (good, other, last) = (line("a", LOW), line("a", "other"), line("é", "?"));
        let input =
            ["\u{feff}", &good, "\n{oops\n", &other, &good, last.trim_end()].concat().replace('\n', "\r\n");
        let answers = workspace.pipe("record ticket-v1.yaml --json", &input).exits(1).json_lines();
        let short = |it: &callpact::Value| {
            format!("{} {} {}", it["line"], it.get("code").unwrap_or(&it["state"]), it["new"])
        };
        let expected = [
            r#"1 "migrated" true"#,
            r#"3 "invalid" null"#,
            r#"4 "conflict" null"#,
            r#"5 "migrated" false"#,
            r#"6 "manual_review" true"#,
        ];
        assert_eq!(answers.iter().map(short).collect::<Vec<_>>(), expected);
        workspace
            .pipe("record ticket-v1.yaml", &input)
            .exits(1)
            .prints("3 recorded before; 2 lines not stored")
            .remarks("line 4: request id \"a\" is already recorded with other text");
    });
}

#[test]
fn only_record_makes_a_ledger_and_none_touches_another_file() {
    let place = Place::sqlite();
    let Workspace { folder, .. } = Workspace::at(&place);
    let before = folder.read("calls-v1.jsonl");
    for command in [
        "review list",
        "replay ticket-v1.yaml",
        "drift",
        "status ticket-v1.yaml",
        "prune --older-than 1d",
        "fixtures ticket-v1.yaml",
    ] {
        folder.run(command).exits(2).remarks("there is no ledger at .callpact/ledger.db");
        folder
            .run(&format!("{command} --ledger calls-v1.jsonl"))
            .exits(2)
            .remarks("is not a callpact ledger");
    }
    folder
        .run("record ticket-v1.yaml calls-v2.jsonl --ledger calls-v1.jsonl")
        .exits(2)
        .remarks("is not a callpact ledger");
    folder.run("record ticket-v1.yaml absent.jsonl").exits(2);
    assert!(folder.read("calls-v1.jsonl") == before && !folder.path(".callpact").exists());

    folder.run("record ticket-v1.yaml calls-v1.jsonl").exits(0);
    folder.run("fixtures ticket-v1.yaml --out .callpact/ledger.db").exits(2).remarks("the ledger itself");
    folder.run("review show r9").exits(1).remarks("no call has the request id");
    folder.run("review dismiss r1").exits(1).remarks("is migrated");
    folder.run("review fix r1").exits(2).remarks("--contract");
    folder.run("drift --since yesterday").exits(2).remarks("2026-05-01");
    folder.run("replay ticket-v1.yaml --fixtures ticket-v1.yaml").exits(2).remarks("line 1");
}

#[test]
fn filters_narrow_every_report() {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    for file in ["calls-v1.jsonl", "calls-v2.jsonl"] {
        workspace.run(&format!("record ticket-v2.yaml {file}")).exits(0);
    }
    workspace.run("fixtures ticket-v2.yaml --out all.jsonl").exits(0);
    for (filter, calls) in [
        ("--since 2026-03-05", 2),
        ("--until 2026-03-02T09:02:00Z", 2),
        ("--model small --prompt-version support-v1", 4),
        ("--model large", 0),
        ("--state manual_review", 1),
    ] {
        // A replay fails unless it has judged some call.
        let fails = |command: &str| command.starts_with("replay") && calls == 0;
        let run =
            |command: &str| workspace.run(&format!("{command} {filter} --json")).exits(fails(command).into());
        let sum = |command| {
            run(command).json()["traffic"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|it| it["calls"].as_integer::<usize>())
                .sum()
        };
        let replayed = |command| run(command).json()["calls"].as_integer().unwrap();
        let exported = run("fixtures ticket-v2.yaml").json_lines().len();
        let counts = [
            sum("drift"),
            sum("status ticket-v2.yaml"),
            replayed("replay ticket-v2.yaml"),
            replayed("replay ticket-v2.yaml --fixtures all.jsonl"),
            exported,
        ];
        assert_eq!(counts, [calls; 5], "{filter}");
    }
    assert_eq!(
        workspace.run("prune --older-than 1s --schema-version 2 --json").json(),
        json(r#"{"deleted":1,"kept":1}"#)
    );
}

#[test]
fn control_characters_in_a_call_are_escaped() {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    let odd = "\u{1b}[2J\u{9b}\r\u{202e}";
    let text = format!(r#"{{"title":"{odd}","priority":"{odd}","actions":[],"{odd}":1}}"#);
    let call = |id: &str, text: &str| callpact::object! { "request_id" => format!("{id}{odd}"), "model" => odd, "text" => text };
    let input =
        format!("{}\n{}\n{}\n", call("a", &text), call("b", &LOW.replace("Typo", odd)), call("b", "other"));
    let recorded = workspace.pipe("record ticket-v1.yaml", &input).exits(1);
    workspace.edit("ticket-v1.yaml", "short.yaml", "title: string", "title: \"'x'\"");
    let mut show = workspace.command("review show");
    let shown = crate::support::Ran::of(show.arg(format!("a{odd}")), b"").exits(0);
    for ran in [
        recorded,
        shown,
        workspace.run("review list"),
        workspace.run("drift --min-calls 1"),
        workspace.run("replay short.yaml"),
    ] {
        let output = ran.stdout + &ran.stderr;
        assert!(
            output.contains("[2J") && !output.contains(['\u{1b}', '\u{9b}', '\r', '\u{202e}']),
            "{output:?}"
        );
    }
}

#[test]
fn no_planted_value_is_in_any_output_or_file() {
    on_both_stores(|place| {
        let workspace = Workspace::at(place);
        let calls = read(repository("cases/masking/calls.jsonl"));
        workspace.folder.write("c.yaml", read(repository("cases/masking/contract.yaml")));
        workspace.edit("c.yaml", "strict.yaml", "ward: {type: string}", "ward: {type: boolean}");
        let faulty = r#"{"request_id":"clean","text":"zq7"}{"zq7":"#.replace("}{", "}\n{");
        let mut runs = vec![
            workspace.pipe("record c.yaml --json", &(calls.clone() + &faulty)).exits(1),
            workspace.pipe("record c.yaml", &(calls + &faulty)).exits(1),
            workspace
                .pipe("review fix pattern --contract c.yaml", r#"{"title":"x","patient":{"ssn":"zq7"}}"#)
                .exits(1),
            workspace
                .pipe(
                    "review fix pattern --contract c.yaml --json",
                    r#"{"title":"x","patient":{"ssn":"S-zq7"}}"#,
                )
                .exits(0),
            workspace.run("replay strict.yaml").exits(1),
        ];
        let reports = [
            "review list --state received",
            "review show clean",
            "review show union",
            "drift --min-calls 1",
            "replay c.yaml",
            "status c.yaml",
            "fixtures c.yaml --keep-requests",
        ];
        runs.extend(
            reports.iter().flat_map(|args| {
                ["", "--json"].map(|form| workspace.run(&format!("{args} {form}")).exits(0))
            }),
        );
        let files = String::from_utf8_lossy(&place.bytes()).into_owned();
        assert!(files.contains("visible-title"), "the search finds what is stored");
        for text in runs
            .into_iter()
            .map(|ran| ran.stdout + &ran.stderr)
            .chain([files])
            .map(|it| it.to_ascii_lowercase())
        {
            assert!(!text.contains("zq7") && !text.contains("9081726"), "{text}");
        }
    });
}

#[test]
fn a_slip_on_the_command_line_loses_nothing_and_passes_no_check() {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    workspace.run("record ticket-v1.yaml calls-v1.jsonl").exits(0);
    workspace.run("prune --older-than 6m").exits(2).remarks("months or minutes");
    workspace.run("fixtures ticket-v1.yaml --out ./ticket-v1.yaml").exits(2).remarks("the contract itself");
    workspace.folder.write("none.jsonl", "\n");
    workspace.run("replay ticket-v1.yaml --fixtures none.jsonl").exits(2).remarks("none.jsonl has no calls");
    workspace.run("replay ticket-v1.yaml").exits(0).prints("of 4 calls");
}

#[test]
fn labels_are_read_as_loggers_write_them() {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    let call = callpact::object! {
        "request_id" => "a", "text" => LOW, "schema_version" => "1", "time" => "2026-03-02T10:00:00+0100",
    };
    workspace.pipe("record ticket-v2.yaml", &call.to_string()).exits(0).prints("1 accepted");
    workspace.run("review show a").exits(0).prints("2026-03-02T09:00:00.000Z");
}

#[test]
fn a_value_is_shown_masked_by_what_is_sensitive_today() {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    workspace.pipe("record ticket-v1.yaml", &line("a", LOW)).exits(0);
    workspace.edit("ticket-v1.yaml", "private.yaml", "versions:", "sensitive: [/title]\nversions:");
    let title = |contract| {
        workspace.run(&format!("review show a --contract {contract} --as 1")).exits(0).json()["title"].clone()
    };
    assert_eq!(title("ticket-v1.yaml"), json(LOW)["title"]);
    assert_eq!(title("private.yaml"), "[masked]".into());
}

#[test]
fn labels_and_the_author_of_a_correction_are_stored_shown_and_filtered_by() {
    let place = callpact_testkit::Place::sqlite();
    let workspace = Workspace::at(&place);
    let retry = format!(r#"{{"request_id":"b","text":{LOW},"retry_of":"a","labels":{{"tenant":"own"}}}}"#);
    workspace
        .pipe("record ticket-v1.yaml --label tenant=acme --label link=/?a=b", &(line("a", "{") + &retry))
        .exits(0);
    let listed = |filter: &str| {
        super::ids(&workspace.run(&format!("review list --state received --json {filter}")).exits(0).stdout)
    };
    assert_eq!(listed("--label link=/?a=b"), ["a", "b"]);
    assert_eq!(listed("--label link=/?a=b --label tenant=acme"), ["a"]);
    assert_eq!(listed("--retry-of a"), ["b"]);
    workspace.pipe("review fix a --contract ticket-v1.yaml --by ann", LOW).exits(0);
    workspace.run("review show a").exits(0).prints("tenant=acme").prints("corrected by  ann");
}
