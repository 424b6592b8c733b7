/** The one guard, through a toolset, the MCP set-up and the AI SDK's middleware. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";

import { Client } from "@modelcontextprotocol/client";
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { InMemoryTransport, McpServer, Server } from "@modelcontextprotocol/server";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import {
  type CallEvent,
  type CallOutcome,
  contract,
  Ledger,
  type PolicyOptions,
  toolset,
  wire,
} from "callpact";
import { callpact, type MiddlewareOptions } from "callpact/ai";
import { guard } from "callpact/mcp";
import { z as built } from "callpact/zod";
import { z } from "zod";
import { z as z3 } from "zod/v3";

import { accepted, exactly, faults, lines, refused } from "./support.js";

const about = { name: "example", version: "1.0.0" };
const usage = {
  inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
  outputTokens: { total: 1, text: 1, reasoning: 0 },
};
const finish = (unified: string, raw?: string) => ({ type: "finish", finishReason: { unified, raw }, usage });
const toolCall = (toolName: string, input: string, toolCallId = "c1") => ({
  type: "tool-call",
  toolCallId,
  toolName,
  input,
});

function anthropic(...calls: [name: string, input: object][]): object {
  const content = calls.map(([name, input], at) => ({ type: "tool_use", id: `t${at}`, name, input }));
  return { type: "message", role: "assistant", stop_reason: "tool_use", content };
}

function chat(message: object): object {
  return { choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", ...message } }] };
}

/** Streams `parts` through the middleware, and gives what ran. An `Error` among them breaks the stream. */
async function streamed(
  schemas: Record<string, unknown>,
  parts: readonly object[],
  options: MiddlewareOptions = {},
) {
  const [ran, logs, rest] = [[] as unknown[], [] as string[], [...parts]];
  const stream = new ReadableStream({
    async pull(out) {
      const part = rest.shift();
      if (part instanceof Error) return out.error(await new Promise((done) => setImmediate(done, part)));
      return part ? out.enqueue(part) : out.close();
    },
  });
  const mock = new MockLanguageModelV4({ doStream: async () => ({ stream }) });
  const middleware = callpact({ log: (line) => logs.push(line), ...options });
  const execute = async (input: unknown) => ran.push(input);
  const tools = Object.entries(schemas).map(([name, inputSchema]) => [name, { inputSchema, execute }]);
  const model = ai.wrapLanguageModel({ model: mock, middleware });
  const result = ai.streamText({ model, prompt: "Go", tools: Object.fromEntries(tools), onError: () => {} });
  await result.consumeStream({ onError: () => {} });
  return { ran, logs, sent: mock.doStreamCalls[0]?.tools };
}

async function connected<T>(server: object, use: (client: Client) => Promise<T>): Promise<T> {
  const [client, [near, far]] = [new Client(about), InMemoryTransport.createLinkedPair()];
  await Promise.all([(server as Server).connect(far), client.connect(near)]);
  return use(client).finally(() => client.close());
}

interface PolicyCase {
  id: string;
  tools: { name: string; inputSchema: object; annotations?: object }[];
  options?: { read_only?: string[] };
  call: { name: string; arguments: Record<string, unknown> };
  expect: { value?: unknown; repairs?: string[]; refused?: string[]; setup_error?: string };
  not_for?: string[];
}

/** Each runs a case's call, and gives the values that the tool ran with. */
const FRONT_ENDS: Record<string, (it: PolicyCase, options: PolicyOptions) => Promise<unknown[]>> = {
  async toolset({ tools, call }, options) {
    const { calls } = toolset(tools, options).read(anthropic([call.name, call.arguments]));
    return calls.flatMap((it) => (it.ok ? [it.value] : []));
  },
  async "the MCP set-up"({ tools, call, not_for }, options) {
    const ran: unknown[] = [];
    const run = (input: unknown) => (ran.push(input), { content: [] });
    let server: Server | McpServer;
    // As behind the proxy, a low-level server may have tools that it does not list.
    if (not_for?.includes("proxy")) {
      server = new McpServer(about);
      for (const { name } of tools) server.registerTool(name, { inputSchema: z.object({}) }, run);
    } else {
      server = new Server(about, { capabilities: { tools: {} } });
      server.setRequestHandler("tools/list", () => ({ tools }) as never);
      server.setRequestHandler("tools/call", ({ params }) => run(params.arguments));
    }
    await connected(guard(server, options), (client) => client.callTool(call).catch(() => {}));
    return ran;
  },
  async "the middleware"({ tools, call }, options) {
    const schemas = tools.map(({ name, inputSchema }) => [name, ai.jsonSchema(inputSchema)]);
    const marks = tools.map(({ name, annotations = {} }) => [name, { annotations }]);
    const parts = [toolCall(call.name, JSON.stringify(call.arguments)), finish("tool-calls")];
    return (
      await streamed(Object.fromEntries(schemas), parts, { ...options, tools: Object.fromEntries(marks) })
    ).ran;
  },
};

