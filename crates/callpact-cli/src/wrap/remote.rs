//! Turning the entry of a remote server into one that starts `proxy --url`, and back.
//!
//! The entry's table of headers becomes its environment, with each value left where it stands. So no secret moves, and
//! the client still fills in its own placeholders.

use std::collections::HashSet;
use std::net::IpAddr;

use super::command::{ProxyCommand, UNDO_AS};
use super::edit::{Editor, list_of, quoted};
use super::entry::{Launch, members};
use super::report::Change;
use super::tree::{Member, Syntax, Table};

/// The keys of a server's address: most clients', Gemini CLI's and Windsurf's.
pub(super) const URL_KEYS: [&str; 3] = ["url", "httpUrl", "serverUrl"];
/// The values of `type` that can mean Streamable HTTP. opencode's is the last.
const HTTP_TYPES: [&str; 4] = ["http", "streamable-http", "streamableHttp", "remote"];
/// Codex's key for the name of the variable that holds a token.
const TOKEN_VARIABLE: &str = "bearer_token_env_var";
const LOGIN_KEYS: [&str; 6] =
    ["oauth", "auth", "oauth_resource", "scopes", "authProviderType", "headersHelper"];
/// The keys that are known to mean the same for a server that the client starts.
const COMMON_KEYS: &str = "type name description version gallery source disabled enabled required timeout trust tools \
    includeTools excludeTools disabledTools alwaysAllow autoApprove enabled_tools disabled_tools startup_timeout_sec \
    startup_timeout_ms tool_timeout_sec default_tools_approval_mode supports_parallel_tool_calls";
const HEADER_FROM_ENV: &str = "--header-from-env";
const BEARER: &str = "Authorization: Bearer ${";

/// The keys of an entry's headers and of its environment.
fn keys_for(syntax: Syntax, kind: Option<&str>) -> (&'static str, &'static str) {
    match (syntax, kind) {
        (Syntax::Toml, _) => ("http_headers", "env"),
        (Syntax::Json, Some("remote")) => ("headers", "environment"),
        (Syntax::Json, _) => ("headers", "env"),
    }
}

/// The entry of a server that is reached by HTTP.
pub(super) struct RemoteServer<'t> {
    entry: &'t Table,
    url: &'t Member,
    kind: Option<&'t str>,
    headers: Option<&'t Member>,
    /// Each header, and the variable that will hold its value.
    variables: Vec<(&'t Member, String)>,
    token: Option<&'t Member>,
    env_key: &'static str,
}

impl<'t> RemoteServer<'t> {
    /// Reads an entry, or gives the reason why it might not work behind the proxy. If the user has named the server,
    /// what cannot be seen in the file is taken to be in order.
    pub(super) fn read(
        entry: &'t Table,
        url: &'t Member,
        syntax: Syntax,
        is_named: bool,
    ) -> Result<Self, String> {
        let kind = entry.text("type");
        let (headers_key, env_key) = keys_for(syntax, kind);
        let address = url.value.as_text().ok_or("its URL is not a string")?;
        if kind == Some("sse") || address.split(['/', '?']).any(|part| part == "sse") {
            return Err("it uses the old SSE transport, which the proxy does not speak".into());
        }
        if entry.get("type").is_some() && !kind.is_some_and(|kind| HTTP_TYPES.contains(&kind)) {
            return Err("its `type` is not Streamable HTTP".into());
        }
        let token = entry
            .get(TOKEN_VARIABLE)
            .filter(|it| syntax == Syntax::Toml && it.value.as_text().is_some_and(is_word));
        for Member { key, .. } in &entry.members {
            if LOGIN_KEYS.contains(&key.as_str()) {
                return Err(format!("`{key}` is about the client's own login, which the proxy cannot do"));
            }
            let is_moved = *key == url.key || key == headers_key || key == TOKEN_VARIABLE && token.is_some();
            if !is_moved && !COMMON_KEYS.split(' ').any(|common| common == key) {
                return Err(format!("callpact cannot keep the meaning of its `{key}`"));
            }
        }
        let host =
            host_if_plain(address).ok_or("its URL may hold a secret, which would show on a command line")?;
        let headers = entry.get(headers_key);
        let variables = headers.map_or(Ok(Vec::new()), variables_for)?;
        let server = Self { entry, url, kind, headers, variables, token, env_key };
        if !is_named && !is_loopback(host) && !server.has_credentials() {
            return Err(
                "it sends no key, so it may log in by OAuth; if it does not, name it with --only".into()
            );
        }
        let is_streamable =
            kind.is_some_and(|kind| kind != "remote") || url.key == "httpUrl" || syntax == Syntax::Toml;
        if !is_named && !is_streamable && !address.split('/').skip(3).any(|part| part == "mcp") {
            return Err("it may use the old SSE transport; if it does not, name it with --only".into());
        }
        Ok(server)
    }

