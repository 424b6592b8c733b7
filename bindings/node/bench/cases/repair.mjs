// What one repair adds to a call of 5 KB. Each fault is put in each call at its first, middle and last place.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { fromJsonSchema, parse } from "callpact";

import { zod } from "../schemas.mjs";

function lines(name) {
  const text = readFileSync(new URL(`../../../../cases/one-repair/${name}.jsonl`, import.meta.url), "utf8");
  return text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Each text that a fault makes of `clean`, by the name of its place. */
function damaged(clean, { before, after, from, to }) {
  if (from === null) return { around: before + clean + after };
  const parts = clean.split(from);
  const count = parts.length - 1;
  const at = (place) => parts.slice(0, place + 1).join(from) + to + parts.slice(place + 1).join(from);
  if (count < 2) return count === 0 ? {} : { once: at(0) };
  return { start: at(0), middle: at(count >> 1), end: at(count - 1) };
}

/** The text as it comes from a response: in one piece, and not as a chain of joined strings. */
const flat = (text) => Buffer.from(text).toString();

export default function* cases() {
  for (const { name, schema, value } of lines("calls")) {
    const clean = flat(JSON.stringify(value));
    const forms = { "JSON Schema": fromJsonSchema(schema), ...(name === "rows" && { Zod: zod(schema) }) };
    for (const [form, built] of Object.entries(forms)) {
      const parsing = { subject: (text) => parse(built, text), call: "S(v).ok" };
      for (const fault of lines("faults")) {
        for (const [place, text] of Object.entries(damaged(clean, fault))) {
          const entrants = () => {
            assert.equal(parse(built, text).repairs[0].code, fault.code);
            return { callpact: parsing, clean: { ...parsing, inputs: [clean] } };
          };
          const [group, inputs] = [`${name}, ${form}`, [flat(text)]];
          yield { group, name: `${fault.name}, ${place}`, inputs, entrants, target: { most: 2 } };
        }
      }
    }
  }
}
