/** Each short cut for text, values and replies gives what the whole way through the core gives. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { parse, parseValue, toolset, type, wire } from "callpact";
import { callpact } from "callpact/ai";
import fc from "fast-check";
import * as z from "zod";

import { accepted, faults, refused } from "./support.js";

const SEED = { seed: 23, numRuns: 150 };

/** An outcome with its keys in their order, and with `-0` and `bigint` kept apart from numbers. */
function shown(outcome: object): string {
  return JSON.stringify(outcome, (_, it: unknown) =>
    typeof it === "bigint" ? `${it}n` : Object.is(it, -0) ? "-0" : it,
  );
}

/** A definition, and values that mostly fit it. */
type Sample = readonly [definition: unknown, values: fc.Arbitrary<unknown>];

const ODD_SCALARS = [null, "7", "", "\ud800", -0, 0.1 + 0.2, 2 ** 60, 1e21, 5n, NaN, undefined];
const ODD_OBJECTS = [new Date(0), [], {}, { extra: 1 }, JSON.parse('{"__proto__":{"a":1}}')];
const AWKWARD = fc.constantFrom<unknown>(...ODD_SCALARS, ...ODD_OBJECTS);
const mostly = (values: fc.Arbitrary<unknown>) =>
  fc.oneof({ arbitrary: values, weight: 30 }, { arbitrary: AWKWARD, weight: 1 });

const SCALARS: Sample[] = [
  ["string", fc.constantFrom("a", "é", "荷物", "📦")],
  ["number.integer", fc.integer()],
  ["number < 1", fc.double({ min: -2, max: 1, noNaN: true })],
  ["boolean | null", fc.constantFrom(true, false, null)],
  ["unknown", fc.jsonValue({ maxDepth: 1 })],
];
const WITH_DEFAULTS: Sample[] = [
  ["number = 10", fc.nat()],
  ["string = 'a\"b'", fc.constant("c")],
  [["string[]", "=", () => ["x"]], fc.constant([])],
];

function objectOf(members: Record<string, Sample>, isLoose: boolean, policy?: string): Sample {
  const definition: Record<string, unknown> = policy ? { "+": policy } : {};
  const requiredKeys: string[] = [];
  const values: Record<string, fc.Arbitrary<unknown>> = {};
  for (const [key, sample] of Object.entries(members)) {
    const hasDefault = WITH_DEFAULTS.includes(sample);
    const isOptional = isLoose && !hasDefault && key !== "kind";
    definition[isOptional ? `${key}?` : key] = sample[0];
    values[key] = mostly(sample[1]);
    if (!hasDefault && !isOptional) requiredKeys.push(key);
  }
  const varied = fc.tuple(fc.record(values, { requiredKeys }), fc.nat(20)).map(([record, choice]) => {
    const entries = Object.entries(record);
    if (choice === 0) entries.push(["undeclared", "x"]);
    return Object.fromEntries(choice % 2 ? entries.toReversed() : entries);
  });
  return [definition, varied];
}

function objects(depth: number, tag?: string): fc.Arbitrary<Sample> {
  const key = fc.oneof(
    { arbitrary: fc.constantFrom("a", "b", "c", "d"), weight: 20 },
    fc.constantFrom("2", "valueOf"),
  );
  const member = fc.oneof(fc.constantFrom(...WITH_DEFAULTS), samples(depth - 1), samples(depth - 1));
  const tagged: Record<string, Sample> = tag ? { kind: [`'${tag}'`, fc.constant(tag)] } : {};
  return fc
    .tuple(
      fc.dictionary(key, member, { minKeys: 1, maxKeys: 3 }),
      fc.boolean(),
      fc.constantFrom(undefined, undefined, "delete", "reject", "ignore"),
    )
    .map(([members, isLoose, policy]) => objectOf({ ...members, ...tagged }, isLoose, policy));
}

