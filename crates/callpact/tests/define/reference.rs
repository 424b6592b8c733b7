//! The tables of `docs/reference/definitions.md`.

use callpact::Scope;
use callpact_testkit::{read, repository};

use crate::{json, judges};

#[test]
fn every_row_passes_and_fails_as_it_says() {
    let page = read(repository("docs/reference/definitions.md"));
    let scope = page.lines().skip_while(|&line| line != "```json").nth(1).unwrap();
    let scope = Scope::new(json(scope)).unwrap();
    let rows: Vec<_> =
        page.lines().filter(|line| line.starts_with("| `") && line.matches(" | ").count() == 3).collect();
    assert_eq!(rows.len(), 35);
    for row in rows {
        let cells: Vec<_> =
            row[2..].split(" | ").map(|cell| cell.trim_matches('`').replace(r"\|", "|")).collect();
        let schema = scope.define(json(&cells[0])).unwrap_or_else(|error| panic!("{row}: {error}"));
        judges(&schema, &format!("[{}]", cells[1]), &format!("[{}]", cells[2]));
    }
}
