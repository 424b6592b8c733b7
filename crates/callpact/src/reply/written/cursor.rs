//! A place in a model's text, and the small steps that every format is read with.

use std::sync::LazyLock;

use regex::Regex;

use super::flaw::Flaw;
use super::formats::Wrapper;
use crate::json::{MAX_DEPTH, Scanner, SyntaxErrorKind, loose_end, token};
use crate::reply::Toolset;

/// No name of a tool or a key is longer.
const LONGEST_NAME: usize = 256;

/// A place in the text.
///
/// Each step notes whether it ran into the end of the text. That one fact tells a cut-off call from a
/// malformed one, and tells a stream that more text may yet make a call of what it has.
#[derive(Clone)]
pub(super) struct Cursor<'t> {
    pub(super) text: &'t str,
    pub(super) at: usize,
    pub(super) tools: &'t Toolset,
    /// The wrapper that has announced a call here. Without one, a format that looks like ordinary text
    /// counts only if it names a tool.
    pub(super) wrapper: Option<&'static Wrapper>,
    /// Whether more text may follow, so that only calls which could be run are of interest.
    pub(super) is_growing: bool,
    /// Whether some step could have gone otherwise with more text.
    pub(super) hit_end: bool,
    /// How far steps that were taken back have looked.
    reach: usize,
}

/// An object or array that is closed.
pub(super) struct Container<'t> {
    pub(super) text: &'t str,
    pub(super) is_json: bool,
}

/// Whether the byte can be part of a name that stands in ordinary text.
pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'/')
}

impl<'t> Cursor<'t> {
    pub(super) fn new(text: &'t str, at: usize, tools: &'t Toolset) -> Self {
        Self { text, at, tools, wrapper: None, is_growing: false, hit_end: false, reach: at }
    }

    pub(super) fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    /// The furthest place that any step has looked at.
    pub(super) fn reach(&self) -> usize {
        self.reach.max(self.at)
    }

    pub(super) fn go_back(&mut self, to: usize) {
        (self.reach, self.at) = (self.reach(), to);
    }

    /// Whether only spaces stand between the start of the line and here.
    pub(super) fn starts_line(&self) -> bool {
        self.text.as_bytes()[..self.at].iter().rfind(|&&byte| byte != b' ').is_none_or(|&byte| byte == b'\n')
    }

    pub(super) fn peek(&mut self) -> Option<u8> {
        let next = self.text.as_bytes().get(self.at).copied();
        self.hit_end |= next.is_none();
        next
    }

    /// Whether `mark` comes next.
    #[inline]
    pub(super) fn sees(&mut self, mark: &str) -> bool {
        let rest = &self.text.as_bytes()[self.at..];
        let shared = rest.iter().zip(mark.as_bytes()).take_while(|(one, other)| one == other).count();
        self.hit_end |= shared == rest.len() && shared < mark.len();
        shared == mark.len()
    }

