//! Sealed originals: what masking takes out of a record, encrypted with age.
//!
//! A sealed part is an age file that holds one JSON object, with the request id and the record's own
//! members as they were before masking.

use callpact::{Value, object};

use crate::call::STORED_DEPTH;
use crate::{ErrorKind, Record, Result, Versioned};

/// The keys that a ledger's handle was given.
#[derive(Clone, Default)]
pub(crate) struct Keys {
    #[cfg(feature = "seal")]
    public: Vec<with_age::PublicKey>,
    #[cfg(feature = "seal")]
    private: Vec<with_age::PrivateKey>,
}

impl Keys {
    /// The encrypted copy of a record that is not yet masked, if there is a key to seal it to.
    pub(crate) fn seal(&self, record: &Record) -> Result<Option<Vec<u8>>> {
        if !self.can_seal() {
            return Ok(None);
        }
        let mut original = object! {
            "request_id" => record.request_id.as_str(),
            "text" => record.text.as_deref(),
            "repairs" => record.repairs.clone(),
            "errors" => record.errors.clone(),
            "migrated" => record.migrated.as_ref().map(Versioned::to_json),
            "decisions" => record.decisions.clone(),
        };
        if let Some(value) = &record.value {
            crate::finding::set(&mut original, "value", value.clone());
        }
        self.encrypt(original.to_string().as_bytes()).map(Some)
    }

    /// The record as it was before masking, if it is sealed and there is a private key.
    ///
    /// A correction that was not sealed, or in which the reviewer left masks, is still masked.
    pub(crate) fn unseal(&self, stored: &Record) -> Result<Option<Record>> {
        let Some(sealed) = stored.sealed.as_deref().filter(|_| self.can_unseal()) else { return Ok(None) };
        let original = self.read(sealed, stored)?;
        let list = |key: &str| original[key].as_array().unwrap_or_default().to_vec();
        let mut real = Record {
            masked: false,
            unsealed: true,
            as_stored: Some(Box::new(Record { request: None, sealed: None, ..stored.clone() })),
            text: original["text"].as_str().map(String::from),
            value: original.get("value").cloned(),
            repairs: list("repairs"),
            errors: list("errors"),
            ..stored.clone()
        };
        let latest = match (&mut real.correction, &stored.sealed_correction) {
            (None, _) => original,
            (Some(_), None) => return Ok(Some(real)),
            (Some(correction), Some(sealed)) => {
                let corrected = self.read(sealed, stored)?;
                correction.value = corrected["value"].clone();
                corrected
            }
        };
        let migrated = &latest["migrated"];
        real.migrated = (migrated.get("value").cloned())
            .map(|value| Versioned { version: migrated["version"].as_integer(), value });
        real.decisions = latest["decisions"].as_object().cloned().unwrap_or_default();
        Ok(Some(real))
    }

    fn read(&self, sealed: &[u8], of: &Record) -> Result<Value> {
        let id = of.request_id.as_str();
        let json = String::from_utf8(self.decrypt(sealed, id)?)
            .ok()
            .and_then(|it| Value::read(&it, STORED_DEPTH).ok());
        json.filter(|json| json["request_id"].as_str() == Some(id)).ok_or_else(|| damaged(id))
    }
}

fn damaged(request_id: &str) -> crate::Error {
    ErrorKind::Store.error(format!("the sealed original of call {request_id:?} is damaged"))
}

#[cfg(not(feature = "seal"))]
#[expect(clippy::unused_self, reason = "without the feature there are no keys")]
impl Keys {
    pub(crate) fn can_seal(&self) -> bool {
        false
    }

    fn can_unseal(&self) -> bool {
        false
    }

    fn encrypt(&self, _: &[u8]) -> Result<Vec<u8>> {
        Err(ErrorKind::Invalid.error("sealing needs the feature `seal`"))
    }

    fn decrypt(&self, _: &[u8], _: &str) -> Result<Vec<u8>> {
        Err(ErrorKind::Invalid.error("unsealing needs the feature `seal`"))
    }
}

#[cfg(feature = "seal")]
pub use with_age::{KeyPair, check_public_key};

#[cfg(feature = "seal")]
#[expect(
    deprecated,
    reason = "classic keys are short enough for a command line, and every age tool reads them"
)]
mod with_age {
    use std::io::{Read, Write};
    use std::sync::Arc;

    use age::secrecy::ExposeSecret;
    use age::{pq, x25519};

    use super::{Keys, damaged};
    use crate::{ErrorKind, Ledger, Result};

    pub(super) type PublicKey = Arc<dyn age::Recipient + Send + Sync>;

    #[derive(Clone)]
    pub(super) struct PrivateKey {
        identity: Arc<dyn age::Identity + Send + Sync>,
        public: PublicKey,
    }

