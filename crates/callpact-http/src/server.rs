//! Listening, admitting requests, and stopping.

use std::convert::Infallible;
use std::fmt::{self, Display};
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::pin::pin;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::{CONNECTION, CONTENT_LENGTH, HeaderValue, RETRY_AFTER};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;

use crate::body::Peer;
use crate::limits::{MAX_BUFFER_BYTES, MAX_HEADER_BYTES};
use crate::socket::ClientSocket;
use crate::{Access, Body, Error, ErrorKind, Limits, Request, Response};

/// How many connections past the limit are told so at one time. Any more are closed without a word.
const MAX_REFUSED_CONNECTIONS: usize = 256;
/// How long a connection past the limit may take to send its headers.
const REFUSED_CONNECTION_TIMEOUT: Duration = Duration::from_secs(2);
/// As much as a main thread has, so that a schema which the other commands can read is read here too.
const STACK_BYTES: usize = 8 << 20;
const LOOPBACK: &str = "127.0.0.1";

/// What answers a server's requests.
pub trait Handler: Send + Sync + 'static {
    /// Answers a request that has passed the checks. The future is dropped if the client goes away.
    ///
    /// The server sets `Content-Length` from the response's body.
    fn handle(self: Arc<Self>, request: Request) -> impl Future<Output = Response> + Send;

    /// Words the refusal of a request that has not passed them, with the status of the error's kind.
    fn refuse(&self, request: &Parts, error: &Error) -> Response;

    /// Hears that the server is stopping, so that it can end the streams that would never end by themselves.
    fn stopping(&self) {}
}

/// Where to listen: `HOST:PORT`, or a port alone, which is on 127.0.0.1. Port 0 takes any free port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListenAddress {
    host: String,
    port: u16,
}

impl FromStr for ListenAddress {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
            return Ok(Self { host: LOOPBACK.into(), port });
        }
        let authority = text.parse::<Authority>().ok().filter(|_| !text.contains('@'));
        match authority.as_ref().map(|authority| (authority.host(), authority.port_u16())) {
            Some((host, Some(port))) => Ok(Self { host: host.into(), port }),
            _ => Err(ErrorKind::BadOption.error("expected a port, or an address such as 127.0.0.1:8080")),
        }
    }
}

impl Display for ListenAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Runs `future` on a new runtime with a thread for each core, and then drops every task that is left.
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    block_on_threads(std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN), future)
}

/// As [`block_on`], with so many threads for the tasks.
pub fn block_on_threads<T>(threads: NonZeroUsize, future: impl Future<Output = T>) -> io::Result<T> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime =
        builder.worker_threads(threads.get()).thread_stack_size(STACK_BYTES).enable_all().build()?;
    let output = runtime.block_on(future);
    // A name lookup or a read of standard input cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_timeout(Duration::from_millis(500));
    Ok(output)
}

/// A socket that listens, with the rules for its clients.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    access: Access,
    limits: Limits,
}

impl Server {
    /// Starts to listen.
    pub async fn bind(address: &ListenAddress, access: Access, limits: Limits) -> io::Result<Self> {
        let found = tokio::net::lookup_host((address.host.trim_matches(['[', ']']), address.port)).await?;
        // `localhost` has two addresses, and more clients try the one of IPv4.
        let chosen = found.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::AddrNotAvailable)?;
        let socket = match chosen.ip() {
            IpAddr::V4(_) => TcpSocket::new_v4()?,
            IpAddr::V6(_) => TcpSocket::new_v6()?,
        };
        // On Windows this would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(chosen)?;
        let listener = socket.listen(4096)?;
        allow_open_files(&limits);
        let access = access.listening_on(&address.host, chosen.ip());
        Ok(Self { address: listener.local_addr()?, listener, access, limits })
    }

    /// Where it listens, with the port that it got.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Prints `listening on http://HOST:PORT` on standard error and serves until SIGTERM or Ctrl-C. It then finishes
    /// the open requests, unless a second signal comes, and gives how many connections it had to cut.
    pub async fn serve(self, handler: Arc<impl Handler>) -> io::Result<usize> {
        // Whoever reads the line may send a signal at once.
        let mut signals = StopSignals::new()?;
        _ = io::stderr().write_all(format!("listening on http://{}\n", self.address).as_bytes());
        let open = self.accept_until(handler, signals.next()).await;
        Ok(open.finish(signals.next()).await)
    }

    async fn accept_until<H: Handler>(
        self,
        handler: Arc<H>,
        stop: impl Future<Output = ()>,
    ) -> OpenConnections {
        let Self { listener, access, limits, .. } = self;
        let service = Arc::new(Service { handler, access, limits });
        let (mut served, mut refused, graceful) = (JoinSet::new(), JoinSet::new(), GracefulShutdown::new());
        let mut stop = pin!(stop);
        loop {
            let accepted = tokio::select! {
                biased;
                () = &mut stop => break,
                Some(_) = served.join_next() => continue,
                Some(_) = refused.join_next() => continue,
                accepted = listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, _)) if served.len() < limits.max_connections => {
                    served.spawn(service.clone().serve(stream, Admission::Served, graceful.watcher()));
                }
                Ok((stream, _)) if refused.len() < MAX_REFUSED_CONNECTIONS => {
                    refused.spawn(service.clone().serve(stream, Admission::Refused, graceful.watcher()));
                }
                Ok(_) => {}
                // The process has run out of files or memory, which the end of another connection mends.
                Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
            }
        }
        service.handler.stopping();
        OpenConnections { tasks: served, graceful, timeout: limits.shutdown_timeout }
    }
}