    /// Passes `mark` if it comes next.
    #[inline]
    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let is_next = self.sees(mark);
        self.at += if is_next { mark.len() } else { 0 };
        is_next
    }

    /// Passes the first of `marks` that comes next.
    pub(super) fn eat_any(&mut self, marks: &[&'static str]) -> Option<&'static str> {
        marks.iter().copied().find(|mark| self.eat(mark))
    }

    /// Passes white space and then `mark`, which must come.
    pub(super) fn expect(&mut self, mark: &str) -> Result<(), Flaw> {
        self.space();
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// The flaw of a call that does not go on here as it must.
    pub(super) fn unexpected(&self) -> Flaw {
        if self.hit_end { Flaw::CutOff } else { Flaw::Malformed }
    }

    pub(super) fn space(&mut self) {
        self.at = token::skip_space(self.text.as_bytes(), self.at);
    }

    /// Passes the opening of a code fence, and the white space after it, if one comes next.
    pub(super) fn fence(&mut self) -> bool {
        if !self.eat("```") {
            return false;
        }
        self.run(|byte| byte == b'`');
        self.word();
        self.space();
        true
    }

    /// Passes the bytes that `fits` takes. It must take either all that are not ASCII, or none.
    pub(super) fn run(&mut self, fits: impl Fn(u8) -> bool) -> &'t str {
        let rest = self.rest();
        let length = rest.bytes().take(LONGEST_NAME).take_while(|&byte| fits(byte)).count();
        let run = &rest[..rest.floor_char_boundary(length)];
        self.at += run.len();
        self.hit_end |= run.len() == rest.len();
        run
    }

    /// Passes an identifier, which may be empty.
    pub(super) fn word(&mut self) -> &'t str {
        self.run(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    /// Passes a name that marks announce, and which may therefore hold nearly anything.
    pub(super) fn name(&mut self) -> &'t str {
        self.run(|byte| !byte.is_ascii_whitespace() && !b"<>[]{}()\"'`,;=".contains(&byte))
    }

    pub(super) fn is_offered(&self, name: &str) -> bool {
        self.tools.tool(name).is_some()
    }

    /// Passes the name of the tool that is called here: any name in a wrapper, and else an offered one.
    pub(super) fn tool_name(&mut self) -> Option<&'t str> {
        if self.wrapper.is_some() {
            return Some(self.name()).filter(|it| it.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
        }
        let hit_end = self.hit_end;
        let name = self.run(is_in_name);
        if self.hit_end && !hit_end {
            // Every streamed word ends the text for a moment, and few can grow into a tool's name.
            let may_become = |known: &str| known.starts_with(name);
            self.hit_end = self.tools.tools().any(|it| it.names().any(may_become));
        }
        (!name.is_empty() && self.is_offered(name)).then_some(name)
    }

    /// Passes `key="value"` if it comes next, after white space.
    pub(super) fn attribute(&mut self, key: &str) -> Option<&'t str> {
        self.space();
        if !(self.eat(key) && self.eat("=")) {
            return None;
        }
        let Some(quote) = self.eat_any(&["\"", "'"]) else { return Some(self.name()) };
        let value = self.run(|byte| byte != quote.as_bytes()[0] && !b"<>\n".contains(&byte));
        self.eat(quote).then_some(value)
    }

    /// Passes the text up to the next `mark`, and the mark.
    pub(super) fn until(&mut self, mark: &str) -> Result<&'t str, Flaw> {
        let rest = self.rest();
        let length = rest.find(mark).ok_or_else(|| self.open_value())?;
        self.at += length + mark.len();
        Ok(&rest[..length])
    }

    /// The flaw of a value that starts here, and whose end was sought up to the end of the text.
    pub(super) fn open_value(&mut self) -> Flaw {
        (self.hit_end, self.reach) = (true, self.text.len());
        Flaw::OpenValue
    }

    /// Passes the object or array that starts here. Where it is not JSON, only quotes and brackets count.
    pub(super) fn container(&mut self) -> Result<Container<'t>, Flaw> {
        let (start, mut scanner) = (self.at, Scanner::starting_at(self.text, self.at));
        let Err(error) = scanner.skip(MAX_DEPTH) else {
            self.at = scanner.offset();
            return Ok(Container { text: &self.text[start..self.at], is_json: true });
        };
        if let Some(end) = loose_end(self.text.as_bytes(), start) {
            self.at = end;
            return Ok(Container { text: &self.text[start..end], is_json: false });
        }
        let open = self.open_value();
        if matches!(error.kind, SyntaxErrorKind::UnexpectedEnd | SyntaxErrorKind::Control) {
            return Err(open);
        }
        self.at = self.text.floor_char_boundary(error.offset);
        Err(Flaw::CutOff)
    }

    /// Passes the next key of an object that was closed too early, if one comes next.
    pub(super) fn further_member(&mut self) -> bool {
        static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"^[ \t\r\n,}]{0,64}["'][^"'\n]+["'][ \t]*:"#).expect("a valid pattern")
        });
        let next = self.rest().bytes().find(|byte| !b" \t\r\n,}".contains(byte));
        let length = matches!(next, Some(b'"' | b'\'')).then(|| MEMBER.find(self.rest())).flatten();
        self.at += length.map_or(0, |found| found.len());
        length.is_some()
    }

    /// Passes white space and then a call's arguments, which must be one object.
    pub(super) fn json_arguments(&mut self) -> Result<&'t str, Flaw> {
        self.space();
        if !self.sees("{") {
            return Err(self.unexpected());
        }
        let object = self.container()?;
        if self.further_member() { Err(Flaw::Malformed) } else { Ok(object.text) }
    }

    /// The same for arguments that may stand in a code fence.
    pub(super) fn fenced_json_arguments(&mut self) -> Result<&'t str, Flaw> {
        self.space();
        let is_fenced = self.fence();
        let object = self.json_arguments()?;
        if is_fenced {
            self.expect("```")?;
        }
        Ok(object)
    }
}
