/** The errors and outputs of the generated code are the interpreter's, on values that are nearly valid. */

import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, types } from "node:util";

import { fromJsonSchema, type Type, type } from "callpact";
import * as z from "callpact/zod";
import fc from "fast-check";

import { errorsOf, faults, heated, interpreted, plainly, unused } from "./support.js";

const RUNS = Number(process.env["CALLPACT_RUNS"] ?? 600);

const Row = type({
  id: "0 < number.integer % 2 <= 100",
  name: "2 <= string <= 5",
  "state?": "'new' | 'done' | null",
  size: "string.digits | number > 1 | boolean",
  "mail?": type("string.email").describe("an address"),
  "code?": type(/^a/).and(/b$/).configure({ problem: "is odd" }),
  "note?": type("string").configure({ message: "no note" }),
  "shown?": type("number < 1").configure({ actual: "0.5" }),
  count: "number = 1",
  "+": "reject",
});
const Order = type({
  rows: Row.array().atMostLength(3),
  "first?": Row.or("null"),
  "an action": type({ kind: "'a'", x: "string.trim |> string > 0" }).or({ kind: "'b'", y: "number[]" }),
  shape: type({ radius: "number" }).or({ width: "number", height: "number" }),
  pair: ["string", "number?"],
  map: { "[string]": "number | null" },
  json: type("string.json.parse").to({ a: "string" }),
  made: ["string[]", "=", () => []],
  "+": "delete",
});
const row = () => ({
  id: 2,
  name: "abc",
  state: "new",
  size: 2,
  mail: "a@b.co",
  code: "ab",
  note: "",
  shown: 0,
});
const order = () => ({
  shape: { width: 1, height: 2 },
  extra: 1,
  rows: [row(), row()],
  first: row(),
  "an action": { kind: "a", x: " a" },
  pair: ["a", 1],
  map: { a: 1, "b c": null, é: 2 },
  json: '{"a":""}',
});

const replacement = fc.constantFrom<unknown>(
  ...[
    [undefined, null, true, false, 0, -0, 3, 102, 0.5, -1.5, 1e21, NaN, 1n, new Date(0)],
    ["", " ", "a", "b", "12", "{}", 'a"\n', "😀".repeat(30), "x".repeat(41), "y".repeat(50), "\ud800"],
    [[], [1], [1, 2, 3, 4], {}, { kind: "b" }, Object.create({ kind: "a" })],
  ].flat(),
);
const newKey = fc.constantFrom("other", "", "a.b", "__proto__", "日本", "\ud800", "7");

/** `root` with a few members replaced, removed, moved to the end or added. */
function edited(root: object, edits: [number, number, unknown, string][]): object {
  const places: [Record<string, unknown>, string][] = [];
  const visit = (value: unknown) => {
    if (typeof value !== "object" || value === null) return;
    for (const [key, inner] of Object.entries(value)) {
      places.push([value as Record<string, unknown>, key]);
      visit(inner);
    }
  };
  visit(root);
  for (const [at, how, value, added] of edits) {
    const [holder, key] = places[at % places.length]!;
    const old = holder[key];
    if (how < 2) delete holder[key];
    const [target, given] = how === 1 ? [key, old] : [how === 2 ? added : key, value];
    if (how > 0)
      Object.defineProperty(holder, target, { value: given, enumerable: true, configurable: true });
  }
  return root;
}

function agree(built: object, valid: () => object): void {
  const schema = built as Type;
  const hot = heated(schema);
  const edit = fc.tuple(fc.nat(999), fc.nat(6), replacement, newKey);
  for (const edits of fc.sample(fc.array(edit, { maxLength: 4 }), { seed: 8, numRuns: RUNS * 2 })) {
    const [value, untouched] = [edited(valid(), edits), edited(valid(), edits)];
    assert.deepEqual(plainly(hot(value)), plainly(unused(schema)(value)), inspect(value, { depth: 5 }));
    assert.equal(inspect(value, { depth: 5 }), inspect(untouched, { depth: 5 }));
  }
}

test("a definition", () => agree(Order, order));
test("with a limit on errors", () => agree(Order.withLimits({ errors: 2 }), order));
test("its JSON Schema", () => agree(fromJsonSchema(Order.omit("json").toJsonSchema({ io: "input" })), order));
test("a Zod-style schema", () => {
  const Item = z.object({
    id: z.int().min(1, "too small"),
    name: z
      .string()
      .max(5)
      .refine((it) => it !== "a"),
    state: z.enum(["new", "done"]).nullish(),
    size: z.number().default(3),
    mail: z.email().optional(),
  });
  agree(
    z.object({ rows: z.array(Item), first: Item.optional(), map: z.record(z.number().nullable()) }),
    order,
  );
});

