// The official TypeScript clients against real servers, with and without the proxy.
// In scenarios.json a `valid` call must give the same result both ways, and one that is
// `lostWithout` must fail without the proxy.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const here = import.meta.dirname;
const callpact = process.env.CALLPACT ?? join(here, "../target/debug/callpact");
const scenarios = JSON.parse(readFileSync(join(here, "scenarios.json"), "utf8"));
const sdks = { "1.x": [Client, StdioClientTransport], "2.x": [Client2, Transport2] };

function makeFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "callpact-"));
  writeFileSync(join(folder, "note.txt"), "one\n");
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

function serverCommand(name, folder) {
  const [program, ...args] = scenarios[name].command;
  return [join(here, program), ...args.map((arg) => arg.replace("{folder}", folder))];
}

/** With `proxy` options, the server stands behind the proxy. */
async function connect(t, name, folder, { proxy, sdk = "1.x", capabilities = {} } = {}) {
  const [command, ...args] = [...(proxy ? [callpact, "proxy", ...proxy, "--"] : []), ...serverCommand(name, folder)];
  const env = { PATH: process.env.PATH, MEMORY_FILE_PATH: join(folder, proxy ? "proxied.jsonl" : "direct.jsonl") };
  const [SdkClient, Transport] = sdks[sdk];
  const client = new SdkClient({ name: "test", version: "1" }, { capabilities });
  await client.connect(new Transport({ command, args, env, stderr: "ignore" }));
  t.after(() => client.close());
  return client;
}

const text = (result) => result.content.map((block) => block.text).join("\n");

for (const [name, { calls }] of Object.entries(scenarios)) {
  for (const sdk of Object.keys(sdks)) {
    test(`${name} with the ${sdk} client`, async (t) => {
      const folder = makeFolder(t);
      const [direct, proxied] = await Promise.all([undefined, []].map((proxy) => connect(t, name, folder, { proxy, sdk })));
      for (const { tool, arguments: args, valid, lostWithout, fails = false, shows } of calls) {
        const call = (client) => client.callTool({ name: tool, arguments: args });
        const result = await call(proxied);
        assert.equal(result.isError ?? false, fails, text(result));
        assert.ok(text(result).includes(shows), text(result));
        if (valid) assert.deepEqual(result, await call(direct));
        if (lostWithout) assert.equal((await call(direct)).isError, true);
        assert.equal(readFileSync(join(folder, "note.txt"), "utf8"), "one\n");
      }
      assert.deepEqual(await proxied.listTools(), await direct.listTools());
    });
  }
}

test("progress, cancellation and the server's own requests keep working", async (t) => {
  const client = await connect(t, "everything", makeFolder(t), { proxy: [], capabilities: { sampling: {} } });
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    model: "none",
    role: "assistant",
    content: { type: "text", text: "sampled here" },
  }));
  const slow = (duration, options) =>
    client.callTool({ name: "trigger-long-running-operation", arguments: { duration, steps: "3" } }, undefined, options);
  const [steps, stop] = [[], new AbortController()];
  const cancelled = assert.rejects(slow(1, { signal: stop.signal, onprogress: () => stop.abort() }));
  const finished = slow(0.6, { onprogress: ({ progress }) => steps.push(progress) });
  const sums = await Promise.all([1, 2, 3].map((a) => client.callTool({ name: "get-sum", arguments: { a, b: "10" } })));
  assert.deepEqual(sums.map((sum) => text(sum).match(/is (\d+)/)[1]), ["11", "12", "13"]);
  const sampled = await client.callTool({ name: "trigger-sampling-request", arguments: { prompt: "hello" } });
  assert.match(text(sampled), /sampled here/);
  assert.match(text(await finished), /completed/);
  assert.deepEqual(steps.slice(0, 2), [1, 2]);
  await cancelled;
});

test("tools are served in a provider's form", async (t) => {
  const client = await connect(t, "filesystem", makeFolder(t), { proxy: ["--for", "openai-strict"] });
  const tool = (await client.listTools()).tools.find(({ name }) => name === "read_text_file");
  assert.deepEqual(tool.inputSchema.required, ["path", "tail", "head"]);
  const result = await client.callTool({ name: tool.name, arguments: { path: "note.txt", tail: null, head: null } });
  assert.deepEqual(result.structuredContent, { content: "one\n" });
});

test("a snapshot is what the server lists, and lets its tools through", async (t) => {
  const folder = makeFolder(t);
  const file = join(folder, "tools.json");
  for (const check of [[], ["--check"]]) {
    execFileSync(callpact, ["snapshot", "--out", file, ...check, "--", ...serverCommand("filesystem", folder)], { stdio: "pipe" });
  }
  const client = await connect(t, "filesystem", folder, { proxy: ["--snapshot", file] });
  const shape = ({ tools }) => Object.fromEntries(tools.map((tool) => [tool.name, [tool.inputSchema, tool.outputSchema]]));
  const sortRequired = (key, value) => (key === "required" || key === "enum" ? value.toSorted() : value);
  const listed = JSON.parse(JSON.stringify(shape(await client.listTools())), sortRequired);
  assert.equal(Object.keys(listed).length, 14);
  assert.deepEqual(shape(JSON.parse(readFileSync(file, "utf8"), sortRequired)), listed);
});