    fn has_credentials(&self) -> bool {
        let is_credential =
            |variable: &str| ["AUTH", "KEY", "TOKEN", "SECRET"].iter().any(|it| variable.contains(it));
        self.token.is_some() || self.variables.iter().any(|(_, variable)| is_credential(variable))
    }

    pub(super) fn wrap(&self, proxy: &ProxyCommand, editor: &mut Editor) -> Change {
        let address = self.url.value.as_text().unwrap_or_default();
        let mut words = proxy.arguments();
        let shape = self.kind.map_or(self.url.key.clone(), |kind| format!("{}:{kind}", self.url.key));
        words.extend([UNDO_AS.into(), shape, "--url".into(), address.into()]);
        let address_at = words.len() - 1;
        if let Some(headers) = self.headers {
            editor.rename(&headers.key_span, self.env_key);
        }
        for (header, variable) in &self.variables {
            words.extend([HEADER_FROM_ENV.into(), format!("{}={variable}", header.key)]);
            editor.rename(&header.key_span, variable);
        }
        if let Some(token) = self.token {
            let variable = token.value.as_text().unwrap_or_default();
            words.extend(["--header".into(), format!("{BEARER}{variable}}}")]);
            editor.rename(&token.key_span, "env_vars");
            editor.replace(&token.value, list_of(&[editor.written(&token.value)]));
        }
        let mut written: Vec<_> = words.iter().map(|word| quoted(word)).collect();
        written[address_at] = editor.written(&self.url.value);
        let is_opencode = self.kind == Some("remote");
        if let Some(kind) = self.entry.get("type") {
            editor.rename(&kind.value.span, if is_opencode { "local" } else { "stdio" });
        }
        editor.rename(&self.url.key_span, "command");
        if is_opencode {
            written.insert(0, quoted(&proxy.program));
            editor.replace(&self.url.value, list_of(&written));
        } else {
            editor.replace(&self.url.value, quoted(&proxy.program));
            editor.add_member(self.entry, self.url, "args", &list_of(&written));
        }
        Change { before: address.into(), after: format!("{} {}", proxy.program, words.join(" ")) }
    }
}

fn variables_for(headers: &Member) -> Result<Vec<(&Member, String)>, String> {
    let unknown = || format!("its `{}` is not a plain table of names and strings", headers.key);
    let table = headers.value.as_table().filter(|table| !table.is_dotted).ok_or_else(unknown)?;
    let (mut variables, mut taken) = (Vec::new(), HashSet::new());
    for header in &table.members {
        let variable = format!("CALLPACT_HEADER_{}", header.key.to_ascii_uppercase().replace('-', "_"));
        if !is_word(&header.key) || header.value.as_text().is_none() || !taken.insert(variable.clone()) {
            return Err(unknown());
        }
        variables.push((header, variable));
    }
    Ok(variables)
}

/// Whether `text` can be a key or a string in either syntax with no quotes or escapes.
fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_'))
}

