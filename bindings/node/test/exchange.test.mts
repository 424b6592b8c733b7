/** `guardedFetch` over a scripted inner `fetch`. The tests with real SDKs are in `interop/sdks/js`. */

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setImmediate as nextTick } from "node:timers/promises";

import {
  type CallEvent,
  contract,
  type Fetch,
  type FetchOptions,
  fromJsonSchema,
  guardedFetch,
  Ledger,
  toolset,
} from "callpact";
import { z } from "zod";

import { lines } from "./support.js";

interface Expected {
  has?: string[];
  lacks?: string[];
  same_bytes?: boolean;
}
interface Scripted {
  status: number;
  content_type: string;
  body: string;
  sees?: Expected;
}
interface Case {
  name: string;
  url: string;
  options?: { retries?: number; observe?: boolean; text_calls?: boolean };
  request: object;
  upstream: Scripted[];
  client: Expected & {
    status: number;
    calls?: object[];
    text?: string;
    usage?: number[];
    error?: string;
    choices?: number;
  };
}

const CASES = lines("cases/exchange.jsonl").map((line) => JSON.parse(line) as Case);
const ORIGIN = "http://127.0.0.1";
const CHAT = `${ORIGIN}/v1/chat/completions`;
const KEY = "sk-very-secret";

function named(style: "whole" | "streamed", start: string): Case {
  return CASES.find((it) => it.name.startsWith(`openai-chat, ${style}: ${start}`)) ?? assert.fail(start);
}

const post = (request: object, more?: RequestInit): RequestInit => ({
  method: "POST",
  headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json" },
  body: JSON.stringify(request),
  ...more,
});

/** An inner `fetch` that gives each response in chunks of `size` bytes, as they are asked for. */
function upstream(script: readonly Scripted[], { size = Infinity, neverEnds = false } = {}) {
  const seen = { requests: [] as Request[], bodies: [] as string[], bytesRead: 0, cancelled: 0 };
  const fetch: Fetch = async (input, init) => {
    const request = new Request(input, init);
    const { status, content_type, body } =
      script[seen.requests.push(request) - 1] ?? assert.fail("one more request");
    seen.bodies.push(await request.text());
    let rest = new TextEncoder().encode(body);
    const pull = (out: ReadableStreamDefaultController) => {
      if (rest.length === 0) return neverEnds ? undefined : out.close();
      out.enqueue(rest.slice(0, size));
      seen.bytesRead += Math.min(size, rest.length);
      rest = rest.slice(size);
    };
    const stream = new ReadableStream({ pull, cancel: () => void seen.cancelled++ }, { highWaterMark: 0 });
    return new Response(stream, { status, headers: { "content-type": content_type, "x-request-id": "r" } });
  };
  return { seen, fetch };
}

async function run(it: Pick<Case, "request" | "upstream">, options?: FetchOptions) {
  const { seen, fetch } = upstream(it.upstream);
  const response = await guardedFetch({ log: false, ...options, fetch })(CHAT, post(it.request));
  return { seen, response, body: await response.text() };
}

function assertText({ has = [], lacks = [], same_bytes }: Expected = {}, text: string, original: string) {
  for (const part of has) assert.ok(text.includes(part), `lacks ${part}: ${text}`);
  for (const part of lacks) assert.ok(!text.includes(part), `has ${part}: ${text}`);
  if (same_bytes) assert.equal(text, original);
}

/** A whole Chat reply with one call of `pay`. */
function paying(text: string): Scripted {
  const message = {
    role: "assistant",
    tool_calls: [{ id: "c1", type: "function", function: { name: "pay", arguments: text } }],
  };
  return {
    status: 200,
    content_type: "application/json",
    body: JSON.stringify({ choices: [{ index: 0, message, finish_reason: "tool_calls" }] }),
  };
}

const PAY = named("whole", "a clean call").request;
const argumentsIn = (body: string): unknown =>
  JSON.parse(JSON.parse(body).choices[0].message.tool_calls[0].function.arguments);

