//! The keywords and literals that exist only in JavaScript. Their functions are in `js-keywords.ts`.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use callpact::define::{Comparator, Dialect};
use callpact::schema::{Builder, Host, Node, Step, Types};
use callpact::{Schema, Scope, Value, definition};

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

/// How the word of a `Date`'s bound says each comparator, and how a definition does.
const RELATIONS: [(Comparator, &str, &str); 5] = [
    (Comparator::Above, "after", "Date > "),
    (Comparator::AtLeast, "at or after", "Date >= "),
    (Comparator::Below, "before", "Date < "),
    (Comparator::AtMost, "at or before", "Date <= "),
    (Comparator::Exactly, "at", ""),
];

/// Starts the word of a default's factory. The literal follows.
const DEFAULT: &str = "= ";

/// Built once, because the core tells steps apart by their identity.
static KEYWORDS: LazyLock<HashMap<&str, Schema>> = LazyLock::new(|| {
    let mut keywords: HashMap<_, _> = KINDS.map(|(word, expected)| (word, foreign(word, expected))).into();
    for (word, input) in MORPHS {
        let input = keywords.get(input).cloned().or_else(|| definition!(input).build().ok());
        keywords
            .extend(input.map(|input| (word, input.with_step(Callback::host(word, CallbackRole::Morph)))));
    }
    keywords.extend(keywords["symbol"].or("string").ok().map(|key| ("Key", key)));
    let json = definition!("object.json").build().ok();
    let is_json = Callback::host("object.json", CallbackRole::Narrow);
    keywords.extend(json.map(|json| ("object.json", json.with_step(is_json))));
    keywords
});

/// The scope of a definition that has no aliases.
pub(crate) static AMBIENT: LazyLock<Scope> = LazyLock::new(|| in_javascript(Scope::default()));

pub(crate) fn in_javascript(scope: Scope) -> Scope {
    scope.with_dialect(Arc::new(JavaScript))
}

/// How a definition writes the function that has this word.
pub(crate) fn as_written(word: &str) -> String {
    let bound =
        word.strip_prefix("Date ").and_then(|rest| rest.rsplit_once(' ')).and_then(|(relation, instant)| {
            let (.., written) = RELATIONS.iter().find(|(_, known, _)| *known == relation)?;
            Some(format!("{written}d'{instant}'"))
        });
    bound.unwrap_or_else(|| word.strip_prefix(DEFAULT).unwrap_or(word).into())
}

/// The instant of a `d'…'` literal or of a number of milliseconds, in one spelling.
fn instant(literal: &str) -> Option<Value> {
    let given = match literal.strip_prefix('d') {
        Some(quoted) => quoted.get(1..quoted.len().checked_sub(1)?)?.into(),
        None => Value::Number(literal.parse().ok()?),
    };
    request(vec!["instant".into(), given])
}

fn foreign(word: &str, expected: &str) -> Schema {
    Schema::foreign(expected, Callback::host(word, CallbackRole::Test))
}

/// The instances of a class, or one value that is not JSON: what the user's function `id` passes.
pub(crate) fn tested(id: u32, about: &Value, types: Types) -> Schema {
    let test = Callback::of_user(id, CallbackRole::Test, about);
    let mut node = Node { steps: vec![Step::Host(test)], ..Node::of(types) };
    node.notes_mut().wording.get_or_insert_default().expected = about["expected"].as_str().map(Into::into);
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
        let (_, relation, _) = RELATIONS.iter().find(|(known, ..)| *known == comparator)?;
        let limit = format!("{relation} {}", instant(literal)?.as_str()?);
        Some(foreign(&format!("Date {limit}"), &format!("a Date {limit}")))
    }

    fn default(&self, literal: &str) -> Option<Arc<dyn Host>> {
        let word = match literal.as_bytes() {
            [b'd', b'\'' | b'"', ..] => format!("{DEFAULT}d'{}'", instant(literal)?.as_str()?),
            [b'-' | b'0'..=b'9', .., b'n']
                if literal[1..literal.len() - 1].bytes().all(|it| it.is_ascii_digit()) =>
            {
                format!("{DEFAULT}{literal}")
            }
            b"undefined" => format!("{DEFAULT}{literal}"),
            _ => return None,
        };
        Some(Callback::host(word, CallbackRole::Morph))
    }
}
