//! The text between calls: its code fences, inline code and tags.

use std::ops::Range;

use super::literal::GEMMA_STRING_MARKS;

/// A code fence.
pub(super) struct Fence<'t> {
    /// From the start of its opening mark to the end of its closing one, or else of the text.
    pub(super) range: Range<usize>,
    pub(super) language: &'t str,
    pub(super) is_closed: bool,
    /// Whether it holds words beside calls and comments.
    pub(super) has_code: bool,
    /// Whether it holds any words beside calls.
    pub(super) has_words: bool,
    mark: &'t str,
}

/// What is open at some place in the prose.
#[derive(Clone, Copy, Default)]
pub(super) struct Enclosure {
    /// The fence, by its position among all.
    pub(super) fence: Option<usize>,
    /// Whether that fence has code before this place.
    pub(super) follows_code: bool,
    pub(super) is_inline_code: bool,
    /// Whether an element of unknown meaning is open.
    pub(super) is_in_element: bool,
}

/// What the prose has shown so far.
#[derive(Default)]
pub(super) struct Prose<'t> {
    pub(super) fences: Vec<Fence<'t>>,
    pub(super) has_words: bool,
    /// The last place at which the end of an argument stands outside any call. A call before it was ended
    /// too early, or is inside one whose start was not understood.
    pub(super) stray_end: Option<usize>,
    is_inline_code: bool,
    is_comment: bool,
    element: Option<&'t str>,
}

impl<'t> Prose<'t> {
    pub(super) fn enclosure(&self) -> Enclosure {
        let fence = self.fences.last().filter(|fence| !fence.is_closed).map(|_| self.fences.len() - 1);
        let follows_code = fence.is_some_and(|fence| self.fences[fence].has_code);
        Enclosure {
            fence,
            follows_code,
            is_inline_code: self.is_inline_code,
            is_in_element: self.element.is_some(),
        }
    }

    /// Takes in the stretch `gap` of `text`.
    pub(super) fn pass(&mut self, text: &'t str, gap: Range<usize>) {
        let mut at = gap.start;
        while let Some(character) = text[at..gap.end].chars().next() {
            let rest = &text[at..gap.end];
            let mut length = character.len_utf8();
            match character {
                '`' | '~' => {
                    length = rest.len() - rest.trim_start_matches(character).len();
                    if length >= 3 && (character == '`' || at == 0 || text[..at].ends_with('\n')) {
                        length = self.fence_mark(text, at..at + length, gap.end);
                    } else if character == '`' {
                        self.is_inline_code = !self.is_inline_code;
                    }
                }
                '\n' => (self.is_inline_code, self.is_comment) = (false, false),
                '#' | '/' => self.is_comment |= character == '#' || rest.starts_with("//"),
                '<' if !self.is_inline_code => self.tag(text, at, rest),
                _ if character.is_alphanumeric() => {
                    self.has_words = true;
                    if let Some(fence) = self.fences.last_mut().filter(|fence| !fence.is_closed) {
                        (fence.has_words, fence.has_code) = (true, fence.has_code || !self.is_comment);
                    }
                }
                _ => {}
            }
            at += length;
        }
    }

    /// Takes the run of backticks or tildes at `run`, and gives its length with that of any language after it.
    fn fence_mark(&mut self, text: &'t str, run: Range<usize>, limit: usize) -> usize {
        let mark = &text[run.clone()];
        if let Some(fence) = self.fences.last_mut().filter(|fence| !fence.is_closed) {
            if mark.starts_with(fence.mark) {
                (fence.is_closed, fence.range.end) = (true, run.end);
            }
            return mark.len();
        }
        let after = &text[run.end..limit];
        let language =
            after.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').next().unwrap_or_default();
        let range = run.start..text.len();
        self.fences.push(Fence {
            range,
            language,
            is_closed: false,
            has_code: false,
            has_words: false,
            mark,
        });
        mark.len() + language.len()
    }

    /// Takes the `<` at `at`, with which `rest` starts.
    fn tag(&mut self, text: &'t str, at: usize, rest: &'t str) {
        let (is_closing, inner) = rest.strip_prefix("</").map_or((false, &rest[1..]), |inner| (true, inner));
        let whole = inner.split(['<', '>']).next().unwrap_or_default();
        let name = whole.split(|it: char| it.is_whitespace() || "=/".contains(it)).next().unwrap_or_default();
        let ends_value = (is_closing && (whole.ends_with("parameter") || whole == "arg_value"))
            || GEMMA_STRING_MARKS.iter().chain(&["<|close|>argument"]).any(|mark| rest.starts_with(mark));
        if ends_value {
            self.stray_end = Some(at);
        }
        if self.enclosure().fence.is_some() {
            return;
        }
        let is_tag = name.starts_with(|first: char| first.is_alphabetic() || "|｜".contains(first))
            // These are links, as in `<https://example.com>` and `<ada@example.com>`.
            && !name.ends_with(':')
            && !name.contains('@')
            // This is a type's parameter, as in `Vec<String>`.
            && !text[..at].ends_with(char::is_alphanumeric);
        if is_closing {
            self.element.take_if(|open| *open == name);
        } else if is_tag && name != "br" && !whole.ends_with('/') {
            self.element.get_or_insert(name);
        }
    }
}
