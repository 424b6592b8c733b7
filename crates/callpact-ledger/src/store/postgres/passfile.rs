//! libpq's file of passwords, whose lines are `host:port:database:user:password`.

use std::path::Path;

/// The password of the first line that fits, in which `*` stands for anything.
///
/// As in libpq, a file that is missing or that others can read is not used.
pub(super) fn look_up(file: &Path, wanted: [&str; 4]) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let bytes = std::fs::read(file).ok()?;
    String::from_utf8_lossy(&bytes).lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = fields(line).into_iter();
        let fits = wanted.iter().all(|wanted| fields.next().is_some_and(|it| it == "*" || it == *wanted));
        fields.next().filter(|_| fits)
    })
}

/// Splits a line at each colon that has no backslash before it.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}
