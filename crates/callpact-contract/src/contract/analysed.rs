//! What can be known of a version whose schema runs a program's own validators.
//!
//! Such a schema, from Pydantic or Zod, is one callback to the prover. So its binding supplies a second one that
//! says all that JSON Schema can say of it, and names the rest under [`HOST_CHECKS`]. The contract is read once more
//! with those in place of its own schemas. Proofs and the lock file are about that copy, which has no names in it,
//! so they hold for the JSON Schema alone. That the validators pass is a claim of its own, which is never proved.

use std::sync::Arc;

use callpact::schema::{Fill, Host, HostAnswer, Node, Notes};
use callpact::{Path, Schema, Value};
use callpact_analysis::canonical::Fingerprint;
use callpact_analysis::diff::{ChangeCode, Diff, HOST_CHECKS, Objects};
use callpact_analysis::sample::sample_of;

use super::{Contract, Version};

/// A version as the prover sees it.
#[derive(Debug)]
pub(super) struct Analysed {
    pub(super) schema: Schema,
    /// The same with the names of its validators.
    named: Schema,
    /// A digest of the validators and their places, if there are any.
    pub(super) validators: Option<String>,
}

/// The keywords that name validators. The second has conversions such as a last `trim`, which refuse no input and so
/// do not count in a diff. They decide what is stored, and a contract with rules may refuse their output.
const VALIDATOR_KEYWORDS: [&str; 2] = [HOST_CHECKS, "x-host-conversions"];

/// The names of the validators of `node` as one text, if it has any.
fn checks(node: &Node) -> Option<String> {
    let extra = &node.notes.as_ref()?.extra;
    let lists = VALIDATOR_KEYWORDS.iter().filter_map(|&keyword| extra.get(keyword));
    let names: String = lists.filter(|names| names.as_array() != Some(&[])).map(Value::to_string).collect();
    (!names.is_empty()).then_some(names)
}

pub(super) fn names_validators(schema: &Schema) -> bool {
    let graph = schema.graph();
    graph.ids().any(|id| checks(&graph[id]).is_some())
}

impl Analysed {
    /// `described` may name validators, and have functions that make defaults.
    pub(super) fn of(described: &Schema) -> Self {
        let named = described.map_nodes(|id, builder| {
            let node = &mut builder[id];
            for (_, property) in node.object.iter_mut().flat_map(|rules| rules.properties.iter_mut()) {
                if let Some(Fill::Factory(host)) = &mut property.default {
                    *host = Arc::new(SampleDefault(described.clone(), property.node));
                }
            }
        });
        let schema = named.map_nodes(|id, builder| {
            if let Some(notes) = &mut builder[id].notes {
                notes.extra.retain(|key, _| !VALIDATOR_KEYWORDS.contains(&key));
            }
        });
        Self {
            schema,
            named,
            validators: names_validators(described).then(|| digest_of_validators(described)),
        }
    }
}

/// Stands in for a function that makes a default, of which only the type of its result is known.
#[derive(Debug)]
struct SampleDefault(Schema, callpact::schema::NodeId);

impl Host for SampleDefault {
    fn converts(&self) -> bool {
        true
    }

    fn call(&self, _: &Value, _: &Path) -> HostAnswer<Value> {
        // Without defaults, a sample of a recursive schema cannot lead back here.
        let plain = self.0.map_nodes(|id, builder| {
            for default in builder[id].defaults_mut() {
                *default = None;
            }
        });
        HostAnswer::Convert(sample_of(&plain, self.1).unwrap_or_default())
    }
}

/// The fingerprint of the schema whose only remarks are the names of its validators.
fn digest_of_validators(described: &Schema) -> String {
    let marked = described.map_nodes(|id, builder| {
        let names = checks(&builder[id]).map(|names| without_identities(&names));
        builder[id].notes = None;
        if let Some(names) = names {
            *builder[id].notes_mut() = Notes { description: Some(names.into()), ..Notes::default() };
        }
    });
    Fingerprint::of(&marked).described
}

/// A function is named by `#fn:` and a number, which is another in each process. Other digits, as in the pattern
/// `^#1`, are part of a rule.
fn without_identities(names: &str) -> String {
    let parts =
        names.split("#fn:").map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_digit()));
    parts.collect::<Vec<_>>().join("#")
}

/// How the schema that a program supplies differs from the one that is `written` in the contract, if it does.
pub(super) fn difference(written: &Schema, supplied: &Schema) -> Option<String> {
    if names_validators(supplied) && !names_validators(written) {
        return Some("it has validators, which this one lacks".into());
    }
    // JSON Schema's defaults are remarks, as the supplied schema's are once it is written out.
    let exported = supplied.to_json_schema(&Default::default()).ok();
    let exported = exported.and_then(|json| Schema::from_json_schema(&json).ok());
    let [written, supplied] = [written, exported.as_ref().unwrap_or(supplied)].map(Analysed::of);
    // The lock file records the written schema's validators, so it would not notice another set in the program.
    let other_validators = (written.validators != supplied.validators)
        .then(|| "its validators are not those that this one names".into());
    let (written, supplied) = (written.schema, supplied.schema);
    if Fingerprint::of(&written).shape == Fingerprint::of(&supplied).shape {
        return other_validators;
    }
    let diff = Diff::between(&written, &supplied, Objects::AsParsed);
    let has_other_default = diff.changes.iter().any(|change| change.code == ChangeCode::DefaultChanged);
    if diff.backward.is_yes() && diff.forward.is_yes() && !has_other_default {
        return other_validators;
    }
    let words: Vec<_> = diff.changes.iter().map(|it| format!("at {}, {}", it.path, it.message)).collect();
    Some(if words.is_empty() {
        "they are not proved to take the same values".into()
    } else {
        words.join("; ")
    })
}

impl Version {
    /// Its schema for a diff, which must know of the program's validators and cannot run them.
    #[doc(hidden)]
    pub fn with_named_validators(&self) -> &Schema {
        self.analysed.as_ref().map_or(self.schema(), |analysed| &analysed.named)
    }

    /// A digest of the program's validators in it and of their places, if it has any.
    pub(crate) fn validators(&self) -> Option<&str> {
        self.analysed.as_ref()?.validators.as_deref()
    }
}

impl Contract {
    /// The same contract with nothing but JSON Schema in the versions that a program supplies. It is for
    /// analysis: it runs none of the program's validators, so it must judge no real value.
    #[doc(hidden)]
    pub fn analysed(&self) -> &Self {
        let read_again = || {
            let versions = self.versions().iter();
            let schemas = versions.filter_map(|it| Some((it.number, it.analysed.as_ref()?.schema.clone())));
            // Should that fail, the callbacks stay in place, and nothing about them is proved.
            self.0.source.read_with(schemas.collect())
        };
        if self.versions().iter().all(|version| version.analysed.is_none()) {
            return self;
        }
        self.0.analysed.get_or_init(read_again).as_ref().unwrap_or(self)
    }
}
