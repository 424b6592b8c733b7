// Replies that were recorded from real providers, each read by its own SDK with and without the exchange.

import { geminiParts, SDKS } from "./sdks.js";

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { guardedFetch } from "callpact";

const DATA = process.env.CALLPACT_DATA;
/** No request is sent: each `fetch` here answers by itself. */
const url = "http://127.0.0.1";

/** Some recordings have a stream's events as JSON Lines. */
function responseOf({ api, stream, body }) {
  const isSse = stream && api !== "ollama";
  const event = (line) =>
    `${api === "anthropic" ? `event: ${JSON.parse(line).type}\n` : ""}data: ${line}\n\n`;
  const text = isSse && body.startsWith("{") ? body.split("\n").filter(Boolean).map(event).join("") : body;
  return new Response(text, {
    headers: { "content-type": isSse ? "text/event-stream" : "application/json" },
  });
}

/** The recorded tools take the place of the request's own, since an SDK would change or refuse some of them. */
function withTools(fetch, { tools }) {
  const listed = tools?.length > 0 ? tools : [{ name: "unused" }];
  return (input, init) =>
    fetch(input, { ...init, body: JSON.stringify({ ...JSON.parse(init.body), tools: listed }) });
}

/** What a program can read of a reply. Gemini's and Ollama's SDKs give a stream's chunks, which may be cut elsewhere. */
function meaning(api, reply) {
  const sdk = SDKS[api];
  if (api === "gemini") {
    const parts = geminiParts(reply);
    return {
      texts: [true, false].map((isThought) =>
        parts.map((it) => (Boolean(it.thought) === isThought && it.text) || "").join(""),
      ),
      others: parts.filter((it) => it.text === undefined),
      signatures: parts.flatMap((it) => it.thoughtSignature ?? []),
      stop: reply.map((it) => it.candidates?.[0]?.finishReason).findLast(Boolean),
      usage: reply.map((it) => it.usageMetadata).findLast(Boolean),
    };
  }
  // Of a member that it does not know, such as `reasoning_content`, Chat's stream helper keeps only the last piece.
  const known = ({ message, ...choice }) => ({
    ...choice,
    message: { ...message, content: message.content ?? "", reasoning_content: undefined },
  });
  if (api === "openai-chat") return { ...reply, choices: reply.choices?.map(known) };
  if (api !== "ollama") return reply;
  const { message: _, ...end } = reply.at(-1);
  return {
    text: sdk.text(reply),
    calls: reply.flatMap((it) => it.message.tool_calls ?? []),
    thinking: reply.map((it) => it.message.thinking ?? "").join(""),
    end,
  };
}

function read(recording, fetch) {
  const { api, stream } = recording;
  const sdk = SDKS[api];
  return sdk.send(
    sdk.client({ url, fetch: withTools(fetch, recording), maxRetries: 0 }),
    sdk.request("Go."),
    stream,
  );
}

/** Whether the SDK alone gives less than the stream said: an empty closing response, or arguments in pieces. */
function isIncomplete({ stream, body }, direct) {
  return stream && (direct.output?.length === 0 || body.includes('"partialArgs"'));
}

/** Which kind of reply it is. It throws if the exchange has changed its meaning. */
async function compare(recording) {
  const { api, stream, body, calls, text } = recording;
  // The exchange makes up the id that a result needs.
  let isChanged = !["gemini", "ollama"].includes(api) && calls.some((call) => !call.id);
  let bytes;
  const log = (line) => (isChanged ||= /repaired|refused/.test(line));
  const guarded = guardedFetch({ retries: 0, log, fetch: async () => responseOf(recording) });
  const copying = async (...parts) => {
    const response = await guarded(...parts);
    if (!stream) bytes = await response.clone().text();
    return response;
  };
  const [direct, found] = await Promise.allSettled([
    read(recording, async () => responseOf(recording)),
    read(recording, copying),
  ]);
  if (isChanged) return "repaired or refused";
  if (!stream) assert.equal(bytes, body);
  if (direct.status === "rejected") return "unreadable for the SDK alone";
  assert.ifError(found.reason);
  if (isIncomplete(recording, direct.value)) {
    const expected = [calls.map((call) => [call.name, call.arguments]), text];
    assert.deepEqual([SDKS[api].calls(found.value), SDKS[api].text(found.value)], expected);
  } else {
    const asData = (reply) => JSON.parse(JSON.stringify(meaning(api, reply)));
    assert.deepEqual(asData(found.value), asData(direct.value));
  }
  return stream ? "streamed" : "whole";
}

test(
  "a reply that needs no repair means the same to its SDK, and a whole one keeps its bytes",
  { skip: !DATA && "CALLPACT_DATA is not set" },
  async (t) => {
    const recordings = readFileSync(`${DATA}/replies/replies.jsonl`, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    const [counts, faults] = [{}, []];
    for (const recording of recordings.filter((it) => it.api in SDKS && it.status === 200)) {
      try {
        const kind = await compare(recording);
        counts[kind] = (counts[kind] ?? 0) + 1;
      } catch (error) {
        faults.push(`${recording.id} (${recording.api}): ${error.message.slice(0, 900)}`);
      }
    }
    t.diagnostic(JSON.stringify(counts));
    assert.ok(faults.length === 0, `${faults.length} faults:\n${faults.join("\n")}`);
    assert.ok(counts.whole > 1450 && counts.streamed > 550, JSON.stringify(counts));
  },
);
