// The official TypeScript clients against real servers, without the proxy and through it in each direction.
// In scenarios.json a `valid` call must give the same result both ways, and one that is
// `lostWithout` must fail without the proxy.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Client as Client2, StreamableHTTPClientTransport as HttpTransport2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { listening } from "./listening.js";

const here = import.meta.dirname;
const callpact = process.env.CALLPACT ?? join(here, "../target/debug/callpact");
const scenarios = JSON.parse(readFileSync(join(here, "scenarios.json"), "utf8"));
const sdks = {
  "1.x": [Client, StdioClientTransport, StreamableHTTPClientTransport],
  "2.x": [Client2, Transport2, HttpTransport2],
};
const directions = ["stdio to stdio", "stdio to HTTP", "HTTP to stdio", "HTTP to HTTP"];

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
async function connect(t, name, folder, { proxy, direction = directions[0], sdk = "1.x", capabilities = {} } = {}) {
  const memory = join(folder, `${proxy ? direction : "direct"}.jsonl`);
  const [env, stops] = [{ PATH: process.env.PATH, MEMORY_FILE_PATH: memory }, []];
  t.after(async () => {
    for (const stop of stops) await stop();
  });
  const serve = async (options) => {
    const { url, stop } = await listening([callpact, "proxy", "--listen", "0", ...options], env);
    stops.unshift(stop);
    return url;
  };
  const command = serverCommand(name, folder);
  // These servers speak only stdio. A proxy that changes nothing gives each a URL.
  const server = direction.endsWith("HTTP")
    ? ["--url", await serve(["--observe", "--", ...command])]
    : ["--", ...command];
  const [program, ...args] = proxy ? [callpact, "proxy", ...proxy, ...server] : command;
  const [SdkClient, StdioTransport, HttpTransport] = sdks[sdk];
  const client = new SdkClient({ name: "test", version: "1" }, { capabilities });
  await client.connect(
    direction.startsWith("HTTP")
      ? new HttpTransport(new URL(await serve([...proxy, ...server])))
      : new StdioTransport({ command: program, args, env, stderr: "ignore" }),
  );
  stops.unshift(() => client.close());
  return client;
}

const text = (result) => result.content.map((block) => block.text).join("\n");

for (const [name, { calls }] of Object.entries(scenarios)) {
  for (const sdk of Object.keys(sdks)) {
    test(`${name} with the ${sdk} client`, async (t) => {
      const folder = makeFolder(t);
      const [direct, ...proxies] = await Promise.all([
        connect(t, name, folder, { sdk }),
        ...directions.map((direction) => connect(t, name, folder, { proxy: [], direction, sdk })),
      ]);
      for (const { tool, arguments: args, valid, lostWithout, fails = false, shows } of calls) {
        const call = (client) => client.callTool({ name: tool, arguments: args });
        const expected = (valid || lostWithout) && (await call(direct));
        if (lostWithout) assert.equal(expected.isError, true);
        for (const [index, proxied] of proxies.entries()) {
          const result = await call(proxied);
          const about = `${directions[index]}: ${text(result)}`;
          assert.equal(result.isError ?? false, fails, about);
          assert.ok(text(result).includes(shows), about);
          if (valid) assert.deepEqual(result, expected, about);
          assert.equal(readFileSync(join(folder, "note.txt"), "utf8"), "one\n", about);
        }
      }
      for (const proxied of proxies) assert.deepEqual(await proxied.listTools(), await direct.listTools());
    });
  }
}

/** Makes a test for each direction. */
function testEachWay(title, run) {
  for (const direction of directions) test(`${title}, ${direction}`, (t) => run(t, direction));
}

testEachWay("progress, cancellation and the server's own requests keep working", async (t, direction) => {
  const client = await connect(t, "everything", makeFolder(t), {
    proxy: [],
    direction,
    capabilities: { sampling: {} },
  });
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    model: "none",
    role: "assistant",
    content: { type: "text", text: "sampled here" },
  }));
  const slow = (duration, options) =>
    client.callTool(
      { name: "trigger-long-running-operation", arguments: { duration, steps: "3" } },
      undefined,
      options,
    );
  const [steps, stop] = [[], new AbortController()];
  const cancelled = assert.rejects(slow(1, { signal: stop.signal, onprogress: () => stop.abort() }));
  const finished = slow(0.6, { onprogress: ({ progress }) => steps.push(progress) });
  const sums = await Promise.all([1, 2, 3].map((a) => client.callTool({ name: "get-sum", arguments: { a, b: "10" } })));
  assert.deepEqual(
    sums.map((sum) => text(sum).match(/is (\d+)/)[1]),
    ["11", "12", "13"],
  );
  const sampled = await client.callTool({ name: "trigger-sampling-request", arguments: { prompt: "hello" } });
  assert.match(text(sampled), /sampled here/);
  assert.match(text(await finished), /completed/);
  assert.deepEqual(steps.slice(0, 2), [1, 2]);
  await cancelled;
});

testEachWay("tools are served in a provider's form", async (t, direction) => {
  const client = await connect(t, "filesystem", makeFolder(t), { proxy: ["--for", "openai-strict"], direction });
  const tool = (await client.listTools()).tools.find(({ name }) => name === "read_text_file");
  assert.deepEqual(tool.inputSchema.required, ["path", "tail", "head"]);
  const result = await client.callTool({ name: tool.name, arguments: { path: "note.txt", tail: null, head: null } });
  assert.deepEqual(result.structuredContent, { content: "one\n" });
});

testEachWay("a snapshot is what the server lists, and lets its tools through", async (t, direction) => {
  const folder = makeFolder(t);
  const file = join(folder, "tools.json");
  const command = ["--", ...serverCommand("filesystem", folder)];
  const remote = direction.endsWith("HTTP") && (await listening([callpact, "proxy", "--listen", "0", ...command]));
  if (remote) t.after(remote.stop);
  for (const source of [remote ? ["--url", remote.url] : command, ["--check", ...command]]) {
    execFileSync(callpact, ["snapshot", "--out", file, ...source], { stdio: "pipe" });
  }
  const client = await connect(t, "filesystem", folder, { proxy: ["--snapshot", file], direction });
  const shape = ({ tools }) =>
    Object.fromEntries(tools.map((tool) => [tool.name, [tool.inputSchema, tool.outputSchema]]));
  const sortRequired = (key, value) => (key === "required" || key === "enum" ? value.toSorted() : value);
  const listed = JSON.parse(JSON.stringify(shape(await client.listTools())), sortRequired);
  assert.equal(Object.keys(listed).length, 14);
  assert.deepEqual(shape(JSON.parse(readFileSync(file, "utf8"), sortRequired)), listed);
});
