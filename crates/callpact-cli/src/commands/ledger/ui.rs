//! `callpact ui`.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use callpact::object;
use callpact_http::ListenAddress;
use callpact_ledger::{Ledger, ReplayOptions};
use callpact_ui::{Site, SiteOptions, demo};

use super::{Location, Parsing, calls_spinner};
use crate::failure::{Exit, Failure};
use crate::http::HttpOptions;
use crate::keys::{PrivateKey, PublicKey};
use crate::output::Output;
use crate::policy::follow_contracts;

/// Open the ledger in a browser: rates by day, the review queue and the rollout
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  callpact ui --demo\n  callpact ui --contract ticket.yaml")]
#[command(mut_arg("upstream_timeout", |option| option.hide(true)))]
pub(crate) struct Args {
    /// The same as --contract
    #[arg(value_name = "CONTRACT")]
    files: Vec<PathBuf>,
    /// A contract whose calls can be corrected, and whose rollout is shown; may be repeated. Any edit but to `write` takes a restart
    #[arg(long = "contract", value_name = "FILE")]
    contracts: Vec<PathBuf>,
    /// Listen on this port of 127.0.0.1, or on HOST:PORT; port 0 takes any free one. --json prints the link as `url`
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8788")]
    listen: ListenAddress,
    /// Show made-up calls, in a ledger that is gone when the command ends
    #[arg(long, conflicts_with_all = ["files", "contracts", "ledger", "private_key"])]
    demo: bool,
    /// In the rollout, pass this change although masks keep it from being judged; may be repeated
    #[arg(long, value_name = "NAME")]
    accept: Vec<String>,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    parsing: Parsing,
    #[command(flatten)]
    public_key: PublicKey,
    #[command(flatten)]
    private_key: PrivateKey,
    #[command(flatten)]
    http: HttpOptions,
}

pub(crate) fn run(args: Args, out: &mut Output) -> Result<Exit, Failure> {
    let (ledger, contracts) = if args.demo {
        let ledger = Ledger::open(":memory:")?;
        let contracts = demo::fill(&ledger, demo::CALLS).map_err(Failure::usage)?;
        (ledger, contracts)
    } else {
        let contracts = follow_contracts(&[&args.files[..], &args.contracts].concat())?;
        (args.private_key.give_to(args.public_key.give_to(|| args.location.open())?)?, contracts)
    };
    for contract in &contracts {
        super::review::declare(&ledger, Some(contract), out);
    }
    // Otherwise the first page would wait for the calls that have not been counted yet.
    let spinner = calls_spinner();
    ledger.update_counts(|calls| spinner.set_position(calls))?;
    spinner.finish_and_clear();

    let replay =
        ReplayOptions { parse: args.parsing.options(), accept: args.accept, ..ReplayOptions::default() };
    let site =
        Site::new(ledger, SiteOptions { contracts, replay, is_demo: args.demo }).map_err(Failure::usage)?;
    let serve = async {
        let server = args.http.bind(&args.listen).await?;
        print_link(server.address(), site.token(), out);
        server.serve(Arc::new(site)).await.map_err(Failure::usage)
    };
    callpact_http::block_on(serve).map_err(Failure::usage)??;
    Ok(Exit::Ok)
}

fn print_link(mut address: SocketAddr, token: &str, out: &mut Output) {
    if !address.ip().is_loopback() {
        out.remark("other machines can connect, and plain HTTP shows the token and the calls to the network");
    }
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    let url = format!("http://{address}/?token={token}");
    if out.wants_json() {
        out.json(&object! { "url" => url });
    } else {
        out.line(format_args!("open {url}"));
    }
    out.flush();
}
