/** The generated code and the interpreter give the same answers. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { DefinitionError, fromJsonSchema, type Type, type } from "callpact";
import fc from "fast-check";

import { errorsOf, faults, heated, inBothTiers, interpreted, plainly, ROOT, unused } from "./support.js";

const RUNS = Number(process.env["CALLPACT_RUNS"] ?? 600);
const SEED = Number(process.env["CALLPACT_SEED"] ?? 8);

// Few keys and scalars, so that random values often fit random schemas.
const key = fc.constantFrom("a", "b", "kind", "__proto__", "constructor", "length", '"\\\u2028');
const number = fc.constantFrom(0, 1, 2, -1, 6, 0.5, 0.3, 1e21, 2 ** 53);
const scalar = fc.oneof(
  number,
  fc.constantFrom(null, true, false, "", "a", "ab", " 12 ", "12", "😀", "😀😀", "a@b.co"),
);
const record = <T>(value: fc.Arbitrary<T>) =>
  fc.array(fc.tuple(key, value), { maxLength: 3 }).map((it) => Object.fromEntries(it));
const small = fc.nat(3);

class Point {
  a = 1;
}
const odd = fc.constantFrom<unknown>(
  undefined,
  NaN,
  -0,
  1n,
  new Date(0),
  new Map(),
  new Point(),
  Object.create({ a: 1, kind: "a" }),
  Object.create(null),
  "\ud800",
);

const { value } = fc.letrec<{ value: unknown }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    scalar,
    odd,
    fc.array(tie("value"), { maxLength: 3 }),
    record(tie("value")),
    record(tie("value")),
  ),
}));

const { schema: jsonSchema } = fc.letrec<{ schema: unknown }>((tie) => {
  const [inner, several] = [tie("schema"), fc.array(tie("schema"), { minLength: 1, maxLength: 3 })];
  const name = fc.constantFrom("string", "number", "integer", "boolean", "null", "array", "object");
  const tagged = fc.tuple(scalar, record(inner), fc.boolean()).map(([tag, others, isNeeded]) => ({
    type: "object",
    properties: { ...others, kind: { const: tag } },
    required: isNeeded ? ["kind"] : [],
  }));
  const leaves = {
    type: fc.oneof(name, fc.uniqueArray(name, { minLength: 1 })),
    enum: fc.array(fc.oneof(scalar, fc.constant([]), fc.constant({ a: 1 })), { minLength: 1, maxLength: 20 }),
    minimum: number,
    exclusiveMaximum: number,
    multipleOf: fc.constantFrom(2, 3, 0.1),
    minLength: small,
    maxLength: small,
    format: fc.constant("email"),
    pattern: fc.constantFrom("^a", "^.$", "^(a+)+$", "\\d", "(?=a)"),
  };
  const keywords = {
    ...leaves,
    items: inner,
    prefixItems: several,
    contains: inner,
    minItems: small,
    maxItems: small,
    uniqueItems: fc.boolean(),
    properties: record(inner),
    required: fc.uniqueArray(key, { maxLength: 2 }),
    additionalProperties: inner,
    patternProperties: inner.map((it) => ({ "^[ab]": it })),
    propertyNames: inner,
    minProperties: small,
    maxProperties: small,
    dependentRequired: record(fc.uniqueArray(key, { maxLength: 2 })),
    dependentSchemas: record(inner),
    unevaluatedProperties: inner,
    allOf: several,
    not: inner,
    if: inner,
    else: inner,
    anyOf: fc.oneof(several, fc.array(fc.oneof(tagged, tagged, inner), { minLength: 2, maxLength: 4 })),
    oneOf: fc.oneof(several, fc.array(fc.oneof(tagged, tagged, inner), { minLength: 2, maxLength: 4 })),
  };
  const some = (from: Record<string, fc.Arbitrary<unknown>>) =>
    fc
      .array(fc.oneof(...Object.entries(from).map(([word, it]) => it.map((given) => [word, given]))), {
        minLength: 1,
        maxLength: 3,
      })
      .map((entries) => Object.fromEntries(entries));
  const recursive = fc.constant({ items: { $ref: "#" } });
  return {
    schema: fc.oneof(
      { maxDepth: 2 },
      fc.oneof(fc.boolean(), some(leaves), some(leaves), recursive),
      some(keywords),
      some(keywords),
      some(keywords),
    ),
  };
});

const { definition } = fc.letrec<{ definition: unknown }>((tie) => {
  const inner = tie("definition");
  const word = fc.constantFrom(
    "string",
    "number",
    "unknown",
    "unknown",
    "string.trim",
    "string.integer.parse",
    "string.upper |> string < 2",
    "'a' | 1 | null",
    "undefined",
    "bigint",
    "Date",
    "object",
    "number % 2",
    "Array.liftFrom<number>",
    "string.email",
    "boolean",
  );
  const member = fc.oneof(
    inner,
    inner.map((it) => [it, "?"]),
    fc.constantFrom<unknown>(
      "number = 1",
      "string.trim = ' x '",
      ["unknown", "=", { a: [] }],
      ["number", "=", () => 2],
    ),
  );
  const policy = fc.constantFrom<object>(
    {},
    {},
    { "+": "delete" },
    { "+": "reject" },
    { "[string]": "string.trim | number" },
    { "[/^[ab]/]": "string.trim", "+": "delete" },
  );
  return {
    definition: fc.oneof(
      { maxDepth: 2 },
      word,
      fc.tuple(record(member), policy).map(([shape, more]) => ({ ...shape, ...more })),
      fc.array(member, { maxLength: 2 }),
      inner.map((it) => [it, "[]"]),
      inner.map((it) => ["...", [it, "[]"], "string.trim"]),
      fc.tuple(inner, fc.constantFrom("|", "|", "&", "|>"), inner),
      inner.map((it) => [it, "=>", (given: unknown, context: { path: unknown }) => [given, context.path]]),
      inner.map((it) => [it, ":", (given: unknown) => Boolean(given)]),
    ),
  };
});

function agree(source: fc.Arbitrary<unknown>, build: (source: unknown) => Type): void {
  let [valid, invalid] = [0, 0];
  const property = fc.property(source, fc.array(value, { minLength: 12, maxLength: 12 }), (given, values) => {
    let hot: Type;
    try {
      hot = heated(build(given));
    } catch (error) {
      assert.ok(error instanceof DefinitionError, String(error));
      return;
    }
    for (let call = 0; call < 3; call++) hot.allows(null);
    for (const input of values) {
      const [expected, actual] = [unused(hot)(input), hot(input)];
      assert.deepEqual(plainly(actual), plainly(expected));
      // `allows` never asks the interpreter about a failure, so that it shows a wrong refusal too.
      assert.equal(hot.allows(input), unused(hot).allows(input));
      if (expected instanceof type.errors) invalid++;
      else valid++;
    }
  });
  fc.assert(property, { seed: SEED, numRuns: RUNS });
  assert.ok(Math.min(valid, invalid) > RUNS / 2, `${valid} valid and ${invalid} invalid values`);
}

test("the tiers agree on JSON Schemas", () => agree(jsonSchema, (it) => fromJsonSchema(it as object)));
test("the tiers agree on definitions, with conversions and callbacks", () => agree(definition, type.raw));

test("generated code serves from the third call on", () => {
  for (const workload of ["flat-small", "query", "file-edit", "rows", "tree"]) {
    const load = (name: string) =>
      JSON.parse(readFileSync(join(ROOT, "cases/workloads", workload, `${name}.json`), "utf8"));
    const [schema, valid] = [fromJsonSchema(load("schema")), load("valid")];
    const calls = [1, 2, 3, 4].map(() => interpreted(() => assert.equal(schema(valid), valid)) > 0);
    assert.deepEqual(calls, [true, true, false, false], workload);
    assert.ok(schema(load("invalid")) instanceof type.errors);
  }
  const converting = heated(
    type({ n: "number = 1", s: type("string.trim").pipe((it) => it.length), "+": "delete" }),
  );
  assert.equal(
    interpreted(() => assert.deepEqual(converting({ s: " a ", x: 1 }), { s: 1, n: 1 })),
    0,
  );
});

test("a callback runs once for each value, also when the hot tier hands it over", () => {
  const seen: unknown[] = [];
  const build = () =>
    type({
      list: type("number")
        .pipe((it, { path }) => seen.push([it, ...path]))
        .array(),
      last: "string",
    });
  inBothTiers(build, (schema) => {
    seen.length = 0;
    assert.deepEqual(faults(schema({ list: [7, 8], last: 1 })), ["domain@last"]);
    assert.deepEqual(seen, [
      [7, "list", 0],
      [8, "list", 1],
    ]);
  });
});

test("keys, literals and patterns stay data", () => {
  for (const text of ['"];throw 1//', "\\", "`${process.exit(1)}`", "*/\n\u2028'", "fuel", "__proto__"]) {
    const pattern = `^${text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}$`;
    const schema = {
      properties: { [text]: { const: text, pattern }, p: { pattern } },
      required: [text],
      additionalProperties: false,
    };
    const [hot, valid] = [heated(fromJsonSchema(schema)), { [text]: text, p: text }];
    assert.equal(
      interpreted(() => assert.equal(hot(valid), valid)),
      0,
      text,
    );
    assert.deepEqual(faults(hot({ p: "x" })), [`required@${text}`, "pattern@p"]);
  }
});