async function inLedger(work: (ledger: Ledger) => Promise<unknown>) {
  const folder = mkdtempSync(join(tmpdir(), "callpact-"));
  const ledger = await Ledger.open(join(folder, "ledger.db"));
  try {
    await work(ledger);
    const records = await ledger.records();
    await ledger.close();
    return {
      records,
      stored: readdirSync(folder)
        .map((file) => readFileSync(join(folder, file), "latin1"))
        .join(),
    };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

test("every shared case holds, however its bodies are split", async (t) => {
  const reader = toolset({});
  for (const it of CASES) {
    await t.test(it.name, async () => {
      for (const size of [Infinity, 61]) {
        const { seen, fetch } = upstream(it.upstream, { size });
        const { text_calls: textCalls, ...options } = it.options ?? {};
        const response = await guardedFetch({ ...options, textCalls, fetch, log: false })(
          ORIGIN + it.url,
          post(it.request),
        );
        const [body, { status, calls, text, usage, error, choices = 1 }] = [await response.text(), it.client];
        assert.deepEqual([response.status, seen.bodies.length], [status, it.upstream.length]);
        for (const [at, sent] of seen.bodies.entries())
          assertText(it.upstream[at]?.sees, sent, JSON.stringify(it.request));
        assertText(it.client, body, it.upstream.at(-1)?.body ?? "");
        if (error) assert.ok(body.includes(`"code":"${error}"`), body);

        const replies = Array.from({ length: choices }, (_, choice) => reader.read(body, { choice }));
        // A refused reply with no call throws where its calls are read.
        const found = replies.flatMap((reply) => (Object.keys(reply).includes("calls") ? reply.calls : []));
        if (calls)
          assert.deepEqual(
            found.map(({ name, raw }) => ({ name, arguments: JSON.parse(raw) })),
            calls,
          );
        if (text !== undefined) assert.equal(replies[0]?.text, text);
        if (usage) assert.deepEqual([replies[0]?.usage.input, replies[0]?.usage.output], usage);
      }
    });
  }
});

test("another request, and its response, pass as the very same objects", async () => {
  const response = new Response("ok");
  const given: unknown[][] = [];
  const fetch = guardedFetch({ fetch: async (...parts) => (given.push(parts), response) });
  const upload = new Request(`${ORIGIN}/v1/files`, { method: "POST", body: "data" });
  const init = { method: "GET" };
  assert.equal(await fetch(upload), response);
  assert.equal(await fetch(CHAT, init), response);
  assert.ok(given[0]?.[0] === upload && !upload.bodyUsed && given[1]?.[1] === init);
});

test("a request may come in any form, and each try keeps its headers and options", async () => {
  const it = named("whole", "a misspelt key");
  const json = JSON.stringify(it.request);
  const headers = { authorization: KEY, "idempotency-key": "once", "content-length": String(json.length) };
  const init = { method: "POST", headers, redirect: "manual", duplex: "half" } as const;
  const forms: Parameters<Fetch>[] = [
    [new URL(CHAT), { ...init, body: json }],
    [new Request(CHAT, { ...init, body: json })],
    [new Request(CHAT, { method: "PUT", body: "other" }), { ...init, body: json }],
    [CHAT, { ...init, method: "post", body: new TextEncoder().encode(json) }],
    [
      CHAT,
      { ...init, headers: Object.entries(headers), body: new Blob([json], { type: "application/json" }) },
    ],
    [CHAT, { ...init, headers: new Headers(headers), body: new Blob([json]).stream() }],
  ];
  for (const form of forms) {
    const { seen, fetch } = upstream(it.upstream);
    const response = await guardedFetch({ fetch, log: false })(...form);
    assert.deepEqual(argumentsIn(await response.text()), { to: "Ada", amount: 1500, dry_run: true });
    assert.deepEqual(
      [response.headers.get("x-request-id"), response.headers.get("callpact-tries")],
      ["r", "2"],
    );
    assert.equal(seen.bodies[0], json);
    const sent = seen.requests.map(({ method, redirect, headers }) => [
      method,
      redirect,
      ...["authorization", "idempotency-key", "content-length"].map((name) => headers.get(name)),
    ]);
    assert.deepEqual(sent, [
      ["POST", "manual", KEY, "once", String(json.length)],
      ["POST", "manual", KEY, null, null],
    ]);
  }
});

test("it can stand in for the global fetch", async (t) => {
  t.mock.method(globalThis, "fetch", upstream([paying("{to: 'Ada', amount: 1}")]).fetch);
  globalThis.fetch = guardedFetch();
  assert.deepEqual(argumentsIn(await (await fetch(CHAT, post(PAY))).text()), { to: "Ada", amount: 1 });
});

test("an error of the connection is thrown as it is, but a stream shows none of its words", async () => {
  const broken = new TypeError(`cannot reach ${CHAT}?key=${KEY}`, { cause: { code: "ECONNRESET" } });
  const fail = () => Promise.reject(broken);
  await assert.rejects(guardedFetch({ fetch: fail, log: false })(CHAT, post(PAY)), (it) => it === broken);

  const it = named("streamed", "a misspelt key");
  const { seen, fetch } = upstream(it.upstream);
  const once: Fetch = (...parts) => (seen.requests.length > 0 ? fail() : fetch(...parts));
  const body = await (await guardedFetch({ fetch: once, log: false })(CHAT, post(it.request))).text();
  assertText({ has: ["callpact_upstream", "ECONNRESET"], lacks: [KEY, "tool_calls"] }, body, "");
});

test("a signal ends a request wherever it waits, and nothing is recorded as accepted", async () => {
  const never = () => new Promise<never>(() => {});
  const [whole, streamed] = [named("whole", "a clean call"), named("streamed", "a clean call")];
  const slowCheck = { pay: { schema: z.looseObject({}).refine(never) } };
  const waits: [Case, FetchOptions][] = [
    [whole, { fetch: never }],
    [whole, { fetch: upstream(whole.upstream, { neverEnds: true }).fetch }],
    [whole, { fetch: upstream(whole.upstream).fetch, tools: slowCheck }],
    [streamed, { fetch: upstream(streamed.upstream, { neverEnds: true }).fetch }],
    [streamed, { fetch: upstream(streamed.upstream).fetch, tools: slowCheck }],
  ];
  const { records } = await inLedger(async (ledger) => {
    for (const [it, options] of waits) {
      const abort = new AbortController();
      const text = guardedFetch({ ...options, ledger, log: false })(
        CHAT,
        post(it.request, { signal: abort.signal }),
      ).then((response) => response.text());
      for (let tick = 0; tick < 5; tick++) await nextTick();
      abort.abort(new DOMException("late", "TimeoutError"));
      await assert.rejects(text, { name: "TimeoutError" });
    }
  });
  assert.deepEqual(
    records.map((it) => it["state"]),
    Array(4).fill("manual_review"),
  );

  const { seen, fetch } = upstream([]);
  await assert.rejects(guardedFetch({ fetch })(CHAT, post(PAY, { signal: AbortSignal.abort() })), {
    name: "AbortError",
  });
  assert.equal(seen.requests.length, 0);
});

test("a stream is read only as fast as its client reads, and cancelling it ends the upstream's", async () => {
  const it = named("streamed", "a misspelt key");
  const { seen, fetch } = upstream(it.upstream, { size: 50 });
  const reader = (await guardedFetch({ fetch, log: false })(CHAT, post(it.request))).body?.getReader();
  await reader?.read();
  await nextTick();
  assert.ok(seen.bytesRead > 0 && seen.bytesRead < 400, String(seen.bytesRead));
  await reader?.cancel();
  await nextTick();
  assert.deepEqual([seen.cancelled, seen.requests.length], [1, 1]);
});

test("a stream is kept alive while a further try is awaited, which cancelling it aborts", async (t) => {
  t.mock.timers.enable({ apis: ["setInterval"] });
  const it = named("streamed", "a misspelt key");
  const { seen, fetch } = upstream(it.upstream);
  let signal: AbortSignal | null | undefined;
  const slow: Fetch = (input, init) =>
    seen.requests.length === 0 ? fetch(input, init) : new Promise(() => (signal = init?.signal));
  const { body } = await guardedFetch({ fetch: slow, log: false })(CHAT, post(it.request));
  const reader = (body as ReadableStream<Uint8Array>).getReader();
  for (let text = ""; !text.startsWith(":");) {
    const reading = reader.read();
    await nextTick();
    if (signal) t.mock.timers.tick(5000);
    text = new TextDecoder().decode((await reading).value ?? assert.fail("the stream ended"));
  }
  await reader.cancel();
  assert.equal(signal?.aborted, true);
});

test("a tool's own schema takes part, also where it is asynchronous", async () => {
  const schema = z.object({
    to: z.string().refine(async (name) => name !== "Bob", "must be a known payee"),
    amount: z.int(),
  });
  const script = [paying('{"to":"Bob","amount":1}'), paying('{"to":"Ada","amount":"1"}')];
  const { seen, body } = await run({ request: PAY, upstream: script }, { tools: { pay: { schema } } });
  assert.match(seen.bodies[1] ?? "", /to must be a known payee/);
  assert.deepEqual(argumentsIn(body), { to: "Ada", amount: 1 });
});

test("under a contract the model writes one version, and the client gets the newest", async () => {
  const schema = contract({
    contract: "pay",
    write: 1,
    versions: {
      1: { schema: z.object({ payee: z.string(), amount: z.int() }) },
      2: {
        schema: z.object({ to: z.string(), amount: z.int() }),
        migrate: [{ move: { from: "/payee", to: "/to" } }],
      },
    },
  });
  const { seen, body } = await run(
    { request: PAY, upstream: [paying('{"payee":"Ada","amount":1}')] },
    { tools: { pay: { schema } } },
  );
  assert.match(seen.bodies[0] ?? "", /"payee"/);
  assert.deepEqual(argumentsIn(body), { to: "Ada", amount: 1 });
});

test("a key that Mastra marks as optional may be absent from a call, at any depth", async () => {
  const object = (properties: object) => ({
    type: "object",
    properties,
    required: Object.keys(properties),
    additionalProperties: false,
    "x-optional": ["note"],
  });
  const note = { type: ["string", "null"] };
  const parameters = object({ note, to: object({ note, name: { type: "string" } }) });
  const request = { tools: [{ type: "function", function: { name: "pay", parameters } }] };
  const statusOf = async (text: string) =>
    (await run({ request, upstream: [paying(text)] }, { retries: 0 })).response.status;
  assert.deepEqual([await statusOf('{"to":{"name":"Ada"}}'), await statusOf('{"to":{}}')], [200, 400]);
  assert.equal(fromJsonSchema(parameters).allows({ to: { name: "Ada" } }), false);
});

test("`x-optional` leaves a key required in a schema that Mastra would not write", async () => {
  const marked = { type: "object", required: ["note"], "x-optional": ["note"] };
  const closed = { ...marked, additionalProperties: false };
  const nullable = { note: { anyOf: [{ type: "string" }, { type: "null" }] } };
  for (const [parameters, status] of [
    [{ ...closed, properties: nullable }, 200],
    [{ ...marked, properties: nullable }, 400],
    [{ ...closed, properties: { note: { type: "string" } } }, 400],
    [{ ...closed, properties: nullable, allOf: [{ required: ["note"] }] }, 400],
  ] as const) {
    const request = { tools: [{ type: "function", function: { name: "pay", parameters } }] };
    assert.equal((await run({ request, upstream: [paying("{}")] }, { retries: 0 })).response.status, status);
  }
});

test("text in any script passes whole through a request that is changed, wherever it starts", async () => {
  const tools = [{ type: "function", function: { name: "pay now", parameters: { type: "object" } } }];
  const edges = "\x7f\x80\u07ff\u0800\ud7ff\ue000\uffff\u{10000}\u{10ffff}";
  const texts = ["é", "😀", edges, "счёт на 15 €, 支払い😀".repeat(9), "😀".repeat(40)];
  const messages = texts.flatMap((text) =>
    Array.from({ length: 35 }, (_, gap) => ({ role: "user", content: `${"a".repeat(gap)}${text}` })),
  );
  const { seen } = await run({ request: { tools, messages }, upstream: [paying("{}")] }, { retries: 0 });
  assert.match(seen.bodies[0] ?? "", /pay_now/);
  assert.deepEqual(JSON.parse(seen.bodies[0] ?? "").messages, messages);
});

test("an integer that the SDK would round is refused, unless the program says that it can read one", async () => {
  const it = { request: PAY, upstream: [paying('{"to":"Ada","amount":9007199254740993}')] };
  assert.match((await run(it, { retries: 0 })).body, /callpact_refused/);
  assert.equal((await run(it, { bigint: true })).body, it.upstream[0]?.body);
  const versions = { 1: { schema: { type: "object", properties: { to: {}, amount: { type: "integer" } } } } };
  const schema = contract({ contract: "pay", versions }, { bigint: true });
  assert.match((await run(it, { retries: 0, tools: { pay: { schema } } })).body, /without rounding/);
});

test("the ledger, the hook and the log hear of every try, and get no key and no sensitive value", async () => {
  const [events, log]: [CallEvent[], string[]] = [[], []];
  const script = [paying('{"to":"Zelda","amount":1,"dry_rnu":true}'), paying('{to:"Zelda","amount":1}')];
  const listeners = {
    onEvent: (event: CallEvent) => events.push(event),
    log: (line: string) => void log.push(line),
  };
  const { records, stored } = await inLedger((ledger) =>
    run({ request: PAY, upstream: script }, { ...listeners, ledger, sensitive: ["/to"] }),
  );
  assert.deepEqual(
    events.map((it) => [it.name, it.outcome.ok]),
    [
      ["pay", false],
      ["pay", true],
    ],
  );
  assert.deepEqual(
    records.map((it) => it.request_id).toSorted(),
    events.map((it) => it.requestId).toSorted(),
  );
  assert.match(log[0] ?? "", /^callpact: pay: call refused.*call c1, try 1/);
  assertText({ has: ["amount"], lacks: [KEY, "Zelda"] }, stored + JSON.stringify(events) + log.join(), "");
});

test("a mistake in an option shows when the fetch is made", () => {
  const mistakes = [
    { retrys: 1 },
    { retries: -1 },
    { fetch: "no" },
    { tools: { pay: z.object({}) } },
    { api: "bedrock" },
    { tools: { pay: { schema: z.object({ a: z.string() }), sensitive: ["/b"] } } },
  ];
  for (const options of mistakes)
    assert.throws(() => guardedFetch(options as FetchOptions), /retr|fetch|pay|API/);
});
