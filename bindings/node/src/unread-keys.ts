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
/** Nothing has limited the depth of JSON text in a string. A part that lies deeper is tried as a whole. */
const MOST_LEVELS = 128;
const ABSENT = Symbol("absent");

function isContainer(value: unknown): value is Record<string | number, unknown> {
  return Array.isArray(value) || isRecord(value);
}

/** The object or array that `value` holds as JSON text, which a function may decode for itself. */
function decoded(value: unknown): unknown {
  if (typeof value !== "string" || !/^\s*[[{]/.test(value)) return undefined;
  try {
    return JSON.parse(value);
  } catch {
    return undefined;
  }
}

/** The keys of `sent`, at any depth and also in JSON text, that `output` lacks. */
export function missingKeys(sent: unknown, output: unknown, depth = 0): Path[] {
  const input = output === undefined || isContainer(output) ? (decoded(sent) ?? sent) : sent;
  if (!isContainer(input)) return [];
  if (depth > MOST_LEVELS) return [[]];
  return Object.entries(input).flatMap(([key, member]) => {
    const isKept = isContainer(output) && Object.hasOwn(output, key);
    const step = Array.isArray(input) ? Number(key) : key;
    const kept = isKept ? output[key] : undefined;
    const below = missingKeys(member, kept, depth + 1).map((path) => [step, ...path]);
    return isKept || Array.isArray(input) ? below : [[step], ...below];
  });
}

/** A copy of `value` in which `change` has replaced the member at a path, if there is one. */
function changed(value: unknown, [key, ...rest]: Path, change: (member: unknown) => unknown): unknown {
  if (key === undefined) return change(value);
  const inner = decoded(value);
  if (inner !== undefined) return JSON.stringify(changed(inner, [key, ...rest], change));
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
    let copies;
    try {
      copies = [changed(value, path, () => ABSENT), changed(value, path, another)];
    } catch {
      // The JSON text is too deep to write again.
      return false;
    }
    const [without, altered] = [run(copies[0]), run(copies[1])];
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
