/** Numbers that reached callpact as doubles, after another parser may have rounded them. */

import { type Path, TypeErrors } from "./errors.js";
import type { Repair } from "./parse.js";
import { isRecord } from "./values.js";

/** From here on a number is written with an exponent, and nobody takes it for exact. */
const LEAST_SCIENTIFIC = 1e21;

function refusal(path: Path, expected: string): TypeErrors {
  return TypeErrors.fromComplaints([
    { code: "limit", path, expected, actual: "a number whose digits may be lost" },
  ]);
}

function find(value: unknown, test: (part: unknown) => boolean, seen = new Set<unknown>()): Path | undefined {
  if (!Array.isArray(value) && !isRecord(value)) return test(value) ? [] : undefined;
  if (seen.has(value)) return undefined;
  seen.add(value);
  for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    const path = find(part, test, seen);
    if (path) return [key, ...path];
  }
  return undefined;
}

/** Runs `settle` on accepted JSON, unless one of `inexact` would pass for a string's digits or an exact integer. */
export function unlessRounded(
  inexact: readonly number[],
  { value: json, repairs = [] }: { value: string; repairs?: readonly Repair[] },
  settle: () => unknown,
): unknown {
  const quoted = repairs.filter((it) => it.code === "number_to_string");
  const large = new Set(inexact.filter(Number.isInteger));
  const all = quoted.length > 0 ? new Set(inexact) : large;
  const guess = quoted.find((it) => all.has(Number(it.was)));
  if (guess) return refusal(guess.path, "a string, written in quotes");
  if (large.size === 0) return settle();
  const expected = `an integer within ±${Number.MAX_SAFE_INTEGER}`;
  const plain = find(
    JSON.parse(json),
    (it) => large.has(it as number) && Math.abs(it as number) < LEAST_SCIENTIFIC,
  );
  if (plain) return refusal(plain, expected);
  const output = settle();
  const exact = find(output, (it) => typeof it === "bigint" && large.has(Number(it)));
  return exact ? refusal(exact, expected) : output;
}
