/** What the addon holds is freed without a turn of the event loop. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { toolset, type } from "callpact";

import { IS_WASM } from "./support.js";

const skip = IS_WASM && "JavaScript learns of dead handles only between turns of the event loop";

test("a synchronous loop stays in bounded memory, and what is still held goes on working", { skip }, () => {
  const tools = toolset({ write: { schema: type({ content: "string" }) } });
  const content = [{ type: "tool_use", id: "kept", name: "write", input: { content: "a" } }];
  const kept = tools.read({ type: "message", role: "assistant", stop_reason: "tool_use", content });
  const [halfEvent, before] = [`data: ${"x".repeat(1e6)}`, process.memoryUsage.rss()];
  // Each stream holds its megabyte until it is freed.
  for (let count = 0; count < 600; count++) tools.stream().pushSse(halfEvent);
  const grown = process.memoryUsage.rss() - before;
  assert.ok(grown < 400e6, `${grown} bytes`);
  assert.equal(kept.calls[0]?.errorResult("failed")["tool_use_id"], "kept");
});
