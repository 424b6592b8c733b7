//! Telling a reference to code from the name of a file.

use std::path::Path;

const JAVASCRIPT_EXTENSIONS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
const DATA_EXTENSIONS: [&str; 4] = ["json", "jsonl", "yaml", "yml"];

/// A language in which schemas can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeLanguage {
    /// JavaScript or TypeScript, which the npm package loads.
    JavaScript,
    /// Python, which the wheel loads.
    Python,
}

impl CodeLanguage {
    /// The language of the source file at `path`, by its extension.
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "py" => Some(Self::Python),
            extension => JAVASCRIPT_EXTENSIONS.contains(&extension).then_some(Self::JavaScript),
        }
    }

    /// What stands between a module and a name in it.
    pub(crate) fn separator(self) -> char {
        match self {
            Self::JavaScript => '#',
            Self::Python => ':',
        }
    }
}

/// A name in a module: `./tools.js#tools`, `app.models:Ticket` or `app/models.py:Ticket`.
#[derive(Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    /// The module's language.
    pub language: CodeLanguage,
    /// The module's file, or in Python its dotted name.
    pub module: &'a str,
    /// Whether `module` is a file.
    pub is_file: bool,
    /// The name in the module. Dots lead to its members.
    pub name: &'a str,
}

impl<'a> Reference<'a> {
    /// The reference that a command's argument is, if it is one.
    ///
    /// A file of that name always wins, so that a pattern of the shell cannot make the command run code.
    pub(crate) fn in_argument(argument: &'a Path) -> Option<Self> {
        Self::read(argument.to_str()?, cfg!(windows)).filter(|_| argument.symlink_metadata().is_err())
    }

    fn read(text: &'a str, has_drives: bool) -> Option<Self> {
        let at = text.rfind(['#', ':'])?;
        let (module, name) = (&text[..at], &text[at + 1..]);
        let ends_as_data = name.rsplit_once('.').is_some_and(|(_, end)| DATA_EXTENSIONS.contains(&end));
        if !is_dotted_name(name) || ends_as_data || module.contains("://") {
            return None;
        }
        let (language, is_file) = match CodeLanguage::of_file(module.as_ref()) {
            // A Python module's dotted name may end as a JavaScript file does, as `charts.ts` would.
            Some(language) if text[at..].starts_with(language.separator()) => (language, true),
            _ => (CodeLanguage::Python, false),
        };
        let is_drive = has_drives && module.len() == 1;
        let is_module = text[at..].starts_with(':') && is_dotted_name(module) && !is_drive;
        (is_file || is_module).then_some(Self { language, module, is_file, name })
    }
}

fn is_dotted_name(text: &str) -> bool {
    let is_letter = |it: char| it.is_alphanumeric() || matches!(it, '_' | '$' | '-');
    text.split('.').all(|part| !part.is_empty() && part.chars().all(is_letter))
}

#[cfg(test)]
mod tests {
    use super::CodeLanguage::{JavaScript, Python};
    use super::*;

    #[test]
    fn references_are_told_from_files_also_where_paths_have_drives() {
        let cases = [
            ("app.models:Ticket", Some((Python, "app.models", false, "Ticket"))),
            ("charts.ts:Series.Point", Some((Python, "charts.ts", false, "Series.Point"))),
            (r"C:\app\models.py:Ticket", Some((Python, r"C:\app\models.py", true, "Ticket"))),
            (r"C:\c#\tools.mts#default", Some((JavaScript, r"C:\c#\tools.mts", true, "default"))),
            ("./tools.js#tools.get-user", Some((JavaScript, "./tools.js", true, "tools.get-user"))),
            (r"C:\app\ticket.json", None),
            ("C:ticket", None),
            ("backup:ticket.json", None),
            ("ticket.json#Ticket", None),
            ("./tools.js#", None),
            ("./tools.js", None),
            ("http://localhost:8080", None),
            ("https://example.com/tools.js#tools", None),
        ];
        for (text, expected) in cases {
            let read = Reference::read(text, true).map(|it| (it.language, it.module, it.is_file, it.name));
            assert_eq!(read, expected, "{text}");
        }
        assert_eq!(Reference::read("m:Ticket", false).map(|it| it.module), Some("m"));
    }
}
