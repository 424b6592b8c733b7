//! YAML 1.2 with the core schema, as a JSON value.

use std::collections::HashMap;
use std::ops::Range;

use num_bigint::BigUint;
use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput, Tag};

use super::DocumentError;
use super::text::EMPTY;
use crate::json::{Number, Object, Segment, SyntaxErrorKind, Value};

/// What anchors and aliases may copy in all, in bytes of memory, beyond a multiple of the text's length.
const COPY_ALLOWANCE: usize = 16 << 20;
const COPIES_PER_BYTE: usize = 16;
/// Changing a number's base takes more than linear time.
const MOST_RADIX_DIGITS: usize = 1000;

/// The bytes of a value, and the places of its items or members in their order.
#[derive(Clone, Debug)]
pub(super) struct Position {
    bytes: Range<usize>,
    inner: Vec<Position>,
}

impl Position {
    pub(super) fn locate(&self, value: &Value, path: &[Segment]) -> Range<usize> {
        let step = || {
            let (index, inner) = match (path.first()?, value) {
                (Segment::Key(key), Value::Object(members)) => (members.position(key)?, members.get(key)?),
                (Segment::Index(index), Value::Array(items)) => (*index, items.get(*index)?),
                _ => return None,
            };
            Some(self.inner.get(index)?.locate(inner, &path[1..]))
        };
        step().unwrap_or_else(|| self.bytes.clone())
    }
}

struct Anchored {
    value: Value,
    weight: usize,
    depth: usize,
}

struct YamlReader<'t> {
    text: &'t str,
    events: Parser<'t, StrInput<'t>>,
    /// The parser counts characters: this is the last position asked for, in characters and in bytes.
    cursor: (usize, usize),
    anchors: HashMap<usize, Anchored>,
    allowance: usize,
    /// Whether the whole file is in brackets, as JSON is.
    looks_like_json: bool,
}

type Result<T> = std::result::Result<T, DocumentError>;

pub(super) fn read(text: &str, depth: usize) -> Result<(Value, Position)> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = YamlReader {
        text,
        events: Parser::new_from_str(body),
        cursor: (0, text.len() - body.len()),
        anchors: HashMap::new(),
        allowance: COPY_ALLOWANCE + COPIES_PER_BYTE * text.len(),
        looks_like_json: body.trim_start().starts_with(['{', '[', '/']),
    };
    // The parser would take one for the end of the text.
    if let Some(offset) = text.find('\0') {
        return Err(reader.error(offset, "the text has a NUL character"));
    }
    let mut found = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return found.ok_or_else(|| reader.error(0, EMPTY)),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing, _) => {}
            // What a stray `---` leaves.
            (Event::Scalar(text, ScalarStyle::Plain, 0, None), _) if text.is_empty() => {}
            (_, bytes) if found.is_some() => {
                return Err(reader.error(bytes.start, "expected one YAML document, but a second starts here"));
            }
            (event, bytes) => found = Some(reader.value(event, bytes, depth)?),
        }
    }
}

impl<'t> YamlReader<'t> {
    fn error(&self, offset: usize, message: impl Into<String>) -> DocumentError {
        DocumentError::new(self.text.as_bytes(), offset, message)
    }

    fn offset(&mut self, wanted: usize) -> usize {
        let (index, offset) = self.cursor;
        let offset = if wanted >= index {
            offset + self.text[offset..].chars().take(wanted - index).map(char::len_utf8).sum::<usize>()
        } else {
            offset - self.text[..offset].chars().rev().take(index - wanted).map(char::len_utf8).sum::<usize>()
        };
        if offset < self.text.len() {
            self.cursor = (wanted, offset);
        }
        offset
    }

    fn next(&mut self) -> Result<(Event<'t>, Range<usize>)> {
        match self.events.next().unwrap_or_else(|| Ok((Event::StreamEnd, Span::default()))) {
            Ok((event, span)) => {
                let start = self.offset(span.start.index());
                Ok((event, start..self.offset(span.end.index()).max(start)))
            }
            Err(error) => {
                let offset = self.offset(error.marker().index());
                let line = self.text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
                let hint = match line {
                    _ if line.contains('\\') => "; put text that has `\\` in single quotes",
                    _ if line.contains("[]") || line.contains(" | ") => {
                        "; put the whole expression in double quotes"
                    }
                    _ => "",
                };
                Err(self.error(offset, format!("invalid YAML: {}{hint}", error.info())))
            }
        }
    }

