// Runs the package's compiled tests, or those named, on the WebAssembly build.
// A test that comes to something which only the addon has, such as the ledger, counts as skipped.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { run } from "node:test";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL("../../build/test", import.meta.url));
// Only the addon has the command and `callpact/testing`.
const all = readdirSync(folder).filter((name) => /(?<!^command|^testing)\.test\.m?js$/.test(name));
const files = process.argv.length > 2 ? process.argv.slice(2) : all.map((name) => join(folder, name));

process.env.CALLPACT_WASM = "1";
const counts = { passed: 0, skipped: 0, failed: 0 };
for await (const { type, data } of run({ files })) {
  if (type === "test:stderr") process.stderr.write(data.message);
  if (type !== "test:pass" && type !== "test:fail") continue;
  const { error, type: kind } = data.details;
  if (error?.failureType === "subtestsFailed" || (kind === "suite" && !error)) continue;
  if (data.skip || error?.cause?.code === "needs_addon") {
    counts.skipped++;
    console.log(`skipped: ${data.name}`);
  } else if (error) {
    counts.failed++;
    console.log(`FAILED: ${data.name}\n`, error.cause ?? error);
  } else {
    counts.passed++;
  }
}
console.log(counts);
process.exitCode = counts.failed > 0 || counts.passed === 0 ? 1 : 0;
