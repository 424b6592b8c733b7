/** `type` and its methods, at run time. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { DefinitionError, fromJsonSchema, scope, TraversalError, type Type, type } from "callpact";

import { errorsOf, faults, inBothTiers } from "./support.js";

/** Checks in both tiers that the schema takes the first values as they are, and refuses the others. */
function sorts(build: () => Type, valid: unknown[], invalid: unknown[]): void {
  for (const value of valid)
    inBothTiers(build, (schema) => assert.equal(schema(value), value, `${build} on ${String(value)}`));
  for (const value of invalid)
    inBothTiers(build, (schema) =>
      assert.ok(schema(value) instanceof type.errors, `${build} on ${String(value)}`),
    );
}

function gives(build: () => Type, input: unknown, output: unknown): void {
  inBothTiers(build, (schema) => assert.deepEqual(schema(input), output));
}

function says(build: () => Type, input: unknown, summary: string): void {
  inBothTiers(build, (schema) => assert.equal(errorsOf(schema(input)).summary, summary));
}

test("errors are a list with a summary, paths and data", () => {
  const schema = type({ a: { b: "string[]" }, n: "number.integer > 5" });
  const errors = errorsOf(schema({ a: { b: ["", 1] } }));
  assert.equal(errors.summary, "a.b[1] must be a string (was a number)\nn must be an integer (was missing)");
  assert.deepEqual(
    [...errors].map((it) => it.code),
    ["domain", "required"],
  );
  assert.equal(errors.byPath["a.b.1"]?.data, 1);
  assert.equal(errors.byPath["constructor"], undefined);
  assert.ok(!(errors.filter(Boolean) instanceof type.errors));
  assert.throws(
    () => schema.assert(null),
    (it) => it instanceof TraversalError && it.errors.length === 1,
  );
  says(() => schema.pick("n"), { n: 1.5 }, "n (1.5) must be...\n  ◦ an integer\n  ◦ more than 5");
});

test("a mistake in a definition is thrown with its place", () => {
  assert.throws(() => type.raw({ a: { b: "strng" } }), {
    name: "DefinitionError",
    path: ["a", "b"],
    message: /did you mean `string`/,
  });
  const cyclic: Record<string, unknown> = {};
  cyclic["self"] = cyclic;
  for (const definition of [
    5,
    undefined,
    cyclic,
    { "\0embedded": "string" },
    new Map(),
    ["string", "=>", 1],
    "d'never'",
    { a: ["number", "=", "x"] },
  ]) {
    assert.throws(() => type.raw(definition), DefinitionError);
  }
});

test("JavaScript's own values have keywords and literals", () => {
  class Animal {
    legs = 4;
  }
  class Pack extends Array {}
  const symbol = Symbol("one");
  sorts(() => type("undefined | bigint"), [undefined, 1n], [null, 1]);
  sorts(() => type("number"), [-0, 1e300], [NaN, Infinity, 1n]);
  sorts(() => type("number.NaN | 10n | Key"), [NaN, 10n, symbol, ""], [11n, 10]);
  sorts(() => type("Date"), [new Date()], [new Date(NaN), {}, "2020-01-01"]);
  sorts(
    () => type("d'2020-01-01' < Date <= d'2021-01-01'"),
    [new Date("2021-01-01")],
    [new Date("2020-01-01"), new Date("2022-01-01")],
  );
  sorts(() => type("Map | Function | Error"), [new Map(), () => 1, new TypeError()], [new Set(), {}]);
  sorts(() => type("instanceof", Animal, Pack), [new Animal(), new Pack()], [{ legs: 4 }, [], null]);
  sorts(() => type({ legs: "4" }), [new Animal()], [Object.create({ legs: 4 }), new Date()]);
  sorts(
    () => type.enumerated("a", 1, undefined, 2n, symbol, new Date(5)),
    ["a", 1, undefined, 2n, symbol, new Date(5)],
    [2, Symbol("one"), new Date(6)],
  );
  sorts(() => type.valueOf({ 0: "Red", Red: 0, Blue: "b" }), [0, "b"], ["Red"]);
  sorts(() => type({ a: "undefined" }), [{ a: undefined }], [{}]);
  sorts(() => type(/^a\/b$/i), ["A/b"], ["ab"]);
  gives(() => type("string.date.iso.parse"), "2020-02-29", new Date("2020-02-29"));
  gives(() => type("parse.bigint"), "12345678901234567890", 12345678901234567890n);
  gives(() => type("string.url.parse").pipe((url) => url.host), "https://example.org/a", "example.org");
  gives(() => type("x/(\\d+)/").pipe((match) => match[1]), "a12", "12");
  gives(() => type("undefined").or(type("Date").pipe((it) => it.getTime())), new Date(7), 7);
  says(() => type("string.date.parse"), "2021-02-31", 'must be a date (was "2021-02-31")');
  says(
    () => type.Date.atOrAfter(1000),
    new Date(0),
    "must be a Date at or after 1970-01-01T00:00:01.000Z (was the Date 1970-01-01T00:00:00.000Z)",
  );
  gives(() => type("'2020' & string.date.parse"), "2020", new Date("2020"));
  assert.throws(() => type("Date & bigint"), DefinitionError);
});

