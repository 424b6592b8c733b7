//! `callpact gateway`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use callpact::exchange::{Exchange, ExchangeOptions};
use callpact::guard::{Policy, Terms};
use callpact::mask::Pointer;
use callpact::wire::{Api, Target};
use callpact::{Limits, Unknown};
use callpact_gateway::Gateway;
use callpact_http::ListenAddress;

use crate::failure::{Exit, Failure};
use crate::http::{HttpOptions, size};
use crate::keys::PublicKey;
use crate::output::{Output, log};
use crate::policy::{LevelOptions, Pointers, follow_contracts, unknown_parser};

/// Stand in front of a model's HTTP API, and repair or refuse its tool calls
#[derive(clap::Args)]
#[command(after_help = "Example:\n  callpact gateway --upstream https://api.openai.com\n  \
    OPENAI_BASE_URL=http://127.0.0.1:8787/v1 python agent.py")]
pub(crate) struct Args {
    /// The provider or model server; each request's path is appended to this URL
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Listen on this port of 127.0.0.1, or on HOST:PORT; port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: ListenAddress,
    /// Send the tools in this provider's form [default: by the URL and the model]
    #[arg(long = "for", value_name = "TARGET", conflicts_with = "observe")]
    target: Option<Target>,
    /// How often to ask the model again after a refusal
    #[arg(long, value_name = "N", default_value_t = ExchangeOptions::default().retries)]
    retries: u32,
    /// Recover the calls that the model writes in its text, and hand them on as real calls
    #[arg(long)]
    text_calls: bool,
    /// Report what would be repaired or refused, and change nothing
    #[arg(long)]
    observe: bool,
    /// The API of any POST whose path does not show one
    #[arg(long, value_name = "API")]
    api: Option<Api>,
    /// What to do with undeclared keys
    #[arg(long, value_name = "POLICY", default_value = "strip", value_parser = unknown_parser())]
    unknown: Unknown,
    #[command(flatten)]
    levels: LevelOptions,
    /// A further stop reason that means a normal end; may be repeated
    #[arg(long = "normal-stop", value_name = "REASON")]
    normal_stops: Vec<String>,
    /// Hold the tool or output format that has this contract's name to it; may be repeated. The model writes its `write` version, and the client gets the newest
    #[arg(long = "contract", value_name = "FILE")]
    contracts: Vec<PathBuf>,
    /// Record calls in this SQLite file or postgres:// URL
    #[arg(long, value_name = "LEDGER")]
    ledger: Option<PathBuf>,
    /// Mask this path of every tool's arguments in the ledger and in errors, such as /password; may be repeated
    #[arg(long, value_name = "PATH", value_parser = Pointer::list)]
    sensitive: Vec<Pointers>,
    /// The most that the bodies of all open requests may have together, in bytes or with KiB, MiB or GiB; a lone request always passes
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = size)]
    max_open_bodies: usize,
    /// How many threads serve the connections; one costs the least, so raise it only if the gateway fills a core
    // Threads wake each other, which costs each request more than it gains until one of them is busy.
    #[arg(long, value_name = "N", default_value = "1", value_parser = thread_count)]
    threads: NonZeroUsize,
    #[command(flatten)]
    public_key: PublicKey,
    #[command(flatten)]
    http: HttpOptions,
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .ok()
        .filter(|count: &NonZeroUsize| count.get() <= 256)
        .ok_or("expected a number from 1 to 256")
}

pub(crate) fn run(args: Args, _: &mut Output) -> Result<Exit, Failure> {
    let upstream = args.http.upstream("--upstream", &args.upstream)?;
    let policy = Policy {
        target: args.target,
        unknown: args.unknown,
        normal_stops: args.normal_stops,
        sensitive: args.sensitive.concat(),
        limits: Some(Limits { input_bytes: args.http.limits().max_body, ..Limits::default() }),
        ..args.levels.added_to(ExchangeOptions::default().policy)
    };
    let Args { retries, text_calls, observe, api, .. } = args;
    let options = ExchangeOptions { policy, retries, text_calls, observe, api };
    let mut exchange = Exchange::new(options).map_err(Failure::usage)?;
    for contract in follow_contracts(&args.contracts)? {
        exchange = exchange.with_tool(contract.name().to_owned(), Terms::from(contract));
    }
    let journal = args.public_key.start_journal("gateway", args.ledger)?;

    let gateway = Arc::new(Gateway::new(exchange, upstream, journal, args.max_open_bodies, log));
    let serve =
        async { args.http.bind(&args.listen).await?.serve(gateway.clone()).await.map_err(Failure::usage) };
    let cut = callpact_http::block_on_threads(args.threads, serve).map_err(Failure::usage)??;
    Ok(Exit::from_verdict(gateway.finish(cut) == 0))
}