test("only own keys count, and `__proto__` is an ordinary one", () => {
  inBothTiers(
    () => type.raw({ ["__proto__"]: { admin: "boolean = true" }, "toString?": "string", "+": "delete" }),
    (schema) => {
      const output = schema(JSON.parse('{"__proto__": {}, "x": 1}')) as object;
      assert.equal(Object.getPrototypeOf(output), Object.prototype);
      assert.equal(JSON.stringify(output), '{"__proto__":{"admin":true}}');
      assert.deepEqual(faults(schema({})), ["required@__proto__"]);
    },
  );
  const [open, closed] = [heated(type({ admin: "boolean" })), heated(type({ "a?": "1", "+": "reject" }))];
  Reflect.set(Object.prototype, "admin", true);
  try {
    assert.deepEqual(
      [open.allows({}), open({}) instanceof type.errors, closed.allows({})],
      [false, true, true],
    );
  } finally {
    Reflect.deleteProperty(Object.prototype, "admin");
  }
});

test("a declared key that is not enumerable counts, and hides no other key", () => {
  const hiding = (others: object) => Object.defineProperty({ ...others }, "a", { value: 1 });
  for (const count of [0, 20, 70]) {
    const more = Object.fromEntries(Array.from({ length: count }, (_, at) => [`k${at}?`, "number"]));
    const check = (rules: object, test: (schema: Type) => void) =>
      inBothTiers(() => type.raw({ a: "number", ...more, ...rules }), test);
    check({ "+": "reject" }, (it) => assert.deepEqual(faults(it(hiding({ x: 1 }))), ["undeclared@x"]));
    check({ "+": "reject" }, (it) => assert.equal(it.allows(hiding({ x: 1 })), false));
    check({ "+": "delete" }, (it) => assert.deepEqual(it(hiding({ x: 1 })), { a: 1 }));
    check({ b: "number = 2" }, (it) => assert.deepEqual(it(hiding({})), { a: 1, b: 2 }));
  }
  for (const rule of [
    { additionalProperties: { type: "string" } },
    { maxProperties: 1 },
    { propertyNames: { const: "x" } },
    { patternProperties: { a: { type: "string" } } },
  ]) {
    const build = () => fromJsonSchema({ properties: { a: {} }, ...rule });
    inBothTiers(build, (schema) => errorsOf(schema(hiding({ x: 1 }))));
  }
});