test("every keyword is a property of `type`", () => {
  let count = 0;
  const visit = (keywords: object) => {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(keywords))) {
      if (get) visit(Reflect.get(keywords, name));
      count += Number(Boolean(get));
    }
  };
  visit(type.keywords);
  assert.ok(count > 90);
  sorts(() => type.raw(type.string.uuid.v4), ["9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"], ["9b1deb4d"]);
});

test("bounds and patterns are methods too", () => {
  sorts(() => type.number.atLeast(2).atMost(6).divisibleBy(2), [2, 6], [0, 3, 8]);
  sorts(() => type.number.moreThan(-1).lessThan(1).nonNegative(), [0, 0.5], [-0.5, 1]);
  sorts(() => type.number.positive().or(type.number.negative()), [1, -1], [0]);
  sorts(() => type.number.nonPositive(), [0], [1]);
  sorts(() => type.string.atLeastLength(2).atMostLength(2), ["ab", "😀😀"], ["😀", "abc"]);
  sorts(() => type.string.array().moreThanLength(0).lessThanLength(2), [["a"]], [[], ["a", "b"]]);
  sorts(() => type.string.exactlyLength(2).matching(/^a/).matching("b$"), ["ab"], ["bb", "aab"]);
  sorts(() => type.Date.laterThan(0).earlierThan(5).atOrBefore(3), [new Date(3)], [new Date(0), new Date(4)]);
  assert.throws(() => type.boolean.atLeast(1), DefinitionError);
});

test("defaults are fresh in every output, and the input never changes", () => {
  let made = 0;
  const build = () =>
    type({
      id: type.number.default(() => ++made),
      tags: ["string[]", "=", []],
      at: ["Date", "=", new Date(0)],
      big: ["bigint", "=", 1n],
      day: "string.date.parse = '2020-01-01'",
    });
  inBothTiers(build, (schema) => {
    const [first, second] = [schema.assert(Object.freeze({})), schema.assert({})];
    assert.deepEqual(first, {
      id: made - 1,
      tags: [],
      at: new Date(0),
      big: 1n,
      day: new Date("2020-01-01"),
    });
    assert.ok(first.tags !== second.tags && first.at !== second.at);
  });
  says(() => type.raw({ n: ["number", "=", () => null] }), {}, "n must be a number (was null)");
  const kept = new Map();
  inBothTiers(
    () => type({ n: "number = 1", kept: "unknown" }),
    (schema) => assert.equal(schema.assert({ kept }).kept, kept),
  );
  assert.doesNotThrow(() =>
    type({ at: type("string.date.parse").to("Date > d'2000-01-01'").default("2020-01-01") }),
  );
});

test("callbacks convert, narrow and filter", () => {
  gives(
    () =>
      type.string.pipe(
        (it) => it.length,
        (it) => it * 2,
        type("number > 1"),
      ),
    "ab",
    4,
  );
  gives(() => type.string.pipe(() => undefined), "", undefined);
  gives(() => type("string.json.parse").to({ a: "number = 1" }), "{}", { a: 1 });
  gives(
    () =>
      type("string.integer.parse")
        .filter((it) => it.length === 2)
        .narrow((it) => it > 10),
    "12",
    12,
  );
  says(
    () => type("string.integer.parse").filter((it, ctx) => it.length === 2 || ctx.mustBe("two digits")),
    "1",
    'must be two digits (was "1")',
  );
  says(
    () => type({ n: type.number.describe("a count").narrow((_, ctx) => ctx.mustBe("even")) }),
    { n: 1 },
    "n must be even (was 1)",
  );
  says(
    () =>
      type({
        a: type({ b: "1" }).narrow((_, ctx) => ctx.reject({ relativePath: ["b"], problem: "is wrong" })),
      }),
    { a: { b: 1 } },
    "a.b is wrong",
  );
  says(() => type.string.pipe((_, ctx) => ctx.error("short")), "a", 'must be short (was "a")');
  says(
    () => type({ a: type.unknown.pipe((it) => type({ b: "1" })(it)) }),
    { a: {} },
    "a.b must be 1 (was missing)",
  );
  says(
    () => type.string.pipe.try(() => assert.fail("no")),
    "",
    "must be convertible, but the conversion threw: no",
  );
  const failure = new RangeError("mine");
  inBothTiers(
    () =>
      type.string
        .narrow(() => {
          throw failure;
        })
        .or("string"),
    (schema) =>
      assert.throws(
        () => schema(""),
        (it) => it === failure,
      ),
  );
  inBothTiers(
    () => type.string.narrow((async () => false) as never),
    (schema) => assert.throws(() => schema(""), /synchronous/),
  );
});

