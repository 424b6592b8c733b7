/** Putting together the values that `callpact-host/src/js/tape.rs` writes. */

import { declaredSymbols } from "./symbols.js";
import { put } from "./values.js";

export type Tape = [kind: string, ...parts: unknown[]][];

/** Stands in a slot for a member whose getter threw. */
export class Unreadable {
  constructor(readonly thrown: unknown) {}
}

/**
 * The value of a tape. It throws the {@link Unreadable} of a slot that it needs.
 *
 * @param copies Gets each array and object that is put together from parts.
 */
export function assemble(
  tape: Tape,
  slots: readonly unknown[] = [],
  symbols = declaredSymbols,
  copies?: WeakSet<object>,
): unknown {
  const made: unknown[] = [];
  for (const [kind, ...parts] of tape) {
    let value = parts[0];
    if (kind === "slot") {
      value = slots[value as number];
      if (isUnreadable(value)) throw value;
    } else if (kind === "bigint") {
      value = BigInt(value as string);
    } else if (kind === "array") {
      value = parts.map((entry) => made[entry as number]);
    } else if (kind === "object") {
      value = {};
      for (let at = 0; at < parts.length; at += 2) {
        const key = parts[at] as string | [symbol: string];
        put(
          value as object,
          typeof key === "string" ? key : symbols.keyOf(key[0]),
          made[parts[at + 1] as number],
        );
      }
    }
    if (kind === "array" || kind === "object") copies?.add(value as object);
    made.push(value);
  }
  return made.at(-1);
}

export function isUnreadable(value: unknown): value is Unreadable {
  try {
    return value instanceof Unreadable;
  } catch {
    // A revoked proxy has no prototype to ask for.
    return false;
  }
}

/** The value of a tape's text. */
export function read<T>(text: string): T {
  return assemble(JSON.parse(text) as Tape) as T;
}
