import assert from "node:assert/strict";
import { test } from "node:test";

import { contract, DefinitionError, diff, parse, parseValue, wire } from "callpact";
import fc from "fast-check";
import { z as z4 } from "zod";
import { z as released } from "zod-3";
import { z as bundled } from "zod/v3";

import { accepted, exactly, faults, refused } from "./support.js";

const z = released;
type Schema = released.ZodTypeAny;

const STRINGS = [
  ["", "a", "ab", "abc", "abcd", " a ", "  ", "AB", "a.b", "a\nb", "ba", "😀", "😀a", "😀😀", "é", "3"],
  ["a@b.co", "a.@b.co", ".a@b.co", "a..b@c.co", "a'@b.co", "a'b+c@d-e.f.io", "a@b", "a@-b.co", "a@b.c"],
  ["123e4567-e89b-12d3-a456-426614174000", "123e4567-e89b-02d3-0456-42661417400F", "123e4567"],
  ["01ARZ3NDEKTSV4RRFFQ69G5FAV", "01arz3ndektsv4rrffq69g5fau", "V1StGXR8_Z5jdHi6B-myT", "cjld2cjxh0000"],
  ["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2024-04-31", "2024-12-31", "2024-13-01"],
  ["10:30", "10:30:15", "10:30:15.123", "10:30:15.1", "24:00", "10:60", "10:30:15.123:15.123"],
  ["2024-02-29T10:30Z", "2024-02-29T10:30:15Z", "2024-02-29T10:30:15.123Z", "2024-02-29T10:30:15"],
  ["2024-02-29T10:30:15+01:00", "2024-02-29T10:30:15+0100", "2024-02-29T10:30:15+99:99"],
  ["1.2.3.4", "255.0.0.01", "256.1.1.1", "1.2.3.4/32", "1.2.3.4/33", "::1", "P1D", "https://a.b/c d"],
  ["YQ==", "YQ", "YWI=", "YWJj", "Y-_j", "Y+/j", "YQ="],
].flat();
const NUMBERS = [0, 1, -1, 2, 3, 5, 10, 0.5, 1.5, 0.3, 1e-7, 1e6];
const SCALARS = [...STRINGS, ...NUMBERS, true, false, null];

function leaves(z: typeof released): Schema[] {
  const [text, number] = [z.string(), z.number()];
  return [
    [text, text.min(1), text.min(2), text.min(3), text.max(2), text.length(2), text.min(1).max(3).max(4)],
    [text.email(), text.email().max(6), text.uuid(), text.ulid(), text.nanoid(), text.cuid(), text.cuid2()],
    [text.url(), text.emoji(), text.duration(), text.jwt(), text.base64(), text.base64url(), text.date()],
    [text.ip(), text.ip({ version: "v4" }), text.cidr({ version: "v4" }), text.time()],
    [text.time({ precision: 3 }), text.time({ precision: 0 }), text.datetime()],
    [text.datetime({ offset: true }), text.datetime({ local: true }), text.datetime({ precision: 3 })],
    [text.regex(/^a/), text.regex(/^ab$/i), text.regex(/b/y), text.regex(/^a.b$/s).regex(/\./)],
    [text.startsWith("a."), text.endsWith("b"), text.includes("."), text.includes("a", { position: 1 })],
    [text.trim().min(1), text.min(2).trim(), text.trim().max(1), text.toLowerCase().regex(/^ab$/)],
    [number, number.int(), number.positive(), number.min(1).lt(5), number.gt(0).gte(1).max(Infinity)],
    [number.multipleOf(5), number.int().multipleOf(5), number.multipleOf(0.1), number.safe().finite()],
    [z.boolean(), z.null(), z.any(), z.unknown(), z.never(), z.undefined(), z.set(text), z.nan()],
    [
      z.literal("a"),
      z.literal(1),
      z.literal(null),
      z.enum(["a", "ab"]),
      z.nativeEnum({ A: 1, 1: "A", B: "a" }),
    ],
    [text.refine((it) => it !== "a"), z.custom((it) => it === 1), text.brand("id"), text.readonly()],
    text.transform((it) => it.length).pipe(number.max(1)),
    text.optional().refine((it) => it !== undefined),
    z.preprocess((it) => (it === true ? 1 : it), number),
  ].flat();
}

/** A schema, with values that are near to what it takes. */
type Case = readonly [Schema, fc.Arbitrary<unknown>];

