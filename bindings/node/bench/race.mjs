// Timing entrants against each other. Each time is the minimum of interleaved rounds, in µs.

import assert from "node:assert/strict";
import { setImmediate } from "node:timers/promises";

export const WORKLOADS = ["flat-small", "query", "file-edit", "rows", "tree"];
const ROUNDS = 40;
const ROUND_MS = 4;

let loops = 0;

/** Each entrant gets a loop of its own, so that the engine optimises it as it would a program's one call site. */
function loop({ subject, call }) {
  const body = `let passed = 0; for (let i = 0; i < times; i++) { const v = inputs[i & 7]; if (${call}) passed++ }`;
  const run = new Function("S", `/* ${loops++} */ return (inputs, times) => { ${body} return passed }`)(
    subject,
  );
  return async (inputs, times) => {
    const start = performance.now();
    assert.equal(run(inputs, times), times, call);
    // Finalisers run here, and count.
    await setImmediate();
    return performance.now() - start;
  };
}

export async function race(entrants, inputs) {
  const runners = [];
  for (const [name, entrant] of Object.entries(entrants)) {
    const run = loop(entrant);
    let times = 4;
    for (let round = 0; round < 30; round++) if ((await run(inputs, times)) < ROUND_MS) times *= 2;
    runners.push({ name, run, times, best: Infinity });
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const it of runners)
      it.best = Math.min(it.best, ((await it.run(inputs, it.times)) * 1000) / it.times);
  }
  return Object.fromEntries(runners.map(({ name, best }) => [name, best]));
}

export const rounded = (row) =>
  Object.fromEntries(Object.entries(row).map(([name, it]) => [name, Number(it.toPrecision(3))]));
