// What the proxy adds to a call of the official TypeScript client to the real "everything" server.
import assert from "node:assert/strict";
import { join } from "node:path";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const WARM_UP = 5000;
const TIMED = 20000;
// Each client makes this many calls in its turn, so that all meet the same machine.
const TURN = 50;

const callpact = process.env.CALLPACT ?? join(import.meta.dirname, "../target/release/callpact");
const server = join(import.meta.dirname, "node_modules/.bin/mcp-server-everything");
const routes = {
  direct: [server, "stdio"],
  proxied: [callpact, "proxy", "--", server, "stdio"],
  "through cat": ["sh", "-c", 'cat | "$0" stdio | cat', server],
};

const entrants = [];
for (const [name, [command, ...args]] of Object.entries(routes)) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
  entrants.push({ name, client, times: [] });
}
for (let done = 0; done < WARM_UP + TIMED; done += TURN) {
  for (const { client, times } of entrants) {
    for (let call = 0; call < TURN; call++) {
      const start = performance.now();
      const result = await client.callTool({ name: "get-sum", arguments: { a: 20, b: 22 } });
      times.push((performance.now() - start) * 1000);
      assert.match(result.content[0].text, /42/);
    }
  }
}
const median = ({ times }) => times.slice(WARM_UP).toSorted((a, b) => a - b)[TIMED / 2];
for (const entrant of entrants) {
  const added = (median(entrant) / median(entrants[0]) - 1) * 100;
  console.log(`${entrant.name}: ${median(entrant).toFixed(1)} µs, +${added.toFixed(1)}%`);
  await entrant.client.close();
}
