//! The options that `parse`, `proxy` and `gateway` turn into a guard's policy.

use std::path::PathBuf;

use callpact::Unknown;
use callpact::guard::{Policy, ToolNames};
use callpact::wire::Target;
use callpact_contract::contract::Contract;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::failure::Failure;
use crate::load::SchemaOptions;

/// What an option that names tools holds when it is given with no name.
pub(crate) const EVERY_TOOL: &str = "*";

/// What one `--sensitive` gives, which may have commas between several paths.
pub(crate) type Pointers = Vec<callpact::mask::Pointer>;

#[derive(clap::Args)]
pub(crate) struct LevelOptions {
    /// Calls of this tool, or of all, cannot be undone, so repair less; may be repeated
    #[arg(long, value_name = "TOOL", num_args = 0..=1, default_missing_value = EVERY_TOOL)]
    destructive: Vec<String>,
    /// Calls of this tool, or of all, change nothing, so read them as data; may be repeated
    #[arg(long, value_name = "TOOL", num_args = 0..=1, default_missing_value = EVERY_TOOL)]
    read_only: Vec<String>,
    /// Take every tool that has no hints for destructive
    #[arg(long)]
    assume_destructive: bool,
    #[command(flatten)]
    aliases: AliasOptions,
}

#[derive(clap::Args)]
pub(crate) struct AliasOptions {
    /// Take a call of the tool OLD for one of NEW, which it was renamed to; may be repeated
    #[arg(long = "alias", value_name = "OLD=NEW", value_parser = old_and_new_name)]
    pub(crate) pairs: Vec<(String, String)>,
}

fn old_and_new_name(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((old, new)) if old == new => Err("the two names are the same"),
        Some((old, new)) if !old.is_empty() && !new.is_empty() => Ok((old.into(), new.into())),
        _ => Err("expected a tool's old name and its new one, as OLD=NEW"),
    }
}

impl LevelOptions {
    pub(crate) fn added_to(&self, policy: Policy) -> Policy {
        Policy {
            destructive: tool_names(self.destructive.clone()),
            read_only: tool_names(self.read_only.clone()),
            assume_destructive: self.assume_destructive,
            aliases: self.aliases.pairs.clone(),
            ..policy
        }
    }
}

/// The contracts of a server's `--contract` options.
pub(crate) fn read_contracts(paths: &[PathBuf]) -> Result<Vec<Contract>, Failure> {
    let mut contracts: Vec<Contract> = Vec::new();
    for path in paths {
        let file = SchemaOptions::default().open(path)?;
        let (contract, name) = (file.contract()?, &file.source.name);
        if contract.calls_functions() && file.own_contract().is_none() {
            return Err(Failure::usage(format_args!(
                "{name} calls a program's functions, which the command lacks"
            )));
        }
        if contracts.iter().any(|earlier| earlier.name() == contract.name()) {
            return Err(Failure::usage(format_args!("{name} is a second contract for {}", contract.name())));
        }
        contracts.push(contract);
    }
    Ok(contracts)
}

/// [`read_contracts`] for a server that is starting. Each contract follows `write` in its file, and edits are logged.
pub(crate) fn follow_contracts(paths: &[PathBuf]) -> Result<Vec<Contract>, Failure> {
    let contracts = read_contracts(paths)?;
    for contract in contracts.iter().filter(|contract| contract.file().is_some()) {
        contract.follow(|edit| crate::output::log(&edit.to_string())).map_err(Failure::usage)?;
    }
    Ok(contracts)
}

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
