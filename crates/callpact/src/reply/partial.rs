//! The value so far, for display.

use std::fmt;

use super::{ChangeWatcher, Growing, Pace, PartialChange};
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
    /// What has come of a token and is not yet in the tree.
    token: String,
    state: State,
    at: usize,
    /// What a host has been told of `root`. With none, the host may hold a value that has been taken back.
    watcher: Option<ChangeWatcher>,
    /// How often the text has been taken back.
    revision: usize,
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
    InWord,
    /// The value is whole, or has stopped being JSON. The tree stays as it is.
    Done,
}

impl PartialReader {
    /// The value in `text`, which must extend the text of the last call.
    pub(super) fn read(&mut self, text: &[u8], depth_limit: usize) -> Option<Partial<'_>> {
        if self.state != State::Done {
            // The rest of a character may be on its way. Bytes that never become one hold up the display.
            let new = &text[self.at..];
            let new =
                str::from_utf8(new).unwrap_or_else(|_| new.utf8_chunks().next().map_or("", |c| c.valid()));
            let mut rest = new;
            while let Some(next) = self.step(&mut rest, depth_limit.min(MAX_DEPTH)) {
                self.state = next;
            }
            self.at += new.len() - rest.len();
        }
        self.value()
    }

    /// Forgets the text, so that the next need not extend it.
    pub(super) fn start_over(&mut self) {
        *self = Self { revision: self.revision + 1, ..Self::default() };
    }

    /// The value as it was last read.
    pub(super) fn value(&self) -> Option<Partial<'_>> {
        self.root.as_ref().map(Partial)
    }

    /// The same, for a watcher. `has_ended` says that no more text is expected.
    pub(super) fn growing(&self, has_ended: bool) -> Option<Growing<'_>> {
        Some(Growing {
            value: self.root.as_ref()?,
            open_levels: self.depth + usize::from(self.state == State::InString),
            bytes_read: self.at,
            revision: self.revision,
            has_ended: has_ended || self.state == State::Done,
        })
    }

    /// How the value as it was last read differs from what a host that copies has been told.
    pub(super) fn take_changes(&mut self, has_ended: bool) -> Vec<PartialChange> {
        let is_first = self.watcher.is_none();
        let mut watcher = self.watcher.take().unwrap_or_default();
        let changes = self.growing(has_ended).map(|root| watcher.changes(None, root, Pace::Copying));
        let mut changes = changes.unwrap_or_default();
        self.watcher = Some(watcher);
        if is_first {
            changes.insert(0, PartialChange::Restart);
        }
        changes
    }

    /// Takes something from `rest` and gives the next state, or `None` to wait for more text.
    fn step(&mut self, rest: &mut &str, depth_limit: usize) -> Option<State> {
        match self.state {
            State::Before => seek(rest),
            State::Thinking { end } => {
                let length = Thinking::length(rest, end);
                take(rest, length.unwrap_or(rest.floor_char_boundary(rest.len().saturating_sub(end.len()))));
                length.map(|_| State::Before)
            }
            State::BetweenTokens => {
                take(rest, rest.bytes().take_while(|byte| b" \n\r\t,:".contains(byte)).count());
                match rest.bytes().next()? {
                    b'-' | b'0'..=b'9' | b't' | b'f' | b'n' => Some(State::InWord),
                    mark @ (b'{' | b'[' | b'}' | b']' | b'"') => {
                        take(rest, 1);
                        Some(self.mark(mark, depth_limit).unwrap_or_else(|| self.give_up()))
                    }
                    _ => Some(self.give_up()),
                }
            }
            State::InKey => {
                let next = string(rest, &mut self.token)?;
                self.key = Some(self.token.as_str().into());
                self.token.clear();
                Some(next)
            }
            State::InString => {
                let next = string(rest, &mut self.token);
                if let Value::String(content) = open(&mut self.root, self.depth + 1)? {
                    content.push_str(&self.token);
                }
                self.token.clear();
                next
            }
            State::InWord => {
                let length =
                    rest.bytes().take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b)).count();
                self.token.push_str(take(rest, length));
                rest.bytes().next()?;
                let added = self.token.parse().ok().and_then(|word| self.add(word));
                self.token.clear();
                Some(added.map_or_else(|| self.give_up(), |()| State::BetweenTokens))
            }
            State::Done => None,
        }
    }

    /// Takes a bracket or a quote, or gives `None` if it cannot stand here.
    fn mark(&mut self, mark: u8, depth_limit: usize) -> Option<State> {
        match mark {
            b'{' | b'[' if self.depth < depth_limit => {
                self.add(if mark == b'{' {
                    crate::object! {}
                } else {
                    Value::Array(Vec::new())
                })?;
                self.depth += 1;
            }
            b'}' | b']' if self.depth == 1 => {
                self.depth = 0;
                return Some(State::Done);
            }
            b'}' | b']' => (self.depth, self.key) = (self.depth.checked_sub(1)?, None),
            b'"' if self.key.is_none() && matches!(open(&mut self.root, self.depth)?, Value::Object(_)) => {
                return Some(State::InKey);
            }
            b'"' => return self.add("".into()).map(|()| State::InString),
            _ => return None,
        }
        Some(State::BetweenTokens)
    }

    /// A bracket with nothing readable after it was prose. Anything more stays on display.
    fn give_up(&mut self) -> State {
        if self.root.as_mut().and_then(last_child).is_some() {
            return State::Done;
        }
        (self.root, self.depth, self.key, self.watcher) = (None, 0, None, None);
        State::Before
    }

    /// Puts a value in the innermost open container.
    fn add(&mut self, value: Value) -> Option<()> {
        if self.root.is_none() {
            self.root = Some(value);
            return Some(());
        }
        let key = self.key.take();
        match (open(&mut self.root, self.depth)?, key) {
            (Value::Array(items), _) => items.push(value),
            (Value::Object(members), Some(key)) if !members.contains_key(&key) => {
                members.push_absent(key, value)
            }
            _ => return None,
        }
        Some(())
    }
}

