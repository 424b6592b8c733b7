//! From a request to its page.

use std::io;
use std::sync::Arc;

use callpact_contract::contract::Contract;
use callpact_http::http::header::{self, HeaderName, HeaderValue};
use callpact_http::http::request::Parts;
use callpact_http::http::{Method, StatusCode};
use callpact_http::{Error, Handler, Request, Response, SlowWork, response};
use callpact_ledger::{Ledger, ReplayOptions};

use crate::access::{self, Admission, Secrets};
use crate::pages::rollout::WholeReplays;
use crate::pages::{self, Answer, PageError, Visit};
use crate::params::Params;

const HTML: &str = "text/html; charset=utf-8";
const TEXT: &str = "text/plain; charset=utf-8";

/// What a [`Site`] shows beside the calls.
#[derive(Clone, Default)]
pub struct SiteOptions {
    /// The contracts whose calls can be corrected, and whose rollout is shown. They mask their calls too.
    pub contracts: Vec<Contract>,
    /// How the rollout's calls are replayed.
    pub replay: ReplayOptions,
    /// Whether every page says that the calls are made up.
    pub is_demo: bool,
}

/// The pages of one ledger, for those who have its [`token`](Self::token).
pub struct Site {
    pub(crate) ledger: Ledger,
    pub(crate) options: SiteOptions,
    pub(crate) whole_replays: WholeReplays,
    secrets: Secrets,
    work: SlowWork,
}

impl Site {
    /// Fails only if the system has no randomness for the token.
    pub fn new(ledger: Ledger, options: SiteOptions) -> io::Result<Self> {
        Ok(Self {
            ledger: ledger.with_contracts(options.contracts.clone()),
            options,
            whole_replays: WholeReplays::default(),
            secrets: Secrets::new().map_err(|error| io::Error::other(error.to_string()))?,
            work: SlowWork::default(),
        })
    }

    /// What opens the pages, as `/?token=…`. It is new for each site.
    pub fn token(&self) -> &str {
        &self.secrets.token
    }

    async fn respond(&self, request: Request) -> Response {
        let (parts, body) = request.into_parts();
        let query = Params::read(parts.uri.query().unwrap_or_default().as_bytes());
        let page = match self.secrets.admit(&parts, &query) {
            Admission::Page(page) => page,
            Admission::SignIn(page) => {
                // The folder comes first, so that no path can lead to another host.
                let target = query.without("token").link(page).replacen("./", &self.secrets.folder, 1);
                return with_header(redirect(&target), header::SET_COOKIE, &self.secrets.session_cookie());
            }
            Admission::Nothing => {
                let advice = "To see these pages, open the whole link that `callpact ui` printed when it last started.\n";
                return response(StatusCode::UNAUTHORIZED, TEXT, advice);
            }
        };
        let form = match (&parts.method, file(page)) {
            (&Method::GET | &Method::HEAD, Some((kind, content))) => {
                return response(StatusCode::OK, kind, content);
            }
            (&Method::GET | &Method::HEAD, None) => None,
            (&Method::POST, None) => match body.read_all().await {
                Ok(bytes) => Some(Params::read(&bytes)),
                Err(error) => return refusal(&error),
            },
            _ => {
                let refused = response(StatusCode::METHOD_NOT_ALLOWED, TEXT, "Pages take GET and POST.\n");
                return with_header(refused, header::ALLOW, "GET, HEAD, POST");
            }
        };
        let given = form.as_ref().and_then(|form| form.get("by")).map(str::trim);
        let reviewer = given.map_or_else(|| access::reviewer(&parts.headers), String::from);
        let visit = Visit { site: self, query, reviewer };
        self.work.run(|| self.answer(&visit, page, form.as_ref())).await
    }

    fn answer(&self, visit: &Visit, page: &str, form: Option<&Params>) -> Response {
        let respond = |answer: Answer| -> Result<Response, PageError> {
            Ok(match answer {
                Answer::Page(page) => response(page.status, HTML, page.framed(visit)?),
                Answer::Part(html) => response(StatusCode::OK, HTML, html),
                Answer::Redirect(target) if visit.reviewer.is_empty() => redirect(&target),
                Answer::Redirect(target) => with_header(
                    redirect(&target),
                    header::SET_COOKIE,
                    &self.secrets.reviewer_cookie(&visit.reviewer),
                ),
            })
        };
        let answered = pages::answer(visit, page, form).and_then(respond);
        answered
            .or_else(|error| error.page().and_then(respond))
            .unwrap_or_else(|error| response(error.status, TEXT, error.message))
    }
}

impl Handler for Site {
    async fn handle(self: Arc<Self>, request: Request) -> Response {
        secured(self.respond(request).await)
    }

    fn refuse(&self, _: &Parts, error: &Error) -> Response {
        secured(refusal(error))
    }
}

/// The media type and content of a file that is built into the program.
fn file(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "style.css" => ("text/css; charset=utf-8", include_str!("../assets/style.css")),
        "script.js" => ("text/javascript; charset=utf-8", include_str!("../assets/script.js")),
        "icon.svg" => ("image/svg+xml", include_str!("../assets/icon.svg")),
        _ => return None,
    })
}

fn secured(mut response: Response) -> Response {
    access::add_security_headers(response.headers_mut());
    response
}

fn refusal(error: &Error) -> Response {
    response(error.kind().status(), TEXT, format!("{error}\n"))
}

fn redirect(target: &str) -> Response {
    with_header(response(StatusCode::SEE_OTHER, TEXT, ""), header::LOCATION, target)
}

fn with_header(mut response: Response, name: HeaderName, value: &str) -> Response {
    // Every value here is percent-encoded or comes from a request's own path, so it is a valid one.
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().append(name, value);
    }
    response
}
