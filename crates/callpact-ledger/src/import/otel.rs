//! OpenTelemetry's spans and events for generative AI.
//!
//! Each output of a model is rewritten as a reply of Chat Completions with one choice. Arguments are copied as they
//! are written, so that their digits and their faults arrive unchanged.

use std::collections::{BTreeMap, BTreeSet};

use callpact::json::{MAX_DEPTH, Span};
use callpact::{Value, object};

use super::batch::FAILED;
use super::{Found, FoundReply, time_in};
use crate::call::must_be;
use crate::{Error, Labels, Result};

/// The operations whose output is a model's own. An agent's span repeats that of the model's span inside it.
const MODEL_OPERATIONS: [&str; 3] = ["chat", "generate_content", "text_completion"];
/// The lists that lead from the top of an export to its spans, and to its events.
const ROUTES: [[&str; 3]; 2] =
    [["resourceSpans", "scopeSpans", "spans"], ["resourceLogs", "scopeLogs", "logRecords"]];
const OUTPUT_MESSAGES: &str = "gen_ai.output.messages";
/// How OTLP and the SDKs write the status of a span that failed.
const FAILED_STATUSES: [&str; 3] = ["2", r#""STATUS_CODE_ERROR""#, r#""ERROR""#];

const NOT_A_MODEL: &str = "a span that is not a model's";
const TOOL_SPAN: &str = "the span of a tool that ran, which --tool-spans reads";
const NOT_A_TOOL: &str = "a span that is not a tool's";
const NOT_CAPTURED: &str = "the instrumentation did not capture the content";

/// Whether `record` is an export in OTLP's JSON, or one span as an SDK prints it.
pub(super) fn is_telemetry(record: &Span) -> bool {
    let has_ids = ["context", "spanId", "span_id"].iter().any(|key| record.has(key));
    ROUTES.iter().any(|route| record.has(route[0])) || (record.has("attributes") && has_ids)
}

/// What each span of `record` holds.
pub(super) fn replies(record: &Span, tool_spans: bool) -> Result<Vec<Found<'static>>> {
    let mut spans = if record.has("attributes") { vec![record.clone()] } else { Vec::new() };
    for route in ROUTES {
        let mut level = vec![record.clone()];
        for key in route {
            let lists: Vec<_> = level.iter().map(|parent| parent.opened(1)[key].clone()).collect();
            level.clear();
            for list in lists.iter().filter(|list| list.is_set()) {
                level.extend_from_slice(list.opened(1).as_array().ok_or_else(|| must_be(key, "a list"))?);
            }
        }
        spans.append(&mut level);
    }
    let read = |span: &Span| read_span(span, tool_spans).unwrap_or_else(|fault| vec![Found::Fault(fault)]);
    let found: Vec<_> = spans.iter().flat_map(read).collect();
    Ok(if found.is_empty() { vec![Found::Nothing("an export with no spans")] } else { found })
}

