// The schemas and the texts of the cases for `parse`, for values and for replies.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { WORKLOADS, workloadText } from "./race.mjs";

const SENTENCES = {
  ASCII: "The parcel left the depot at noon, and should reach you by Friday. ",
  "Latin-1": "Le colis a quitté le dépôt à midi, et arrivera déjà vendredi. ",
  Russian: "Посылка покинула склад в полдень и придёт к вам в пятницу. ",
  Japanese: "荷物は正午に倉庫を出発し、金曜日までにお届けする予定です。",
  emoji: "Shipped 📦 at noon 🕛, arriving Friday 🎉🎉 ",
};

export const object = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const [string, integer, boolean] = [{ type: "string" }, { type: "integer" }, { type: "boolean" }];
const list = (items) => ({ type: "array", items });
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
const hex = (number, digits) => ((number + 1) * 2654435761).toString(16).repeat(2).slice(0, digits);

/** A kind of value, alone and as 200 rows. */
function* smallAndLarge(name, schema, make) {
  yield { name: `${name}, small`, schema, values: times(8, make) };
  yield {
    name: `${name}, 200 rows`,
    schema: object({ rows: list(schema) }),
    values: [{ rows: times(200, make) }],
  };
}

/** Each is `{name, schema, values}`. The schema is for `schemas.mjs`. */
export function* shapes() {
  for (const name of WORKLOADS) {
    const [schema, value] = ["schema", "valid"].map((part) => JSON.parse(workloadText(name, part)));
    yield { name, schema, values: [value] };
  }
  const search = { query: string, limit: { ...integer, default: 10 }, exact: { ...boolean, default: false } };
  yield* smallAndLarge("defaults", object({ ...search, page: integer }, ["query", "page"]), (at) => ({
    query: `open orders of customer ${at}`,
    page: at,
  }));
  const stripping = { ...object({ path: string, line: integer, text: string }), strip: true };
  yield* smallAndLarge("stripping", stripping, (at) => ({
    path: `src/${at}.ts`,
    line: at,
    text: "return 0;",
  }));
  const formats = ["uuid", "email", "date-time"].map((format) => ({ ...string, format }));
  yield* smallAndLarge("formats", object({ id: formats[0], email: formats[1], at: formats[2] }), (at) => ({
    id: `${hex(at, 8)}-${hex(at + 1, 4)}-4${hex(at + 2, 3)}-a${hex(at + 3, 3)}-${hex(at + 4, 12)}`,
    email: `user${at}@example.com`,
    at: new Date(1.7e12 + at * 1e7).toISOString(),
  }));
  const places = [object({ city: string }), object({ lat: { type: "number" }, lon: { type: "number" } })];
  yield* smallAndLarge("plain union", object({ place: { anyOf: places }, days: integer }), (at) => ({
    place: at % 2 ? { city: `Town ${at}` } : { lat: 59.91 + at / 7, lon: 10.75 },
    days: at,
  }));
  const people = [object({ id: integer, email: string }), object({ id: integer, name: string }, ["id"])];
  yield* smallAndLarge("overlapping union", object({ owner: { anyOf: people } }), (at) => ({
    owner: at % 2 ? { id: at, name: `Person ${at}` } : { id: at, email: `user${at}@example.com` },
  }));
  const labels = { type: "object", additionalProperties: string };
  yield* smallAndLarge("record", object({ name: string, labels }), (at) => ({
    name: `web-${at}`,
    labels: { team: "payments", tier: `tier ${at % 3}` },
  }));
  for (const [script, sentence] of Object.entries(SENTENCES)) {
    const note = object({ id: integer, text: string });
    yield* smallAndLarge(script, note, (id) => ({ id, text: sentence }));
    yield {
      name: `${script}, one long string`,
      schema: note,
      values: [{ id: 1, text: `${sentence.repeat(3)}\n`.repeat(50) }],
    };
  }
}

/** A text as it comes off the network, which is flat and in the narrowest encoding. */
export const received = (value) => Buffer.from(JSON.stringify(value)).toString();

const real = (path) => readFileSync(join(process.env.CALLPACT_DATA, "real", path), "utf8");

/** The first `count` tools of GitHub's MCP server, or without `CALLPACT_DATA` as many that are made of the shapes. */
export function listedTools(count) {
  if (process.env.CALLPACT_DATA) return JSON.parse(real("tools/github.json")).tools.slice(0, count);
  const all = [...shapes()].filter((it) => !JSON.stringify(it.schema).includes('"strip"'));
  return times(count, (at) => ({
    name: `tool_${at}`,
    description: SENTENCES.ASCII,
    inputSchema: all[at % all.length].schema,
  }));
}

/** Every tenth real schema with its valid calls, each as `{schema, value}`. */
export function realCalls() {
  const lines = real("calls/calls.jsonl")
    .split("\n")
    .filter((line, at) => line && at % 10 === 0);
  return lines
    .map((line) => JSON.parse(line))
    .flatMap(({ schema, tests }) =>
      tests.filter((it) => it.valid).map(({ data }) => ({ schema, value: data })),
    );
}
