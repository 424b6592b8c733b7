//! Other people's text on its way into a page, and back out of a form.
//!
//! A character that is invisible, or that reorders its neighbours, is shown as a marker such as `⟦U+202E⟧`. So is `⟦`
//! itself, which keeps a model from forging a marker and makes the change reversible. Browsers alter only such
//! characters and line ends, so [`from_browser`] gives back exactly the text that a control was filled with.

use std::borrow::Cow;
use std::fmt::{self, Write};

use askama::filters::{Escaper, Html};

const MARKER_START: &str = "⟦U+";
const MARKER_END: char = '⟧';

/// The escaper of every template.
#[derive(Clone, Copy)]
pub(crate) struct VisibleHtml;

impl Escaper for VisibleHtml {
    fn write_escaped_str<W: Write>(&self, out: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(out, &visible(text))
    }
}

/// Whether `character` is known to show as itself.
fn is_plain(character: char) -> bool {
    match character {
        '\n' | '\t' | ' '..='~' => true,
        '⟦' => false,
        // Unicode counts these as marks or letters, but they have no shape. The last two selectors choose an emoji's style.
        '\u{34f}'
        | '\u{115f}'
        | '\u{1160}'
        | '\u{17b4}'
        | '\u{17b5}'
        | '\u{180b}'..='\u{180f}'
        | '\u{2800}' => false,
        '\u{3164}' | '\u{ffa0}' | '\u{fe00}'..='\u{fe0d}' | '\u{e0100}'..='\u{e01ef}' => false,
        // The standard library escapes whatever is not printable, and an accent unless it follows a letter.
        _ => character.escape_debug().len() == 1 || format!("a{character}").escape_debug().count() == 2,
    }
}

/// `text` with a marker for each character that would not show as itself.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    if text.chars().all(is_plain) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for character in text.chars() {
        if is_plain(character) {
            shown.push(character);
        } else {
            _ = write!(shown, "{MARKER_START}{:04X}{MARKER_END}", u32::from(character));
        }
    }
    Cow::Owned(shown)
}

/// The text that a submitted value stands for. Browsers send every line end as CR LF.
pub(crate) fn from_browser(sent: &str) -> String {
    let sent = sent.replace("\r\n", "\n");
    let mut pieces = sent.split(MARKER_START);
    let mut text = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let marked = piece
            .split_once(MARKER_END)
            .and_then(|(digits, rest)| Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest)));
        match marked {
            Some((character, rest)) => {
                text.push(character);
                text.push_str(rest);
            }
            None => text.extend([MARKER_START, piece]),
        }
    }
    text
}

/// Whether a label's value may be the target of a link: it is a web address that shows as what it is.
pub(crate) fn is_web_address(text: &str) -> bool {
    let Some(rest) = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://")) else {
        return false;
    };
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    !host.is_empty()
        && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._:[]".contains(it))
        && rest.chars().all(|it| is_plain(it) && !it.is_whitespace())
}

/// At most `most` characters of `text`, with `…` in place of the others.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(cut, _)| format!("{}…", &text[..cut]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_be_invisible_is_shown() {
        assert_eq!(visible("a\u{202e}b\0\u{200b}\r\n"), "a⟦U+202E⟧b⟦U+0000⟧⟦U+200B⟧⟦U+000D⟧\n");
        assert_eq!(visible("\u{e0041}\u{a0}\u{85}"), "⟦U+E0041⟧⟦U+00A0⟧⟦U+0085⟧");
        for text in ["Zoë", "e\u{301}", "नमस्ते", "日本語", "שלום", "❤️ 🙂", "a\tb"]
        {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn every_text_comes_back_from_a_browser_as_it_was() {
        for text in ["", "a\r\nb\nc\rd", "⟦U+0041⟧", "⟦U+", "⟧⟦", "\0\u{2028}\u{feff}", "\n\n"] {
            assert_eq!(from_browser(&visible(text).replace('\n', "\r\n")), text);
        }
    }

    #[test]
    fn only_plain_web_addresses_become_links() {
        assert!(is_web_address("https://traces.example/t/1?span=2"));
        for text in [
            "javascript:alert(1)",
            " https://a.example",
            "data:text/html,x",
            "//a.example",
            "https://",
            "https://bank.example@evil.example",
            "https://bank.example\\.evil.example",
            "https://a.example/\u{202e}fdp.exe",
            "https://a.example/\nb",
        ] {
            assert!(!is_web_address(text), "{text}");
        }
    }
}