struct OpenConnections {
    tasks: JoinSet<()>,
    graceful: GracefulShutdown,
    timeout: Duration,
}

impl OpenConnections {
    /// Closes each connection after its open request, and gives how many were cut by the timeout or by `give_up`.
    async fn finish(mut self, give_up: impl Future<Output = ()>) -> usize {
        tokio::select! {
            _ = tokio::time::timeout(self.timeout, self.graceful.shutdown()) => {}
            () = give_up => {}
        }
        self.tasks.abort_all();
        let mut cut = 0;
        while let Some(ended) = self.tasks.join_next().await {
            cut += usize::from(ended.is_err_and(|error| error.is_cancelled()));
        }
        cut
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Admission {
    Served,
    /// The connection is past the limit, and is only told so.
    Refused,
}

struct Service<H> {
    handler: Arc<H>,
    access: Access,
    limits: Limits,
}

impl<H: Handler> Service<H> {
    async fn serve(self: Arc<Self>, stream: TcpStream, admission: Admission, watcher: Watcher) {
        let timeout = match admission {
            Admission::Served => self.limits.client_timeout,
            Admission::Refused => REFUSED_CONNECTION_TIMEOUT,
        };
        let answer = service_fn(move |request| {
            let service = self.clone();
            async move { Ok::<_, Infallible>(service.answer(request, admission).await) }
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(timeout)
            .max_header_size(MAX_HEADER_BYTES)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(ClientSocket::new(stream, timeout)), answer);
        // An error here means that the client has gone or was cut off, so there is nobody to tell.
        _ = watcher.watch(connection).await;
    }

    async fn answer(&self, request: hyper::Request<Incoming>, admission: Admission) -> Response {
        let (parts, incoming) = request.into_parts();
        let body = Body::from_peer(incoming, Peer::Client, &self.limits);
        if let Err(error) = self.admit(&parts, &body, admission) {
            let mut response = self.handler.refuse(&parts, &error);
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            if error.kind() == ErrorKind::TooManyConnections {
                response.headers_mut().insert(RETRY_AFTER, HeaderValue::from(1));
            }
            return response;
        }
        let is_head = parts.method == Method::HEAD;
        let mut response = self.handler.clone().handle(Request::from_parts(parts, body)).await;
        // In these two the header tells of a body that is not sent.
        if !is_head && response.status() != StatusCode::NOT_MODIFIED {
            response.headers_mut().remove(CONTENT_LENGTH);
        }
        response
    }

    fn admit(&self, request: &Parts, body: &Body, admission: Admission) -> Result<(), Error> {
        if admission == Admission::Refused {
            return Err(ErrorKind::TooManyConnections.error(format_args!(
                "{} connections are open, which is the limit of --max-connections",
                self.limits.max_connections
            )));
        }
        self.access.check(request)?;
        if request.method == Method::CONNECT || request.uri.authority().is_some() {
            return Err(ErrorKind::BadRequest
                .error("callpact is not a forward proxy; give its address as the base URL"));
        }
        body.check_size()
    }
}

/// Raises the process's own limit on open files, which is often 1,024, to what the connections need.
#[cfg(unix)]
fn allow_open_files(limits: &Limits) {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    // Each client's connection may have one to the upstream beside it.
    let needed =
        (limits.max_connections as u64).saturating_mul(2).saturating_add(2 * MAX_REFUSED_CONNECTIONS as u64);
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < needed) {
        _ = setrlimit(
            Resource::Nofile,
            Rlimit { current: Some(needed.min(limit.maximum.unwrap_or(needed))), ..limit },
        );
    }
}

#[cfg(not(unix))]
fn allow_open_files(_: &Limits) {}

#[cfg(unix)]
struct StopSignals([tokio::signal::unix::Signal; 2]);

#[cfg(unix)]
impl StopSignals {
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

#[cfg(windows)]
struct StopSignals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl StopSignals {
    fn new() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) {
        self.0.recv().await;
    }
}
