//! Fences, tags and special tokens: how to recognise one, and which are known to be harmless.

use super::read::word;
use super::thinking::Thinking;

/// A piece of markup.
#[derive(Clone, Copy)]
pub(super) enum Markup<'t> {
    /// Three or more backticks or tildes, and the language after them, which may be empty.
    Fence(&'t str),
    Tag(Tag<'t>),
    /// `\n`, `\r` or `\t`, written out.
    EscapedSpace,
}

/// An XML-like tag, a special token such as `<|call|>`, or a marker such as `[TOOL_CALLS]`.
#[derive(Clone, Copy)]
pub(super) struct Tag<'t> {
    /// What stands between the brackets.
    inner: &'t str,
    /// The word of [`HEADER_WORDS`] that follows a token such as `<|start|>`, or nothing.
    header_word: &'t str,
}

/// What a known tag says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TagMeaning {
    OpensCall,
    /// The id of the call follows.
    OpensCallId,
    OpensAnswer,
    /// It closes a call or an answer.
    Closes,
    OpensMessage,
    EndsTurn,
    /// It opens or closes formatted text.
    Formats,
    /// It only breaks a line, or parts the pieces of a header.
    Nothing,
}

/// The tags that are known, by their names in lower case and without bars, slashes or a namespace.
const KNOWN_TAGS: &[(TagMeaning, &str)] = &[
    (
        TagMeaning::OpensCall,
        "tool_call tool_calls toolcall tool_use tool tool_request tool_name name function function_call \
         function_calls functioncall invoke call action action_input tool_input arguments args parameters \
         python_tag python_start tool_call_begin tool_calls_begin tool_calls_section_begin tool_call_start \
         tool_call_argument_begin tool_sep start_action action_start plugin start_function_call",
    ),
    (TagMeaning::OpensCallId, "call_id"),
    (
        TagMeaning::OpensAnswer,
        "answer final_answer json output result response start_response begin_of_box begin_of_solution",
    ),
    (
        TagMeaning::Closes,
        "tool_call_end tool_calls_end tool_calls_section_end python_end end_action action_end \
         end_function_call end_tool_request end_response end_of_box end_of_solution",
    ),
    (
        TagMeaning::EndsTurn,
        "im_end eot eot_id eom eom_id eos endoftext end_of_text end_of_turn end_of_turn_token \
         end_of_sentence",
    ),
    (TagMeaning::Nothing, "end_header_id br"),
    (TagMeaning::Formats, "b i u em strong p code pre sub sup"),
];

/// The tokens that are known only before one of these words: `<|start|>user` begins another's turn.
const HEADER_WORDS: &[(&str, TagMeaning, &[&str])] = &[
    ("start", TagMeaning::OpensMessage, &["assistant"]),
    ("im_start", TagMeaning::OpensMessage, &["assistant"]),
    ("start_header_id", TagMeaning::OpensMessage, &["assistant"]),
    ("start_of_turn", TagMeaning::OpensMessage, &["model"]),
    ("channel", TagMeaning::OpensMessage, &["final", "commentary"]),
    ("constrain", TagMeaning::Nothing, &["json"]),
];

/// The languages of a fence that may hold the value. Others, such as `diff` or `tool_output`, say more.
const FENCE_LANGUAGES: &str = "json jsonc json5 jsonl js javascript ts typescript py python python3 yaml xml \
                               text txt plaintext tool tool_call tool_calls tool_code tool_use function \
                               function_call answer";

/// Whether `word` is one of the words of `list`, in any case.
pub(super) fn is_listed(list: &str, word: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|known| known.eq_ignore_ascii_case(word.as_bytes()))
}

pub(super) fn is_known_language(language: &str) -> bool {
    language.is_empty() || is_listed(FENCE_LANGUAGES, language)
}

impl<'t> Markup<'t> {
    /// The markup that `text` starts with, and its length.
    pub(super) fn at(text: &'t str) -> Option<(Self, usize)> {
        match text.as_bytes() {
            [b'`', b'`', b'`', ..] | [b'~', b'~', b'~', ..] => Some(fence(text)),
            [b'\\', b'n' | b'r' | b't', rest @ ..] if !rest.first().is_some_and(u8::is_ascii_lowercase) => {
                Some((Self::EscapedSpace, 2))
            }
            [b'<' | b'[', ..] if Thinking::at(text).is_some() => None,
            [b'<', ..] => angle_tag(text),
            [b'[', ..] => {
                let is_in_name = |byte: &u8| byte.is_ascii_uppercase() || matches!(byte, b'_' | b'/');
                let end = 1 + text.bytes().skip(1).take_while(is_in_name).count();
                let tag = Tag { inner: &text[1..end], header_word: "" };
                // A shorter name is an abbreviation or an index in prose, as in `[USD]`.
                (end > 4 && text[end..].starts_with(']')).then_some((Self::Tag(tag), end + 1))
            }
            _ => None,
        }
    }
}