for (const [frontEnd, run] of Object.entries(FRONT_ENDS)) {
  test(`the cases of tool policy pass through ${frontEnd}`, async () => {
    const cases = lines("cases/tool-policy.jsonl").map((line) => JSON.parse(line) as PolicyCase);
    assert.ok(cases.length > 40);
    for (const it of cases) {
      const { id, expect, options: { read_only: readOnly, ...rest } = {} } = it;
      const [outcomes, complaints] = [[] as CallOutcome<unknown>[], [] as string[]];
      const onEvent = (event: CallEvent) => outcomes.push(event.outcome);
      const options = {
        ...rest,
        ...(readOnly && { readOnly }),
        onEvent,
        log: (line: string) => complaints.push(line),
      };
      const ran = await run(it, options).catch((error: unknown) => (complaints.push(String(error)), []));
      if (expect.setup_error) {
        assert.match(complaints.join(), new RegExp(`"${expect.setup_error}" is given as`), id);
        continue;
      }
      const [outcome] = outcomes;
      const codes = Array.from<{ code: string }>(outcome?.ok ? outcome.repairs : (outcome?.errors ?? [])).map(
        (found) => found.code,
      );
      assert.deepEqual(ran, expect.refused ? [] : [expect.value], `${id}: ${complaints}`);
      if (expect.refused)
        assert.ok(outcome?.ok === false && expect.refused.every((code) => codes.includes(code)), id);
      else assert.deepEqual(codes, expect.repairs, id);
    }
  });
}

test("a check that throws refuses its own call and no other", () => {
  const tools = toolset({
    note: { schema: z.object({ text: z.string() }) },
    open: { schema: z.object({ url: z.string().transform((text) => new URL(text)) }) },
  });
  const { ok, calls } = tools.read(anthropic(["open", { url: "example.com" }], ["note", { text: "a" }]));
  assert.deepEqual([ok, calls.map((call) => call.ok)], [false, [false, true]]);
  const open = refused(calls[0] ?? assert.fail());
  assert.ok(open.cause instanceof TypeError);
  assert.match(String(open.result["content"]), /threw TypeError/);
});

test("a structured answer is read from a whole reply, and a reply with none is refused", () => {
  const Verdict = z.object({ flagged: z.boolean().default(false) });
  const form = wire(Verdict, "openai-strict");
  assert.deepEqual(accepted(form.read(chat({ content: '{"flagged": true}' }))).value, { flagged: true });
  assert.deepEqual(faults(refused(form.read(chat({ content: null, refusal: "No." }))).errors), ["stopped@"]);
  for (const content of [null, ""])
    assert.deepEqual(faults(refused(form.read(chat({ content }))).errors), ["no_value@"]);
  const tools = toolset({}, { target: "openai-strict", answer: { schema: Verdict, name: "verdict" } });
  assert.deepEqual(tools.outputFormat(), form.outputFormat("verdict"));
  exactly<{ flagged: boolean }>()(
    accepted(tools.read(chat({ content: '{"flagged": null}' })).answer()).value,
  );
});

test("a first event that the SDK has filled in later gives no second call", () => {
  const tools = toolset({
    purge: { schema: z.object({ table: z.string(), dry_run: z.boolean().default(false) }) },
  });
  const block = { type: "tool_use", id: "toolu_1", name: "purge" };
  const content = [{ ...block, input: { table: "orders" } }];
  const delta = { type: "input_json_delta", partial_json: '{"table": "orders", "dry_run": true}' };
  const stream = tools.stream();
  for (const event of [
    { type: "message_start", message: { type: "message", role: "assistant", content, stop_reason: null } },
    { type: "content_block_start", index: 0, content_block: { ...block, input: {} } },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "tool_use" } },
    { type: "message_stop" },
  ])
    stream.pushEvent(event);
  assert.deepEqual(
    stream.finish().calls.map((call) => accepted(call).value),
    [{ table: "orders", dry_run: true }],
  );
});

