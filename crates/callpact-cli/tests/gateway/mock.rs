//! An upstream on loopback that does what a test's script says.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};

use crate::wire::{Message, PATIENCE, chunk, is_closed};

pub(crate) const JSON: &str = "content-type: application/json";
pub(crate) const EVENTS: &str = "content-type: text/event-stream";

pub(crate) struct Mock {
    pub(crate) port: u16,
    requests: Arc<Mutex<Vec<Message>>>,
}

pub(crate) trait Socket: Read + Write {}
impl<T: Read + Write> Socket for T {}

/// One request that has reached the mock, and the means to answer it.
pub(crate) struct Turn<'a> {
    pub(crate) request: Message,
    /// How many requests came before it.
    pub(crate) number: usize,
    socket: &'a mut dyn Socket,
    keeps_alive: bool,
}

impl Mock {
    /// Runs `script` for each request. The connection is closed afterwards, unless the script has sent a whole reply.
    pub(crate) fn start(script: impl Fn(&mut Turn) + Send + Sync + 'static) -> Self {
        Self::start_behind(|stream| Box::new(stream), script)
    }

    /// The same, with `wrap` applied to each connection.
    pub(crate) fn start_behind(
        wrap: impl Fn(TcpStream) -> Box<dyn Socket> + Send + Sync + 'static,
        script: impl Fn(&mut Turn) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let shared = Arc::new((wrap, script, mock.requests.clone()));
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                stream.set_read_timeout(Some(PATIENCE)).unwrap();
                stream.set_nodelay(true).unwrap();
                let shared = shared.clone();
                std::thread::spawn(move || serve(shared.0(stream), &shared.1, &shared.2));
            }
        });
        mock
    }

    /// Answers with each of these JSON bodies in turn, and then with the last one for ever.
    pub(crate) fn replying(bodies: &[String]) -> Self {
        let bodies = bodies.to_vec();
        Self::start(move |turn| turn.reply(200, &[JSON], &bodies[turn.number.min(bodies.len() - 1)]))
    }

    pub(crate) fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub(crate) fn requests(&self) -> Vec<Message> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(socket: Box<dyn Socket>, script: &impl Fn(&mut Turn), requests: &Mutex<Vec<Message>>) {
    let mut reader = BufReader::new(socket);
    while let Some(mut request) = Message::read_head(&mut reader) {
        request.read_body(&mut reader, None);
        let mut requests = requests.lock().unwrap();
        let number = requests.len();
        requests.push(request.clone());
        drop(requests);
        let mut turn = Turn { request, number, socket: reader.get_mut(), keeps_alive: false };
        script(&mut turn);
        if !turn.keeps_alive {
            break;
        }
    }
}

impl Turn<'_> {
    /// Writes `bytes`, and gives whether the gateway was still there.
    pub(crate) fn write(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.socket.write_all(bytes.as_ref()).and_then(|()| self.socket.flush()).is_ok()
    }

    pub(crate) fn head(&mut self, status: u16, headers: &[&str]) {
        let lines: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
        self.write(format!("HTTP/1.1 {status} Mock\r\n{lines}\r\n"));
    }

    pub(crate) fn reply(&mut self, status: u16, headers: &[&str], body: impl AsRef<[u8]>) {
        self.head(status, &[headers, &[&format!("content-length: {}", body.as_ref().len())]].concat());
        self.keeps_alive = self.write(body);
    }

    /// Starts a chunked response, which [`send`](Self::send) continues and [`end`](Self::end) ends.
    pub(crate) fn begin(&mut self, content_type: &str) {
        self.head(200, &[content_type, "transfer-encoding: chunked"]);
    }

    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.write(chunk(bytes))
    }

    pub(crate) fn end(&mut self) {
        self.keeps_alive = self.send("");
    }

    /// Says nothing more, and gives whether the gateway then closed the connection.
    pub(crate) fn hang(&mut self) -> bool {
        is_closed(&mut self.socket)
    }
}

/// Something that happens once, for which another thread can wait.
#[derive(Clone, Default)]
pub(crate) struct Flag(Arc<(Mutex<bool>, Condvar)>);

impl Flag {
    /// A flag and a clone of it, to move into a script.
    pub(crate) fn pair() -> (Self, Self) {
        let flag = Self::default();
        (flag.clone(), flag)
    }

    pub(crate) fn set_if(&self, has_happened: bool) {
        *self.0.0.lock().unwrap() |= has_happened;
        self.0.1.notify_all();
    }

    pub(crate) fn set(&self) {
        self.set_if(true);
    }

    #[track_caller]
    pub(crate) fn wait(&self) {
        let waited = self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), PATIENCE, |is_set| !*is_set);
        assert!(*waited.unwrap().0, "it did not happen");
    }
}
