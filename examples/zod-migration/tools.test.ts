/** The audit of a move from Zod 3 to Zod 4, and the guards that stay once it is over. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { diff, type SchemaLike } from "callpact";
import { snapshotOf } from "callpact/mcp";
import { samples, wireStats } from "callpact/testing";
import { z } from "zod";

import { server } from "./server.js";
import { tools as oldTools } from "./tools-zod3.js";
import { tools } from "./tools.js";

const committed = (file: string) => readFileSync(join(__dirname, file), "utf8");

const moves = Object.entries(tools).map(([name, tool]) => ({
  name,
  before: oldTools[name as keyof typeof tools].inputSchema,
  after: tool.inputSchema,
}));

/** Each of these has two copies of a refinement. No diff can look into those, so only the samples vouch for them. */
const REFINED = ["book_room"];

/** A sample with one member, at any depth, left out or replaced. Most of these are values that must be refused. */
function* spoilt(value: unknown): Generator<unknown> {
  yield* [null, true, -1, 0.5, 10_000_000, "", "?", [], {}];
  if (typeof value !== "object" || value === null) return;
  for (const [key, member] of Object.entries(value)) {
    const others = Object.entries(value).filter(([other]) => other !== key);
    yield Array.isArray(value) ? others.map(([, item]) => item) : Object.fromEntries(others);
    for (const it of spoilt(member)) yield Object.assign(structuredClone(value), { [key]: it });
  }
}

function takesMore(before: SchemaLike, after: SchemaLike): string {
  const { forward } = diff(before, after);
  return forward.verdict === "no"
    ? JSON.stringify(forward.witness)
    : forward.verdict === "yes"
      ? ""
      : "unknown";
}

// To accept a change: npx callpact snapshot server.ts#server --out tools.snapshot.json
test("the snapshot is what the server lists", async () => {
  assert.equal(await snapshotOf(server), committed("tools.snapshot.json"));
  assert.deepEqual(Object.keys(tools), Object.keys(oldTools));
  assert.ok(moves.length > 30);
});

test("Zod 3 and Zod 4 give the same for the samples of each, and for spoilt ones", () => {
  for (const { name, before, after } of moves) {
    const valid = [...samples(before), ...samples(after)];
    for (const value of [...valid, ...valid.flatMap((it) => [...spoilt(it)])]) {
      const [was, is] = [before.safeParse(value), after.safeParse(value)];
      assert.deepEqual([is.success, is.data], [was.success, was.data], `${name}: ${JSON.stringify(value)}`);
    }
  }
});

test("no tool takes more than it did, or requires other keys", () => {
  for (const { name, before, after } of moves) {
    assert.equal(takesMore(before, after), REFINED.includes(name) ? "unknown" : "", name);
    const requirements = diff(before, after).changes.filter(({ code }) => /required|optional/.test(code));
    assert.deepEqual(requirements, [], name);
  }
});

test("the audit notices a careless move", () => {
  const { add_copies, create_event, shelve_copy } = oldTools;
  const widened = tools.shelve_copy.inputSchema.extend({ barcode: z.string() });
  assert.match(takesMore(shelve_copy.inputSchema, widened), /"barcode":/);
  // In Zod 4 a key of `unknown` is required, and so is every key of a record over an enum.
  const event = tools.create_event.inputSchema.extend({ extra: z.unknown() });
  assert.match(diff(create_event.inputSchema, event).text, /extra.*required/);
  const copies = z.record(z.enum(["central", "harbour", "north", "mobile"]), z.int().min(1).max(50));
  assert.ok(diff(add_copies.inputSchema, tools.add_copies.inputSchema.extend({ copies })).breaking);
});

test("the tools stay within their budget of bytes, in each form that is sent", () => {
  const listed = JSON.parse(committed("tools.snapshot.json")).tools;
  const budgets = JSON.parse(committed("size-budget.json"));
  for (const target of ["anthropic", "openai-strict"] as const) {
    const { bytes } = wireStats(listed, target).after;
    assert.ok(bytes <= budgets[target], `${target}: ${bytes} bytes, of a budget of ${budgets[target]}`);
  }
});