fn read_span(span: &Span, tool_spans: bool) -> Result<Vec<Found<'static>>> {
    let span = span.opened(MAX_DEPTH);
    if span.as_object().is_none() {
        return Err(must_be("a span", "a JSON object"));
    }
    let mut attributes = Attributes::of(&span["attributes"])?;
    // The messages may be in an event of the span, in place of the span itself.
    for event in span["events"].as_array().unwrap_or_default() {
        if let Some(messages) = Attributes::of(&event["attributes"])?.0.remove(OUTPUT_MESSAGES) {
            attributes.0.entry(OUTPUT_MESSAGES.into()).or_insert(messages);
        }
    }
    let operation = attributes.text("gen_ai.operation.name");
    let is_tool = operation.as_deref() == Some("execute_tool");
    let status = span["status"]["code"].or(&span["status"]["status_code"]);
    let has_failed =
        attributes.0.contains_key("error.type") || FAILED_STATUSES.iter().any(|it| status.is(it));
    let event = content(span["eventName"].or(&span["event_name"])).or_else(|| attributes.text("event.name"));
    // The events of one span's choices each have only their own position.
    let mut first = 0;
    let choices = match (tool_spans, is_tool) {
        (true, true) => vec![tool_run(&attributes)],
        (true, false) => return Ok(vec![Found::Nothing(NOT_A_TOOL)]),
        (false, true) => return Ok(vec![Found::Nothing(TOOL_SPAN)]),
        _ if operation.as_deref().is_some_and(|it| !MODEL_OPERATIONS.contains(&it)) => {
            return Ok(vec![Found::Nothing(NOT_A_MODEL)]);
        }
        _ if event.as_deref() == Some("gen_ai.choice") => {
            let body = event_body(&span)?;
            let body = Span::read(body.as_bytes(), MESSAGE_DEPTH).map_err(|_| broken_messages())?;
            first = content(&body["index"]).and_then(|it| it.parse::<u16>().ok()).map_or(0, usize::from);
            vec![Choice::of_chat(&body["message"], &body["finish_reason"])?]
        }
        _ if let Some(messages) = attributes.text(OUTPUT_MESSAGES) => output_messages(&messages)?,
        _ => flattened(&attributes),
    };
    if choices.is_empty() {
        let is_model = operation.is_some() || attributes.0.contains_key("gen_ai.request.model");
        let reason = match (is_model, has_failed) {
            (true, true) => FAILED,
            (true, false) => NOT_CAPTURED,
            (false, _) => NOT_A_MODEL,
        };
        return Ok(vec![Found::Nothing(reason)]);
    }

    let mut labels = Labels::new();
    for (label, key) in [("trace_id", "traceId"), ("span_id", "spanId")] {
        let id = span[key].or(&span[label]).or(&span["context"][label]).as_str();
        let id = id.as_deref().map(|id| id.trim_start_matches("0x"));
        // An event outside any span has zeros here, as all such events do.
        labels.extend(id.filter(|id| id.contains(|digit| digit != '0')).map(|id| (label.into(), id.into())));
    }
    let id = labels.get("trace_id").zip(labels.get("span_id")).map(|(trace, span)| format!("{trace}-{span}"));
    let time = ["endTimeUnixNano", "timeUnixNano", "end_time", "timestamp"]
        .iter()
        .find_map(|key| time_in(&span[*key]));
    let model = attributes.text("gen_ai.response.model").or_else(|| attributes.text("gen_ai.request.model"));
    let reasons = attributes.finish_reasons();
    let mut found = Vec::new();
    for (position, mut choice) in choices.into_iter().enumerate() {
        found.extend((0..choice.uncaptured).map(|_| Found::Nothing(NOT_CAPTURED)));
        if choice.uncaptured > 0 && choice.calls.is_empty() {
            continue;
        }
        let of_span = reasons.get(position).map(String::as_str).filter(|reason| !reason.is_empty());
        // A tool's own failure says nothing about how the model's output ended.
        let of_failure = (has_failed && !is_tool).then_some("error");
        choice.stop = choice.stop.or(of_span.or(of_failure).map(String::from));
        let id = id.as_ref().map(|id| match first + position {
            0 => id.clone(),
            later => format!("{id}:choice-{later}"),
        });
        let body = object! { "id" => id, "model" => model.clone(), "choices" => vec![choice.into_json()] };
        let body = body.to_string().into();
        found.push(Found::Reply(FoundReply { body, name: None, time, labels: labels.clone() }));
    }
    Ok(found)
}

/// The JSON in an event's body. OTLP gives it as a typed value, and either form may hold it in a string.
fn event_body(event: &Span) -> Result<String> {
    let body = &event["body"];
    let json = match event["attributes"].as_object() {
        Some(_) => body.json().map_err(|_| broken_messages())?.unwrap_or("null").to_owned(),
        None => any_value(body)?,
    };
    Ok(Span::read(json.as_bytes(), 0).ok().and_then(|it| content(&it)).unwrap_or(json))
}

/// The attributes that concern a model, each as JSON text.
struct Attributes(BTreeMap<String, String>);

impl Attributes {
    /// OTLP has a list of keys and typed values, and the SDKs print an object.
    fn of(attributes: &Span) -> Result<Self> {
        let is_wanted = |key: &str| {
            ["gen_ai.", "error.type", "event.name"].iter().any(|start| key.starts_with(start))
                && !["gen_ai.input.", "gen_ai.prompt."].iter().any(|start| key.starts_with(start))
        };
        let mut found = BTreeMap::new();
        for (key, value) in attributes.as_object().into_iter().flat_map(|members| members.iter()) {
            if is_wanted(key) {
                found.extend(
                    value.json().map_err(|_| broken_attribute())?.map(|json| (key.into(), json.into())),
                );
            }
        }
        for entry in attributes.as_array().unwrap_or_default() {
            if let Some(key) = entry["key"].as_str().filter(|key| is_wanted(key)) {
                found.insert(key.into(), any_value(&entry["value"])?);
            }
        }
        Ok(Self(found))
    }

