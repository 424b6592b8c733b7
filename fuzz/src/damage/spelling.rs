//! Writing a value in the dialects of models, and with their slips in escaping.

use callpact::Value;

use super::Choices;

/// What the writer forgets to escape.
#[derive(Clone, Copy, Default)]
pub(super) struct Slips {
    pub(super) bare_quotes: bool,
    pub(super) bare_backslashes: bool,
    pub(super) raw_line_breaks: bool,
}

impl Slips {
    pub(super) fn pick(choices: &mut Choices) -> Self {
        let [bare_quotes, bare_backslashes, raw_line_breaks] = [2, 4, 4].map(|count| choices.one_in(count));
        Self { bare_quotes, bare_backslashes, raw_line_breaks }
    }
}

/// A way to write a value that loses nothing of it.
#[derive(Clone, Copy)]
pub(super) struct Style {
    quote: char,
    bare_keys: bool,
    /// What follows an opening bracket or a comma.
    space: &'static str,
    /// What stands before the closing bracket of an object that has members.
    last: &'static str,
}

impl Style {
    pub(super) const STRICT: Self = Self { quote: '"', bare_keys: false, space: "", last: "" };

    pub(super) fn pick(choices: &mut Choices) -> Self {
        Self {
            quote: if choices.one_in(5) { '\'' } else { '"' },
            bare_keys: choices.one_in(6),
            space: choices.pick(&["", "", " ", " ", "\n  ", "\n  ", "\\n", " // next\n", " /* next */ "]),
            last: choices.pick(&["", "", "", "\n", "\n", ",", ",\n", " // last\n", " # last\n"]),
        }
    }

    pub(super) fn write(self, value: &Value, slips: Slips) -> String {
        let Self { space, last, .. } = self;
        match value {
            Value::String(text) => self.string(text, slips),
            Value::Bool(true) if self.quote == '\'' => "True".into(),
            Value::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.write(item, slips)).collect();
                format!("[{}]", items.join(&format!(",{space}")))
            }
            Value::Object(members) if !members.is_empty() => {
                let member = |(key, value): (&str, &Value)| {
                    let is_bare = self.bare_keys && !key.contains('"');
                    let key = if is_bare { key.into() } else { self.string(key, Slips::default()) };
                    format!("{space}{key}: {}", self.write(value, slips))
                };
                format!("{{{}{last}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
            }
            other => other.to_string(),
        }
    }

    fn string(self, text: &str, slips: Slips) -> String {
        let mut written = String::from(self.quote);
        for character in text.chars() {
            match character {
                '\\' if !slips.bare_backslashes => written += r"\\",
                '\n' if !slips.raw_line_breaks => written += r"\n",
                '\r' if !slips.raw_line_breaks => written += r"\r",
                '\t' => written += r"\t",
                quote if quote == self.quote && !slips.bare_quotes => written.extend(['\\', quote]),
                other => written.push(other),
            }
        }
        written.push(self.quote);
        written
    }
}

/// Whether `cut`, a proper start of `json`, ends just where a bare quote and brackets close a whole value.
pub(super) fn ends_like_a_whole_value(cut: &str, json: &str) -> bool {
    let before_brackets =
        cut.trim_end().strip_suffix('}').map(|it| it.trim_end_matches(['}', ']', ' ', '\n']));
    cut.len() < json.len() && before_brackets.is_some_and(|it| it.ends_with(['"', '\'']))
}
