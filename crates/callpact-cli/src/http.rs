//! The options that every command which speaks HTTP shares.

use std::time::Duration;

use callpact_http::{Access, Limits, ListenAddress, Server, Upstream};
use clap::value_parser;

use crate::failure::Failure;

const DEFAULT: Limits = Limits::DEFAULT;

#[derive(clap::Args)]
#[command(next_help_heading = "HTTP")]
pub(crate) struct HttpOptions {
    /// Accept requests for this host name too, on any port, or for any with *; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Accept requests from web pages of this origin, or of any with *; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// The largest body, in bytes or with KiB, MiB or GiB
    #[arg(long, value_name = "SIZE", default_value = "32MiB", value_parser = size)]
    max_body: usize,
    /// The most connections that clients may have open
    #[arg(long, value_name = "N", default_value_t = DEFAULT.max_connections as u32, value_parser = value_parser!(u32).range(1..))]
    max_connections: u32,
    /// How long a client may stall while it sends or reads
    #[arg(long, value_name = "SECONDS", default_value_t = seconds(DEFAULT.client_timeout), value_parser = value_parser!(u32).range(1..))]
    client_timeout: u32,
    /// How long the upstream may be silent; a stream that keeps sending has no limit
    #[arg(long, value_name = "SECONDS", default_value_t = seconds(DEFAULT.upstream_timeout), value_parser = value_parser!(u32).range(1..))]
    upstream_timeout: u32,
    /// How long open requests may go on after SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = seconds(DEFAULT.shutdown_timeout))]
    shutdown_timeout: u32,
}

impl HttpOptions {
    pub(crate) fn limits(&self) -> Limits {
        Limits {
            max_body: self.max_body,
            max_connections: self.max_connections as usize,
            client_timeout: Duration::from_secs(self.client_timeout.into()),
            upstream_timeout: Duration::from_secs(self.upstream_timeout.into()),
            shutdown_timeout: Duration::from_secs(self.shutdown_timeout.into()),
        }
    }

    /// The client for `url`, which was given as `option`. The URL is not parsed by clap, whose errors would show it.
    pub(crate) fn upstream(&self, option: &str, url: &str) -> Result<Upstream, Failure> {
        Upstream::new(url, self.limits())
            .map_err(|error| Failure::usage(format_args!("cannot use {option}: {error}")))
    }

    pub(crate) async fn bind(&self, address: &ListenAddress) -> Result<Server, Failure> {
        let access = Access::new(&self.allow_host, &self.allow_origin).map_err(Failure::usage)?;
        let bound = Server::bind(address, access, self.limits()).await;
        bound.map_err(|error| Failure::usage(format_args!("cannot listen on {address}: {error}")))
    }
}

fn seconds(duration: Duration) -> u32 {
    duration.as_secs().try_into().unwrap_or(u32::MAX)
}

pub(crate) fn size(text: &str) -> Result<usize, &'static str> {
    let (digits, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    let factor = [("", 1), ("KiB", 1 << 10), ("MiB", 1 << 20), ("GiB", 1 << 30)]
        .into_iter()
        .find_map(|(name, factor)| name.eq_ignore_ascii_case(unit.trim_start()).then_some(factor));
    let bytes =
        digits.parse::<usize>().ok().zip(factor).and_then(|(number, factor)| number.checked_mul(factor));
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size such as 65536, 512KiB or 32MiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_with_their_units() {
        assert_eq!(size("32MiB"), Ok(DEFAULT.max_body));
        assert_eq!(size("100"), Ok(100));
        for text in ["", "0", "MiB", "1.5MiB", "1MB", "-1", "99999999999999999GiB"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
