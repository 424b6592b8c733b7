// callpact beside its peers: `npm run bench -- [FILTER…]`. Times are in µs.
//
// Each file in `cases/` exports by default a function that gives its cases, and may be an asynchronous generator. A case
// is `{group, name, inputs, entrants, target}`, and `race.mjs` says what an entrant is. `entrants` may be a function
// that makes them, so that a case which is filtered out costs nothing. An entrant whose name starts with "callpact" is
// ours. `target` is `{most, of}`: the greatest ratio of our time to that of the fastest of the peers `of`, which are
// all the peers by default. A case that cannot be timed in a loop has `times`, a function that measures its entrants.
//
// A filter is a regular expression for `file/group/name`. The real tools and calls need `CALLPACT_DATA`.

import { readdirSync } from "node:fs";

import { race } from "./race.mjs";

const filters = process.argv.slice(2).map((it) => new RegExp(it, "i"));
const isOurs = (name) => name.startsWith("callpact");
const figure = (number) => String(Number(number.toPrecision(3)));

function report({ name, target }, times) {
  const peers = Object.keys(times).filter((it) => !isOurs(it) && (target?.of?.includes(it) ?? true));
  const [fastest] = peers.toSorted((a, b) => times[a] - times[b]);
  const verdict = (ours) => {
    const ratio = times[ours] / times[fastest];
    const note = target ? ` (${ratio <= target.most ? "within" : "OVER"} ${target.most})` : "";
    return `${ours} ${figure(ratio)}x ${fastest}${note}`;
  };
  const verdicts = fastest === undefined ? [] : Object.keys(times).filter(isOurs).map(verdict);
  const all = Object.entries(times).map(([entrant, time]) => `${entrant} ${figure(time)}`);
  console.log(`  ${name}: ${verdicts.join("; ")}\n      ${all.join(", ")}`);
}

/** Prints the geometric mean of our time over each peer's, on the cases that both entered. */
function reportMeans(title, results) {
  const names = [...new Set(results.flatMap(Object.keys))];
  for (const ours of names.filter(isOurs)) {
    const means = [];
    for (const peer of names.filter((it) => !isOurs(it))) {
      const logs = results
        .filter((it) => ours in it && peer in it)
        .map((it) => Math.log(it[ours] / it[peer]));
      const mean = Math.exp(logs.reduce((sum, it) => sum + it, 0) / logs.length);
      if (logs.length > 1) means.push(`${figure(mean)}x ${peer} (${logs.length})`);
    }
    if (means.length > 0) console.log(`${title}, ${ours}: ${means.join(", ")}`);
  }
}

const folder = new URL("cases/", import.meta.url);
const byFile = new Map();
for (const file of readdirSync(folder).toSorted()) {
  const { default: cases } = await import(new URL(file, folder));
  const stem = file.replace(/\.mjs$/, "");
  let heading;
  for await (const it of await cases()) {
    if (filters.length > 0 && !filters.some((filter) => filter.test(`${stem}/${it.group}/${it.name}`)))
      continue;
    if (heading !== it.group) console.log(`\n${stem}/${(heading = it.group)}`);
    const times =
      it.times?.() ??
      (await race(typeof it.entrants === "function" ? await it.entrants() : it.entrants, it.inputs));
    report(it, times);
    byFile.set(stem, [...(byFile.get(stem) ?? []), times]);
  }
}
if (byFile.size === 0) throw new Error("no case matches the filter");
console.log("\nGeometric means of our time over each peer's, with the number of cases");
for (const [stem, results] of byFile) reportMeans(stem, results);
if (byFile.size > 1) reportMeans("all", [...byFile.values()].flat());
