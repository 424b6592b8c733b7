//! Keeping sensitive values out of what is stored, logged or shown.
//!
//! The rule is an allow-list. A value stays only at a place that the schema declares and that is not
//! sensitive, and only if it repeats no sensitive value. Everything else about a call, from repairs
//! to decisions, may show only what has stayed.
//!
//! A call is masked in two passes. The first hides the sensitive places and collects what was there.
//! The second hides each other value that repeats one of those, and notes what is left visible, which
//! is all that repairs and errors may then quote.
//!
//! ```
//! use callpact::mask::Mask;
//!
//! let schema = callpact::def!({ "title": "string", "ssn": "string" })?;
//! let mask = Mask::new(&schema, &["/ssn".parse()?]);
//! let text = r#"{"title": "Late", "ssn": 78051120}"#;
//! let shown = mask.outcome(text, &schema.parse(text));
//! assert_eq!(shown.text.as_deref(), Some(r#"{"title":"Late","ssn":"[masked]"}"#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod findings;
mod json;
mod names;
mod places;
mod pointer;
mod secrets;
mod walk;

use std::collections::HashSet;
use std::sync::Arc;

use self::findings::FindingMask;
#[doc(hidden)]
pub use self::json::{read_error, read_path, read_repair};
use self::names::Names;
use self::places::SensitivePlaces;
#[doc(hidden)]
pub use self::places::{declared_paths, marked_paths};
pub use self::pointer::{Part, Pointer};
#[doc(hidden)]
pub use self::pointer::{index_of, members};
use self::secrets::Secrets;
use self::walk::{Masker, Sampler, Trail};
use crate::json::{Object, Segment};
use crate::repair::candidates;
use crate::{Code, Error, Outcome, Path, Repair, RepairCode, Schema, Value};

/// What stands in the place of a sensitive value.
pub const MASK: &str = "[masked]";

/// Whether `value` is [`MASK`].
pub fn is_mask(value: &Value) -> bool {
    value.as_str() == Some(MASK)
}

/// Whether `value` is [`MASK`], or has it somewhere inside.
pub fn holds_mask(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_mask),
        Value::Object(members) => members.values().any(holds_mask),
        _ => is_mask(value),
    }
}

/// The places of the masks in `value`.
#[doc(hidden)]
pub fn masked_paths(value: &Value) -> Vec<Path> {
    fn collect(value: &Value, path: &mut Path, found: &mut Vec<Path>) {
        // Most members are plain scalars, whose keys need not be copied.
        let may_hold_mask =
            |member: &Value| matches!(member, Value::Array(_) | Value::Object(_)) || is_mask(member);
        let mut enter = |segment: Segment, member: &Value| {
            path.push(segment);
            collect(member, path, found);
            path.pop();
        };
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| may_hold_mask(item)) {
                    enter(index.into(), item);
                }
            }
            Value::Object(members) => {
                for (key, member) in members.iter().filter(|(_, member)| may_hold_mask(member)) {
                    enter(key.into(), member);
                }
            }
            _ if is_mask(value) => found.push(path.clone()),
            _ => {}
        }
    }
    let mut found = Vec::new();
    collect(value, &mut Path::root(), &mut found);
    found
}

/// What is sensitive in the calls of one tool or contract. Clones share one copy.
///
/// A place is sensitive if a path names it, or if its schema has `writeOnly: true` or
/// `format: password`. A path into a recursive part of the schema holds at every depth.
#[derive(Clone, Debug)]
pub struct Mask {
    /// The first stands in for a version that is not known.
    editions: Arc<[Edition]>,
    /// The sensitive paths of all versions, for a refused value, which may be in any of them.
    all_paths: Arc<[Pointer]>,
    names: Arc<Names>,
    envelope: Envelope,
}

/// One version's schema, and what is sensitive in it.
#[derive(Debug)]
struct Edition {
    version: Option<u32>,
    places: SensitivePlaces,
}

