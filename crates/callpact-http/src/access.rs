//! Which `Host` and `Origin` headers a server accepts.
//!
//! A web page can reach a server on loopback in two ways. It can send a request across origins, which the browser marks
//! with `Origin`. Or it can point its own DNS name at 127.0.0.1, and then that name stands in `Host`.

use std::net::IpAddr;

use hyper::header::{HOST, ORIGIN};
use hyper::http::request::Parts;
use hyper::http::uri::{Authority, Uri};

use crate::{Error, ErrorKind};

const ANY: &str = "*";

/// The hosts and origins that a server accepts beside its own.
#[derive(Clone, Debug, Default)]
pub struct Access {
    hosts: Vec<String>,
    origins: Vec<String>,
    /// Whether other machines can connect. They know this one by addresses that it cannot list.
    is_public: bool,
}

impl Access {
    /// Accepts these host names, on any port, and these origins. `*` stands for all.
    pub fn new(hosts: &[String], origins: &[String]) -> Result<Self, Error> {
        Ok(Self {
            hosts: hosts.iter().map(|host| read_host(host)).collect::<Result<_, _>>()?,
            origins: origins.iter().map(|origin| read_origin(origin)).collect::<Result<_, _>>()?,
            is_public: false,
        })
    }

    /// The same, for a server that was told to listen on `name` and has got `address`.
    pub(crate) fn listening_on(mut self, name: &str, address: IpAddr) -> Self {
        self.hosts.push(name.to_ascii_lowercase());
        Self { is_public: !address.is_loopback(), ..self }
    }

    pub(crate) fn check(&self, request: &Parts) -> Result<(), Error> {
        let mut hosts = request.headers.get_all(HOST).iter();
        let authority = match (hosts.next(), hosts.next()) {
            (Some(host), None) => Authority::try_from(host.as_bytes()).ok(),
            _ => None,
        };
        let Some(authority) = authority.filter(|authority| !authority.as_str().contains('@')) else {
            return Err(
                ErrorKind::HostNotAllowed.error("a request needs one Host header that names this server")
            );
        };
        let host = authority.host();
        let is_own_name = is_loopback(host)
            || (self.is_public && ip_address(host).is_some())
            || self.hosts.iter().any(|allowed| allowed != ANY && allowed.eq_ignore_ascii_case(host));
        if !is_own_name && !self.hosts.iter().any(|allowed| allowed == ANY) {
            return Err(ErrorKind::HostNotAllowed.error(format_args!(
                "the host {host:.255} is not allowed; to allow it, start callpact with --allow-host"
            )));
        }
        for origin in request.headers.get_all(ORIGIN) {
            let origin = origin.to_str().unwrap_or_default();
            // Under `--allow-host '*'` a page chooses the host too, so that the two agree proves nothing.
            let is_own_page = is_own_name
                && origin
                    .split_once("://")
                    .is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(authority.as_str()));
            let is_listed =
                self.origins.iter().any(|allowed| allowed == ANY || allowed.eq_ignore_ascii_case(origin));
            if !is_own_page && !is_listed {
                return Err(ErrorKind::OriginNotAllowed.error(
                    "the request's Origin is not allowed; to allow it, start callpact with --allow-origin",
                ));
            }
        }
        Ok(())
    }
}

fn read_host(text: &str) -> Result<String, Error> {
    match text.parse::<Authority>() {
        _ if text == ANY => Ok(ANY.into()),
        Ok(authority) if !text.contains(['@', '*']) && !authority.host().is_empty() => {
            Ok(authority.host().into())
        }
        _ => Err(ErrorKind::BadOption
            .error(format_args!("{text:?} is not a host name such as gateway.internal, or *"))),
    }
}

fn read_origin(text: &str) -> Result<String, Error> {
    let origin = text.strip_suffix('/').unwrap_or(text);
    let is_origin = origin.parse::<Uri>().is_ok_and(|uri| match (uri.scheme_str(), uri.authority()) {
        (Some(scheme), Some(authority)) => {
            origin.len() == scheme.len() + "://".len() + authority.as_str().len()
        }
        _ => false,
    });
    if origin == ANY || (is_origin && !origin.contains(['@', '*'])) {
        return Ok(origin.into());
    }
    Err(ErrorKind::BadOption
        .error(format_args!("{text:?} is not an origin such as https://app.example.com, or *")))
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Whether `host` is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip_address(host).is_some_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(access: &Access, host: &str, origin: Option<&str>) -> Result<(), ErrorKind> {
        let mut request = hyper::Request::builder().header(HOST, host);
        if let Some(origin) = origin {
            request = request.header(ORIGIN, origin);
        }
        access.check(&request.body(()).unwrap().into_parts().0).map_err(|error| error.kind())
    }

    #[test]
    fn by_default_only_loopback_and_its_own_pages_are_accepted() {
        let access = Access::default();
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:8080"] {
            assert_eq!(check(&access, host, None), Ok(()), "{host}");
        }
        for host in [
            "evil.test",
            "localhost.evil.test",
            "127.0.0.1.evil.test",
            "0.0.0.0",
            "10.0.0.1",
            "a@localhost",
            "",
        ] {
            assert_eq!(check(&access, host, None), Err(ErrorKind::HostNotAllowed), "{host}");
        }
        assert_eq!(check(&access, "localhost:1", Some("http://localhost:1")), Ok(()));
        for origin in ["http://localhost:2", "http://evil.test", "null", ""] {
            assert_eq!(
                check(&access, "localhost:1", Some(origin)),
                Err(ErrorKind::OriginNotAllowed),
                "{origin}"
            );
        }
    }

    #[test]
    fn a_public_server_accepts_addresses_but_only_listed_names() {
        let access = Access::new(&["gateway:8080".into()], &["https://app.test/".into()]).unwrap();
        let access = access.listening_on("0.0.0.0", [0, 0, 0, 0].into());
        assert_eq!(check(&access, "10.0.0.1:80", None), Ok(()));
        assert_eq!(check(&access, "Gateway:1", Some("https://app.test")), Ok(()));
        assert_eq!(check(&access, "evil.test", None), Err(ErrorKind::HostNotAllowed));
    }

    #[test]
    fn allowing_every_host_allows_no_page() {
        let access = Access::new(&["*".into()], &[]).unwrap();
        assert_eq!(check(&access, "evil.test", None), Ok(()));
        assert_eq!(check(&access, "evil.test", Some("http://evil.test")), Err(ErrorKind::OriginNotAllowed));
    }

    #[test]
    fn options_that_could_never_match_are_refused() {
        for host in ["", "http://a", "*.a.test"] {
            assert!(Access::new(&[host.into()], &[]).is_err(), "{host}");
        }
        for origin in ["app.test", "https://app.test/page", "https://*.test"] {
            assert!(Access::new(&[], &[origin.into()]).is_err(), "{origin}");
        }
    }
}
