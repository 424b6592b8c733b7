//! One value in JSON, or in the dialects that models slip into.

use super::annotation::only_annotates_item;
use super::flaw::{Flaw, Kind};
use super::quoted::{Escaping, StringRepairs, closing_quote, has_stray_quote};
use crate::compiled::{Guide, PartCheck};
use crate::json::{Number, Object, Path, Segment, SyntaxErrorKind, Text, Value, token};
use crate::repair::budget::RepairBudget;
use crate::repair::skipped::SkippedParts;
use crate::repair::{Repair, RepairCode};

/// How many times over a value may be encoded as a string.
const ENCODINGS: usize = 8;

/// A value, and the repairs to its syntax.
#[derive(Clone, Debug)]
pub(in crate::repair) struct Read {
    /// An outline, if there are `skipped` parts.
    pub(in crate::repair) value: Value,
    pub(in crate::repair) repairs: Vec<Repair>,
    pub(in crate::repair) skipped: SkippedParts,
}

pub(super) struct Reader<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    pub(super) escaping: Escaping,
    pub(super) has_single_quotes: bool,
    pub(super) depth: usize,
    pub(super) path: Path,
    repairs: Vec<Repair>,
    budget: &'a mut RepairBudget,
    pub(super) guide: Option<Guide<'a>>,
    pub(super) skipped: SkippedParts,
}

/// Whether `text` starts like an object or array, perhaps inside quotes.
pub(in crate::repair) fn starts_encoded(text: &str) -> bool {
    let text = text.trim_start();
    text.strip_prefix('"').map_or(text, |inner| inner.trim_start_matches(['"', '\\'])).starts_with(['{', '['])
}

/// Reads the object or array that is all of the string `text`.
pub(in crate::repair) fn read_encoded(
    text: &str,
    depth: usize,
    budget: &mut RepairBudget,
) -> Result<Read, Flaw> {
    let mut read = read_whole(text, depth, budget)?;
    for _ in 1..ENCODINGS {
        let Value::String(inner) = &read.value else { break };
        let mut inner = read_whole(inner, depth, budget)?;
        read.repairs.append(&mut inner.repairs);
        read.value = inner.value;
    }
    match read.value {
        Value::Object(_) | Value::Array(_) => Ok(read),
        _ => Err(SyntaxErrorKind::Value.at(0).into()),
    }
}

fn read_whole(text: &str, depth: usize, budget: &mut RepairBudget) -> Result<Read, Flaw> {
    if !budget.take(text.len()) {
        return Err(Kind::NoRoom.at(0));
    }
    let (read, end) = Reader::new(text, depth, budget).read(0)?;
    match token::skip_space(text.as_bytes(), end) {
        end if end == text.len() => Ok(read),
        more => Err(SyntaxErrorKind::Trailing.at(more).into()),
    }
}

pub(super) fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '-' | '.')
}

/// The bare word that `text` starts with, which may be empty.
pub(super) fn word(text: &str) -> &str {
    &text[..text.find(|character| !is_word_character(character)).unwrap_or(text.len())]
}

