//! Values as the text of a contract file. Any key or string is read back as the same text.

use std::fmt::Write;

use callpact::Value;

/// The column past which a value is spread over several lines.
pub(super) const WIDTH: usize = 100;

/// Words that YAML 1.2 or 1.1 takes for something other than text.
const RESERVED: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];

/// The language of a value between brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Json,
    Yaml,
}

/// `text` in double quotes, which JSON and YAML read alike.
fn quoted(text: &str) -> String {
    let mut written = String::new();
    for character in Value::from(text).to_string().chars() {
        // YAML forbids some of these, and the others would hide or reorder what a reviewer sees.
        let is_unseen = character.is_control()
            || matches!(character, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
            || matches!(character, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
        if is_unseen {
            _ = write!(written, "\\u{:04x}", u32::from(character));
        } else {
            written.push(character);
        }
    }
    written
}

/// Whether YAML is known to read `text` as itself without quotes.
fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '_' | '/'))
        && text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '/' | '*' | '.' | '-' | '~'))
        && !text.starts_with("//")
        && !text.starts_with("/*")
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
}

impl Flow {
    fn string(self, text: &str) -> String {
        if self == Self::Yaml && is_plain(text) { text.to_owned() } else { quoted(text) }
    }

    /// A version's number needs no quotes in YAML.
    pub(super) fn key(self, key: &str) -> String {
        let is_number = key.parse::<u32>().is_ok_and(|number| number.to_string() == key);
        if self == Self::Yaml && is_number { key.to_owned() } else { self.string(key) }
    }

    /// The items or members of `value` as `write` gives them, with its brackets.
    fn entries(
        self,
        value: &Value,
        write: impl Fn(&Value, usize) -> String,
    ) -> Option<(char, Vec<String>, char)> {
        let member = |(key, member): (&str, &Value)| {
            let key = self.key(key);
            format!("{key}: {}", write(member, key.len()))
        };
        match value {
            Value::Array(items) => Some(('[', items.iter().map(|item| write(item, 0)).collect(), ']')),
            Value::Object(members) => Some(('{', members.iter().map(member).collect(), '}')),
            _ => None,
        }
    }

    pub(super) fn line(self, value: &Value) -> String {
        match self.entries(value, |inner, _| self.line(inner)) {
            Some((open, entries, close)) => format!("{open}{}{close}", entries.join(", ")),
            None => value.as_str().map_or_else(|| value.to_string(), |text| self.string(text)),
        }
    }

    /// `value` on one line if it fits after `taken` columns of a line with `indent`, and else on several.
    pub(super) fn lines(self, value: &Value, indent: &str, taken: usize) -> String {
        let line = self.line(value);
        if indent.len() + taken + line.len() <= WIDTH {
            return line;
        }
        let inner = deeper(indent);
        match self.entries(value, |entry, taken| self.lines(entry, &inner, taken)) {
            Some((open, entries, close)) if !entries.is_empty() => {
                // In YAML a bracket may not stand as far left as the key that it belongs to.
                let end = if self == Self::Json { format!("\n{indent}") } else { String::new() };
                format!("{open}\n{inner}{}{end}{close}", entries.join(&format!(",\n{inner}")))
            }
            _ => line,
        }
    }
}

/// The indentation of the level below `indent`.
pub(super) fn deeper(indent: &str) -> String {
    format!("{indent}{}", if indent.ends_with('\t') { "\t" } else { "  " })
}

/// Lines of YAML that indents by `unit`.
pub(super) struct BlockYaml<'a> {
    pub(super) unit: &'a str,
}

impl BlockYaml<'_> {
    pub(super) fn items(&self, items: &[Value], indent: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for item in items {
            if item.as_object().is_some_and(|members| !members.is_empty()) {
                let mut inner = self.body(item, &format!("{indent}  "));
                inner[0].replace_range(indent.len()..=indent.len(), "-");
                lines.extend(inner);
            } else {
                lines.push(format!("{indent}- {}", Flow::Yaml.line(item)));
            }
        }
        lines
    }

    /// A member whose value, which has items or members, starts on the next line.
    pub(super) fn spread_member(&self, key: &str, value: &Value, indent: &str) -> Vec<String> {
        let mut lines = vec![format!("{indent}{}:", Flow::Yaml.key(key))];
        lines.extend(self.body(value, &format!("{indent}{}", self.unit)));
        lines
    }

    fn body(&self, value: &Value, indent: &str) -> Vec<String> {
        let Some(members) = value.as_object() else {
            return self.items(value.as_array().unwrap_or_default(), indent);
        };
        let mut lines = Vec::new();
        for (key, member) in members.iter() {
            let line = format!("{indent}{}: {}", Flow::Yaml.key(key), Flow::Yaml.line(member));
            let mut parts = callpact::mask::members(member).map(|(_, part)| part).peekable();
            let has_parts = parts.peek().is_some();
            if has_parts && (line.len() > WIDTH || lists_objects(member) || parts.any(lists_objects)) {
                lines.extend(self.spread_member(key, member, indent));
            } else {
                lines.push(line);
            }
        }
        lines
    }
}

fn lists_objects(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty() && items.iter().all(|it| it.as_object().is_some()))
}
