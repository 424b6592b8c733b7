//! The key for hashes of sensitive values, which is kept outside every ledger.
//!
//! A ledger holds the key of its ordinary hashes. With that key a reader could hash guesses at a masked
//! value, such as a PIN, until one fits. So a hash of anything sensitive is hashed again with this key,
//! which comes from `CALLPACT_HASH_KEY`, or else from a file that belongs to the user.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::store::hex;
use crate::{ErrorKind, Result};

const VARIABLE: &str = "CALLPACT_HASH_KEY";
/// A shorter key could itself be guessed.
const SHORTEST: usize = 32;

pub(crate) struct OutsideKey {
    keyed: Hmac<Sha256>,
    /// What starts each of its hashes, so that one made with another key is not taken for a mismatch.
    prefix: String,
}

/// Refuses a key in the environment that would protect nothing.
pub(crate) fn check_variable() -> Result<()> {
    match from_variable() {
        Some(key) if key.len() < SHORTEST => {
            Err(ErrorKind::Invalid
                .error(format!("{VARIABLE} must have at least {SHORTEST} random characters")))
        }
        _ => Ok(()),
    }
}

fn from_variable() -> Option<Vec<u8>> {
    std::env::var_os(VARIABLE).map(|key| key.into_encoded_bytes()).filter(|key| !key.is_empty())
}

/// The folder for what callpact keeps for this user, if the user has one.
pub(crate) fn state_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?.join("callpact"))
}

/// The key in the user's file, which becomes `new` if there is none yet.
fn from_file(folder: &Path, new: &str) -> io::Result<Vec<u8>> {
    let path = folder.join("hash-key");
    if !path.exists() {
        std::fs::create_dir_all(folder)?;
        // Only its owner can read a temporary file. Of two processes that start together, the first one's stays.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(new.as_bytes())?;
        file.as_file().sync_all()?;
        _ = file.persist_noclobber(&path);
    }
    std::fs::read(path)
}

impl OutsideKey {
    /// This process's key. Where no file can be written, it lasts only as long as the process.
    pub(crate) fn get() -> &'static Self {
        static KEY: OnceLock<OutsideKey> = OnceLock::new();
        if let Some(key) = KEY.get() {
            return key;
        }
        // The file is read outside the lock, or a child that was forked meanwhile would wait for it for ever.
        let mut random = [0; SHORTEST];
        getrandom::fill(&mut random).expect("the system gives random bytes");
        let new = hex(&random);
        let saved = || from_file(&state_folder()?, &new).ok().filter(|key| key.len() >= SHORTEST);
        let key = from_variable().or_else(saved).unwrap_or_else(|| new.clone().into_bytes());
        let keyed = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
        let key = Self { prefix: hex(&keyed.clone().finalize().into_bytes()[..4]) + ":", keyed };
        KEY.get_or_init(|| key)
    }

    /// What is stored in place of `digest`, a hash of something sensitive under a ledger's own key.
    pub(crate) fn protect(&self, digest: &str) -> String {
        self.prefix.clone() + &hex(&self.keyed.clone().chain_update(digest).finalize().into_bytes()[..16])
    }
}

/// Whether `stored` stands for `digest`, protected or not. `None` if it was protected with another key.
pub(crate) fn matches(stored: &str, digest: &str) -> Option<bool> {
    if !stored.contains(':') {
        return Some(stored == digest);
    }
    let key = OutsideKey::get();
    stored.starts_with(&key.prefix).then(|| stored == key.protect(digest))
}
