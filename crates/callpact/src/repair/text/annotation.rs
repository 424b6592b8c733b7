//! A comment among the items of a list, which may describe an item or stand for more of them.

use super::markup::is_listed;

/// The characters other than letters that a plain remark and its comment marks have.
const REMARK_MARKS: &str = " \t/*#,.:;-_'()!?";

/// The words of quantity and of continuation.
const WORDS_FOR_MORE: &str = "more many much several few multiple various some any all every each lots plenty \
    two three four five six seven eight nine ten eleven twelve twenty thirty forty fifty \
    dozen dozens hundred hundreds thousand thousands \
    and plus also etc etcetera cetera forth onward onwards through until \
    other others another additional further extra rest remaining remainder next following subsequent \
    items entries elements rows records values ones \
    continue continues continued continuing cont repeat repeats repeated similar similarly likewise same ditto \
    omit omitted omitting truncated skip skipped skipping snip snipped elided abbreviated shortened brevity \
    partial incomplete unchanged existing add insert append fill todo here \
    usw weitere mehr und autres suite et otros otras mas y outros mais altri ecc enz";

/// Phrases of continuation whose words alone are ordinary.
const PHRASES_FOR_MORE: [&str; 5] = ["so on", "goes on", "as before", "as above", "not shown"];

/// Whether every comment in `gap` stands on the line of the item before it, and only describes that item.
///
/// `gap` is the space and comments after an item or its comma, and `before` is the text up to there.
/// Only plain ASCII words can be judged, so a digit, a quoted item or another script leaves the doubt.
pub(super) fn only_annotates_item(before: &str, gap: &str) -> bool {
    let item = before.strip_suffix(',').unwrap_or(before).trim_end_matches([' ', '\t']);
    let (line, later) = gap.split_once(['\n', '\r']).unwrap_or((gap, ""));
    if item.ends_with(['[', '(', '\n', '\r']) || later.contains(['/', '#']) {
        return false;
    }
    let line = line.to_ascii_lowercase();
    let mut words = line.split(|it: char| !it.is_ascii_alphabetic() && it != '\'');
    line.contains(|it: char| it.is_ascii_alphabetic())
        && line.chars().all(|it| it.is_ascii_alphabetic() || REMARK_MARKS.contains(it))
        && !line.contains("..")
        && !words.any(|word| word.starts_with('\'') || is_listed(WORDS_FOR_MORE, word))
        && !PHRASES_FOR_MORE.iter().any(|phrase| line.contains(phrase))
}
