/** TypeBox, like TypeScript, takes `undefined` for an optional key. JSON Schema has no word for that. */

import { TypeErrors } from "../errors.js";
import { FAILED } from "../hot.js";
import { type Built, schemaOf } from "../methods.js";
import { PROGRAM, Program } from "../program.js";
import { isRecord } from "../values.js";

/** The default limit on depth, past which the value is refused anyway. */
const DEEPEST = 128;

function optionalKeys(json: object): Set<string> {
  const keys = new Set<string>();
  const parts = new Set<unknown>([json]);
  for (const part of parts) {
    if (typeof part !== "object" || part === null) continue;
    const { properties, required } = part as { properties?: object; required?: unknown };
    for (const key of Object.keys(properties ?? {}))
      if (!Array.isArray(required) || !required.includes(key)) keys.add(key);
    for (const child of Object.values(part)) parts.add(child);
  }
  return keys;
}

/** False if no member anywhere in `root` is `undefined`. Looking is much quicker than copying. */
function mayHoldUndefined(root: unknown): boolean {
  // A value that holds itself or shares its parts uses this up.
  let visitsLeft = 1 << 16;
  const holds = (value: unknown, depth: number): boolean => {
    if (typeof value !== "object" || value === null) return value === undefined;
    if (depth > DEEPEST || --visitsLeft < 0) return true;
    if (Array.isArray(value)) return value.some((item) => holds(item, depth + 1));
    for (const key in value) if (holds(value[key as keyof object], depth + 1)) return true;
    return false;
  };
  try {
    return holds(root, 0);
  } catch {
    return true;
  }
}

/** A copy of `root` without those of `keys` that hold `undefined`, if it has any. */
function withoutUnset(root: unknown, keys: ReadonlySet<string>): unknown {
  const copies = new Map<unknown, unknown>();
  let isChanged = false;
  const copy = (value: unknown, depth: number): unknown => {
    if (depth > DEEPEST || (!Array.isArray(value) && !isRecord(value))) return value;
    if (copies.has(value)) return copies.get(value);
    copies.set(value, value);
    const entries = Object.entries(value);
    const kept = entries.filter(([key, it]) => Array.isArray(value) || it !== undefined || !keys.has(key));
    isChanged ||= kept.length < entries.length;
    const made = Array.isArray(value)
      ? value.map((item) => copy(item, depth + 1))
      : Object.fromEntries(kept.map(([key, it]) => [key, copy(it, depth + 1)]));
    copies.set(value, made);
    return made;
  };
  try {
    const made = copy(root, 0);
    return isChanged ? made : undefined;
  } catch {
    // A getter threw, which the first check has reported.
    return undefined;
  }
}

/** `schema`, which tries a refused value again without its unset optional keys. A valid value costs nothing more. */
export function takingUnsetKeys(schema: object, json: object): object {
  const [exact, keys] = [(schema as Built)[PROGRAM], optionalKeys(json)];
  if (keys.size === 0) return schema;
  const lenient = new Program(exact.handle, exact.hosts);
  const isRefusal = (output: unknown) => output === FAILED || output instanceof TypeErrors;
  const trying = (run: (value: unknown) => unknown) => (value: unknown) => {
    const output = run(value);
    if (output === value || !isRefusal(output)) return output;
    const tidied = mayHoldUndefined(value) ? withoutUnset(value, keys) : undefined;
    if (tidied === undefined) return output;
    const again = run(tidied);
    return isRefusal(again) ? again : value;
  };
  lenient.run = trying((value) => exact.run(value));
  lenient.attempt = trying((value) => exact.attempt(value));
  return schemaOf(lenient);
}
