import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test, type TestContext } from "node:test";

import { Client as Client2 } from "@modelcontextprotocol/client";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport as Transport1 } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { InMemoryTransport, McpServer, Server } from "@modelcontextprotocol/server";
import { contract, Ledger, snapshot } from "callpact";
import { type CallEvent, guard, type GuardOptions, snapshotOf } from "callpact/mcp";
import { z } from "zod";
import { z as z3 } from "zod/v3";

const about = { name: "files", version: "1.0.0" };
const Remove = z.object({ paths: z.array(z.string()), dryRun: z.boolean().default(false) });
const Weather = z.object({ v: z.literal(2), celsius: z.number() });
const weather = contract({
  contract: "weather",
  version_key: "v",
  versions: {
    1: { schema: z.object({ v: z.literal(1), temp: z.number() }) },
    2: { schema: Weather, migrate: [{ move: { from: "/temp", to: "/celsius" } }] },
  },
});

// Version 1 is driven through the types of 2. This line checks its own.
guard(new McpServer1(about));
const SDKS = [
  ["2", McpServer, Client2, InMemoryTransport],
  [
    "1",
    McpServer1 as unknown as typeof McpServer,
    Client1 as unknown as typeof Client2,
    Transport1 as unknown as typeof InMemoryTransport,
  ],
] as const;

