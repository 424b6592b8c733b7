/** Contracts and the ledger. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { contract, DefinitionError, Ledger, openContract, toolset, type, wire } from "callpact";
import { z } from "zod";

import { accepted, IS_WASM, refused, ROOT } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "callpact-"));
after(() => rmSync(folder, { recursive: true }));

const V1 = type({ name: "string", card: "string" });
const V2 = type({
  first: type.string.narrow((it, ctx) => it !== "Nobody" || ctx.mustBe("somebody")),
  card: "string",
});
const people = contract({
  contract: "person",
  version_key: "v",
  write: 1,
  sensitive: [],
  versions: {
    1: { schema: V1 },
    2: {
      schema: V2.onUndeclaredKey("reject"),
      migrate: ({ name, card }: typeof V1.infer) => ({
        first: name === "?" ? assert.fail("no name") : name,
        card,
      }),
      back: ({ first, card }: typeof V2.infer) => ({ name: first, card }),
    },
  },
  invariants: { short: ({ first }: typeof V2.infer) => first.length < 9 },
  decisions: { initial: ({ first }: typeof V2.infer) => first[0], long: "size(self.first) > 3" },
});

test("a contract's migrations, rules and schemas may be JavaScript", () => {
  const { value, version } = accepted(people.parse("{name: 'Ada', card: 'c'}", { from: 1 }));
  assert.deepEqual([value, version], [{ v: 2, first: "Ada", card: "c" }, 1]);
  assert.deepEqual(accepted(people.migrate(value, { to: 1 })).value, { v: 1, name: "Ada", card: "c" });
  assert.deepEqual(accepted(people.judge(value)).decisions, { initial: "A", long: false });
  const why = (name: string, from?: number) =>
    refused(people.migrate({ name, card: "" }, from ? { from } : {}));
  assert.deepEqual(
    [why("A").code, why("?", 1).code, why("Nobody", 1).code, why("Bartholomew", 1).step],
    ["no_version", "step", "result", "short"],
  );
  assert.match(why("?", 1).reason, /no name/);
  assert.equal(people.schema(), V1);
});

test("a contract file is read, and its mistakes are thrown", () => {
  const tickets = openContract(join(ROOT, "examples/support-ticket.yaml"));
  const { decisions } = accepted(
    tickets.judge({ title: "t", priority: "high", actions: ["a"] }, { from: 1 }),
  );
  assert.deepEqual([tickets.versions, decisions], [[1, 2], { queue: "urgent" }]);
  assert.match(wire(tickets.schema(2), "prompt").schema, /customerId/);
  assert.throws(() => contract({ contract: "c", versions: { 1: { def: "strng" } } }), DefinitionError);
  assert.throws(() => openContract(join(folder, "absent.yaml")), /absent/);
});

test("replay compares what a business function makes of each value", async () => {
  const ledger = await Ledger.open(":memory:");
  const first = contract({ contract: "count", versions: { 1: { def: { n: "number" } } } });
  const doubled = ({ n }: { n: number }) => ({ n: 2 * n });
  const versions = { 1: { def: { n: "number" } }, 2: { def: { n: "number" }, migrate: doubled } };
  const second = contract({ contract: "count", write: 2, versions });
  await ledger.record(first, { requestId: "r1", text: '{"n": 3}', schemaVersion: 1 });
  const replay = (business: (value: { n: number }, version: number) => unknown) =>
    ledger.replay(second, {}, { business });
  assert.equal((await replay(({ n }, version) => n / version))["ok"], true);
  assert.equal((await replay(({ n }) => n > 5))["ok"], false);
  assert.equal((await replay(({ n }) => n > 5 && assert.fail("too many")))["ok"], false);
  for (const unusable of [async () => 1, () => undefined])
    await assert.rejects(replay(unusable), /JSON data/);
  await ledger.close();
});

test("a ledger records, reviews, replays and hands out a side effect once", async () => {
  const ledger = await Ledger.open(join(folder, "ledger.db"));
  const call = {
    requestId: "r1",
    text: '{"name": "Ada", "card": "c"}',
    schemaVersion: 1,
    time: new Date(5000),
  };
  const [first, again] = await Promise.all([ledger.record(people, call), ledger.record(people, call)]);
  assert.deepEqual(
    [first.state, first.isNew, again.isNew, accepted(first.outcome).value.first],
    ["migrated", true, false, "Ada"],
  );
  await assert.rejects(ledger.record(people, { ...call, text: "{}" }), {
    name: "LedgerError",
    code: "conflict",
  });
  const runs = await Promise.all([1, 2, 3].map(() => ledger.runOnce("r1", "greet", async () => "sent")));
  assert.deepEqual(
    runs.filter((it) => it.claim === "won"),
    [{ claim: "won", result: "sent" }],
  );

  const bad = await ledger.record(people, {
    requestId: "r2",
    text: '{"name": "Nobody", "card": "c"}',
    schemaVersion: 1,
  });
  assert.match(refused(bad.outcome).reason, /somebody/);
  assert.deepEqual(
    (await ledger.review()).map((it) => it.request_id),
    ["r2"],
  );
  assert.equal((await ledger.fix("r2", { name: "Bo", card: "c" }, { contract: people })).state, "migrated");
  assert.deepEqual(accepted(await ledger.valueAs("r2", people, 2)).value, { v: 2, first: "Bo", card: "c" });
  await assert.rejects(
    ledger.runOnce("r2", "greet", () => assert.fail("down")),
    /down/,
  );
  assert.equal((await ledger.get("r2")).state, "manual_review");
  assert.equal((await ledger.settle("r2", "greet", true)).state, "processed");

  for (const text of ['{"name": "\ud800", "card": ""}', '{"name": "\\\ud800", "card": ""}']) {
    refused(
      (await ledger.record(people, { requestId: `half ${text.length}`, text, schemaVersion: 1 })).outcome,
    );
  }
  assert.equal((await ledger.replay(people))["ok"], true);
  assert.equal((await ledger.status(people))["newest"], 2);
  assert.ok(await ledger.drift(people));
  assert.deepEqual(
    [(await ledger.prune(new Date(6000)))["deleted"], await ledger.count({ name: "person" })],
    [1, 3],
  );
  await ledger.close();
  await assert.rejects(ledger.count(), /closed/);
  await assert.rejects(Ledger.open(join(folder, "absent.db"), { mustExist: true }), { code: "not_a_ledger" });
});

test("a plain tool's calls are masked, also where only JavaScript refuses them", async () => {
  const place = mkdtempSync(join(folder, "tool-"));
  const ledger = await Ledger.open(join(place, "ledger.db"));
  const schema = type({ card: type.string.narrow((it) => it.startsWith("4")) });
  const record = (card: string) =>
    ledger.recordTool(
      { name: "pay", schema, sensitive: ["/card"] },
      { requestId: card.slice(0, 1), text: JSON.stringify({ card }) },
    );
  assert.deepEqual(
    [(await record("4-secret")).state, (await record("5-secret")).state],
    ["migrated", "manual_review"],
  );
  await ledger.close();
  for (const file of readdirSync(place))
    assert.ok(!readFileSync(join(place, file)).includes("-secret"), file);
});

test("a ledger's thread fills a default that a function makes", async () => {
  const ledger = await Ledger.open(join(folder, "defaults.db"));
  const schema = type({ dryRun: type.boolean.default(() => true) });
  const terms = contract({ contract: "c", versions: { 1: { schema } }, decisions: { plans: "self.dryRun" } });
  const { outcome } = await ledger.record(terms, { requestId: "r", text: "{}" });
  assert.deepEqual(
    [accepted(outcome).decisions, (await ledger.get("r")).value],
    [{ plans: true }, { dryRun: true }],
  );
  await ledger.close();
});

test("an invalid Date is never taken for an absent option", async () => {
  const [ledger, never] = [await Ledger.open(join(folder, "dates.db")), new Date("nope")];
  const [tool, call] = [
    { name: "t", schema: true },
    { requestId: "r", text: "1", time: new Date(0) },
  ];
  await assert.rejects(ledger.recordTool(tool, { ...call, time: never }), /`time` cannot be an invalid Date/);
  await ledger.recordTool(tool, call);
  await assert.rejects(ledger.prune(new Date(), { since: never }), /`since` cannot be an invalid Date/);
  await assert.rejects(ledger.count({ until: never }), /invalid Date/);
  assert.equal(await ledger.count(), 1);
  await ledger.close();
});

test("a call that JavaScript cannot be given, or on which a schema throws, waits for review", async () => {
  const ledger = await Ledger.open(join(folder, "review.db"));
  const text = '{"id": 9007199254740993}';
  const schema = type({ id: "number" });
  for (const [requestId, version] of Object.entries({ schema: { schema }, def: { def: { id: "number" } } })) {
    const ids = contract({ contract: requestId, versions: { 1: version } });
    const { state, outcome } = await ledger.record(ids, { requestId, text });
    assert.deepEqual([state, refused(outcome).errors[0]?.code], ["manual_review", "limit"]);
    assert.equal((await ledger.get(requestId)).schema_version, 1);
    assert.deepEqual(await ledger.runOnce(requestId, "act", () => assert.fail("ran")), {
      claim: "in_review",
    });
    const exact = await ledger.record(ids, { requestId: `${requestId} exact`, text }, { bigint: true });
    assert.deepEqual(accepted(exact.outcome).value, { id: 9007199254740993n });
  }
  const tool = { name: "t", schema: type.number.pipe(() => assert.fail("own")) };
  await assert.rejects(ledger.recordTool(tool, { requestId: "thrown", text: "1" }), /own/);
  assert.deepEqual((await ledger.review()).map((it) => it.request_id).toSorted(), [
    "def",
    "schema",
    "thrown",
  ]);
  await ledger.close();
});

test("the model is not shown the message of what a contract's schema throws", () => {
  const feedbackOf = (check: () => unknown) => {
    const versions = { 1: { schema: z.object({ id: z.string().refine(check) }) } };
    const outcome = toolset({ pay: { schema: contract({ contract: "pay", versions }) } }).parse(
      "pay",
      '{"id":"a"}',
    );
    return outcome.ok ? assert.fail("accepted") : outcome.feedback;
  };
  const thrown = feedbackOf(() => {
    throw new RangeError("the password is hunter2");
  });
  assert.match(thrown, /does not throw \(was RangeError\)/);
  assert.match(
    feedbackOf(async () => true),
    /must be synchronous/,
  );
});

test("the event loop runs while the ledger works", async () => {
  const ledger = await Ledger.open(join(folder, "busy.db"));
  let turns = 0;
  const timer = setInterval(() => turns++, 0);
  const text = JSON.stringify(Array.from({ length: 100_000 }, (_, at) => at));
  const pending = ledger.record(contract({ contract: "list", versions: { 1: { def: "number[]" } } }), {
    requestId: "r",
    text,
  });
  await pending.finally(() => clearInterval(timer));
  assert.ok(turns > 2, `${turns} turns`);
  await ledger.close();
});

test("an open ledger neither keeps a program alive nor holds up its exit", { skip: IS_WASM }, () => {
  for (const ending of ["await done", "process.exit(0)"]) {
    const script = `import { contract, Ledger } from "callpact";
      const ledger = await Ledger.open(process.argv[1]);
      const terms = contract({ contract: "c", versions: { 1: { def: "1" } }, decisions: { d: () => 1 } });
      const done = ledger.record(terms, { requestId: "r", text: "1" }); ${ending}`;
    execFileSync(process.execPath, ["--input-type=module", "-e", script, join(folder, "exit.db")], {
      cwd: ROOT,
      timeout: 60_000,
    });
  }
});
