//! The value so far, for display.

use std::fmt;

use crate::json::{MAX_DEPTH, Number, SyntaxErrorKind, Text, Value, token, vector};
use crate::repair::Thinking;

/// The part of a value that has arrived. **It is for display:** it is unchecked, unrepaired, and may yet
/// be refused, so it gives out no [`Value`] to call a tool with.
///
/// A string shows as it grows. A number, a literal or a key shows once it is whole.
#[derive(Clone, Copy, Debug)]
pub struct Partial<'a>(&'a Value);

impl<'a> Partial<'a> {
    /// The member `key`, if it has started.
    pub fn get(self, key: &str) -> Option<Self> {
        self.0.get(key).map(Self)
    }

    /// The members that have started, if this is an object.
    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.0
            .as_object()
            .into_iter()
            .flat_map(|members| members.iter().map(|(key, value)| (key, Self(value))))
    }

    /// The items that have started, if this is an array.
    pub fn items(self) -> impl ExactSizeIterator<Item = Self> + DoubleEndedIterator {
        self.0.as_array().unwrap_or_default().iter().map(Self)
    }

    /// The text so far, if this is a string.
    pub fn as_str(self) -> Option<&'a str> {
        self.0.as_str()
    }

    /// The number, if this is one.
    pub fn as_number(self) -> Option<&'a Number> {
        self.0.as_number()
    }

    /// The boolean, if this is one.
    pub fn as_bool(self) -> Option<bool> {
        self.0.as_bool()
    }

    /// A copy, as `{"partial": …}`, which no tool's schema takes for its arguments by accident.
    pub fn to_json(self) -> Value {
        crate::object! { "partial" => self.0.clone() }
    }
}

/// JSON text that ends in an ellipsis, and so does not parse.
impl fmt::Display for Partial<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}…", self.0.to_string().trim_end_matches(['}', ']']))
    }
}

/// Keeps a tree up to date with growing text. It reads each byte once, however often it is asked.
#[derive(Clone, Debug, Default)]
pub(super) struct PartialReader {
    root: Option<Value>,
    /// How many containers are open. Each is the last child of the one before.
    depth: usize,
    /// The key of the value that is about to start.
    key: Option<Text>,
    state: State,
    at: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    /// Passing prose or a fence, before the value.
    #[default]
    Before,
    Thinking {
        end: &'static str,
    },
    BetweenTokens,
    InKey,
    InString,
    InWord {
        start: usize,
    },
    /// The value is whole, or has stopped being JSON. The tree stays as it is.
    Done,
}