for (const [version, Mcp, Client, Transport] of SDKS) {
  function build(options: GuardOptions | false = {}) {
    const [ran, logs, server] = [[] as unknown[], [] as string[], new Mcp(about)];
    const run = (input: unknown) => (
      ran.push(input),
      { content: [{ type: "text" as const, text: "removed" }] }
    );
    const remove = server.registerTool("remove", { inputSchema: Remove, description: "Removes files" }, run);
    if (options) guard(server, { log: (line) => logs.push(line), ...options });
    server.registerTool("strict", { inputSchema: Remove.strict() }, run);
    server.registerTool("wipe", { inputSchema: Remove, annotations: { destructiveHint: true } }, run);
    server.registerTool(
      "weather",
      { inputSchema: z.object({ temp: z.unknown() }), outputSchema: Weather },
      ({ temp }) => {
        const structuredContent = { v: 1, temp };
        return { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent };
      },
    );
    return { server, ran, logs, remove };
  }

  async function connect(context: TestContext, server: McpServer | Server) {
    const [client, [near, far]] = [new Client(about), Transport.createLinkedPair()];
    await Promise.all([server.connect(far), client.connect(near)]);
    context.after(() => client.close());
    const call = async (name: string, given: unknown) => {
      const result = await client.callTool({ name, arguments: given as Record<string, unknown> });
      return { ...result, text: result.content.map((it) => (it.type === "text" ? it.text : "")).join("\n") };
    };
    return { client, call };
  }

  describe(`MCP SDK ${version}`, () => {
    test("a client that changes a listed schema changes no other server's", async (context) => {
      const listedPaths = async () => {
        const { client } = await connect(context, build({ target: "anthropic" }).server);
        return (await client.listTools()).tools[0]?.inputSchema.properties?.["paths"] as { type: string };
      };
      (await listedPaths()).type = "string";
      assert.equal((await listedPaths()).type, "array");
    });

    test("a stringified array and an extra key no longer lose the call", async (context) => {
      const given = { paths: '["a"]', file_paths: ["a"] };
      assert.equal((await (await connect(context, build(false).server)).call("strict", given)).isError, true);
      const events: CallEvent[] = [];
      const { server, ran, logs } = build({ onEvent: (event) => events.push(event) });
      const { call } = await connect(context, server);
      for (const name of ["remove", "strict"])
        assert.match((await call(name, given)).text, /^removed\n.*file_paths/);
      assert.equal((await call("remove", `{"paths": ["a"]}`)).text, "removed");
      assert.deepEqual(
        ran,
        Array.from({ length: 3 }, () => ({ paths: ["a"], dryRun: false })),
      );
      assert.deepEqual([events.map((it) => it.name).slice(0, 2), logs], [["remove", "strict"], []]);
    });

    test("a misspelt optional key is refused, and then corrected", async (context) => {
      const { server, ran, logs } = build();
      const { call } = await connect(context, server);
      const { isError, text } = await call("remove", { paths: ["secret", {}], dryRnu: true });
      assert.equal(isError, true);
      assert.match(text, /dryRnu must be renamed to "dryRun"/);
      assert.match(
        logs.join(),
        /^callpact: remove: call refused: (?=.*undeclared at \/\*)(?=.*domain at \/paths\/1)/,
      );
      assert.doesNotMatch(logs.join(), /secret|dryRnu/);
      await call("remove", { paths: ["secret"], dryRun: true });
      assert.deepEqual(ran, [{ paths: ["secret"], dryRun: true }]);
    });

    test("no tool runs without a key that was sent, or with a rounded id", async (context) => {
      const { server, ran } = build();
      const run = (input: unknown) => (ran.push(input), { content: [] });
      const annotations = { destructiveHint: true };
      const shape = (Z: typeof z) => ({
        at: Z.union([Z.object({ path: Z.string() }), Z.object({ path: Z.string(), dryRun: Z.boolean() })]),
      });
      server.registerTool("none", { annotations }, run);
      server.registerTool("empty", { inputSchema: z.object({}), annotations }, run);
      server.registerTool("either", { inputSchema: z.object(shape(z)) }, run);
      server.registerTool("id", { inputSchema: z.object({ id: z.string().trim().regex(/^\w+$/) }) }, run);
      if (version === "1")
        server.registerTool("old", { inputSchema: shape(z3 as never) as never }, run as never);
      const { call } = await connect(context, server);
      for (const name of ["none", "empty"])
        assert.match((await call(name, { dryRun: true })).text, /dryRun must be removed/);
      for (const name of version === "1" ? ["either", "old"] : ["either"])
        assert.match(
          (await call(name, { at: { path: "a", dryRun: true } })).text,
          /at.dryRun must be removed/,
        );
      assert.match((await call("id", { id: 2 ** 60 })).text, /in quotes/);
      await call("id", { id: " a " });
      assert.deepEqual(ran, [{ id: "a" }]);
      assert.throws(() => build({ destructive: new Set(["id"]) as never }), /an array of tool names/);
    });

    test("the ledger has each call, also of a tool with no sensitive key", async (context) => {
      const folder = mkdtempSync(join(tmpdir(), "callpact-"));
      const ledger = await Ledger.open(join(folder, "calls.db"));
      context.after(() => ledger.close().then(() => rmSync(folder, { recursive: true })));
      const { call } = await connect(context, build({ ledger, sensitive: ["/card"] }).server);
      for (const path of ["a", 3.1]) await call("remove", { paths: [path] });
      assert.deepEqual([await ledger.count(), (await ledger.review()).length], [2, 1]);
    });

    test("a cut-off call never runs, nor a destructive one with an extra key", async (context) => {
      const { server, ran } = build();
      const { call } = await connect(context, server);
      for (const given of [`{"paths": ["a"]`, { paths: `["a", "b` }])
        assert.equal((await call("remove", given)).isError, true);
      assert.equal((await call("wipe", { paths: [], force: true })).isError, true);
      assert.deepEqual(ran, []);
    });

    test("a tool that changes is judged by its new schema, and a disabled one by the server", async (context) => {
      const { server, ran, remove } = build();
      const { call } = await connect(context, server);
      await call("remove", { paths: "a" });
      const shape = { count: z.number() };
      remove.update({ paramsSchema: version === "1" ? (shape as never) : z.object(shape) });
      await call("remove", { count: "1" });
      assert.deepEqual(ran, [{ paths: ["a"], dryRun: false }, { count: 1 }]);
      remove.disable();
      assert.match(await call("remove", {}).then((it) => it.text, String), /disabled/);
    });

    test("a version 1 result is read by version 2 code", async (context) => {
      assert.equal(
        (await (await connect(context, build().server)).call("weather", { temp: 3 })).isError,
        true,
      );
      const { server, logs } = build({ results: { weather } });
      const { client, call } = await connect(context, server);
      await client.listTools();
      const { structuredContent, text } = await call("weather", { temp: 3 });
      assert.deepEqual(
        [Weather.parse(structuredContent), JSON.parse(text)],
        [
          { v: 2, celsius: 3 },
          { v: 2, celsius: 3 },
        ],
      );
      assert.equal((await call("weather", { temp: "warm" })).isError, true);
      assert.deepEqual(logs, ["callpact: weather: result refused: invalid"]);
    });

    test("the snapshot equals what the running server lists", async (context) => {
      const { server } = build();
      const written = await snapshotOf(server);
      assert.equal(written, snapshot(await (await connect(context, server)).client.listTools()));
      assert.match(written, /Removes files/);
    });

    test("a low-level server with pages is guarded", async (context) => {
      const server = guard(new Server(about, { capabilities: { tools: {} } }), { log: false });
      const inputSchema = { type: "object" as const, properties: { n: { type: "number" } }, required: ["n"] };
      server.setRequestHandler("tools/list", ({ params }) =>
        params?.cursor
          ? { tools: [{ name: "b", inputSchema }] }
          : { tools: [{ name: "a", inputSchema }], nextCursor: "2" },
      );
      server.setRequestHandler("tools/call", ({ params }) => ({
        content: [{ type: "text", text: JSON.stringify(params.arguments) }],
      }));
      assert.match(await snapshotOf(server), /"b"/);
      const { call } = await connect(context, server);
      assert.equal((await call("b", { n: "1" })).text, `{"n":1}`);
      assert.equal((await call("b", {})).isError, true);
    });
  });
}

test("a 1.x server with Zod 3 is guarded", async (context) => {
  const server = guard(new McpServer1(about));
  server.registerTool("count", { inputSchema: { paths: z3.array(z3.string()) } }, ({ paths }) => ({
    content: [{ type: "text", text: String(paths.length) }],
  }));
  const [client, [near, far]] = [new Client1(about), Transport1.createLinkedPair()];
  await Promise.all([server.connect(far), client.connect(near)]);
  context.after(() => client.close());
  const { content } = await client.callTool({ name: "count", arguments: { paths: '["a", "b"]' } });
  assert.deepEqual(content, [{ type: "text", text: "2" }]);
});

test("a mistake in the set-up throws", () => {
  assert.throws(() => guard({} as McpServer), /expected an `McpServer`/);
  assert.throws(() => guard(guard(new McpServer(about))), /already/);
});
