/** `callpact/testing`, contracts that follow `write`, and their types. */

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath, pathToFileURL } from "node:url";

import {
  type Contract,
  contract,
  guardedFetch,
  type Json,
  openContract,
  type SchemaLike,
  toolset,
  type,
} from "callpact";
import { check, type CheckReport, replay, samples, verifyWire, wireStats } from "callpact/testing";
import { z as own } from "callpact/zod";
import { z } from "zod";
import { z as z3 } from "zod-3";

const folder = mkdtempSync(join(tmpdir(), "callpact-"));
after(() => rmSync(folder, { recursive: true }));

function file(content?: string, name: string = randomUUID()): string {
  if (content !== undefined) writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const NOTHING_RELEASED = '{"format": 2, "contracts": {}}';

const one = (schema: SchemaLike) => contract({ contract: "c", versions: { 1: { schema } } });
const two = (older: SchemaLike, newer: SchemaLike, accept: string[] = []) =>
  contract({ contract: "c", versions: { 1: { schema: older }, 2: { schema: newer, accept } } });
const codes = (report: CheckReport) => report.errors.map((it) => it.code);
const verdict = (report: CheckReport) => report.contracts[0]?.migrations[0]?.up.verdict;

const Note = z.object({ text: z.string(), due: z.iso.datetime(), pinned: z.boolean().default(false) });
const Tagged = Note.extend({ tag: z.string().optional() });
const Picky = Note.extend({ text: z.string().refine((it) => it !== "a word that no sample has") });
const Short = Note.extend({ text: z.string().refine((it) => it !== "", "blank") });

test("schemas of each library are proved, and their refinements never are", () => {
  const lock = file(NOTHING_RELEASED);
  const Firm = Note.extend({ pinned: z.boolean() });
  const [Own, Defined] = [own.object({ a: own.string() }), type({ a: "string" })];
  for (const [older, newer] of [
    [Note, Tagged],
    [Note, Firm],
    [Own, Own],
    [Own, Defined],
  ] as const)
    assert.equal(verdict(check(two(older, newer), { lock }).assertOk()), "total");
  const Old = z3.object({ a: z3.string().default("") });
  assert.equal(verdict(check(two(Old, Defined), { lock }).assertOk()), "total");
  const refined = [
    [Old, Old.refine((it) => it.a !== "unseen")],
    [Note, Picky],
    [Note, Note.extend({ text: z.string().trim() })],
    [Note, Note.refine((it) => it.text !== "unseen")],
    [Note, Note.extend({ text: z.string().pipe(z.string().regex(/^(?!unseen)/)) })],
    [Own, own.object({ a: own.string().refine((it) => it !== "unseen") })],
    [Defined, type({ a: type.string.narrow((it) => it !== "unseen") })],
  ] as const;
  for (const [older, newer] of refined) {
    assert.deepEqual(codes(check(two(older, newer, ["result"]), { lock })), ["unknown"]);
    assert.equal(verdict(check(two(older, newer, ["validators"]), { lock }).assertOk()), "unknown");
  }
  assert.deepEqual(codes(check(two(Note, Short, ["validators"]), { lock })), ["partial"]);
  assert.throws(() => check(two(Tagged, Note), { lock }).assertOk(), /1 -> 2: partial\n.*tag/s);
});

test("the lock file holds constant defaults and the places of refinements, and nothing that varies", (t) => {
  const lock = file();
  const made = () =>
    Picky.extend({
      id: z.string().default(randomUUID),
      day: z.string().default(() => new Date().toISOString().slice(0, 10)),
      note: z.string().refine(() => true),
      inner: z.preprocess((it) => it, z.object({ id: z.string().default(randomUUID) })),
    });
  check(one(made()), { lock, update: true }).assertOk();
  t.mock.timers.enable({ apis: ["Date"], now: 0 });
  assert.deepEqual(check(one(made()), { lock, update: true }).assertOk().updated, []);
  assert.deepEqual(codes(check(one(made().extend({ text: z.string() })), { lock })), ["validators_changed"]);
  const pinned = made().extend({ pinned: z.boolean().default(true) });
  assert.deepEqual(codes(check(one(pinned), { lock, update: true })), ["released_changed"]);
});

test("the lock file holds the conversions that refuse nothing", () => {
  for (const [released, edited] of [
    [z.string(), z.string().trim()],
    [z.string().toLowerCase(), z.string().toUpperCase()],
    [z.string().pipe(z.string()), z.string().pipe(z.string().trim())],
    [z.number().catch(1), z.number().catch(2)],
    [z3.string(), z3.string().trim()],
    [z3.number().catch(1), z3.number().catch(2)],
  ] as const) {
    const lock = file();
    check(one(released), { lock, update: true }).assertOk();
    assert.deepEqual(codes(check(one(edited), { lock })), ["validators_changed"]);
  }
});

test("the lock file holds rules that the JSON Schema does not show", () => {
  const edits: ((n: number) => SchemaLike)[] = [
    (n) => z.string().max(n).meta({ maxLength: 10 }),
    (n) => z.object({ a: z.number().max(n).optional().meta({ maximum: 10 }) }),
    (n) => z.object({ a: z.literal(n) }).meta({ properties: { a: {} } }),
    (n) => z.stringbool({ truthy: [`${n}`] }).describe("a switch"),
    (n) => z.stringbool({ case: n === 5 ? "insensitive" : "sensitive" }),
    (n) => z.stringbool(n === 5 ? { truthy: ["a"], falsy: ["b"] } : { truthy: ["b"], falsy: ["a"] }),
    (n) => z.string().trim().startsWith(`#${n}`),
    (n) => z.string().catch(`#${n}`),
  ];
  for (const made of edits) {
    const lock = file();
    check(one(made(5)), { lock, update: true }).assertOk();
    check(one(made(5)), { lock }).assertOk();
    assert.deepEqual(codes(check(one(made(3)), { lock })), ["validators_changed"], String(made));
  }
  const remarked = z.string().max(5).meta({ title: "Code", maxLength: 5, "x-order": 1 });
  assert.equal(verdict(check(two(z.string().max(4), remarked), { lock: file(NOTHING_RELEASED) })), "total");
});

test("a version's schema may be both written and supplied, if the two agree", () => {
  file(JSON.stringify(z.toJSONSchema(Note, { io: "input" })), "v1.json");
  const path = file("contract: c\nversions:\n  1: {schema: v1.json}\n", "c.yaml");
  const [withCode, alone] = [file(), file()];
  check(openContract(path, { schemas: { 1: Note } }), { lock: withCode, update: true }).assertOk();
  check(openContract(path), { lock: alone, update: true }).assertOk();
  assert.equal(readFileSync(withCode, "utf8"), readFileSync(alone, "utf8"));
  assert.throws(() => openContract(path, { schemas: { 1: Tagged } }), /another schema.*tag/);
  assert.throws(() => openContract(path, { schemas: { 1: Picky } }), /another schema.*validators/);
});

test("the command, given the program's contract, writes the lock file that a test does", async () => {
  // Inside the package, so that the module finds `callpact` and `zod`.
  const project = mkdtempSync(fileURLToPath(new URL("../project-", import.meta.url)));
  after(() => rmSync(project, { recursive: true }));
  writeFileSync(join(project, "c.yaml"), "contract: c\nversions: {1: {}, 2: {accept: [validators]}}");
  writeFileSync(
    join(project, "c.mjs"),
    `import { openContract } from "callpact";
    import { z } from "zod";
    const V1 = z.object({ a: z.string(), id: z.string().default(() => String(Math.random())) });
    const schemas = { 1: V1, 2: V1.refine((it) => it.a !== "unseen") };
    export const c = openContract(new URL("c.yaml", import.meta.url), { schemas });`,
  );
  const command = fileURLToPath(new URL("../../dist/command/callpact.js", import.meta.url));
  const run = (...args: string[]) =>
    spawnSync(process.execPath, [command, "check", ...args], { cwd: project, encoding: "utf8" });
  assert.match(run().stderr, /give the command the program's contract/);
  assert.match(run(".", "./c.mjs#c", "--update").stdout, /1 -> 2: unknown.*updated callpact.lock/s);
  const { c } = (await import(pathToFileURL(join(project, "c.mjs")).href)) as { c: Contract };
  assert.deepEqual(check(c, { update: true }).assertOk().updated, []);
});

test("replay runs refinements and a business function", () => {
  const value = { text: "", due: "2026-01-01T00:00:00Z", pinned: false };
  const calls = file(
    JSON.stringify({ request_id: "r1", schema_version: 1, text: JSON.stringify(value), value }),
  );
  assert.equal(replay(two(Note, Tagged), calls).assertOk().calls, 1);
  const array = file(`\ufeff${JSON.stringify([JSON.parse(readFileSync(calls, "utf8"))], null, 2)}`);
  assert.equal(replay(two(Note, Tagged), array).assertOk().calls, 1);
  assert.throws(() => replay(two(Note, Tagged), file("[1]")), /item 1/);
  assert.throws(() => replay(two(Note, Short), calls).assertOk(), /r1: state: accepted -> .*blank/);
  const { changes } = replay(two(Note, Tagged), calls, { business: (_, version) => version });
  assert.deepEqual(changes, [{ request_id: "r1", code: "outcome", regression: true, before: 1, after: 2 }]);
  assert.throws(() => replay(two(Note, Tagged), calls, { business: () => Symbol("no") }), /JSON data/);
});

test("a check that could not fail is refused", () => {
  assert.throws(() => check([]), /no contract/);
  assert.throws(() => check(one(Note)), /`lock`/);
  assert.throws(() => check(one(Note), { lock: file() }), /no lock file/);
  assert.throws(() => check(one(Note), { lock: file(), updat: true } as never), /no option `updat`/);
  assert.throws(() => replay(one(Note), file("\n")), /has no calls/);
  assert.throws(() => samples(z.string().refine(() => false)), /no value/);
  assert.throws(() => verifyWire([], "gemini"), /no tools/);
  assert.throws(() => verifyWire(toolset({ note: { schema: Note } })), /no `target`/);
});

test("samples pass refinements, and wire forms are verified and measured", () => {
  const isPinned = (it: Json) => Note.parse(it).pinned;
  assert.ok(samples(Note).some(isPinned));
  assert.ok(!samples(Note.refine((it) => !it.pinned)).some(isPinned));

  const tools = toolset({ note: { schema: Note }, tagged: { schema: Tagged } }, { target: "openai-strict" });
  assert.deepEqual(
    verifyWire(tools)
      .assertOk()
      .schemas.map((it) => it.tool),
    ["note", "tagged"],
  );
  const sent = tools
    .wire()
    .tools.map((it) => JSON.stringify(it.schema))
    .join("");
  const { bytes, tokens } = wireStats(tools).after;
  assert.equal(bytes, sent.length);
  assert.ok(tokens > 0 && tokens < bytes);
});

const PAY = `contract: pay
write: 1
versions:
  1: {prompt: dollars, def: {amount: number.integer}}
  2: {def: {amount: number.integer}, migrate: [convert: {at: /amount, to: integer, scale: 2}]}
`;

test("a reply is read in the version that its request asked for", async () => {
  const pay = openContract(file(PAY));
  const call = { id: "a", type: "function", function: { name: "pay", arguments: '{"amount":5}' } };
  const fetch = guardedFetch({
    tools: { pay: { schema: pay } },
    async fetch() {
      pay.write = 2;
      return Response.json({ choices: [{ finish_reason: "tool_calls", message: { tool_calls: [call] } }] });
    },
  });
  const body = JSON.stringify({
    model: "m",
    messages: [],
    tools: [{ type: "function", function: { name: "pay" } }],
  });
  const ask = async () =>
    (await fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", body })).text();
  assert.equal(pay.prompt(), "dollars");
  assert.match(await ask(), /amount\\":500}/);
  assert.match(await ask(), /amount\\":5}/);
  assert.deepEqual([pay.prompt(), pay.prompt(1)], [undefined, "dollars"]);
  assert.throws(() => (pay.write = 3), /no version 3/);
});

test("a followed file is followed, and a broken edit is logged", { timeout: 60_000 }, async () => {
  const [path, lines] = [file(PAY), [] as string[]];
  const pay = openContract(path, { follow: true, log: (line) => lines.push(line) });
  for (const [text, write] of [
    ["versions: [", 1],
    [PAY.replace("write: 1", "write: 2"), 2],
  ] as const) {
    writeFileSync(path, text);
    while (lines.length < write) await sleep(50);
    assert.equal(pay.write, write);
  }
  assert.match(lines.join("\n"), /still asking for version 1; .*line 1.*\n.*now asking for version 2$/s);
});

test("a contract's functions and decisions have the types of its schemas", () => {
  const [V1, V2] = [z.object({ urgent: z.boolean() }), z.object({ priority: z.number() })];
  const ticket = contract({
    contract: "ticket",
    versions: {
      1: { schema: V1 },
      2: {
        schema: V2,
        migrate: ({ urgent }) => ({ priority: urgent ? 3 : 1 }),
        back: ({ priority }) => ({ urgent: priority > 2 }),
      },
    },
    invariants: { positive: (it) => it.priority > 0 },
    decisions: { pages: (it) => it.priority > 2, level: "self.priority" },
  });
  const judged = ticket.judge({ urgent: true }, { from: 1 });
  assert.ok(judged.ok);
  const found: [number, boolean, Json] = [
    judged.value.priority,
    judged.decisions.pages,
    judged.decisions.level,
  ];
  assert.deepEqual(found, [3, true, 3]);
  // @ts-expect-error There is no such decision.
  assert.equal(judged.decisions.page, undefined);
  // @ts-expect-error The function does not give version 2.
  contract({ contract: "c", versions: { 1: { schema: V1 }, 2: { schema: V2, migrate: (old) => old } } });
  assert.throws(() =>
    contract({
      contract: "c",
      // @ts-expect-error A move has a `to`.
      versions: { 1: { schema: V1 }, 2: { schema: V2, migrate: [{ move: { from: "/a" } }] } },
    }),
  );
});
