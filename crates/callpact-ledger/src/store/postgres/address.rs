//! The servers that a ledger may be on, and how to connect to each.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{LoadBalanceHosts, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::passfile;
use super::settings::{Settings, unreadable};
use super::trust::{PemFile, PemFiles, Trust, client_config};
use crate::{ErrorKind, Result};

const DEFAULT_PORT: u16 = 5432;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A silent network counts as a lost connection after about twice this long.
const SILENCE: Duration = Duration::from_secs(30);

const WRITABLE: &str = "current_setting('transaction_read_only') = 'off'";
const READ_ONLY: &str = "current_setting('transaction_read_only') = 'on'";
const PRIMARY: &str = "NOT pg_is_in_recovery()";
const STANDBY: &str = "pg_is_in_recovery()";

#[derive(Clone)]
pub(in crate::store) struct Address {
    /// The first host and port, and the database, for messages.
    pub(in crate::store) name: String,
    /// The servers, in the order in which they are tried.
    pub(super) servers: Vec<Config>,
    /// What `target_session_attrs` asks of a server, as SQL. All servers are tried for one test before the next.
    pub(super) tests: &'static [&'static str],
    pub(super) tls: MakeRustlsConnect,
}

struct Server<'a> {
    /// A name, an IP address, or the folder of a Unix socket.
    host: &'a str,
    /// Where to connect in place of looking the name up.
    ip: Option<IpAddr>,
    port: u16,
}

impl Server<'_> {
    fn is_socket(&self) -> bool {
        self.ip.is_none() && self.host.starts_with('/')
    }

    fn is_local(&self) -> bool {
        self.is_socket() || self.ip.map_or_else(|| crate::tls::is_loopback(self.host), |ip| ip.is_loopback())
    }
}

impl Address {
    pub(in crate::store) fn parse(url: &str) -> Result<Self> {
        let settings = Settings::read(url)?;
        let (servers, shared) = (servers(&settings)?, shared_config(&settings)?);
        let files = pem_files(&settings);
        let (mode, trust) = tls_policy(&settings, &files, servers.iter().all(Server::is_local))?;
        let tests: &[_] = match settings.text("target_session_attrs") {
            None | Some("any") => &["TRUE"],
            Some("read-write") => &[WRITABLE],
            Some("read-only") => &[READ_ONLY],
            Some("primary") => &[PRIMARY],
            Some("standby") => &[STANDBY],
            Some("prefer-standby") => &[STANDBY, "TRUE"],
            Some(_) => {
                let expected = "must be any, read-write, read-only, primary, standby or prefer-standby";
                return Err(settings.refusal("target_session_attrs", expected));
            }
        };
        let (Server { host, port, .. }, database) = (&servers[0], shared.get_dbname().unwrap_or_default());
        let name = format!("postgres://{host}:{port}/{database}");
        let mut servers: Vec<_> =
            servers.iter().map(|server| server_config(&settings, &shared, server, mode)).collect();
        if shared.get_load_balance_hosts() == LoadBalanceHosts::Random {
            servers.sort_by_cached_key(|_| getrandom::u32().unwrap_or_default());
        }
        Ok(Self { name, servers, tests, tls: MakeRustlsConnect::new(client_config(trust, &files)?) })
    }
}

fn servers(settings: &Settings) -> Result<Vec<Server<'_>>> {
    let (hosts, ips, ports) = (settings.list("host"), settings.list("hostaddr"), settings.list("port"));
    let hosts = if hosts.is_empty() { &ips } else { &hosts };
    if hosts.is_empty() || hosts.contains(&"") {
        return Err(unreadable("it names no host, and neither does PGHOST"));
    }
    if !ips.is_empty() && ips.len() != hosts.len() {
        return Err(settings.refusal("hostaddr", "must have one address for each host"));
    }
    if ports.len() > 1 && ports.len() != hosts.len() {
        return Err(settings.refusal("port", "must be one number, or one for each host"));
    }
    let mut servers = Vec::new();
    for (index, host) in hosts.iter().enumerate() {
        let ip = ips.get(index).map(|ip| ip.parse()).transpose();
        let port = ports.get(index).or(ports.first()).filter(|port| !port.is_empty());
        let port = port.map_or(Ok(DEFAULT_PORT), |port| port.parse());
        servers.push(Server {
            host,
            ip: ip.map_err(|_| settings.refusal("hostaddr", "must be an IP address"))?,
            port: port.map_err(|_| settings.refusal("port", "must be a number"))?,
        });
    }
    Ok(servers)
}