fn fence(text: &str) -> (Markup<'_>, usize) {
    let marks = text.bytes().take_while(|&byte| byte == text.as_bytes()[0]).count();
    let language = word(&text[marks..]);
    let after = text[marks + language.len()..].trim_start_matches(' ');
    let is_language = language.starts_with(char::is_alphabetic)
        && (after.is_empty()
            || after.starts_with(['\n', '\r', '\\'])
            || language.eq_ignore_ascii_case("json"));
    if is_language { (Markup::Fence(language), marks + language.len()) } else { (Markup::Fence(""), marks) }
}

fn angle_tag(text: &str) -> Option<(Markup<'_>, usize)> {
    // Stopping at the next `<` keeps the search linear.
    let end = 1 + text[1..].find(['>', '<', '{', '['])?;
    let inner = text[end..].starts_with('>').then(|| &text[1..end])?;
    let (name, attributes) = inner.split_once(char::is_whitespace).unwrap_or((inner, ""));
    // Some languages write a sentence without spaces, and Markdown puts addresses in angle brackets.
    let is_name = name.starts_with(|first: char| first.is_ascii_alphabetic() || "/|｜_".contains(first))
        && name.chars().all(|it| it.is_ascii() || !it.is_alphabetic())
        && !(name.contains('@') || name.contains("://"));
    if !is_name || !(attributes.contains('=') || attributes.trim_matches([' ', '/']).is_empty()) {
        return None;
    }
    let mut tag = Tag { inner, header_word: "" };
    let name = tag.name();
    let mut words = HEADER_WORDS.iter().filter(|(token, ..)| *token == name).flat_map(|(.., words)| *words);
    tag.header_word = words.find(|word| text[end + 1..].starts_with(**word)).map_or("", |word| word);
    Some((Markup::Tag(tag), end + 1 + tag.header_word.len()))
}

impl<'t> Tag<'t> {
    /// The name as it was written, without bars and slashes.
    pub(super) fn written_name(&self) -> &'t str {
        let name = self.inner.split(|it: char| it.is_whitespace() || it == '=').next().unwrap_or_default();
        name.trim_matches(['/', '|', '｜'])
    }

    /// The name in the form that the lists have.
    pub(super) fn name(&self) -> String {
        self.written_name().rsplit(':').next().unwrap_or_default().replace('▁', "_").to_ascii_lowercase()
    }

    /// Whether it is written as `</x>`, `<|/x|>` or Gemma's `<x|>`.
    pub(super) fn is_closing(&self) -> bool {
        self.inner.trim_start_matches('|').starts_with('/')
            || (self.inner.ends_with('|') && !self.inner.starts_with('|'))
    }

    /// Each attribute's key and value. In `<function=search>`, the tag's name is the key.
    pub(super) fn attributes(&self) -> impl Iterator<Item = (&'t str, &'t str)> {
        let pieces = self.inner.split('=');
        pieces.clone().zip(pieces.skip(1)).map(|(before, after)| {
            let key = before.split_whitespace().next_back().unwrap_or_default();
            let value = after.split_whitespace().next().unwrap_or_default();
            (key, value.trim_matches(['"', '\'', '/']))
        })
    }

    /// What the tag says, if it is known.
    pub(super) fn meaning(&self) -> Option<TagMeaning> {
        match self.inner {
            "/s" | "|call|" | "|end|" | "|return|" => return Some(TagMeaning::EndsTurn),
            "|assistant|" | "｜Assistant｜" => return Some(TagMeaning::OpensMessage),
            "|message|" | "/name" | "/tool_name" => return Some(TagMeaning::Nothing),
            _ => {}
        }
        let name = self.name();
        if let Some((_, meaning, _)) = HEADER_WORDS.iter().find(|(token, ..)| *token == name) {
            return (!self.header_word.is_empty()).then_some(*meaning);
        }
        let (meaning, _) = KNOWN_TAGS.iter().find(|(_, names)| is_listed(names, &name))?;
        let opens = matches!(meaning, TagMeaning::OpensCall | TagMeaning::OpensAnswer);
        Some(if opens && self.is_closing() { TagMeaning::Closes } else { *meaning })
    }
}

/// `text` without the white space, backticks and markup at its start.
pub(super) fn after_markup(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        match Markup::at(text) {
            Some((_, length)) => text = &text[length..],
            None if text.starts_with('`') => text = &text[1..],
            None => return text,
        }
    }
}