/// The bare word that `text` ends with, which may be empty.
pub(super) fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word_character).len()..]
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, depth: usize, budget: &'a mut RepairBudget) -> Self {
        Self {
            text,
            at: 0,
            escaping: Escaping::default(),
            has_single_quotes: false,
            depth,
            path: Path::root(),
            repairs: Vec::new(),
            budget,
            guide: None,
            skipped: SkippedParts::default(),
        }
    }

    /// [`read`](Self::read), which skips the parts that `guide` passes. It gives `None` for a flaw, and wherever
    /// those parts may hold one.
    pub(super) fn read_outline(mut self, start: usize, guide: Guide<'a>) -> Option<(Read, usize)> {
        let check = Some(guide.root());
        (self.at, self.guide) = (start, Some(guide));
        let value = self.skip_value(check).or_else(|| self.value(check).ok())?;
        let is_in_doubt = self.escaping.has_two_readings()
            || (self.escaping.is_irregular() && self.has_skipped_an_escape());
        let read = Read { value, repairs: self.repairs, skipped: self.skipped };
        (!is_in_doubt && !self.budget.is_spent()).then_some((read, self.at))
    }

    /// Reads the value that starts at `start`, and gives its end.
    pub(super) fn read(mut self, start: usize) -> Result<(Read, usize), Flaw> {
        self.at = token::skip_space(self.text.as_bytes(), start);
        match self.value(None) {
            _ if self.budget.is_spent() => Err(Kind::NoRoom.at(self.at)),
            Ok(_) if self.escaping.has_two_readings() => Err(Kind::MixedEscapes.at(start)),
            Ok(value) => Ok((Read { value, repairs: self.repairs, skipped: self.skipped }, self.at)),
            Err(flaw) => Err(Flaw { path: self.path, ..flaw }),
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn note(&mut self, code: RepairCode, was: impl Into<Value>) {
        if self.budget.take_syntax_repair(&self.path) {
            self.repairs.push(Repair { code, path: self.path.clone(), was: was.into() });
        }
    }

    /// Records the repairs to the string from `start` to here.
    fn note_string(&mut self, repairs: StringRepairs, start: usize) {
        for code in repairs.codes() {
            self.note(code, &self.text[start..self.at]);
        }
    }

    fn fault(&self, kind: SyntaxErrorKind) -> Flaw {
        kind.or_end(self.text.as_bytes(), self.at).into()
    }

    /// Passes white space and comments, and shows the next byte.
    #[inline]
    fn peek(&mut self) -> Result<u8, Flaw> {
        loop {
            self.at = token::skip_space(self.text.as_bytes(), self.at);
            match self.text.as_bytes().get(self.at) {
                Some(b'/' | b'#') if self.comment()? => {}
                Some(b'\\') if matches!(self.text.as_bytes().get(self.at + 1), Some(b'n' | b'r' | b't')) => {
                    self.note(RepairCode::EscapedSpace, &self.rest()[..2]);
                    self.escaping.is_doubled = true;
                    self.at += 2;
                }
                Some(&byte) => return Ok(byte),
                None => return Err(Kind::CUT_OFF.at(self.at)),
            }
        }
    }

    fn comment(&mut self) -> Result<bool, Flaw> {
        let rest = self.rest();
        let length = match rest.as_bytes() {
            [b'/', b'*', ..] => rest[2..].find("*/").map(|length| length + 4),
            [b'/', b'/', ..] | [b'#', b' ', ..] => rest.find(['\n', '\r']),
            [_] => None,
            _ => return Ok(false),
        };
        let comment = &rest[..length.ok_or_else(|| Kind::CUT_OFF.at(self.text.len()))?];
        self.check_comment(comment)?;
        self.note(RepairCode::Comment, comment);
        self.at += comment.len();
        Ok(true)
    }

    /// Refuses the comment that starts here if it may be the rest of a string, or stand for content.
    fn check_comment(&self, comment: &str) -> Result<(), Flaw> {
        let before = &self.text[..self.at];
        let touches_quote = before.ends_with(|last| closing_quote(last).is_some());
        if touches_quote
            || has_stray_quote(comment, '"')
            || (self.has_single_quotes && has_stray_quote(comment, '\''))
        {
            return Err(Kind::BareQuote.at(self.at));
        }
        // A line break that is written out may end the comment, and members may follow it.
        let may_hide_members = comment.contains("\\n");
        if may_hide_members || comment.contains("...") || comment.contains('…') {
            return Err(Kind::Elision.at(self.at));
        }
        Ok(())
    }

    /// Refuses a comment between `start` and here that may stand for content of the container that `close` ends.
    ///
    /// In a list any may, as in `48 more rows`, unless it only annotates an item. In an object, one on a
    /// member's own line or before a member is about that member, and one that holds a member has
    /// switched it off.
    fn check_gap(&self, start: usize, close: u8) -> Result<(), Flaw> {
        let gap = &self.text[start..self.at];
        let is_elision = match (self.text.as_bytes()[start - 1], close) {
            (_, b'}') if self.text.as_bytes()[self.at] != close => false,
            (b'{', _) => gap.contains(['/', '#']),
            (_, b']' | b')') => gap.contains(['/', '#']) && !only_annotates_item(&self.text[..start], gap),
            _ => gap
                .split_once('\n')
                .is_some_and(|(_, later)| later.contains(['/', '#']) && !later.contains("\":")),
        };
        if is_elision { Err(Kind::Elision.at(start)) } else { Ok(()) }
    }

    /// Reads the value that starts here. With a `check`, its members and items may be skipped.
    fn value(&mut self, check: Option<PartCheck<'a>>) -> Result<Value, Flaw> {
        let start = self.at;
        match self.rest().chars().next() {
            _ if self.budget.is_spent() => Err(Kind::NoRoom.at(start)),
            Some('{' | '[' | '(') if self.path.len() >= self.depth => Err(self.fault(SyntaxErrorKind::Depth)),
            Some('{') => self.object(check).map(Value::Object),
            Some('[') => self.items(b']', check).map(Value::Array),
            Some('(') if !self.path.is_empty() => self.tuple(),
            Some('-' | '0'..='9') => self.number(),
            Some(open) if let Some(close) = closing_quote(open) => {
                let (content, repairs) = self.string(open, close)?;
                self.note_string(repairs, start);
                Ok(Value::String(content))
            }
            _ => self.literal(),
        }
    }

    fn number(&mut self) -> Result<Value, Flaw> {
        let start = self.at;
        self.at = token::number_end(self.text.as_bytes(), start).map_err(|error| match error.kind {
            SyntaxErrorKind::Number => Kind::NotANumber.at(start),
            _ => error.into(),
        })?;
        // In Python `7 // 2` is arithmetic, so that a comment of only figures has two readings.
        if let Some(comment) = self.rest().trim_start_matches(' ').strip_prefix("//") {
            let line = comment.split(['\n', '\r']).next().unwrap_or_default().trim_start();
            if line.starts_with(|first: char| first.is_ascii_digit()) && !line.contains(char::is_alphabetic) {
                return Err(Kind::NotANumber.at(start));
            }
        }
        Ok(Number::known(&self.text[start..self.at]).into())
    }

    fn literal(&mut self) -> Result<Value, Flaw> {
        let word = word(self.rest());
        let value = match word {
            "true" | "True" => Value::Bool(true),
            "false" | "False" => Value::Bool(false),
            "null" | "None" => Value::Null,
            "NaN" | "Infinity" => return Err(Kind::NotANumber.at(self.at)),
            _ if word == self.rest() && !self.path.is_empty() => {
                return Err(Kind::CUT_OFF.at(self.text.len()));
            }
            _ => return Err(self.fault(SyntaxErrorKind::Value)),
        };
        if word.starts_with(char::is_uppercase) {
            self.note(RepairCode::PythonLiteral, word);
        }
        self.at += word.len();
        Ok(value)
    }

    /// Python's tuple. Without a comma, the brackets would only group.
    fn tuple(&mut self) -> Result<Value, Flaw> {
        let start = self.at;
        let items = self.items(b')', None)?;
        if items.len() < 2 && !self.text[..self.at - 1].trim_end().ends_with(',') {
            return Err(SyntaxErrorKind::Value.at(start).into());
        }
        self.note(RepairCode::PythonLiteral, "()");
        Ok(Value::Array(items))
    }

    fn items(&mut self, close: u8, check: Option<PartCheck<'a>>) -> Result<Vec<Value>, Flaw> {
        let check = check.and_then(|check| self.guide.as_ref()?.items(check));
        let (open, mut items, mut index) = (self.at, Vec::new(), 0);
        let mut more = self.enter(close)?;
        while more {
            self.path.push(index);
            let (item, count) = match self.skip_items(check, (index == 0).then_some(open)) {
                Some(skipped) => skipped,
                None => (self.value(check)?, 1),
            };
            if count > 1 {
                // What stands before the separator is recorded at the last of the items.
                self.path.pop();
                self.path.push(index + count - 1);
            }
            self.separator(close, &item)?;
            self.path.pop();
            items.push(item);
            index += count;
            more = self.more(close)?;
        }
        Ok(items)
    }

    fn object(&mut self, check: Option<PartCheck<'a>>) -> Result<Object, Flaw> {
        let mut members = Object::new();
        let mut more = self.enter(b'}')?;
        while more {
            let start = self.at;
            self.key()?;
            let check = match (check, &self.guide, self.path.last()) {
                (Some(check), Some(guide), Some(Segment::Key(key))) => guide.member(check, key),
                _ => None,
            };
            let value = match self.skip_value(check) {
                Some(placeholder) => placeholder,
                None => self.value(check)?,
            };
            self.separator(b'}', &value)?;
            if let Some(Segment::Key(key)) = self.path.pop() {
                match members.get_mut(&key) {
                    None => members.push_absent(key, value),
                    Some(earlier) => self.repeated(key, earlier, value, start)?,
                }
            }
            more = self.more(b'}')?;
        }
        Ok(members)
    }

    /// Takes a key given again at `start`. The later value stays, so that a long one is compared only twice.
    fn repeated(&mut self, key: Text, earlier: &mut Value, value: Value, start: usize) -> Result<(), Flaw> {
        self.path.push(Segment::Key(key));
        // Outlines cannot be compared. The flaw makes the caller read the whole value.
        if !self.skipped.is_empty() || *earlier != value {
            return Err(SyntaxErrorKind::DuplicateKey.at(start).into());
        }
        self.note(RepairCode::RepeatedKey, std::mem::replace(earlier, value));
        self.path.pop();
        Ok(())
    }

    /// Reads a key onto the path, and moves to its value.
    fn key(&mut self) -> Result<(), Flaw> {
        let start = self.at;
        let quotes = self.rest().chars().next().and_then(|open| Some((open, closing_quote(open)?)));
        if let Some((open, close)) = quotes {
            let (key, repairs) = self.string(open, close)?;
            self.path.push(Segment::Key(key));
            self.note_string(repairs, start);
        } else {
            let key = word(self.rest());
            if key.is_empty() {
                return Err(self.fault(SyntaxErrorKind::Key));
            }
            self.at += key.len();
            self.path.push(key);
            self.note(RepairCode::BareKey, Text::new(key));
        }
        if self.peek()? != b':' {
            self.path.pop();
            return Err(self.fault(SyntaxErrorKind::Colon));
        }
        self.at += 1;
        self.peek().map(drop)
    }

    /// Reads an opening bracket or a comma. False if `close` follows at once; it is read too.
    fn enter(&mut self, close: u8) -> Result<bool, Flaw> {
        self.at += 1;
        let start = self.at;
        let empty = self.peek()? == close;
        self.check_gap(start, close)?;
        self.at += usize::from(empty);
        Ok(!empty)
    }

    /// Moves to the comma or `close` that must follow `value`.
    fn separator(&mut self, close: u8, value: &Value) -> Result<(), Flaw> {
        let end = self.at;
        match (self.peek()?, value) {
            (next, _) if next == b',' || next == close => self.check_gap(end, close),
            (b'}' | b']' | b'`' | b'<', _) => Err(self.fault(SyntaxErrorKind::Separator)),
            _ if self.text[end..self.at].contains('\n') => Err(self.fault(SyntaxErrorKind::Separator)),
            (next, Value::String(_)) if next != b'"' || end == self.at => Err(Kind::BareQuote.at(self.at)),
            (next, Value::Number(_)) if next != b'"' => Err(Kind::NotANumber.at(self.at)),
            _ => Err(self.fault(SyntaxErrorKind::Separator)),
        }
    }

    /// Reads the separator, and says whether another item or member follows.
    fn more(&mut self, close: u8) -> Result<bool, Flaw> {
        if self.text.as_bytes()[self.at] == close {
            self.at += 1;
            return Ok(false);
        }
        let more = self.enter(close)?;
        if !more {
            self.note(RepairCode::TrailingComma, ",");
        }
        Ok(more)
    }
}
