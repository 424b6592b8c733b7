/** Input that is built to hang or crash a validator gets a right answer or a clear refusal. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { DefinitionError, fromJsonSchema, parse, parseValue, scope, type } from "callpact";

import { accepted, errorsOf, faults, inBothTiers, refused } from "./support.js";

const nested = () => scope({ Nested: "number | Nested[]" }).type("Nested");
const grown = <T>(times: number, seed: T, grow: (inner: T) => T) =>
  Array.from({ length: times }).reduce<T>(grow, seed);
const codes = (errors: unknown) => errorsOf(errors).map((it) => it.code);

test("depth 100,000 is refused, as is a cyclic value where JSON is needed, and the stated depth is not", () => {
  const cyclic: unknown[] = [];
  cyclic.push(cyclic, cyclic);
  for (const value of [grown<unknown>(100_000, 1, (it) => [it]), cyclic]) {
    inBothTiers(nested, (schema) =>
      value === cyclic
        ? assert.equal(schema(value), value)
        : assert.deepEqual(codes(schema(value)), ["limit"]),
    );
    inBothTiers(
      () => fromJsonSchema({ uniqueItems: true }),
      (schema) => errorsOf(schema(value)),
    );
    assert.deepEqual(codes(refused(parseValue(nested(), value)).errors), ["limit"]);
  }
  assert.deepEqual(codes(refused(parse(nested(), "[".repeat(100_000) + "]".repeat(100_000))).errors), [
    "limit",
  ]);
  const deepest = grown<unknown>(128, 1, (it) => [it]);
  inBothTiers(nested, (schema) => assert.equal(schema(deepest), deepest));
  const chain = grown<unknown>(127, { n: " a " }, (next) => ({ n: "", next }));
  inBothTiers(
    () => type({ n: type("string.trim").narrow(() => true), "next?": "this | null" }),
    (schema) => schema.assert(chain),
  );
  assert.throws(() => type.raw(grown<unknown>(100_000, "1", (it) => [it])), DefinitionError);
});

test("a getter or a proxy that throws is an error at its place", () => {
  const value = {
    get a(): never {
      throw new Error("boom");
    },
  };
  inBothTiers(
    () => type({ a: "string" }),
    (schema) => assert.equal(errorsOf(schema(value)).summary, "a must be a string (was unreadable: boom)"),
  );
  inBothTiers(
    () => type({ b: "1 = 1" }),
    (schema) => assert.match(errorsOf(schema(value)).summary, /boom/),
  );
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  inBothTiers(
    () => type({ a: { b: "1" } }),
    (schema) => assert.deepEqual(faults(schema({ a: proxy })), ["domain@a"]),
  );
  assert.deepEqual(faults(refused(parseValue(true, [value])).errors), ["domain@0.a"]);
});

test("a pattern that could backtrack runs in the core", () => {
  const text = `${"a".repeat(50_000)}!`;
  inBothTiers(
    () => type("/^(a+)+$/"),
    (schema) => assert.deepEqual([codes(schema(text)), schema("aa")], [["pattern"], "aa"]),
  );
  inBothTiers(
    () => type("/^(a+)+\\1$/"),
    (schema) => errorsOf(schema(text.slice(-100))),
  );
});

test("a value that shares its parts exponentially takes linear time", () => {
  const doubled = (leaf: unknown) => grown(60, leaf, (it) => [it, it]);
  const [valid, wide] = [doubled(1), grown<unknown>(5, 1, (it) => Array(2000).fill(it))];
  inBothTiers(nested, (schema) => assert.ok(schema(valid) === valid && schema(wide) === wide));
  inBothTiers(nested, (schema) => assert.equal(errorsOf(schema(doubled("x"))).length, 100));
  inBothTiers(
    () => fromJsonSchema({ uniqueItems: true }),
    (schema) => assert.deepEqual(codes(schema(valid)), ["limit"]),
  );
  inBothTiers(
    () => scope({ T: "string.trim | T[]" }).type("T"),
    (schema) => {
      assert.equal(
        grown<unknown>(60, schema.assert(doubled(" a ")), (it) => (it as unknown[])[1]),
        "a",
      );
    },
  );
  assert.deepEqual(codes(refused(parseValue(nested(), valid)).errors), ["limit"]);
  assert.throws(() => type.raw(grown<unknown>(60, "1", (it) => ({ a: it, b: it }))), DefinitionError);
  assert.deepEqual(codes(type("number[]")(Array(2 ** 32 - 1))), ["limit"]);
});

test("doubling references take linear time", () => {
  const twice = (at: number) => ({ allOf: [1, 2].map(() => ({ $ref: `#/$defs/${at + 1}` })) });
  const $defs = { ...Array.from({ length: 60 }, (_, at) => twice(at)), 60: { type: "string" } };
  inBothTiers(
    () => fromJsonSchema({ $ref: "#/$defs/0", $defs }),
    (schema) => assert.deepEqual([schema("a"), codes(schema(1))], ["a", ["domain"]]),
  );
});

test("100,000 unique items", () => {
  for (const item of [(at: number) => at, (at: number) => ({ at })]) {
    const items = Array.from({ length: 100_000 }, (_, at) => item(at));
    const schema = fromJsonSchema({ uniqueItems: true });
    assert.ok(schema(items) === items && schema([]) && schema(items) === items);
    assert.deepEqual(codes(schema([...items, item(5)])), ["unique"]);
  }
});

test("a megabyte of braces, and numbers of a million digits", () => {
  refused(parse({ type: "object" }, "{".repeat(1 << 20)));
  const digits = "9".repeat(1_000_000);
  assert.match(
    refused(parse(type.number, digits)).feedback,
    /without rounding \(was a number of 1000000 characters\)/,
  );
  assert.equal(accepted(parse(type.bigint, digits)).value, 10n ** 1_000_000n - 1n);
  refused(parse(type.number, "1e999999999", { bigint: true }));
});

test("half a surrogate pair is never replaced in silence", () => {
  for (const text of ['"\ud800"', '"\\ud800"'])
    for (let call = 0; call < 4; call++) refused(parse(type.string, text));
  refused(parseValue(type.string, "\ud800"));
  inBothTiers(
    () => type({ "[string]": "string.trim |> string == 1" }),
    (schema) => {
      assert.deepEqual(schema({ "\ud800": " \udc00", "\ud801": "b" }), { "\ud800": "\udc00", "\ud801": "b" });
      assert.deepEqual(errorsOf(schema({ "\ud800": 1 }))[0]?.path, ["\ud800"]);
    },
  );
  inBothTiers(
    () => type("'\ufffd'"),
    (schema) => errorsOf(schema("\ud800")),
  );
});
