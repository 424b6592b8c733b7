//! The same answer, as each provider sends it.

use callpact::Value;
use callpact::wire::Api::{self, Anthropic, Bedrock, Gemini, OpenAiChat, OpenAiResponses};

pub(crate) const APIS: [Api; 5] = [OpenAiChat, OpenAiResponses, Anthropic, Gemini, Bedrock];

#[derive(Clone, Copy)]
pub(crate) enum End {
    Normal,
    Cut,
    Filtered,
}

/// Text, calls as names and argument text, and how it ends. The call at position N has the id `cN`.
pub(crate) struct Answer<'a>(pub(crate) &'a str, pub(crate) &'a [(&'a str, &'a str)], pub(crate) End);

/// `template` with each `$` replaced by the next of `parts`.
fn fill(template: &str, parts: &[&dyn ToString]) -> String {
    let parts = parts.iter().map(|part| part.to_string()).chain([String::new()]);
    template.split('$').zip(parts).flat_map(|(fixed, part)| [fixed.into(), part]).collect()
}

fn fragments(text: &str, size: usize) -> Vec<Value> {
    Vec::from_iter(text.chars()).chunks(size).map(|chunk| String::from_iter(chunk).into()).collect()
}

impl Answer<'_> {
    fn stop(&self, api: Api) -> &'static str {
        let reasons = match api {
            OpenAiChat => ["stop", "length", "content_filter"],
            OpenAiResponses => ["completed", "max_output_tokens", "content_filter"],
            Anthropic => ["end_turn", "max_tokens", "refusal"],
            Gemini => ["STOP", "MAX_TOKENS", "SAFETY"],
            _ => ["end_turn", "max_tokens", "guardrail_intervened"],
        };
        reasons[self.2 as usize]
    }

    fn call(&self, api: Api, position: usize) -> String {
        let (name, raw) = self.1[position];
        let quoted = Value::from(raw).to_string();
        let (template, arguments) = match api {
            OpenAiChat => {
                (r#"{"id":"c$","type":"function","function":{"name":"$","arguments":$}}"#, &*quoted)
            }
            OpenAiResponses => {
                (r#"{"type":"function_call","call_id":"c$","name":"$","arguments":$}"#, &*quoted)
            }
            Anthropic => (r#"{"type":"tool_use","id":"c$","name":"$","input":$}"#, raw),
            Gemini => (r#"{"functionCall":{"id":"c$","name":"$","args":$}}"#, raw),
            _ => (r#"{"toolUse":{"toolUseId":"c$","name":"$","input":$}}"#, raw),
        };
        fill(template, &[&position, &name, &arguments])
    }

    pub(crate) fn whole(&self, api: Api) -> String {
        let calls: String =
            (0..self.1.len()).map(|position| format!(",{}", self.call(api, position))).collect();
        let template = match (api, self.2) {
            (OpenAiChat, _) => {
                r#"{"choices":[{"index":0,"message":{"content":$,"tool_calls":[$]},"finish_reason":"$"}]}"#
            }
            (OpenAiResponses, End::Normal) => {
                r#"{"output":[{"type":"message","content":[{"text":$}]}$],"error":null,"status":"$"}"#
            }
            (OpenAiResponses, _) => concat!(
                r#"{"output":[{"type":"message","content":[{"text":$}]}$],"#,
                r#""status":"incomplete","incomplete_details":{"reason":"$"}}"#
            ),
            (Anthropic, _) => r#"{"type":"message","content":[{"type":"text","text":$}$],"stop_reason":"$"}"#,
            (Gemini, _) => r#"{"candidates":[{"content":{"parts":[{"text":$}$]},"finishReason":"$"}]}"#,
            _ => r#"{"output":{"message":{"content":[{"text":$}$]}},"stopReason":"$"}"#,
        };
        let calls = if api == OpenAiChat { calls.trim_start_matches(',') } else { &calls };
        fill(template, &[&Value::from(self.0), &calls, &self.stop(api)])
    }

    /// The events, with fragments of `size` characters. The last is the closing one.
    pub(crate) fn events(&self, api: Api, size: usize) -> Vec<String> {
        let [text, start, delta, end] = match api {
            OpenAiChat => [
                r#"{"choices":[{"delta":{"content":$},"finish_reason":null}]}"#,
                r#"{"choices":[{"delta":{"tool_calls":[{"index":$,"id":"c$","function":{"name":"$"}}]}}]}"#,
                r#"{"choices":[{"delta":{"tool_calls":[{"index":$,"function":{"arguments":$}}]}}]}"#,
                r#"{"choices":[{"delta":{},"finish_reason":"$"}]}"#,
            ],
            OpenAiResponses => [
                r#"{"type":"response.output_text.delta","delta":$}"#,
                concat!(
                    r#"{"type":"response.output_item.added","output_index":$,"item":{"type":"function_call","#,
                    r#""status":"in_progress","call_id":"c$","name":"$","arguments":""}}"#
                ),
                r#"{"type":"response.function_call_arguments.delta","output_index":$,"delta":$}"#,
                r#"{"type":"response.completed","response":$}"#,
            ],
            Anthropic => [
                r#"{"type":"content_block_delta","index":99,"delta":{"type":"text_delta","text":$}}"#,
                concat!(
                    r#"{"type":"content_block_start","index":$,"#,
                    r#""content_block":{"type":"tool_use","id":"c$","name":"$","input":{}}}"#
                ),
                r#"{"type":"content_block_delta","index":$,"delta":{"type":"input_json_delta","partial_json":$}}"#,
                r#"{"type":"message_delta","delta":{"stop_reason":"$"}}"#,
            ],
            Gemini => [
                r#"{"candidates":[{"content":{"parts":[{"text":$}]}}]}"#,
                r#"{"candidates":[{"content":{"parts":[$]}}]}"#,
                "",
                r#"{"candidates":[{"finishReason":"$"}]}"#,
            ],
            _ => [
                r#"{"contentBlockDelta":{"contentBlockIndex":99,"delta":{"text":$}}}"#,
                r#"{"contentBlockStart":{"contentBlockIndex":$,"start":{"toolUse":{"toolUseId":"c$","name":"$"}}}}"#,
                r#"{"contentBlockDelta":{"contentBlockIndex":$,"delta":{"toolUse":{"input":$}}}}"#,
                r#"{"messageStop":{"stopReason":"$"}}"#,
            ],
        };
        let mut events = vec![r#"{"type":"ping"}"#.to_owned()];
        events.extend(fragments(self.0, size).iter().map(|fragment| fill(text, &[fragment])));
        for (position, (name, arguments)) in self.1.iter().enumerate() {
            if api == Gemini {
                events.push(fill(start, &[&self.call(api, position)]));
                continue;
            }
            events.push(fill(start, &[&position, &position, name]));
            events.extend(
                fragments(arguments, size).iter().map(|fragment| fill(delta, &[&position, fragment])),
            );
        }
        events.push(fill(
            end,
            &[&if api == OpenAiResponses { self.whole(api) } else { self.stop(api).into() }],
        ));
        events.extend((api == Anthropic).then(|| r#"{"type":"message_stop"}"#.into()));
        events
    }

    pub(crate) fn sse(&self, api: Api, size: usize, line_end: &str) -> String {
        let events =
            self.events(api, size).into_iter().map(|event| format!("event: e\n: alive\ndata: {event}\n\n"));
        (events.collect::<String>() + "data: [DONE]\n\n").replace('\n', line_end)
    }
}
