import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect, isDeepStrictEqual } from "node:util";

import { DefinitionError, parse, type, wire } from "callpact";
import { z } from "callpact/zod";
import { z as real } from "zod";

import { VALUES } from "./builder-values.js";
import { accepted, exactly, faults, refused } from "./support.js";

type Z = typeof z;
const pair = (z: Z) => z.object({ a: z.string(), b: z.number().optional() });
const circle = (z: Z) => z.object({ kind: z.literal("circle"), r: z.number() });
const square = (z: Z) => z.object({ kind: z.literal("square"), side: z.number() });

// prettier-ignore
const TABLE: readonly ((z: Z) => Pick<z.ZodType, "safeParse">)[] = [
  (z) => z.string(), (z) => z.number(), (z) => z.boolean(), (z) => z.null(), (z) => z.undefined(), (z) => z.bigint(),
  (z) => z.date(), (z) => z.unknown(), (z) => z.any(), (z) => z.never(), (z) => z.int(),
  (z) => z.literal("a"), (z) => z.literal([1, null, 5n]), (z) => z.enum(["a", "b"]), (z) => z.enum({ One: 1, A: "a" }),
  (z) => z.string().min(2), (z) => z.string().max(2), (z) => z.string().length(3), (z) => z.string().nonempty().max(3),
  (z) => z.string().regex(/^[a-z]+$/i), (z) => z.string().regex(/b/).regex(/^a/),
  (z) => z.string().startsWith("a."), (z) => z.string().endsWith("b"), (z) => z.string().includes("."),
  (z) => z.email(), (z) => z.url(), (z) => z.uuid(), (z) => z.iso.date(), (z) => z.iso.datetime(),
  (z) => z.string().trim(), (z) => z.string().trim().min(1).max(2), (z) => z.string().min(3).trim(),
  (z) => z.string().trim().toUpperCase().regex(/^AB/), (z) => z.string().toLowerCase(),
  (z) => z.number().min(1).max(3), (z) => z.number().gt(1).lt(5), (z) => z.number().int().positive(),
  (z) => z.number().nonnegative(), (z) => z.number().negative(), (z) => z.number().multipleOf(0.5),
  (z) => z.number().max(1e21).min(1e-7, "too small"),
  (z) => z.coerce.number(), (z) => z.coerce.number().int().min(2), (z) => z.coerce.string().max(1),
  (z) => z.coerce.boolean(), (z) => z.coerce.bigint(), (z) => z.coerce.date(),
  (z) => z.string().optional(), (z) => z.string().nullable(), (z) => z.string().trim().nullish(),
  (z) => z.unknown().optional(), (z) => z.coerce.string().optional(), (z) => z.coerce.number().nullable(),
  (z) => z.string().default("d"), (z) => z.string().min(5).default(""), (z) => z.number().default(() => 7),
  (z) => z.string().trim().default(" d "), (z) => z.string().default("d").optional(), (z) => z.number().catch(9),
  (z) => z.string().optional().default("d"), (z) => z.string().nullable().default(null), (z) => pair(z).catch({ a: "" }),
  (z) => z.string().refine((it) => it.length > 1).max(3), (z) => z.string().transform((it) => it.length),
  (z) => z.string().transform(Number).pipe(z.number().min(2)), (z) => z.preprocess((it) => it ?? 0, z.number()),
  (z) => z.number().superRefine((it, context) => void (it > 2 && context.addIssue({ code: "custom", message: "big" }))),
  (z) => z.string().transform((it, context) => (it ? it[0] : (context.addIssue("empty"), z.NEVER))),
  (z) => z.array(z.string()), (z) => z.string().array().min(1).max(2), (z) => z.array(z.string().trim()).length(2),
  (z) => z.array(pair(z)).min(2), (z) => z.array(z.number().nullable()),
  (z) => z.tuple([]), (z) => z.tuple([z.string(), z.number()]), (z) => z.tuple([z.string()], z.number()),
  (z) => z.tuple([z.string(), z.number().optional()]), (z) => z.tuple([z.string(), z.number().default(4)]),
  pair, (z) => z.object({}), (z) => pair(z).strict(), (z) => pair(z).passthrough(), (z) => pair(z).strict().strip(),
  (z) => pair(z).catchall(z.number()), (z) => pair(z).partial(), (z) => pair(z).required(), (z) => pair(z).keyof(),
  (z) => pair(z).pick({ b: true }), (z) => pair(z).omit({ b: true }).strict(), (z) => pair(z).extend({ a: z.number() }),
  (z) => pair(z).merge(z.strictObject({ c: z.boolean() })), (z) => pair(z).shape.b, (z) => pair(z).nullable(),
  (z) => z.looseObject({ a: z.object({ b: z.number() }) }), (z) => z.object({ a: z.unknown() }),
  (z) => z.object({ a: z.string().default("d"), b: z.number().default(() => 2) }),
  (z) => z.object({ a: z.string().default("d") }).partial(), (z) => z.object({ a: z.array(z.string()).default([]) }),
  (z) => z.object({ a: z.string().trim().default(" d ").describe("text") }), (z) => z.object({ a: z.string().catch("c") }),
  (z) => z.object({ a: z.object({ b: z.number().default(1) }).default({ b: 5 }) }),
  (z) => z.object({ a: z.string().optional().transform((it) => it ?? "t") }),
  (z) => z.object({ a: z.string().optional().nullable() }), (z) => z.object({ a: z.string().default("d").nullable() }),
  (z) => z.object({ "a?": z.string(), "+": z.number(), "[k]": z.number() }),
  (z) => z.object({ a: z.string().catch("c").optional() }), (z) => z.object({ a: z.string().optional().catch("c") }),
  (z) => z.object({ a: z.lazy(() => z.string().optional()) }),
  (z) => pair(z).refine((it) => it.b !== 1, { path: ["b"] }),
  (z) => z.record(z.string(), z.number()), (z) => z.record(z.enum(["a", "b"]), z.number()),
  (z) => z.record(z.string().regex(/^a/), z.string().trim()), (z) => z.record(z.string().refine((it) => it !== "b"), z.number()),
  (z) => z.union([z.string(), z.number()]), (z) => z.string().min(2).or(z.literal("a")),
  (z) => z.union([z.string().trim().min(2), z.string().transform(() => 0)]),
  (z) => z.union([z.object({ a: z.string() }), z.object({ a: z.string(), b: z.number() })]),
  (z) => z.union([z.array(z.string()), z.array(pair(z))]), (z) => z.discriminatedUnion("kind", [circle(z), square(z)]),
  (z) => z.intersection(z.object({ a: z.string() }), z.object({ b: z.number() })), (z) => z.string().and(z.string().min(2)),
  (z) => { const Tree: z.ZodType = z.object({ a: z.string(), kids: z.array(z.lazy(() => Tree)) }); return Tree; },
  (z) => { const List = z.object({ a: z.string(), get next(): z.ZodType { return List.nullable(); } }); return List; },
  (z) => { const Data: z.ZodType = z.lazy(() => z.union([z.string(), z.array(Data), z.record(z.string(), Data)])); return Data; },
];