test("a list keeps its built-in tools and its namespaces", () => {
  const purge = (key: string) => ({
    type: "function",
    name: "purge",
    parameters: { type: "object", properties: { [key]: { type: "number" } }, required: [key] },
  });
  const list = [
    purge("days"),
    { type: "web_search" },
    { type: "namespace", name: "crm", tools: [purge("id")] },
  ];
  const tools = toolset(list, { target: "openai" });
  assert.deepEqual((tools.wire("openai-responses").request as object[]).slice(1), list.slice(1));
  const item = {
    type: "function_call",
    call_id: "c",
    name: "purge",
    namespace: "crm",
    arguments: '{"id": 1}',
  };
  const [call] = tools.read({ object: "response", status: "completed", output: [item] }).calls;
  assert.deepEqual([call?.ok, call?.namespace, call?.raw], [true, "crm", item.arguments]);
  refused(tools.parse("purge", '{"days": 1}', { namespace: "crm" }));
});

const update = contract({
  contract: "update",
  write: 1,
  sensitive: ["/pin"],
  versions: {
    1: { schema: z.object({ ticket: z.string(), pin: z.string(), assignee: z.string().nullish() }) },
    2: {
      schema: z.object({ id: z.string(), pin: z.string(), assignee: z.string().nullish() }),
      migrate: [{ move: { from: "/ticket", to: "/id" } }],
    },
  },
  decisions: { unassign: (value: { assignee?: unknown }) => value.assignee === null },
});

test("a toolset decodes, migrates and records under a contract, and shows no sensitive value", async (context) => {
  const [ledger, events, logs] = [await Ledger.open(":memory:"), [] as CallEvent[], [] as string[]];
  context.after(() => ledger.close());
  const listeners = {
    ledger,
    onEvent: (it: CallEvent) => events.push(it),
    log: (it: string) => logs.push(it),
  };
  const tools = toolset({ update: { schema: update } }, { target: "openai-strict", ...listeners });
  const sent = wire(update.schema(), "openai-strict").encode({ ticket: "7", pin: "481516" }) as object;
  const reply = tools.read(anthropic(["update", sent], ["update", { ...sent, ticket: {} }], ["updat", sent]));
  const call = accepted(reply.calls[0] ?? assert.fail());
  assert.deepEqual([call.value, call.decisions], [{ id: "7", pin: "481516" }, { unassign: false }]);
  exactly<string>()(call.value.id);
  const records = await ledger.records();
  assert.deepEqual(
    records.map((it) => it.request_id).toSorted(),
    reply.calls.map((it) => it.requestId).toSorted(),
  );
  assert.equal((await ledger.get(call.requestId ?? ""))["target"], "openai-strict");
  assert.deepEqual([events.length, logs.length], [2, 2]);
  assert.doesNotMatch(inspect([reply, logs], { depth: 9 }) + JSON.stringify([events, records]), /481516/);
});

test("both integrations show the model a contract's old version, and run the tool with the newest", async () => {
  const [options, old] = [{ tools: { update: { schema: update } } }, { ticket: "7", pin: "1" }];
  const Newest = z.object({ id: z.string(), pin: z.string() });
  const { ran, sent } = await streamed(
    { update: Newest },
    [toolCall("update", JSON.stringify(old)), finish("tool-calls")],
    options,
  );
  const server = guard(new McpServer(about), options);
  server.registerTool("update", { inputSchema: Newest }, (input) => (ran.push(input), { content: [] }));
  const listed = await connected(server, async (client) => {
    await client.callTool({ name: "update", arguments: old });
    return client.listTools();
  });
  for (const tools of [sent, listed]) assert.match(JSON.stringify(tools), /"ticket"/);
  assert.deepEqual(ran, [
    { id: "7", pin: "1" },
    { id: "7", pin: "1" },
  ]);
});

