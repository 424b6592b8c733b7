/** Values that another library, or JavaScript itself, would change or drop without a word. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { type as ark } from "arktype";
import { contract, diff, fromJsonSchema, parse, parseValue, scope, toolset, type, wire } from "callpact";
import { z as cz } from "callpact/zod";
import { z } from "zod";

import { accepted, errorsOf, faults, heated, inBothTiers, refused } from "./support.js";

const LIBRARIES = [z, cz as unknown as typeof z];
const valueOf = (schema: object, text: string, options = {}) => accepted(parse(schema, text, options)).value;
const faultsOf = (schema: object, text: string, options = {}) =>
  faults(refused(parse(schema, text, options)).errors);

test("coerce, preprocess and catch never guess at a model's value", () => {
  for (const Z of LIBRARIES) {
    assert.equal(valueOf(Z.coerce.number().min(1), '"5"'), 5);
    assert.equal(valueOf(Z.coerce.bigint(), "9007199254740993"), 9007199254740993n);
    assert.deepEqual(valueOf(Z.coerce.date(), '"2024-02-29"'), new Date("2024-02-29"));
    for (const text of ["null", '""', "[]", "true", '"9007199254740993"']) faultsOf(Z.coerce.number(), text);
    for (const text of ["null", "5", '"foo 1"', '"2023-02-29"']) faultsOf(Z.coerce.date(), text);
    assert.equal(valueOf(Z.string().min(3).trim(), '" a "'), "a");
    faultsOf(Z.coerce.bigint(), '""');
    faultsOf(Z.coerce.string(), '{"a": 1}');
    const inner = Z.object({ a: Z.string(), dryRun: Z.boolean().optional() });
    assert.deepEqual(
      valueOf(
        Z.preprocess((it) => it, inner),
        '{"a": "x", "dry_run": true}',
      ),
      { a: "x", dryRun: true },
    );
  }
  // Zod itself gives `true` and the year 1970, so a repair would change its result.
  faultsOf(z.coerce.boolean(), '"false"');
  faultsOf(z.object({ d: z.coerce.date().optional() }), '{"d": null}');
  assert.equal(valueOf(cz.coerce.boolean(), '"false"'), false);
  assert.deepEqual(valueOf(cz.object({ d: cz.coerce.date().optional() }), '{"d": null}'), {});
  const Small = cz.object({
    n: cz
      .number()
      .refine((n) => n < 5)
      .catch(0),
  });
  assert.deepEqual([faultsOf(Small, '{"n": 7}'), valueOf(Small, "{}")], [["predicate@n"], { n: 0 }]);
  assert.equal(cz.coerce.boolean().parse("false"), true);
});

test("no key is stripped without a report", () => {
  const text = '{"path": "a", "dryRun": true}';
  const either = (Z: typeof z) =>
    Z.union([Z.object({ path: Z.string() }), Z.object({ path: Z.string(), dryRun: Z.boolean() })]);
  assert.deepEqual(faultsOf(either(z), text), ["undeclared@dryRun"]);
  assert.deepEqual(faultsOf(z.array(either(z).transform((it) => it.path)), `[${text}]`), [
    "undeclared@0.dryRun",
  ]);
  assert.deepEqual(valueOf(either(LIBRARIES[1] as typeof z), text), JSON.parse(text));
  for (const Z of LIBRARIES) {
    const Path = Z.object({ path: Z.string() });
    assert.deepEqual(valueOf(either(Z), '{"path": "a"}'), { path: "a" });
    faultsOf(Z.union([Path.extend({ backup: Z.url() }), Path]), '{"path": "a", "backup": "nope"}');
    assert.deepEqual(faultsOf(Z.unknown().pipe(Path), text), ["undeclared@dryRun"]);
    assert.deepEqual(faultsOf(Z.object({}), '{"dryRun": true}', { destructive: true }), [
      "undeclared@dryRun",
    ]);
    assert.equal(accepted(parse(Path, text, { unknown: "keep" })).repairs[0]?.code, "dropped_key");
    assert.deepEqual(valueOf(Path.extend({ dryRun: Z.boolean() }).pipe(Path as never), text), { path: "a" });
  }
});

test("a contract's steps and decisions see the schema's defaults", () => {
  const schemas = [
    ...LIBRARIES.flatMap((Z) => [
      Z.object({ dryRun: Z.boolean().default(true) }),
      Z.object({
        dryRun: Z.boolean()
          .default(() => true)
          .nullable(),
      }),
      Z.object({ dryRun: Z.boolean().default(true).pipe(Z.boolean()) }),
    ]),
    ark({ dryRun: "boolean = true" }),
    type({ dryRun: type("boolean").default(() => true) }),
  ];
  for (const schema of schemas) {
    const decisions = { act: (it: { dryRun: boolean }) => (it.dryRun ? "plan" : "delete") };
    const only = contract({ contract: "c", versions: { 1: { schema } }, decisions });
    assert.deepEqual(accepted(only.judge({})).decisions, { act: "plan" });
    assert.deepEqual(accepted(only.parse("{}")).value, { dryRun: true });
    const two = contract({
      contract: "c",
      versions: { 1: { schema }, 2: { def: "string", migrate: decisions.act } },
    });
    assert.equal(accepted(two.parse("{}", { from: 1 })).value, "plan");
    assert.match(refused(two.judge({})).reason, /the option `from`/);
  }
  let count = 0;
  const counted = contract({
    contract: "c",
    versions: { 1: { schema: z.object({ n: z.number().default(() => ++count) }) } },
  });
  assert.notEqual(accepted(counted.parse("{}")).value.n, accepted(counted.parse("{}")).value.n);
  const changing = ark({ n: ["number", "=", () => ++count] });
  assert.throws(() => contract({ contract: "c", versions: { 1: { schema: changing } } }), /cannot fill/);
});

test("a number that arrives as a double is not passed off as the digits that were written", () => {
  const Id = type({ id: "string" });
  const tools = toolset({ t: { schema: Id } });
  for (const text of ['{"id": 1234567890123456789}', '{"id": 3.10}']) {
    const input: unknown = JSON.parse(text);
    const response = {
      type: "message",
      stop_reason: "tool_use",
      content: [{ type: "tool_use", id: "1", name: "t", input }],
    };
    const outcomes = [
      parseValue(Id, input),
      wire(Id, "llm").parseValue(input),
      tools.parseValue("t", input),
      ...tools.read(response).calls,
    ];
    assert.deepEqual(
      outcomes.flatMap((it) => faults(refused(it).errors)),
      Array(4).fill("limit@id"),
    );
    assert.equal(accepted(parseValue(Id, text)).value.id, text.slice(7, -1));
  }
  assert.deepEqual(accepted(parseValue(Id, { id: 42, noise: 2 ** 60 })).value, { id: "42" });
  for (const [kind, value] of [
    ["bigint", 2 ** 53],
    ["number", 2 ** 53],
    ["bigint", 1e23],
  ] as const)
    refused(parseValue(type(kind), value));
  assert.equal(accepted(parseValue(type.number, 6.02e23)).value, 6.02e23);
  assert.equal(accepted(parseValue(type("bigint"), 2n ** 70n)).value, 2n ** 70n);
});

test("a bigint has the exact digits, however it is spelt", () => {
  const integers = {
    "1e23": 10n ** 23n,
    "-1.5E+60": -15n * 10n ** 59n,
    "12345678901234567000.0": 12345678901234567000n,
    "0.12345678901234567891e50": 12345678901234567891n * 10n ** 30n,
    "123456789012345678910e-1": 12345678901234567891n,
  };
  for (const [text, integer] of Object.entries(integers)) {
    assert.equal(valueOf(type("bigint"), text), integer);
    assert.equal(valueOf(type.number, text, { bigint: true }), integer);
  }
  faultsOf(type("bigint"), "1e1000000");
});

test("a date is read as ISO 8601, and never guessed", () => {
  for (const word of ["string.date.parse", "string.date.iso.parse", "parse.date"]) {
    const schema = type.raw(word);
    for (const text of ["5", '"foo 1"', '"02/03/2024"', '"2023-366"', '"2023-W53"']) faultsOf(schema, text);
    for (const text of [
      "20240115",
      "2024-W03-1",
      "2024015",
      "2024-01-14T24:00Z",
      "20240115T0130+0130",
      "2024-01-14T23.5-00:30",
    ])
      assert.deepEqual(schema(text), new Date("2024-01-15"), text);
    for (const text of ["0050-01-01", "2024-07", "2024-07-01T10:00", "2024-07-01T10:00:01.2899Z"])
      assert.deepEqual(schema(text), new Date(text), text);
  }
});

test("a Zod part that no JSON satisfies is a definition error", () => {
  assert.throws(() => wire(z.object({ at: z.date().optional() }), "llm"), /at: .*z\.coerce\.date/);
  assert.throws(() => parse(z.array(z.bigint()), "[]"), /z\.coerce\.bigint/);
  assert.equal(valueOf(z.union([z.date(), z.string()]), '"a"'), "a");
});

test("diff sees another library's formats and patterns", () => {
  for (const narrower of [z.url(), z.jwt(), z.string().trim().regex(/^a$/)]) {
    const { backward, forward, breaking } = diff(z.string(), narrower);
    assert.deepEqual([backward.verdict === "yes", forward.verdict, breaking], [false, "yes", true]);
    assert.equal(diff(narrower, narrower).breaking, false);
  }
});

test("recursive unions with callbacks take no exponential time", () => {
  let calls = 0;
  const counted = () => ++calls > 0;
  const Node: cz.ZodType = cz.lazy(() =>
    cz.union([
      cz.object({ c: Node.optional(), a: cz.string().refine(counted) }),
      cz.object({ c: Node.optional(), b: cz.string().refine(counted) }),
    ]),
  );
  const own = () =>
    scope({
      N: [{ "c?": "N", a: ["string", ":", counted] }, "|", { "c?": "N", b: ["string", ":", counted] }],
    }).export().N;
  const value = Array.from({ length: 30 }).reduce((c) => ({ c, b: "x" }), { b: "x" });
  for (const run of [Node, heated(own()), (it: unknown) => accepted(parseValue(Node, it)).value]) {
    calls = 0;
    assert.deepEqual(run(value), value);
    assert.ok(calls < 300, `${calls} calls`);
  }
});

test("both tiers read hidden keys and half surrogate pairs alike", () => {
  const hidden = Object.defineProperty({ a: 1 }, "b", { value: 1 });
  inBothTiers(
    () => fromJsonSchema({ dependentRequired: { a: ["b"] } }),
    (schema) => assert.equal(schema(hidden), hidden),
  );
  inBothTiers(
    () => type(/^[\ud800-\udfff]$/),
    (schema) => errorsOf(schema("\ud800")),
  );
  const texts = ["\ud800", "\u{10f800}", "\u{10e4b7}", "\u{10e4b6}", "\udc00"];
  for (const list of [texts, texts.toReversed()])
    inBothTiers(
      () => type("string.trim[]"),
      (schema) => assert.deepEqual(schema(list.map((it) => ` ${it}`)), list),
    );
});

test("a schema that is half JSON, or a bare definition, says what to do", () => {
  const mixed = { type: "object", properties: { a: z.string().min(3) } };
  assert.throws(() => parse(mixed, '{"a": "x"}'), /properties\.a .*a Zod schema/);
  assert.throws(() => fromJsonSchema(mixed), /a Zod schema/);
  assert.throws(() => parse({ city: "string" }, "{}"), /`type\(\.\.\.\)`/);
});
