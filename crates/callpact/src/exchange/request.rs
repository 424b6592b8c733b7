//! Reading a client's request, and writing the one to send.

use std::sync::Arc;

use super::apis::{self, Format};
use super::history::History;
use super::options::Settings;
use super::prepared::{Prepared, Source, strict_flag};
use super::values::{DEPTH, Edits, Members, lossy, spelling};
use super::{Event, Route, cache};
use crate::guard::Guard;
use crate::json::{Span, SyntaxErrorKind, Value};
use crate::wire::{Api, Target};

/// The members that say which tool the model must call.
const CHOICE_KEYS: [&str; 4] = ["tool_choice", "function_call", "toolConfig", "tool_config"];
/// The members that hold a conversation.
const HISTORY_KEYS: [&str; 3] = ["messages", "input", "contents"];

/// A request that has been read.
pub(super) struct Encoded {
    /// The bytes to send, unless the client's own will do.
    pub(super) bytes: Option<Vec<u8>>,
    /// What judges the reply, unless it can have no call and there is no schema for an answer.
    pub(super) prepared: Option<Arc<Prepared>>,
    /// Whether the request lists a tool or gives a schema for the answer.
    pub(super) lists_anything: bool,
    /// Whether the reply may rightly call a tool that the request does not list.
    pub(super) has_unlisted_tools: bool,
    pub(super) is_streamed: bool,
    pub(super) max_tokens: Option<u64>,
    pub(super) events: Vec<Event>,
}

/// The request in `bytes`. The error says why it has no single reading.
pub(super) fn read(api: Api, bytes: &[u8]) -> Result<Span<'_>, String> {
    const EXPECTED: &str = "it is not an uncompressed JSON object";
    let request = Span::read_with(bytes, DEPTH, apis::shape(api).closed_keys(), cache::known_length);
    let request = request.map_err(|error| match error.kind {
        SyntaxErrorKind::Breadth => "it has too many values".into(),
        _ => format!("{EXPECTED}: {error}"),
    })?;
    // A history with a repeated key is left to the provider, since no reply is judged by it.
    let is_ambiguous = |(key, member): (&str, &Span)| {
        member.is_repeated() || (!HISTORY_KEYS.contains(&key) && member.has_repeated_key())
    };
    if request.as_object().ok_or(EXPECTED)?.iter().any(is_ambiguous) {
        return Err("it gives a key twice".into());
    }
    Ok(request)
}

/// Whether a server could find a JSON object in `bytes`, which were not read as one. A form or a file, which a
/// service that serves no model may take on the same path, has none.
pub(super) fn may_hold_json_object(bytes: &[u8]) -> bool {
    let is_gzip_zstd_or_zlib = matches!(
        bytes,
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]
    );
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    is_gzip_zstd_or_zlib || text.trim_ascii_start().starts_with(b"{")
}

/// The member that lists the tools. Chat's older `functions` count unless `tools` lists any.
fn tools_key(request: &Span) -> &'static str {
    let lists_any =
        |key| matches!(request[key].bytes(), [b'[' | b'{', inner @ .., _] if !inner.trim_ascii().is_empty());
    if !lists_any("tools") && lists_any("functions") { "functions" } else { "tools" }
}

/// Whether [`encode`] would find the tools and the output format of `request` in the cache.
pub(super) fn is_prepared(settings: &Arc<Settings>, route: &Route, request: &Span) -> bool {
    let format = apis::shape(route.api()).format(request);
    cache::find(settings, &source(route, request, &request[tools_key(request)], format.as_ref())).is_some()
}

/// Encodes `request`. The error says why its calls could not be checked.
pub(super) fn encode(settings: &Arc<Settings>, route: &Route, request: &Span) -> Result<Encoded, String> {
    let (api, shape) = (route.api(), apis::shape(route.api()));
    let (tools_key, format) = (tools_key(request), shape.format(request));
    let source = source(route, request, &request[tools_key], format.as_ref());
    let mut events = Vec::new();
    let prepared = match cache::find(settings, &source) {
        Some(prepared) => prepared,
        None => {
            let prepared = Prepared::new(&source, settings).map(Arc::new);
            let prepared = prepared
                .map_err(|error| format!("its tools or its output format cannot be read: {error}"))?;
            events.extend(prepared.warnings.iter().map(|line| Event::warning(line)));
            cache::keep(settings, source, &prepared);
            prepared
        }
    };
    let guard = &prepared.guard;
    let lists_anything =
        guard.tools().chain(guard.built_in_tools()).chain(guard.offered_answer()).next().is_some();
    let mut has_unlisted_tools = shape.has_unlisted_tools(request, guard.built_in_entries());
    let mut shows_tool_use = CHOICE_KEYS.iter().any(|key| request.has(key));

    let mut edits = Edits::default();
    if !settings.options.observe {
        if lists_anything && request["background"].is("true") {
            return Err(
                "the reply to a request with `background` is fetched later, where it cannot be checked"
                    .into(),
            );
        }
        if let Some(tools) = &prepared.tools {
            edits.set_borrowed(request, tools_key, tools);
        }
        encode_format(api, request, format.as_ref(), &prepared, &mut edits);
        if prepared.renames {
            rename_chosen_tools(request, guard, &mut edits);
        }
        let mut history = History::new(guard, &mut edits, &mut events);
        shape.encode_history(request, &mut history);
        shows_tool_use |= history.has_calls;
    }
    // A client that has run tools may run another call, though it lists none this time.
    has_unlisted_tools |= shows_tool_use && !lists_anything;
    if has_unlisted_tools && request["background"].is("true") {
        events.push(Event::warning("any call in the reply to a request with `background` goes unchecked"));
        has_unlisted_tools = false;
    }
    let is_streamed = match api {
        Api::Ollama => !request["stream"].is("false"),
        _ => route.is_streamed || request["stream"].is("true"),
    };
    let bytes = (!edits.0.is_empty()).then(|| request.edited(edits.0));
    Ok(Encoded {
        bytes,
        prepared: (lists_anything || has_unlisted_tools).then_some(prepared),
        lists_anything,
        has_unlisted_tools,
        is_streamed,
        max_tokens: max_tokens(request),
        events,
    })
}

