//! From the candidates of one text to the one value that the model meant.

use std::cell::OnceCell;
use std::ops::Range;

use super::budget::RepairBudget;
use super::parse::Decoder;
use super::text::{Found, Read, Scan, Surroundings, doubt, keys_in, read_encoded};
use super::value::{ValueReading, ValueStage};
use super::vocabulary::Vocabulary;
use super::{Level, ParseOptions, Repair, RepairCode};
use crate::check::{Code, Error, Quotes, Run, describe};
use crate::json::{Path, Value};
use crate::schema::Types;
use crate::schema::view::{Policy, SchemaView};
use crate::{Accepted, Outcome, Refusal, Schema};

/// Chooses and finishes the value of one input that is not known to be clean.
pub(super) struct Selector<'a> {
    pub(super) schema: &'a Schema,
    pub(super) options: &'a ParseOptions,
    view: SchemaView<'a>,
}

/// The candidate that is meant.
struct Choice {
    index: usize,
    repaired: ValueReading,
    /// Where `{}` and copies of it stand.
    joined: Vec<Range<usize>>,
}

impl<'a> Selector<'a> {
    pub(super) fn new(schema: &'a Schema, options: &'a ParseOptions) -> Self {
        Self { schema, options, view: schema.view() }
    }

    pub(super) fn stage(&self) -> ValueStage<'_> {
        ValueStage { view: &self.view, options: self.options, vocabulary: self.vocabulary() }
    }

    fn vocabulary(&self) -> &Vocabulary {
        self.schema.vocabulary()
    }

    fn kinds(&self) -> Types {
        self.view.graph().kinds(self.view.graph().root())
    }

    fn is_destructive(&self) -> bool {
        self.options.level() == Level::Destructive
    }

    pub(super) fn value(&self, value: Value, decode: Option<Decoder>) -> Outcome<'static> {
        if let Some(text) =
            value.as_str().filter(|it| it.trim().is_empty() && !self.kinds().overlaps(Types::STRING))
        {
            return self.blank(text);
        }
        self.stage().check_depth(&value)?;
        let mut read = Read { value, repairs: Vec::new(), skipped: Default::default() };
        if let Some(decode) = decode {
            self.decode(&mut read, decode);
        }
        self.finish(self.stage().repair(&read.value), read.value, read.repairs, None)
    }

    /// Runs a provider's decoder, on the content of a string if the whole value was sent as one.
    fn decode(&self, read: &mut Read, decode: Decoder) {
        let mut value = std::mem::take(&mut read.value);
        if let Some(text) = value.as_str().filter(|_| !self.kinds().overlaps(Types::STRING))
            && let Ok(mut inner) = read_encoded(
                text,
                self.schema.limits().depth(),
                &mut RepairBudget::within(self.schema.limits()),
            )
        {
            let was = std::mem::replace(&mut value, inner.value);
            read.repairs.push(Repair { code: RepairCode::DecodedString, path: Path::root(), was });
            read.repairs.append(&mut inner.repairs);
        }
        read.value = decode(value);
    }

    pub(super) fn text<'t>(&self, mut scan: Scan<'t>, decode: Option<Decoder>) -> Outcome<'t> {
        if scan.is_blank() {
            return self.blank(scan.text);
        }
        if let Some(accepted) = self.accept_outline(&mut scan) {
            return Ok(accepted);
        }
        scan.fill();
        if let Some(decode) = decode {
            for read in scan.found.iter_mut().flat_map(|found| &mut found.reading) {
                self.decode(read, decode);
            }
        }
        let Choice { index, repaired, joined } = self.choose(&scan)?;
        let Found { span, reading } = scan.found.swap_remove(index);
        let mut read = reading.map_err(|flaw| flaw.to_error())?;
        read.repairs.splice(0..0, self.removals(&scan, &span, &joined, &read)?);
        self.finish(repaired, read.value, read.repairs, Some(scan.text).filter(|_| decode.is_none()))
    }

    /// The record of removing all the text but the value at `span`, unless that text may say something.
    pub(super) fn removals(
        &self,
        scan: &Scan,
        span: &Range<usize>,
        joined: &[Range<usize>],
        read: &Read,
    ) -> Result<Vec<Repair>, Error> {
        if span.len() == scan.text.len() {
            return Ok(Vec::new());
        }
        let vocabulary = self.vocabulary();
        for place in joined.iter().max_by_key(|it| it.end).into_iter().chain([span]) {
            scan.check_whole(place, |key| vocabulary.has_exactly(key))?;
        }
        let whole = OnceCell::new();
        let value = || match read.skipped.is_empty() {
            true => &read.value,
            false => whole.get_or_init(|| read.skipped.filled(read.value.clone(), scan.text)),
        };
        let may_be_word = match &read.value {
            Value::Array(_) => true,
            Value::Object(members) => members.is_empty(),
            other => read.skipped.get(other).is_some_and(|part| part.has_array),
        };
        let layout = scan.layout(span, joined);
        Surroundings { layout: &layout, value: &value, may_be_word, options: self.options, vocabulary }
            .check()?;
        Ok(layout.removals())
    }

    /// Refuses a destructive call that had a comment.
    pub(super) fn check_comments(&self, repairs: &[Repair]) -> Result<(), Error> {
        match repairs.iter().find(|it| it.code == RepairCode::Comment && self.is_destructive()) {
            Some(comment) => {
                let expected = "JSON without comments, as this call cannot be undone";
                Err(Error::new(Code::Prose, comment.path.clone(), expected, "commented")
                    .quoting(Quotes::Nothing))
            }
            None => Ok(()),
        }
    }

    fn blank(&self, text: &str) -> Outcome<'static> {
        // Some servers send no text for a call without arguments. An empty answer is never `{}`.
        let root = self.view.root();
        let is_map = root.has_key_rules || root.policy == Policy::Open;
        let may_be_empty = (self.vocabulary().is_empty() && !is_map)
            || (self.options.is_tool_call() && !self.is_destructive());
        if !(may_be_empty && self.kinds().overlaps(Types::OBJECT)) {
            let expected = describe(self.view.graph(), self.view.graph().root());
            return Err(Error::new(Code::NoValue, Path::root(), expected, "empty text")
                .quoting(Quotes::Nothing)
                .into());
        }
        let repair = Repair { code: RepairCode::EmptyText, path: Path::root(), was: text.into() };
        let value = crate::object! {};
        self.finish(self.stage().repair(&value), value, vec![repair], None)
    }

    /// Runs the whole schema, with its callbacks and morphs, on the repaired value.
    fn finish<'t>(
        &self,
        repaired: ValueReading,
        sent: Value,
        mut repairs: Vec<Repair>,
        source: Option<&'t str>,
    ) -> Outcome<'t> {
        self.check_comments(&repairs)?;
        let value = self.stage().apply(repaired, sent, &mut repairs)?;
        let graph = self.view.graph();
        let output =
            Run::new(graph, self.schema.limits()).check(graph.root(), &value).map_err(Refusal::new)?;
        Ok(match (output, source) {
            (None, Some(source)) if repairs.is_empty() => Accepted::clean_with(source, value),
            (output, _) => Accepted::new(output.unwrap_or(value), repairs),
        })
    }

    /// Takes the first candidate that fits after repair. Each other one must then be a `{}` joined to it,
    /// a copy of it, or a part of the prose, since anything else may be a second call or a correction.
    fn choose(&self, scan: &Scan) -> Result<Choice, Refusal> {
        let stage = self.stage();
        let mut joined = Vec::new();
        let mut others = Vec::new();
        let mut choice = None;
        let last_apart = (scan.found.iter())
            .rposition(|found| scan.is_meant_as_value(found) && scan.words_beside(found) == (false, false));
        for (index, found) in scan.found.iter().enumerate() {
            match found.value() {
                // A sentence that leads up to a value may quote a list. One after it may correct it.
                Some(value)
                    if Some(index) < last_apart
                        && is_plain(value)
                        && scan.words_beside(found) == (true, true) => {}
                _ if is_joined_blank(scan, index) => joined.push(found.span.clone()),
                Some(value) if choice.is_none() => {
                    let repaired = stage.repair(value);
                    if scan.found.len() == 1 || stage.is_sound(&repaired, value) {
                        choice = Some((Choice { index, repaired, joined: Vec::new() }, value));
                    } else {
                        others.push(index);
                    }
                }
                _ => others.push(index),
            }
        }
        let Some((mut choice, value)) = choice else { return Err(self.refuse_likeliest(scan, &others)) };
        choice.joined = joined;
        // Each copy is compared with the one before, so that a long one is compared only twice.
        let mut meant = value;
        for found in others.iter().map(|&index| &scan.found[index]) {
            match found.value() {
                // Copies are compared as they were sent, since a repair may remove the name of another tool.
                Some(copy) if copy == meant && !self.is_destructive() => {
                    choice.joined.push(found.span.clone());
                    meant = copy;
                }
                _ if self.is_prose(scan, found, value) => {}
                _ => return Err(second_value(found).into()),
            }
        }
        Ok(choice)
    }

    /// Whether a candidate beside the `chosen` value is known to be only a part of the prose.
    fn is_prose(&self, scan: &Scan, found: &Found, chosen: &Value) -> bool {
        if self.names_a_key(scan, found) {
            return false;
        }
        if !scan.is_meant_as_value(found) {
            return true;
        }
        let text = &scan.text[found.span.clone()];
        let is_rival = match found.value() {
            Some(value) => !is_plain(value) || self.stage().is_sound(&self.stage().repair(value), value),
            None => text.contains('{'),
        };
        // Where no declared key tells the value from prose, any other array may be the one that is meant.
        let is_alike = chosen.as_array().is_some() && !self.vocabulary().is_used_in(chosen);
        !is_rival && !is_alike && scan.words_beside(found) != (false, false)
    }

    /// Of candidates that all fail, the one that was most likely meant is refused for its own faults.
    fn refuse_likeliest(&self, scan: &Scan, failed: &[usize]) -> Refusal {
        let named = |&index: &usize| self.names_a_key(scan, &scan.found[index]);
        let length =
            |&index: &usize| (scan.is_meant_as_value(&scan.found[index]), scan.found[index].span.len());
        let likeliest =
            failed.iter().copied().find(named).or_else(|| failed.iter().copied().max_by_key(length));
        match likeliest.map(|index| (index, &scan.found[index].reading)) {
            Some((index, Ok(read))) => {
                let outcome =
                    self.finish(self.stage().repair(&read.value), read.value.clone(), Vec::new(), None);
                outcome.err().unwrap_or_else(|| second_value(&scan.found[index]).into())
            }
            Some((index, Err(flaw))) if named(&index) => flaw.to_error().into(),
            _ => unreadable(scan).into(),
        }
    }

    fn names_a_key(&self, scan: &Scan, found: &Found) -> bool {
        match found.value() {
            Some(value) => self.vocabulary().is_used_in(value),
            None => keys_in(&scan.text[found.span.clone()]).any(|key| self.vocabulary().has(key)),
        }
    }
}

