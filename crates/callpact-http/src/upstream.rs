//! The client for one named server.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::time::Duration;

use hyper::body::Body as _;
use hyper::header::{CONTENT_LENGTH, EXPECT, HOST};
use hyper::http::uri::{Authority, Scheme};
use hyper::{Method, Uri, Version};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::{self, Client};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::percent_decode;

use crate::access::is_loopback;
use crate::body::Peer;
use crate::error::{causes, root_cause};
use crate::headers::remove_hop_by_hop;
use crate::limits::MAX_BUFFER_BYTES;
use crate::{Body, Error, ErrorKind, Limits, Request, Response};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an unused connection is kept. A request that meets the server's closing of it fails, and cannot be sent
/// again. Local servers close after five seconds, and the load balancers that end TLS after sixty or more.
const PLAIN_KEEP_ALIVE: Duration = Duration::from_secs(4);
const TLS_KEEP_ALIVE: Duration = Duration::from_secs(50);

/// A client that sends requests to one server, under one base path.
///
/// It follows no redirect, and never sends a request again once any of it was written. Dropping the future of a
/// request, or the body of its response, closes the connection, which is how HTTP/1.1 cancels. It is displayed without
/// its path and query, where a key may stand. A clone shares its connections.
#[derive(Clone)]
pub struct Upstream {
    scheme: Scheme,
    authority: Authority,
    path: String,
    query: Option<String>,
    connections: Connections,
    limits: Limits,
}

#[derive(Clone)]
enum Connections {
    Plain(Client<HttpConnector, Body>),
    Tls(Client<HttpsConnector<HttpConnector>, Body>),
    TlsThroughProxy(Client<HttpsConnector<Tunnel<HttpConnector>>, Body>),
}

impl Upstream {
    /// A client for `url`. For `https` it trusts the system's certificates, or those of `SSL_CERT_FILE`, and tunnels
    /// through `HTTPS_PROXY`. Plain `http` never goes through a proxy, which could read its keys.
    pub fn new(url: &str, limits: Limits) -> Result<Self, Error> {
        let bad = |why: &str| ErrorKind::BadOption.error(why);
        let expected = "the URL must start with http:// or https:// and name a host";
        let uri: Uri = url.parse().map_err(|_| bad(expected))?;
        let scheme = uri.scheme().filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme));
        let (Some(scheme), Some(authority)) = (scheme, uri.authority().filter(|it| !it.host().is_empty()))
        else {
            return Err(bad(expected));
        };
        if authority.as_str().contains('@') {
            return Err(bad("the URL must not hold a user name or password; send them in a header"));
        }
        if authority.port_u16().is_none() && authority.as_str() != authority.host() {
            return Err(bad("the URL's port must be a number up to 65535"));
        }
        Ok(Self {
            scheme: scheme.clone(),
            authority: authority.clone(),
            path: uri.path().into(),
            query: uri.query().map(Into::into),
            connections: Connections::new(&uri)?,
            limits,
        })
    }

    /// The same server with no base path or query, for the addresses under `/.well-known`.
    #[must_use]
    pub fn root(&self) -> Self {
        Self { path: "/".into(), query: None, ..self.clone() }
    }

    /// The base path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The URL to which [`send`](Self::send) sends a request for `target`. It may hold a key, so do not log it.
    pub fn url_of(&self, target: &Uri) -> Result<Uri, Error> {
        if !stays_under_base(target.path()) {
            return Err(ErrorKind::BadRequest.error("the path must start with / and have no . or .. segment"));
        }
        self.url(&[self.path.trim_end_matches('/'), target.path()].concat(), target.query())
    }

    /// Sends `request` with its path appended to the base path, and waits for the response's headers.
    ///
    /// `Host` and `Content-Length` are set here, and hop-by-hop headers are removed in both directions.
    pub async fn send(&self, request: Request) -> Result<Response, Error> {
        let url = self.url_of(request.uri())?;
        self.send_to(url, request).await
    }

    /// As [`send`](Self::send), but to the named URL itself, whatever path the request has.
    pub async fn send_to_base(&self, request: Request) -> Result<Response, Error> {
        self.send_to(self.url(&self.path, request.uri().query())?, request).await
    }

    fn url(&self, path: &str, query: Option<&str>) -> Result<Uri, Error> {
        let target = match (self.query.as_deref(), query) {
            (Some(first), Some(second)) => format!("{path}?{first}&{second}"),
            (Some(query), None) | (None, Some(query)) => format!("{path}?{query}"),
            (None, None) => path.into(),
        };
        let url = Uri::builder()
            .scheme(self.scheme.clone())
            .authority(self.authority.clone())
            .path_and_query(target);
        url.build()
            .map_err(|error| ErrorKind::BadRequest.error(format_args!("the path cannot be used: {error}")))
    }

    async fn send_to(&self, url: Uri, mut request: Request) -> Result<Response, Error> {
        (*request.uri_mut(), *request.version_mut()) = (url, Version::HTTP_11);
        let takes_body = [Method::POST, Method::PUT, Method::PATCH].contains(request.method());
        let length = request.body().size_hint().exact().filter(|&length| length > 0 || takes_body);
        let headers = request.headers_mut();
        remove_hop_by_hop(headers);
        for name in [HOST, EXPECT, CONTENT_LENGTH] {
            headers.remove(name);
        }
        if let Some(length) = length {
            headers.insert(CONTENT_LENGTH, length.into());
        }
        let sent = match &self.connections {
            Connections::Plain(client) => client.request(request),
            Connections::Tls(client) => client.request(request),
            Connections::TlsThroughProxy(client) => client.request(request),
        };
        let timeout = self.limits.upstream_timeout;
        let answered =
            tokio::time::timeout(timeout, sent).await.map_err(|_| Peer::Upstream.stalled(timeout))?;
        let (mut parts, incoming) = answered.map_err(|error| self.explain(&error))?.into_parts();
        if parts.status.is_informational() {
            return Err(ErrorKind::UpstreamBroken.error("the upstream switched to another protocol"));
        }
        remove_hop_by_hop(&mut parts.headers);
        parts.version = Version::HTTP_11;
        parts.extensions.clear();
        Ok(Response::from_parts(parts, Body::from_peer(incoming, Peer::Upstream, &self.limits)))
    }

    fn explain(&self, error: &legacy::Error) -> Error {
        // A client's body that is passed on as it arrives can fail too, and that is not the upstream's fault.
        if let Some(own) = causes(error).find_map(|cause| cause.downcast_ref::<Error>()) {
            return own.clone();
        }
        let mut cause = root_cause(error);
        let unknown_issuer = rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer);
        if causes(error).any(|cause| cause.downcast_ref() == Some(&unknown_issuer)) {
            cause += "; to trust a private authority, name its certificate in SSL_CERT_FILE";
        }
        if error.is_connect() {
            ErrorKind::UpstreamUnreachable.error(format_args!("cannot connect to {self}: {cause}"))
        } else {
            ErrorKind::UpstreamBroken.error(format_args!("{self} gave no valid HTTP response: {cause}"))
        }
    }
}

