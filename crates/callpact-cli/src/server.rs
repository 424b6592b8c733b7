//! The options that name an MCP server.

use std::env::{self, VarError};
use std::ffi::OsString;
use std::process::Command;
use std::time::Duration;

use callpact_http::http::{HeaderMap, HeaderName, HeaderValue};
use callpact_http::{Limits, Upstream};
use callpact_mcp::http::Remote;

use crate::failure::Failure;

#[derive(Clone, clap::Args)]
pub(crate) struct ServerOptions {
    /// The command that starts an MCP server on standard input and output
    #[arg(last = true, value_name = "SERVER")]
    server: Vec<OsString>,
    /// The address of an MCP server that speaks Streamable HTTP; ${VAR} is read from the environment
    #[arg(long, value_name = "URL", conflicts_with = "server")]
    url: Option<String>,
    /// Send this header to the URL, as in 'Authorization: Bearer ${TOKEN}'; may be repeated
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "server")]
    header: Vec<String>,
    /// Send this header to the URL, with the whole value of a variable; may be repeated
    #[arg(long, value_name = "NAME=VAR", conflicts_with = "server")]
    header_from_env: Vec<String>,
    /// How long the server may take to list its tools, and to answer once the client has closed its input
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl ServerOptions {
    /// What makes the server's command, each time that it is called.
    pub(crate) fn command(&self) -> Result<impl Fn() -> Command + Send + Sync + use<>, Failure> {
        let missing =
            || Failure::usage("no server was named").with_hint("put its command after --, or give --url");
        let (program, arguments) = self.server.split_first().ok_or_else(missing)?;
        let (program, arguments) = (program.clone(), arguments.to_vec());
        Ok(move || {
            let mut command = Command::new(&program);
            command.args(&arguments);
            command
        })
    }

    pub(crate) fn with_url(&self, url: &str) -> Self {
        Self { url: Some(url.into()), ..self.clone() }
    }

    /// The server at `--url`, if that was given. The options are not parsed by clap, whose errors would show them.
    pub(crate) fn remote(&self, limits: Limits) -> Result<Option<Remote>, Failure> {
        let Some(url) = &self.url else { return Ok(None) };
        let bad = |option: &str, why: String| Failure::usage(format_args!("cannot use {option}: {why}"));
        let upstream =
            expand(url).and_then(|url| Upstream::new(&url, limits).map_err(|error| error.to_string()));
        let mut headers = HeaderMap::new();
        for text in &self.header {
            add_header(&mut headers, text.split_once(':'), "NAME: VALUE", expand)
                .map_err(|why| bad("--header", why))?;
        }
        for text in &self.header_from_env {
            // An empty value is sent, as the client sent it before `--wrap` moved the header here.
            add_header(&mut headers, text.split_once('='), "NAME=VAR", variable)
                .map_err(|why| bad("--header-from-env", why))?;
        }
        Ok(Some(Remote::new(upstream.map_err(|why| bad("--url", why))?, headers)))
    }

    pub(crate) fn patience(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}

fn add_header(
    headers: &mut HeaderMap,
    parts: Option<(&str, &str)>,
    form: &str,
    read_value: fn(&str) -> Result<String, String>,
) -> Result<(), String> {
    let named = parts.and_then(|(name, value)| Some((HeaderName::try_from(name.trim()).ok()?, value)));
    let (name, value) = named.ok_or_else(|| format!("expected {form}"))?;
    let is_own = ["host", "content-length", "content-encoding", "last-event-id"].contains(&name.as_str());
    if is_own || ["mcp-session-id", "mcp-method", "mcp-name"].contains(&name.as_str()) {
        return Err(format!("the header {name} belongs to the protocol"));
    }
    let value = HeaderValue::try_from(read_value(value)?.trim());
    let mut value =
        value.map_err(|_| format!("the value of {name} has a line break or another control character"))?;
    value.set_sensitive(true);
    headers.append(name, value);
    Ok(())
}

/// `text` with each `${VAR}` replaced by that variable, and each `$$` by one dollar sign.
fn expand(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once('$') {
        expanded.push_str(before);
        if let Some(rest) = rest.strip_prefix('{') {
            let (name, after) = rest.split_once('}').ok_or("a ${ has no }")?;
            let value = variable(name)?;
            if value.is_empty() {
                return Err(format!("{} is empty", described(name)));
            }
            expanded.push_str(&value);
            text = after;
        } else {
            expanded.push('$');
            text = rest.strip_prefix('$').unwrap_or(rest);
        }
    }
    Ok(expanded + text)
}

fn variable(name: &str) -> Result<String, String> {
    match env::var(name) {
        Ok(value) => Ok(value.trim().into()),
        Err(VarError::NotPresent) => Err(format!("{} is not set", described(name))),
        Err(VarError::NotUnicode(_)) => Err(format!("{} is not UTF-8", described(name))),
    }
}

/// How a message refers to a variable. Many keys would pass for a name in mixed case, and one may have been given
/// in place of a name by mistake.
fn described(name: &str) -> String {
    let is_usual =
        name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    if is_usual { format!("the variable {name}") } else { "the variable that it names".into() }
}
