/** Sensitive values stay out of the ledger and of `inspect`, and corrections run with their real values. */

import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";

import { contract, Ledger, parse, stream, toolset, type, wire } from "callpact";
import { migrateMessages } from "callpact/ai";
import { Type } from "callpact/typebox";
import { z } from "zod";

const publicKey = "age1zwlyl6h27gzv0lfntr7fcqrjrzqazap8sy5zylkxwneh7llf0dksu37mwt";
const privateKey = "AGE-SECRET-KEY-1QURSWPC8QURSWPC8QURSWPC8QURSWPC8QURSWPC8QURSWPC8QURSKMP32K";

const mail = (least: number) =>
  contract({
    contract: "mail",
    sensitive: ["/to"],
    versions: { 1: { def: { to: "string.email", n: "number <= 3" } } },
    decisions: { many: { call: (it: { n: number }) => it.n >= least, reads: ["/n"] } },
  });

test("an outcome prints masked, and holds the real values", () => {
  const login = z.object({ user: z.string(), password: z.string().meta({ writeOnly: true }) });
  const outcomes = [
    parse(login, '{"user":"ann","password":481516}'),
    mail(2).parse('{"to":"481516@example.com","n":1}'),
    mail(2).parse('{"to":"481516","n":1}'),
  ];
  assert.doesNotMatch(inspect(outcomes, { depth: 9 }), /481516/);
  assert.match(inspect(outcomes[0]), /ann/);
  for (const outcome of outcomes) assert.match(JSON.stringify(outcome), /481516/);
});

test("a partial value prints masked where anything is sensitive", () => {
  const text = '{"Password":"481516","user';
  for (const writeOnly of [true, false]) {
    const schema = z.object({ user: z.string(), password: z.string().meta({ writeOnly }) });
    const texts = [stream(schema), wire(schema, "openai-strict").stream()];
    for (const it of texts) it.push(text);
    const reply = toolset({ login: { schema } }).stream();
    const call = { index: 0, id: "c", function: { name: "login", arguments: text } };
    reply.pushEvent({ choices: [{ index: 0, delta: { content: text, tool_calls: [call] } }] });
    for (const partial of [...texts.map((it) => it.partial()), reply.partialCalls(), reply.partialAnswer()]) {
      assert.equal(inspect(partial, { depth: 9 }).includes("481516"), !writeOnly);
      assert.match(JSON.stringify(partial), /481516/);
    }
  }
});

test("a sealed call is reviewed with the private key, and redelivered as its correction", async () => {
  const file = join(mkdtempSync(join(tmpdir(), "callpact-")), "l.db");
  const [writer, reviewer] = [
    await Ledger.open(file, { publicKey }),
    await Ledger.open(file, { privateKey }),
  ];
  const call = { requestId: "m", text: '{"to":"ann@example.com","n":5}' };
  await writer.record(mail(2), call);
  assert.equal((await reviewer.get("m"))["text"], call.text);
  await reviewer.fix("m", { to: "[masked]", n: 3 }, { contract: mail(2) });
  const { outcome } = await writer.record(mail(2), call);
  assert.deepEqual(outcome.ok && outcome.value, { to: "ann@example.com", n: 3 });
  assert.deepEqual(
    [(await writer.replay(mail(2)))["ok"], (await writer.replay(mail(9)))["ok"]],
    [true, false],
  );
  await Promise.all([writer.close(), reviewer.close()]);
});

test("a schema's errors print masked in both tiers, alone and when they are thrown", () => {
  const pin = { type: "integer", maximum: 9999 };
  const schemaWith = (pin: object) => type.fromJsonSchema({ type: "object", properties: { pin } });
  const [secret, open] = [schemaWith({ ...pin, writeOnly: true }), schemaWith(pin)];
  for (let call = 0; call < 4; call++) {
    const [errors, outcome] = [secret({ pin: 481516 }), parse(secret, '{"pin":481516}')];
    assert.ok(errors instanceof type.errors && !outcome.ok);
    for (const shown of [errors, errors[0], errors.byPath, outcome.errors[0]]) {
      assert.match(inspect(shown), /at most 9999/);
      assert.doesNotMatch(inspect(shown), /481516/);
    }
    assert.throws(
      () => secret.assert({ pin: 481516 }),
      (error) => /at most 9999/.test(String(error)) && !inspect(error).includes("481516"),
    );
    assert.match(errors.summary, /481516/);
    assert.match(inspect(open({ pin: 481516 })), /481516/);
  }
});

