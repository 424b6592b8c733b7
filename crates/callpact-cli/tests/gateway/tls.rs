//! An upstream behind TLS, with certificates that `openssl` makes for the test.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

use crate::chat;
use crate::mock::{JSON, Mock, Socket, Turn};
use crate::process::Gateway;
use crate::wire::Message;

/// A name for this machine that the gateway does not know as one, so that it uses the proxy for it.
const PROXIED_NAME: &str = "upstream.localhost";

/// A folder with `root.crt`, a certificate that this has signed for the server, and the unrelated `other.crt`.
struct Certificates(TempDir);

impl Certificates {
    fn new(names: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let signed = format!(
            "-CA root.crt -CAkey root.key -addext subjectAltName={names} -addext basicConstraints=CA:FALSE"
        );
        for (name, more) in [("root", ""), ("other", ""), ("server", &signed)] {
            let args = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
            );
            let made =
                Command::new("openssl").args(args.split_whitespace()).current_dir(&folder).output().unwrap();
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        Self(folder)
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn wrapper(&self) -> impl Fn(TcpStream) -> Box<dyn Socket> + use<> {
        let chain = vec![CertificateDer::from_pem_file(self.path("server.crt")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(self.path("server.key")).unwrap();
        #[allow(deprecated)]
        let config = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(config.with_single_cert(chain, key).unwrap());
        move |stream| Box::new(StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream))
    }
}

fn repairable(turn: &mut Turn) {
    turn.reply(200, &[JSON], chat::reply(chat::REPAIRABLE));
}

#[test]
fn only_a_trusted_certificate_for_the_upstreams_name_gets_the_request() {
    for (names, trusted, is_accepted) in [
        ("IP:127.0.0.1", "root.crt", true),
        ("IP:127.0.0.1", "other.crt", false),
        ("DNS:other.test", "root.crt", false),
    ] {
        let certificates = Certificates::new(names);
        let mock = Mock::start_behind(certificates.wrapper(), repairable);
        let url = format!("https://127.0.0.1:{}", mock.port);
        let gateway = Gateway::start_with(&url, &[], &[("SSL_CERT_FILE", &certificates.path(trusted))]);
        let response = gateway.chat(&chat::request());
        if is_accepted {
            assert_eq!(chat::arguments_in(&response.json()), Some(chat::VALID));
        } else {
            response.assert_error(502, "upstream_unreachable");
            assert_eq!(response.text().contains("SSL_CERT_FILE"), trusted == "other.crt");
            assert!(
                response.text().contains("certificate") && mock.requests().is_empty(),
                "{}",
                response.text()
            );
        }
    }
}

#[test]
fn https_is_tunnelled_through_the_environments_proxy() {
    let certificates = Certificates::new(&format!("DNS:{PROXIED_NAME}"));
    let wrap = certificates.wrapper();
    let tunnel = move |mut stream: TcpStream| {
        let asked = Message::read_head(&mut BufReader::new(&stream)).unwrap();
        assert!(asked.first_line.starts_with(&format!("CONNECT {PROXIED_NAME}:")), "{asked:?}");
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        wrap(stream)
    };
    let proxy = Mock::start_behind(tunnel, repairable);
    let variables = [("SSL_CERT_FILE", &*certificates.path("root.crt")), ("HTTPS_PROXY", &*proxy.url())];
    let gateway = Gateway::start_with(&format!("https://{PROXIED_NAME}:{}", proxy.port), &[], &variables);
    assert_eq!(chat::arguments_in(&gateway.chat(&chat::request()).json()), Some(chat::VALID));
}
