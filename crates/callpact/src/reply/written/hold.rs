//! How much of a text that is still arriving can be shown.

use super::cursor::Cursor;
use super::formats::{self, Found, Look, WrapperKind};
use super::scan::{starts_word, work_limit};
use super::standing::CALL_LANGUAGES;
use crate::repair::Thinking;
use crate::reply::Toolset;

/// An undecided stretch up to this long is read again whenever it grows.
const SHORT: usize = 64;
/// So many wrappers in a row are taken for the start of a call, whatever follows.
const MOST_WRAPPERS: usize = 4;

/// Says how much of a growing text is safe to show, because no call that could be run starts in it.
///
/// Text is held back from where a call, its wrapper or its code fence may be starting, until the next bytes
/// show that it is not. Once a call has started, all the rest is held back. What has been called safe is
/// always the start of [`Reply::text_without_calls`](crate::reply::Reply::text_without_calls), so the
/// remainder of that can be shown when the reply is whole.
///
/// ```
/// use callpact::reply::{TextHold, Toolset};
///
/// let tools = Toolset::from_json(&r#"[{"name": "forecast", "inputSchema": {}}]"#.parse()?)?;
/// let mut hold = TextHold::new(&tools);
/// assert_eq!(hold.safe_len("Is 1 <"), 5);
/// assert_eq!(hold.safe_len("Is 1 < 2? Yes. <tool_"), 15);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct TextHold {
    tools: Toolset,
    /// The place that is to be decided next. No call starts before it.
    at: usize,
    state: State,
    /// Whether there is more than white space before `at`.
    has_content: bool,
    /// How long the text must be before `at` is tried again. Waiting for a long undecided stretch to grow by a
    /// quarter keeps the total work linear.
    retry_length: usize,
    /// How many bytes were looked at for the places that are decided.
    work: usize,
}

#[derive(Clone, Copy, Debug)]
enum State {
    Prose,
    /// In the think-block that the text starts with, which this mark ends.
    Reasoning(&'static str),
    Call,
}

/// What is known about one place.
enum Verdict {
    /// No call starts here, nor before this later place.
    SafeUntil(usize),
    Undecided,
    Enters(State),
}

impl TextHold {
    /// The hold for one reply's text.
    pub fn new(tools: &Toolset) -> Self {
        Self {
            tools: tools.clone(),
            at: 0,
            state: State::Prose,
            has_content: false,
            retry_length: 0,
            work: 0,
        }
    }

    /// How many bytes of `text` can be shown. Give it all the text so far, each time that has grown.
    ///
    /// The answer never shrinks and never splits a character. All calls together take linear time.
    pub fn safe_len(&mut self, text: &str) -> usize {
        while self.at < text.len() && self.retry_length <= text.len() && text.is_char_boundary(self.at) {
            let verdict = match self.state {
                State::Prose if self.work > work_limit(text.len()) => Verdict::Enters(State::Call),
                State::Prose => self.decide(text),
                State::Reasoning(end_mark) => {
                    // The mark may have started in the part that was searched before.
                    let from = self.at.saturating_sub(end_mark.len());
                    let end = Thinking::length(&text.as_bytes()[from..], end_mark);
                    self.state = if end.is_some() { State::Prose } else { self.state };
                    Verdict::SafeUntil(end.map_or(text.len(), |length| from + length))
                }
                State::Call => break,
            };
            match verdict {
                Verdict::SafeUntil(end) => {
                    self.has_content |= !text.as_bytes()[self.at].is_ascii_whitespace();
                    self.at = end;
                }
                Verdict::Undecided => {
                    let held = text.len() - self.at;
                    self.retry_length = text.len() + if held > SHORT { held / 4 } else { 1 };
                }
                Verdict::Enters(state) => self.state = state,
            }
        }
        // White space that only leads up to a call is taken out with it.
        if self.has_content { self.at.min(text.len()) } else { 0 }
    }

    fn decide(&mut self, text: &str) -> Verdict {
        let bytes = text.as_bytes();
        let next = Verdict::SafeUntil(text.ceil_char_boundary(self.at + 1));
        let may_start =
            b"<[]{`".contains(&bytes[self.at]) || starts_word(bytes, self.at) || !self.has_content;
        if !may_start || bytes[self.at].is_ascii_whitespace() {
            return next;
        }
        let mut cursor = Cursor::new(text, self.at, &self.tools);
        cursor.is_growing = true;
        let is_fenced = cursor.fence();
        let is_call_fence =
            CALL_LANGUAGES.contains(&text[self.at..cursor.at].trim_start_matches('`').trim_end());
        let mut wrappers = 0;
        let found = loop {
            match formats::read(&mut cursor) {
                Some(Found::Opens(_)) if wrappers == MOST_WRAPPERS => return Verdict::Enters(State::Call),
                Some(Found::Opens(wrapper)) => {
                    wrappers += 1;
                    cursor.wrapper =
                        Some(wrapper).filter(|it| it.kind != WrapperKind::Ordinary).or(cursor.wrapper);
                    cursor.space();
                    cursor.fence();
                }
                found => break found,
            }
        };
        let is_inline_code = !is_fenced && text[..self.at].ends_with('`') && !text[..self.at].ends_with("``");
        let verdict = match found {
            // What looks like code is run only where it is all the text, or has a fence of its own.
            Some(Found::Calls(_, Look::Code)) if (self.has_content || is_fenced) && !is_call_fence => next,
            _ if cursor.hit_end => return Verdict::Undecided,
            Some(Found::Calls(..)) if is_inline_code => Verdict::SafeUntil(cursor.at.max(self.at + 1)),
            Some(Found::Calls(..)) => Verdict::Enters(State::Call),
            Some(Found::ReasoningStarts(end)) if !self.has_content => Verdict::Enters(State::Reasoning(end)),
            _ => next,
        };
        self.work += cursor.reach() - self.at;
        verdict
    }
}