test("`allows`, `in` and `out` see one side", () => {
  const schema = type({
    n: type("string.integer.parse")
      .pipe(() => assert.fail())
      .to("number"),
    d: "boolean = true",
  });
  assert.deepEqual([{ n: "1" }, { n: 1 }, { n: "1" }, { n: "x" }].map(schema.allows), [
    true,
    false,
    true,
    false,
  ]);
  sorts(() => type.raw(schema.in), [{ n: "1" }], [{ n: 1 }]);
  sorts(() => type.raw(schema.out), [{ n: 1, d: false }], [{ n: 1 }, { n: "1", d: true }]);
});

test("`configure` rewords a value's own faults", () => {
  says(() => type({ a: type.string.describe("a name") }), { a: 1 }, "a must be a name (was a number)");
  says(() => type({ a: "1" }).configure({ message: "no" }), { a: 2 }, "a must be 1 (was 2)");
  const secret = () =>
    type("string > 8").configure({
      actual: (data) => `${String(data).length} long`,
      problem: (it) => `${it.code}: ${it.actual}`,
    });
  says(() => type({ password: secret() }), { password: "abc" }, "password min: 3 long");
});

test("objects are reshaped", () => {
  const base = type({ a: "string", "b?": "number", c: { d: "boolean = true" } });
  sorts(() => base.pick("a", "b").required(), [{ a: "", b: 1 }], [{ a: "" }]);
  sorts(() => base.omit("c").partial().merge({ a: "null" }), [{ a: null }], [{}, { a: "" }]);
  sorts(() => base.keyof(), ["a", "c"], ["d"]);
  sorts(() => base.get("c", "d"), [true], [1]);
  sorts(() => base.omit("c").onUndeclaredKey("reject"), [{ a: "" }], [{ a: "", z: 1 }]);
  gives(() => base.onDeepUndeclaredKey("delete"), { a: "", z: 1, c: { z: 1 } }, { a: "", c: { d: true } });
  assert.deepEqual(
    base.props.map(({ key, kind }) => [key, kind]),
    [
      ["a", "required"],
      ["b", "optional"],
      ["c", "required"],
    ],
  );
  const mapped = () =>
    base
      .onUndeclaredKey("reject")
      .map((it) => (it.key === "c" ? [] : { ...it, key: `${it.key}?`, value: it.value.array() }));
  sorts(mapped, [{ "a?": [""] }], [{}, { "a?": [""], c: 1 }]);
  assert.deepEqual(
    [base.extends({ a: "string" }), base.equals({ a: "string" }), base.overlaps("string")],
    [true, false, false],
  );
  sorts(() => type("1 | 2 | string").extract("number").exclude("2"), [1], [2, ""]);
});

test("scopes, modules and generics", () => {
  const ids = type.module({ root: "number.integer", short: "root < 10" });
  const built = scope({
    ids,
    "#Name": type.string.narrow((it) => it !== ""),
    Task: { id: "ids.short", "name?": "Name", "subtasks?": "Task[]" },
    "Page<t>": { items: "t[]" },
  });
  sorts(
    () => built.type("Page<Task | ids>"),
    [{ items: [11, { id: 1, subtasks: [{ id: 2 }] }] }],
    [{ items: [{ id: 10 }] }, { items: [{ id: 1, name: "" }] }],
  );
  assert.deepEqual(Object.keys(built.export()), ["ids", "Task", "Page"]);
  sorts(() => built.resolve("Task").or("Name"), ["a"], [""]);
  sorts(
    () => scope({ ...built.import("Task"), Two: ["Task", "Task"] }).export().Two,
    [[{ id: 1 }, { id: 2 }]],
    [[{ id: 1 }]],
  );
  const late: { type(definition: never): unknown } = scope({
    A: "string",
    B: (): unknown => late.type("A[]" as never),
  });
  sorts(() => type.raw(late.type("B" as never)), [["a"]], ["a"]);
  sorts(() => type("<t>", { box: "t" })("Date"), [{ box: new Date() }], [{ box: 1 }]);
  sorts(() => scope({ Box: type.generic("<t>", "t[]") }).type("Box<1>"), [[1]], [[2]]);
  const Keyed = type.generic(["k", "string"], "v")({ key: "k", value: "v" });
  sorts(() => Keyed("'a'", "1"), [{ key: "a", value: 1 }], [{ key: "b", value: 1 }]);
  assert.throws(() => Keyed("1", "1"), DefinitionError);
  sorts(() => type.record("string", type.or("1", "2", "null")), [{ a: null }], [{ a: 3 }]);
  sorts(() => type.and({ a: "1" }, type.merge({ b: "1" }, { b: "2" })), [{ a: 1, b: 2 }], [{ a: 1, b: 1 }]);
});