impl Found {
    fn value(&self) -> Option<&Value> {
        self.reading.as_ref().ok().map(|read| &read.value)
    }
}

/// Whether the candidate is a `{}` with only white space between it and a value with content.
fn is_joined_blank(scan: &Scan, index: usize) -> bool {
    let is_blank = |found: &Found| found.value().and_then(Value::as_object).is_some_and(|it| it.is_empty());
    let touch =
        |first: &Found, second: &Found| scan.text[first.span.end..second.span.start].trim().is_empty();
    let found = &scan.found[index];
    let before = index.checked_sub(1).map(|before| &scan.found[before]);
    is_blank(found)
        && (before.is_some_and(|before| before.reading.is_ok() && touch(before, found))
            || scan
                .found
                .get(index + 1)
                .is_some_and(|next| !is_blank(next) && scan.is_meant_as_value(next) && touch(found, next)))
}

/// Whether a sentence may hold the value as one of its words: it is `{}`, or an array without objects.
fn is_plain(value: &Value) -> bool {
    match value {
        Value::Object(members) => members.is_empty(),
        Value::Array(items) => items.iter().all(is_plain),
        _ => true,
    }
}

fn second_value(found: &Found) -> Error {
    let mut error = doubt("exactly one JSON value", "several");
    error.offset = Some(found.span.start);
    error
}

/// Why text that holds no value which parses is refused.
pub(super) fn unreadable(scan: &Scan) -> Error {
    let meant = scan
        .found
        .iter()
        .filter(|found| scan.is_meant_as_value(found) || found.span.len() == scan.text.trim().len());
    match meant
        .filter_map(|found| Some((found.span.len(), found.reading.as_ref().err()?)))
        .max_by_key(|(length, _)| *length)
    {
        Some((_, flaw)) => flaw.to_error(),
        None => Error::new(Code::NoValue, Path::root(), "a JSON value", "text without one")
            .quoting(Quotes::Nothing),
    }
}
