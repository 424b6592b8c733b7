/** Model output: `parse`, wire forms, streams, toolsets and diffs. */

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import {
  DefinitionError,
  diff,
  diffTools,
  parse,
  parseValue,
  snapshot,
  stream,
  toolset,
  TraversalError,
  type,
  wire,
} from "callpact";

import { accepted, faults, inBothTiers, refused, ROOT } from "./support.js";

const example = (name: string) => readFileSync(join(ROOT, "examples/replies", name));
const forecast = type({ city: "string", days: "1 <= number.integer <= 14 = 3" });

test("repairs are reported, and a refusal has feedback", () => {
  const { value, repairs, notice } = accepted(
    parse(forecast, '{"city": "Oslo", "days": "2", "mood": "fine"}'),
  );
  assert.deepEqual(
    [value, repairs.map((it) => it.code)],
    [{ city: "Oslo", days: 2 }, ["string_to_number", "dropped_key"]],
  );
  assert.match(notice ?? "", /mood/);
  const { errors, feedback } = refused(parse(forecast, '{"city": "Oslo"}', { stop: "length" }));
  assert.deepEqual(faults(errors), ["truncated@"]);
  assert.match(feedback, /refused/);
  for (let call = 0; call < 4; call++) {
    assert.deepEqual(faults(refused(parse(forecast, '{"city":"a","city":"b","days":1}')).errors), [
      "duplicate_key@city",
    ]);
    assert.deepEqual(accepted(parse(forecast, Buffer.from('\ufeff{"city":"Å","days":1}\r\n'))).value, {
      city: "Å",
      days: 1,
    });
    assert.deepEqual(accepted(parse(forecast, '\ufeff{"city":"Å","days":1}')).value, { city: "Å", days: 1 });
  }
  assert.deepEqual(accepted(parseValue(forecast, { city: "Oslo", days: undefined })).value, {
    city: "Oslo",
    days: 3,
  });
  assert.deepEqual(faults(refused(parseValue(forecast, { city: "Oslo", days: NaN })).errors), [
    "domain@days",
  ]);
});

test("a schema argument is never guessed at, and neither is an option", () => {
  assert.deepEqual(
    accepted(parse({ type: "object", properties: { type: { type: "integer" } } }, '{"type":"1"}')).value,
    { type: 1 },
  );
  for (const mistaken of [
    { city: "string" },
    { type: "string", path: "string" },
    "string",
    null,
    [],
    () => 1,
  ]) {
    assert.throws(() => parse(mistaken as never, "{}"), DefinitionError, String(mistaken));
  }
  assert.throws(() => parse(forecast, "{}", { destrutive: true } as never), /no option `destrutive`/);
  assert.throws(() => parse(forecast, "{}", { unknown: "discard" } as never), TypeError);
  assert.throws(() => parse(forecast, {} as never), /parseValue/);
});

test("an integer is never rounded", () => {
  const big = '{"id": 12345678901234567890, "note": "1e999 \\" 99999999999999999999"}';
  const checked = type({ id: "number.integer", note: "string" });
  for (const schema of [checked, checked.narrow(() => true), { type: "object" }]) {
    for (let call = 0; call < 4; call++) {
      assert.deepEqual(faults(refused(parse(schema, big)).errors), ["limit@id"]);
      assert.equal(
        (accepted(parse(schema, big, { bigint: true })).value as { id: unknown }).id,
        12345678901234567890n,
      );
      assert.ok(parse(schema, big.replace("12345678901234567890", "1")).ok);
    }
  }
  const numbers = {
    "9007199254740991": 2 ** 53 - 1,
    "9007199254740992": 2 ** 53,
    "6.02e23": 6.02e23,
    "0.10000000000000000001": 0.1,
  };
  for (const [text, value] of Object.entries(numbers))
    assert.equal(accepted(parse(type.number, text)).value, value);
  for (const text of ["9007199254740993", "-9007199254740993.0", "1234567890123456800", "1e400", "1e-400"])
    refused(parse(type.number, text));
  assert.deepEqual(accepted(parse(type("bigint[]"), '[5, "6", 9007199254740993]')).value, [
    5n,
    6n,
    9007199254740993n,
  ]);
  assert.deepEqual(accepted(parse(type("(number | bigint)[]"), "[5, 9007199254740993]")).value, [
    5,
    9007199254740993n,
  ]);
  inBothTiers(
    () => type("string.integer.parse"),
    (schema) => assert.deepEqual(faults(schema("9007199254740993")), ["limit@"]),
  );
  assert.equal(
    accepted(parse(type({ a: "1" }), '{"a":1,"b":9007199254740993}')).repairs[0]?.was,
    9007199254740993n,
  );
});

