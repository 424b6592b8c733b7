/** The first three tests are those to copy. The others show what they catch. */

import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { openContract } from "callpact";
import { check, replay, samples, verifyWire, wireStats } from "callpact/testing";
import { expect, onTestFinished, test } from "vitest";

import { FILE, Ticket, ticket, TicketV1 } from "./tickets.js";

const CALLS = new URL("calls.jsonl", FILE);
const LOCK = new URL("callpact.lock", FILE);
const MAP = "map: {at: /priority, pairs: [[low, 1], [medium, 2], [high, 3]]}";

test("released versions are unchanged, and every value migrates", () => {
  check(ticket).assertOk();
});

test("recorded calls keep their values and decisions", () => {
  replay(ticket, CALLS).assertOk();
});

test("the provider gets a faithful and small schema", () => {
  verifyWire(Ticket, "openai-strict").assertOk();
  expect(wireStats(Ticket, "openai-strict").after.tokens).toBeLessThan(120);
});

test("every kind of old ticket has a queue", () => {
  const judged = samples(TicketV1).map((old) => ticket.judge(old, { from: 1 }));
  expect(new Set(judged.map((it) => it.ok && it.decisions["queue"]))).toEqual(new Set(["pager", "inbox"]));
});

function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "tickets-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** The contract from a copy of its file in `folder`, with one change. */
function edited(folder: string, before: string, after: string): typeof ticket {
  const [text, copy] = [readFileSync(FILE, "utf8"), join(folder, "ticket.yaml")];
  expect(text).toContain(before);
  writeFileSync(copy, text.replace(before, after));
  return openContract(copy, { schemas: { 1: TicketV1, 2: Ticket } });
}

test("from version 1 to 2", () => {
  const folder = newFolder();
  const first = join(folder, "ticket.yaml");
  writeFileSync(first, "{contract: ticket, versions: {1: {prompt: triage-v1}}}");
  check(openContract(first, { schemas: { 1: TicketV1 } }), { update: true }).assertOk();

  const undecided = edited(folder, MAP, "hole: {at: /priority, decide: which number each word becomes}");
  expect(check(undecided, { update: true }).errors).toMatchObject([{ code: "hole" }]);

  expect(check(edited(folder, " [medium, 2],", ""), { update: true }).errors).toMatchObject([
    { code: "partial", witness: { priority: "medium" } },
  ]);

  const report = check(edited(folder, MAP, MAP), { update: true }).assertOk();
  expect(report.contracts[0]?.migrations[0]?.up.verdict).toBe("total");
  expect(readFileSync(join(folder, "callpact.lock"), "utf8")).toBe(readFileSync(LOCK, "utf8"));
});

test("the gate catches an edited release", () => {
  const Shorter = TicketV1.extend({ subject: TicketV1.shape.subject.max(80) });
  const lock = join(newFolder(), "callpact.lock");
  copyFileSync(LOCK, lock);
  const report = check(openContract(FILE, { schemas: { 1: Shorter, 2: Ticket } }), { lock, update: true });
  expect(report.errors).toMatchObject([{ code: "released_changed" }]);
  expect(() => report.assertOk()).toThrow("subject");
});

test("replay catches a changed decision", () => {
  const report = replay(edited(newFolder(), "self.priority == 3", "self.priority >= 2"), CALLS);
  expect(report.ok).toBe(false);
  expect(report.changes).toMatchObject([
    { request_id: "r2", decision: "queue", before: "inbox", after: "pager" },
  ]);
});
