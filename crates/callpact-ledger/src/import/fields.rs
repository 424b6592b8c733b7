//! The fields of records that have keys of their own.

use std::borrow::Cow;
use std::str::FromStr;

use callpact::Value;
use callpact::json::Span;
use callpact::mask::{Part, Pointer, index_of};

use crate::call::{Fields, must_be, read_line};
use crate::{Call, Error, ErrorKind, Result};

const NAMES: [&str; 13] = [
    "request_id",
    "text",
    "reply",
    "tool",
    "stop",
    "model",
    "time",
    "schema_version",
    "prompt_version",
    "code_version",
    "target",
    "server",
    "retry_of",
];
/// What the name of a field starts with if it is one of the user's own labels.
const LABEL: &str = "labels.";

/// Where records keep one field. It parses from `NAME=/json/pointer`.
///
/// A record that lacks the place is an error, since a misspelt path to `stop` would let calls pass that were cut off.
/// A `?` after the pointer allows that, and `NAME=` alone says that the records' own key of that name means
/// something else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldPath {
    name: String,
    path: Option<Pointer>,
    is_optional: bool,
}

impl FromStr for FieldPath {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |message: String| ErrorKind::Invalid.error(message);
        let (name, path) =
            text.split_once('=').filter(|(_, path)| path.is_empty() || path.starts_with('/')).ok_or_else(
                || invalid("expected a field and a JSON Pointer, such as text=/output/0/text".into()),
            )?;
        if !NAMES.contains(&name) && name != "request" && !name.starts_with(LABEL) {
            return Err(invalid(format!("the fields are {}, request and {LABEL}NAME", NAMES.join(", "))));
        }
        let pointer = path.strip_suffix('?').unwrap_or(path);
        let parsed: Pointer = pointer.parse().map_err(invalid)?;
        if parsed.contains(&Part::Every) {
            return Err(invalid("a field is at one place, so its path cannot have a *".into()));
        }
        Ok(Self {
            name: name.into(),
            path: (!path.is_empty()).then_some(parsed),
            is_optional: pointer != path,
        })
    }
}

impl FieldPath {
    pub(super) fn leads_to(&self, name: &str) -> bool {
        self.name == name && self.path.is_some()
    }

    /// The JSON of this field in `record`, as it is written there.
    fn json_in<'a>(&self, record: &Span<'a>) -> Result<&'a str> {
        let Some(path) = &self.path else { return Ok("null") };
        let mut here = record.clone();
        for part in path.iter() {
            let (Part::Key(key), opened) = (part, here.opened(1)) else { continue };
            here = match (opened.as_array(), opened.as_object()) {
                (Some(items), _) => index_of(key).and_then(|index| items.get(index)).cloned(),
                (_, members) => members.and_then(|members| members.get(key)).cloned(),
            }
            .unwrap_or(Span::ABSENT);
        }
        let fault = |why: &str| ErrorKind::Invalid.error(format!("the line {why} {path}, for {}", self.name));
        match here.json() {
            Ok(None) if here.is_absent() && !self.is_optional => Err(fault("has nothing at")),
            Ok(json) => Ok(json.unwrap_or("null")),
            Err(_) => Err(fault("has no single value at")),
        }
    }
}

/// The JSON that the user's paths lead to in one record, by the name of each field.
pub(super) struct MappedFields<'p, 'a>(Vec<(&'p str, &'a str)>);

impl<'p, 'a> MappedFields<'p, 'a> {
    pub(super) fn find(paths: &'p [FieldPath], record: &Span<'a>) -> Result<Self> {
        let found = paths.iter().map(|path| Ok((path.name.as_str(), path.json_in(record)?)));
        found.collect::<Result<_>>().map(Self)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| *own == name)
    }

    /// The provider's reply, if a path leads to one. A string holds the text of a reply or of a stream.
    pub(super) fn reply(&self) -> Result<Option<Cow<'a, str>>> {
        let Some(&(_, json)) = self.0.iter().find(|(name, _)| *name == "reply") else { return Ok(None) };
        let reply = Span::read(json.as_bytes(), 0).unwrap_or(Span::ABSENT);
        match reply.is_set() {
            true => Ok(Some(reply.as_str().unwrap_or(json.into()))),
            false => Err(must_be("reply", "given")),
        }
    }

    /// These fields alone, as a call whose id is empty unless a path gives it.
    pub(super) fn labels(&self) -> Result<Call> {
        let has_id = self.has("request_id");
        let blank = if has_id { "{}" } else { r#"{"request_id":"-"}"# };
        let members = self.written_into(&Span::read(blank.as_bytes(), 1).unwrap_or(Span::ABSENT))?;
        let call = Fields::of(read_line(members.as_bytes())?)?.labels()?;
        Ok(if has_id { call } else { Call { request_id: String::new(), ..call } })
    }

    /// `record` with each field under its usual key.
    pub(super) fn written_into(&self, record: &Span) -> Result<String> {
        let members = record.as_object().ok_or_else(|| must_be("a call", "a JSON object"))?;
        let member = |name: &str, json: &str| format!("{}:{json}", Value::from(name));
        let labels = self.0.iter().filter_map(|(name, json)| Some(member(name.strip_prefix(LABEL)?, json)));
        let labels: Vec<_> = labels.collect();
        let mut written = Vec::new();
        for (key, own) in members.iter() {
            if !self.has(key) && (key != "labels" || labels.is_empty()) {
                let json = own.json().map_err(|_| must_be("each key of the line", "given once"))?;
                written.push(member(key, json.unwrap_or("null")));
            }
        }
        let plain = self.0.iter().filter(|(name, _)| *name != "reply" && !name.starts_with(LABEL));
        written.extend(plain.map(|(name, json)| member(name, json)));
        if !labels.is_empty() {
            written.push(member("labels", &format!("{{{}}}", labels.join(","))));
        }
        Ok(format!("{{{}}}", written.join(",")))
    }
}
