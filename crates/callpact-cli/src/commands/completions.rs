//! `callpact completions`.

use clap::CommandFactory;

use crate::Cli;
use crate::failure::{Exit, Failure};
use crate::output::Output;

/// Print the script that completes commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(callpact completions bash)")]
pub(crate) struct Args {
    /// The shell to write for
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "callpact", &mut script);
    let script = String::from_utf8_lossy(&script);
    if out.wants_json() {
        out.json(&callpact::object! { "shell" => args.shell.to_string(), "script" => &*script });
    } else {
        out.data(&script);
    }
    Ok(Exit::Ok)
}