test(`${TABLE.length} schemas give Zod's verdicts and outputs on ${VALUES.length} values`, () => {
  const differences = TABLE.flatMap((build) => {
    const [ours, theirs] = [build(z), build(real as unknown as Z)];
    try {
      return VALUES.flatMap((value) => {
        const [got, wanted] = [ours, theirs]
          .map((it) => it.safeParse(value))
          .map(({ success, data }) => [success, data]);
        // The one intended difference: Zod takes a `Date` for an object with no keys.
        if (value instanceof Date && "shape" in theirs) return got?.[0] ? [`${build} takes a Date`] : [];
        return isDeepStrictEqual(got, wanted)
          ? []
          : [`${build} on ${inspect(value)}: ${inspect(got)}, not ${inspect(wanted)}`];
      });
    } catch (error) {
      return [`${build}: ${error}`];
    }
  });
  assert.deepEqual(differences, []);
});

const Order = z.object({
  sku: z
    .string()
    .regex(/^[A-Z]+$/)
    .describe("The article"),
  count: z.number().int().min(1, "Order at least one").max(9).default(1),
  note: z.string().optional(),
  size: z.tuple([z.number(), z.number()]).nullable(),
  tags: z
    .array(z.object({ name: z.string() }))
    .max(2)
    .transform((tags) => tags.length),
});

