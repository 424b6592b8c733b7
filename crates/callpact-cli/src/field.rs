//! One field of a JSON record.

use std::borrow::Cow;

use callpact::json::{
    MAX_DEPTH, Scanner, SyntaxError, SyntaxErrorKind, keep_half_pairs, text_with_half_pairs,
};
use callpact::{Code, Error, Path, Refusal};

/// The text that the field `name` holds if it is a string, and otherwise its JSON text.
pub(crate) fn field<'a>(record: &'a str, name: &str) -> Result<Cow<'a, str>, Refusal> {
    strict_field(record, name).or_else(|refusal| {
        let is_only_cut = strict_field(&keep_half_pairs(record), name).is_ok();
        is_only_cut.then(|| text_with_half_pairs(record, name)).flatten().map(Cow::Owned).ok_or(refusal)
    })
}

fn strict_field<'a>(record: &'a str, name: &str) -> Result<Cow<'a, str>, Refusal> {
    let mut scanner = Scanner::starting_at(record, if record.starts_with('\u{feff}') { 3 } else { 0 });
    if scanner.peek() != Some(b'{') {
        let expected = format!("a JSON object with the field {name}");
        return Err(Error::new(Code::Domain, Path::root(), expected, "").into());
    }
    let mut found = None;
    let mut more = scanner.enter(b'}');
    while more {
        let wanted = scanner.key()? == name;
        let (first, offset) = (scanner.peek(), scanner.offset());
        let text = if wanted && first == Some(b'"') {
            scanner.string()?
        } else {
            scanner.skip(MAX_DEPTH)?;
            Cow::Borrowed(&record[offset..scanner.offset()])
        };
        if wanted && found.replace(text).is_some() {
            return Err(SyntaxError { kind: SyntaxErrorKind::DuplicateKey, offset }.into());
        }
        more = scanner.more(b'}')?;
    }
    scanner.finish()?;
    found.ok_or_else(|| {
        Error::new(Code::Required, Path::root().join(name), "a field of the record", "missing").into()
    })
}