/// The host and port of a URL that is known to hold no secret: it has no user, query or placeholder, and its path is
/// made of short words and versions. Some services put the key itself in the path.
fn host_if_plain(url: &str) -> Option<&str> {
    let mut parts = url.strip_prefix("https://").or(url.strip_prefix("http://"))?.split('/');
    let host = parts
        .next()
        .filter(|host| host.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:[]".contains(it)))?;
    let is_plain = |word: &str| {
        let is_version = word.len() <= 3 && word.chars().all(|it| it.is_ascii_alphanumeric());
        is_version || word.len() <= 15 && word.chars().all(|it| it.is_ascii_lowercase())
    };
    parts.all(|part| part.len() <= 30 && part.split(['-', '_', '.']).all(is_plain)).then_some(host)
}

fn is_loopback(host_and_port: &str) -> bool {
    let host = match host_and_port.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host_and_port.split(':').next(),
    };
    host.is_some_and(|host| host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback()))
}

/// Gives the entry of a remote server its old shape.
pub(super) fn undo(
    entry: &Table,
    launch: &Launch,
    syntax: Syntax,
    editor: &mut Editor,
) -> Result<Change, String> {
    let texts_of = |name| launch.values_of(name).into_iter().filter_map(|value| value.as_text());
    let shape = texts_of(UNDO_AS).next().ok_or("--wrap did not write it, so its old shape is not known")?;
    let (url_key, kind) = shape.split_once(':').map_or((shape, None), |(key, kind)| (key, Some(kind)));
    let (headers_key, env_key) = keys_for(syntax, kind);
    let edited =
        || "its proxy's URL, headers or environment were edited in a way that cannot be undone".to_string();
    let (Some(command), [url]) = (entry.get("command"), &launch.values_of("--url")[..]) else {
        return Err(edited());
    };

    let env = entry.get(env_key);
    let variables = env.map_or(&[][..], |env| members(&env.value));
    let header_of = |variable: &Member| {
        let mut pairs = texts_of(HEADER_FROM_ENV).filter_map(|pair| pair.split_once('='));
        pairs.find(|(name, source)| *source == variable.key && is_word(name)).map(|(name, _)| name)
    };
    let names: Vec<_> = variables.iter().map(header_of).collect::<Option<_>>().ok_or_else(edited)?;
    let passed = entry.get("env_vars");
    let token =
        passed.and_then(|passed| passed.value.as_list()).filter(|list| list.len() == 1).map(|list| &list[0]);
    let bearer = token.and_then(|token| token.as_text()).map(|variable| format!("{BEARER}{variable}}}"));
    let is_as_written = URL_KEYS.contains(&url_key)
        && kind.is_none_or(|kind| HTTP_TYPES.contains(&kind))
        && names.len() == texts_of(HEADER_FROM_ENV).count()
        && passed.is_some() == bearer.is_some()
        && texts_of("--header").eq(bearer.as_deref());
    if !is_as_written {
        return Err(edited());
    }

    if let Some(member) = entry.get("type") {
        editor.rename(&member.value.span, kind.unwrap_or("http"));
    }
    editor.rename(&command.key_span, url_key);
    editor.replace(&command.value, editor.written(url));
    if let Some(arguments) = entry.get("args") {
        editor.remove_member(entry, arguments);
    }
    if let Some(env) = env {
        editor.rename(&env.key_span, headers_key);
    }
    for (variable, name) in variables.iter().zip(names) {
        editor.rename(&variable.key_span, name);
    }
    if let Some((passed, token)) = passed.zip(token) {
        editor.rename(&passed.key_span, TOKEN_VARIABLE);
        editor.replace(&passed.value, editor.written(token));
    }
    let after = url.as_text().filter(|url| host_if_plain(url).is_some()).unwrap_or("its URL");
    Ok(Change { before: format!("{} proxy … --url {after}", launch.words[0]), after: after.into() })
}
