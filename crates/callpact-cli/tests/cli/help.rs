//! Help, the version and completions.

use crate::support::Folder;

fn commands() -> Vec<String> {
    let help = Folder::with(&[]).run("--help").exits(0).stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| *name != "help").map(String::from).collect();
    assert!(names.iter().any(|name| name == "completions"), "{help}");
    names
}

#[test]
fn every_command_takes_json_and_shows_an_example() {
    for name in commands() {
        let help = Folder::with(&[]).run(&format!("{name} --help")).exits(0).prints("--json").stdout;
        let (_, example) = help.rsplit_once("\nExample").unwrap_or_else(|| panic!("{name} has no example"));
        assert!(example.contains(&format!("callpact {name}")), "{help}");
    }
}

#[test]
fn completions_know_every_command() {
    let folder = Folder::with(&[]);
    for shell in ["bash", "zsh", "fish"] {
        let script = folder.run(&format!("completions {shell}")).exits(0).stdout;
        assert!(commands().iter().all(|name| script.contains(name)));
        assert_eq!(
            folder.run(&format!("completions {shell} --json")).json()["script"].as_str(),
            Some(&*script)
        );
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let folder = Folder::with(&[]);
    folder.run("").exits(2).remarks("Usage: callpact");
    folder.run("completion").exits(2).remarks("completions");
    folder.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION"));
}
