//! HTTP/1.1 on a blocking socket. It shares no code with the gateway, and can send what no HTTP client would.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use callpact::Value;

/// A test that waits this long has failed.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A request or a response.
#[derive(Clone, Debug, Default)]
pub(crate) struct Message {
    pub(crate) first_line: String,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
    /// Whether the body ended as its framing says that it must.
    pub(crate) is_whole: bool,
}

impl Message {
    /// Reads the first line and the headers, unless the connection ends first.
    pub(crate) fn read_head(from: &mut impl BufRead) -> Option<Self> {
        let mut lines = from.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first_line = lines.next()?;
        let header = |line: String| {
            let (name, value) = line.split_once(':').expect("a header");
            (name.to_lowercase(), value.trim().to_owned())
        };
        Some(Self { first_line, headers: lines.map(header).collect(), ..Self::default() })
    }

    /// Reads the body until it ends, breaks off or holds `marker`.
    pub(crate) fn read_body(&mut self, from: &mut impl BufRead, marker: Option<&str>) {
        if self.header("transfer-encoding").is_none() {
            let length = self.header("content-length").map_or(0, |length| length.parse().unwrap());
            self.is_whole =
                from.take(length).read_to_end(&mut self.body).is_ok_and(|read| read as u64 == length);
            return;
        }
        while !self.is_whole && !marker.is_some_and(|marker| self.text().contains(marker)) {
            let Ok(chunk) = read_chunk(from) else { return };
            self.is_whole = chunk.is_empty();
            self.body.extend(chunk);
        }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0 == name).map(|header| header.1.as_str())
    }

    pub(crate) fn status(&self) -> u16 {
        self.first_line.split(' ').nth(1).unwrap().parse().unwrap()
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        self.text().parse().unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    /// Asserts that this is an error of the transport with this status and code, and with a message.
    #[track_caller]
    pub(crate) fn assert_error(&self, status: u16, code: &str) {
        assert_eq!((self.status(), self.header("callpact-error")), (status, Some(code)), "{}", self.text());
        assert!(self.json()["error"]["message"].as_str().is_some_and(|message| !message.is_empty()));
    }
}

fn read_chunk(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    let length = usize::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
    let mut chunk = vec![0; length + 2];
    from.read_exact(&mut chunk)?;
    chunk.truncate(length);
    Ok(chunk)
}

/// `bytes` in the chunked encoding. No bytes give the chunk that ends a body.
pub(crate) fn chunk(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.as_ref().len()).as_bytes(), bytes.as_ref(), b"\r\n"].concat()
}

/// A client's connection.
pub(crate) struct Client(pub(crate) BufReader<TcpStream>);

impl Client {
    pub(crate) fn connect(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.get_mut().write_all(bytes.as_ref())
    }

    /// Sends a request such as `GET /path`, with `Host`, `Content-Length` and these further header lines.
    pub(crate) fn send(&mut self, request: &str, headers: &[&str], body: impl AsRef<[u8]>) -> &mut Self {
        let mut head = format!("{request} HTTP/1.1\r\ncontent-length: {}\r\n", body.as_ref().len());
        let host = (!headers.iter().any(|line| line.starts_with("host:"))).then_some("host: localhost");
        for line in headers.iter().copied().chain(host).chain([""]) {
            head += &format!("{line}\r\n");
        }
        self.write([head.as_bytes(), body.as_ref()].concat()).unwrap();
        self
    }

    /// Reads a response to its end, or as far as `marker` if it is streamed.
    pub(crate) fn read_until(&mut self, marker: Option<&str>) -> Message {
        let mut response = Message::read_head(&mut self.0).expect("a response");
        response.read_body(&mut self.0, marker);
        response
    }

    pub(crate) fn read(&mut self) -> Message {
        self.read_until(None)
    }

    /// Reads the rest of a response that [`read_until`](Self::read_until) began.
    pub(crate) fn finish(&mut self, mut response: Message) -> Message {
        response.read_body(&mut self.0, None);
        response
    }

    /// Whether the other side closes the connection within the test's patience.
    pub(crate) fn is_closed(&mut self) -> bool {
        is_closed(&mut self.0)
    }
}

/// Reads and drops all that comes, and gives whether the connection then closed, as opposed to staying silent.
pub(crate) fn is_closed(from: &mut impl Read) -> bool {
    let ended = io::copy(from, &mut io::sink());
    !ended.is_err_and(|error| [io::ErrorKind::WouldBlock, io::ErrorKind::TimedOut].contains(&error.kind()))
}
