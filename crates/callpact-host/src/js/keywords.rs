//! The keywords and literals that exist only in JavaScript. Their functions are in `js-keywords.ts`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use callpact::define::{Comparator, Dialect};
use callpact::schema::{Builder, Node, Step, Types};
use callpact::{Schema, Scope, definition};

use crate::js::callback::{Callback, CallbackRole};
use crate::js::session::request;

/// Each kind of value, with what follows "must be".
const KINDS: [(&str, &str); 17] = [
    ("undefined", "undefined"),
    ("bigint", "a bigint"),
    ("symbol", "a symbol"),
    ("number.NaN", "NaN"),
    ("number.Infinity", "Infinity"),
    ("number.NegativeInfinity", "-Infinity"),
    ("Date", "a Date"),
    ("Function", "a function"),
    ("RegExp", "a RegExp"),
    ("Error", "an Error"),
    ("File", "a File"),
    ("FormData", "a FormData"),
    ("Map", "a Map"),
    ("Set", "a Set"),
    ("WeakMap", "a WeakMap"),
    ("WeakSet", "a WeakSet"),
    ("Promise", "a Promise"),
];

/// Each conversion, with what it takes.
const MORPHS: [(&str, &str); 8] = [
    ("string.date.parse", "string.date"),
    ("parse.date", "string.date"),
    ("string.date.iso.parse", "string.date.iso"),
    ("string.date.epoch.parse", "string.date.epoch"),
    ("string.url.parse", "string.url"),
    ("parse.url", "string.url"),
    ("parse.bigint", "string.integer"),
    ("FormData.parse", "FormData"),
];

/// Built once, because the core tells steps apart by their identity.
static KEYWORDS: LazyLock<HashMap<&str, Schema>> = LazyLock::new(|| {
    let mut keywords: HashMap<_, _> = KINDS.map(|(word, expected)| (word, foreign(word, expected))).into();
    for (word, input) in MORPHS {
        let input = keywords.get(input).cloned().or_else(|| definition!(input).build().ok());
        keywords
            .extend(input.map(|input| (word, input.with_step(Callback::host(word, CallbackRole::Morph)))));
    }
    keywords.extend(keywords["symbol"].or("string").ok().map(|key| ("Key", key)));
    keywords
});

/// The scope of a definition that has no aliases.
pub(crate) static AMBIENT: LazyLock<Scope> = LazyLock::new(|| in_javascript(Scope::default()));

pub(crate) fn in_javascript(scope: Scope) -> Scope {
    scope.with_dialect(Arc::new(JavaScript))
}

fn foreign(word: &str, expected: &str) -> Schema {
    Schema::foreign(expected, Callback::host(word, CallbackRole::Test))
}

/// The instances of a class, or one value that is not JSON: what the user's function `id` passes.
pub(crate) fn tested(id: u32, expected: &str, types: Types) -> Schema {
    let mut node =
        Node { steps: vec![Step::Host(Callback::host(id, CallbackRole::Test))], ..Node::of(types) };
    node.notes_mut().wording.get_or_insert_default().expected = Some(expected.into());
    let mut builder = Builder::default();
    let root = builder.add(node);
    builder.finish(root).expect("one node with no children has no loop").into()
}

#[derive(Debug)]
struct JavaScript;

impl Dialect for JavaScript {
    fn word(&self, word: &str) -> Option<Schema> {
        match word.as_bytes() {
            b"string" | b"number" | b"number.integer" | b"boolean" => None,
            [b'd', b'\'' | b'"', ..] => self.bound(Comparator::Exactly, word),
            [b'x', b'/', ..] => {
                let pattern = definition!(&word[1..]).build().ok()?;
                Some(pattern.with_step(Callback::host(word, CallbackRole::Morph)))
            }
            [b'-' | b'0'..=b'9', .., b'n'] => Some(foreign(word, word)),
            _ => KEYWORDS.get(word).cloned(),
        }
    }

    fn bound(&self, comparator: Comparator, literal: &str) -> Option<Schema> {
        let date = literal.strip_prefix('d').and_then(|quoted| quoted.get(1..quoted.len() - 1))?;
        let instant = request(vec!["instant".into(), date.into()])?;
        let relation = match comparator {
            Comparator::Above => "after",
            Comparator::AtLeast => "at or after",
            Comparator::Below => "before",
            Comparator::AtMost => "at or before",
            Comparator::Exactly => "at",
        };
        let limit = format!("{relation} {}", instant.as_str()?);
        Some(foreign(&format!("Date {limit}"), &format!("a Date {limit}")))
    }
}
