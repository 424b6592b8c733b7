//! Reading the options that JavaScript passes as JSON.

use std::fmt::Display;
use std::str::FromStr;

use callpact::json_schema::Import;
use callpact::{ParseOptions, Value};

use crate::fault::{Result, misuse};
use crate::text::Json;

/// An object of options, in which `null` counts as absent.
#[derive(Default)]
pub(crate) struct Options(pub(crate) Value);

impl From<Option<Json>> for Options {
    fn from(json: Option<Json>) -> Self {
        json.map_or_else(Self::default, |Json(value)| Self(value))
    }
}

impl Options {
    fn read<'a, T>(
        &'a self,
        key: &str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        match &self.0[key] {
            Value::Null => Ok(None),
            value => read(value).map(Some).ok_or_else(|| misuse(format!("`{key}` must be {expected}"))),
        }
    }

    pub(crate) fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, "a boolean", Value::as_bool)
    }

    pub(crate) fn is_set(&self, key: &str) -> Result<bool> {
        Ok(self.flag(key)?.unwrap_or_default())
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<String>> {
        self.read(key, "a string", |value| value.as_str().map(String::from))
    }

    pub(crate) fn list(&self, key: &str) -> Result<&[Value]> {
        Ok(self.read(key, "an array", Value::as_array)?.unwrap_or_default())
    }

    pub(crate) fn required(&self, key: &str) -> Result<String> {
        self.text(key)?.ok_or_else(|| misuse(format!("`{key}` is required")))
    }

    pub(crate) fn count<T: TryFrom<i128>>(&self, key: &str) -> Result<Option<T>> {
        self.read(key, "a non-negative integer", Value::as_integer)
    }

    pub(crate) fn named<T: FromStr<Err: Display>>(&self, key: &str) -> Result<Option<T>> {
        let read = |name: String| name.parse().map_err(|error| misuse(format!("`{key}`: {error}")));
        self.text(key)?.map(read).transpose()
    }

    /// The value of the one of `choices` that the option names. The first is the default.
    pub(crate) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let names = callpact::check::list(choices.iter().map(|(name, _)| format!("\"{name}\"")));
        let chosen =
            self.read(key, &names, |value| choices.iter().find(|it| value.as_str() == Some(it.0)))?;
        Ok(chosen.unwrap_or(&choices[0]).1)
    }

    pub(crate) fn parse(&self) -> Result<ParseOptions> {
        if self.0.is_null() {
            return Ok(ParseOptions::default());
        }
        Ok(ParseOptions {
            unknown: self.named("unknown")?.unwrap_or_default(),
            destructive: self.is_set("destructive")?,
            defaults: self.is_set("defaults")?,
            stop: self.text("stop")?,
            tool: self.text("tool")?,
            ..ParseOptions::default()
        })
    }

    pub(crate) fn import(&self) -> Result<Import> {
        let import = Import::new().draft(self.named("draft")?).formats(self.flag("formats")?.unwrap_or(true));
        let documents = self.0["documents"].as_object().into_iter().flat_map(|it| it.iter());
        Ok(documents.fold(import, |import, (uri, document)| import.document(uri, document.clone())))
    }
}