/// What is the same for every server.
fn shared_config(settings: &Settings) -> Result<Config> {
    let mut config = settings.for_driver()?;
    if config.get_application_name().is_none() {
        config.application_name(settings.text("fallback_application_name").unwrap_or("callpact"));
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    config.tcp_user_timeout(settings.number("tcp_user_timeout")?.map_or(SILENCE * 2, Duration::from_millis));
    if settings.get("keepalives_idle").is_none() {
        config.keepalives_idle(SILENCE);
    }
    if config.get_keepalives_interval().is_none() {
        config.keepalives_interval(SILENCE / 3);
    }
    let retries = settings.number("keepalives_count")?.or(config.get_keepalives_retries());
    config.keepalives_retries(retries.unwrap_or(3));
    Ok(config)
}

fn server_config(settings: &Settings, shared: &Config, server: &Server, mode: SslMode) -> Config {
    let mut config = shared.clone();
    // A server offers no TLS on a Unix socket.
    config.host(server.host).port(server.port).ssl_mode(if server.is_socket() {
        SslMode::Disable
    } else {
        mode
    });
    if let Some(ip) = server.ip {
        config.hostaddr(ip);
    }
    let from_file = || {
        let file = settings.text("passfile").map(PathBuf::from).or_else(|| in_home(".pgpass"))?;
        let user = shared.get_user().map(String::from).or_else(|| whoami::username().ok())?;
        let (port, database) = (server.port.to_string(), shared.get_dbname().unwrap_or(&user));
        let find = |host| passfile::look_up(&file, [host, &port, database, &user]);
        find(server.host).or_else(|| find("localhost").filter(|_| server.is_socket())).map(String::into_bytes)
    };
    if let Some(password) = settings.get("password").map(|it| it.bytes.clone()).or_else(from_file) {
        config.password(password);
    }
    config
}

/// One of the files that libpq reads unasked, if it is there.
fn in_home(name: &str) -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.join(name)).filter(|path| path.exists())
}

fn pem_files(settings: &Settings) -> PemFiles {
    let file = |name: &'static str, default: &'static str| match settings.text(name) {
        Some(path) => Some(PemFile { source: settings.source(name), path: path.into() }),
        None => in_home(default).map(|path| PemFile { source: default, path }),
    };
    let certificate = file("sslcert", ".postgresql/postgresql.crt");
    let needs_key = certificate.is_some() || settings.get("sslkey").is_some();
    let key = file("sslkey", ".postgresql/postgresql.key").filter(|_| needs_key);
    PemFiles { roots: file("sslrootcert", ".postgresql/root.crt"), certificate, key }
}

fn tls_policy(settings: &Settings, files: &PemFiles, is_local: bool) -> Result<(SslMode, Trust)> {
    let url_names_roots = settings.get("sslrootcert").is_some_and(|it| it.variable.is_none());
    let policy = match settings.text("sslmode") {
        Some("disable") => (SslMode::Disable, Trust::Anyone),
        Some("allow" | "prefer") => (SslMode::Prefer, Trust::Anyone),
        Some("require") if files.roots.is_none() => (SslMode::Require, Trust::Anyone),
        // Anyone can get a certificate from the system's roots, so there the issuer alone proves nothing.
        Some("require" | "verify-ca") if settings.text("sslrootcert") != Some("system") => {
            (SslMode::Require, Trust::Issuer)
        }
        None if is_local && !url_names_roots => (SslMode::Prefer, Trust::Anyone),
        Some("require" | "verify-ca" | "verify-full") | None => (SslMode::Require, Trust::IssuerAndName),
        Some(_) => {
            return Err(
                settings.refusal("sslmode", "must be disable, prefer, require, verify-ca or verify-full")
            );
        }
    };
    if policy.1 != Trust::Anyone && in_home(".postgresql/root.crl").is_some() {
        let message = "cannot connect to the ledger: the revoked certificates in ~/.postgresql/root.crl cannot be checked";
        return Err(ErrorKind::Invalid.error(message));
    }
    Ok(policy)
}
