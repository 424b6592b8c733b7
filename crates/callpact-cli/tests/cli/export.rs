//! `callpact export`.

use crate::support::{Folder, json};

const TREE: &str = r##"{"$defs":{"Id":{"type":"integer"}},"type":"object",
    "properties":{"id":{"$ref":"#/$defs/Id"},"kids":{"prefixItems":[{"$ref":"#"}]}}}"##;

#[test]
fn options_choose_the_draft_and_the_references() {
    let folder = Folder::with(&[("tree.json", TREE)]);
    let mut expected = json(TREE);
    expected
        .as_object_mut()
        .unwrap()
        .insert("$schema", "https://json-schema.org/draft/2020-12/schema".into());
    assert_eq!(folder.run("export tree.json").exits(0).json(), expected);
    assert_eq!(
        folder.run("export tree.json --target draft-07 --reused inline --json").exits(0).stdout.trim_end(),
        r##"{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"id":{"type":"integer"},"kids":{"items":[{"$ref":"#"}]}}}"##
    );
    folder.run("export tree.json --cycles throw").exits(2).remarks("recursive");
    folder.run("export tree.json --target draft-04").exits(2).remarks("draft-2020-12");
}

#[test]
fn files_that_a_schema_refers_to_are_bundled() {
    let folder = Folder::with(&[
        ("api/order.yaml", "properties:\n  price: {$ref: '../common/money é.yaml#/$defs/Price'}\n"),
        ("common/money é.yaml", "\u{feff}$defs:\r\n  Price: {$ref: amount.json}\r\n"),
        ("common/amount.json", r#"{"multipleOf": 0.010}"#),
    ]);
    folder
        .run("export api/order.yaml --reused inline --json")
        .exits(0)
        .prints(r#""price":{"multipleOf":0.010}"#);
    folder.write("common/amount.json", r#"{"multipleOf": 0}"#);
    folder.run("export api/order.yaml").exits(2).remarks("amount.json");
}
