/**
 * Finding the keys that a `preprocess` loses.
 *
 * A key that is missing from the result may have been read, as an old name is, or ignored, as a misspelt one is. No
 * schema tells which, so the function is run again without the key, and with another value in it. The key has been
 * read if either changes the result.
 */

import { isDeepStrictEqual } from "node:util";

import type { Path } from "./errors.js";
import { isRecord, put } from "./values.js";

/** Gives a schema's output for a value that it may change, or `undefined` if it refuses the value. */
export type Attempt = (value: unknown) => { readonly data?: unknown } | undefined;

/** How many different keys are tried. Any further ones count as unread, which loses nothing. */
const MOST_TRIED_KEYS = 128;
const ABSENT = Symbol("absent");

function isContainer(value: unknown): value is Record<string | number, unknown> {
  return Array.isArray(value) || isRecord(value);
}

/** The keys of `input`, at any depth, that `output` lacks. */
export function missingKeys(input: unknown, output: unknown): Path[] {
  if (!isContainer(input)) return [];
  return Object.entries(input).flatMap(([key, member]) => {
    const isKept = isContainer(output) && Object.hasOwn(output, key);
    const step = Array.isArray(input) ? Number(key) : key;
    const below = missingKeys(member, isKept ? output[key] : undefined).map((path) => [step, ...path]);
    return isKept || Array.isArray(input) ? below : [[step], ...below];
  });
}

/** A copy of `value` in which `change` has replaced the member at a path, if there is one. */
function changed(value: unknown, [key, ...rest]: Path, change: (member: unknown) => unknown): unknown {
  if (key === undefined) return change(value);
  if (!isContainer(value) || !Object.hasOwn(value, key)) return value;
  const [copy, member] = [
    Array.isArray(value) ? [...value] : { ...value },
    changed(value[key], rest, change),
  ];
  if (member === ABSENT) Reflect.deleteProperty(copy, key);
  else put(copy, String(key), member);
  return copy;
}

/** It keeps the type where it can, since a function may treat all members alike, as by trimming them. */
function another(member: unknown): unknown {
  if (typeof member === "boolean") return !member;
  if (typeof member === "number") return member + 1;
  return typeof member === "string" ? `${member}1` : "1";
}

/** Whether `tried` differs in a part that is the same `before` and `after` it, which a clock's time is not. */
function differs(before: unknown, tried: unknown, after: unknown): boolean {
  if (isDeepStrictEqual(before, after)) return !isDeepStrictEqual(before, tried);
  if (!isContainer(before) || !isContainer(tried) || !isContainer(after)) return false;
  return Object.keys({ ...before, ...tried }).some((key) => differs(before[key], tried[key], after[key]));
}

/** Those of the `keys` of `value` that have no effect on what `attempt` makes of it. */
export function unreadKeys(attempt: Attempt, value: unknown, keys: readonly Path[]): readonly Path[] {
  const run = (input: unknown) => {
    try {
      return attempt(structuredClone(input)) ?? "refused";
    } catch {
      return "threw";
    }
  };
  const before = keys.length > 0 ? run(value) : "refused";
  if (typeof before === "string") return keys;
  const isRead = (path: Path) => {
    const without = run(changed(value, path, () => ABSENT));
    const altered = run(changed(value, path, another));
    const after = run(value);
    if (typeof without === "string" || altered === "refused") return true;
    return [without, altered].some((tried) => tried !== "threw" && differs(before, tried, after));
  };
  // The items of an array are taken to be read alike, which keeps the work linear.
  const verdicts = new Map<string, boolean>();
  return keys.filter((path) => {
    const pattern = JSON.stringify(path.map((step) => (typeof step === "number" ? 0 : step)));
    if (!verdicts.has(pattern) && verdicts.size < MOST_TRIED_KEYS) verdicts.set(pattern, isRead(path));
    return !verdicts.get(pattern);
  });
}
