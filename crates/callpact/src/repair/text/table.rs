//! The keys to which a Markdown table in the prose gives a value.

use super::markup::is_listed;

/// The cells that describe a key, or say that it is left out, and so give it no value.
const DESCRIPTIONS: &str = "string str integer int number float boolean bool array list object required optional \
    null none n/a default omitted unset";

/// Each declared key in a table of `prose`, with the cell that holds its value. That is the next cell of its
/// row, or each cell of its column if the heading consists of declared keys.
pub(super) fn table_cells<'t>(prose: &'t str, declares: &dyn Fn(&str) -> bool) -> Vec<(&'t str, &'t str)> {
    let is_key = |cell: &str| declares(cell) || declares(&cell.to_lowercase());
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
            columns = if cells.iter().all(|cell| is_key(cell)) { cells } else { Vec::new() };
        } else if columns.is_empty() {
            pairs.extend(cells.windows(2).filter(|pair| is_key(pair[0])).map(|pair| (pair[0], pair[1])));
        } else {
            pairs.extend(columns.iter().copied().zip(cells));
        }
    }
    pairs.retain(|(_, cell)| cell.contains(char::is_alphanumeric) && !is_listed(DESCRIPTIONS, cell));
    pairs
}

/// Whether `line` is the one under a table's heading.
fn is_rule(line: &str) -> bool {
    line.contains('-') && line.contains('|') && line.chars().all(|it| "|-: ".contains(it))
}
