//! The strings in which a backslash is known to be meant as itself: a path, a pattern or TeX.
//!
//! Elsewhere it may be Markdown's way to write the mark after it (`1\. Start`, `a \| b`), or a line break
//! that has lost its `n` (`Best,\Anna`). One backslash never shows which, so the whole string must.

use std::sync::LazyLock;

use regex::RegexSet;

use crate::json::Segment;
use crate::schema::spelling::words;

/// Each is a sign that a string is written in such a notation.
const SIGNS: [&str; 7] = [
    // A path from a drive, a variable or the current folder.
    r"(^|[^A-Za-z0-9])([A-Za-z]:|%[A-Za-z]+%)\\",
    r#"(^|[ "'=])\.\.?\\[A-Za-z0-9.]"#,
    // Names with backslashes between them, and nothing else.
    r"^[A-Za-z0-9_.-]*(\\[A-Za-z0-9][A-Za-z0-9_.-]*)+$",
    // A pattern's class of characters, or its reference to a group.
    r"\\([dswDSW]([^A-Za-z]|$)|[pP]\{)|\).*\\[1-9]",
    // A pattern's anchor or wildcard, or a power in TeX.
    r"\^|\$$|\.[*+]",
    // A command of TeX with an argument, or in a formula. A `$` before a word starts a price or a variable.
    r"\\[A-Za-z]+[{_]",
    r"\$[^$]*\\[A-Za-z][^$]*\$([^A-Za-z0-9{(]|$)",
];

/// Whether `content`, which stands at `place` in its container, is a path, a pattern or TeX.
pub(super) fn is_notation(content: &str, place: Option<&Segment>) -> bool {
    static SET: LazyLock<RegexSet> = LazyLock::new(|| RegexSet::new(SIGNS).expect("valid patterns"));
    let names_pattern =
        |key: &str| words(key).iter().any(|it| matches!(&**it, "pattern" | "regex" | "regexp"));
    // A pattern may also be a glob, whose `*` Markdown has escaped.
    SET.is_match(content)
        || (matches!(place, Some(Segment::Key(key)) if names_pattern(key)) && !content.contains(r"\*"))
}