test("an error that nobody catches prints no sensitive value", () => {
  const schema = Type.Object({ pin: Type.Integer({ maximum: 9999, writeOnly: true }) });
  const isSafe = (error: unknown) => {
    // This is how Node prints it.
    const printed = inspect(error, { customInspect: false, depth: 9 });
    assert.match(printed, /at most 9999/);
    assert.doesNotMatch(printed + JSON.stringify(error), /481516/);
    return true;
  };
  assert.throws(() => schema.assert({ pin: 481516 }), isSafe);
  assert.throws(() => schema.parse({ pin: 481516 }), isSafe);
  const { error } = schema.safeParse({ pin: 481516 });
  isSafe(error);
  assert.match(error?.issues[0]?.message ?? "", /481516/);
  assert.doesNotMatch(inspect(error?.issues), /481516/);
});

test("no other exception prints a sensitive value", async () => {
  const isSafe = (words: RegExp) => (error: unknown) => {
    const printed = inspect(error, { customInspect: false, depth: 9 });
    assert.match(printed, words);
    assert.doesNotMatch(printed + JSON.stringify(error), /481516|1987/);
    return true;
  };
  const versions = { 1: { def: { pin: "number" } }, 2: { def: { pin: "number <= 9999" }, migrate: [] } };
  const pins = contract({ contract: "pins", sensitive: ["/pin"], versions });
  const messages = [{ parts: [{ type: "tool-pay", toolCallId: "c", input: { pin: 481516 } }] }];
  const tools = { pay: { input: { contract: pins, from: 1 } } };
  assert.throws(() => migrateMessages(messages, tools), isSafe(/cannot be migrated/));

  const schema = Type.Object({ pin: Type.Integer({ maximum: 9999, writeOnly: true }) });
  const form = wire(schema, "openai-strict");
  assert.throws(() => form.encode({ pin: 481516 }), isSafe(/at most 9999/));
  assert.throws(() => form.encode({ pin: new Date("1987-06-05") }), isSafe(/a Date/));
  const message = { role: "assistant", refusal: "I will not send 481516" };
  const reply = toolset({ pay: { schema } }).read({ choices: [{ message, finish_reason: "stop" }] });
  assert.throws(() => reply.calls, isSafe(/masked/));

  const file = join(mkdtempSync(join(tmpdir(), "callpact-")), "calls.db");
  const ledger = await Ledger.open(file, { publicKey, privateKey });
  const first = contract({ contract: "pins", sensitive: ["/pin"], versions: { 1: versions[1] } });
  await ledger.record(first, { requestId: "p", text: '{"pin":481516}' });
  await assert.rejects(ledger.valueAs("p", pins, 2), isSafe(/at most 9999/));
  await assert.rejects(ledger.fix("p", { pin: [481516] }, { contract: first }), isSafe(/LedgerError/));
  await ledger.close();
});

test("a toolset's calls and their single errors print masked", () => {
  const tools = toolset({ pay: { schema: type({ pin: "number < 9999" }) } }, { sensitive: ["/pin"] });
  const uses = [4815, 481516].map((pin) => ({
    type: "tool_use",
    id: `u${pin % 7}`,
    name: "pay",
    input: { pin },
  }));
  const reply = tools.read({ type: "message", content: uses, stop_reason: "tool_use" });
  const errors = reply.calls.flatMap((call) => (call.ok ? [] : [...call.errors]));
  assert.match(String(errors), /481516/);
  assert.doesNotMatch(inspect([reply, reply.calls, errors], { depth: 9 }), /4815/);
});

test("a stored value with a mask is given only to look at", async () => {
  const ledger = await Ledger.open(":memory:");
  await ledger.record(mail(2), { requestId: "m", text: '{"to":"ann@example.com","n":1}' });
  await assert.rejects(ledger.valueAs("m", mail(2)), { code: "refused" });
  const shown = await ledger.valueAs("m", mail(2), 1, { masked: true });
  assert.deepEqual(shown.ok && shown.value, { to: "[masked]", n: 1 });
  await ledger.close();
});

test("a tool's correction must pass its refinements", async () => {
  const ledger = await Ledger.open(":memory:");
  const tool = { name: "even", schema: z.object({ n: z.number().refine((n) => n % 2 === 0) }) };
  const call = { requestId: "a", text: '{"n":1}' };
  await ledger.recordTool(tool, call);
  await assert.rejects(ledger.fix("a", { n: 3 }), /not valid/);
  await ledger.fix("a", { n: 4 });
  const { outcome } = await ledger.recordTool(tool, call);
  assert.deepEqual(outcome.ok && outcome.value, { n: 4 });
  await ledger.close();
});
