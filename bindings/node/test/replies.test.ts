/** Replies in the shapes that SDKs and local servers give. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { toolset } from "callpact";

const forecast = { name: "forecast", parameters: { properties: { days: { type: "integer" } } } };

test("Ollama's JSON lines are read from bytes, with the reasoning and the counts", () => {
  const call = { function: { name: "functions.forecast", arguments: { days: "2" } } };
  const lines = [
    { message: { thinking: "Hm", tool_calls: [call] }, done: false },
    { message: { content: "" }, done: true, done_reason: "stop", prompt_eval_count: 9, eval_count: 7 },
  ];
  const body = lines.map((line) => JSON.stringify(line)).join("\n");
  const stream = toolset([forecast]).stream();
  for (const byte of Buffer.from(body)) stream.pushSse(Uint8Array.of(byte));
  const { api, reasoning, usage, calls } = stream.finish();
  assert.deepEqual([api, reasoning, usage], ["ollama", "Hm", { input: 9, output: 7, reasoning: null }]);
  assert.deepEqual(
    calls.map((it) => it.ok && [it.name, it.value]),
    [["forecast", { days: 2 }]],
  );
  assert.equal(toolset([forecast]).read(body, { maxTokens: 7 }).calls[0]?.ok, false);
});

test("a custom tool's text passes unchecked, and a bad schema fails alone", () => {
  const logged: string[] = [];
  const odd = { name: "odd", parameters: { $ref: "#/nowhere" } };
  const tools = toolset([forecast, odd, { type: "custom", name: "sql" }], { log: (it) => logged.push(it) });
  assert.match(logged.join(), /odd: left out/);
  const output = [
    { type: "custom_tool_call", call_id: "a", name: "sql", input: "SELECT 1" },
    { type: "function_call", call_id: "b", name: "odd", arguments: "{}" },
    { type: "function_call", call_id: "c", name: "forecast", arguments: "{}" },
  ];
  assert.deepEqual(
    tools.read({ status: "completed", output }).calls.map((it) => [it.ok && it.value, it.unchecked]),
    [
      ["SELECT 1", true],
      [false, undefined],
      [{}, undefined],
    ],
  );
});

test("the bytes in Bedrock's events are read or passed over", () => {
  const toolUse = { toolUseId: "a", name: "forecast", input: { days: 2 } };
  const content = [{ reasoningContent: { redactedContent: Uint8Array.of(255) } }, { toolUse }];
  assert.ok(toolset([forecast]).read({ stopReason: "tool_use", output: { message: { content } } }).ok);

  const stream = toolset([forecast]).stream();
  for (const event of [
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id: "a", name: "forecast" } },
    { type: "message_delta", delta: { stop_reason: "tool_use" } },
    { type: "message_stop" },
  ])
    stream.pushEvent({ chunk: { bytes: Buffer.from(JSON.stringify(event)) } });
  assert.equal(stream.finish().calls[0]?.ok, true);
});
