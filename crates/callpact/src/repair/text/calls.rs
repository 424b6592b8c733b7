//! Call markup around the value: it must describe one call, of this tool, with the value as all its arguments.

use super::layout::PieceKind;
use super::markup::{Markup, Tag, TagMeaning, is_known_language, is_listed};
use super::read::{is_word_character, last_word, word};
use super::surroundings::{Surroundings, cut_off, doubt, doubt_about, key_outside};
use crate::check::Error;
use crate::json::Path;

/// The attributes with which a tag names a tool, as in `<function=search>`.
const NAMING_ATTRIBUTES: &str = "name function tool";
const HARMLESS_ATTRIBUTES: &str = "id call_id index";
/// The attributes that are harmless only with one of [`HEADER_WORDS`]: `type="example"` is not.
const FORMAT_ATTRIBUTES: &str = "type format lang language";
/// The words that stand beside a tool's name in the header of a call.
const HEADER_WORDS: &str = "to call function tool json code arguments";
/// The labels after which a line names a tool, as in `Action: search`.
const NAMING_LABELS: &str = "action tool tool_name tool_call function function_name function_call recipient";
/// The same in Chinese. An ordinary word may follow these too, so only an ASCII one is a tool's name.
const CHINESE_NAMING_LABELS: &str = "工具 工具名 工具名称 调用工具 函数 函数名 函数名称 调用函数 动作 行动";

/// What the markup says about the call.
#[derive(Default)]
pub(super) struct CallMarkup<'t> {
    /// Every name that stands where a tool's would.
    pub(super) names: Vec<&'t str>,
    /// For each piece, whether it is prose that only heads the call, as in `[TOOL_CALLS]search`.
    pub(super) is_header: Vec<bool>,
    /// Whether a tag, or a line such as `Action: search`, says that the value is a call.
    pub(super) is_tagged: bool,
}

/// The tags that have been opened since the last value.
#[derive(Default)]
struct OpenTags {
    /// The names of the call tags. No name comes twice, so there are few.
    calls: Vec<String>,
    /// Whether an answer or a message has been opened.
    other: bool,
    /// How many formatting tags are open. They are harmless in prose, but may not hold the value.
    formats: usize,
    /// Whether the next word is the id of a call.
    expects_id: bool,
}

impl OpenTags {
    fn is_empty(&self) -> bool {
        self.calls.is_empty() && !self.other
    }
}

