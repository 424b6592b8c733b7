//! What PostgreSQL and model replay share of TLS.

use std::net::IpAddr;

use rustls::crypto::CryptoProvider;

/// rustls deprecates *ring* for having no post-quantum key exchange. Its other provider takes minutes to build.
#[allow(deprecated)]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Whether `host` is this machine, so that nobody can listen in.
pub(crate) fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