function cases(z: typeof released): fc.Arbitrary<Case> {
  const scalar = fc.constantFrom(...SCALARS);
  const near = (schema: Schema): Case => {
    const taken = SCALARS.filter((it) => schema.safeParse(it).success);
    return [
      schema,
      taken.length > 0 ? fc.oneof(fc.constantFrom(...taken), fc.constantFrom(...taken), scalar) : scalar,
    ];
  };
  return fc.letrec<{ any: Case }>((tie) => ({
    any: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(...leaves(z).map(near)),
      fc.tuple(tie("any"), tie("any"), fc.nat(15)).map(([[a, ofA], [b, ofB], pick]): Case => {
        const members = fc.record({ a: ofA, b: ofB }, { requiredKeys: [] });
        const list = fc.oneof(fc.array(ofA, { maxLength: 3 }), fc.tuple(ofA, ofB), fc.tuple(ofA, ofB, ofB));
        const tagged = fc.record({ k: fc.constantFrom("x", "y"), a: fc.oneof(ofA, ofB) });
        const [x, y] = [z.object({ k: z.literal("x"), a }), z.object({ k: z.literal("y"), a: b })];
        const choices: Case[] = [
          [z.object({ a, b }), members],
          [z.object({ a: a.optional(), b: b.nullish() }), members],
          [z.object({ a }).strict(), members],
          [z.object({ a }).passthrough(), members],
          [z.object({ a }).catchall(b), members],
          [z.object({ a: a.default("a"), b: z.lazy(() => b) }), members],
          [z.object({ a }).and(z.object({ b })), members],
          [z.record(a), members],
          [z.record(z.enum(["a", "c"]), a), members],
          [z.array(a).min(1).max(2), list],
          [z.array(a).length(2), list],
          [z.tuple([a, b.optional()]), list],
          [z.tuple([a]).rest(b), list],
          [z.union([a, b]), fc.oneof(ofA, ofB)],
          [z.intersection(a, b), fc.oneof(ofA, ofB)],
          [z.discriminatedUnion("k", [x, y]), tagged],
        ];
        return choices[pick] as Case;
      }),
    ),
  })).any;
}

/** Checks that `diff` and `parse` say of these values what Zod 3 says. Gives whether `diff` could tell of them all. */
function agrees(schema: Schema, values: readonly unknown[]): boolean {
  const [taken, others]: [unknown[], unknown[]] = [[], []];
  for (const value of new Map(values.map((it) => [JSON.stringify(it), it])).values()) {
    const [own, outcome, about] = [schema.safeParse(value), parseValue(schema, value), JSON.stringify(value)];
    (own.success ? taken : others).push(value);
    if (outcome.ok && outcome.repairs.length === 0) assert.deepEqual(outcome.value, own.data, about);
    // Where Zod gives the value back whole, there is nothing to repair or refuse.
    if (own.success && JSON.stringify(own.data) === about)
      assert.deepEqual(accepted(outcome).repairs, [], about);
  }
  const oneOf = (list: unknown[]) => (list.length > 0 ? { enum: list } : false);
  const takesAll = diff(oneOf(taken), schema, { exact: true }).backward;
  const takesNoOther = diff(schema, { not: oneOf(others) }, { exact: true }).backward;
  for (const it of [takesAll, takesNoOther]) assert.notEqual(it.verdict, "no", JSON.stringify(it));
  // Beside a check that only Zod can run, a value that is wrongly taken would hide behind the `unknown`.
  if (takesNoOther.verdict === "unknown")
    for (const value of others.slice(0, 6))
      assert.notEqual(diff({ const: value }, schema, { exact: true }).backward.verdict, "yes");
  return takesAll.verdict === "yes" && takesNoOther.verdict === "yes";
}

for (const [name, zod] of Object.entries({ "zod 3.25": released, "zod/v3": bundled as never })) {
  test(`each check of ${name} is read as Zod runs it`, () => {
    const decided = leaves(zod).filter((schema) => agrees(schema, SCALARS));
    assert.ok(decided.length >= 45, `only ${decided.length} were decided`);
  });
}

test("schemas that are built of those are read as Zod runs them", () => {
  const withValues = cases(z).chain(([schema, values]) =>
    fc.tuple(fc.constant(schema), fc.array(values, { minLength: 8, maxLength: 8 })),
  );
  let decided = 0;
  fc.assert(
    fc.property(withValues, ([schema, values]) => {
      decided += Number(agrees(schema, JSON.parse(JSON.stringify(values))));
    }),
    { seed: 3, numRuns: 150, endOnFailure: true },
  );
  assert.ok(decided > 75, `only ${decided} were decided`);
});