test("`type.fn` checks arguments and results", () => {
  const repeat = type.fn(
    "string.trim",
    "number = 2",
    ":",
    "string <= 4",
  )((text, times) => text.repeat(times));
  assert.equal(repeat(" ab "), "abab");
  assert.throws(() => repeat("ab", 3), TraversalError);
  assert.throws(() => repeat(1 as never), /\[0\] must be a string/);
  assert.equal(repeat.raw(" ", 5), "     ");
});

test("JSON Schema goes out and comes in", () => {
  const schema = type({ at: "Date", id: "bigint | undefined", n: "string.integer.parse = '1'" });
  const [at, id] = [{ type: "string", format: "date-time" }, { type: "integer" }];
  assert.deepEqual(schema.pick("at", "id").toJsonSchema(), {
    type: "object",
    properties: { at, id },
    required: ["at", "id"],
  });
  assert.deepEqual(schema.toJsonSchema({ io: "output" })["required"], ["at", "id", "n"]);
  assert.deepEqual(
    type(["1"]).toJsonSchema({ target: "draft-07", dialect: "mine", description: "d" })["$schema"],
    "mine",
  );
  assert.equal(type.string.toJsonSchema({ target: "draft-07", dialect: null })["$schema"], undefined);
  const fallback = ({ base }: { base: object }) => ({ ...base, "x-checked": true });
  assert.deepEqual(type.string.narrow(Boolean).toJsonSchema({ fallback }), {
    type: "string",
    "x-checked": true,
  });
  assert.deepEqual(type.string.pipe(Number).toJsonSchema({ io: "output" }), {});
  assert.deepEqual(type({ s: type.withJsonSchema("symbol", { const: 1 }) }).toJsonSchema()["properties"], {
    s: { const: 1 },
  });
  assert.throws(() => type.withJsonSchema("string.trim", {}), DefinitionError);
  sorts(
    () => fromJsonSchema({ $ref: "urn:id" }, { documents: { "urn:id": { format: "email" } } }),
    ["a@b.co"],
    ["a"],
  );
  sorts(() => fromJsonSchema({ format: "email" }, { formats: false }), ["a"], []);
});

test("every schema is a Standard Schema, and its JSON Schema is a fresh copy", () => {
  const { version, validate, jsonSchema } = type({ n: "number = 1" })["~standard"];
  assert.deepEqual([version, validate({})], [1, { value: { n: 1 } }]);
  assert.deepEqual(
    validate({ n: "" }).issues?.map(({ path, message }) => [path, message]),
    [[["n"], "n must be a number (was a string)"]],
  );
  const first = jsonSchema.input({ target: "draft-07" });
  Reflect.deleteProperty(first["properties"] as object, "n");
  assert.deepEqual(jsonSchema.input({ target: "draft-07" })["properties"], {
    n: { type: "number", default: 1 },
  });
  assert.deepEqual(jsonSchema.output({ target: "draft-2020-12" })["required"], ["n"]);
  assert.throws(() => jsonSchema.input({ target: "openapi-3.0" }), /target/);
});

test("limits are adjustable", () => {
  assert.deepEqual(faults(type("string[]").withLimits({ errors: 1 })([1, 2])), ["domain@0"]);
  inBothTiers(
    () => type("string[][]").withLimits({ depth: 1 }),
    (schema) => assert.deepEqual(faults(schema([[""]])), ["limit@0"]),
  );
});

test("ES modules and CommonJS share one instance", async () => {
  const [imported, required] = [await import("callpact"), require("callpact")];
  assert.deepEqual(
    Object.keys(required).filter((name) => Reflect.get(imported, name) !== required[name]),
    [],
  );
});
