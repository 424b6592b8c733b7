//! The options that name the keys of sealed originals.

use std::path::{Path, PathBuf};

use callpact_ledger::{Journal, Ledger};

use crate::failure::Failure;
use crate::output::log;

/// The key for a command that records.
#[derive(Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct PublicKey {
    /// Also store each masked call whole, encrypted to this age key; may be repeated [default: $CALLPACT_PUBLIC_KEY]
    #[arg(long, global = true, value_name = "KEY")]
    public_key: Vec<String>,
}

impl PublicKey {
    /// The keys, one a line, if there are any. They are checked here, so that no call is recorded without them.
    fn read(&self) -> Result<Option<String>, Failure> {
        let named = Some(self.public_key.join("\n")).filter(|_| !self.public_key.is_empty());
        let keys = named.or_else(|| std::env::var("CALLPACT_PUBLIC_KEY").ok().filter(|key| !key.is_empty()));
        if let Some(keys) = &keys {
            callpact_ledger::check_public_key(keys)?;
        }
        Ok(keys)
    }

    /// The keys for a command whose `--ledger` is optional, if that and they are well formed.
    pub(crate) fn check_with(&self, ledger: Option<&Path>) -> Result<Option<String>, Failure> {
        match ledger {
            Some(location) => {
                Journal::check_settings(location)?;
                self.read()
            }
            // The variable may be set for other commands.
            None if self.public_key.is_empty() => Ok(None),
            None => Err(Failure::usage("--public-key seals the calls in a ledger, so it needs --ledger")),
        }
    }

    /// Starts the journal of `front_end` with the keys, if there is a `ledger`.
    pub(crate) fn start_journal(
        &self,
        front_end: &str,
        ledger: Option<PathBuf>,
    ) -> Result<Option<Journal>, Failure> {
        let keys = self.check_with(ledger.as_deref())?;
        Ok(ledger.map(|location| Journal::start(front_end, location, keys, log)))
    }

    /// The ledger that `open` gives, with the keys.
    pub(crate) fn give_to(&self, open: impl FnOnce() -> Result<Ledger, Failure>) -> Result<Ledger, Failure> {
        match self.read()? {
            Some(keys) => Ok(open()?.with_public_key(&keys)?),
            None => open(),
        }
    }
}

/// The key for a command that reads.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(crate) struct PrivateKey {
    /// Use the real values of sealed calls, which the age key in this file opens
    #[arg(long, global = true, value_name = "FILE")]
    private_key: Option<PathBuf>,
}

impl PrivateKey {
    pub(crate) fn give_to(&self, ledger: Ledger) -> Result<Ledger, Failure> {
        let Some(path) = &self.private_key else { return Ok(ledger) };
        // The name is not shown, since it may be the key itself, given by mistake.
        let key = std::fs::read_to_string(path).map_err(|error| {
            Failure::usage(format_args!("cannot read the file that --private-key names: {error}"))
        })?;
        Ok(ledger.with_private_key(&key)?)
    }
}
