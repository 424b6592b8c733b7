import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, isDeepStrictEqual } from "node:util";

import * as real from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { parse } from "callpact";
import { type Static, type TSchema, Type } from "callpact/typebox";

import { VALUES } from "./builder-values.js";
import { accepted, exactly } from "./support.js";

type T = typeof Type;
const pair = (T: T) => T.Object({ a: T.String(), b: T.Optional(T.Number()) });
const shapes = (T: T) =>
  T.Union([
    T.Object({ kind: T.Literal("circle"), r: T.Number() }),
    T.Object({ kind: T.Literal("square"), side: T.Number() }),
  ]);
const tree = (T: T) => T.Recursive((Tree) => T.Object({ a: T.String(), kids: T.Array(Tree) }));

// prettier-ignore
const TABLE: readonly ((T: T) => Pick<TSchema, "safeParse">)[] = [
  (T) => T.String(), (T) => T.Number(), (T) => T.Integer(), (T) => T.Boolean(), (T) => T.Null(), (T) => T.Any(),
  (T) => T.Unknown(), (T) => T.Never(), (T) => T.Literal("a"), (T) => T.Literal(1.5), (T) => T.Literal(true),
  (T) => T.Enum({ A: "a", One: 1 }), (T) => T.String({ minLength: 2, maxLength: 3 }), (T) => T.String({ pattern: "^a.?$" }),
  (T) => T.String({ default: "d", description: "text" }), (T) => T.Number({ minimum: 1, maximum: 3 }),
  (T) => T.Number({ exclusiveMinimum: 1, exclusiveMaximum: 5 }), (T) => T.Integer({ multipleOf: 5 }),
  (T) => T.Number({ multipleOf: 0.5 }), (T) => T.Not(T.String()), (T) => T.Union([]), (T) => T.Union([T.String(), T.Null()]),
  (T) => T.Array(T.String()), (T) => T.Array(T.String(), { minItems: 1, maxItems: 2 }), (T) => T.Array(pair(T)),
  (T) => T.Array(T.String(), { uniqueItems: true }), (T) => T.Array(T.Array(T.String({ pattern: "^a" }))),
  (T) => T.Array(T.Unknown(), { contains: T.Number() }), (T) => T.Tuple([]), (T) => T.Tuple([T.String(), T.Number()]),
  pair, shapes, tree, (T) => T.Union([tree(T), T.Array(tree(T))]), (T) => T.Object({ a: T.Object({ b: T.Number() }) }),
  (T) => T.Object({ a: T.String() }, { additionalProperties: false }), (T) => T.Object({ a: T.String({ default: "d" }) }),
  (T) => T.Object({ a: T.String() }, { additionalProperties: T.Number() }), (T) => T.Object({ a: T.Readonly(T.String()) }),
  (T) => T.Object({ a: T.String() }, { minProperties: 2 }), (T) => T.Object({ "a?": T.String(), "+": T.Number() }),
  (T) => T.Record(T.String(), T.Number()), (T) => T.Record(T.Number(), T.Number(), { additionalProperties: false }),
  (T) => T.Record(T.String({ pattern: "^a$" }), T.Number()), (T) => T.Record(T.Union([T.Literal("a"), T.Literal("b")]), T.Number()),
  (T) => T.Partial(T.Object({ a: T.String(), c: T.Number() }, { minProperties: 1 })), (T) => T.Required(pair(T)),
  (T) => T.Pick(pair(T), ["a"]), (T) => T.Omit(pair(T), ["b"], { additionalProperties: false }), (T) => T.KeyOf(pair(T)),
  (T) => T.Pick(shapes(T), ["kind"]), (T) => T.Intersect([pair(T), T.Object({ c: T.Number() })]),
  (T) => T.Intersect([pair(T), T.Object({ c: T.Number() })], { unevaluatedProperties: false }),
  (T) => T.Composite([pair(T), T.Object({ b: T.Integer() })], { additionalProperties: false }),
  (T) => T.Unsafe(T.String({ minLength: 2 })),
];

/** With `unevaluatedProperties`, TypeBox throws on `null` and `undefined` in place of refusing them. */
function isTaken(schema: real.TSchema, value: unknown): boolean {
  return !("unevaluatedProperties" in schema && (value ?? null) === null) && Value.Check(schema, value);
}

test(`${TABLE.length} schemas give TypeBox's verdicts on ${VALUES.length} values, and change none`, () => {
  const differences = TABLE.flatMap((build) => {
    const [ours, theirs] = [build(Type), build(real.Type as unknown as T) as unknown as real.TSchema];
    return VALUES.flatMap((value) => {
      const { success, data } = ours.safeParse(value);
      if (success) assert.deepEqual(data, value);
      // The one intended difference: a key that holds `undefined` does not count towards `minProperties`.
      if ("minProperties" in theirs && isDeepStrictEqual(value, { a: undefined }))
        return success ? [`${build} counts it`] : [];
      return success === isTaken(theirs, value) ? [] : [`${build} on ${inspect(value)}: ${success}`];
    });
  });
  assert.deepEqual(differences, []);
});

test("static types are TypeBox's", () => {
  const Row = Type.Object({
    id: Type.Readonly(Type.Integer()),
    at: Type.Optional(Type.Tuple([Type.Number(), Type.Nullable(Type.String())])),
    kind: Type.Union([Type.Literal("a"), Type.Literal(2)]),
  });
  type Expected = { readonly id: number; at?: [number, string | null]; kind: "a" | 2 };
  exactly<Expected>()({} as Static<typeof Row>);
  const { value } = accepted(parse(Row, `{id: "1", kind: "A", at: "[1, null]"}`));
  exactly<Expected>()(value);
  assert.deepEqual(value, { id: 1, kind: "a", at: [1, null] });
});

test("tuples, nested rules, formats and Unsafe are checked and exported", () => {
  const codes = Type.Array(Type.String({ pattern: "^a" }), { uniqueItems: true });
  const schema = Type.Object({
    codes,
    at: Type.Tuple([Type.Number()]),
    odd: Type.Unsafe<number>({ type: "integer" }),
  });
  assert.deepEqual(schema.toJsonSchema()["properties"], {
    codes: { type: "array", items: { type: "string", pattern: "^a" }, uniqueItems: true },
    at: { type: "array", prefixItems: [{ type: "number" }], minItems: 1, maxItems: 1 },
    odd: { type: "integer" },
  });
  assert.deepEqual(
    schema.safeParse({ codes: [], at: [1], odd: "1" }).error?.issues.map((it) => it.path),
    [["odd"]],
  );
  assert.deepEqual(["2024-02-29", "2023-02-29"].map(Type.String({ format: "date" }).allows), [true, false]);
  assert.equal(JSON.stringify(Type.String({ minLength: 1 })), `{"type":"string","minLength":1}`);
});
