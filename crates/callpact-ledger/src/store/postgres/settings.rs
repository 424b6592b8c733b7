//! A connection's settings, from a `postgres://` URL and from libpq's environment variables.
//!
//! No error here quotes a value, since any part of a faulty URL may be the password.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;

use crate::{Error, ErrorKind, Result};

/// What is done with one of libpq's settings.
enum Support {
    /// It is applied by this crate.
    Own,
    /// It is applied by the driver, which knows it under the same name.
    Driver,
    /// It changes nothing that a ledger does.
    Harmless,
    /// Only these values are supported, because they describe what is done anyway.
    Only(&'static [&'static str]),
}

/// libpq's settings, each with its environment variable if it has one.
const SETTINGS: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Support::Own),
    ("hostaddr", Some("PGHOSTADDR"), Support::Own),
    ("port", Some("PGPORT"), Support::Own),
    ("dbname", Some("PGDATABASE"), Support::Driver),
    ("user", Some("PGUSER"), Support::Driver),
    ("password", Some("PGPASSWORD"), Support::Own),
    ("passfile", Some("PGPASSFILE"), Support::Own),
    ("options", Some("PGOPTIONS"), Support::Driver),
    ("application_name", Some("PGAPPNAME"), Support::Driver),
    ("fallback_application_name", None, Support::Own),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Support::Driver),
    ("tcp_user_timeout", None, Support::Own),
    ("keepalives", None, Support::Driver),
    ("keepalives_idle", None, Support::Driver),
    ("keepalives_interval", None, Support::Driver),
    ("keepalives_retries", None, Support::Driver),
    ("keepalives_count", None, Support::Own),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Support::Own),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Support::Driver),
    ("channel_binding", Some("PGCHANNELBINDING"), Support::Driver),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Support::Driver),
    ("sslmode", Some("PGSSLMODE"), Support::Own),
    ("sslrootcert", Some("PGSSLROOTCERT"), Support::Own),
    ("sslcert", Some("PGSSLCERT"), Support::Own),
    ("sslkey", Some("PGSSLKEY"), Support::Own),
    ("client_encoding", Some("PGCLIENTENCODING"), Support::Harmless),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Support::Harmless),
    ("krbsrvname", Some("PGKRBSRVNAME"), Support::Harmless),
    ("gsslib", Some("PGGSSLIB"), Support::Harmless),
    ("gssdelegation", Some("PGGSSDELEGATION"), Support::Harmless),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Support::Harmless),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Support::Only(&["3.0"])),
    ("gssencmode", Some("PGGSSENCMODE"), Support::Only(&["disable", "prefer"])),
    ("sslsni", Some("PGSSLSNI"), Support::Only(&["1"])),
    ("sslcertmode", Some("PGSSLCERTMODE"), Support::Only(&["allow"])),
    (
        "ssl_min_protocol_version",
        Some("PGSSLMINPROTOCOLVERSION"),
        Support::Only(&["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Support::Only(&["TLSv1.3"])),
    ("requiressl", Some("PGREQUIRESSL"), Support::Only(&["0"])),
    ("sslcrl", Some("PGSSLCRL"), Support::Only(&[])),
    ("sslcrldir", Some("PGSSLCRLDIR"), Support::Only(&[])),
    ("require_auth", Some("PGREQUIREAUTH"), Support::Only(&[])),
    ("requirepeer", Some("PGREQUIREPEER"), Support::Only(&[])),
    ("service", Some("PGSERVICE"), Support::Only(&[])),
];

/// The value of one setting, and where it came from.
pub(super) struct Setting {
    /// A password need not be UTF-8.
    pub(super) bytes: Vec<u8>,
    /// The environment variable that gave it, unless the URL did.
    pub(super) variable: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Settings(BTreeMap<&'static str, Setting>);

pub(super) fn unreadable(why: &str) -> Error {
    ErrorKind::Invalid.error(format!("cannot read the ledger's URL: {why}"))
}

impl Settings {
    /// Reads `url`, and takes what it leaves out from the environment.
    pub(super) fn read(url: &str) -> Result<Self> {
        let mut settings = Self::default();
        for &(name, variable, _) in SETTINGS {
            if let Some(value) = variable.and_then(std::env::var_os).filter(|value| !value.is_empty()) {
                settings.0.insert(name, Setting { bytes: value.into_encoded_bytes(), variable });
            }
        }
        settings.read_url(url)?;
        for (name, _, support) in SETTINGS {
            let Some(setting) = settings.0.get(name) else { continue };
            match (support, str::from_utf8(&setting.bytes)) {
                (_, Err(_)) if *name != "password" => return Err(settings.refusal(name, "must be UTF-8")),
                (Support::Only([]), _) => return Err(settings.refusal(name, "is not supported")),
                (Support::Only(values), Ok(value)) if !values.contains(&value) => {
                    return Err(
                        settings.refusal(name, &format!("is supported only as {}", values.join(" or ")))
                    );
                }
                _ => {}
            }
        }
        Ok(settings)
    }

    fn read_url(&mut self, url: &str) -> Result<()> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
        if query.contains('@') || base.matches('@').count() > 1 {
            return Err(unreadable("write @ as %40 and ? as %3F in its user, password and options"));
        }
        let (credentials, place) = base.split_once('@').unwrap_or(("", base));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (servers, database) = place.split_once('/').unwrap_or((place, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        for (name, value) in
            [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)]
        {
            if !value.is_empty() {
                self.set(name, value);
            }
        }
        let mut after_password = false;
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            match SETTINGS.iter().find(|(name, ..)| *name == key) {
                Some((name, ..)) if value.is_empty() => _ = self.0.remove(name),
                Some((name, ..)) => self.set(name, value),
                None if after_password => {
                    return Err(unreadable(
                        "an option after the password is not supported; write & in a password as %26",
                    ));
                }
                None => return Err(unreadable(&format!("the option {key:?} is not supported"))),
            }
            after_password |= key == "password";
        }
        Ok(())
    }

    fn set(&mut self, name: &'static str, encoded: &str) {
        self.0.insert(name, Setting { bytes: percent_decode_str(encoded).collect(), variable: None });
    }

    pub(super) fn get(&self, name: &str) -> Option<&Setting> {
        self.0.get(name)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(&self.get(name)?.bytes).ok()
    }

    pub(super) fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.text(name)
            .map(|text| text.parse().map_err(|_| self.refusal(name, "must be a number")))
            .transpose()
    }

    /// The items of a setting that has one for each server.
    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.text(name).map_or_else(Vec::new, |text| text.split(',').collect())
    }

    /// The settings that the driver applies, as it reads them.
    pub(super) fn for_driver(&self) -> Result<tokio_postgres::Config> {
        let mut config = tokio_postgres::Config::new();
        let mut written = String::new();
        for (name, ..) in SETTINGS.iter().filter(|(.., support)| matches!(support, Support::Driver)) {
            if let Some(value) = self.text(name) {
                written += &format!("{name}='{}' ", value.replace('\\', r"\\").replace('\'', r"\'"));
                // Reading them again after each one tells which is at fault.
                config =
                    written.parse().map_err(|_| self.refusal(name, "has a value that is not supported"))?;
            }
        }
        Ok(config)
    }

    /// What the user calls a setting: its variable if it came from one.
    pub(super) fn source<'a>(&self, name: &'a str) -> &'a str {
        self.get(name).and_then(|setting| setting.variable).unwrap_or(name)
    }

    pub(super) fn refusal(&self, name: &str, why: &str) -> Error {
        match self.get(name).and_then(|setting| setting.variable) {
            Some(variable) => {
                ErrorKind::Invalid.error(format!("cannot connect to the ledger: {variable} {why}"))
            }
            None => unreadable(&format!("{name} {why}")),
        }
    }
}

/// Splits `host:port`, in which either may be missing and an IPv6 address is in brackets.
fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.strip_prefix(':').unwrap_or(rest)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}
