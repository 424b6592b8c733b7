/** Where a ledger is, and what it stores of a call's origin. */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { copyFileSync, existsSync, mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { contract, Ledger, type, wire } from "callpact";

import { accepted } from "./support.js";

const folder = mkdtempSync(join(tmpdir(), "callpact-"));
after(() => rmSync(folder, { recursive: true }));

const Update = type({ id: "string", "assignee?": "string | null" });
const updates = contract({ contract: "update", versions: { 1: { schema: Update } } });
const tool = { name: "update_ticket", schema: Update };
const text = '{"id": "1"}';

test("a wire form is decoded and stored, under a contract and for a tool", async () => {
  const [ledger, target] = [await Ledger.open(":memory:"), "openai-strict" as const];
  for (const [at, meant] of [{ id: "1" }, { id: "1", assignee: null }].entries()) {
    const sent = JSON.stringify(wire(Update, target).encode(meant));
    const receipts = [
      await ledger.record(updates, { requestId: `a${at}`, text: sent, target }),
      await ledger.record(updates, { requestId: `b${at}`, text: sent }, { target }),
      await ledger.recordTool(tool, { requestId: `c${at}`, text: sent, target }),
      await ledger.recordTool(tool, { requestId: `d${at}`, text: sent }, { target }),
    ];
    for (const { requestId, outcome } of receipts) {
      assert.deepEqual(outcome.ok && outcome.value, meant);
      const stored = await ledger.get(requestId);
      assert.deepEqual([stored["target"], stored["text"], stored.value], [target, sent, meant]);
    }
  }
  await ledger.close();
  assert.ok(!existsSync(":memory:"));
});

test("labels, a retry and a reviewer are stored", async () => {
  const ledger = await Ledger.open(":memory:");
  await ledger.record(updates, { requestId: "a", text: "{", labels: { traceId: "t1" }, server: "desk" });
  await ledger.record(updates, { requestId: "b", text, labels: { traceId: "t2" }, retryOf: "a" });
  assert.equal(await ledger.count({ labels: { traceId: "t1" }, server: "desk" }), 1);
  assert.deepEqual(
    (await ledger.records({ retryOf: "a" })).map((it) => it["labels"]),
    [{ traceId: "t2" }],
  );
  assert.equal((await ledger.fix("a", { id: "1" }, { contract: updates, by: "ann" }))["corrected_by"], "ann");
  await ledger.claim("a", "send");
  assert.equal((await ledger.actions("a"))[0]?.["progress"], "running");
  await ledger.close();
});

test("calls that are recorded together share commits, in the order asked", async () => {
  const file = join(folder, "together.db");
  const ledger = await Ledger.open(file);
  const [ids, before] = [Array.from({ length: 200 }, (_, at) => String(at)), statSync(`${file}-wal`).size];
  const receipts = ids.map((requestId) => ledger.record(updates, { requestId, text }));
  const conflict = assert.rejects(ledger.record(updates, { requestId: "0", text: "{}" }), {
    code: "conflict",
  });
  const claim = ledger.claim("199", "send");
  for (const receipt of await Promise.all(receipts)) assert.equal(accepted(receipt.outcome).value.id, "1");
  await conflict;
  assert.equal(await claim, "won");
  assert.deepEqual(
    (await ledger.records()).map((it) => it.request_id),
    ids,
  );
  // A commit of its own would write at least four pages for each call.
  assert.ok(statSync(`${file}-wal`).size - before < ids.length * 2 * 4096);
  await ledger.close();
});

test("CALLPACT_LEDGER names the ledger, which a copy and a child process leave whole", async () => {
  const own = mkdtempSync(join(folder, "named-"));
  process.env["CALLPACT_LEDGER"] = join(own, "named.db");
  const ledger = await Ledger.open();
  const script = `require(${JSON.stringify(require.resolve("callpact"))}).Ledger.open().then(async (it) => {
    console.log(await it.count());
    await it.close();
  })`;
  for (const count of ["1", "2", "3"]) {
    await ledger.recordTool(tool, { requestId: count, text });
    copyFileSync(join(own, "named.db"), join(folder, "copy.db"));
    assert.equal(
      execFileSync(process.execPath, ["-e", script], {
        encoding: "utf8",
        env: { ...process.env, NO_COLOR: "1" },
      }).trim(),
      count,
    );
  }
  delete process.env["CALLPACT_LEDGER"];
  await ledger.close();
  assert.deepEqual(readdirSync(own), ["named.db"]);
});
