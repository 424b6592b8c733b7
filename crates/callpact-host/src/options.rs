//! The one reader of each object of options.

use std::cell::RefCell;
use std::fmt::Display;
use std::str::FromStr;

use callpact::check::list;
use callpact::json_schema::{Cycles, Export, Import, Io, Reused};
use callpact::reply::ReadOptions;
use callpact::wire::{Api, Target};
use callpact::{Limits, ParseOptions, Value};

use crate::{HostError, Language, Result};

/// An object of options, in which `null` counts as absent.
///
/// Keys are named here in snake case, and are looked up as the language spells them. It remembers which
/// keys were asked for, so that [`finish`](Self::finish) needs no second list to refuse the others.
pub struct Options {
    json: Value,
    language: Language,
    asked: RefCell<Vec<&'static str>>,
}

impl Options {
    /// The options in `json`, which is an object or `null`.
    pub fn new(json: Value, language: Language) -> Self {
        Self { json, language, asked: RefCell::default() }
    }

    /// The language of the program that gave them.
    pub fn language(&self) -> Language {
        self.language
    }

    /// Runs `read`, and refuses each key that it did not ask for.
    pub fn read_all<T>(&self, read: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let found = read(self)?;
        self.finish()?;
        Ok(found)
    }

    /// Refuses each key that was not asked for, since a misspelt `destructive` must not pass for the default.
    pub fn finish(&self) -> Result<()> {
        let asked = self.asked.borrow();
        let mut given = self.json.as_object().into_iter().flat_map(|members| members.keys());
        match given.find(|given| !asked.iter().any(|key| self.is_spelling(given, key))) {
            Some(unknown) => Err(HostError::Type(format!(
                "there is no option `{unknown}`; use {}",
                self.keys_asked().join(", ")
            ))),
            None => Ok(()),
        }
    }

    /// The keys that have been asked for, as the language spells them.
    pub fn keys_asked(&self) -> Vec<String> {
        self.asked.borrow().iter().map(|key| self.spelling(key).collect()).collect()
    }

    fn spelling(&self, key: &str) -> impl Iterator<Item = char> {
        let is_camel_case = self.language == Language::JavaScript;
        let mut letters = key.chars();
        std::iter::from_fn(move || match letters.next()? {
            '_' if is_camel_case => letters.next().map(|letter| letter.to_ascii_uppercase()),
            letter => Some(letter),
        })
    }

    fn is_spelling(&self, given: &str, key: &str) -> bool {
        given.chars().eq(self.spelling(key))
    }

    fn label(&self, key: &str) -> String {
        format!("`{}`", self.spelling(key).collect::<String>())
    }

    /// The value under `key`, or `null`.
    pub fn get(&self, key: &'static str) -> &Value {
        let mut asked = self.asked.borrow_mut();
        if !asked.contains(&key) {
            asked.push(key);
        }
        let mut members = self.json.as_object().into_iter().flat_map(|members| members.iter());
        members.find(|(given, _)| self.is_spelling(given, key)).map_or(&Value::Null, |(_, value)| value)
    }

    /// The object of options under `key`.
    pub fn inner(&self, key: &'static str) -> Self {
        Self::new(self.get(key).clone(), self.language)
    }

