//! Calls by a tool's old name.

use callpact::guard::Policy;
use callpact::wire::Target;
use callpact_analysis::snapshot::Snapshot;
use callpact_mcp::Options;

use crate::{TOOLS, Wiretap, call};

fn renaming(old: &str, new: &str, target: Option<Target>) -> Wiretap {
    let policy = Policy { aliases: vec![(old.into(), new.into())], target, ..Policy::proxy() };
    Wiretap::new(Options { policy, ..Options::default() })
}

fn with_alias(alias: &str) -> String {
    TOOLS.replace(r#""name":"read","#, &format!(r#""name":"read","aliases":["{alias}"],"#))
}

#[test]
fn the_server_gets_the_new_name() {
    for target in [None, Some(Target::OpenAi)] {
        let mut tap = renaming("search", "find.all", target);
        assert!(!tap.list(TOOLS).client[0].contains("search"));
        let effects = tap.call("search", r#"{"limit":"1"}"#);
        assert_eq!(effects.server, [call(1, "find.all", r#"{"limit":1}"#) + "\n"]);
        assert_eq!(effects.log, ["find.all: call repaired: tool_alias, string_to_number at /limit"]);
    }
}

#[test]
fn a_server_may_list_its_own_aliases() {
    let mut tap = Wiretap::new(Options::default());
    tap.list(&with_alias("cat"));
    assert_eq!(tap.call("cat", "{}").sent()["params"]["name"], "read".into());
}

#[test]
fn an_alias_never_takes_the_calls_of_a_listed_tool() {
    for (mut tap, tools) in [
        (renaming("edit", "read", None), TOOLS.into()),
        (Wiretap::new(Options::default()), with_alias("edit")),
    ] {
        assert!(tap.list(&tools).log[0].starts_with(r#"read: the alias "edit" is not used"#));
        tap.call("read", "{}").sent();
        assert_eq!(tap.call("edit", r#"{"path":"a"}"#).sent()["params"]["name"], "edit".into());
    }
}

#[test]
fn under_a_snapshot_only_its_own_aliases_count() {
    let snapshot = Some(Snapshot::read(&with_alias("cat").parse().unwrap()).unwrap());
    let mut tap = Wiretap::new(Options { snapshot, ..Options::default() });
    tap.list(&with_alias("open"));
    assert_eq!(tap.call("cat", "{}").sent()["params"]["name"], "read".into());
    assert!(tap.call("open", "{}").server.iter().all(|line| !line.contains("tools/call")));
}
