//! The keys to which a Markdown table or a list of labels in the prose gives a value.

use super::markup::is_listed;
use super::members::{SIGN_STARTS, SIGNS};
use crate::repair::vocabulary::Vocabulary;

/// The cells that describe a key, or say that it is left out, and so give it no value.
const DESCRIPTIONS: &str = "string str integer int number float boolean bool array list object required optional \
    null none n/a default omitted unset";

/// Each declared key in a table of `prose`, with the cell that holds its value. That is the next cell of its
/// row, or each cell of its column if the heading consists of declared keys.
pub(super) fn table_cells<'t>(prose: &'t str, vocabulary: &'t Vocabulary) -> Vec<(&'t str, &'t str)> {
    let (mut pairs, mut columns) = (Vec::new(), Vec::new());
    let mut lines = prose.lines().peekable();
    while let Some(line) = lines.next() {
        if !line.contains('|') {
            columns.clear();
            continue;
        }
        let row = line.trim().trim_matches('|');
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim_matches([' ', '`', '*', '"'])).collect();
        if lines.peek().is_some_and(|next| is_rule(next)) {
            columns = cells
                .iter()
                .map(|cell| vocabulary.key_spelled(cell))
                .collect::<Option<_>>()
                .unwrap_or_default();
        } else if columns.is_empty() {
            pairs.extend(
                cells.windows(2).filter_map(|pair| Some((vocabulary.key_spelled(pair[0])?, pair[1]))),
            );
        } else {
            pairs.extend(columns.iter().copied().zip(cells));
        }
    }
    pairs.retain(|(_, cell)| gives_value(cell));
    pairs
}

/// Each line of `prose` such as `- **Limit price**: 180` whose label is a declared key: that key, and the rest.
pub(super) fn labelled_lines<'t>(
    prose: &'t str,
    vocabulary: &'t Vocabulary,
) -> impl Iterator<Item = (&'t str, &'t str)> {
    let is_decoration = |it: char| it.is_whitespace() || "`*\"'".contains(it);
    prose.lines().filter_map(move |line| {
        let sign_at = |at: usize| Some((at, SIGNS.iter().find(|sign| line[at..].starts_with(*sign))?));
        let (at, sign) = line.match_indices(SIGN_STARTS).find_map(|(at, _)| sign_at(at))?;
        let label = line[..at].trim_start_matches(|it| is_decoration(it) || "-•".contains(it));
        let text = line[at + sign.len()..].split(" #").next()?.trim_end().trim_end_matches([',', '.']);
        let text = text.trim_matches(is_decoration);
        Some((vocabulary.key_spelled(label.trim_end_matches(is_decoration))?, text))
            .filter(|_| gives_value(text))
    })
}

/// The labelled lines that give one word. A phrase may only explain its key.
pub(super) fn labelled_words<'t>(
    prose: &'t str,
    vocabulary: &'t Vocabulary,
) -> impl Iterator<Item = (&'t str, &'t str)> {
    labelled_lines(prose, vocabulary).filter(|(_, text)| !text.contains(' '))
}

fn gives_value(cell: &str) -> bool {
    cell.contains(char::is_alphanumeric) && !is_listed(DESCRIPTIONS, cell)
}

/// Whether `line` is the one under a table's heading.
fn is_rule(line: &str) -> bool {
    line.contains('-') && line.contains('|') && line.chars().all(|it| "|-: ".contains(it))
}