    fn typed<'a, T>(
        &'a self,
        key: &'static str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<Option<T>> {
        let mistyped = || HostError::Type(format!("{} must be {expected}", self.label(key)));
        match self.get(key) {
            Value::Null => Ok(None),
            value => read(value).map(Some).ok_or_else(mistyped),
        }
    }

    /// A boolean.
    pub fn flag(&self, key: &'static str) -> Result<Option<bool>> {
        self.typed(key, "a boolean", Value::as_bool)
    }

    /// A boolean that is false by default.
    pub fn is_set(&self, key: &'static str) -> Result<bool> {
        Ok(self.flag(key)?.unwrap_or_default())
    }

    /// A string.
    pub fn text(&self, key: &'static str) -> Result<Option<String>> {
        self.typed(key, "a string", |value| value.as_str().map(String::from))
    }

    /// A string that must be given.
    pub fn required(&self, key: &'static str) -> Result<String> {
        self.text(key)?.ok_or_else(|| HostError::Type(format!("{} is required", self.label(key))))
    }

    /// A list, which is empty by default.
    pub fn list(&self, key: &'static str) -> Result<&[Value]> {
        Ok(self.typed(key, "a list", Value::as_array)?.unwrap_or_default())
    }

    /// A list of strings, which is empty by default.
    pub fn texts(&self, key: &'static str) -> Result<Vec<String>> {
        let read = |value: &Value| value.as_array()?.iter().map(|it| it.as_str().map(String::from)).collect();
        Ok(self.typed(key, "a list of strings", read)?.unwrap_or_default())
    }

    /// An integer that is not negative.
    pub fn count<T: TryFrom<i128>>(&self, key: &'static str) -> Result<Option<T>> {
        self.typed(key, "a non-negative integer", Value::as_integer)
    }

    /// A string that names a `T`.
    pub fn named<T: FromStr<Err: Display>>(&self, key: &'static str) -> Result<Option<T>> {
        let unknown = |error| HostError::Value(format!("{}: {error}", self.label(key)));
        self.text(key)?.map(|name| name.parse().map_err(unknown)).transpose()
    }

    /// The value of the one of `choices` that the option names. The first is the default.
    pub fn choice<T: Copy>(&self, key: &'static str, choices: &[(&str, T)]) -> Result<T> {
        let names = list(choices.iter().map(|(name, _)| format!("\"{name}\"")));
        let chosen =
            self.typed(key, &names, |value| choices.iter().find(|it| value.as_str() == Some(it.0)))?;
        Ok(chosen.unwrap_or(&choices[0]).1)
    }

    /// How a model's output is read.
    pub fn parse(&self) -> Result<ParseOptions> {
        Ok(ParseOptions {
            unknown: self.named("unknown")?.unwrap_or_default(),
            destructive: self.is_set("destructive")?,
            read_only: self.is_set("read_only")?,
            not_destructive: self.is_set("not_destructive")?,
            defaults: self.is_set("defaults")?,
            stop: self.text("stop")?,
            normal_stops: self.texts("normal_stops")?,
            tool: self.text("tool")?,
        })
    }

    /// How a provider's reply is read.
    pub fn reply(&self) -> Result<ReadOptions> {
        let parse = self.parse()?;
        let max_tokens = self.count("max_tokens")?;
        Ok(ReadOptions {
            parse,
            text_calls: self.is_set("text_calls")?,
            choice: self.count("choice")?,
            max_tokens,
            max_calls: None,
        })
    }

    /// How JSON Schema is read.
    pub fn import(&self) -> Result<Import> {
        let mut import =
            Import::new().draft(self.named("draft")?).formats(self.flag("formats")?.unwrap_or(true));
        if let Some(documents) = self.typed("documents", "an object of schemas by URI", Value::as_object)? {
            for (uri, document) in documents.iter() {
                import = import.document(uri, document.clone());
            }
        }
        Ok(import)
    }

    /// How JSON Schema is written.
    pub fn export(&self) -> Result<Export> {
        let reused = [("named", Reused::Named), ("inline", Reused::Inline), ("ref", Reused::Ref)];
        Ok(Export {
            target: self.named(self.key_for("target", "draft"))?,
            io: self.choice("io", &[("input", Io::Input), ("output", Io::Output)])?,
            reused: self.choice("reused", &reused)?,
            cycles: self.choice("cycles", &[("ref", Cycles::Ref), ("throw", Cycles::Throw)])?,
            fallback: None,
        })
    }

    /// `old` with the limits that are given.
    pub fn limits(&self, old: Limits) -> Result<Limits> {
        // WebAssembly counts in 32 bits, and nothing there can pass the greatest such count.
        let limit = |key, old| -> Result<usize> {
            Ok(self.count::<u64>(key)?.map_or(old, |given| usize::try_from(given).unwrap_or(usize::MAX)))
        };
        Ok(Limits {
            input_bytes: limit(self.key_for("input_bytes", "max_bytes"), old.input_bytes)?,
            depth: limit(self.key_for("depth", "max_depth"), old.depth)?,
            errors: limit(self.key_for("errors", "max_errors"), old.errors)?,
        })
    }

    /// The wire target, if one is given.
    pub fn target(&self) -> Result<Option<Target>> {
        self.named("target")
    }

    /// The API whose request shape is asked for, or else the usual one of `target`.
    pub fn api(&self, target: Target) -> Result<Api> {
        target.api_or_usual(self.named("api")?).map_err(|why| HostError::Value(format!("`api` {why}")))
    }

    /// Which of a ledger's calls are meant.
    #[cfg(feature = "ledger")]
    pub fn filter(&self) -> Result<callpact_ledger::Filter> {
        let labels = |value: &Value| {
            value
                .as_object()?
                .iter()
                .map(|(key, it)| Some((key.to_owned(), it.as_str()?.to_owned())))
                .collect()
        };
        Ok(callpact_ledger::Filter {
            name: self.text("name")?,
            since: self.named("since")?,
            until: self.named("until")?,
            model: self.text("model")?,
            prompt_version: self.text("prompt_version")?,
            schema_version: self.count("schema_version")?,
            state: self.named("state")?,
            target: self.text("target")?,
            server: self.text("server")?,
            labels: self.typed("labels", "an object of strings", labels)?.unwrap_or_default(),
            retry_of: self.text("retry_of")?,
        })
    }

    /// The key of an option that the two packages name differently.
    pub(crate) fn key_for(&self, javascript: &'static str, python: &'static str) -> &'static str {
        match self.language {
            Language::JavaScript => javascript,
            Language::Python => python,
        }
    }
}
