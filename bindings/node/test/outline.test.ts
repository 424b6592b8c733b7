/** A response object, whose arguments are checked where they are, gives what its text gives. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { toolset, type } from "callpact";
import fc from "fast-check";
import * as z from "zod";

const LONG = "a long note 📦 ".repeat(40);

interface Sent {
  readonly id: string;
  readonly name: string;
  readonly given: unknown;
}

const anthropic = (calls: readonly Sent[], text = "", stop = "tool_use") => ({
  type: "message",
  content: [
    { type: "thinking", thinking: "because" },
    { type: "text", text },
    ...calls.map(({ id, name, given }) => ({ type: "tool_use", id, name, input: given })),
  ],
  stop_reason: stop,
  usage: { input_tokens: 3, output_tokens: 4 },
});

const RESPONSES: ((calls: readonly Sent[], text: string, stop: string) => object)[] = [
  anthropic,
  (calls, content, stop) => {
    const called = calls.map(({ id, name, given }) => ({
      id,
      function: { name, arguments: JSON.stringify(given) },
    }));
    return { choices: [{ message: { content, tool_calls: called }, finish_reason: stop }] };
  },
  (calls, text, stop) => {
    const parts = [{ text }, ...calls.map(({ name, given }) => ({ functionCall: { name, args: given } }))];
    return { candidates: [{ content: { parts }, finishReason: stop }] };
  },
];

const mostly = <T>(usual: T, ...others: T[]) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 6 }, fc.constantFrom(...others));

test("a response object has the verdicts, events and callbacks of its text", () => {
  const heard: unknown[] = [];
  const note = z.string().refine((it) => (heard.push(it), !it.endsWith("!")));
  const tools = {
    run: { schema: z.object({ note, n: z.number().optional() }), aliases: ["old"] },
    fill: { schema: type({ note: "string", n: "number = 1" }) },
    small: { schema: type({ note: "string" }).withLimits({ inputBytes: 100 }) },
    secret: { schema: type({ note: "string" }), sensitive: ["/note"] },
  };
  const sets = [toolset(tools), toolset(tools, { onEvent: ({ name, text }) => heard.push(name, text) })];
  const given = mostly<unknown>(
    { note: LONG },
    { note: `${LONG}!` },
    { note: `${LONG}\ud83d` },
    { note: LONG, n: "7" },
    { note: LONG, n: 2 ** 60 },
    { note: LONG, extra: 1 },
    JSON.stringify({ note: LONG }),
    {},
  );
  const name = mostly("run", "fill", "fill", "small", "secret", "old", "unknown");
  const calls = fc.array(fc.record({ id: mostly("c", "same", ""), name, given }), {
    minLength: 1,
    maxLength: 3,
  });
  const text = mostly("Done.", '<tool_call>{"name":"run","arguments":{"n":[]}}</tool_call>');
  const options = mostly<object | undefined>(
    undefined,
    { stop: "length" },
    { maxTokens: 4 },
    { textCalls: true },
  );
  const stop = mostly("stop", "length");
  let accepted = 0;
  const property = fc.property(
    fc.constantFrom(...RESPONSES),
    calls,
    text,
    stop,
    options,
    (write, sent, ...rest) => {
      const numbered = sent.map((it, at) => ({ ...it, id: it.id === "c" ? `c${at}` : it.id }));
      // A large number in an object may have lost digits, which the feedback then says.
      const isExact = !JSON.stringify(sent).includes(String(2 ** 60));
      const response = write(numbered, rest[0], rest[1]);
      const before = JSON.stringify(response);
      for (const set of sets) {
        const [ofObject, ofText] = [response, before].map((it) => {
          heard.length = 0;
          const reply = set.read(it, rest[2]);
          const hidden = reply.calls.map((call) => [call.raw, call.errorResult("no")]);
          return { ok: reply.ok, json: JSON.stringify([reply, reply.reasoning, hidden, heard]) };
        });
        if (isExact) assert.deepEqual(ofObject, ofText);
        else assert.equal(ofObject?.ok, false);
        if (ofObject?.ok) accepted++;
      }
      assert.equal(JSON.stringify(response), before);
    },
  );
  fc.assert(property, { seed: 23, numRuns: 600 });
  assert.ok(accepted > 200, String(accepted));
});

test("a call's value and its raw text share nothing with the response, which is read once", () => {
  const tools = toolset({ run: { schema: type({ note: "string", list: "number[]", n: "number = 1" }) } });
  for (let run = 0; run < 5; run++) {
    let reads = 0;
    const given = Object.defineProperty({ list: [1] }, "note", {
      get: () => LONG + reads++,
      enumerable: true,
    });
    const [call] = tools.read(anthropic([{ id: "c", name: "run", given }])).calls;
    assert.ok(call?.ok);
    given.list.push(2);
    assert.deepEqual(call.value, { list: [1], note: `${LONG}0`, n: 1 });
    call.value.list.push(3);
    assert.equal(call.raw, JSON.stringify({ list: [1], note: `${LONG}0` }));
  }
});

test("asking a reply for more does not run a schema's converters again", () => {
  let runs = 0;
  const note = z.preprocess((it) => (runs++, String(it)), z.string());
  const tools = toolset({ run: { schema: z.object({ note }) } }, { answer: { schema: type("string") } });
  for (const given of [{ note: "fits" }, { note: 5 }]) {
    const response = anthropic([{ id: "c", name: "run", given }]);
    for (const form of [response, JSON.stringify(response)]) {
      const reply = tools.read(form);
      const [call] = reply.calls;
      assert.ok(call?.ok);
      assert.deepEqual(call.value, { note: String(given.note) });
      runs = 0;
      assert.equal(reply.reasoning, "because");
      assert.equal(call.errorResult("no")["tool_use_id"], "c");
      assert.equal(reply.answer().ok, false);
      assert.equal(runs, 0);
    }
  }
});
