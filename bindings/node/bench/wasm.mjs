// The WebAssembly build beside the addon, in one process. Both must have been built, the addon for release.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

import { race, rounded, WORKLOADS } from "./race.mjs";
import { defined } from "./schemas.mjs";

const require = createRequire(import.meta.url);

/** A new copy of the package, which chooses its build as it is loaded. */
function load(isWasm) {
  process.env.CALLPACT_WASM = isWasm ? "1" : "0";
  for (const file of Object.keys(require.cache)) delete require.cache[file];
  const callpact = require("callpact");
  if (!require("../dist/native/load.js").addon !== isWasm) throw new Error("the addon has not been built");
  return callpact;
}

const builds = Object.entries({ addon: load(false), wasm: load(true) });
const [validation, parsing] = [{}, {}];
for (const workload of WORKLOADS) {
  const read = (name) =>
    readFileSync(new URL(`../../../cases/workloads/${workload}/${name}.json`, import.meta.url), "utf8");
  const [schema, text] = [JSON.parse(read("schema")), read("valid")];
  const compare = async (call, inputs) => {
    const entrants = builds.map(([name, it]) => [name, { subject: [it.parse, defined(schema, it)], call }]);
    const times = await race(Object.fromEntries(entrants), inputs);
    return rounded({ ...times, "wasm ÷ addon": times.wasm / times.addon });
  };
  validation[workload] = await compare(
    "S[1](v) === v",
    Array.from({ length: 8 }, () => JSON.parse(text)),
  );
  parsing[workload] = await compare("S[0](S[1], v).ok", Array(8).fill(text));
}
console.log("Hot validation of a value");
console.table(validation);
console.log("parse of clean text");
console.table(parsing);
