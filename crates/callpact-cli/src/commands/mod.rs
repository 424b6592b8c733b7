//! The commands, one a file.
//!
//! A command's module has an `Args`, whose doc comment is its help and whose `after_help` gives an
//! example, and a `run(args, out)`. A long `after_help` is a file in `help/`.

mod check;
mod completions;
mod diff;
mod draft;
mod export;
mod gateway;
mod init;
mod ledger;
mod migrate;
mod parse;
mod proxy;
mod snapshot;
mod validate;
mod wire;

use self::ledger::{drift, fixtures, keygen, prune, record, replay, review, status, ui};
use crate::failure::{Exit, Failure};
use crate::output::Output;

macro_rules! commands {
    ($($name:ident => $module:ident,)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command { $($name(Box<$module::Args>),)* }

        impl Command {
            pub(crate) fn run(self, out: &mut Output) -> Result<Exit, Failure> {
                match self { $(Self::$name(args) => $module::run(*args, out),)* }
            }
        }
    };
}

// In the order of `callpact --help`.
commands! {
    Validate => validate,
    Parse => parse,
    Export => export,
    Wire => wire,
    Diff => diff,
    Snapshot => snapshot,
    Init => init,
    Draft => draft,
    Check => check,
    Migrate => migrate,
    Record => record,
    Review => review,
    Replay => replay,
    Fixtures => fixtures,
    Drift => drift,
    Status => status,
    Ui => ui,
    Prune => prune,
    Keygen => keygen,
    Gateway => gateway,
    Proxy => proxy,
    Completions => completions,
}
