//! `callpact diff` in a git repository and in GitHub Actions.

use std::process::{Command, Stdio};

use crate::support::{Folder, Ran};

const TICKET: &str = r#"{
  "type": "object",
  "properties": {
    "title": {"type": "string"},
    "size": {"$ref": "../shared/size.json"}
  }
}"#;
const CONTRACT: &str =
    "contract: note\nversions:\n  1:\n    def: {text: string}\n  2:\n    def:\n      text: string < 9\n";

fn git(folder: &Folder, args: &str) {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
    let output = git.args(args.split(' ')).current_dir(folder.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

fn repository() -> Folder {
    let folder = Folder::with(&[("schemas/ticket.json", TICKET), ("shared/size.json", r#"{"maximum": 9}"#)]);
    for args in ["init -q -b main", "add .", "commit -qm one"] {
        git(&folder, args);
    }
    folder
}

fn run_in(folder: &Folder, inner: &str, args: &str) -> Ran {
    Ran::of(folder.command(args).current_dir(folder.path(inner)), b"")
}

#[test]
fn the_files_that_a_schema_refers_to_come_from_the_revision() {
    let folder = repository();
    folder.run("diff --against HEAD schemas/ticket.json").exits(0).prints("no change");
    folder.write("shared/size.json", r#"{"maximum": 5}"#);
    folder.run("diff --against HEAD schemas/ticket.json").exits(1).prints("size: maximum was 9, is now 5");
    run_in(&folder, "shared", "diff --against main ../schemas/ticket.json").exits(1).prints("maximum was 9");
    let mut in_hook = folder.command("diff --against HEAD schemas/ticket.json");
    Ran::of(in_hook.env("GIT_DIR", folder.path(".git")), b"").exits(1);

    folder.write("note.yaml", "contract: note\nversions:\n  1: {schema: shared/size.json}\n");
    git(&folder, "add .");
    git(&folder, "commit -qm two");
    folder.write("shared/size.json", r#"{"maximum": 2}"#);
    folder.run("diff --against HEAD note.yaml").exits(1).prints("maximum was 5, is now 2");
}

#[test]
fn a_file_passes_as_new_only_if_it_is_valid_and_no_other_is_gone() {
    let folder = repository();
    folder.write("new.yaml", "def: string");
    folder.run("diff --against HEAD new.yaml").exits(0).prints("new since HEAD");
    folder.write("bad.yaml", "def: strng");
    folder.run("diff --against HEAD bad.yaml").exits(2);
    folder.write(".gitignore", "new.yaml");
    folder.run("diff --against HEAD new.yaml").exits(2).remarks("git ignores");

    std::fs::remove_file(folder.path("schemas/ticket.json")).unwrap();
    folder.write("other.yaml", "def: {title: number}");
    folder.run("diff --against HEAD other.yaml").exits(2).remarks("schemas/ticket.json, which is gone");
    folder.run("diff --against HEAD other.yaml --renamed-from schemas/ticket.json").exits(1);
    folder.run("diff --against HEAD other.yaml --new").exits(0);
}

#[test]
fn a_renamed_file_is_compared_with_what_it_was() {
    let folder = repository();
    git(&folder, "mv schemas/ticket.json schemas/case.json");
    folder.write("schemas/case.json", TICKET.replace("string", "number"));
    folder.run("diff --against HEAD schemas/case.json").exits(1).prints("title: type was string");
}

#[test]
fn a_revision_that_cannot_be_had_is_explained() {
    let folder = repository();
    folder.run("diff --against --output=x schemas/ticket.json").exits(2).remarks("starts with a dash");
    folder.run("diff --against absent schemas/ticket.json").exits(2).remarks("no revision absent");
    folder.run("diff --against HEAD app.models:Ticket").exits(2).remarks("callpact snapshot");
    git(&folder, "commit -q --allow-empty -m two");
    git(&folder, &format!("clone -q --depth 1 file://{} clone", folder.path("").display()));
    folder.run("diff --against HEAD~1 clone/schemas/ticket.json").exits(2).remarks("shallow");
    Folder::with(&[("a.json", "true")]).run("diff --against HEAD a.json").exits(2).remarks("in git");
}

#[test]
fn a_change_is_accepted_by_its_id() {
    let folder = repository();
    folder.write("shared/size.json", r#"{"maximum": 5}"#);
    let diff = "diff --against HEAD schemas/ticket.json";
    let id = folder.run(&format!("{diff} --json")).json()["changes"][0]["id"].as_str().unwrap().to_owned();
    folder.run(diff).exits(1).prints(&id);
    folder.run(&format!("{diff} --accept {id}")).exits(0).prints("accepted  size: maximum");
    folder.write("accepted.txt", format!("\u{feff}# sizes\r\n{id} smaller tickets\r\n"));
    let from_file = format!("{diff} --accept-file accepted.txt");
    folder.run(&from_file).exits(0);
    folder.run(&format!("{from_file} shared/size.json")).exits(1);
    folder.write("shared/size.json", r#"{"maximum": 4}"#);
    folder.run(&from_file).exits(1).prints(&format!("no change has the accepted id \"{id}\""));
}

#[test]
fn an_id_accepts_a_change_in_one_file_only() {
    let folder = repository();
    folder.write("shared/size.json", r#"{"maximum": 5}"#);
    folder.write("schemas/Other,one.json", TICKET);
    git(&folder, "add schemas");
    git(&folder, "commit -qm two");
    let diff = "diff --against HEAD ./schemas/ticket.json";
    let id = folder.run(&format!("{diff} --json")).json()["changes"][0]["id"].as_str().unwrap().to_owned();
    let both = format!("{diff} schemas/Other,one.json");
    let (one, other) = (format!("{id}@schemas/ticket.json"), format!("{id}@schemas/Other%2Cone.json"));
    folder.run(&format!("{both} --accept {id}")).exits(1).prints(&one).prints(&other);
    folder.run(&format!("{both} --accept {one}")).exits(1).prints("accepted  size").prints("breaking  size");
    let ran = folder.run(&format!("{both} --accept {one},{other}")).exits(0);
    assert!(!ran.stdout.contains("warning"), "{}", ran.stdout);
    folder.run(&format!("{diff} --accept {other}")).exits(1).prints("no change has the accepted id");
}

#[test]
fn every_version_of_a_contract_is_compared_with_the_revision() {
    let folder = repository();
    folder.write("note.yaml", CONTRACT);
    git(&folder, "add .");
    git(&folder, "commit -qm two");
    let diff = "diff --against HEAD note.yaml";
    assert!(!folder.run(diff).exits(0).stdout.contains("version"));
    folder.write("note.yaml", CONTRACT.replace("{text: string}", "{text: number}"));
    folder.run(diff).exits(1).prints("note.yaml, version 1").prints("text: type was string");
    folder.run(&format!("{diff} --format github")).exits(1).prints("::error file=note.yaml,line=4,");
    folder.run(&format!("{diff} --version 2")).exits(0);

    folder.write("note.yaml", CONTRACT.replace("  1:\n    def: {text: string}\n", ""));
    let printed = folder.run(&format!("{diff} --json")).exits(1).stdout;
    let gone: callpact::Value = printed.lines().last().unwrap().parse().unwrap();
    let id = gone["changes"][0]["id"].as_str().unwrap();
    folder.run(&format!("{diff} --accept {id}@note.yaml:1")).exits(0);
}

#[test]
fn two_versions_of_one_contract_are_compared() {
    let folder = Folder::with(&[("note.yaml", CONTRACT), ("plain.json", "true")]);
    folder.run("diff note.yaml").exits(1).prints("text: maximum length added: 8");
    folder.run("diff note.yaml --from 2 --to 1").exits(0);
    folder.run("diff note.yaml --format github").exits(1).prints("::error file=note.yaml,line=7,");
    folder.run("diff note.yaml --to 1").exits(2).remarks("no version before 1");
    folder.run("diff note.yaml --from 7").exits(2).remarks("no version 7");
    folder.run("diff plain.json").exits(2).remarks("not a contract");

    let checked = "{schema: {type: string, x-host-checks: [is_code]}}";
    let versions = format!("  1: {{schema: {{type: string}}}}\n  2: {checked}\n  3: {checked}\n");
    folder.write("checked.yaml", format!("contract: checked\nversions:\n{versions}"));
    folder.run("diff checked.yaml --to 2").exits(1).prints("backward: unknown");
    folder.run("diff checked.yaml --to 3").exits(0);
}

#[test]
fn an_annotation_has_its_file_and_line_and_only_text() {
    let folder = repository();
    folder.write("schemas/a,b.json", TICKET);
    git(&folder, "add .");
    git(&folder, "commit -qm two");
    let changed = TICKET.replace(r#""string""#, r#""string", "const": "100%0A\n::stop-commands::x""#);
    folder.write("schemas/a,b.json", changed);
    let printed = run_in(&folder, "schemas", "diff --against HEAD a,b.json --format github").exits(1).stdout;
    assert!(
        printed.starts_with("::error file=schemas/a%2Cb.json,line=4,title=Breaking change::title: "),
        "{printed}"
    );
    assert!(printed.contains("100%250A") && printed.lines().count() == 1, "{printed}");

    folder.write("note.yaml", CONTRACT);
    folder.run("check --format github").exits(1).prints("::error file=note.yaml,line=");
    folder.write("note.yaml", CONTRACT.replace("string <", "strng <"));
    folder.run("check --format github").exits(2).prints("::error file=note.yaml,line=7,");
}

#[test]
fn an_option_may_give_the_new_tools_their_old_names() {
    let folder =
        Folder::with(&[("old.json", r#"[{"name": "find"}]"#), ("new.json", r#"[{"name": "search"}]"#)]);
    folder.run("diff old.json new.json").exits(1);
    for more in ["", "--tool find", "--tool search"] {
        folder.run(&format!("diff old.json new.json --alias find=search {more}")).exits(0).prints("renamed");
    }
    folder.run("snapshot new.json --alias find=search --out snap.json").exits(0);
    folder.run("snapshot new.json --out snap.json --check").exits(1).prints("alias removed");
}

/// Runs the action's script in `inner` with these inputs, and gives the summary too.
#[cfg(unix)]
fn action(folder: &Folder, inner: &str, inputs: &[(&str, &str)]) -> (Ran, String) {
    folder.write(".summary", "");
    let mut bash = Command::new("bash");
    bash.arg(callpact_docs::repository().join("action/run.sh")).current_dir(folder.path(inner));
    bash.env("INPUT_COMMAND", env!("CARGO_BIN_EXE_callpact"))
        .env("GITHUB_STEP_SUMMARY", folder.path(".summary"));
    bash.envs(inputs.iter().copied()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    (Ran::of(&mut bash, b""), folder.read(".summary"))
}

#[cfg(unix)]
#[test]
fn the_action_fetches_the_base_runs_the_gate_and_writes_the_summary() {
    let folder = repository();
    let odd = "-$(touch run) `x` *.json";
    folder.write(odd, r#"{"enum": ["a", "<img src=x> ##[error]b"]}"#);
    git(&folder, "add .");
    git(&folder, "commit -qm two");
    git(&folder, "checkout -qb change");
    folder.write(odd, r#"{"enum": ["a"]}"#);
    folder.write("note.yaml", CONTRACT);
    git(&folder, "add .");
    git(&folder, "commit -qm three");
    git(&folder, &format!("clone -q --depth 1 file://{} clone", folder.path("").display()));

    let files = format!("schemas/ticket.json\r\n\n{odd}\n");
    let (ran, summary) =
        action(&folder, "clone", &[("INPUT_FILES", &files), ("INPUT_AGAINST", "origin/main")]);
    let ran = ran.exits(1);
    assert!(ran.stdout.lines().all(|line| line.starts_with("::")) && ran.stderr.is_empty(), "{ran:?}");
    assert!(
        summary.contains("### No change") && summary.contains(r#"`"<img src=x> ##[error]b"`"#),
        "{summary}"
    );
    assert!(!folder.path("clone/run").exists());

    let id = summary.split("(id `").nth(1).unwrap()[..12].to_owned();
    folder.write("clone/accepted.txt", id);
    let inputs = [("INPUT_FILES", &*files), ("INPUT_AGAINST", "main"), ("INPUT_ACCEPT_FILE", "accepted.txt")];
    action(&folder, "clone", &inputs).0.exits(0);

    let (ran, summary) = action(&folder, "clone", &[]);
    ran.exits(1).prints("::error file=note.yaml");
    assert!(summary.contains("### Contracts: failed"), "{summary}");
    let (ran, summary) =
        action(&folder, "clone", &[("INPUT_FILES", &files), ("INPUT_AGAINST", "--upload-pack=x")]);
    ran.exits(2).prints("starts with a dash");
    assert!(summary.contains("Not checked"), "{summary}");
}
