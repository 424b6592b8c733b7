//! Reading a `postgres://` URL. No error here quotes it, since any part of a faulty one may be the password.

use std::net::IpAddr;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::trust::{Files, Trust, client_config};
use crate::{ErrorKind, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A silent network counts as a lost connection after about twice this long.
const SILENCE: Duration = Duration::from_secs(30);

pub(super) struct Address {
    /// The host, port and database, for messages.
    pub(super) name: String,
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self> {
        let invalid = |why: &str| ErrorKind::Invalid.error(format!("cannot read the ledger's URL: {why}"));
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        if query.contains('@') || base.matches('@').count() > 1 {
            return Err(invalid("write @ as %40 and ? as %3F in its user, password and options"));
        }
        let (mut mode, mut files, mut others) = (None, Files::default(), Vec::new());
        for option in query.split('&').filter(|option| !option.is_empty()) {
            let (key, value) = option.split_once('=').unwrap_or((option, ""));
            let value = Some(percent_encoding::percent_decode_str(value).decode_utf8_lossy().into_owned());
            match key {
                "sslmode" => mode = value,
                "sslrootcert" => files.roots = value,
                "sslcert" => files.certificate = value,
                "sslkey" => files.key = value,
                _ => others.push(option),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| {
            invalid("expected postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, with a numeric port and known options")
        })?;
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(host)) => host.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => return Err(invalid("it names no host")),
        };
        let (ssl, trust) = match mode.or_else(|| std::env::var("PGSSLMODE").ok()).as_deref() {
            Some("disable") => (SslMode::Disable, Trust::Anyone),
            Some("allow" | "prefer") => (SslMode::Prefer, Trust::Anyone),
            Some("require") if files.roots.is_none() => (SslMode::Require, Trust::Anyone),
            Some("require" | "verify-ca") => (SslMode::Require, Trust::Issuer),
            None if is_local(&config) && files.roots.is_none() => (SslMode::Prefer, Trust::Anyone),
            Some("verify-full") | None => (SslMode::Require, Trust::IssuerAndName),
            Some(_) => {
                return Err(invalid("sslmode must be disable, prefer, require, verify-ca or verify-full"));
            }
        };
        config.ssl_mode(ssl);
        fill_defaults(&mut config);
        let port = config.get_ports().first().unwrap_or(&5432);
        let name = format!("postgres://{host}:{port}/{}", config.get_dbname().unwrap_or_default());
        Ok(Self { name, config, tls: MakeRustlsConnect::new(client_config(trust, &files)?) })
    }

    /// How long connecting may take, over all the hosts.
    pub(super) fn patience(&self) -> Duration {
        let each = self.config.get_connect_timeout().unwrap_or(&CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len().try_into().unwrap_or(u32::MAX))
    }
}

fn is_local(config: &Config) -> bool {
    let local = |host: &Host| match host {
        Host::Tcp(name) => crate::tls::is_loopback(name),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn fill_defaults(config: &mut Config) {
    if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("callpact");
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE * 2);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(SILENCE).keepalives_interval(SILENCE / 3).keepalives_retries(3);
    }
}