    fn value(&mut self, event: Event<'t>, bytes: Range<usize>, depth: usize) -> Result<(Value, Position)> {
        let start = bytes.start;
        let mut position = Position { bytes, inner: Vec::new() };
        let (value, anchor) = match event {
            Event::Alias(anchor) => (self.alias(anchor, start, depth)?, 0),
            Event::Scalar(text, style, anchor, tag) => {
                if style == ScalarStyle::Plain && self.looks_like_json {
                    self.refuse_comment(&text, start)?;
                }
                if matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) {
                    position.bytes.end = start + quoted_length(&self.text[position.bytes.clone()]);
                }
                (scalar(&text, style, tag.as_deref()).map_err(|why| self.error(start, why))?, anchor)
            }
            Event::SequenceStart(anchor, tag) => {
                let depth = self.descend(start, depth, tag.as_deref(), "seq")?;
                (self.sequence(&mut position, depth)?, anchor)
            }
            Event::MappingStart(anchor, tag) => {
                let depth = self.descend(start, depth, tag.as_deref(), "map")?;
                (self.mapping(&mut position, depth)?, anchor)
            }
            _ => return Err(self.error(start, "expected a value")),
        };
        if anchor != 0 {
            let (weight, depth) = measure(&value);
            self.charge(weight, start)?;
            self.anchors.insert(anchor, Anchored { value: value.clone(), weight, depth });
        }
        Ok((value, position))
    }

    /// YAML has no `//` or `/* */` comments. It would read one as part of the key or value beside it,
    /// and a keyword would vanish. The wildcard of a path such as `/*/ssn` is no comment.
    fn refuse_comment(&self, unquoted: &str, offset: usize) -> Result<()> {
        let is_wildcard = |word: &str| word == unquoted && (word == "/*" || word.starts_with("/*/"));
        let starts_comment =
            |word: &str| (word.starts_with("//") || word.starts_with("/*")) && !is_wildcard(word);
        if unquoted.split_whitespace().any(starts_comment) {
            let message = "this is not JSON, and as YAML it would read a comment as text; \
                           start the comment with `#`, or put the text in quotes";
            return Err(self.error(offset, message));
        }
        Ok(())
    }

    fn descend(&self, offset: usize, depth: usize, tag: Option<&Tag>, own: &str) -> Result<usize> {
        if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema() || tag.suffix != own) {
            return Err(self.error(offset, unknown_tag(tag)));
        }
        depth.checked_sub(1).ok_or_else(|| self.error(offset, SyntaxErrorKind::Depth.to_string()))
    }

    fn charge(&mut self, weight: usize, offset: usize) -> Result<()> {
        let left = self.allowance.checked_sub(weight);
        self.allowance = left.ok_or_else(|| self.error(offset, "the aliases expand to too much data"))?;
        Ok(())
    }

    fn alias(&mut self, anchor: usize, offset: usize, depth_left: usize) -> Result<Value> {
        let Some(&Anchored { weight, depth, .. }) = self.anchors.get(&anchor) else {
            return Err(self.error(offset, "the alias is inside the value that it stands for"));
        };
        if depth > depth_left {
            return Err(self.error(offset, SyntaxErrorKind::Depth.to_string()));
        }
        self.charge(weight, offset)?;
        Ok(self.anchors[&anchor].value.clone())
    }

    /// Ends a collection at its bracket, or at its last value if it has no brackets.
    fn close(&self, position: &mut Position, end: Range<usize>) {
        let bracketed = self.text[position.bytes.start..].starts_with(['[', '{'])
            && self.text[end.clone()].starts_with([']', '}']);
        let last = position.inner.iter().map(|inner| inner.bytes.end).max().unwrap_or(position.bytes.end);
        // The parser counts the blanks and the comment after a bracket as part of it.
        position.bytes.end = if bracketed { end.start + 1 } else { last }.max(position.bytes.start);
    }

    fn sequence(&mut self, position: &mut Position, depth: usize) -> Result<Value> {
        let mut items = Vec::new();
        loop {
            let (event, bytes) = self.next()?;
            if event == Event::SequenceEnd {
                self.close(position, bytes);
                return Ok(Value::Array(items));
            }
            let (item, inner) = self.value(event, bytes, depth)?;
            items.push(item);
            position.inner.push(inner);
        }
    }

    fn mapping(&mut self, position: &mut Position, depth: usize) -> Result<Value> {
        let mut members = Object::new();
        let mut merged = Vec::new();
        loop {
            let (key, merges, at) = match self.next()? {
                (Event::MappingEnd, bytes) => {
                    self.merge(merged, &mut members, position)?;
                    self.close(position, bytes);
                    return Ok(Value::Object(members));
                }
                (Event::Scalar(key, style, 0, None), at) => {
                    if style == ScalarStyle::Plain {
                        self.refuse_comment(&key, at.start)?;
                    }
                    let merges = style == ScalarStyle::Plain && key == "<<";
                    (key.into(), merges, at.start)
                }
                (event, at) => match self.value(event, at.clone(), depth)?.0 {
                    Value::String(key) => (key, false, at.start),
                    _ => return Err(self.error(at.start, "a key must be text; put it in quotes")),
                },
            };
            if members.contains_key(&key) {
                return Err(self.error(at, format!("the key {} is given twice", Value::String(key))));
            }
            let (event, bytes) = self.next()?;
            let (value, mut inner) = self.value(event, bytes, depth)?;
            // A block is known by its key. Its first line would point at one member instead.
            let is_below = self.text.get(at..inner.bytes.start).is_some_and(|gap| gap.contains(['\n', '\r']));
            if is_below && !inner.inner.is_empty() {
                inner.bytes.start = at;
            }
            if merges {
                merged.push((value, inner.bytes));
            } else {
                members.push_absent(key, value);
                position.inner.push(inner);
            }
        }
    }

    /// Adds what `<<` brings in. The mapping's own keys win, then the earlier source.
    fn merge(
        &self,
        merged: Vec<(Value, Range<usize>)>,
        members: &mut Object,
        position: &mut Position,
    ) -> Result<()> {
        for (value, bytes) in merged {
            for source in if let Value::Array(sources) = value { sources } else { vec![value] } {
                let Value::Object(source) = source else {
                    return Err(self.error(bytes.start, "`<<` must be given a mapping, or a list of them"));
                };
                for (key, value) in source {
                    if !members.contains_key(&key) {
                        members.push_absent(key, value);
                        position.inner.push(Position { bytes: bytes.clone(), inner: Vec::new() });
                    }
                }
            }
        }
        Ok(())
    }
}

