// A provider on loopback, which answers each request with the next reply of a script in the API of its path.
//
// A reply is `{ text, calls, isCutOff, breaksOff }`. A call is `[name, arguments]`, with the arguments as text, or as
// `{ text, value }` where an API that sends them as a JSON value needs another form. A reply that `isCutOff` has
// reached its limit on tokens, and the body of one that `breaksOff` ends right after its last call's arguments.

import { once } from "node:events";
import { createServer } from "node:http";

const pieces = (text) => text.match(/[^]{1,7}/gu) ?? [];
const sse = (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;

// Each API gives the `whole` reply, and a stream's events `before` and `after` the end of the last arguments.

function chat({ id, text, calls, isCutOff }) {
  const finish_reason = isCutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const [head, usage] = [
    { id, created: 1, model: "m" },
    { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
  ];
  const entry = (call, text) => ({
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: text },
  });
  const message = { role: "assistant", content: text || null };
  if (calls.length > 0) message.tool_calls = calls.map((call) => entry(call, call.text));
  const chunk = (delta, finish_reason = null) => ({
    ...head,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const before = [
    chunk({ role: "assistant", content: "" }),
    ...pieces(text).map((content) => chunk({ content })),
    ...calls.flatMap((call, index) => [
      chunk({ tool_calls: [{ index, ...entry(call, "") }] }),
      ...pieces(call.text).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  return {
    whole: { ...head, object: "chat.completion", choices: [{ index: 0, message, finish_reason }], usage },
    before: before.map(sse),
    after: [sse(chunk({}, finish_reason)), sse({ ...chunk({}), choices: [], usage }), "data: [DONE]\n\n"],
  };
}

function responses({ id, text, calls, isCutOff }) {
  const status = isCutOff ? "incomplete" : "completed";
  const part = { type: "output_text", text, annotations: [] };
  const output = [
    ...(text ? [{ type: "message", id: `msg_${id}`, role: "assistant", status, content: [part] }] : []),
    ...calls.map((call) => ({
      type: "function_call",
      id: `fc_${call.id}`,
      call_id: call.id,
      name: call.name,
      arguments: call.text,
      status,
    })),
  ];
  const whole = {
    id,
    object: "response",
    created_at: 1,
    model: "m",
    status,
    error: null,
    output,
    incomplete_details: isCutOff ? { reason: "max_output_tokens" } : null,
    usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 },
  };
  const events = [
    [
      "created",
      { response: { ...whole, status: "in_progress", output: [], incomplete_details: null, usage: null } },
    ],
  ];
  for (const [output_index, item] of output.entries()) {
    const at = { item_id: item.id, output_index };
    const started = {
      ...item,
      status: "in_progress",
      ...(item.content ? { content: [] } : { arguments: "" }),
    };
    events.push(["output_item.added", { output_index, item: started }]);
    if (item.content) {
      at.content_index = 0;
      events.push(["content_part.added", { ...at, part: { ...part, text: "" } }]);
      events.push(...pieces(text).map((delta) => ["output_text.delta", { ...at, delta }]));
      events.push(["output_text.done", { ...at, text }], ["content_part.done", { ...at, part }]);
    } else {
      events.push(
        ...pieces(item.arguments).map((delta) => ["function_call_arguments.delta", { ...at, delta }]),
      );
      events.push(["function_call_arguments.done", { ...at, arguments: item.arguments }]);
    }
    events.push(["output_item.done", { output_index, item }]);
  }
  events.push([status, { response: whole }]);
  const written = events.map(([type, event], sequence_number) =>
    sse({ type: `response.${type}`, sequence_number, ...event }),
  );
  return { whole, before: written.slice(0, -3), after: written.slice(-3) };
}

function anthropic({ id, text, calls, isCutOff }) {
  const stop_reason = isCutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
  const content = [
    ...(text ? [{ type: "text", text }] : []),
    ...calls.map((call) => ({ type: "tool_use", id: call.id, name: call.name, input: call.value })),
  ];
  const usage = { input_tokens: 100, output_tokens: 10 };
  const whole = {
    id,
    type: "message",
    role: "assistant",
    model: "m",
    content,
    stop_reason,
    stop_sequence: null,
    usage,
  };
  const events = [{ type: "message_start", message: { ...whole, content: [], stop_reason: null } }];
  for (const [index, block] of content.entries()) {
    const call = calls.find((it) => it.id === block.id);
    const deltas = call
      ? pieces(call.text).map((partial_json) => ({ type: "input_json_delta", partial_json }))
      : pieces(text).map((piece) => ({ type: "text_delta", text: piece }));
    events.push({
      type: "content_block_start",
      index,
      content_block: { ...block, ...(call ? { input: {} } : { text: "" }) },
    });
    events.push(...deltas.map((delta) => ({ type: "content_block_delta", index, delta })), {
      type: "content_block_stop",
      index,
    });
  }
  events.push(
    { type: "message_delta", delta: { stop_reason, stop_sequence: null }, usage },
    { type: "message_stop" },
  );
  return { whole, before: events.slice(0, -3).map(sse), after: events.slice(-3).map(sse) };
}

function gemini({ id, text, calls, isCutOff }) {
  const reply = (parts, end) => ({
    candidates: [{ index: 0, content: { role: "model", parts }, ...end }],
    modelVersion: "m",
    responseId: id,
  });
  const last = (parts) => ({
    ...reply(parts, { finishReason: isCutOff ? "MAX_TOKENS" : "STOP" }),
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
  });
  const called = calls.map((call) => ({
    functionCall: { name: call.name, args: call.value },
    thoughtSignature: "c2ln",
  }));
  return {
    whole: last([...(text ? [{ text }] : []), ...called]),
    before: [...pieces(text).map((piece) => ({ text: piece })), ...called].map((part) => sse(reply([part]))),
    after: [sse(last([{ text: "" }]))],
  };
}

function ollama({ text, calls, isCutOff }) {
  const reply = (message) => ({
    model: "m",
    created_at: "2026-01-01T00:00:00Z",
    message: { role: "assistant", content: "", ...message },
    done: false,
  });
  const end = {
    done: true,
    done_reason: isCutOff ? "length" : "stop",
    prompt_eval_count: 100,
    eval_count: 10,
  };
  const called =
    calls.length > 0
      ? [{ tool_calls: calls.map((call) => ({ function: { name: call.name, arguments: call.value } })) }]
      : [];
  const line = (event) => `${JSON.stringify(event)}\n`;
  return {
    whole: { ...reply({ content: text, ...called[0] }), ...end },
    before: [...pieces(text).map((content) => ({ content })), ...called].map((message) =>
      line(reply(message)),
    ),
    after: [line({ ...reply({}), ...end })],
    streamType: "application/x-ndjson",
  };
}

const APIS = [
  ["/chat/completions", chat],
  ["/responses", responses],
  ["/messages", anthropic],
  ["enerateContent", gemini],
  ["/api/chat", ollama],
];

function callOf([name, given], id) {
  const { text, value = JSON.parse(text) } = typeof given === "string" ? { text: given } : given;
  return { id, name, text, value };
}

/**
 * Starts the server. `play(...replies)` gives it a new script, whose last reply is repeated, and `requests` has the
 * body of each request since. A reply may also be a function of that body.
 */
export async function startUpstream() {
  let [script, count] = [[], 0];
  const upstream = { requests: [], play: (...replies) => void ([script, upstream.requests] = [replies, []]) };
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    const next = script[Math.min(upstream.requests.push(body), script.length) - 1];
    const { text = "", calls = [], status, ...reply } = typeof next === "function" ? next(body) : next;
    if (status)
      return response
        .writeHead(status, { "content-type": "application/json" })
        .end('{"error": {"message": "No."}}');
    const [, write] = APIS.find(([path]) => request.url.includes(path));
    const id = `r${++count}`;
    const written = write({
      ...reply,
      id,
      text,
      calls: calls.map((call, at) => callOf(call, `call_${id}_${at}`)),
    });
    if (!body.stream && !request.url.includes(":stream")) {
      const json = JSON.stringify(written.whole);
      response.writeHead(200, { "content-type": "application/json" });
      return response.end(reply.breaksOff ? json.slice(0, json.lastIndexOf(":15") + 3) : json);
    }
    response.writeHead(200, { "content-type": written.streamType ?? "text/event-stream" });
    for (const event of [...written.before, ...(reply.breaksOff ? [] : written.after)]) {
      response.write(event);
      // Events that are written at once would reach the client as one chunk.
      if (reply.isSlow) await new Promise((wake) => setTimeout(wake, 2));
    }
    if (!reply.neverEnds) response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => void server.close().closeAllConnections();
  return Object.assign(upstream, { url: `http://127.0.0.1:${server.address().port}`, close });
}
