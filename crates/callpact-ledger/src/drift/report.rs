//! What `drift` reports.

use callpact::{Value, object};

use crate::finding::set;
use crate::{Cause, CauseKind, Counts};

/// Where calls come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Source {
    /// The contract or tool.
    pub name: String,
    /// The model.
    pub model: Option<String>,
    /// The label of the prompt.
    pub prompt_version: Option<String>,
}

impl Source {
    fn with<const N: usize>(&self, more: [(&str, Value); N]) -> Value {
        let (model, prompt) = (self.model.as_deref(), self.prompt_version.as_deref());
        let mut json = object! { "name" => self.name.as_str(), "model" => model, "prompt_version" => prompt };
        for (key, value) in more {
            set(&mut json, key, value);
        }
        json
    }
}

/// The calls from one source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The source.
    pub source: Source,
    /// All its calls.
    pub calls: u64,
    /// Those that needed a repair.
    pub repaired: u64,
    /// Those that were refused, even if they have been corrected since.
    pub refused: u64,
}

impl Traffic {
    /// Its three counts, which give its rates.
    pub fn counts(&self) -> Counts {
        Counts { calls: self.calls, repaired: self.repaired, refused: self.refused }
    }
}

/// One kind of repair or refusal at one place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pattern {
    /// Where the calls come from.
    pub source: Source,
    /// Whether it is a refusal, and not a repair.
    pub refusal: bool,
    /// The repair's or the error's code, or the stage after parsing that failed.
    pub code: String,
    /// A JSON Pointer, with `*` for any index.
    pub path: String,
    /// The calls that show it.
    pub calls: u64,
    /// The same as a cause, which also names the rule that failed.
    pub cause: Cause,
}

impl Pattern {
    pub(super) fn new(((source, cause), calls): ((Source, Cause), u64)) -> Self {
        let (refusal, code, path) =
            (cause.kind == CauseKind::Refusal, cause.code.clone(), cause.path.clone());
        Self { source, refusal, code, path, calls, cause }
    }
}

/// A key that models keep sending and the schema does not declare.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InventedKey {
    /// Its name.
    pub key: String,
    /// A JSON Pointer to it in a value, with `*` for any index.
    pub path: String,
    /// The calls that have it.
    pub calls: u64,
    /// The type of its values, in the definition language.
    pub definition: String,
}

/// A change to one schema that adopts invented keys as optional ones.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proposal {
    /// The contract or tool.
    pub name: String,
    /// The contract's version.
    pub version: Option<u32>,
    /// The fingerprint of the tool's schema.
    pub fingerprint: Option<String>,
    /// The keys.
    pub keys: Vec<InventedKey>,
    /// The operations of a JSON Patch on the schema as `callpact export` prints it.
    pub patch: Vec<Value>,
    /// That JSON Schema with the patch applied.
    pub schema: Value,
}

/// Where models and schemas have come apart.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Drift {
    /// The calls by source.
    pub traffic: Vec<Traffic>,
    /// The repairs and refusals, the most frequent first.
    pub patterns: Vec<Pattern>,
    /// One proposal for each schema that has invented keys.
    pub proposals: Vec<Proposal>,
    /// The repairs and refusals that came after 10,000 other patterns, and are in none.
    pub left_out: u64,
}

impl Drift {
    /// The calls of all sources together.
    pub fn total(&self) -> Counts {
        self.traffic.iter().fold(Counts::default(), |sum, it| Counts {
            calls: sum.calls + it.calls,
            repaired: sum.repaired + it.repaired,
            refused: sum.refused + it.refused,
        })
    }

    /// The form that `--json` prints.
    pub fn to_json(&self) -> Value {
        let traffic = |it: &Traffic| {
            let counts = it.counts().to_json();
            let keys = ["calls", "repaired", "refused", "repair_rate", "refusal_rate"];
            it.source.with(keys.map(|key| (key, counts[key].clone())))
        };
        let pattern = |it: &Pattern| {
            let kind = if it.refusal { "refusal" } else { "repair" };
            let (code, path) = (it.code.as_str().into(), it.path.as_str().into());
            it.source.with([
                ("kind", kind.into()),
                ("code", code),
                ("path", path),
                ("calls", it.calls.into()),
                ("cause", it.cause.to_string().into()),
            ])
        };
        let key = |it: &InventedKey| {
            object! { "key" => it.key.as_str(), "path" => it.path.as_str(), "calls" => it.calls, "type" => it.definition.as_str() }
        };
        let proposal = |it: &Proposal| {
            object! {
                "name" => it.name.as_str(),
                "version" => it.version,
                "fingerprint" => it.fingerprint.as_deref(),
                "keys" => it.keys.iter().map(key).collect::<Value>(),
                "patch" => it.patch.clone(),
                "schema" => it.schema.clone(),
            }
        };
        object! {
            "traffic" => self.traffic.iter().map(traffic).collect::<Value>(),
            "patterns" => self.patterns.iter().map(pattern).collect::<Value>(),
            "proposals" => self.proposals.iter().map(proposal).collect::<Value>(),
            "left_out" => self.left_out,
            "total" => self.total().to_json(),
        }
    }
}

callpact::serialize_as_json!(Drift);
