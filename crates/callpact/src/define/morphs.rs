//! The keywords that convert.

use icu_normalizer::{
    ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing,
};

use super::formats;
use crate::json::Value;
use crate::schema::{Morph, Node, Step, Types};

/// A conversion of a string.
macro_rules! of_text {
    ($name:literal, $expected:literal, $output:ident, |$text:ident| $converted:expr) => {
        Morph {
            name: $name,
            expected: $expected,
            takes: Types::NONE,
            output: Types::$output,
            convert: |value| value.as_str().and_then(|$text| $converted),
        }
    };
    ($name:literal, |$text:ident| $converted:expr) => {
        Morph { takes: Types::STRING, ..of_text!($name, "a string", STRING, |$text| Some($converted.into())) }
    };
}

static ALL: [Morph; 13] = [
    of_text!("string.trim", |text| formats::trim(text)),
    of_text!("string.lower", |text| text.to_lowercase()),
    of_text!("string.upper", |text| text.to_uppercase()),
    of_text!("string.capitalize", |text| capitalize(text)),
    of_text!("string.normalize.NFC", |text| Composing::new_nfc().normalize(text).into_owned()),
    of_text!("string.normalize.NFD", |text| Decomposing::new_nfd().normalize(text).into_owned()),
    of_text!("string.normalize.NFKC", |text| Composing::new_nfkc().normalize(text).into_owned()),
    of_text!("string.normalize.NFKD", |text| Decomposing::new_nfkd().normalize(text).into_owned()),
    of_text!("string.integer.parse", "an integer string", INTEGER, |text| read_number(text)),
    of_text!("string.numeric.parse", "a numeric string", NUMBER, |text| read_number(text)),
    of_text!("string.json.parse", "a JSON string", JSON, |text| formats::read_json(text)),
    of_text!("parse.boolean", "\"true\" or \"false\"", BOOLEAN, |text| text.parse().ok().map(Value::Bool)),
    Morph {
        name: "object.json.stringify",
        expected: "JSON data",
        takes: Types::JSON,
        output: Types::STRING,
        convert: |value| Some(value.to_string().into()),
    },
];

const SYNONYMS: [(&str, &str); 4] = [
    ("string.normalize", "string.normalize.NFC"),
    ("parse.number", "string.numeric.parse"),
    ("parse.integer", "string.integer.parse"),
    ("parse.json", "string.json.parse"),
];

/// What `Array.liftFrom` does to a lone value.
pub(super) static LIFT: Morph = Morph {
    name: "Array.liftFrom",
    expected: "JSON data",
    takes: Types::JSON,
    output: Types::ARRAY,
    convert: |value| Some(Value::Array(vec![value.clone()])),
};

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|morph| morph.name).chain(SYNONYMS.map(|(name, _)| name))
}

/// The node for the converting keyword `name`.
pub(super) fn node(name: &str) -> Option<Node> {
    let name = SYNONYMS.iter().find(|(synonym, _)| *synonym == name).map_or(name, |(_, name)| name);
    let morph = ALL.iter().find(|morph| morph.name == name)?;
    let input = match name {
        "string.integer.parse" => formats::node(&formats::INTEGER),
        "string.numeric.parse" => formats::node(&formats::NUMERIC),
        "parse.boolean" => Node::literals(vec!["true".into(), "false".into()]),
        "object.json.stringify" => Node::of(Types::CONTAINER),
        _ => Node::of(Types::STRING),
    };
    Some(Node { steps: vec![Step::Convert(morph)], ..input })
}

fn capitalize(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A numeric string is a JSON number, except that it may lack the zero of `0.5`.
fn read_number(text: &str) -> Option<Value> {
    text.parse().or_else(|_| text.replacen('.', "0.", 1).parse()).ok().map(Value::Number)
}