test("a failure that has been seen before does not go to the interpreter", () => {
  const schema = heated(Order);
  const spoilt = (id: number, name: string) => ({
    ...order(),
    json: '{"a":""}',
    rows: [row(), { ...row(), id, name }],
  });
  const onlyJson = interpreted(() => schema(order()));
  schema(spoilt(102, "a"));
  const reads = interpreted(() =>
    assert.equal(
      errorsOf(schema(spoilt(104, ""))).summary,
      "rows[1].id must be at most 100 (was 104)\nrows[1].name must be at least length 2 (was 0)",
    ),
  );
  assert.equal(reads, onlyJson);
});

test("errors are plain data, which a later change of the value does not reach", () => {
  const schema = heated(type({ list: "(number < 5)[]" }));
  for (const number of [7, 8]) {
    const value = { list: [1, number] };
    const errors = errorsOf(schema(value));
    value.list.fill(1);
    const problem = `must be less than 5 (was ${number})`;
    const expected = {
      code: "max",
      path: ["list", 1],
      expected: "less than 5",
      actual: `${number}`,
      problem,
    };
    assert.deepEqual(structuredClone(errors), [{ ...expected, message: `list[1] ${problem}` }]);
  }
});

test("a value that is valid when it is read again is not refused", () => {
  const schema = heated(type({ a: type({ b: "1" }).or({ c: "1" }) }));
  let reads = 0;
  const value = {
    a: {
      get b() {
        return reads++ === 0 ? 2 : 1;
      },
    },
  };
  assert.equal(schema(value), value);
});

test("many faults stop at the limit", () => {
  for (const item of ["number", "number > 1 | number < -1", { a: "string" }]) {
    const schema = type.raw([item, "[]"]);
    for (const value of ["a", 0, {}].map((it) => Array.from({ length: 300 }, () => it)))
      assert.deepEqual(plainly(heated(schema)(value)), plainly(unused(schema)(value)));
  }
});

test("a callback may call its own schema", () => {
  const schema: Type = heated(
    type({ a: "string", b: type("number").narrow(() => !!schema({ a: 1, b: "" })), c: "1" }),
  );
  assert.deepEqual(faults(schema({ a: 1, b: 1, c: 2 })), ["domain@a", "unit@c"]);
});

test("functions that refuse or word a part run once, and only that part goes to the interpreter", () => {
  const seen: unknown[] = [];
  const isPositive = (it: number) => (seen.push(it), it > 0);
  const problem = () => (seen.push("worded"), "is no name");
  const Item = type({ n: type("number").narrow(isPositive), name: type("string").configure({ problem }) });
  const schema = heated(Item.narrow((it, context) => it.n !== 5 || context.mustBe("not five")).array());
  const value = [1, -2, 3, 4, 5].map((n) => ({ n, name: n === 3 ? null : "" }));
  const expected = plainly(unused(schema)(value));
  const calls = seen.splice(0);
  assert.deepEqual(calls, [1, -2, 3, 4, 5, "worded"]);
  assert.equal(
    interpreted(() => assert.deepEqual(plainly(schema(value)), expected)),
    1,
  );
  assert.deepEqual(seen, calls);
});

test("a function that refuses many parts runs once on each", () => {
  let calls = 0;
  const schema = heated(type({ n: type("number").narrow((it) => (calls++, it % 2 === 0)) }).array());
  const rows = Array.from({ length: 150 }, (_, n) => ({ n }));
  const odd = rows.filter(({ n }) => n % 2 === 1).map(({ n }) => `predicate@${n}.n`);
  assert.deepEqual([faults(schema(rows)), calls], [odd, 150]);
});

test("the error of `safeParse` is a plain member, and is like the one that `parse` throws", () => {
  const schema = z.object({ a: z.string(), b: z.number() });
  const result = schema.safeParse({ a: 1 });
  const { error } = { ...result };
  assert.ok(error instanceof z.ZodError && error instanceof Error);
  assert.throws(
    () => schema.parse({ a: 1 }),
    (thrown) => {
      assert.deepEqual([String(error), JSON.stringify(error)], [String(thrown), JSON.stringify(thrown)]);
      return true;
    },
  );
  assert.match(inspect(result), /a must be a string/);
  // Node needs both to report a rejection, and to hand the error to another thread.
  assert.ok(types.isNativeError(error) && Object.hasOwn(error, "stack"));
  assert.match(structuredClone(error).message, /a must be a string/);
});

test("a plain union of objects", () => {
  const Shape = type({ size: "number > 1", "name?": "string", "+": "reject" })
    .or({ size: "string", list: "number[]", inner: { a: "boolean" } })
    .or({ other: "number", "list?": "string[]" })
    .or("null");
  agree(Shape, () => ({ size: "a", list: [1, 2], inner: { a: true } }));
  agree(type({ a: Shape, b: Shape }), () => ({ a: { size: 2, name: "" }, b: { other: 1, list: [""] } }));
  const hot = heated(Shape);
  hot({ size: 0 });
  assert.equal(
    interpreted(() => assert.deepEqual(faults(hot({ size: -1 })), ["union@"])),
    0,
  );
});
