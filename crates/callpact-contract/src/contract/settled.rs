//! Strings that a conversion such as `string.trim` leaves as they are.
//!
//! Such a conversion runs again whenever a stored value is checked, so a migration can change a value
//! without any step. The prover cannot look into a conversion. It is given a format for the strings
//! that each one leaves alone: a version's own outputs have that format, and a value that arrives
//! with it is not changed.

use std::sync::LazyLock;

use callpact::schema::sides::Conversions;
use callpact::schema::{Format, Step, Types};
use callpact::{Schema, Value};

/// For each keyword, the format of its outputs. Converting an output again changes nothing.
macro_rules! settled_by {
    ($($keyword:literal),*) => {
        [$(($keyword, Format {
            name: concat!("settled by ", $keyword),
            expected: concat!("a string that ", $keyword, " leaves as it is"),
            format: None,
            pattern: None,
            example: "1",
            test: |text| {
                static CONVERSION: LazyLock<Schema> =
                    LazyLock::new(|| Schema::define(&$keyword.into()).expect("it is a keyword"));
                let text = Value::from(text);
                CONVERSION.check(&text).is_ok_and(|output| output.is_none_or(|it| it == text))
            },
        })),*]
    };
}

static FORMATS: [(&str, Format); 8] = settled_by![
    "string.trim",
    "string.lower",
    "string.upper",
    "string.capitalize",
    "string.normalize.NFC",
    "string.normalize.NFD",
    "string.normalize.NFKC",
    "string.normalize.NFKD"
];

fn format_of(keyword: &str) -> Option<&'static Format> {
    FORMATS.iter().find(|(known, _)| *known == keyword).map(|(_, format)| format)
}

/// Whether neither of two conversions undoes the other.
fn commute(one: &str, other: &str) -> bool {
    let changes_case = |keyword| matches!(keyword, "string.lower" | "string.upper");
    (one == "string.trim" && changes_case(other)) || (other == "string.trim" && changes_case(one))
}

/// `outputs`, which has the nodes of `schema` after their conversions, with the formats that those give.
pub(super) fn with_output_formats(outputs: &Schema, schema: &Schema) -> Schema {
    let conversions = Conversions::of(schema.graph());
    outputs.map_nodes(|id, builder| {
        let mut later: Vec<&str> = Vec::new();
        for step in schema.graph()[id].steps.iter().rev().filter(|step| conversions.step_converts(step)) {
            let Step::Convert(morph) = step else { break };
            let Some(format) =
                format_of(morph.name).filter(|_| later.iter().all(|it| commute(it, morph.name)))
            else {
                break;
            };
            builder[id].string_mut().formats.push(format);
            later.push(morph.name);
        }
    })
}

/// The keywords of the conversions that checking a value against `schema` can run.
pub(crate) fn conversion_keywords(schema: &Schema) -> Vec<&'static str> {
    let graph = schema.graph();
    let steps = graph.reachable(graph.root()).into_iter().flat_map(|id| &graph[id].steps);
    let mut keywords: Vec<_> = steps
        .filter_map(|step| if let Step::Convert(morph) = step { Some(morph.name) } else { None })
        .collect();
    keywords.sort_unstable();
    keywords.dedup();
    keywords
}

/// Values of `schema` that none of its converting keywords changes.
pub(crate) fn settled(schema: &Schema) -> Schema {
    schema.map_nodes(|id, builder| {
        let node = &mut builder[id];
        for step in std::mem::take(&mut node.steps) {
            match step {
                Step::Convert(morph) if let Some(format) = format_of(morph.name) => {
                    node.string_mut().formats.push(format);
                }
                Step::Convert(_) => node.types = Types::NONE,
                other => node.steps.push(other),
            }
        }
    })
}
