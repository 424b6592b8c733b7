//! Joining references to their base, and reading fragments.

use std::borrow::Cow;

pub(super) fn has_scheme(uri: &str) -> bool {
    uri.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
    })
}

/// `reference` as seen from `base`. Neither has a fragment; a base with no scheme is a relative path.
pub(super) fn join(base: &str, reference: &str) -> Option<String> {
    if reference.is_empty() {
        Some(base.into())
    } else if has_scheme(reference) {
        url::Url::parse(reference).ok().map(String::from)
    } else if has_scheme(base) {
        url::Url::parse(base).and_then(|base| base.join(reference)).ok().map(String::from)
    } else {
        Some(join_paths(base, reference))
    }
}

/// Unlike a URL, a relative path keeps the `..` that leads out of its first folder.
pub(super) fn join_paths(base: &str, reference: &str) -> String {
    let folder = base.rsplit_once('/').map(|(folder, _)| folder).filter(|_| !reference.starts_with('/'));
    let mut parts = Vec::new();
    for part in folder.into_iter().flat_map(|folder| folder.split('/')).chain(reference.split('/')) {
        match part {
            "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// Undoes percent-encoding. A `%` that starts no escape stands for itself.
pub(super) fn decode(text: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy()
}

/// One step of a JSON Pointer, as the key that it names.
pub(super) fn unescape(token: &str) -> Cow<'_, str> {
    if token.contains('~') { token.replace("~1", "/").replace("~0", "~").into() } else { token.into() }
}
