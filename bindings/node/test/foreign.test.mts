import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { Type } from "@sinclair/typebox";
import { type as ark } from "arktype";
import { contract, DefinitionError, diff, parse, parseValue, stream, toolset, wire } from "callpact";
import { ArkErrors, type } from "callpact/ark";
import { z } from "zod";
import * as mini from "zod/mini";

import { accepted, exactly, faults, refused, ROOT } from "./support.js";

const Search = z
  .strictObject({
    tags: z.array(z.string()),
    limit: z.number().int().default(10),
    since: z.iso
      .date()
      .transform((day) => new Date(day))
      .optional(),
    dryRun: z.boolean().optional(),
  })
  .refine((it) => it.tags.length <= it.limit, { path: ["tags"], message: "More tags than the limit" });

test("a Zod schema is repaired against, and then runs its defaults and transforms", () => {
  const { value, repairs } = accepted(parse(Search, `{tags: '["a"]', since: "2026-01-02", mood: "fine"}`));
  exactly<z.output<typeof Search>>()(value);
  assert.deepEqual(value, { tags: ["a"], limit: 10, since: new Date("2026-01-02") });
  assert.deepEqual(
    repairs.filter((it) => it.code === "dropped_key").map((it) => it.path),
    [["mood"]],
  );
  assert.deepEqual(faults(refused(parse(Search, `{"tags": [], "dryRnu": true}`)).errors), [
    "undeclared@dryRnu",
  ]);
});

test("a refinement's failure has callpact's form", () => {
  const { errors, feedback } = refused(parseValue(Search, { tags: ["a", "b"], limit: 1 }));
  assert.deepEqual(faults(errors), ["predicate@tags"]);
  assert.match(feedback, /tags is invalid: More tags than the limit/);
});

test("what Zod takes is not refused for the way in which it exports", () => {
  const cases = [
    [z.string().regex(/^[a-z]+$/i), "ABC"],
    [z.string().trim().max(3), "  abc  "],
    [
      z
        .string()
        .toLowerCase()
        .regex(/^[a-z]+$/),
      "ABC",
    ],
    [z.url(), "https://example.org/Köln"],
    [z.coerce.date(), "2026-01-02"],
    [z.looseObject({ a: z.number() }), { a: 1, b: 2 }],
    [z.intersection(z.object({ a: z.number() }), z.object({ b: z.number() })), { a: 1, b: 2 }],
  ] as const;
  for (const [schema, value] of cases)
    assert.deepEqual(accepted(parseValue(schema, value)).value, schema.parse(value));
  assert.deepEqual(faults(refused(parseValue(z.string().trim().max(3), " abcd ")).errors), ["max@"]);
  assert.deepEqual(faults(refused(parseValue(z.url(), "no url")).errors), ["format@"]);
});

test("ArkType, Zod Mini and TypeBox schemas keep their types", () => {
  const Ark = ark({ name: "string.trim", count: ark("number").narrow((n) => n !== 13), page: "number = 1" });
  const { value } = accepted(parse(Ark, `{"name": " a ", "count": "2"}`));
  exactly<typeof Ark.infer>()(value);
  assert.deepEqual(value, { name: "a", count: 2, page: 1 });
  assert.deepEqual(faults(refused(parse(Ark, `{"name": "", "count": 13}`)).errors), ["predicate@count"]);
  for (const schema of [mini.object({ n: mini.number() }), Type.Object({ n: Type.Number() })]) {
    const { value } = accepted(parse(schema, `{"n": "1"}`));
    assert.equal(value.n + 1, 2);
  }
});

test("every function that takes a schema takes Zod's", () => {
  const expected = { tags: ["a"], limit: 10 };
  const text = stream(Search);
  text.push(`{"tags": "a"}`);
  const outcomes = [
    text.finish(),
    wire(Search, "openai-strict").parse(`{"tags": ["a"], "limit": null, "since": null, "dryRun": null}`),
    toolset({ search: { schema: Search } }).parse("search", `{"tags": "a"}`),
  ];
  for (const outcome of outcomes) assert.deepEqual(accepted(outcome).value, expected);
  assert.equal(diff(z.object({ a: z.string() }), z.object({ a: z.string().min(1) })).backward.verdict, "no");
  const searches = contract({ contract: "search", versions: { 1: { schema: Search } } });
  assert.ok(searches.parse(`{"tags": "a"}`, { from: 1 }).ok);
  assert.ok(!searches.parse(`{"tags": "a", "limit": 0}`, { from: 1 }).ok);
});

function standard(validate: (value: unknown) => unknown, draft?: string) {
  const input = ({ target }: { target: string }) => {
    if (target !== draft) throw new Error("unsupported target");
    return { type: "array", items: [{ type: "number" }] };
  };
  return { "~standard": { version: 1, vendor: "other", validate, ...(draft && { jsonSchema: { input } }) } };
}

test("any Standard JSON Schema works, in either draft", () => {
  assert.deepEqual(
    accepted(
      parse(
        standard((value) => ({ value }), "draft-07"),
        `["1"]`,
      ),
    ).value,
    [1],
  );
  const issues = [{ message: "odd", path: [{ key: 0 }] }];
  assert.deepEqual(
    faults(
      refused(
        parse(
          standard(() => ({ issues }), "draft-07"),
          "[1]",
        ),
      ).errors,
    ),
    ["predicate@0"],
  );
});

test("a schema that cannot be used says why, and passes nothing", () => {
  assert.throws(
    () =>
      parse(
        standard((value) => ({ value })),
        "[]",
      ),
    DefinitionError,
  );
  assert.throws(
    () =>
      parse(
        standard(() => Promise.reject(new Error()), "draft-07"),
        "[]",
      ),
    /synchronous/,
  );
  assert.throws(
    () =>
      parse(
        z.number().refine(async () => false),
        "1",
      ),
    /synchronous/,
  );
  assert.throws(
    () =>
      parse(
        z.number().transform(() => assert.fail("own")),
        "1",
      ),
    /own/,
  );
});

test("callpact/ark has ArkType's names", () => {
  assert.ok(type({ a: "string" })({}) instanceof ArkErrors);
});

test("no entry point loads another package", () => {
  const script = `for (const entry of ["", "/zod", "/typebox", "/ark", "/ai", "/mcp"]) require("callpact" + entry);
    console.log(Object.keys(require.cache).join("\\n"))`;
  const loaded = execFileSync(process.execPath, ["-e", script], { cwd: ROOT, encoding: "utf8" })
    .trim()
    .split("\n");
  assert.ok(loaded.some((file) => file.endsWith("mcp.js")));
  assert.deepEqual(
    loaded.filter((file) => file.slice(ROOT.length).includes("node_modules")),
    [],
  );
});
