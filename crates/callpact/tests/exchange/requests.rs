//! What is sent upstream.

use std::sync::Arc;

use callpact::exchange::{Exchange, ExchangeOptions, ToolSettings};
use callpact::guard::{Breach, Migrated, Offer, Policy, Terms, ToolContract};
use callpact::mask::Pointer;
use callpact::wire::{Api, Target};
use callpact::{Mark, Schema, Value};

use crate::transport::{calls, read, run};
use crate::{CHAT, cases, chat, chat_call, json, schema};

const NOTE: &str = r#"{"type":"object","properties":{"text":{"type":"string"},"tag":{"type":"string"}},"required":["text"],"additionalProperties":false}"#;

fn request(parameters: &str, strict: bool) -> String {
    let function = format!(r#"{{"name":"note","strict":{strict},"parameters":{parameters}}}"#);
    format!(
        r#"{{ "seed": 12345678901234567890123, "messages": [], "tools": [{{"type":"function","function":{function}}}] }}"#
    )
}

fn sent(exchange: &Exchange, url: &str, request: &str) -> String {
    let relay = exchange.open(&exchange.route("POST", url).unwrap(), request.to_owned()).unwrap();
    String::from_utf8(relay.request().as_ref().to_vec()).unwrap()
}

fn for_target(target: Target) -> Exchange {
    let mut options = ExchangeOptions::default();
    options.policy = Policy { target: Some(target), ..options.policy };
    Exchange::new(options).unwrap()
}

#[test]
fn the_url_says_whether_a_request_is_ours() {
    let api = |method, url| Exchange::default().route(method, url).map(|route| route.api());
    for (url, expected) in [
        (
            "https://x.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
            Some(Api::OpenAiChat),
        ),
        ("/v1/responses/", Some(Api::OpenAiResponses)),
        ("/v1/messages?beta=true", Some(Api::Anthropic)),
        ("/v1/projects/p/publishers/anthropic/models/claude:streamRawPredict", Some(Api::Anthropic)),
        ("/v1beta/models/gemini%3AgenerateContent", Some(Api::Gemini)),
        ("http://localhost:11434/api/chat", Some(Api::Ollama)),
        ("/v1/completions", None),
        ("/v1/messages/count_tokens", None),
        ("/v1/threads/t/messages", None),
        ("/v1/responses/r/cancel", None),
        ("/v1/files?next=/v1/messages", None),
    ] {
        assert_eq!(api("POST", url), expected, "{url}");
    }
    assert_eq!(api("GET", CHAT), None);
    let with_api = |api| Exchange::new(ExchangeOptions { api: Some(api), ..ExchangeOptions::default() });
    assert_eq!(with_api(Api::Anthropic).unwrap().route("POST", "/llm").unwrap().api(), Api::Anthropic);
    assert!(with_api(Api::Bedrock).is_err());
}

#[test]
fn a_request_that_needs_nothing_is_not_copied_and_any_other_keeps_its_other_bytes() {
    let (exchange, body) = (Exchange::default(), Arc::<[u8]>::from(request(NOTE, false).as_bytes()));
    let relay = exchange.open(&exchange.route("POST", CHAT).unwrap(), body.clone()).unwrap();
    assert!(!relay.is_request_changed() && std::ptr::eq(relay.request().as_ref(), &*body));

    let strict = sent(&exchange, CHAT, &request(NOTE, true));
    assert!(strict.starts_with(r#"{ "seed": 12345678901234567890123, "messages": [], "tools": [{"#));
    assert!(strict.contains(r#""required":["text","tag"]"#), "{strict}");
    assert_eq!(sent(&Exchange::default(), CHAT, &request(NOTE, true)), strict);
}

#[test]
fn tools_are_shared_only_between_exchanges_with_the_same_settings() {
    let (request, reply) = (request(NOTE, false), [chat_call("note", r#"{"text":"a","colour":7}"#)]);
    let once = || Exchange::new(ExchangeOptions { retries: 0, ..ExchangeOptions::default() }).unwrap();
    let read_only =
        || once().with_tool("note", ToolSettings { mark: Mark::ReadOnly, ..ToolSettings::default() });
    let tool = |exchange: Exchange| {
        let seen = run(&exchange, CHAT, &request, &reply);
        (seen.status, seen.relay.unwrap().tries()[0].judged().next().unwrap().tool().unwrap().clone())
    };
    let (first, again, other) = (tool(read_only()), tool(read_only()), tool(once()));
    assert_eq!([first.0, again.0, other.0], [200, 200, 400]);
    assert!(Arc::ptr_eq(&first.1, &again.1) && !Arc::ptr_eq(&first.1, &other.1));
    let request = request.replace(r#""strict":false,"#, "");
    assert_ne!(sent(&for_target(Target::OpenAiStrict), CHAT, &request), sent(&once(), CHAT, &request));
}

#[test]
fn a_further_try_drops_the_idempotency_key_and_the_last_error_is_not_retried() {
    let case = cases::named("openai-chat, whole: when the tries are spent there is one clear error");
    let seen = run(&Exchange::default(), CHAT, &case["request"].to_string(), &cases::upstream(&case));
    let [first, second] = [&seen.requests[0].1, &seen.requests[1].1];
    assert!(first.remove.is_empty() && first.set == [("accept-encoding", "identity".into())]);
    assert!(second.remove.contains(&"idempotency-key") && second.remove.contains(&"content-length"));
    let headers = seen.head.unwrap().headers;
    assert!(
        headers.set.contains(&("x-should-retry", "false".into()))
            && headers.remove.contains(&"content-length")
    );
}

#[test]
fn a_request_that_cannot_be_read_never_gets_an_unchecked_reply() {
    let mut error = chat_call("note", "{}");
    let twice = request(NOTE, false).replacen("{ ", r#"{"tools": [], "#, 1);
    for request in ["\u{1f}compressed", &twice] {
        let seen = run(&Exchange::default(), CHAT, request, &[chat_call("note", "{}")]);
        assert_eq!((seen.status, seen.requests[0].0.as_str()), (400, request));
        assert!(seen.body.contains("callpact_request") && !seen.body.contains("note"));
    }
    error.status = 415;
    assert_eq!(run(&Exchange::default(), CHAT, "{", &[error]).status, 415);
}

#[test]
fn added_tools_and_answers_go_into_the_request_of_every_api() {
    let exchange = Exchange::default()
        .with_tool(
            "note",
            Offer { description: Some("Keeps a note".into()), ..Offer::new("note", schema(NOTE)) },
        )
        .with_answer("summary", Offer::answer("summary", schema(NOTE)));
    for (url, request, tool_schema, answer_schema, kept) in [
        (
            CHAT,
            r#"{"messages":[]}"#,
            "/tools/0/function/parameters",
            "/response_format/json_schema/schema",
            "",
        ),
        (
            "/v1/responses",
            r#"{"text":{"verbosity":"low"}}"#,
            "/tools/0/parameters",
            "/text/format/schema",
            "low",
        ),
        (
            "/v1/messages",
            r#"{"tools":[{"type":"web_search_1","name":"w"}]}"#,
            "/tools/1/input_schema",
            "/output_config/format/schema",
            "web_search_1",
        ),
        (
            "/m:generateContent",
            r#"{"generation_config":{"seed":77}}"#,
            "/tools/0/functionDeclarations/0/parametersJsonSchema",
            "/generation_config/responseJsonSchema",
            "77",
        ),
        ("/api/chat", r#"{"format":"json"}"#, "/tools/0/function/parameters", "/format", ""),
    ] {
        let sent = sent(&exchange, url, request);
        let json: serde_json::Value = serde_json::from_str(&sent).unwrap();
        for schema in [tool_schema, answer_schema] {
            assert_eq!(
                json.pointer(&format!("{schema}/properties/text/type")),
                Some(&"string".into()),
                "{sent}"
            );
        }
        assert!(sent.contains("Keeps a note") && sent.contains(kept), "{sent}");
    }
}

#[test]
fn what_the_client_gets_satisfies_the_strict_schema_that_it_sent() {
    let listed = NOTE.replace(r#""tag":{"type":"string"}"#, r#""tag":{"type":["string","null"]}"#);
    let listed = listed.replace(r#"["text"]"#, r#"["text","tag"]"#);
    let exchange = Exchange::default().with_tool("note", schema(NOTE));
    let seen =
        run(&exchange, CHAT, &request(&listed, true), &[chat_call("note", r#"{"text": 5, "tag": null}"#)]);
    assert_eq!(calls(&read(&seen.body, None))[0]["arguments"], json(r#"{"text":"5","tag":null}"#));
}

/// The model is asked for `body`, which the newest version calls `text`.
#[derive(Debug)]
struct Renaming(Schema);

impl ToolContract for Renaming {
    fn version(&self) -> u32 {
        1
    }

    fn schema(&self) -> &Schema {
        &self.0
    }

    fn stamped_schema(&self) -> &Schema {
        &self.0
    }

    fn sensitive(&self) -> &[Pointer] {
        &[]
    }

    fn is_destructive(&self) -> bool {
        false
    }

    fn apply(&self, parsed: &Value) -> Result<Migrated, Breach> {
        Ok(Migrated {
            value: callpact::object! { "text" => parsed["body"].clone() },
            decisions: Default::default(),
        })
    }
}

#[test]
fn under_a_contract_the_model_writes_one_version_and_the_client_gets_the_newest() {
    let terms = Terms::Contract(Arc::new(Renaming(schema(&NOTE.replace("text", "body")))));
    let exchange = Exchange::default().with_tool("note", terms);
    let seen = run(&exchange, CHAT, &request(NOTE, false), &[chat_call("note", r#"{"body":"hi"}"#)]);
    assert!(seen.requests[0].0.contains(r#""required":["body"]"#));
    assert_eq!(calls(&read(&seen.body, None))[0]["arguments"], json(r#"{"text":"hi"}"#));

    let format =
        format!(r#"{{"messages":[],"response_format":{{"json_schema":{{"name":"note","schema":{NOTE}}}}}}}"#);
    let seen = run(&exchange, CHAT, &format, &[chat(callpact::object! { "content" => r#"{"body":"hi"}"# })]);
    assert_eq!(read(&seen.body, None).text(), r#"{"text":"hi"}"#);
}

#[test]
fn a_misspelt_name_in_the_options_gets_a_warning() {
    let lines = |name: &str| {
        let exchange = Exchange::default()
            .with_tool(name, ToolSettings { mark: Mark::Destructive, ..ToolSettings::default() });
        let mut relay = exchange.open(&exchange.route("POST", CHAT).unwrap(), request(NOTE, false)).unwrap();
        relay.take_events().into_iter().filter_map(|event| event.line).collect::<Vec<_>>()
    };
    assert_eq!(
        lines("notes"),
        [r#"an option names "notes", but no tool has that name: did you mean "note"?"#]
    );
    assert!(lines("transfer").is_empty());
}

#[test]
fn a_misspelt_sensitive_path_of_one_tool_gets_a_warning() {
    let settings = ToolSettings { sensitive: vec!["/tga".parse().unwrap()], ..ToolSettings::default() };
    let exchange = Exchange::default().with_tool("note", settings);
    let mut relay = exchange.open(&exchange.route("POST", CHAT).unwrap(), request(NOTE, false)).unwrap();
    let lines: Vec<_> = relay.take_events().into_iter().filter_map(|event| event.line).collect();
    assert_eq!(lines, [r#""note" has no sensitive path /tga; check its spelling"#]);
}

#[test]
fn a_request_is_opened_at_once_only_when_its_tools_have_been_prepared() {
    let exchange = Exchange::default();
    let route = exchange.route("POST", CHAT).unwrap();
    let body = request(&NOTE.replace("tag", "seen_by_no_other_test"), false);
    assert!(exchange.open_if_prepared(&route, body.clone()).is_none());
    let first = exchange.open(&route, body.clone()).unwrap();
    let second = exchange.open_if_prepared(&route, body).unwrap().unwrap();
    assert_eq!(second.request().as_ref(), first.request().as_ref());
    assert!(second.guard().is_some());
}

#[test]
fn a_tool_that_the_history_has_loaded_is_judged() {
    let case = cases::named("openai-responses, whole: a sloppy call runs repaired");
    let request = format!(
        r#"{{"tools":[{{"type":"tool_search"}}],"input":[{{"type":"tool_search_output","tools":{}}}]}}"#,
        case["request"]["tools"]
    );
    let seen = run(&Exchange::default(), "/v1/responses", &request, &cases::upstream(&case));
    assert_eq!(Value::from(calls(&read(&seen.body, None))), case["client"]["calls"]);
}
