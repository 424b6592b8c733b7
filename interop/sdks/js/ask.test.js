// `ask` and the tool loop through each official SDK.

import { SDKS } from "./sdks.js";
import { startUpstream } from "./upstream.js";

import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { inspect } from "node:util";

import { context, trace } from "@opentelemetry/api";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import {
  ask,
  AskError,
  askItems,
  askStream,
  contract,
  guardedFetch,
  runTools,
  takeTurn,
  tool,
  ToolError,
  type,
} from "callpact";
import { z } from "zod";

const upstream = await startUpstream();
after(upstream.close);

const User = z.object({ name: z.string(), age: z.int() });
const [ADA, BOB, EVE] = [
  { name: "Ada", age: 36 },
  { name: "Bob", age: 7 },
  { name: "Eve", age: 50 },
];
const says = (value, more) => ({ text: JSON.stringify(value), ...more });
const sent = (at) => JSON.stringify(upstream.requests.at(at));

/** Some targets take only an object at the root, so a list is asked for under a key. */
const saysList = (items, more) => (request) => {
  const [, key] = /"properties":\{"(\w+)":\{"type":"array"/.exec(JSON.stringify(request)) ?? [];
  return says(key ? { [key]: items } : items, more);
};

/** A new request whose history is a list of messages, and that list. */
function withHistory(sdk) {
  const request = sdk.request("Who?");
  if (request.input) request.input = [{ role: "user", content: request.input }];
  if (request.contents) request.contents = [{ role: "user", parts: [{ text: request.contents }] }];
  return [request, request.messages ?? request.input ?? request.contents];
}

function payments() {
  const ran = [];
  const run = (value, { name }) => (ran.push([name, value]), { paid: true });
  const pay = tool({
    description: "Pays.",
    schema: z.object({ to: z.string(), amount: z.int(), dry_run: z.boolean().default(false) }),
    run,
  });
  const lookUp = tool({ schema: type({ name: "string" }), readOnly: true, run });
  return { ran, tools: { pay, "look up": lookUp } };
}

for (const [api, sdk] of Object.entries(SDKS)) {
  const [client, request] = [sdk.client({ url: upstream.url }), sdk.request("Who?")];

  describe(api, () => {
    test("ask sends the schema, and gives its output", async () => {
      upstream.play({ text: '```json\n{name: "Ada", "age": "36"}\n```' });
      const schema = User.transform((user) => new Map(Object.entries(user)));
      assert.deepEqual(await ask(client, schema, request), new Map(Object.entries(ADA)));
      assert.match(sent(0), /"required":\["name","age"\]/);
    });

    test("an asynchronous check takes part in the retries, and runs once for each", async () => {
      upstream.play(says(BOB), says(ADA));
      const checked = [];
      const isKnown = async ({ name }) => (checked.push(name), name === "Ada");
      assert.deepEqual(await ask(client, User.refine(isKnown, "must be a known user"), request), ADA);
      assert.match(sent(1), /must be a known user/);
      assert.deepEqual(checked, ["Bob", "Ada"]);
    });

    test("the error has every try, whole or streamed", async () => {
      for (const asking of [
        () => ask(client, User, request),
        () => askStream(client, User, request).value(),
        () => Array.fromAsync(askStream(client, User, request)),
      ]) {
        upstream.play(says({ name: "Ada" }), says({ age: 1 }), { text: "No idea." });
        const error = await asking().then(assert.fail, (thrown) => thrown);
        assert.ok(error instanceof AskError, error);
        assert.deepEqual([error.code, upstream.requests.length], ["callpact_refused", 3]);
        assert.deepEqual(
          error.tries.map(({ number, text, errors }) => [number, text, errors[0].code]),
          [
            [1, '{"name":"Ada"}', "required"],
            [2, '{"age":1}', "required"],
            [3, "No idea.", "no_value"],
          ],
        );
      }
    });

    test("an answer that is cut off is an error, and is not asked for again", async () => {
      upstream.play({ text: '{"name":"Ada","age":3', isCutOff: true });
      await assert.rejects(ask(client, User, request), { code: "callpact_stopped" });
      await assert.rejects(askStream(client, User, request).value(), { code: "callpact_stopped" });
      assert.equal(upstream.requests.length, 2);
    });

    test("the provider's own error stays the SDK's", async () => {
      upstream.play({ status: 401 });
      await assert.rejects(
        ask(client, User, request),
        (error) => (error.status ?? error.status_code) === 401,
      );
    });

    test("parts grow, start again after a refusal, and are never changed afterwards", async () => {
      upstream.play(
        says({ name: "Bartholomew" }, { isSlow: true }),
        says({ name: "Ada Lovelace", age: 36 }, { isSlow: true }),
      );
      const stream = askStream(client, User, request);
      const [parts, copies] = [[], []];
      for await (const { unchecked } of stream) {
        parts.push(unchecked);
        copies.push(structuredClone(unchecked));
      }
      assert.deepEqual(parts, copies);
      assert.ok(
        parts.some((it) => it.name === "Bartholomew"),
        inspect(parts),
      );
      assert.ok(
        parts.every(({ name = "" }) => "Bartholomew".startsWith(name) || "Ada Lovelace".startsWith(name)),
      );
      assert.deepEqual(parts.at(-1), { name: "Ada Lovelace", age: 36 });
      assert.deepEqual(await stream.value(), parts.at(-1));
    });

    test("items come before the reply has ended, and a reader that stops ends the request", async () => {
      upstream.play(saysList([ADA, BOB, EVE], { breaksOff: true, neverEnds: true }));
      const seen = [];
      for await (const user of askItems(client, User, request)) if (seen.push(user) === 2) break;
      assert.deepEqual(seen, [ADA, BOB]);
    });

    test("each item is checked and given once, across tries", async () => {
      upstream.play(saysList([ADA, BOB, EVE], { isSlow: true }), saysList([ADA, { ...BOB, age: 70 }, EVE]));
      const checked = [];
      const Adult = User.refine(async ({ age }) => (checked.push(age), age >= 18), "must be an adult");
      assert.deepEqual(await Array.fromAsync(askItems(client, Adult, request)), [
        ADA,
        { ...BOB, age: 70 },
        EVE,
      ]);
      assert.deepEqual(checked, [36, 7, 50, 70]);
      assert.match(sent(1), /\[1\] must be an adult/);
    });

    test("an item that was given and is then changed or left out is an error", async () => {
      for (const second of [[EVE, BOB], []]) {
        upstream.play(saysList([ADA, { name: "Bob" }], { isSlow: true }), saysList(second));
        await assert.rejects(Array.fromAsync(askItems(client, User, request)), {
          code: "callpact_item_changed",
        });
      }
    });

    test("a signal ends the request with its own reason", async () => {
      upstream.play(says(ADA, { breaksOff: true, neverEnds: true }));
      await assert.rejects(askStream(client, User, request, { signal: AbortSignal.timeout(100) }).value(), {
        name: "TimeoutError",
      });
    });

    test("a tool loop runs each accepted call once, and sends back results and notices", async () => {
      const { ran, tools } = payments();
      const lookUp = ["look_up", '{"name":"Ada","colour":"red"}'];
      upstream.play(
        { calls: [lookUp, ["pay", '{"to":"Ada","amount":1,"dry_rnu":true}']] },
        { text: "Again.", calls: [lookUp, ["pay", '{"to":"Ada","amount":"1"}']] },
        { text: "Done." },
      );
      const [request, messages] = withHistory(sdk);
      assert.equal(await runTools(client, tools, request), "Done.");
      assert.deepEqual(ran, [
        ["look up", { name: "Ada" }],
        ["pay", { to: "Ada", amount: 1, dry_run: false }],
      ]);
      assert.match(sent(2), /Who\?.*Again\..*look_up.*paid.*colour.*paid/);
      assert.doesNotMatch(sent(2), /dry_rnu|has no result/);
      assert.match(JSON.stringify(messages.at(-1)), /Done\./);
    });

    test("a turn that is cut off runs nothing, and is an error", async () => {
      const { ran, tools } = payments();
      upstream.play({
        calls: [["pay", { text: '{"to":"Ada","amount":15', value: { to: "Ada", amount: 15 } }]],
        isCutOff: true,
      });
      await assert.rejects(runTools(client, tools, withHistory(sdk)[0]), { code: "callpact_stopped" });
      assert.deepEqual(ran, []);
    });

    test("the history says what has run, however a loop ends, and the same request goes on", async () => {
      const [ran, [request, history], thrown] = [[], withHistory(sdk), new Error("hunter2")];
      const run = ({ step }) => {
        if (ran.push(step) === 2) throw thrown;
        return new Map([["done", new Set([step])]]);
      };
      const tools = { work: { schema: z.object({ step: z.int() }), run } };
      const steps = (...all) => ({ calls: all.map((step) => ["work", JSON.stringify({ step })]) });
      const written = () => JSON.stringify(history).replaceAll("\\", "");

      upstream.play(steps(1, 2, 3));
      await assert.rejects(runTools(client, tools, request), (error) => error === thrown);
      assert.match(written(), /"done":\[1\].*The tool failed.*The tool was not run/);

      upstream.play(steps(4), { status: 401 });
      await assert.rejects(runTools(client, tools, request), (error) => !(error instanceof AskError));
      assert.match(written(), /was not run.*"done":\[4\]/);
      assert.match(sent(0), /was not run/);
      assert.doesNotMatch(sent(1), /hunter2|has no result/);
      assert.deepEqual(ran, [1, 2, 4]);
    });

    test("a guard that is the global fetch keeps the request's masks", async (t) => {
      const events = [];
      const original = globalThis.fetch;
      globalThis.fetch = guardedFetch({ onEvent: (event) => events.push(event) });
      t.after(() => (globalThis.fetch = original));
      upstream.play(says({ name: "Zelda", age: "36" }));
      await ask(sdk.client({ url: upstream.url }), User, request, { sensitive: ["/name"] });
      assert.equal(events.length, 1);
      assert.doesNotMatch(inspect(events, { depth: 9 }), /Zelda/);
    });

    test("the client's own fetch and its options serve, and nothing is asked twice over", async () => {
      upstream.play(says({ name: "Zelda", age: "old" }));
      let count = 0;
      const fetch = guardedFetch({
        retries: 1,
        sensitive: ["/name"],
        fetch: (...parts) => (count++, globalThis.fetch(...parts)),
      });
      const error = await ask(sdk.client({ url: upstream.url, fetch }), User, request).catch(
        (thrown) => thrown,
      );
      assert.deepEqual([error.code, count, upstream.requests.length], ["callpact_refused", 2, 2]);
      assert.doesNotMatch(inspect(error, { depth: 9 }), /Zelda|sk-secret/);
    });
  });
}

const chat = SDKS["openai-chat"];
const [client, request] = [chat.client({ url: upstream.url }), chat.request("Who?")];

test("ask takes every kind of schema", async () => {
  upstream.play(says({ name: "Ada", age: "36" }));
  const json = z.toJSONSchema(User);
  const standard = {
    "~standard": {
      version: 1,
      vendor: "own",
      validate: async (value) => ({ value }),
      jsonSchema: { input: () => ({ ...json }) },
    },
  };
  for (const schema of [type({ name: "string", age: "number.integer" }), structuredClone(json), standard])
    assert.deepEqual(await ask(client, schema, request), ADA);
});

test("with a contract it asks for the version to write, and gives the newest", async () => {
  const versions = {
    1: { schema: z.object({ called: z.string(), age: z.int() }) },
    2: { schema: User, migrate: [{ move: { from: "/called", to: "/name" } }] },
  };
  upstream.play(says({ called: "Ada", age: 36 }));
  assert.deepEqual(await ask(client, contract({ contract: "user", write: 1, versions }), request), ADA);
  assert.match(sent(0), /"required":\["called","age"\]/);
});

test("what the client or the request calls sensitive is masked in parts, events and errors", async () => {
  const events = [];
  const onEvent = (event) => events.push(event);
  const guarded = (options) =>
    chat.client({ url: upstream.url, fetch: guardedFetch({ onEvent, ...options }) });
  const [wrong, sensitive] = [{ name: "Zelda", age: "old" }, ["/name"]];
  for (const [own, options] of [
    [guarded({ output: { sensitive } })],
    [guarded({ sensitive })],
    [guarded(), { sensitive }],
  ]) {
    const seen = [];
    upstream.play(says(wrong));
    const reading = async () => {
      for await (const part of askStream(own, User, request, options)) seen.push(part);
    };
    await reading().catch((error) => seen.push(error));
    upstream.play(saysList([wrong]));
    await Array.fromAsync(askItems(own, User, request, options)).catch((error) => seen.push(error));
    assert.deepEqual(
      [seen.filter((it) => it instanceof AskError).length, seen.length > 2, events.length],
      [2, true, 6],
    );
    assert.doesNotMatch(inspect([seen, events.splice(0)], { depth: 9 }), /Zelda/);
  }
});

test("parts are decoded from the wire form", async () => {
  upstream.play(says({ name: "Ada", nick: null }, { isSlow: true }));
  const parts = await Array.fromAsync(
    askStream(client, z.object({ name: z.string(), nick: z.string().optional() }), request),
  );
  assert.deepEqual(parts.at(-1), { unchecked: { name: "Ada" } });
});

test("what a check throws is the error's cause, and the model does not see it", async () => {
  upstream.play(says(ADA));
  const cause = new Error("the password is hunter2");
  await assert.rejects(
    ask(
      client,
      User.refine(() => Promise.reject(cause)),
      request,
    ),
    { cause },
  );
  assert.doesNotMatch(sent(-1), /hunter2/);
});

test("a tool's exception is the program's, a ToolError is the model's, and no call runs twice", async () => {
  const ran = [];
  const run = ({ step }) => {
    ran.push(step);
    if (step === 1) throw new ToolError("No such account.");
    if (step === 2) throw new Error("the password is hunter2");
  };
  upstream.play({ calls: [1, 2, 3].map((step) => ["work", JSON.stringify({ step })]) });
  const turn = await takeTurn(client, { work: { schema: z.object({ step: z.int() }), run } }, request);
  assert.deepEqual([ran, turn.calls.map((call) => call.value.step)], [[], [1, 2, 3]]);
  await assert.rejects(turn.results(), /hunter2/);
  const [results] = await Promise.all([turn.results(), turn.results()]);
  assert.deepEqual(ran, [1, 2, 3]);
  assert.deepEqual(
    results.map((it) => it.tool_call_id),
    turn.messages[0].tool_calls.map((it) => it.id),
  );
  assert.match(results.map((it) => it.content).join("|"), /^No such account\.\|The tool failed[^|]*\|null$/);
});

test("a loop that does not end is an error", async () => {
  const { ran, tools } = payments();
  upstream.play({ calls: [["look_up", '{"name":"Ada"}']] });
  const [request, history] = withHistory(chat);
  await assert.rejects(runTools(client, tools, request, { maxTurns: 3 }), { code: "callpact_max_turns" });
  assert.deepEqual([upstream.requests.length, ran.length, history.length], [3, 3, 7]);
});

test("a loop whose history cannot grow is refused before anything is sent", async () => {
  upstream.play({ text: "Done." });
  for (const [api, prompt] of [
    ["openai-responses", "Who?"],
    ["openai-responses", Object.freeze([{ role: "user", content: "Who?" }])],
    ["gemini", ["Who?"]],
  ]) {
    const loop = runTools(
      SDKS[api].client({ url: upstream.url }),
      payments().tools,
      SDKS[api].request(prompt),
    );
    await assert.rejects(loop, /must be an array of messages/);
  }
  assert.equal(upstream.requests.length, 0);
});

test("a conversation that the provider keeps is sent only the results", async () => {
  const sdk = SDKS["openai-responses"];
  const [request, history] = withHistory(sdk);
  upstream.play({ calls: [["look_up", '{"name":"Ada"}']] }, { text: "Done." });
  await runTools(sdk.client({ url: upstream.url }), payments().tools, { ...request, conversation: "c1" });
  assert.deepEqual(
    [upstream.requests[1].input.map((it) => it.type), history.length],
    [["function_call_output"], 4],
  );
});

test("no item comes after a signal, which also ends the wait for an item's check", async () => {
  for (const destructive of [false, true]) {
    const [abort, seen] = [new AbortController(), []];
    upstream.play(saysList([ADA, BOB, EVE]));
    const reading = async () => {
      for await (const user of askItems(client, User, request, { signal: abort.signal, destructive })) {
        seen.push(user);
        abort.abort();
      }
    };
    await assert.rejects(reading, { name: "AbortError" });
    assert.deepEqual(seen, [ADA]);
  }
  const abort = new AbortController();
  const hanging = User.refine(() => new Promise(() => setImmediate(() => abort.abort())));
  await assert.rejects(Array.fromAsync(askItems(client, hanging, request, { signal: abort.signal })), {
    name: "AbortError",
  });
});

test("an SDK's own time-out and signal work through the fetch", async () => {
  const withTools = { ...request, ...chat.declare([{ name: "pay", parameters: { type: "object" } }]) };
  const hanging = chat.client({
    url: upstream.url,
    fetch: guardedFetch({ fetch: () => new Promise(() => {}) }),
  });
  await assert.rejects(
    hanging.chat.completions.create(withTools, { timeout: 50, maxRetries: 0 }),
    /timed out/,
  );

  upstream.play({ text: "Hello.", breaksOff: true, neverEnds: true });
  const stream = chat
    .client({ url: upstream.url, fetch: guardedFetch({ log: false }) })
    .chat.completions.stream(withTools);
  await assert.rejects(stream.on("content", () => stream.abort()).done(), /aborted/);
});

test("repairs, refusals and tries are events on the current span, without values", async () => {
  const provider = new NodeTracerProvider();
  provider.register();
  const span = provider.getTracer("test").startSpan("request");
  upstream.play(
    { calls: [["pay", '{"to":"Zelda","amount":1,"dry_rnu":true}']] },
    { calls: [["pay", '{"to":"Zelda","amount":"1"}']] },
  );
  await context.with(trace.setSpan(context.active(), span), () =>
    takeTurn(client, payments().tools, request),
  );
  assert.deepEqual(
    span.events.map(({ name, attributes }) => [
      name,
      attributes["callpact.try"],
      attributes["gen_ai.tool.name"],
    ]),
    [
      ["callpact.refused", 1, "pay"],
      ["callpact.try", 1, undefined],
      ["callpact.repaired", 2, "pay"],
      ["callpact.try", 2, undefined],
    ],
  );
  assert.doesNotMatch(JSON.stringify(span.events), /Zelda|dry_rnu|sk-secret/);
});

test("later options take away no mask, mark or contract of the client", async () => {
  const events = [];
  const onEvent = (event) => events.push(event);
  const { tools } = payments();
  const guarded = (fetch) => chat.client({ url: upstream.url, fetch });
  const masksTo = { tools: { pay: { sensitive: ["/to"] } } };
  for (const [fetch, options] of [
    [guardedFetch({ onEvent, ...masksTo }), { tools: { pay: { strict: false } } }],
    [guardedFetch({ onEvent }), masksTo],
    [guardedFetch({ onEvent, fetch: guardedFetch(masksTo) })],
    [guardedFetch({ ...masksTo, fetch: guardedFetch({ onEvent }) })],
  ]) {
    upstream.play({ calls: [["pay", '{"to":"Zelda","amount":"1"}']] });
    await takeTurn(guarded(fetch), tools, request, options);
    assert.equal(events.length, 1);
    assert.doesNotMatch(inspect(events.pop(), { depth: 9 }), /Zelda/);
  }

  const schema = contract({ contract: "pay", versions: { 1: { schema: User } } });
  await assert.rejects(
    takeTurn(guarded(guardedFetch({ tools: { pay: { schema } } })), tools, request),
    /two different schemas/,
  );
  const misspelt = { sensitive: ["/ot"] };
  await assert.rejects(takeTurn(client, { pay: { ...tools.pay, ...misspelt } }, request), /no path \/ot/);
  await assert.rejects(
    takeTurn(guarded(guardedFetch({ tools: { pay: misspelt } })), tools, request),
    /no path \/ot/,
  );
});

test("a guardedFetch inside another fetch is an error where a mask would be lost", async () => {
  const hiding = (options) => {
    const inner = guardedFetch(options);
    return chat.client({ url: upstream.url, fetch: (url, init) => inner(url, { ...init }) });
  };
  const [records, masks] = [{ onEvent() {} }, { sensitive: ["/name"] }];
  upstream.play(says(ADA));
  await assert.rejects(ask(hiding(records), User, request, masks), /inside another `fetch`/);
  await assert.rejects(ask(hiding(masks), User, request, records), /inside another `fetch`/);
  assert.equal(upstream.requests.length, 0);
  assert.deepEqual(await ask(hiding(records), User, request), ADA);
  assert.deepEqual(await ask(hiding({}), User, request, masks), ADA);
});

test("a loop gives the repaired answer of the request's output format", async () => {
  const response_format = {
    type: "json_schema",
    json_schema: { name: "user", schema: z.toJSONSchema(User) },
  };
  upstream.play({ text: "{name: 'Ada', age: '36'}" });
  const text = await runTools(client, payments().tools, { ...chat.request("Who?"), response_format });
  assert.equal(text, JSON.stringify(ADA));
});
