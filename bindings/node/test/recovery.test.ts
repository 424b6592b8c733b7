/** Where the WebAssembly build could differ from the addon: a full stack, memory, text and Unicode's tables. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { contract, DefinitionError, fromJsonSchema, parse, scope, toolset, type } from "callpact";

import { accepted, errorsOf, faults, inBothTiers, IS_WASM, refused, ROOT, unused } from "./support.js";

function inChild(script: string, env: object = {}): string {
  return String(
    execFileSync(process.execPath, ["-e", script], { cwd: ROOT, env: { ...process.env, ...env } }),
  );
}

function assertHealthy(): void {
  const Order = unused(type({ id: type("string").narrow((id) => id !== "none"), count: "number.integer" }));
  assert.deepEqual(accepted(parse(Order, "{id: 'a', count: '2'}")).value, { id: "a", count: 2 });
  assert.deepEqual(faults(unused(Order)({ id: "none", count: 1 })), ["predicate@id"]);
}

test("an exception of a callback, however deep in other calls, leaves the next call whole", () => {
  const boom = new Error("boom");
  const Inner = type("string").narrow(() => assert.fail(boom));
  for (let round = 0; round < 200; round++) {
    const Outer = unused(type({ a: type("string").narrow((text) => parse(Inner, `"${text}"`).ok) }));
    assert.throws(() => Outer({ a: "x" }), boom);
  }
  assertHealthy();
});

test("a callback that recurses without end ends in an error, and its caller goes on", () => {
  const endless = (): unknown => unused(type("string").narrow(() => endless() === "a"))("a");
  const attempt = () => {
    try {
      return errorsOf(endless()).length > 0;
    } catch (error) {
      return error instanceof RangeError;
    }
  };
  const Outer = unused(type({ a: type("string").narrow(attempt), b: type("string").narrow(() => false) }));
  assert.deepEqual(faults(Outer({ a: "", b: "" })), ["predicate@b"]);
  assertHealthy();
});

test("calls that start at every height of a nearly full stack leave the next call whole", () => {
  const Rows = fromJsonSchema({
    type: "array",
    items: { type: "object", additionalProperties: { type: "number" } },
  });
  const text = `[${Array.from({ length: 20 }, (_, at) => `{'key ${"k".repeat(at * 9)}': '${at}'}`)}]`;
  const expected = accepted(parse(Rows, text)).value;
  const results: unknown[] = [];
  const descend = (): void => {
    try {
      descend();
    } catch {
      // This is as deep as it goes.
    }
    if (results.length < 20) results.push(parse(Rows, text));
  };
  descend();
  for (const outcome of results) assert.deepEqual((outcome as { value: unknown }).value, expected);
  assertHealthy();
});

test("a value at the greatest depth, under many unions, is accepted or refused with `limit`", () => {
  const aliases = Array.from({ length: 20 }, (_, at) => [
    at,
    { anyOf: [{ const: at }, { $ref: `#/$defs/${at + 1}` }] },
  ]);
  const last = { anyOf: [{ type: "boolean" }, { type: "array", items: { $ref: "#/$defs/0" } }] };
  const $defs = { ...Object.fromEntries(aliases), 20: last };
  const Deep = fromJsonSchema({ $ref: "#/$defs/0", $defs }).withLimits({ depth: 512 });
  const tools = toolset({ run: { schema: type({ it: Deep }).withLimits({ depth: 512 }) } }, { log: false });
  for (const leaf of ["true", '"true"', "true,"]) {
    const text = "[".repeat(500) + leaf + "]".repeat(500);
    for (let call = 0; call < 4; call++) {
      for (const outcome of [parse(Deep, text), tools.parse("run", `{"it": ${text}}`)])
        if (!outcome.ok) assert.equal(outcome.errors[0]?.code, "limit");
    }
  }
  assertHealthy();
});

test("the depth that is allowed by default needs no more stack than there is", () => {
  const Tree = scope({ Tree: { "kids?": "(Tree | number | null)[]" } }).type("Tree");
  const text = `${'{"kids": ['.repeat(63)}"7"${"]}".repeat(63)}`;
  for (let call = 0; call < 4; call++) assert.equal(accepted(parse(Tree, text)).repairs.length, 1);
});

test("a chain of 20,000 references works or is refused with `limit`", () => {
  const links = Array.from({ length: 20_000 }, (_, at) => ({
    allOf: [{ $ref: `#/$defs/${at + 1}` }],
    minLength: 1,
  }));
  try {
    const outcome = parse({ $ref: "#/$defs/0", $defs: { ...links, 20_000: { type: "string" } } }, '"a"');
    assert.equal(outcome.ok ? outcome.value : outcome.errors[0]?.code, outcome.ok ? "a" : "limit");
  } catch (error) {
    assert.equal((error as { code?: string }).code, "limit", String(error));
  }
  assertHealthy();
});

test("the memory of dead schemas is freed", { skip: !IS_WASM && "memory.test.ts is for the addon" }, () => {
  const script = `const { fromJsonSchema } = require("callpact");
    (async () => {
      const [description, before] = ["x".repeat(1e6), process.memoryUsage.rss()];
      for (let count = 0; count < 1000; count++) {
        fromJsonSchema({ description });
        await new Promise(setImmediate);
      }
      console.log(process.memoryUsage.rss() - before);
    })()`;
  const grown = Number(inChild(script));
  assert.ok(grown < 400e6, `${grown} bytes`);
});

test("a JSON Schema that is written inside a synchronous loop is built once", () => {
  const script = `const { parse } = require("callpact");
    const run = () => parse({ description: "x".repeat(3000), pattern: "^(a|bc)*\\\\w$" }, '"ab"');
    const before = (run(), process.memoryUsage.rss());
    for (let count = 0; count < 15_000; count++) run();
    console.log(process.memoryUsage.rss() - before);`;
  const grown = Number(inChild(script));
  assert.ok(grown < 100e6, `${grown} bytes`);
});

test("a full memory is a `limit`", { skip: !IS_WASM && "the addon has no memory of its own" }, () => {
  const script = `const { fromJsonSchema } = require("callpact");
    try {
      for (const description = "x".repeat(1e6); ; ) fromJsonSchema({ description });
    } catch (error) {
      console.log(error.code);
    }`;
  const args = ["--wasm-max-mem-pages=1024", "-e", script];
  assert.equal(String(execFileSync(process.execPath, args, { cwd: ROOT })), "limit\n");
});

test("counts beyond 32 bits are not cut short", () => {
  const Numbers = type("number[]").atMostLength(2 ** 32);
  assert.equal(Numbers.extends("string[]"), false);
  const most = Number.MAX_SAFE_INTEGER;
  const Texts = type("string[]").withLimits({ inputBytes: most, depth: most, errors: most });
  for (let call = 0; call < 4; call++) {
    assert.deepEqual(accepted(parse(Texts, "['a',]")).value, ["a"]);
    assert.equal(refused(parse(Texts, "[{}, {}]")).errors.length, 2);
  }
  const orders = contract({
    contract: "order",
    versions: {
      1: { schema: type({ n: "string" }) },
      2: { schema: type({ n: "number" }), migrate: [{ convert: { at: "/n", to: "number", scale: 2 } }] },
    },
  });
  for (const n of ["1e4294967293", "1e4294967294"]) refused(orders.judge({ n }, { from: 1 }));
  assert.deepEqual(accepted(orders.judge({ n: "1e3" }, { from: 1 })).value, { n: 100_000 });
});

test("text crosses whole at every length, in every script", () => {
  for (const length of [0, 1, 23, 24, 25, 16 << 10, (16 << 10) + 1, 100_000]) {
    for (const piece of ["a", "é", "語", "😀", "\ufeff", "\ufffd"]) {
      const text = piece.repeat(length);
      assert.equal(accepted(parse(type.string, `"${text}" `)).value, text);
      assert.deepEqual(accepted(parse(type("string[]"), `["${text}",]`)).value, [text]);
      refused(parse(type.string, `"${text}\ud800"`));
    }
  }
});

test("what needs Unicode's tables or a metaschema has one verdict", () => {
  const verdicts: [() => unknown, yes: unknown, no: unknown][] = [
    [() => type("string.url"), "https://bücher.example/ä", "https://xn--a.example/"],
    [() => type("string.normalize.NFC.preformatted"), "é", "e\u0301"],
    [() => type("string.regex"), "\\p{Script=Greek}", "\\p{Age=6}"],
    [() => fromJsonSchema({ format: "hostname" }), "xn--bcher-kva.example", "xn--a.example"],
    [() => fromJsonSchema({ pattern: "^\\p{sc=Greek}\\p{Emoji}\\p{Lu}(?i:ſ)$" }), "α😀ÉS", "a😀ÉS"],
    [() => fromJsonSchema({ pattern: "(?<=a+)b\\b" }), "aab", "aabb"],
    [
      () => fromJsonSchema({ $ref: "http://json-schema.org/draft-07/schema#" }),
      { type: "null" },
      { type: 1 },
    ],
  ];
  for (const [build, yes, no] of verdicts)
    inBothTiers(build as () => typeof type.unknown, (it) =>
      assert.deepEqual([it.allows(yes), it.allows(no)], [true, false]),
    );
  assert.throws(() => fromJsonSchema({ pattern: "\\p{gcb=LF}" }), DefinitionError);
  const decisions = { word: "self.matches('^\\\\w+$')", other: "matches(self, '^[0-9]')" };
  const words = contract({ contract: "word", versions: { 1: { schema: type.string } }, decisions });
  assert.deepEqual(accepted(words.judge("größe")).decisions, { word: true, other: false });
});

test("a contract's variable is read", () => {
  const script = `console.log(require("callpact").openContract("examples/support-ticket.yaml").write)`;
  assert.equal(inChild(script, { CALLPACT_WRITE_SUPPORT_TICKET: "1" }), "1\n");
});

test("escapes and risky numbers are found at every offset of a long text", () => {
  for (let offset = 0; offset < 70; offset++) {
    const [before, after] = ["a".repeat(offset), "z".repeat(80)];
    for (const escapes of ["\\n", "\\\\", '\\"', '\\\\\\"\\/', "\\u00e9"]) {
      const text = `"\\t${before}${escapes}${after}"`;
      assert.deepEqual(parse(type.string, text), { ok: true, value: JSON.parse(text), repairs: [] });
    }
    for (const fault of ["\\ud800", "\\u12", '\\\\"'])
      assert.notDeepEqual(Reflect.get(parse(type.string, `"\\t${before}${fault}${after}"`), "repairs"), []);
    for (const number of ["9007199254740993", "1e999", "1E999"])
      refused(parse(true, `["${before}",${number}]`));
  }
});