    /// What a string holds, or the JSON of any other value.
    fn text(&self, key: &str) -> Option<String> {
        content(&Span::read(self.0.get(key)?.as_bytes(), 0).ok()?)
    }

    /// Why each choice ended. An exporter that has no lists joins the reasons with commas.
    fn finish_reasons(&self) -> Vec<String> {
        let Some(text) = self.text("gen_ai.response.finish_reasons") else { return Vec::new() };
        match text.parse::<Value>() {
            Ok(Value::Array(all)) => all.iter().map(|it| it.as_str().unwrap_or_default().into()).collect(),
            _ => text.split(',').map(|reason| reason.trim().into()).collect(),
        }
    }
}

/// What a string holds, or the JSON of any other value that is set.
fn content(member: &Span) -> Option<String> {
    let json = member.json().ok()??;
    if !member.is_string() {
        return Some(json.into());
    }
    Span::read(callpact::json::keep_half_pairs(json).as_bytes(), 0).ok()?.as_str().map(String::from)
}

fn broken_attribute() -> Error {
    must_be("an attribute", "given once, as one of OTLP's values")
}

fn broken_messages() -> Error {
    must_be(
        "a span's output",
        "a whole JSON list of messages; a limit on the length of attributes may have cut it",
    )
}

/// The plain JSON for one of OTLP's typed values.
fn any_value(value: &Span) -> Result<String> {
    let values = |kind: &str| value[kind]["values"].items().map_err(|_| broken_attribute());
    if value.has("arrayValue") {
        let items: Result<Vec<_>> = values("arrayValue")?.iter().map(any_value).collect();
        return Ok(format!("[{}]", items?.join(",")));
    }
    if value.has("kvlistValue") {
        let member = |entry: &Span| {
            let key = entry["key"].as_str().ok_or_else(broken_attribute)?;
            Ok(format!("{}:{}", Value::from(&*key), any_value(&entry["value"])?))
        };
        let members: Result<Vec<_>> = values("kvlistValue")?.iter().map(member).collect();
        return Ok(format!("{{{}}}", members?.join(",")));
    }
    // An integer is written as a string of digits, so that no reader rounds it.
    if let Some(digits) = content(&value["intValue"]) {
        return digits.parse::<i64>().map(|number| number.to_string()).map_err(|_| broken_attribute());
    }
    let plain =
        value["stringValue"].or(&value["boolValue"]).or(&value["doubleValue"]).or(&value["bytesValue"]);
    value.as_object().filter(|_| value.is_set()).map_or_else(
        || if value.is_set() { Err(broken_attribute()) } else { Ok("null".into()) },
        |_| Ok(plain.json().map_err(|_| broken_attribute())?.unwrap_or("null").into()),
    )
}

/// How many levels of a list of messages lie above a call's arguments.
const MESSAGE_DEPTH: usize = 5;

/// One output of a model.
struct Choice {
    text: String,
    reasoning: String,
    calls: Vec<Value>,
    stop: Option<String>,
    /// How many texts and calls are left out. Instrumentations omit text and arguments unless they are told to keep
    /// them, and a call without its arguments must not pass for one that had none.
    uncaptured: usize,
}

impl Choice {
    fn new(stop: Option<String>) -> Self {
        // An empty reason must not hide the span's own, or its failure.
        let stop = stop.filter(|stop| !stop.is_empty());
        Self { text: String::new(), reasoning: String::new(), calls: Vec::new(), stop, uncaptured: 0 }
    }

    /// Sets the text of a message whose calls have been added, and which needs no text if it has any.
    fn with_text(mut self, text: Option<String>) -> Self {
        if text.is_none() && self.calls.is_empty() {
            self.uncaptured = self.uncaptured.max(1);
        }
        Self { text: text.unwrap_or_default(), ..self }
    }