impl PartialReader {
    /// The value in `text`, which must extend the text of the last call.
    pub(super) fn read(&mut self, text: &[u8], depth_limit: usize) -> Option<Partial<'_>> {
        while let Some(next) = self.step(text, depth_limit.min(MAX_DEPTH)) {
            self.state = next;
        }
        self.root.as_ref().map(Partial)
    }

    /// The next state, or `None` to wait for more text.
    fn step(&mut self, text: &[u8], depth_limit: usize) -> Option<State> {
        let rest = text.get(self.at..).filter(|rest| !rest.is_empty())?;
        match self.state {
            State::Before => self.seek(rest),
            State::Thinking { end } => {
                let length = Thinking::length(rest, end);
                self.at += length.unwrap_or(rest.len().saturating_sub(end.len()));
                length.map(|_| State::Before)
            }
            State::BetweenTokens => Some(self.token(rest[0], depth_limit).unwrap_or_else(|| self.give_up())),
            State::InKey | State::InString => self.string(text),
            State::InWord { start } => {
                self.at +=
                    rest.iter().take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b)).count();
                text.get(self.at)?;
                let word = str::from_utf8(&text[start..self.at]).ok().and_then(|word| word.parse().ok());
                Some(
                    word.and_then(|word| self.add(word))
                        .map_or_else(|| self.give_up(), |()| State::BetweenTokens),
                )
            }
            State::Done => None,
        }
    }

    fn seek(&mut self, rest: &[u8]) -> Option<State> {
        let skipped = memchr::memchr3(b'{', b'[', b'<', rest).unwrap_or(rest.len());
        self.at += skipped;
        let rest = &rest[skipped..];
        match Thinking::at(rest) {
            Some(Thinking::Starts(end)) => Some(State::Thinking { end }),
            None if Thinking::may_come(rest) => None,
            None if rest[0] != b'<' => Some(State::BetweenTokens),
            _ => {
                self.at += 1;
                Some(State::Before)
            }
        }
    }

    /// Takes the first byte of a token, or gives `None` if it cannot stand here.
    fn token(&mut self, byte: u8, depth_limit: usize) -> Option<State> {
        self.at += 1;
        match byte {
            b' ' | b'\n' | b'\r' | b'\t' | b',' | b':' => {}
            b'{' | b'[' if self.depth < depth_limit => {
                self.add(if byte == b'{' {
                    crate::object! {}
                } else {
                    Value::Array(Vec::new())
                })?;
                self.depth += 1;
            }
            b'}' | b']' if self.depth == 1 => return Some(State::Done),
            b'}' | b']' => (self.depth, self.key) = (self.depth.checked_sub(1)?, None),
            b'"' if self.key.is_none() && matches!(self.open(self.depth)?, Value::Object(_)) => {
                self.key = Some(Text::default());
                return Some(State::InKey);
            }
            b'"' => return self.add("".into()).map(|()| State::InString),
            b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => return Some(State::InWord { start: self.at - 1 }),
            _ => return None,
        }
        Some(State::BetweenTokens)
    }

    /// A bracket with nothing readable after it was prose. Anything more stays on display.
    fn give_up(&mut self) -> State {
        if self.root.as_mut().and_then(last_child).is_some() {
            return State::Done;
        }
        (self.root, self.depth, self.key) = (None, 0, None);
        State::Before
    }

    fn string(&mut self, text: &[u8]) -> Option<State> {
        let mut at = self.at;
        let content = match self.state {
            State::InKey => self.key.as_mut()?,
            _ => match self.open(self.depth + 1)? {
                Value::String(content) => content,
                _ => return None,
            },
        };
        let next = loop {
            let special = vector::next_special(text, at);
            let run = text[at..special].utf8_chunks().next().map_or("", |chunk| chunk.valid());
            content.push_str(run);
            at += run.len();
            let (character, end) = match text.get(at) {
                // The rest of a character may be on its way.
                _ if at < special => break (special < text.len() || special - at > 3).then_some(State::Done),
                None => break None,
                Some(b'"') => {
                    at += 1;
                    break Some(State::BetweenTokens);
                }
                Some(b'\\') => match token::escape(text, at) {
                    Err(error) if error.kind == SyntaxErrorKind::UnexpectedEnd => break None,
                    escape => escape.unwrap_or(('\\', at + 1)),
                },
                Some(&control) => (control.into(), at + 1),
            };
            content.push(character);
            at = end;
        };
        self.at = at;
        next
    }

    /// Puts a value in the innermost open container.
    fn add(&mut self, value: Value) -> Option<()> {
        if self.root.is_none() {
            self.root = Some(value);
            return Some(());
        }
        let key = self.key.take();
        match (self.open(self.depth)?, key) {
            (Value::Array(items), _) => items.push(value),
            (Value::Object(members), Some(key)) if !members.contains_key(&key) => {
                members.push_absent(key, value)
            }
            _ => return None,
        }
        Some(())
    }

    /// The unfinished value at `depth`, where the root's is 1.
    fn open(&mut self, depth: usize) -> Option<&mut Value> {
        (1..depth).try_fold(self.root.as_mut()?, |value, _| last_child(value))
    }
}

fn last_child(value: &mut Value) -> Option<&mut Value> {
    match value {
        Value::Array(items) => items.last_mut(),
        Value::Object(members) => members.last_mut(),
        _ => None,
    }
}