test("a schema's JavaScript runs once, after the repairs", () => {
  let calls = 0;
  const even = type("string.integer.parse").narrow(
    (it, ctx) => (calls++, it % 2 === 0 || ctx.mustBe("even")),
  );
  const schema = type({ n: even, at: "Date", id: ["number", "=", () => 7], "url?": "string.url.parse" });
  assert.deepEqual(accepted(parse(schema, "{n: '2', at: '2020-01-01T00:00:00Z'}")).value, {
    n: 2,
    at: new Date("2020-01-01"),
    id: 7,
  });
  assert.equal(calls, 1);
  assert.match(refused(parse(schema, '{"n": "3", "at": "2020-01-01T00:00:00Z"}')).feedback, /n must be even/);
});

test("`undefined` never reaches the wire", () => {
  const schema = type({ "a?": "string | undefined", "b?": "undefined", c: type("1 | undefined").array() });
  for (const target of ["llm", "mcp", "openai-strict", "gemini-openapi", "prompt"] as const) {
    assert.deepEqual(
      wire(schema, target).schema,
      wire(type({ "a?": "string", "b?": "never", c: "1[]" }), target).schema,
    );
  }
});

test("a wire form has a way there and back", () => {
  const form = wire(type({ "note?": "string", counts: "Record<string, number>" }), "openai-strict");
  const value = { counts: { a: 1 } };
  assert.ok(form.strict);
  assert.notDeepEqual(form.encode(value), value);
  assert.deepEqual(accepted(form.parse(JSON.stringify(form.encode(value)))).value, value);
  assert.deepEqual(accepted(form.parseValue(form.encode(value))).value, value);
  assert.ok("response_format" in form.outputFormat("counts"));
  assert.throws(() => form.outputFormat("counts", "gemini"), TypeError);
  assert.throws(() => wire(forecast, "openia" as never), /openai/);
});

test("a stream may be split inside a character", () => {
  const text = '{"city": "😀 Oslo"}';
  for (const chunks of [text.split(""), [...Buffer.from(text)].map((byte) => Uint8Array.of(byte))]) {
    const pieces = stream(forecast);
    for (const chunk of chunks.slice(0, -3)) pieces.push(chunk);
    assert.deepEqual(pieces.partial(), { partial: { city: "😀 Osl" } });
    refused(pieces.finish());
    for (const chunk of chunks.slice(-3)) pieces.push(chunk);
    assert.deepEqual(accepted(pieces.finish()).value, { city: "😀 Oslo", days: 3 });
  }
});

test("a toolset reads every call of a response", () => {
  const list = JSON.parse(String(example("tools.json")));
  const tools = toolset(list.tools ?? list);
  for (const response of [example("anthropic.json"), JSON.parse(String(example("anthropic.json")))]) {
    const { ok, calls } = tools.read(response);
    assert.deepEqual([ok, calls.map((call) => call.ok)], [false, [true, false, false]]);
    assert.equal(refused(calls[1] ?? assert.fail()).result["tool_use_id"], "toolu_2");
  }
  const lost = tools.read({ unknown: "shape" });
  assert.deepEqual(faults(lost.refusal?.errors), ["response@"]);
  assert.throws(() => lost.calls, TraversalError);
});

test("a call that only JavaScript refuses has a result to send back too", () => {
  const schema = forecast.narrow((it, ctx) => it.city === "Oslo" || ctx.mustBe("about Oslo"));
  const tools = toolset(
    { forecast: { schema }, "a.b": { schema: { type: "object" }, destructive: true } },
    { target: "openai" },
  );
  const pieces = tools.stream();
  pieces.pushSse(example("openai.sse"));
  assert.equal(pieces.partialCalls()[0]?.name, "forecast");
  const { ok, calls } = pieces.finish();
  const call = refused(calls[0] ?? assert.fail());
  assert.deepEqual([ok, call.result["tool_call_id"], "value" in call], [false, call.id, false]);
  assert.match(String(call.result["content"]), /about Oslo/);
  assert.equal(call.errorResult("down")["content"], "down");
  assert.throws(() => pieces.pushEvent({}), /finished/);
  const [, dotted] = tools.wire().request as { function: { name: string } }[];
  assert.equal(tools.find(dotted?.function.name ?? ""), "a.b");
  refused(tools.parseValue("forecast", { city: "Bergen" }));
});

test("a diff has a witness", () => {
  const { breaking, backward, text } = diff(type({ n: "number" }), {
    type: "object",
    properties: { n: { type: "integer" } },
  });
  assert.ok(
    breaking && backward.verdict === "no" && !Number.isInteger((backward.witness as { n: number }).n),
  );
  assert.match(text, /integer/);
  assert.equal(diff(forecast, forecast.merge({ "at?": "Date" })).breaking, false);
  const tools = JSON.parse(snapshot([{ name: "a", inputSchema: forecast.toJsonSchema() }]));
  assert.deepEqual(
    [diffTools(tools, tools).breaking, diffTools(tools, [{ name: "b", inputSchema: {} }]).breaking],
    [false, true],
  );
});
