//! The options that `parse` and `proxy` turn into a guard's policy.

use callpact::Unknown;
use callpact::guard::ToolNames;
use callpact::wire::Target;
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// What an option that names tools holds when it is given with no name.
pub(crate) const EVERY_TOOL: &str = "*";

/// What one `--sensitive` gives, which may have commas between several paths.
pub(crate) type Pointers = Vec<callpact::mask::Pointer>;

pub(crate) fn tool_names(names: Vec<String>) -> ToolNames {
    if names.iter().any(|name| name == EVERY_TOOL) { ToolNames::All } else { ToolNames::Only(names) }
}

pub(crate) fn unknown_parser() -> impl TypedValueParser<Value = Unknown> {
    PossibleValuesParser::new(["strip", "keep", "reject", "drop", "forward"])
        .try_map(|name| name.parse::<Unknown>())
}

pub(crate) fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(Target::as_str)).try_map(|name| name.parse::<Target>())
}