/// The unfinished value at `depth`, where the root's is 1.
fn open(root: &mut Option<Value>, depth: usize) -> Option<&mut Value> {
    (1..depth).try_fold(root.as_mut()?, |value, _| last_child(value))
}

fn last_child(value: &mut Value) -> Option<&mut Value> {
    match value {
        Value::Array(items) => items.last_mut(),
        Value::Object(members) => members.last_mut(),
        _ => None,
    }
}

fn take<'t>(rest: &mut &'t str, length: usize) -> &'t str {
    let taken;
    (taken, *rest) = rest.split_at(length);
    taken
}

/// Passes text up to a bracket or a think-block.
fn seek(rest: &mut &str) -> Option<State> {
    take(rest, memchr::memchr3(b'{', b'[', b'<', rest.as_bytes()).unwrap_or(rest.len()));
    match Thinking::at(rest) {
        Some(Thinking::Starts(end)) => Some(State::Thinking { end }),
        None if Thinking::may_come(rest.as_bytes()) => None,
        None if !rest.starts_with('<') => Some(State::BetweenTokens),
        _ => {
            take(rest, 1);
            Some(State::Before)
        }
    }
}

/// Adds to a string's `content`, and stops before an escape that is not yet whole.
fn string(rest: &mut &str, content: &mut String) -> Option<State> {
    loop {
        content.push_str(take(rest, vector::next_special(rest.as_bytes(), 0)));
        let (character, length) = match rest.bytes().next()? {
            b'"' => {
                take(rest, 1);
                return Some(State::BetweenTokens);
            }
            b'\\' => match token::escape(rest.as_bytes(), 0) {
                Err(error) if error.kind == SyntaxErrorKind::UnexpectedEnd => return None,
                escape => escape.unwrap_or(('\\', 1)),
            },
            control => (control.into(), 1),
        };
        content.push(character);
        take(rest, length);
    }
}
