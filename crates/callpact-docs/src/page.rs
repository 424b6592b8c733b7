use std::fs;
use std::path::Path;

/// A fenced block of a page.
pub struct Block {
    /// The line of its opening fence.
    pub line: usize,
    /// What follows that fence, such as `rust,no_run`.
    pub label: String,
    /// Its content.
    pub lines: Vec<String>,
}

impl Block {
    /// The first word of its label.
    pub fn language(&self) -> &str {
        self.label.split([',', ' ']).next().unwrap_or_default()
    }

    /// The file that the reader saves it as, if its label ends with `title="NAME"`.
    pub fn file(&self) -> Option<&str> {
        self.label.split_once(" title=\"")?.1.strip_suffix('"')
    }
}

/// The README and every page under `docs/`, by name, each with its blocks in `language`.
pub fn pages(repository: &Path, language: &str) -> Vec<(String, Vec<Block>)> {
    pages_with(repository, |block| block.language() == language)
}

/// The same pages, each with the blocks that `is_wanted` chooses.
pub fn pages_with(repository: &Path, is_wanted: impl Fn(&Block) -> bool) -> Vec<(String, Vec<Block>)> {
    let mut names = Vec::new();
    for folder in ["docs", "docs/guides", "docs/reference"] {
        let entries = fs::read_dir(repository.join(folder)).into_iter().flatten().flatten();
        names.extend(entries.map(|entry| format!("{folder}/{}", entry.file_name().display())));
    }
    names.push("README.md".into());
    names.retain(|name| name.ends_with(".md") && repository.join(name).is_file());
    names.sort();
    let read = |name: String| {
        let mut blocks = blocks(&fs::read_to_string(repository.join(&name)).expect("a page in UTF-8"));
        blocks.retain(&is_wanted);
        (name, blocks)
    };
    names.into_iter().map(read).collect()
}

fn blocks(page: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = page.lines().enumerate();
    while let Some((index, opening)) = lines.next() {
        let (indent, rest) = opening.split_at(opening.len() - opening.trim_start().len());
        let (fence, label) = rest.split_at(rest.len() - rest.trim_start_matches('`').len());
        if fence.len() >= 3 && !label.contains('`') {
            let inside = lines.by_ref().map(|(_, line)| line.strip_prefix(indent).unwrap_or(line));
            let lines = inside.take_while(|line| line.trim_end() != fence).map(String::from).collect();
            blocks.push(Block { line: index + 1, label: label.trim().into(), lines });
        }
    }
    blocks
}
