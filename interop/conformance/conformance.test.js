// The official conformance suite against the fixture: directly, and then through the proxy in each direction.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { listening } from "../listening.js";

const here = import.meta.dirname;
const callpact = process.env.CALLPACT ?? join(here, "../../target/debug/callpact");
const suite = join(here, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
// The suite runs these but leaves them out of its verdict.
const HEADER_SCENARIOS = ["http-header-validation", "http-custom-header-server-validation"];

const listen = [callpact, "proxy", "--listen", "0"];
const ways = {
  "to a URL": (url) => [...listen, "--url", url],
  "to a command": () => [...listen, "--", process.execPath, join(here, "stdio-server.js")],
  // The suite speaks only HTTP, so a second proxy is the client on standard input.
  "from standard input": (url) => [...listen, "--", callpact, "proxy", "--url", url],
};
// The suite makes this check only if the tool closes its HTTP stream early, and a command has none to close.
const NEEDS_HTTP_SERVER = "SUCCESS server-sse-disconnect-resume";

/** The suite's exit status, and the checks of each scenario. */
async function run(url, revision) {
  const folder = mkdtempSync(join(tmpdir(), "callpact-"));
  const args = [suite, "server", "--url", url, "--requirements", revision, "--output-dir", folder];
  const [status] = await once(spawn(process.execPath, args, { stdio: "ignore" }), "exit");
  const scenarios = {};
  for (const name of readdirSync(folder)) {
    const checks = JSON.parse(readFileSync(join(folder, name, "checks.json"), "utf8"));
    const verdicts = checks.filter((check) => check.status !== "INFO").map((check) => `${check.status} ${check.id}`);
    scenarios[name.match(/^server-(.*)-\d{4}-\d\d-\d\dT/)[1]] = verdicts;
  }
  rmSync(folder, { recursive: true });
  return { status, scenarios };
}

function summary({ scenarios }) {
  const count = (status) =>
    Object.values(scenarios)
      .flat()
      .filter((verdict) => verdict.startsWith(status)).length;
  const failing = Object.keys(scenarios).filter((name) =>
    scenarios[name].some((verdict) => verdict.startsWith("FAILURE")),
  );
  return `${count("SUCCESS")} checks pass, ${count("WARNING")} warn and ${count("FAILURE")} fail, in: ${failing.join(", ") || "none"}`;
}

for (const revision of ["2025-11-25", "2026-07-28"]) {
  test(revision, async (t) => {
    const server = await listening([process.execPath, join(here, "http-server.js")]);
    t.after(server.stop);
    const direct = await run(server.url, revision);
    t.diagnostic(`direct: ${summary(direct)}`);
    assert.equal(direct.status, 0, summary(direct));

    for (const [way, command] of Object.entries(ways)) {
      await t.test(way, async (inner) => {
        const proxy = await listening(command(server.url));
        inner.after(proxy.stop);
        const proxied = await run(proxy.url, revision);
        inner.diagnostic(summary(proxied));
        assert.deepEqual(Object.keys(proxied.scenarios), Object.keys(direct.scenarios));
        for (const [name, verdicts] of Object.entries(proxied.scenarios)) {
          const expected = direct.scenarios[name].filter((it) => it !== NEEDS_HTTP_SERVER || way === "to a URL");
          assert.deepEqual({ [name]: verdicts }, { [name]: expected });
        }
        for (const name of revision === "2026-07-28" ? HEADER_SCENARIOS : []) {
          const verdicts = proxied.scenarios[name];
          assert.ok(verdicts.length > 0 && verdicts.every((verdict) => verdict.startsWith("SUCCESS")), name);
          inner.diagnostic(`${name}: ${verdicts.length} checks pass`);
        }
        assert.equal(proxied.status, 0);
      });
    }
  });
}