    /// A key is of age's classic kind, or of its post-quantum one.
    fn public_key(line: &str) -> Option<PublicKey> {
        match line.parse::<x25519::Recipient>() {
            Ok(key) => Some(Arc::new(key)),
            Err(_) => Some(Arc::new(line.parse::<pq::Recipient>().ok()?)),
        }
    }

    fn private_key(line: &str) -> Option<PrivateKey> {
        if let Ok(key) = line.parse::<x25519::Identity>() {
            return Some(PrivateKey { public: Arc::new(key.to_public()), identity: Arc::new(key) });
        }
        let key = line.parse::<pq::Identity>().ok()?;
        Some(PrivateKey { public: Arc::new(key.to_public()), identity: Arc::new(key) })
    }

    /// A new pair of age keys, for sealed originals.
    #[non_exhaustive]
    pub struct KeyPair {
        /// The key for those who record: `age1…`.
        pub public: String,
        /// The key for those who review: `AGE-SECRET-KEY-1…`.
        pub private: String,
    }

    impl KeyPair {
        /// Makes a pair from the system's source of randomness.
        pub fn generate() -> Self {
            let identity = x25519::Identity::generate();
            Self {
                public: identity.to_public().to_string(),
                private: identity.to_string().expose_secret().into(),
            }
        }
    }

    /// The keys in `text`, one a line, between which there may be comments. The error never quotes it.
    fn read_keys<K>(text: &str, read: fn(&str) -> Option<K>, expected: &str) -> Result<Vec<K>> {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let keys: Option<Vec<K>> = lines.map(read).collect();
        keys.filter(|keys| !keys.is_empty()).ok_or_else(|| ErrorKind::Invalid.error(expected))
    }

    fn read_public_keys(text: &str) -> Result<Vec<PublicKey>> {
        let public = read_keys(text, public_key, "the public key must be an age key that starts with age1")?;
        let keys = Keys { public, private: Vec::new() };
        match keys.encrypt(&[]) {
            Ok(_) => Ok(keys.public),
            Err(_) => {
                Err(ErrorKind::Invalid.error("the public keys must be all classic or all post-quantum"))
            }
        }
    }

    /// Refuses what [`Ledger::with_public_key`] would, for a caller that opens its ledger later.
    pub fn check_public_key(key: &str) -> Result<()> {
        read_public_keys(key).map(drop)
    }

    impl Ledger {
        /// This ledger with whichever of the two keys are given.
        pub fn with_keys(self, public: Option<&str>, private: Option<&str>) -> Result<Self> {
            let ledger = public.into_iter().try_fold(self, Self::with_public_key)?;
            private.into_iter().try_fold(ledger, Self::with_private_key)
        }

        /// This ledger, which also stores each masked call whole, encrypted to an age public key.
        ///
        /// `key` may have several keys, one a line. Each of their private keys then opens a call.
        pub fn with_public_key(mut self, key: &str) -> Result<Self> {
            Arc::make_mut(&mut self.keys).public = read_public_keys(key)?;
            Ok(self)
        }

        /// This ledger, which reads sealed calls with their real values.
        ///
        /// `key` is the content of an age identity file, and may have several keys. With no public key,
        /// what this handle stores is sealed to the first.
        pub fn with_private_key(mut self, key: &str) -> Result<Self> {
            let keys = read_keys(
                key,
                private_key,
                "the private key must be an age key that starts with AGE-SECRET-KEY",
            )?;
            Arc::make_mut(&mut self.keys).private.extend(keys);
            Ok(self)
        }
    }

    impl Keys {
        pub(crate) fn can_seal(&self) -> bool {
            !self.public.is_empty() || self.can_unseal()
        }

        pub(super) fn can_unseal(&self) -> bool {
            !self.private.is_empty()
        }

        pub(super) fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>> {
            let own = self.private.first().filter(|_| self.public.is_empty()).map(|key| &key.public);
            let write = || {
                let recipients = self.public.iter().chain(own).map(|key| &**key as &dyn age::Recipient);
                let mut writer = age::Encryptor::with_recipients(recipients)?.wrap_output(Vec::new())?;
                writer.write_all(plain)?;
                Ok::<_, age::EncryptError>(writer.finish()?)
            };
            write().map_err(|error| ErrorKind::Store.error(format!("the call cannot be sealed: {error}")))
        }

        pub(super) fn decrypt(&self, sealed: &[u8], request_id: &str) -> Result<Vec<u8>> {
            let read = || {
                let (identities, mut plain) =
                    (self.private.iter().map(|key| &*key.identity as &dyn age::Identity), Vec::new());
                age::Decryptor::new_buffered(sealed)?.decrypt(identities)?.read_to_end(&mut plain)?;
                Ok(plain)
            };
            read().map_err(|error| match error {
                age::DecryptError::NoMatchingKeys => {
                    ErrorKind::Invalid.error(format!("call {request_id:?} is sealed to another key"))
                }
                _ => damaged(request_id),
            })
        }
    }
}
