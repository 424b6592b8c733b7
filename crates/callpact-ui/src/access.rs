//! Who may see the pages, and what a browser may do with them.
//!
//! The printed link holds the token. Opening it sets a cookie and redirects, so that the token stays neither in the
//! address bar nor in a `Referer`. A browser sends a host's cookies to every port of that host, and any other program
//! on this machine may listen on one. So the pages live in a folder with a random name, and the cookie is sent only to
//! that path, which the other program does not know. The folder's name alone opens nothing.

use callpact_http::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use callpact_http::http::{Method, request::Parts};
use subtle::ConstantTimeEq;

use crate::params::Params;

const SESSION_COOKIE: &str = "callpact-session";
const REVIEWER_COOKIE: &str = "callpact-reviewer";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// The headers of every response. Under `no-referrer`, a browser would send its own forms with `Origin: null`.
const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

/// What a request may have.
pub(crate) enum Admission<'a> {
    /// The page or file with this name.
    Page(&'a str),
    /// The cookie, and the way to the page with this name.
    SignIn(&'a str),
    Nothing,
}

/// The secrets of one run of the server.
pub(crate) struct Secrets {
    pub(crate) token: String,
    session: String,
    /// The path of the pages, with a slash at each end.
    pub(crate) folder: String,
}

impl Secrets {
    pub(crate) fn new() -> Result<Self, getrandom::Error> {
        Ok(Self {
            token: random::<24>()?,
            session: random::<24>()?,
            folder: format!("/{}/", random::<10>()?),
        })
    }

    pub(crate) fn admit<'a>(&self, request: &'a Parts, query: &Params) -> Admission<'a> {
        let path = request.uri.path();
        let page = path.strip_prefix(&self.folder);
        let is_same = |given: &str, secret: &str| bool::from(given.as_bytes().ct_eq(secret.as_bytes()));
        if is_for_another_page(request) {
            return Admission::Nothing;
        }
        if let Some(token) = query.sent("token") {
            let is_right = request.method == Method::GET && is_same(token, &self.token);
            let page = page.unwrap_or(path.trim_start_matches('/'));
            return if is_right { Admission::SignIn(page) } else { Admission::Nothing };
        }
        let has_session = cookies(&request.headers, SESSION_COOKIE).any(|it| is_same(it, &self.session));
        page.filter(|_| has_session).map_or(Admission::Nothing, Admission::Page)
    }

    pub(crate) fn session_cookie(&self) -> String {
        self.cookie(SESSION_COOKIE, &self.session)
    }

    /// The cookie that fills in the reviewer's name the next time.
    pub(crate) fn reviewer_cookie(&self, name: &str) -> String {
        let encoded: String = form_urlencoded::byte_serialize(name.as_bytes()).collect();
        self.cookie(REVIEWER_COOKIE, &encoded)
    }

    /// Under `Strict`, the cookie would be left out of the redirect when the link is opened from a chat or a mail.
    fn cookie(&self, name: &str, value: &str) -> String {
        format!("{name}={value}; Path={}; HttpOnly; SameSite=Lax", self.folder)
    }
}

/// The name that this browser's reviewer last gave.
pub(crate) fn reviewer(headers: &HeaderMap) -> String {
    let encoded = cookies(headers, REVIEWER_COOKIE).next().unwrap_or_default();
    form_urlencoded::parse(encoded.as_bytes()).next().map(|(name, _)| name.into()).unwrap_or_default()
}

/// Whether the browser says that another origin's page asked for this, other than by a link that was followed. Requests
/// for images, scripts and frames have no `Origin` for the listener to check.
fn is_for_another_page(request: &Parts) -> bool {
    let sent = |name: &str| request.headers.get(name).map(HeaderValue::as_bytes);
    let is_link = request.method == Method::GET && sent("sec-fetch-dest") == Some(b"document");
    !is_link && !matches!(sent("sec-fetch-site"), None | Some(b"same-origin" | b"none"))
}

/// Other programs on this host set cookies too, which need not be text and may have the same name.
fn cookies<'a>(headers: &'a HeaderMap, name: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs =
        headers.get_all(header::COOKIE).iter().flat_map(|it| it.as_bytes().split(|&byte| byte == b';'));
    pairs.filter_map(move |pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
}

fn random<const BYTES: usize>() -> Result<String, getrandom::Error> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)?;
    Ok(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
}

pub(crate) fn add_security_headers(headers: &mut HeaderMap) {
    for (name, value) in HEADERS {
        headers.insert(HeaderName::from_static(name), HeaderValue::from_static(value));
    }
}
