//! Diffs as text and as Markdown.

use std::fmt;

use callpact::json::Segment;
use callpact::{Path, Value};

use super::changes::phrases::short;
use super::{Change, Diff, ToolDiff, ToolsDiff, Verdict};

/// What the verdicts `yes` and `no` mean, backward and forward.
type Meanings = [[&'static str; 2]; 2];

const OF_VALUES: Meanings = [
    ["every old value fits the new schema", "this old value does not fit the new schema"],
    ["every new value fits the old schema", "this new value does not fit the old schema"],
];
const OF_TOOLS: Meanings = [
    ["all that works with the old tools works with the new", "this breaks a client of the old tools"],
    ["all that works with the new tools works with the old", "this would break on going back"],
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Text,
    Markdown,
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report(Style::Text))
    }
}

impl fmt::Display for ToolsDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.report(Style::Text))
    }
}

impl Diff {
    /// The report for a pull request. The schemas' own text is all in code spans.
    pub fn to_markdown(&self) -> String {
        self.report(Style::Markdown)
    }

    fn report(&self, style: Style) -> String {
        let lines: Vec<_> = self.changes.iter().map(|change| style.change("", change)).collect();
        let changes = if lines.is_empty() { Vec::new() } else { vec![lines.join("\n")] };
        let verdicts = [&self.backward, &self.forward];
        style.whole(verdicts, self.is_breaking(), OF_VALUES, changes, String::new())
            + &style.unmatched(&self.unmatched)
    }
}

impl ToolsDiff {
    /// The report for a pull request. The tools' own text is all in code spans.
    pub fn to_markdown(&self) -> String {
        self.report(Style::Markdown)
    }

    fn report(&self, style: Style) -> String {
        let tools = self.tools.iter().map(|tool| style.tool(tool)).collect();
        let count = format!(" ({} of {} tools changed)", self.tools.len(), self.tools.len() + self.unchanged);
        let verdicts = [&self.backward(), &self.forward()];
        style.whole(verdicts, self.is_breaking(), OF_TOOLS, tools, count) + &style.unmatched(&self.unmatched)
    }
}

impl Style {
    fn whole(
        self,
        verdicts: [&Verdict; 2],
        is_breaking: bool,
        meanings: Meanings,
        mut blocks: Vec<String>,
        count: String,
    ) -> String {
        let headline = match verdicts[0] {
            Verdict::Yes if blocks.is_empty() => "No change",
            Verdict::Yes => "Compatible",
            _ if !is_breaking => "Accepted",
            Verdict::No { .. } => "Breaking",
            Verdict::Unknown { .. } => "Not proved compatible",
        };
        let lines = ["backward", "forward"].into_iter().zip(verdicts).zip(meanings).map(
            |((way, verdict), [yes, no])| {
                let meaning = match verdict {
                    Verdict::Yes => yes.to_owned(),
                    Verdict::No { witness } => format!("{no}: {}", self.literal(&short(witness))),
                    Verdict::Unknown { reason } => self.sentence(reason),
                };
                match self {
                    Self::Text => format!("{:<9} {}, {meaning}", format!("{way}:"), verdict.as_str()),
                    Self::Markdown => format!("{way}: **{}**, {meaning}", verdict.as_str()),
                }
            },
        );
        let lines = lines.collect::<Vec<_>>().join(if self == Self::Text { "\n" } else { "\n\n" });
        match self {
            Self::Text => blocks.push(format!("{lines}\nresult:   {}{count}", headline.to_lowercase())),
            Self::Markdown => blocks.insert(0, format!("### {headline}{count}\n\n{lines}")),
        }
        blocks.join("\n\n")
    }

    fn unmatched(self, ids: &[String]) -> String {
        let start = if self == Self::Text { "\nwarning: " } else { "\n\n**warning**" };
        let line = |id: &String| {
            format!(
                "{start} no change has the accepted id {}",
                self.literal(&Value::from(id.as_str()).to_string())
            )
        };
        ids.iter().map(line).collect()
    }

    fn tool(self, tool: &ToolDiff) -> String {
        let name = self.literal(&place("", &Path::root().join(tool.name.as_str())));
        let mut lines = vec![if self == Self::Text { name } else { format!("**{name}**\n") }];
        let indent = if self == Self::Text { "  " } else { "" };
        for (part, change) in tool.all_changes() {
            lines.push(format!("{indent}{}", self.change(if part == "tool" { "" } else { part }, change)));
        }
        for (diff, what) in
            [(&tool.input, "arguments that no longer fit"), (&tool.output, "a result that did not fit")]
        {
            let detail = match diff.as_ref().map(|diff| &diff.backward) {
                Some(Verdict::No { witness }) => format!("{what}: {}", self.literal(&short(witness))),
                Some(Verdict::Unknown { reason }) => format!("not proved: {}", self.sentence(reason)),
                _ => continue,
            };
            lines.push(format!("{}{detail}", if self == Self::Text { "  " } else { "- " }));
        }
        lines.join("\n")
    }

    fn change(self, part: &str, change: &Change) -> String {
        let level = match (change.breaking, change.needs_review()) {
            (true, _) if change.accepted => "accepted",
            (true, _) => "breaking",
            (false, true) => "review",
            (false, false) => "safe",
        };
        let place = Some(place(part, &change.path)).filter(|place| !place.is_empty());
        let place = place.map(|place| format!("{}: ", self.literal(&place))).unwrap_or_default();
        let mut message = self.sentence(&change.message);
        if change.breaking {
            message += &format!(" (id {})", self.literal(&change.id));
        }
        match self {
            Self::Text => format!("{level:<8}  {place}{message}"),
            Self::Markdown if change.fails() => format!("- **{level}** {place}{message}"),
            Self::Markdown => format!("- *{level}* {place}{message}"),
        }
    }

    /// Text from a schema, which must not act as Markdown.
    fn literal(self, text: &str) -> String {
        if self == Self::Text { text.into() } else { code_span(text) }
    }

    /// A message, in which each piece of JSON comes from a schema and is therefore made a literal.
    fn sentence(self, mut text: &str) -> String {
        let mut written = String::new();
        while let Some(start) = text.find(['"', '[', '{']) {
            let end = start + json_length(&text[start..]);
            written.push_str(&text[..start]);
            written.push_str(&self.literal(&text[start..end]));
            text = &text[end..];
        }
        written + text
    }
}

/// One line of text as Markdown that shows just that text.
pub fn code_span(text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// The length of the string, array or object that `text` starts with. One that is cut short runs to the end.
fn json_length(text: &str) -> usize {
    let (mut depth, mut quoted, mut escaped) = (0_usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && !quoted {
            return at + 1;
        }
    }
    text.len()
}

impl Change {
    /// Its path as `input.rows[*].name`, where `part` is `input`, `output` or empty.
    #[doc(hidden)]
    pub fn place_in(&self, part: &str) -> String {
        place(part, &self.path)
    }
}

/// A path as `input.rows[*].name`.
fn place(part: &str, path: &Path) -> String {
    let start = Some(part).filter(|part| !part.is_empty()).map(Segment::from);
    let path: Path = start.into_iter().chain(path.iter().cloned()).collect();
    path.to_string().replace(&format!("[{}]", Value::from("*")), "[*]")
}
