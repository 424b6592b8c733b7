// What `guardedFetch` adds to a request with 50 tools and to its reply, beside `JSON.stringify` of that request.
// The argument is a JSON file with MCP's `tools`. Each time is the minimum of interleaved rounds, in µs.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";

import { guardedFetch } from "callpact";

const ROUNDS = 60;
const REQUESTS = 50;
const MOST = 2;

const tools = JSON.parse(readFileSync(process.argv[2], "utf8")).tools.slice(0, 50);
assert.equal(tools.length, 50);
const called = tools.find((tool) => !tool.inputSchema.required?.length).name;
const messages = [{ role: "user", content: "Go." }];
const chatCall = { id: "c1", type: "function", function: { name: called, arguments: "{}" } };
const APIS = {
  Chat: {
    path: "/v1/chat/completions",
    request: {
      model: "gpt-5",
      messages,
      tools: tools.map(({ name, description, inputSchema }) => ({
        type: "function",
        function: { name, description, parameters: inputSchema },
      })),
    },
    reply: {
      choices: [
        { index: 0, message: { role: "assistant", tool_calls: [chatCall] }, finish_reason: "tool_calls" },
      ],
    },
  },
  Messages: {
    path: "/v1/messages",
    request: {
      model: "claude",
      max_tokens: 99,
      messages,
      tools: tools.map(({ name, description, inputSchema }) => ({
        name,
        description,
        input_schema: inputSchema,
      })),
    },
    reply: {
      type: "message",
      role: "assistant",
      content: [{ type: "tool_use", id: "c1", name: called, input: {} }],
      stop_reason: "tool_use",
    },
  },
};

const rows = [];
for (const [api, { path, request, reply }] of Object.entries(APIS)) {
  const [body, answer] = [JSON.stringify(request), JSON.stringify(reply)];
  const headers = new Headers({ authorization: "Bearer key", "content-type": "application/json" });
  let sent;
  // It answers by itself, so that no time goes to a socket.
  const fetch = async (_, init) => (
    (sent = init.body),
    new Response(answer, { headers: { "content-type": "application/json" } })
  );
  const send = async (through) =>
    assert.equal(
      await (await through(`http://127.0.0.1${path}`, { method: "POST", headers, body })).text(),
      answer,
    );
  const kept = guardedFetch({ fetch });
  const entrants = {
    stringify: () => JSON.stringify(request).at(-1),
    bare: () => send(fetch),
    kept: () => send(kept),
    anew: () => send(guardedFetch({ fetch })),
  };
  const best = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, run] of Object.entries(entrants)) {
      const start = performance.now();
      for (let count = 0; count < REQUESTS; count++) await run();
      best[name] = Math.min(best[name] ?? Infinity, ((performance.now() - start) * 1000) / REQUESTS);
      await setImmediate();
    }
  }
  for (const made of ["kept", "anew"]) {
    const added = best[made] - best.bare;
    rows.push({
      api,
      made,
      bytes: body.length,
      rewritten: sent !== body,
      stringify: Math.round(best.stringify),
      added: Math.round(added),
      ratio: Number((added / best.stringify).toFixed(2)),
    });
  }
}
console.table(rows);
process.exitCode = rows.every((row) => row.ratio < MOST) ? 0 : 1;
