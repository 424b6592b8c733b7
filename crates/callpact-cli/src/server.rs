//! The options that name an MCP server.

use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct ServerOptions {
    /// The command that starts an MCP server on standard input and output
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<OsString>,
    /// How long the server may take to list its tools
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl ServerOptions {
    pub(crate) fn command(&self) -> Result<Command, Failure> {
        let missing = || Failure::usage("no server was named").with_hint("put its command after --");
        let (program, arguments) = self.server.split_first().ok_or_else(missing)?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(command)
    }

    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}
