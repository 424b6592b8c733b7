//! Sizes before and after.

use callpact::wire::Target;
use callpact_analysis::stats::{Size, Stats};

use crate::{json, schema};

#[test]
fn bytes_and_references_are_counted_on_the_minified_form() {
    let text = r##"{"properties":{"$ref":{"$ref":"#/$defs/é"}},"$defs":{"é":{"type":"string"}}}"##;
    let stats = Stats::of(&json(text), schema(text).wire(Target::Llm).schema());
    assert_eq!((stats.before.bytes, stats.before.refs, stats.after.refs), (text.len(), 1, 0));
    assert_eq!(Stats::total(&[stats, stats]).before.bytes, 2 * text.len());
}

#[test]
fn tokens_are_counted_only_with_their_feature() {
    assert_eq!(Size::of(&"hello world".into()).tokens, cfg!(feature = "tokens").then_some(2));
}
