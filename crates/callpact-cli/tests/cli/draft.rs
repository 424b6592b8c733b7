//! `callpact draft` and `callpact drift --adopt`.

use callpact::object;

use crate::support::{Folder, json};

const SEARCH: &str = "\
contract: search  # a remark
versions:
  1:
    def: {perPage: number, min_price: number}
  2:
    def: {per_page: number, max_price?: number}
";

#[test]
fn a_draft_is_printed_written_filled_and_released() {
    let folder = Folder::with(&[("c.yaml", SEARCH)]);
    let printed = folder.run("draft c.yaml").exits(1).remarks("search 1 -> 2: 1 hole to fill");
    assert!(printed.stdout.starts_with("- move: {from: /perPage, to: /per_page}\n- hole:\n"));
    assert_eq!(folder.read("c.yaml"), SEARCH);

    let report = folder.run("draft c.yaml --write --json").exits(1).json();
    assert_eq!((&report["holes"], &report["written"]), (&json(r#"["hole /min_price"]"#), &true.into()));
    let written = folder.read("c.yaml");
    assert!(written.starts_with(SEARCH));
    folder.run("draft c.yaml --write").exits(1).remarks("nothing to add");
    assert_eq!(folder.read("c.yaml"), written);

    folder.run("check c.yaml --update").exits(1).prints("error, line 9: `hole /min_price` is still to be");
    assert!(!folder.path("callpact.lock").exists());
    let value = r#"{"perPage":1,"min_price":2}"#;
    assert_eq!(folder.pipe("migrate c.yaml --from 1", value).exits(1).remarks("hole /min_price").stdout, "");

    let (steps, _) = written.split_once("- hole:").unwrap();
    folder.write("c.yaml", format!("{steps}- drop: {{at: /min_price}}\n"));
    folder.run("draft c.yaml").exits(0).remarks("total; nothing to add");
    folder.run("check c.yaml --update").exits(0);
    assert_eq!(folder.pipe("migrate c.yaml --from 1", value).exits(0).stdout, "{\"per_page\":1}\n");
}

#[test]
fn what_cannot_be_drafted_is_named() {
    let folder =
        Folder::with(&[("one.yaml", "{contract: c, versions: {1: {def: string}}}"), ("s.json", "{}")]);
    folder.run("draft one.yaml").exits(2).remarks("only one version");
    folder.run("draft s.json").exits(2).remarks("not a contract");
    folder.pipe("draft - --write", SEARCH).exits(2).remarks("it is not a file");
    folder.run("drift --adopt").exits(2).remarks("CONTRACT");
}

#[test]
fn an_invented_key_is_adopted_once_and_stays_text() {
    let start = "contract: note\r\nwrite: 1\r\nversions:\r\n  1:\r\n    def: {title: string}  # first\r\n";
    let folder = Folder::with(&[("c.yaml", start)]);
    let key = "x: 1}\nwrite: 9 # \u{1b}[2J";
    let text = object! { "title" => "a", "mood" => "calm", key => 1 }.to_string();
    let line = |id| {
        format!("{}\n", object! { "request_id" => format!("r{id}"), "schema_version" => 1, "text" => &*text })
    };
    folder.pipe("record c.yaml", (0..3).map(line).collect::<String>()).exits(0);

    let ran =
        folder.run("drift c.yaml --adopt").exits(0).prints("wrote version 2: total").prints("adopted /mood");
    assert!(!ran.stdout.contains('\u{1b}'));
    let written = folder.read("c.yaml");
    assert!(written.starts_with(start) && !written.replace("\r\n", "").contains(['\n', '\u{1b}']));
    let parsed = folder.pipe("parse c.yaml --version 2 --json", &text).exits(0).json();
    assert_eq!((&parsed["value"][key], &parsed["value"]["mood"]), (&1.into(), &"calm".into()));
    folder.run("check c.yaml").exits(0);

    let again = folder.run("drift c.yaml --adopt --json").exits(0).json();
    assert_eq!((&again["adoption"]["adopted"], folder.read("c.yaml")), (&json("[]"), written));
}
