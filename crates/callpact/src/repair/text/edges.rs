//! Whether prose stands apart from the value, judged by the characters that meet it.
//!
//! Each function lists what a sentence can have there. Anything else is code, a sum or the rest of a
//! string, of which the value is only a part.

use super::quoted::has_stray_quote;
use super::read::last_word;

/// The prose nearest to one side of a value. Only markup stands between them.
#[derive(Clone, Copy, Default)]
pub(super) struct Neighbour<'t> {
    pub(super) prose: &'t str,
    /// Whether not even markup does.
    pub(super) touches: bool,
}

/// The prose on both sides of a value.
#[derive(Clone, Copy)]
pub(super) struct Edges<'t> {
    pub(super) before: Neighbour<'t>,
    pub(super) after: Neighbour<'t>,
}

impl<'t> Edges<'t> {
    /// The prose that shares the value's first line.
    pub(super) fn line_before(&self) -> &'t str {
        let Neighbour { prose, touches } = self.before;
        prose.rsplit('\n').next().filter(|_| touches).unwrap_or_default()
    }

    /// The prose that shares the value's last line.
    pub(super) fn line_after(&self) -> &'t str {
        let Neighbour { prose, touches } = self.after;
        prose.split('\n').next().filter(|_| touches).unwrap_or_default()
    }

    /// The same edges without a pair of round brackets or quotes that holds only the value.
    pub(super) fn unwrapped(mut self) -> Self {
        let (before, after) = (self.before.prose.trim_end(), self.after.prose.trim_start());
        for (open, close) in [("(", ")"), ("\"", "\""), ("'", "'"), ("**", "**")] {
            if let (Some(before), Some(after)) = (before.strip_suffix(open), after.strip_prefix(close)) {
                (self.before.prose, self.after.prose) = (before, after);
            }
        }
        self
    }

    /// Whether the prose before the value ends as a sentence, a label or a bullet does.
    pub(super) fn starts_apart(&self) -> bool {
        let line = self.line_before().trim();
        if matches!(line, "-" | "*" | ">") {
            return true;
        }
        let prose = self.before.prose.trim_end().trim_end_matches(['`', '*', '_', ' ']);
        let mut characters = prose.chars().rev();
        match characters.next() {
            None | Some(':' | '.' | '!' | '?' | ')' | '\n') => !ends_with_ellipsis(prose),
            Some(',') => characters.next().is_some_and(char::is_alphabetic),
            Some('"' | '\'' | ']' | '}' | '>' | '-' | ';' | '$' | '%' | '|') => {
                line.is_empty() && !prose.ends_with("<!--")
            }
            Some('=') => line.is_empty() && prose.ends_with("==="),
            // `--body` is the option of a command.
            Some(last) => (last.is_alphanumeric() && !last_word(prose).starts_with('-')) || !last.is_ascii(),
        }
    }

    /// Whether the prose after the value starts as the rest of a sentence, or a new one, does.
    pub(super) fn ends_apart(&self) -> bool {
        let prose = self.after.prose.trim_start_matches(['`', '\0']);
        let first_line = prose.trim_start().lines().next().unwrap_or_default();
        if has_leading_ellipsis(first_line) {
            return false;
        }
        let mut characters = first_line.chars();
        let (Some(first), second) = (characters.next(), characters.next()) else { return true };
        // Figures or quotes without a word are more of the data.
        if prose.contains(|it: char| it.is_ascii_digit() || it == '"') && !prose.contains(char::is_alphabetic)
        {
            return false;
        }
        if self.line_after().trim().is_empty() {
            return first.is_alphanumeric() || !first.is_ascii() || "*-#>_(\"'`$\\[|/=!".contains(first);
        }
        let is_spaced = prose.starts_with(char::is_whitespace);
        let is_sentence = first_line.contains(['.', '!', '?', ':']);
        let words_follow = characters.next().is_some_and(char::is_alphabetic);
        !has_stray_quote(first_line, '"')
            && match (first, second) {
                ('.' | '!' | '?' | ';' | ')', None | Some(' ' | '.')) => true,
                (',' | '-', Some(' ')) => words_follow && is_sentence,
                ('(', _) | ('/', Some('/' | '*')) | ('#', Some(' ')) => is_spaced,
                _ if first.is_ascii_alphabetic() => {
                    is_spaced && (is_sentence || !first_line.trim().contains(' '))
                }
                _ => !first.is_ascii(),
            }
    }

    /// Whether the value has words of its own sentence beside it. A colon, `is` or `are` announces it instead.
    pub(super) fn is_in_sentence(&self) -> bool {
        let before = self.line_before().trim_end_matches([' ', '`', '*']);
        let is_announced = before.ends_with([':', '：']) || matches!(last_word(before), "is" | "are");
        let mut after = self.line_after();
        if is_announced {
            after = after.split(['.', '。']).next().unwrap_or_default();
        }
        after.contains(char::is_alphanumeric) || (before.contains(char::is_alphanumeric) && !is_announced)
    }
}

/// `...` on a line of its own stands for values that were left out. After words it is only a pause.
fn ends_with_ellipsis(prose: &str) -> bool {
    prose.lines().next_back().is_some_and(|line| line.trim() == "...")
}

/// Whether `line` starts with an ellipsis, perhaps in a comment or in brackets.
fn has_leading_ellipsis(line: &str) -> bool {
    let start = line.split(char::is_alphanumeric).next().unwrap_or_default();
    start.contains("...") || start.contains('…')
}
