//! The HTTP headers that repeat parts of a request's body, from revision 2026-07-28 on.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use callpact::Value;
use callpact::json::Span;
use callpact_http::http::header::{HeaderMap, HeaderName, HeaderValue};

use crate::message::Message;

pub(crate) const VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(crate) const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub(crate) const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub(crate) const PARAM_PREFIX: &str = "mcp-param-";

const ANNOTATION: &str = "x-mcp-header";
/// Servers take about a hundred headers in all.
const MOST_PARAMS: usize = 256;
const WRAPPER: (&str, &str) = ("=?base64?", "?=");

/// Who writes the headers of a request.
pub(crate) enum Mirroring {
    /// Its transport or its revision has none.
    Nobody,
    /// The client has sent these.
    Client(HeaderMap),
    /// The client speaks over standard input, and the server over HTTP.
    Proxy,
}

/// A header that says something other than the body. It quotes neither.
#[derive(Debug, thiserror::Error)]
#[error("the header {0} is missing, or does not match the body")]
pub(crate) struct Mismatch(HeaderName);

fn unwrapped(text: &str) -> Option<&str> {
    text.strip_prefix(WRAPPER.0)?.strip_suffix(WRAPPER.1)
}

fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with(WRAPPER.0) && text.ends_with(WRAPPER.1));
    let text = if is_plain { text.into() } else { [WRAPPER.0, &STANDARD.encode(text), WRAPPER.1].concat() };
    HeaderValue::try_from(text).expect("visible ASCII is a valid header value")
}

/// The header's text, if it is there once and is ASCII.
fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

fn decoded<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<Cow<'a, str>> {
    let text = only(headers, name)?;
    match unwrapped(text) {
        Some(payload) => String::from_utf8(STANDARD.decode(payload).ok()?).ok().map(Cow::Owned),
        None => Some(text.into()),
    }
}

/// What `Mcp-Name` repeats of this request, if anything.
fn name_in<'a>(request: &Message<'a>) -> Option<Cow<'a, str>> {
    let key = match request.method.as_deref()? {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return None,
    };
    request.params()[key].as_str()
}

/// Writes the headers that every request has, and removes those that were written for another.
pub(crate) fn set_standard(headers: &mut HeaderMap, request: &Message) {
    if let Some(version) = request.protocol_version() {
        headers.insert(VERSION, encode(&version));
    }
    for (header, text) in [(METHOD, request.method.as_deref()), (NAME, name_in(request).as_deref())] {
        match text {
            Some(text) => headers.insert(header, encode(text)),
            None => headers.remove(header),
        };
    }
}

/// Checks the headers that every request has. A notification may leave them out.
pub(crate) fn check_standard(headers: &HeaderMap, message: &Message) -> Result<(), Mismatch> {
    for (header, in_header, in_body) in [
        (VERSION, only(headers, &VERSION).map(Cow::from), message.protocol_version()),
        (METHOD, only(headers, &METHOD).map(Cow::from), message.method.as_deref().map(Cow::from)),
        (NAME, decoded(headers, &NAME), name_in(message)),
    ] {
        let is_due = message.id.is_some() || headers.contains_key(&header);
        if is_due && in_body.is_some() && in_header != in_body {
            return Err(Mismatch(header));
        }
    }
    Ok(())
}

/// The arguments of one tool that are repeated in headers.
#[derive(Default)]
pub(crate) struct ParamHeaders(Vec<ParamHeader>);

struct ParamHeader {
    name: HeaderName,
    path: Vec<String>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    String,
    Integer,
    Boolean,
}

/// Why HTTP clients must not use a tool.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub(crate) enum BadAnnotation {
    #[error(
        "an {ANNOTATION} is on something other than a property that is reached through `properties` alone"
    )]
    Place,
    #[error("an {ANNOTATION} is not a valid name for a header")]
    Name,
    #[error("an {ANNOTATION} is on a property that is not a string, an integer or a boolean")]
    Type,
    #[error("two properties have the same {ANNOTATION}")]
    Repeated,
    #[error("more than {MOST_PARAMS} properties have an {ANNOTATION}")]
    TooMany,
}

impl ParamHeaders {
    /// The headers that an input schema declares.
    pub(crate) fn of(schema: &Value) -> Result<Self, BadAnnotation> {
        let mut headers = Self::default();
        headers.collect(schema, Some(&[]))?;
        Ok(headers)
    }

