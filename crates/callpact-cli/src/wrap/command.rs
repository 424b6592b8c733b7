//! The command line that starts the proxy from a client's configuration.

use std::env;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, ValueHint};

use crate::code::{Package, Reference};
use crate::failure::Failure;

/// The proxy's option that tells `--undo` what an entry looked like. The proxy itself ignores it.
pub(super) const UNDO_AS: &str = "--undo-as";
/// The options that are about the file, and are not written into it.
const OWN_OPTIONS: [&str; 5] = ["wrap", "undo", "only", "yes", "undo-as"];
/// The options that are about one server or one port.
const SERVER_OPTIONS: [&str; 4] = ["url", "listen", "header", "header-from-env"];
/// The variable that names the program to write.
const PROGRAM_VARIABLE: &str = "CALLPACT_COMMAND";

/// Keeps a command's arguments as they were given, so that they can be written out again.
pub(super) struct GivenArguments(pub(super) ArgMatches);

impl clap::FromArgMatches for GivenArguments {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(matches.clone()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0 = matches.clone();
        Ok(())
    }
}

impl clap::Args for GivenArguments {
    fn augment_args(command: clap::Command) -> clap::Command {
        command
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        command
    }
}

pub(super) struct ProxyCommand {
    pub(super) program: String,
    /// What the program runs, where that is an interpreter.
    script: Option<String>,
    pub(super) options: Vec<String>,
}

impl ProxyCommand {
    /// The proxy with those options of `definition` that were `given`.
    pub(super) fn new(definition: &clap::Command, given: &ArgMatches) -> Result<Self, Failure> {
        let mut options = Vec::new();
        for argument in definition.get_arguments() {
            let id = argument.get_id().as_str();
            if given.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let Some(name) = argument.get_long().filter(|name| !SERVER_OPTIONS.contains(name)) else {
                return Err(Failure::usage(
                    "--wrap takes its servers from the file, and no option for one server",
                ));
            };
            if OWN_OPTIONS.contains(&name) {
                continue;
            }
            if !argument.get_action().takes_values() {
                options.push(format!("--{name}"));
                continue;
            }
            for value in given.get_raw(id).into_iter().flatten() {
                match portable_value(argument, value.as_ref())? {
                    value if value.starts_with('-') => options.push(format!("--{name}={value}")),
                    value => options.extend([format!("--{name}"), value]),
                }
            }
        }
        let (program, script) = own_command()?;
        Ok(Self { program, script, options })
    }

    /// Refuses a script that npm may delete at any time, after which no wrapped server would start.
    pub(super) fn check_lasts(&self) -> Result<(), Failure> {
        if self.script.as_ref().is_some_and(|script| Path::new(script).iter().any(|part| part == "_npx")) {
            return Err(Failure::usage("this copy of callpact is in npx's cache, which does not last")
                .with_hint("install it with `npm install --global callpact`, and run that"));
        }
        Ok(())
    }

    /// The words after the program, up to those that name the server.
    pub(super) fn arguments(&self) -> Vec<String> {
        self.script.iter().cloned().chain(["proxy".into()]).chain(self.options.iter().cloned()).collect()
    }
}

/// An option's value as it must be written for a client, which starts its servers in a folder of its own choice.
fn portable_value(argument: &Arg, value: &Path) -> Result<String, Failure> {
    let text = as_text(value)?;
    if let Some((_, address)) = text.split_once("://") {
        let has_password = address.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'));
        if has_password || address.contains("password=") {
            return Err(Failure::usage(
                "the URL has a password, which would show in the file and on command lines",
            )
            .with_hint("leave it out, and keep it in ~/.pgpass"));
        }
        return Ok(text);
    }
    if argument.get_value_hint() != ValueHint::AnyPath || text == ":memory:" {
        return Ok(text);
    }
    if argument.get_long() == Some("contract") && Reference::in_argument(value).is_some_and(|it| !it.is_file)
    {
        return Err(Failure::usage(format_args!("a client starts the proxy where {text} may not be found"))
            .with_hint("name the module by its file, as in app/contracts.py:ticket"));
    }
    as_text(&std::path::absolute(value).map_err(|error| Failure::io("find", value, &error))?)
}

fn as_text(path: &Path) -> Result<String, Failure> {
    let text = path.to_str().ok_or_else(|| Failure::usage(format_args!("{} is not UTF-8", path.display())));
    text.map(String::from)
}

/// The whole paths of this program and of its script, since a desktop client does not have the `PATH` of a shell.
fn own_command() -> Result<(String, Option<String>), Failure> {
    if let Some(named) = env::var_os(PROGRAM_VARIABLE).filter(|named| !named.is_empty()) {
        return Ok((as_text(named.as_ref())?, None));
    }
    let is_callpact = |path: &PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"callpact"))
    };
    let (own, script) = match Package::current() {
        Some(package) => (package.program.as_ref().map(PathBuf::from), package.script.clone()),
        None => (env::current_exe().ok().filter(is_callpact), None),
    };
    let Some(own) = own else {
        return Err(Failure::usage("cannot tell which command starts callpact")
            .with_hint(format_args!("set {PROGRAM_VARIABLE} to its whole path")));
    };
    // A package manager's link keeps its place when an upgrade moves the file behind it.
    let is_own = |path: &PathBuf| path.canonicalize().is_ok_and(|target| target == own);
    let link = on_path(if script.is_some() { "node" } else { "callpact" }).find(is_own);
    Ok((as_text(link.as_ref().unwrap_or(&own))?, script))
}

/// The files called `name` in the folders of `PATH`.
pub(super) fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    folders
        .into_iter()
        .map(move |folder| folder.join(name))
        .filter(|path| path.is_absolute() && path.is_file())
}
