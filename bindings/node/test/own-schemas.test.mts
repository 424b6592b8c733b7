/** A program's own conversions and checks, under `parse`, contracts and `diff`. */

import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { type as ark } from "arktype";
import {
  contract,
  DefinitionError,
  diff,
  Ledger,
  parse,
  parseValue,
  stream,
  toolset,
  type,
  wire,
} from "callpact";
import { z as cz } from "callpact/zod";
import fc from "fast-check";
import { z } from "zod";

import { accepted, faults, heated, refused } from "./support.js";

const LIBRARIES = [z, cz as unknown as typeof z];
const toCents = (it: unknown) => (typeof it === "string" ? Math.round(Number(it) * 100) : it);
const split = (it: unknown) => (typeof it === "string" ? it.split(";") : it);
const valueOf = (schema: object, sent: unknown) => accepted(parse(schema, JSON.stringify(sent))).value;
const faultsOf = (schema: object, sent: unknown, options = {}) =>
  faults(refused(parse(schema, JSON.stringify(sent), options)).errors);

test("preprocess gets the value as it was sent, through every way in", () => {
  for (const Z of LIBRARIES) {
    const Pay = Z.object({
      cents: Z.preprocess(toCents, Z.number().int()),
      to: Z.preprocess(split, Z.array(Z.string())).nullable(),
    });
    const [sent, meant] = [
      { cents: "12.50", to: "a;b" },
      { cents: 1250, to: ["a", "b"] },
    ];
    const [text, chunks] = [JSON.stringify(sent), stream(Pay)];
    chunks.push(text);
    const outcomes = [
      parse(Pay, text),
      parseValue(Pay, sent),
      chunks.finish(),
      wire(Pay, "openai-strict").parse(text),
      toolset({ pay: { schema: Pay } }).parse("pay", text),
      contract({ contract: "pay", versions: { 1: { schema: Pay } } }).parse(text),
    ];
    for (const outcome of outcomes)
      assert.deepEqual(outcome.ok && [outcome.value, outcome.repairs], [meant, []]);
    assert.match(JSON.stringify(wire(Pay, "llm").schema), /"cents":\{"type":"integer"/);
    assert.doesNotMatch(JSON.stringify(wire(Pay, "mcp").schema), /x-/);
  }
});

test("only what a preprocess refuses is repaired", () => {
  const Items = z.object({ cents: z.array(z.preprocess(toCents, z.number())), days: z.int() });
  assert.deepEqual(valueOf(Items, { cents: ["12.50", 3], Days: "2" }), { cents: [1250, 3], days: 2 });
  for (const Z of LIBRARIES) {
    const Tags = Z.preprocess((it) => it, Z.array(Z.string()));
    assert.deepEqual(valueOf(Z.object({ tags: Tags }), { tags: '["a"]' }), { tags: ["a"] });
    const inCents = (it: unknown) => ({
      ...(it as object),
      cents: toCents((it as { cents: unknown }).cents),
    });
    const Whole = Z.preprocess(inCents, Z.object({ cents: Z.number(), days: Z.number() }));
    assert.deepEqual(valueOf(Whole, { cents: 5, days: "2" }), { cents: 5, days: 2 });
    // Repairing `days` would repair `cents` too, to 12.5.
    faultsOf(Whole, { cents: "12.50", days: "2" });
  }
  const throwing = z.preprocess((it) => (it as string[]).map(String), z.array(z.string()));
  assert.deepEqual(valueOf(z.object({ to: throwing }), { to: "a" }), { to: ["a"] });
});

test("a key is not lost behind a preprocess, and one that it reads is not dropped", () => {
  const renamed = (it: unknown) => ({ name: (it as { old?: string }).old, ...(it as object) });
  const Person = z.preprocess(renamed, z.object({ name: z.string().optional() }));
  assert.deepEqual(accepted(parse(Person, '{"old": "a"}')).repairs, []);
  assert.deepEqual(valueOf(Person, { old: "a" }), { name: "a" });
  assert.ok(
    faultsOf(Person, { name: "a", filter: "id = 3" }, { tool: "save" }).includes("undeclared@filter"),
  );
  const decoded = (it: unknown) => (typeof it === "string" ? JSON.parse(it) : it);
  const Query = z.object({ where: z.preprocess(decoded, z.object({ id: z.number() })) });
  assert.deepEqual(valueOf(Query, { where: '{"id": 1}' }), { where: { id: 1 } });
  faultsOf(Query, { where: '{"id": 1, "tenant": 2}' }, { destructive: true });
});

test("a key that a preprocess removes is undeclared, unless it has an effect", () => {
  type Sent = Record<string, unknown>;
  let clock = 0;
  for (const Z of LIBRARIES) {
    const Removal = Z.object({ path: Z.string(), dry_run: Z.boolean(), at: Z.number().optional() });
    const rebuilt = (it: Sent) => ({ path: it["path"], dry_run: it["test"] ?? false, at: clock++ });
    const Rebuilt = Z.preprocess((it) => rebuilt(it as Sent), Removal);
    const options = { destructive: true };
    assert.ok(faultsOf(Rebuilt, { path: "a", dry_rnu: true }, options).includes("undeclared@dry_rnu"));
    for (const sent of [true, false])
      assert.equal((valueOf(Rebuilt, { path: "a", test: sent }) as Sent)["dry_run"], sent);
    const Unwrapped = Z.preprocess((it) => rebuilt((it as { args: Sent }).args), Removal);
    accepted(parse(Unwrapped, '{"args": {"path": "a", "test": true}}', options));
    faultsOf(Unwrapped, { args: { path: "a", tset: true } }, options);
    const Decoded = Z.preprocess((it) => rebuilt(typeof it === "string" ? JSON.parse(it) : it), Removal);
    const Outer = Z.object({ job: Decoded });
    assert.equal(
      (valueOf(Outer, { job: '{"path": "a", "test": true}' }) as { job: Sent }).job["dry_run"],
      true,
    );
    faultsOf(Outer, { job: '{"path": "a", "tset": true}' }, options);
    faultsOf(Outer, { job: `{"path": "a", "tset": ${"[".repeat(50_000)}${"]".repeat(50_000)}}` }, options);
    const Rows = Z.preprocess((it) => (it as Sent[]).map(rebuilt), Z.array(Removal));
    const rows = Array.from({ length: 200 }, () => ({ path: "a", test: true }));
    valueOf(Rows, rows);
    faultsOf(Rows, [...rows, { path: "a", tset: true }], options);
  }
});

test("a key counts as read only in the items where it has an effect", () => {
  type Sent = Record<string, unknown>;
  const renamed = (it?: Sent) => ({ mode: "real", dry_run: it?.["test"] ?? false });
  const options = { destructive: true };
  for (const Z of LIBRARIES)
    for (const length of [2, 300]) {
      const Job = Z.object({ mode: Z.enum(["dry", "real"]), dry_run: Z.boolean().optional() });
      const outcome = (convert: (items: Sent[]) => unknown, item: Sent = { test: true }) => {
        const Batch = Z.preprocess((it) => convert(it as Sent[]), Z.array(Job));
        return parse(Batch, JSON.stringify(Array.from({ length }, () => item)), options);
      };
      const losesKey = (convert: (items: Sent[]) => unknown) =>
        assert.ok(faults(refused(outcome(convert)).errors).includes("undeclared@1.test"));
      accepted(outcome((its) => its.map(renamed)));
      accepted(outcome((its) => its.map((_, at) => renamed(its.at(-1 - at))), { test: false }));
      accepted(outcome((its) => its.map((it) => ({ mode: it["kind"] })), { kind: "dry" }));
      losesKey((its) => [...its.slice(0, -1).map(renamed), renamed()]);
      losesKey((its) => [renamed(), ...its.slice(0, -1).map(renamed)]);
      // Every item of the result changes with the key, but only with that of the first item.
      losesKey((its) => its.map(() => renamed(its[0])));
    }
});

test("a coercion after a pipe converts what the model was asked for", () => {
  for (const Z of LIBRARIES) {
    const Count = Z.object({ n: Z.string().pipe(Z.coerce.number<string>().max(10)) });
    assert.deepEqual(valueOf(Count, { n: "5" }), { n: 5 });
    faultsOf(Count, { n: "50" });
  }
});

test("a key that Zod leaves out of a map is refused", () => {
  const text = '{"a": {"b": 1, "__proto__": 2}}';
  for (const map of [z.record(z.string(), z.number()), z.looseObject({ b: z.number() })])
    assert.deepEqual(faults(refused(parse(z.object({ a: map }), text)).errors), ["undeclared@a.__proto__"]);
  assert.deepEqual(accepted(parse(z.record(z.string(), z.unknown()), text)).value, JSON.parse(text));
});

test("whatever Zod takes gives Zod's result, or is refused", () => {
  const parts = [
    z.coerce.number(),
    z.coerce.number().int(),
    z.coerce.string(),
    z.coerce.boolean(),
    z.coerce.date(),
    z.preprocess(toCents, z.number()),
    z.preprocess(split, z.array(z.string())),
    z.preprocess((it) => it ?? "none", z.string()),
    z.preprocess((it) => it === "off" || it === "false", z.boolean()),
    z.preprocess((it) => (it === "LOW" ? "high" : it), z.enum(["low", "high"])),
  ];
  const schemas = parts
    .flatMap((it): z.ZodType[] => [
      it,
      it.optional(),
      it.nullable(),
      z.array(it),
      z.union([z.literal(7), it]),
    ])
    .map((it) => z.object({ a: it }));
  const scalar = fc.constantFrom<unknown>(
    null,
    true,
    0,
    3.5,
    "",
    "5",
    "12.50",
    "false",
    "null",
    "LOW",
    "a;b",
    "[1]",
  );
  const sent = fc.oneof(scalar, fc.array(scalar, { maxLength: 2 }));
  let taken = 0;
  const property = fc.property(fc.constantFrom(...schemas), sent, (schema, a) => {
    const [own, outcome] = [schema.safeParse({ a }), parse(schema, JSON.stringify({ a }))];
    if (!own.success || !outcome.ok) return;
    taken++;
    assert.deepEqual(outcome.value, own.data);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
  assert.ok(taken > 500, `${taken} were taken`);
});

test("a ledger's thread can ask a preprocess", async () => {
  const ledger = await Ledger.open(join(mkdtempSync(join(tmpdir(), "callpact-")), "calls.db"));
  const schema = z.object({ cents: z.preprocess(toCents, z.int()) });
  const decisions = { isLarge: (it: { cents: number }) => it.cents > 1000 };
  const pay = contract({ contract: "pay", versions: { 1: { schema } }, decisions });
  const { outcome } = await ledger.record(pay, { requestId: "1", text: '{"cents": "12.50"}' });
  assert.deepEqual(outcome.ok && [outcome.value, outcome.decisions], [{ cents: 1250 }, { isLarge: true }]);
  await ledger.close();
});

test("a contract's rules see the value that parse gives", () => {
  const decisions = { blocked: (it: { country: string }) => it.country === "KP" };
  const schemas = [
    ...LIBRARIES.map((Z) => Z.object({ country: Z.string().trim().toUpperCase(), at: Z.coerce.date() })),
    type({ country: "string.trim |> string.upper", at: "string.date.iso.parse" }),
    ark({ country: "string.trim |> string.upper", at: "string.date.iso.parse" }),
  ];
  const sent = { country: " kp", at: "2024-01-15" };
  for (const schema of schemas) {
    for (const stamp of [{}, { version_key: "v" }]) {
      const built = contract({ contract: "c", ...stamp, versions: { 1: { schema } }, decisions });
      const value = { ...sent, country: "KP", ...("version_key" in stamp && { v: 1 }) };
      assert.deepEqual(accepted(built.parse(JSON.stringify({ ...value, ...sent }))).value, value);
      assert.deepEqual(built.judge(sent), { ok: true, value, decisions: { blocked: true } });
    }
  }
});

test("a transform that rules cannot see is refused", () => {
  const decisions = { isLarge: (it: { n: number }) => it.n > 100 };
  const schemas = [
    ...LIBRARIES.map((Z) => Z.object({ n: Z.number().transform((n) => n * 100) })),
    type({ n: type("number").pipe((n) => n * 100) }),
  ];
  for (const schema of schemas) {
    assert.throws(() => contract({ contract: "c", versions: { 1: { schema } }, decisions }), DefinitionError);
    const withoutRules = contract({ contract: "c", versions: { 1: { schema } } });
    assert.deepEqual(accepted(withoutRules.parse('{"n": 2}')).value, { n: 2 });
  }
  for (const schema of [
    z.object({ n: z.number().overwrite((n) => n * 100) }),
    ark({ n: ["number", "=>", (n) => n * 100] }),
  ])
    assert.match(
      refused(contract({ contract: "c", versions: { 1: { schema } }, decisions }).judge({ n: 2 })).reason,
      /rules cannot see/,
    );
});

test("a contract decodes the wire form that it was asked for in", () => {
  const schema = z.object({ id: z.string(), assignee: z.string().nullish() });
  const update = contract({ contract: "update", versions: { 1: { schema } } });
  for (const meant of [{ id: "1" }, { id: "1", assignee: null }]) {
    const text = JSON.stringify(wire(update.schema(), "openai-strict").encode(meant));
    assert.deepEqual(accepted(update.parse(text, { target: "openai-strict" })).value, meant);
  }
});

test("no content is no answer", () => {
  const schema = z.object({ flagged: z.boolean().default(false) });
  const readers = [
    (text: string | null) => parse(schema, text),
    (text: string | null) => wire(schema, "openai-strict").parse(text),
    (text: string | null) => contract({ contract: "c", versions: { 1: { schema } } }).parse(text),
  ];
  for (const read of readers) assert.deepEqual(faults(refused(read(null)).errors), ["no_value@"]);
});

test("a refinement that fails a call asks for the call again", () => {
  const [never, other] = [
    z.object({ a: z.number().refine(() => false) }),
    z.object({ a: z.string().min(9) }),
  ];
  for (const options of [{}, { tool: "save" }]) {
    const [own, core] = [never, other].map((it) =>
      refused(parse(it, '{"a": 1}', options)).feedback.split("\n"),
    );
    assert.deepEqual([own?.[0], own?.at(-1)], [core?.[0], core?.at(-1)]);
  }
});

test("a fraction must still fit its schema as a double", () => {
  const text = '{"a": [0.5, 0.99999999999999999999]}';
  const Below = type({ a: "(number < 1)[]" });
  const outcomes = [
    parse(Below, text),
    parse(heated(type({ a: "(number < 1)[]", "b?": "Date" })), text),
    parse({ type: "object", properties: { a: { items: { exclusiveMaximum: 1 } } } }, text),
    wire(Below, "openai-strict").parse(text),
    contract({ contract: "c", versions: { 1: { schema: Below } } }).parse(text),
  ];
  for (const outcome of outcomes) assert.deepEqual(faults(refused(outcome).errors), ["limit@a.1"]);
  assert.deepEqual(accepted(parse(type({ a: "(number <= 1)[]" }), text)).value, { a: [0.5, 1] });
  refused(parse({ type: "array", uniqueItems: true }, "[0.1, 0.10000000000000000001]"));
});

test("Gemini's output format is what its SDK takes in config", () => {
  const format = wire(type({ a: "string" }), "gemini").outputFormat("f");
  assert.deepEqual(Object.keys(format), ["responseMimeType", "responseJsonSchema"]);
});

const isShort = (text: string) => text.length < 3;
const shorterThan = (limit: number) => (text: string) => text.length < limit;

test("diff never says yes to a check that it cannot see", () => {
  const narrowed: [object, object][] = [
    ...LIBRARIES.flatMap((Z): [object, object][] => [
      [Z.string().pipe(Z.string().max(9)), Z.string().pipe(Z.string().max(2))],
      [
        Z.string().pipe(Z.coerce.number<string>().max(100)),
        Z.string().pipe(Z.coerce.number<string>().max(10)),
      ],
      [Z.string(), Z.string().refine(isShort)],
      [Z.string().refine(shorterThan(9)), Z.string().refine(shorterThan(3))],
      [
        Z.object({ a: Z.string().optional() }),
        Z.object({
          a: Z.string()
            .superRefine(() => {})
            .optional(),
        }),
      ],
      [Z.string().trim().max(9), Z.string().trim().max(2)],
      [Z.string().trim().max(3), Z.string().max(3)],
      [Z.preprocess(toCents, Z.number()), Z.preprocess(toCents, Z.number().max(5))],
      [Z.string(), Z.string().transform(Number)],
    ]),
    [z.preprocess(toCents, z.number()), z.number()],
    [z.url(), z.httpUrl()],
    [z.jwt(), z.jwt({ alg: "HS256" })],
    [z.coerce.date(), z.coerce.date().min(new Date("2030-01-01"))],
    [z.unknown(), z.custom(() => false)],
    [type("string"), type("string").narrow(isShort)],
    [type("string").narrow(shorterThan(9)), type("string").narrow(shorterThan(3))],
    [type("Date"), type("Date > d'2030-01-01'")],
    [type("string").pipe(Number).to("number < 9"), type("string").pipe(Number).to("number < 3")],
    [ark({ a: "string" }), ark({ a: ark("string").narrow(isShort) })],
    [ark("string.integer.parse").to("number < 9"), ark("string.integer.parse").to("number < 3")],
  ];
  for (const [at, [before, after]] of narrowed.entries()) {
    const { backward, breaking } = diff(before, after);
    assert.ok(backward.verdict !== "yes" && breaking, `pair ${at}`);
    assert.equal(diff(after, after).breaking, false, `pair ${at}, unchanged`);
  }
});

test("diff sees through a check that stays or goes", () => {
  const kept = cz.string().refine(isShort);
  const widened: [object, object][] = [
    [
      z.object({ a: z.string().refine(isShort) }),
      z.object({ a: z.string().refine(isShort), b: z.int().optional() }),
    ],
    [cz.object({ a: kept }), cz.object({ a: kept, b: cz.number().optional() })],
    [
      type({ a: type("string").narrow(isShort) }),
      type({ a: type("string").narrow(isShort), "b?": "number" }),
    ],
    [
      ark({ a: ark("string").narrow(isShort) }).onUndeclaredKey("reject"),
      ark({ a: ark("string").narrow(isShort), "b?": "number" }).onUndeclaredKey("reject"),
    ],
    [z.string().trim().max(3), z.string().trim().max(3)],
    [z.string().refine(isShort), z.string()],
    [z.httpUrl(), z.url()],
    [z.email().max(9), z.email().max(99)],
  ];
  for (const [at, [before, after]] of widened.entries())
    assert.equal(diff(before, after).backward.verdict, "yes", `pair ${at}`);
});

test("a witness is given only if the schema's own checks pass it", () => {
  const verdicts = [() => true, () => false, () => assert.fail()].map((check) => {
    const before = z.object({ a: z.string().refine(check) });
    return diff(before, before.extend({ b: z.int() })).backward.verdict;
  });
  assert.deepEqual(verdicts, ["no", "unknown", "unknown"]);
});