impl<'t> Surroundings<'t> {
    /// Goes through the pieces once. A tag that opens a call or an answer must be followed by the
    /// value: if it is closed or opened again first, or the text ends, another call would be lost.
    pub(super) fn call_markup(&self) -> Result<CallMarkup<'t>, Error> {
        let mut markup = CallMarkup::default();
        let mut open = OpenTags::default();
        let mut fence: Option<&str> = None;
        // A tool that the prose has named since the last value.
        let mut named_last = None;
        for piece in &self.layout.pieces {
            let mut is_header = false;
            match piece.kind {
                _ if piece.is_value() => {
                    if let Some(language) = fence.filter(|it| !is_known_language(it)) {
                        let expected = "one JSON value, in no fence or in one marked json";
                        return Err(doubt_about(expected, "in a fence marked", language));
                    }
                    if open.formats > 0 {
                        return Err(doubt("one JSON value, without tags of your own", "inside HTML"));
                    }
                    markup.is_tagged |= !open.calls.is_empty() || named_last.is_some();
                    (open, named_last) = (OpenTags::default(), None);
                }
                PieceKind::Markup(Markup::Fence(language)) => fence = fence.xor(Some(language)),
                PieceKind::Markup(Markup::Tag(tag)) => {
                    self.tag(tag, piece.text, &mut open, &mut markup.names)?;
                }
                PieceKind::Prose => {
                    is_header = !open.calls.is_empty() || piece.text.trim_start().starts_with("to=");
                    if is_header {
                        let id = usize::from(std::mem::take(&mut open.expects_id));
                        markup.names.extend(header_names(piece.text).skip(id));
                        let is_argument =
                            |name: &&str| self.declares(name) && !self.options.is_own_name(name);
                        if let Some(key) = header_names(piece.text).find(is_argument) {
                            return Err(key_outside(key));
                        }
                    } else {
                        let known = markup.names.len();
                        self.calls_in_prose(piece.text, &mut markup.names)?;
                        named_last = markup.names.get(known).copied().or(named_last);
                    }
                }
                _ => {}
            }
            markup.is_header.push(is_header);
        }
        let ends_in_new_fence = fence.is_some_and(|language| !language.is_empty())
            && self
                .layout
                .pieces
                .last()
                .is_some_and(|last| matches!(last.kind, PieceKind::Markup(Markup::Fence(_))));
        if !open.is_empty() || ends_in_new_fence {
            return Err(cut_off());
        }
        match named_last {
            Some(name) => Err(doubt_about("one call, written as JSON", "followed by a call of", name)),
            None => Ok(markup),
        }
    }

    fn tag(
        &self,
        tag: Tag<'t>,
        text: &str,
        open: &mut OpenTags,
        names: &mut Vec<&'t str>,
    ) -> Result<(), Error> {
        let name = tag.written_name();
        let own = if tag.is_closing() { TagMeaning::Closes } else { TagMeaning::OpensCall };
        let Some(meaning) = tag.meaning().or(self.options.is_own_name(name).then_some(own)) else {
            return Err(doubt_about("one JSON value, without tags of your own", "with the tag", text));
        };
        for (key, value) in tag.attributes() {
            if is_listed(NAMING_ATTRIBUTES, key) {
                names.push(value);
            } else if self.declares(key) {
                return Err(key_outside(key));
            } else if is_listed(HARMLESS_ATTRIBUTES, key) && value.starts_with("functions.") {
                // Some models put the tool's name in the call's id, as in `functions.search:0`.
                names.push(word(value));
            } else if !(is_listed(HARMLESS_ATTRIBUTES, key)
                || is_listed(FORMAT_ATTRIBUTES, key) && is_listed(HEADER_WORDS, value))
            {
                return Err(doubt_about("one JSON value that holds all that you mean", "in the tag", text));
            }
        }
        let another_call = || doubt("one call or answer, written as JSON", "beside another");
        match meaning {
            // In `<args>{…}</args>`, the value may be only the argument `args`.
            TagMeaning::OpensCall | TagMeaning::OpensAnswer
                if self.declares(name) && (self.value)().get(name).is_none() && !text.contains('=') =>
            {
                return Err(key_outside(name));
            }
            TagMeaning::OpensCall if open.calls.contains(&tag.name()) => return Err(another_call()),
            TagMeaning::OpensCall => open.calls.push(tag.name()),
            TagMeaning::OpensCallId => open.expects_id = true,
            TagMeaning::OpensAnswer | TagMeaning::OpensMessage => open.other = true,
            TagMeaning::Closes if !open.is_empty() => return Err(another_call()),
            TagMeaning::EndsTurn if !open.calls.is_empty() => return Err(another_call()),
            TagMeaning::EndsTurn => open.other = false,
            TagMeaning::Formats if tag.is_closing() => open.formats = open.formats.saturating_sub(1),
            TagMeaning::Formats => open.formats += 1,
            TagMeaning::Closes | TagMeaning::Nothing => {}
        }
        Ok(())
    }

    /// Gathers the tools that `prose` names in a call's position, and refuses a call that is written in it.
    fn calls_in_prose(&self, prose: &'t str, names: &mut Vec<&'t str>) -> Result<(), Error> {
        let is_decoration = |it: char| it.is_whitespace() || "*`\"'#->[]✿".contains(it);
        let lines = prose.lines().map(|line| line.trim_matches(is_decoration));
        let mut lines = lines.filter(|line| !line.is_empty()).peekable();
        while let Some(line) = lines.next() {
            let (label, name) = line.split_once([':', '：']).unwrap_or((line, ""));
            let (label, mut name) = (label.trim_matches(is_decoration), name.trim_matches(is_decoration));
            let is_naming = label == "name" && !name.is_empty();
            // Under a heading such as `### Action`, the name has the next line.
            if name.is_empty() {
                let is_name = |next: &&str| next.is_ascii() && !is_listed(HEADER_WORDS, next);
                name = lines.peek().copied().filter(is_name).unwrap_or_default();
            }
            let is_naming = is_naming
                || is_listed(NAMING_LABELS, &label.replace(' ', "_"))
                || (is_listed(CHINESE_NAMING_LABELS, label) && name.is_ascii());
            if is_naming && !self.declares(label) && !name.is_empty() && word(name) == name {
                names.push(name.trim_end_matches('.'));
            }
            if self.options.tool.is_some() && is_request_line(line) {
                return Err(doubt("one JSON object that holds all the arguments", "the body of a request"));
            }
            for (at, _) in line.match_indices('=').filter(|(at, _)| line[*at..].starts_with("=functions.")) {
                names.push(word(&line[at + 1..]));
            }
            if let Some(name) = written_call(line) {
                return Err(doubt_about("one call, written as JSON", "beside a call of", name));
            }
        }
        Ok(())
    }

    /// Refuses a name of another tool. Where the tool is not known, two names still show two calls.
    pub(super) fn check_names(&self, names: &[&str]) -> Result<(), Error> {
        let plain = |name: &str| name.trim_start_matches("functions.").to_owned();
        for pair in names.windows(2).filter(|_| self.options.tool.is_none()) {
            if plain(pair[0]) != plain(pair[1]) {
                return Err(doubt_about("a call of one tool", "beside a call of", pair[1]));
            }
        }
        names.iter().try_for_each(|name| self.options.check_tool(name, Path::root()))
    }
}

