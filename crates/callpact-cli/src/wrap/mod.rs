//! `callpact proxy --wrap`: putting the proxy before the servers in an MCP client's configuration file.
//!
//! Nothing is stored beside the file. A wrapped entry holds all that is needed to undo it, so undoing works after any
//! edit elsewhere, and after the client has written the file again.

mod command;
mod edit;
mod entry;
mod local;
mod plan;
mod remote;
mod report;
mod tree;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use callpact::json::utf8;
use callpact::{Limits, Value, object};

use self::command::{GivenArguments, ProxyCommand};
use self::plan::{Direction, Plan, Planner};
use self::report::ServerReport;
use self::tree::Syntax;
use crate::failure::{Exit, Failure};
use crate::input::Input;
use crate::output::Output;
use crate::replace::write_file;

const HEADING: &str = "A client's configuration";

/// These must come first among a command's options, since clap takes each value away as it reads it.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct WrapOptions {
    #[command(flatten)]
    given: GivenArguments,
    /// Put the proxy, with the other options, before each server in this MCP client's configuration file
    #[arg(long, help_heading = HEADING, value_name = "CONFIG")]
    wrap: Option<PathBuf>,
    /// Take the proxy out of the file again
    #[arg(long, help_heading = HEADING, requires = "wrap")]
    undo: bool,
    /// Change only this server; may be repeated
    #[arg(long, help_heading = HEADING, requires = "wrap", value_name = "NAME")]
    only: Vec<String>,
    /// Write the file without asking
    #[arg(long, short, help_heading = HEADING, requires = "wrap")]
    yes: bool,
    /// What the entry that starts this proxy looked like before it was wrapped
    #[arg(long, hide = true)]
    undo_as: Option<String>,
}

impl WrapOptions {
    /// The file to edit, if that is what the command is to do.
    pub(crate) fn file(&self) -> Option<&Path> {
        self.wrap.as_deref()
    }

    /// Edits the file at `path`. `Proxy` has the options that an entry can be given.
    pub(crate) fn run<Proxy: clap::Args>(&self, path: &Path, out: &mut Output) -> Result<Exit, Failure> {
        let proxy = ProxyCommand::new(&Proxy::augment_args(clap::Command::new("proxy")), &self.given.0)?;
        if !self.undo {
            proxy.check_lasts()?;
        }
        let old = read(path)?;
        let plan = self.plan(path, &old, &proxy)?;
        if !out.wants_json() {
            for server in &plan.servers {
                server.print(out);
            }
        }
        let is_written = plan.changes() > 0 && (self.yes || !out.wants_json() && is_confirmed(path, out));
        if is_written {
            // Clients write to these files as they run, and the question may have waited for long.
            if read(path)? != old {
                return Err(Failure::refused(
                    "the file was left as it is, since another program changed it meanwhile",
                )
                .with_hint("run the command again"));
            }
            write_file(path, &plan.text)?;
        }
        let is_done = is_written || plan.changes() == 0;
        if out.wants_json() {
            let servers: Value = plan.servers.iter().map(ServerReport::to_json).collect();
            out.json(&object! { "ok" => is_done, "written" => is_written, "servers" => servers });
        } else if is_written {
            out.remark(format_args!("wrote {}; restart the client to use it", path.display()));
        } else {
            out.remark(if is_done {
                "nothing to change"
            } else {
                "nothing was written; to write it, add --yes"
            });
        }
        Ok(Exit::from_verdict(is_done))
    }

    fn plan(&self, path: &Path, text: &str, proxy: &ProxyCommand) -> Result<Plan, Failure> {
        let fault = |cause: &str| Failure::usage(format_args!("{}: {cause}", path.display()));
        let is_toml = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        let planner =
            Planner { syntax: if is_toml { Syntax::Toml } else { Syntax::Json }, proxy, only: &self.only };
        let direction = if self.undo { Direction::Undo } else { Direction::Wrap };
        let plan = planner.checked_plan(text, direction).map_err(|cause| fault(&cause))?;
        if let Some(name) =
            self.only.iter().find(|name| plan.servers.iter().all(|server| server.name != **name))
        {
            return Err(fault(&format!("no server is named {name}")));
        }
        if plan.servers.is_empty() {
            let hint = "clients list them under mcpServers, servers, context_servers, mcp or mcp_servers";
            return Err(fault("it lists no MCP servers").with_hint(hint));
        }
        if !self.undo && plan.changes() > 1 && proxy.options.iter().any(|option| option == "--snapshot") {
            return Err(Failure::usage(
                "a snapshot is of one server, and would hide the tools of the others",
            )
            .with_hint("name that server with --only"));
        }
        Ok(plan)
    }
}

fn read(path: &Path) -> Result<String, Failure> {
    let fault = |cause: &dyn std::fmt::Display| Failure::usage(format_args!("{}: {cause}", path.display()));
    if !path.metadata().map_err(|error| Failure::io("read", path, &error))?.is_file() {
        return Err(fault(&"it is not a regular file"));
    }
    let bytes = Input::open(Some(path))?.bytes(Limits::default())?;
    Limits::default().admit(bytes.len()).map_err(|refusal| fault(&refusal))?;
    utf8(&bytes).map(String::from).map_err(|error| fault(&error.kind))
}

/// Asks the user, if there is one at a terminal who has seen the change.
fn is_confirmed(path: &Path, out: &mut Output) -> bool {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return false;
    }
    out.data(&format!("Write this to {}? [y/N] ", path.display()));
    out.flush();
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
