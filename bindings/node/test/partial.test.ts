/** Partial values, which share their finished parts and never change once they have been given. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { fromJsonSchema, stream, toolset } from "callpact";

const anything = fromJsonSchema({});
const TEXT = `See [ this ] or { that {"__proto__": {"a": [1]}, "rows": [{"n": 12345678901234567890}, [], ["é\\n😀"]], "7": "end"}`;

test("each partial value stays what a new stream would show of the same text", () => {
  for (const size of [1, 5, 40]) {
    const pieces = stream(anything);
    const kept = [];
    for (let at = 0; at < TEXT.length; at += size) {
      pieces.push(TEXT.slice(at, at + size));
      kept.push({ end: at + size, shown: pieces.partial() });
    }
    for (const { end, shown } of kept) {
      const fresh = stream(anything);
      fresh.push(TEXT.slice(0, end));
      assert.deepEqual(shown, fresh.partial());
    }
    assert.deepEqual(Object.keys(kept.at(-1)?.shown?.partial ?? {}), ["7", "__proto__", "rows"]);
  }
});

test("what has not changed keeps its identity", () => {
  const reply = toolset({ save: { schema: anything } }).stream();
  const push = (index: number, text: string, name?: string) =>
    reply.pushEvent({
      choices: [
        {
          index: 0,
          delta: { tool_calls: [{ index, id: name && `c${index}`, function: { name, arguments: text } }] },
        },
      ],
    });
  push(0, '{"a":1}', "save");
  push(1, "", "save");
  assert.deepEqual(reply.partialCalls()[1], { id: "c1", name: "save", partial: null });
  push(1, '{"rows":[{"a":1},{"a":"x');
  const before = reply.partialCalls();
  assert.equal(reply.partialCalls()[1], before[1]);
  push(1, 'y"}');
  const after = reply.partialCalls();
  const rows = (calls: typeof after) => (calls[1]!.partial as { rows: object[] }).rows;
  assert.equal(after[0], before[0]);
  assert.equal(rows(after)[0], rows(before)[0]);
  assert.deepEqual([rows(before)[1], rows(after)[1]], [{ a: "x" }, { a: "xy" }]);
});

test("a very long array is not copied for each chunk, and is shown whole once the text has ended", () => {
  const pieces = stream(anything);
  const shown = () => pieces.partial()?.partial as number[];
  pieces.push("[");
  let [copied, last] = [0, shown()];
  for (let count = 0; count < 30_000; count++) {
    pieces.push("1,");
    const next = shown();
    if (next !== last) copied += (last = next).length;
  }
  assert.ok(copied < 30_000 * 1500, String(copied));
  assert.equal(pieces.finish().ok, false);
  assert.equal(shown().length, 30_000);
});

test("a wide object keeps its prototype, its order and a key named __proto__", () => {
  const members = Array.from(
    { length: 60 },
    (_, index) => `"${index === 3 ? "__proto__" : `k${index}`}":[1]`,
  );
  const pieces = stream(anything);
  pieces.push("{");
  const kept = members.map((member) => (pieces.push(`${member},`), pieces.partial()?.partial));
  for (const [index, shown] of kept.entries()) {
    const text = `{${members.slice(0, index + 1).join()}}`;
    assert.deepEqual([shown, JSON.stringify(shown)], [JSON.parse(text), text]);
  }
});

test("the text of a reply grows, and follows a provider that replaces it", () => {
  const reply = toolset({ save: { schema: anything } }).stream();
  const say = (delta: string) => (
    reply.pushEvent({ type: "response.output_text.delta", delta }),
    reply.text()
  );
  assert.deepEqual([say("Hé"), say(""), say("lo")], ["Hé", "Hé", "Hélo"]);
  const output = [{ type: "message", content: [{ type: "output_text", text: "Héllo" }] }];
  reply.pushEvent({ type: "response.completed", response: { status: "completed", output } });
  assert.deepEqual([reply.text(), reply.text()], ["Héllo", "Héllo"]);
});
