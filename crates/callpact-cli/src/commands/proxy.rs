//! `callpact proxy`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use callpact::Unknown;
use callpact::guard::Policy;
use callpact::mask::Pointer;
use callpact::wire::Target;
use callpact_analysis::snapshot::Snapshot;
use callpact_http::ListenAddress;
use callpact_mcp::http::{self, Local, LocalLimits, Remote, Server, Setup};
use callpact_mcp::{Options, stdio};

use crate::failure::{Exit, Failure};
use crate::http::HttpOptions;
use crate::keys::PublicKey;
use crate::load::Source;
use crate::output::{Output, log};
use crate::policy::{LevelOptions, Pointers, follow_contracts, read_contracts, unknown_parser};
use crate::server::ServerOptions;
use crate::wrap::WrapOptions;

/// Stand in front of an MCP server, and repair or refuse the calls of its tools
#[derive(clap::Args)]
#[command(after_help = include_str!("help/proxy.txt").trim_ascii_end())]
// A message may be as large over HTTP as over standard input.
#[command(mut_arg("max_body", |arg| arg.default_value("64MiB")))]
pub(crate) struct Args {
    #[command(flatten)]
    wrap: WrapOptions,
    /// Serve the tools in this provider's form, and decode their calls
    #[arg(long = "for", value_name = "TARGET", conflicts_with = "observe")]
    target: Option<Target>,
    /// What to do with undeclared keys
    #[arg(long, value_name = "POLICY", default_value = "forward", value_parser = unknown_parser())]
    unknown: Unknown,
    #[command(flatten)]
    levels: LevelOptions,
    /// Hold the tool that has this contract's name to it; may be repeated. The client is offered its `write` version, and the server gets the newest
    #[arg(long = "contract", value_name = "FILE")]
    contracts: Vec<PathBuf>,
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
    #[arg(long, value_name = "PATH", requires = "ledger", value_parser = Pointer::list)]
    sensitive: Vec<Pointers>,
    #[command(flatten)]
    public_key: PublicKey,
    #[command(flatten)]
    server: ServerOptions,
    /// Serve Streamable HTTP on this port of 127.0.0.1, or on HOST:PORT, in place of standard input and output
    #[arg(long, value_name = "ADDR")]
    listen: Option<ListenAddress>,
    /// The most sessions with a server that is a command; each has a process. Past that, one that has been idle for a minute is ended, or else the client gets 503
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    max_sessions: u32,
    /// How long such a process lives on while no client is connected to it
    #[arg(long, value_name = "SECONDS", default_value_t = 1800, value_parser = clap::value_parser!(u32).range(1..))]
    session_timeout: u32,
    #[command(flatten)]
    http: HttpOptions,
}

/// How the client and the server are reached.
enum Transports {
    Stdio(Command),
    Bridge(Box<Remote>),
    Listen(ListenAddress, Server),
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    if args.target == Some(Target::Prompt) {
        return Err(Failure::usage("--for prompt gives text, and MCP needs schemas"));
    }
    if let Some(config) = args.wrap.file() {
        // A mistake in these would stop every server, where only the client's log shows it.
        read_contracts(&args.contracts)?;
        args.snapshot.as_deref().map(read_snapshot).transpose()?;
        args.public_key.check_with(args.ledger.as_deref())?;
        return args.wrap.run::<Args>(config, out);
    }
    let limits = args.http.limits();
    let transports = match (args.listen, args.server.remote(limits)?) {
        (None, None) => Transports::Stdio(args.server.command()?()),
        (None, Some(remote)) => Transports::Bridge(Box::new(remote)),
        (Some(address), Some(remote)) => Transports::Listen(address, Server::Remote(Arc::new(remote))),
        (Some(address), None) => {
            let session_timeout = Duration::from_secs(args.session_timeout.into());
            let limits =
                LocalLimits { max_sessions: args.max_sessions as usize, session_timeout, http: limits };
            Transports::Listen(
                address,
                Server::Local(Arc::new(Local::new(args.server.command()?, limits, log))),
            )
        }
    };
    let options = Options {
        policy: Policy {
            target: args.target,
            unknown: args.unknown,
            sensitive: args.sensitive.concat(),
            ..args.levels.added_to(Policy::proxy())
        },
        contracts: follow_contracts(&args.contracts)?,
        observe: args.observe,
        snapshot: args.snapshot.as_deref().map(read_snapshot).transpose()?,
        patience: args.server.patience(),
        ..Options::default()
    };
    let journal = args.public_key.start_journal("mcp", args.ledger)?.map(Arc::new);
    let setup = Setup { options, limits, journal: journal.clone(), log };
    let ended = match transports {
        Transports::Stdio(server) => {
            let program = server.get_program().to_owned();
            let status = stdio::relay(server, setup.options, setup.journal, log);
            status.map(Exit::Server).map_err(|error| Failure::io("run", program, &error))
        }
        Transports::Bridge(remote) => http::bridge(*remote, setup).map(|()| Exit::Ok).map_err(Failure::usage),
        Transports::Listen(address, server) => listen(&address, &args.http, server, setup),
    };
    if let Some(lost @ 1..) = journal.map(|journal| journal.finish()) {
        log(&format!("{lost} call(s) were not recorded"));
    }
    ended
}

fn listen(
    address: &ListenAddress,
    http: &HttpOptions,
    server: Server,
    setup: Setup,
) -> Result<Exit, Failure> {
    let handler = http::listen(server.clone(), setup);
    let served = callpact_http::block_on(async {
        http.bind(address).await?.serve(handler).await.map_err(Failure::usage)
    });
    if let Server::Local(local) = server {
        local.stop();
    }
    if let cut @ 1.. = served.map_err(Failure::usage)?? {
        log(&format!("{cut} request(s) were still open, and were cut off"));
    }
    Ok(Exit::Ok)
}

fn read_snapshot(path: &Path) -> Result<Snapshot, Failure> {
    let stored = Source::read(path)?;
    Snapshot::read(stored.document.value()).map_err(|error| stored.fault(error))
}