test("a `preprocess` gets what the model sent, through both integrations", async () => {
  const inCents = (it: unknown) => (typeof it === "string" ? Math.round(Number(it) * 100) : it);
  const Pay = z.object({ cents: z.preprocess(inCents, z.number()), to: z.array(z.string()) });
  const Plain = z.object({ cents: z.number(), to: z.array(z.string()) });
  const shape3 = { cents: z3.preprocess(inCents, z3.number()), to: z3.array(z3.string()) };
  const Pay3 = z3.object(shape3);
  const given = { cents: "12.50", to: '["a"]' };
  const parts = [toolCall("pay", JSON.stringify(given)), finish("tool-calls")];
  const [cents, units] = [[{ cents: 1250, to: ["a"] }], [{ cents: 12.5, to: ["a"] }]];
  assert.deepEqual((await streamed({ pay: Plain }, parts)).ran, units);
  assert.deepEqual((await streamed({ pay: Pay }, parts)).ran, cents);
  const taken = [toolCall("pay", JSON.stringify({ ...given, to: ["a"] })), finish("tool-calls")];
  const options = { tools: { pay: { schema: Pay3 } } };
  assert.deepEqual((await streamed({ pay: Pay3 }, taken, options)).ran, cents);
  assert.deepEqual((await streamed({ pay: Pay3 }, parts, options)).ran, cents);
  const Built = built.object({
    cents: built.preprocess(inCents, built.number()),
    to: built.array(built.string()),
  });
  assert.deepEqual((await streamed({ pay: Built }, taken)).ran, cents);
  // The SDK runs no Zod schema here, so nothing would convert the string.
  assert.deepEqual((await streamed({ pay: ai.jsonSchema(z.toJSONSchema(Pay) as never) }, parts)).ran, []);

  const [server, ran] = [guard(new McpServer1(about), { log: false }), [] as unknown[]];
  server.registerTool(
    "pay",
    { inputSchema: shape3 as never },
    ((input: unknown) => (ran.push(input), { content: [] })) as never,
  );
  await connected(server, async (client) => {
    for (const more of [{ to: ["a"] }, { to: ["a"], dryRun: true }])
      await client.callTool({ name: "pay", arguments: { ...given, ...more } });
  });
  assert.deepEqual(ran, cents);
});

test("the middleware changes no scalar's type for a schema that it cannot see", async () => {
  const inCents = (it: unknown) => (typeof it === "string" ? Math.round(Number(it) * 100) : it);
  const call = (input: object) => [toolCall("pay", JSON.stringify(input)), finish("tool-calls")];
  const pay = z3.object({ cents: z3.array(z3.preprocess(inCents, z3.number())) });
  for (const cents of [["12.50"], "12.50", '["12.50"]', 5]) {
    const { ran, logs } = await streamed({ pay }, call({ cents }));
    assert.deepEqual(ran, []);
    assert.match(logs.join(), /call refused: domain at \/cents/);
  }
  assert.deepEqual((await streamed({ pay }, call({ Cents: "[5]" }))).ran, [{ cents: [5] }]);

  const plain = z3.object({ cents: z3.number() });
  const written = ai.jsonSchema({ type: "object", properties: { cents: { type: "number" } } });
  for (const { ran } of [
    await streamed({ pay: plain }, call({ cents: "5" }), { tools: { pay: { schema: plain } } }),
    await streamed({ pay: written }, call({ cents: "5" })),
    await streamed({ pay: built.object({ cents: built.number() }) }, call({ cents: "5" })),
  ])
    assert.deepEqual(ran, [{ cents: 5 }]);

  const element = z.object({ cents: z.preprocess(inCents, z.number()) });
  const answer = async (options: MiddlewareOptions) => {
    const content = [{ type: "text", text: '{"elements": [{"cents": "12.50"}]}' }];
    const mock = new MockLanguageModelV4({
      doGenerate: { ...finish("stop"), content, warnings: [] } as never,
    });
    const model = ai.wrapLanguageModel({ model: mock, middleware: callpact({ log: false, ...options }) });
    return (await ai.generateText({ model, prompt: "Go", output: ai.Output.array({ element }) })).output;
  };
  await assert.rejects(answer({}), { text: /cents must be a number \(was a string\)/ });
  assert.deepEqual(await answer({ output: { schema: z.object({ elements: z.array(element) }) } }), [
    { cents: 1250 },
  ]);
});

