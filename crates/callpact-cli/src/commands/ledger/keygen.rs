//! `callpact keygen`.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use callpact_ledger::KeyPair;

use crate::failure::{Exit, Failure};
use crate::output::Output;

/// Make a pair of keys for sealed originals: write the private one, and print the public one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  callpact keygen review.key")]
pub(crate) struct Args {
    /// The file for the private key, which must not exist
    file: PathBuf,
}

pub(crate) fn run(Args { file }: Args, out: &mut Output) -> Result<Exit, Failure> {
    let KeyPair { public, private, .. } = KeyPair::generate();
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let written = options.write(true).create_new(true).open(&file).and_then(|mut key| {
        writeln!(key, "# public key: {public}\n{private}")?;
        key.sync_all()
    });
    written.map_err(|error| Failure::io("write", &file, &error))?;
    if out.wants_json() {
        out.json(&callpact::object! { "ok" => true, "public_key" => public });
    } else {
        out.line(public);
    }
    Ok(Exit::Ok)
}