/// The words of a header such as `call:search` or `functions.search:0` that may be a tool's name.
fn header_names(header: &str) -> impl Iterator<Item = &str> {
    let words = header.split(|it| !is_word_character(it));
    words.filter(|word| word.contains(char::is_alphabetic) && !is_listed(HEADER_WORDS, word))
}

/// Whether `line` starts an HTTP request, as `POST /users HTTP/1.1` does.
fn is_request_line(line: &str) -> bool {
    let mut words = line.split_whitespace();
    words.next().is_some_and(|method| method.bytes().all(|it| it.is_ascii_uppercase()))
        && words.next().is_some_and(|target| target.starts_with('/') || target.contains("://"))
        && words.all(|version| version.starts_with("HTTP/"))
}

/// The name in `search(q=…` or `search({…`, or in a line that is only `search(…)`, or that starts as `search --q`.
fn written_call(line: &str) -> Option<&str> {
    let command = word(line);
    if !command.is_empty()
        && line[command.len()..].strip_prefix(" --").is_some_and(|it| it.starts_with(char::is_alphabetic))
    {
        return Some(command);
    }
    line.match_indices('(').find_map(|(at, _)| {
        let (name, inside) = (last_word(&line[..at]), &line[at + 1..]);
        let key = word(inside);
        let has_keyword = !key.is_empty() && inside[key.len()..].starts_with('=');
        let is_whole_line = name.len() == at && inside.trim_end_matches(';').ends_with(')');
        // One letter is a function of mathematics, as in `P(X=2)`.
        (name.len() > 1 && name.is_ascii() && (has_keyword || inside.starts_with('{') || is_whole_line))
            .then_some(name)
    })
}

/// The word that touches the value, or its round bracket: `search{…}` or `search({…})`.
pub(super) fn name_before_value(prose: &str) -> Option<&str> {
    let name = last_word(prose.trim_end().strip_suffix('(').unwrap_or(prose));
    let is_name = name.is_ascii() && name.ends_with(char::is_alphanumeric);
    (is_name && !is_listed(HEADER_WORDS, name)).then_some(name)
}