/// What a call may hold at its root beside the arguments.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Envelope {
    /// The name of the tool, which may stand under `name`.
    pub tool: Option<String>,
    /// The key that holds a contract's version.
    pub version_key: Option<String>,
}

impl Envelope {
    fn holds(&self, key: &str, value: &Value) -> bool {
        let version = value.as_integer::<u16>().or_else(|| value.as_str()?.parse().ok());
        (self.version_key.as_deref() == Some(key) && version.is_some())
            || (key == "name" && self.tool.is_some() && value.as_str() == self.tool.as_deref())
    }
}

/// All that is known of one call and may hold a sensitive value.
#[derive(Clone, Debug, Default)]
pub struct MaskedCall {
    /// The contract's version that the text and the value are in.
    pub version: Option<u32>,
    /// The text. Masking leaves the JSON that was read from it, or nothing if none could be.
    pub text: Option<String>,
    /// What the text parsed to.
    pub value: Option<Value>,
    /// What parsing changed.
    pub repairs: Vec<Repair>,
    /// Why the call was refused.
    pub errors: Vec<Error>,
    /// What a reviewer put in the text's place, and its version.
    pub correction: Option<(Option<u32>, Value)>,
    /// The accepted value in another version, and that version.
    pub migrated: Option<(Option<u32>, Value)>,
    /// Whether a program's own function made `migrated`, so that no path says where its parts came from.
    pub migrated_by_function: bool,
    /// The decisions on the accepted value.
    pub decisions: Object,
}

/// One value of a call, and the rules for masking it.
struct Piece<'a> {
    value: &'a mut Value,
    places: &'a SensitivePlaces,
    paths: &'a [Pointer],
    undeclared: &'a HashSet<Path>,
}

impl Mask {
    /// The mask for values of `schema`, in which `paths` are sensitive.
    pub fn new(schema: &Schema, paths: &[Pointer]) -> Self {
        Self::of_versions([(None, schema, paths)])
    }

