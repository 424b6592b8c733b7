/** Tools' old names, and accepted changes. */

import assert from "node:assert/strict";
import { test } from "node:test";

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { diff, diffTools, toolset } from "callpact";
import { guard, snapshotOf } from "callpact/mcp";
import { z } from "zod";

const schema = z.object({ most: z.int().refine((most) => most !== 7) });

test("a call by an old name reaches the tool, with its own checks and at the stricter level", () => {
  for (const tools of [
    toolset({ tidy: { schema, aliases: ["delete"] } }),
    toolset({ tidy: { schema } }, { aliases: { delete: "tidy" } }),
  ]) {
    const call = tools.parse("delete", '{"most": 1}');
    assert.deepEqual(call.ok && call.repairs.map((repair) => repair.code), ["tool_alias"]);
    assert.equal(tools.parse("delete", '{"most": 7}').ok, false);
    assert.equal(tools.parse("tidy", 'Here you go: {"most": 1}').ok, true);
    assert.equal(tools.parse("delete", 'Here you go: {"most": 1}').ok, false);
  }
  assert.throws(() => toolset({ a: { schema, aliases: ["b"] }, b: { schema } }), /also the name of a tool/);
});

test("the snapshot of a guarded server has its tools' old names", async () => {
  for (const options of [{ aliases: { count: "total" } }, { tools: { total: { aliases: ["count"] } } }]) {
    const server = guard(new McpServer({ name: "test", version: "1" }), options);
    for (const name of ["other", "total"]) server.registerTool(name, {}, () => ({ content: [] }));
    const { tools } = JSON.parse(await snapshotOf(server)) as { tools: { aliases?: string[] }[] };
    assert.deepEqual(
      tools.map((tool) => tool.aliases),
      [undefined, ["count"]],
    );
  }
});

test("a change is accepted by its id", () => {
  const [before, after] = [z.object({ most: z.int().max(9) }), z.object({ most: z.int().max(5) })];
  const ids = diff(before, after).changes.map((change) => change.id);
  const { breaking, backward, unmatched } = diff(before, after, { accept: [...ids, "stale"] });
  assert.deepEqual([breaking, backward.verdict, unmatched], [false, "no", ["stale"]]);
  const [both, one] = [[{ name: "a" }, { name: "b" }], [{ name: "a" }]];
  const accept = diffTools(both, one).changes.map((change) => change.id);
  assert.equal(diffTools(both, one, { accept }).breaking, false);
});
