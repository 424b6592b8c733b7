//! Which keywords count in one schema resource.

use super::fault::{Result, fault};
use crate::json::Value;
use crate::json_schema::keyword::Vocabulary;
use crate::json_schema::{Draft, Keyword};

/// What `format` does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Formats {
    Ignored,
    /// The known ones are asserted.
    Known,
    /// The metaschema demands assertion, so that an unknown one cannot be honoured.
    Demanded,
}

#[derive(Clone, Copy)]
pub(super) struct SchemaDialect {
    pub(super) draft: Draft,
    /// No draft was named, so older spellings count beside those of 2020-12.
    pub(super) lenient: bool,
    pub(super) formats: Formats,
    /// One bit for each [`Vocabulary`] in use.
    vocabularies: u8,
}

impl SchemaDialect {
    pub(super) fn new(draft: Option<Draft>, formats: Formats) -> Self {
        Self {
            draft: draft.unwrap_or(Draft::V2020),
            lenient: draft.is_none(),
            formats,
            vocabularies: u8::MAX,
        }
    }

    #[inline]
    pub(super) fn has(self, keyword: Keyword) -> bool {
        self.vocabularies & bit(keyword.vocabulary()) != 0
            && (keyword.drafts().contains(&self.draft) || self.lenient && keyword != Keyword::OldId)
    }

    /// The value of `keyword` in `schema`, if the keyword counts here.
    pub(super) fn get(self, schema: &Value, keyword: Keyword) -> Option<&Value> {
        schema.get(keyword.name()).filter(|_| self.has(keyword))
    }

    /// Whether `schema` is a `$ref` whose siblings do not count, as before 2019-09.
    #[inline]
    pub(super) fn only_refers(self, schema: &Value) -> bool {
        self.draft <= Draft::V7 && schema.get("$ref").is_some()
    }

    /// The address and the fragment of the identifier of `schema`; either may be empty.
    #[inline]
    pub(super) fn identifier(self, schema: &Value) -> Option<(&str, &str)> {
        let id = if self.draft == Draft::V4 { schema.get("id") } else { schema.get("$id") }?.as_str()?;
        (!self.only_refers(schema)).then(|| id.split_once('#').unwrap_or((id, "")))
    }

    /// This dialect narrowed to the `$vocabulary` of a metaschema.
    pub(super) fn narrowed<'a>(mut self, listed: &'a Value) -> Result<'a, Self> {
        let members = listed.as_object().ok_or_else(|| fault(listed, "`$vocabulary` must be an object"))?;
        self.vocabularies = bit(Vocabulary::Core) | bit(Vocabulary::Annotation);
        for (uri, required) in members.iter() {
            let official = uri.strip_prefix("https://json-schema.org/draft/");
            match official.and_then(|rest| rest.split_once("/vocab/")) {
                Some(("2019-09", "applicator")) => {
                    self.vocabularies |= bit(Vocabulary::Applicator) | bit(Vocabulary::Unevaluated);
                }
                Some((_, "applicator")) => self.vocabularies |= bit(Vocabulary::Applicator),
                Some((_, "unevaluated")) => self.vocabularies |= bit(Vocabulary::Unevaluated),
                Some((_, "validation")) => self.vocabularies |= bit(Vocabulary::Validation),
                Some((_, "format-assertion")) => self.formats = Formats::Demanded,
                Some((_, "format")) if *required == Value::Bool(true) => self.formats = Formats::Demanded,
                Some((_, "core" | "meta-data" | "content" | "format" | "format-annotation")) => {}
                _ if *required == Value::Bool(false) => {}
                _ => {
                    return Err(fault(required, "`$vocabulary` requires a vocabulary that is not supported"));
                }
            }
        }
        Ok(self)
    }
}

const fn bit(vocabulary: Vocabulary) -> u8 {
    1 << vocabulary as u8
}
