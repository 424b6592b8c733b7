//! The `callpact` command, as a function: arguments, files and printing only.

#[doc(hidden)]
pub mod code;
mod commands;
mod failure;
mod field;
mod github;
mod http;
mod identity;
mod input;
mod judge;
mod keys;
mod lines;
mod load;
mod output;
mod place;
mod policy;
mod progress;
mod replace;
mod report_format;
mod server;
mod table;
mod wrap;
mod writers;

use std::ffi::OsString;

use callpact::escape;
use clap::Parser;

use crate::failure::Exit;
use crate::output::Output;

/// The contract layer between a language model and the code that acts on its output.
#[derive(Parser)]
#[command(name = "callpact", bin_name = "callpact", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// Print results as JSON
    #[arg(long, global = true)]
    json: bool,
}

const AFTER_HELP: &str = "\
As installed by pip or npm, the command also takes a name in code wherever it takes a
schema, tools or a contract: app.models:Ticket, or ./tools.js#tools. That runs the code.

Exit status:
  0  accepted, or nothing wrong
  1  refused, or a check failed
  2  bad usage, a bad schema, or a file that cannot be read or written";

/// Runs the command line `args`, which leaves out the program's name, and gives the exit status.
///
/// It uses the process's standard streams and never ends the process.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    let args = std::iter::once("callpact".into()).chain(args.into_iter().map(Into::into));
    let exit = match Cli::try_parse_from(args) {
        Ok(Cli { command, json }) => {
            let mut out = Output::new(json);
            let result = command.run(&mut out);
            let written = out.finish();
            result.and_then(|exit| written.map(|()| exit)).unwrap_or_else(|failure| failure.report())
        }
        Err(error) => {
            _ = error.print();
            if error.use_stderr() { Exit::Usage } else { Exit::Ok }
        }
    };
    exit.code()
}

/// [`run`] in the process of the npm package or the wheel, which loads the code that an argument names.
///
/// It takes over the process's signals, so the caller should exit afterwards.
#[doc(hidden)]
pub fn run_in(package: code::Package, args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    package.install();
    run(args)
}
