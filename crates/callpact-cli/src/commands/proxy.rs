//! `callpact proxy`.

use std::io::Write;
use std::path::{Path, PathBuf};

use callpact::wire::Target;
use callpact_analysis::snapshot::Snapshot;
use callpact_contract::contract::Pointer;
use callpact_mcp::{Journal, Options, stdio};

use crate::escape::one_line;
use crate::failure::{Exit, Failure};
use crate::load::Source;
use crate::output::Output;
use crate::server::ServerOptions;

/// Stand in front of an MCP server, and repair or refuse the calls of its tools
#[derive(clap::Args)]
#[command(after_help = "Example:\n  callpact proxy -- npx -y @modelcontextprotocol/server-filesystem .")]
pub(crate) struct Args {
    /// Serve the tools in this provider's form, and decode their calls
    #[arg(long = "for", value_name = "TARGET", conflicts_with = "observe")]
    target: Option<Target>,
    /// Report what would be repaired or refused, and change nothing
    #[arg(long)]
    observe: bool,
    /// Hide and refuse every tool that is not as this snapshot has it
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Record calls in this SQLite file or postgres:// URL
    #[arg(long, value_name = "LEDGER")]
    ledger: Option<PathBuf>,
    /// Mask this path of every tool's arguments in the ledger, such as /password; may be repeated
    #[arg(long, value_name = "PATH", requires = "ledger")]
    sensitive: Vec<Pointer>,
    #[command(flatten)]
    server: ServerOptions,
}

pub(crate) fn run(args: Args, _: &mut Output) -> Result<Exit, Failure> {
    if args.target == Some(Target::Prompt) {
        return Err(Failure::usage("--for prompt gives text, and MCP needs schemas"));
    }
    let server = args.server.command()?;
    let program = server.get_program().to_owned();
    let options = Options {
        target: args.target,
        observe: args.observe,
        snapshot: args.snapshot.as_deref().map(read_snapshot).transpose()?,
        sensitive: args.sensitive.clone(),
        patience: args.server.patience(),
        ..Options::default()
    };
    let journal = args.ledger.map(|location| Journal::start(location, args.sensitive, log));
    stdio::relay(server, options, journal, log)
        .map(Exit::Server)
        .map_err(|error| Failure::io("run", program, &error))
}

fn read_snapshot(path: &Path) -> Result<Snapshot, Failure> {
    let stored = Source::read(path)?;
    Snapshot::read(stored.document.value()).map_err(|error| stored.fault(error))
}

fn log(text: &str) {
    // One write, as the server shares the stream.
    _ = std::io::stderr().write_all(format!("callpact: {}\n", one_line(text)).as_bytes());
}