    /// `path` is `None` once the way from the root has led through anything but `properties`.
    fn collect(&mut self, schema: &Value, path: Option<&[&str]>) -> Result<(), BadAnnotation> {
        for list_item in schema.as_array().unwrap_or_default() {
            self.collect(list_item, None)?;
        }
        for (keyword, value) in schema.as_object().into_iter().flat_map(|members| members.iter()) {
            match keyword {
                ANNOTATION => self.add(value, &schema["type"], path)?,
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                    for (key, inner) in value.as_object().into_iter().flat_map(|members| members.iter()) {
                        let path = path.filter(|_| keyword == "properties").map(|it| [it, &[key]].concat());
                        self.collect(inner, path.as_deref())?;
                    }
                }
                "items"
                | "prefixItems"
                | "contains"
                | "unevaluatedItems"
                | "additionalProperties"
                | "propertyNames"
                | "unevaluatedProperties"
                | "allOf"
                | "anyOf"
                | "oneOf"
                | "not"
                | "if"
                | "then"
                | "else"
                | "contentSchema" => self.collect(value, None)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &Value, kind: &Value, path: Option<&[&str]>) -> Result<(), BadAnnotation> {
        let path = path.filter(|path| !path.is_empty()).ok_or(BadAnnotation::Place)?;
        let name = name.as_str().filter(|name| !name.is_empty()).ok_or(BadAnnotation::Name)?;
        let name = HeaderName::try_from([PARAM_PREFIX, name].concat()).map_err(|_| BadAnnotation::Name)?;
        let kind = match kind.as_str() {
            Some("string") => Kind::String,
            Some("integer") => Kind::Integer,
            Some("boolean") => Kind::Boolean,
            _ => return Err(BadAnnotation::Type),
        };
        if self.0.iter().any(|known| known.name == name) {
            return Err(BadAnnotation::Repeated);
        } else if self.0.len() == MOST_PARAMS {
            return Err(BadAnnotation::TooMany);
        }
        self.0.push(ParamHeader { name, path: path.iter().map(|key| key.to_string()).collect(), kind });
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each header, with the string, number or boolean that `arguments` has for it.
    fn values(&self, arguments: &[u8]) -> impl Iterator<Item = (&ParamHeader, Option<Value>)> {
        let depth = self.0.iter().map(|header| header.path.len()).max().unwrap_or(0);
        let arguments = Span::read(arguments, depth).unwrap_or(Span::ABSENT);
        self.0.iter().map(move |header| {
            let member = header.path.iter().fold(&arguments, |span, key| &span[key]);
            (header, member.to_value().filter(|value| text_of(value).is_some()))
        })
    }

    /// Makes every declared header say what `arguments` does. Others stay, as they may be for someone else.
    pub(crate) fn set(&self, headers: &mut HeaderMap, arguments: &[u8]) {
        for (header, value) in self.values(arguments) {
            match value.as_ref().and_then(text_of) {
                Some(text) => headers.insert(&header.name, encode(&text)),
                None => headers.remove(&header.name),
            };
        }
    }

    /// Checks the client's headers against the arguments that it `sent`, as far as it could have mirrored them.
    ///
    /// It cannot mirror a value of the wrong type or under a misspelt key, nor any unless it was shown the
    /// annotations. A header for a value that only a repair brings out must agree with the `repaired` arguments.
    pub(crate) fn check(
        &self,
        headers: &HeaderMap,
        sent: &[u8],
        repaired: &[u8],
        saw_annotations: bool,
    ) -> Result<(), Mismatch> {
        for ((header, sent), (_, repaired)) in self.values(sent).zip(self.values(repaired)) {
            let is_right = if headers.contains_key(&header.name) {
                decoded(headers, &header.name)
                    .zip(sent.or(repaired))
                    .is_some_and(|(text, it)| says(&text, &it))
            } else {
                !(saw_annotations && sent.is_some_and(|value| kind_of(&value) == Some(header.kind)))
            };
            if !is_right {
                return Err(Mismatch(header.name.clone()));
            }
        }
        Ok(())
    }
}

fn kind_of(value: &Value) -> Option<Kind> {
    match value {
        Value::String(_) => Some(Kind::String),
        Value::Bool(_) => Some(Kind::Boolean),
        _ => value.as_integer::<i64>().filter(|it| it.unsigned_abs() < 1 << 53).map(|_| Kind::Integer),
    }
}

fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(_) => value.as_str().map(Cow::from),
        Value::Bool(_) => Some(value.to_string().into()),
        Value::Number(number) => {
            Some(value.as_integer::<i128>().map_or(number.as_str().into(), |whole| whole.to_string().into()))
        }
        _ => None,
    }
}

/// Whether a header's text is `value`. Numbers compare as numbers.
fn says(text: &str, value: &Value) -> bool {
    let is_decimal = value.as_number().is_some() && !text.contains(['e', 'E', ' ']);
    text_of(value).is_some_and(|own| own == text)
        || is_decimal && text.parse().is_ok_and(|it: Value| it == *value)
}