test("static types are Zod's", () => {
  type Size = [number, number] | null;
  exactly<{ sku: string; count: number; note?: string | undefined; size: Size; tags: number }>()(
    {} as z.infer<typeof Order>,
  );
  exactly<{
    sku: string;
    count?: number | undefined;
    note?: string | undefined;
    size: Size;
    tags: { name: string }[];
  }>()({} as z.input<typeof Order>);
  exactly<"a" | "b">()(z.enum(["a", "b"]).parse("a"));
  exactly<{ b: number }>()(pair(z).omit({ a: true }).required().parse({ b: 1 }));
  assert.throws(() => Order.parse({}), z.ZodError);
});

test("they are ordinary schemas", () => {
  const { value } = accepted(
    parse(Order, `{sku: "A", size: "[1, 2]", tags: [{name: "x"}], note: null, thought: 1}`),
  );
  exactly<z.infer<typeof Order>>()(value);
  assert.deepEqual(value, { sku: "A", count: 1, size: [1, 2], tags: 1 });
  assert.deepEqual(
    faults(refused(parse(Order, `{"sku": "A", "size": null, "tags": [], "ntoe": ""}`)).errors),
    ["undeclared@ntoe"],
  );
  assert.deepEqual(type({ inner: pair(z) }).assert({ inner: { a: "x", c: 1 } }), { inner: { a: "x" } });
  assert.equal(accepted(parse(z.object({ n: z.coerce.number() }), `{"n": "5"}`)).value.n, 5);
});

test("a repair comes before a fallback, as with Zod's own schemas", () => {
  for (const each of [z, real as unknown as Z]) {
    const schema = each.object({ n: each.number().catch(1) });
    assert.deepEqual(accepted(parse(schema, `{"n": "5"}`)).value, { n: 5 });
    assert.deepEqual(faults(refused(parse(schema, `{"n": "many"}`)).errors), ["domain@n"]);
  }
  assert.deepEqual(accepted(parse(z.object({ n: z.number().catch(1) }), "{}")).value, { n: 1 });
});

test("the model sees every rule that JSON Schema can say", () => {
  assert.deepEqual(
    wire(Order.extend({ n: z.coerce.number(), to: z.array(z.string()).default([]) }), "llm").schema[
      "properties"
    ],
    {
      sku: { type: "string", pattern: "^[A-Z]+$", description: "The article" },
      count: { type: "integer", minimum: 1, maximum: 9, default: 1 },
      note: { type: "string" },
      size: {
        type: ["array", "null"],
        prefixItems: [{ type: "number" }, { type: "number" }],
        minItems: 2,
        items: false,
      },
      tags: {
        type: "array",
        items: {
          type: "object",
          properties: { name: { type: "string" } },
          required: ["name"],
          additionalProperties: false,
        },
        maxItems: 2,
      },
      n: { type: "number" },
      to: { type: "array", items: { type: "string" }, default: [] },
    },
  );
});

test("an issue has its path, and a rule's own message", () => {
  const issues = (count: number) => Order.safeParse({ sku: "A", size: null, tags: [], count }).error?.issues;
  assert.deepEqual(issues(0), [{ code: "min", path: ["count"], message: "Order at least one" }]);
  assert.deepEqual(issues(10), [{ code: "max", path: ["count"], message: "must be at most 9 (was 10)" }]);
  const Name = z.string().min(2, "short").max(3, { error: "long" }).describe("a name").optional();
  const messages = ["a", "abcd"].map(
    (name) => z.object({ name: Name }).safeParse({ name }).error?.issues[0]?.message,
  );
  assert.deepEqual(messages, ["short", "long"]);
});

test("a mistake is a definition error, and never a rule that is lost", () => {
  const mistakes = [
    () => (z.boolean() as unknown as z.ZodString).min(1),
    () =>
      pair(z)
        .refine(() => false)
        .partial(),
    () => z.iso.datetime({ offset: true } as never),
    () => z.array(real.string() as never),
    () => z.discriminatedUnion("kind", [circle(z), pair(z)]).parse({}),
  ];
  for (const mistake of mistakes) assert.throws(mistake, DefinitionError);
  assert.throws(
    () =>
      z
        .string()
        .refine(async () => false)
        .parse(""),
    /synchronous/,
  );
});
