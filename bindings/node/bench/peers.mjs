// callpact beside ArkType, Zod, ajv and omptype. Each time is the minimum of interleaved rounds, in µs.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import * as omptype from "@oh-my-pi/omptype";
import Ajv from "ajv/dist/2020.js";
import * as arktype from "arktype";
import * as callpact from "callpact";
import * as z from "zod";

import { race, rounded, WORKLOADS } from "./race.mjs";
import { defined, zod } from "./schemas.mjs";

const PEERS = ["arktype", "zod", "zod compiled", "ajv", "omptype"];

const [validation, parsing] = [{}, {}];
for (const workload of WORKLOADS) {
  const load = (name) =>
    readFileSync(new URL(`../../../cases/workloads/${workload}/${name}.json`, import.meta.url), "utf8");
  const [schema, text] = [JSON.parse(load("schema")), load("valid")];
  const own = defined(schema, callpact);
  const entrants = {
    callpact: { subject: own, call: "S(v) === v" },
    arktype: { subject: defined(schema, arktype), call: "S(v) === v" },
    zod: { subject: zod(schema), call: "S.safeParse(v).success" },
    "zod compiled": { subject: z.compile(zod(schema)), call: "S.safeParse(v).success" },
    ajv: { subject: new Ajv().compile(schema), call: "S(v)" },
    omptype: { subject: defined(schema, omptype), call: "S(v) === v" },
  };
  for (const [name, { subject, call }] of Object.entries(entrants)) {
    assert.ok(
      !new Function("S", "v", `return ${call}`)(subject, JSON.parse(load("invalid"))),
      `${name} takes invalid.json`,
    );
  }
  const times = await race(
    entrants,
    Array.from({ length: 8 }, () => JSON.parse(text)),
  );
  const [fastest] = PEERS.toSorted((a, b) => times[a] - times[b]);
  validation[workload] = rounded({
    ...times,
    "omptype ÷ ours": times.omptype / times.callpact,
    "ours ÷ fastest": times.callpact / times[fastest],
  });

  const { subject, call } = entrants[fastest];
  const parsed = await race(
    {
      callpact: { subject: [callpact.parse, own], call: "S[0](S[1], v).ok" },
      toolset: { subject: callpact.toolset({ run: { schema: own } }), call: 'S.parse("run", v).ok' },
      "JSON.parse + fastest": { subject, call: `((v) => ${call})(JSON.parse(v))` },
    },
    Array(8).fill(text),
  );
  parsing[workload] = rounded({ ...parsed, ratio: parsed.callpact / parsed["JSON.parse + fastest"] });
}
console.log("Hot validation of a value");
console.table(validation);
console.log("parse of clean text");
console.table(parsing);

// omptype keeps the expressions that it has read, and callpact whole definitions, so that it matters how much is new.
const fresh = "(globalThis.serial = (globalThis.serial ?? 100) + 1)";
const NOVELTY = {
  "three new expressions": [fresh, fresh, fresh],
  "one new expression": [fresh, 14, 0],
  "the same definition": [100, 14, 0],
};
const building = {};
for (const [novelty, parts] of Object.entries(NOVELTY)) {
  const [city, days, unit] = parts.map((it) => (it === fresh ? `" + ${it} + "` : it));
  const shape = `{ city: "1 <= string <= ${city}", days: "1 <= number.integer <= ${days}", units: "'metric' | 'unit ${unit}'", include_hourly: "boolean" }`;
  const zodShape = `{ city: S.string().min(1).max(${parts[0]}), days: S.int().min(1).max(${parts[1]}), units: S.enum(["metric", "unit ${unit}"]), include_hourly: S.boolean() }`;
  const times = await race(
    {
      callpact: { subject: callpact.type, call: `S(${shape})(v) === v` },
      omptype: { subject: omptype.type, call: `S(${shape})(v) === v` },
      zod: { subject: z, call: `S.object(${zodShape}).safeParse(v).success` },
      arktype: { subject: arktype.type, call: `S(${shape})(v) === v` },
    },
    Array.from({ length: 8 }, () => ({
      city: "San Francisco, CA",
      days: 7,
      units: "metric",
      include_hourly: true,
    })),
  );
  building[novelty] = rounded({ ...times, "omptype ÷ ours": times.omptype / times.callpact });
}
console.log("Building a four-field schema and calling it once");
console.table(building);
