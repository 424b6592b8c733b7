//! Groups, undo and the limits of `drift`.

use callpact_testkit::{Place, on_both_stores};

use super::{LOW, Workspace, line};

#[test]
fn a_group_is_previewed_changed_and_put_back() {
    on_both_stores(|place| {
        let workspace = Workspace::at(place);
        let priorities = [("a", "minor"), ("b", "minor"), ("c", "whenever"), ("d", "low")];
        let input = priorities.map(|(id, priority)| line(id, &LOW.replace("low", priority))).concat();
        workspace.pipe("record ticket-v1.yaml", &input).exits(0);
        let groups = workspace.run("review groups --json").exits(0).json();
        let cause = groups["groups"][0]["cause"]["id"].as_str().unwrap();
        assert_eq!((cause, groups["calls"].as_integer()), ("refusal:unit:/priority", Some(3)));
        workspace.run(&format!("review list --cause {cause} --limit 1")).prints("and 2 more calls");
        workspace.run("review list --cause refusal:max:/priority").prints("nothing to review");

        let group = format!("review group {cause} ticket-v1.yaml");
        workspace.run(&group).exits(0).prints(r#""whenever""#);
        let map = format!("{group} --map /priority minor low");
        workspace.run(&map).exits(0).prints("2 calls would change, and 1 would stay");
        let preview = workspace.run(&format!("{map} --json")).json();
        let token = preview["token"].as_str().unwrap();
        workspace.run(&format!("{group} --dismiss --apply {token}")).exits(1).remarks("nothing was changed");
        workspace
            .run(&format!("{map} --apply {token} --by first"))
            .exits(1)
            .prints("changed 2 calls, and left 1");
        workspace.run("review dismiss c --by second").exits(0).prints("c is now dismissed");

        let changes = workspace.run("review changes --json").json_lines();
        let change =
            changes.iter().find(|it| it["by"].as_str() == Some("first")).unwrap()["id"].as_str().unwrap();
        workspace.run(&format!("review undo {change} --by second")).exits(0).prints("put back 2 calls");
        workspace.run(&format!("review undo {change}")).exits(1).remarks("undone already");
        workspace.run("review undo --call c").exits(0);
        workspace
            .pipe("review fix a --contract ticket-v1.yaml --check", LOW)
            .exits(0)
            .prints("a would be migrated");
        workspace.run("review show a").prints("correction undone (by second)").prints(LOW);
        workspace.run("review group all --dismiss --yes").exits(0).prints("changed 3 calls");
        workspace.run("review group all --dismiss").exits(1).prints("0 calls would change");
    });
}

#[test]
fn drift_fails_above_a_limit_and_with_no_calls() {
    let place = Place::sqlite();
    let workspace = Workspace::at(&place);
    let input: String = (0..100).map(|n| line(n, if n < 7 { "?" } else { LOW })).collect();
    workspace.pipe("record ticket-v1.yaml", &input).exits(0);
    workspace.run("drift --max-refusal-rate 7% --max-repair-rate 0").exits(0).prints("7%");
    workspace
        .run("drift --max-refusal-rate 0.069")
        .exits(1)
        .remarks("7 of 100 calls refused: 7% is above 6.9%");
    workspace.run("drift --max-refusal-rate 50% --model other").exits(1).remarks("there are no calls");
    workspace.run("drift --model other").exits(0);
    workspace.run("drift --max-refusal-rate 5").exits(2).remarks("such as 5% or 0.05");
    let report = workspace.run("drift --by-day --max-refusal-rate 1% --json").exits(1).json();
    assert_eq!(
        (report["ok"].as_bool(), report["total"]["refusal_rate"].to_string()),
        (Some(false), "0.07".into())
    );
    assert!(report["days"][0]["calls"].as_integer::<u64>() > Some(0));
}