function samples(depth: number): fc.Arbitrary<Sample> {
  if (depth === 0) return fc.constantFrom(...SCALARS);
  const either = ([a, b]: [Sample, Sample]): Sample => [[a[0], "|", b[0]], fc.oneof(a[1], b[1])];
  return fc.oneof(
    fc.constantFrom(...SCALARS),
    objects(depth),
    objects(depth).map(([item, values]): Sample => [[item, "[]"], fc.array(values, { maxLength: 3 })]),
    objects(depth).map((it) => either([it, ["null", fc.constant(null)]])),
    fc.tuple(objects(depth, "x"), objects(depth, "y")).map(either),
    fc.tuple(objects(depth), objects(depth)).map(either),
  );
}

const chat = (calls: readonly (readonly [name: string, json: string])[], message?: object) => ({
  model: "m",
  choices: [
    {
      message: {
        tool_calls: calls.map(([name, json], at) => ({ id: `c${at}`, function: { name, arguments: json } })),
        ...message,
      },
      finish_reason: "tool_calls",
    },
  ],
  usage: { prompt_tokens: 3, completion_tokens: 4 },
});

test("values, texts and replies come out as they do from the repair stage", () => {
  const counts = { clean: 0, filled: 0, other: 0 };
  const property = fc.property(objects(3), fc.nat(), ([definition, values], seed) => {
    let schema;
    try {
      schema = type(definition as "unknown");
    } catch {
      // A union whose branches convert one value in two ways is refused.
      return;
    }
    // A wire form always hands a value to the repair stage, and a stream is always judged call by call.
    const whole = wire(schema, "mcp");
    const tools = toolset({ run: { schema } });
    for (const value of fc.sample(values, { seed, numRuns: 14 })) {
      const before = shown([value]);
      const expected = whole.parseValue(value, { tool: "run" });
      assert.equal(shown(parseValue(schema, value, { tool: "run" })), shown(expected), before);
      assert.equal(tools.parseValue("run", value).ok, expected.ok, before);
      counts[!expected.ok ? "other" : expected.repairs.length > 0 ? "filled" : "clean"]++;
      if (expected.ok) assert.equal(shown(tools.parseValue("run", value)), shown(expected), before);
      assert.equal(shown([value]), before);

      const text = shown(value as object);
      const stream = tools.stream();
      stream.pushEvent(chat([["run", text]]));
      const judged = stream.finish();
      assert.equal(shown(tools.read(chat([["run", text]]))), shown(judged), text);
      const {
        id: _id,
        name: _name,
        result: _result,
        ...outcome
      } = { result: null, ...(judged.calls[0] ?? assert.fail(text)) };
      assert.equal(shown(tools.parse("run", text)), shown(outcome), text);
      if (outcome.ok) assert.equal(shown(parse(schema, text, { tool: "run" })), shown(outcome), text);
    }
  });
  fc.assert(property, SEED);
  for (const count of Object.values(counts)) assert.ok(count > 100, shown(counts));
});

/** Runs `check` often enough that generated code serves the last runs. */
function repeatedly(check: () => void): void {
  for (let run = 0; run < 5; run++) check();
}

test("a value is read once, and its output shares nothing with it or with other outputs", () => {
  const schema = { type: "object", properties: { any: {}, n: { type: "number" } } };
  const filling = type({ box: [{ size: "number = 1" }, "=", () => ({})], list: "unknown[]" });
  repeatedly(() => {
    let reads = 0;
    class Arguments {
      any = { list: [1] };
    }
    const value = Object.defineProperty(new Arguments(), "n", { get: () => ++reads, enumerable: true });
    const output = accepted(parseValue(schema, value)).value;
    value.any.list.push(2);
    assert.deepEqual(output, { any: { list: [1] }, n: 1 });
    const sent = Object.freeze({ list: Object.freeze([]) });
    const filled = accepted(parseValue(filling, sent)).value;
    assert.deepEqual(filled, { list: [], box: { size: 1 } });
    filled.box.size++;
  });
});

