//! A mistake in a definition, before its path is known.

use crate::check::likely_meant;
use std::ops::Range;

use crate::SchemaError;
use crate::json::Path;

/// The result of building a part; by default, its node.
pub(super) type Built<T = crate::schema::NodeId> = Result<T, DefinitionFault>;

/// A part of a definition, by its address, and the bytes inside it if it is an expression.
#[derive(Clone, Copy, Default)]
pub(super) struct DefinitionSite {
    pub(super) address: usize,
    pub(super) span: Option<(usize, usize)>,
}

/// Boxed, so that results stay small on the way that succeeds.
pub(super) struct DefinitionFault(Box<(usize, SchemaError)>);

impl DefinitionSite {
    #[inline]
    pub(super) fn whole(address: usize) -> Self {
        Self { address, span: None }
    }

    #[cold]
    pub(super) fn fault(self, message: impl Into<String>) -> DefinitionFault {
        let mut error = SchemaError::new(Path::root(), message);
        error.span = self.span.map(|(start, end)| Range { start, end });
        DefinitionFault(Box::new((self.address, error)))
    }
}

impl DefinitionFault {
    pub(super) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.0.1.hint = Some(hint.into());
        self
    }

    pub(super) fn maybe_hint(self, hint: Option<String>) -> Self {
        hint.into_iter().fold(self, Self::hint)
    }

    /// The error, at the path that `find` gives for the faulty part's address.
    pub(super) fn placed(self, find: impl FnOnce(usize) -> Option<Path>) -> SchemaError {
        let (address, error) = *self.0;
        error.inside(&find(address).unwrap_or_default())
    }
}

/// A hint that names the one of `known` which `name` most resembles.
pub(super) fn did_you_mean<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<String> {
    likely_meant(name, known).map(|best| format!("did you mean `{best}`?"))
}

/// The author's text for a message: in backticks, cut short, with control characters escaped.
pub(super) fn in_backticks(text: &str) -> String {
    let mut shown = String::from('`');
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == 60 => return shown + "…`",
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown + "`"
}