test("a key that is not enumerable counts only for the rules that name it", () => {
  const hiding = (others: object) => Object.defineProperty({ ...others }, "a", { value: 1 });
  const cases: [object, object][] = [
    [{ x: "string", "+": "reject" }, { x: "" }],
    [{ x: "string", "+": "delete" }, { x: "" }],
    [{ "[string]": "string" }, { x: "" }],
    [{ y: "number = 2" }, { x: "", y: 2 }],
  ];
  for (const [inner, output] of cases)
    inBothTiers(
      () => type.raw({ "a?": "number", inner }),
      (schema) => assert.deepEqual(schema({ inner: hiding({ x: "" }) }), { inner: output }),
    );
  // An output must keep what another part requires of the same value.
  inBothTiers(
    () => type.raw({ y: "number = 2" }).and(fromJsonSchema({ allOf: [{ required: ["a"] }, {}] })) as Type,
    (schema) => assert.deepEqual(schema(hiding({})), { a: 1, y: 2 }),
  );
  inBothTiers(
    () =>
      fromJsonSchema({ properties: { x: {} }, required: ["a"], additionalProperties: { type: "string" } }),
    (schema) => assert.deepEqual(faults(schema(hiding({}))), ["domain@a"]),
  );
});

test("a closed object of many keys finds an undeclared one among keys in any order", () => {
  const keys = Array.from({ length: 16 }, (_, at) => `k${at}`);
  const hot = heated(type.raw({ ...Object.fromEntries(keys.map((it) => [`${it}?`, "1"])), "+": "reject" }));
  const lists = fc.oneof(fc.subarray([...keys, "x"]), fc.shuffledSubarray([...keys, "x"]));
  for (const list of fc.sample(lists, { seed: SEED, numRuns: 200 })) {
    const value = Object.fromEntries(list.map((it) => [it, 1]));
    assert.equal(hot(value) === value, !list.includes("x"), list.join());
  }
});

test("the interpreter serves where code generation is forbidden", () => {
  const script = `const T = require("callpact").type({ n: "number = 1" });
    console.log(JSON.stringify([{}, {}, {}, {}, { n: "" }].map((it) => T(it).summary ?? T(it))))`;
  const printed = execFileSync(process.execPath, ["--disallow-code-generation-from-strings", "-e", script], {
    cwd: ROOT,
  });
  assert.deepEqual(JSON.parse(String(printed)), [
    { n: 1 },
    { n: 1 },
    { n: 1 },
    { n: 1 },
    "n must be a number (was a string)",
  ]);
});

test("a new schema is itself, whatever has been built since", () => {
  const [first, second] = [type("'first draft'"), type("'second draft'")];
  assert.deepEqual(
    [first, second].map((schema) => schema("second draft") instanceof type.errors),
    [true, false],
  );
  const building = {
    get a() {
      return type("'third draft'")("third draft");
    },
  };
  assert.deepEqual(faults(type({ a: "'fourth draft'", b: "1" })(building)), ["unit@a", "required@b"]);
});
