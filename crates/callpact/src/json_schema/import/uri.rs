//! Joining references to their base, and reading fragments.

use std::borrow::Cow;

use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

/// What people write in a reference although a URI may not hold it.
const NOT_IN_URI: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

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
        resolve(reference, "")
    } else if has_scheme(base) {
        resolve(base, reference)
    } else {
        Some(join_paths(base, reference))
    }
}

/// The URI that `reference` leads to from `base`, in the one spelling that equal URIs share.
fn resolve(base: &str, reference: &str) -> Option<String> {
    let [base, reference] = [base, reference].map(|text| utf8_percent_encode(text, NOT_IN_URI).to_string());
    let resolved = UriRef::parse(reference).ok()?.resolve_against(&Uri::parse(base).ok()?).ok()?.normalize();
    let is_bare_host = resolved.has_authority() && resolved.path().is_empty() && !resolved.has_query();
    Some(if is_bare_host { format!("{resolved}/") } else { resolved.into_string() })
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