test("limits hold for a value that would fit", () => {
  const nested = (depth: number): unknown => (depth === 0 ? 1 : [nested(depth - 1)]);
  const [usual, shallow] = [type({ a: "unknown" }), type({ a: "unknown" }).withLimits({ depth: 3 })];
  let doubling: unknown = "x";
  for (let level = 0; level < 40; level++) doubling = [doubling, doubling];
  repeatedly(() => {
    accepted(parseValue(usual, { a: nested(100) }));
    assert.match(faults(refused(parseValue(usual, { a: nested(200) })).errors).join(), /^limit/);
    assert.match(faults(refused(parseValue(shallow, { a: nested(5) })).errors).join(), /^limit/);
  });
  assert.deepEqual(faults(refused(parseValue(usual, { a: doubling })).errors), ["limit@"]);
});

test("text in any script reaches the core unchanged, and half a surrogate pair is refused wherever it stands", () => {
  const edges = [
    "a",
    "\x7f",
    "\x80",
    "\u07ff",
    "\u0800",
    "\ud7ff",
    "\ue000",
    "\uffff",
    "\u{10000}",
    "\u{10ffff}",
  ];
  const piece = fc.oneof(
    fc.constantFrom(...edges, "plain ASCII of over one block"),
    fc.string({ unit: "binary", maxLength: 4 }),
  );
  const schema = type({ s: "string" });
  const property = fc.property(fc.array(piece, { size: "large" }), fc.nat(), (pieces, place) => {
    const s = pieces.join("");
    // After a repair, the value is made of what the core has read.
    assert.equal(accepted(parse(schema, `{s:${JSON.stringify(s)}}`)).value.s, s);
    const text = JSON.stringify({ s });
    for (const half of ["\ud83d", "\udce6"]) {
      const at = place % (text.length + 1);
      const broken = text.slice(0, at) + half + text.slice(at);
      assert.deepEqual(faults(refused(parse(schema, broken)).errors), ["encoding@"]);
    }
  });
  fc.assert(property, { ...SEED, numRuns: 400 });
  for (let length = 0; length < 40; length++)
    assert.deepEqual(faults(refused(parse(schema, `${" ".repeat(length)}\ud83d`)).errors), ["encoding@"]);
});

test("half a surrogate pair is refused anywhere in a long string of a value", () => {
  const schema = type({ s: "string" });
  const whole = "荷📦a".repeat(80);
  repeatedly(() => assert.equal(accepted(parseValue(schema, { s: whole })).value.s, whole));
  for (let at = 0; at <= whole.length; at++) {
    for (const half of ["\ud83d", "\udce6"])
      refused(parseValue(schema, { s: whole.slice(0, at) + half + whole.slice(at) }));
  }
});

test("JSON Schema's defaults are filled as the repair stage fills them, and only on request", () => {
  const row = {
    type: "object",
    properties: { n: { type: "integer", default: 1 }, bad: { type: "string", default: 2 } },
  };
  const properties = { rows: { type: "array", items: row }, tags: { default: ["x"] }, row };
  const schemas = [
    { type: "object", properties },
    { type: "object", properties, required: ["tags"] },
    { type: "object", properties, maxProperties: 1 },
    { type: "object", properties, dependentRequired: { tags: ["row"] } },
    { type: "object", properties: { ...properties, row: { ...row, default: {} } } },
    { type: "object", properties: { ...properties, rows: { items: row, uniqueItems: true } } },
    {
      anyOf: [
        { type: "object", properties },
        { type: "object", properties: { rows: {} } },
      ],
    },
  ];
  const values = [{}, { rows: [{}, { n: 1 }] }, { row: {}, tags: [], rows: [{}] }];
  for (const schema of schemas) {
    const whole = wire(schema, "mcp");
    const [tools, filling] = [toolset({ run: { schema } }), toolset({ run: { schema } }, { defaults: true })];
    repeatedly(() => {
      for (const [value, defaults] of values.flatMap((it) => [[it, true] as const, [it, false] as const])) {
        const [text, options] = [JSON.stringify(value), { defaults, tool: "run" }];
        const outcomes = [
          parse(schema, text, options),
          parseValue(schema, value, options),
          tools.parse("run", text, options),
          tools.parseValue("run", value, options),
          ...(defaults ? [filling.parse("run", text), filling.parseValue("run", value)] : []),
        ];
        for (const it of outcomes) assert.equal(shown(it), shown(whole.parseValue(value, options)), text);
      }
    });
  }
});

