// Timing entrants against each other. Each time is the minimum of interleaved rounds, in µs.
//
// An entrant is `{subject, call, result, inputs}`. `call` is an expression of the subject `S` and an input `v`, and
// must be truthy. It may use `await`. `result` is another such expression, which must be equal for all entrants that
// have one. `inputs` replaces the inputs of the race for this entrant.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";

export const WORKLOADS = ["flat-small", "query", "file-edit", "rows", "tree"];
const ROUNDS = Number(process.env.ROUNDS ?? 30);
const WARM_UP_ROUNDS = 24;
const ROUND_MS = 1;
const FEW_INPUTS = 16;

/** The text of a workload's `schema`, `valid` or `invalid`. */
export function workloadText(workload, name) {
  return readFileSync(new URL(`../../../cases/workloads/${workload}/${name}.json`, import.meta.url), "utf8");
}

let loops = 0;

/**
 * Each entrant gets a loop of its own, so that the engine optimises it as it would a program's one call site. The
 * loop keeps each outcome, so that the engine cannot leave out the work of making it.
 */
function loop({ subject, call }, inputs) {
  const source = `/* ${loops++} */ return ${/\bawait\b/.test(call) ? "async" : ""} (inputs, passes, last) => {
    let passed = 0;
    for (let pass = 0; pass < passes; pass++)
      for (let at = 0; at < inputs.length; at++) { const v = inputs[at]; if ((last.outcome = ${call})) passed++ }
    return passed }`;
  const run = new Function("S", source)(subject);
  return async (passes) => {
    const start = performance.now();
    const passed = await run(inputs, passes, { outcome: undefined });
    // Finalisers run here, and count.
    await setImmediate();
    const elapsed = performance.now() - start;
    assert.equal(passed, passes * inputs.length, call);
    return elapsed;
  };
}

async function checkResults(entrants, inputs) {
  let first;
  for (const [name, { subject, result, inputs: own = inputs }] of Object.entries(entrants)) {
    if (result === undefined) continue;
    const run = new Function("S", `return async (v) => (${result})`)(subject);
    const results = [];
    for (const input of own) results.push(await run(input));
    first ??= { name, results };
    assert.deepEqual(results, first.results, `${name} and ${first.name} give different results`);
  }
}

/** The time of one call for each entrant. */
export async function race(entrants, inputs) {
  await checkResults(entrants, inputs);
  const runners = [];
  for (const [name, entrant] of Object.entries(entrants)) {
    const own = entrant.inputs ?? inputs;
    const runner = { name, run: loop(entrant, own), calls: own.length, passes: 1, best: Infinity };
    for (let round = 0; round < WARM_UP_ROUNDS; round++)
      if ((await runner.run(runner.passes)) < ROUND_MS * 0.7) runner.passes *= 2;
    // Many inputs mostly mean many schemas, and the engine optimises the code of each after thousands of calls.
    if (own.length > FEW_INPUTS)
      for (let round = 0; round < 10 * WARM_UP_ROUNDS; round++) await runner.run(runner.passes);
    runners.push(runner);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const it of runners) {
      const elapsed = await it.run(it.passes);
      it.best = Math.min(it.best, (elapsed * 1000) / (it.passes * it.calls));
      // The engine may have optimised the loop only now.
      if (elapsed < ROUND_MS / 2) it.passes *= 2;
    }
  }
  // By now every entrant runs its fastest code, which must give the same results too.
  await checkResults(entrants, inputs);
  return Object.fromEntries(runners.map(({ name, best }) => [name, best]));
}

export const rounded = (row) =>
  Object.fromEntries(Object.entries(row).map(([name, it]) => [name, Number(it.toPrecision(3))]));
