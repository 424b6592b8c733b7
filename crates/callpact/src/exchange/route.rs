//! What a request's URL says: whether it is ours, its API, and who serves it.

use super::{Failure, FailureKind};
use crate::wire::{Api, Target};

/// A request that asks a model for a reply, as far as its method and URL show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    api: Api,
    /// The target of the host, if that is a known provider's.
    host_target: Option<Target>,
    /// Whether the URL itself asks for a stream, as Gemini's does.
    pub(super) is_streamed: bool,
    /// Whether that stream is one JSON array, and not server-sent events.
    pub(super) is_array: bool,
    /// Whether services that serve no model have such paths too.
    pub(super) is_guess: bool,
}

impl Route {
    pub(super) fn of(method: &str, url: &str, fallback: Option<Api>) -> Option<Self> {
        if !method.eq_ignore_ascii_case("POST") {
            return None;
        }
        let url = url.split('#').next().unwrap_or(url);
        let (url, query) = url.split_once('?').unwrap_or((url, ""));
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", url),
        };
        let path = normalized(path);
        let by_option = fallback.filter(|_| !gives_no_reply(&path)).map(|api| (api, true));
        let (api, is_guess) = api_of(&path).or(by_option)?;
        let is_streamed = path.ends_with(":streamgeneratecontent");
        let is_array = is_streamed && !query.split('&').any(|pair| pair.ends_with("alt=sse"));
        let host_target = target_of_host(authority);
        Some(Self { api, host_target, is_streamed, is_array, is_guess: is_guess && host_target.is_none() })
    }

    /// The request's API.
    pub fn api(&self) -> Api {
        self.api
    }

    /// An error of the transport's own, such as a request that is too large, in this API's shape.
    pub fn failure(&self, status: u16, message: &str) -> Failure {
        Failure::new(self.api, FailureKind::Transport, message).with_status(status)
    }

    /// The loose target for a request to `model`. The host counts first, since it reads the schema first.
    pub(super) fn target(&self, model: &str) -> Target {
        let model = model.to_ascii_lowercase();
        match (self.api, self.host_target) {
            (Api::Gemini, _) => Target::Gemini,
            (Api::Ollama, _) => Target::Ollama,
            (_, Some(target)) => target,
            _ if model.contains("gguf") => Target::LlamaCpp,
            (Api::Anthropic, _) => Target::Anthropic,
            _ if model.contains("claude") => Target::Anthropic,
            _ if model.contains("gemini") => Target::Gemini,
            _ => Target::OpenAi,
        }
    }
}

/// `path` as the most lenient server reads it: decoded, in lower case, and with no empty segment, dot segment
/// or `;` parameter. A request that such a server answers must not pass unjudged for its spelling.
fn normalized(path: &str) -> String {
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy().to_ascii_lowercase();
    let mut segments = vec![""];
    for segment in decoded.split(['/', '\\']) {
        match segment.split(';').next().unwrap_or_default().trim() {
            "" | "." => {}
            ".." => segments.truncate((segments.len() - 1).max(1)),
            name => segments.push(name),
        }
    }
    segments.join("/")
}

/// Whether `path` is known to take a request with tools, and to answer with something that is not a reply.
fn gives_no_reply(path: &str) -> bool {
    const ENDINGS: [&str; 7] = [
        "/count_tokens",
        "/count-tokens:rawpredict",
        ":counttokens",
        "/responses/input_tokens",
        "/responses/compact",
        "/cachedcontents",
        "/assistants",
    ];
    ENDINGS.iter().any(|ending| path.ends_with(ending)) || path.contains("/threads/")
}

/// The API of a [normalized] `path`, and whether that is only a guess.
fn api_of(path: &str) -> Option<(Api, bool)> {
    let (parent, last) = path.rsplit_once('/').unwrap_or(("", path));
    let (resource, method) = last.rsplit_once(':').unwrap_or(("", last));
    Some(match method {
        "completions" if parent.ends_with("chat") => (Api::OpenAiChat, false),
        "responses" => (Api::OpenAiResponses, !parent.ends_with("/v1")),
        // OpenAI's threads have messages too.
        "messages" if !parent.contains("/threads/") => (Api::Anthropic, !parent.ends_with("/v1")),
        "rawpredict" | "streamrawpredict" if parent.contains("/anthropic/") && resource != "count-tokens" => {
            (Api::Anthropic, false)
        }
        "generatecontent" | "streamgeneratecontent" => (Api::Gemini, false),
        "chat" if parent.ends_with("api") => (Api::Ollama, true),
        _ => return None,
    })
}

fn target_of_host(authority: &str) -> Option<Target> {
    const OLLAMA_PORT: &str = "11434";
    let authority = authority.rsplit('@').next().unwrap_or(authority).to_ascii_lowercase();
    let (host, port) = authority.rsplit_once(':').unwrap_or((&authority, ""));
    match host {
        "api.openai.com" => Some(Target::OpenAi),
        "api.anthropic.com" => Some(Target::Anthropic),
        "generativelanguage.googleapis.com" => Some(Target::Gemini),
        _ if host == "ollama.com" || port == OLLAMA_PORT => Some(Target::Ollama),
        _ => None,
    }
}