/// The length of the quoted text that `token` starts with. The parser's token also holds a comment after it.
fn quoted_length(token: &str) -> usize {
    let bytes = token.as_bytes();
    let mut at = 1;
    while let Some(&byte) = bytes.get(at) {
        match (bytes[0], byte) {
            (b'"', b'\\') => at += 2,
            (b'\'', b'\'') if bytes.get(at + 1) == Some(&b'\'') => at += 2,
            (quote, _) if quote == byte => return at + 1,
            _ => at += 1,
        }
    }
    token.len()
}

/// About how much memory a value takes, and how deep it nests.
fn measure(value: &Value) -> (usize, usize) {
    let own = size_of::<Value>();
    let add = |(weight, depth): (usize, usize), (key, inner): (&str, &Value)| {
        let (more, below) = measure(inner);
        (weight + key.len() + more, depth.max(below + 1))
    };
    match value {
        Value::Null | Value::Bool(_) => (own, 0),
        Value::Number(number) => (own + number.as_str().len(), 0),
        Value::String(text) => (own + text.len(), 0),
        Value::Array(items) => items.iter().map(|item| ("", item)).fold((own, 1), add),
        Value::Object(members) => members.iter().fold((own, 1), add),
    }
}

fn unknown_tag(tag: &Tag) -> String {
    format!(
        "the tag {} has no JSON form here; put text that starts with `!` in quotes",
        Value::from(&*tag.suffix)
    )
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> std::result::Result<Value, String> {
    let Some(tag) = tag else {
        return if style == ScalarStyle::Plain { plain(text) } else { Ok(text.into()) };
    };
    match (tag.is_yaml_core_schema().then_some(tag.suffix.as_str()), plain(text)) {
        (Some("str"), _) => Ok(text.into()),
        (Some("null"), Ok(value @ Value::Null))
        | (Some("bool"), Ok(value @ Value::Bool(_)))
        | (Some("int" | "float"), Ok(value @ Value::Number(_))) => Ok(value),
        _ => Err(unknown_tag(tag)),
    }
}

fn plain(text: &str) -> std::result::Result<Value, String> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err(format!("JSON has no number {text}"));
    }
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => match in_radix(text).transpose()?.or_else(|| decimal(text, unsigned)) {
            Some(json) => Value::Number(json.parse::<Number>().map_err(|error| error.kind.to_string())?),
            None => text.into(),
        },
    })
}

/// A hexadecimal or octal number in JSON's spelling.
fn in_radix(text: &str) -> Option<std::result::Result<String, String>> {
    let (digits, radix) =
        text.strip_prefix("0x").map(|it| (it, 16)).or(text.strip_prefix("0o").map(|it| (it, 8)))?;
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        return None;
    }
    if digits.len() > MOST_RADIX_DIGITS {
        return Some(Err(format!("the number has more than {MOST_RADIX_DIGITS} digits")));
    }
    BigUint::parse_bytes(digits.as_bytes(), radix).map(|number| Ok(number.to_string()))
}

/// A decimal number in JSON's spelling, with all its digits.
fn decimal(text: &str, unsigned: &str) -> Option<String> {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let (mantissa, exponent) = unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let power = exponent.get(1..).map(|power| power.strip_prefix(['+', '-']).unwrap_or(power));
    let fits =
        digits(whole) && digits(fraction) && power.is_none_or(|power| !power.is_empty() && digits(power));
    (fits && whole.len() + fraction.len() > 0).then(|| {
        let sign = if text.starts_with('-') { "-" } else { "" };
        let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{whole}{point}{fraction}{exponent}")
    })
}
