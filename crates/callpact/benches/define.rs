//! Building a definition beside a `jsonschema` validator, and typed parsing beside serde_json.

use std::hint::black_box;

use callpact::{Schema, Typed, Value, def};
use callpact_testkit::{Race, read, repository};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Each type has the constraints of its workload's `schema.json`.
macro_rules! workload_types {
    ($($item:item)*) => {$(
        #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields, rename_all = "snake_case")]
        $item
    )*};
}

workload_types! {
    struct Forecast {
        #[schemars(length(min = 1, max = 100))] city: String,
        #[schemars(range(min = 1, max = 14))] days: u8,
        units: Units,
        include_hourly: bool,
    }
    enum Units { Metric, Imperial }

    struct Query {
        #[schemars(length(max = 200))] title: String,
        #[schemars(length(min = 1, max = 128))] explore: String,
        #[schemars(length(max = 20), inner(length(min = 1, max = 128)))] dimensions: Vec<String>,
        #[schemars(length(min = 1, max = 20), inner(length(min = 1, max = 128)))] metrics: Vec<String>,
        filters: Filters,
        sorts: Vec<Sort>,
        #[schemars(range(min = 1, max = 5000))] limit: u16,
        chart: Option<Chart>,
    }
    struct Filters { combinator: Combinator, #[schemars(length(max = 50))] rules: Vec<Rule> }
    enum Combinator { And, Or }
    #[serde(tag = "type")]
    enum Rule {
        String {
            #[schemars(length(min = 1, max = 128))] field: String,
            op: StringOp,
            #[schemars(length(min = 1))] values: Vec<String>,
        },
        Number {
            #[schemars(length(min = 1, max = 128))] field: String,
            op: NumberOp,
            #[schemars(length(min = 1))] values: Vec<f64>,
        },
        Date {
            #[schemars(length(min = 1, max = 128))] field: String,
            op: DateOp,
            #[schemars(regex(pattern = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"))] value: String,
        },
        Boolean { #[schemars(length(min = 1, max = 128))] field: String, value: bool },
    }
    enum StringOp { Equals, NotEquals, StartsWith, Contains }
    enum NumberOp { Eq, Lt, Gt, Between }
    enum DateOp { Before, After, On }
    struct Sort { #[schemars(length(min = 1, max = 128))] field: String, descending: bool }
    enum Chart { Table, Bar, Line, Pie }

    struct Rows {
        #[schemars(length(min = 1))] table: String,
        #[schemars(length(max = 10000))] rows: Vec<Row>,
    }
    struct Row {
        id: u64,
        #[schemars(length(min = 1, max = 64))] name: String,
        #[schemars(range(min = 0, max = 100))] score: f64,
        active: bool,
        status: Status,
        #[schemars(length(max = 8))] tags: Vec<String>,
    }
    enum Status { New, Open, Closed }

    struct FileEdit {
        #[schemars(length(min = 1, max = 4096))] path: String,
        #[schemars(length(max = 1_000_000))] content: String,
        mode: Mode,
        backup: bool,
    }
    enum Mode { Create, Overwrite, Append }

    struct Tree { root: Branch }
    struct Branch { id: u64, #[schemars(length(min = 1))] label: String, kind: Kind, children: Vec<Branch> }
    enum Kind { Group, Task }
}

fn file(workload: &str, name: &str) -> String {
    read(repository("cases/workloads").join(workload).join(name))
}

fn build() {
    let definition: Value = r#"{"city": "1 <= string <= 100", "days": "1 <= number.integer <= 14",
        "units": "'metric' | 'imperial'", "include_hourly": "boolean", "+": "reject"}"#
        .parse()
        .unwrap();
    let theirs: serde_json::Value = serde_json::from_str(&file("flat-small", "schema.json")).unwrap();
    let times = Race::default()
        .enter("define", || Schema::define(black_box(&definition)).unwrap())
        .enter("def!", || {
            def!({
                city: "1 <= string <= 100", days: "1 <= number.integer <= 14",
                units: "'metric' | 'imperial'", include_hourly: "boolean", "+": "reject",
            })
            .unwrap()
        })
        .enter("jsonschema", || jsonschema::validator_for(black_box(&theirs)).unwrap())
        .run("build flat-small");
    let share = |name| times.ratio(name, "jsonschema");
    println!("  {:.3} of the time of jsonschema; with def!, {:.3}", share("define"), share("def!"));
}

fn parse<T: DeserializeOwned + JsonSchema + PartialEq + std::fmt::Debug>(workload: &str) {
    let (typed, text) = (Typed::<T>::new().unwrap(), file(workload, "valid.json"));
    assert_eq!(typed.parse(&text).unwrap().value, serde_json::from_str(&text).unwrap());
    assert!(typed.validate(&file(workload, "invalid.json")).is_err());
    let times = Race::default()
        .enter("typed", || typed.parse(black_box(text.as_str())).unwrap())
        .enter("its check", || typed.schema().parse(black_box(text.as_str())).is_ok())
        .enter("serde_json", || serde_json::from_str::<T>(black_box(&text)).unwrap())
        .run(&format!("parse {workload}"));
    println!("  {:.2} of the time of serde_json", times.ratio("typed", "serde_json"));
}

fn main() {
    build();
    parse::<Forecast>("flat-small");
    parse::<Query>("query");
    parse::<FileEdit>("file-edit");
    parse::<Rows>("rows");
    parse::<Tree>("tree");
}
