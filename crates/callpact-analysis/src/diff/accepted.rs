//! The ids of changes, and the breaking changes that a person has accepted by them.

use callpact::Value;

use super::Change;
use crate::canonical::{digest, normalized};

/// How many hexadecimal digits an id has.
const DIGITS: usize = 12;

/// The id of the change that `facts` describe. Users commit ids, so the facts of a change must stay the same in
/// every release, and must hold none of the words of its message.
pub(super) fn id_of(facts: Vec<Value>) -> String {
    digest(&normalized(&facts.into()))[..DIGITS].into()
}

/// The ids of the breaking changes that are meant.
///
/// ```
/// use callpact::Schema;
/// use callpact_analysis::diff::{AcceptedIds, Diff, Objects};
///
/// let old = Schema::from_json_schema(&r#"{"enum": ["low", "high"]}"#.parse()?)?;
/// let new = Schema::from_json_schema(&r#"{"enum": ["low"]}"#.parse()?)?;
/// let id = &Diff::between(&old, &new, Objects::AsParsed).changes[0].id;
/// let accepted = AcceptedIds::read(&format!("{id}  # nothing is urgent any more"));
/// assert!(!Diff::accepting(&old, &new, Objects::AsParsed, &accepted).is_breaking());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AcceptedIds(hashbrown::HashMap<String, usize>);

impl AcceptedIds {
    /// The ids in `text`: the first word of each line. The rest of a line, and all after a `#`, is a comment.
    ///
    /// An id may be followed by `@` and the name of the one comparison that it is for: see [`Self::within`].
    pub fn read(text: &str) -> Self {
        let mut ids = Self::default();
        for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
            let before_comment = line.split('#').next().unwrap_or_default();
            if let Some(id) = before_comment.split_whitespace().next() {
                let position = ids.0.len();
                let (digits, scope) = id.split_at(id.find('@').unwrap_or(id.len()));
                ids.0.entry(digits.to_ascii_lowercase() + scope).or_insert(position);
            }
        }
        ids
    }

    /// The ids that hold in the comparison named `scope`: the bare ones, and those written as `ID@scope`.
    #[must_use]
    pub fn within(&self, scope: &str) -> Self {
        let ids = self.0.iter().filter_map(|(id, &position)| match id.split_once('@') {
            Some((bare, own)) => (own == scope).then(|| (bare.to_owned(), position)),
            None => Some((id.clone(), position)),
        });
        Self(ids.collect())
    }

    /// Takes out `id`, as it was written, and says whether it was there.
    pub fn remove(&mut self, id: &str) -> bool {
        self.0.remove(id).is_some()
    }

    /// Whether there is no id.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn mark(&self, change: &mut Change) {
        change.accepted = self.0.contains_key(&change.id);
    }

    /// The ids that none of `changes` has, in the order in which they were given.
    pub fn unmatched<'c>(&self, changes: impl IntoIterator<Item = &'c Change>) -> Vec<String> {
        let mut left = self.0.clone();
        for change in changes {
            left.remove(&change.id);
        }
        let mut left: Vec<_> = left.into_iter().collect();
        left.sort_unstable_by_key(|(_, position)| *position);
        left.into_iter().map(|(id, _)| id).collect()
    }
}

/// Whether `changes` has a breaking one, and each such is accepted.
pub(super) fn are_all_accepted<'c>(changes: impl IntoIterator<Item = &'c Change>) -> bool {
    let mut breaking = changes.into_iter().filter(|change| change.breaking).peekable();
    breaking.peek().is_some() && breaking.all(|change| change.accepted)
}