    fn add_call(&mut self, id: Option<String>, name: Option<String>, arguments: Option<String>) {
        if arguments.is_none() {
            self.uncaptured += 1;
            return;
        }
        let function = object! { "name" => name, "arguments" => arguments };
        self.calls.push(object! { "id" => id, "type" => "function", "function" => function });
    }

    /// From a message in the form of Chat Completions, which older conventions use.
    fn of_chat(message: &Span, stop: &Span) -> Result<Self> {
        let mut choice = Self::new(content(stop));
        for call in message["tool_calls"].items().map_err(|_| broken_messages())? {
            let function = &call["function"];
            choice.add_call(
                content(&call["id"]),
                content(&function["name"]),
                content(&function["arguments"]),
            );
        }
        Ok(choice.with_text(content(&message["content"])))
    }

    fn of_parts(parts: &[Span], stop: &Span) -> Self {
        let mut choice = Self::new(content(stop));
        for part in parts {
            let (text, arguments) = (content(&part["content"]), part["arguments"].or(&part["input"]));
            match part["type"].as_str().as_deref() {
                Some("text") => {
                    choice.uncaptured += usize::from(text.is_none());
                    choice.text += &text.unwrap_or_default();
                }
                Some("reasoning" | "thinking") => choice.reasoning += &text.unwrap_or_default(),
                // The provider has run these itself.
                Some("server_tool_call") => {}
                _ if part["builtin"].is("true") => {}
                // Some instrumentations keep the provider's own word for a call, such as `tool_use`.
                kind if kind == Some("tool_call") || (part.has("name") && arguments.is_set()) => {
                    choice.add_call(content(&part["id"]), content(&part["name"]), content(arguments));
                }
                _ => {}
            }
        }
        choice
    }

    fn into_json(self) -> Value {
        // Under its Chat name, this reason refuses a reply that lacks the call which it announces.
        let stop = self.stop.map(|stop| if stop == "tool_call" { "tool_calls".into() } else { stop });
        let message = object! { "content" => self.text, "reasoning_content" => self.reasoning, "tool_calls" => self.calls };
        object! { "message" => message, "finish_reason" => stop }
    }
}

/// The choices in `gen_ai.output.messages`, which has one message for each.
fn output_messages(json: &str) -> Result<Vec<Choice>> {
    let messages = Span::read(json.as_bytes(), MESSAGE_DEPTH).map_err(|_| broken_messages())?;
    let choice = |message: &Span| match message["parts"].as_array() {
        Some(parts) => Ok(Choice::of_parts(parts, &message["finish_reason"])),
        None => Choice::of_chat(message, &message["finish_reason"]),
    };
    messages.as_array().ok_or_else(broken_messages)?.iter().map(choice).collect()
}

/// The choices in attributes such as `gen_ai.completion.0.tool_calls.0.name`, which OpenLLMetry writes.
fn flattened(attributes: &Attributes) -> Vec<Choice> {
    // A limit on the number of attributes can leave gaps among the numbers.
    let numbered = |start: String| {
        let keys = attributes.0.range(start.clone()..).map_while(|(key, _)| key.strip_prefix(&start));
        let numbers: BTreeSet<u32> = keys.filter_map(|rest| rest.split('.').next()?.parse().ok()).collect();
        numbers.into_iter().map(move |number| format!("{start}{number}."))
    };
    let choice = |start: String| {
        let text = |start: &str, key: &str| attributes.text(&format!("{start}{key}"));
        let mut choice = Choice::new(text(&start, "finish_reason"));
        for call in numbered(format!("{start}tool_calls.")) {
            let part = |key: &str| text(&call, key).or_else(|| text(&call, &format!("function.{key}")));
            choice.add_call(part("id"), part("name"), part("arguments"));
        }
        choice.with_text(text(&start, "content"))
    };
    // Reasoning is numbered as if it were a choice.
    let is_output = |start: &String| attributes.text(&format!("{start}role")).as_deref() != Some("thinking");
    numbered("gen_ai.completion.".into()).filter(is_output).map(choice).collect()
}

/// The call that the span of a tool that ran describes.
fn tool_run(attributes: &Attributes) -> Choice {
    let mut choice = Choice::new(Some("tool_calls".into()));
    let [id, name, arguments] =
        ["call.id", "name", "call.arguments"].map(|key| attributes.text(&format!("gen_ai.tool.{key}")));
    choice.add_call(id, name, arguments);
    choice
}