impl Display for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", self.scheme, self.authority)
    }
}

impl Connections {
    fn new(url: &Uri) -> Result<Self, Error> {
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        // Routers forget a connection that is silent while a model thinks.
        tcp.set_keepalive(Some(Duration::from_secs(30)));
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).http1_max_buf_size(MAX_BUFFER_BYTES);
        if url.scheme() == Some(&Scheme::HTTP) {
            return Ok(Self::Plain(client.pool_idle_timeout(PLAIN_KEEP_ALIVE).build(tcp)));
        }
        client.pool_idle_timeout(TLS_KEEP_ALIVE);
        tcp.enforce_http(false);
        // rustls deprecates *ring* for having no post-quantum key exchange. Its other provider takes minutes to build.
        #[allow(deprecated)]
        let provider = rustls::crypto::ring::default_provider();
        let tls = HttpsConnectorBuilder::new().with_provider_and_native_roots(provider).map_err(|error| {
            ErrorKind::BadOption
                .error(format_args!("cannot load trusted certificates; set SSL_CERT_FILE: {error}"))
        })?;
        let tls = tls.https_only().enable_http1();
        let proxy = Matcher::from_env().intercept(url).filter(|_| !url.host().is_some_and(is_loopback));
        let Some(proxy) = proxy else { return Ok(Self::Tls(client.build(tls.wrap_connector(tcp)))) };
        if proxy.uri().scheme() != Some(&Scheme::HTTP) {
            return Err(
                ErrorKind::BadOption.error("the proxy in HTTPS_PROXY or ALL_PROXY must start with http://")
            );
        }
        let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
        if let Some(credentials) = proxy.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        Ok(Self::TlsThroughProxy(client.build(tls.wrap_connector(tunnel))))
    }
}

/// Whether no server could read `path` as one outside the base that it is appended to.
///
/// Servers differ in what they do before they resolve `..`: some decode escapes, even twice, some take `\` for `/`,
/// and some drop what follows `;`. So a path is refused if it has a dot segment under any of these readings.
fn stays_under_base(path: &str) -> bool {
    let mut decoded = Cow::Borrowed(path.as_bytes());
    for _ in 0..4 {
        if let Cow::Owned(further) = percent_decode(&decoded).into() {
            decoded = Cow::Owned(further);
            continue;
        }
        let mut segments = decoded.split(|byte| b"/\\;?#".contains(byte));
        return path.starts_with('/')
            && !decoded.iter().any(u8::is_ascii_control)
            && !segments.any(|segment| matches!(segment.trim_ascii(), b"." | b".."));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url_of(base: &str, target: &str) -> Result<String, ErrorKind> {
        let upstream = Upstream::new(base, Limits::DEFAULT).unwrap();
        upstream.url_of(&target.parse().unwrap()).map(|url| url.to_string()).map_err(|error| error.kind())
    }

    #[test]
    fn a_path_is_appended_to_the_base() {
        assert_eq!(url_of("http://a.test", "/v1/x?b=1").unwrap(), "http://a.test/v1/x?b=1");
        assert_eq!(url_of("http://a.test/api/?v=2", "/x?b=1").unwrap(), "http://a.test/api/x?v=2&b=1");
        assert_eq!(url_of("http://a.test", "//b.test/x").unwrap(), "http://a.test//b.test/x");
        assert_eq!(
            url_of("http://a.test", "/models/org%2Fm-1..2").unwrap(),
            "http://a.test/models/org%2Fm-1..2"
        );
    }

    #[test]
    fn no_path_leaves_the_base() {
        for path in
            ["/../x", "/a/./b", "/%2e%2E/x", "/..%2fx", "/%252e%252e/x", "/..;/x", "/..%5cx", "/..%00", "*"]
        {
            assert_eq!(url_of("http://a.test/api", path), Err(ErrorKind::BadRequest), "{path}");
        }
    }

    #[test]
    fn a_key_in_the_url_is_never_shown() {
        for url in [
            "http://user:SECRET@a.test",
            "a.test/SECRET",
            "ftp://a.test/SECRET",
            "http://a.test:99999/SECRET",
        ] {
            let error = Upstream::new(url, Limits::DEFAULT).err().expect(url);
            assert!(!error.to_string().contains("SECRET"), "{error}");
        }
        let upstream = Upstream::new("http://a.test/SECRET?key=SECRET", Limits::DEFAULT).unwrap();
        assert_eq!(upstream.to_string(), "http://a.test");
    }
}