test("options count by what they hold at each call", () => {
  const schema = type({ n: "number" });
  const tools = toolset({ run: { schema } });
  const options = { stop: "stop", normalStops: ["done"] };
  const verdicts = () => [
    parse(schema, '{"n":1}', options).ok,
    parseValue(schema, { n: 1 }, options).ok,
    tools.parse("run", '{"n":1}', options).ok,
    tools.parseValue("run", { n: 1 }, options).ok,
    tools.read(chat([["run", '{"n":1}']]), options).ok,
  ];
  const expect = (stop: string, isNormal: boolean) => {
    options.stop = stop;
    repeatedly(() => assert.deepEqual(verdicts(), Array(5).fill(isNormal), stop));
  };
  expect("stop", true);
  expect("length", false);
  expect("done", true);
  options.normalStops[0] = "over";
  expect("done", false);
  for (let tool = 0; tool < 1200; tool++) accepted(parse(schema, '{"n":1}', { tool: `tool ${tool}` }));
  expect("over", true);
  repeatedly(() =>
    assert.throws(() => parse(schema, "{}", { stpo: "length" } as object), /no option `stpo`/),
  );
  repeatedly(() => assert.throws(() => tools.parseValue("run", { n: 1 }, { model: 5 } as object), /`model`/));
});

test("a reply runs each call's own checks once, and tells of its defaults", () => {
  const seen: number[] = [];
  const events: string[] = [];
  const checked = z.object({ n: z.number().refine((n) => (seen.push(n), n !== 2 || assert.fail("thrown"))) });
  const tools = toolset(
    { run: { schema: checked }, fill: { schema: type({ n: "number = 1" }) } },
    { onEvent: ({ name }) => events.push(name) },
  );
  repeatedly(() => {
    seen.length = events.length = 0;
    const { calls } = tools.read(
      chat([
        ["run", '{"n":1}'],
        ["run", '{"n":2}'],
        ["fill", "{}"],
        ["run", '{"n":3}'],
      ]),
    );
    assert.deepEqual(
      calls.map((it) => it.ok),
      [true, false, true, true],
    );
    accepted(tools.parse("fill", "{}"));
    accepted(tools.parseValue("fill", {}));
    refused(tools.parseValue("run", { n: 2 }));
    assert.deepEqual(seen, [1, 2, 3, 2]);
    assert.deepEqual(events, ["run", "fill", "fill", "fill", "run"]);
  });
});

test("a clean reply still has its reasoning and its results after its bytes are reused", () => {
  const tools = toolset({ run: { schema: type({ n: "number" }) } });
  const response = chat([["run", ' {"n": 1} ']], { content: "a\0b 📦", reasoning_content: "because" });
  const bytes = new TextEncoder().encode(JSON.stringify(response));
  const { text, usage, calls } = tools.read(bytes);
  const reply = tools.read(bytes);
  bytes.fill(0);
  assert.deepEqual(
    [text, usage, reply.reasoning],
    ["a\0b 📦", { input: 3, output: 4, reasoning: null }, "because"],
  );
  assert.equal(calls[0]?.raw, ' {"n": 1} ');
  assert.deepEqual(calls[0]?.errorResult("no"), { role: "tool", tool_call_id: "c0", content: "no" });
});

