//! A whole release of the contract in `examples/rollout`, on both stores.

use callpact_testkit::on_both_stores;

use super::Workspace;
use crate::support::{Ran, json};

#[test]
fn a_whole_release_goes_out_and_is_rolled_back() {
    on_both_stores(|place| {
        let workspace = Workspace::at(place);
        workspace.run("record ticket-v1.yaml calls-v1.jsonl").exits(0).prints("recorded 4 calls: 4 accepted");
        let drift = workspace.run("drift ticket-v1.yaml --json").exits(0).json();
        assert_eq!(
            drift["proposals"][0]["patch"],
            json(r#"[{"op":"add","path":"/properties/note","value":{"type":"string"}}]"#)
        );

        // Version 2 is added, first with a slip that keeps the shape.
        workspace.edit("ticket-v2.yaml", "slip.yaml", "[medium, 2], [high, 3]", "[medium, 3], [high, 2]");
        let slip = workspace.run("replay slip.yaml --json").exits(1).json();
        let change = r#"{"request_id":"r1","code":"decision","regression":true,"decision":"queue","before":"urgent","after":"normal"}"#;
        assert_eq!((&slip["changes"][0], &slip["regressions"]), (&json(change), &json("2")));
        workspace.run("status slip.yaml --check").exits(1).prints("not safe");
        workspace.run("replay ticket-v2.yaml").exits(0).prints("coverage 100% of 4 calls, 0 regressions");
        workspace.run("status ticket-v2.yaml --check").exits(0).prints("write version 2: safe");

        workspace.edit("ticket-v2.yaml", "ticket.yaml", "write: 1", "write: 2");
        workspace.run("record ticket.yaml calls-v2.jsonl").exits(0).prints("1 accepted, 1 for review");
        workspace.run("review list").exits(0).prints("priority must be at most 3 (was 5)");
        let refused =
            workspace.pipe("review fix r6 --contract ticket.yaml --json", r#"{"title":"x"}"#).exits(1).json();
        assert_eq!(refused["errors"][0]["path"], json(r#"["priority"]"#));
        workspace
            .run("review fix r6 r6-corrected.json --contract ticket.yaml")
            .exits(0)
            .prints("r6 is now migrated");
        workspace.run("review list").exits(0).prints("nothing to review");
        assert_eq!(workspace.run("status ticket.yaml --json").json()["phase"].as_str(), Some("write_new"));

        let mut rolled_back = workspace.command("status ticket.yaml --json");
        let status = Ran::of(rolled_back.env("CALLPACT_WRITE_SUPPORT_TICKET", "1"), b"").exits(0).json();
        assert_eq!(
            (status["phase"].as_str(), &status["way_back"]["possible"]),
            (Some("read_both_write_old"), &json("true"))
        );
        for (id, value) in [
            ("r5", r#"{"title":"Charged twice","priority":"high","actions":["refund"]}"#),
            ("r6", r#"{"title":"Site is down","priority":"high","actions":["page on-call"]}"#),
        ] {
            assert_eq!(
                workspace.run(&format!("review show {id} --contract ticket.yaml --as 1")).exits(0).json(),
                json(value)
            );
        }

        workspace.run("fixtures ticket.yaml --out fixtures.jsonl").exits(0).prints("wrote 6 calls");
        workspace
            .folder
            .run("replay ticket.yaml --fixtures fixtures.jsonl")
            .exits(0)
            .prints("100% of 6 calls");
        workspace.folder.run("replay slip.yaml --fixtures fixtures.jsonl").exits(1).prints("decision queue");
        assert!(!workspace.folder.path(".callpact").exists());
    });
}
