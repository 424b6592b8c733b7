//! `init`, `check`, `migrate`, and a contract as SCHEMA.

use std::io::Write;

use callpact_testkit::{read, repository};

use crate::support::{Folder, Ran, json};

const OLD: &str = r#"{"schemaVersion":1,"title":"t","priority":"high","actions":["a"]}"#;
const NEW: &str = r#"{"schemaVersion":2,"title":"t","priority":3,"actions":["a"],"customerId":"unknown"}"#;

fn ticket() -> String {
    read(repository("examples/support-ticket.yaml"))
}

fn folder() -> Folder {
    Folder::with(&[("t.yaml", &ticket()), (".git/HEAD", "")])
}

#[test]
fn init_writes_a_contract_that_passes_and_never_overwrites() {
    let folder = Folder::with(&[
        (".git/HEAD", ""),
        ("s.json", r#"{"type":"object","required":["a: #b"]}"#),
        ("d.yaml", "def: {n: number}"),
    ]);
    folder.run("check").exits(2).remarks("callpact init");
    folder.run("init order").exits(0).prints("order.yaml");
    folder.run("init order").exits(2).remarks("cannot create order.yaml");
    folder.run("init 订单.yml --from s.json").exits(0);
    assert_eq!(
        folder.run("init true --from d.yaml --json").exits(0).json()["file"].as_str(),
        Some("true.yaml")
    );
    assert_eq!(folder.run("check --json").exits(0).json()["contracts"].as_array().unwrap().len(), 3);
    folder.pipe("validate 订单.yml", "{}").exits(1);
    folder.pipe("validate true.yaml", r#"{"n":1}"#).exits(0);
}

#[test]
fn check_fails_with_a_value_when_a_pair_is_taken_out() {
    let folder = folder();
    folder.run("check").exits(0).prints("1 -> 2: total");
    folder.write("t.yaml", ticket().replace(" [medium, 2],", ""));
    folder.run("check t.yaml").exits(1).prints("error, line 14").prints(r#""priority":"medium""#);
    let witness =
        folder.run("check --json").exits(1).json()["contracts"][0]["migrations"][0]["up"]["witness"]
            .to_string();
    folder.pipe("migrate t.yaml", witness).exits(1).remarks("map /priority");
    folder.run("check --update").exits(1);
    assert!(!folder.path("callpact.lock").exists());
}

#[test]
fn check_holds_released_versions_from_any_folder() {
    let folder = Folder::with(&[
        ("contracts/t.yaml", &ticket()),
        (".git/HEAD", ""),
        ("node_modules/x.yaml", "contract: x"),
        ("ci.yaml", "{{ x }}: the contract has versions: ["),
        ("token.json", r#"{"contract":"0x1"}"#),
    ]);
    folder.run("check --update").exits(0).prints("updated callpact.lock");
    let lock = folder.read("callpact.lock");
    folder.write(
        "contracts/t.yaml",
        ticket().replace("customerId: string,", "customerId: string, tag?: string,"),
    );
    for command in ["check", "check contracts", "check contracts/t.yaml --update"] {
        folder.run(command).exits(1).prints("version 2 is released and has been changed");
    }
    assert_eq!(folder.read("callpact.lock"), lock);

    std::fs::remove_file(folder.path("contracts/t.yaml")).unwrap();
    folder.run("check").exits(1).prints("support-ticket is released");
    folder.run("check --update").exits(0);
    folder.write("callpact.lock", r#"{"format":99}"#);
    folder.run("check --update").exits(2).remarks("upgrade callpact");
    assert_eq!(folder.read("callpact.lock"), r#"{"format":99}"#);
}

#[test]
fn check_skips_no_broken_contract() {
    let folder = folder();
    folder.write("copy.yaml", ticket());
    folder.run("check").exits(2).remarks("both called support-ticket");
    folder.write("copy.yaml", ticket().replace("[high, 3]]}", "[high, 3]}"));
    folder.run("check").exits(2).remarks("copy.yaml: line 14");
    folder.write("copy.yaml", ticket().replace("- map:", "- mop:").replace("write:", "wrote:"));
    folder.run("check").exits(2).remarks("copy.yaml:3:").remarks("copy.yaml:14:");
    folder.write(
        "copy.yaml",
        [0xff, 0xfe].into_iter().chain(ticket().bytes().flat_map(|it| [it, 0])).collect::<Vec<_>>(),
    );
    folder.run("check").exits(2).remarks("UTF-16");
}

#[test]
fn migrate_goes_up_and_back() {
    let folder = folder();
    let up = folder.pipe("migrate t.yaml", format!("\u{feff}{OLD}\r\n\r\n{NEW}")).exits(0);
    assert_eq!((up.stdout.as_str(), up.stderr.as_str()), (&*format!("{NEW}\n{NEW}\n"), ""));
    assert_eq!(folder.pipe("migrate t.yaml --to 1", NEW).exits(0).stdout, format!("{OLD}\n"));
    let bare = OLD.replace(r#""schemaVersion":1,"#, "");
    folder.pipe("migrate t.yaml", &bare).exits(1).remarks("--from");
    folder.pipe("migrate t.yaml --from 1", &bare).exits(0).prints(NEW);
    folder.run("migrate t.yaml --to 3").exits(2).remarks("no version 3");
}

#[test]
fn every_line_is_migrated_or_rejected_whole() {
    let (deep, no_action) = ("[".repeat(100_000), OLD.replace(r#""a""#, ""));
    let bad: [&[u8]; 8] = [
        b"{",
        b"null",
        b"\xff\x00",
        b"\x1b[2J\x7f",
        br#"{"a":1,"a":2}"#,
        b"{} {}",
        deep.as_bytes(),
        no_action.as_bytes(),
    ];
    let lines: Vec<_> =
        (0..40).map(|index| if index % 2 == 0 { OLD.as_bytes() } else { bad[index / 2 % 8] }).collect();
    let folder = folder();
    let ran = folder.pipe("migrate t.yaml", lines.join(&b'\n')).exits(1);
    assert_eq!((ran.stdout.lines().count(), ran.stderr.lines().count()), (20, 20));
    folder
        .pipe("migrate t.yaml --rejects r.jsonl", lines.join(&b'\n'))
        .exits(1)
        .remarks("20 in version 2, 20 rejected");
    assert_eq!(folder.read("r.jsonl").lines().count(), 20);
    for (reject, remark) in folder.read("r.jsonl").lines().map(json).zip(ran.stderr.lines().map(json)) {
        let line = lines[reject["line"].as_integer::<usize>().unwrap() - 1];
        assert!(
            reject["input"].as_str().unwrap().as_bytes() == line
                || reject["input_hex"].as_str() == Some("ff00")
        );
        assert_eq!((&remark["line"], remark.get("input")), (&reject["line"], None));
        assert!(!remark["reason"].as_str().unwrap().is_empty());
    }
    let ran = folder.pipe("migrate t.yaml --max-bytes 1K", format!("{deep}\n{OLD}")).exits(1).prints(NEW);
    assert_eq!(json(&ran.stderr)["errors"][0]["code"].as_str(), Some("limit"));
}

#[test]
fn an_output_file_is_replaced_only_once_it_is_whole() {
    let folder = folder();
    folder.write("out.jsonl", "before");
    let mut child = folder.command("migrate t.yaml --out out.jsonl").spawn().unwrap();
    // More than a pipe and the command's buffers hold, so that it has written by the time this returns.
    child.stdin.as_mut().unwrap().write_all(format!("{OLD}\n").repeat(30_000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.read("out.jsonl"), "before");
    assert_eq!(
        folder.pipe("migrate t.yaml --out out.jsonl --json", OLD).exits(0).json()["migrated"],
        1.into()
    );
    assert_eq!(folder.read("out.jsonl"), format!("{NEW}\n"));
}

#[test]
fn migrating_in_place_loses_no_line() {
    let (folder, input) = (folder(), format!("{OLD}\nbad\n"));
    folder.write("v.jsonl", &input);
    folder.run("migrate t.yaml v.jsonl --out ./v.jsonl").exits(1).remarks("left as it is");
    folder.run("migrate t.yaml v.jsonl --rejects v.jsonl").exits(2);
    folder.run("migrate t.yaml v.jsonl --out n.jsonl --rejects ./n.jsonl").exits(2);
    assert_eq!(folder.read("v.jsonl"), input);
    folder.run("migrate t.yaml v.jsonl --out v.jsonl --rejects r.jsonl").exits(1);
    folder.run("migrate t.yaml v.jsonl --out v.jsonl --rejects r.jsonl").exits(2).remarks("only copy");
    assert_eq!(
        (folder.read("v.jsonl"), &json(&folder.read("r.jsonl"))["input"]),
        (format!("{NEW}\n"), &"bad".into())
    );
}

#[test]
fn migrating_a_file_through_a_pipe_into_itself_loses_no_line() {
    let (folder, input) = (folder(), format!("{OLD}\nbad\n"));
    folder.write("v.jsonl", &input);
    folder.pipe("migrate t.yaml --out v.jsonl", &input).exits(1).remarks("left as it is");
    assert_eq!(folder.read("v.jsonl"), input);
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_another_program_writes_to_is_not_replaced() {
    let (folder, input) = (folder(), format!("{OLD}\n"));
    folder.write("v.jsonl", &input);
    let logger = std::fs::File::options().append(true).open(folder.path("v.jsonl")).unwrap();
    folder.run("migrate t.yaml v.jsonl --out v.jsonl").exits(1).remarks("another program");
    drop(logger);
    assert_eq!(folder.read("v.jsonl"), input);
}

#[test]
fn as_a_schema_a_contract_is_the_version_that_it_writes() {
    let folder = folder();
    folder.pipe("validate t.yaml", OLD).exits(0);
    folder.pipe("validate t.yaml", NEW).exits(1);
    assert_eq!(folder.pipe("parse t.yaml --version 2", NEW).exits(0).json(), json(NEW));
    assert!(!folder.run("export t.yaml").exits(0).stdout.contains("schemaVersion"));
    folder.run("export t.yaml --version 3").exits(2).remarks("no version 3");
    let written =
        |version| Ran::of(folder.command("export t.yaml").env("CALLPACT_WRITE_SUPPORT_TICKET", version), b"");
    written("2").exits(0).prints("customerId");
    written("3").exits(2).remarks("CALLPACT_WRITE_SUPPORT_TICKET must be one of the versions");

    let extra = OLD.replace('}', r#","mood":"ok"}"#);
    folder.pipe("parse t.yaml", &extra).exits(0);
    folder.write("t.yaml", ticket().replace("destructive: false", "destructive: true"));
    folder.pipe("parse t.yaml", &extra).exits(1);
}

#[cfg(unix)]
#[test]
fn a_file_behind_a_standard_stream_is_neither_replaced_nor_read_back() {
    let folder = folder();
    let appending = |name| std::fs::File::options().append(true).open(folder.path(name)).unwrap();
    for name in ["out", "log", "in"] {
        folder.write(name, format!("{OLD}\n"));
    }
    let mut command = folder.command("migrate t.yaml --out /dev/stdout --rejects /dev/stderr");
    Ran::of(command.stdout(appending("out")).stderr(appending("log")), format!("{OLD}\n?\n").as_bytes())
        .exits(1);
    assert_eq!(folder.read("out"), format!("{OLD}\n{NEW}\n"));
    assert!(folder.read("log").starts_with(&format!("{OLD}\n{{\"line\":2,")));

    for args in ["migrate t.yaml in", "validate t.yaml in --lines"] {
        Ran::of(folder.command(args).stdout(appending("in")), b"").exits(2).remarks("where the output goes");
    }
    assert_eq!(folder.read("in"), format!("{OLD}\n"));
}

#[test]
fn remarks_and_rejects_keep_sensitive_values_from_other_readers() {
    let folder = folder();
    folder.write(
        "s.yaml",
        "{contract: s, sensitive: [/ssn], versions: {1: {def: {title: string, ssn: string < 9}}}}",
    );
    let bad = r#"{"title":"t","ssn":"078-05-1120"}"#;
    for (command, text) in [
        ("parse s.yaml --lines", r#"{"title":"t","ssn":78051120}"#),
        ("parse s.yaml", r#"{"title":{},"ssn":"078-1120"}"#),
        ("validate s.yaml", bad),
        ("migrate s.yaml --from 1", bad),
    ] {
        let remarks = folder.pipe(command, text).stderr;
        assert!(!remarks.is_empty() && !remarks.contains("1120"), "{remarks}");
    }
    let ran = folder.pipe("migrate s.yaml --from 1 --rejects r.jsonl", bad).exits(1);
    assert!(folder.read("r.jsonl").contains("1120") && !ran.stderr.contains("1120"));
}
