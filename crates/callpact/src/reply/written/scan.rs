//! Finding the places in a model's text that may hold a call.
//!
//! The text is scanned once, from the outside in. A think-block, a JSON object and a call in another
//! format are each passed over as a whole, so that a call inside one of their values is never found on its
//! own. An object that stands where it could be part of something else is kept, with the doubt about it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::json::loose_end;
use crate::repair::Thinking;
use crate::reply::Toolset;

const OPEN: &str = "<tool_call>";
pub(super) const CLOSE: &str = "</tool_call>";
/// The tags and tokens that are known to stand around calls, and to hold nothing else.
const CALL_WRAPPERS: [&str; 8] = [
    "|python_tag|",
    "tool_call",
    "tool_calls",
    "function_calls",
    "function_call",
    "tool_use",
    "tools",
    "json",
];

/// A stretch of the text that may be a call.
pub(super) struct Piece {
    pub(super) range: Range<usize>,
    pub(super) kind: PieceKind,
    pub(super) doubt: Option<Doubt>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum PieceKind {
    /// An object on its own.
    Bare,
    /// An object in `<tool_call>` tags, or the content of such tags that hold none.
    Tagged,
    /// A call of the tool with this name, in a format other than a JSON object.
    OtherFormat(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Doubt {
    /// It is in a think-block that lacks its start or its end, whose other mark may be only a mention.
    Reasoning,
    /// It is inside other markup, or is written as the value of something.
    Enclosed,
    /// It is in a list that is never closed, so that further calls may have been lost.
    OpenList,
}

/// The pieces of `text` in order, and whether there is prose beside them.
pub(super) fn pieces(text: &str, tools: &Toolset) -> (Vec<Piece>, bool) {
    let mut scan = TextScan { text, ..TextScan::default() };
    let mut other_call = next_other_call(text, 0, tools);
    let mut at = 0;
    while at < text.len() {
        if other_call.as_ref().is_some_and(|(start, _)| *start < at) {
            other_call = next_other_call(text, at, tools);
        }
        let bracket =
            memchr::memchr3(b'<', b'[', b'{', &text.as_bytes()[at..]).map_or(text.len(), |it| at + it);
        let other = other_call.take_if(|(start, _)| *start <= bracket);
        scan.pass_gap(at..other.as_ref().map_or(bracket, |(start, _)| *start));
        at = match other {
            Some((start, name)) => {
                let end = scan.other_format(start, name);
                other_call = next_other_call(text, end, tools);
                end
            }
            None if bracket == text.len() => bracket,
            None => scan.step(bracket),
        };
    }
    scan.finish()
}

#[derive(Default)]
struct TextScan<'t> {
    text: &'t str,
    pieces: Vec<Piece>,
    prose: bool,
    /// Where the content of the open `<tool_call>` starts, and how many pieces came before it.
    tag: Option<(usize, usize)>,
    /// How many pieces came before the open list.
    list: Option<usize>,
    /// How many pieces came before a think-block that never ends.
    endless: Option<usize>,
    /// How many pieces are known to be in doubt as reasoning.
    reasoned: usize,
    /// Where the latest element of unknown meaning ends.
    enclosed_until: usize,
    /// How far the text has been searched for the end of an element.
    searched_until: usize,
    /// Whether an argument's closing tag stands outside any call, which shows that a call was ended early.
    has_stray_end: bool,
    /// After one search for a closing bracket has failed, later ones stop at this tag, to stay linear.
    fence: Option<usize>,
}

impl TextScan<'_> {
    fn find(&self, needle: &str, from: usize) -> usize {
        self.text[from..].find(needle).map_or(self.text.len(), |found| from + found)
    }

    fn pass_gap(&mut self, gap: Range<usize>) {
        let gap = &self.text[gap];
        self.prose |= has_words(gap);
        if gap.trim_start_matches([' ', '\t', '\r', '\n', ',']).starts_with(']') {
            self.list = None;
        }
    }

    /// Reads what starts with the bracket at `start`, and gives where the scan goes on.
    fn step(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        if rest.starts_with('{') {
            return self.object(start);
        }
        if rest.starts_with(OPEN) {
            self.close_tag(start);
            self.tag = Some((start + OPEN.len(), self.pieces.len()));
            return start + OPEN.len();
        }
        if rest.starts_with(CLOSE) {
            self.close_tag(start);
            return start + CLOSE.len();
        }
        match Thinking::at(rest).filter(|_| self.endless.is_none()) {
            Some(Thinking::Starts(end)) => {
                let length = Thinking::length(rest, end);
                self.endless = length.is_none().then_some(self.pieces.len());
                start + length.unwrap_or(1)
            }
            // Some chat templates open the think-block themselves.
            Some(Thinking::Ends(mark)) => {
                self.cast_doubt(self.reasoned, Doubt::Reasoning);
                self.reasoned = self.pieces.len();
                (self.prose, self.tag, self.list, self.enclosed_until) = (false, None, None, 0);
                start + mark.len()
            }
            None if rest.starts_with('<') => self.element(start),
            None => {
                if rest[1..].trim_start().starts_with('{') {
                    self.list.get_or_insert(self.pieces.len());
                }
                start + 1
            }
        }
    }

    fn object(&mut self, start: usize) -> usize {
        static MORE_MEMBERS: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"^[\s,}]*["'][^"'\n]+["']\s*:"#).expect("a valid pattern"));
        if self.fence.is_some_and(|fence| fence < start) {
            self.fence = Some(self.find(CLOSE, start));
        }
        let end = loose_end(&self.text.as_bytes()[..self.fence.unwrap_or(self.text.len())], start);
        let end = end.unwrap_or_else(|| *self.fence.insert(self.find(CLOSE, start)));
        // An object that was closed early takes the next key along, and is refused for it.
        let end = end + MORE_MEMBERS.find(&self.text[end..]).map_or(0, |more| more.len());
        let kind = if self.tag.is_some() { PieceKind::Tagged } else { PieceKind::Bare };
        let doubt = self.enclosure(start);
        self.pieces.push(Piece { range: start..end, kind, doubt });
        end
    }

    /// The doubt about what starts at `start`, if it is inside an element or is written as a value.
    fn enclosure(&self, start: usize) -> Option<Doubt> {
        let before = &self.text[..start];
        let is_value = before.ends_with(['"', '\'']) || before.trim_end_matches(' ').ends_with(['=', '(']);
        (is_value || start < self.enclosed_until).then_some(Doubt::Enclosed)
    }

    /// Notes how far the element that may open at `start` reaches, unless it is known to wrap calls.
    fn element(&mut self, start: usize) -> usize {
        let rest = &self.text[start + 1..];
        let name =
            &rest[..rest.find(|c: char| c.is_whitespace() || "<>=/".contains(c)).unwrap_or(rest.len())];
        let is_tag = name.starts_with(|c: char| c.is_alphabetic() || "|｜".contains(c))
            // This is a type's parameter, as in `Vec<String>`.
            && !self.text[..start].ends_with(char::is_alphanumeric);
        let closed = rest.strip_prefix('/').and_then(|it| it.split(['<', '>']).next()).unwrap_or_default();
        self.has_stray_end |= closed.ends_with("parameter") || closed == "arg_value";
        let is_wrapper = CALL_WRAPPERS.contains(&name.rsplit(':').next().unwrap_or(name));
        if is_tag && start >= self.enclosed_until && !is_wrapper {
            // Searching the same text again, after a think-block has ended, would not be linear.
            let from = if start < self.searched_until { self.text.len() } else { start };
            self.enclosed_until = self.find(&format!("</{name}>"), from);
            self.searched_until = self.enclosed_until;
        }
        start + 1
    }

    /// Passes over a call in another format. Its end is known only where its values are elements.
    fn other_format(&mut self, start: usize, name: String) -> usize {
        static END: LazyLock<Regex> = LazyLock::new(|| {
            let closed = r"</[^<>]*(?:function|invoke|tool_call)>";
            Regex::new(&format!(r"^<[^<>]*>[^<>]*{closed}|</[^<>]*(?:parameter|arg_value)>\s*{closed}"))
                .expect("a valid pattern")
        });
        let end = END.find(&self.text[start..]).map_or(self.text.len(), |found| start + found.end());
        let doubt = self.enclosure(start);
        self.pieces.push(Piece { range: start..end, kind: PieceKind::OtherFormat(name), doubt });
        end
    }

    /// Tags that hold no piece are one themselves, so that their call is refused and not lost.
    fn close_tag(&mut self, end: usize) {
        if let Some((content, _)) = self.tag.take().filter(|(_, before)| *before == self.pieces.len()) {
            self.pieces.push(Piece { range: content..end, kind: PieceKind::Tagged, doubt: None });
        }
    }

    fn cast_doubt(&mut self, from: usize, doubt: Doubt) {
        for piece in &mut self.pieces[from..] {
            piece.doubt = Some(doubt);
        }
    }

    fn finish(mut self) -> (Vec<Piece>, bool) {
        self.close_tag(self.text.len());
        let all = self.has_stray_end.then_some(self.reasoned);
        for (from, doubt) in
            [(all, Doubt::Enclosed), (self.list, Doubt::OpenList), (self.endless, Doubt::Reasoning)]
        {
            self.cast_doubt(from.unwrap_or(self.pieces.len()), doubt);
        }
        (self.pieces, self.prose)
    }
}

/// Where the next call in another format starts, and the name that it gives.
///
/// Some formats look like ordinary code or XML, and count only if they name one of the tools.
fn next_other_call(text: &str, mut from: usize, tools: &Toolset) -> Option<(usize, String)> {
    const UNMISTAKABLE: [&str; 6] = [
        r"<function=NAME",
        r"<tool_call>\s*NAME\s*<(?:arg_key|/tool_call)>",
        r"\[TOOL_CALLS\]\s*NAME",
        r"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?NAME",
        r"<\|tool_call_begin\|>\s*(?:functions\.)?NAME",
        r"to=functions\.NAME",
    ];
    const LOOKS_ORDINARY: [&str; 3] =
        [r#"<[^<> ]* ?invoke name="NAME"#, r"call:NAME\{", r#"NAME\((?:\s*[A-Za-z0-9_]+\s*=|["'{])"#];
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let formats = [&UNMISTAKABLE[..], &LOOKS_ORDINARY].concat().join("|");
        Regex::new(&formats.replace("NAME", "([A-Za-z0-9_.-]+)").replace(r"\s", r"[ \t\r\n]"))
            .expect("a valid pattern")
    });
    // Most replies have no text, and need not pay for compiling the pattern.
    while text[from..].contains(['<', '[', '{', '(']) {
        let found = START.captures_at(text, from)?;
        let (format, name) =
            found.iter().skip(1).enumerate().find_map(|(format, name)| Some((format, name?)))?;
        let (name, whole) = (name.as_str(), found.get(0)?);
        // A tool may be called as a method, as in `default_api.forecast(…)`.
        let tool =
            [name, name.rsplit('.').next().unwrap_or(name)].into_iter().find(|it| tools.find(it).is_some());
        if tool.is_some() || format < UNMISTAKABLE.len() {
            return Some((whole.start(), tool.unwrap_or(name).into()));
        }
        from = whole.end();
    }
    None
}

/// Whether there is more than punctuation and code fences.
fn has_words(text: &str) -> bool {
    let is_label = |c: char| c.is_ascii_alphanumeric() || c == '_';
    text.split("```").enumerate().any(|(position, part)| {
        let part = if position == 0 { part } else { part.trim_start_matches(is_label) };
        part.chars().any(char::is_alphanumeric)
    })
}
