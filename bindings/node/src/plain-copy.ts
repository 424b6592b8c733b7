/** Copying plain JSON data. It is several times quicker than writing the data as text, or than `structuredClone`. */

import { bare } from "./native.js";
import { addon } from "./native/load.js";

/** What {@link plainCopy} gives for a value that it does not copy. */
export const NOT_PLAIN: unique symbol = Symbol("not plain");

/** It is `PLAIN_DEPTH` in `callpact-host/src/js/fitting.rs`. It also ends a cycle. */
const DEEPEST = 64;
/** JSON text takes at most this many characters for a unit of a string, and for a number with its punctuation. */
const [PER_UNIT, PER_PART] = [6, 32];
/** The longest JSON text that crosses to the core. */
export const LONGEST = 64 << 20;

const { hasOwnProperty, toString } = Object.prototype;

/** From this length on, the addon's search for half a surrogate pair is worth the call. */
const LONG_STRING = 200;
/** The engine knows at once that a string of one-byte characters has none of these. */
const BEYOND_LATIN_1 = /[\u0100-\uffff]/;

function isWellFormed(text: string): boolean {
  if (text.length < LONG_STRING || !addon) return text.isWellFormed();
  return !BEYOND_LATIN_1.test(text) || bare.isWellFormed(text);
}

/** One copy. A getter may start another meanwhile. */
export class Copier {
  /** How much longer its JSON may get. It also stops a value that doubles at every level. */
  private room = LONGEST;

  constructor(private readonly fractions: number[] | undefined) {}

  /** The most bytes that the copy takes as JSON. */
  get size(): number {
    return LONGEST - this.room + PER_PART;
  }

  /** See {@link plainCopy}. */
  copy(value: unknown): unknown {
    try {
      return this.part(value, 0);
    } catch {
      // A getter or a proxy has thrown, which `stringify` reports with its place.
      return NOT_PLAIN;
    }
  }

  private part(value: unknown, depth: number): unknown {
    if (typeof value === "string")
      return (this.room -= value.length * PER_UNIT) > 0 && isWellFormed(value) ? value : NOT_PLAIN;
    if (typeof value === "number") {
      // The sum turns -0 into 0, as JSON does.
      if (Number.isSafeInteger(value)) return value + 0;
      this.fractions?.push(value);
      return Math.abs(value) < Number.MAX_SAFE_INTEGER ? value : NOT_PLAIN;
    }
    if (typeof value === "boolean" || value === null) return value;
    if (typeof value !== "object" || depth === DEEPEST) return NOT_PLAIN;
    return Array.isArray(value) ? this.array(value, depth + 1) : this.record(value, depth + 1);
  }

  private array(items: readonly unknown[], depth: number): unknown {
    const { length } = items;
    if ((this.room -= length * PER_PART) < 0) return NOT_PLAIN;
    const copy: unknown[] = [];
    for (let index = 0; index < length; index++) {
      const item = this.part(items[index], depth);
      if (item === NOT_PLAIN) return item;
      copy.push(item);
    }
    return copy;
  }

  private record(members: object, depth: number): unknown {
    if ("safeParse" in members) return NOT_PLAIN;
    if (Object.getPrototypeOf(members) !== Object.prototype && toString.call(members) !== "[object Object]")
      return NOT_PLAIN;
    const copy: Record<string, unknown> = {};
    for (const key in members) {
      // In this very form the engine answers from the object's shape.
      if (!hasOwnProperty.call(members, key)) continue;
      const given = (members as Record<string, unknown>)[key];
      if (given === undefined) continue;
      const member = this.part(given, depth);
      this.room -= key.length * PER_UNIT + PER_PART;
      if (member === NOT_PLAIN || this.room < 0 || key === "__proto__" || !key.isWellFormed())
        return NOT_PLAIN;
      copy[key] = member;
    }
    return copy;
  }
}

/**
 * What `JSON.parse` would make of the JSON of `value`, without its keys that hold `undefined`.
 *
 * It copies only data that is known to pass through JSON and JavaScript unchanged. So it gives {@link NOT_PLAIN} for
 * a `bigint`, an integer past the safe range, half a surrogate pair, the key `__proto__`, a very deep or large value,
 * and all that is not JSON data.
 *
 * @param fractions Gets each number that is not an integer.
 */
export function plainCopy(value: unknown, fractions?: number[]): unknown {
  return new Copier(fractions).copy(value);
}

/** Another copy of what {@link plainCopy} has given, which needs no checks. */
export function duplicate(copy: unknown): unknown {
  if (typeof copy !== "object" || copy === null) return copy;
  if (Array.isArray(copy)) return copy.map(duplicate);
  const members: Record<string, unknown> = { ...copy };
  for (const key in members) {
    const member = members[key];
    if (typeof member === "object" && hasOwnProperty.call(members, key)) members[key] = duplicate(member);
  }
  return members;
}