const verdicts = (before: object, after: object) => {
  const { backward, forward } = diff(before, after);
  return `${backward.verdict} ${forward.verdict}`;
};

test("a faithful move to Zod 4 is proved to take the same values", () => {
  const length = (text: string) => text.length;
  const tool = (z: typeof released) =>
    z.object({
      name: z.string().trim().min(1),
      code: z.string().regex(/^[a-z]+$/i),
      mail: z.string().email(),
      day: z.string().date().optional(),
      size: z.coerce.number().int().min(1).max(9).default(3),
      length: z.string().transform(length),
      tags: z
        .array(z.enum(["a", "b"]))
        .max(2)
        .nullable(),
    });
  assert.equal(verdicts(tool(z), tool(z4 as never)), "yes yes");
});

test("what a move to Zod 4 changes is found, or at least not proved away", () => {
  const levels = ["low", "high"] as const;
  const moves: [object, object, string][] = [
    [z.object({ a: z.unknown() }), z4.object({ a: z4.unknown() }), "no yes"],
    [z.record(z.enum(levels), z.number()), z4.record(z4.enum(levels), z4.number()), "no yes"],
    [z.string().uuid(), z4.uuid(), "no yes"],
    [z.string().datetime(), z4.iso.datetime(), "no yes"],
    [z.number().int(), z4.int(), "no yes"],
    [z.tuple([z.string(), z.string().optional()]), z4.tuple([z4.string(), z4.string().optional()]), "yes no"],
    [z.string().max(4), z4.string().max(4), "yes unknown"],
    [z.string().min(2), z4.string().min(2), "no unknown"],
    [z.number(), z4.coerce.number(), "yes unknown"],
    [z.string().catch(""), z4.string(), "unknown yes"],
    [z.string().url(), z4.string(), "yes unknown"],
    [z.string().refine(Boolean), z4.string(), "yes unknown"],
  ];
  assert.deepEqual(
    moves.map(([before, after]) => verdicts(before, after)),
    moves.map(([, , expected]) => expected),
  );
});

test("parse repairs towards a Zod 3 schema, and then runs it", () => {
  const Search = z
    .object({ tags: z.array(z.string()), limit: z.number().default(10), since: z.coerce.date().optional() })
    .refine(({ tags }) => tags.length > 0, "must have a tag");
  const { value } = accepted(parse(Search, `{tags: '["a"]', since: "2024-02-29",}`));
  exactly<{ tags: string[]; limit: number; since?: Date | undefined }>()(value);
  assert.deepEqual(value, { tags: ["a"], limit: 10, since: new Date("2024-02-29") });
  assert.match(refused(parse(Search, '{"tags": []}')).feedback, /must have a tag/);
  assert.deepEqual(faults(refused(parse(Search, '{"tags": ["a"], "limt": 3}')).errors), ["undeclared@limt"]);
  assert.ok(!parse(Search, '{"tags": ["a"], "since": null, "limit": true}').ok);
  assert.deepEqual(wire(Search, "mcp").schema["required"], ["tags"]);
  assert.throws(() => parse(z.object({ at: z.date() }), "{}"), DefinitionError);
});

test("no key is lost in a union, an intersection or a preprocess", () => {
  const [a, b] = [z.object({ a: z.number() }), z.object({ b: z.number() })];
  for (const schema of [z.union([a, a.merge(b)]), z.preprocess((it) => ({ a: Object(it).a }), a)])
    assert.ok(!parse(schema, '{"a": 1, "b": 2}', { destructive: true }).ok);
  assert.ok(!parse(a.and(b), '{"a": 1, "b": 2, "c": 3}', { destructive: true }).ok);
});

test("a schema may hold itself, and may be a contract's version", () => {
  const Tree: Schema = z.object({ n: z.number().default(0), below: z.lazy(() => z.array(Tree)).optional() });
  assert.deepEqual(accepted(parse(Tree, '{"below": [{"n": "1"}]}')).value, { n: 0, below: [{ n: 1 }] });
  assert.equal(verdicts(Tree, Tree), "yes yes");
  const trees = contract({ contract: "tree", versions: { 1: { schema: Tree } } });
  assert.deepEqual(accepted(trees.parse('{"below": [{}]}')).value, { n: 0, below: [{ n: 0 }] });
  const endless = (): Schema => z.object({ next: z.lazy(endless).optional() });
  assert.throws(() => diff(endless(), Tree), DefinitionError);
});