test("a structured answer runs its own checks once, and is refused as any other", () => {
  const seen: number[] = [];
  const schema = z.object({ n: z.number().refine((n) => (seen.push(n), n < 2)) });
  const tools = toolset({}, { answer: { schema } });
  const answer = (content: string) =>
    tools.read({ choices: [{ message: { content }, finish_reason: "stop" }] }).answer();
  repeatedly(() => {
    seen.length = 0;
    assert.deepEqual(answer('{"n":1}'), { ok: true, value: { n: 1 }, repairs: [] });
    assert.deepEqual(faults(refused(answer('{"n":2}')).errors), ["predicate@n"]);
    assert.deepEqual(faults(refused(answer('{"n":-9007199254740993}')).errors), ["limit@n"]);
    assert.deepEqual(seen, [1, 2]);
  });
});

test("no union of Zod's loses a key in silence", () => {
  const parts = [
    z.number(),
    z.number().optional(),
    z.number().default(1),
    z.literal(1),
    z.literal([1, 2]),
    z.literal(2).optional(),
    z.number().catch(0),
  ];
  const key = fc.constantFrom("a", "b", "c");
  const option = fc
    .tuple(
      fc.dictionary(key, fc.constantFrom(...parts), { minKeys: 1 }),
      fc.constantFrom(z.object, z.strictObject, z.looseObject),
    )
    .map(([shape, make]) => (make as typeof z.object)({ ...shape }));
  const values = fc.array(fc.dictionary(key, fc.constantFrom(1, 2, 3)), { minLength: 12 });
  let losses = 0;
  const property = fc.property(fc.array(option, { minLength: 2, maxLength: 3 }), values, (options, sent) => {
    const schema = z.object({ it: z.union(options) });
    for (const it of sent) {
      const outcome = parse(schema, JSON.stringify({ it }));
      const kept = schema.safeParse({ it }).data?.it;
      const loses = kept !== undefined && Object.keys(it).some((name) => !(name in kept));
      if (loses) losses++;
      if (loses && outcome.ok) assert.notDeepEqual(outcome.repairs, [], shown(it));
    }
  });
  fc.assert(property, SEED);
  assert.ok(losses > 100);
});

test("the middleware sees each change of a tool, and keeps the options of its instances apart", async () => {
  const properties: Record<string, object> = { a: { enum: ["x"] }, b: { type: "number" } };
  const tools = [{ type: "function", name: "run", inputSchema: { type: "object", properties } }];
  const call = { type: "tool-call", toolCallId: "1", toolName: "run", input: '{"a":"y","c":1}' };
  let sent: { properties?: object } = {};
  const doGenerate = async (params: { tools: typeof tools }) => {
    sent = params.tools[0]?.inputSchema ?? {};
    return { content: [call], finishReason: { unified: "tool-calls" } };
  };
  const inputUnder = async (unknown: "drop" | "reject") => {
    const model = { provider: "anthropic", modelId: "m", doGenerate };
    const request = { model, params: { prompt: [], tools }, doGenerate: () => doGenerate({ tools }) };
    return (await callpact({ unknown, log: false }).wrapGenerate(request)).content[0]?.input ?? "";
  };
  assert.match(await inputUnder("drop"), /^callpact refused/);
  properties["a"] = { enum: ["x", "y"] };
  assert.equal(await inputUnder("drop"), '{"a":"y"}');
  assert.match(await inputUnder("reject"), /^callpact refused/);
  // A provider may change what it is given.
  sent.properties = {};
  await inputUnder("reject");
  assert.deepEqual(Object.keys(sent.properties), ["a", "b"]);
  delete properties["a"];
  properties["a"] = { enum: ["x", "y"] };
  await inputUnder("reject");
  assert.deepEqual(Object.keys(sent.properties), ["b", "a"]);
});