    /// The mask for the versions of a contract, each with its schema and sensitive paths. The first
    /// is taken for a call whose version is not known.
    ///
    /// # Panics
    ///
    /// If there is no version.
    #[doc(hidden)]
    pub fn of_versions<'a>(
        versions: impl IntoIterator<Item = (Option<u32>, &'a Schema, &'a [Pointer])>,
    ) -> Self {
        let edition =
            |(version, schema, paths)| Edition { version, places: SensitivePlaces::new(schema, paths) };
        let editions: Arc<[_]> = versions.into_iter().map(edition).collect();
        assert!(!editions.is_empty(), "a mask needs a schema");
        let mut all_paths: Vec<_> = editions.iter().flat_map(|it| it.places.paths.clone()).collect();
        all_paths.sort();
        all_paths.dedup();
        let schemas = editions.iter().filter(|_| !all_paths.is_empty()).map(|it| &it.places.schema);
        let names = Arc::new(Names::new(schemas, all_paths.iter()));
        Self { editions, all_paths: all_paths.into(), names, envelope: Envelope::default() }
    }

    /// The same mask, which leaves the members of `envelope` as they are.
    #[doc(hidden)]
    #[must_use]
    pub fn with_envelope(self, envelope: Envelope) -> Self {
        Self { envelope, ..self }
    }

    /// Whether anything is sensitive. If not, masking changes nothing.
    pub fn applies(&self) -> bool {
        !self.all_paths.is_empty()
    }

    /// Whether `text`, a call in `version`, may hold a sensitive value. It cannot if that version declares no
    /// sensitive place and the text has no sensitive name in it.
    #[doc(hidden)]
    pub fn may_concern(&self, text: &str, version: Option<u32>) -> bool {
        let Some(Edition { places, .. }) = self.editions.iter().find(|edition| edition.version == version)
        else {
            return self.applies();
        };
        places.paths.iter().any(|path| path.is_declared_in(&places.schema)) || self.names.occur_in(text)
    }

    /// What may be shown of `text`, and of the `outcome` of parsing it.
    pub fn outcome(&self, text: &str, outcome: &Outcome<'_>) -> MaskedCall {
        let mut call = MaskedCall { text: Some(text.into()), ..MaskedCall::default() };
        match outcome {
            Ok(accepted) => {
                (call.value, call.repairs) = (Some(accepted.value().clone()), accepted.repairs().to_vec())
            }
            Err(refusal) => call.errors = refusal.errors().to_vec(),
        }
        self.apply(&mut call);
        call
    }

    /// What may be shown of a valid value, which is in `version` if it is a contract's.
    pub fn value(&self, value: Value, version: Option<u32>) -> Value {
        let mut call = MaskedCall { version, value: Some(value), ..MaskedCall::default() };
        self.apply(&mut call);
        call.value.unwrap_or_default()
    }

    /// Masks every part of `call`. Its repairs and errors keep their number and order.
    pub fn apply(&self, call: &mut MaskedCall) {
        if !self.applies() {
            return;
        }
        let (version, refused) = (call.version, call.value.is_none());
        let dropped = call.repairs.iter().filter(|it| it.code == RepairCode::DroppedKey).map(|it| &it.path);
        let rejected =
            call.errors.iter().filter(|it| refused && it.code == Code::Undeclared).map(|it| &it.path);
        let (undeclared, none) = (dropped.chain(rejected).cloned().collect(), HashSet::new());
        let explained = !call.repairs.is_empty() || !call.errors.is_empty();
        let mut sent = self.read_text(call);
        let mut first = Trail::default();
        if call.migrated_by_function {
            self.find_moved_secrets(call, &mut first.secrets);
        }

        let mut pieces = Vec::new();
        if let Some(sent) = &mut sent {
            let piece = self.piece(sent, version, &undeclared);
            pieces.push(if refused { Piece { paths: &self.all_paths, ..piece } } else { piece });
        }
        pieces.extend(call.value.as_mut().map(|value| self.piece(value, version, &none)));
        pieces.extend(call.correction.as_mut().map(|(version, value)| self.piece(value, *version, &none)));
        for piece in &mut pieces {
            self.walk(piece, &Secrets::default(), None, &mut first);
        }
        if let Some((version, value)) = &mut call.migrated {
            // What a step adds at a sensitive place, such as "unknown", is no secret to look for elsewhere.
            let mut piece = self.piece(value, *version, &none);
            self.walk(&mut piece, &Secrets::default(), None, &mut Trail::default());
            pieces.push(piece);
        }

        let mut secrets = first.secrets;
        secrets.index();
        let mut trail = Trail { visible: explained.then(HashSet::new), ..Trail::default() };
        if explained || first.decoded || pieces.iter().any(|piece| secrets.are_in(piece.value)) {
            for piece in &mut pieces {
                self.walk(piece, &secrets, None, &mut trail);
            }
        }
        for (_, outcome) in call.decisions.iter_mut().filter(|(_, outcome)| secrets.are_in(outcome)) {
            *outcome = MASK.into();
        }
        call.text = sent.as_ref().or(call.value.as_ref()).map(Value::to_string);
        if explained {
            trail.secrets = secrets;
            FindingMask::new(&self.names, &self.all_paths, &trail, call).apply(call);
        }
    }

    /// Makes masked JSON fit for parsing: each mask that the schema would refuse gives way to what
    /// `sample` finds for its place. It gives the masked places, in the schema's spelling.
    #[doc(hidden)]
    pub fn stand_in(&self, value: &mut Value, version: Option<u32>, sample: Sampler) -> Vec<Path> {
        let (mut trail, none) = (Trail::default(), HashSet::new());
        self.walk(&mut self.piece(value, version, &none), &Secrets::default(), Some(sample), &mut trail);
        trail.masked
    }

    /// What masking takes out of `text`, with each place in the schema's spelling.
    #[doc(hidden)]
    pub fn hidden_in(&self, text: &str, version: Option<u32>) -> Vec<(Path, Value)> {
        let call = MaskedCall { text: Some(text.into()), ..MaskedCall::default() };
        let Some(mut sent) = self.read_text(&call) else { return Vec::new() };
        let (mut first, none) = (Trail::default(), HashSet::new());
        self.walk(&mut self.piece(&mut sent.clone(), version, &none), &Secrets::default(), None, &mut first);
        first.secrets.index();
        let mut trail = Trail { hidden: Some(Vec::new()), ..Trail::default() };
        self.walk(&mut self.piece(&mut sent, version, &none), &first.secrets, None, &mut trail);
        trail.hidden.unwrap_or_default()
    }

    fn piece<'a>(
        &'a self,
        value: &'a mut Value,
        version: Option<u32>,
        undeclared: &'a HashSet<Path>,
    ) -> Piece<'a> {
        let edition = self.editions.iter().find(|edition| edition.version == version);
        let paths = edition.map_or(&self.all_paths[..], |edition| &edition.places.paths);
        Piece { value, places: &edition.unwrap_or(&self.editions[0]).places, paths, undeclared }
    }

    fn walk(&self, piece: &mut Piece<'_>, repeated: &Secrets, sample: Option<Sampler>, trail: &mut Trail) {
        let Piece { places, paths, undeclared, .. } = *piece;
        let (view, names, envelope, path) =
            (&places.schema.view(), &*self.names, &self.envelope, Path::root());
        Masker { view, places, names, envelope, undeclared, repeated, sample, trail, path }
            .run(paths, piece.value);
    }

    /// Adds the parts of the accepted value that a function has changed, and in which there is
    /// something that it has put at a sensitive place.
    fn find_moved_secrets(&self, call: &MaskedCall, secrets: &mut Secrets) {
        fn find(old: &Value, new: Option<&Value>, moved: &Secrets, found: &mut dyn FnMut(&Value)) {
            if members(old).next().is_none() && new != Some(old) && moved.are_in(old) {
                found(old);
            }
            for (segment, member) in members(old) {
                find(member, new.and_then(|new| new.at(&Path::root().join(segment))), moved, found);
            }
        }
        let accepted = call.correction.as_ref().map(|(_, value)| value).or(call.value.as_ref());
        let Some((old, (version, new))) = accepted.zip(call.migrated.as_ref()) else { return };
        let (mut trail, none) = (Trail::default(), HashSet::new());
        self.walk(&mut self.piece(&mut new.clone(), *version, &none), &Secrets::default(), None, &mut trail);
        trail.secrets.index();
        find(old, Some(new), &trail.secrets, &mut |value| secrets.add(value, &self.names));
    }

    /// The JSON in a call's text, unless the value says all that it does, or it cannot be masked safely.
    fn read_text(&self, call: &MaskedCall) -> Option<Value> {
        let converts = || self.editions.iter().any(|edition| edition.places.converts);
        let clean = call.value.is_some() && call.repairs.is_empty() && !converts();
        let text = call.text.as_deref().filter(|_| !clean)?;
        let [sent] = candidates(text, self.editions[0].places.schema.limits()).ok()?.try_into().ok()?;
        Some(sent).filter(|sent| call.value.is_some() || !self.may_be_fragment(sent, text))
    }

    /// Whether the JSON found in a refused text may be an inner part of something broken. Its keys
    /// would then not mean what they mean at the root.
    fn may_be_fragment(&self, sent: &Value, text: &str) -> bool {
        let brackets = |text: &str| text.bytes().filter(|byte| b"{}[]".contains(byte)).count();
        let before = text.split(['{', '[']).next().unwrap_or_default();
        let mut labels = before.split_inclusive(':').filter_map(|piece| piece.strip_suffix(':'));
        brackets(text) != brackets(&sent.to_string())
            || labels.any(|label| label.trim_end().ends_with(['"', '\'']))
            || self.names.are_assigned_in(before)
    }
}