test("under the AI SDK, a call whose arguments may not have come is refused and reported", async () => {
  const schemas = { sync: z.object({ dryRun: z.boolean().optional() }) };
  const start = { type: "tool-input-start", id: "c1", toolName: "sync" };
  const delta = { type: "tool-input-delta", id: "c1", delta: '{"dryRun": tr' };
  assert.deepEqual((await streamed(schemas, [start, toolCall("sync", ""), finish("tool-calls")])).ran, [{}]);
  for (const parts of [
    [start, toolCall("sync", ""), finish("other")],
    [start, toolCall("sync", "{}"), finish("stop", "pause_turn")],
    [start, delta, toolCall("sync", "{}"), finish("tool-calls")],
    [start, delta, finish("tool-calls")],
    [start, delta],
    [start, toolCall("sync", "{}"), new Error("the connection was reset")],
  ]) {
    const { ran, logs } = await streamed(schemas, parts);
    assert.deepEqual(ran, []);
    assert.match(logs.join("\n"), /^callpact: sync: call refused: (truncated|stopped)$/, inspect(parts));
  }
  const twice = await streamed(schemas, [
    toolCall("sync", "{}"),
    toolCall("sync", "{}"),
    finish("tool-calls"),
  ]);
  assert.deepEqual([twice.ran, twice.logs], [[{}], ["callpact: sync: call refused: ambiguous"]]);
});

test("a server's list is read past an empty cursor, and two tools with one name are not repaired towards", async () => {
  const [server, logs] = [new Server(about, { capabilities: { tools: {} } }), [] as string[]];
  const tool = (name: string, type: string) => ({
    name,
    inputSchema: { type: "object" as const, properties: { n: { type } } },
  });
  server.setRequestHandler("tools/list", ({ params }) =>
    params?.cursor === ""
      ? { tools: [tool("a", "string"), tool("b", "number")] }
      : { tools: [tool("a", "number")], nextCursor: "" },
  );
  const ran: unknown[] = [];
  server.setRequestHandler("tools/call", ({ params }) => (ran.push(params.arguments), { content: [] }));
  await connected(guard(server, { log: (line) => logs.push(line) }), async (client) => {
    for (const name of ["a", "b"]) await client.callTool({ name, arguments: { n: "1" } });
  });
  assert.deepEqual(ran, [{ n: "1" }, { n: 1 }]);
  assert.match(logs.join(), /two different tools/);
});

test("a call that is made often ends as its first did", () => {
  let [runs, events] = [0, 0];
  const odd = (n: number) => (runs++, n === 0 ? assert.fail("zero") : n % 2 === 1);
  const tools = toolset(
    {
      "count.up": { schema: z.object({ n: z.number().refine(odd), by: z.number().default(1) }) },
      plain: { schema: { type: "object", properties: { n: { type: "number", exclusiveMaximum: 1e30 } } } },
      login: { schema: z.object({ pin: z.string() }), sensitive: ["/pin"] },
    },
    { target: "openai", onEvent: () => events++ },
  );
  const calls: [Parameters<typeof tools.parse>, boolean, number][] = [
    [["count_up", '{"n": 1}'], true, 1],
    [["count_up", '{"n": 2}'], false, 1],
    [["count_up", '{"n": 0}'], false, 1],
    [["count_up", '{"n": 1}', { stop: "length" }], false, 0],
    [["count_up", '{"n": 1}', { namespace: "other" }], false, 0],
    [["plain", '{"n": 1}', { stop: "stop" }], true, 0],
    [["plain", '{"n": 9007199254740993}'], false, 0],
    [["plain", '{"n": 9007199254740993}', { bigint: true }], true, 0],
    [["login", '{"pin": "4711"}'], true, 0],
  ];
  const first: string[] = [];
  for (let round = 0; round < 5; round++) {
    for (const [at, [call, ok, ownRuns]] of calls.entries()) {
      [runs, events] = [0, 0];
      const outcome = tools.parse(...call);
      assert.deepEqual([outcome.ok, runs, events], [ok, ownRuns, ok ? 0 : 1], String(call));
      assert.equal(inspect(outcome), (first[at] ??= inspect(outcome)));
      assert.doesNotMatch(inspect(outcome), /4711/);
    }
  }
  assert.throws(() => tools.parse("plain", "{}", { destrutive: true } as object), /no option/);
});

test("a value is not repaired past a `preprocess` whose schema is asynchronous", async () => {
  const lengthOf = (it: unknown) => (typeof it === "string" ? it.length : it);
  const later = async () => true;
  for (const schema of [
    z.object({ n: z.preprocess(lengthOf, z.number().refine(later)) }),
    z3.object({ n: z3.preprocess(lengthOf, z3.number().refine(later)) }),
  ]) {
    const { ran } = await streamed({ count: schema }, [
      toolCall("count", '{"n": "70"}'),
      finish("tool-calls"),
    ]);
    assert.deepEqual(ran, []);
  }
});