/// The request's limit on output tokens. Gemini's is not needed, as its stop reason can be trusted.
fn max_tokens(request: &Span) -> Option<u64> {
    let key = spelling(request, &["max_completion_tokens", "max_output_tokens", "max_tokens"]);
    request[key].or(&request["options"]["num_predict"]).json().ok()??.parse().ok()
}

fn source<'a>(
    route: &Route,
    request: &Span<'a>,
    tools: &Span<'a>,
    format: Option<&Format<'_, 'a>>,
) -> Source<'a> {
    let name = format.and_then(|format| format.name.as_str()).filter(|name| !name.is_empty());
    Source {
        api: route.api(),
        target: route.target(&request["model"].as_str().unwrap_or_default()),
        tools: if matches!(tools.bytes(), [b'[' | b'{', ..]) { tools.bytes() } else { &[] }.into(),
        loaded_tools: apis::shape(route.api()).loaded_tools(request),
        answer: format.map_or(&[][..], |format| format.schema().bytes()).into(),
        answer_name: name.map_or("output".into(), String::from),
        answer_is_strict: format.and_then(|format| format.is_strict),
        answer_is_openapi: format.is_some_and(Format::is_openapi),
    }
}

fn encode_format<'a>(
    api: Api,
    request: &Span<'a>,
    format: Option<&Format<'_, 'a>>,
    prepared: &Prepared,
    edits: &mut Edits<'a>,
) {
    let Some((answer, wire)) = prepared.guard.offered_answer().and_then(|it| Some((it, it.wire()?))) else {
        return;
    };
    let Some(format) = format else {
        return add_members(request, &wire.output_format(api, answer.name()), edits);
    };
    let needs_openapi = wire.target() == Target::GeminiOpenApi;
    if api == Api::Gemini && needs_openapi != format.is_openapi() {
        let key = if needs_openapi { "responseSchema" } else { "responseJsonSchema" };
        edits.replace(format.schema(), "null");
        edits.set(format.holder, key, &wire.schema().to_string());
    } else if let Some(schema) = &prepared.answer {
        edits.replace(format.schema(), schema.as_str());
    }
    // Anthropic's format is always strict, and has no flag.
    let listed = Some(format.is_strict.unwrap_or(false));
    if let Some(strict) = strict_flag(api, wire, listed).filter(|_| api != Api::Anthropic) {
        edits.set(format.holder, "strict", &strict.to_string());
    }
}

/// Sets `members` in `request`. Those that hold the client's other settings too are merged.
fn add_members<'a>(request: &Span<'a>, members: &Value, edits: &mut Edits<'a>) {
    for (key, value) in members.as_object().into_iter().flat_map(|members| members.iter()) {
        let key = if key == "generationConfig" { spelling(request, &apis::GEMINI_CONFIG) } else { key };
        let mut merged = value.clone();
        if !matches!(key, "response_format" | "format") && request.has(key) {
            merged = lossy(&request[key]);
            merged.overlay(value);
        }
        edits.set(request, key, &merged.to_string());
    }
}

fn rename_chosen_tools<'a>(request: &Span<'a>, guard: &Guard, edits: &mut Edits<'a>) {
    for choice in CHOICE_KEYS.map(|key| &request[key]) {
        let Some(listed) = choice.to_value() else { continue };
        let mut renamed = listed.clone();
        rename_in("", &mut renamed, guard);
        if renamed != listed {
            edits.replace(choice, renamed.to_string());
        }
    }
}

/// Gives each tool that `value`, the member `key`, names its wire name.
fn rename_in(key: &str, value: &mut Value, guard: &Guard) {
    match value {
        Value::String(name) if matches!(key, "name" | "allowedFunctionNames" | "allowed_function_names") => {
            if let Some(tool) = guard.tool(name) {
                *name = tool.wire_name().into();
            }
        }
        Value::Array(items) => {
            for item in items {
                rename_in(key, item, guard);
            }
        }
        Value::Object(members) => {
            for (key, member) in members.iter_mut() {
                rename_in(key, member, guard);
            }
        }
        _ => {}
    }
}
